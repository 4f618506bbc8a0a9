//! What kernels compute, against the same work on the host.

use warpweft_backend::Error;
use warpweft_checked::Options;
use warpweft_ir::{Access, Address, AtomicOp, BinaryOp, Bounds, Grid, Input, Op, Scalar, SubgroupOp};

use crate::{Case, threads};

#[test]
fn lanes_leave_a_loop_at_different_times_with_swapped_parameters() {
    for options in [Options::default(), Options::unchecked()] {
        let mut case = Case::new(37);
        let b = &mut case.builder;
        let [zero, one] = [0u32, 1].map(|number| b.constant(number));
        let (label, state) = b.begin_loop(&[zero, zero, one]);
        let goes_on = b.lt(state[0], case.id);
        b.break_unless(goes_on, label, &[state[1]]);
        let (count, sum) = (b.add(state[0], one), b.add(state[1], state[2]));
        let fibonacci = b.end_loop(&[count, state[2], sum])[0];
        case.store(case.id, fibonacci);

        let pairs = std::iter::successors(Some((0u32, 1u32)), |&(a, b)| Some((b, a.wrapping_add(b))));
        let expected = pairs.map(|(a, _)| a).take(100).collect();
        assert_eq!(case.run(options, threads(100), 100), (expected, Ok(())));
    }
}

#[test]
fn a_parameter_that_never_changes_lasts_through_its_loop() {
    let mut case = Case::new(4);
    let b = &mut case.builder;
    let [zero, three] = [0u32, 3].map(|number| b.constant(number));
    let (label, state) = b.begin_loop(&[zero, three]);
    let goes_on = b.lt(state[0], case.id);
    b.break_unless(goes_on, label, &[state[0]]);
    // Each of these is alive when the next is made, so together they take every free register.
    let terms: Vec<_> = std::iter::successors(Some(state[1]), |&term| Some(b.add(term, term)))
        .take(9)
        .collect();
    let next = terms[1..].iter().fold(state[0], |sum, &term| b.add(sum, term));
    let last = b.end_loop(&[next, state[1]])[0];
    case.store(case.id, last);

    let expected = (0..4000u32).map(|id| id.next_multiple_of(3 * 510)).collect();
    assert_eq!(
        case.run(Options::default(), threads(4000), 4000),
        (expected, Ok(()))
    );
}

#[test]
fn a_barrier_passes_shared_memory_between_subgroups() {
    let mut case = Case::new(100);
    let b = &mut case.builder;
    let tile = Address::start_of(b.shared("tile", 400));
    let (local, last) = (b.input(Input::LocalIndex), b.constant(99u32));
    let mirrored = b.sub(last, local);
    let [own, opposite] = [local, mirrored].map(|index| b.element(&tile, index, 4, Some(100)));
    b.store(&own, &[case.id]);
    b.barrier();
    let value = b.load(&opposite, Scalar::U32, 1)[0];
    case.store(case.id, value);
    let expected = (0..100).rev().chain((100..200).rev()).collect();
    assert_eq!(
        case.run(Options::default(), threads(200), 200),
        (expected, Ok(()))
    );
}

#[test]
fn the_subgroup_width_can_be_set() {
    for width in [1, 4, 32, 64] {
        let mut case = Case::new(64);
        let sum = case.builder.subgroup(SubgroupOp::Reduce(BinaryOp::Add), case.id);
        case.store(case.id, sum);
        let options = Options {
            subgroup_size: width,
            ..Options::default()
        };
        let expected = (0..64)
            .map(|id| (0..64).filter(|other| other / width == id / width).sum())
            .collect();
        assert_eq!(case.run(options, threads(64), 64), (expected, Ok(())));
    }
}

#[test]
fn only_the_threads_of_a_sub_range_run() {
    let mut case = Case::new(4);
    case.store(case.id, case.id);
    let grid = Grid {
        start: [3, 0, 0],
        end: [6, 1, 1],
        ..threads(8)
    };
    assert_eq!(
        case.run(Options::default(), grid, 8),
        (vec![0, 0, 0, 3, 4, 5, 0, 0], Ok(()))
    );
}

#[test]
fn atomics_add_up_on_all_cores() {
    let mut case = Case::new(64);
    case.builder.atomic(AtomicOp::Add, &case.data, case.id);
    assert_eq!(
        case.run(Options::unchecked(), threads(20_000), 1),
        (vec![(0..20_000).sum()], Ok(()))
    );
}

#[test]
fn a_false_proof_is_an_error() {
    let mut case = Case::new(4);
    let address = case.builder.element(&case.data, case.id, 4, None);
    let access = Access {
        bounds: Bounds::Proved,
        ..Access::new(address, Scalar::U32)
    };
    case.builder.emit(Op::Store(access, [case.id][..].into()), &[]);
    let (_, outcome) = case.run(Options::unchecked(), threads(4), 3);
    assert!(matches!(outcome, Err(Error::Invalid(text)) if text.contains("element 3 of `data`")));
}

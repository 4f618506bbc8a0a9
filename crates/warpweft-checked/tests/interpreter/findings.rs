//! The fine points of what is a race and what is a divergent barrier.

use warpweft_backend::{Error, FindingKind};
use warpweft_checked::Options;
use warpweft_ir::{AtomicOp, BinaryOp, Value};

use crate::{Case, threads};

const RACE: [FindingKind; 1] = [FindingKind::DataRace];

/// What `groups` groups of 64 threads are found to do wrong.
fn kinds(groups: u32, build: impl FnOnce(&mut Case, Value, Value)) -> Vec<FindingKind> {
    let mut case = Case::new(64);
    let [zero, one] = [0u32, 1].map(|number| case.builder.constant(number));
    build(&mut case, zero, one);
    match case.run(Options::default(), threads(groups * 64), 256).1 {
        Ok(()) => Vec::new(),
        Err(Error::Findings(findings)) => findings.iter().map(|finding| finding.kind).collect(),
        Err(error) => panic!("{error}"),
    }
}

/// Runs `build` in the threads below `limit`.
fn below(case: &mut Case, limit: u32, build: impl FnOnce(&mut Case)) {
    let limit = case.builder.constant(limit);
    let is_below = case.builder.lt(case.id, limit);
    case.builder.begin_if(is_below);
    build(case);
    case.builder.end_if(&[]);
}

#[test]
fn equal_writes_may_be_read_only_by_their_writers() {
    for (writers, expected) in [(128, &[][..]), (100, &RACE)] {
        let found = kinds(2, |case, zero, one| {
            below(case, writers, |case| case.store(zero, one));
            case.load(zero);
        });
        assert_eq!(found, expected);
    }
}

#[test]
fn a_barrier_orders_a_group_but_not_two() {
    for (groups, expected) in [(1, &[][..]), (2, &RACE)] {
        let found = kinds(groups, |case, zero, one| {
            below(case, 1, |case| case.store(zero, one));
            case.builder.barrier();
            case.load(zero);
        });
        assert_eq!(found, expected);
    }
}

#[test]
fn a_write_races_with_an_earlier_read_by_any_other_thread() {
    let found = kinds(1, |case, zero, one| {
        case.load(zero);
        below(case, 1, |case| case.store(zero, one));
    });
    assert_eq!(found, RACE);
}

#[test]
fn a_subgroup_barrier_orders_only_its_subgroup() {
    for (distance, expected) in [(1, &[][..]), (32, &RACE)] {
        let found = kinds(1, |case, _, one| {
            case.store(case.id, one);
            case.builder.subgroup_barrier();
            let neighbour = case.builder.binary_with(BinaryOp::Xor, case.id, distance);
            case.load(neighbour);
        });
        assert_eq!(found, expected);
    }
}

#[test]
fn atomics_race_only_with_plain_accesses() {
    let add = |case: &mut Case, one| case.builder.atomic(AtomicOp::Add, &case.data, one);
    assert_eq!(kinds(2, |case, _, one| _ = add(case, one)), []);
    let found = kinds(2, |case, zero, one| {
        add(case, one);
        case.load(zero);
    });
    assert_eq!(found, RACE);
}

#[test]
fn a_barrier_may_be_missed_only_by_threads_that_have_returned() {
    for limit in [5, 32] {
        let found = kinds(1, |case, _, _| below(case, limit, |case| case.builder.barrier()));
        assert_eq!(found, [FindingKind::DivergentBarrier]);
        let found = kinds(1, |case, _, _| {
            below(case, limit, |case| {
                case.builder.barrier();
                case.builder.begin_else(&[]);
                case.builder.return_from_kernel();
            });
        });
        assert_eq!(found, []);
    }
}

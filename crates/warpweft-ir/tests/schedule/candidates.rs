//! The schedules that trials choose among.

use warpweft_ir::analysis::{Size, shared_size};
use warpweft_ir::passes::FixedSizes;
use warpweft_ir::passes::Tuning;
use warpweft_ir::passes::schedule::Search;
use warpweft_ir::{
    Address, AtomicOp, Axis, BinaryOp, Bounds, Builder, Grid, Input, Kernel, Op, Query, Scalar, Scheduled,
    Value,
};

use crate::harness::{Draft, HARDWARE, WORDS, assert_scheduled_agrees, count, two_slots};

/// Runs the first round, and what the second makes of each of its candidates' first two. Gives them all.
fn try_all(kernel: &Kernel, grid: Grid) -> Vec<(String, Scheduled)> {
    let size = |slot| (Size::Query(slot, Query::Size), (u64::from(WORDS) * 4).into());
    let sizes = FixedSizes {
        threads: (grid == Grid::of_threads(grid.threads)).then_some(grid.threads),
        values: vec![size(0), size(1)],
    };
    let tuning = Tuning {
        has_matrix_units: true,
        ..Tuning::GPU
    };
    let search = Search::new(kernel, &two_slots(), &tuning, HARDWARE, grid, &sizes).unwrap();
    let first = search.round(0, None);
    let second = first
        .iter()
        .flat_map(|best| search.round(1, Some(best)).into_iter().take(2));
    let mut tried = Vec::<(String, Scheduled)>::new();
    for candidate in first.iter().copied().chain(second) {
        let name = candidate.plan.schedule.to_string();
        if tried.iter().all(|(other, _)| *other != name) {
            let scheduled = candidate.plan.apply(search.kernel(&candidate)).unwrap();
            assert_scheduled_agrees(kernel, scheduled.clone(), candidate.plan, grid);
            tried.push((name, scheduled));
        }
    }
    tried
}

#[test]
fn a_load_that_is_partly_out_of_range_gives_no_size() {
    for (offset, expected) in [(-4, 0), (0, 4), (4, 0)] {
        let mut b = Builder::new("test", [1; 3]);
        let mut address = Address::start_of(b.uniform("uniforms", 0, 16));
        address.offset = offset;
        b.load(&address, Scalar::U32, 4);
        let kernel = b.finish().unwrap();
        let load = kernel.body.instructions.last().unwrap();
        let sizes = (0..4).filter_map(|position| Size::of(&kernel, load, position));
        assert_eq!(sizes.count(), expected, "at {offset}");
    }
}

#[track_caller]
fn named<'a>(tried: &'a [(String, Scheduled)], ending: &str) -> &'a Kernel {
    let names: Vec<_> = tried.iter().map(|(name, _)| name).collect();
    let found = tried.iter().find(|(name, _)| name.ends_with(ending));
    &found
        .unwrap_or_else(|| panic!("none of {names:#?} is `{ending}`"))
        .1
}

#[test]
fn a_stream_of_fixed_size_has_no_guard_and_moves_four_words_at_once() {
    let kernel = Draft::build([64, 1, 1], |d| {
        let index = d.index();
        let value = d.load(index);
        d.add(index, value);
    });
    let tried = try_all(&kernel, Grid::of_threads([4096, 1, 1]));
    let wide = named(&tried, ", 4 threads in one, contiguous");
    assert_eq!(count(wide, |op| op.access().is_some()), 3);
    assert_eq!(
        count(wide, |op| op
            .access()
            .is_some_and(|it| it.bounds == Bounds::Proved && it.align == 16)),
        3
    );
    // These threads run past the end of the buffers.
    try_all(&kernel, Grid::of_threads([WORDS + 9, 1, 1]));
}

#[test]
fn only_the_border_tests_for_edges() {
    let (width, height) = (37, 150);
    let kernel = Draft::build([8, 8, 1], |d| {
        let [x, y] = [Axis::X, Axis::Y].map(|axis| d.b.input(Input::GlobalId(axis)));
        let (y, pitch, mut sum) = (
            d.b.convert(y, Scalar::I32),
            d.b.constant(width),
            d.b.constant(0u32),
        );
        for step in -2..=2 {
            let row = d.b.binary_with(BinaryOp::Add, y, step);
            let row = d.b.binary_with(BinaryOp::Max, row, 0);
            let row = d.b.binary_with(BinaryOp::Min, row, height - 1);
            let row = d.b.convert(row, Scalar::U32);
            let place = d.b.fma(row, pitch, x);
            let value = d.load(place);
            sum = d.b.fma(sum, pitch, value);
        }
        let index = d.index();
        d.add(index, sum);
    });
    let tried = try_all(&kernel, Grid::of_threads([width, height, 1]));
    let clamps = |kernel| count(kernel, |op| matches!(op, Op::Binary(BinaryOp::Max, ..)));
    assert_eq!(
        clamps(named(&tried, "border apart")),
        clamps(named(&tried, "groups of 8×8"))
    );
}

/// Each thread shares a value, and then adds its neighbour's to its own output.
fn exchange(d: &mut Draft, value: Value) {
    let (shared, local) = (
        Address::start_of(d.b.shared("exchange", 128)),
        d.b.input(Input::LocalIndex),
    );
    let own = d.b.element(&shared, local, 4, None);
    d.b.store(&own, &[value]);
    d.b.barrier();
    let partner = d.b.binary_with(BinaryOp::Xor, local, 5u32);
    let partner = d.b.element(&shared, partner, 4, None);
    let (value, index) = (d.b.load(&partner, Scalar::U32, 1)[0], d.index());
    d.add(index, value);
}

#[test]
fn merged_groups_share_a_barrier_and_the_arrays_that_are_equal() {
    let kernel = Draft::build([8, 4, 1], |d| {
        let [x, y] = [Axis::X, Axis::Y].map(|axis| d.b.input(Input::GlobalId(axis)));
        for id in [x, y] {
            let value = d.load(id);
            exchange(d, value);
        }
    });
    let tried = try_all(&kernel, Grid::of_threads([64, 32, 1]));
    for ending in ["4×4 threads in one", "4×4 threads in one, contiguous"] {
        let merged = named(&tried, ending);
        assert_eq!(
            (count(merged, |op| *op == Op::Barrier), shared_size(merged)),
            (2, 8 * 128)
        );
    }
}

#[test]
fn the_tiles_of_a_matrix_product_are_shared_though_they_lie_in_one_array() {
    let kernel = Draft::build([32, 1, 1], |d| {
        let (both, local) = (
            Address::start_of(d.b.shared("tiles", 512)),
            d.b.input(Input::LocalIndex),
        );
        let tiles = [both.clone(), both.offset_by(256)];
        for (tile, axis) in tiles.iter().zip([Axis::X, Axis::Y]) {
            let group = d.b.input(Input::GroupId(axis));
            let index = d.b.add(group, local);
            let word = d.load(index);
            let small = d.b.binary_with(BinaryOp::Rem, word, 100);
            let (value, address) = (d.b.convert(small, Scalar::F32), d.b.element(tile, local, 8, None));
            d.b.store(&address, &[value; 2]);
        }
        d.b.barrier();
        let (stride, transposes) = (d.b.constant(8), d.b.constant(false));
        let [a, b] = tiles.map(|tile| d.b.load_matrix(&tile, Scalar::F32, stride, transposes));
        let product = d.b.multiply_matrices([a, b, a], Scalar::F32);
        let (index, value) = (d.index(), d.b.convert(product.0[1], Scalar::U32));
        d.add(index, value);
    });
    let tried = try_all(&kernel, Grid::of_threads([256, 8, 1]));
    assert_eq!(shared_size(named(&tried, "4×4 threads in one")), 8 * 256);
}

#[test]
fn groups_are_not_merged_where_that_would_be_wrong() {
    let with_start = |start: fn(&mut Draft)| {
        Draft::build([32, 1, 1], |d| {
            start(d);
            let index = d.index();
            exchange(d, index);
        })
    };
    let whole = Grid::of_threads([1024, 1, 1]);
    let is_merged = |kernel: &Kernel, grid| {
        try_all(kernel, grid)
            .iter()
            .any(|(name, _)| name.contains("in one"))
    };
    let plain = with_start(|_| {});
    assert!(is_merged(&plain, whole));
    assert!(
        !is_merged(&plain, Grid::of_threads([1000, 1, 1])),
        "a partial group"
    );
    assert!(
        !is_merged(
            &plain,
            Grid {
                start: [512, 0, 0],
                ..whole
            }
        ),
        "a part of a grid"
    );

    let some_threads_return = with_start(|d| {
        let local = d.b.input(Input::LocalIndex);
        let is_early = d.is_below(local, 3);
        d.b.when(is_early, Builder::return_from_kernel);
    });
    assert!(!is_merged(&some_threads_return, whole));
    let some_groups_return = with_start(|d| {
        let group = d.b.input(Input::GroupId(Axis::X));
        let is_early = d.is_below(group, 3);
        d.b.when(is_early, Builder::return_from_kernel);
    });
    assert!(is_merged(&some_groups_return, whole));

    // As in a look-back scan, a group loops until an atomic gives what it is waiting for.
    let waits = with_start(|d| {
        let (done, _) = d.b.begin_loop(&[]);
        let (flag, zero) = (d.output.offset_by(4 * (WORDS - 1)), d.b.constant(0u32));
        let seen = d.b.atomic(AtomicOp::Or, &flag, zero);
        let goes_on = d.b.ne(seen, zero);
        d.b.break_unless(goes_on, done, &[]);
        d.b.end_loop(&[]);
    });
    assert!(!is_merged(&waits, whole));
}

#[test]
fn an_append_takes_one_atomic_for_many_threads() {
    let kernel = Draft::build([64, 1, 1], |d| {
        let index = d.index();
        let value = d.load(index);
        let is_kept = d.is_below(value, 1500);
        let (counter, one) = (d.output.clone(), d.b.constant(1u32));
        d.b.begin_if(is_kept);
        let place = d.b.atomic(AtomicOp::Add, &counter, one);
        let place = d.b.add(place, one);
        d.add(place, place);
        d.b.end_if(&[]);
    });
    let tried = try_all(&kernel, Grid::of_threads([4096, 1, 1]));
    assert_eq!(
        count(named(&tried, ", 16 threads in one"), |op| matches!(
            op,
            Op::Atomic(..)
        )),
        1
    );
    try_all(&kernel, Grid::of_threads([3001, 1, 1]));
}

#[test]
fn an_array_reads_as_zero_wherever_it_has_not_been_written() {
    let kernel = Draft::build([64, 1, 1], |d| {
        let (array, index) = (Address::start_of(d.b.private("array", 400)), d.index());
        let element = |d: &mut Draft, factor: u32| {
            let place = d.b.binary_with(BinaryOp::Mul, index, factor);
            let place = d.b.binary_with(BinaryOp::Rem, place, 53u32);
            d.b.element(&array, place, 8, Some(50))
        };
        let (whole, part, read) = (element(d, 1), element(d, 2), element(d, 3));
        d.b.store(&whole, &[index, index]);
        d.b.store(&part.offset_by(4), &[index]);
        for word in [whole, part, read]
            .iter()
            .flat_map(|entry| d.b.load(entry, Scalar::U32, 2))
            .collect::<Vec<_>>()
        {
            d.add(index, word);
        }
    });
    let tried = try_all(&kernel, Grid::of_threads([200, 1, 1]));
    assert!(named(&tried, "lazy arrays").fills_private);
    assert_eq!(shared_size(named(&tried, "arrays in shared memory")), 400 * 64);
}

#[test]
fn lanes_serve_one_another_s_vectors() {
    let kernel = Draft::build([64, 1, 1], |d| {
        let index = d.index();
        let cell = d.b.binary_with(BinaryOp::Mul, index, 7u32);
        let vector = d.b.element(&d.output, cell, 12, None);
        for component in 0..3 {
            let addend = d.b.binary_with(BinaryOp::Add, index, component);
            let addend = d.b.convert(addend, Scalar::F32);
            d.b.atomic(AtomicOp::Add, &vector.offset_by(4 * component), addend);
        }
    });
    let tried = try_all(&kernel, Grid::of_threads([300, 1, 1]));
    assert!(named(&tried, "spread atomics").body.any(&Op::sees_lanes));
}

/// The second atomic's address is worked out before the first, and only by the threads that take the branch.
#[test]
fn two_counters_in_one_branch_keep_their_addresses() {
    let kernel = Draft::build([64, 1, 1], |d| {
        let (index, one) = (d.index(), d.b.constant(1u32));
        let value = d.load(index);
        let is_kept = d.is_below(value, 1500);
        d.b.begin_if(is_kept);
        let bin = d.load(one);
        let (total, bin) = (d.output.clone(), d.b.element(&d.output, bin, 4, None));
        d.b.atomic(AtomicOp::Add, &total, one);
        d.b.atomic(AtomicOp::Add, &bin, value);
        d.b.end_if(&[]);
    });
    try_all(&kernel, Grid::of_threads([1024, 1, 1]));
}

#[test]
fn threads_that_count_do_not_share_their_arrays() {
    let kernel = Draft::build([64, 1, 1], |d| {
        let (array, index) = (Address::start_of(d.b.private("array", 400)), d.index());
        let [written, read] = [37u32, 39].map(|period| {
            let place = d.b.binary_with(BinaryOp::Rem, index, period);
            d.b.element(&array, place, 4, Some(100))
        });
        d.b.store(&written, &[index]);
        let (value, total) = (d.b.load(&read, Scalar::U32, 1)[0], d.output.clone());
        d.b.atomic(AtomicOp::Add, &total, value);
    });
    try_all(&kernel, Grid::of_threads([4096, 1, 1]));
}

/// A thread of the interior counts itself, and then may take the way that is not the likely one.
#[test]
fn no_thread_starts_again_after_an_atomic() {
    let kernel = Draft::build([64, 1, 1], |d| {
        let (x, one, total) = (
            d.b.input(Input::GlobalId(Axis::X)),
            d.b.constant(1u32),
            d.output.clone(),
        );
        d.b.atomic(AtomicOp::Add, &total, one);
        let phase = d.b.binary_with(BinaryOp::Rem, x, 5u32);
        let is_rare = d.is_below(phase, 1);
        d.b.when(is_rare, Builder::return_from_kernel);
        let place = d.b.binary_with(BinaryOp::Max, x, 1u32);
        let own = d.b.element(&d.output, place, 4, None);
        d.b.atomic(AtomicOp::Or, &own, one);
    });
    named(&try_all(&kernel, Grid::of_threads([4096, 1, 1])), "border apart");
}

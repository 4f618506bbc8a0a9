//! The schedules that are guessed from a kernel's code.

use warpweft_ir::passes::schedule::{IndirectGrid, Plan, Scheduler, indirect_kernel};
use warpweft_ir::{
    Access, Address, AtomicOp, Axis, BinaryOp, Bounds, Builder, CompareOp, Constant, Grid, Input, Kernel, Op,
    ResourceKind, Scalar, Value,
};

use crate::harness::{Draft, HARDWARE, WORDS, assert_plan_agrees, optimised, run, run_on};

fn direct_plan(kernel: &Kernel, grid: &Grid) -> Plan {
    Scheduler::new(&optimised(kernel), HARDWARE).direct(grid)
}

/// Whole and ragged grids of each dimension, a part of one, and the plan for an indirect launch.
#[track_caller]
fn assert_agrees(kernel: &Kernel) {
    let part = Grid {
        threads: [70, 40, 2],
        start: [5, 3, 1],
        end: [67, 38, 2],
    };
    let sizes = [
        [4096, 1, 1],
        [5003, 1, 1],
        [7, 1, 1],
        [128, 32, 1],
        [67, 83, 1],
        [1, 3000, 1],
        [17, 9, 35],
    ];
    for grid in sizes.map(Grid::of_threads).into_iter().chain([part]) {
        assert_plan_agrees(kernel, direct_plan(kernel, &grid), grid);
    }
    let indirect = Scheduler::new(&optimised(kernel), HARDWARE).indirect();
    assert_plan_agrees(kernel, indirect, Grid::of_groups([5, 3, 2], kernel.group_size));
}

/// How many of the kernel's threads one hardware thread runs.
fn threads_per_thread(kernel: &Kernel, threads: [u32; 3]) -> u32 {
    let grid = Grid::of_threads(threads);
    let plan = direct_plan(kernel, &grid);
    let physical = plan.groups(&grid).unwrap().into_iter().chain(plan.group_size());
    threads.into_iter().product::<u32>() / physical.product::<u32>()
}

#[test]
fn every_thread_sees_the_ids_it_was_promised() {
    for group_size in [[1, 1, 1], [64, 1, 1], [3, 5, 2]] {
        assert_agrees(&Draft::build(group_size, |d| {
            let per_axis = [Input::GlobalId, Input::LocalId, Input::GroupId, Input::GroupCount];
            let mut hash = d.b.input(Input::LocalIndex);
            for input in per_axis.into_iter().flat_map(|input| Axis::ALL.map(input)) {
                let (factor, input) = (d.b.constant(31u32), d.b.input(input));
                hash = d.b.fma(hash, factor, input);
            }
            let index = d.index();
            d.add(index, hash);
        }));
    }
}

#[test]
fn a_guard_that_splits_the_copies_loses_no_thread() {
    let kernel = Draft::build([1; 3], |d| {
        let index = d.index();
        let phase = d.b.binary_with(BinaryOp::Rem, index, 1500u32);
        let is_skipped = d.is_below(phase, 2);
        d.b.when(is_skipped, Builder::return_from_kernel);
        let value = d.load(index);
        d.add(index, value);
        let is_small = d.is_below(value, 2000);
        d.b.when(is_small, Builder::return_from_kernel);
        d.add(index, index);
    });
    assert_agrees(&kernel);
    assert_eq!(threads_per_thread(&kernel, [4096, 1, 1]), 4);
}

/// Sums inputs from the thread's own on, for as many steps as `steps` gives.
fn summing_loop(steps: impl FnOnce(&mut Draft, Value) -> Value) -> Kernel {
    Draft::build([8, 8, 1], |d| {
        let (index, zero) = (d.index(), d.b.constant(0u32));
        let steps = steps(d, index);
        let steps = d.b.binary_with(BinaryOp::And, steps, 7u32);
        let (done, carried) = d.b.begin_loop(&[zero, index]);
        let goes_on = d.b.lt(carried[0], steps);
        d.b.break_unless(goes_on, done, &[carried[1]]);
        let place = d.b.add(index, carried[0]);
        let value = d.load(place);
        let next = [
            d.b.binary_with(BinaryOp::Add, carried[0], 1u32),
            d.b.add(carried[1], value),
        ];
        let sum = d.b.end_loop(&next)[0];
        d.add(index, sum);
    })
}

#[test]
fn only_loops_that_stay_in_step_are_interleaved() {
    let uniform = summing_loop(|d, _| {
        let third = d.b.constant(2u32);
        d.load(third)
    });
    let divergent = summing_loop(Draft::load);
    assert_agrees(&uniform);
    assert_agrees(&divergent);
    assert!(threads_per_thread(&uniform, [4096, 1, 1]) > 1);
    assert_eq!(threads_per_thread(&divergent, [4096, 1, 1]), 1);
}

#[test]
fn streams_are_interleaved_until_they_fill_the_bus() {
    // Each thread loads `words` words, and one more as it adds to the output.
    let copies = |words: u32, are_one_element: bool| {
        let kernel = Draft::build([64, 1, 1], |d| {
            let (index, mut sum) = (d.index(), d.b.constant(0u32));
            for word in 0..words {
                let value = if are_one_element {
                    let element = d.b.element(&d.input, index, 4 * words, None);
                    d.b.load(&element.offset_by(4 * word), Scalar::U32, 1)[0]
                } else {
                    let neighbour = d.b.binary_with(BinaryOp::Xor, index, word);
                    d.load(neighbour)
                };
                sum = d.b.add(sum, value);
            }
            d.add(index, sum);
        });
        threads_per_thread(&kernel, [4096, 1, 1])
    };
    assert_eq!([1, 3, 7].map(|words| copies(words, true)), [4, 2, 1]);
    assert_eq!(copies(7, false), 4);
}

#[test]
fn threads_are_dropped_only_where_repeating_changes_nothing() {
    let along_x = |is_atomic| {
        Draft::build([16, 1, 2], |d| {
            let x = d.b.input(Input::GlobalId(Axis::X));
            let (value, address) = (d.load(x), d.b.element(&d.output, x, 4, None));
            match is_atomic {
                true => drop(d.b.atomic(AtomicOp::Add, &address, value)),
                false => d.b.store(&address, &[value]),
            }
        })
    };
    assert_agrees(&along_x(false));
    assert_agrees(&along_x(true));
    assert_eq!(threads_per_thread(&along_x(false), [4096, 1, 2]), 8);
    // A reduction runs 16 threads one by one, and dropping any would make that more.
    assert_eq!(threads_per_thread(&along_x(true), [4096, 1, 2]), 16);
}

#[test]
fn threads_that_cooperate_keep_their_groups() {
    for group_size in [[6, 4, 2], [1, 1, 100]] {
        let kernel = Draft::build(group_size, |d| {
            let shared = Address::start_of(d.b.shared("exchange", 400));
            let (index, local) = (d.index(), d.b.input(Input::LocalIndex));
            let (value, own) = (d.load(index), d.b.element(&shared, local, 4, None));
            d.b.store(&own, &[value]);
            d.b.barrier();
            let partner = d.b.binary_with(BinaryOp::Xor, local, 1u32);
            let partner = d.b.element(&shared, partner, 4, None);
            let (value, group) = (
                d.b.load(&partner, Scalar::U32, 1)[0],
                d.b.input(Input::GroupId(Axis::Y)),
            );
            let value = d.b.fma(group, index, value);
            let value = d.b.add(value, index);
            d.add(index, value);
        });
        assert_agrees(&kernel);
    }
}

#[test]
fn a_grid_past_the_hardware_is_folded() {
    let kernel = Draft::build([1; 3], |d| {
        d.b.barrier();
        let y = d.b.input(Input::GlobalId(Axis::Y));
        let slot = d.b.binary_with(BinaryOp::Rem, y, WORDS);
        let address = d.b.element(&d.output, slot, 4, None);
        d.b.atomic(AtomicOp::Add, &address, y);
    });
    let grid = Grid::of_threads([1, 70_001, 1]);
    let plan = direct_plan(&kernel, &grid);
    assert!(plan.groups(&grid).unwrap().iter().all(|&groups| groups <= 65_535));
    assert_plan_agrees(&kernel, plan, grid);
}

#[test]
fn neighbouring_rows_share_their_loads() {
    let kernel = Draft::build([16, 16, 1], |d| {
        let [x, y] = [Axis::X, Axis::Y].map(|axis| d.b.input(Input::GlobalId(axis)));
        let (width, mut sum) = (d.b.constant(128u32), d.b.constant(0u32));
        for step in 0..3u32 {
            let row = d.b.binary_with(BinaryOp::Add, y, step);
            let place = d.b.fma(row, width, x);
            let value = d.load(place);
            sum = d.b.add(sum, value);
        }
        let place = d.b.fma(y, width, x);
        let address = d.b.element(&d.output, place, 4, None);
        d.b.store(&address, &[sum]);
    });
    let grid = Grid::of_threads([128, 32, 1]);
    let plan = direct_plan(&kernel, &grid);
    assert_plan_agrees(&kernel, plan, grid);
    let mut loads = 0;
    let physical = plan.apply(&optimised(&kernel)).unwrap();
    physical
        .body
        .walk(&mut |instruction| loads += usize::from(matches!(instruction.op, Op::Load(_))));
    assert_eq!(loads, 6, "four rows of three taps");
}

#[test]
fn the_device_derives_the_grid_that_the_host_would() {
    let kernel = summing_loop(Draft::load);
    let plan = Scheduler::new(&optimised(&kernel), HARDWARE).indirect();
    for counts in [[1, 1, 1], [3, 700, 2], [60_000, 9_000, 1], [4, 0, 4]] {
        let uniforms = IndirectGrid::uniforms(&plan, kernel.group_size, 4);
        let input = [9, counts[0], counts[1], counts[2]];
        let derived = run_on(
            &indirect_kernel().unwrap(),
            Grid::of_threads([1; 3]),
            &uniforms,
            &input,
        );
        let triple = |offset: u32| <[u32; 3]>::try_from(&derived[offset as usize / 4..][..3]).unwrap();
        let grid = Grid::of_groups(counts, kernel.group_size);
        assert_eq!(Some(triple(IndirectGrid::GROUPS)), plan.groups(&grid));
        assert_eq!(triple(IndirectGrid::THREADS), grid.threads);
    }
}

/// The loop is unrolled and rotated. Its counter starts near an end of its type, or of the input.
#[test]
fn a_counted_loop_runs_each_iteration_once() {
    let starts = [
        Constant::from(0u32),
        (u32::MAX - 40).into(),
        i32::MIN.into(),
        (-9i32).into(),
        (WORDS - 20).into(),
        (WORDS as i32 - 20).into(),
    ];
    for (start, step, test) in starts
        .into_iter()
        .flat_map(|start| [(start, 1, CompareOp::Le), (start, 3, CompareOp::Lt)])
    {
        let kernel = Draft::build([64, 1, 1], |d| {
            let (index, start, zero) = (d.index(), d.b.constant(start), d.b.constant(0u32));
            let length = d.b.binary_with(BinaryOp::Rem, index, 37u32);
            let length = d.b.convert(length, d.b.type_of(start));
            let end = d.b.add(start, length);
            let (label, carried) = d.b.begin_loop(&[start, zero]);
            let goes_on = d.b.compare(test, carried[0], end);
            d.b.break_unless(goes_on, label, &[carried[1]]);
            let (position, factor) = (
                d.b.binary_with(BinaryOp::And, carried[0], 255),
                d.b.constant(31u32),
            );
            let words = [d.load(position), d.load(carried[0])];
            let word = d.b.add(words[0], words[1]);
            let next = [
                d.b.binary_with(BinaryOp::Add, carried[0], step),
                d.b.fma(carried[1], factor, word),
            ];
            let hash = d.b.end_loop(&next)[0];
            d.add(index, hash);
        });
        let grid = Grid::of_threads([100, 1, 1]);
        let plan = direct_plan(&kernel, &grid);
        assert_plan_agrees(&kernel, plan, grid);
        let mut loads = 0;
        plan.apply(&optimised(&kernel))
            .unwrap()
            .body
            .walk(&mut |inner| loads += usize::from(matches!(inner.op, Op::Load(_))) * inner.results.len());
        // From a negative start the unrolled loop never runs, and may be gone.
        assert!(loads > 8 || start.as_integer() < 0, "{loads} loads from {start}");
    }
}

#[test]
fn records_are_written_whole_and_in_part() {
    // The stride, then the offset and the words of each store.
    let layouts: [(u32, &[(u32, usize)]); 4] = [
        (28, &[(0, 3), (12, 3), (24, 1)]),
        (28, &[(4, 1), (24, 1), (12, 2)]),
        (64, &[(0, 4), (32, 4), (48, 4)]),
        (24, &[(0, 2), (8, 2), (16, 2)]),
    ];
    for (stride, stores) in layouts {
        let kernel = Draft::build([64, 1, 1], |d| {
            let index = d.index();
            let records = Address::start_of(d.output.target);
            d.b.kernel_mut().resources[1].kind = ResourceKind::Buffer {
                slot: 1,
                writable: true,
                element_size: stride,
            };
            let record = d.b.element(&records, index, stride, None);
            let words: Vec<_> = (1..=16u32)
                .map(|number| d.b.binary_with(BinaryOp::Xor, index, number << 16))
                .collect();
            for &(offset, count) in stores {
                d.b.store(&record.offset_by(offset), &words[offset as usize / 4..][..count]);
            }
        });
        // The last subgroup is partial, and so takes the plain way.
        let grid = Grid::of_threads([300, 1, 1]);
        let plan = direct_plan(&kernel, &grid);
        assert_plan_agrees(&kernel, plan, grid);
        assert!(plan.apply(&optimised(&kernel)).unwrap().scratch.is_some());
    }
}

#[test]
fn reductions_are_counted_in_each_group_and_merged() {
    for (op, bins) in [
        (AtomicOp::Add, 7u32),
        (AtomicOp::Add, WORDS + 100),
        (AtomicOp::Max, 1500),
        (AtomicOp::Xor, 1),
    ] {
        let kernel = Draft::build([8, 8, 1], |d| {
            let index = d.index();
            let skips = d.is_below(index, 5);
            d.b.when(skips, Builder::return_from_kernel);
            let bin = d.b.binary_with(BinaryOp::Rem, index, bins);
            let bin = d.b.element(&d.output, bin, 4, None).offset_by(8);
            d.b.atomic(op, &bin, index);
        });
        for threads in [[7001, 1, 1], [33, 203, 1]] {
            let grid = Grid::of_threads(threads);
            let plan = direct_plan(&kernel, &grid);
            assert_plan_agrees(&kernel, plan, grid);
            assert!(
                plan.apply(&optimised(&kernel))
                    .unwrap()
                    .resources
                    .iter()
                    .any(|it| it.is_shared())
            );
        }
    }
}

#[test]
fn a_counter_that_wraps_below_zero_keeps_its_guards() {
    // It passes `i32::MAX` in its 48th step, and lands on it in its 304th.
    const STEP: i32 = (1 << 24) - 1;
    let kernel = Draft::build([1, 1, 1], |d| {
        let (index, start) = (d.index(), i32::MAX.wrapping_sub(STEP.wrapping_mul(304)));
        let (start, end, zero) = (d.b.constant(start), d.b.constant(i32::MAX), d.b.constant(0u32));
        let (label, state) = d.b.begin_loop(&[start, zero]);
        let goes_on = d.b.lt(state[0], end);
        d.b.break_unless(goes_on, label, &[state[1]]);
        // The guard of an array of 2³¹ elements, on an access that needs no such array.
        let position = d.b.convert(state[0], Scalar::U32);
        let bounds = Bounds::Guarded(d.is_below(position, 1 << 31));
        let access = Access {
            bounds,
            ..Access::new(d.input.clone(), Scalar::U32)
        };
        let value = d.b.load_through(access, 1)[0];
        let next = [
            d.b.binary_with(BinaryOp::Add, state[0], STEP),
            d.b.add(state[1], value),
        ];
        let sum = d.b.end_loop(&next)[0];
        d.add(index, sum);
    });
    let grid = Grid::of_threads([3, 1, 1]);
    assert_plan_agrees(&kernel, direct_plan(&kernel, &grid), grid);
}

#[test]
fn a_lock_is_released_before_its_holder_waits_for_other_lanes() {
    let kernel = Draft::build([32, 1, 1], |d| {
        let ([zero, one], lock) = ([0u32, 1].map(|number| d.b.constant(number)), d.output.clone());
        let (label, state) = d.b.begin_loop(&[one, zero]);
        let holds_lock = d.b.eq(state[0], zero);
        d.b.begin_if(holds_lock);
        d.add(one, one);
        d.b.atomic(AtomicOp::Exchange, &lock, zero);
        d.b.break_to(label, &[]);
        d.b.end_if(&[]);
        // Giving up makes a wrong count of what would be a deadlock.
        let is_patient = d.is_below(state[1], 1000);
        d.b.break_unless(is_patient, label, &[]);
        let next = [d.b.compare_exchange(&lock, zero, one), d.b.add(state[1], one)];
        d.b.end_loop(&next);
    });
    let grid = Grid::of_threads([32, 1, 1]);
    assert_eq!(run(&kernel, grid, &[])[1], 32);
    assert_plan_agrees(&kernel, direct_plan(&kernel, &grid), grid);
}

type Visit = fn(&mut Draft, [Value; 2], &dyn Fn(&mut Draft) -> Value, Value) -> Value;

/// `sum += input[y * depth + k] * input[k * 70 + x]`, where `visit` wraps each step.
fn product(depth: u32, visit: Visit) -> Kernel {
    Draft::build([8, 8, 1], |d| {
        let [x, y] = [Axis::X, Axis::Y].map(|axis| d.b.input(Input::GlobalId(axis)));
        // The loop's length is not a constant, so it stays a loop.
        let layers = d.b.input(Input::ThreadCount(Axis::Z));
        let (depth, zero, pitch) = (
            d.b.binary_with(BinaryOp::Mul, layers, depth),
            d.b.constant(0u32),
            d.b.constant(70u32),
        );
        let (label, carried) = d.b.begin_loop(&[zero, zero]);
        let (k, sum) = (carried[0], carried[1]);
        let goes_on = d.b.lt(k, depth);
        d.b.break_unless(goes_on, label, &[sum]);
        let step = |d: &mut Draft| {
            let (row, column) = (d.b.fma(y, depth, k), d.b.fma(k, pitch, x));
            let column = d.b.binary_with(BinaryOp::Sub, column, 1u32);
            let (left, right) = (d.load(row), d.load(column));
            d.b.fma(left, right, sum)
        };
        let next = [
            d.b.binary_with(BinaryOp::Add, k, 1u32),
            visit(d, [x, k], &step, sum),
        ];
        let (sum, index) = (d.b.end_loop(&next)[0], d.index());
        d.add(index, sum);
    })
}

/// The first column reads before the input, and in the longer loop the last rows and steps read past it.
#[test]
fn a_product_runs_in_boxes_of_threads() {
    let plain = [13, 91].map(|depth| product(depth, |d, _, step, _| step(d)));
    let within_edges = product(13, |d, [x, k], step, sum| {
        let shifted = d.b.add(x, k);
        let is_inside = d.is_below(shifted, 120);
        d.b.begin_if(is_inside);
        let new = step(d);
        d.b.begin_else(&[new]);
        d.b.end_if(&[sum])[0]
    });
    for kernel in plain.iter().chain([&within_edges]) {
        assert_eq!(threads_per_thread(kernel, [128, 32, 1]), 16);
        for threads in [[128, 32, 1], [131, 45, 1]] {
            let grid = Grid::of_threads(threads);
            assert_plan_agrees(kernel, direct_plan(kernel, &grid), grid);
        }
    }
}

#[test]
fn a_transpose_runs_in_narrow_groups() {
    let kernel = Draft::build([16, 16, 1], |d| {
        let [x, y] = [Axis::X, Axis::Y].map(|axis| d.b.input(Input::GlobalId(axis)));
        let (index, height) = (d.index(), d.b.input(Input::ThreadCount(Axis::Y)));
        let (value, transposed) = (d.load(index), d.b.fma(x, height, y));
        d.add(transposed, value);
    });
    let grid = Grid::of_threads([75, 70, 1]);
    let plan = direct_plan(&kernel, &grid);
    assert_eq!(plan.group_size(), [4, 64, 1]);
    assert_plan_agrees(&kernel, plan, grid);
}

/// The buffers end before the last threads' words. In place, two loads take what has just been stored, and the
/// other two stay apart.
#[test]
fn the_words_of_a_quad_move_together() {
    for (in_place, wide_accesses) in [(false, 2), (true, 1)] {
        let kernel = Draft::build([64, 1, 1], |d| {
            let index = d.index();
            let first = d.b.binary_with(BinaryOp::Mul, index, 4u32);
            let mut total = index;
            for word in [10u32, 8, 11, 9] {
                let position = d.b.binary_with(BinaryOp::Add, first, word);
                let source = if in_place { &d.output } else { &d.input };
                let source = d.b.element(source, position, 4, None);
                let loaded = d.b.load(&source, Scalar::U32, 1)[0];
                total = d.b.add(total, loaded);
                let position = d.b.binary_with(BinaryOp::Add, first, word ^ 1);
                let target = d.b.element(&d.output, position, 4, None);
                d.b.store(&target, &[total]);
            }
        });
        let grid = Grid::of_threads([WORDS / 4, 1, 1]);
        let plan = direct_plan(&kernel, &grid);
        assert_plan_agrees(&kernel, plan, grid);
        let scheduled = plan.apply(&optimised(&kernel)).unwrap();
        let wide = [
            |op: &Op| matches!(op, Op::Load(access) if access.align == 16 && access.bounds == Bounds::Proved),
            |op: &Op| matches!(op, Op::Store(_, values) if values.len() == 4),
        ];
        assert_eq!(
            wide.iter().filter(|is_wide| scheduled.body.any(is_wide)).count(),
            wide_accesses
        );
    }
}

/// `for i in 0..6 { for j in first..6 { .. } }`, where `first` is `i`, or else comes from memory.
#[test]
fn a_nest_is_unrolled_if_no_loop_is_left_then() {
    for (is_triangular, loops) in [(true, 0), (false, 2)] {
        let kernel = Draft::build([64, 1, 1], |d| {
            let (index, zero) = (d.index(), d.b.constant(0u32));
            let (outer, i) = d.b.begin_loop(&[zero, index]);
            let goes_on = d.is_below(i[0], 6);
            d.b.break_unless(goes_on, outer, &[i[1]]);
            let loaded = d.load(index);
            let first = if is_triangular {
                i[0]
            } else {
                d.b.binary_with(BinaryOp::And, loaded, 7u32)
            };
            let (inner, j) = d.b.begin_loop(&[first, i[1]]);
            let goes_on = d.is_below(j[0], 6);
            d.b.break_unless(goes_on, inner, &[j[1]]);
            let next = [
                d.b.binary_with(BinaryOp::Add, j[0], 1u32),
                d.b.fma(j[1], loaded, j[0]),
            ];
            let total = d.b.end_loop(&next)[0];
            let next = [d.b.binary_with(BinaryOp::Add, i[0], 1u32), total];
            let total = d.b.end_loop(&next)[0];
            d.add(index, total);
        });
        let mut left = 0;
        optimised(&kernel)
            .body
            .walk(&mut |its| left += usize::from(matches!(its.op, Op::Loop { .. })));
        assert_eq!(left, loops);
        let grid = Grid::of_threads([100, 1, 1]);
        assert_plan_agrees(&kernel, direct_plan(&kernel, &grid), grid);
    }
}

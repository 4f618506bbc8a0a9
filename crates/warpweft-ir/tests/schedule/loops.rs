//! The passes that rewrite loops and their tests, at the edges of their conditions.

use warpweft_ir::passes::schedule::Scheduler;
use warpweft_ir::{
    Axis, BinaryOp, CompareOp, Constant, Grid, Input, Kernel, Op, Scalar, Scheduled, SubgroupOp, Value,
    Values,
};

use crate::harness::{Draft, HARDWARE, WORDS, assert_scheduled_agrees, count, optimised};

/// Gives the scheduled kernel, having seen that it agrees with the original. The last group is partial.
#[track_caller]
fn checked_schedule(kernel: &Kernel) -> Scheduled {
    let (optimised, grid) = (optimised(kernel), Grid::of_threads([75, 1, 1]));
    let plan = Scheduler::new(&optimised, HARDWARE).direct(&grid);
    let scheduled = plan.apply(&optimised).unwrap();
    assert_scheduled_agrees(kernel, scheduled.clone(), plan, grid);
    scheduled
}

/// Writes, for each thread, the hash that `step` makes of the counter and the hash so far.
fn hash_over(d: &mut Draft, end: Value, step: impl FnOnce(&mut Draft, Value, Value) -> Value) {
    let (index, zero) = (d.index(), d.b.constant(0u32));
    let (done, carried) = d.b.begin_loop(&[zero, index]);
    let goes_on = d.b.lt(carried[0], end);
    d.b.break_unless(goes_on, done, &[carried[1]]);
    let hash = step(d, carried[0], carried[1]);
    let next = d.b.binary_with(BinaryOp::Add, carried[0], 1u32);
    let hash = d.b.end_loop(&[next, hash])[0];
    d.add(index, hash);
}

fn mix(d: &mut Draft, hash: Value, word: Value) -> Value {
    let factor = d.b.constant(31u32);
    d.b.fma(hash, factor, word)
}

/// A count of 11 to 18 that no pass can know, and that all threads share.
fn hidden_count(d: &mut Draft) -> Value {
    let zero = d.b.constant(0u32);
    let word = d.load(zero);
    let few = d.b.binary_with(BinaryOp::And, word, 7u32);
    d.b.binary_with(BinaryOp::Add, few, 11u32)
}

/// Only some lanes of the second subgroup run past the end of the input.
#[test]
fn a_loop_with_subgroup_operations_is_unrolled_only_if_lanes_share_its_count() {
    for (offset, shift, is_shared) in [(0u32, 5u32, true), (32, 5, true), (16, 5, false), (0, 4, false)] {
        let kernel = Draft::build([64, 1, 1], |d| {
            let (index, local) = (d.index(), d.b.input(Input::LocalId(Axis::X)));
            let moved = d.b.binary_with(BinaryOp::Add, local, offset);
            let (more, count) = (d.b.binary_with(BinaryOp::Shr, moved, shift), hidden_count(d));
            let (end, row) = (
                d.b.add(count, more),
                d.b.binary_with(BinaryOp::Add, index, WORDS - 60),
            );
            hash_over(d, end, |d, counter, hash| {
                let place = d.b.add(row, counter);
                let word = d.load(place);
                let sum = d.b.subgroup(SubgroupOp::Reduce(BinaryOp::Add), word);
                mix(d, hash, sum)
            });
        });
        let is_sum = |op: &Op| matches!(op, Op::Subgroup(SubgroupOp::Reduce(BinaryOp::Add), _));
        let sums = count(&checked_schedule(&kernel), is_sum);
        assert_eq!(sums > 1, is_shared, "(id + {offset}) >> {shift}");
    }
}

#[test]
fn a_load_stays_behind_a_store_in_an_earlier_iteration_s_branch() {
    let kernel = Draft::build([64, 1, 1], |d| {
        let (index, end) = (d.index(), hidden_count(d));
        let row = d.b.binary_with(BinaryOp::Mul, index, 20u32);
        let row = d.b.element(&d.output.offset_by(400), row, 4, None);
        hash_over(d, end, |d, counter, hash| {
            let own = d.b.element(&row, counter, 4, None);
            let (earlier, word) = (d.b.load(&own, Scalar::U32, 1)[0], d.load(counter));
            let hash = mix(d, hash, earlier);
            let is_kept = d.is_below(word, 2500);
            d.b.when(is_kept, |b| b.store(&own.offset_by(4), &[hash]));
            hash
        });
    });
    assert!(count(&checked_schedule(&kernel), |op| matches!(op, Op::Store(..))) > 4);
}

/// With the longest strides, the first and the last index can be in range while those between are not.
#[test]
fn a_pointer_that_leaves_its_buffer_keeps_its_guards() {
    let starts = [0, -3, i64::from(WORDS) - 80, 1 << 32];
    let strides = [1, -1, 400, 1 << 32, 1 << 62, i64::MIN];
    for (start, stride) in starts.into_iter().flat_map(|start| strides.map(|it| (start, it))) {
        let kernel = Draft::build([64, 1, 1], |d| {
            let (index, count, zero) = (d.index(), hidden_count(d), d.b.constant(0u32));
            let (few, wide) = (
                d.b.binary_with(BinaryOp::And, index, 3u32),
                d.b.convert(index, Scalar::I64),
            );
            let (end, first) = (d.b.add(count, few), d.b.binary_with(BinaryOp::Add, wide, start));
            let (done, carried) = d.b.begin_loop(&[zero, first, index]);
            let goes_on = d.b.lt(carried[0], end);
            d.b.break_unless(goes_on, done, &[carried[2]]);
            let hash = [0, 1, 2].into_iter().fold(carried[2], |hash, further| {
                let place = d.b.binary_with(BinaryOp::Add, carried[1], further);
                let word = d.load(place);
                mix(d, hash, word)
            });
            let counter = d.b.binary_with(BinaryOp::Add, carried[0], 1u32);
            let pointer = d.b.binary_with(BinaryOp::Add, carried[1], stride);
            let hash = d.b.end_loop(&[counter, pointer, hash])[0];
            d.add(index, hash);
        });
        checked_schedule(&kernel);
    }
}

#[test]
fn a_costly_recurrence_becomes_a_counter_that_wraps_as_it_did() {
    let kernel = Draft::build([64, 1, 1], |d| {
        let (index, end) = (d.index(), hidden_count(d));
        let large = d.b.binary_with(BinaryOp::Mul, index, 0x9e37_79b9u32);
        hash_over(d, end, |d, counter, hash| {
            let steps = [
                BinaryOp::Add,
                BinaryOp::Mul,
                BinaryOp::Sub,
                BinaryOp::Mul,
                BinaryOp::Add,
            ];
            let edge = steps
                .into_iter()
                .fold(counter, |value, op| d.b.binary(op, value, large));
            let rotated = d.b.binary_with(BinaryOp::Shr, hash, 3u32);
            d.b.xor(rotated, edge)
        });
    });
    let multiplies = |op: &Op| matches!(op, Op::Binary(BinaryOp::Mul, ..) | Op::Fma(..));
    let scheduled = checked_schedule(&kernel);
    let has_counter = |op: &Op| match op {
        Op::Loop { parameters, body, .. } => parameters.len() == 3 && !body.any(&multiplies),
        _ => false,
    };
    assert!(scheduled.body.any(&has_counter), "{}", *scheduled);
}

/// As in `if (other == self) continue; if (is_near(other)) keep(other);`.
#[test]
fn a_skipped_iteration_does_nothing_though_its_load_is_made() {
    for idle_side_changes_hash in [false, true] {
        let kernel = Draft::build([64, 1, 1], |d| {
            let (index, end) = (d.index(), hidden_count(d));
            let latest = d.b.element(&d.output.offset_by(400), index, 4, None);
            let input = d.input.clone();
            hash_over(d, end, |d, counter, hash| {
                let (is_own, limit) = (d.b.eq(counter, index), d.b.constant(2500u32));
                let just = |value| Values::from_elem(value, 1);
                d.b.branch(
                    is_own,
                    |_| just(hash),
                    |b| {
                        let other = b.element(&input, counter, 4, None);
                        let word = b.load(&other, Scalar::U32, 1)[0];
                        let (is_near, changed) = (b.lt(word, limit), b.xor(hash, word));
                        b.begin_if(is_near);
                        b.store(&latest, &[changed]);
                        let kept = b.add(changed, word);
                        b.begin_else(&[kept]);
                        b.end_if(&[if idle_side_changes_hash { changed } else { hash }])
                    },
                )[0]
            });
        });
        checked_schedule(&kernel);
    }
}

#[test]
fn joined_range_tests_hold_at_the_ends_of_their_types() {
    let signed = [i32::MIN, -1, 0, 4, 5, i32::MAX].map(Constant::from);
    let unsigned = [0, 4, 1 << 31, 3 << 30, u32::MAX].map(Constant::from);
    for end in signed.into_iter().chain(unsigned) {
        let kernel = Draft::build([64, 1, 1], |d| {
            // The numbers lie around zero, and around the greatest, where they wrap.
            let (index, zero, end) = (d.index(), d.b.constant(0i32), d.b.constant(end));
            let (word, mut hash) = (d.load(index), d.b.constant(1u32));
            let [x, y] = [0u32, 4].map(|shift| {
                let bits = d.b.binary_with(BinaryOp::Shr, word, shift);
                let small = d.b.binary_with(BinaryOp::And, bits, 7u32);
                let far = d.b.binary_with(BinaryOp::Shl, index, 31 - shift / 4);
                let number = d.b.add(small, far);
                let number = d.b.convert(number, Scalar::I32);
                let number = d.b.binary_with(BinaryOp::Sub, number, 2);
                // Otherwise its conversion back would be simplified, and no longer be seen as one.
                d.b.binary_with(BinaryOp::Xor, number, 1)
            });
            for op in [CompareOp::Lt, CompareOp::Le] {
                let (mut is_inside, mut is_outside) = (d.b.constant(true), d.b.constant(false));
                for number in [x, y] {
                    let converted = d.b.convert(number, d.b.type_of(end));
                    let (is_natural, is_below) = (d.b.le(zero, number), d.b.compare(op, converted, end));
                    let (is_negative, is_past) = (d.b.lt(number, zero), d.b.compare(op, end, converted));
                    let (holds, fails) = (d.b.and(is_natural, is_below), d.b.or(is_negative, is_past));
                    (is_inside, is_outside) = (d.b.and(is_inside, holds), d.b.or(is_outside, fails));
                }
                for outcome in [is_inside, is_outside] {
                    let bit = d.b.convert(outcome, Scalar::U32);
                    hash = mix(d, hash, bit);
                }
            }
            d.add(index, hash);
        });
        let scheduled = checked_schedule(&kernel);
        let is_signed = |op: &Op| matches!(*op, Op::Compare(_, a, _) if scheduled.type_of(a) == Scalar::I32);
        if end.as_integer() == 4 || end.as_integer() == 3 << 30 {
            assert_eq!(
                count(&scheduled, is_signed),
                0,
                "below {end:?} in\n{}",
                *scheduled
            );
        }
    }
}

#[test]
fn wide_divisions_are_right_on_both_sides_of_32_bits() {
    let edges = [0, 1 << 31, 1 << 32, i64::MIN];
    for ty in [Scalar::I64, Scalar::U64] {
        for ends in edges
            .into_iter()
            .flat_map(|dividend| edges.map(|it| [dividend, it]))
        {
            let kernel = Draft::build([64, 1, 1], |d| {
                let (index, mut hash) = (d.index(), d.b.constant(1u32));
                let [dividend, divisor] =
                    [(BinaryOp::Div, ends[0]), (BinaryOp::Rem, ends[1])].map(|(op, end)| {
                        let small = d.b.binary_with(op, index, 7u32);
                        let small = d.b.convert(small, ty);
                        d.b.binary_with(BinaryOp::Add, small, end.wrapping_sub(3))
                    });
                for op in [BinaryOp::Div, BinaryOp::Rem] {
                    let result = d.b.binary(op, dividend, divisor);
                    for half in d.b.reinterpret(&[result], Scalar::U32) {
                        hash = mix(d, hash, half);
                    }
                }
                d.add(index, hash);
            });
            checked_schedule(&kernel);
        }
    }
}

//! Additions that the lanes of a subgroup make together. They are all [alike](Addition::is_like).

use super::{Addition, add_together, add_vectors};
use crate::passes::schedule::transpose;
use crate::{BinaryOp, Bounds, Builder, Input, Scalar, SubgroupOp, Term, Value};

/// For places that are the same in every lane: one lane adds the sum of all.
pub(super) fn add_sums(b: &mut Builder, additions: &[Addition], lanes: u32) {
    for part in additions.chunks(lanes as usize) {
        if part.len() == 1 {
            sum_each(b, part);
        } else {
            if_all_lanes(b, lanes, |b| sum_all(b, part, lanes), |b| sum_each(b, part));
        }
    }
}

fn sum_each(b: &mut Builder, additions: &[Addition]) {
    let mut sums = additions.to_vec();
    for sum in &mut sums {
        sum.value = b.subgroup(SubgroupOp::Reduce(BinaryOp::Add), sum.value);
    }
    let is_first = b.is_first_lane();
    b.when(is_first, |b| add_vectors(b, &sums));
}

/// At each step a lane keeps half of its sums, and gives the others to its partner. That takes about one exchange for
/// each sum, where a reduction takes one for each bit of a lane's number.
fn sum_all(b: &mut Builder, additions: &[Addition], lanes: u32) {
    let (lane, count) = (b.input(Input::SubgroupLane), additions.len().next_power_of_two());
    let mut sums: Vec<_> = additions.iter().map(|it| it.value).collect();
    sums.resize(count, b.zero(Scalar::F32));
    for distance in (0..lanes.ilog2()).map(|bit| 1u32 << bit) {
        let (is_upper, partner) = (
            has_bit(b, lane, distance),
            b.binary_with(BinaryOp::Xor, lane, distance),
        );
        let halve = |pair: &[Value]| {
            let (low, high) = (pair[0], pair[pair.len() - 1]);
            let (kept, given) = (b.select(is_upper, high, low), b.select(is_upper, low, high));
            let taken = b.shuffle(given, partner);
            b.add(kept, taken)
        };
        sums = sums.chunks(2).map(halve).collect();
    }
    let (mut own, end) = (at_lane(b, additions, lane), b.constant(additions.len() as u32));
    let (has_sum, zero) = (b.lt(lane, end), b.zero(Scalar::F32));
    own.value = b.select(has_sum, sums[0], zero);
    add_together(b, &[own]);
}

/// For places that lie anywhere: four lanes make four additions of each of them in turn. One instruction then holds
/// those of a thread, such as the taps of a filter, and a sector is visited once for all of them that it has.
pub(super) fn add_in_turn(b: &mut Builder, additions: &[Addition]) {
    let in_turn = |b: &mut Builder| additions.chunks(4).for_each(|four| add_four_in_turn(b, four));
    if_all_lanes(b, 32, in_turn, |b| add_vectors(b, additions));
}

fn add_four_in_turn(b: &mut Builder, additions: &[Addition]) {
    if additions.len() == 1 {
        return add_together(b, additions);
    }
    let (lane, zero) = (b.input(Input::SubgroupLane), b.zero(Scalar::F32));
    // A zero is not added, so it stands for a guard that fails too.
    let mut values = [zero; 4];
    for (value, addition) in values.iter_mut().zip(additions) {
        let guard = b.guard_of(&addition.access);
        *value = b.select(guard, addition.value, zero);
    }
    let own = at_lane(b, additions, lane);
    let mut turns = transpose(b, values, lane).map(|value| Addition { value, ..own.clone() });
    for term in 0..additions[0].access.address.terms.len() {
        let indices = [0, 1, 2, 3].map(|at| additions[at % additions.len()].access.address.terms[term].index);
        for (turn, index) in turns.iter_mut().zip(transpose(b, indices, lane)) {
            turn.access.address.terms[term].index = index;
        }
    }
    for mut turn in turns {
        if let Bounds::Guarded(_) = turn.access.bounds {
            turn.access.bounds = Bounds::Proved;
        }
        add_together(b, &[turn]);
    }
}

fn if_all_lanes(
    b: &mut Builder,
    lanes: u32,
    then: impl FnOnce(&mut Builder),
    otherwise: impl FnOnce(&mut Builder),
) {
    let (active, all) = (
        b.active_lanes(),
        b.constant(u64::MAX >> 64u32.saturating_sub(lanes)),
    );
    let (size, expected) = (b.input(Input::SubgroupSize), b.constant(lanes));
    let (are_all_there, is_as_wide) = (b.eq(active, all), b.eq(size, expected));
    let is_whole = b.and(are_all_there, is_as_wide);
    b.begin_if(is_whole);
    then(b);
    b.begin_else(&[]);
    otherwise(b);
    b.end_if(&[]);
}

fn has_bit(b: &mut Builder, lane: Value, bit: u32) -> Value {
    let masked = b.binary_with(BinaryOp::And, lane, bit);
    b.convert(masked, Scalar::Bool)
}

/// The place of the addition that the low bits of `lane` name. Its offset is one more term.
fn at_lane(b: &mut Builder, additions: &[Addition], lane: Value) -> Addition {
    let choose = |b: &mut Builder, part: &dyn Fn(&mut Builder, &Addition) -> Value| {
        let (mut choices, mut bit) = (additions.iter().map(|it| part(b, it)).collect::<Vec<_>>(), 1);
        while choices.len() > 1 {
            let is_upper = has_bit(b, lane, bit);
            let choose = |pair: &[Value]| b.select(is_upper, pair[pair.len() - 1], pair[0]);
            (choices, bit) = (choices.chunks(2).map(choose).collect(), bit * 2);
        }
        choices[0]
    };
    let mut own = additions[0].clone();
    let access = &mut own.access;
    for (position, term) in access.address.terms.iter_mut().enumerate() {
        term.index = choose(b, &|_, it| it.access.address.terms[position].index);
    }
    if access.bounds != Bounds::Checked {
        access.bounds = Bounds::Guarded(choose(b, &|b, it| b.guard_of(&it.access)));
    }
    let offsets = additions.iter().map(|it| it.access.address.offset);
    let least = offsets.min().unwrap_or(0);
    let word = choose(b, &|b, it| {
        b.constant((it.access.address.offset - least) as u32 / 4)
    });
    (access.address.offset, access.align) = (least, 4);
    access.address.terms.push(Term {
        index: word,
        stride: 4,
        limit: None,
    });
    own
}

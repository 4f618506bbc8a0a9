//! The derivatives of subgroup operations. The lanes that are active must be those that were in the launch.

use smallvec::smallvec;

use super::rules::Factor;
use crate::{BinaryOp, Builder, Input, Scalar, SubgroupOp, UnaryOp, Value, Values};

/// The operands that the rules need.
pub(super) fn reads(op: SubgroupOp, operands: &[Value]) -> Values {
    match operator(op) {
        None => smallvec![operands[1]],
        Some(BinaryOp::Add) => smallvec![],
        Some(_) => smallvec![operands[0]],
    }
}

/// The derivative of the result, from that of the operand. `read` stands for what the rule [`reads`].
pub(super) fn tangent(b: &mut Builder, op: SubgroupOp, read: &[Value], derivative: Value) -> Value {
    let Some(operator) = operator(op) else {
        return b.shuffle(derivative, read[0]);
    };
    if operator == BinaryOp::Add {
        return b.subgroup(op, derivative);
    }
    let weighted_sum = |b: &mut Builder, counts| {
        let term = weight(b, operator, read, counts).add_to(b, None, derivative);
        sum(b, term)
    };
    if let SubgroupOp::Reduce(_) = op {
        let always = b.constant(true);
        return weighted_sum(b, always);
    }
    sum_over_lanes(b, derivative, |b, lane, so_far| {
        let counts = is_scanned_by(b, op, lane);
        let (total, own) = (weighted_sum(b, counts), b.input(Input::SubgroupLane));
        let is_own = b.eq(own, lane);
        b.select(is_own, total, so_far)
    })
}

/// The gradient with respect to the operand, from that with respect to the result.
pub(super) fn adjoint(b: &mut Builder, op: SubgroupOp, read: &[Value], gradient: Value) -> Value {
    let Some(operator) = operator(op) else {
        return scatter(b, read[0], gradient);
    };
    if let SubgroupOp::Reduce(_) = op {
        let (total, always) = (sum(b, gradient), b.constant(true));
        return weight(b, operator, read, always).add_to(b, None, total);
    }
    sum_over_lanes(b, gradient, |b, lane, so_far| {
        let (counts, theirs) = (is_scanned_by(b, op, lane), b.shuffle(gradient, lane));
        weight(b, operator, read, counts).add_to(b, Some(so_far), theirs)
    })
}

fn operator(op: SubgroupOp) -> Option<BinaryOp> {
    match op {
        SubgroupOp::Reduce(it) | SubgroupOp::InclusiveScan(it) | SubgroupOp::ExclusiveScan(it) => Some(it),
        SubgroupOp::Ballot | SubgroupOp::Shuffle => None,
    }
}

fn sum(b: &mut Builder, value: Value) -> Value {
    b.subgroup(SubgroupOp::Reduce(BinaryOp::Add), value)
}

/// Whether this lane's operand is part of what a scan gives `lane`.
fn is_scanned_by(b: &mut Builder, op: SubgroupOp, lane: Value) -> Value {
    let own = b.input(Input::SubgroupLane);
    match op {
        SubgroupOp::InclusiveScan(_) => b.le(own, lane),
        _ => b.lt(own, lane),
    }
}

/// The slope, with respect to this lane's operand, of the combination of those for which `counts` holds.
fn weight(b: &mut Builder, operator: BinaryOp, read: &[Value], counts: Value) -> Factor {
    let Some(&x) = read.first() else {
        return Factor::ONE.only_if(counts);
    };
    let count = |b: &mut Builder, condition| {
        let both = b.and(counts, condition);
        let one_or_zero = b.convert(both, b.type_of(x));
        (both, sum(b, one_or_zero))
    };
    let [zero, one] = [0.0, 1.0].map(|number| b.constant_like(x, number));
    if operator == BinaryOp::Mul {
        let is_zero = b.eq(x, zero);
        let (_, zeros) = count(b, is_zero);
        let own = b.select(is_zero, one, x);
        let factor = b.select(counts, own, one);
        let product = b.subgroup(SubgroupOp::Reduce(operator), factor);
        let own_zeros = b.select(is_zero, one, zero);
        let has_no_other_zero = b.eq(zeros, own_zeros);
        return Factor::of(b.div(product, own)).only_if(b.and(counts, has_no_other_zero));
    }
    let loser = b.constant_like(
        x,
        if operator == BinaryOp::Min {
            f64::INFINITY
        } else {
            f64::NEG_INFINITY
        },
    );
    let candidate = b.select(counts, x, loser);
    let extreme = b.subgroup(SubgroupOp::Reduce(operator), candidate);
    let is_extreme = b.eq(x, extreme);
    let (wins, winners) = count(b, is_extreme);
    Factor::of(b.reciprocal(winners)).only_if(wins)
}

/// Folds `step` over the active lanes, starting from a zero like `like`.
fn sum_over_lanes(
    b: &mut Builder,
    like: Value,
    step: impl FnOnce(&mut Builder, Value, Value) -> Value,
) -> Value {
    let initial = [b.active_lanes(), b.constant_like(like, 0.0)];
    let (label, carried) = b.begin_loop(&initial);
    let (left, so_far) = (carried[0], carried[1]);
    let goes_on = b.convert(left, Scalar::Bool);
    b.break_unless(goes_on, label, &[so_far]);
    let lane = b.unary(UnaryOp::TrailingZeros, left);
    let lane = b.convert(lane, Scalar::U32);
    let total = step(b, lane, so_far);
    let below = b.binary_with(BinaryOp::Sub, left, 1u64);
    let rest = b.and(left, below);
    b.end_loop(&[rest, total])[0]
}

/// Gives each lane the sum of `value` over the lanes whose `source` it is.
fn scatter(b: &mut Builder, source: Value, value: Value) -> Value {
    let own = b.input(Input::SubgroupLane);
    let one = |value| Values::from_elem(value, 1);
    // Pairs that swap, and a broadcast, need no loop. A lane that is not active gives zero, so this counts from one.
    let (sent, expected) = (
        b.binary_with(BinaryOp::Add, source, 1u32),
        b.binary_with(BinaryOp::Add, own, 1u32),
    );
    let (echo, first) = (b.shuffle(sent, source), b.broadcast_first(source));
    let (is_paired, agrees) = (b.eq(echo, expected), b.eq(first, source));
    let (are_paired, is_broadcast) = (b.subgroup_all(is_paired), b.subgroup_all(agrees));
    let broadcast = |b: &mut Builder| {
        let (total, is_source) = (sum(b, value), b.eq(source, own));
        one(Factor::ONE.only_if(is_source).add_to(b, None, total))
    };
    let any = |b: &mut Builder| {
        one(sum_over_lanes(b, value, |b, lane, so_far| {
            let (their_source, theirs) = (b.shuffle(source, lane), b.shuffle(value, lane));
            Factor::ONE
                .only_if(b.eq(their_source, own))
                .add_to(b, Some(so_far), theirs)
        }))
    };
    b.branch(
        are_paired,
        |b| one(b.shuffle(value, source)),
        |b| b.branch(is_broadcast, broadcast, any),
    )[0]
}

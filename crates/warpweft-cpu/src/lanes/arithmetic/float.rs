//! Floats. These functions take one vector, of which an `f64` has two.

use warpweft_ir::{BinaryOp, CompareOp, Scalar, UnaryOp};

use super::{Pair, double, each_vector};
use crate::machine::{Builder, Feature, FloatOp, Op, Precision, Reg, Relation, Rounding, VectorOp as V};
use warpweft_ir::analysis::Range;

fn precision(ty: Scalar) -> Precision {
    if ty == Scalar::F64 {
        Precision::Double
    } else {
        Precision::Single
    }
}

pub(super) fn number(m: &Builder, ty: Scalar, number: f64) -> Reg {
    if ty == Scalar::F64 {
        double(m, number)
    } else {
        m.words((number as f32).to_bits())
    }
}

pub(super) fn apply(m: &Builder, op: FloatOp, ty: Scalar, a: Reg, b: Reg) -> Reg {
    m.vector(V::Float(op, precision(ty)), a, b)
}

pub(super) fn unary(m: &Builder, op: UnaryOp, ty: Scalar, a: Reg) -> Reg {
    let op = match op {
        UnaryOp::Neg => return m.vector(V::Xor, a, number(m, ty, -0.0)),
        UnaryOp::Abs => {
            let magnitude = if ty == Scalar::F64 {
                double(m, f64::from_bits(u64::MAX >> 1))
            } else {
                m.words(u32::MAX >> 1)
            };
            return m.vector(V::And, a, magnitude);
        }
        UnaryOp::Floor => FloatOp::Round(Rounding::Down),
        UnaryOp::Ceil => FloatOp::Round(Rounding::Up),
        UnaryOp::Trunc => FloatOp::Round(Rounding::TowardZero),
        UnaryOp::RoundEven => FloatOp::Round(Rounding::Nearest),
        _ => FloatOp::Sqrt,
    };
    apply(m, op, ty, a, Reg::NONE)
}

pub(super) fn binary(m: &Builder, op: BinaryOp, ty: Scalar, a: Reg, b: Reg) -> Reg {
    let op = match op {
        BinaryOp::Add => FloatOp::Add,
        BinaryOp::Sub => FloatOp::Sub,
        BinaryOp::Mul => FloatOp::Mul,
        _ => FloatOp::Div,
    };
    apply(m, op, ty, a, b)
}

pub(super) fn fma(m: &Builder, ty: Scalar, operands: [Reg; 3]) -> Reg {
    let [a, b, c] = operands.map(|operand| match m.definition_of(operand) {
        Some((Op::Vector(V::Xor), [original, sign, ..])) if sign == number(m, ty, -0.0) => (original, true),
        _ => (operand, false),
    });
    let op = V::Fma {
        precision: precision(ty),
        negates_product: a.1 != b.1,
        negates_addend: c.1,
    };
    m.pure(Op::Vector(op), &[a.0, b.0, c.0])
}

/// A minimum or maximum. The plain one gives its second operand for a NaN and for two zeros, so this picks
/// the order that leaves the least to repair.
pub(super) fn extreme(
    m: &Builder,
    op: BinaryOp,
    ty: Scalar,
    needs_zero_sign: bool,
    [a, b]: [(Reg, Range); 2],
) -> Reg {
    let is_min = op == BinaryOp::Min;
    for [(winner, range), (_, other)] in [[a, b], [b, a]] {
        let (lower, upper) = if is_min { (range, other) } else { (other, range) };
        let zeros_agree = !range.may_be_negative_zero && !other.may_be_negative_zero;
        if !range.may_be_nan && zeros_agree && lower.high <= upper.low {
            return winner;
        }
    }
    if m.has(Feature::NumberExtremes) {
        let op = if is_min {
            FloatOp::MinNumber
        } else {
            FloatOp::MaxNumber
        };
        let [a, b] = [a, b].map(|(float, range)| {
            if range.may_be_nan {
                quiet(m, ty, float)
            } else {
                float
            }
        });
        return apply(m, op, ty, a, b);
    }
    let faults = |first: Range, second: Range| {
        let wrong_zero = if is_min {
            first.may_be_negative_zero
        } else {
            second.may_be_negative_zero
        };
        let can_tie = first.may_be_zero() && second.may_be_zero() && needs_zero_sign;
        (second.may_be_nan, wrong_zero && can_tie)
    };
    let cost = |(nan, zero): (bool, bool)| 2 * u8::from(nan) + 3 * u8::from(zero);
    let (a, b) = if cost(faults(b.1, a.1)) < cost(faults(a.1, b.1)) {
        (b, a)
    } else {
        (a, b)
    };
    let ((may_lose_to_nan, may_miss_zero), a, b) = (faults(a.1, b.1), a.0, b.0);

    let mut result = apply(m, if is_min { FloatOp::Min } else { FloatOp::Max }, ty, a, b);
    if may_miss_zero && is_min {
        let is_tie = apply(m, FloatOp::Compare(Relation::Equal), ty, a, b);
        result = m.vector(V::Or, result, m.vector(V::And, is_tie, a));
    } else if may_miss_zero {
        let differs = apply(m, FloatOp::Compare(Relation::NotEqual), ty, a, b);
        result = m.vector(V::And, result, m.vector(V::Or, differs, a));
    }
    if may_lose_to_nan {
        result = m.select(
            apply(m, FloatOp::Compare(Relation::Unordered), ty, b, b),
            a,
            result,
        );
    }
    result
}

/// The same float, but never a signalling NaN. No arithmetic gives one.
fn quiet(m: &Builder, ty: Scalar, float: Reg) -> Reg {
    match m.definition_of(float) {
        Some((Op::Vector(V::Float(op, own)), _))
            if own == precision(ty) && !matches!(op, FloatOp::Min | FloatOp::Max | FloatOp::Compare(_)) =>
        {
            float
        }
        Some((Op::Vector(V::Fma { precision: own, .. }), _)) if own == precision(ty) => float,
        _ => apply(m, FloatOp::MaxNumber, ty, float, float),
    }
}

pub(super) fn compare(m: &Builder, op: CompareOp, ty: Scalar, a: Pair, b: Pair) -> Reg {
    // A constant is best second, where it can stay in memory.
    let is_reversed = m.word_of(a[0]).is_some();
    let relation = match (op, is_reversed) {
        (CompareOp::Eq, _) => Relation::Equal,
        (CompareOp::Ne, _) => Relation::NotEqual,
        (CompareOp::Lt, false) => Relation::Less,
        (CompareOp::Lt, true) => Relation::Greater,
        (CompareOp::Le, false) => Relation::LessOrEqual,
        (CompareOp::Le, true) => Relation::GreaterOrEqual,
    };
    let (a, b) = if is_reversed { (b, a) } else { (a, b) };
    let [low, high] = each_vector(ty, |half| {
        apply(m, FloatOp::Compare(relation), ty, a[half], b[half])
    });
    if ty == Scalar::F64 {
        m.vector(V::EVEN, low, high)
    } else {
        low
    }
}

//! Identities that let the lane stage write the general case of everything.

use super::{Builder, Feature, FloatOp, MaskOp, Op, Reg, Relation, ScalarOp, VectorOp, Width};

/// A register that equals the result, if one can be had for less. A constant comes second where it can.
pub(super) fn fold(m: &Builder, op: Op, [a, b, c, _]: [Reg; 4]) -> Option<Reg> {
    match op {
        Op::Scalar(op, width) => scalar(m, op, width, a, b),
        Op::Vector(VectorOp::Blend) => blend(m, a, b, c),
        Op::Vector(op) => vector(m, op, a, b),
        _ => None,
    }
}

/// An immediate as an operation of this width sees it, extended by its sign.
pub(super) fn number(m: &Builder, width: Width, reg: Reg) -> Option<i64> {
    let number = m.immediate_of(reg)?;
    Some(if width == Width::W32 {
        (number as i32).into()
    } else {
        number
    })
}

fn scalar(m: &Builder, op: ScalarOp, width: Width, a: Reg, b: Reg) -> Option<Reg> {
    use ScalarOp::{Add, And, Compare, Extend, Mul, Or, Pick, Shl, Shr, Sub, Xor};
    let number = |reg| number(m, width, reg);
    if let Extend { signed } = op {
        if let Some((Op::Scalar(Add | Sub | Mul | And | Or | Xor, Width::W32), _)) = m.definition_of(a)
            && !signed
        {
            return Some(a);
        }
        let low = number(a)? as i32;
        return Some(m.immediate(if signed {
            low.into()
        } else {
            low.cast_unsigned().into()
        }));
    }
    if a == b && matches!(op, And | Or) {
        return Some(a);
    }
    Some(match (op, number(a), number(b)?) {
        (Add, Some(x), y) => m.immediate(x.wrapping_add(y)),
        (Mul, Some(x), y) => m.immediate(x.wrapping_mul(y)),
        (And, Some(x), y) => m.immediate(x & y),
        (Or, Some(x), y) => m.immediate(x | y),
        (Shl, Some(x), y) if width == Width::W64 => m.immediate(x.wrapping_shl(y as u32)),
        (Shl | Shr { .. }, Some(0), _) => a,
        (Xor, Some(x), y) => m.immediate(x ^ y),
        (Pick(condition), Some(x), y) => {
            if condition.holds(x, y) {
                a
            } else {
                b
            }
        }
        (Add | Or | Xor | Shl | Shr { .. }, _, 0) | (Mul, _, 1) | (And, _, -1) => a,
        (Mul | And, _, 0) => b,
        (Sub, _, y) => m.scalar(Add, width, a, y.wrapping_neg()),
        (Mul, _, y @ 1..) if y.count_ones() == 1 => m.scalar(Shl, width, a, i64::from(y.ilog2())),
        (Add | Xor, _, y) => match m.definition_of(a)? {
            (Op::Scalar(Add, same), [x, first, ..]) if op == Add && same == width => {
                m.scalar(Add, width, x, number(first)?.wrapping_add(y))
            }
            (Op::Scalar(Compare(condition), compared), [first, second, ..])
                if (op, width, y) == (Xor, Width::W32, -1) =>
            {
                m.scalar(Compare(condition.negated()), compared, first, second)
            }
            _ => return None,
        },
        _ => return None,
    })
}

fn vector(m: &Builder, op: VectorOp, a: Reg, b: Reg) -> Option<Reg> {
    use VectorOp::{Add, And, AndNot, Mul, MulEven, Or, Shl, ShlBy, Shr, ShrBy, Splat, Sub, Xor};
    Some(match (op, m.word_of(a), m.word_of(b)) {
        (Splat, ..) => m.words(m.immediate_of(a)? as u32),
        (Add, Some(x), Some(y)) => m.words(x.wrapping_add(y)),
        (Mul, Some(x), Some(y)) => m.words(x.wrapping_mul(y)),
        (And, Some(x), Some(y)) => m.words(x & y),
        (Xor, Some(x), Some(y)) => m.words(x ^ y),
        (Sub, Some(x), Some(y)) => m.words(x.wrapping_sub(y)),
        (Add | Or | Xor, Some(0), _) => b,
        (VectorOp::EQUAL, Some(x), Some(y)) => m.words(if x == y { u32::MAX } else { 0 }),
        (Add | Sub | Or | Xor, _, Some(0)) | (And, _, Some(u32::MAX)) => a,
        (Mul | MulEven { .. } | VectorOp::MulHigh { .. } | And | AndNot, _, Some(0))
        | (AndNot, Some(0), _) => b,
        (ShlBy(0) | ShrBy { count: 0, .. }, ..) | (ShlBy(_) | ShrBy { .. }, Some(0), _) => a,
        (And, _, Some(field @ (0xff | 0xffff))) => return extract_field(m, a, field),
        (Or | Xor, ..) if m.has(Feature::Rotate) => return rotation(m, a, b).or_else(|| rotation(m, b, a)),
        (
            VectorOp::Interleave {
                high,
                element: Width::W32,
            },
            ..,
        ) => return rejoined(m, [a, b], high),
        (VectorOp::EVEN | VectorOp::ODD, ..) => return parted(m, [a, b], op == VectorOp::ODD),
        (Mul | VectorOp::MulShort, _, Some(y)) if y.is_power_of_two() => m.unary(ShlBy(y.ilog2() as u8), a),
        (Shl | Shr { signed: false }, _, Some(32..)) => m.words(0),
        (Shl, _, Some(count)) => m.unary(ShlBy(count as u8), a),
        (Shr { signed }, _, Some(count)) => m.unary(
            ShrBy {
                signed,
                count: count.min(31) as u8,
            },
            a,
        ),
        _ => return None,
    })
}

/// The rotation that two shifts of one word make up.
fn rotation(m: &Builder, raised: Reg, lowered: Reg) -> Option<Reg> {
    let (Op::Vector(VectorOp::ShlBy(count)), [word, ..]) = m.definition_of(raised)? else {
        return None;
    };
    let rest = VectorOp::ShrBy {
        signed: false,
        count: 32 - count,
    };
    let (op, [same, ..]) = m.definition_of(lowered)?;
    (op == Op::Vector(rest) && same == word).then(|| m.unary(VectorOp::RotateBy(count), word))
}

/// The two vectors from which `ops` have made `results`, one each.
fn common_sources(m: &Builder, results: [Reg; 2], ops: [VectorOp; 2]) -> Option<[Reg; 2]> {
    let (first, second) = (m.definition_of(results[0])?, m.definition_of(results[1])?);
    ([first.0, second.0] == ops.map(Op::Vector) && first.1 == second.1).then_some([first.1[0], first.1[1]])
}

/// Interleaving words undoes separating them, as when an `f64` is loaded.
fn rejoined(m: &Builder, words: [Reg; 2], high: bool) -> Option<Reg> {
    Some(common_sources(m, words, [VectorOp::EVEN, VectorOp::ODD])?[usize::from(high)])
}

/// Separating words undoes interleaving them.
fn parted(m: &Builder, pairs: [Reg; 2], odd: bool) -> Option<Reg> {
    let element = Width::W32;
    let ops = [false, true].map(|high| VectorOp::Interleave { high, element });
    Some(common_sources(m, pairs, ops)?[usize::from(odd)])
}

/// Whole bytes from the middle of each word, with one operation instead of a shift and a mask.
fn extract_field(m: &Builder, shifted: Reg, field: u32) -> Option<Reg> {
    let (Op::Vector(VectorOp::ShrBy { count, .. }), [word, ..]) = m.definition_of(shifted)? else {
        return None;
    };
    let is_inside = count % 8 == 0 && u32::from(count) <= field.leading_zeros();
    let names = |lane: usize| (0x0100 + 0x0101 * (4 * (lane as u32 % 4) + u32::from(count / 8))) | !field;
    is_inside.then(|| m.vector(VectorOp::PermuteBytes, word, m.constant(names)))
}

fn blend(m: &Builder, otherwise: Reg, when_set: Reg, mask: Reg) -> Option<Reg> {
    if let Some(word) = m.word_of(mask) {
        return Some(if word == 0 { otherwise } else { when_set });
    }
    if let Some((op, [opposite, ones, ..])) = m.definition_of(mask)
        && (op == Op::Mask(MaskOp::Not)
            || op == Op::Vector(VectorOp::Xor) && m.word_of(ones) == Some(u32::MAX))
    {
        return Some(m.select(opposite, otherwise, when_set));
    }
    if let Some((Op::Vector(VectorOp::Float(FloatOp::Compare(relation), precision)), [a, b, ..])) =
        m.definition_of(mask)
        && let Some(op) = extreme(relation, [a, b], [when_set, otherwise])
    {
        return Some(m.vector(VectorOp::Float(op, precision), when_set, otherwise));
    }
    match (m.word_of(when_set), m.word_of(otherwise)) {
        _ if when_set == otherwise => Some(when_set),
        (_, Some(0)) => Some(m.vector(VectorOp::And, mask, when_set)),
        (Some(0), _) => Some(m.vector(VectorOp::AndNot, mask, otherwise)),
        (Some(u32::MAX), _) => Some(m.vector(VectorOp::Or, mask, otherwise)),
        _ => None,
    }
}

/// The machine's minimum or maximum, if that is just the choice that a comparison makes between its own operands.
fn extreme(relation: Relation, [a, b]: [Reg; 2], chosen: [Reg; 2]) -> Option<FloatOp> {
    let [lower, higher] = match relation {
        Relation::Less => [a, b],
        Relation::Greater => [b, a],
        _ => return None,
    };
    if chosen == [lower, higher] {
        return Some(FloatOp::Min);
    }
    (chosen == [higher, lower]).then_some(FloatOp::Max)
}

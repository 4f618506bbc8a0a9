//! Conversions between types.

use warpweft_ir::Scalar::{self, Bool, F32, F64, I32, I64, U32, U64};
use warpweft_ir::{CompareOp, UnaryOp};

use super::float::{self, apply, number};
use super::integer::{self, SIGN};
use super::{Pair, each_vector, select, shift_right, single, wide};
use crate::machine::{Builder, Feature, FloatOp, Reg, Relation, VectorOp as V};
use warpweft_ir::analysis::Range;

const TWO_TO_31: f64 = SIGN as f64;

pub(super) fn needs_routine(from: Scalar, to: Scalar) -> bool {
    matches!((from, to), (F64, I64 | U64) | (I64 | U64, F32))
}

/// Any conversion that does not [need a routine](needs_routine). `range` are those of `a`.
pub(super) fn convert(m: &Builder, from: Scalar, to: Scalar, a: Pair, range: Range) -> Pair {
    let zeros = [m.words(0); 2];
    let signed = from.is_signed() || range.fits_signed_word();
    match (from, to) {
        _ if from == to => a,
        (Bool, F32 | F64) => select(m, to, a[0], [number(m, to, 1.0); 2], zeros),
        (Bool, _) => select(m, to, a[0], [m.words(1), zeros[0]], zeros),
        (F32 | F64, Bool) => single(float::compare(m, CompareOp::Ne, from, a, zeros)),
        (I64 | U64, Bool) => single(wide::compare(m, CompareOp::Ne, from, a, zeros)),
        (_, Bool) => single(integer::compare(m, CompareOp::Ne, signed, a[0], zeros[0])),

        (F32, F64) => to_doubles(m, a[0], false),
        (F64, F32) => single(from_doubles(m, a, false)),
        (F32, I64 | U64) => single_to_pair(m, a[0], to == I64),
        (F32, _) => single(single_to_word(m, a[0], to == I32, range)),
        (F64, _) => {
            let clamped = each_vector(F64, |half| {
                let is_nan = apply(m, FloatOp::Compare(Relation::Unordered), F64, a[half], a[half]);
                let raised = apply(m, FloatOp::Max, F64, a[half], number(m, F64, to.range().0 as f64));
                m.vector(
                    V::AndNot,
                    is_nan,
                    apply(m, FloatOp::Min, F64, raised, number(m, F64, to.range().1 as f64)),
                )
            });
            single(doubles_to_words(m, clamped, to == I32))
        }

        (_, F32) if signed => single(m.unary(V::ToFloat, a[0])),
        (_, F32) if m.has(Feature::FullConversions) => single(m.unary(V::UnsignedToFloat, a[0])),
        (_, F32) => {
            let halves = [shift_right(m, a[0], 16, false), m.vector(V::And, a[0], 0xffff)];
            let [high, low] = halves.map(|half| m.unary(V::ToFloat, half));
            single(float::fma(m, F32, [high, number(m, F32, 65536.0), low]))
        }
        (I32 | U32, F64) => words_to_doubles(m, a[0], signed),
        (_, F64) => {
            let (low, high) = (
                words_to_doubles(m, a[0], false),
                words_to_doubles(m, a[1], from == I64),
            );
            each_vector(F64, |half| {
                float::fma(m, F64, [high[half], number(m, F64, 2.0 * TWO_TO_31), low[half]])
            })
        }
        (I32 | U32, I64 | U64) => wide::extend(m, a[0], from == I32 && range.low < 0.0),
        (_, I64 | U64) => a,
        _ => single(a[0]),
    }
}

fn single_to_word(m: &Builder, a: Reg, signed: bool, range: Range) -> Reg {
    if m.has(Feature::FullConversions) {
        return m.unary(V::Saturate { signed }, a);
    }
    let truncate = |float| m.unary(V::ToInteger, float);
    let reaches = |float, bound| {
        apply(
            m,
            FloatOp::Compare(Relation::GreaterOrEqual),
            F32,
            float,
            number(m, F32, bound),
        )
    };
    let may_overflow = range.high >= TWO_TO_31;
    if signed {
        let mut word = truncate(a);
        if may_overflow {
            word = m.vector(V::Xor, word, reaches(a, TWO_TO_31));
        }
        if range.may_be_nan {
            word = m.vector(
                V::AndNot,
                apply(m, FloatOp::Compare(Relation::Unordered), F32, a, a),
                word,
            );
        }
        return word;
    }
    let positive = if range.may_be_nan || range.low <= -1.0 {
        apply(m, FloatOp::Max, F32, a, m.words(0))
    } else {
        a
    };
    let low = truncate(positive);
    if !may_overflow {
        return low;
    }
    let high = truncate(apply(m, FloatOp::Sub, F32, positive, number(m, F32, TWO_TO_31)));
    let word = m.vector(V::Or, low, m.vector(V::And, high, shift_right(m, low, 31, true)));
    m.vector(V::Or, word, reaches(positive, 2.0 * TWO_TO_31))
}

/// Splits the magnitude at 2³², which is exact, and converts each half.
fn single_to_pair(m: &Builder, a: Reg, signed: bool) -> Pair {
    let with = |op, float, other| apply(m, op, F32, float, number(m, F32, other));
    let (word, limit) = (2.0 * TWO_TO_31, if signed { TWO_TO_31 } else { 2.0 * TWO_TO_31 });
    let magnitude = if signed {
        float::unary(m, UnaryOp::Abs, F32, a)
    } else {
        a
    };
    let positive = apply(m, FloatOp::Max, F32, magnitude, m.words(0));
    let high = float::unary(m, UnaryOp::Trunc, F32, with(FloatOp::Mul, positive, 1.0 / word));
    let low = apply(m, FloatOp::Sub, F32, positive, with(FloatOp::Mul, high, word));
    let overflows = with(FloatOp::Compare(Relation::GreaterOrEqual), high, limit);
    let range = Range {
        low: 0.0,
        may_be_nan: false,
        ..Range::of_type(F32)
    };
    let halves = [low, high].map(|half| single_to_word(m, half, false, range));
    if !signed {
        return halves.map(|half| m.vector(V::Or, half, overflows));
    }
    let sign = shift_right(m, a, 31, true);
    let exact = select(m, I64, sign, wide::unary(m, UnaryOp::Neg, halves), halves);
    let extreme = [u32::MAX, i32::MAX as u32].map(|half| m.vector(V::Xor, sign, m.words(half)));
    select(m, I64, overflows, extreme, exact)
}

fn to_doubles(m: &Builder, words: Reg, from_integers: bool) -> Pair {
    [false, true].map(|high| m.unary(V::ToDouble { from_integers, high }, words))
}

fn from_doubles(m: &Builder, [low, high]: Pair, to_integers: bool) -> Reg {
    m.vector(V::FromDoubles { to_integers }, low, high)
}

pub(super) fn words_to_doubles(m: &Builder, words: Reg, signed: bool) -> Pair {
    if signed {
        return to_doubles(m, words, true);
    }
    let lowered = words_to_doubles(m, m.vector(V::Xor, words, SIGN), true);
    lowered.map(|vector| apply(m, FloatOp::Add, F64, vector, number(m, F64, TWO_TO_31)))
}

/// Truncates doubles that are in range.
pub(super) fn doubles_to_words(m: &Builder, doubles: Pair, signed: bool) -> Reg {
    if signed {
        return from_doubles(m, doubles, true);
    }
    let lower = |vector| {
        apply(
            m,
            FloatOp::Sub,
            F64,
            float::unary(m, UnaryOp::Trunc, F64, vector),
            number(m, F64, TWO_TO_31),
        )
    };
    m.vector(V::Xor, doubles_to_words(m, doubles.map(lower), true), SIGN)
}

//! Arithmetic on vectors, one part at a time.
//!
//! A `bool` is a mask. A 64-bit integer is a vector of low words and one of high words. An `f64` is the two
//! interleavings of those, which hold the two low and the two high lanes of each quad, so that no word leaves its quad.

mod convert;
mod float;
mod integer;
pub(super) mod wide;

use warpweft_ir::{BinaryOp, Op, Scalar, Value};

use super::routine::Routine;
use super::{Lowering, Parts, scalar};
use crate::machine::{Builder, Feature, Reg, ScalarOp, VectorOp, Width};
use warpweft_ir::analysis::Range;

/// One part of a value. One of at most 32 bits has no second vector.
pub(super) type Pair = [Reg; 2];

pub(super) fn vector_count(ty: Scalar) -> usize {
    if ty.size() == 8 { 2 } else { 1 }
}

fn single(vector: Reg) -> Pair {
    [vector, Reg::NONE]
}

pub(super) fn double(m: &Builder, number: f64) -> Reg {
    m.constant(|word| (number.to_bits() >> (word % 2 * 32)) as u32)
}

pub(super) fn interleave(m: &Builder, element: Width, [a, b]: Pair) -> Pair {
    [false, true].map(|high| m.vector(VectorOp::Interleave { high, element }, a, b))
}

/// The reverse of interleaving words.
pub(super) fn separate(m: &Builder, [a, b]: Pair) -> Pair {
    [VectorOp::EVEN, VectorOp::ODD].map(|op| m.vector(op, a, b))
}

/// A value from its low and high words.
pub(super) fn from_words(m: &Builder, ty: Scalar, words: Pair) -> Pair {
    if ty == Scalar::F64 {
        interleave(m, Width::W32, words)
    } else {
        words
    }
}

pub(super) fn to_words(m: &Builder, ty: Scalar, value: Pair) -> Pair {
    if ty == Scalar::F64 {
        separate(m, value)
    } else {
        value
    }
}

/// A vector that repeats the float whose bits are in a scalar register.
pub(super) fn splat_float(m: &Builder, ty: Scalar, bits: Reg) -> Reg {
    let low = m.unary(VectorOp::Splat, bits);
    if ty != Scalar::F64 {
        return low;
    }
    let high = m.unary(VectorOp::Splat, m.long(ScalarOp::Shr { signed: false }, bits, 32));
    from_words(m, ty, [low, high])[0]
}

/// The bits of a vector's first float, in a scalar register.
pub(super) fn first_float(m: &Builder, ty: Scalar, vector: Reg) -> Reg {
    if ty != Scalar::F64 {
        return m.unary(VectorOp::FirstWord, vector);
    }
    let [low, high] = to_words(m, ty, [vector; 2]).map(|words| m.unary(VectorOp::FirstWord, words));
    scalar::join(m, low, high)
}

/// The mask for each vector of a value of `ty`.
pub(super) fn masks_for(m: &Builder, ty: Scalar, mask: Reg) -> Pair {
    from_words(m, ty, [mask; 2])
}

/// `make` of each vector of a value of `ty`.
fn each_vector(ty: Scalar, make: impl Fn(usize) -> Reg) -> Pair {
    [make(0), if ty.size() == 8 { make(1) } else { Reg::NONE }]
}

fn select(m: &Builder, ty: Scalar, mask: Reg, a: Pair, b: Pair) -> Pair {
    let masks = masks_for(m, ty, mask);
    each_vector(ty, |half| m.select(masks[half], a[half], b[half]))
}

fn not(m: &Builder, a: Reg) -> Reg {
    m.vector(VectorOp::Xor, a, -1)
}

fn shift_right(m: &Builder, a: Reg, count: u8, signed: bool) -> Reg {
    m.unary(VectorOp::ShrBy { signed, count }, a)
}

/// An operator of a reduction, on one vector of floats or 32-bit integers of which nothing is known.
pub(super) fn combine_words(m: &Builder, op: BinaryOp, ty: Scalar, a: Reg, b: Reg) -> Reg {
    match op {
        _ if ty.is_integer() => integer::binary(m, op, ty, a, b),
        BinaryOp::Min | BinaryOp::Max => {
            float::extreme(m, op, ty, true, [a, b].map(|word| (word, Range::of_type(ty))))
        }
        _ => float::binary(m, op, ty, a, b),
    }
}

impl Lowering<'_> {
    /// Equal operands give the same registers, so a uniform result is computed once.
    pub(super) fn vector_result(&self, op: &Op, result: Value) -> Parts<Pair> {
        let ty = self.type_of(result);
        match *op {
            Op::Binary(op @ (BinaryOp::Div | BinaryOp::Rem), a, b)
                if matches!(ty, Scalar::I64 | Scalar::U64) =>
            {
                self.call(Routine::Binary(op, ty), &[a, b], result)
            }
            Op::Convert(a) if convert::needs_routine(self.type_of(a), ty) => {
                self.call(Routine::Convert(self.type_of(a), ty), &[a], result)
            }
            _ => self.each_part(|part| self.part_result(op, result, part)),
        }
    }

    fn part_result(&self, op: &Op, result: Value, part: usize) -> Pair {
        let (m, ty) = (self.m, self.type_of(result));
        let (pair, vector) = (|value| self.pair(value, part), |value| self.vector(value, part));
        let range = |value: Value| self.ranges[value];
        match *op {
            Op::Unary(op, a) if ty.is_float() => {
                each_vector(ty, |half| float::unary(m, op, ty, pair(a)[half]))
            }
            Op::Unary(op, a) if ty.size() == 8 => wide::unary(m, op, pair(a)),
            Op::Unary(op, a) => single(integer::unary(m, op, vector(a))),
            Op::Binary(op @ (BinaryOp::Min | BinaryOp::Max), a, b) if ty.is_float() => {
                each_vector(ty, |half| {
                    float::extreme(
                        m,
                        op,
                        ty,
                        self.needs_zero_sign(result),
                        [a, b].map(|value| (pair(value)[half], range(value))),
                    )
                })
            }
            Op::Binary(op, a, b) if ty.is_float() => {
                each_vector(ty, |half| float::binary(m, op, ty, pair(a)[half], pair(b)[half]))
            }
            Op::Binary(op, a, b) if ty.size() == 8 => wide::binary(m, op, ty, pair(a), pair(b)),
            Op::Binary(BinaryOp::Mul, a, b)
                if range(a).is_short() && range(b).is_short() && m.has(Feature::MulShort) =>
            {
                single(m.vector(VectorOp::MulShort, vector(a), vector(b)))
            }
            Op::Binary(op, a, b) => single(integer::binary(m, op, ty, vector(a), vector(b))),
            Op::Compare(op, a, b) => single(match self.type_of(a) {
                compared @ (Scalar::F32 | Scalar::F64) => float::compare(m, op, compared, pair(a), pair(b)),
                compared @ (Scalar::I64 | Scalar::U64) => wide::compare(m, op, compared, pair(a), pair(b)),
                compared => {
                    let signed =
                        compared.is_signed() || (range(a).fits_signed_word() && range(b).fits_signed_word());
                    integer::compare(m, op, signed, vector(a), vector(b))
                }
            }),
            Op::Fma(a, b, c) => each_vector(ty, |half| {
                float::fma(m, ty, [a, b, c].map(|value| pair(value)[half]))
            }),
            Op::Select(condition, a, b) => select(m, ty, vector(condition), pair(a), pair(b)),
            Op::Convert(a) => convert::convert(m, self.type_of(a), ty, pair(a), range(a)),
            Op::Bitcast(a) => from_words(m, ty, to_words(m, self.type_of(a), pair(a))),
            Op::PackHalf(a) => single(m.unary(VectorOp::SingleToHalf, vector(a))),
            Op::UnpackHalf(a) => {
                single(m.unary(VectorOp::HalfToSingle, m.vector(VectorOp::And, vector(a), 0xffff)))
            }
            _ => unreachable!("{op:?} has been lowered or hoisted"),
        }
    }
}

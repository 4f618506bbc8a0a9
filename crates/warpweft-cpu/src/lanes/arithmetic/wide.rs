//! 64-bit integers, as pairs of words.

use warpweft_ir::{BinaryOp, CompareOp, Scalar, UnaryOp};

use super::{Pair, integer, not, select, shift_right};
use crate::machine::{Builder, Reg, VectorOp as V};

pub(in crate::lanes) fn extend(m: &Builder, low: Reg, signed: bool) -> Pair {
    [
        low,
        if signed {
            shift_right(m, low, 31, true)
        } else {
            m.words(0)
        },
    ]
}

fn is_below(m: &Builder, a: Reg, b: Reg) -> Reg {
    integer::compare(m, CompareOp::Lt, false, a, b)
}

pub(in crate::lanes) fn add(m: &Builder, a: Pair, b: Pair) -> Pair {
    let low = m.vector(V::Add, a[0], b[0]);
    [
        low,
        m.vector(V::Sub, m.vector(V::Add, a[1], b[1]), is_below(m, low, b[0])),
    ]
}

fn subtract(m: &Builder, a: Pair, b: Pair) -> Pair {
    [
        m.vector(V::Sub, a[0], b[0]),
        m.vector(V::Add, m.vector(V::Sub, a[1], b[1]), is_below(m, a[0], b[0])),
    ]
}

pub(in crate::lanes) fn multiply(m: &Builder, a: Pair, b: Pair) -> Pair {
    let crossed = m.vector(V::Add, m.vector(V::Mul, a[0], b[1]), m.vector(V::Mul, a[1], b[0]));
    [
        m.vector(V::Mul, a[0], b[0]),
        m.vector(V::Add, integer::multiply_high(m, false, a[0], b[0]), crossed),
    ]
}

pub(super) fn unary(m: &Builder, op: UnaryOp, a: Pair) -> Pair {
    let zero = m.words(0);
    let [low, high] = a.map(|word| integer::unary(m, op, word));
    // The count goes on into the second word only if the first is all zeros.
    let count = |first_word, first, second| {
        [
            m.vector(
                V::Add,
                first,
                m.vector(V::And, m.vector(V::EQUAL, first_word, zero), second),
            ),
            zero,
        ]
    };
    match op {
        UnaryOp::Neg => subtract(m, [zero; 2], a),
        UnaryOp::Abs => {
            let sign = shift_right(m, a[1], 31, true);
            subtract(m, a.map(|word| m.vector(V::Xor, word, sign)), [sign; 2])
        }
        UnaryOp::CountOnes => [m.vector(V::Add, low, high), zero],
        UnaryOp::LeadingZeros => count(a[1], high, low),
        UnaryOp::TrailingZeros => count(a[0], low, high),
        UnaryOp::ReverseBits => [high, low],
        _ => [low, high],
    }
}

/// Anything but a division.
pub(super) fn binary(m: &Builder, op: BinaryOp, ty: Scalar, a: Pair, b: Pair) -> Pair {
    match op {
        BinaryOp::Add => add(m, a, b),
        BinaryOp::Sub => subtract(m, a, b),
        BinaryOp::Mul => multiply(m, a, b),
        BinaryOp::Min => select(m, ty, compare(m, CompareOp::Lt, ty, a, b), a, b),
        BinaryOp::Max => select(m, ty, compare(m, CompareOp::Lt, ty, a, b), b, a),
        BinaryOp::Shl | BinaryOp::Shr => shift(m, op, ty.is_signed(), a, m.vector(V::And, b[0], 63)),
        _ => [0, 1].map(|word| integer::binary(m, op, ty, a[word], b[word])),
    }
}

fn shift(m: &Builder, op: BinaryOp, signed: bool, [low, high]: Pair, count: Reg) -> Pair {
    // Whichever of these is negative is a huge count, which shifts everything out.
    let (rest, excess) = (m.vector(V::Sub, 32, count), m.vector(V::Sub, count, 32));
    let left = |word, count| m.vector(V::Shl, word, count);
    let right = |word, count, signed| m.vector(V::Shr { signed }, word, count);
    if op == BinaryOp::Shl {
        let carried = m.vector(V::Or, right(low, rest, false), left(low, excess));
        return [left(low, count), m.vector(V::Or, left(high, count), carried)];
    }
    let near = m.vector(V::Or, right(low, count, false), left(high, rest));
    let is_near = shift_right(m, excess, 31, true);
    [
        m.select(is_near, near, right(high, excess, signed)),
        right(high, count, signed),
    ]
}

pub(super) fn compare(m: &Builder, op: CompareOp, ty: Scalar, a: Pair, b: Pair) -> Reg {
    let is_high_equal = m.vector(V::EQUAL, a[1], b[1]);
    match op {
        CompareOp::Eq => m.vector(V::And, is_high_equal, m.vector(V::EQUAL, a[0], b[0])),
        CompareOp::Ne => not(m, compare(m, CompareOp::Eq, ty, a, b)),
        CompareOp::Lt | CompareOp::Le => {
            let by_low = m.vector(V::And, is_high_equal, integer::compare(m, op, false, a[0], b[0]));
            m.vector(
                V::Or,
                integer::compare(m, CompareOp::Lt, ty.is_signed(), a[1], b[1]),
                by_low,
            )
        }
    }
}

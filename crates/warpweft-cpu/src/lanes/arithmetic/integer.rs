//! 32-bit integers and `bool`s.

use warpweft_ir::{BinaryOp, CompareOp, Scalar, UnaryOp};

use super::convert::{doubles_to_words, words_to_doubles};
use super::{not, shift_right};
use crate::lanes::scalar;
use crate::machine::{Builder, Feature, FloatOp, Precision, Reg, VectorOp as V};

pub(super) const SIGN: i64 = 1 << 31;

pub(super) fn unary(m: &Builder, op: UnaryOp, a: Reg) -> Reg {
    let is_native = m.has(Feature::BitOperations);
    match op {
        UnaryOp::Neg => m.vector(V::Sub, 0, a),
        UnaryOp::Not => not(m, a),
        UnaryOp::Abs => m.unary(V::Abs, a),
        UnaryOp::CountOnes if is_native => m.unary(V::CountOnes, a),
        UnaryOp::LeadingZeros if is_native => m.unary(V::LeadingZeros, a),
        UnaryOp::TrailingZeros if is_native => m.unary(V::LeadingZeros, m.unary(V::ReverseBits, a)),
        UnaryOp::ReverseBits if is_native => m.unary(V::ReverseBits, a),
        UnaryOp::CountOnes => count_ones(m, a),
        UnaryOp::TrailingZeros => count_ones(m, m.vector(V::AndNot, a, m.vector(V::Add, a, -1))),
        UnaryOp::LeadingZeros => {
            let smear = |bits, count| m.vector(V::Or, bits, shift_right(m, bits, count, false));
            count_ones(m, not(m, [1, 2, 4, 8, 16].into_iter().fold(a, smear)))
        }
        UnaryOp::ReverseBits => {
            let swap = |bits, (count, low): (u8, i64)| {
                let lowered = m.vector(V::And, shift_right(m, bits, count, false), low);
                m.vector(
                    V::Or,
                    lowered,
                    m.unary(V::ShlBy(count), m.vector(V::And, bits, low)),
                )
            };
            let steps = [
                (1, 0x5555_5555),
                (2, 0x3333_3333),
                (4, 0x0f0f_0f0f),
                (8, 0x00ff_00ff),
                (16, 0xffff),
            ];
            steps.into_iter().fold(a, swap)
        }
        UnaryOp::Sqrt | UnaryOp::Floor | UnaryOp::Ceil | UnaryOp::Trunc | UnaryOp::RoundEven => a,
    }
}

fn count_ones(m: &Builder, a: Reg) -> Reg {
    let field = |bits, count, mask: i64| m.vector(V::And, shift_right(m, bits, count, false), mask);
    let pairs = m.vector(V::Sub, a, field(a, 1, 0x5555_5555));
    let nibbles = m.vector(V::Add, field(pairs, 0, 0x3333_3333), field(pairs, 2, 0x3333_3333));
    let bytes = field(
        m.vector(V::Add, nibbles, shift_right(m, nibbles, 4, false)),
        0,
        0x0f0f_0f0f,
    );
    shift_right(m, m.vector(V::Mul, bytes, 0x0101_0101), 24, false)
}

pub(super) fn binary(m: &Builder, op: BinaryOp, ty: Scalar, a: Reg, b: Reg) -> Reg {
    let signed = ty.is_signed();
    match op {
        BinaryOp::Add => m.vector(V::Add, a, b),
        BinaryOp::Sub => m.vector(V::Sub, a, b),
        BinaryOp::Mul => multiply(m, a, b),
        BinaryOp::MulHigh => multiply_high(m, signed, a, b),
        BinaryOp::And => m.vector(V::And, a, b),
        BinaryOp::Or => m.vector(V::Or, a, b),
        BinaryOp::Xor => m.vector(V::Xor, a, b),
        BinaryOp::Shl => m.vector(V::Shl, a, m.vector(V::And, b, 31)),
        BinaryOp::Shr => m.vector(V::Shr { signed }, a, m.vector(V::And, b, 31)),
        BinaryOp::Min => m.vector(V::Min { signed }, a, b),
        BinaryOp::Max => m.vector(V::Max { signed }, a, b),
        BinaryOp::Div | BinaryOp::Rem => {
            // A quotient of words in `f64` never rounds across an integer.
            let [dividend, divisor] = [a, b].map(|words| words_to_doubles(m, words, signed));
            let divide = |half: usize| {
                m.vector(
                    V::Float(FloatOp::Div, Precision::Double),
                    dividend[half],
                    divisor[half],
                )
            };
            let mut result = doubles_to_words(m, [0, 1].map(divide), signed);
            if op == BinaryOp::Rem {
                result = m.vector(V::Sub, a, m.vector(V::Mul, result, b));
            }
            m.vector(V::Or, result, m.vector(V::EQUAL, b, 0))
        }
    }
}

fn multiply(m: &Builder, a: Reg, b: Reg) -> Reg {
    match m.word_of(b) {
        Some(factor @ 3..) if (factor - 1).is_power_of_two() => {
            m.vector(V::Add, m.unary(V::ShlBy(factor.ilog2() as u8), a), a)
        }
        _ => m.vector(V::Mul, a, b),
    }
}

pub(super) fn multiply_high(m: &Builder, signed: bool, a: Reg, b: Reg) -> Reg {
    if m.has(Feature::MulHigh) {
        return m.vector(V::MulHigh { signed }, a, b);
    }
    let odd_words = |words| match m.word_of(words) {
        Some(_) => words,
        None => m.vector(V::Shuffle(0b11_11_01_01), words, words),
    };
    let even = m.vector(V::MulEven { signed }, a, b);
    let odd = m.vector(V::MulEven { signed }, odd_words(a), odd_words(b));
    let highs = m.vector(V::ODD, even, odd);
    m.vector(V::Shuffle(0b11_01_10_00), highs, highs)
}

pub(super) fn compare(m: &Builder, op: CompareOp, signed: bool, a: Reg, b: Reg) -> Reg {
    match op {
        // A constant is best second, where it can stay in memory.
        _ if m.has(Feature::AnyComparison) => match scalar::condition(op, signed) {
            condition if m.word_of(a).is_some() => m.vector(V::Compare(condition.reversed()), b, a),
            condition => m.vector(V::Compare(condition), a, b),
        },
        CompareOp::Eq => m.vector(V::EQUAL, a, b),
        CompareOp::Ne => not(m, m.vector(V::EQUAL, a, b)),
        CompareOp::Lt if signed => m.vector(V::GREATER, b, a),
        CompareOp::Lt => m.vector(V::GREATER, m.vector(V::Xor, b, SIGN), m.vector(V::Xor, a, SIGN)),
        CompareOp::Le => m.vector(V::EQUAL, m.vector(V::Min { signed }, a, b), a),
    }
}

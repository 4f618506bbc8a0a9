//! The high half of a product, for which naga has no operator.

use naga::valid::Capabilities;
use warpweft_ir::passes::rewrite;
use warpweft_ir::{BinaryOp, Builder, Error, Kernel, Op, Scalar, Value, Values};

use super::pairs::sign_of;
use crate::target::Target;

pub(super) fn lower(kernel: Kernel, target: &Target) -> Result<Kernel, Error> {
    let multiply = match target.has(Capabilities::SHADER_INT64) {
        true => multiply_wide,
        false => multiply_halves,
    };
    rewrite(kernel, |b, instruction| match instruction.op {
        Op::Binary(BinaryOp::MulHigh, x, y) => Some(Values::from_elem(multiply(b, x, y), 1)),
        _ => None,
    })
}

/// Drivers turn this into one instruction.
fn multiply_wide(b: &mut Builder, x: Value, y: Value) -> Value {
    let ty = b.type_of(x);
    let wide = if ty.is_signed() { Scalar::I64 } else { Scalar::U64 };
    let (x, y) = (b.convert(x, wide), b.convert(y, wide));
    let product = b.mul(x, y);
    let high = b.binary_with(BinaryOp::Shr, product, 32u32);
    b.convert(high, ty)
}

/// Multiplies the 16-bit halves of the words.
fn multiply_halves(b: &mut Builder, x: Value, y: Value) -> Value {
    let ty = b.type_of(x);
    let [x, y] = [x, y].map(|word| b.bitcast(word, Scalar::U32));
    let halves = |b: &mut Builder, word| {
        (
            b.binary_with(BinaryOp::And, word, 0xffffu32),
            b.binary_with(BinaryOp::Shr, word, 16u32),
        )
    };
    let ((x0, x1), (y0, y1)) = (halves(b, x), halves(b, y));
    let lowest = b.mul(x0, y0);
    let (_, carried) = halves(b, lowest);
    let first = b.fma(x1, y0, carried);
    let (kept, first_carry) = halves(b, first);
    let second = b.fma(x0, y1, kept);
    let (_, second_carry) = halves(b, second);
    let carries = b.add(first_carry, second_carry);
    let mut high = b.fma(x1, y1, carries);
    if ty.is_signed() {
        for (factor, other) in [(x, y), (y, x)] {
            let sign = sign_of(b, factor);
            let excess = b.and(sign, other);
            high = b.sub(high, excess);
        }
    }
    b.bitcast(high, ty)
}

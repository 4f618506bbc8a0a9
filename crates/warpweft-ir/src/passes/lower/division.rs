//! Replaces 32-bit division by multiplication, where the divisor is the same for the whole launch.
//!
//! The method is Granlund and Montgomery's, "Division by invariant integers using multiplication". The
//! multiplier is ordinary IR, which folds for a constant and is hoisted to the host otherwise.

use rustc_hash::FxHashSet;

use crate::analysis::launch_invariants;
use crate::passes::rewrite;
use crate::{BinaryOp, Builder, Error, Kernel, Op, Scalar, UnaryOp, Value, Values};

pub(crate) fn multiply_for_division(kernel: Kernel, grid_is_known: bool) -> Result<Kernel, Error> {
    let invariant = launch_invariants(&kernel, grid_is_known);
    let mut wanted = FxHashSet::default();
    kernel.body.walk(&mut |instruction| {
        if let Op::Binary(BinaryOp::Div | BinaryOp::Rem, dividend, divisor) = instruction.op
            && kernel.type_of(dividend).is_word()
            && invariant[divisor.index()]
            && !invariant[dividend.index()]
        {
            wanted.insert(instruction.results[0]);
        }
    });
    if wanted.is_empty() {
        return Ok(kernel);
    }
    rewrite(kernel, |builder, instruction| match instruction.op {
        Op::Binary(op, dividend, divisor) if wanted.contains(&instruction.results[0]) => {
            Some(Values::from_elem(divide(builder, op, dividend, divisor), 1))
        }
        _ => None,
    })
}

fn divide(builder: &mut Builder, op: BinaryOp, dividend: Value, divisor: Value) -> Value {
    let ty = builder.type_of(dividend);
    let mut result = if ty.is_signed() {
        signed_quotient(builder, dividend, divisor)
    } else {
        unsigned_quotient(builder, dividend, divisor, u32::MAX)
    };
    if op == BinaryOp::Rem {
        let product = builder.mul(result, divisor);
        result = builder.sub(dividend, product);
    }
    let zero = builder.zero(ty);
    let (by_zero, all_ones) = (builder.eq(divisor, zero), builder.not(zero));
    let fill = builder.select(by_zero, all_ones, zero);
    builder.or(result, fill)
}

fn signed_quotient(builder: &mut Builder, dividend: Value, divisor: Value) -> Value {
    let number = builder.constant_of(divisor).map(|constant| constant.as_integer());
    if let Some(power) = number
        .and_then(|it| u32::try_from(it).ok())
        .filter(|it| it.is_power_of_two())
    {
        // A shift rounds down, so a negative dividend is raised first.
        let sign = builder.binary_with(BinaryOp::Shr, dividend, 31);
        let bias = builder.binary_with(BinaryOp::And, sign, power - 1);
        let raised = builder.add(dividend, bias);
        return builder.binary_with(BinaryOp::Shr, raised, power.ilog2());
    }
    let [(dividend, dividend_sign), (divisor, divisor_sign)] = [dividend, divisor].map(|value| {
        let magnitude = builder.abs(value);
        (
            builder.convert(magnitude, Scalar::U32),
            builder.binary_with(BinaryOp::Shr, value, 31),
        )
    });
    let magnitude = unsigned_quotient(builder, dividend, divisor, 1 << 31);
    let (magnitude, sign) = (
        builder.convert(magnitude, Scalar::I32),
        builder.xor(dividend_sign, divisor_sign),
    );
    let flipped = builder.xor(magnitude, sign);
    builder.sub(flipped, sign)
}

/// `dividend` is at most `greatest`.
fn unsigned_quotient(builder: &mut Builder, dividend: Value, divisor: Value, greatest: u32) -> Value {
    if let Some(constant) = builder
        .constant_of(divisor)
        .map(|constant| constant.bits)
        .filter(|&bits| bits != 0)
    {
        let shift = constant.ilog2();
        if constant.is_power_of_two() {
            return builder.binary_with(BinaryOp::Shr, dividend, shift);
        }
        // Rounding the multiplier up is harmless while the error stays below one for every dividend.
        let scale = 1u64 << (32 + shift);
        let multiplier = scale.div_ceil(constant);
        if (multiplier * constant - scale) * u64::from(greatest) < scale {
            let high = builder.binary_with(BinaryOp::MulHigh, dividend, multiplier);
            return builder.binary_with(BinaryOp::Shr, high, shift);
        }
    }
    let (multiplier, bits) = wide_multiplier(builder, divisor);
    let first_shift = builder.binary_with(BinaryOp::Min, bits, 1);
    let second_shift = builder.sub(bits, first_shift);
    let high = builder.binary(BinaryOp::MulHigh, dividend, multiplier);
    let rest = builder.sub(dividend, high);
    let halved = builder.shr(rest, first_shift);
    let sum = builder.add(halved, high);
    builder.shr(sum, second_shift)
}

/// The low 32 bits of a 33-bit multiplier, and `ceil(log2(divisor))`.
fn wide_multiplier(builder: &mut Builder, divisor: Value) -> (Value, Value) {
    let below = builder.binary_with(BinaryOp::Sub, divisor, 1);
    let (width, unused) = (
        builder.constant(32u32),
        builder.unary(UnaryOp::LeadingZeros, below),
    );
    let bits = builder.sub(width, unused);
    let (one, divisor) = (builder.constant(1u64), builder.convert(divisor, Scalar::U64));
    let power = builder.shl(one, bits);
    let excess = builder.sub(power, divisor);
    let scaled = builder.binary_with(BinaryOp::Shl, excess, 32);
    let quotient = builder.div(scaled, divisor);
    let multiplier = builder.add(quotient, one);
    (builder.convert(multiplier, Scalar::U32), bits)
}

//! Functions of integers.

use warpweft_ir::{BinaryOp, Builder, Constant, Scalar, UnaryOp, Value as Part};

use super::{Special, values};
use crate::semantic::maths::Definition::Each;
use crate::semantic::maths::Domain::Integers;
use crate::semantic::maths::{Intrinsic, apply, check_count};
use crate::semantic::{Call, Lowering, Result, Type, Value};

pub const REGULAR: &[Intrinsic] = &[
    (
        "popcount",
        1,
        Integers,
        Each(|b, x| b.unary(UnaryOp::CountOnes, x[0])),
    ),
    (
        "clz",
        1,
        Integers,
        Each(|b, x| b.unary(UnaryOp::LeadingZeros, x[0])),
    ),
    (
        "ctz",
        1,
        Integers,
        Each(|b, x| b.unary(UnaryOp::TrailingZeros, x[0])),
    ),
    (
        "reverse_bits",
        1,
        Integers,
        Each(|b, x| b.unary(UnaryOp::ReverseBits, x[0])),
    ),
    ("mul24", 2, Integers, Each(|b, x| b.mul(x[0], x[1]))),
    ("mad24", 3, Integers, Each(|b, x| b.fma(x[0], x[1], x[2]))),
    ("mulhi", 2, Integers, Each(high_product)),
    ("madhi", 3, Integers, Each(high_product_plus)),
    ("madsat", 3, Integers, Each(saturating_multiply_add)),
    (
        "addsat",
        2,
        Integers,
        Each(|b, x| saturating(b, BinaryOp::Add, x[0], x[1])),
    ),
    (
        "subsat",
        2,
        Integers,
        Each(|b, x| saturating(b, BinaryOp::Sub, x[0], x[1])),
    ),
    (
        "hadd",
        2,
        Integers,
        Each(|b, x| average(b, BinaryOp::And, BinaryOp::Add, x)),
    ),
    (
        "rhadd",
        2,
        Integers,
        Each(|b, x| average(b, BinaryOp::Or, BinaryOp::Sub, x)),
    ),
    ("absdiff", 2, Integers, Each(absolute_difference)),
];

pub const SPECIAL: &[Special] = &[
    ("rotate", |cx, call| in_type_of_first(cx, call, 2, rotate)),
    ("extract_bits", |cx, call| {
        in_type_of_first(cx, call, 3, extract_bits)
    }),
    ("insert_bits", |cx, call| {
        in_type_of_first(cx, call, 4, insert_bits)
    }),
];

/// Calls a function whose later arguments count bits, and so have no say in the result's type.
fn in_type_of_first(
    cx: &mut Lowering,
    call: &Call,
    count: usize,
    function: fn(&mut Builder, &[Part]) -> Part,
) -> Result<Value> {
    check_count(cx, call.name, call.arguments.len(), count)?;
    let arguments = values(cx, call)?;
    let ty: Type = cx.common_type_of_values(&arguments[..1])?;
    if !ty.scalar().is_some_and(Scalar::is_integer) {
        return Err(cx.error(format!("`{}` cannot take a `{ty}`", call.name)));
    }
    let arguments = arguments
        .into_iter()
        .map(|argument| cx.cast(argument, &ty))
        .collect::<Result<_>>()?;
    apply(cx, &("", count, Integers, Each(function)), arguments)
}

fn limits(builder: &mut Builder, ty: Scalar) -> [Part; 2] {
    <[i128; 2]>::from(ty.range()).map(|limit| builder.constant(Constant::from_bits(ty, limit as u64)))
}

fn high_product(builder: &mut Builder, x: &[Part]) -> Part {
    let ty = builder.type_of(x[0]);
    let high = match ty.size() {
        8 => high_product_of_longs(builder, x[0], x[1]),
        4 => builder.binary(BinaryOp::MulHigh, x[0], x[1]),
        _ => {
            let (a, b) = (builder.widen(x[0]), builder.widen(x[1]));
            let product = builder.mul(a, b);
            builder.binary_with(BinaryOp::Shr, product, ty.bits())
        }
    };
    builder.convert(high, ty)
}

/// Long multiplication in 32-bit digits. The upper digits carry the signs.
fn high_product_of_longs(builder: &mut Builder, a: Part, b: Part) -> Part {
    let split = |builder: &mut Builder, x| {
        (
            builder.binary_with(BinaryOp::Shr, x, 32),
            builder.binary_with(BinaryOp::And, x, u32::MAX),
        )
    };
    let ((a_high, a_low), (b_high, b_low)) = (split(builder, a), split(builder, b));
    let lowest = builder.mul(a_low, b_low);
    let (carry, _) = split(builder, lowest);
    let carry = builder.binary_with(BinaryOp::And, carry, u32::MAX);
    let first = builder.fma(a_high, b_low, carry);
    let (first_high, first_low) = split(builder, first);
    let second = builder.fma(a_low, b_high, first_low);
    let (second_high, _) = split(builder, second);
    let carries = builder.add(first_high, second_high);
    builder.fma(a_high, b_high, carries)
}

fn high_product_plus(builder: &mut Builder, x: &[Part]) -> Part {
    let high = high_product(builder, x);
    builder.add(high, x[2])
}

/// Adds in two words, and saturates if the upper one is more than the lower one's sign.
fn saturating_multiply_add(builder: &mut Builder, x: &[Part]) -> Part {
    let ty = builder.type_of(x[0]);
    let zero = builder.zero(ty);
    let extension = |builder: &mut Builder, low| match ty.is_signed() {
        true => builder.binary_with(BinaryOp::Shr, low, ty.bits() - 1),
        false => zero,
    };
    let low = builder.fma(x[0], x[1], x[2]);
    let [sum, addend] = [low, x[2]].map(|word| builder.convert(word, ty.unsigned()));
    let carries = builder.lt(sum, addend);
    let (carry, addend_high) = (builder.convert(carries, ty), extension(builder, x[2]));
    let high = high_product_plus(builder, &[x[0], x[1], addend_high]);
    let high = builder.add(high, carry);

    let [least, greatest] = limits(builder, ty);
    let is_negative = builder.lt(high, zero);
    let limit = builder.select(is_negative, least, greatest);
    let expected = extension(builder, low);
    let fits = builder.eq(high, expected);
    builder.select(fits, low, limit)
}

fn saturating(builder: &mut Builder, op: BinaryOp, a: Part, b: Part) -> Part {
    let ty = builder.type_of(a);
    let ([least, greatest], zero, result) = (limits(builder, ty), builder.zero(ty), builder.binary(op, a, b));
    let should_rise = match op {
        BinaryOp::Add => builder.ge(b, zero),
        _ => builder.lt(b, zero),
    };
    let (has_fallen, has_risen) = (builder.lt(result, a), builder.gt(result, a));
    let (overflows, limit) = (
        builder.select(should_rise, has_fallen, has_risen),
        builder.select(should_rise, greatest, least),
    );
    builder.select(overflows, limit, result)
}

/// `(a & b) + ((a ^ b) >> 1)` rounds down, and `(a | b) - ((a ^ b) >> 1)` up. Neither overflows.
fn average(builder: &mut Builder, common: BinaryOp, correction: BinaryOp, x: &[Part]) -> Part {
    let (base, differing) = (builder.binary(common, x[0], x[1]), builder.xor(x[0], x[1]));
    let halved = builder.binary_with(BinaryOp::Shr, differing, 1);
    builder.binary(correction, base, halved)
}

fn absolute_difference(builder: &mut Builder, x: &[Part]) -> Part {
    let (high, low) = (builder.max(x[0], x[1]), builder.min(x[0], x[1]));
    let difference = builder.sub(high, low);
    builder.convert(difference, builder.type_of(x[0]).unsigned())
}

/// To the left. Shift counts wrap at the type's width, so the negated count is what is left of it.
fn rotate(builder: &mut Builder, x: &[Part]) -> Part {
    let ty = builder.type_of(x[0]);
    let (bits, rest) = (builder.convert(x[0], ty.unsigned()), builder.neg(x[1]));
    let (left, right) = (builder.shl(bits, x[1]), builder.shr(bits, rest));
    let rotated = builder.or(left, right);
    builder.convert(rotated, ty)
}

/// `value`, or zero if no bits are asked for.
fn unless_empty(builder: &mut Builder, count: Part, value: Part) -> Part {
    let (has_bits, zero) = (
        builder.convert(count, Scalar::Bool),
        builder.zero(builder.type_of(value)),
    );
    builder.select(has_bits, value, zero)
}

/// A signed field is extended by its sign.
fn extract_bits(builder: &mut Builder, x: &[Part]) -> Part {
    let (offset, count) = (x[1], x[2]);
    let (lowered, unused) = (builder.shr(x[0], offset), builder.neg(count));
    let raised = builder.shl(lowered, unused);
    let field = builder.shr(raised, unused);
    unless_empty(builder, count, field)
}

fn insert_bits(builder: &mut Builder, x: &[Part]) -> Part {
    let (base, insert, offset, count) = (x[0], x[1], x[2], x[3]);
    let ty = builder.type_of(base);
    let (ones, unused) = (
        builder.constant(Constant::from_bits(ty.unsigned(), u64::MAX)),
        builder.neg(count),
    );
    let low_mask = builder.shr(ones, unused);
    let low_mask = unless_empty(builder, count, low_mask);
    let mask = builder.shl(low_mask, offset);
    let (mask, raised) = (builder.convert(mask, ty), builder.shl(insert, offset));
    let differing = builder.xor(base, raised);
    let changes = builder.and(differing, mask);
    builder.xor(base, changes)
}

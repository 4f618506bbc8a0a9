//! What shader languages lack or leave undefined, on the values where it shows.

use warpweft_backend::Backend;
use warpweft_ir::{BinaryOp, CompareOp, Constant, MathFn, Scalar, UnaryOp, Value};

use crate::harness::gpus;
use crate::table::{Table, Trial, scrambled};

/// A table with a thread for each pair of `count` inputs, and that thread's two.
fn pairs(ty: Scalar, count: usize) -> (Table, Value, Value) {
    let mut table = Table::new(64);
    let [x, y] = [BinaryOp::Div, BinaryOp::Rem].map(|op| {
        let index = table.b.binary_with(op, table.id, count as u32);
        table.input(index, ty)
    });
    (table, x, y)
}

fn add_shared_columns(table: &mut Table, x: Value, y: Value) {
    use Scalar::{Bool, F32, I8, I32, I64, U16, U32, U64};
    for op in [
        BinaryOp::Add,
        BinaryOp::Sub,
        BinaryOp::Mul,
        BinaryOp::Min,
        BinaryOp::Max,
    ] {
        let result = table.b.binary(op, x, y);
        table.exactly(format!("{op:?}"), result);
    }
    for op in [CompareOp::Eq, CompareOp::Ne, CompareOp::Lt, CompareOp::Le] {
        let result = table.b.compare(op, x, y);
        table.exactly(format!("{op:?}"), result);
    }
    for to in [Bool, I8, U16, I32, U32, I64, U64, F32] {
        let result = table.b.convert(x, to);
        table.within(format!("as {to}"), result, 2e-7);
    }
}

fn add_unary_columns(table: &mut Table, ops: &[UnaryOp], x: Value) {
    for &op in ops.iter().chain(&[UnaryOp::Neg, UnaryOp::Abs]) {
        let result = table.b.unary(op, x);
        table.exactly(format!("{op:?}"), result);
    }
}

pub fn integer_trial(ty: Scalar) -> Trial {
    use BinaryOp::{Div, MulHigh, Rem, Shl, Shr, Xor};
    use UnaryOp::{CountOnes, LeadingZeros, Not, ReverseBits, TrailingZeros};
    let top = 1 << (ty.bits() - 1);
    let mut inputs = vec![
        0,
        1,
        2,
        7,
        31,
        32,
        33,
        64,
        0xffff_ffff,
        1 << 32,
        top - 1,
        top,
        !6,
        !0,
    ];
    inputs.extend(scrambled(6));
    let (mut table, x, y) = pairs(ty, inputs.len());
    add_shared_columns(&mut table, x, y);
    add_unary_columns(
        &mut table,
        &[Not, CountOnes, LeadingZeros, TrailingZeros, ReverseBits],
        x,
    );
    for op in [Div, Rem, Shl, Shr, Xor]
        .into_iter()
        .chain((ty.size() == 4).then_some(MulHigh))
    {
        let results = [table.b.binary(op, x, y), table.b.binary_with(op, x, 37)];
        table.exactly(format!("{op:?}"), results[0]);
        table.exactly(format!("{op:?} by 37"), results[1]);
    }
    table.finish(inputs.len().pow(2) as u32, &inputs)
}

pub fn float_trial(ty: Scalar) -> Trial {
    let sizes = [
        0.0,
        3e-6,
        0.5,
        1.000_732_5,
        2.5,
        3.5,
        20_000_000.75,
        255.0,
        65_519.0,
        65_520.0,
        3e9,
        1e19,
        2e19,
        f64::INFINITY,
    ];
    let numbers = sizes.into_iter().flat_map(|size| [size, -size]).chain([f64::NAN]);
    let inputs: Vec<_> = numbers
        .map(|number| Constant::from_f64(ty, number).bits)
        .collect();
    let (mut table, x, y) = pairs(ty, inputs.len());
    add_shared_columns(&mut table, x, y);
    add_unary_columns(
        &mut table,
        &[UnaryOp::Floor, UnaryOp::Ceil, UnaryOp::Trunc, UnaryOp::RoundEven],
        x,
    );
    let b = &mut table.b;
    let (infinity, sum) = (b.constant_like(x, f64::INFINITY), b.add(x, y));
    let clamped = b.saturate(x);
    let scaled = b.binary_with(BinaryOp::Mul, clamped, 255);
    let columns = [
        ("as f16", b.convert(x, Scalar::F16)),
        ("as bf16", b.convert(x, Scalar::BF16)),
        ("below infinity", b.lt(x, infinity)),
        ("clamped, as u32", b.convert(scaled, Scalar::U32)),
        ("(x + y) - y", b.sub(sum, y)),
        ("Fmod", b.rem(x, y)),
    ];
    columns
        .into_iter()
        .for_each(|(name, value)| table.exactly(name, value));
    let quotient = table.b.div(x, y);
    table.within("Div", quotient, 1e-6);
    table.finish(inputs.len().pow(2) as u32, &inputs)
}

pub fn function_trial(ty: Scalar, tolerance: f64) -> Trial {
    use MathFn::*;
    let numbers = [-3.0, -2.0, -0.7, 0.0, 1e-4, 0.3, 1.0, 2.0, 3.1, 20.5];
    let inputs = numbers.map(|number| Constant::from_f64(ty, number).bits);
    let (mut table, x, y) = pairs(ty, inputs.len());
    let functions = [
        Sin, Cos, Tan, Asin, Acos, Atan, Atan2, Sinh, Cosh, Tanh, Asinh, Acosh, Atanh, Exp, Exp2, Expm1, Log,
        Log2, Log10, Log1p, Pow, Cbrt, Rsqrt, Fmod,
    ];
    for function in functions {
        let result = table.b.math(function, &[x, y][..function.arity()]);
        table.within(format!("{function:?}"), result, tolerance);
    }
    table.finish(inputs.len().pow(2) as u32, &inputs)
}

#[test]
fn integers_are_exact_with_and_without_wide_ones() {
    for gpu in gpus() {
        for ty in [Scalar::I32, Scalar::U32, Scalar::I64, Scalar::U64] {
            println!("{ty}");
            integer_trial(ty).check_on(&gpu);
        }
    }
}

#[test]
fn floats_round_saturate_and_compare_as_the_interpreter_does() {
    let Some(gpu) = crate::harness::gpu() else { return };
    float_trial(Scalar::F32).check_on(&gpu);
    if gpu.info().limits.has_f64 {
        float_trial(Scalar::F64).check_on(&gpu);
    }
}

#[test]
fn functions_are_close_and_keep_their_edge_cases() {
    for gpu in gpus() {
        function_trial(Scalar::F32, 1e-5).check_on(&gpu);
        let doubles = function_trial(Scalar::F64, 1e-13);
        if gpu.info().limits.has_f64 {
            doubles.check_on(&gpu);
        } else {
            let message = doubles.case.run(&gpu).unwrap_err().to_string();
            assert!(
                message.contains("uses f64") && message.contains("`cpu`"),
                "{message}"
            );
        }
    }
}

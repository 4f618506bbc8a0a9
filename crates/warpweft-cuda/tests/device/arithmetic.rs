//! Every operation, on every pair of awkward values.

use warpweft_ir::{BinaryOp, CompareOp, Constant, MathFn, MathMode, Scalar, UnaryOp};

use crate::harness::{Draft, noise};

const VALUES: u32 = 48;

const TYPES: [Scalar; 13] = {
    use Scalar::{BF16, Bool, F16, F32, F64, I8, I16, I32, I64, U8, U16, U32, U64};
    [Bool, I8, U8, I16, U16, I32, U32, I64, U64, F16, BF16, F32, F64]
};

fn awkward(ty: Scalar) -> Vec<u64> {
    let numbers = [
        0.0,
        0.5,
        1.0,
        1.5,
        2.5,
        3.0,
        32.0,
        65.0,
        255.0,
        65_520.0,
        3e9,
        1e19,
        1e-38,
        3e38,
        f64::INFINITY,
    ];
    let signed = numbers.into_iter().flat_map(|number| [number, -number]);
    let mut bits: Vec<_> = signed.map(|number| Constant::from_f64(ty, number).bits).collect();
    bits.extend([1, ty.mask(), ty.mask() >> 1, !(ty.mask() >> 1)]);
    bits.extend(noise(u64::from(VALUES) - bits.len() as u64));
    bits
}

fn check_type(ty: Scalar) {
    use BinaryOp::{Add, And, Div, Max, Min, Mul, MulHigh, Or, Rem, Shl, Shr, Sub, Xor};
    use UnaryOp::{
        Abs, Ceil, CountOnes, Floor, LeadingZeros, Neg, Not, ReverseBits, RoundEven, Sqrt, TrailingZeros,
        Trunc,
    };
    let mut d = Draft::new(VALUES);
    let [a, b] = [Div, Rem].map(|op| {
        let index = d.b.binary_with(op, d.id, VALUES);
        d.word(index, ty)
    });
    let (unary, binary): (&[_], &[_]) = match ty {
        _ if ty.is_float() => (&[Sqrt, Floor, Ceil, Trunc, RoundEven], &[]),
        _ => (
            &[Not, CountOnes, LeadingZeros, TrailingZeros, ReverseBits],
            &[And, Or, Xor, Shl, Shr],
        ),
    };
    for &op in unary.iter().chain(&[Neg, Abs]) {
        let result = d.b.unary(op, a);
        d.report(format!("{op:?}"), result);
    }
    let high = (ty.is_integer() && ty.size() == 4).then_some(MulHigh);
    let constants = [0.0, 1.0, -1.0, 255.0].map(|number| (d.b.constant_like(a, number), number));
    for &op in binary
        .iter()
        .chain(&[Add, Sub, Mul, Div, Rem, Min, Max])
        .chain(&high)
    {
        let result = d.b.binary(op, a, b);
        d.report(format!("{op:?}"), result);
        for (constant, number) in constants.into_iter().filter(|_| op != Rem || !ty.is_float()) {
            let results = [d.b.binary(op, a, constant), d.b.binary(op, constant, a)];
            d.report(format!("x {op:?} {number}"), results[0]);
            d.report(format!("{number} {op:?} x"), results[1]);
        }
    }
    let tests =
        [CompareOp::Eq, CompareOp::Ne, CompareOp::Lt, CompareOp::Le].map(|op| (op, d.b.compare(op, a, b)));
    tests
        .into_iter()
        .for_each(|(op, result)| d.report(format!("{op:?}"), result));
    let is_positive = d.b.lt(constants[0].0, a);
    let (chosen, fused) = (d.b.select(is_positive, tests[0].1, tests[2].1), d.b.fma(a, b, a));
    d.report("a choice of bools", chosen);
    d.report("Fma", fused);
    for to in TYPES {
        let converted = d.b.convert(a, to);
        d.report(format!("as {to}"), converted);
    }
    d.finish(VALUES, &awkward(ty)).check();
}

#[test]
fn integers() {
    [
        Scalar::I8,
        Scalar::U16,
        Scalar::I32,
        Scalar::U32,
        Scalar::I64,
        Scalar::U64,
    ]
    .into_iter()
    .for_each(check_type);
}

#[test]
fn floats() {
    [Scalar::F16, Scalar::F32, Scalar::F64]
        .into_iter()
        .for_each(check_type);
}

#[test]
fn fast_functions_are_close() {
    use MathFn::{Cos, Exp, Exp2, Log, Log2, Log10, Pow, Rsqrt, Sin, Tan};
    let mut d = Draft::new(8);
    let [a, b] = [BinaryOp::Div, BinaryOp::Rem].map(|op| {
        let index = d.b.binary_with(op, d.id, 8u32);
        d.word(index, Scalar::F32)
    });
    for function in [Sin, Cos, Tan, Exp, Exp2, Log, Log2, Log10, Pow, Rsqrt] {
        let result = d.b.math(function, &[a, b][..function.arity()]);
        d.report(format!("{function:?}"), result);
    }
    let mut case = d.finish(
        8,
        &[-3.0f32, -2.0, -0.5, 0.0, 0.25, 1.0, 2.0, 3.0].map(|x| x.to_bits().into()),
    );
    case.math = MathMode::Fast;
    case.check_with(|found, expected| {
        let [found, expected] = [found, expected].map(|bits| f32::from_bits(bits as u32));
        found == expected || (found - expected).abs() <= 1e-5 * expected.abs().max(1.0)
    });
}

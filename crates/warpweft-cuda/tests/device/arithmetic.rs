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
fn bytes_as_floats() {
    let mut d = Draft::new(256);
    for ty in [Scalar::U32, Scalar::I32] {
        let word = d.word(d.id, ty);
        let mut previous = d.b.constant(0f32);
        for (shift, mask, factor) in [
            (0, 255, 1),
            (8, 255, 1),
            (16, 255, 3),
            (24, -1, 1),
            (24, 255, 300),
            (4, 255, 1),
        ] {
            let shifted = d.b.binary_with(BinaryOp::Shr, word, shift);
            let byte = d.b.binary_with(BinaryOp::And, shifted, mask);
            let scaled = d.b.binary_with(BinaryOp::Mul, byte, factor);
            let float = d.b.convert(scaled, Scalar::F32);
            let difference = d.b.sub(float, previous);
            d.report(format!("{ty} >> {shift} & {mask} * {factor}"), float);
            d.report("less the one before", difference);
            previous = float;
        }
    }
    d.finish(4, &noise(1024)).check();
}

#[test]
fn fields_as_floats_and_floats_as_a_pair_of_halves() {
    let mut d = Draft::new(256);
    for ty in [Scalar::U32, Scalar::I32] {
        let word = d.word(d.id, ty);
        for mask in [0xf, 0xf000, 0x7f_ffff, 0x80_0001] {
            let field = d.b.binary_with(BinaryOp::And, word, mask);
            let float = d.b.convert(field, Scalar::F32);
            d.report(format!("{ty} & {mask:#x}"), float);
        }
    }
    let [low, high] = [3e-5f32, 1e-12].map(|scale| {
        let word = d.word(d.id, Scalar::I32);
        let float = d.b.convert(word, Scalar::F32);
        let scaled = d.b.binary_with(BinaryOp::Mul, float, scale);
        d.b.pack_half(scaled)
    });
    let raised = d.b.binary_with(BinaryOp::Shl, high, 16);
    let pair = d.b.or(low, raised);
    d.report("halves", pair);
    let case = d.finish(4, &noise(1024));
    case.check();
    let [fields, pairs] = ["lop3", "f16x2"].map(|name| case.ptx().matches(name).count());
    assert!(pairs > 0 && fields == 6 * pairs, "{fields} and {pairs}");
}

#[test]
fn every_byte_over_255_is_exact() {
    let mut d = Draft::new(256);
    let word = d.word(d.id, Scalar::U32);
    for shift in [0u32, 8, 16, 24] {
        let shifted = d.b.binary_with(BinaryOp::Shr, word, shift);
        let byte = d.b.binary_with(BinaryOp::And, shifted, 255u32);
        let tripled = d.b.binary_with(BinaryOp::Mul, byte, 3u32);
        let [byte, tripled] = [byte, tripled].map(|integer| d.b.convert(integer, Scalar::F32));
        let quotient = d.b.binary_with(BinaryOp::Div, byte, 255f32);
        let product = d.b.binary_with(BinaryOp::Mul, tripled, 1f32 / 765.0);
        d.report(format!("the quotient at bit {shift}"), quotient);
        d.report(format!("the product at bit {shift}"), product);
    }
    let words = (0..=255u8).map(|byte| u32::from_le_bytes([byte, !byte, byte ^ 0x55, byte ^ 0x0f]).into());
    d.finish(1, &Vec::from_iter(words)).check();
}

/// A dividend from memory hides the idiom, and gets the assembler's own correctly rounded operations.
#[test]
fn the_inverse_root_of_every_float_is_exact() {
    let mut d = Draft::new(256);
    let (zero, one) = (d.b.constant(0u32), d.b.constant(1f32));
    let hidden_one = d.word(zero, Scalar::F32);
    let (done, carried) = d.b.begin_loop(&[d.id, zero]);
    let x = d.b.bitcast(carried[0], Scalar::F32);
    let root = d.b.sqrt(x);
    let [found, expected] = [one, hidden_one].map(|dividend| d.b.div(dividend, root));
    let [is_nan, should_be_nan] = [found, expected].map(|value| d.b.ne(value, value));
    let (are_nan, are_equal) = (d.b.and(is_nan, should_be_nan), d.b.eq(found, expected));
    let agree = d.b.or(are_nan, are_equal);
    let agreed = d.b.convert(agree, Scalar::U32);
    let next = [
        d.b.binary_with(BinaryOp::Add, carried[0], 1u32 << 12),
        d.b.add(carried[1], agreed),
    ];
    let goes_on = d.b.ne(next[0], d.id);
    d.b.break_unless(goes_on, done, &[next[1]]);
    let agreements = d.b.end_loop(&next)[0];
    d.report("agreements", agreements);
    if let Some(words) = d.finish(16, &[1f32.to_bits().into()]).run_on_gpu() {
        assert_eq!(words.into_iter().sum::<u64>(), 1 << 32);
    }
}

#[test]
fn quotients_and_roots_side_by_side() {
    let mut d = Draft::new(VALUES);
    let [a, b] = [BinaryOp::Div, BinaryOp::Rem].map(|op| {
        let index = d.b.binary_with(op, d.id, VALUES);
        d.word(index, Scalar::F32)
    });
    let (sum, size) = (d.b.add(a, b), d.b.abs(b));
    let quotients = [(a, b), (sum, b)].map(|(dividend, divisor)| d.b.div(dividend, divisor));
    quotients
        .into_iter()
        .for_each(|quotient| d.report("a quotient", quotient));
    let roots = [a, size].map(|square| d.b.sqrt(square));
    roots.into_iter().for_each(|root| d.report("a root", root));
    let case = d.finish(VALUES, &awkward(Scalar::F32));
    assert!(case.ptx().contains("setp.ge.and.f32"));
    case.check();
}

/// Every float is a divisor and a square once. The dividends are scrambled, and each stands alone in the reference.
#[test]
fn quotients_and_roots_side_by_side_are_exact() {
    for divides in [true, false] {
        let mut d = Draft::new(256);
        let zero = d.b.constant(0u32);
        let hidden_zero = d.word(zero, Scalar::U32);
        let (done, carried) = d.b.begin_loop(&[d.id, zero]);
        let scrambled = d.b.binary_with(BinaryOp::Mul, carried[0], 2_654_435_761u32);
        let disguised = d.b.xor(carried[0], hidden_zero);
        let [x, same_x, y] = [carried[0], disguised, scrambled].map(|bits| d.b.bitcast(bits, Scalar::F32));
        let mut apply = |x| if divides { d.b.div(y, x) } else { d.b.sqrt(x) };
        let side_by_side = [apply(x), apply(same_x)];
        let again = d.b.add(carried[0], hidden_zero);
        let x = d.b.bitcast(again, Scalar::F32);
        let alone = if divides { d.b.div(y, x) } else { d.b.sqrt(x) };

        let mut agreements = carried[1];
        for found in side_by_side {
            let [is_nan, should_be_nan] = [found, alone].map(|value| d.b.ne(value, value));
            let [found, alone] = [found, alone].map(|value| d.b.bitcast(value, Scalar::U32));
            let (are_nan, are_equal) = (d.b.and(is_nan, should_be_nan), d.b.eq(found, alone));
            let agree = d.b.or(are_nan, are_equal);
            let agreed = d.b.convert(agree, Scalar::U32);
            agreements = d.b.add(agreements, agreed);
        }
        let next = d.b.binary_with(BinaryOp::Add, carried[0], 1u32 << 12);
        let goes_on = d.b.ne(next, d.id);
        d.b.break_unless(goes_on, done, &[agreements]);
        let agreements = d.b.end_loop(&[next, agreements])[0];
        d.report("agreements", agreements);
        let case = d.finish(16, &[0]);
        assert!(case.ptx().contains("setp.ge.and.f32"));
        if let Some(words) = case.run_on_gpu() {
            assert_eq!(words.into_iter().sum::<u64>(), 2 << 32);
        }
    }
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

//! Measures each function against the host's `f64` library. `WARPWEFT_MATH_SAMPLES` sets how densely.

use std::f64::consts::FRAC_PI_2;

use super::evaluate;
use super::format::Format;
use crate::{Constant, MathFn, Scalar};

type Reference = fn(f64, f64) -> f64;

/// Each function, its reference, and the bounds in ULP that `docs/math.md` gives for `f32` and `f64`.
const FUNCTIONS: [(MathFn, Reference, [f64; 2]); 24] = [
    (MathFn::Sin, |x, _| x.sin(), [1.90, 3.0]),
    (MathFn::Cos, |x, _| x.cos(), [1.94, 3.0]),
    (MathFn::Tan, |x, _| x.tan(), [3.18, 4.0]),
    (MathFn::Asin, |x, _| x.asin(), [2.36, 3.0]),
    (MathFn::Acos, |x, _| x.acos(), [1.12, 2.0]),
    (MathFn::Atan, |x, _| x.atan(), [1.54, 2.0]),
    (MathFn::Atan2, f64::atan2, [1.76, 3.0]),
    (MathFn::Sinh, |x, _| x.sinh(), [1.62, 3.0]),
    (MathFn::Cosh, |x, _| x.cosh(), [1.36, 2.0]),
    (MathFn::Tanh, |x, _| x.tanh(), [2.57, 4.0]),
    (MathFn::Asinh, |x, _| asinh(x), [1.72, 3.0]),
    (MathFn::Acosh, |x, _| acosh(x), [2.06, 3.0]),
    (MathFn::Atanh, |x, _| x.abs().atanh().copysign(x), [1.71, 3.0]),
    (MathFn::Exp, |x, _| x.exp(), [0.91, 1.0]),
    (MathFn::Exp2, |x, _| x.exp2(), [0.88, 1.0]),
    (MathFn::Expm1, |x, _| x.exp_m1(), [1.53, 2.0]),
    (MathFn::Log, |x, _| x.ln(), [0.92, 1.0]),
    (MathFn::Log2, |x, _| x.log2(), [1.05, 1.0]),
    (MathFn::Log10, |x, _| x.log10(), [1.04, 2.0]),
    (MathFn::Log1p, |x, _| x.ln_1p(), [0.91, 1.0]),
    (MathFn::Pow, f64::powf, [3.11, 24.0]),
    (MathFn::Cbrt, |x, _| x.cbrt(), [0.74, 1.0]),
    (MathFn::Rsqrt, |x, _| x.sqrt().recip(), [1.50, 0.0]),
    (MathFn::Fmod, |x, y| x % y, [0.0, 0.0]),
];

/// Where `warpweft-bench accuracy` finds each function's largest error in `f32`.
#[rustfmt::skip]
const WORST_CASES: [(MathFn, [f64; 2]); 23] = [
    (MathFn::Sin, [1.1436854e11, 0.0]),
    (MathFn::Cos, [296329.13, 0.0]),
    (MathFn::Tan, [281871.56, 0.0]),
    (MathFn::Asin, [0.5002491, 0.0]),
    (MathFn::Acos, [0.5418373, 0.0]),
    (MathFn::Atan, [1.0645696, 0.0]),
    (MathFn::Atan2, [0.6732084, 5.3723664]),
    (MathFn::Sinh, [1.4302648, 0.0]),
    (MathFn::Cosh, [4.531102, 0.0]),
    (MathFn::Tanh, [0.062023256, 0.0]),
    (MathFn::Asinh, [0.25010917, 0.0]),
    (MathFn::Acosh, [1.0300529, 0.0]),
    (MathFn::Atanh, [0.12305455, 0.0]),
    (MathFn::Exp, [5.1997986, 0.0]),
    (MathFn::Exp2, [-126.4965, 0.0]),
    (MathFn::Expm1, [0.3911038, 0.0]),
    (MathFn::Log, [1.5664918, 0.0]),
    (MathFn::Log2, [1.3974234, 0.0]),
    (MathFn::Log10, [0.751577, 0.0]),
    (MathFn::Log1p, [-0.2933281, 0.0]),
    (MathFn::Pow, [1.3787735, -263.30493]),
    (MathFn::Cbrt, [4.157636e-39, 0.0]),
    (MathFn::Rsqrt, [1.1827658e-38, 0.0]),
];

/// The standard library's own overflows early.
fn asinh(x: f64) -> f64 {
    if x.abs() > 1e9 {
        acosh(x.abs()).copysign(x)
    } else {
        x.asinh()
    }
}

/// The standard library's own loses digits near 1, and overflows early.
fn acosh(x: f64) -> f64 {
    match x {
        ..1.0 => f64::NAN,
        ..1e9 => ((x - 1.0) + ((x - 1.0) * (x + 1.0)).sqrt()).ln_1p(),
        _ => x.ln() + 2f64.ln(),
    }
}

fn rounded(ty: Scalar, x: f64) -> f64 {
    Constant::from_f64(ty, x).as_f64()
}

fn ours(function: MathFn, ty: Scalar, x: f64, y: f64) -> f64 {
    let [x, y] = [x, y].map(|operand| Constant::from_f64(ty, operand).bits);
    Constant::from_bits(ty, evaluate(function, ty, x, y)).as_f64()
}

/// The error in units of the last place. A wrong NaN, or a wrong sign even of zero, is an infinite error.
fn error(ty: Scalar, found: f64, expected: f64) -> f64 {
    let format = Format::of(ty);
    if found.is_nan() || expected.is_nan() {
        return if found.is_nan() == expected.is_nan() {
            0.0
        } else {
            f64::INFINITY
        };
    }
    if found.is_sign_negative() != expected.is_sign_negative() {
        return f64::INFINITY;
    }
    let largest = if ty == Scalar::F32 {
        f32::MAX.into()
    } else {
        f64::MAX
    };
    let [found, expected] = [found, expected].map(|x| x.abs().min(largest));
    let power_below = f64::from_bits(expected.to_bits() & f64::INFINITY.to_bits());
    (found - expected).abs() / power_below.max(format.least_normal) * format.first_integer()
}

/// Sample `index` of a sequence that covers `0..2^64` evenly at every length.
fn scattered(index: u64, step: u64) -> u64 {
    index.wrapping_mul(step)
}

/// Operands from every binade, from the range where the functions bend, and from their hard places.
fn operands(function: MathFn, ty: Scalar, index: u64) -> [f64; 2] {
    let bits = [0x9e37_79b9_7f4a_7c15, 0xc13f_a9a9_02a6_328f].map(|step| scattered(index / 4, step));
    let anywhere = bits.map(|bits| Constant::from_bits(ty, bits >> (64 - ty.bits())).as_f64());
    let [u, v] = bits.map(|bits| bits as i64 as f64 / i64::MAX as f64);
    let exponents = f64::from(Format::of(ty).bias) * 1.1;
    let operands = match (index % 4, function) {
        (0, _) => anywhere,
        (1, _) => [u * 2.0, v * 8.0],
        (2, MathFn::Pow) => [anywhere[0].abs(), v * exponents / anywhere[0].abs().log2()],
        (3, MathFn::Pow) => [u.exp2(), v * exponents / u],
        (3, MathFn::Sin | MathFn::Cos | MathFn::Tan) => [(u * 4e5).round() * FRAC_PI_2, 0.0],
        (2, _) => [u * exponents, v],
        _ => [u * (v * 22.0).exp2(), v],
    };
    operands.map(|operand| rounded(ty, operand))
}

fn edge_cases(ty: Scalar) -> Vec<f64> {
    let infinity = Constant::from_f64(ty, f64::INFINITY).bits;
    let extremes = [1, infinity - 1, infinity].map(|bits| Constant::from_bits(ty, bits).as_f64());
    let format = Format::of(ty);
    let ordinary = [
        0.0,
        0.5,
        1.0,
        2.0,
        2.5,
        3.0,
        format.least_normal,
        format.first_integer() + 1.0,
        f64::NAN,
    ];
    extremes
        .into_iter()
        .chain(ordinary)
        .flat_map(|x| [x, -x])
        .collect()
}

#[test]
fn errors_stay_within_the_documented_bounds() {
    let samples = std::env::var("WARPWEFT_MATH_SAMPLES").map_or(4000, |count| count.parse().unwrap());
    let mut failures = Vec::new();
    for (function, reference, bounds) in FUNCTIONS {
        for (ty, bound) in [Scalar::F32, Scalar::F64].into_iter().zip(bounds) {
            let edges = edge_cases(ty);
            let pairs = edges.iter().flat_map(|&x| edges.iter().map(move |&y| [x, y]));
            let (worst, at) = pairs
                .chain((0..samples).map(|index| operands(function, ty, index)))
                .map(|[x, y]| (error(ty, ours(function, ty, x, y), reference(x, y)), [x, y]))
                .max_by(|a, b| a.0.total_cmp(&b.0))
                .unwrap();
            let line = format!(
                "{function:?} {ty}: {worst:.2} ULP at {:?}",
                &at[..function.arity()]
            );
            println!("{line}");
            if worst > bound {
                failures.push(line);
            }
        }
    }
    assert!(failures.is_empty(), "{failures:#?}");
}

/// A change that fails this has moved the largest error, which must then be searched for again.
#[test]
fn the_documented_worst_cases_are_still_the_same() {
    for (function, operands) in WORST_CASES {
        let (_, reference, [bound, _]) = FUNCTIONS.into_iter().find(|row| row.0 == function).unwrap();
        let [x, y] = operands.map(|operand| rounded(Scalar::F32, operand));
        let found = error(Scalar::F32, ours(function, Scalar::F32, x, y), reference(x, y));
        assert!(
            (bound - 0.01..=bound).contains(&found),
            "{function:?}: {found} ULP"
        );
    }
}

#[test]
fn exact_results_are_exact() {
    for ty in [Scalar::F32, Scalar::F64] {
        let mut cases = vec![
            (MathFn::Cos, [0.0, 0.0], 1.0),
            (MathFn::Sin, [FRAC_PI_2, 0.0], 1.0),
            (MathFn::Cos, [2.0 * FRAC_PI_2, 0.0], -1.0),
            (MathFn::Exp, [0.0, 0.0], 1.0),
            (MathFn::Cosh, [0.0, 0.0], 1.0),
            (MathFn::Acos, [1.0, 0.0], 0.0),
            (MathFn::Acos, [-1.0, 0.0], rounded(ty, 2.0 * FRAC_PI_2)),
            (MathFn::Atan2, [1.0, 0.0], rounded(ty, FRAC_PI_2)),
            (MathFn::Exp, [1000.0, 0.0], f64::INFINITY),
            (MathFn::Log, [0.0, 0.0], f64::NEG_INFINITY),
            (MathFn::Pow, [10.0, 400.0], f64::INFINITY),
        ];
        for n in 0..=10 {
            let whole = f64::from(n);
            cases.push((MathFn::Log10, [10f64.powi(n), 0.0], whole));
            cases.push((MathFn::Cbrt, [whole.powi(3), 0.0], whole));
            cases.push((MathFn::Log2, [2f64.powi(-14 * n), 0.0], 0.0 - 14.0 * whole));
            cases.push((MathFn::Exp2, [-14.0 * whole, 0.0], 2f64.powi(-14 * n)));
            cases.push((MathFn::Pow, [-2.0, 11.0 * whole], (-2f64).powi(11 * n)));
            cases.push((MathFn::Pow, [10.0, whole], 10f64.powi(n)));
        }
        for (base, n) in (2..100).flat_map(|base| (1..4).map(move |n| (f64::from(base), n))) {
            cases.push((MathFn::Pow, [base, f64::from(n)], base.powi(n)));
        }
        cases.retain(|&(function, [x, y], expected)| ours(function, ty, x, y) != expected);
        assert_eq!(cases, [], "{ty}");
    }
}

#[test]
fn a_sine_is_never_above_one() {
    let peak = (FRAC_PI_2 as f32).to_bits();
    for x in (peak - 6000..peak + 6000).map(f32::from_bits) {
        for (function, x) in [(MathFn::Sin, x), (MathFn::Cos, x * 2.0)] {
            assert!(
                ours(function, Scalar::F32, x.into(), 0.0).abs() <= 1.0,
                "{function:?} of {x}"
            );
        }
    }
    for step in -10_000..10_000 {
        let x = FRAC_PI_2 + f64::from(step) * 3.1e-12;
        assert!(ours(MathFn::Sin, Scalar::F64, x, 0.0) <= 1.0, "{x}");
    }
}

//! The transcendental functions, each written once for `f32` and `f64`.
//!
//! They are made of the IR's exactly rounded operations, so every device that runs them gets the same bits.
//! The same code [evaluates](evaluate) them on the host and [expands](expand) them in a kernel.
//!
//! They are shaped for SIMD lanes and GPU threads: ordinary arguments take one straight path with no table,
//! and whatever else costs more than a select sits in a branch that is rarely taken. `docs/math.md` has the
//! error bounds.

mod coefficients;
mod exponential;
mod format;
mod inverse;
mod logarithm;
mod number;
mod power;
mod reduction;
#[cfg(test)]
mod tests;
mod trigonometric;

use std::cell::RefCell;

use self::number::Number;
use crate::{Builder, Constant, MathFn, Scalar, Value};

pub(crate) use self::power::small_power;

/// Appends `function` of `operands`, which are all `f32` or all `f64`.
pub fn expand(builder: &mut Builder, function: MathFn, operands: &[Value]) -> Value {
    let shared = RefCell::new(std::mem::replace(builder, Builder::new("", [1; 3])));
    let [a, b] = [0, function.arity() - 1].map(|index| Number::of_value(&shared, operands[index]));
    let result = apply(function, a, b).value(&shared);
    *builder = shared.into_inner();
    result
}

/// `function` of `a`, and of `b` if it takes two, as bit patterns of type `ty`.
pub fn evaluate(function: MathFn, ty: Scalar, a: u64, b: u64) -> u64 {
    let [a, b] = [a, b].map(|bits| Number::Known(Constant { ty, bits }));
    match apply(function, a, b) {
        Number::Known(result) => result.bits,
        Number::Computed(..) => unreachable!("known operands have a known result"),
    }
}

fn apply<'a>(function: MathFn, a: Number<'a>, b: Number<'a>) -> Number<'a> {
    match function {
        MathFn::Sin => trigonometric::sin(a),
        MathFn::Cos => trigonometric::cos(a),
        MathFn::Tan => trigonometric::tan(a),
        MathFn::Asin => inverse::asin(a),
        MathFn::Acos => inverse::acos(a),
        MathFn::Atan => inverse::atan(a),
        MathFn::Atan2 => inverse::atan2(a, b),
        MathFn::Sinh => exponential::sinh(a),
        MathFn::Cosh => exponential::cosh(a),
        MathFn::Tanh => exponential::tanh(a),
        MathFn::Asinh => logarithm::asinh(a),
        MathFn::Acosh => logarithm::acosh(a),
        MathFn::Atanh => logarithm::atanh(a),
        MathFn::Exp => exponential::exp(a),
        MathFn::Exp2 => exponential::exp2(a),
        MathFn::Expm1 => exponential::expm1(a),
        MathFn::Log => logarithm::log(a),
        MathFn::Log2 => logarithm::log2(a),
        MathFn::Log10 => logarithm::log10(a),
        MathFn::Log1p => logarithm::log1p(a),
        MathFn::Pow => power::pow(a, b),
        MathFn::Cbrt => power::cbrt(a),
        MathFn::Rsqrt => a.like(1.0) / a.sqrt(),
        MathFn::Fmod => reduction::fmod(a, b),
    }
}

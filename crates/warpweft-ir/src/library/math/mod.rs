//! The transcendental functions.

use crate::{Builder, MathFn, Scalar, Value};

/// Appends `function` of `operands`, which are all `f32` or all `f64`.
pub fn expand(builder: &mut Builder, function: MathFn, operands: &[Value]) -> Value {
    builder.math(function, operands)
}

/// `function` of `a`, and of `b` if it takes two, as bit patterns of type `ty`.
pub fn evaluate(function: MathFn, ty: Scalar, a: u64, b: u64) -> u64 {
    let [a, b] = [a, b].map(|bits| crate::Constant { ty, bits }.as_f64());
    let result = match function {
        MathFn::Sin => a.sin(),
        MathFn::Cos => a.cos(),
        MathFn::Tan => a.tan(),
        MathFn::Asin => a.asin(),
        MathFn::Acos => a.acos(),
        MathFn::Atan => a.atan(),
        MathFn::Atan2 => a.atan2(b),
        MathFn::Sinh => a.sinh(),
        MathFn::Cosh => a.cosh(),
        MathFn::Tanh => a.tanh(),
        MathFn::Asinh => a.asinh(),
        MathFn::Acosh => a.acosh(),
        MathFn::Atanh => a.atanh(),
        MathFn::Exp => a.exp(),
        MathFn::Exp2 => a.exp2(),
        MathFn::Expm1 => a.exp_m1(),
        MathFn::Log => a.ln(),
        MathFn::Log2 => a.log2(),
        MathFn::Log10 => a.log10(),
        MathFn::Log1p => a.ln_1p(),
        MathFn::Pow => a.powf(b),
        MathFn::Cbrt => a.cbrt(),
        MathFn::Rsqrt => 1.0 / crate::Constant::from_f64(ty, a.sqrt()).as_f64(),
        MathFn::Fmod => a % b,
    };
    crate::Constant::from_f64(ty, result).bits
}

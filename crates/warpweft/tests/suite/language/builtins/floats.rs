//! Floats of every width.

use warpweft::half::{bf16, f16};
use warpweft::prelude::*;

use super::{CLOSE, EXACT, awkward, compare, triples};

macro_rules! floats {
    ($($ty:ident)*) => {$(
        #[test]
        fn $ty() {
            compare!(triples(&awkward!($ty)), EXACT, |a, b, c|
                (a + b, a - b, a * b, a / b, a % b, -a, a * b + c, a.mul_add(b, c));
                (a == b, a != b, a < b, a <= b, a > b, a >= b);
                (a.floor(), a.ceil(), a.trunc(), a.round(), a.round_ties_even(), a.fract(), a.fract_gl());
                (a.abs(), a.signum(), a.copysign(b), a.sqrt(), a.recip(), a.to_degrees(), a.to_radians());
                // The host may give either zero as the lesser.
                (a.min(b) + 0.0, a.max(b) + 0.0, (b <= c).then(|| a.clamp(b, c)));
                (a.saturate(), a.midpoint(b));
                (a.rem_euclid(b), a.div_euclid(b));
                (a.is_nan(), a.is_finite(), a.is_infinite());
                (a.is_normal(), a.is_sign_negative(), a.is_sign_positive());
                (a.to_bits(), $ty::from_bits(a.to_bits() ^ 1));
                (a.total_cmp(&b) as i32, a.partial_cmp(&b).map(|order| order as i32));
                (a as i32, a as u32, a as u8, a as i16, a as f32);
                (a.lerp(b, c), a.lerp_monotonic(b, c), $ty::inverse_lerp(a, b, c), a.remap(b, c, 1.0, 3.0));
                (a.step(b), (b < c).then(|| a.smoothstep(b, c)), a.move_towards(b, c));
                (a.sign(), a.modulo(b), a.inverse_sqrt(), a.mix(b, c), a.face_forward(b, c));
            );
            // On Windows the host calls `pow`, where others multiply as kernels do.
            let as_products = if cfg!(windows) { CLOSE } else { EXACT };
            compare!(triples(&awkward!($ty)), as_products, |a, _, _| (a.powi(3), a.powi(-2)););
            compare!(triples(&awkward!($ty)), CLOSE, |a, b, _|
                a.sin(); a.cos(); a.tan(); a.sin_cos(); a.asin(); a.acos(); a.atan(); a.atan2(b);
                a.sinh(); a.cosh(); a.tanh(); (a / 4.0).asinh(); (a / 4.0).acosh(); a.atanh();
                a.exp(); a.exp2(); a.exp_m1(); a.ln(); a.log2(); a.log10(); a.ln_1p(); a.log(b);
                a.powf(b); a.powi(b as i8 as i32 % 9); a.cbrt(); a.hypot(b);
            );
        }
    )*};
}

floats!(f32 f64);

macro_rules! halves {
    ($($test:ident: $ty:ident;)*) => {$(
        #[test]
        fn $test() {
            let values = [0.0, -0.0, 1.0, -2.5, 0.1, 6e-8, 65504.0, f32::INFINITY, f32::NAN];
            let values = values.map($ty::from_f32);
            compare!(triples(&values), EXACT, |a, b, _|
                (a + b, a - b, a * b, a / b, a % b, -a);
                (a == b, a != b, a < b, a <= b, a > b, a >= b);
                (a.to_f32(), f32::from(a), $ty::from_f32(a.to_f32() * 1.001), $ty::from(b.to_bits() as i8));
                (a.to_bits(), $ty::from_bits(b.to_bits()), a.signum(), a.copysign(b));
                (a.is_nan(), a.is_finite(), a.is_infinite(), a.is_sign_negative(), a.is_sign_positive());
                (a != b && !a.is_nan() && !b.is_nan())
                    .then(|| (a.min(b), a.max(b), $ty::ONE.clamp(a.min(b), a.max(b))));
            );
            compare!(values, EXACT, |a| (a.to_f64(), f64::from(a)););
        }
    )*};
}

halves! {
    half: f16;
    brain_float: bf16;
}

/// Rounded at each step, these would stall at 2048 and 256, and overflow.
#[test]
#[cfg_attr(
    target_arch = "aarch64",
    ignore = "there the host's `half` rounds at each step"
)]
fn halves_are_summed_and_multiplied_as_f32() {
    compare!([0, 3000_u32], EXACT, |count|
        (0..count).map(|_| f16::ONE).sum::<f16>().to_bits();
        (0..count).map(|_| bf16::ONE).sum::<bf16>().to_bits();
        [1024.0, 1024.0, 1.0 / 2048.0].map(f16::from_f32).iter().product::<f16>().to_bits();
    );
}

//! The functions that turn random bits into distributions.
//!
//! The host's `sin` and `ln` are the platform's. These are plain arithmetic, so they round alike everywhere.

use std::f32::consts::{FRAC_1_SQRT_2, LN_2, TAU};

use crate::prelude::*;

/// The top 24 bits, as a number in `0..1`.
#[callable]
pub fn fraction(bits: u32) -> f32 {
    (bits >> 8) as f32 * (1.0 / 16_777_216.0)
}

/// The unit vector at `bits / 2³²` of a turn.
#[callable]
pub fn direction(bits: u32) -> Vec2 {
    // What is left of the nearest quarter turn is small enough for Taylor's series.
    let quarter = bits.wrapping_add(1 << 29) >> 30;
    let x = bits.wrapping_sub(quarter << 30).cast_signed() as f32 * (TAU / 4_294_967_296.0);
    let s = x * x;
    let sin = x + x * s * (-1.0 / 6.0 + s * (1.0 / 120.0 + s * (-1.0 / 5040.0 + s * (1.0 / 362_880.0))));
    let cos = 1.0 + s * (-0.5 + s * (1.0 / 24.0 + s * (-1.0 / 720.0 + s * (1.0 / 40320.0))));
    let turned = if quarter & 1 == 0 {
        vec2(cos, sin)
    } else {
        vec2(-sin, cos)
    };
    if quarter & 2 == 0 { turned } else { -turned }
}

/// The negated logarithm of a uniform number in `2⁻³³..=1`: an exponential one.
#[callable]
pub fn exponential(bits: u32) -> f32 {
    let uniform = ((bits as f32 + 0.5) * (1.0 / 4_294_967_296.0)).to_bits();
    // The number is `m * 2^exponent` with `m` within a factor of √2 of 1, and `ln(m) = 2 atanh(x)`.
    let exponent = uniform.wrapping_sub(FRAC_1_SQRT_2.to_bits()).cast_signed() >> 23;
    let m = f32::from_bits(uniform.wrapping_sub(exponent.cast_unsigned() << 23));
    let x = (1.0 - m) / (1.0 + m);
    let s = x * x;
    x * (2.0 + s * (2.0 / 3.0 + s * (2.0 / 5.0 + s * (2.0 / 7.0 + s * (2.0 / 9.0))))) - exponent as f32 * LN_2
}

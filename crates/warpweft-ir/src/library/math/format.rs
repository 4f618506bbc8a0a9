//! What differs between `f32` and `f64`.

use super::coefficients::{DOUBLE, SINGLE};
use crate::Scalar;

/// Polynomials, lowest power first, and constants as sums of floats.
///
/// An odd function is `x + x^3 p(x^2)`. `exp` is for `e^x - 1` and `log` for `ln(1 + x)`, both as
/// `x + x^2 p(x)`. `exp2` is `1 + x p(x)`.
pub(super) struct Coefficients {
    pub sin: &'static [f64],
    pub tan: &'static [f64],
    pub asin: &'static [f64],
    pub atan: &'static [f64],
    pub sinh: &'static [f64],
    pub atanh: &'static [f64],
    pub exp: &'static [f64],
    pub exp2: &'static [f64],
    pub log: &'static [f64],
    pub pi: [f64; 3],
    pub ln_2: [f64; 2],
    pub log2_e: [f64; 2],
    pub log10_e: [f64; 2],
    pub log10_2: [f64; 2],
}

pub(super) struct Format {
    pub fraction_bits: u32,
    pub bias: u32,
    pub least_normal: f64,
    pub coefficients: Coefficients,
}

impl Format {
    pub fn of(ty: Scalar) -> &'static Self {
        match ty {
            Scalar::F64 => &Self {
                fraction_bits: 52,
                bias: 1023,
                least_normal: f64::MIN_POSITIVE,
                coefficients: DOUBLE,
            },
            _ => &Self {
                fraction_bits: 23,
                bias: 127,
                least_normal: f32::MIN_POSITIVE as f64,
                coefficients: SINGLE,
            },
        }
    }

    /// The least number whose neighbours are all integers.
    pub fn first_integer(&self) -> f64 {
        (1u64 << self.fraction_bits) as f64
    }

    /// Adding this rounds a small number to an integer, and leaves that integer in the sum's low bits.
    pub fn rounder(&self) -> f64 {
        1.5 * self.first_integer()
    }

    /// An exponent well past both overflow and underflow, which two normal factors can still make.
    pub fn extreme_exponent(&self) -> f64 {
        1.5 * f64::from(self.bias)
    }
}

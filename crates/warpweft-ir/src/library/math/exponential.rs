//! Exponentials, and the hyperbolic functions made from them.

use std::f64::consts::{LN_2, LOG2_E};

use super::number::Number;
use crate::BinaryOp;

/// An integer `n` near a given number, and the means to multiply by `2^n`.
#[derive(Clone, Copy)]
pub(super) struct Exponent<'a> {
    pub whole: Number<'a>,
    /// Its low bits hold the power to scale by, plus twice the format's bias.
    biased: Number<'a>,
}

impl<'a> Exponent<'a> {
    /// The integer nearest to `x * factor`. It scales by `2^shift` more than it says.
    pub fn nearest(x: Number<'a>, factor: Number<'a>, shift: f64) -> Self {
        let format = x.format();
        let rounder = format.rounder() + f64::from(2 * format.bias) + shift;
        let sum = x.fma(factor, rounder);
        Self {
            whole: sum - rounder,
            biased: sum.bits(),
        }
    }

    /// `x * 2^n`, in two steps, so that it overflows and underflows as one multiplication would.
    pub fn scale(self, x: Number<'a>) -> Number<'a> {
        let fraction_bits = x.format().fraction_bits;
        let first = (self.biased >> 1) << fraction_bits;
        let second = (self.biased << fraction_bits) - first;
        x * first.bitcast(x.ty()) * second.bitcast(x.ty())
    }

    /// `2^n`, which must be a normal number.
    fn power(self) -> Number<'a> {
        let format = self.whole.format();
        ((self.biased - format.bias) << format.fraction_bits).bitcast(self.whole.ty())
    }
}

/// `2^x`, for `x` within a half of zero.
pub(super) fn exp2_near_zero(x: Number<'_>) -> Number<'_> {
    x.polynomial(x.format().coefficients.exp2).fma(x, 1.0)
}

pub(super) fn exp2(x: Number<'_>) -> Number<'_> {
    let extreme = x.format().extreme_exponent();
    // What the limit cuts off stays in the remainder, where it overflows or is NaN.
    let exponent = Exponent::nearest(x.binary(BinaryOp::Min, extreme), x.like(1.0), 0.0);
    exponent
        .scale(exp2_near_zero(x - exponent.whole))
        .unless(x.lt(-extreme), 0.0)
}

/// Writes `x` as `n ln 2 + r`, where `n` comes from `limited`.
fn split<'a>(x: Number<'a>, limited: Number<'a>, shift: f64) -> (Exponent<'a>, Number<'a>) {
    let [high, low] = x.format().coefficients.ln_2;
    let exponent = Exponent::nearest(limited, x.like(LOG2_E), shift);
    (exponent, exponent.whole.fma(-low, exponent.whole.fma(-high, x)))
}

fn extreme(x: Number<'_>) -> f64 {
    x.format().extreme_exponent() * LN_2
}

/// `e^x * 2^shift`, for any `x` that is not extremely negative.
fn shifted_exp(x: Number<'_>, shift: f64) -> Number<'_> {
    let (exponent, r) = split(x, x.binary(BinaryOp::Min, extreme(x)), shift);
    exponent.scale(r.polynomial(x.format().coefficients.exp).fma(r, 1.0).fma(r, 1.0))
}

pub(super) fn exp(x: Number<'_>) -> Number<'_> {
    shifted_exp(x, 0.0).unless(x.lt(-extreme(x)), 0.0)
}

/// `e^x - 1` as `scale * (e^r - 1) + (scale - 1)`, times `2^shift`. The scale must be a normal number.
fn shifted_expm1(x: Number<'_>, shift: f64) -> Number<'_> {
    let (exponent, r) = split(x, x, shift);
    let near_zero = r.polynomial(x.format().coefficients.exp).fma(r * r, r);
    let scale = exponent.power();
    scale.fma(near_zero, scale - shift.exp2())
}

/// Beyond this, `e^-x` is lost beside 1.
const SATURATED: f64 = 40.0;

pub(super) fn expm1(x: Number<'_>) -> Number<'_> {
    let format = x.format();
    let overflows = x.gt((f64::from(format.bias) + 1.25) * LN_2);
    // The scale itself would overflow just before the result does.
    let result = shifted_expm1(x, -1.0) * 2.0;
    result
        .unless(overflows, f64::INFINITY)
        .unless(x.lt(-SATURATED), -1.0)
        .unless(x.abs().lt(0.25 / format.first_integer()), x)
}

pub(super) fn sinh(x: Number<'_>) -> Number<'_> {
    let half = shifted_exp(x.abs(), -1.0);
    let large = (half - x.like(0.25) / half).times_sign_of(x);
    large.unless(x.abs().lt(1.0), x.odd_polynomial(x.format().coefficients.sinh))
}

pub(super) fn cosh(x: Number<'_>) -> Number<'_> {
    let half = shifted_exp(x.abs(), -1.0);
    half + x.like(0.25) / half
}

pub(super) fn tanh(x: Number<'_>) -> Number<'_> {
    let twice = x.abs() * 2.0;
    let grown = shifted_expm1(twice, 0.0);
    (grown / (grown + 2.0))
        .unless(twice.gt(SATURATED), 1.0)
        .times_sign_of(x)
}

//! Logarithms, and the inverse hyperbolic functions made from them.

use std::f64::consts::{FRAC_1_SQRT_2, LN_2};

use super::number::{Number, rarely};
use crate::Scalar;

/// Whether `x` is anything but a positive normal number.
pub(super) fn is_unusual(x: Number<'_>) -> Number<'_> {
    let [least, infinity] = [x.format().least_normal, f64::INFINITY].map(|edge| x.like(edge).bits());
    (x.bits() - least).ge(infinity - least)
}

/// Writes `x` as `2^e (1 + f)`, with `1 + f` within a factor of the root of 2 from 1, and gives `(e, f)`.
///
/// Where the logarithm is infinite or NaN, so is `e`, and `f` is finite. `unusual` must hold unless `x` is a
/// positive normal number.
pub(super) fn split<'a>(x: Number<'a>, unusual: Number<'a>) -> (Number<'a>, Number<'a>) {
    let format = x.format();
    let [normal, offset] = rarely(unusual, [x, x.like(-0.0)], || {
        let is_small = x.lt(format.least_normal);
        let offset = x
            .unless(x.lt(f64::INFINITY), 0.0)
            .unless(is_small, -f64::from(format.fraction_bits))
            .unless(x.eq(0.0), f64::NEG_INFINITY)
            .unless(x.lt(0.0), f64::NAN);
        [x.unless(is_small, x * format.first_integer()), offset]
    });
    let distance = normal.bits() - x.like(FRAC_1_SQRT_2).bits();
    let exponent = distance.bitcast(x.ty().signed()) >> format.fraction_bits;
    let near_one = (normal.bits() - (exponent.bits() << format.fraction_bits)).bitcast(x.ty());
    (
        exponent.convert(Scalar::I32).convert(x.ty()) + offset,
        near_one - 1.0,
    )
}

pub(super) fn log(x: Number<'_>) -> Number<'_> {
    let (e, f) = split(x, is_unusual(x));
    e.fma(LN_2, f.polynomial(x.format().coefficients.log).fma(f * f, f))
}

/// `ln(1 + f)` times a constant that is given in two parts.
fn scaled_log1p(f: Number<'_>, [high, low]: [f64; 2]) -> Number<'_> {
    let rest = (f.polynomial(f.format().coefficients.log) * f).fma(high, low);
    f.fma(high, f * rest)
}

pub(super) fn log2(x: Number<'_>) -> Number<'_> {
    let (e, f) = split(x, is_unusual(x));
    e + scaled_log1p(f, x.format().coefficients.log2_e)
}

pub(super) fn log10(x: Number<'_>) -> Number<'_> {
    let coefficients = &x.format().coefficients;
    let (e, f) = split(x, is_unusual(x));
    let [high, low] = coefficients.log10_2;
    e.fma(high, e.fma(low, scaled_log1p(f, coefficients.log10_e)))
}

pub(super) fn log1p(x: Number<'_>) -> Number<'_> {
    let sum = x + 1.0;
    let unusual = is_unusual(sum);
    let (e, f) = split(sum, unusual);
    // What rounding took from the sum, times the slope of the logarithm.
    let correction = ((x - (sum - 1.0)) / sum).unless(unusual, 0.0);
    let rest = f.polynomial(x.format().coefficients.log).fma(f * f, correction);
    e.fma(LN_2, f + rest).unless(x.eq(0.0), x)
}

/// `ln(1 + usual)`, or `ln(2 x)` where `x` is so large that `usual` may have overflowed.
fn log1p_or_doubled<'a>(usual: Number<'a>, x: Number<'a>) -> Number<'a> {
    let is_huge = x.gt(1e18);
    log1p(usual.unless(is_huge, x)) + x.like(0.0).unless(is_huge, LN_2)
}

pub(super) fn asinh(x: Number<'_>) -> Number<'_> {
    let a = x.abs();
    let usual = a.fma(a / (a.fma(a, 1.0).sqrt() + 1.0), a);
    log1p_or_doubled(usual, a).times_sign_of(x)
}

pub(super) fn acosh(x: Number<'_>) -> Number<'_> {
    let excess = x - 1.0;
    let usual = excess + excess.fma(excess, excess * 2.0).sqrt();
    log1p_or_doubled(usual, x).unless(x.lt(1.0), f64::NAN)
}

pub(super) fn atanh(x: Number<'_>) -> Number<'_> {
    let a = x.abs();
    // This is `2a / (1 - a)`, with the quotient's rounding in the smaller term.
    let (twice, quotient) = (a * 2.0, a / (x.like(1.0) - a));
    (log1p(twice.fma(quotient, twice)) * 0.5)
        .unless(a.gt(1.0), f64::NAN)
        .times_sign_of(x)
}

//! Powers and the cube root.

use super::exponential::{Exponent, exp2, exp2_near_zero};
use super::logarithm::{is_unusual, log2, split};
use super::number::{Number, rarely};
use crate::{Builder, Value};

/// `x^y` by multiplication, if `y` is a constant for which that stays within the error bound of `pow`.
pub(crate) fn small_power(builder: &mut Builder, x: Value, y: Value) -> Option<Value> {
    let y = builder.constant_of(y).filter(|y| y.ty.is_float())?.as_f64();
    let exponent = (2..=5).find(|&exponent| f64::from(exponent) == y)?;
    let square = builder.mul(x, x);
    let even = if exponent >= 4 {
        builder.mul(square, square)
    } else {
        square
    };
    Some(if exponent % 2 == 1 {
        builder.mul(even, x)
    } else {
        even
    })
}

/// `log2(2^e (1 + f))` as a sum of two floats, whose second is at most a hundredth of the first.
///
/// With `s = f / (2 + f)`, the natural logarithm of `1 + f` is `2 atanh(s)`.
fn extended_log2<'a>(e: Number<'a>, f: Number<'a>) -> (Number<'a>, Number<'a>) {
    let coefficients = &f.format().coefficients;
    let [high, low] = coefficients.log2_e.map(|part| 2.0 * part);
    let inverse = f.like(1.0) / (f + 2.0);
    let s = f * inverse;
    let s_error = (-s).fma(f, s.fma(-2.0, f)) * inverse;
    let square = s * s;

    let leading = s.fma(high, e);
    let leading_error = s.fma(high, e - leading);
    let small = s_error.fma(square.fma(high, high), s.fma(low, leading_error));
    let series = square.polynomial(coefficients.atanh) * square;
    (leading, (s * (high + low)).fma(series, small))
}

pub(super) fn pow<'a>(x: Number<'a>, y: Number<'a>) -> Number<'a> {
    let unusual = is_unusual(x) | !y.abs().lt(f64::INFINITY);
    let (e, f) = split(x.abs(), unusual);
    let (leading, rest) = extended_log2(e, f);
    let high = leading + rest;
    let low = (leading - high) + rest;

    let exponent = Exponent::nearest(y, high, 0.0);
    let remainder = y.fma(low, y.fma(high, -exponent.whole));
    // Only the leading part is sure to be a number when `x` is zero or infinite.
    let (rough, extreme) = (y * leading, x.format().extreme_exponent());
    let magnitude = exponent
        .scale(exp2_near_zero(remainder))
        .unless(rough.gt(extreme), f64::INFINITY)
        .unless(rough.lt(-extreme), 0.0);

    let [result] = rarely(unusual, [magnitude], || {
        let is_whole = y.trunc().eq(y);
        let is_odd = is_whole & (y * 0.5).trunc().ne(y * 0.5);
        let magnitude = magnitude.unless(y.eq(0.0) | x.abs().eq(1.0), 1.0);
        let has_no_root = x.lt(0.0) & x.gt(f64::NEG_INFINITY) & !is_whole;
        [magnitude
            .unless(is_odd, magnitude.times_sign_of(x))
            .unless(has_no_root, f64::NAN)]
    });
    result
}

pub(super) fn cbrt(x: Number<'_>) -> Number<'_> {
    let a = x.abs();
    let guess = exp2(log2(a) * (1.0 / 3.0));
    let root = (a / (guess * guess) - guess).fma(1.0 / 3.0, guess);
    root.times_sign_of(x).unless(a.eq(0.0) | a.eq(f64::INFINITY), x)
}

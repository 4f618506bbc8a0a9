//! The inverse trigonometric functions.

use super::number::Number;

/// `turns * pi + x`, with the precision of two floats for pi.
fn plus_pi_times<'a>(turns: Number<'a>, x: Number<'a>) -> Number<'a> {
    let [high, low, _] = x.format().coefficients.pi;
    turns.fma(high, turns.fma(low, x))
}

/// Whether `|x|` is above a half, and then `asin(sqrt((1 - |x|) / 2))`, or else `asin |x|`.
fn reduced_asin(x: Number<'_>) -> (Number<'_>, Number<'_>) {
    let a = x.abs();
    let is_large = a.gt(0.5);
    let square = (a * a).unless(is_large, a.fma(-0.5, 0.5));
    let root = a.unless(is_large, square.sqrt());
    (
        is_large,
        square
            .polynomial(x.format().coefficients.asin)
            .fma(square * root, root),
    )
}

pub(super) fn asin(x: Number<'_>) -> Number<'_> {
    let (is_large, angle) = reduced_asin(x);
    angle
        .unless(is_large, plus_pi_times(x.like(0.5), angle * -2.0))
        .times_sign_of(x)
}

pub(super) fn acos(x: Number<'_>) -> Number<'_> {
    let (is_large, angle) = reduced_asin(x);
    let turns = x.like(0.5).unless(is_large, x.like(0.0).unless(x.lt(0.0), 1.0));
    plus_pi_times(turns, angle.times_sign_of(x) * x.like(-1.0).unless(is_large, 2.0))
}

/// The angle whose tangent is `ratio`, which is at most 1, or else its cotangent if `is_steep`.
fn first_quadrant<'a>(ratio: Number<'a>, is_steep: Number<'a>) -> Number<'a> {
    let angle = ratio.odd_polynomial(ratio.format().coefficients.atan);
    angle.unless(is_steep, plus_pi_times(ratio.like(0.5), -angle))
}

pub(super) fn atan(x: Number<'_>) -> Number<'_> {
    let a = x.abs();
    let is_steep = a.gt(1.0);
    first_quadrant(a.unless(is_steep, x.like(1.0) / a), is_steep).times_sign_of(x)
}

pub(super) fn atan2<'a>(y: Number<'a>, x: Number<'a>) -> Number<'a> {
    let (rise, run) = (y.abs(), x.abs());
    let is_steep = rise.gt(run);
    let ratio = rise.unless(is_steep, run) / run.unless(is_steep, rise);
    // Two zeros or two infinities have no quotient.
    let ratio = ratio.unless(rise.eq(run), x.like(1.0).unless(run.eq(0.0), 0.0));
    let angle = first_quadrant(ratio, is_steep);
    angle
        .unless(x.is_sign_negative(), plus_pi_times(x.like(1.0), -angle))
        .times_sign_of(y)
}

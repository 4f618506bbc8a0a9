//! Exact remainders: by pi for large angles, and by any float.

use super::coefficients::INVERSE_PI;
use super::number::{Number, rarely, repeat};
use crate::{BinaryOp, Constant, Scalar};

/// What an angle is reduced by.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Period {
    Pi,
    /// By pi, after adding half of it. The angle is not negative.
    PiFromQuarterTurn,
    HalfPi,
}

/// Payne and Hanek's reduction of an angle above 1: the remainder, and the parity of the count as a sign bit.
///
/// The significand is multiplied by just those bits of `1 / pi` that matter modulo 2, in words of its own size.
pub(super) fn reduce_exactly(x: Number<'_>, period: Period) -> [Number<'_>; 2] {
    let (format, ty, width) = (x.format(), x.ty(), x.ty().bits());
    let is_halved = period == Period::HalfPi;
    let magnitude = x.abs().bits();
    let hidden_bit = x.like(format.least_normal).bits();
    let significand = (magnitude & (hidden_bit - 1)) | hidden_bit;
    // The significand's last bit, times this bit of the table, is worth one period.
    let first_bit = (magnitude >> format.fraction_bits) + (63 + u32::from(is_halved))
        - (format.bias + format.fraction_bits);
    let [first, second, third] = inverse_pi_from(first_bit, format.bias + 65 - format.fraction_bits);

    let middle = significand * second;
    let low = middle + multiply_high(significand, third);
    let carry = low.lt(middle).convert(low.ty());
    let mut high = significand * first + multiply_high(significand, second) + carry;
    let half_period = high.like(1) << (width - 2);
    if period == Period::PiFromQuarterTurn {
        high = high + half_period;
    }
    let parity = (high + half_period) & (half_period << 1);

    // The signed fraction of a period is `(upper + lower / 2^width) / 2^width`.
    let upper = ((high << 1) | (low >> (width - 1))).bitcast(ty.signed());
    let unit = 0.5f64.powi(width as i32);
    let leading = upper.convert(ty);
    let rest = (low << 1)
        .convert(ty)
        .fma(unit, (upper - leading.convert(ty.signed())).convert(ty));
    let scale = if is_halved { unit / 2.0 } else { unit };
    let [pi_high, pi_low, _] = format.coefficients.pi.map(|part| x.like(part) * scale);
    let remainder = leading.fma(pi_high, leading.fma(pi_low, rest * pi_high));
    // An infinite angle makes a NaN here.
    [x.fma(0.0, remainder.times_sign_of(x)), parity]
}

/// Three words of [`INVERSE_PI`], from a bit that is at most `last_start`. Selects stand in for a table.
fn inverse_pi_from(start: Number<'_>, last_start: u32) -> [Number<'_>; 3] {
    let (ty, width) = (start.ty(), start.ty().bits());
    let word = |index: u32| {
        let bit = index * width;
        let bits = INVERSE_PI
            .get(bit as usize / 64)
            .map_or(0, |bits| bits >> (64 - width - bit % 64));
        Number::Known(Constant::from_bits(ty, bits))
    };
    let steps = (last_start / width).ilog2() + 1;
    let mut words: Vec<_> = (0..(1 << steps) + 3).map(word).collect();
    for distance in (0..steps).rev().map(|step| 1 << step) {
        let moves = (start & (distance * width)).ne(0);
        let pairs = words.iter().zip(&words[distance as usize..]);
        words = pairs.map(|(stays, moved)| stays.unless(moves, *moved)).collect();
    }
    // Shift counts wrap at the width, so the complement shifts by `width - 1 - start`.
    std::array::from_fn(|index| (words[index] << start) | ((words[index + 1] >> 1) >> !start))
}

/// The high word of the product of two unsigned words.
fn multiply_high<'a>(a: Number<'a>, b: Number<'a>) -> Number<'a> {
    if a.ty() == Scalar::U32 {
        return a.binary(BinaryOp::MulHigh, b);
    }
    let [(a_high, a_low), (b_high, b_low)] = [a, b].map(|word| (word >> 32, word & u32::MAX));
    let first = a_high * b_low + ((a_low * b_low) >> 32);
    let second = a_low * b_high + (first & u32::MAX);
    a_high * b_high + (first >> 32) + (second >> 32)
}

pub(super) fn fmod<'a>(x: Number<'a>, y: Number<'a>) -> Number<'a> {
    let (a, b) = (x.abs(), y.abs());
    let reach = x.format().first_integer() / 2.0;
    let [remainder] = rarely(a.gt(b * reach) & b.gt(0.0), [short_remainder(a, b)], || {
        // The divisor is scaled up to within reach of the dividend, then back down, dividing at each step.
        let [remainder, _] = repeat(
            [a, b],
            |[_, divisor]| divisor.ge(b),
            |[rest, divisor]| {
                let is_far = rest.gt(divisor * reach);
                let next = (divisor * reach.recip()).unless(is_far, divisor * reach);
                [short_remainder(rest, divisor).unless(is_far, rest), next]
            },
        );
        [remainder]
    });
    remainder.times_sign_of(x)
}

/// The remainder of two numbers that are not negative, whose quotient's whole part a float holds exactly.
fn short_remainder<'a>(a: Number<'a>, b: Number<'a>) -> Number<'a> {
    let rest = (a / b).trunc().fma(-b, a);
    // The quotient may have been rounded up to a whole number.
    rest.unless(rest.lt(0.0), rest + b).unless(a.lt(b), a)
}

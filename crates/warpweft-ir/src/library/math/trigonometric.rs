//! Sine, cosine and tangent.
//!
//! Sine and cosine reduce by pi and not by half of it, so that each is one polynomial and needs no select.

use std::f64::consts::FRAC_1_PI;

use super::number::{Number, rarely};
use super::reduction::{Period, reduce_exactly};
use crate::{Scalar, UnaryOp};

/// Up to here, three floats hold enough of pi.
const LARGEST_QUICK: f64 = 524_288.0;

/// Writes `x` as `n` periods and a remainder. Gives the remainder, and the parity of `n` as a sign bit.
fn reduce(x: Number<'_>, period: Period) -> [Number<'_>; 2] {
    let format = x.format();
    let rounder = format.rounder();
    let (sum, turns) = match period {
        Period::Pi => (x.fma(FRAC_1_PI, rounder), 1.0),
        Period::PiFromQuarterTurn => (x.fma(FRAC_1_PI, 0.5) + rounder, 1.0),
        Period::HalfPi => (x.fma(2.0 * FRAC_1_PI, rounder), 0.5),
    };
    let mut count = sum - rounder;
    if period == Period::PiFromQuarterTurn {
        count = count - 0.5;
    }
    let parts = format.coefficients.pi.iter();
    let remainder = parts.fold(x, |rest, &part| count.fma(x.like(-part) * turns, rest));
    let parity = sum.bits() << (x.ty().bits() - 1);
    rarely(x.abs().gt(LARGEST_QUICK), [remainder, parity], || {
        reduce_exactly(x, period)
    })
}

fn sine_of_reduced<'a>([remainder, parity]: [Number<'a>; 2]) -> Number<'a> {
    let format = remainder.format();
    // The addend is too small to matter, except that it rounds the square kindly at a quarter turn.
    let square = remainder.fma(remainder, 0.25 / format.first_integer());
    // Adding zero makes a zero cube positive, so that -0 gives -0.
    let cube = remainder.fma(square, 0.0);
    let mut sine = cube.fma(square.polynomial(format.coefficients.sin), remainder);
    // In `f32` the coefficients are chosen so that the peak is exactly 1. In `f64` it is levelled.
    if sine.ty() == Scalar::F64 {
        sine = sine.unless(sine.abs().gt(1.0 - f64::EPSILON), sine.unary(UnaryOp::RoundEven));
    }
    (sine.bits() ^ parity).bitcast(sine.ty())
}

pub(super) fn sin(x: Number<'_>) -> Number<'_> {
    sine_of_reduced(reduce(x, Period::Pi))
}

pub(super) fn cos(x: Number<'_>) -> Number<'_> {
    sine_of_reduced(reduce(x.abs(), Period::PiFromQuarterTurn))
}

pub(super) fn tan(x: Number<'_>) -> Number<'_> {
    let [remainder, parity] = reduce(x, Period::HalfPi);
    let tangent = remainder.odd_polynomial(x.format().coefficients.tan);
    tangent.unless(parity.ne(0), x.like(-1.0) / tangent)
}

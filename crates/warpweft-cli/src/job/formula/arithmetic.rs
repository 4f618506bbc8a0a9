//! What a formula's operators and functions do to numbers.

use std::cmp::Ordering;

use anyhow::{Context, Result, bail};
use warpweft::Number::{self, Float, Integer};

use crate::data::number::whole;

#[derive(Clone, Copy, Debug)]
pub enum Unary {
    Negate,
    Not,
    Abs,
    /// Gives an integer.
    Round(fn(f64) -> f64),
    Real(fn(f64) -> f64),
}

#[derive(Clone, Copy, Debug)]
pub enum Binary {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    Power,
    Min,
    Max,
    ShiftLeft,
    ShiftRight,
    /// On whole numbers.
    Bitwise(fn(i128, i128) -> i128),
    Logical(fn(bool, bool) -> bool),
    Compare(fn(Ordering) -> bool),
}

impl Unary {
    pub fn apply(self, number: Number) -> Result<Number> {
        match (self, number) {
            (Self::Negate, Integer(integer)) => exact(integer.checked_neg()),
            (Self::Negate, _) => real(-number.to_f64()),
            (Self::Not, _) => Ok((number.to_f64() == 0.0).into()),
            (Self::Abs, Integer(integer)) => exact(integer.checked_abs()),
            (Self::Abs, _) => real(number.to_f64().abs()),
            (Self::Round(_), Integer(_)) => Ok(number),
            (Self::Round(round), _) => whole(Float(round(number.to_f64()))).map(Integer),
            (Self::Real(function), _) => real(function(number.to_f64())),
        }
    }
}

impl Binary {
    pub fn apply(self, left: Number, right: Number) -> Result<Number> {
        let (x, y) = (left.to_f64(), right.to_f64());
        let integers = match (left, right) {
            (Integer(left), Integer(right)) => Some((left, right)),
            _ => None,
        };
        let order = integers.map_or(x.partial_cmp(&y), |(a, b)| Some(a.cmp(&b)));
        let order = order.context("nan is not a finite number")?;
        let shift = || {
            let bits = whole(right)?.try_into().ok().filter(|&bits: &u32| bits < 127);
            bits.with_context(|| format!("a shift is by 0 to 126 bits, not {right}"))
        };
        match (self, integers) {
            (Self::Divide | Self::Remainder, _) if y == 0.0 => bail!("division by zero"),
            (Self::Add, Some((a, b))) => exact(a.checked_add(b)),
            (Self::Add, None) => real(x + y),
            (Self::Subtract, Some((a, b))) => exact(a.checked_sub(b)),
            (Self::Subtract, None) => real(x - y),
            (Self::Multiply, Some((a, b))) => exact(a.checked_mul(b)),
            (Self::Multiply, None) => real(x * y),
            (Self::Divide, Some((a, b))) if a.checked_rem(b) == Some(0) => exact(a.checked_div(b)),
            (Self::Divide, _) => real(x / y),
            (Self::Remainder, Some((a, b))) => exact(a.checked_rem(b)),
            (Self::Remainder, None) => real(x % y),
            (Self::Power, Some((a, b @ 0..128))) => exact(a.checked_pow(b as u32)),
            (Self::Power, _) => real(x.powf(y)),
            (Self::Min, _) => Ok(if order.is_le() { left } else { right }),
            (Self::Max, _) => Ok(if order.is_ge() { left } else { right }),
            (Self::ShiftLeft, _) => exact(whole(left)?.checked_mul(1 << shift()?)),
            (Self::ShiftRight, _) => Ok(Integer(whole(left)? >> shift()?)),
            (Self::Bitwise(combine), _) => Ok(Integer(combine(whole(left)?, whole(right)?))),
            (Self::Logical(combine), _) => Ok(combine(x != 0.0, y != 0.0).into()),
            (Self::Compare(holds), _) => Ok(holds(order).into()),
        }
    }
}

fn exact(integer: Option<i128>) -> Result<Number> {
    integer.map(Integer).context("the result is too large")
}

fn real(float: f64) -> Result<Number> {
    if !float.is_finite() {
        bail!("the result is not a finite number");
    }
    Ok(Float(float))
}

//! Whether a number is near enough to the expected one.

use anyhow::{Result, bail};
use warpweft::Number;

use super::samples::Pair;
use crate::data::element::Member;
use crate::data::number::Class;
use crate::job::Tolerance;

/// A tolerance as it applies to one scalar of an element.
#[derive(Clone, Copy)]
pub struct Rule<'a> {
    pub member: &'a Member,
    tolerance: Tolerance,
    /// Whether neighbouring values are 1 apart.
    is_discrete: bool,
}

impl<'a> Rule<'a> {
    /// One for each scalar.
    pub fn all(pair: &'a Pair, given: Tolerance) -> Result<Vec<Self>> {
        let members = &pair.element.members;
        let has_floats = pair.full_scale.is_none() && members.iter().any(|it| it.storage.is_float());
        let mut tolerance = given;
        if given.is_one_number && !has_floats {
            tolerance.relative = 0.0;
        }
        if tolerance.relative >= 1.0 {
            bail!(
                "a relative tolerance of {} would let zero pass: write `{{ absolute = {0} }}`",
                given.relative
            );
        }
        if let Some(scale) = pair.full_scale.filter(|_| given.absolute < 1.0) {
            tolerance.absolute *= scale;
        }
        let rule = |member: &'a Member| {
            // Beside floats, an integer is an index or a count.
            let is_exact = member.storage.class == Class::Bool || (has_floats && !member.storage.is_float());
            let tolerance = if is_exact { Tolerance::default() } else { tolerance };
            Self {
                member,
                tolerance,
                is_discrete: !has_floats || is_exact,
            }
        };
        Ok(members.iter().map(rule).collect())
    }

    pub fn is_exact(&self) -> bool {
        let Tolerance {
            absolute,
            relative,
            ulps,
            ..
        } = self.tolerance;
        (absolute, relative, ulps) == (0.0, 0.0, 0)
    }

    pub fn number(&self, element: &[u8]) -> Number {
        self.member.storage.load(&element[self.member.offset..])
    }

    /// By how much the scalar of an element is off, unless it passes. It is infinite for a NaN.
    pub fn error(&self, actual: &[u8], expected: &[u8]) -> Option<f64> {
        let (own, other) = (self.number(actual), self.number(expected));
        let (got, wanted) = (own.to_f64(), other.to_f64());
        if own == other || (self.tolerance.equal_nan && got.is_nan() && wanted.is_nan()) {
            return None;
        } else if !got.is_finite() || !wanted.is_finite() {
            return Some(f64::INFINITY);
        }
        let distance = match (own, other) {
            (Number::Integer(own), Number::Integer(other)) => own.abs_diff(other) as f64,
            _ => (got - wanted).abs(),
        };
        let steps = match self.is_discrete {
            true => distance as u128,
            false => self.rank(actual).abs_diff(self.rank(expected)),
        };
        let Tolerance {
            absolute,
            relative,
            ulps,
            ..
        } = self.tolerance;
        (distance > absolute + relative * wanted.abs() && steps > ulps.into()).then_some(distance)
    }

    /// The scalar's place among all the values of its type. Both zeros have one, and all NaNs the last.
    pub fn rank(&self, element: &[u8]) -> i128 {
        let Member { storage, offset, .. } = *self.member;
        match self.number(element) {
            Number::Integer(integer) => integer,
            float if float.to_f64().is_nan() => i128::MAX,
            float => {
                let mut word = [0; 16];
                word[..storage.size].copy_from_slice(&element[offset..][..storage.size]);
                let magnitude = i128::from_le_bytes(word) & ((1 << (8 * storage.size - 1)) - 1);
                if float.to_f64() < 0.0 {
                    -magnitude
                } else {
                    magnitude
                }
            }
        }
    }
}

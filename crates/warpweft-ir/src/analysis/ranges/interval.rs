//! Interval arithmetic on the IR's integers.

use crate::{BinaryOp, CompareOp, Scalar};

/// The integers from `low` to `high`, both included.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Interval {
    pub low: i128,
    pub high: i128,
}

impl Interval {
    pub fn new(low: i128, high: i128) -> Self {
        Self { low, high }
    }

    pub fn of_type(ty: Scalar) -> Self {
        let (low, high) = ty.range();
        Self { low, high }
    }

    pub fn fits(self, ty: Scalar) -> bool {
        self.union(Self::of_type(ty)) == Self::of_type(ty)
    }

    /// The numbers that these become in `ty`, unless only some of them wrap. `x - 1` is `x + MAX` in the IR.
    pub fn wrapped(self, ty: Scalar) -> Option<Self> {
        let turns = self.low.checked_sub(ty.range().0)? >> ty.bits();
        let [low, high] = [self.low, self.high].map(|end| end.checked_sub(turns << ty.bits()));
        Some(Self::new(low?, high?)).filter(|wrapped| wrapped.fits(ty))
    }

    pub fn union(self, other: Self) -> Self {
        Self::new(self.low.min(other.low), self.high.max(other.high))
    }

    fn single(self) -> Option<i128> {
        (self.low == self.high).then_some(self.low)
    }

    /// What `op` gives before it wraps, if anything is known.
    pub fn apply(op: BinaryOp, ty: Scalar, a: Self, b: Self) -> Option<Self> {
        let shift = || b.single().map(|count| count.rem_euclid(ty.bits().into()));
        let is_natural = a.low >= 0 && b.low >= 0;
        Some(match op {
            BinaryOp::Add => Self::new(a.low + b.low, a.high + b.high),
            BinaryOp::Sub => Self::new(a.low - b.high, a.high - b.low),
            BinaryOp::Mul => a.times(b)?,
            BinaryOp::Shl if b.low >= 0 && b.high < ty.bits().into() => {
                a.times(Self::new(1 << b.low, 1 << b.high))?
            }
            BinaryOp::Shl => a.times(Self::new(1 << shift()?, 1 << shift()?))?,
            BinaryOp::Shr => match shift() {
                Some(count) => Self::new(a.low >> count, a.high >> count),
                None => a.union(Self::new(0, 0)),
            },
            BinaryOp::Div if b.low > 0 => {
                Self::new(a.low / b.low, a.high / b.low).union(Self::new(a.low / b.high, a.high / b.high))
            }
            BinaryOp::Rem if b.low > 0 => Self::new(a.low.clamp(1 - b.high, 0), a.high.clamp(0, b.high - 1)),
            BinaryOp::And => Self::new(
                0,
                [a, b]
                    .iter()
                    .filter(|side| side.low >= 0)
                    .map(|side| side.high)
                    .min()?,
            ),
            BinaryOp::Or | BinaryOp::Xor if is_natural => Self::new(
                0,
                (a.high.max(b.high) as u128 + 1).next_power_of_two() as i128 - 1,
            ),
            BinaryOp::Min => Self::new(a.low.min(b.low), a.high.min(b.high)),
            BinaryOp::Max => Self::new(a.low.max(b.low), a.high.max(b.high)),
            _ => return None,
        })
    }

    fn times(self, other: Self) -> Option<Self> {
        let scaled = |factor: i128| {
            let (first, second) = (self.low.checked_mul(factor)?, self.high.checked_mul(factor)?);
            Some(Self::new(first.min(second), first.max(second)))
        };
        Some(scaled(other.low)?.union(scaled(other.high)?))
    }

    /// The outcome of a comparison, if it is the same throughout.
    pub fn compare(op: CompareOp, a: Self, b: Self) -> Option<bool> {
        let decide = |always: bool, never: bool| {
            if always {
                Some(true)
            } else {
                never.then_some(false)
            }
        };
        match op {
            CompareOp::Lt => decide(a.high < b.low, a.low >= b.high),
            CompareOp::Le => decide(a.high <= b.low, a.low > b.high),
            CompareOp::Eq => decide(a.single().is_some() && a == b, a.high < b.low || b.high < a.low),
            CompareOp::Ne => Self::compare(CompareOp::Eq, a, b).map(|equal| !equal),
        }
    }
}

//! Bounds for callables and kernels that are generic over numbers.

use std::fmt::Debug;
use std::ops::{Add, AddAssign, BitAnd, BitOr, BitXor, Div, DivAssign, Mul, MulAssign, Rem, Sub, SubAssign};

use warpweft_macros::callable;

use crate::data::GpuData;

/// A primitive integer or float, with the operators and comparisons that all of them have.
///
/// It is implemented by warpweft alone, and may gain items.
#[callable]
pub trait Numeric:
    GpuData
    + Debug
    + Default
    + PartialOrd
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + Rem<Output = Self>
    + AddAssign
    + SubAssign
    + MulAssign
    + DivAssign
    + sealed::Sealed
{
    /// 0.
    const ZERO: Self;
    /// 1.
    const ONE: Self;
    /// The least value, which for a float is minus infinity.
    const LEAST: Self;
    /// The greatest value, which for a float is infinity.
    const GREATEST: Self;

    /// `self + other`, which wraps on the host as it does in a kernel.
    fn plus(self, other: Self) -> Self;

    /// `self - other`, which wraps on the host as it does in a kernel.
    fn minus(self, other: Self) -> Self;

    /// The type's own `min`.
    fn lesser(self, other: Self) -> Self;

    /// The type's own `max`.
    fn greater(self, other: Self) -> Self;
}

/// A primitive integer.
#[callable]
pub trait Integer: Numeric + BitAnd<Output = Self> + BitOr<Output = Self> + BitXor<Output = Self> {}

mod sealed {
    pub trait Sealed {}
}

macro_rules! numbers {
    ($($ty:ident)*: $least:ident $greatest:ident, |$a:ident, $b:ident| $plus:expr, $minus:expr) => {$(
        impl sealed::Sealed for $ty {}

        #[callable]
        impl Numeric for $ty {
            const ZERO: Self = 0 as Self;
            const ONE: Self = 1 as Self;
            const LEAST: Self = Self::$least;
            const GREATEST: Self = Self::$greatest;

            fn plus(self, $b: Self) -> Self {
                let $a = self;
                $plus
            }

            fn minus(self, $b: Self) -> Self {
                let $a = self;
                $minus
            }

            fn lesser(self, other: Self) -> Self {
                self.min(other)
            }

            fn greater(self, other: Self) -> Self {
                self.max(other)
            }
        }
    )*};
}

macro_rules! integers {
    ($($ty:ident)*) => {
        numbers!($($ty)*: MIN MAX, |a, b| a.wrapping_add(b), a.wrapping_sub(b));
        $(impl Integer for $ty {})*
    };
}

integers!(i8 u8 i16 u16 i32 u32 i64 u64 isize usize);
numbers!(f32 f64: NEG_INFINITY INFINITY, |a, b| a + b, a - b);

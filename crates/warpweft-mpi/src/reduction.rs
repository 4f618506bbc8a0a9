//! How the values of all ranks are combined.

use mpi::collective::SystemOperation;

/// How an all-reduce combines two values.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Reduction {
    /// Their sum.
    Sum,
    /// Their product.
    Product,
    /// The lesser.
    Min,
    /// The greater.
    Max,
}

impl Reduction {
    pub(crate) fn operation(self) -> SystemOperation {
        match self {
            Self::Sum => SystemOperation::sum(),
            Self::Product => SystemOperation::product(),
            Self::Min => SystemOperation::min(),
            Self::Max => SystemOperation::max(),
        }
    }
}

mod sealed {
    pub trait Sealed: mpi::traits::Equivalence + Copy {}
}

/// A type that an all-reduce can combine: a 32- or 64-bit integer or float.
pub trait Reducible: sealed::Sealed {}

macro_rules! reducible {
    ($($ty:ty),*) => {$(
        impl sealed::Sealed for $ty {}
        impl Reducible for $ty {}
    )*};
}

reducible!(i32, u32, i64, u64, f32, f64);

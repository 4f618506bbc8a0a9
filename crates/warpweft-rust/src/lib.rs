//! The types and lowering behind warpweft's Rust kernel language.
//!
//! Internal to `warpweft`, which is the only stable API.

// What the macros generate names `::warpweft`, in this crate too.
extern crate self as warpweft;

pub mod data;

pub use data::{DataError, GpuData};
pub use warpweft_macros::GpuStruct;

/// What the macros' output refers to.
#[doc(hidden)]
pub mod __private {
    pub use crate::data::{
        DataError, Footprint, GpuData, KernelType, KernelValue, Placement, Position, Type, family,
    };
}

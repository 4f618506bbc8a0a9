//! HLSL and Metal source to warpweft IR.
//!
//! Internal to `warpweft`, which is the only stable API.

pub mod diagnostic;
pub mod limits;
pub mod source;
pub mod syntax;

//! The builtins that the languages share, each written once as a method of [`Builder`](crate::Builder).
//!
//! They have a shader's meaning and fuse their multiply-adds. Where languages differ there is a method for
//! each variant, and the front end picks.

mod geometry;
pub mod math;
mod matrix;
mod scalar;

pub use matrix::Matrix;

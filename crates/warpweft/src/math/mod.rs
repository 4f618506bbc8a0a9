//! What shader languages have and glam lacks. All of it is callable, and works on the host too.

mod functions;
mod matrix;

pub use functions::ShaderMath;
pub use matrix::{Mat2x3, Mat2x4, Mat3x2, Mat3x4, Mat4x2, Mat4x3, Matrix};

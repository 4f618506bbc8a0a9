//! What shaders and simulations need, and glam lacks. All of it is callable, and works on the host too.

mod decompose;
mod functions;
mod jacobi;
mod matrix;
mod subgroup_matrix;

pub use decompose::{Decompose, Polar, Svd, SymmetricEigen};
pub use functions::ShaderMath;
pub use matrix::{Mat2x3, Mat2x4, Mat3x2, Mat3x4, Mat4x2, Mat4x3, Matrix};
pub use subgroup_matrix::{MatrixElement, SubgroupMatrix};

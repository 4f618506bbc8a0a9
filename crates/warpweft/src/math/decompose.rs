//! The singular value, polar and symmetric eigenvalue decompositions of 2×2 and 3×3 matrices.
//!
//! The factors are found as constants, and are then given the derivatives of the exact decomposition. Those of the
//! iteration would be costly, and infinite wherever two values are equal.

use super::jacobi::{svd2, svd3};
use crate::GpuData;
use crate::derivatives::{detach, with_derivative};
use crate::prelude::*;

/// Two singular values count as equal if they differ by less than this share of the greatest.
const TIE: f32 = 1e-5;

/// A matrix as `u * from_diagonal(sigma) * v.transpose()`.
///
/// `u` and `v` are rotations, as simulations need them. So the last singular value has the determinant's sign.
#[derive(Clone, Copy, Debug, PartialEq, GpuStruct)]
pub struct Svd<M, V> {
    /// The left singular vectors, as columns.
    pub u: M,
    /// The singular values, by falling magnitude.
    pub sigma: V,
    /// The right singular vectors, as columns.
    pub v: M,
}

/// A matrix as `rotation * stretch`.
#[derive(Clone, Copy, Debug, PartialEq, GpuStruct)]
pub struct Polar<M> {
    /// The rotation that is nearest to the matrix. It is never a reflection.
    pub rotation: M,
    /// A symmetric matrix.
    pub stretch: M,
}

/// A symmetric matrix as `vectors * from_diagonal(values) * vectors.transpose()`.
#[derive(Clone, Copy, Debug, PartialEq, GpuStruct)]
pub struct SymmetricEigen<M, V> {
    /// The eigenvalues, from the greatest to the least.
    pub values: V,
    /// The eigenvectors, as the columns of a rotation.
    pub vectors: M,
}

/// The decompositions of `Mat2`, whose `V` is `Vec2`, and of `Mat3`, whose `V` is `Vec3`.
///
/// Their derivatives are finite. Where two values are equal, the vectors have none: they then count as not turning
/// within the plane that they share. [`polar`](Self::polar) and [`map_singular_values`](Self::map_singular_values)
/// have exact derivatives there too.
///
/// It is implemented by warpweft alone, and may gain items.
#[callable]
pub trait Decompose<V>: GpuData + sealed::Sealed {
    /// The singular value decomposition.
    fn svd(self) -> Svd<Self, V>;

    /// The polar decomposition.
    fn polar(self) -> Polar<Self>;

    /// The eigenvalues and eigenvectors of the mean of the matrix and its transpose.
    fn symmetric_eigen(self) -> SymmetricEigen<Self, V>;

    /// The matrix with the same singular vectors, and `function` of each singular value.
    #[must_use]
    fn map_singular_values(self, function: impl Fn(f32) -> f32) -> Self;
}

mod sealed {
    pub trait Sealed {}
}

/// One over `value`, or 0 if it is within rounding of zero beside `scale`.
#[callable]
fn reciprocal(value: f32, scale: f32) -> f32 {
    if value.abs() > (TIE * scale).max(1e-30) {
        1.0 / value
    } else {
        0.0
    }
}

/// For singular values `i` and `j`, and a change of the matrix by `ij` and `ji` between their vectors: the angles by
/// which `u` and `v` turn in that plane.
#[callable]
fn turns(ij: f32, ji: f32, i: f32, j: f32, scale: f32) -> Vec2 {
    let together = 0.5 * (ij + ji) * reciprocal(j - i, scale);
    let apart = 0.5 * (ij - ji) * reciprocal(j + i, scale);
    vec2(together + apart, together - apart)
}

/// Takes the dimension's own decomposition, and the pairs of its axes.
macro_rules! implement {
    ($matrix:ident, $vector:ident, $constant_svd:ident, $planes:expr) => {
        impl sealed::Sealed for $matrix {}

        #[callable]
        impl Decompose<$vector> for $matrix {
            fn svd(self) -> Svd<Self, $vector> {
                let Svd { u, sigma, v } = $constant_svd(detach(self));
                // Only its derivative is used.
                let change = u.transpose() * self * v;
                let entries = change.to_cols_array_2d();
                let [mut u_turn, mut v_turn] = [Self::ZERO.to_cols_array_2d(); 2];
                for (i, j) in $planes {
                    let turn = turns(entries[j][i], entries[i][j], sigma[i], sigma[j], sigma.x);
                    (u_turn[j][i], u_turn[i][j]) = (turn.x, -turn.x);
                    (v_turn[j][i], v_turn[i][j]) = (turn.y, -turn.y);
                }
                Svd {
                    u: with_derivative(u, u * Self::from_cols_array_2d(&u_turn)),
                    sigma: with_derivative(sigma, change.diagonal()),
                    v: with_derivative(v, v * Self::from_cols_array_2d(&v_turn)),
                }
            }

            fn polar(self) -> Polar<Self> {
                let Svd { u, sigma, v } = $constant_svd(detach(self));
                let entries = (u.transpose() * self * v).to_cols_array_2d();
                let mut turn = Self::ZERO.to_cols_array_2d();
                for (i, j) in $planes {
                    let angle = (entries[j][i] - entries[i][j]) * reciprocal(sigma[i] + sigma[j], sigma.x);
                    (turn[j][i], turn[i][j]) = (angle, -angle);
                }
                let change = u * Self::from_cols_array_2d(&turn) * v.transpose();
                let rotation = with_derivative(u * v.transpose(), change);
                let stretch = rotation.transpose() * self;
                Polar {
                    rotation,
                    stretch: 0.5 * stretch + 0.5 * stretch.transpose(),
                }
            }

            fn symmetric_eigen(self) -> SymmetricEigen<Self, $vector> {
                let matrix = 0.5 * self + 0.5 * self.transpose();
                // Once every eigenvalue is positive, they are the singular values.
                let shift = detach((matrix.abs() * $vector::ONE).max_element());
                let vectors = (matrix + Self::from_diagonal($vector::splat(1.5 * shift)))
                    .svd()
                    .v;
                let values = (vectors.transpose() * matrix * vectors).diagonal();
                let mut falling = values;
                for (i, j) in $planes {
                    if falling[j] > falling[i] {
                        falling[j] = falling[i];
                    }
                }
                SymmetricEigen {
                    values: with_derivative(falling, values),
                    vectors,
                }
            }

            fn map_singular_values(self, function: impl Fn(f32) -> f32) -> Self {
                let Svd { u, sigma, v } = $constant_svd(detach(self));
                let change = u.transpose() * self * v;
                let mapped = with_derivative(sigma, change.diagonal()).map(|value| function(value));
                let (entries, fixed) = (change.to_cols_array_2d(), detach(mapped));
                let mut middle = Self::from_diagonal(mapped).to_cols_array_2d();
                for (i, j) in $planes {
                    let (ij, ji) = (entries[j][i], entries[i][j]);
                    // The slope of a chord of the function, which for equal values is the function's own.
                    let chord = |rise: f32, run: f32, change: f32| match reciprocal(run, 100.0 * sigma.x) {
                        0.0 => {
                            // The difference leaves out the derivatives of what the function has captured.
                            let between = sigma[i] - 0.5 * run;
                            function(with_derivative(between, change)) - function(between)
                        }
                        inverse => rise * inverse * change,
                    };
                    let even = chord(fixed[i] - fixed[j], sigma[i] - sigma[j], 0.5 * (ij + ji));
                    let odd =
                        0.5 * (ij - ji) * (fixed[i] + fixed[j]) * reciprocal(sigma[i] + sigma[j], sigma.x);
                    (middle[j][i], middle[i][j]) = (even + odd, even - odd);
                }
                with_derivative(
                    u.mul_diagonal_scale(fixed) * v.transpose(),
                    u * Self::from_cols_array_2d(&middle) * v.transpose(),
                )
            }
        }
    };
}

implement!(Mat2, Vec2, svd2, [(0_usize, 1_usize)]);
implement!(Mat3, Vec3, svd3, [(0_usize, 1_usize), (0, 2), (1, 2)]);

//! Matrices that need not be square.

use std::array::from_fn;
use std::ops::{Add, Mul, Sub};

use glam::{Mat2, Mat3, Mat4, Vec2, Vec3, Vec4};

use crate::{GpuStruct, callable};

/// A matrix of `f32` with `C` columns and `R` rows, stored column by column as glam's are.
///
/// It multiplies numbers, other matrices and glam's vectors. A square one converts to and from glam's.
#[callable]
#[derive(Clone, Copy, Debug, PartialEq, GpuStruct)]
#[repr(transparent)]
pub struct Matrix<const C: usize, const R: usize> {
    /// The elements, as `columns[column][row]`.
    pub columns: [[f32; R]; C],
}

/// Two columns and three rows.
pub type Mat2x3 = Matrix<2, 3>;
/// Two columns and four rows.
pub type Mat2x4 = Matrix<2, 4>;
/// Three columns and two rows.
pub type Mat3x2 = Matrix<3, 2>;
/// Three columns and four rows.
pub type Mat3x4 = Matrix<3, 4>;
/// Four columns and two rows.
pub type Mat4x2 = Matrix<4, 2>;
/// Four columns and three rows.
pub type Mat4x3 = Matrix<4, 3>;

#[callable]
impl<const C: usize, const R: usize> Matrix<C, R> {
    /// All zeros.
    pub const ZERO: Self = Self {
        columns: [[0.0; R]; C],
    };

    /// The matrix with these columns, which are vectors or arrays.
    pub fn from_cols<V: Copy>(columns: [V; C]) -> Self
    where
        [f32; R]: From<V>,
    {
        Self {
            columns: columns.map(|column| column.into()),
        }
    }

    /// The matrix whose elements `element` gives for a column and a row.
    pub fn from_fn(element: impl Fn(usize, usize) -> f32) -> Self {
        Self {
            columns: from_fn(|column| from_fn(|row| element(column, row))),
        }
    }

    /// The matrix with columns and rows exchanged.
    pub fn transpose(&self) -> Matrix<R, C> {
        Matrix {
            columns: from_fn(|row| from_fn(|column| self.columns[column][row])),
        }
    }

    /// The product with a column.
    pub fn mul_array(&self, weights: [f32; C]) -> [f32; R] {
        from_fn(|row| {
            (0..C)
                .map(|column| self.columns[column][row] * weights[column])
                .sum()
        })
    }
}

#[callable]
impl<const C: usize, const R: usize> Add for Matrix<C, R> {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self::from_fn(|column, row| self.columns[column][row] + other.columns[column][row])
    }
}

#[callable]
impl<const C: usize, const R: usize> Sub for Matrix<C, R> {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self::from_fn(|column, row| self.columns[column][row] - other.columns[column][row])
    }
}

#[callable]
impl<const C: usize, const R: usize> Mul<f32> for Matrix<C, R> {
    type Output = Self;

    fn mul(self, factor: f32) -> Self {
        Self::from_fn(|column, row| self.columns[column][row] * factor)
    }
}

#[callable]
impl<const C: usize, const R: usize, const K: usize> Mul<Matrix<K, C>> for Matrix<C, R> {
    type Output = Matrix<K, R>;

    fn mul(self, other: Matrix<K, C>) -> Matrix<K, R> {
        Matrix {
            columns: other.columns.map(|column| self.mul_array(column)),
        }
    }
}

macro_rules! with_glam {
    ($($columns:literal $vector:ident $square:ident;)*) => {$(
        with_glam!(@products $columns $vector: 2 Vec2, 3 Vec3, 4 Vec4);

        #[callable]
        impl From<$square> for Matrix<$columns, $columns> {
            fn from(square: $square) -> Self {
                Self { columns: square.to_cols_array_2d() }
            }
        }

        #[callable]
        impl From<Matrix<$columns, $columns>> for $square {
            fn from(square: Matrix<$columns, $columns>) -> Self {
                Self::from_cols_array_2d(&square.columns)
            }
        }
    )*};
    (@products $columns:literal $vector:ident: $($rows:literal $product:ident),*) => {$(
        #[callable]
        impl Mul<$vector> for Matrix<$columns, $rows> {
            type Output = $product;

            fn mul(self, vector: $vector) -> $product {
                $product::from_array(self.mul_array(vector.to_array()))
            }
        }
    )*};
}

with_glam! {
    2 Vec2 Mat2;
    3 Vec3 Mat3;
    4 Vec4 Mat4;
}

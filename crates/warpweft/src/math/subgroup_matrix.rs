//! The matrix that a subgroup multiplies as one: Metal's `simdgroup_matrix`.

use std::ops::Mul;

use half::{bf16, f16};

use crate::{GpuData, GpuStruct, callable, subgroup};

/// What a [`SubgroupMatrix`] can hold: `f16`, `bf16` or `f32`.
#[callable]
pub trait MatrixElement: GpuData + sealed::Sealed {
    /// The same number as an `f32`.
    fn widened(self) -> f32;

    /// The nearest number of this type.
    fn nearest(value: f32) -> Self;
}

mod sealed {
    pub trait Sealed {}

    impl Sealed for half::f16 {}
    impl Sealed for half::bf16 {}
    impl Sealed for f32 {}
}

#[callable]
impl MatrixElement for f16 {
    fn widened(self) -> f32 {
        self.to_f32()
    }

    fn nearest(value: f32) -> Self {
        f16::from_f32(value)
    }
}

#[callable]
impl MatrixElement for bf16 {
    fn widened(self) -> f32 {
        self.to_f32()
    }

    fn nearest(value: f32) -> Self {
        bf16::from_f32(value)
    }
}

#[callable]
impl MatrixElement for f32 {
    fn widened(self) -> f32 {
        self
    }

    fn nearest(value: f32) -> Self {
        value
    }
}

/// An 8×8 matrix that the 32 threads of a subgroup hold between them. With fast math, `cuda` multiplies such
/// matrices on its tensor cores.
///
/// All 32 threads must come to each product and each store. A kernel that uses the type has subgroups of 32 on every
/// device. On the host there is only the first thread, and the others hold zeros.
#[derive(Clone, Copy, Debug, PartialEq, GpuStruct)]
pub struct SubgroupMatrix<T: MatrixElement> {
    /// This thread's two neighbours in a row, which start at [`place`](Self::place).
    pub elements: [T; 2],
}

#[callable]
impl<T: MatrixElement> SubgroupMatrix<T> {
    /// The row of this thread's elements, and the column of the first.
    ///
    /// The threads of one row are those whose lanes differ only by 1 and by 8, as in `subgroup::lane() ^ 8`.
    pub fn place() -> (usize, usize) {
        let [row, column] = subgroup::matrix_place();
        (row as usize, column as usize)
    }

    /// The matrix whose element in each row and column is what `element` gives for them.
    pub fn from_fn(element: impl Fn(usize, usize) -> T) -> Self {
        let (row, column) = Self::place();
        Self {
            elements: [element(row, column), element(row, column + 1)],
        }
    }

    /// `value` in every place.
    pub fn splat(value: T) -> Self {
        Self { elements: [value; 2] }
    }

    /// `value` on the diagonal, and zero elsewhere.
    pub fn diagonal(value: T) -> Self {
        Self::from_fn(|row, column| if row == column { value } else { T::nearest(0.0) })
    }

    /// Reads the block at the start of `source`, whose rows are `stride` elements apart.
    ///
    /// # Panics
    ///
    /// If the block ends past the slice, as do the other loads and stores.
    pub fn load(source: &[T], stride: usize) -> Self {
        Self::from_fn(|row, column| source[row * stride + column])
    }

    /// Reads the transpose of that block.
    pub fn load_transposed(source: &[T], stride: usize) -> Self {
        Self::from_fn(|row, column| source[column * stride + row])
    }

    /// Writes the block at the start of `target`, whose rows are `stride` elements apart.
    pub fn store(self, target: &mut [T], stride: usize) {
        self.store_by(target, stride, 1);
    }

    /// Writes the transpose to that block.
    pub fn store_transposed(self, target: &mut [T], stride: usize) {
        self.store_by(target, 1, stride);
    }

    /// The subgroup writes as one, so none of its other accesses races with this.
    fn store_by(self, target: &mut [T], down: usize, across: usize) {
        let (row, column) = Self::place();
        subgroup::barrier();
        target[row * down + column * across] = self.elements[0];
        target[row * down + (column + 1) * across] = self.elements[1];
        subgroup::barrier();
    }

    /// Applies a function to each element.
    pub fn map<U: MatrixElement>(self, function: impl Fn(T) -> U) -> SubgroupMatrix<U> {
        SubgroupMatrix {
            elements: [function(self.elements[0]), function(self.elements[1])],
        }
    }

    /// `self * right + sum`, in any mix of types. Each element takes eight multiply-adds of `f32`s, in order, and is
    /// then rounded to the type of `sum`.
    #[must_use]
    pub fn mul_add<R: MatrixElement, S: MatrixElement>(
        self,
        right: SubgroupMatrix<R>,
        sum: SubgroupMatrix<S>,
    ) -> SubgroupMatrix<S> {
        let elements = subgroup::multiply_matrices(self.widened(), right.widened(), sum.widened());
        SubgroupMatrix { elements }.map(|element| S::nearest(element))
    }

    fn widened(self) -> [f32; 2] {
        self.map(|element| element.widened()).elements
    }
}

#[callable]
impl<T: MatrixElement> Mul for SubgroupMatrix<T> {
    type Output = Self;

    fn mul(self, right: Self) -> Self {
        self.mul_add(right, Self::splat(T::nearest(0.0)))
    }
}

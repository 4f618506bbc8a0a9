//! A step that turns each input into another value as it is read, so that the values need no buffer.

use super::{check_lengths, held};
use crate::glam::{DVec2, DVec3, DVec4};
use crate::prelude::*;
use crate::{GpuData, Numeric, Result};

/// A function from `T` to `U`, which an algorithm applies to each input.
///
/// Implement it with `#[callable]`, on a type that derives [`GpuStruct`]. Its fields are the function's parameters.
#[callable]
pub trait Map<T, U>: GpuData {
    /// The result for one input.
    fn apply(self, input: T) -> U;
}

/// The product of a pair of numbers, or the dot product of a pair of vectors of `f32` or `f64`.
#[derive(Clone, Copy, Debug, GpuStruct)]
pub struct Product;

#[callable]
impl<T: Numeric> Map<(T, T), T> for Product {
    fn apply(self, input: (T, T)) -> T {
        input.0 * input.1
    }
}

macro_rules! dot_products {
    ($number:ty: $($vector:ty),*) => {$(
        #[callable]
        impl Map<($vector, $vector), $number> for Product {
            fn apply(self, input: ($vector, $vector)) -> $number {
                input.0.dot(input.1)
            }
        }
    )*};
}

dot_products!(f32: Vec2, Vec3, Vec4);
dot_products!(f64: DVec2, DVec3, DVec4);

#[derive(Clone, Copy, GpuStruct)]
pub struct Same;

#[callable]
impl<T: GpuData> Map<T, T> for Same {
    fn apply(self, input: T) -> T {
        input
    }
}

/// What a [`Map`] is applied to: a `&Buffer<T>`, or for `T = (A, B)` the equally long `(&Buffer<A>, &Buffer<B>)`.
///
/// It is implemented by warpweft alone.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be the inputs of an algorithm",
    note = "pass `&buffer`, or `(&first, &second)` for a map that takes a pair"
)]
pub trait Inputs<T> {
    #[doc(hidden)]
    type First: GpuData;
    #[doc(hidden)]
    type Second: GpuData;
    #[doc(hidden)]
    type Reader<U: GpuData, M: Map<T, U>>: Read<Self::First, Self::Second, U>;

    #[doc(hidden)]
    #[allow(clippy::type_complexity)]
    fn source<U: GpuData, M: Map<T, U>>(
        self,
        map: M,
    ) -> Result<Source<Self::First, Self::Second, Self::Reader<U, M>>>;
}

impl<T: GpuData> Inputs<T> for &Buffer<T> {
    type First = T;
    type Second = T;
    type Reader<U: GpuData, M: Map<T, U>> = One<M>;

    fn source<U: GpuData, M: Map<T, U>>(self, map: M) -> Result<Source<T, T, One<M>>> {
        Ok(Source {
            first: held(self)?,
            second: self.slice(..0)?,
            reader: One(map),
        })
    }
}

impl<A: GpuData, B: GpuData> Inputs<(A, B)> for (&Buffer<A>, &Buffer<B>) {
    type First = A;
    type Second = B;
    type Reader<U: GpuData, M: Map<(A, B), U>> = Two<M>;

    fn source<U: GpuData, M: Map<(A, B), U>>(self, map: M) -> Result<Source<A, B, Two<M>>> {
        check_lengths("the two inputs", self.0.len(), self.1.len())?;
        Ok(Source {
            first: held(self.0)?,
            second: held(self.1)?,
            reader: Two(map),
        })
    }
}

/// Inputs and their map, in the one form that kernels take.
pub struct Source<A, B, M> {
    pub(super) first: Buffer<A>,
    pub(super) second: Buffer<B>,
    pub(super) reader: M,
}

impl<T: GpuData> Source<T, T, One<Same>> {
    pub(super) fn plain(values: &Buffer<T>) -> Result<Self> {
        values.source(Same)
    }
}

impl<A, B, M> Source<A, B, M> {
    pub(super) fn device(&self) -> &Device {
        self.first.device()
    }

    pub(super) fn len(&self) -> usize {
        self.first.len()
    }
}

#[callable]
pub trait Read<A, B, T>: GpuData {
    fn read_input(self, first: &[A], second: &[B], index: usize) -> T;
}

/// A map of the first buffer's elements.
#[derive(Clone, Copy, GpuStruct)]
pub struct One<M>(M);

#[callable]
impl<A: GpuData, T: GpuData, M: Map<A, T>> Read<A, A, T> for One<M> {
    fn read_input(self, first: &[A], _: &[A], index: usize) -> T {
        self.0.apply(first[index])
    }
}

/// A map of pairs.
#[derive(Clone, Copy, GpuStruct)]
pub struct Two<M>(M);

#[callable]
impl<A: GpuData, B: GpuData, T: GpuData, M: Map<(A, B), T>> Read<A, B, T> for Two<M> {
    fn read_input(self, first: &[A], second: &[B], index: usize) -> T {
        self.0.apply((first[index], second[index]))
    }
}

//! Reductions: each group reduces one segment, and one more group reduces their results.

use super::group::THREADS;
use super::map::{Inputs, Map, Read, Same, Source};
use super::{Scratch, chunks, held};
use crate::glam::{DVec2, DVec3, DVec4};
use crate::prelude::*;
use crate::{Error, GpuData, Numeric, Result};

/// The elements that a thread reads before it needs any of them.
const ITEMS: usize = 16;
const TILE: usize = THREADS * ITEMS;

/// A way to combine many values into one.
///
/// Implement it with `#[callable]`, on a type that derives [`GpuStruct`].
#[callable]
pub trait Reduction<T>: GpuData {
    /// The result for no values. Combining it with a value gives that value.
    fn identity(self) -> T;

    /// Combines two values. The grouping of the calls should not matter. A scan keeps the values in their order, and
    /// a reduction does not.
    fn combine(self, a: T, b: T) -> T;
}

macro_rules! reductions {
    ($($(#[$doc:meta])* $name:ident: $identity:ident, $combine:ident;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, GpuStruct)]
        pub struct $name;

        #[callable]
        impl<T: Numeric> Reduction<T> for $name {
            fn identity(self) -> T {
                T::$identity
            }

            fn combine(self, a: T, b: T) -> T {
                a.$combine(b)
            }
        }
    )*};
}

reductions! {
    /// The sum. Integers wrap.
    Sum: ZERO, plus;
    /// The least value. A NaN is passed over.
    Min: GREATEST, lesser;
    /// The greatest value. A NaN is passed over.
    Max: LEAST, greater;
}

/// Reduces each component of a vector on its own: `PerComponent(Sum)` adds up vectors of `f32`, `f64`, `i32` or `u32`.
#[derive(Clone, Copy, Debug, GpuStruct)]
pub struct PerComponent<R>(pub R);

macro_rules! per_component {
    ($($vector:ident of $number:ty: $($component:ident)*;)*) => {$(
        #[callable]
        impl<R: Reduction<$number>> Reduction<$vector> for PerComponent<R> {
            fn identity(self) -> $vector {
                $vector::splat(self.0.identity())
            }

            fn combine(self, a: $vector, b: $vector) -> $vector {
                $vector::new($(self.0.combine(a.$component, b.$component)),*)
            }
        }
    )*};
}

per_component! {
    Vec2 of f32: x y; Vec3 of f32: x y z; Vec4 of f32: x y z w;
    DVec2 of f64: x y; DVec3 of f64: x y z; DVec4 of f64: x y z w;
    IVec2 of i32: x y; IVec3 of i32: x y z; IVec4 of i32: x y z w;
    UVec2 of u32: x y; UVec3 of u32: x y z; UVec4 of u32: x y z w;
}

/// Combines all of `values`, and waits for the result.
pub fn reduce<T: GpuData>(
    values: &Buffer<T>,
    reduction: impl Reduction<T>,
    scratch: &mut Scratch,
) -> Result<T> {
    map_reduce(values, Same, reduction, scratch)
}

/// Combines all of `values` into `result`, a buffer of one element, without waiting.
pub fn reduce_into<T: GpuData>(
    values: &Buffer<T>,
    reduction: impl Reduction<T>,
    result: &Buffer<T>,
    scratch: &mut Scratch,
) -> Result<()> {
    map_reduce_into(values, Same, reduction, result, scratch)
}

/// Combines what `map` makes of each of `inputs`, which is stored nowhere, and waits for the result.
///
/// A dot product is `map_reduce((&x, &y), Product, Sum, scratch)`.
pub fn map_reduce<I: GpuData, T: GpuData>(
    inputs: impl Inputs<I>,
    map: impl Map<I, T>,
    reduction: impl Reduction<T>,
    scratch: &mut Scratch,
) -> Result<T> {
    let source = inputs.source(map)?;
    let result = scratch.buffer("result", source.device(), 1)?;
    reduce_source(&source, reduction, &result, scratch)?;
    Ok(result.to_vec()?[0])
}

/// The same into `result`, a buffer of one element, without waiting.
pub fn map_reduce_into<I: GpuData, T: GpuData>(
    inputs: impl Inputs<I>,
    map: impl Map<I, T>,
    reduction: impl Reduction<T>,
    result: &Buffer<T>,
    scratch: &mut Scratch,
) -> Result<()> {
    if result.len() != 1 {
        return Err(Error::argument(format!(
            "the result of a reduction is one element, not {}",
            result.len()
        )));
    }
    reduce_source(&inputs.source(map)?, reduction, &held(result)?, scratch)
}

fn reduce_source<A: GpuData, B: GpuData, T: GpuData>(
    source: &Source<A, B, impl Read<A, B, T>>,
    reduction: impl Reduction<T>,
    result: &Buffer<T>,
    scratch: &mut Scratch,
) -> Result<()> {
    if THREADS * Buffer::<T>::STRIDE > source.device().info().limits.shared_memory as usize {
        return chunks::reduce(source, reduction, result, scratch);
    }
    if source.len() <= TILE {
        return launch_segments(source, TILE, reduction, result);
    }
    let partial = reduce_segments(source, reduction, scratch)?;
    launch_segments(&Source::plain(&partial)?, TILE, reduction, result)
}

/// The length of a segment: whole tiles, and enough that one tile holds the results of all segments.
pub(super) fn segment_length(length: usize) -> usize {
    length.div_ceil(TILE * TILE).max(1) * TILE
}

/// The result for each segment.
pub(super) fn reduce_segments<A: GpuData, B: GpuData, T: GpuData>(
    source: &Source<A, B, impl Read<A, B, T>>,
    reduction: impl Reduction<T>,
    scratch: &mut Scratch,
) -> Result<Buffer<T>> {
    let length = segment_length(source.len());
    let results = scratch.buffer("segments", source.device(), source.len().div_ceil(length))?;
    launch_segments(source, length, reduction, &results)?;
    Ok(results)
}

fn launch_segments<A: GpuData, B: GpuData, T: GpuData, M: Read<A, B, T>, R: Reduction<T>>(
    source: &Source<A, B, M>,
    length: usize,
    reduction: R,
    results: &Buffer<T>,
) -> Result<()> {
    let Source {
        first,
        second,
        reader,
    } = source;
    let grid = Grid::groups(results.len());
    segments::launch::<A, B, T, M, R>(
        source.device(),
        grid,
        first,
        second,
        *reader,
        length,
        reduction,
        results,
    )
}

#[kernel(name = "reduce", group_size = THREADS)]
fn segments<A: GpuData, B: GpuData, T: GpuData, M: Read<A, B, T>, R: Reduction<T>>(
    _: usize,
    values: &[A],
    others: &[B],
    reader: M,
    length: usize,
    reduction: R,
    results: &mut [T],
) {
    // Positions are `u32`s, since nothing shows the compiler that a product of two `usize`s fits one.
    let (own, segment, count) = (local_index(), group_id().x, values.len() as u32);
    let (start, last) = (segment * length as u32, count.wrapping_sub(1));
    let mut result = reduction.identity();
    for tile in 0..(length as u32).min(count - start).div_ceil(TILE as u32) {
        let first = start + tile * TILE as u32 + own as u32;
        for item in 0..ITEMS {
            // Reading without a branch lets all the reads of a tile overlap.
            let index = first + (item * THREADS) as u32;
            let combined = reduction.combine(
                result,
                reader.read_input(values, others, index.min(last) as usize),
            );
            result = if index <= last { combined } else { result };
        }
    }

    let mut partial = shared::<[T; THREADS]>();
    for level in (0..THREADS.ilog2()).rev() {
        if own >> level == 1 {
            partial[own] = result;
        }
        barrier();
        if own < 1 << level {
            result = reduction.combine(result, partial[own + (1 << level)]);
        }
    }
    if own == 0 {
        results[segment as usize] = result;
    }
}

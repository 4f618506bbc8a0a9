//! Ordered compaction: the prefix sum of the flags says where each value that is kept goes.

use super::{Map, Scratch, apart_from, check_lengths, held, inclusive_sum};
use crate::prelude::*;
use crate::{GpuData, Result};

/// What says whether to keep a value: a `bool`, or a `u8`, `u32` or `i32` that is not zero.
///
/// It is implemented by warpweft alone.
#[callable]
pub trait Flag: GpuData + sealed::Sealed {
    #[doc(hidden)]
    fn keeps_value(self) -> bool;
}

mod sealed {
    pub trait Sealed {}
}

macro_rules! flags {
    ($($flag:ty: $clear:literal),*) => {$(
        impl sealed::Sealed for $flag {}

        #[callable]
        impl Flag for $flag {
            #[allow(clippy::bool_comparison)]
            fn keeps_value(self) -> bool {
                self != $clear
            }
        }
    )*};
}

flags!(bool: false, u8: 0, u32: 0, i32: 0);

#[derive(Clone, Copy, GpuStruct)]
struct IsSet;

#[callable]
impl<F: Flag> Map<F, bool> for IsSet {
    fn apply(self, flag: F) -> bool {
        flag.keeps_value()
    }
}

/// Copies the `values` whose flags are set to the start of `kept`, in order and without waiting.
///
/// The [counter](Buffer::counter) of `kept` is set to how many there are, so [`Buffer::read_appended`] gives them, or
/// an error if they did not fit. `kept` may be `values` itself.
pub fn compact<T: GpuData>(
    values: &Buffer<T>,
    flags: &Buffer<impl Flag>,
    kept: &Buffer<T>,
    scratch: &mut Scratch,
) -> Result<()> {
    check_lengths("the values and their flags", values.len(), flags.len())?;
    select(values, flags, IsSet, kept, scratch)
}

/// The same, for the `values` of which `predicate` holds.
pub fn compact_by<T: GpuData>(
    values: &Buffer<T>,
    predicate: impl Map<T, bool>,
    kept: &Buffer<T>,
    scratch: &mut Scratch,
) -> Result<()> {
    select(values, values, predicate, kept, scratch)
}

fn select<T: GpuData, F: GpuData, M: Map<F, bool>>(
    values: &Buffer<T>,
    tested: &Buffer<F>,
    predicate: M,
    kept: &Buffer<T>,
    scratch: &mut Scratch,
) -> Result<()> {
    let (device, length) = (values.device(), values.len());
    if length == 0 {
        return kept.counter()?.fill(0);
    }
    let ends = scratch.buffer("ends", device, length)?;
    mark::launch::<F, M>(device, length, &held(tested)?, predicate, &ends)?;
    inclusive_sum(&ends, &ends, scratch)?;
    let values = apart_from(kept, held(values)?, "uncompacted", scratch)?;
    pack::launch::<T>(device, length, &values, &ends, &held(kept)?)?;
    kept.counter()?.copy_range_from(&ends, length - 1.., 0)
}

#[kernel(name = "compact: mark")]
fn mark<F: GpuData, M: Map<F, bool>>(id: usize, tested: &[F], predicate: M, marks: &mut [u32]) {
    marks[id] = predicate.apply(tested[id]) as u32;
}

#[kernel(name = "compact: pack")]
fn pack<T: GpuData>(id: usize, values: &[T], ends: &[u32], kept: &mut [T]) {
    let start = if id == 0 { 0 } else { ends[id - 1] };
    if ends[id] > start
        && let Some(place) = kept.get_mut(start as usize)
    {
        *place = values[id];
    }
}

//! Reductions, scans, compaction and sorting, for buffers of any length on any device.
//!
//! They are ordinary kernels, queued like any other. Each takes a [`Scratch`], which keeps its temporary
//! buffers for the next call. The order of operations depends only on the length, the device, and whether a
//! tape is recording, so a sum of floats is the same on every run. Of a [window](Buffer::as_window), they take the elements that it holds.
//!
//! ```
//! use warpweft::algorithms::{Max, Scratch, exclusive_sum, reduce, sort_pairs};
//!
//! let device = warpweft::Device::auto()?;
//! let scratch = &mut Scratch::new();
//! let (depths, counts) = (device.buffer(&[0.5_f32, -2.0, 0.25])?, device.buffer(&[3_u32, 1, 2])?);
//!
//! sort_pairs(&depths, &counts, scratch)?;
//! assert_eq!(counts.to_vec()?, [1, 2, 3]);
//! exclusive_sum(&counts, &counts, scratch)?;
//! assert_eq!(counts.to_vec()?, [0, 1, 3]);
//! assert_eq!(reduce(&depths, Max, scratch)?, 0.5);
//! # Ok::<(), warpweft::Error>(())
//! ```

mod chunks;
mod compact;
mod group;
mod map;
mod prefix_sum;
mod reduce;
mod scan;
mod scratch;
mod single_pass;
mod sort;

pub use compact::{Flag, compact, compact_by};
pub use map::{Inputs, Map, Product};
pub use prefix_sum::{exclusive_sum, inclusive_sum};
pub use reduce::{Max, Min, PerComponent, Reduction, Sum, map_reduce, map_reduce_into, reduce, reduce_into};
pub use scan::{exclusive_scan, inclusive_scan, map_exclusive_scan, map_inclusive_scan};
pub use scratch::Scratch;
pub use sort::{SortKey, sort, sort_pairs};
pub(crate) use sort::{reorder, sort_by_low_bits};

use crate::{Buffer, Error, GpuData, Result};

/// The elements that a buffer holds, which kernels count from zero even if it is a window.
pub(crate) fn held<T: GpuData>(buffer: &Buffer<T>) -> Result<Buffer<T>> {
    buffer.as_window(0, buffer.len())
}

/// A buffer as whole arrays, which a kernel reads with fewer tests and wider loads, and the elements that are left.
fn split<T: GpuData, const N: usize>(buffer: &Buffer<T>) -> Result<(Buffer<[T; N]>, Buffer<T>)> {
    let whole = buffer.len() / N * N;
    Ok((buffer.slice(..whole)?.cast()?, buffer.slice(whole..)?))
}

/// Refuses two buffers that should be equally long and are not.
fn check_lengths(what: &str, first: usize, second: usize) -> Result<()> {
    if first == second {
        Ok(())
    } else {
        Err(Error::argument(format!(
            "{what} must be equally long, but have {first} and {second} elements"
        )))
    }
}

/// `input`, or a copy of it if writing `output` could change it.
fn apart_from<T: GpuData, U>(
    output: &Buffer<U>,
    input: Buffer<T>,
    role: &'static str,
    scratch: &mut Scratch,
) -> Result<Buffer<T>> {
    if !input.resource().shares_buffer(output.resource()) {
        return Ok(input);
    }
    let copy = scratch.buffer(role, input.device(), input.len())?;
    copy.copy_from(&input)?;
    Ok(copy)
}

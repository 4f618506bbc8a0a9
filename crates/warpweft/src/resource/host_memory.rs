//! Host vectors for a device to fill.

use std::alloc::{Layout, alloc_zeroed};

use warpweft_rust::GpuData;
use warpweft_rust::data::as_bytes;

use crate::error::{Error, Result};

/// `length` values whose bytes are zero, if a device may write to `T`s directly. The pages are not touched,
/// so a download is the only pass over them.
pub(super) fn zeroed_if_plain<T: GpuData>(length: usize) -> Result<Option<Vec<T>>> {
    if as_bytes::<T>(&[]).is_none() || length == 0 || size_of::<T>() == 0 {
        return Ok(None);
    }
    let no_room = || Error::OutOfMemory {
        size: (length as u64).saturating_mul(size_of::<T>() as u64),
    };
    let layout = Layout::array::<T>(length).map_err(|_| no_room())?;
    // SAFETY: the layout's size is not zero.
    let start = unsafe { alloc_zeroed(layout) }.cast::<T>();
    if start.is_null() {
        return Err(no_room());
    }
    // SAFETY: the global allocator gave `start` for exactly `length` values. `as_bytes` accepts only types
    // of which every bit pattern is a value, so all of them are initialised.
    Ok(Some(unsafe { Vec::from_raw_parts(start, length, length) }))
}

/// `length` zeroed values, or an error if the host has no room.
pub(super) fn zeroed<T: bytemuck::Zeroable>(length: usize) -> Result<Vec<T>> {
    let size = (length as u64).saturating_mul(size_of::<T>() as u64);
    bytemuck::try_zeroed_vec(length).map_err(|()| Error::OutOfMemory { size })
}

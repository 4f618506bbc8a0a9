//! Host memory that a device reaches directly.

use std::fmt;
use std::ops::{Deref, DerefMut};

use bytemuck::Pod;
use warpweft_backend::HostMemory;

use super::host_memory;
use crate::Device;
use crate::error::{Error, Result};

/// The alignment that every device gives its pinned memory.
const ALIGNMENT: usize = 256;

/// An array on the host that transfers at the full speed of the bus. Use it wherever a slice is expected.
///
/// On `cuda` it is page-locked, which takes time and is scarce, so keep one and reuse it. On other devices it
/// is ordinary memory.
pub struct Pinned<T>(Storage<T>);

enum Storage<T> {
    Locked(Box<dyn HostMemory>),
    Ordinary(Vec<T>),
}

impl Device {
    /// A host array of `length` zeroed values, for fast transfers to and from this device.
    pub fn pinned<T: Pod>(&self, length: usize) -> Result<Pinned<T>> {
        let size = length
            .checked_mul(size_of::<T>())
            .ok_or(Error::OutOfMemory { size: u64::MAX })?;
        let can_lock = size > 0 && align_of::<T>() <= ALIGNMENT;
        let locked = if can_lock {
            self.backend().allocate_pinned(size)?
        } else {
            None
        };
        Ok(Pinned(match locked {
            Some(memory) => Storage::Locked(memory),
            None => Storage::Ordinary(host_memory::zeroed(length)?),
        }))
    }
}

impl<T: Pod> Deref for Pinned<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        match &self.0 {
            Storage::Locked(memory) => bytemuck::cast_slice(memory),
            Storage::Ordinary(values) => values,
        }
    }
}

impl<T: Pod> DerefMut for Pinned<T> {
    fn deref_mut(&mut self) -> &mut [T] {
        match &mut self.0 {
            Storage::Locked(memory) => bytemuck::cast_slice_mut(memory),
            Storage::Ordinary(values) => values,
        }
    }
}

impl<T: Pod + fmt::Debug> fmt::Debug for Pinned<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.iter()).finish()
    }
}

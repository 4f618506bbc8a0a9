//! Buffers in memory that others own, and the addresses of our own.

use std::any::{Any, type_name};
use std::sync::Arc;

use warpweft_backend::Memory;
use warpweft_rust::data::as_bytes;

use super::{Allocation, Resource};
use crate::error::{Error, Result};
use crate::{Buffer, Device, GpuData};

/// Ends a loan, even if its user panics. Handles may outlive it, in a kernel's arguments or a recording.
struct Loan<'a>(&'a Arc<dyn Memory>);

impl Drop for Loan<'_> {
    fn drop(&mut self) {
        self.0.revoke();
    }
}

impl Device {
    /// Gives `work` a buffer that is `values` themselves, on `cpu` or `checked`. No byte outside them is touched.
    ///
    /// A handle that outlives the call is an error to use. `T` has no padding, `bool` or enum.
    pub fn borrow_mut<T: GpuData, R>(
        &self,
        values: &mut [T],
        work: impl FnOnce(&Buffer<T>) -> Result<R>,
    ) -> Result<R> {
        self.check_lendable(values)?;
        // SAFETY: the slice is ours alone until this returns, and any bytes are a `T`.
        unsafe { self.lend(values.as_mut_ptr(), values.len(), false, work) }
    }

    /// As [`borrow_mut`](Self::borrow_mut), for a buffer that suits only parameters which are declared read-only.
    pub fn borrow<T: GpuData, R>(
        &self,
        values: &[T],
        work: impl FnOnce(&Buffer<T>) -> Result<R>,
    ) -> Result<R> {
        self.check_lendable(values)?;
        // SAFETY: the slice stays as it is until this returns, and the buffer refuses every write.
        unsafe { self.lend(values.as_ptr().cast_mut(), values.len(), true, work) }
    }

    /// A buffer of `length` elements in memory that others have allocated: the host's on `cpu` and `checked`, and
    /// the GPU's on `cuda`. `start` needs no alignment, and no byte outside the elements is touched.
    ///
    /// `owner` is dropped after the last handle, once the device is seen to have finished with the memory.
    ///
    /// # Safety
    ///
    /// The memory is valid for all work that is given the buffer, until that has run. Nothing else writes it
    /// meanwhile, or reads what the work writes.
    pub unsafe fn borrow_raw<T: GpuData>(
        &self,
        start: *mut T,
        length: usize,
        owner: Option<Box<dyn Any + Send + Sync>>,
    ) -> Result<Buffer<T>> {
        // SAFETY: the caller vouches for the memory.
        unsafe { self.borrowed(start, length, owner, false) }
    }

    fn check_lendable<T: GpuData>(&self, values: &[T]) -> Result<()> {
        if self.info().kind.is_gpu() {
            return Err(Error::Unsupported(format!(
                "{self} cannot run on the host's memory, as `cpu` and `checked` can: copy it with `Device::buffer`"
            )));
        }
        as_bytes(values).map(drop).ok_or_else(|| {
            Error::argument(format!(
                "a slice of `{}` cannot be borrowed, since it has padding or not all bytes are values of it",
                type_name::<T>()
            ))
        })
    }

    /// # Safety
    ///
    /// As for [`borrow_raw`](Self::borrow_raw), until this returns. The device runs on the host.
    unsafe fn lend<T: GpuData, R>(
        &self,
        start: *mut T,
        length: usize,
        is_read_only: bool,
        work: impl FnOnce(&Buffer<T>) -> Result<R>,
    ) -> Result<R> {
        // SAFETY: the caller vouches for the memory until the loan ends, and no command takes it after that.
        let buffer = unsafe { self.borrowed(start, length, None, is_read_only) }?;
        let _loan = Loan(buffer.resource().memory());
        work(&buffer)
    }

    /// # Safety
    ///
    /// As for [`borrow_raw`](Self::borrow_raw).
    unsafe fn borrowed<T: GpuData>(
        &self,
        start: *mut T,
        length: usize,
        owner: Option<Box<dyn Any + Send + Sync>>,
        is_read_only: bool,
    ) -> Result<Buffer<T>> {
        let address = start.expose_provenance();
        let is_possible = |&size: &usize| {
            isize::try_from(size).is_ok()
                && address.checked_add(size).is_some()
                && (address != 0 || size == 0)
        };
        let size = length.checked_mul(Buffer::<T>::STRIDE).filter(is_possible);
        let size =
            size.ok_or_else(|| Error::argument(format!("no memory has {length} elements at {start:p}")))?;
        // SAFETY: the caller vouches for the memory.
        let memory = unsafe { self.backend().borrow(address as u64, size as u64, owner) }?;
        let allocation = Allocation::borrowed(self, memory, is_read_only);
        Ok(Buffer::new(Resource::whole_buffer(allocation), length))
    }
}

impl<T: GpuData> Buffer<T> {
    /// The same elements, as a copy of those at `address` in others' memory, which is never accessed. A kernel that
    /// compares pointers finds such copies as far apart as their originals. The two should be aligned alike.
    pub fn standing_for(&self, address: usize) -> Self {
        let allocation = self.resource().allocation.standing_for(address as u64);
        Self::new(Resource::whole_buffer(allocation), self.len())
    }

    /// The address of the first element: in the host's memory on `cpu` and `checked`, and in the GPU's on `cuda`.
    ///
    /// It is valid while a handle lives. On `cuda`, dropping the last then waits for all work on the GPU.
    pub fn as_ptr(&self) -> Result<*mut T> {
        let resource = self.resource();
        let Some(address) = resource.memory().address() else {
            return Err(Error::Unsupported(format!(
                "a buffer has no address on {}, as it has on `cpu`, `checked` and `cuda`",
                self.device()
            )));
        };
        resource.memory().expose();
        Ok(std::ptr::with_exposed_provenance_mut(
            (address + resource.offset()) as usize,
        ))
    }
}

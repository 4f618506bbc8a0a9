//! Sharing a GPU with other users of CUDA.

use std::any::Any;
use std::ffi::c_void;

use warpweft_cuda::Cuda;

use crate::Device;
use crate::error::{Error, Result};

impl Device {
    /// Orders what `work` gives this device, from this thread, as if it were queued on a `CUstream` of the caller's.
    /// Null is the legacy default stream. Nothing waits on the host.
    ///
    /// A launch whose resources were all [borrowed](Self::borrow_raw) without an owner goes straight to that stream.
    /// Anything else goes to the device's own, between two events.
    ///
    /// # Safety
    ///
    /// The stream belongs to this GPU's primary context, and lives until this returns.
    pub unsafe fn on_cuda_stream<T>(
        &self,
        stream: *mut c_void,
        work: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        // SAFETY: the caller vouches for the stream.
        unsafe { self.cuda()?.on_stream(stream, work) }?
    }

    /// Makes the device's later work wait for the work so far of a `CUstream`, and the other way round. Nothing waits
    /// on the host.
    ///
    /// # Safety
    ///
    /// As for [`on_cuda_stream`](Self::on_cuda_stream).
    pub unsafe fn join_cuda_stream(&self, stream: *mut c_void) -> Result<()> {
        let cuda = self.cuda()?;
        // SAFETY: the caller vouches for the stream.
        Ok(unsafe { cuda.on_stream(stream, || cuda.join_streams()) }??)
    }

    /// The index of the `cuda` device that can reach an address, if the driver knows of it.
    pub fn cuda_index_of(address: *const c_void) -> Option<u32> {
        warpweft_cuda::index_of(address as u64)
    }

    fn cuda(&self) -> Result<&Cuda> {
        (self.backend() as &dyn Any)
            .downcast_ref()
            .ok_or_else(|| Error::Unsupported(format!("{self} has no streams, as `cuda` has")))
    }
}

//! A queue of commands, and the copies that go on it.

use std::ffi::c_void;
use std::sync::Arc;

use warpweft_backend::Result;

use super::sys::{self, CUmemorytype, CUpointer_attribute, CUstream_flags};
use super::{Context, DeviceAddress, Event, Handle, Pinned};

pub struct Stream {
    handle: Handle<sys::CUstream_st>,
    is_owned: bool,
    context: Arc<Context>,
}

impl Stream {
    pub fn new(context: &Arc<Context>) -> Result<Self> {
        let flags = CUstream_flags::CU_STREAM_NON_BLOCKING as u32;
        Ok(Self {
            // SAFETY: a context is current.
            handle: Handle(context.enter(|| unsafe { create!(cuStreamCreate(flags)) })?),
            is_owned: true,
            context: context.clone(),
        })
    }

    /// A stream of the application's.
    ///
    /// # Safety
    ///
    /// It belongs to `context`, and outlives the result.
    pub unsafe fn borrowed(context: &Arc<Context>, handle: *mut c_void) -> Self {
        Self {
            handle: Handle(handle.cast()),
            is_owned: false,
            context: context.clone(),
        }
    }

    /// Makes this stream's later commands wait for those that `other` has now.
    pub fn follow(&self, other: &Self) -> Result<()> {
        let event = Event::new(&self.context, false)?;
        event.record(other)?;
        event.hold_back(self)
    }

    pub fn context(&self) -> &Arc<Context> {
        &self.context
    }

    /// Gives `calls` the handle, while its context is current.
    pub(super) fn enter<T>(&self, calls: impl FnOnce(sys::CUstream) -> Result<T>) -> Result<T> {
        self.context.enter(|| calls(self.handle.0))
    }

    pub fn wait(&self) -> Result<()> {
        // SAFETY: the handle is alive.
        self.enter(|stream| unsafe { call!(cuStreamSynchronize(stream)) })
    }

    /// Whether its commands go into a graph, instead of running.
    pub fn is_captured(&self) -> Result<bool> {
        // SAFETY: the handle is alive.
        let status = self.enter(|stream| unsafe {
            let mut status = 0;
            call!(cuStreamIsCapturing(stream, &raw mut status)).map(|()| status)
        })?;
        Ok(status != 0)
    }

    pub fn fill_bytes(&self, to: DeviceAddress, byte: u8, count: u64) -> Result<()> {
        // SAFETY: only device memory is touched.
        self.enter(|stream| unsafe { call!(cuMemsetD8Async(to, byte, count as usize, stream)) })
    }

    pub fn fill_words(&self, to: DeviceAddress, word: u32, count: u64) -> Result<()> {
        // SAFETY: only device memory is touched.
        self.enter(|stream| unsafe { call!(cuMemsetD32Async(to, word, count as usize, stream)) })
    }

    pub fn copy(&self, to: DeviceAddress, from: DeviceAddress, size: u64) -> Result<()> {
        // SAFETY: only device memory is touched.
        self.enter(|stream| unsafe { call!(cuMemcpyDtoDAsync_v2(to, from, size as usize, stream)) })
    }

    /// Whether the GPU can reach these bytes directly.
    pub fn is_pinned(&self, bytes: &[u8]) -> Result<bool> {
        let (mut attribute, mut kind) = (CUpointer_attribute::CU_POINTER_ATTRIBUTE_MEMORY_TYPE, 0u32);
        let mut place = (&raw mut kind).cast();
        // SAFETY: the one attribute is a `u32`. The address is only looked up.
        self.context.enter(|| unsafe {
            call!(cuPointerGetAttributes(
                1,
                &raw mut attribute,
                &raw mut place,
                bytes.as_ptr() as u64
            ))
        })?;
        Ok(kind == CUmemorytype::CU_MEMORYTYPE_HOST as u32)
    }

    /// Queues an upload, and returns once the bytes have been read.
    pub fn upload(&self, to: DeviceAddress, bytes: &[u8]) -> Result<()> {
        self.enter(|stream| {
            let is_pinned = self.is_pinned(bytes)?;
            // SAFETY: the driver copies pageable memory before it returns, and pinned memory is waited for.
            unsafe {
                call!(cuMemcpyHtoDAsync_v2(
                    to,
                    bytes.as_ptr().cast(),
                    bytes.len(),
                    stream
                ))
            }?;
            if is_pinned { self.wait() } else { Ok(()) }
        })
    }

    /// Waits for the stream, and downloads.
    pub fn download(&self, from: DeviceAddress, bytes: &mut [u8]) -> Result<()> {
        let (to, size) = (bytes.as_mut_ptr().cast(), bytes.len());
        self.enter(|stream| {
            // SAFETY: the copy is over before the borrow is.
            unsafe { call!(cuMemcpyDtoHAsync_v2(to, from, size, stream)) }?;
            self.wait()
        })
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        if !self.is_owned {
            return;
        }
        // SAFETY: the driver puts off destroying a stream that still has work.
        self.context
            .release(|| unsafe { call!(cuStreamDestroy_v2(self.handle.0)) });
    }
}

/// Pinned memory that a copy may still be using. Every way to its bytes waits for that copy.
pub struct Slot {
    memory: Pinned,
    copied: Event,
}

impl Slot {
    pub fn new(context: &Arc<Context>, size: usize) -> Result<Self> {
        Ok(Self {
            memory: Pinned::new(context, size)?,
            copied: Event::new(context, false)?,
        })
    }

    pub fn bytes(&mut self) -> Result<&mut [u8]> {
        self.copied.wait()?;
        Ok(&mut self.memory)
    }

    pub fn start_upload(&mut self, stream: &Stream, to: DeviceAddress, bytes: &[u8]) -> Result<()> {
        let staged = &mut self.bytes()?[..bytes.len()];
        staged.copy_from_slice(bytes);
        let (from, size) = (staged.as_ptr().cast(), staged.len());
        // SAFETY: nothing touches the memory until the event below has been reached.
        stream.enter(|stream| unsafe { call!(cuMemcpyHtoDAsync_v2(to, from, size, stream)) })?;
        self.copied.record(stream)
    }

    pub fn start_download(&mut self, stream: &Stream, from: DeviceAddress, size: usize) -> Result<()> {
        let to = self.bytes()?[..size].as_mut_ptr().cast();
        // SAFETY: nothing touches the memory until the event below has been reached.
        stream.enter(|stream| unsafe { call!(cuMemcpyDtoHAsync_v2(to, from, size, stream)) })?;
        self.copied.record(stream)
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        self.copied.wait().ok();
    }
}

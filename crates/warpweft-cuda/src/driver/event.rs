//! Points in a stream.

use std::sync::Arc;

use warpweft_backend::Result;

use super::sys::{self, CUevent_flags, CUresult};
use super::{Context, Handle, Stream};

/// An event that has never been recorded counts as reached.
pub struct Event {
    handle: Handle<sys::CUevent_st>,
    context: Arc<Context>,
}

impl Event {
    pub fn new(context: &Arc<Context>, is_timed: bool) -> Result<Self> {
        let flags = if is_timed {
            CUevent_flags::CU_EVENT_DEFAULT
        } else {
            CUevent_flags::CU_EVENT_DISABLE_TIMING
        };
        Ok(Self {
            // SAFETY: a context is current.
            handle: Handle(context.enter(|| unsafe { create!(cuEventCreate(flags as u32)) })?),
            context: context.clone(),
        })
    }

    /// Moves the event to the present end of `stream`.
    pub fn record(&self, stream: &Stream) -> Result<()> {
        // SAFETY: both handles are alive.
        stream.enter(|stream| unsafe { call!(cuEventRecord(self.handle.0, stream)) })
    }

    /// Makes the later commands of `stream` wait for the event.
    pub fn hold_back(&self, stream: &Stream) -> Result<()> {
        // SAFETY: both handles are alive.
        stream.enter(|stream| unsafe { call!(cuStreamWaitEvent(stream, self.handle.0, 0)) })
    }

    /// Whether [`wait`](Self::wait) would return at once, be it with an error.
    pub fn is_reached(&self) -> bool {
        // SAFETY: the handle is alive.
        let status = self
            .context
            .enter(|| Ok(unsafe { sys::cuEventQuery(self.handle.0) }));
        status != Ok(CUresult::CUDA_ERROR_NOT_READY)
    }

    pub fn wait(&self) -> Result<()> {
        // SAFETY: the handle is alive.
        self.context
            .enter(|| unsafe { call!(cuEventSynchronize(self.handle.0)) })
    }

    /// The time from one timed event that has been reached to another.
    pub fn milliseconds_since(&self, earlier: &Self) -> Result<f32> {
        // SAFETY: both handles are alive.
        self.context
            .enter(|| unsafe { create!(cuEventElapsedTime(earlier.handle.0, self.handle.0)) })
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        // SAFETY: the driver puts off destroying an event that is still pending.
        self.context
            .release(|| unsafe { call!(cuEventDestroy_v2(self.handle.0)) });
    }
}

//! Work that the driver has prepared to run as one.

use std::sync::{Arc, PoisonError};

use warpweft_backend::Result;

use super::adapter::CAPTURES;
use super::sys::{self, CUstreamCaptureMode};
use super::{Context, Handle, Stream};

pub struct Graph {
    handle: Handle<sys::CUgraphExec_st>,
    context: Arc<Context>,
}

impl Graph {
    /// Records what `queue` puts on the stream that it is given.
    pub fn capture(context: &Arc<Context>, queue: impl FnOnce(&Stream) -> Result<()>) -> Result<Self> {
        // A stream of its own keeps other threads' commands out of the graph.
        let stream = Stream::new(context)?;
        let mode = CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_RELAXED;
        let _capturing = CAPTURES.read().unwrap_or_else(PoisonError::into_inner);
        let handle = stream.enter(|capturing| {
            // SAFETY: the stream is alive and idle.
            unsafe { call!(cuStreamBeginCapture_v2(capturing, mode)) }?;
            let queued = queue(&stream);
            let mut template = std::ptr::null_mut();
            // SAFETY: the capture began above. The template is destroyed once, after its last use.
            unsafe {
                let ended = call!(cuStreamEndCapture(capturing, &raw mut template));
                let handle = queued
                    .and(ended)
                    .and_then(|()| create!(cuGraphInstantiateWithFlags(template, 0)));
                if !template.is_null() {
                    sys::cuGraphDestroy(template);
                }
                handle
            }
        })?;
        Ok(Self {
            handle: Handle(handle),
            context: context.clone(),
        })
    }

    /// Takes `&mut self` because the driver does not lock its graphs.
    pub fn launch(&mut self, stream: &Stream) -> Result<()> {
        // SAFETY: both handles are alive, and no other thread has the graph.
        stream.enter(|stream| unsafe { call!(cuGraphLaunch(self.handle.0, stream)) })
    }
}

impl Drop for Graph {
    fn drop(&mut self) {
        // SAFETY: the driver puts off destroying a graph that is still running.
        self.context
            .release(|| unsafe { call!(cuGraphExecDestroy(self.handle.0)) });
    }
}

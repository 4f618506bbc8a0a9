//! The CUDA streams that a piece of work must be ordered with.

use pyo3::prelude::*;
use smallvec::SmallVec;
use warpweft::Result;

use super::Handle;
use crate::helper;

/// The driver's other name for the null stream.
const LEGACY: usize = 1;

#[derive(Default)]
pub struct Streams(SmallVec<[(Handle, usize); 2]>);

impl Streams {
    /// # Safety
    ///
    /// `stream` is a `CUstream` of the device, and lives until the work has been [run](Self::run).
    pub unsafe fn add(&mut self, device: &Handle, stream: usize) {
        let stream = if stream == LEGACY { 0 } else { stream };
        if !self
            .0
            .iter()
            .any(|known| *known.0 == **device && known.1 == stream)
        {
            self.0.push((device.clone(), stream));
        }
    }

    /// Adds the current stream of each library that may be using a buffer of ours.
    pub fn add_current(&mut self, py: Python<'_>, device: &Handle) -> PyResult<()> {
        let current = helper(py, "_streams", "of_all")?.call1((device.info().index,))?;
        for stream in current.extract::<Vec<usize>>()? {
            // SAFETY: a library keeps its current stream alive, and this thread does not change it meanwhile.
            unsafe { self.add(device, stream) };
        }
        Ok(())
    }

    pub fn run<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        nested(&self.0, work)
    }
}

fn nested<T>(streams: &[(Handle, usize)], work: impl FnOnce() -> Result<T>) -> Result<T> {
    let Some(((device, stream), rest)) = streams.split_first() else {
        return work();
    };
    // SAFETY: whoever added the stream has vouched for it.
    unsafe { device.on_cuda_stream(*stream as *mut _, || nested(rest, work)) }
}

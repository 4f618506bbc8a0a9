//! Temporary buffers that outlive a call.

use std::any::Any;
use std::collections::HashMap;
use std::fmt;

use crate::{Buffer, Device, GpuData, Result};

/// The temporary buffers of the algorithms. Calls with the same type and length allocate only the first time.
#[derive(Default)]
pub struct Scratch(HashMap<&'static str, Box<dyn Any + Send + Sync>>);

impl Scratch {
    /// One that holds no memory yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// The buffer for `role`, with whatever it held last.
    pub(crate) fn buffer<T: GpuData>(
        &mut self,
        role: &'static str,
        device: &Device,
        length: usize,
    ) -> Result<Buffer<T>> {
        let kept = self.0.get(role).and_then(|kept| kept.downcast_ref::<Buffer<T>>());
        if let Some(kept) = kept.filter(|kept| kept.len() == length && kept.device() == device) {
            return Ok(kept.clone());
        }
        self.0.remove(role);
        let buffer = device.buffer_zeroed(length)?;
        self.0.insert(role, Box::new(buffer.clone()));
        Ok(buffer)
    }
}

impl fmt::Debug for Scratch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Scratch").finish_non_exhaustive()
    }
}

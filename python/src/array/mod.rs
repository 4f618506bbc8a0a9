//! The arrays of other libraries.

mod buffer_protocol;
mod cuda_interface;
mod dlpack;
mod exchange;
mod gather;
mod producer;
mod staging;

use std::any::Any;
use std::ops::Range;
use std::sync::Arc;

use pyo3::exceptions::PyException;
use pyo3::prelude::*;
use smallvec::SmallVec;
use warpweft::{Buffer, DeviceKind};

use self::producer::{Library, Producer};
pub use self::staging::{Operand, Staged, copy};
use crate::device::{Handle, Streams};
use crate::dtype::{Item, Shape};
use crate::error::refusal;

/// In bytes.
type Strides = SmallVec<[isize; 4]>;

/// Whose memory an array is in.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Place {
    Host,
    Cuda { index: u32, stream: usize },
}

/// What a library has said of an array. Its memory stays valid while this and the array live.
pub struct Array {
    pub item: Item,
    pub shape: Shape,
    /// The address of the first item.
    start: usize,
    /// None if the items lie side by side, row after row.
    strides: Option<Strides>,
    place: Place,
    is_read_only: bool,
    library: Library,
    /// None if the value that was described is enough.
    owner: Option<Arc<dyn Any + Send + Sync>>,
}

impl Array {
    /// None if the value is no array. `name` is for messages.
    pub fn of(value: &Bound<'_, PyAny>, name: &str) -> PyResult<Option<Self>> {
        let py = value.py();
        Self::import(value).map_err(|cause| {
            if !cause.is_instance_of::<PyException>(py) {
                return cause;
            }
            let reason = cause.value(py).to_string();
            let reason = reason.lines().next().unwrap_or_default();
            let error = refusal(format!(
                "`{name}` was given an array that cannot be used: {reason}"
            ));
            error.set_cause(py, Some(cause));
            error
        })
    }

    fn import(value: &Bound<'_, PyAny>) -> PyResult<Option<Self>> {
        let producer = Producer::of(value)?;
        if let Some(api) = producer.exchange_api {
            return api.import(value, producer.library).map(Some);
        }
        // Each protocol has arrays that it cannot describe, so the first failure counts only if all fail.
        let mut failure = None;
        for protocol in [buffer_protocol::import, dlpack::import, cuda_interface::import] {
            match protocol(value, producer) {
                Ok(None) => {}
                Err(error) if error.is_instance_of::<PyException>(value.py()) => {
                    failure = failure.or(Some(error))
                }
                outcome => return outcome,
            }
        }
        failure.map_or(Ok(None), Err)
    }

    /// Refuses what no memory could hold, and drops strides that say nothing.
    fn settled(mut self) -> PyResult<Self> {
        let is_empty = self.item.size_of(&self.shape)? == 0;
        if self
            .strides
            .as_ref()
            .is_some_and(|strides| strides.len() != self.shape.len())
        {
            return Err(refusal("its strides do not match its shape"));
        }
        self.strides.take_if(|strides| {
            let mut dense = self.item.size();
            // The stride of an axis of one is never used, and libraries put anything there.
            let is_dense = |(&length, &stride): (&usize, &isize)| {
                let expected = dense as isize;
                dense *= length;
                length == 1 || stride == expected
            };
            is_empty || self.shape.iter().zip(&*strides).rev().all(is_dense)
        });
        self.is_read_only |= self.library == Library::Jax;
        match self.checked_span() {
            Some(span) if span.start > 0 || is_empty => Ok(self),
            _ => Err(refusal("it has no memory, or reaches outside all")),
        }
    }

    fn checked_span(&self) -> Option<Range<usize>> {
        let Some(strides) = &self.strides else {
            return Some(self.start..self.start.checked_add(self.size())?);
        };
        let mut span = self.start..self.start.checked_add(self.item.size())?;
        for (&length, &stride) in self.shape.iter().zip(strides) {
            let reach = stride.checked_mul(length as isize - 1)?;
            let edge = if reach < 0 { &mut span.start } else { &mut span.end };
            *edge = edge.checked_add_signed(reach)?;
        }
        Some(span)
    }

    /// The addresses from the lowest item to the highest.
    pub fn span(&self) -> Range<usize> {
        self.checked_span().unwrap_or_default()
    }

    /// The addresses of the array that this one is a slice of, or else its own. `value` is the one that this describes.
    pub fn base_span(&self, value: &Bound<'_, PyAny>) -> PyResult<Range<usize>> {
        let base = if self.library == Library::Torch {
            // A detached tensor has no `_base`, but keeps its storage.
            let storage = value.call_method0("untyped_storage")?;
            let start: usize = storage.call_method0("data_ptr")?.extract()?;
            let size: usize = storage.call_method0("nbytes")?.extract()?;
            Some(start..start.saturating_add(size))
        } else {
            let base = value.getattr_opt("base")?;
            base.and_then(|base| Some(Self::import(&base).ok()??.span()))
        };
        let own = self.span();
        let holds = |span: &Range<usize>| own.is_empty() || (span.start <= own.start && own.end <= span.end);
        Ok(base.filter(holds).unwrap_or(own))
    }

    /// For use after the call. `value` is the one that this describes.
    pub fn keeping(mut self, value: &Bound<'_, PyAny>) -> Self {
        self.owner.get_or_insert_with(|| Arc::new(value.clone().unbind()));
        self
    }

    pub fn is_contiguous(&self) -> bool {
        self.strides.is_none()
    }

    /// The bytes of all items.
    pub fn size(&self) -> usize {
        self.shape
            .iter()
            .fold(self.item.size(), |size, length| size * length)
    }

    /// The device whose memory the array is in.
    pub fn home(&self, py: Python<'_>) -> PyResult<&'static Handle> {
        match self.place {
            Place::Host => Handle::shared(py, DeviceKind::Cpu, 0),
            Place::Cuda { index, .. } => Handle::shared(py, DeviceKind::Cuda, index),
        }
    }

    /// `home` is the array's.
    pub fn add_stream(&self, home: &Handle, streams: &mut Streams) {
        if let Place::Cuda { stream, .. } = self.place {
            // SAFETY: the library has named this stream for the array, just now.
            unsafe { streams.add(home, stream) };
        }
    }

    /// Refuses an array that a kernel cannot write in place. `value` is the one that this describes.
    pub fn check_output(&self, value: &Bound<'_, PyAny>, name: &str) -> PyResult<()> {
        let problem = if self.library == Library::Jax {
            "a JAX array, which is read-only: write to a `warpweft.Buffer`, and take it with `jax.numpy.from_dlpack`"
                .into()
        } else if self.is_read_only {
            "a read-only array".into()
        } else if let Some(strides) = &self.strides {
            format!(
                "a strided array, of shape {:?} and byte strides {strides:?}: it must be C-contiguous",
                self.shape
            )
        } else if self.library == Library::Torch && producer::tracks_gradients(value)? {
            "a tensor that requires grad, and autograd would not see the write: pass `tensor.detach()`".into()
        } else {
            return Ok(());
        };
        Err(refusal(format!(
            "`{name}` is written by the kernel, but was given {problem}"
        )))
    }

    /// Tells the library that a kernel writes the array. `value` is the one that this describes.
    pub fn note_write(&self, value: &Bound<'_, PyAny>) -> PyResult<()> {
        match self.library {
            Library::Torch => producer::increment_version(value),
            _ => Ok(()),
        }
    }

    /// Whether the array must outlive the call, until the GPU is done with it.
    fn needs_owner(&self) -> bool {
        self.place != Place::Host && !self.library.has_streams()
    }

    /// Some addresses of this array, or of those that overlap it, as a buffer.
    ///
    /// # Safety
    ///
    /// `device` reaches them. Work on the buffer is given while those arrays live, and is ordered with their streams.
    unsafe fn borrow(&self, device: &warpweft::Device, span: Range<usize>) -> warpweft::Result<Buffer<u8>> {
        let owner = self.needs_owner().then(|| Box::new(self.owner.clone()) as _);
        // SAFETY: the caller vouches for the memory. A race with another thread only gives unspecified values.
        unsafe { device.borrow_raw(span.start as *mut u8, span.len(), owner) }
    }
}

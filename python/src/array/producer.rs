//! What is known of an array from its type alone.

use std::sync::Mutex;

use pyo3::intern;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::PyType;

use super::exchange::ExchangeApi;
use crate::lock;

/// The libraries of which the protocols do not say all that matters.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Library {
    Torch,
    Cupy,
    Jax,
    Other,
}

#[derive(Clone, Copy)]
pub struct Producer {
    pub library: Library,
    pub exchange_api: Option<ExchangeApi>,
}

impl Producer {
    pub fn of(value: &Bound<'_, PyAny>) -> PyResult<Self> {
        /// A program has few types of array, unless it makes them as it goes.
        const MAX_KEPT: usize = 32;
        static KNOWN: Mutex<Vec<(Py<PyType>, Producer)>> = Mutex::new(Vec::new());

        let ty = value.get_type();
        if let Some((_, producer)) = lock(&KNOWN).iter().find(|known| known.0.is(&ty)) {
            return Ok(*producer);
        }
        let producer = Self {
            library: library_of(&ty)?,
            exchange_api: ExchangeApi::of(&ty)?,
        };
        let mut known = lock(&KNOWN);
        if known.len() < MAX_KEPT {
            known.push((ty.unbind(), producer));
        }
        Ok(producer)
    }
}

fn library_of(ty: &Bound<'_, PyType>) -> PyResult<Library> {
    for base in ty.mro() {
        match base.getattr("__module__")?.str()?.to_str()?.split('.').next() {
            Some("torch") => return Ok(Library::Torch),
            Some("cupy") => return Ok(Library::Cupy),
            Some("jax" | "jaxlib") => return Ok(Library::Jax),
            _ => {}
        }
    }
    Ok(Library::Other)
}

impl Library {
    /// Whether the library queues its work on a current stream, and reuses memory only in the order of that.
    pub fn has_streams(self) -> bool {
        matches!(self, Self::Torch | Self::Cupy)
    }

    /// This thread's, or else the legacy stream.
    pub fn current_stream(self, py: Python<'_>, index: u32) -> PyResult<usize> {
        static OF_TORCH: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
        static OF_CUPY: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
        let function = match self {
            Self::Torch => OF_TORCH.import(py, "warpweft._streams", "of_torch")?,
            Self::Cupy => OF_CUPY.import(py, "warpweft._streams", "of_cupy")?,
            Self::Jax | Self::Other => return Ok(0),
        };
        function.call1((index,))?.extract()
    }
}

/// Whether PyTorch would now record an operation on this tensor.
pub fn tracks_gradients(tensor: &Bound<'_, PyAny>) -> PyResult<bool> {
    let py = tensor.py();
    Ok(tensor.getattr(intern!(py, "requires_grad"))?.is_truthy()?
        && py.import("torch")?.call_method0("is_grad_enabled")?.is_truthy()?)
}

/// Has autograd refuse a backward pass that needs what this tensor held, as after one of its own writes in place.
pub fn increment_version(tensor: &Bound<'_, PyAny>) -> PyResult<()> {
    static INCREMENT: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    let increment = INCREMENT.import(tensor.py(), "torch.autograd.graph", "increment_version")?;
    increment.call1((tensor,)).map(drop)
}

//! What is known of an array from its type alone.

use std::sync::Mutex;

use dlpark::python::consumer::exchange::ExchangeApi;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::PyType;

use crate::{helper, lock};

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
    pub has_exchange_api: bool,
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
            has_exchange_api: ExchangeApi::from_object(value.as_borrowed())?.is_some(),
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
    /// The stream that the library queues this thread's work on, if it has such a thing.
    pub fn current_stream(self, py: Python<'_>, index: u32) -> PyResult<Option<usize>> {
        let function = match self {
            Self::Torch => "of_torch",
            Self::Cupy => "of_cupy",
            Self::Jax | Self::Other => return Ok(None),
        };
        helper(py, "_streams", function)?.call1((index,))?.extract()
    }
}

/// Whether PyTorch would now record an operation on this tensor.
pub fn tracks_gradients(tensor: &Bound<'_, PyAny>) -> PyResult<bool> {
    let py = tensor.py();
    Ok(tensor.getattr(intern!(py, "requires_grad"))?.is_truthy()?
        && py.import("torch")?.call_method0("is_grad_enabled")?.is_truthy()?)
}

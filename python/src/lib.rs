//! The native module of the Python package `warpweft`, on the public Rust API alone.
//!
//! `array` reads what other libraries say of their arrays, `kernel` matches a call's arguments with a kernel's
//! parameters, and `process` runs the launch without the interpreter's lock.

mod array;
mod buffer;
mod device;
mod dtype;
mod error;
mod grid;
mod kernel;
mod process;
mod profile;
mod recording;
mod sampler;
mod shader;
mod texture;

use pyo3::prelude::*;

#[pymodule(gil_used = true)]
mod _native {
    use pyo3::prelude::*;

    #[pymodule_export]
    use crate::{
        buffer::Buffer,
        device::{Device, devices},
        grid::Grid,
        kernel::{Kernel, Tape},
        profile::Profile,
        recording::Recording,
        sampler::Sampler,
        shader::{Shader, compile, load},
        texture::Texture,
    };

    #[pymodule_init]
    fn init(module: &Bound<'_, PyModule>) -> PyResult<()> {
        crate::process::watch_forks(module)?;
        module.add("__version__", env!("CARGO_PKG_VERSION"))
    }
}

/// The class or function of this name in one of the package's Python modules.
fn helper<'py>(py: Python<'py>, module: &str, name: &str) -> PyResult<Bound<'py, PyAny>> {
    py.import(format!("warpweft.{module}"))?.getattr(name)
}

/// What a mutex here guards is whole between calls, so a panic does not spoil it.
fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}

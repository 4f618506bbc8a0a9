//! Living in a Python process: its lock, its forks and its signals.

mod fork;
mod interrupt;

use pyo3::prelude::*;

pub use self::fork::{Generation, Inherited, watch_forks};
pub use self::interrupt::interruptibly;
use crate::error::exception;

/// Does `work` while other Python threads run.
pub fn detached<T: Send>(py: Python<'_>, work: impl FnOnce() -> warpweft::Result<T> + Send) -> PyResult<T> {
    let _busy = fork::Busy::new();
    py.detach(work).map_err(|error| exception(py, error))
}

//! What survives a fork. A GPU's driver does not, and nor does a lock that another thread was holding.

use std::mem::ManuallyDrop;
use std::ops::Deref;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicUsize};

use pyo3::prelude::*;
use pyo3::types::IntoPyDict;

/// How many forks lie between the first process and this one.
static FORKS: AtomicU32 = AtomicU32::new(0);
/// The latest of those that came while a thread was at work.
static LAST_TORN: AtomicU32 = AtomicU32::new(0);
/// How many threads are at work without the interpreter's lock.
static BUSY: AtomicUsize = AtomicUsize::new(0);

pub fn watch_forks(module: &Bound<'_, PyModule>) -> PyResult<()> {
    #[pyfunction]
    fn after_fork() {
        let forks = FORKS.fetch_add(1, Relaxed) + 1;
        if BUSY.swap(0, Relaxed) > 0 {
            LAST_TORN.store(forks, Relaxed);
        }
    }

    let py = module.py();
    if let Some(register) = py.import("os")?.getattr_opt("register_at_fork")? {
        let hooks = [("after_in_child", wrap_pyfunction!(after_fork, module)?)];
        register.call((), Some(&hooks.into_py_dict(py)?))?;
    }
    Ok(())
}

/// The process, among a line of forks, in which something was made.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Generation(u32);

impl Generation {
    pub fn current() -> Self {
        Self(FORKS.load(Relaxed))
    }

    pub fn is_forked(self) -> bool {
        self.0 > 0
    }

    /// Whether a fork since then may have left a device's lock held for ever.
    pub fn is_torn(self) -> bool {
        self.0 < LAST_TORN.load(Relaxed)
    }
}

pub(super) struct Busy(Generation);

impl Busy {
    pub(super) fn new() -> Self {
        BUSY.fetch_add(1, Relaxed);
        Self(Generation::current())
    }
}

impl Drop for Busy {
    fn drop(&mut self) {
        if self.0 == Generation::current() {
            BUSY.fetch_sub(1, Relaxed);
        }
    }
}

/// A value that a forked child never drops, since that could call a driver which is not there.
pub struct Inherited<T> {
    value: ManuallyDrop<T>,
    generation: Generation,
}

impl<T> Inherited<T> {
    pub fn new(value: T) -> Self {
        Self {
            value: ManuallyDrop::new(value),
            generation: Generation::current(),
        }
    }
}

impl<T> Deref for Inherited<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

impl<T> Drop for Inherited<T> {
    fn drop(&mut self) {
        if self.generation == Generation::current() {
            // SAFETY: this is the only drop.
            unsafe { ManuallyDrop::drop(&mut self.value) }
        }
    }
}

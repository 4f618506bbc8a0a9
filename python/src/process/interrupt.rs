//! Ctrl-C during a launch on the host.
//!
//! Python's own handler only notes the signal for the interpreter, which is not running. So for the length of the
//! launch another takes its place, and sets the flag that the kernel watches as well.

use std::cell::Cell;
use std::ffi::{c_int, c_void};
use std::sync::atomic::{AtomicBool, Ordering};

use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::{ffi, intern};

use super::{Generation, detached};

const SIGINT: c_int = 2;

static IS_INTERRUPTED: AtomicBool = AtomicBool::new(false);

extern "C" fn on_interrupt(_signal: c_int) {
    IS_INTERRUPTED.store(true, Ordering::Relaxed);
    // SAFETY: this function is made to be called from a signal handler.
    unsafe { ffi::PyErr_SetInterrupt() }
}

/// Gives the handler that was there.
///
/// # Safety
///
/// `handler` is one that this has given, or a function that does only what a signal handler may.
unsafe fn set_handler(handler: *const c_void) -> *const c_void {
    type Handler = unsafe extern "C" fn(c_int);
    type Declared = unsafe extern "C" fn(c_int, Handler) -> Handler;
    type Actual = unsafe extern "C" fn(c_int, *const c_void) -> *const c_void;
    // SAFETY: the two differ only in that a handler may be null, as the system's default one is.
    unsafe { std::mem::transmute::<Declared, Actual>(ffi::PyOS_setsig)(SIGINT, handler) }
}

/// The handler to put back.
struct Replaced(*const c_void);

impl Drop for Replaced {
    fn drop(&mut self) {
        // SAFETY: this is the handler that was there.
        unsafe { set_handler(self.0) };
    }
}

/// As [`detached`], and if `device` is the host, Ctrl-C stops its launches with a `KeyboardInterrupt`.
pub fn interruptibly<T: Send>(
    py: Python<'_>,
    device: &warpweft::Device,
    work: impl FnOnce() -> warpweft::Result<T> + Send,
) -> PyResult<T> {
    if device.info().kind.is_gpu() || !is_main_thread(py)? || !raises_on_interrupt(py)? {
        return detached(py, work);
    }
    IS_INTERRUPTED.store(false, Ordering::Relaxed);
    // SAFETY: the handler does only what one may.
    let replaced = Replaced(unsafe { set_handler(on_interrupt as *const c_void) });
    // A signal that came just before would otherwise wait for the launch.
    py.check_signals()?;
    let outcome = detached(py, || warpweft::interruptible(&IS_INTERRUPTED, work));
    drop(replaced);
    py.check_signals()?;
    outcome
}

/// Python raises `KeyboardInterrupt` in no other.
fn is_main_thread(py: Python<'_>) -> PyResult<bool> {
    thread_local!(static KNOWN: Cell<Option<(Generation, bool)>> = const { Cell::new(None) });
    if let Some((_, is_main)) = KNOWN.get().filter(|known| known.0 == Generation::current()) {
        return Ok(is_main);
    }
    let threading = py.import("threading")?;
    let main = threading.call_method0("main_thread")?.getattr("ident")?;
    let is_main = main.eq(threading.call_method0("get_ident")?)?;
    KNOWN.set(Some((Generation::current(), is_main)));
    Ok(is_main)
}

/// A program with a handler of its own may mean to go on, and then needs the launch's results.
fn raises_on_interrupt(py: Python<'_>) -> PyResult<bool> {
    // The module `signal` wraps this one, and takes microseconds to turn its results into enums.
    static SIGNAL: PyOnceLock<Py<PyModule>> = PyOnceLock::new();
    let signal = SIGNAL
        .get_or_try_init(py, || py.import("_signal").map(Bound::unbind))?
        .bind(py);
    let handler = signal.call_method1(intern!(py, "getsignal"), (SIGINT,))?;
    Ok(handler.is(signal.getattr(intern!(py, "default_int_handler"))?))
}

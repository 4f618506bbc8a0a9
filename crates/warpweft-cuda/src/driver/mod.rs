//! Owned wrappers around the CUDA driver's handles.
//!
//! Every wrapper holds its [`Context`] and makes it current for the length of a call, so any thread may use any of
//! them, and keeps whichever context it had.
//! A fault in a device address is reported by the driver; it never touches the host's memory.

/// Calls the driver, and names the function if it fails. The caller is in an `unsafe` block.
macro_rules! call {
    ($function:ident($($argument:expr),* $(,)?)) => {
        $crate::driver::check($crate::driver::sys::$function($($argument),*), stringify!($function))
    };
}

/// As `call!`, for a function whose first parameter receives its result.
macro_rules! create {
    ($function:ident($($argument:expr),* $(,)?)) => {{
        let mut result = std::mem::zeroed();
        call!($function(&raw mut result, $($argument),*)).map(|()| result)
    }};
}

mod adapter;
mod assembler;
mod event;
mod graph;
mod memory;
mod module;
mod stream;
mod sys;

use std::ffi::CStr;

use warpweft_backend::{Error, Result};

pub use self::adapter::{Adapter, Context, adapter_count, adapter_of};
pub use self::event::Event;
pub use self::graph::{Graph, Node};
pub use self::memory::{Allocation, Allocator, Pinned};
pub use self::module::Function;
pub use self::stream::{Slot, Stream};
use self::sys::CUresult;

/// An address in device memory.
pub type DeviceAddress = u64;

/// One of the driver's opaque pointers.
struct Handle<T>(*mut T);

// SAFETY: the pointer is never followed here, and the driver locks its own objects.
unsafe impl<T> Send for Handle<T> {}
// SAFETY: as above.
unsafe impl<T> Sync for Handle<T> {}

#[inline]
fn check(result: CUresult, function: &str) -> Result<()> {
    match result {
        CUresult::CUDA_SUCCESS => Ok(()),
        _ => Err(failure(result, function)),
    }
}

#[cold]
fn failure(result: CUresult, function: &str) -> Error {
    let mut text = std::ptr::null();
    // SAFETY: the driver gives a static string, or else null.
    let reason = unsafe {
        sys::cuGetErrorString(result, &raw mut text);
        if text.is_null() {
            c"unknown error"
        } else {
            CStr::from_ptr(text)
        }
    };
    Error::Driver(format!(
        "the CUDA driver failed in {function}: {} (error {})",
        reason.to_string_lossy(),
        result.0
    ))
}

//! Room for naga, which recurses with large frames once for each level of nesting.

use warpweft_backend::{Error, Result};

/// Enough for [`MAX_DEPTH`](warpweft_ir::MAX_DEPTH) in a debug build. Only what is touched takes memory.
const STACK_SIZE: usize = 128 << 20;

pub(crate) fn with_large_stack<T: Send>(work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new()
            .stack_size(STACK_SIZE)
            .spawn_scoped(scope, work);
        let thread =
            thread.map_err(|error| Error::Driver(format!("cannot start a thread to compile on: {error}")))?;
        thread
            .join()
            .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

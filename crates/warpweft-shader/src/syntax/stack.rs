//! Room for the recursion that the nesting limits allow.

use std::cell::Cell;

/// Address space only: pages that recursion never reaches are never touched.
const STACK_BYTES: usize = 256 << 20;

thread_local! {
    static HAS_LARGE_STACK: Cell<bool> = const { Cell::new(false) };
}

/// Runs `work` on a stack that holds the deepest source within the limits, whatever the caller's is.
pub fn on_large_stack<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    if HAS_LARGE_STACK.get() {
        return work();
    }
    let mut pending = Some(work);
    let mut run = || pending.take().map(|work| work());
    let result = std::thread::scope(|scope| {
        let thread = std::thread::Builder::new()
            .stack_size(STACK_BYTES)
            .spawn_scoped(scope, || {
                HAS_LARGE_STACK.set(true);
                run()
            });
        thread
            .ok()?
            .join()
            .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    });
    // Where no thread can be started, the caller's stack still serves ordinary source.
    result
        .or_else(run)
        .expect("the work has either run or is still pending")
}

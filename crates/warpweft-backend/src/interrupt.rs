//! A way to stop a launch that runs on the host, from a signal handler or another thread.

use std::cell::Cell;
use std::sync::atomic::AtomicBool;

thread_local!(static FLAG: Cell<Option<&'static AtomicBool>> = const { Cell::new(None) });

/// Runs `work`, whose launches on `cpu` and `checked` stop soon after `flag` is set, even inside a loop. Each then
/// fails with `Error::Interrupted`, and leaves its resources partly written.
///
/// Watching the flag costs a load and a branch in each iteration of a kernel's loops.
pub fn interruptible<T>(flag: &'static AtomicBool, work: impl FnOnce() -> T) -> T {
    struct Restore(Option<&'static AtomicBool>);

    impl Drop for Restore {
        fn drop(&mut self) {
            FLAG.set(self.0);
        }
    }

    let _outer = Restore(FLAG.replace(Some(flag)));
    work()
}

/// The flag that stops this thread's launches.
pub fn interrupt_flag() -> Option<&'static AtomicBool> {
    FLAG.get()
}

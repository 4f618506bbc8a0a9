//! Results that a device has yet to produce.

use std::sync::LazyLock;
use std::time::Instant;

use crate::Result;

/// A result that is on its way. It owns whatever the device writes to, so dropping it early is safe.
pub trait Pending<T>: Send {
    /// Whether [`wait`](Self::wait) would return at once. Asking makes sure that the work has been started.
    fn is_ready(&mut self) -> bool;

    fn wait(self: Box<Self>) -> Result<T>;
}

/// A result that is there already.
pub struct Ready<T>(pub T);

impl<T: Send> Pending<T> for Ready<T> {
    fn is_ready(&mut self) -> bool {
        true
    }

    fn wait(self: Box<Self>) -> Result<T> {
        Ok(self.0)
    }
}

/// Nanoseconds since the first call.
pub fn host_clock() -> u64 {
    static ORIGIN: LazyLock<Instant> = LazyLock::new(Instant::now);
    ORIGIN.elapsed().as_nanos() as u64
}

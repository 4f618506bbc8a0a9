//! What can go wrong.

use std::fmt;

/// The result of anything in this crate that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What your own code may fail with inside [`run`](crate::run) and in a slab's callbacks: `?` takes any error.
pub type AnyError = Box<dyn std::error::Error + Send + Sync>;

/// Why a call failed on this rank. `Debug` shows the same text as `Display`.
///
/// If a slab's collective call fails once it has begun, the other ranks are left in the middle of it. The job
/// then ends at this rank's next collective call, even if the error is handled.
#[derive(thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The device, one of its resources or a kernel failed.
    #[error(transparent)]
    Device(#[from] warpweft::Error),
    /// A size, shape or type does not suit the call.
    #[error("{0}")]
    InvalidArgument(String),
    /// The host has no room for the rows that were asked for.
    #[error("out of memory: the host has no room for {size} bytes")]
    #[non_exhaustive]
    OutOfMemory {
        /// The bytes that were asked for.
        size: u64,
    },
    /// What a callback of yours failed with.
    #[error(transparent)]
    Callback(AnyError),
}

impl Error {
    pub(crate) fn argument(message: impl Into<String>) -> Self {
        Self::InvalidArgument(message.into())
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

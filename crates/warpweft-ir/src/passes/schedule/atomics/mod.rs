//! Makes fewer or cheaper atomics of those whose order is unspecified anyway.

pub(super) mod combine;
pub(super) mod privatise;
pub(super) mod spread;

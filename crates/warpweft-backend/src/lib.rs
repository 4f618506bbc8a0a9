//! The trait that a warpweft device implements.
//!
//! Internal to `warpweft`, which is the only stable API.

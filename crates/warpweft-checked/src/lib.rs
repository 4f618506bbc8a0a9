//! The warpweft device that interprets kernels and finds their bugs.
//!
//! Internal to `warpweft`, which is the only stable API.

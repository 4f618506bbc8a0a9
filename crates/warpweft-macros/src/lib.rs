//! The procedural macros of warpweft's Rust kernel language.
//!
//! Internal to `warpweft`, which is the only stable API.

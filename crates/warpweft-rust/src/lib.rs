//! The types and lowering behind warpweft's Rust kernel language.
//!
//! Internal to `warpweft`, which is the only stable API.

//! The warpweft device for NVIDIA GPUs.
//!
//! Internal to `warpweft`, which is the only stable API.

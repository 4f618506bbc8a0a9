//! The warpweft device that runs kernels as SIMD machine code on all cores.
//!
//! Internal to `warpweft`, which is the only stable API.

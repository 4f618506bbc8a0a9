//! HLSL and Metal source to warpweft IR.
//!
//! Internal to `warpweft`, which is the only stable API.

//! The warpweft device for Vulkan, Metal and DX12.
//!
//! Internal to `warpweft`, which is the only stable API.

//! The warpweft device for Vulkan, Metal and DX12, and the writers of shader text.
//!
//! A kernel goes through the passes that all GPUs share, is *lowered* to what every shader language can say,
//! and is *translated* to a naga module. [`Gpu`] runs that through wgpu, and [`export`] writes it out.
//!
//! Internal to `warpweft`, which is the only stable API.

mod device;
mod export;
mod lower;
mod spirv;
mod stack;
mod target;
mod translate;

pub use device::{Gpu, adapters};
pub use export::export;
pub use target::Language;
pub use wgpu;

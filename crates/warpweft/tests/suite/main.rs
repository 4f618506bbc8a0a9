//! The one test suite that runs on every device.
//!
//! It reads no file of the repository, so its executable can be copied to a machine with a GPU.

mod algorithms;
mod borrowed;
mod buffers;
mod derivatives;
mod findings;
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
mod float_modes;
mod harness;
mod hlsl;
#[cfg(feature = "wgpu")]
mod interop;
mod interrupts;
mod lanes;
mod language;
mod launches;
mod library;
mod limits;
mod math;
mod memory;
mod metal;
#[cfg(all(windows, target_env = "gnu"))]
mod mingw;
mod pitfalls;
mod queue;
mod ranges;
mod recordings;
mod schedules;
mod shader_arguments;
mod simulations;
mod subgroup_matrices;
mod textures;
mod trials;
#[cfg(feature = "viewer")]
mod viewer;

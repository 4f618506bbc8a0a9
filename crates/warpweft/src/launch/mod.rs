//! The one path by which kernels of every language run.
//!
//! A front end's IR becomes a [`Runnable`]. A [`Launch`] gathers its arguments and checks them, finds or
//! compiles the program that suits them, and queues it. With up to [`INLINE_SLOTS`] bindings and
//! [`INLINE_UNIFORM_BYTES`] of values, a launch of a compiled program allocates nothing.

mod grid;
mod programs;
mod runnable;

use std::sync::Arc;

use smallvec::{SmallVec, smallvec};
use warpweft_backend::{self as backend, Binding, Command};
use warpweft_ir::{Extent, ResourceId, SamplerState, SlotKey};
use warpweft_rust::GpuData;
use warpweft_rust::data::{encode_into, stride_of};

pub use grid::{Dimensions, Grid};
use programs::Key;
pub(crate) use programs::{Program, ProgramCache};
pub(crate) use runnable::{GroupSize, Runnable};

use crate::error::{Error, Result};
use crate::resource::{LiveUniform, Resource};
use crate::{Device, Uniform};

const INLINE_SLOTS: usize = 16;
const INLINE_UNIFORM_BYTES: usize = 1024;

/// The arguments of one launch.
pub(crate) struct Launch<'a> {
    device: &'a Device,
    runnable: &'a Runnable,
    bound: SmallVec<[Option<(Binding, SlotKey)>; INLINE_SLOTS]>,
    samplers: SmallVec<[SamplerState; INLINE_SLOTS]>,
    shared_sizes: SmallVec<[(ResourceId, u32); 4]>,
    uniforms: SmallVec<[u8; INLINE_UNIFORM_BYTES]>,
    live_uniforms: SmallVec<[LiveUniform; 8]>,
}

impl<'a> Launch<'a> {
    pub(crate) fn new(device: &'a Device, runnable: &'a Runnable) -> Self {
        Self {
            device,
            runnable,
            bound: smallvec![None; runnable.slot_count()],
            samplers: smallvec![SamplerState::default(); runnable.sampler_count],
            shared_sizes: SmallVec::new(),
            uniforms: smallvec![0; runnable.uniform_size],
            live_uniforms: SmallVec::new(),
        }
    }

    /// Binds a buffer or texture. A slot that the kernel lacks needs nothing, and takes anything.
    pub(crate) fn bind(&mut self, slot: u32, resource: &Resource) -> Result<()> {
        self.runnable.check_binding(slot, resource, self.device)?;
        if let Some(bound) = self.bound.get_mut(slot as usize) {
            let binding = Binding {
                memory: resource.memory().clone(),
                extent: resource.extent.clone(),
            };
            *bound = Some((binding, resource.slot_key()));
        }
        Ok(())
    }

    pub(crate) fn sampler(&mut self, index: u32, state: SamplerState) {
        if let Some(sampler) = self.samplers.get_mut(index as usize) {
            *sampler = state;
        }
    }

    /// Sets the bytes of a shared resource whose size the source leaves to the host.
    pub(crate) fn shared_size(&mut self, resource: ResourceId, size: u32) {
        self.shared_sizes.push((resource, size));
    }

    /// A range of the uniform block, which starts as zeros.
    pub(crate) fn uniform_bytes(&mut self, offset: u32, size: usize) -> &mut [u8] {
        let range = offset as usize..offset as usize + size;
        if self.uniforms.len() < range.end {
            self.uniforms.resize(range.end, 0);
        }
        &mut self.uniforms[range]
    }

    /// Puts a value in the uniform block.
    pub(crate) fn uniform<T: GpuData>(&mut self, offset: u32, value: &T) -> Result<()> {
        Ok(encode_into(
            std::slice::from_ref(value),
            self.uniform_bytes(offset, stride_of::<T>()),
        )?)
    }

    /// Puts a value in the uniform block, which a recording reads again at each replay.
    pub(crate) fn live_uniform<T: GpuData>(&mut self, offset: u32, uniform: &Uniform<T>) -> Result<()> {
        self.uniform(offset, &uniform.get())?;
        self.live_uniforms.push(uniform.live_at(offset));
        Ok(())
    }

    /// Queues the launch.
    pub(crate) fn run(mut self, grid: &Grid) -> Result<()> {
        let (device, runnable) = (self.device, self.runnable);
        let group_size = runnable.group_size_for(grid, device.info().limits.group_threads)?;
        let threads = grid.threads_on(device, group_size)?;
        runnable.check_all_bound(|slot| self.bound[slot].is_some())?;

        let mut bindings: SmallVec<[Binding; INLINE_SLOTS]> = SmallVec::new();
        let mut slots: SmallVec<[SlotKey; INLINE_SLOTS]> = SmallVec::new();
        for bound in self.bound.drain(..) {
            let (binding, key) = match bound {
                Some((binding, key)) => {
                    let alias = bindings
                        .iter()
                        .position(|other| Arc::ptr_eq(&other.memory, &binding.memory));
                    (
                        binding,
                        SlotKey {
                            alias: alias.map(|slot| slot as u32),
                            ..key
                        },
                    )
                }
                None => (whole(device.scratch()?), SlotKey::default()),
            };
            bindings.push(binding);
            slots.push(key);
        }

        let key = Key {
            math: device.math().to_ir(),
            group_size,
            slots: &slots,
            samplers: &self.samplers,
            shared_sizes: &self.shared_sizes,
        };
        let program = programs::find_or_compile(device, runnable, &key)?;
        if let Some((slot, log)) = runnable.log_slot.zip(program.log.as_ref()) {
            bindings[slot] = whole(&log.memory);
        }
        let launch = backend::Launch {
            program: &program.code,
            threads,
            bindings: &bindings,
            uniforms: &self.uniforms,
        };
        device.submit_launch(&Command::Launch(launch), &program, &self.live_uniforms)
    }
}

fn whole(memory: &Arc<dyn backend::Memory>) -> Binding {
    Binding {
        memory: memory.clone(),
        extent: Extent::buffer(memory.size()),
    }
}

/// Refuses a resource of another device.
pub(crate) fn check_device(resource: &Resource, device: &Device, what: impl std::fmt::Display) -> Result<()> {
    if resource.device() == device {
        return Ok(());
    }
    let (own, other) = (resource.device().info().id(), device.info().id());
    let hint = if own == other {
        ", opened separately (clone a `Device` to share it)"
    } else {
        ""
    };
    Err(Error::argument(format!(
        "{what} belongs to another device: {own}, not {other}{hint}"
    )))
}

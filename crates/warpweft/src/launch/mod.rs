//! The one path by which kernels of every language run.
//!
//! A front end's IR becomes a [`Runnable`]. A [`Launch`] gathers its arguments and checks them, finds or
//! compiles the program that suits them, and queues it. Nothing here allocates once the program is compiled.

mod grid;
mod prepared;
mod programs;
mod proofs;
mod runnable;
mod workspace;

use std::sync::Arc;

use warpweft_backend::{self as backend, Binding, Command};
use warpweft_ir::{Extent, ResourceId, SamplerState, SlotKey};
use warpweft_rust::GpuData;
use warpweft_rust::data::{encode_into, stride_of};

pub use grid::{Dimensions, Grid};
pub(crate) use prepared::Prepared;
use programs::Key;
pub(crate) use programs::{Program, ProgramCache};
use proofs::Inputs;
pub(crate) use runnable::{GroupSize, Runnable};
use workspace::Workspace;

use crate::error::{Error, Result};
use crate::resource::Resource;
use crate::{Device, Uniform};

/// The arguments of one launch.
pub(crate) struct Launch<'a> {
    device: &'a Device,
    runnable: &'a Runnable,
    lists: Workspace,
}

impl<'a> Launch<'a> {
    pub(crate) fn new(device: &'a Device, runnable: &'a Runnable) -> Self {
        let mut lists = Workspace::take();
        lists.bound.resize_with(runnable.slot_count(), || None);
        lists.slots.resize(runnable.slot_count(), SlotKey::default());
        lists
            .samplers
            .resize(runnable.sampler_count, SamplerState::default());
        lists.uniforms.resize(runnable.uniform_size, 0);
        Self {
            device,
            runnable,
            lists,
        }
    }

    /// Binds a buffer or texture. A slot that the kernel lacks needs nothing, and takes anything.
    pub(crate) fn bind(&mut self, slot: u32, resource: &Resource) -> Result<()> {
        self.runnable.check_binding(slot, resource, self.device)?;
        if let Some(bound) = self.lists.bound.get_mut(slot as usize) {
            *bound = Some(resource.binding());
            self.lists.slots[slot as usize] = resource.slot_key();
        }
        Ok(())
    }

    pub(crate) fn sampler(&mut self, index: u32, state: SamplerState) {
        if let Some(sampler) = self.lists.samplers.get_mut(index as usize) {
            *sampler = state;
        }
    }

    /// Sets the bytes of a shared resource whose size the source leaves to the host.
    pub(crate) fn shared_size(&mut self, resource: ResourceId, size: u32) {
        self.lists.shared_sizes.push((resource, size));
    }

    /// A range of the uniform block, which starts as zeros.
    pub(crate) fn uniform_bytes(&mut self, offset: u32, size: usize) -> &mut [u8] {
        let range = offset as usize..offset as usize + size;
        if self.lists.uniforms.len() < range.end {
            self.lists.uniforms.resize(range.end, 0);
        }
        &mut self.lists.uniforms[range]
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
        self.uniform(offset, &uniform.value())?;
        self.lists.live_uniforms.push(uniform.live_at(offset));
        Ok(())
    }

    /// Queues the launch.
    pub(crate) fn run(mut self, grid: &Grid) -> Result<()> {
        let (device, runnable) = (self.device, self.runnable);
        let group_size = runnable.group_size_for(grid, device.info().limits.group_threads)?;
        let threads = grid.threads_on(device, group_size)?;
        if let backend::Threads::Direct(grid) = &threads {
            runnable.check_range(grid, group_size)?;
        }
        let lists = &mut *self.lists;
        runnable.check_all_bound(|slot| lists.bound[slot].is_some())?;

        for bound in &mut lists.bound {
            let binding = match bound.take() {
                Some(binding) => binding,
                None => whole(device.scratch()?),
            };
            lists.bindings.push(binding);
        }
        backend::place(device.info().kind, &mut lists.bindings, &mut lists.slots);

        let inputs = Inputs {
            threads: &threads,
            group_size,
            bindings: &lists.bindings,
            uniforms: &lists.uniforms,
            may_change: !lists.live_uniforms.is_empty() && device.is_recording(),
        };
        let key = Key {
            math: device.math(),
            group_size,
            slots: &lists.slots,
            samplers: &lists.samplers,
            shared_sizes: &lists.shared_sizes,
            input_bounds: runnable.input_bounds(&inputs),
            reports: runnable.needs_checks(device, &inputs)?,
        };
        let program = programs::find_or_compile(device, runnable, &key)?;
        program.bind_own(runnable, &mut lists.bindings, &mut lists.uniforms);
        let launch = backend::Launch {
            program: &program.code,
            threads,
            bindings: &lists.bindings,
            uniforms: &lists.uniforms,
        };
        device.submit_launch(&Command::Launch(launch), &program, &lists.live_uniforms)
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
    Err(foreign_resource(resource, device, what))
}

#[cold]
fn foreign_resource(resource: &Resource, device: &Device, what: impl std::fmt::Display) -> Error {
    let (own, other) = (resource.device().info().id(), device.info().id());
    let hint = if own == other {
        ", opened separately (clone a `Device` to share it)"
    } else {
        ""
    };
    Error::argument(format!(
        "{what} belongs to another device: {own}, not {other}{hint}"
    ))
}

//! Runs a launch: checks its bindings, fills its context, and divides its grid among the cores.

mod copies;
mod job;
mod progress;
mod team;
mod workspace;

use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use smallvec::SmallVec;
use warpweft_backend::{Binding, Bytes, Error, Launch, Result, interrupt_flag, length};
use warpweft_ir::{Grid, Resource, ResourceKind, SlotKey, texel};

use self::job::Job;
pub use self::team::Team;
use self::workspace::Workspace;
use crate::layout::{self, Storage};
use crate::program::{Compiled, Prepared};

/// A launch that takes fewer nanoseconds than this is over before another core could wake.
const SHARING_TIME: u64 = 20_000;

/// Runs `launch` over `grid`, and returns when it is done.
///
/// # Safety
///
/// As for [`Engine::run`](warpweft_backend::Engine::run).
pub unsafe fn run(
    team: &Team,
    program: &Prepared,
    launch: &Launch<'_>,
    grid: Grid,
    memories: &[&Bytes],
) -> Result<()> {
    for resource in &program.kernel.resources {
        check_binding(resource, &program.specialisation.slots, launch.bindings, memories)?;
    }
    let sizes = slot_sizes(&program.specialisation.slots, launch.bindings);
    let compiled = program.compiled(program.planner.plan(&grid, &sizes))?;
    let job = Job::new(&compiled, grid, program.planner.extents(&grid))?;
    let gangs = job.gang_count();
    let expected_time = gangs.saturating_mul(compiled.gang_time.load(Relaxed));

    Workspace::with(&compiled, |workspace| {
        fill_context(
            workspace.header(&compiled),
            program,
            &compiled,
            launch,
            &grid,
            |slot| (address_of(&launch.bindings[slot], memories[slot]), sizes[slot]),
        )?;
        let started = compiled.has_loops.then(Instant::now);
        let cores = if expected_time < SHARING_TIME || job.unit_count() == 1 {
            // SAFETY: the context describes bindings that have been checked, and that the launch keeps alive.
            unsafe { job.run(&compiled, workspace, 0..job.unit_count()) };
            1
        } else {
            // SAFETY: as above, and the team has finished when this returns.
            unsafe { team.run(&compiled, job, workspace, expected_time) }?
        };
        if workspace.is_interrupted() {
            return Err(Error::Interrupted);
        }
        if let Some(started) = started {
            compiled
                .gang_time
                .store(started.elapsed().as_nanos() as u64 * cores / gangs + 1, Relaxed);
        }
        Ok(())
    })?
}

/// For each slot, the bytes from its address to the last that it holds, or that a slot which is its alias does.
pub fn slot_sizes(keys: &[SlotKey], bindings: &[Binding]) -> SmallVec<[u64; 16]> {
    let reach = |Binding { extent, .. }: &Binding| extent.shift + length(&extent.held());
    let mut sizes: SmallVec<[_; 16]> = bindings.iter().map(reach).collect();
    for (key, binding) in keys.iter().zip(bindings) {
        if let Some(size) = key.alias.and_then(|first| sizes.get_mut(first as usize)) {
            *size = reach(binding).max(*size);
        }
    }
    sizes
}

fn address_of(binding: &Binding, held: &Bytes) -> u64 {
    (held.start() as u64).wrapping_sub(binding.extent.shift)
}

/// Generated code trusts a binding's extent, so this is what keeps a wrong one from being unsafe.
fn check_binding(
    resource: &Resource,
    keys: &[SlotKey],
    bindings: &[Binding],
    memories: &[&Bytes],
) -> Result<()> {
    let Some(slot) = resource.slot().map(|slot| slot as usize) else {
        return Ok(());
    };
    let key = keys.get(slot).copied().unwrap_or_default();
    let is_sound = |Binding { memory, extent }: &Binding| {
        let texture_size = |format: warpweft_ir::Format| {
            texel::level_start(extent.texels, extent.layers, extent.levels)
                .saturating_mul(format.size().into())
        };
        let is_texture = matches!(resource.kind, ResourceKind::Texture { .. });
        let address = |slot: usize| Some(address_of(bindings.get(slot)?, memories[slot]));
        let first = key.alias.map_or(slot, |first| first as usize);
        let alignment = key.alignment.map_or(16, u64::from);
        let is_placed_rightly = address(first) == address(slot)
            && (key.shifted || extent.shift == 0)
            && (memories[slot].start() as u64 | extent.shift).is_multiple_of(alignment)
            && (memory.is_padded() || keys.get(first).is_some_and(|first| first.unpadded));
        (key.windowed || extent.size <= memories[slot].size() as u64)
            && (!is_texture || key.format.map_or(0, texture_size) <= extent.size)
            && is_placed_rightly
    };
    match bindings.get(slot).is_some_and(is_sound) {
        true => Ok(()),
        false => Err(Error::Invalid(format!(
            "`{}` lacks the memory that it claims",
            resource.name
        ))),
    }
}

fn fill_context(
    context: &mut [u8],
    program: &Prepared,
    compiled: &Compiled,
    launch: &Launch<'_>,
    grid: &Grid,
    address_and_size: impl Fn(usize) -> (u64, u64),
) -> Result<()> {
    let flag = interrupt_flag().map_or(0, |flag| flag.as_ptr() as u64);
    workspace::write_word(context, layout::INTERRUPT, flag);
    let extent = |slot: u32| &launch.bindings[slot as usize].extent;
    compiled.prologue.run(
        grid,
        launch.uniforms,
        extent,
        &mut context[layout::ARGUMENTS as usize..],
    );
    for (index, storage) in compiled.layout.storage.iter().enumerate() {
        let Storage::Bound(offset) = *storage else {
            continue;
        };
        let (address, size) = match (&program.tables[index], program.kernel.resources[index].slot()) {
            (Some(table), _) => (table.start() as u64, table.size() as u64),
            (None, Some(slot)) => address_and_size(slot as usize),
            (None, None) => return Err(Error::Invalid("a kernel accesses a sampler's bytes".into())),
        };
        workspace::write_word(context, offset, address);
        workspace::write_word(context, offset + 8, size);
    }
    Ok(())
}

//! Runs a launch: checks its bindings, fills its context, and divides its grid among the cores.

mod copies;
mod job;
mod progress;
mod team;
mod workspace;

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use smallvec::SmallVec;
use warpweft_backend::{Binding, Bytes, Error, Launch, Result, interrupt_flag, length};
use warpweft_ir::passes::{FixedSizes, Measure};
use warpweft_ir::{Extent, Grid, Resource, ResourceKind, SlotKey, texel};

use self::job::Job;
pub use self::team::Team;
use self::workspace::Workspace;
use crate::form::{Compiled, Form};
use crate::layout::{self, Storage};
use crate::program::Prepared;
use crate::trials::Entrant;

/// A launch that takes fewer nanoseconds than this is over before another core could wake.
const SHARING_TIME: u64 = 20_000;

/// A launch whose bindings have been checked, and are its own for as long as this lives.
pub struct Call<'a> {
    team: &'a Team,
    pub program: &'a Prepared,
    launch: &'a Launch<'a>,
    grid: Grid,
    memories: &'a [&'a Bytes],
    sizes: SmallVec<[u64; 16]>,
}

impl Measure for Call<'_> {
    fn grid(&self) -> &Grid {
        &self.grid
    }

    fn uniforms(&self) -> &[u8] {
        self.launch.uniforms
    }

    fn extent(&self, slot: u32) -> &Extent {
        &self.launch.bindings[slot as usize].extent
    }
}

impl<'a> Call<'a> {
    /// # Safety
    ///
    /// As for [`Engine::run`](warpweft_backend::Engine::run).
    pub unsafe fn new(
        team: &'a Team,
        program: &'a Prepared,
        launch: &'a Launch<'a>,
        grid: Grid,
        memories: &'a [&'a Bytes],
    ) -> Result<Self> {
        for resource in &program.general.kernel.resources {
            check_binding(resource, &program.specialisation.slots, launch.bindings, memories)?;
        }
        Ok(Self {
            sizes: slot_sizes(&program.specialisation.slots, launch.bindings),
            team,
            program,
            launch,
            grid,
            memories,
        })
    }

    /// Makes the machine code that a launch starts with.
    pub fn warm_up(team: &Team, program: &Prepared, launch: &Launch<'_>, grid: Grid) -> Result<()> {
        let (planner, sizes) = (
            &program.general.planner,
            slot_sizes(&program.specialisation.slots, launch.bindings),
        );
        let plan = planner.plan(planner.guess(team.cores), &grid, &grid, &sizes);
        program.general.compiled(plan, &program.specialisation).map(drop)
    }

    pub fn cores(&self) -> usize {
        self.team.cores
    }

    pub fn guess(&self) -> Entrant {
        Entrant {
            form: self.program.general.clone(),
            shape: self.program.general.planner.guess(self.cores()),
        }
    }

    /// All that a form could take as given. The grid is not among them.
    pub fn all_sizes(&self) -> FixedSizes {
        FixedSizes {
            threads: None,
            ..FixedSizes::of(self, self.program.sizes())
        }
    }

    /// The code for running `part` of the grid.
    pub fn compiled(&self, Entrant { form, shape, .. }: &Entrant, part: &Grid) -> Result<Arc<Compiled>> {
        let plan = (form.planner).plan(
            *shape,
            &form.divided(&self.grid),
            &form.divided(part),
            &self.sizes,
        );
        form.compiled(plan, &self.program.specialisation)
    }

    /// Whether the launch is expected to be over so soon that nothing could speed it up.
    pub fn is_brief(&self, compiled: &Compiled) -> bool {
        let gangs = self.grid.count().div_ceil(compiled.plan.shape.width as u64);
        gangs.saturating_mul(compiled.gang_time.load(Relaxed)) < SHARING_TIME
    }

    /// Runs a part of the grid, and returns when it is done.
    pub fn run(&self, entrant: &Entrant, part: &Grid) -> Result<()> {
        self.run_compiled(&entrant.form, &self.compiled(entrant, part)?, part)
    }

    /// The same, with what [`compiled`](Self::compiled) gave for this form and part.
    pub fn run_compiled(&self, form: &Form, compiled: &Arc<Compiled>, part: &Grid) -> Result<()> {
        assert!(
            form.suits(self) && form.fills(part),
            "this code is for another launch"
        );
        let part = form.divided(part);
        let job = Job::new(compiled, part, form.planner.extents(&part))?;
        let gangs = job.gang_count();
        let expected_time = gangs.saturating_mul(compiled.gang_time.load(Relaxed));

        Workspace::with(compiled, |workspace| {
            self.fill_context(workspace.header(compiled), form, compiled)?;
            let started = compiled.has_loops.then(Instant::now);
            let cores =
                if expected_time < SHARING_TIME || job.unit_count() == 1 || compiled.plan.shape.is_alone {
                    // SAFETY: the context describes bindings that have been checked, and that the launch keeps alive.
                    unsafe { job.run(compiled, workspace, 0..job.unit_count()) };
                    1
                } else {
                    // SAFETY: as above, and the team has finished when this returns.
                    unsafe { self.team.run(compiled, job, workspace, expected_time) }?
                };
            if workspace.is_interrupted() {
                return Err(Error::Interrupted);
            }
            if let Some(started) = started {
                let time = started.elapsed().as_nanos() as u64 * cores / gangs + 1;
                compiled.gang_time.store(time, Relaxed);
            }
            Ok(())
        })?
    }

    fn fill_context(&self, context: &mut [u8], form: &Form, compiled: &Compiled) -> Result<()> {
        let flag = interrupt_flag().map_or(0, |flag| flag.as_ptr() as u64);
        workspace::write_word(context, layout::INTERRUPT, flag);
        let arguments = &mut context[layout::ARGUMENTS as usize..];
        compiled.prologue.run(
            &self.grid,
            self.launch.uniforms,
            |slot| self.extent(slot),
            arguments,
        );
        for (index, storage) in compiled.layout.storage.iter().enumerate() {
            let Storage::Bound(offset) = *storage else {
                continue;
            };
            let slot = form.kernel.resources[index].slot().map(|slot| slot as usize);
            let (address, size) = match (&form.tables[index], slot) {
                (Some(table), _) => (table.start() as u64, table.size() as u64),
                (None, Some(slot)) => (
                    address_of(&self.launch.bindings[slot], self.memories[slot]),
                    self.sizes[slot],
                ),
                (None, None) => return Err(Error::Invalid("a kernel accesses a sampler's bytes".into())),
            };
            workspace::write_word(context, offset, address);
            workspace::write_word(context, offset + 8, size);
        }
        Ok(())
    }
}

/// For each slot, the bytes from its address to the last that it holds, or that a slot which is its alias does.
fn slot_sizes(keys: &[SlotKey], bindings: &[Binding]) -> SmallVec<[u64; 16]> {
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

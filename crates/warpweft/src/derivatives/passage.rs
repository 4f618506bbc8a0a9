//! What each step of a tape does to the derivatives of a pass.

use warpweft_backend::{Binding, lock};
use warpweft_ir::derivatives::{Shadow, SlotUse};
use warpweft_ir::{Extent, Grid, Scalar};

use super::launches::{Saved, TapedLaunch, whole, without_repeats};
use super::recorder::{Change, Copied, Step, refusal};
use super::shadows::{Mode, UniformShape};
use super::source::{Derived, Form};
use super::subjects::write_floats;
use super::versions::MemoryId;
use super::{Derivatives, helpers};
use crate::{Buffer, FindingKind, Result};

/// A shadow is spread over rows if this many threads add to each word of it. That is faster, and loses fewer digits.
const CROWD: u64 = 256;
const MAX_ROWS: u64 = 256;
const MAX_SPREAD_BYTES: u64 = 4 << 20;

impl Derivatives<'_> {
    pub(super) fn pass_through(&self, step: &Step, saved: &Saved) -> Result<()> {
        match (step, self.mode) {
            (Step::Launch(launch), _) => self.launch(launch, saved),
            (Step::Transfer(_, Some(change)) | Step::Stop(change), _) => self.change(change),
            (Step::Transfer(_, None), _) => Ok(()),
            (Step::Rule(rule), Mode::Reverse) => rule.apply(self),
            (Step::Rule(_), Mode::Forward) => Err(refusal(
                "a `Rule` gives gradients only, so its tape has no forward mode",
            )),
        }
    }

    fn change(
        &self,
        Change {
            memory,
            bytes,
            source,
        }: &Change,
    ) -> Result<()> {
        let copied = source
            .as_ref()
            .filter(|it| self.mode == Mode::Reverse || self.has_shadow(it.memory));
        if !self.has_shadow(*memory) && (self.mode == Mode::Reverse || copied.is_none()) {
            return Ok(());
        }
        let target = self.shadow(*memory, bytes)?;
        match (copied, self.mode) {
            (Some(from), Mode::Forward) => return target.copy_from(&self.shadow(from.memory, &from.bytes)?),
            (Some(from), Mode::Reverse) if self.has_shadow(from.memory) => {
                helpers::add_rows(
                    &self.shadow(from.memory, &from.bytes)?,
                    &target,
                    self.float_type(from)?,
                )?;
            }
            (Some(from), Mode::Reverse) => self.shadow(from.memory, &from.bytes)?.copy_from(&target)?,
            (None, _) => {}
        }
        target.fill(0)
    }

    fn float_type(&self, copied: &Copied) -> Result<Scalar> {
        let is_single =
            |ty: &Option<Scalar>| ty.map_or(self.tape.is_single_precision, |ty| ty == Scalar::F32);
        match copied.types[..] {
            [Some(ty)] => Ok(ty),
            _ if copied.types.iter().all(is_single) => Ok(Scalar::F32),
            _ => Err(refusal(
                "cannot add up the gradients of a copy that may hold floats of several sizes: copy it with a kernel",
            )),
        }
    }

    fn launch(&self, launch: &TapedLaunch, saved: &Saved) -> Result<()> {
        let Some(derived) = &launch.derived else {
            return Ok(());
        };
        let id = |slot: usize| MemoryId::of(&launch.bindings[slot].memory);
        let mut used = launch.source.used_slots();
        let has_seed = used.any(|(slot, is_written)| {
            (is_written || self.mode == Mode::Forward) && self.has_shadow(id(slot))
        });
        if !has_seed && (self.mode == Mode::Reverse || launch.constants.is_empty()) {
            return Ok(());
        }

        let (device, mut bindings) = (&self.tape.device, launch.bindings.clone());
        for (slot, version) in &saved.values {
            bindings[*slot].memory = version.memory();
        }
        let (unused, mut kinds, mut spread) = (whole(device.scratch()?), Vec::new(), Vec::new());
        for (slot, usage) in derived.study.slots.iter().enumerate() {
            if !usage.needs_shadow {
                kinds.push(Shadow::Plain);
                bindings.push(unused.clone());
                continue;
            }
            let (mut kind, mut shadow) = self.shadow_of_slot(launch, slot, usage)?;
            let rows = rows_for(launch, shadow.size_in_bytes());
            let is_whole_words = shadow.size_in_bytes() == launch.bindings[slot].extent.size;
            if self.mode == Mode::Reverse && usage.can_spread && rows > 1 && is_whole_words {
                let rows = device.buffer_zeroed(rows * shadow.len())?;
                spread.push((std::mem::replace(&mut shadow, rows.clone()), rows));
                kind = Shadow::Spread;
            }
            kinds.push(kind);
            bindings.push(shadow.resource().binding());
        }
        bindings.push(
            saved
                .journal
                .as_ref()
                .map_or(unused, |journal| whole(&journal.memory)),
        );
        if derived.study.needs_uniform_shadow {
            bindings.push(self.uniform_shadow(launch, derived)?);
        }

        let form = match self.mode {
            Mode::Forward => Form::Tangent,
            Mode::Reverse => Form::Adjoint(kinds),
        };
        let outcome = launch.queue(device, &*derived.kernel(&launch.source, form)?, bindings, false);
        let spoilers = [
            FindingKind::DataRace,
            FindingKind::DivergentBarrier,
            FindingKind::StepBudget,
        ];
        without_repeats(outcome, &spoilers)?;
        spread
            .iter()
            .try_for_each(|(shadow, rows)| helpers::add_rows(shadow, rows, Scalar::F32))
    }

    /// It is copied from a seed, or cleared, only if the launch needs that.
    fn shadow_of_slot(
        &self,
        launch: &TapedLaunch,
        slot: usize,
        usage: &SlotUse,
    ) -> Result<(Shadow, Buffer<u8>)> {
        let Binding { memory, extent } = &launch.bindings[slot];
        let (id, is_reverse) = (MemoryId::of(memory), self.mode == Mode::Reverse);
        let scale = self.tape.known[&id].scale.unwrap_or_default();
        let (start, size) = (
            scale.apply(extent.offset),
            scale.apply(extent.size).next_multiple_of(4),
        );
        let is_covered = extent.size == memory.size() && covers(&launch.grid, extent, usage, size);
        let (kind, shadow) = match self.lent_seed(id) {
            Some(seed) if usage.keeps_shadow => (Shadow::Plain, seed),
            _ if is_reverse && is_covered && !self.has_shadow(id) => (Shadow::Unset, self.unset_shadow(id)?),
            _ => (Shadow::Plain, self.whole_shadow(id)?.0),
        };
        Ok((kind, shadow.slice(start as usize..(start + size) as usize)?))
    }

    fn uniform_shadow(&self, launch: &TapedLaunch, derived: &Derived) -> Result<Binding> {
        let row = derived.study.uniform_row() as usize;
        let most = 1 << (MAX_SPREAD_BYTES / row as u64).max(1).ilog2();
        let shape = UniformShape {
            constants: launch.constants.clone(),
            row,
            rows: if self.mode == Mode::Reverse {
                rows_for(launch, 4).min(most)
            } else {
                1
            },
        };
        let mut uniforms = lock(&self.uniforms);
        if let Some(shadow) = uniforms.get(&shape) {
            return Ok(shadow.resource().binding());
        }
        let shadow = if self.mode == Mode::Reverse {
            self.tape.device.buffer_zeroed(row * shape.rows)?
        } else {
            let (seeds, mut bytes) = (lock(&self.seeded_constants), vec![0; row]);
            for placed in &shape.constants {
                let numbers = seeds.get(&placed.number).map_or(&[][..], Vec::as_slice);
                write_floats(&placed.layout, &mut bytes[placed.offset as usize..], numbers);
            }
            self.tape.device.buffer(&bytes)?
        };
        Ok(uniforms.entry(shape).or_insert(shadow).resource().binding())
    }
}

/// Whether the threads' own bytes are all of a shadow of this size.
fn covers(grid: &Grid, extent: &Extent, usage: &SlotUse, size: u64) -> bool {
    let is_in_order =
        extent.levels == 0 || (extent.levels, extent.layers, extent.texels) == (1, 1, grid.threads);
    // A store that is partly out of range is dropped whole, so nobody would clear a last part that is cut short.
    let is_enough = |bytes: u64| size.is_multiple_of(bytes) && grid.count().saturating_mul(bytes) >= size;
    *grid == Grid::of_threads(grid.threads)
        && grid.count() <= u32::MAX.into()
        && is_in_order
        && usage.own_bytes.map(u64::from).is_some_and(is_enough)
}

/// Over how many rows a launch spreads the gradients of `size` bytes.
fn rows_for(launch: &TapedLaunch, size: u64) -> usize {
    let crowds = launch.threads() / size.div_ceil(4).max(1) / CROWD;
    1 << crowds
        .min(MAX_SPREAD_BYTES / size.max(1))
        .clamp(1, MAX_ROWS)
        .ilog2()
}

//! Runs work and notes it, with what in each memory depends on the things that are tracked.

use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use warpweft_backend::{self as backend, Command, Memory, Threads, Transfer};
use warpweft_ir::derivatives::{Content, Request, Slot};
use warpweft_ir::{Grid, Scalar};

use super::budget::Budget;
use super::launches::{PlacedConstant, Saved, TapedLaunch};
use super::rules::TapedRule;
use super::source::{Derived, Source};
use super::subjects::{Constant, Part, Scale};
use super::versions::{MemoryId, Pool};
use super::watch::touched_by;
use crate::launch::Program;
use crate::resource::LiveUniform;
use crate::{Device, DeviceKind, Diagnostic, Error, Result};

pub(super) enum Step {
    Launch(Box<TapedLaunch>),
    /// With what it does to derivatives.
    Transfer(Transfer, Option<Change>),
    Stop(Change),
    Rule(TapedRule),
}

/// The derivatives of `bytes` of a memory are replaced: by zeros, or by others.
pub(super) struct Change {
    pub memory: MemoryId,
    pub bytes: Range<u64>,
    pub source: Option<Copied>,
}

pub(super) struct Copied {
    pub memory: MemoryId,
    pub bytes: Range<u64>,
    /// The types of its floats. None stands for any.
    pub types: Vec<Option<Scalar>>,
}

/// A memory that the tape has met.
pub(super) struct Known {
    pub memory: Arc<dyn Memory>,
    pub content: Content,
    /// Settled once it has had a derivative.
    pub scale: Option<Scale>,
    pub is_written: bool,
}

pub(super) struct Recorder {
    pub device: Device,
    pub pool: Arc<Pool>,
    pub budget: Budget,
    pub steps: Vec<Step>,
    pub known: FxHashMap<MemoryId, Known>,
    pub parts: Vec<Part>,
    /// Each with the number of its scalars, once a kernel has declared it.
    pub constants: Vec<(Constant, Option<usize>)>,
    /// Whether every derivative so far is an `f32`.
    pub is_single_precision: bool,
    /// While a user's rule stands for the work: the memories that it names.
    pub ruled: Option<Vec<MemoryId>>,
    is_disturbed: bool,
    /// What the host has read that has a derivative.
    seen_by_host: Option<String>,
}

pub(super) fn refusal(message: impl Into<String>) -> Error {
    Error::NoDerivative(Diagnostic::new(true, message.into(), None))
}

impl Recorder {
    pub fn new(device: &Device) -> Self {
        Self {
            device: device.clone(),
            pool: Arc::default(),
            budget: Budget::default(),
            steps: Vec::new(),
            known: FxHashMap::default(),
            parts: Vec::new(),
            constants: Vec::new(),
            is_single_precision: true,
            ruled: None,
            is_disturbed: false,
            seen_by_host: None,
        }
    }

    pub fn know(&mut self, memory: &Arc<dyn Memory>) -> &mut Known {
        self.known.entry(MemoryId::of(memory)).or_insert_with(|| Known {
            memory: memory.clone(),
            content: Content::default(),
            scale: None,
            is_written: false,
        })
    }

    /// Adds to what a memory holds.
    pub fn include(&mut self, memory: &Arc<dyn Memory>, scale: Scale, content: &Content) -> Result<()> {
        let known = self.know(memory);
        if !content.is_empty() && *known.scale.get_or_insert(scale) != scale {
            return Err(refusal(
                "cannot differentiate memory that is used both as narrow texels and as something else",
            ));
        }
        known.content.include(content);
        Ok(())
    }

    /// Takes note of another thread's work.
    pub fn note_stranger(&mut self, touched: &[(Arc<dyn Memory>, bool)]) {
        self.is_disturbed |= touched.iter().any(|(memory, is_written)| {
            let known = self.known.get(&MemoryId::of(memory));
            known.is_some_and(|known| *is_written || !known.content.is_empty())
        });
    }

    pub fn note_download(&mut self, memory: &Arc<dyn Memory>, bytes: &Range<u64>) {
        let id = MemoryId::of(memory);
        let is_ruled = self.ruled.as_ref().is_some_and(|named| named.contains(&id));
        if is_ruled
            || !self
                .known
                .get(&id)
                .is_some_and(|known| known.content.has_floats_in(bytes))
        {
            return;
        }
        let writer = self.steps.iter().rev().find_map(|step| match step {
            Step::Launch(launch) if launch.writes(id) => Some(&launch.source.kernel.name),
            _ => None,
        });
        self.seen_by_host.get_or_insert(match writer {
            Some(kernel) => {
                format!("downloaded floats that kernel `{kernel}` wrote, which have a derivative")
            }
            None => "downloaded floats that have a derivative".into(),
        });
    }

    pub fn note_get(&mut self, uniform: &LiveUniform) {
        let mut constants = self.constants.iter();
        if constants.any(|it| matches!(&it.0, Constant::Uniform(tracked, _) if tracked.is_same(uniform))) {
            self.seen_by_host.get_or_insert("read a tracked uniform".into());
        }
    }

    /// Refuses, in the words of `refuse`, what may hold something that the host made of a value with a derivative.
    pub fn check_host(&self, refuse: impl FnOnce(String) -> Error) -> Result<()> {
        let Some(seen) = &self.seen_by_host else {
            return Ok(());
        };
        Err(refuse(format!(
            "the host {seen}, and a tape cannot follow a value through the host. Keep it on the device, as \
             `reduce_into` does, give that step a `Rule`, or read it in `detached` to make it a constant"
        )))
    }

    /// Refuses a tape that may have missed something.
    pub fn check_whole(&self) -> Result<()> {
        if self.is_disturbed {
            return Err(refusal(
                "another thread used a resource of the tape while it was recorded, and a tape sees only its own",
            ));
        }
        let bytes = |known: &Known| Some((known.memory.address()?, known.memory.size(), known.is_written));
        let mut ranges: Vec<_> = self
            .known
            .values()
            .filter_map(bytes)
            .filter(|it| it.1 > 0)
            .collect();
        ranges.sort_unstable();
        let (mut end, mut written_end) = (0, 0);
        for (start, size, is_written) in ranges {
            if start < written_end || (is_written && start < end) {
                return Err(refusal(
                    "the tape's work writes memory that was borrowed twice: borrow it once, and take slices",
                ));
            }
            end = end.max(start + size);
            written_end = written_end.max(if is_written { start + size } else { 0 });
        }
        Ok(())
    }

    /// Saves what a command is about to overwrite.
    fn prepare(&mut self, touched: &[(Arc<dyn Memory>, bool)]) -> Result<()> {
        for (memory, is_written) in touched {
            self.know(memory).is_written |= is_written;
            if let Some(segment) = self.budget.segments.last_mut() {
                let start = segment.start.entry(MemoryId::of(memory));
                start.or_insert_with(|| self.device.version_of(memory, &self.pool));
            }
        }
        for (memory, _) in touched.iter().filter(|(_, is_written)| *is_written) {
            self.budget.note_written(memory.size());
            self.device.before_write(memory)?;
        }
        Ok(())
    }

    /// The bytes that saving a step's values takes. What the tape never overwrites takes none.
    pub fn cost(&self, step: &Step) -> u64 {
        let Step::Launch(launch) = step else { return 0 };
        let known = launch
            .needed_slots()
            .map(|slot| &self.known[&MemoryId::of(&launch.bindings[slot].memory)]);
        let values: u64 = known
            .filter(|known| known.is_written)
            .map(|known| known.memory.size())
            .sum();
        values + launch.journal_size().unwrap_or(0)
    }

    pub fn push(&mut self, step: Step) {
        let cost = self.cost(&step);
        self.steps.push(step);
        if self.budget.advance(cost, self.steps.len(), self.pool.held()) {
            for step in &mut self.steps[self.budget.segments[0].first..] {
                if let Step::Launch(launch) = step {
                    let is_unrepeatable = launch.source.depends_on_order;
                    launch.saved = launch.saved.take().filter(|_| is_unrepeatable);
                    launch.saved.iter_mut().for_each(|saved| saved.values.clear());
                }
            }
            self.pool.free_spare();
        }
    }

    /// Replaces the content of some bytes. Returns whether they may have had a derivative.
    pub fn overwrite(&mut self, memory: &Arc<dyn Memory>, bytes: &Range<u64>) -> bool {
        let known = self.know(memory);
        let had_derivative = known.content.has_derivative();
        if *bytes == (0..memory.size()) {
            known.content = Content::default();
        }
        had_derivative
    }

    pub fn transfer(&mut self, transfer: &Transfer) -> Result<()> {
        let command = Command::Transfer(transfer);
        let touched = touched_by(&command, None);
        self.prepare(&touched)?;
        let change = match self.ruled {
            Some(_) => self.check_ruled(&touched).map(|()| None)?,
            None => self.change_of(transfer)?,
        };
        self.device.backend().submit(&command)?;
        self.push(Step::Transfer(transfer.clone(), change));
        Ok(())
    }

    fn change_of(&mut self, transfer: &Transfer) -> Result<Option<Change>> {
        let (to, bytes, from) = match transfer {
            Transfer::Fill { memory, range, .. } => (memory, range.clone(), None),
            Transfer::Copy {
                from,
                range,
                to,
                offset,
            } => {
                let known = self.know(from);
                let content = known.content.moved_by(*offset as i64 - range.start as i64);
                let source = Copied {
                    memory: MemoryId::of(from),
                    bytes: range.clone(),
                    types: content.float_types(),
                };
                (
                    to,
                    *offset..offset + backend::length(range),
                    Some((source, content, known.scale)),
                )
            }
        };
        let had_derivative = self.overwrite(to, &bytes);
        let mut copied = None;
        if let Some((source, content, scale)) = from {
            self.include(to, scale.unwrap_or_default(), &content)?;
            copied = content.has_derivative().then_some(source);
        }
        Ok((had_derivative || copied.is_some()).then(|| Change {
            memory: MemoryId::of(to),
            bytes,
            source: copied,
        }))
    }

    fn check_ruled(&self, touched: &[(Arc<dyn Memory>, bool)]) -> Result<()> {
        let is_left_out = |id: MemoryId| {
            !self.known[&id].content.is_empty()
                && self.ruled.as_ref().is_some_and(|named| !named.contains(&id))
        };
        if touched
            .iter()
            .any(|(memory, _)| is_left_out(MemoryId::of(memory)))
        {
            return Err(refusal(
                "the work of a `Rule` uses a resource with a derivative that is neither an input nor an output",
            ));
        }
        Ok(())
    }

    pub fn launch(
        &mut self,
        given: &backend::Launch<'_>,
        program: &Arc<Program>,
        live: &[LiveUniform],
    ) -> Result<()> {
        let (source, command) = (program.source().clone(), Command::Launch(given.clone()));
        let touched = touched_by(&command, Some(program));
        let mut launch = TapedLaunch {
            grid: self.grid_of(&given.threads, source.kernel.group_size)?,
            bindings: given.bindings[..source.specialisation.slots.len()].to_vec(),
            uniforms: given.uniforms[..given.uniforms.len().min(source.kernel.uniform_size() as usize)]
                .to_vec(),
            constants: self.constants_of(&source, live)?,
            source,
            derived: None,
            saved: None,
            outcome: Vec::new(),
        };
        if launch.grid.is_empty() {
            return Ok(());
        }
        for (memory, _) in &touched {
            self.know(memory);
        }
        if self.ruled.is_none() {
            launch.derived = self.study(&launch)?;
        } else if launch.constants.is_empty() {
            self.check_ruled(&touched)?;
        } else {
            return Err(launch
                .source
                .refusal("it reads a tracked constant, and a `Rule` gives those no gradient"));
        }

        let (saves, is_unrepeatable) = (self.budget.saves_all(), launch.source.depends_on_order);
        let version_of = |this: &Self, slot: usize| {
            (
                slot,
                this.device.version_of(&given.bindings[slot].memory, &this.pool),
            )
        };
        let mut saved = Saved {
            values: launch
                .needed_slots()
                .filter(|_| saves)
                .map(|slot| version_of(self, slot))
                .collect(),
            journal: None,
        };
        self.prepare(&touched)?;
        let outcome = if launch.journal_size().is_some() && (saves || is_unrepeatable) {
            let (journal, outcome) =
                launch.run_with_journal(&self.device, &self.pool, &launch.bindings, true)?;
            saved.journal = Some(journal);
            outcome
        } else {
            self.device.queue_launch(&command, program)
        };
        // A launch with findings has run.
        if let Ok(()) | Err(Error::Findings(_)) = outcome {
            launch.saved = (saves || is_unrepeatable).then_some(saved);
            if is_unrepeatable && !self.budget.segments.is_empty() {
                let written = launch.source.used_slots().filter(|&(_, is_written)| is_written);
                launch.outcome = written.map(|(slot, _)| version_of(self, slot)).collect();
            }
            self.push(Step::Launch(Box::new(launch)));
        }
        outcome
    }

    fn grid_of(&self, threads: &Threads, group_size: [u32; 3]) -> Result<Grid> {
        match threads {
            Threads::Direct(grid) => Ok(*grid),
            Threads::Indirect { memory, offset } => {
                let mut groups = [0u32; 3];
                self.device
                    .backend()
                    .read(memory, *offset, bytemuck::cast_slice_mut(&mut groups))?;
                Ok(Grid::of_groups(groups, group_size))
            }
        }
    }

    fn constants_of(&mut self, source: &Source, live: &[LiveUniform]) -> Result<Vec<PlacedConstant>> {
        let mut placed = Vec::new();
        for (number, (constant, scalars)) in self.constants.iter_mut().enumerate() {
            let found: Vec<_> = match constant {
                Constant::Named(name) => {
                    let named = source.constants.iter().filter(|it| it.name == *name);
                    let found: Option<_> = named.map(|it| Some((it.offset, it.layout.as_ref()?))).collect();
                    found.ok_or_else(|| {
                        source.refusal(format_args!(
                            "`{name}` is a buffer there, so only a handle to it can be tracked"
                        ))
                    })?
                }
                Constant::Uniform(uniform, layout) => {
                    let same = live.iter().filter(|it| it.is_same(uniform));
                    same.map(|it| (Some(it.offset()), &*layout)).collect()
                }
            };
            for (offset, layout) in found {
                if *scalars.get_or_insert(layout.leaf_count()) != layout.leaf_count() {
                    return Err(
                        source.refusal("a tracked constant has another size here than in an earlier kernel")
                    );
                }
                placed.extend(offset.map(|offset| PlacedConstant {
                    number,
                    offset,
                    layout: layout.clone(),
                }));
            }
        }
        Ok(placed)
    }

    /// Works out what a launch does to derivatives.
    fn study(&mut self, launch: &TapedLaunch) -> Result<Option<Arc<Derived>>> {
        let (source, bindings) = (&launch.source, &launch.bindings);
        let mut slots: Vec<_> = (0..bindings.len() as u32)
            .map(|first| Slot {
                first,
                ..Slot::default()
            })
            .collect();
        for (slot, _) in source.used_slots() {
            let (own, mut used) = (&bindings[slot], source.used_slots());
            let first = used
                .find(|it| Arc::ptr_eq(&bindings[it.0].memory, &own.memory))
                .map_or(slot, |it| it.0);
            slots[slot] = Slot {
                first: first as u32,
                is_displaced: bindings[first].extent.offset != own.extent.offset,
                content: self
                    .know(&own.memory)
                    .content
                    .moved_by(-(own.extent.offset as i64)),
            };
        }
        let mut uniforms = Content::default();
        for constant in &launch.constants {
            uniforms.include(&Content::of_value(&constant.layout).moved_by(constant.offset.into()));
        }
        if uniforms.is_empty() && slots.iter().all(|slot| slot.content.is_empty()) {
            return Ok(None);
        }
        if bindings.iter().any(|binding| binding.extent.window.is_some()) {
            return Err(source.refusal("it is given a window, and a tape does not see what other ranks do"));
        }

        let info = self.device.info();
        let derived = source.derived(Request {
            specialisation: source.specialisation.clone(),
            slots: slots.clone(),
            uniforms,
            axes: launch.grid.threads.map(|threads| threads > 1),
            subgroup_size: info.limits.subgroup_size,
            // `checked` is given the most intricate kernels, so that it checks them.
            adds_by_sector: matches!(info.kind, DeviceKind::Cuda | DeviceKind::Checked),
            initialises_shared: info.kind == DeviceKind::Checked,
        })?;
        for (slot, _) in source.used_slots() {
            let (binding, scale) = (
                &bindings[slot],
                Scale::of(source.specialisation.slots[slot].format),
            );
            let mut content = slots[slot].content.clone();
            content.include(&derived.study.slots[slot].written);
            self.include(
                &binding.memory,
                scale,
                &content.moved_by(binding.extent.offset as i64),
            )?;
        }
        self.is_single_precision &= derived.study.is_single_precision;
        Ok((!derived.study.is_trivial()).then_some(derived))
    }
}

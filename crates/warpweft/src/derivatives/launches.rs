//! A launch on a tape, and the ways to run it again.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use warpweft_backend::{Binding, Command, Memory, Transfer};
use warpweft_ir::derivatives::{JOURNAL_HEADER, JournalSize};
use warpweft_ir::{Extent, Grid};

use super::source::{Derived, Form, Source};
use super::versions::{Loan, MemoryId, Pool, Version, copy_whole};
use crate::launch::{Prepared, Runnable};
use crate::{Device, Error, FindingKind, Result};

#[derive(Clone)]
pub(super) struct TapedLaunch {
    pub source: Arc<Source>,
    pub grid: Grid,
    pub bindings: Vec<Binding>,
    pub uniforms: Vec<u8>,
    /// None if no derivative passes through it.
    pub derived: Option<Arc<Derived>>,
    /// The tracked constants among the uniform bytes.
    pub constants: Vec<PlacedConstant>,
    pub saved: Option<Saved>,
    /// What it wrote, by slot, if running it again could give something else.
    pub outcome: Vec<(usize, Arc<Version>)>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct PlacedConstant {
    /// Among those that the tape tracks.
    pub number: usize,
    pub offset: u32,
    pub layout: warpweft_ir::Layout,
}

/// What the derivatives of a launch read.
#[derive(Clone, Default)]
pub(super) struct Saved {
    /// By slot, from before the launch.
    pub values: Vec<(usize, Arc<Version>)>,
    pub journal: Option<Arc<Loan>>,
}

pub(super) fn whole(memory: &Arc<dyn Memory>) -> Binding {
    Binding {
        memory: memory.clone(),
        extent: Extent::buffer(memory.size()),
    }
}

/// Passes over what `checked` has already said of the launch itself, or what follows from that.
pub(super) fn without_repeats(outcome: Result<()>, kinds: &[FindingKind]) -> Result<()> {
    match outcome {
        Err(Error::Findings(mut findings)) => {
            findings.retain(|finding| kinds.contains(&finding.kind));
            if findings.is_empty() {
                Ok(())
            } else {
                Err(Error::Findings(findings))
            }
        }
        other => other,
    }
}

impl TapedLaunch {
    pub fn threads(&self) -> u64 {
        self.grid
            .threads
            .iter()
            .fold(1, |threads, &side| threads.saturating_mul(side.into()))
    }

    pub fn writes(&self, memory: MemoryId) -> bool {
        let mut used = self.source.used_slots();
        used.any(|(slot, is_written)| is_written && MemoryId::of(&self.bindings[slot].memory) == memory)
    }

    /// The slots whose values its derivatives read.
    pub fn needed_slots(&self) -> impl Iterator<Item = usize> + '_ {
        let slots = self
            .derived
            .iter()
            .flat_map(|derived| derived.study.slots.iter().enumerate());
        slots
            .filter(|(_, usage)| usage.needs_values)
            .map(|(slot, _)| slot)
    }

    /// About how much its journal takes, if it has one.
    pub fn journal_size(&self) -> Option<u64> {
        let derived = self.derived.as_ref()?;
        let rows = match derived.study.journal? {
            JournalSize::Rows(rows) => rows,
            JournalSize::Unbounded => derived.journal_rows.load(Ordering::Relaxed),
        };
        Some(
            self.threads()
                .saturating_mul(4 * u64::from(rows))
                .saturating_add(JOURNAL_HEADER.into()),
        )
    }

    /// Queues one of the kernels that stand for the launch. Slots past `bindings` are those that it does not use.
    pub fn queue(
        &self,
        device: &Device,
        kernel: &Runnable,
        bindings: Vec<Binding>,
        reports: bool,
    ) -> Result<()> {
        let launch = Prepared {
            grid: self.grid,
            bindings,
            uniforms: &self.uniforms,
            specialisation: &self.source.specialisation,
            reports,
        };
        launch.queue(device, kernel)
    }

    /// Runs the launch on `bindings`, and fills a journal. It reports failed checks if it `is_first`.
    pub fn run_with_journal(
        &self,
        device: &Device,
        pool: &Arc<Pool>,
        bindings: &[Binding],
        is_first: bool,
    ) -> Result<(Arc<Loan>, Result<()>)> {
        let derived = self.derived.as_ref().expect("only a derivative has a journal");
        let kernel = derived.kernel(&self.source, Form::Journaling)?;
        let is_bounded = derived.study.journal != Some(JournalSize::Unbounded);
        let mut originals = Vec::new();
        for (slot, _) in self
            .source
            .used_slots()
            .filter(|&(_, is_written)| is_written && !is_bounded)
        {
            originals.push((
                pool.copy_of(device, &bindings[slot].memory)?,
                &bindings[slot].memory,
            ));
        }
        loop {
            let journal = self.new_journal(device, pool)?;
            let mut all = bindings.to_vec();
            all.resize(2 * bindings.len(), whole(device.scratch()?));
            all.push(whole(&journal.memory));
            let mut needed = [0; 4];
            if !is_bounded {
                let header = Transfer::fill(&journal.memory, 0..4, &needed);
                device.backend().submit(&Command::Transfer(&header))?;
            }
            let outcome = match self.queue(device, &kernel, all, is_first) {
                outcome @ (Ok(()) | Err(Error::Findings(_))) => outcome,
                Err(error) => return Err(error),
            };
            if !is_bounded {
                device.backend().read(&journal.memory, 0, &mut needed)?;
            }
            let needed = u32::from_le_bytes(needed);
            if needed == 0 {
                return Ok((Arc::new(journal), outcome));
            }
            derived
                .journal_rows
                .fetch_max(needed.saturating_add(needed / 8), Ordering::Relaxed);
            for (copy, memory) in &originals {
                copy_whole(device, &copy.memory, memory)?;
            }
        }
    }

    fn new_journal(&self, device: &Device, pool: &Arc<Pool>) -> Result<Loan> {
        let size = self.journal_size().unwrap_or(0);
        // Its words are counted in 32 bits.
        let limit = device.info().limits.binding_size.min(4 << 32);
        if size > limit {
            return Err(self.source.refusal(format_args!(
                "its threads read back {size} bytes of what the launch itself writes, and {limit} can be kept on {}",
                device.info().id()
            )));
        }
        pool.lend(device, size)
    }
}

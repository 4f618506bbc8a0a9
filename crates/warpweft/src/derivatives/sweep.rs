//! Goes through a tape's steps, in either direction, with what each one's derivatives read.

use std::ops::Range;
use std::sync::Arc;

use warpweft_backend::{Command, Memory, Transfer};

use super::budget::State;
use super::launches::{Saved, TapedLaunch, without_repeats};
use super::recorder::{Recorder, Step};
use super::versions::{MemoryId, Version};
use crate::Result;

type Visit<'a> = dyn FnMut(&Step, &Saved) -> Result<()> + 'a;

impl Recorder {
    /// The steps that have what they saved, and then the segments that have to run again.
    fn division(&self) -> (&[Step], Vec<(Range<usize>, &State)>) {
        let segments = if self.budget.saves_all() {
            &[][..]
        } else {
            &self.budget.segments
        };
        let first = |number: usize| {
            segments
                .get(number)
                .map_or(self.steps.len(), |segment| segment.first)
        };
        let ranges = segments
            .iter()
            .enumerate()
            .map(|(number, it)| (it.first..first(number + 1), &it.start));
        (&self.steps[..first(0)], ranges.collect())
    }

    pub fn sweep_forward(&self, visit: &mut Visit<'_>) -> Result<()> {
        let (whole, segments) = self.division();
        whole.iter().try_for_each(|step| visit(step, &saved_by(step)))?;
        for (range, start) in segments {
            let mut state = start.clone();
            for step in &self.steps[range] {
                visit(step, &self.rerun(step, &mut state, true)?)?;
            }
        }
        Ok(())
    }

    pub fn sweep_backward(&self, visit: &mut Visit<'_>) -> Result<()> {
        let (whole, segments) = self.division();
        for (range, start) in segments.into_iter().rev() {
            self.reverse(range, start.clone(), visit)?;
        }
        whole
            .iter()
            .rev()
            .try_for_each(|step| visit(step, &saved_by(step)))
    }

    /// Runs steps again and visits them from the last. If what they save would not fit, it takes them in parts.
    fn reverse(&self, range: Range<usize>, mut state: State, visit: &mut Visit<'_>) -> Result<()> {
        let (steps, budget) = (&self.steps[range.clone()], self.budget.bytes());
        let written = state
            .keys()
            .map(|id| &self.known[id])
            .filter(|known| known.is_written);
        let checkpoint = written.map(|known| known.memory.size()).sum::<u64>().max(1);
        let room = budget
            .saturating_sub(self.pool.held() + 2 * checkpoint)
            .max(budget / 4)
            .max(1);
        let cost: u64 = steps.iter().map(|step| self.cost(step)).sum();
        if cost <= room || steps.len() == 1 {
            let saved: Result<Vec<_>> = steps
                .iter()
                .map(|step| self.rerun(step, &mut state, true))
                .collect();
            drop(state);
            return steps
                .iter()
                .zip(saved?)
                .rev()
                .try_for_each(|(step, saved)| visit(step, &saved));
        }

        let parts = (cost / room + 1).min(room / 2 / checkpoint).max(2);
        let length = steps.len().div_ceil(parts as usize);
        let mut starts = Vec::new();
        for first in range.clone().step_by(length) {
            let end = range.end.min(first + length);
            starts.push((first..end, state.clone()));
            for step in self.steps[first..end].iter().filter(|_| end < range.end) {
                self.rerun(step, &mut state, false)?;
            }
        }
        drop(state);
        starts
            .into_iter()
            .rev()
            .try_for_each(|(range, start)| self.reverse(range, start, visit))
    }

    /// Advances `state` by a step. If it `saves`, that gives what the step's derivatives read.
    fn rerun(&self, step: &Step, state: &mut State, saves: bool) -> Result<Saved> {
        let Step::Launch(launch) = step else {
            return self.rerun_transfer(step, state).map(|()| Saved::default());
        };
        let id = |slot: usize| MemoryId::of(&launch.bindings[slot].memory);
        let needed = launch.needed_slots().filter(|_| saves);
        let mut saved = Saved {
            values: needed.map(|slot| (slot, state[&id(slot)].clone())).collect(),
            journal: saved_by(step).journal,
        };
        if launch.source.depends_on_order {
            state.extend(
                launch
                    .outcome
                    .iter()
                    .map(|(slot, version)| (id(*slot), version.clone())),
            );
        } else if saves && launch.journal_size().is_some() {
            let bindings = self.bindings_in(launch, state)?;
            saved.journal = Some(
                launch
                    .run_with_journal(&self.device, &self.pool, &bindings, false)?
                    .0,
            );
        } else {
            self.rerun_launch(launch, state)?;
        }
        Ok(saved)
    }

    pub fn rerun_launch(&self, launch: &TapedLaunch, state: &mut State) -> Result<()> {
        let bindings = self.bindings_in(launch, state)?;
        without_repeats(
            launch.queue(&self.device, launch.source.rerun(), bindings, false),
            &[],
        )
    }

    pub fn rerun_transfer(&self, step: &Step, state: &mut State) -> Result<()> {
        let Step::Transfer(transfer, _) = step else {
            return Ok(());
        };
        let mut transfer = transfer.clone();
        match &mut transfer {
            Transfer::Fill { memory, .. } => *memory = self.writable(memory, state)?,
            Transfer::Copy { from, to, .. } => {
                *to = self.writable(to, state)?;
                *from = state[&MemoryId::of(from)].memory();
            }
        }
        Ok(self.device.backend().submit(&Command::Transfer(&transfer))?)
    }

    fn bindings_in(&self, launch: &TapedLaunch, state: &mut State) -> Result<Vec<warpweft_backend::Binding>> {
        let mut bindings = launch.bindings.clone();
        for (slot, _) in launch.source.used_slots().filter(|&(_, is_written)| is_written) {
            self.writable(&bindings[slot].memory, state)?;
        }
        for (slot, _) in launch.source.used_slots() {
            bindings[slot].memory = state[&MemoryId::of(&bindings[slot].memory)].memory();
        }
        if let Some(slot) = launch
            .source
            .kernel
            .log
            .as_ref()
            .and_then(|log| launch.source.kernel.resource(log.buffer).slot())
        {
            bindings[slot as usize] = super::launches::whole(self.device.scratch()?);
        }
        Ok(bindings)
    }

    /// What stands for a memory in `state`, as a copy that nothing else needs.
    pub fn writable(&self, memory: &Arc<dyn Memory>, state: &mut State) -> Result<Arc<dyn Memory>> {
        let version = state
            .get_mut(&MemoryId::of(memory))
            .expect("a segment starts with all that it touches");
        if Arc::strong_count(version) > 1 || !version.is_copy() {
            *version = Version::in_copy(self.pool.copy_of(&self.device, &version.memory())?);
        }
        Ok(version.memory())
    }
}

fn saved_by(step: &Step) -> Saved {
    match step {
        Step::Launch(launch) => launch.saved.clone().unwrap_or_default(),
        _ => Saved::default(),
    }
}

//! Runs groups, and within a group each subgroup from barrier to barrier.

mod address;
mod arithmetic;
mod control;
mod exchange;
mod inputs;
mod lanes;
mod marks;
mod matrix;
mod memory;
mod notes;
mod texture;
mod tracing;
mod undefined;
mod visit;

use warpweft_backend::{Bytes, Error, Result};
use warpweft_ir::ResourceId;

pub use self::arithmetic::{RowFunction, row_function};
use self::control::{Pause, Subgroup};
pub use self::lanes::{lanes, lowest};
use self::marks::Marks;
use crate::check::{Checker, Origin, Part};
use crate::launch::{Context, Member};
use crate::trace::Trace;

/// Why a launch ends early.
pub enum Stop {
    /// A loop is past the budget, which the checker has noted.
    OutOfSteps,
    /// Groups that run at the same time may have done what they would not do one after another.
    Conflict,
    Failed(Error),
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

pub type Flow<T = ()> = std::result::Result<T, Stop>;

/// What the subgroups of the running group share.
pub struct Group<'a> {
    context: &'a Context<'a>,
    ordinal: u64,
    id: [u32; 3],
    shared: Bytes,
    shared_marks: Marks,
    checker: Option<Checker<'a>>,
    pub trace: Option<Trace<'a>>,
}

/// Runs groups, one at a time, and keeps their storage from one to the next.
pub struct Worker<'a> {
    pub group: Group<'a>,
    /// One for each subgroup if they cooperate. Otherwise they take turns with one.
    subgroups: Vec<Subgroup<'a>>,
    pauses: Vec<Pause>,
    /// The shared resources that the kernel accesses.
    shared: Vec<ResourceId>,
}

impl<'a> Worker<'a> {
    pub fn new(context: &'a Context<'a>, checker: Option<Checker<'a>>) -> Result<Self> {
        let code = context.code;
        let count = code.kernel.group_threads().div_ceil(code.options.subgroup_size);
        let resident = if code.holds_whole_group { count } else { 1 };
        let accessed = code.resources.accessed(&code.kernel);
        Ok(Self {
            group: Group {
                context,
                ordinal: 0,
                id: [0; 3],
                shared: Bytes::zeroed(code.shared.size)?,
                shared_marks: Marks::new(code.shared, 1),
                checker,
                trace: None,
            },
            subgroups: (0..resident)
                .map(|_| Subgroup::new(code))
                .collect::<Result<_>>()?,
            pauses: vec![Pause::Turn; resident as usize],
            shared: accessed
                .filter(|(_, its)| its.is_shared())
                .map(|(id, _)| id)
                .collect(),
        })
    }

    pub fn member(&mut self) -> Option<&mut Member<'a>> {
        self.group.checker.as_mut()?.member.as_mut()
    }

    pub fn into_findings(self) -> Part {
        let checker = self.group.checker;
        checker
            .map(|checker| checker.findings.into_part())
            .unwrap_or_default()
    }

    fn begin_group(&mut self, ordinal: u64) -> Flow {
        let (context, group) = (self.group.context, &mut self.group);
        context.heed_interrupt()?;
        group.ordinal = ordinal;
        group.id = context.group_id(ordinal);
        group.shared.as_mut_slice().fill(0);
        if let Some(checker) = &mut group.checker {
            checker.begin_group(ordinal)?;
            for &id in &self.shared {
                let region = &context.regions[id.index()];
                group
                    .shared_marks
                    .set(region.base, region.size as usize, Origin::unset(id));
            }
        }
        Ok(())
    }

    pub fn run_group(&mut self, ordinal: u64) -> Flow {
        self.begin_group(ordinal)?;
        let (code, group) = (self.group.context.code, &mut self.group);
        let firsts = (0..code.local_ids.len() as u32).step_by(code.options.subgroup_size as usize);
        if !code.holds_whole_group {
            for first in firsts {
                self.subgroups[0].start(group, first);
                while self.subgroups[0].run(group)? != Pause::Finished {}
            }
            return Ok(());
        }

        for (subgroup, first) in self.subgroups.iter_mut().zip(firsts) {
            subgroup.start(group, first);
        }
        let pauses = &mut self.pauses;
        pauses.fill(Pause::Turn);
        loop {
            while pauses.contains(&Pause::Turn) {
                for (subgroup, pause) in self.subgroups.iter_mut().zip(&mut *pauses) {
                    if *pause == Pause::Turn {
                        *pause = subgroup.run(group)?;
                    }
                }
            }
            if !pauses.contains(&Pause::Barrier) {
                return Ok(());
            }
            control::pass_barrier(group, &self.subgroups, pauses)?;
            pauses
                .iter_mut()
                .filter(|pause| **pause == Pause::Barrier)
                .for_each(|pause| *pause = Pause::Turn);
        }
    }
}

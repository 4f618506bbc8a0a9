//! Runs a launch: group after group, and within a group each subgroup from barrier to barrier.

mod arithmetic;
mod control;
mod lanes;
mod memory;
mod texture;

use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};

use rayon::prelude::*;
use warpweft_backend::{Bytes, Error, Result, interrupt_flag};
use warpweft_ir::{Extent, Grid, local_id, with_default_float_modes};

use self::control::{Pause, Subgroup};
use crate::check::{Checker, Thread};
use crate::decode::Code;

/// What is bound to a slot. Slots that overlap have the same number for their memory.
pub struct Bound<'a> {
    pub memory: usize,
    pub extent: &'a Extent,
}

/// What all the threads of a launch share.
pub struct Context<'a> {
    pub code: &'a Code,
    pub grid: Grid,
    pub memories: &'a [&'a Bytes],
    pub bindings: &'a [Bound<'a>],
    uniforms: Bytes,
    /// For each resource, its bytes if it is a constant table.
    tables: Vec<Option<Bytes>>,
    /// The ids of the groups that run, along each axis.
    groups: [Range<u32>; 3],
    interrupt: Option<&'static AtomicBool>,
}

impl Context<'_> {
    fn heed_interrupt(&self) -> std::result::Result<(), Stop> {
        match self.interrupt.is_some_and(|flag| flag.load(Ordering::Relaxed)) {
            true => Err(Stop::Failed(Error::Interrupted)),
            false => Ok(()),
        }
    }

    /// The id of the group that runs at this place in the order.
    fn group_id(&self, ordinal: u64) -> [u32; 3] {
        let mut rest = ordinal;
        self.groups.each_ref().map(|ids| {
            let position = rest % ids.len() as u64;
            rest /= ids.len() as u64;
            ids.start + position as u32
        })
    }

    /// Wider than an id, as the last group may reach past `u32::MAX`.
    fn global_id(&self, group_id: [u32; 3], local_index: u32) -> [u64; 3] {
        let size = self.code.kernel.group_size;
        let local = local_id(size, local_index);
        std::array::from_fn(|axis| u64::from(group_id[axis]) * u64::from(size[axis]) + u64::from(local[axis]))
    }

    /// A thread as findings name it.
    pub fn describe(&self, thread: Thread) -> String {
        let [x, y, z] = self.global_id(self.group_id(thread.group.into()), thread.local.into());
        format!("thread ({x}, {y}, {z})")
    }
}

pub fn launch(
    code: &Code,
    grid: Grid,
    memories: &[&Bytes],
    bindings: &[Bound<'_>],
    uniforms: &[u8],
) -> Result<()> {
    let size = code.kernel.group_size;
    let context = Context {
        code,
        grid,
        memories,
        bindings,
        interrupt: interrupt_flag(),
        uniforms: Bytes::copy_of(uniforms)?,
        tables: Bytes::of_tables(&code.kernel)?,
        groups: std::array::from_fn(|axis| {
            grid.start[axis] / size[axis]..grid.end[axis].div_ceil(size[axis])
        }),
    };

    let group_count = (context.groups.iter())
        .try_fold(1u64, |count, ids| count.checked_mul(ids.len() as u64))
        .ok_or_else(|| Error::Unsupported("the launch has more than 2^64 groups".into()))?;

    if code.options.checks {
        let mut worker = Worker::new(&context, Some(Checker::new(&context)))?;
        let outcome = (0..group_count).try_for_each(|ordinal| {
            let outcome = worker.run_group(ordinal);
            let failure = worker.group.checker.as_mut().and_then(Checker::take_failure);
            failure.map_or(outcome, |error| Err(Stop::Failed(error)))
        });
        let findings = worker
            .group
            .checker
            .map(Checker::into_findings)
            .unwrap_or_default();
        return match outcome {
            Err(Stop::Failed(error)) => Err(error),
            _ if findings.is_empty() => Ok(()),
            _ => Err(Error::Findings(findings)),
        };
    }

    // Groups start in order, so one that waits for an earlier one never waits for ever.
    let next = std::sync::atomic::AtomicU64::new(0);
    let work = || {
        let mut worker = Worker::new(&context, None)?;
        let claim =
            || Some(next.fetch_add(1, std::sync::atomic::Ordering::Relaxed)).filter(|&n| n < group_count);
        match std::iter::from_fn(claim).try_for_each(|ordinal| worker.run_group(ordinal)) {
            Err(Stop::Failed(error)) => Err(error),
            _ => Ok(()),
        }
    };
    match group_count.min(rayon::current_num_threads() as u64) {
        1 => work(),
        // The pool is the application's, and so are the modes of its threads.
        workers => (0..workers)
            .into_par_iter()
            .try_for_each(|_| with_default_float_modes(work)),
    }
}

/// Why a launch ends early.
pub enum Stop {
    /// A loop is past the budget, which the checker has noted.
    OutOfSteps,
    Failed(Error),
}

/// What the subgroups of the running group share.
pub struct Group<'a> {
    context: &'a Context<'a>,
    ordinal: u64,
    id: [u32; 3],
    shared: Bytes,
    checker: Option<Checker<'a>>,
}

/// Runs groups, one at a time, and keeps their storage from one to the next.
struct Worker<'a> {
    group: Group<'a>,
    /// One for each subgroup if they cooperate. Otherwise they take turns with one.
    subgroups: Vec<Subgroup<'a>>,
}

impl<'a> Worker<'a> {
    fn new(context: &'a Context<'a>, checker: Option<Checker<'a>>) -> Result<Self> {
        let code = context.code;
        let count = code.kernel.group_threads().div_ceil(code.options.subgroup_size);
        let resident = if code.holds_whole_group { count } else { 1 };
        Ok(Self {
            group: Group {
                context,
                ordinal: 0,
                id: [0; 3],
                shared: Bytes::zeroed(code.shared_size)?,
                checker,
            },
            subgroups: (0..resident)
                .map(|_| Subgroup::new(code))
                .collect::<Result<_>>()?,
        })
    }

    fn run_group(&mut self, ordinal: u64) -> std::result::Result<(), Stop> {
        let (code, group) = (self.group.context.code, &mut self.group);
        group.context.heed_interrupt()?;
        group.ordinal = ordinal;
        group.id = group.context.group_id(ordinal);
        group.shared.as_mut_slice().fill(0);
        if let Some(checker) = &mut group.checker {
            checker.begin_group();
        }
        let firsts = (0..code.kernel.group_threads()).step_by(code.options.subgroup_size as usize);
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
        let mut pauses = vec![Pause::Turn; self.subgroups.len()];
        loop {
            while pauses.contains(&Pause::Turn) {
                for (subgroup, pause) in self.subgroups.iter_mut().zip(&mut pauses) {
                    if *pause == Pause::Turn {
                        *pause = subgroup.run(group)?;
                    }
                }
            }
            if !pauses.contains(&Pause::Barrier) {
                return Ok(());
            }
            control::pass_barrier(group, &self.subgroups, &pauses);
            pauses
                .iter_mut()
                .filter(|pause| **pause == Pause::Barrier)
                .for_each(|pause| *pause = Pause::Turn);
        }
    }
}

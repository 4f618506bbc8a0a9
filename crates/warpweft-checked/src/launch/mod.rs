//! Runs a launch. It means what running its groups one after another does, on however many cores it runs.

mod claims;
mod cores;
mod regions;
mod team;
mod turns;

use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use warpweft_backend::{Binding, Bytes, Error, Launch, Result, interrupt_flag};
use warpweft_ir::Grid;

pub use self::regions::{Home, Memory, Region};
pub use self::team::{Member, Update};
use crate::Printer;
use crate::check::{self, Checker, Part, Thread};
use crate::decode::Code;
use crate::run::{Flow, Stop, Worker};
use crate::trace::Trace;

/// What all the threads of a launch share.
pub struct Context<'a> {
    pub code: &'a Code,
    pub grid: Grid,
    pub bindings: &'a [Binding],
    pub uniforms: &'a Bytes,
    /// One for each resource.
    pub regions: Vec<Region<'a>>,
    /// The bound memory that the kernel may write.
    pub memories: Vec<Memory<'a>>,
    /// The ids of the groups that run, along each axis.
    groups: [Range<u32>; 3],
    group_count: u64,
    interrupt: Option<&'static AtomicBool>,
}

impl Context<'_> {
    #[inline]
    pub fn heed_interrupt(&self) -> Flow {
        match self.interrupt.is_some_and(|flag| flag.load(Ordering::Relaxed)) {
            true => Err(Stop::Failed(Error::Interrupted)),
            false => Ok(()),
        }
    }

    /// The id of the group that runs at this place in the order.
    pub fn group_id(&self, ordinal: u64) -> [u32; 3] {
        let mut rest = ordinal;
        self.groups.each_ref().map(|ids| {
            let position = rest % ids.len() as u64;
            rest /= ids.len() as u64;
            ids.start + position as u32
        })
    }

    /// Wider than an id, as the last group may reach past `u32::MAX`.
    #[inline]
    pub fn global_id(&self, group_id: [u32; 3], local_index: u32) -> [u64; 3] {
        let (size, local) = (
            self.code.kernel.group_size,
            self.code.local_ids[local_index as usize],
        );
        let along = |axis: usize| u64::from(group_id[axis]) * u64::from(size[axis]) + u64::from(local[axis]);
        [along(0), along(1), along(2)]
    }

    #[inline]
    pub fn is_launched(&self, id: [u64; 3]) -> bool {
        let along =
            |axis: usize| id[axis] >= self.grid.start[axis].into() && id[axis] < self.grid.end[axis].into();
        along(0) && along(1) && along(2)
    }

    /// A thread as findings name it.
    pub fn describe(&self, thread: Thread) -> String {
        let [x, y, z] = self.global_id(self.group_id(thread.group.into()), thread.local.into());
        format!("thread ({x}, {y}, {z})")
    }
}

/// `slots` are the bytes of each binding.
pub fn launch(
    code: &Code,
    launch: &Launch<'_>,
    grid: Grid,
    slots: &[&Bytes],
    printer: &Printer,
) -> Result<()> {
    let size = code.kernel.group_size;
    let groups: [Range<u32>; 3] =
        std::array::from_fn(|axis| grid.start[axis] / size[axis]..grid.end[axis].div_ceil(size[axis]));
    let group_count = (groups.iter())
        .try_fold(1u64, |count, ids| count.checked_mul(ids.len() as u64))
        .ok_or_else(|| Error::Unsupported("the launch has more than 2^64 groups".into()))?;
    let (uniforms, tables) = (Bytes::copy_of(launch.uniforms)?, Bytes::of_tables(&code.kernel)?);
    let (regions, memories) = regions::lay_out(code, launch.bindings, slots, &uniforms, &tables);
    let context = &Context {
        code,
        grid,
        bindings: launch.bindings,
        uniforms: &uniforms,
        regions,
        memories,
        groups,
        group_count,
        interrupt: interrupt_flag(),
    };
    if !code.options.checks {
        return run_unchecked(context);
    }

    let trace = (code.options.trace).and_then(|thread| Trace::begin(context, printer, thread));
    let parts = match trace.is_none().then(|| team::run(context)).flatten() {
        Some(parts) => parts,
        None => vec![run_in_order(context, trace)?],
    };
    match check::merge(parts, code.options.max_findings) {
        findings if findings.is_empty() => Ok(()),
        findings => Err(Error::Findings(findings)),
    }
}

/// Runs the groups on this core, with a history of every word that they may write.
fn run_in_order<'a>(context: &'a Context<'a>, trace: Option<Trace<'a>>) -> Result<Part> {
    let mut worker = Worker::new(context, Some(Checker::new(context, None)))?;
    worker.group.trace = trace;
    let outcome = (0..context.group_count).try_for_each(|ordinal| worker.run_group(ordinal));
    if let Some(trace) = &mut worker.group.trace {
        trace.end_line();
    }
    match outcome {
        Err(Stop::Failed(error)) => Err(error),
        _ => Ok(worker.into_findings()),
    }
}

/// Groups start in order, so one that waits for an earlier one never waits for ever.
fn run_unchecked(context: &Context<'_>) -> Result<()> {
    let next = AtomicU64::new(0);
    let work = || {
        let mut worker = Worker::new(context, None)?;
        let claim = || Some(next.fetch_add(1, Ordering::Relaxed)).filter(|&next| next < context.group_count);
        match std::iter::from_fn(claim).try_for_each(|ordinal| worker.run_group(ordinal)) {
            Err(Stop::Failed(error)) => Err(error),
            _ => Ok(()),
        }
    };
    cores::run(cores::count(context), work).into_iter().collect()
}

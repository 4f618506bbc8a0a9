//! Runs groups on all cores, with the results and findings of running them in order.
//!
//! An atomic on a buffer or texture waits until all earlier groups are over, or is postponed until then if nothing
//! needs its result. So atomics happen in one order. [`Claims`] prove that groups meet in no other way. If they
//! cannot, the launch is taken back, to be run on one core.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::time::{Duration, Instant};

use warpweft_ir::{AtomicOp, ResourceId, Scalar, Space, Spaces, eval};

use super::claims::{ATOMIC, Claimant, Claims, LAST_PHASE, READ, WRITE};
use super::turns::Turns;
use super::{Context, Home, Memory, cores};
use crate::check::{Budget, Checker, Part, Sweep};
use crate::decode::Action;
use crate::run::{Flow, Worker, lanes};

/// The threads of a batch, if there are enough. Its groups are neighbours, and so mostly is their memory.
const BATCH_THREADS: u64 = 2048;

/// So many batches for each core even out their differences.
const BATCHES_PER_CORE: u64 = 8;

/// A batch waits for its turn rather than postpone more updates than this, or leave any this far ahead.
const MOST_POSTPONED: usize = 1 << 15;
const GREATEST_LEAD: u64 = 64;

/// A core that has waited this long, and much longer than it has run ahead, leaves the launch to the others.
const PATIENCE: Duration = Duration::from_millis(5);

/// An atomic whose result nothing needs.
pub struct Update {
    pub offset: usize,
    pub op: AtomicOp,
    pub ty: Scalar,
    pub value: u64,
}

/// Updates in the order in which they were made, in runs that go to one resource.
type Postponed = Vec<(ResourceId, Vec<Update>)>;

struct Team<'a> {
    context: &'a Context<'a>,
    claims: Vec<Claims<'a>>,
    turns: Turns<Postponed>,
    batch_size: u64,
}

/// The findings of each core, or none if the launch has yet to be run.
pub fn run<'a>(context: &'a Context<'a>) -> Option<Vec<Part>> {
    let cores = cores::count(context);
    if cores < 2 || context.group_count > u32::MAX.into() {
        return None;
    }
    let batch_size = batch_size(context, cores);
    let team = Team {
        context,
        claims: context.memories.iter().map(Claims::new).collect::<Option<_>>()?,
        turns: Turns::new(context.group_count.div_ceil(batch_size)),
        batch_size,
    };
    let work = || {
        let outcome = catch_unwind(AssertUnwindSafe(|| team.work()));
        if !matches!(outcome, Ok(Ok(_))) {
            team.turns.abandon();
        }
        outcome.unwrap_or_else(|panic| resume_unwind(panic)).ok()
    };
    let parts: Option<Vec<_>> = cores::run(cores, work).into_iter().collect();
    if parts.is_none() {
        team.claims.iter().for_each(Claims::restore);
    }
    parts
}

/// Only the first group of a batch can run ahead of an atomic that waits.
fn batch_size(context: &Context<'_>, cores: usize) -> u64 {
    let kernel = &context.code.kernel;
    let waits = |action: &Action| {
        let Action::Leaf(leaf) = action else { return false };
        let effects = leaf.op.effects();
        let resource = effects.target().and_then(|target| target.fixed());
        let is_own = resource.is_some() && resource == kernel.report.map(|report| report.buffer);
        let memory = resource.and_then(|id| match context.regions[id.index()].home {
            Home::Device { memory, .. } => Some(&context.memories[memory]),
            _ => None,
        });
        effects.is_atomic
            && !is_own
            && memory
                .is_some_and(|its| !(its.is_log || (leaf.can_be_postponed() && may_postpone(context, its))))
    };
    if context.code.has_atomics && context.code.steps.iter().any(|step| waits(&step.action)) {
        return 1;
    }
    let even = context.group_count / (cores as u64 * BATCHES_PER_CORE);
    even.min(BATCH_THREADS / u64::from(kernel.group_threads())).max(1)
}

/// After a fence, an atomic may be a signal.
fn may_postpone(context: &Context<'_>, memory: &Memory<'_>) -> bool {
    memory.is_only_atomic && !context.code.has_fences
}

impl<'a> Team<'a> {
    fn work(&self) -> Flow<Part> {
        let checker = Checker::new(self.context, Some(Member::new(self)));
        let mut worker = Worker::new(self.context, Some(checker))?;
        self.turns.join();
        while let Some(batch) = worker.member().and_then(Member::begin_batch) {
            let start = batch * self.batch_size;
            for ordinal in start..(start + self.batch_size).min(self.context.group_count) {
                worker.run_group(ordinal)?;
            }
            worker.member().map_or(Ok(()), Member::end_batch)?;
        }
        Ok(worker.into_findings())
    }

    fn commit(&self, postponed: Postponed, budget: &mut Budget) -> Flow {
        for (resource, updates) in postponed {
            let Home::Device { bytes, memory, shift } = self.context.regions[resource.index()].home else {
                continue;
            };
            let mut cursor = self.claims[memory].cursor(true, budget);
            for Update {
                offset,
                op,
                ty,
                value,
            } in updates
            {
                let size = ty.size() as usize;
                cursor.reach(offset + shift, size)?;
                bytes.store(
                    offset,
                    size,
                    eval::atomic(op, ty, bytes.load(offset, size), value, 0),
                );
            }
        }
        Ok(())
    }
}

/// One core's part in a [`Team`].
pub struct Member<'a> {
    team: &'a Team<'a>,
    budget: Budget,
    batch: u64,
    has_turn: bool,
    postponed: Postponed,
    postponed_count: usize,
    /// How many barriers the group has passed, and for each space how many with the last that orders it.
    phase: u64,
    ordered: [u64; 3],
    /// When the batch began, and how long this core has run ahead of its turn and waited for it.
    began: Instant,
    ahead: Duration,
    waited: Duration,
}

impl<'a> Member<'a> {
    fn new(team: &'a Team<'a>) -> Self {
        Self {
            team,
            budget: Budget::new(),
            batch: 0,
            has_turn: false,
            postponed: Vec::new(),
            postponed_count: 0,
            phase: 0,
            ordered: [0; 3],
            began: Instant::now(),
            ahead: Duration::ZERO,
            waited: Duration::ZERO,
        }
    }

    fn begin_batch(&mut self) -> Option<u64> {
        self.batch = self.team.turns.take(self.waited > PATIENCE + 4 * self.ahead)?;
        (self.has_turn, self.postponed_count, self.began) = (false, 0, Instant::now());
        Some(self.batch)
    }

    fn end_batch(&mut self) -> Flow {
        if self.postponed_count > 0 && self.team.turns.lead_of(self.batch) > GREATEST_LEAD {
            self.take_turn()?;
        }
        if !self.has_turn {
            self.ahead += self.began.elapsed();
        }
        let (team, left) = (self.team, std::mem::take(&mut self.postponed));
        (team.turns).finish(self.batch, left, |left| team.commit(left, &mut self.budget))
    }

    fn take_turn(&mut self) -> Flow {
        if !std::mem::replace(&mut self.has_turn, true) {
            let now = Instant::now();
            self.team.turns.wait_for_turn(self.batch)?;
            self.ahead += now - self.began;
            self.waited += now.elapsed();
        }
        self.postponed_count = 0;
        self.team
            .commit(std::mem::take(&mut self.postponed), &mut self.budget)
    }

    #[inline]
    pub fn may_go_on(&self) -> Flow {
        self.team.turns.may_go_on()
    }

    pub fn begin_group(&mut self) -> Flow {
        (self.phase, self.ordered) = (0, [0; 3]);
        self.may_go_on()
    }

    pub fn pass_barrier(&mut self, spaces: Spaces) {
        self.phase = LAST_PHASE.min(self.phase + 1);
        for space in Space::ALL.into_iter().filter(|&space| spaces.contains(space)) {
            self.ordered[space as usize] = self.phase;
        }
    }

    /// Returns whether the updates have been left for later.
    pub fn postpone(&mut self, resource: ResourceId, updates: impl Iterator<Item = Update>) -> Flow<bool> {
        let context = self.team.context;
        let Home::Device { memory, .. } = context.regions[resource.index()].home else {
            return Ok(false);
        };
        if !may_postpone(context, &context.memories[memory]) {
            return Ok(false);
        }
        if self.postponed_count >= MOST_POSTPONED {
            self.take_turn()?;
        }
        let run = match self.postponed.last_mut() {
            Some((last, run)) if *last == resource => run,
            _ => &mut self.postponed.push_mut((resource, Vec::new())).1,
        };
        let before = run.len();
        run.extend(updates);
        self.postponed_count += run.len() - before;
        Ok(true)
    }

    /// Makes each access of a sweep by `transfer`, as [`Checker::write`] does.
    #[inline(always)]
    pub fn access(
        &mut self,
        (memory, shift): (usize, usize),
        sweep: &Sweep<'_>,
        mut transfer: impl FnMut(usize, usize, usize) -> bool,
    ) -> Flow {
        let (team, writes) = (self.team, sweep.verb.writes());
        // Threads keep asking whether one has failed. Once one has, their claims conflict.
        let report = team.context.code.kernel.report;
        let is_poll = !writes && report.is_some_and(|report| sweep.resource == Some(report.buffer));
        let kind = match (sweep.is_atomic && !is_poll, writes) {
            (true, _) => self.take_turn().map(|()| ATOMIC)?,
            (false, true) => WRITE,
            (false, false) => READ,
        };
        let ordered = self.ordered[team.context.memories[memory].space as usize];
        let claimant = Claimant::new(sweep.first.group, sweep.first.local, kind, self.phase, ordered);
        let mut cursor = team.claims[memory].cursor(writes, &mut self.budget);
        for lane in lanes(sweep.lanes) {
            let mut offset = sweep.offsets[lane];
            for index in 0..sweep.count {
                let scalar = (offset.wrapping_add(shift), sweep.size);
                cursor.access(claimant, lane, scalar, || transfer(lane, index, offset))?;
                offset = offset.wrapping_add(sweep.size);
            }
        }
        Ok(())
    }
}

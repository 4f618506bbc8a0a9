//! Runs a subgroup in lockstep. Lanes that take another path wait in a frame until it is their turn.

use std::sync::atomic::{self, Ordering};

use warpweft_backend::{Bytes, Result};
use warpweft_ir::{MatrixOp, Op, Spaces, Span, Value};

use super::lanes::{Facts, Registers, lanes, lowest};
use super::marks::Marks;
use super::{Flow, Group, Stop, arithmetic};
use crate::check::Thread;
use crate::decode::{Action, Code, Computation, Leaf, Step};

/// After this many iterations a subgroup lets the others run, in case it is waiting for one of them.
const ITERATIONS_PER_TURN: u64 = 1024;

/// Why a subgroup has stopped running.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Pause {
    /// It can go on at any time.
    Turn,
    Barrier,
    Finished,
}

/// A region that is being run.
struct Frame {
    /// Where to go on when no lane is active.
    resume: usize,
    /// The lanes that have yet to run the second branch.
    waiting: u64,
    /// The lanes that have left, and go on after the region.
    parked: u64,
    span: Span,
}

pub struct Subgroup<'a> {
    pub(super) code: &'a Code,
    pub(super) registers: Registers<'a>,
    /// Each lane's private memory, one after the other.
    pub(super) private: Bytes,
    pub(super) private_marks: Marks,
    pub(super) active: u64,
    /// For each open [`Note::Needed`](warpweft_ir::Note::Needed), the lanes whose reads matter.
    pub(super) needed: Vec<u64>,
    /// The lane that is traced, as a mask.
    pub(super) traced: u64,
    /// The local index of lane 0.
    pub(super) first: u32,
    /// The lanes that exist and have not returned.
    live: u64,
    position: usize,
    frames: Vec<Frame>,
    iterations: u64,
}

impl<'a> Subgroup<'a> {
    pub fn new(code: &'a Code) -> Result<Self> {
        let width = code.options.subgroup_size.min(code.kernel.group_threads());
        Ok(Self {
            code,
            registers: Registers::new(code, width as usize)?,
            private: Bytes::zeroed(code.private.size.saturating_mul(width.into()))?,
            private_marks: Marks::new(code.private, width as usize),
            active: 0,
            needed: Vec::new(),
            traced: 0,
            first: 0,
            live: 0,
            position: 0,
            frames: Vec::new(),
            iterations: 0,
        })
    }

    /// Becomes the subgroup of `group` that starts at the local index `first`.
    pub fn start(&mut self, group: &Group<'_>, first: u32) {
        self.first = first;
        self.live = self.existing_lanes(group);
        self.active = self.live;
        self.traced = group
            .trace
            .as_ref()
            .map_or(0, |trace| trace.lane_mask(group.id, first));
        self.position = 0;
        self.iterations = 0;
        self.frames.clear();
        self.needed.clear();
        self.private.as_mut_slice().fill(0);
        self.private_marks.clear();
        for &cell in &self.code.allocation.zeroed {
            self.registers.fill(cell, 0);
        }
    }

    #[inline(always)]
    pub(super) fn thread(&self, group: &Group<'_>, lane: usize) -> Thread {
        Thread {
            group: group.ordinal as u32,
            local: self.first as u16 + lane as u16,
        }
    }

    pub(super) fn first_of(&self, group: &Group<'_>, mask: u64) -> Thread {
        self.thread(group, lowest(mask))
    }

    pub fn run(&mut self, group: &mut Group<'a>) -> Flow<Pause> {
        let steps = &self.code.steps;
        loop {
            if self.active == 0 {
                let Some(frame) = self.frames.last() else {
                    return Ok(Pause::Finished);
                };
                self.position = frame.resume;
            }
            let step @ Step { action, span } = &steps[self.position];
            self.position += 1;
            if self.traced & self.active != 0
                && let Some(trace) = &mut group.trace
            {
                trace.reach(step);
            }
            match action {
                Action::Compute(computation) => self.compute(group, computation, *span),
                Action::Leaf(leaf) => self.leaf(group, leaf, *span)?,
                &Action::Get { result, cell, .. } => {
                    self.registers.copy(result, cell, self.active);
                    if self.undefined_lanes(&[result]) != 0 {
                        self.read_unset(group, result, *span);
                    }
                }
                &Action::Set { cell, value } => self.registers.copy(cell, value, self.active),
                Action::Unset { variable, cells } => self.unset_cells(*variable, cells),
                Action::Barrier(barrier) => {
                    if barrier.fences != Spaces::NONE {
                        atomic::fence(Ordering::SeqCst);
                    }
                    return Ok(Pause::Barrier);
                }
                &Action::SubgroupBarrier(spaces) => {
                    if let Some(checker) = &mut group.checker {
                        checker.meet_in_subgroup(self.first, self.active, spaces)?;
                    }
                }
                &Action::Fence(spaces) => match &mut group.checker {
                    Some(checker) => checker.fence(self.first, self.active, spaces)?,
                    None => atomic::fence(Ordering::SeqCst),
                },
                Action::If {
                    condition,
                    first,
                    second,
                } => {
                    self.use_values(group, &[*condition], self.active, *span);
                    let holding = self.registers.holding(*condition, self.active);
                    let waiting = if *first { self.active & !holding } else { holding };
                    self.frames.push(Frame {
                        resume: *second,
                        waiting,
                        parked: 0,
                        span: *span,
                    });
                    self.active &= !waiting;
                }
                Action::Else { end } => {
                    let frame = self.frames.last_mut().expect("an `If` has pushed a frame");
                    frame.resume = *end;
                    self.active = std::mem::take(&mut frame.waiting);
                }
                Action::Enter { moves, end } => {
                    self.copy(moves);
                    self.frames.push(Frame {
                        resume: *end,
                        waiting: 0,
                        parked: 0,
                        span: *span,
                    });
                }
                Action::Repeat { moves, start } => {
                    self.copy(moves);
                    self.position = *start;
                    self.count_iteration(group, steps[start - 1].span)?;
                    if self.iterations.is_multiple_of(ITERATIONS_PER_TURN) {
                        group.context.heed_interrupt()?;
                        group
                            .checker
                            .as_ref()
                            .map_or(Ok(()), |checker| checker.may_go_on())?;
                        return Ok(Pause::Turn);
                    }
                }
                Action::Leave { moves, depth } => {
                    self.copy(moves);
                    self.frames[*depth].parked |= std::mem::take(&mut self.active);
                }
                Action::End => self.active = self.frames.pop().map_or(0, |frame| frame.parked),
                Action::Return => self.live &= !std::mem::take(&mut self.active),
                Action::Finish => return Ok(Pause::Finished),
            }
        }
    }

    #[inline]
    fn count_iteration(&mut self, group: &mut Group<'_>, span: Span) -> Flow {
        self.iterations += 1;
        let thread = self.first_of(group, self.active);
        match &mut group.checker {
            Some(checker) if self.iterations > self.code.options.step_budget => {
                checker.findings.out_of_steps(thread, span);
                Err(Stop::OutOfSteps)
            }
            _ => Ok(()),
        }
    }

    #[inline(always)]
    fn copy(&self, moves: &[(Value, Value)]) {
        for &(to, from) in moves {
            self.registers.copy(to, from, self.active);
        }
    }

    #[inline(always)]
    fn compute(&self, group: &mut Group<'_>, computation: &Computation, span: Span) {
        let undefined = arithmetic::compute(&self.code.kernel, &self.registers, self.active, computation);
        if undefined != 0 {
            self.spread(group, computation, undefined);
        }
        if self.code.options.report_nan {
            self.look_for_nan(group, computation, span);
        }
    }

    fn look_for_nan(&self, group: &mut Group<'_>, Computation { op, result, .. }: &Computation, span: Span) {
        let is_float = self.code.kernel.type_of(*result).is_float();
        // What comes of an undefined value is reported as that, if it is used at all.
        let mask = self.active & self.needed_lanes() & !self.undefined_lanes(&[*result]);
        for lane in lanes(mask).take_while(|_| is_float) {
            let thread = self.thread(group, lane);
            if let Some(checker) = &mut group.checker {
                let bits = |value| self.registers.get(value, lane);
                checker.findings.computed(thread, span, op, *result, &bits);
            }
        }
    }

    fn leaf(&mut self, group: &mut Group<'a>, leaf: &Leaf, span: Span) -> Flow {
        let results = &leaf.results[..];
        for &result in results {
            self.registers.set_facts(result, Facts::default());
        }
        match &leaf.op {
            Op::Input(input) => self.input(group, *input, results[0]),
            Op::Query(target, query) => self.query(group, *target, *query, results[0]),
            Op::Argument(offset) => self.argument(group, *offset, results[0])?,
            Op::Load(access) | Op::Store(access, _) | Op::Atomic(_, access, _) => {
                self.access(group, leaf, access, span)?;
            }
            Op::Texture(op) => self.texture(group, leaf, op, span)?,
            Op::Subgroup(op, operands) => self.exchange(group, *op, operands, results[0])?,
            Op::Matrix(MatrixOp::MultiplyAdd, operands) => {
                self.multiply_matrices(group, operands, results, span)?
            }
            Op::Note(note) => self.note(group, leaf, note, span)?,
            other => unreachable!("{other:?} has an action of its own"),
        }
        Ok(())
    }
}

/// Notes that a group goes through a barrier, and reports a live thread that is not at it.
pub fn pass_barrier(group: &mut Group<'_>, subgroups: &[Subgroup<'_>], pauses: &[Pause]) -> Flow {
    let paused = || subgroups.iter().zip(pauses);
    let Some((waiter, _)) = paused().find(|(_, pause)| **pause == Pause::Barrier) else {
        return Ok(());
    };
    let absentee = paused().find_map(|(subgroup, &pause)| {
        let is_there = pause == Pause::Barrier && subgroup.position == waiter.position;
        let absent = if is_there {
            subgroup.live & !subgroup.active
        } else {
            subgroup.live
        };
        (absent != 0).then(|| {
            // The region that holds the absent lanes is the one at which they parted from the others.
            let holds_them = |frame: &&Frame| is_there && (frame.waiting | frame.parked) & absent != 0;
            let parting = subgroup.frames.iter().rfind(holds_them).or(waiter.frames.last());
            (
                subgroup.first_of(group, absent),
                parting.map_or(Span::NONE, |frame| frame.span),
            )
        })
    });
    let (step, waiting) = (
        &waiter.code.steps[waiter.position - 1],
        waiter.first_of(group, waiter.active),
    );
    let (Some(checker), &Action::Barrier(barrier)) = (&mut group.checker, &step.action) else {
        return Ok(());
    };
    if let Some(absent) = absentee {
        checker.findings.divergent_barrier((waiting, step.span), absent);
    }
    checker.pass_barrier(barrier)
}

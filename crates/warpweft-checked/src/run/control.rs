//! Runs a subgroup in lockstep. Lanes that take another path wait in a frame until it is their turn.

use warpweft_backend::{Bytes, Result};
use warpweft_ir::{Input, Op, Span, SubgroupOp, Value, eval, local_id};

use super::lanes::{Registers, lanes};
use super::{Group, Stop, arithmetic};
use crate::check::Thread;
use crate::decode::{Action, Code, Step};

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
    pub(super) active: u64,
    /// The local index of lane 0.
    first: u32,
    /// The lanes that exist and have not returned.
    live: u64,
    position: usize,
    frames: Vec<Frame>,
    iterations: u64,
    scratch: Vec<u64>,
}

impl<'a> Subgroup<'a> {
    pub fn new(code: &'a Code) -> Result<Self> {
        let width = code.options.subgroup_size.min(code.kernel.group_threads());
        Ok(Self {
            code,
            registers: Registers::new(code, width as usize)?,
            private: Bytes::zeroed(code.private_size.saturating_mul(width.into()))?,
            active: 0,
            first: 0,
            live: 0,
            position: 0,
            frames: Vec::new(),
            iterations: 0,
            scratch: Vec::new(),
        })
    }

    /// Becomes the subgroup of `group` that starts at the local index `first`.
    pub fn start(&mut self, group: &Group<'_>, first: u32) {
        let grid = &group.context.grid;
        let width = self
            .code
            .options
            .subgroup_size
            .min(self.code.kernel.group_threads() - first);
        let exists = |&lane: &u32| {
            let id = group.context.global_id(group.id, first + lane);
            (0..3).all(|axis| (grid.start[axis].into()..grid.end[axis].into()).contains(&id[axis]))
        };
        self.live = (0..width).filter(exists).fold(0, |mask, lane| mask | 1 << lane);
        self.active = self.live;
        self.first = first;
        self.position = 0;
        self.iterations = 0;
        self.frames.clear();
        self.private.as_mut_slice().fill(0);
    }

    pub(super) fn thread(&self, group: &Group<'_>, lane: usize) -> Thread {
        Thread {
            group: group.ordinal as u32,
            local: self.first as u16 + lane as u16,
        }
    }

    fn first_of(&self, group: &Group<'_>, mask: u64) -> Thread {
        self.thread(group, mask.trailing_zeros() as usize)
    }

    pub fn run(&mut self, group: &mut Group<'a>) -> std::result::Result<Pause, Stop> {
        let steps = &self.code.steps;
        loop {
            if self.active == 0 {
                let Some(frame) = self.frames.last() else {
                    return Ok(Pause::Finished);
                };
                self.position = frame.resume;
            }
            let Step { action, span } = &steps[self.position];
            self.position += 1;
            match action {
                Action::Leaf(Op::Barrier, _) => return Ok(Pause::Barrier),
                Action::Leaf(op, results) => self.leaf(group, op, results, *span)?,
                Action::Variable {
                    offset,
                    element,
                    values,
                    is_store,
                } => {
                    self.variable(*offset, *element, values, *is_store);
                }
                Action::If {
                    condition,
                    first,
                    second,
                } => {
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

    fn count_iteration(&mut self, group: &mut Group<'_>, span: Span) -> std::result::Result<(), Stop> {
        group.context.heed_interrupt()?;
        self.iterations += 1;
        let thread = self.first_of(group, self.active);
        match &mut group.checker {
            Some(checker) if self.iterations > self.code.options.step_budget => {
                checker.out_of_steps(thread, span);
                Err(Stop::OutOfSteps)
            }
            _ => Ok(()),
        }
    }

    /// Reads every source before it writes, as a loop may swap its parameters.
    fn copy(&mut self, moves: &[(Value, Value)]) {
        self.scratch.clear();
        for &(_, from) in moves {
            let row = self.registers.row(from);
            self.scratch
                .extend(lanes(self.active).map(|lane| row[lane].get()));
        }
        let mut copied = self.scratch.iter();
        for &(to, _) in moves {
            let row = self.registers.row(to);
            lanes(self.active)
                .zip(&mut copied)
                .for_each(|(lane, &bits)| row[lane].set(bits));
        }
    }

    fn leaf(
        &mut self,
        group: &mut Group<'a>,
        op: &Op,
        results: &[Value],
        span: Span,
    ) -> std::result::Result<(), Stop> {
        match op {
            Op::Input(input) => {
                for lane in lanes(self.active) {
                    self.registers
                        .set(results[0], lane, self.input(group, *input, lane as u32).into());
                }
            }
            Op::Query(target, query) => self.query(group, *target, *query, results[0]),
            Op::Argument(offset) => self.argument(group, *offset, results[0])?,
            Op::Load(access) | Op::Store(access, _) | Op::Atomic(_, access, _) => {
                self.access(group, op, access, results, span)?;
            }
            Op::Texture(op) => self.texture(group, op, results, span)?,
            Op::Subgroup(op, operands) => self.exchange(*op, operands, results[0]),
            Op::Fence => std::sync::atomic::fence(std::sync::atomic::Ordering::SeqCst),
            Op::SubgroupBarrier => {
                if let Some(checker) = &mut group.checker {
                    checker.pass_subgroup_barrier(lanes(self.active).map(|lane| self.first as usize + lane));
                }
            }
            _ => {
                arithmetic::compute(&self.code.kernel, &self.registers, self.active, op, results[0]);
                if self.code.options.report_nan {
                    self.look_for_nan(group, op, results[0], span);
                }
            }
        }
        Ok(())
    }

    fn look_for_nan(&self, group: &mut Group<'_>, op: &Op, result: Value, span: Span) {
        for lane in lanes(self.active) {
            let thread = self.thread(group, lane);
            if let Some(checker) = &mut group.checker {
                checker.computed(thread, span, op, result, &|value| self.registers.get(value, lane));
            }
        }
    }

    fn input(&self, group: &Group<'_>, input: Input, lane: u32) -> u32 {
        let (context, local_index) = (group.context, self.first + lane);
        match input {
            Input::GlobalId(axis) => context.global_id(group.id, local_index)[axis as usize] as u32,
            Input::LocalId(axis) => local_id(self.code.kernel.group_size, local_index)[axis as usize],
            Input::GroupId(axis) => group.id[axis as usize],
            Input::LocalIndex => local_index,
            Input::SubgroupSize => self.code.options.subgroup_size,
            Input::SubgroupLane => lane,
            Input::SubgroupId => self.first / self.code.options.subgroup_size,
            _ => context
                .grid
                .input(input, self.code.kernel.group_size)
                .unwrap_or_default(),
        }
    }

    fn exchange(&self, op: SubgroupOp, operands: &[Value], result: Value) {
        let registers = &self.registers;
        let mut values = [0; 64];
        lanes(self.active).for_each(|lane| values[lane] = registers.get(operands[0], lane));
        match op {
            SubgroupOp::Ballot => values.fill(registers.holding(operands[0], self.active)),
            SubgroupOp::Shuffle => {
                let offered = values;
                for lane in lanes(self.active) {
                    values[lane] = offered
                        .get(registers.get(operands[1], lane) as usize)
                        .copied()
                        .unwrap_or(0);
                }
            }
            _ => {
                let values = &mut values[..self.code.options.subgroup_size as usize];
                eval::subgroup_combine(op, self.code.kernel.type_of(result), values, self.active);
            }
        }
        lanes(self.active).for_each(|lane| registers.set(result, lane, values[lane]));
    }
}

/// Notes that a group goes through a barrier, and reports a live thread that is not at it.
pub fn pass_barrier(group: &mut Group<'_>, subgroups: &[Subgroup<'_>], pauses: &[Pause]) {
    let paused = || subgroups.iter().zip(pauses);
    let Some((waiter, _)) = paused().find(|(_, pause)| **pause == Pause::Barrier) else {
        return;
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
    let arrived = (
        waiter.first_of(group, waiter.active),
        waiter.code.steps[waiter.position - 1].span,
    );
    if let Some(checker) = &mut group.checker {
        if let Some(absent) = absentee {
            checker.divergent_barrier(arrived, absent);
        }
        checker.pass_barrier();
    }
}

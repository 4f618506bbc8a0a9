//! Turns regions into branches.
//!
//! The hardware does not promise that the threads of a warp meet again after a branch, so a kernel with
//! subgroup operations keeps its active lanes in `%active`. A region that some lanes may leave early is a
//! *reconvergence point*: those lanes note their target in `%leaving` and stop at its end, where a vote tells
//! the others who is left, and only then go on.

use std::fmt;

use warpweft_ir::{Block, Exit, Instruction, Kernel, Label, Op, Scalar, Value};

use super::Writer;
use super::operand::{Operand, untyped};

#[derive(Clone, Copy)]
pub(super) struct BranchTarget(pub u32);

impl fmt::Display for BranchTarget {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "L{}", self.0)
    }
}

/// A region that is being written. The outermost one is the kernel's body.
pub(super) struct Frame<'a> {
    label: Option<Label>,
    results: &'a [Value],
    end: BranchTarget,
    diverges: bool,
    /// Whether a subgroup operation may run after the region, or in a later iteration of it.
    lanes_matter_later: bool,
    /// Present at a reconvergence point: the depths of the regions that lanes passing through are bound for.
    onward: Option<Vec<usize>>,
}

impl<'a> Writer<'a> {
    pub(super) fn body_of_kernel(&mut self) {
        let end = self.new_target();
        self.frames.push(Frame {
            label: None,
            results: &[],
            end,
            diverges: false,
            lanes_matter_later: false,
            onward: None,
        });
        self.block(&self.kernel.body, &[], has_subgroup_op(&self.kernel.body));
        self.frames.pop();
        self.mark(end);
    }

    pub(super) fn is_in_divergent_region(&self) -> bool {
        self.frames.iter().any(|frame| frame.diverges)
    }

    /// Appends a block that yields to `receivers`. Returns whether control reaches its end.
    fn block(&mut self, block: &'a Block, receivers: &[Value], tracks_lanes: bool) -> bool {
        self.instructions(&block.instructions, tracks_lanes);
        self.exit(&block.exit, receivers)
    }

    fn instructions(&mut self, instructions: &'a [Instruction], tracks_lanes: bool) {
        let uses_lanes = |instruction: &Instruction| tracks_lanes && instruction.op.holds_subgroup_op();
        let last_use = instructions.iter().rposition(uses_lanes);
        let matter_later = tracks_lanes && self.frames.last().is_some_and(|frame| frame.lanes_matter_later);
        let mut rest = instructions.iter().enumerate();
        while let Some((index, instruction)) = rest.next() {
            if self.add_quad(&instructions[index..]).is_some() {
                rest.nth(2);
            } else if let Some(length) = self.rounded_run(&instructions[index..]) {
                rest.nth(length - 2);
            } else if instruction.op.is_region() {
                let is_followed = matter_later || last_use.is_some_and(|last| index < last);
                self.region(instruction, uses_lanes(instruction), is_followed);
            } else {
                self.leaf(instruction);
            }
        }
    }

    /// Returns whether control goes on to the end of the region.
    fn exit(&mut self, exit: &Exit, receivers: &[Value]) -> bool {
        match exit {
            Exit::Yield(values) => self.assign(receivers, values),
            Exit::Break(label, values) => {
                let target = self.frames.iter().rposition(|frame| frame.label == Some(*label));
                let depth = target.expect("the verifier has found every label open");
                self.assign(self.frames[depth].results, values);
                self.leave_for(depth);
            }
            // Votes and barriers do not wait for a thread that has exited.
            Exit::Return if !self.options.is_indirect => emit!(self, "ret"),
            Exit::Return => self.leave_for(0),
        }
        matches!(exit, Exit::Yield(_))
    }

    /// `uses_lanes` tells whether the region holds a subgroup operation, and `is_followed` whether one may follow.
    fn region(&mut self, instruction: &'a Instruction, uses_lanes: bool, is_followed: bool) {
        let Instruction { op, results, .. } = instruction;
        let reconverges =
            is_followed && op.any_exit(&|exit| self.leaves_frame(exit)) && op.any(&|op| self.parts_lanes(op));
        let entered = (is_followed || uses_lanes).then(|| self.temporary(Scalar::U32));
        if let Some(entered) = entered {
            emit!(self, "mov.u32 {entered}, %active");
        }
        let end = self.new_target();
        self.frames.push(Frame {
            label: op.label(),
            results,
            end,
            diverges: self.uniformity.diverges(op),
            lanes_matter_later: is_followed || matches!(op, Op::Loop { .. }),
            onward: reconverges.then(Vec::new),
        });
        self.contents(instruction, end, uses_lanes);
        let onward = self.frames.pop().and_then(|frame| frame.onward);
        self.mark(end);
        match (entered, onward) {
            (Some(entered), Some(onward)) => self.reconverge(entered, &onward),
            (Some(entered), None) => emit!(self, "mov.u32 %active, {entered}"),
            _ => {}
        }
    }

    fn contents(
        &mut self,
        Instruction { op, results, .. }: &'a Instruction,
        end: BranchTarget,
        uses_lanes: bool,
    ) {
        match op {
            Op::If {
                condition,
                then,
                otherwise,
            } => {
                let splits_lanes = uses_lanes && self.parts_lanes(op);
                let (condition, second) = (self.operand(*condition), self.new_target());
                if splits_lanes {
                    self.split_lanes(condition);
                }
                emit!(self, "@!{condition} bra {second}");
                if self.block(then, results, uses_lanes) && *otherwise != Block::default() {
                    emit!(self, "bra {end}");
                }
                self.mark(second);
                self.block(otherwise, results, uses_lanes);
            }
            Op::Loop {
                parameters,
                initial,
                body,
                ..
            } => {
                let start = self.new_target();
                self.assign(parameters, initial);
                self.mark(start);
                if self.block(body, parameters, uses_lanes) {
                    emit!(self, "bra {start}");
                }
            }
            Op::Scope { body, .. } => drop(self.block(body, results, uses_lanes)),
            _ => self.refuse(op),
        }
    }

    fn parts_lanes(&self, op: &Op) -> bool {
        self.in_warp.as_ref().is_some_and(|lanes| lanes.diverges(op))
    }

    /// Whether an exit is bound for the end of a region that is being written.
    fn leaves_frame(&self, exit: &Exit) -> bool {
        match exit {
            Exit::Break(label, _) => self.frames.iter().any(|frame| frame.label == Some(*label)),
            _ => *exit == Exit::Return,
        }
    }

    /// Leaves active, for each lane, those that agree with it.
    fn split_lanes(&mut self, condition: Operand) {
        let [holding, failing] = [(); 2].map(|()| self.temporary(Scalar::U32));
        emit!(self, "vote.sync.ballot.b32 {holding}, {condition}, %active");
        emit!(self, "xor.b32 {failing}, {holding}, %active");
        emit!(self, "selp.b32 %active, {holding}, {failing}, {condition}");
    }

    /// The innermost reconvergence point within the region at `depth`.
    fn reconvergence_within(&self, depth: usize) -> Option<usize> {
        (depth + 1..self.frames.len()).rfind(|&inner| self.frames[inner].onward.is_some())
    }

    /// Goes to the end of the region at `depth`, or to a reconvergence point on the way.
    fn leave_for(&mut self, depth: usize) {
        let stop = self.reconvergence_within(depth);
        if let Some(onward) = stop.and_then(|stop| self.frames[stop].onward.as_mut()) {
            if !onward.contains(&depth) {
                onward.push(depth);
            }
            emit!(self, "mov.u32 %leaving, {}", depth + 1);
        }
        let end = self.frames[stop.unwrap_or(depth)].end;
        emit!(self, "bra {end}");
    }

    fn reconverge(&mut self, entered: Operand, onward: &[usize]) {
        let (test, target) = (self.temporary(Scalar::Bool), self.temporary(Scalar::U32));
        emit!(self, "mov.u32 {target}, %leaving");
        emit!(self, "mov.u32 %leaving, 0");
        emit!(self, "setp.eq.u32 {test}, {target}, 0");
        emit!(self, "vote.sync.ballot.b32 %active, {test}, {entered}");
        for &depth in onward {
            let next = self.new_target();
            emit!(self, "setp.ne.u32 {test}, {target}, {}", depth + 1);
            emit!(self, "@{test} bra {next}");
            self.leave_for(depth);
            self.mark(next);
        }
    }

    /// Moves all the values at once.
    fn assign(&mut self, receivers: &[Value], values: &[Value]) {
        let mut moves = Vec::new();
        for (&receiver, &value) in receivers
            .iter()
            .zip(values)
            .filter(|(receiver, value)| receiver != value)
        {
            let (ty, mut source) = (self.kernel.type_of(value), self.operand(value));
            if receivers.contains(&value) {
                let saved = self.temporary(ty);
                emit!(self, "mov.{} {saved}, {source}", untyped(ty));
                source = saved;
            }
            moves.push((ty, self.operand(receiver), source));
        }
        for (ty, receiver, source) in moves {
            emit!(self, "mov.{} {receiver}, {source}", untyped(ty));
        }
    }
}

/// Whether the kernel's groups can loop over tiles. There a thread that returns does not exit, so it would
/// wait at a reconvergence point for threads that wait for it at a barrier.
pub(crate) fn can_loop(kernel: &Kernel) -> bool {
    let returns_around_barrier = |op: &Op| op.may_return() && op.holds_barrier();
    !(has_subgroup_op(&kernel.body) && kernel.body.ops().any(returns_around_barrier))
}

pub(super) fn has_subgroup_op(block: &Block) -> bool {
    block.ops().any(Op::holds_subgroup_op)
}

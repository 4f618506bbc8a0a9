//! Reverse mode: a replay of the kernel, then its instructions from the last to the first.
//!
//! A replay keeps the values of the branches that it takes, or leaves a branch until it is reversed if nothing after it
//! needs them. Those of a loop's body are replayed for each iteration.
//!
//! Threads that had returned, or left a loop, must still meet the others at every barrier on the way back. So code
//! that holds a barrier is not branched around. All threads go through it, with a *mask* that says which count.

mod checkpoints;
mod loops;

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use self::loops::Facts;
use super::activity::Activity;
use super::needs::Needs;
use super::prepare::{Frame, target};
use super::replay::{Replay, pick};
use super::rules::Factor;
use super::sharing::Hazards;
use super::structure::{Plain, remove_jumps};
use super::{Shadow, lanes};
use crate::analysis::Uniformity;
use crate::{Block, Error, Instruction, Kernel, Label, Op, Value, Values};

pub(super) fn adjoint(source: &Kernel, frame: &Frame, shadows: &[Shadow]) -> Result<Kernel, Error> {
    let mut kernel = source.clone();
    let uniformity = Uniformity::within_group(source);
    let loops = Facts::of_each_loop(source, &uniformity, &mut kernel);
    remove_jumps(&mut kernel);
    if kernel.body.depth() > crate::MAX_DEPTH {
        return Err(Error::TooDeep);
    }
    let activity = Activity::with_hazards(&kernel, frame, Hazards::of(source, frame));
    let mut reverse = Reverse {
        replay: Replay::new(&activity, shadows),
        needs: Rc::new(Needs::of(&kernel.body, &activity)),
        uniform: source
            .values()
            .filter(|&value| uniformity.is_uniform(value))
            .collect(),
        adjoints: FxHashMap::default(),
        loops,
    };
    reverse.run(&kernel.body.instructions, true);
    reverse.undo(&kernel.body.instructions, None);
    // A checkpoint is used only once it is stored. A shadow has to start as zeros.
    let mut fills_private = true;
    activity.shadowed_accesses(|access| fills_private &= !kernel.resource(target(access)).is_private());
    let mut adjoint = reverse.replay.finish()?;
    adjoint.fills_private = fills_private;
    Ok(adjoint)
}

struct Reverse<'a> {
    replay: Replay<'a>,
    /// For the innermost loop that is being reversed, or else the kernel.
    needs: Rc<Needs>,
    /// The values that the threads of a group agree on.
    uniform: FxHashSet<Value>,
    /// The gradient so far with respect to each value. A missing one is zero.
    adjoints: FxHashMap<Value, Value>,
    loops: FxHashMap<Label, Facts>,
}

/// Replays.
impl<'a> Reverse<'a> {
    /// If `keeps`, it prepares for [`undo`](Self::undo).
    fn run(&mut self, instructions: &'a [Instruction], keeps: bool) {
        for instruction @ Instruction { op, results, .. } in instructions {
            self.replay.b.set_span(instruction.span);
            let keeps = keeps && self.is_kept(instruction);
            if !keeps && self.needs.among(results).is_empty() {
                continue;
            }
            match (op, Plain::of(op)) {
                (_, Some(parts)) => self.run_loop(instruction, &parts, keeps),
                (
                    Op::If {
                        condition,
                        then,
                        otherwise,
                    },
                    _,
                ) => {
                    let condition = self.replay.value(*condition);
                    self.run_branch(condition, [then, otherwise].map(Side::of), results, keeps);
                }
                _ => self.replay.leaf(instruction),
            }
        }
    }

    fn run_branch(&mut self, condition: Value, sides: [Side<'a>; 2], results: &[Value], keeps: bool) {
        let needed = self.needs.among(results);
        let kept = sides.map(|side| {
            if keeps {
                self.kept(side.instructions)
            } else {
                Vec::new()
            }
        });
        self.replay.b.begin_if(condition);
        let mut values = Values::new();
        for (number, side) in sides.into_iter().enumerate() {
            if number == 1 {
                self.replay.b.begin_else(&values);
            }
            self.run(side.instructions, keeps);
            values = self.replay.values(pick(side.yields, &needed));
            for (owner, &value) in kept
                .iter()
                .enumerate()
                .flat_map(|(owner, all)| all.iter().map(move |it| (owner, it)))
            {
                values.push(match owner == number {
                    true => self.replay.value(value),
                    false => self.replay.b.zero(self.replay.b.type_of(value)),
                });
            }
        }
        let values = self.replay.b.end_if(&values);
        self.replay
            .bind(pick(results, &needed).chain(kept.concat()), &values);
    }

    /// The values that a replay of these instructions leaves for their reversal.
    fn kept(&self, instructions: &[Instruction]) -> Vec<Value> {
        let mut kept = Vec::new();
        for instruction @ Instruction { op, results, .. } in instructions {
            kept.extend(pick(results, &self.needs.among(results)));
            match op {
                _ if !self.is_kept(instruction) => {}
                Op::Loop { label, .. } => kept.push(self.loops[label].count),
                _ => op
                    .blocks()
                    .for_each(|side| kept.extend(self.kept(&side.instructions))),
            }
        }
        kept
    }

    /// Whether this is a region whose replay prepares for its reversal.
    fn is_kept(&self, instruction: &Instruction) -> bool {
        instruction.op.is_region() && self.holds_work(instruction) && !self.is_put_off(instruction)
    }

    /// Whether this is a branch that is replayed only as it is reversed, so that its values hold no registers.
    fn is_put_off(&self, instruction: &Instruction) -> bool {
        matches!(instruction.op, Op::If { .. })
            && self.needs.among(&instruction.results).is_empty()
            && !self.holds_barrier(instruction)
    }

    fn holds(&self, instruction: &Instruction, test: impl Fn(&Op) -> bool) -> bool {
        let is_found = |it: &Instruction| test(&it.op) && self.replay.activity.has_work(it);
        let mut found = is_found(instruction);
        for block in instruction.op.blocks() {
            block.walk(&mut |inner| found = found || is_found(inner));
        }
        found
    }

    fn holds_work(&self, instruction: &Instruction) -> bool {
        self.holds(instruction, |_| true)
    }

    fn holds_barrier(&self, instruction: &Instruction) -> bool {
        self.replay.activity.needs_barriers && instruction.op.holds_barrier()
    }
}

#[derive(Clone, Copy, Default)]
struct Side<'a> {
    instructions: &'a [Instruction],
    yields: &'a [Value],
}

impl<'a> Side<'a> {
    fn of(block: &'a Block) -> Self {
        Self {
            instructions: &block.instructions,
            yields: block.exit.values(),
        }
    }
}

/// Reversals.
impl<'a> Reverse<'a> {
    fn add(&mut self, value: Value, factor: Factor, gradient: Value) {
        if self.replay.activity.is_active(value) {
            let gradient = self.replay.suited_to(value, Some(gradient));
            let sum = factor.add_to(&mut self.replay.b, self.adjoints.get(&value).copied(), gradient);
            self.adjoints.insert(value, sum);
        }
    }

    fn add_each(&mut self, values: &[Value], factor: Factor, gradients: &[Option<Value>]) {
        for (&value, gradient) in values.iter().zip(gradients) {
            gradient
                .iter()
                .for_each(|&gradient| self.add(value, factor, gradient));
        }
    }

    fn take(&mut self, values: &[Value]) -> Vec<Option<Value>> {
        values.iter().map(|value| self.adjoints.remove(value)).collect()
    }

    /// The same, with zeros for those that are missing.
    fn take_all(&mut self, values: &[Value]) -> Values {
        let taken = values.iter().zip(self.take(values));
        taken
            .map(|(&value, gradient)| self.replay.suited_to(value, gradient))
            .collect()
    }

    fn put(&mut self, values: &[Value], gradients: &[Value]) {
        self.adjoints
            .extend(values.iter().copied().zip(gradients.iter().copied()));
    }

    /// The active values that some code uses and does not define.
    fn free_values(&self, sides: &[Side<'_>]) -> Vec<Value> {
        let (mut used, mut defined) = (Vec::new(), FxHashSet::default());
        let mut note = |Instruction { op, results, .. }: &Instruction| {
            op.for_each_operand(|operand| used.push(operand));
            op.blocks().for_each(|inner| used.extend(inner.exit.values()));
            defined.extend(results.iter().copied());
            if let Op::Loop { parameters, .. } = op {
                defined.extend(parameters.iter().copied());
            }
        };
        for instruction in sides.iter().flat_map(|side| side.instructions) {
            note(instruction);
            instruction.op.blocks().for_each(|inner| inner.walk(&mut note));
        }
        used.extend(sides.iter().flat_map(|side| side.yields));
        used.retain(|&value| self.replay.activity.is_active(value) && defined.insert(value));
        used
    }

    /// Reverses instructions in the threads for which `mask` holds, if there is one.
    fn undo(&mut self, instructions: &'a [Instruction], mask: Option<Value>) {
        let Some(mask) = mask else {
            return instructions.iter().rev().for_each(|it| self.undo_one(it, None));
        };
        let mut rest = instructions;
        loop {
            let meeting = rest.iter().rposition(|it| self.holds_barrier(it));
            let own = Side {
                instructions: &rest[meeting.map_or(0, |at| at + 1)..],
                yields: &[],
            };
            self.undo_branch(mask, [own, Side::default()], &[], false);
            let Some(at) = meeting else { return };
            self.undo_one(&rest[at], Some(mask));
            rest = &rest[..at];
        }
    }

    /// `gradients` are with respect to what the sides yield. If it `replays`, that is still to be done.
    fn undo_branch(
        &mut self,
        condition: Value,
        sides: [Side<'a>; 2],
        gradients: &[Option<Value>],
        replays: bool,
    ) {
        let free = self.free_values(&sides);
        let before = self.take(&free);
        self.replay.b.begin_if(condition);
        let mut after = Values::new();
        for (number, side) in sides.into_iter().enumerate() {
            if number == 1 {
                self.replay.b.begin_else(&after);
            }
            if replays {
                self.run(side.instructions, true);
            }
            self.add_each(&free, Factor::ONE, &before);
            self.add_each(side.yields, Factor::ONE, gradients);
            self.undo(side.instructions, None);
            after = self.take_all(&free);
        }
        let after = self.replay.b.end_if(&after);
        self.put(&free, &after);
    }

    /// Only what holds a barrier has a mask.
    fn undo_one(
        &mut self,
        instruction @ Instruction { op, results, .. }: &'a Instruction,
        mask: Option<Value>,
    ) {
        if !self.holds_work(instruction) {
            return;
        }
        self.replay.b.set_span(instruction.span);
        let gradients = self.take(results);
        match (op, Plain::of(op)) {
            (_, Some(parts)) => self.undo_loop(instruction, &parts, &gradients, mask),
            (
                Op::If {
                    condition,
                    then,
                    otherwise,
                },
                _,
            ) => {
                let (holds, sides) = (self.replay.value(*condition), [then, otherwise].map(Side::of));
                if !self.holds_barrier(instruction) || (mask.is_none() && self.uniform.contains(condition)) {
                    return self.undo_branch(holds, sides, &gradients, self.is_put_off(instruction));
                }
                for (side, holds) in sides.into_iter().zip([holds, self.replay.b.not(holds)]) {
                    let mask = mask.map_or(holds, |mask| self.replay.b.and(mask, holds));
                    self.add_each(side.yields, Factor::ONE.only_if(mask), &gradients);
                    self.undo(side.instructions, Some(mask));
                }
            }
            _ => self.undo_leaf(instruction, &gradients),
        }
    }

    fn undo_leaf(&mut self, instruction: &Instruction, gradients: &[Option<Value>]) {
        let replay = &mut self.replay;
        match &instruction.op {
            Op::Barrier | Op::SubgroupBarrier => drop(replay.b.emit(instruction.op.clone(), &[])),
            Op::Store(access, values) => {
                let access = replay.access(access);
                let taken = replay.shadows.take(&mut replay.b, &access, values.len());
                values
                    .iter()
                    .zip(taken)
                    .for_each(|(&value, it)| self.add(value, Factor::ONE, it));
            }
            Op::Atomic(_, access, operands) => {
                let access = replay.access(access);
                let gradient = replay.shadows.read(&mut replay.b, &access, 1)[0];
                self.add(operands[0], Factor::ONE, gradient);
            }
            _ if gradients.iter().all(Option::is_none) => {}
            Op::Load(access) => {
                let access = replay.access(access);
                replay.shadows.add(&mut replay.b, &access, gradients);
            }
            Op::Subgroup(op, operands) => {
                let (read, gradient) = (
                    replay.values(lanes::reads(*op, operands)),
                    replay.suited_to(operands[0], gradients[0]),
                );
                let gradient = lanes::adjoint(&mut replay.b, *op, &read, gradient);
                self.add(operands[0], Factor::ONE, gradient);
            }
            _ => {
                for (operand, slope) in replay.slopes(instruction) {
                    let factor = self.replay.factor(slope);
                    self.add_each(&[operand], factor, gradients);
                }
            }
        }
    }
}

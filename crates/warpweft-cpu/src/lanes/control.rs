//! Control flow. A uniform condition is a jump. A varying one splits the active lanes, and each side runs
//! for its own lanes if it has any. Only a region's results are ever blended: other values never leave it.

use warpweft_ir::{BinaryOp, Block, Exit, Instruction, Op, Scalar, Value};

use super::arithmetic::{self, Pair};
use super::{Lowering, Parts};
use crate::gang::Arrangement;
use crate::machine::{self, Class, Condition, Feature, Label, MaskOp, Reg, ScalarOp, VectorOp, Width};

/// A side that does no more than this is run without a look at whether it has lanes.
const UNSKIPPED_SIZE: usize = 6;

/// The active lanes. There is at least one, unless nothing but arithmetic is being done.
#[derive(Clone)]
pub(super) struct Lanes {
    pub bits: Reg,
    /// The same as masks, which may also include lanes that have no thread any more. None stands for all.
    masks: Option<Parts>,
    /// Whether this is expected to be the whole gang.
    pub is_usually_full: bool,
    /// Whether this is expected to be no lane at all.
    is_rare: bool,
}

impl Lanes {
    pub fn all(bits: Reg) -> Self {
        Self {
            bits,
            masks: None,
            is_usually_full: true,
            is_rare: false,
        }
    }
}

/// The kernel, a loop or a scope.
pub(super) struct Region {
    label: Option<warpweft_ir::Label>,
    end: Label,
    results: Vec<Receiver>,
    is_divergent: bool,
    /// The splits just inside. From no deeper than that, all remaining lanes leave together.
    splits: usize,
    /// The lanes that have not left, in mutable registers.
    remaining: Lanes,
    /// How many exits so far let some of them leave while others stay.
    leaks: usize,
}

/// The variables that become a result of a region or a branch.
#[derive(Clone)]
struct Receiver {
    value: Value,
    variables: Vec<Reg>,
}

impl Lowering<'_> {
    /// Runs the kernel for the lanes in `bits`.
    pub(super) fn gang(&mut self, bits: Reg) {
        let (m, end) = (self.m, self.m.new_label());
        if self.plan.arrangement == Arrangement::Groups && !self.plan.is_whole {
            m.branch_if_zero(bits, end);
        }
        self.zero_private_memory();
        self.start_threads(bits, end);
        m.scoped(|| self.block(&self.kernel.body, end));
        m.place(end);
    }

    /// Makes the lanes in `bits` active, outside every region. A return takes them to `end`.
    pub(super) fn start_threads(&mut self, bits: Reg, end: Label) {
        self.lanes = Lanes::all(bits);
        self.regions.push(Region {
            label: None,
            end,
            results: Vec::new(),
            is_divergent: false,
            splits: 0,
            remaining: Lanes::all(self.m.mutable(bits)),
            leaks: 0,
        });
    }

    pub(super) fn end_of_kernel(&self) -> Label {
        self.regions[0].end
    }

    /// Lowers a block's instructions, and its break or return. Control goes to `empty` when no lane is left.
    /// Returns what the block yields.
    pub(super) fn block<'b>(&mut self, block: &'b Block, empty: Label) -> Option<&'b [Value]> {
        self.wait_before(&block.instructions);
        let mut rest = &block.instructions[..];
        while let Some(instruction) = rest.first() {
            if self.add_row(rest) {
                rest = &rest[4..];
            } else {
                self.instruction(instruction, empty);
                rest = &rest[1..];
            }
            if !instruction.op.is_pure() {
                self.wait_before(rest);
            }
        }
        match &block.exit {
            Exit::Yield(values) => return Some(values),
            Exit::Break(label, values) => self.leave(Some(*label), values, empty),
            Exit::Return => self.leave(None, &[], empty),
        }
        None
    }

    pub(super) fn instruction(&mut self, instruction: &Instruction, empty: Label) {
        if instruction.op.is_region() {
            self.construct(instruction, empty);
        } else {
            self.leaf(instruction);
        }
    }

    fn construct(&mut self, Instruction { op, results, .. }: &Instruction, empty: Label) {
        let (before, leaks) = (self.lanes.clone(), self.innermost().leaks);
        let may_be_ahead = self.may_be_ahead || self.holds_barrier(op);
        self.may_be_ahead = may_be_ahead;
        let receivers: Vec<_> = results.iter().map(|&result| self.receiver(result)).collect();
        match op {
            Op::If {
                condition,
                then,
                otherwise,
            } if self.uniformity.is_uniform(*condition) => {
                self.uniform_branch(*condition, [then, otherwise], &receivers, empty);
            }
            Op::If {
                condition,
                then,
                otherwise,
            } => self.varying_branch(*condition, [then, otherwise], &receivers),
            Op::Loop { label, .. } | Op::Scope { label, .. } => self.region(*label, op, &receivers),
            _ => {}
        }
        for receiver in &receivers {
            self.adopt(receiver.value, &receiver.variables);
        }
        (self.lanes, self.may_be_ahead) = (before, may_be_ahead);
        if self.innermost().leaks != leaks {
            self.drop_departed_lanes();
            self.m.branch_if_zero(self.lanes.bits, empty);
        }
    }

    fn innermost(&self) -> &Region {
        &self.regions[self.regions.len() - 1]
    }

    fn drop_departed_lanes(&mut self) {
        let (m, region) = (self.m, self.innermost());
        let remaining = &region.remaining;
        let is_usually_full = self.lanes.is_usually_full && remaining.is_usually_full;
        let (bits, masks) = if self.splits == region.splits && remaining.masks.is_some() {
            (m.snapshot(remaining.bits), remaining.masks.clone())
        } else {
            let masks = remaining
                .masks
                .as_ref()
                .map(|masks| self.narrowed(masks, VectorOp::And));
            (
                m.int(ScalarOp::And, self.lanes.bits, remaining.bits),
                masks.or(self.lanes.masks.clone()),
            )
        };
        self.lanes = Lanes {
            bits,
            masks,
            is_usually_full,
            is_rare: self.lanes.is_rare,
        };
    }

    /// The active masks, combined with `masks` by `And` or `AndNot`.
    fn narrowed(&self, masks: &[Reg], op: VectorOp) -> Parts {
        self.each_part(|part| self.m.vector(op, masks[part], self.active_mask(part)))
    }

    fn active_mask(&self, part: usize) -> Reg {
        self.lanes
            .masks
            .as_ref()
            .map_or(self.m.words(u32::MAX), |masks| masks[part])
    }

    fn uniform_branch(&mut self, condition: Value, sides: [&Block; 2], receivers: &[Receiver], empty: Label) {
        let (m, before, may_be_ahead) = (self.m, self.lanes.clone(), self.may_be_ahead);
        // A bare exit is taken once at most, so it is kept out of the way.
        if let Some(leaving) = (0..2).find(|&side| is_bare_exit(sides[side]) && is_nothing(sides[1 - side])) {
            let stays = m.int(
                ScalarOp::Xor,
                self.base(condition),
                if leaving == 0 { -1 } else { 0 },
            );
            m.rarely(
                |cold| m.branch_if_zero(stays, cold),
                || _ = self.block(sides[leaving], empty),
            );
            return m.assume(stays);
        }
        let [second, end] = [(); 2].map(|()| m.new_label());
        m.branch_if_zero(self.base(condition), second);
        for (side, after) in sides.into_iter().zip([second, end]) {
            (self.lanes, self.may_be_ahead) = (before.clone(), may_be_ahead);
            m.scoped(|| {
                if after == second {
                    m.assume(self.base(condition));
                }
                if let Some(values) = self.block(side, empty) {
                    self.deliver(receivers, values, None);
                    if after != end {
                        m.jump(end);
                    }
                }
            });
            m.place(after);
        }
    }

    fn varying_branch(&mut self, condition: Value, sides: [&Block; 2], receivers: &[Receiver]) {
        let (m, guess) = (self.m, self.guess(condition));
        let mut likely_sides = [guess.all, guess.none].into_iter().zip(0..2);
        let Some((Some(slack), idle)) =
            likely_sides.find(|&(slack, side)| slack.is_some() && is_nothing(sides[side]))
        else {
            return self.split(condition, self.bits_of(condition), sides, receivers);
        };
        // Most gangs have nothing to do here, and one test says so.
        let is_rare = is_bare_exit(sides[1 - idle]) || self.reports_failure(sides[1 - idle]);
        let split = || self.split(condition, self.exact_bits(condition), sides, receivers);
        if is_rare {
            m.rarely(
                |cold| m.branch(Condition::Less { signed: true }, Width::W64, slack, 0, cold),
                split,
            );
        } else {
            let end = m.new_label();
            m.branch(
                Condition::GreaterOrEqual { signed: true },
                Width::W64,
                slack,
                0,
                end,
            );
            m.scoped(split);
            m.place(end);
        }
    }

    /// Whether this is the code for a thread that has failed a check, which starts by looking at the report.
    fn reports_failure(&self, side: &Block) -> bool {
        let first = side.ops().find(|op| !op.is_pure()).and_then(Op::resource);
        first.is_some() && first == self.kernel.report.map(|report| report.buffer)
    }

    /// Runs each side for its lanes. `holding` has a bit for each lane in which the condition holds.
    fn split(
        &mut self,
        condition: Value,
        holding: Reg,
        [then, otherwise]: [&Block; 2],
        receivers: &[Receiver],
    ) {
        let (m, before, may_be_ahead) = (self.m, self.lanes.clone(), self.may_be_ahead);
        let guess = self.guess(condition);
        let masks = self.each_part(|part| self.vector(condition, part));
        let taken = m.int(ScalarOp::And, before.bits, holding);
        let mut sides = [
            (then, taken, VectorOp::And, guess.all, guess.none),
            (
                otherwise,
                m.int(ScalarOp::Xor, before.bits, taken),
                VectorOp::AndNot,
                guess.none,
                guess.all,
            ),
        ];
        // The side that goes first needs no blend, so a side that is never skipped should.
        if otherwise.instructions.is_empty() && matches!(otherwise.exit, Exit::Yield(_)) {
            sides.reverse();
        }

        self.splits += 1;
        let mut is_first = true;
        for (side, bits, op, likely, unlikely) in sides {
            (self.lanes, self.may_be_ahead) = (before.clone(), may_be_ahead);
            let end = m.new_label();
            m.scoped(|| {
                let is_rare = likely.is_none() && unlikely.is_some();
                if !is_small(side) {
                    m.branch_if_zero(bits, end);
                }
                self.lanes = Lanes {
                    bits,
                    masks: Some(self.narrowed(&masks, op)),
                    is_usually_full: before.is_usually_full && likely.is_some(),
                    is_rare: before.is_rare || is_rare,
                };
                let Some(values) = self.block(side, end) else {
                    return;
                };
                let copy = || self.deliver(receivers, values, None);
                let blend = || self.deliver(receivers, values, Some((&masks, op == VectorOp::And)));
                match likely {
                    _ if std::mem::take(&mut is_first) || values.is_empty() => copy(),
                    Some(slack) => m.do_either(slack, copy, blend),
                    None => blend(),
                }
            });
            m.place(end);
        }
        self.splits -= 1;
    }

    /// A bit for each lane in which a `bool` holds.
    pub(super) fn bits_of(&self, condition: Value) -> Reg {
        let (m, guess) = (self.m, self.guess(condition));
        let (slack, likely) = match (guess.all, guess.none) {
            (Some(slack), _) if !self.uniformity.is_uniform(condition) => (slack, self.all_bits()),
            (None, Some(slack)) => (slack, m.immediate(0)),
            _ => return self.exact_bits(condition),
        };
        m.either(slack, || vec![likely], || vec![self.exact_bits(condition)])[0]
    }

    /// The same, without a guess.
    pub(super) fn exact_bits(&self, condition: Value) -> Reg {
        let m = self.m;
        self.scalar_bits(condition).unwrap_or_else(|| {
            if m.has(Feature::Sum) {
                let own_bits = |part| {
                    let lane_bits = self.by_lane(part, |lane| 1 << lane);
                    m.vector(VectorOp::And, self.vector(condition, part), lane_bits)
                };
                let bits = (0..self.plan.parts())
                    .map(own_bits)
                    .fold(m.words(0), |all, bits| m.vector(VectorOp::Or, all, bits));
                return m.unary(VectorOp::Sum, bits);
            }
            (0..self.plan.parts()).fold(m.immediate(0), |bits, part| {
                let part_bits = m.unary(VectorOp::SignBits, self.vector(condition, part));
                m.int(
                    ScalarOp::Or,
                    bits,
                    m.int(ScalarOp::Shl, part_bits, (part * self.plan.words()) as i64),
                )
            })
        })
    }

    /// The mask of one part of `bits`.
    pub(super) fn mask_of(&self, bits: Reg, part: usize) -> Reg {
        let (m, lane_bits) = (self.m, self.by_lane(part, |lane| 1 << lane));
        if let Some(bits) = m.immediate_of(bits) {
            return self.by_lane(part, |lane| if bits >> lane & 1 == 1 { u32::MAX } else { 0 });
        }
        if m.mask_class() == Class::Mask {
            let own_bits = m.int(
                ScalarOp::Shr { signed: false },
                bits,
                (part * self.plan.words()) as i64,
            );
            return m.pure(machine::Op::Mask(MaskOp::FromBits), &[own_bits]);
        }
        m.vector(
            VectorOp::EQUAL,
            m.vector(VectorOp::And, m.unary(VectorOp::Splat, bits), lane_bits),
            lane_bits,
        )
    }

    fn region(&mut self, label: warpweft_ir::Label, op: &Op, receivers: &[Receiver]) {
        let (m, end) = (self.m, self.m.new_label());
        let (is_divergent, is_leaky) = (
            self.uniformity.is_divergent(label),
            self.uniformity.is_leaky(label),
        );
        if is_divergent {
            let variables = receivers.iter().flat_map(|receiver| &receiver.variables);
            variables.for_each(|&variable| m.copy(variable, m.words(0)));
        }
        let remaining = Lanes {
            bits: m.mutable(self.lanes.bits),
            masks: Some(self.each_part(|part| m.mutable(m.as_mask(self.active_mask(part))))),
            ..self.lanes
        };
        self.splits += usize::from(is_divergent);
        self.regions.push(Region {
            label: Some(label),
            end,
            results: receivers.to_vec(),
            is_divergent,
            splits: self.splits,
            remaining,
            leaks: 0,
        });
        match op {
            Op::Loop {
                parameters,
                initial,
                body,
                ..
            } => {
                m.repeat(&self.flatten_all(parameters, initial), |mut carried| {
                    for &parameter in parameters {
                        let count = self.variable_classes(parameter).count();
                        self.adopt(parameter, carried.split_off(..count).unwrap_or_default());
                    }
                    if self.plan.polls {
                        m.effect(machine::Op::Poll, &[]);
                    }
                    if is_leaky {
                        self.lanes.is_usually_full = false;
                        self.drop_departed_lanes();
                    }
                    let next = self.block(body, end);
                    self.flatten_all(parameters, next.unwrap_or(parameters))
                });
            }
            _ => m.scoped(|| {
                if let Some(values) = op.blocks().find_map(|body| self.block(body, end)) {
                    self.leave(Some(label), values, end);
                }
            }),
        }
        self.regions.pop();
        self.splits -= usize::from(is_divergent);
        m.place(end);
    }

    /// The active lanes go to the end of a region, or of the kernel.
    fn leave(&mut self, label: Option<warpweft_ir::Label>, values: &[Value], empty: Label) {
        let m = self.m;
        let position = self
            .regions
            .iter()
            .rposition(|region| region.label == label)
            .unwrap_or(0);
        let target = &self.regions[position];
        let masks = self.each_part(|part| self.active_mask(part));
        self.deliver(
            &target.results,
            values,
            target.is_divergent.then_some((&masks[..], true)),
        );
        if self.splits == target.splits {
            return m.jump(target.end);
        }
        // The outermost goes first, as the active masks may be the innermost's own registers.
        for region in &mut self.regions[position..] {
            let remaining = &mut region.remaining;
            let xor = machine::Op::Scalar(ScalarOp::Xor, Width::W32);
            m.assign(remaining.bits, xor, &[remaining.bits, self.lanes.bits]);
            for (&kept, &leaving) in remaining
                .masks
                .iter()
                .flatten()
                .zip(&masks)
                .filter(|_| label.is_some())
            {
                m.assign(kept, machine::Op::Vector(VectorOp::AndNot), &[leaving, kept]);
            }
            remaining.is_usually_full &= self.lanes.is_rare;
            region.leaks += 1;
        }
        m.jump(empty);
    }

    /// Assigns results: in every lane, or only in those whose mask is as the flag says.
    fn deliver(&self, receivers: &[Receiver], values: &[Value], blend: Option<(&[Reg], bool)>) {
        let m = self.m;
        for (receiver, &value) in receivers.iter().zip(values) {
            let sources = self.flatten(receiver.value, value);
            let ty = self.type_of(value);
            let per_part = arithmetic::vector_count(ty);
            for (position, (&variable, source)) in receiver.variables.iter().zip(sources).enumerate() {
                let Some((masks, is_set)) = blend else {
                    m.copy(variable, source);
                    continue;
                };
                let mask = arithmetic::masks_for(m, ty, masks[position / per_part])[position % per_part];
                let operands = if is_set {
                    [variable, source, mask]
                } else {
                    [source, variable, mask]
                };
                m.assign(variable, machine::Op::Vector(VectorOp::Blend), &operands);
            }
        }
    }

    fn is_kept_as_scalar(&self, value: Value) -> bool {
        self.uniformity.step(value).is_some() && !self.type_of(value).is_float()
    }

    fn vector_class(&self, value: Value) -> Class {
        match self.type_of(value) {
            Scalar::Bool => self.m.mask_class(),
            _ => Class::Vector,
        }
    }

    /// The registers that carry a value from one place to another.
    pub(super) fn variable_classes(&self, value: Value) -> impl Iterator<Item = Class> + use<> {
        // Both vectors of a uniform `f64` are the same.
        let count = match self.uniformity.is_uniform(value) {
            true => 1,
            false => self.plan.parts() * arithmetic::vector_count(self.type_of(value)),
        };
        match self.is_kept_as_scalar(value) {
            true => std::iter::repeat_n(Class::Scalar, 1),
            false => std::iter::repeat_n(self.vector_class(value), count),
        }
    }

    fn receiver(&self, value: Value) -> Receiver {
        Receiver {
            value,
            variables: self
                .variable_classes(value)
                .map(|class| self.m.variable(class))
                .collect(),
        }
    }

    /// `value`, as the registers that `receiver` is carried in.
    pub(super) fn flatten(&self, receiver: Value, value: Value) -> Vec<Reg> {
        if self.is_kept_as_scalar(receiver) {
            return vec![self.base(value)];
        }
        let per_part = arithmetic::vector_count(self.type_of(value));
        let positions = 0..self.variable_classes(receiver).count();
        positions
            .map(|position| self.pair(value, position / per_part)[position % per_part])
            .map(|reg| self.m.in_class(self.vector_class(value), reg))
            .collect()
    }

    fn flatten_all(&self, receivers: &[Value], values: &[Value]) -> Vec<Reg> {
        let pairs = receivers.iter().zip(values);
        pairs
            .flat_map(|(&receiver, &value)| self.flatten(receiver, value))
            .collect()
    }

    /// The reverse of [`flatten`](Self::flatten).
    pub(super) fn adopt(&mut self, value: Value, registers: &[Reg]) {
        if self.is_kept_as_scalar(value) {
            return self.define_linear(value, registers[0]);
        }
        let is_wide = matches!(self.type_of(value), Scalar::I64 | Scalar::U64 | Scalar::F64);
        let pair = |part: usize| -> Pair {
            match is_wide {
                true => [0, 1].map(|half| registers[(2 * part + half) % registers.len()]),
                false => [registers[part % registers.len()], Reg::NONE],
            }
        };
        self.define_vectors(value, self.each_part(pair));
    }
}

fn is_nothing(side: &Block) -> bool {
    *side == Block::default()
}

fn is_bare_exit(side: &Block) -> bool {
    side.instructions.is_empty() && !matches!(side.exit, Exit::Yield(_))
}

fn is_small(side: &Block) -> bool {
    let is_cheap = |instruction: &Instruction| {
        instruction.op.is_pure() && !matches!(instruction.op, Op::Binary(BinaryOp::Div | BinaryOp::Rem, ..))
    };
    let moves = if matches!(side.exit, Exit::Yield(_)) {
        0
    } else {
        side.exit.values().len()
    };
    side.instructions.len() + moves <= UNSKIPPED_SIZE && side.instructions.iter().all(is_cheap)
}

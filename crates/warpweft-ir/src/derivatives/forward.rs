//! Forward mode: the kernel's own control flow, with a derivative beside each value.

use rustc_hash::FxHashMap;

use super::activity::Activity;
use super::lanes;
use super::needs::Needs;
use super::prepare::Frame;
use super::replay::{Replay, pick};
use crate::{Block, Error, Exit, Instruction, Kernel, Label, Op, Value, Values};

pub(super) fn tangent(kernel: &Kernel, frame: &Frame) -> Result<Kernel, Error> {
    let activity = Activity::of(kernel, frame);
    let mut forward = Forward {
        needs: Needs::of(&kernel.body, &activity),
        replay: Replay::new(&activity, &[]),
        tangents: FxHashMap::default(),
        labels: FxHashMap::default(),
    };
    forward.block(&kernel.body, &[]);
    forward.replay.finish()
}

struct Forward<'a> {
    replay: Replay<'a>,
    needs: Needs,
    tangents: FxHashMap<Value, Value>,
    /// What each label now is, and the source's results.
    labels: FxHashMap<Label, (Label, &'a [Value])>,
}

impl<'a> Forward<'a> {
    fn tangent(&mut self, source: Value) -> Value {
        self.replay.suited_to(source, self.tangents.get(&source).copied())
    }

    /// What a region's `receivers` get of `values`: those that are needed, then the tangents.
    fn pass(&mut self, receivers: &[Value], values: &[Value]) -> Values {
        let mut passed = self.replay.values(pick(values, &self.needs.among(receivers)));
        for value in pick(values, &self.replay.activity.active_among(receivers)) {
            passed.push(self.tangent(value));
        }
        passed
    }

    fn receive(&mut self, receivers: &[Value], passed: &[Value]) {
        let (needed, active) = (
            self.needs.among(receivers),
            self.replay.activity.active_among(receivers),
        );
        self.replay.bind(pick(receivers, &needed), passed);
        let tangents = passed.iter().skip(needed.len()).copied();
        self.tangents.extend(pick(receivers, &active).zip(tangents));
    }

    fn block(&mut self, block: &'a Block, receivers: &[Value]) -> Values {
        for instruction in &block.instructions {
            self.replay.b.set_span(instruction.span);
            if !instruction.op.is_region() {
                self.leaf(instruction);
            } else if self.needs.enters(instruction) {
                let results = self.region(instruction);
                self.receive(&instruction.results, &results);
            }
        }
        match &block.exit {
            Exit::Yield(values) => return self.pass(receivers, values),
            Exit::Break(label, values) => {
                let (label, receivers) = self.labels[label];
                let passed = self.pass(receivers, values);
                self.replay.b.break_to(label, &passed);
            }
            Exit::Return => self.replay.b.return_from_kernel(),
        }
        Values::new()
    }

    fn region(&mut self, Instruction { op, results, .. }: &'a Instruction) -> Values {
        match op {
            Op::If {
                condition,
                then,
                otherwise,
            } => {
                let condition = self.replay.value(*condition);
                self.replay.b.begin_if(condition);
                let yielded = self.block(then, results);
                self.replay.b.begin_else(&yielded);
                let yielded = self.block(otherwise, results);
                self.replay.b.end_if(&yielded)
            }
            Op::Loop {
                label,
                parameters,
                initial,
                body,
            } => {
                let initial = self.pass(parameters, initial);
                let (new_label, carried) = self.replay.b.begin_loop(&initial);
                self.labels.insert(*label, (new_label, results));
                self.receive(parameters, &carried);
                let next = self.block(body, parameters);
                self.replay.b.end_loop(&next)
            }
            Op::Scope { label, body } => {
                self.labels.insert(*label, (self.replay.b.begin_scope(), results));
                let yielded = self.block(body, results);
                self.replay.b.end_scope(&yielded)
            }
            _ => Values::new(),
        }
    }

    fn leaf(&mut self, instruction @ Instruction { op, results, .. }: &Instruction) {
        if !self.needs.among(results).is_empty() {
            self.replay.leaf(instruction);
        }
        if !self.replay.activity.has_work(instruction) {
            return;
        }
        match op {
            Op::Load(access) => {
                let access = self.replay.access(access);
                let tangents = self
                    .replay
                    .shadows
                    .read(&mut self.replay.b, &access, results.len());
                self.tangents.extend(results.iter().copied().zip(tangents));
            }
            Op::Store(access, values) => {
                let tangents: Values = values.iter().map(|&value| self.tangent(value)).collect();
                let access = self.replay.access(access);
                self.replay.shadows.write(&mut self.replay.b, &access, &tangents);
            }
            Op::Atomic(_, access, operands) => {
                let (access, tangent) = (self.replay.access(access), self.tangent(operands[0]));
                self.replay
                    .shadows
                    .add(&mut self.replay.b, &access, &[Some(tangent)]);
            }
            Op::Subgroup(op, operands) => {
                let (read, tangent) = (
                    self.replay.values(lanes::reads(*op, operands)),
                    self.tangent(operands[0]),
                );
                self.tangents.insert(
                    results[0],
                    lanes::tangent(&mut self.replay.b, *op, &read, tangent),
                );
            }
            Op::Barrier | Op::SubgroupBarrier => drop(self.replay.b.emit(op.clone(), &[])),
            _ => {
                let mut sum = None;
                for (operand, slope) in self.replay.slopes(instruction) {
                    let tangent = self
                        .replay
                        .suited_to(results[0], self.tangents.get(&operand).copied());
                    sum = Some(self.replay.factor(slope).add_to(&mut self.replay.b, sum, tangent));
                }
                self.tangents.extend(sum.map(|sum| (results[0], sum)));
            }
        }
    }
}

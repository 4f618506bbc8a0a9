//! Which of a kernel's own values the derivatives need, and so how much of it a replay repeats.

use rustc_hash::{FxHashMap, FxHashSet};

use super::activity::Activity;
use super::lanes;
use crate::{Block, Exit, Instruction, Label, Op, ResourceId, Value};

#[derive(Default)]
pub(super) struct Needs {
    values: FxHashSet<Value>,
    /// The regions that a replay enters.
    regions: FxHashSet<*const Instruction>,
    labels: FxHashSet<Label>,
    /// The values that must come from the journal.
    pub journaled: FxHashSet<Value>,
    /// The resources that the others are loaded from.
    pub loaded: FxHashSet<ResourceId>,
}

impl Needs {
    pub fn of(body: &Block, activity: &Activity<'_>) -> Self {
        Self::of_part(&body.instructions, activity)
    }

    /// For the derivatives of these instructions alone.
    pub fn of_part(instructions: &[Instruction], activity: &Activity<'_>) -> Self {
        let mut walk = Walk {
            activity,
            results: FxHashMap::default(),
            found: Self::default(),
        };
        let mut known = usize::MAX;
        while known != walk.found.values.len() + walk.found.regions.len() {
            known = walk.found.values.len() + walk.found.regions.len();
            walk.instructions(instructions);
        }
        walk.found
    }

    pub fn has(&self, value: Value) -> bool {
        self.values.contains(&value)
    }

    pub fn among(&self, values: &[Value]) -> Vec<usize> {
        (0..values.len()).filter(|&at| self.has(values[at])).collect()
    }

    pub fn enters(&self, region: &Instruction) -> bool {
        self.regions.contains(&std::ptr::from_ref(region))
    }
}

struct Walk<'a> {
    activity: &'a Activity<'a>,
    results: FxHashMap<Label, &'a [Value]>,
    found: Needs,
}

impl<'a> Walk<'a> {
    /// Each of these returns whether any of the code has to run.
    fn instructions(&mut self, instructions: &'a [Instruction]) -> bool {
        instructions
            .iter()
            .rev()
            .fold(false, |runs, instruction| match instruction.op.is_region() {
                true => self.region(instruction) | runs,
                false => self.leaf(instruction) | runs,
            })
    }

    fn block(&mut self, block: &'a Block, receivers: &[Value]) -> bool {
        let (receivers, leaves) = match block.exit {
            Exit::Yield(_) => (receivers, false),
            Exit::Break(label, _) => (self.results[&label], self.found.labels.contains(&label)),
            Exit::Return => (&[][..], true),
        };
        self.flow(receivers, block.exit.values());
        self.instructions(&block.instructions) | leaves
    }

    fn flow(&mut self, receivers: &[Value], values: &[Value]) {
        for at in self.found.among(receivers) {
            self.found.values.insert(values[at]);
        }
    }

    fn region(&mut self, instruction @ Instruction { op, results, .. }: &'a Instruction) -> bool {
        self.results.extend(op.label().map(|label| (label, &results[..])));
        let mut runs = self.activity.has_work(instruction) || !self.found.among(results).is_empty();
        if let Op::Loop {
            parameters,
            initial,
            body,
            ..
        } = op
        {
            runs |= self.block(body, parameters);
            self.flow(parameters, initial);
        } else {
            op.blocks().for_each(|inner| runs |= self.block(inner, results));
        }
        if runs {
            self.found.regions.insert(instruction);
            self.found.labels.extend(op.label());
            if let Op::If { condition, .. } = op {
                self.found.values.insert(*condition);
            }
        }
        runs
    }

    fn leaf(&mut self, instruction @ Instruction { op, results, .. }: &Instruction) -> bool {
        let has_work = self.activity.has_work(instruction);
        if has_work {
            self.found.values.extend(read_by_rule(instruction, self.activity));
        }
        let needed = self.found.among(results);
        if needed.is_empty() {
            return has_work;
        }
        if self.activity.is_volatile(instruction) {
            self.found
                .journaled
                .extend(needed.into_iter().map(|at| results[at]));
        } else if let Some(value) = self.activity.rules.marked_value(op) {
            self.found.values.insert(value);
        } else {
            self.found.loaded.extend(op.resource());
            self.found.values.extend(op.operands());
        }
        true
    }
}

fn read_by_rule(instruction: &Instruction, activity: &Activity<'_>) -> crate::Values {
    match &instruction.op {
        Op::Subgroup(op, operands) => lanes::reads(*op, operands),
        op if op.is_arithmetic() => {
            let slopes = activity
                .rules
                .slopes(activity.kernel, instruction)
                .unwrap_or_default();
            let active = slopes
                .into_iter()
                .filter(|&(operand, _)| activity.is_active(operand));
            active.flat_map(|(_, slope)| slope.reads()).collect()
        }
        op => op
            .access()
            .map_or_else(Default::default, |access| Op::Load(access.clone()).operands()),
    }
}

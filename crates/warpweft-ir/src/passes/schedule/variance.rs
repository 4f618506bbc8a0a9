//! Finds the values and regions in which threads may differ.

use rustc_hash::FxHashSet;

use crate::{Block, Exit, Input, Instruction, Kernel, Label, Op, ResourceKind, Value};

/// What may differ among a set of threads. The rest is the same in all of them that reach it together.
pub struct Variance {
    values: Vec<bool>,
    /// The loops and scopes that threads may leave by different breaks, or in different iterations.
    divergent: FxHashSet<Label>,
}

impl Variance {
    /// For threads that differ in the inputs that `differs` names.
    pub fn of(kernel: &Kernel, differs: impl Fn(Input) -> bool) -> Self {
        let mut analysis = Analysis {
            kernel,
            differs: &differs,
            variance: Self {
                values: vec![false; kernel.value_count()],
                divergent: FxHashSet::default(),
            },
            regions: Vec::new(),
            changed: true,
        };
        while std::mem::take(&mut analysis.changed) {
            analysis.block(&kernel.body, &[]);
        }
        analysis.variance
    }

    /// For the threads of one group.
    pub fn within_group(kernel: &Kernel) -> Self {
        use Input::{GlobalId, LocalId, LocalIndex, SubgroupId, SubgroupLane};
        Self::of(kernel, |input| {
            matches!(
                input,
                GlobalId(_) | LocalId(_) | LocalIndex | SubgroupLane | SubgroupId
            )
        })
    }

    pub fn varies(&self, value: Value) -> bool {
        self.values[value.index()]
    }

    /// Whether threads that enter this region together may take different ways to its end.
    pub fn diverges(&self, op: &Op) -> bool {
        match op {
            Op::If { condition, .. } => self.varies(*condition),
            Op::Loop { label, .. } | Op::Scope { label, .. } => self.divergent.contains(label),
            _ => false,
        }
    }
}

struct Analysis<'a> {
    kernel: &'a Kernel,
    differs: &'a dyn Fn(Input) -> bool,
    variance: Variance,
    /// The enclosing regions, outermost first.
    regions: Vec<&'a Instruction>,
    changed: bool,
}

impl<'a> Analysis<'a> {
    /// `receivers` take what the block yields.
    fn block(&mut self, block: &'a Block, receivers: &[Value]) {
        for instruction in &block.instructions {
            self.instruction(instruction);
        }
        match &block.exit {
            Exit::Yield(values) => self.flow(values, receivers),
            Exit::Break(label, values) => self.leave(*label, values),
            Exit::Return => {}
        }
    }

    fn instruction(&mut self, instruction: &'a Instruction) {
        let Instruction { op, results, .. } = instruction;
        let varies = if op.is_region() {
            let mut receivers = results;
            if let Op::Loop {
                parameters, initial, ..
            } = op
            {
                self.flow(initial, parameters);
                receivers = parameters;
            }
            self.regions.push(instruction);
            op.blocks().for_each(|block| self.block(block, receivers));
            self.regions.pop();
            self.variance.diverges(op)
        } else {
            let mut varies = self.is_source(op);
            op.for_each_operand(|operand| varies |= self.variance.varies(operand));
            varies
        };
        if varies {
            results.iter().for_each(|&result| self.mark(result));
        }
    }

    /// Whether the results may differ even if the operands do not.
    fn is_source(&self, op: &Op) -> bool {
        match op {
            Op::Input(input) => (self.differs)(*input),
            Op::Atomic(..) | Op::Subgroup(..) | Op::Texture(_) => true,
            Op::Load(access) => {
                let kind = access
                    .address
                    .target
                    .fixed()
                    .map(|id| &self.kernel.resource(id).kind);
                access.coherent || matches!(kind, None | Some(ResourceKind::Private { .. }))
            }
            _ => false,
        }
    }

    fn leave(&mut self, target: Label, values: &[Value]) {
        let is_target = |region: &&Instruction| matches!(region.op, Op::Loop { label, .. } | Op::Scope { label, .. } if label == target);
        let Some(depth) = self.regions.iter().rposition(is_target) else {
            return;
        };
        let between = &self.regions[depth + 1..];
        if between.iter().any(|region| self.variance.diverges(&region.op)) {
            self.changed |= self.variance.divergent.insert(target);
        }
        let region = self.regions[depth];
        self.flow(values, &region.results);
    }

    fn flow(&mut self, values: &[Value], receivers: &[Value]) {
        for (&value, &receiver) in values.iter().zip(receivers) {
            if self.variance.varies(value) {
                self.mark(receiver);
            }
        }
    }

    fn mark(&mut self, value: Value) {
        self.changed |= !std::mem::replace(&mut self.variance.values[value.index()], true);
    }
}

//! Copies code within a kernel.

use rustc_hash::FxHashMap;

use crate::analysis::{Loop, Recurrences};
use crate::{Block, Builder, Exit, Instruction, Kernel, Label, Op, Value, Values};

/// Gives what a copied instruction defines new names.
pub(super) struct Copier<'a> {
    kernel: &'a mut Kernel,
    values: FxHashMap<Value, Value>,
    labels: FxHashMap<Label, Label>,
}

impl<'a> Copier<'a> {
    /// The copies will use `arguments` for `parameters`.
    pub fn new(kernel: &'a mut Kernel, parameters: &[Value], arguments: &[Value]) -> Self {
        let values = parameters
            .iter()
            .copied()
            .zip(arguments.iter().copied())
            .collect();
        Self {
            kernel,
            values,
            labels: FxHashMap::default(),
        }
    }

    pub fn values(&self, values: &[Value]) -> Values {
        values.iter().map(|&value| self.value(value)).collect()
    }

    pub fn value(&self, value: Value) -> Value {
        self.values.get(&value).copied().unwrap_or(value)
    }

    fn rename(&mut self, values: &mut Values) {
        for value in values {
            let renamed = self.kernel.new_value(self.kernel.type_of(*value));
            self.values.insert(std::mem::replace(value, renamed), renamed);
        }
    }

    pub fn instruction(&mut self, mut instruction: Instruction) -> Instruction {
        instruction.op.map_operands(|operand| self.value(operand));
        if let Op::Loop { label, .. } | Op::Scope { label, .. } = &mut instruction.op {
            let renamed = self.kernel.new_label();
            self.labels.insert(std::mem::replace(label, renamed), renamed);
        }
        if let Op::Loop { parameters, .. } = &mut instruction.op {
            self.rename(parameters);
        }
        for block in instruction.op.blocks_mut() {
            *block = self.block(std::mem::take(block));
        }
        self.rename(&mut instruction.results);
        instruction
    }

    pub fn block(
        &mut self,
        Block {
            instructions,
            mut exit,
        }: Block,
    ) -> Block {
        let instructions = instructions
            .into_iter()
            .map(|inner| self.instruction(inner))
            .collect();
        exit.map_values(|value| self.value(value));
        if let Exit::Break(label, _) = &mut exit {
            *label = self.labels.get(label).copied().unwrap_or(*label);
        }
        Block { instructions, exit }
    }
}

/// Appends, ahead of a loop, what some of its recurrences are in the first iteration and in the second.
pub(super) fn first_two_values(
    b: &mut Builder,
    repeated: Loop<'_>,
    recurrences: &Recurrences,
    wanted: &[Value],
) -> [Values; 2] {
    let (first, next) = copy_recurrences(b, repeated, recurrences, repeated.initial, wanted);
    let (second, _) = copy_recurrences(b, repeated, recurrences, &next, wanted);
    [first, second]
}

/// Appends the recurrences of the iteration that has these `arguments`. Gives the `wanted` ones, and the next
/// iteration's arguments.
fn copy_recurrences(
    b: &mut Builder,
    repeated: Loop<'_>,
    recurrences: &Recurrences,
    arguments: &[Value],
    wanted: &[Value],
) -> (Values, Values) {
    let recurs = |value: &Value| recurrences.step(*value).is_some();
    let (mut copier, mut copies) = (
        Copier::new(b.kernel_mut(), repeated.parameters, arguments),
        Vec::new(),
    );
    repeated.body.walk(&mut |original| {
        if original.results.first().is_some_and(recurs) {
            copies.push(copier.instruction(original.clone()));
        }
    });
    let carried = repeated.body.exit.values().iter().zip(arguments);
    let next = carried.map(|(next, &argument)| {
        if recurs(next) {
            copier.value(*next)
        } else {
            argument
        }
    });
    let found = (copier.values(wanted), next.collect());
    copies.into_iter().for_each(|copy| b.push(copy));
    found
}

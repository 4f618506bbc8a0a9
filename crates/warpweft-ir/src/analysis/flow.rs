//! How values and control leave regions.

use rustc_hash::FxHashMap;

use crate::{Block, Exit, Instruction, Kernel, Label, Op, Value};

/// Calls `flow` with each result or parameter of a region, and each value that it can receive.
pub(crate) fn for_each_flow(body: &Block, flow: &mut impl FnMut(Value, Value)) {
    walk(body, &[], &mut FxHashMap::default(), flow);
}

fn walk<'a>(
    block: &'a Block,
    receivers: &'a [Value],
    labels: &mut FxHashMap<Label, &'a [Value]>,
    flow: &mut impl FnMut(Value, Value),
) {
    for Instruction { op, results, .. } in &block.instructions {
        let mut yield_receivers = &results[..];
        labels.extend(op.label().map(|label| (label, &results[..])));
        if let Op::Loop {
            parameters, initial, ..
        } = op
        {
            parameters
                .iter()
                .zip(initial)
                .for_each(|(&parameter, &value)| flow(parameter, value));
            yield_receivers = parameters;
        }
        op.blocks()
            .for_each(|inner| walk(inner, yield_receivers, labels, flow));
    }
    let receivers = if let Exit::Break(label, _) = &block.exit {
        labels[label]
    } else {
        receivers
    };
    receivers
        .iter()
        .zip(block.exit.values())
        .for_each(|(&receiver, &value)| flow(receiver, value));
}

/// For a branch that leaves on one side only: its condition, and what that is when control goes on.
pub(crate) fn exit_test(op: &Op) -> Option<(Value, bool)> {
    match op {
        Op::If {
            condition,
            then,
            otherwise,
        } if then.yields() != otherwise.yields() => Some((*condition, then.yields())),
        _ => None,
    }
}

/// For each value, whether anything reads it.
pub fn used_values(kernel: &Kernel) -> Vec<bool> {
    let mut is_used = vec![false; kernel.value_count()];
    let mut mark = |value: Value| is_used[value.index()] = true;
    kernel
        .body
        .walk(&mut |instruction| instruction.op.for_each_operand(&mut mark));
    kernel
        .body
        .walk_exits(&mut |exit| exit.values().iter().copied().for_each(&mut mark));
    is_used
}

/// How often each value is read. One that is not read has no entry.
pub type UseCounts = FxHashMap<Value, u32>;

/// Counts the reads in these instructions, at any depth, and in the `exit` that follows them.
pub fn count_uses(instructions: &[Instruction], exit: Option<&Exit>) -> UseCounts {
    fn visit(instructions: &[Instruction], exit: Option<&Exit>, counts: &mut UseCounts) {
        for Instruction { op, .. } in instructions {
            op.for_each_operand(|operand| *counts.entry(operand).or_default() += 1);
            op.blocks()
                .for_each(|block| visit(&block.instructions, Some(&block.exit), counts));
        }
        for &value in exit.map_or(&[][..], Exit::values) {
            *counts.entry(value).or_default() += 1;
        }
    }
    let mut counts = UseCounts::default();
    visit(instructions, exit, &mut counts);
    counts
}

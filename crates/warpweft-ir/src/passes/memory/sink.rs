//! Moves a load from a thread's own array into the branch that alone uses it.
//!
//! A traversal pops a whole entry off its stack, and mostly throws it away after a look at one field.

use crate::analysis::count_uses;
use crate::{Instruction, Kernel, Op, Value};

pub(crate) fn sink_private_loads(kernel: &mut Kernel) {
    let is_private_load = |kernel: &Kernel, op: &Op| {
        matches!(op, Op::Load(_)) && op.resource().is_some_and(|id| kernel.resource(id).is_private())
    };
    if !kernel.body.any(&|op| is_private_load(kernel, op)) {
        return;
    }
    let uses = count_uses(&kernel.body.instructions, Some(&kernel.body.exit));
    kernel.edit_blocks(&mut |kernel, block| {
        for mut instruction in block.take_instructions() {
            let is_plain = |earlier: &&Instruction| earlier.op.is_pure() || matches!(earlier.op, Op::Load(_));
            let plain = block.instructions.iter().rev().take_while(is_plain);
            let start = block.instructions.len() - plain.clone().count();
            if matches!(instruction.op, Op::If { .. })
                && plain.clone().any(|it| is_private_load(kernel, &it.op))
            {
                for side in instruction.op.blocks_mut() {
                    let uses_within = count_uses(&side.instructions, Some(&side.exit));
                    let is_only_within = |result: &Value| uses.get(result) == uses_within.get(result);
                    let sinks = |it: &mut Instruction| {
                        is_private_load(kernel, &it.op) && it.results.iter().all(is_only_within)
                    };
                    side.instructions
                        .splice(..0, block.instructions.extract_if(start.., sinks));
                }
            }
            block.instructions.push(instruction);
        }
    });
}

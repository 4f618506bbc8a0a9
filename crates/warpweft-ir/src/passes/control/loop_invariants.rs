//! Moves pure code that is the same in every iteration out of its loop.

use rustc_hash::FxHashSet;

use crate::{Block, Kernel, Op, Value};

/// Code inside a branch of the loop stays there, since it may rarely run.
pub fn move_loop_invariants(kernel: &mut Kernel) {
    move_in(&mut kernel.body);
}

fn move_in(block: &mut Block) {
    for mut instruction in std::mem::take(&mut block.instructions) {
        instruction.op.blocks_mut().for_each(move_in);
        if let Op::Loop { parameters, body, .. } = &mut instruction.op {
            let mut varying: FxHashSet<Value> = parameters.iter().copied().collect();
            let invariants = body.instructions.extract_if(.., |inner| {
                let mut is_invariant = inner.op.is_pure();
                inner
                    .op
                    .for_each_operand(|operand| is_invariant &= !varying.contains(&operand));
                if !is_invariant {
                    varying.extend(&inner.results);
                }
                is_invariant
            });
            block.instructions.extend(invariants);
        }
        block.instructions.push(instruction);
    }
}

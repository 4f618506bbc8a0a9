//! Moves loads to the start of a block, past its branches, so that they are in flight together.
//!
//! A load moves if the block never writes its resource, and its address and guard can move too. Only a fence makes
//! another thread's plain writes visible, so a block with one stays as it is.

use rustc_hash::FxHashSet;

use crate::{Block, Instruction, Op};

/// For a block that always runs to its end, so that no load is made which was not before.
pub(super) fn issue_loads_first(block: &mut Block) {
    if block.any(&|op| op.effects().is_fence) {
        return;
    }
    let mut written = FxHashSet::default();
    block.walk(&mut |instruction| written.extend(instruction.op.effects().writes));
    let is_steady_load = |op: &Op| match op {
        Op::Load(access) => !access.coherent && !written.contains(&access.address.target),
        _ => false,
    };

    // First what can move, and then which of that a load needs.
    let (mut late, mut moves) = (FxHashSet::default(), Vec::new());
    for Instruction { op, results, .. } in &block.instructions {
        let is_free = (op.is_pure() || is_steady_load(op)) && op.all_operands(|it| !late.contains(&it));
        if !is_free {
            late.extend(results.iter().copied());
        }
        moves.push(is_free);
    }
    let mut needed = FxHashSet::default();
    for (Instruction { op, results, .. }, moves) in block.instructions.iter().zip(&mut moves).rev() {
        *moves &= is_steady_load(op) || results.iter().any(|it| needed.contains(it));
        if *moves {
            needed.extend(op.operands());
        }
    }

    let mut moves = moves.into_iter();
    let first: Vec<_> = block
        .instructions
        .extract_if(.., |_| moves.next() == Some(true))
        .collect();
    block.instructions.splice(..0, first);
}

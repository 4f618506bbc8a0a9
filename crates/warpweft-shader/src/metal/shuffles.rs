//! Lets a shuffle read from lanes that a branch has just switched off.
//!
//! Metal leaves that undefined, but Apple's GPUs give the lane's value, and published scans count on it:
//! `if (lane >= 1) sum += simd_shuffle_up(sum, 1);`. Such a shuffle is moved in front of its branch, which
//! changes nothing that it reads from an active lane.

use warpweft_ir::{Block, Instruction, Kernel, Op, Resource, ResourceKind, SubgroupOp};

pub fn move_out_of_branches(kernel: &mut Kernel) {
    move_within(&mut kernel.body, &kernel.resources);
}

fn move_within(block: &mut Block, resources: &[Resource]) {
    for mut instruction in std::mem::take(&mut block.instructions) {
        match &mut instruction.op {
            Op::If { then, otherwise, .. } => {
                for branch in [then, otherwise] {
                    move_within(branch, resources);
                    let movable = branch
                        .instructions
                        .iter()
                        .take_while(|its| may_run_early(its, resources));
                    let last = movable.enumerate().filter(|(_, its)| is_shuffle(its)).last();
                    let count = last.map_or(0, |(position, _)| position + 1);
                    block.instructions.extend(branch.instructions.drain(..count));
                }
            }
            Op::Loop { body, .. } | Op::Scope { body, .. } => move_within(body, resources),
            _ => {}
        }
        block.instructions.push(instruction);
    }
}

fn is_shuffle(instruction: &Instruction) -> bool {
    matches!(instruction.op, Op::Subgroup(SubgroupOp::Shuffle, _))
}

/// Whether no thread could tell that it ran an instruction needlessly.
fn may_run_early(instruction: &Instruction, resources: &[Resource]) -> bool {
    match &instruction.op {
        Op::Load(access) => {
            let kind = access
                .address
                .target
                .fixed()
                .map(|id| &resources[id.index()].kind);
            access.address.terms.is_empty()
                && matches!(
                    kind,
                    Some(ResourceKind::Private { size: 1.. } | ResourceKind::Uniform { .. })
                )
        }
        Op::Note(_) => true,
        op => op.is_pure() || is_shuffle(instruction),
    }
}

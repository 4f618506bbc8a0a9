//! Makes fewer atomic additions of an adjoint: none of zeros, and one for a subgroup whose lanes add to one place.

use crate::analysis::{Among, Uniformity};
use crate::{AtomicOp, BinaryOp, Builder, Input, Instruction, Kernel, Op, Scalar, SubgroupOp, Value};

/// The access and the operand of an atomic addition, whose result an adjoint never uses.
fn addition(instruction: &Instruction) -> Option<(&crate::Access, Value)> {
    match &instruction.op {
        Op::Atomic(AtomicOp::Add, access, operands) if access.element == Scalar::F32 => {
            Some((access, operands[0]))
        }
        _ => None,
    }
}

pub(super) fn combine_atomics(kernel: &mut Kernel, subgroup_size: u32) {
    // Lanes that a device has to emulate cost more than they save.
    let has_lanes = subgroup_size > 0 && (subgroup_size == 32 || !kernel.needs_32_lanes);
    let uniformity = Uniformity::of(kernel, Among::Subgroup, |input| {
        (!input.is_id() || matches!(input, Input::GroupId(_) | Input::SubgroupId)).then_some(0)
    });
    let index = |instruction: &Instruction| {
        addition(instruction).map(|(access, _)| Op::Load(access.clone()).operands())
    };
    kernel.edit_blocks(&mut |kernel, block| {
        let mut instructions = block.take_instructions().into_iter().peekable();
        while let Some(first) = instructions.next() {
            let Some(operands) = index(&first) else {
                block.instructions.push(first);
                continue;
            };
            // The scalars of a vector stay together, for a device that adds them at once.
            let mut run = vec![first];
            run.extend(std::iter::from_fn(|| {
                instructions.next_if(|next| index(next).as_ref() == Some(&operands))
            }));
            let is_one_place = has_lanes && operands.iter().all(|&operand| uniformity.is_uniform(operand));
            Builder::append(kernel, block, |b| emit_run(b, run, is_one_place));
        }
    });
}

fn emit_run(b: &mut Builder, mut run: Vec<Instruction>, is_one_place: bool) {
    b.set_span(run[0].span);
    let mut values = Vec::new();
    for instruction in &mut run {
        if let Op::Atomic(_, _, operands) = &mut instruction.op {
            if is_one_place {
                operands[0] = b.subgroup(SubgroupOp::Reduce(BinaryOp::Add), operands[0]);
            }
            values.push(operands[0]);
        }
    }
    let mut adds = b.any(&values);
    if is_one_place {
        let is_first = b.is_first_lane();
        adds = b.and(adds, is_first);
    }
    b.when(adds, |b| {
        run.into_iter().for_each(|instruction| b.push(instruction))
    });
}

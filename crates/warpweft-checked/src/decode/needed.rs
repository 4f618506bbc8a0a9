//! Finds the values that a kernel needs. HLSL makes some atomics put their result in a variable, wanted or not.

use rustc_hash::FxHashSet;
use warpweft_ir::{Bounds, Kernel, Note, Op, ResourceId};

/// For each value, whether anything uses it but a store to a variable that is read for nothing or never.
pub fn values(kernel: &Kernel) -> Vec<bool> {
    let mut is_needed = vec![false; kernel.value_count()];
    let mut instructions = Vec::new();
    kernel
        .body
        .walk(&mut |instruction| instructions.push(instruction));
    kernel.body.walk_exits(&mut |exit| {
        exit.values()
            .iter()
            .for_each(|value| is_needed[value.index()] = true)
    });

    let is_variable = |id: &ResourceId| kernel.resource(*id).is_private() && !kernel.escaped.contains(id);
    let mut read = FxHashSet::default();
    loop {
        let mut has_grown = false;
        for instruction in instructions.iter().rev() {
            let is_wanted = instruction.results.iter().any(|result| is_needed[result.index()]);
            match (&instruction.op, instruction.op.resource().filter(is_variable)) {
                (Op::Note(note), _) if matches!(**note, Note::Names(..)) => continue,
                (Op::Store(access, _), Some(id))
                    if access.address.terms.is_empty()
                        && access.bounds == Bounds::Checked
                        && !read.contains(&id) =>
                {
                    continue;
                }
                (_, Some(id)) if is_wanted => has_grown |= read.insert(id),
                _ => {}
            }
            instruction.op.for_each_operand(|value| {
                has_grown |= !std::mem::replace(&mut is_needed[value.index()], true);
            });
        }
        if !has_grown {
            return is_needed;
        }
    }
}

//! How a kernel's threads depend on one another, which decides how they may be arranged.

use rustc_hash::FxHashSet;

use super::{Resources, used_values};
use crate::{Axis, Block, Input, Instruction, Kernel, Op};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Cooperation {
    /// Whether a thread needs the rest of its group: through a barrier, shared memory or a subgroup operation.
    pub cooperates: bool,
    /// Whether groups must run as they are declared: threads cooperate, or ask where in a subgroup they are.
    pub keeps_groups: bool,
    /// Whether there are atomics or coherent accesses.
    pub has_atomics: bool,
    /// Whether one thread may wait for another's write: by fences, coherent accesses, or what an atomic gives in a loop.
    pub signals: bool,
    /// The axes along which every thread does the same, and doing it twice changes nothing. This takes
    /// different slots for different memory, as they are in an optimised kernel.
    pub repeats: [bool; 3],
}

impl Cooperation {
    pub fn of(kernel: &Kernel) -> Self {
        let (mut found, mut differs) = (Self::default(), [false; 3]);
        let mut is_used = None;
        kernel.body.walk(&mut |instruction| {
            let (op, effects) = (&instruction.op, instruction.op.effects());
            found.cooperates |= effects.collective.is_some();
            found.has_atomics |= effects.is_atomic;
            found.signals |= *op == Op::Fence || op.access().is_some_and(|access| access.coherent);
            match op {
                Op::Input(Input::SubgroupLane | Input::SubgroupId) => found.keeps_groups = true,
                &Op::Input(input) => {
                    for axis in Axis::ALL {
                        differs[axis as usize] |= differs_along(input, axis, kernel.group_size);
                    }
                }
                Op::Loop { body, .. } => {
                    found.signals |= heeds_atomic(body, is_used.get_or_insert_with(|| used_values(kernel)))
                }
                _ => {}
            }
        });

        let resources = Resources::of(kernel);
        let (mut read, mut written) = (FxHashSet::default(), FxHashSet::default());
        for (id, resource) in resources.accessed(kernel) {
            found.cooperates |= resource.is_shared();
            read.extend(resource.slot().filter(|_| resources[id].is_read));
            written.extend(resource.slot().filter(|_| resources[id].is_written));
        }
        found.keeps_groups |= found.cooperates;
        let is_idempotent = !found.has_atomics && !found.signals && read.is_disjoint(&written);
        found.repeats = differs.map(|differs| is_idempotent && !differs);
        found
    }
}

/// Whether two threads whose global ids differ only along `axis` may see different values of `input`.
pub fn differs_along(input: Input, axis: Axis, group_size: [u32; 3]) -> bool {
    let is_wide = group_size[axis as usize] > 1;
    match input {
        Input::GlobalId(along) | Input::GroupId(along) => along == axis,
        Input::LocalId(along) => along == axis && is_wide,
        Input::LocalIndex => is_wide,
        _ => false,
    }
}

/// Whether a thread may spin until another one does something: a loop without a barrier uses what an atomic gives.
pub fn may_spin(kernel: &Kernel) -> bool {
    let is_used = used_values(kernel);
    kernel
        .body
        .any(&|op| matches!(op, Op::Loop { body, .. } if !op.holds_barrier() && heeds_atomic(body, &is_used)))
}

/// Whether a block uses what an atomic or a coherent load gives.
fn heeds_atomic(block: &Block, is_used: &[bool]) -> bool {
    let mut found = false;
    block.walk(&mut |Instruction { op, results, .. }| {
        found |= op.effects().is_atomic && results.iter().any(|result| is_used[result.index()]);
    });
    found
}

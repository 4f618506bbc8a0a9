//! Finds the buffers that a kernel only accumulates into, such as histograms and counters.
//!
//! Nothing in the launch can see their contents, and integer operators give one result in any order. So a
//! set of threads may accumulate into a private copy, and merge it when they are done.

use super::used_values;
use crate::{AtomicOp, BinaryOp, Constant, Instruction, Kernel, Op, ResourceId, Scalar, eval};

/// A buffer's only use: one atomic operator on one type, whose old values are ignored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Reduction {
    pub resource: ResourceId,
    pub slot: u32,
    pub atomic: AtomicOp,
    pub operator: BinaryOp,
    pub ty: Scalar,
}

impl Reduction {
    /// The reductions of an optimised kernel.
    pub fn find(kernel: &Kernel) -> Vec<Self> {
        let mut reductions = Self::find_with_floats(kernel);
        reductions.retain(|reduction| reduction.ty.is_integer());
        reductions
    }

    /// Those, and its sums of floats. They round differently in a copy, which only fast math allows.
    pub fn find_with_floats(kernel: &Kernel) -> Vec<Self> {
        let is_used = used_values(kernel);
        // For each resource that is accessed, the reduction that all its accesses agree on.
        let mut verdicts: Vec<Option<Option<Self>>> = vec![None; kernel.resources.len()];
        kernel.body.walk(&mut |instruction| {
            if let Some(id) = instruction.op.resource() {
                let reduction = Self::of(kernel, instruction, &is_used);
                let verdict = verdicts[id.index()].get_or_insert(reduction);
                *verdict = verdict.filter(|_| *verdict == reduction);
            }
        });
        verdicts.into_iter().flatten().flatten().collect()
    }

    fn of(kernel: &Kernel, Instruction { op, results, .. }: &Instruction, is_used: &[bool]) -> Option<Self> {
        let (Op::Atomic(atomic, access, _), resource) = (op, op.resource()?) else {
            return None;
        };
        let reduction = Self {
            resource,
            slot: kernel.resource(resource).slot()?,
            atomic: *atomic,
            operator: atomic.operator()?,
            ty: access.element,
        };
        (!is_used[results[0].index()]).then_some(reduction)
    }

    /// What each element of a copy starts as.
    pub fn identity(&self) -> Constant {
        eval::identity(self.operator, self.ty)
    }
}

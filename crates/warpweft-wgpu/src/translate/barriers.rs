//! What a kernel's barriers ask of the translation.

use naga::valid::Capabilities;
use rustc_hash::{FxHashMap, FxHashSet};
use warpweft_ir::analysis::{Resources, Uniformity};
use warpweft_ir::{Block, Exit, Input, Kernel, Op, ResourceId, ResourceKind};

use crate::target::{Language, Target};

/// Whether only some of a group's threads may reach a barrier, which shader languages leave undefined.
pub(super) fn may_diverge(kernel: &Kernel) -> bool {
    kernel.body.ops().any(Op::holds_barrier) && diverges(kernel, Uniformity::within_group(kernel))
}

/// Whether a compiler may believe that, and refuse the shader. FXC and WGSL's rules take what is read from writable
/// memory to vary. They also lose track of the one variable that says where any thread is jumping to.
pub(super) fn seems_to_diverge(kernel: &Kernel, target: &Target) -> bool {
    let is_strict = target.language == Language::Wgsl || target.may_be_fxc();
    if !is_strict || !kernel.body.ops().any(Op::holds_barrier) {
        return false;
    }
    let resources = Resources::of(kernel);
    let uniformity = Uniformity::with_own_memory(
        kernel,
        |input| input.is_id() && !matches!(input, Input::GroupId(_)),
        |id| resources[id].is_written || matches!(kernel.resource(id).kind, ResourceKind::Constant(_)),
    );
    diverges(kernel, uniformity) || kernel.body.any(&|op| op.holds_barrier() && is_left_from_afar(op))
}

/// Whether a region is left from within another that it holds.
fn is_left_from_afar(region: &Op) -> bool {
    let leaves = |exit: &Exit| matches!(*exit, Exit::Break(label, _) if Some(label) == region.label());
    let mut inner = region.blocks();
    inner.any(|block| block.any(&|op| op.label().is_some() && op.any_exit(&leaves)))
}

fn diverges(kernel: &Kernel, uniformity: Uniformity) -> bool {
    let mut search = Divergence {
        uniformity,
        some_have_returned: false,
    };
    search.finds_barrier(&kernel.body, false)
}

struct Divergence {
    uniformity: Uniformity,
    some_have_returned: bool,
}

impl Divergence {
    fn finds_barrier(&mut self, block: &Block, is_divergent: bool) -> bool {
        for op in block.ops() {
            let is_divergent = is_divergent || self.uniformity.diverges(op);
            if op.blocks().any(|inner| self.finds_barrier(inner, is_divergent)) {
                return true;
            }
            // A loop's barriers come again after its returns.
            let waits = *op == Op::Barrier || (matches!(op, Op::Loop { .. }) && op.holds_barrier());
            if waits && (is_divergent || self.some_have_returned) {
                return true;
            }
        }
        self.some_have_returned |= is_divergent && block.exit == Exit::Return;
        false
    }
}

/// Whether the target's barrier for a subgroup orders all the memory that this kernel needs it to.
pub(super) fn has_subgroup_barrier(kernel: &Kernel, target: &Target) -> bool {
    match target.language {
        // naga gives `simdgroup_barrier` no flag but `mem_threadgroup`.
        Language::Msl => {
            target.has(Capabilities::SUBGROUP_BARRIER)
                && !ordered_memory(kernel).contains(naga::Barrier::STORAGE)
        }
        Language::Spirv | Language::Hlsl => target.has_fences(),
        Language::Wgsl | Language::Glsl => false,
    }
}

/// Ordering buffers costs a wait on the whole device, so it is asked for only if a buffer is written, and
/// used on both sides of a barrier.
pub(super) fn ordered_memory(kernel: &Kernel) -> naga::Barrier {
    let mut phases = Phases::default();
    phases.visit(kernel, &kernel.body, false);
    match phases
        .buffers
        .values()
        .any(|buffer| buffer.is_written && buffer.spans_barrier)
    {
        true => naga::Barrier::WORK_GROUP | naga::Barrier::STORAGE,
        false => naga::Barrier::WORK_GROUP,
    }
}

/// The barriers, by their addresses, that need not order buffers, since another has done so after the last access.
pub(super) fn settled_barriers(kernel: &Kernel) -> FxHashSet<*const Op> {
    fn visit(
        block: &Block,
        mut is_settled: bool,
        unsettles: &impl Fn(&Op) -> bool,
        found: &mut FxHashSet<*const Op>,
    ) {
        for op in block.ops() {
            if *op == Op::Barrier {
                found.extend(is_settled.then_some(std::ptr::from_ref(op)));
                is_settled = true;
            }
            // A barrier within a region may not be reached, so it counts only there.
            is_settled &= !op.any(unsettles);
            op.blocks()
                .for_each(|inner| visit(inner, is_settled, unsettles, found));
        }
    }
    let (resources, mut found) = (Resources::of(kernel), FxHashSet::default());
    let unsettles = |op: &Op| {
        op.resource()
            .is_some_and(|id| kernel.resource(id).slot().is_some() && resources[id].is_written)
    };
    // A thread that takes another branch, or has left a loop, may access a buffer between the others' barriers.
    if kernel.body.ops().any(Op::holds_barrier) && !may_diverge(kernel) {
        visit(&kernel.body, true, &unsettles, &mut found);
    }
    found
}

#[derive(Default)]
struct Phases {
    barriers_passed: u32,
    buffers: FxHashMap<ResourceId, BufferPhases>,
}

struct BufferPhases {
    first: u32,
    spans_barrier: bool,
    is_written: bool,
}

impl Phases {
    fn visit(&mut self, kernel: &Kernel, block: &Block, repeats: bool) {
        let is_barrier = |op: &Op| op.effects().is_fence && op.effects().collective.is_some();
        for op in block.ops() {
            let repeats = repeats || matches!(op, Op::Loop { body, .. } if body.any(&is_barrier));
            op.blocks().for_each(|inner| self.visit(kernel, inner, repeats));
            self.barriers_passed += u32::from(is_barrier(op));
            if let Some(id) = op.resource().filter(|&id| kernel.resource(id).slot().is_some()) {
                let buffer = self.buffers.entry(id).or_insert(BufferPhases {
                    first: self.barriers_passed,
                    spans_barrier: false,
                    is_written: false,
                });
                buffer.spans_barrier |= repeats || buffer.first != self.barriers_passed;
                buffer.is_written |= op.effects().writes.is_some();
            }
        }
    }
}

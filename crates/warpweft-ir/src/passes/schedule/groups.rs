//! Runs several of a kernel's groups in one hardware group.
//!
//! Each hardware thread runs the threads that have its place in all of them, so one barrier serves them all. Every
//! group has its own shared arrays, but an array that is sure to hold the same values in several exists once.

use rustc_hash::{FxHashMap, FxHashSet};

use super::choices::Copies;
use crate::analysis::{Resources, Uniformity};
use crate::{Address, Axis, Block, Input, Kernel, Op, Resource, ResourceId, ResourceKind};

/// Whether every thread of a group comes to each barrier. Otherwise one that has left its first group early would
/// meet the others at a barrier of the next.
pub(super) fn keeps_together(kernel: &Kernel) -> bool {
    let uniformity = Uniformity::within_group(kernel);
    let splits = |op: &Op| uniformity.diverges(op) || op.label().is_some_and(|it| uniformity.is_leaky(it));
    let last = kernel
        .body
        .instructions
        .iter()
        .rposition(|it| it.op.holds_barrier());
    let mut up_to_last = kernel.body.ops().take(last.map_or(0, |last| last + 1));
    !up_to_last.any(|op| op.any(&|op| splits(op) && (op.holds_barrier() || op.may_return())))
}

/// The shared and private arrays of a box of groups.
pub(super) struct Arrays {
    copies: Copies,
    /// For each array, the axes along which its contents differ.
    differing: FxHashMap<ResourceId, [bool; 3]>,
}

impl Arrays {
    pub fn of(kernel: &Kernel, copies: Copies) -> Self {
        let resources = Resources::of(kernel);
        let arrays = (resources.accessed(kernel)).filter(|(_, it)| it.is_shared() || it.is_private());
        let mut differing: FxHashMap<_, _> = arrays.map(|(id, it)| (id, [it.is_private(); 3])).collect();
        // Arrays are taken to be the same until a write shows otherwise.
        loop {
            let before = differing.clone();
            let found = Self { copies, differing };
            let mut in_turn = FxHashSet::default();
            written_in_turn(
                &kernel.body,
                &found.uniformity(kernel, copies.axes()),
                false,
                &mut in_turn,
            );
            differing = found.differing.clone();
            for axis in copies.axes() {
                let uniformity = found.uniformity(kernel, [axis].into_iter());
                kernel.body.walk(&mut |instruction| {
                    let op = &instruction.op;
                    if let Some(id) = op.resource().filter(|_| op.effects().writes.is_some())
                        && let Some(differs) = differing.get_mut(&id)
                    {
                        let is_same =
                            !op.effects().is_atomic && op.all_operands(|it| uniformity.is_uniform(it));
                        differs[axis as usize] |= !is_same || in_turn.contains(&id);
                    }
                });
            }
            if differing == before {
                return found;
            }
        }
    }

    /// What differs among the threads that have one place in the groups along these axes.
    pub fn uniformity(&self, kernel: &Kernel, axes: impl Iterator<Item = Axis> + Clone) -> Uniformity {
        let differs = |input| matches!(input, Input::GlobalId(axis) | Input::GroupId(axis) if axes.clone().any(|it| it == axis));
        let is_own =
            |id| (self.differing.get(&id)).is_some_and(|along| axes.clone().any(|axis| along[axis as usize]));
        Uniformity::with_own_memory(kernel, differs, is_own)
    }

    /// The first copy that has the same array as `copy`. None for a resource that is no array.
    fn owner(&self, id: ResourceId, copy: usize) -> Option<usize> {
        let (differs, place) = (self.differing.get(&id)?, self.copies.place(copy));
        let along = |axis: usize| if differs[axis] { place[axis] } else { 0 };
        Some((0..3).rfold(0, |number, axis| number * self.copies.0[axis] + along(axis)) as usize)
    }

    fn owners(&self, id: ResourceId) -> impl Iterator<Item = usize> {
        (0..self.copies.count() as usize).filter(move |&copy| self.owner(id, copy) == Some(copy))
    }

    /// The bytes of shared memory that the box needs.
    pub fn shared_size(&self, kernel: &Kernel) -> u64 {
        let size = |&id: &ResourceId| {
            let resource = Some(kernel.resource(id)).filter(|it| it.is_shared())?;
            Some(u64::from(resource.fixed_size()?) * self.owners(id).count() as u64)
        };
        self.differing.keys().filter_map(size).sum()
    }
}

/// The resources that stand for the arrays of a box.
pub(super) struct Instances {
    arrays: Arrays,
    /// The arrays whose instances lie word by word side by side, and how many share a resource.
    woven: FxHashMap<ResourceId, u32>,
    resources: FxHashMap<(ResourceId, u32), ResourceId>,
}

impl Instances {
    /// If they are `contiguous`, one wide access serves up to four copies.
    pub fn new(kernel: &Kernel, arrays: Arrays, is_contiguous: bool) -> Self {
        let shared = arrays
            .differing
            .keys()
            .filter(|&&id| is_contiguous && kernel.resource(id).is_shared());
        let mut woven: FxHashMap<_, _> = shared
            .map(|&id| (id, arrays.owners(id).count().min(4) as u32))
            .collect();
        kernel.body.walk(&mut |instruction| {
            if let Some((id, access)) = instruction.op.resource().zip(instruction.op.access()) {
                let is_word = access.element.size() == 4 && instruction.moved().len() == 1;
                let steps_by_words = access
                    .address
                    .terms
                    .iter()
                    .all(|term| term.stride.is_multiple_of(4));
                if !is_word || !steps_by_words || instruction.op.effects().is_atomic {
                    woven.remove(&id);
                }
            }
        });
        Self {
            arrays,
            woven,
            resources: FxHashMap::default(),
        }
    }

    /// Points an access to an array at the copy's own. Returns false for a store that another copy has made.
    pub fn retarget(&mut self, kernel: &mut Kernel, op: &mut Op, copy: usize) -> bool {
        let Some((id, owner)) = op
            .resource()
            .and_then(|id| Some((id, self.arrays.owner(id, copy)?)))
        else {
            return true;
        };
        let rank = self.arrays.owners(id).take_while(|&other| other < owner).count() as u32;
        let width = self.woven.get(&id).copied().unwrap_or(1);
        let resource = *self.resources.entry((id, rank / width)).or_insert_with(|| {
            let Resource { name, mut kind } = kernel.resource(id).clone();
            if let ResourceKind::Shared { size } = &mut kind {
                *size = size.next_multiple_of(4) * width;
            }
            kernel.add_resource(name, kind)
        });
        let is_new = owner == copy || op.effects().writes.is_none();
        let access = op.access_mut().expect("it has a resource");
        access.address.target = resource.into();
        if width > 1 {
            let Address { offset, terms, .. } = &mut access.address;
            *offset = offset
                .wrapping_mul(width.into())
                .wrapping_add(4 * i64::from(rank % width));
            terms
                .iter_mut()
                .for_each(|term| term.stride = term.stride.wrapping_mul(width));
            access.align = 4;
        }
        is_new
    }
}

/// Finds what is written where the copies do not advance in step, but run one after another.
fn written_in_turn(
    block: &Block,
    uniformity: &Uniformity,
    mut is_apart: bool,
    found: &mut FxHashSet<ResourceId>,
) {
    for op in block.ops() {
        is_apart |= op.may_return();
        found.extend(
            op.resource()
                .filter(|_| is_apart && op.effects().writes.is_some()),
        );
        for inner in op.blocks() {
            written_in_turn(inner, uniformity, is_apart || uniformity.diverges(op), found);
        }
    }
}

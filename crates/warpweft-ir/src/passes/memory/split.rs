//! Splits a shared array whose parts change along different axes of the grid, such as two tiles in one block of bytes.
//!
//! Merged groups can then have each part once, along the axis on which its contents are the same.

use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::analysis::{Interval, Uniformity, defined_intervals};
use crate::{Axis, Input, Instruction, Kernel, Resource, ResourceId, ResourceKind};

/// Parts start on multiples of this, which keeps alignments and banks.
const GRAIN: i128 = 128;

/// Some bytes of an array, and the axes along which what is written there may differ.
#[derive(Clone)]
struct Part {
    id: ResourceId,
    bytes: Range<i128>,
    differs: [bool; 3],
}

/// Expects guarded accesses.
pub(crate) fn split_shared_arrays(kernel: &mut Kernel) {
    let intervals = defined_intervals(kernel);
    let mut parts = accessed_parts(kernel, &intervals);
    parts.sort_by_key(|part| (part.id, part.bytes.start));
    join(&mut parts, |first, second| second.bytes.start < first.bytes.end);
    join(&mut parts, |first, second| first.differs == second.differs);

    let mut homes = FxHashMap::<ResourceId, Vec<_>>::default();
    let of_arrays = parts.chunk_by(|first, second| first.id == second.id);
    for Part { id, bytes, .. } in of_arrays.filter(|own| own.len() > 1).flatten() {
        let size = ((bytes.end - bytes.start) as u32).next_multiple_of(16);
        let home = kernel.add_resource(kernel.resource(*id).name.clone(), ResourceKind::Shared { size });
        homes.entry(*id).or_default().push((bytes, home));
    }
    kernel.body.walk_mut(&mut |instruction| {
        if let Some((id, bytes)) = reach(&kernel.resources, &intervals, instruction)
            && let Some((part, home)) = homes
                .get(&id)
                .into_iter()
                .flatten()
                .find(|it| it.0.contains(&bytes.start))
            && let Some(access) = instruction.op.access_mut()
        {
            access.address.target = (*home).into();
            access.address.offset -= part.start as i64;
        }
    });
}

/// One for each access to shared memory.
fn accessed_parts(kernel: &Kernel, intervals: &[Interval]) -> Vec<Part> {
    let along = Axis::ALL.map(|axis| {
        let differs = |input| input == Input::GlobalId(axis) || input == Input::GroupId(axis);
        Uniformity::with_own_memory(kernel, differs, |id| {
            kernel.resource(id).slot().is_none() && kernel.resource(id).is_writable()
        })
    });
    let mut parts = Vec::new();
    kernel.body.walk(&mut |instruction| {
        let (op, writes) = (&instruction.op, instruction.op.effects().writes.is_some());
        parts.extend(
            reach(&kernel.resources, intervals, instruction).map(|(id, bytes)| Part {
                id,
                bytes: bytes.start / GRAIN * GRAIN..bytes.end,
                differs: along
                    .each_ref()
                    .map(|axis| writes && !op.all_operands(|it| axis.is_uniform(it))),
            }),
        );
    });
    parts
}

/// The bytes of shared memory that an access may touch.
fn reach(
    resources: &[Resource],
    intervals: &[Interval],
    instruction: &Instruction,
) -> Option<(ResourceId, Range<i128>)> {
    let (id, access) = instruction.op.resource().zip(instruction.op.access())?;
    let ResourceKind::Shared { size } = resources[id.index()].kind else {
        return None;
    };
    let start = i128::from(access.address.offset);
    let mut bytes = start..start + i128::from(access.element.size()) * instruction.moved().len() as i128;
    for term in &access.address.terms {
        let (index, stride) = (intervals[term.index.index()], i128::from(term.stride));
        bytes = bytes.start + index.low * stride..bytes.end + index.high * stride;
    }
    let is_within = bytes.start >= 0 && bytes.end <= size.into();
    Some((id, if is_within { bytes } else { 0..size.into() }))
}

/// Makes one of each two neighbours in an array that belong together.
fn join(parts: &mut Vec<Part>, belong_together: impl Fn(&Part, &Part) -> bool) {
    parts.dedup_by(|second, first| {
        let joins = first.id == second.id && belong_together(first, second);
        if joins {
            first.bytes.end = first.bytes.end.max(second.bytes.end);
            first.differs = [0, 1, 2].map(|axis| first.differs[axis] || second.differs[axis]);
        }
        joins
    });
}

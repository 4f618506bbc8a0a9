//! Finds the variables that registers can hold. Accesses to these are most of what front ends make.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use warpweft_ir::{Bounds, Instruction, Kernel, Note, Op, ResourceId, Scalar, Value};

/// A variable that is only ever reached at known offsets, and always cut into the same scalars.
#[derive(Default)]
pub struct Variable {
    /// The value that stands for the scalar at each offset. Unlike others, it may be assigned many times.
    pub cells: BTreeMap<u32, Value>,
    pub may_be_unset: bool,
}

/// The variables of `kernel` that need no memory. Their cells are new values of `tables`.
pub fn find(kernel: &Kernel, tables: &mut Kernel) -> FxHashMap<ResourceId, Variable> {
    let resources = (0..).map(ResourceId).zip(&kernel.resources);
    let mut layouts: FxHashMap<ResourceId, BTreeMap<u32, Scalar>> = resources
        .filter(|(id, resource)| resource.is_private() && !kernel.escaped.contains(id))
        .map(|(id, _)| (id, BTreeMap::new()))
        .collect();
    let mut unset = Vec::new();
    kernel.body.walk(&mut |instruction| {
        if let Op::Note(note) = &instruction.op
            && let Note::Unset(id) = **note
        {
            unset.push(id);
        }
        if let Some(id) = instruction.op.resource()
            && let Some(layout) = layouts.get_mut(&id)
            && add_to_layout(kernel, id, instruction, layout).is_none()
        {
            layouts.remove(&id);
        }
    });

    let mut variables: FxHashMap<ResourceId, Variable> = FxHashMap::default();
    for (id, layout) in layouts {
        let cells = layout.into_iter().map(|(at, ty)| (at, tables.new_value(ty)));
        variables.entry(id).or_default().cells = cells.collect();
    }
    for id in unset {
        variables.entry(id).and_modify(|its| its.may_be_unset = true);
    }
    variables
}

/// Adds the scalars that an instruction moves, unless they do not fit those that are there.
fn add_to_layout(
    kernel: &Kernel,
    id: ResourceId,
    instruction: &Instruction,
    layout: &mut BTreeMap<u32, Scalar>,
) -> Option<()> {
    let (Op::Load(access) | Op::Store(access, _)) = &instruction.op else {
        return None;
    };
    let (values, size) = (instruction.moved(), access.element.size());
    let start = u32::try_from(access.address.offset).ok()?;
    let end = start.checked_add(values.len() as u32 * size)?;
    let is_plain = access.address.terms.is_empty()
        && access.bounds == Bounds::Checked
        && kernel.type_of(values[0]) == access.element
        && start.is_multiple_of(size)
        && end <= kernel.resource(id).fixed_size()?;
    is_plain.then_some(())?;
    for offset in (start..end).step_by(size as usize) {
        let nearest = layout.range(..offset + size).next_back();
        match nearest.map(|(&at, ty)| at..at + ty.size()) {
            Some(known) if known == (offset..offset + size) => {}
            Some(known) if known.end > offset => return None,
            _ => _ = layout.insert(offset, access.element),
        }
    }
    Some(())
}

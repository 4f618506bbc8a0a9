//! Gives memory that is bound to several slots one name, so that different resources never overlap.

use rustc_hash::FxHashMap;

use crate::{Kernel, ResourceId, ResourceKind, Specialisation};

/// Runs once bounds are explicit, since each slot keeps its own extent.
pub(crate) fn merge_aliases(kernel: &mut Kernel, specialisation: &Specialisation) {
    let slots = (0..)
        .map(ResourceId)
        .zip(&kernel.resources)
        .filter_map(|(id, resource)| Some((resource.slot()?, id)));
    let by_slot: FxHashMap<_, _> = slots.collect();
    let mut merged = FxHashMap::default();
    for (slot, key) in (0..).zip(&specialisation.slots) {
        let (Some(&alias), Some(&first)) =
            (by_slot.get(&slot), key.alias.and_then(|slot| by_slot.get(&slot)))
        else {
            continue;
        };
        merged.insert(alias, first);
        let is_writable = kernel.resource(alias).is_writable();
        if let ResourceKind::Buffer { writable, .. } | ResourceKind::Texture { writable, .. } =
            &mut kernel.resources[first.index()].kind
        {
            *writable |= is_writable;
        }
    }
    kernel.body.walk_mut(&mut |instruction| {
        if let Some(access) = instruction.op.access_mut()
            && let Some(&first) = access.address.target.fixed().and_then(|id| merged.get(&id))
        {
            access.address.target = first.into();
        }
    });
}

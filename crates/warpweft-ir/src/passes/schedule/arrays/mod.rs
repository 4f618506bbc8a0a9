//! Other ways to keep the arrays that a thread has to itself, such as the stack of a traversal.

mod lazy;
mod shared;

pub(super) use self::lazy::{can_zero_lazily, zero_lazily};
pub(super) use self::shared::{can_share, move_to_shared};
use crate::analysis::Resources;
use crate::{Access, Kernel, ResourceId};

/// The private arrays that a kernel accesses, with their sizes.
fn arrays(kernel: &Kernel) -> Vec<(ResourceId, u32)> {
    let resources = Resources::of(kernel);
    let private = resources.accessed(kernel).filter(|(_, it)| it.is_private());
    private
        .filter_map(|(id, it)| Some((id, it.fixed_size()?)))
        .collect()
}

/// Their bytes together.
pub(super) fn private_size(kernel: &Kernel) -> u64 {
    arrays(kernel).iter().map(|&(_, size)| u64::from(size)).sum()
}

fn accesses_of(kernel: &Kernel, array: ResourceId) -> Vec<&Access> {
    let mut accesses = Vec::new();
    kernel
        .body
        .walk(&mut |it| accesses.extend(it.op.access().filter(|_| it.op.resource() == Some(array))));
    accesses
}

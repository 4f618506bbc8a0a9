//! Replaces run-time indexing of small private arrays by selects, so that they can be promoted.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::passes::rewrite;
use crate::{Access, Address, Builder, Error, Instruction, Kernel, Op, ResourceId, Values};

/// Beyond this many elements, memory is cheaper than a select for each.
const MAX_ELEMENTS: u32 = 8;

/// The private arrays that are indexed at run time, and short enough.
pub(crate) fn find_small_arrays(kernel: &Kernel) -> FxHashSet<ResourceId> {
    let mut is_small: FxHashMap<ResourceId, bool> = FxHashMap::default();
    kernel.body.walk(&mut |instruction| {
        if let Some((id, access)) = indexed_variable(kernel, instruction) {
            let is_short =
                matches!(access.address.terms[..], [term] if term.limit.is_some_and(|n| n <= MAX_ELEMENTS));
            *is_small.entry(id).or_insert(true) &= is_short && !matches!(instruction.op, Op::Atomic(..));
        }
    });
    is_small.retain(|_, is_small| *is_small);
    is_small.into_keys().collect()
}

pub(crate) fn select_in_arrays(kernel: Kernel, arrays: &FxHashSet<ResourceId>) -> Result<Kernel, Error> {
    rewrite(kernel, |builder, instruction| {
        let (id, access) = indexed_variable(builder.kernel(), instruction)?;
        arrays.contains(&id).then(|| select(builder, access, instruction))
    })
}

fn indexed_variable<'a>(kernel: &Kernel, instruction: &'a Instruction) -> Option<(ResourceId, &'a Access)> {
    let access = instruction.op.access()?;
    let id = access.address.target.fixed()?;
    (kernel.resource(id).is_private() && !access.address.terms.is_empty()).then_some((id, access))
}

fn select(builder: &mut Builder, access: &Access, instruction: &Instruction) -> Values {
    let term = access.address.terms[0];
    let first = Address::start_of(access.address.target).offset_by(access.address.offset);
    let mut loaded: Values = instruction
        .results
        .iter()
        .map(|_| builder.zero(access.element))
        .collect();
    for position in 0..term.limit.unwrap_or_default() {
        let address = first.offset_by(i64::from(position) * i64::from(term.stride));
        let position = builder.constant_like(term.index, position.into());
        let is_this = builder.eq(term.index, position);
        if let Op::Store(_, values) = &instruction.op {
            let held = builder.load(&address, access.element, values.len());
            let updated: Values = values
                .iter()
                .zip(held)
                .map(|(&new, old)| builder.select(is_this, new, old))
                .collect();
            builder.store(&address, &updated);
        } else {
            let held = builder.load(&address, access.element, loaded.len());
            loaded = held
                .iter()
                .zip(loaded)
                .map(|(&this, other)| builder.select(is_this, this, other))
                .collect();
        }
    }
    loaded
}

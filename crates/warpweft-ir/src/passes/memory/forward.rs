//! Removes loads of what the thread has just loaded or stored.

use crate::analysis::Resources;
use crate::{Access, Block, Bounds, Constant, Instruction, Kernel, Op, Target, Value};

/// How many scalars are remembered at once, which keeps the pass linear.
const CAPACITY: usize = 192;

/// Expects optimised IR, in which different resources never overlap. Returns whether any load has become
/// copies, which are left for `simplify`.
pub fn forward_loads(kernel: &mut Kernel) -> bool {
    forward(kernel, &|_| false)
}

/// As [`forward_loads`], for a device on which a value costs nothing to keep while a thread waits. What no thread
/// writes is then remembered past barriers and atomics.
pub(crate) fn forward_loads_past_barriers(kernel: &mut Kernel) -> bool {
    let resources = Resources::of(kernel);
    forward(kernel, &|target| {
        target.fixed().is_some_and(|id| !resources[id].is_written)
    })
}

/// Whether what is known of a resource outlasts what other threads do.
type Lasts<'a> = &'a dyn Fn(Target) -> bool;

fn forward(kernel: &mut Kernel, lasts: Lasts<'_>) -> bool {
    let mut body = std::mem::take(&mut kernel.body);
    let changed = forward_in(kernel, &mut body, Vec::new(), lasts);
    kernel.body = body;
    changed
}

/// A scalar whose value in memory is known.
#[derive(Clone)]
struct Known {
    access: Access,
    offset: i64,
    value: Value,
    /// A stored value is there only if the guard held, while a loaded one is zero otherwise.
    was_stored: bool,
}

impl Known {
    fn has_same_base(&self, access: &Access) -> bool {
        let (own, other) = (&self.access.address, &access.address);
        own.target == other.target && own.terms == other.terms
    }

    fn may_overlap(&self, access: &Access, count: usize) -> bool {
        let end = offset_of(access, count);
        let is_apart = self.offset >= end
            || self.offset + i64::from(self.access.element.size()) <= access.address.offset;
        self.access.address.target == access.address.target && !(self.has_same_base(access) && is_apart)
    }
}

fn offset_of(access: &Access, position: usize) -> i64 {
    access
        .address
        .offset
        .saturating_add(position as i64 * i64::from(access.element.size()))
}

fn forward_in(kernel: &mut Kernel, block: &mut Block, mut known: Vec<Known>, lasts: Lasts<'_>) -> bool {
    let mut changed = false;
    for mut instruction in block.take_instructions() {
        match &mut instruction.op {
            Op::Load(access) if !access.coherent => {
                if let Some(copies) = reuse(kernel, access, &instruction.results, &known) {
                    block.instructions.extend(copies);
                    changed = true;
                    continue;
                }
                remember(&mut known, access, &instruction.results, false);
            }
            Op::Store(access, values) if !access.coherent => {
                known.retain(|entry| !entry.may_overlap(access, values.len()));
                // A narrow store truncates its value.
                if !access.element.is_narrow() {
                    remember(&mut known, access, values, true);
                }
            }
            op if op.is_region() => {
                let before = if matches!(op, Op::Loop { .. }) {
                    None
                } else {
                    Some(known.clone())
                };
                op.blocks().for_each(|inner| {
                    inner.walk(&mut |instruction| forget(&mut known, &instruction.op, lasts))
                });
                for inner in op.blocks_mut() {
                    changed |= forward_in(kernel, inner, before.as_ref().unwrap_or(&known).clone(), lasts);
                }
            }
            op => forget(&mut known, op, lasts),
        }
        block.instructions.push(instruction);
    }
    changed
}

fn remember(known: &mut Vec<Known>, access: &Access, values: &[Value], was_stored: bool) {
    if known.len() >= CAPACITY {
        known.drain(..CAPACITY / 4);
    }
    for (position, &value) in values.iter().enumerate() {
        known.push(Known {
            access: access.clone(),
            offset: offset_of(access, position),
            value,
            was_stored,
        });
    }
}

/// Forgets what `op` may change, or may let another thread's change be seen in.
fn forget(known: &mut Vec<Known>, op: &Op, lasts: Lasts<'_>) {
    let effects = op.effects();
    if effects.synchronises() {
        known.retain(|entry| lasts(entry.access.address.target));
    } else if let Some(written @ Target::Fixed(_)) = effects.writes {
        known.retain(|entry| entry.access.address.target != written);
    }
}

fn reuse(
    kernel: &mut Kernel,
    access: &Access,
    results: &[Value],
    known: &[Known],
) -> Option<Vec<Instruction>> {
    let copy = |(position, &result): (usize, &Value)| {
        let entry = known.iter().rfind(|entry| {
            let is_same_kind = entry.access.element == access.element && entry.access.bounds == access.bounds;
            entry.offset == offset_of(access, position) && is_same_kind && entry.has_same_base(access)
        })?;
        Some(match access.bounds {
            Bounds::Guarded(guard) if entry.was_stored => {
                let zero = kernel.constant(Constant::from_bits(access.element, 0));
                Instruction::defining(result, Op::Select(guard, entry.value, zero), crate::Span::NONE)
            }
            _ => Instruction::copy(result, entry.value),
        })
    };
    results.iter().enumerate().map(copy).collect()
}

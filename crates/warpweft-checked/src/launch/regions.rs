//! Where the bytes of each resource are.

use warpweft_backend::{Binding, Bytes};
use warpweft_ir::{Resource, ResourceId, ResourceKind, Space};

use crate::decode::Code;

#[derive(Clone, Copy)]
pub enum Home<'a> {
    /// Bytes that the launch cannot change.
    Constant(&'a Bytes),
    /// Bytes that lie `shift` bytes into one of the launch's [`Memory`]s.
    Device {
        bytes: &'a Bytes,
        memory: usize,
        shift: usize,
    },
    Shared,
    Private,
    /// A sampler, or a variable that registers hold.
    Nowhere,
}

pub struct Region<'a> {
    pub home: Home<'a>,
    /// Where the first byte held lies in the home, for lane 0, and how much further on for each next lane.
    pub base: usize,
    pub lane_stride: usize,
    /// The first byte of the resource that is held, and how many are.
    pub start: u64,
    pub size: u64,
}

/// The bytes of some bindings that overlap.
pub struct Memory<'a> {
    /// The bindings through which it may be written, each after its shift.
    pub written: Vec<(usize, &'a Bytes)>,
    pub size: usize,
    pub space: Space,
    /// The size of the smallest scalar that the kernel moves here.
    pub word_size: u32,
    pub is_only_atomic: bool,
    /// Whether this is the log, which is the compiler's own.
    pub is_log: bool,
}

/// For each slot, the first address of the slots that overlap it, and that overlap those.
fn first_addresses(slots: &[&Bytes]) -> Vec<usize> {
    let mut order: Vec<usize> = (0..slots.len()).collect();
    order.sort_by_key(|&slot| slots[slot].start());
    let (mut firsts, mut run) = (vec![0; slots.len()], 0..0);
    for slot in order {
        let start = slots[slot].start().addr();
        let first = if run.contains(&start) { run.start } else { start };
        run = first..run.end.max(start + slots[slot].size());
        firsts[slot] = first;
    }
    firsts
}

pub fn lay_out<'a>(
    code: &Code,
    bindings: &[Binding],
    slots: &[&'a Bytes],
    uniforms: &'a Bytes,
    tables: &'a [Option<Bytes>],
) -> (Vec<Region<'a>>, Vec<Memory<'a>>) {
    let (homes, memories) = homes_of_slots(code, slots);
    let whole = |home, base: u64, size: u64| Region {
        home,
        base: base as usize,
        lane_stride: 0,
        start: 0,
        size,
    };
    let region =
        |(index, resource): (usize, &Resource)| match (&resource.kind, code.bases[index], &tables[index]) {
            (&ResourceKind::Buffer { slot, .. } | &ResourceKind::Texture { slot, .. }, ..) => {
                let held = bindings[slot as usize].extent.held();
                Region {
                    start: held.start,
                    ..whole(homes[slot as usize], 0, held.end - held.start)
                }
            }
            (&ResourceKind::Uniform { offset, size }, ..) => {
                let supplied = (uniforms.size() as u64).saturating_sub(offset.into());
                whole(Home::Constant(uniforms), offset.into(), supplied.min(size.into()))
            }
            (_, _, Some(table)) => whole(Home::Constant(table), 0, table.size() as u64),
            (&ResourceKind::Shared { size }, Some(base), _) => whole(Home::Shared, base, size.into()),
            (&ResourceKind::Private { size }, Some(base), _) => Region {
                lane_stride: code.private.size as usize,
                ..whole(Home::Private, base, size.into())
            },
            _ => whole(Home::Nowhere, 0, 0),
        };
    (
        code.kernel.resources.iter().enumerate().map(region).collect(),
        memories,
    )
}

fn homes_of_slots<'a>(code: &Code, slots: &[&'a Bytes]) -> (Vec<Home<'a>>, Vec<Memory<'a>>) {
    let bound = (0..).map(ResourceId).zip(&code.kernel.resources);
    let bound: Vec<_> = bound
        .filter_map(|(id, resource)| Some((id, resource, resource.slot()? as usize)))
        .collect();
    let firsts = first_addresses(slots);
    let written = bound.iter().filter(|(id, ..)| code.resources[*id].is_written);
    let mut written: Vec<usize> = written.map(|&(.., slot)| firsts[slot]).collect();
    written.sort_unstable();
    written.dedup();

    let mut homes: Vec<_> = slots.iter().map(|bytes| Home::Constant(bytes)).collect();
    let unused = |_| Memory {
        written: Vec::new(),
        size: 0,
        space: Space::Buffers,
        word_size: 16,
        is_only_atomic: true,
        is_log: false,
    };
    let mut memories: Vec<Memory<'a>> = written.iter().map(unused).collect();
    for (id, resource, slot) in bound {
        let Ok(index) = written.binary_search(&firsts[slot]) else {
            continue;
        };
        let (memory, bytes, usage) = (&mut memories[index], slots[slot], code.resources[id]);
        let shift = bytes.start().addr() - firsts[slot];
        homes[slot] = Home::Device {
            bytes,
            memory: index,
            shift,
        };
        let format = code.specialisation.slots.get(slot).and_then(|key| key.format);
        let sizes = memory.word_size | usage.scalar_sizes | format.map_or(0, |its| its.size()) | shift as u32;
        memory.word_size = 1 << sizes.trailing_zeros();
        memory.size = memory.size.max(shift + bytes.size());
        memory.is_only_atomic &= code.is_only_atomic[id.index()];
        memory.is_log |= code.kernel.log.as_ref().is_some_and(|log| log.buffer == id);
        if matches!(resource.kind, ResourceKind::Texture { .. }) {
            memory.space = Space::Textures;
        }
        let is_known = |&(at, other): &(usize, &Bytes)| at == shift && other.size() >= bytes.size();
        if usage.is_written && !memory.written.iter().any(is_known) {
            memory.written.push((shift, bytes));
        }
    }
    (homes, memories)
}

//! Brings a front end's kernel into the form that is differentiated: values for variables, and buffers for textures.

use rustc_hash::{FxHashMap, FxHashSet};

use super::content::Place;
use super::{Content, Request, loads, marker, retries, sharing, textures};
use crate::analysis::Cooperation;
use crate::check::Report;
use crate::passes::{promote_and_unroll, rewrite, simplify};
use crate::{
    Access, Axis, BinaryOp, Builder, Error, Input, Kernel, Op, Query, ResourceId, ResourceKind, Scalar,
    Value, Values,
};

/// A loop that is unrolled needs no checkpoints, and what it loads from a table is at fixed places.
const UNROLL_BUDGET: usize = 640;

/// Atomics on one line wait for one another, so rows of a shadow that are meant to spread them share none.
const CACHE_LINE: u32 = 128;

/// The resources of a prepared kernel, and the memories behind them.
pub(super) struct Frame {
    pub request: Request,
    /// For each of the source's slots.
    pub shadows: Vec<ResourceId>,
    pub journal: ResourceId,
    pub uniform_shadow: ResourceId,
    pub uniform_row: u32,
    /// What is printed has no derivative.
    pub log: Option<ResourceId>,
    /// The slots whose texels have a [twin](textures).
    pub twinned: FxHashSet<u32>,
    /// The memories in which no two threads touch one place. Where the threads' parts lie in the order of their ids,
    /// each is with the bytes that one has in the shadow.
    pub owned: FxHashMap<Memory, Option<u32>>,
    /// For each resource that stands for a slot's derivatives, that slot.
    slots: FxHashMap<ResourceId, u32>,
}

/// What the resources that may overlap have in common.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Memory {
    /// That of this slot, and of later ones.
    Bound(u32),
    /// The texels themselves, where their derivatives belong to a twin.
    Texels(u32),
    Own(ResourceId),
}

impl Frame {
    /// The slot whose shadow has the derivatives of a resource.
    pub fn slot_of(&self, id: ResourceId) -> Option<u32> {
        self.slots.get(&id).copied()
    }

    pub fn is_twin(&self, id: ResourceId) -> bool {
        self.slot_of(id)
            .is_some_and(|slot| self.shadows[slot as usize] == id)
    }

    pub fn memory(&self, kernel: &Kernel, id: ResourceId) -> Memory {
        let first = |slot: u32| self.request.slots[slot as usize].first;
        match (self.slot_of(id), kernel.resource(id).slot()) {
            (Some(slot), _) => Memory::Bound(first(slot)),
            (None, Some(slot)) if self.twinned.contains(&slot) => Memory::Texels(first(slot)),
            _ => Memory::Own(id),
        }
    }

    /// Whether the slots that share a memory count its bytes from different starts.
    pub fn is_displaced(&self, memory: Memory) -> bool {
        let mut slots = self.request.slots.iter();
        slots.any(|slot| slot.is_displaced && memory == Memory::Bound(slot.first))
    }

    /// Where each of the `count` scalars of an access may lie.
    pub fn places(&self, kernel: &Kernel, access: &Access, count: usize) -> (Memory, Vec<Place>) {
        let id = target(access);
        let memory = self.memory(kernel, id);
        let element_size = match kernel.resource(id).kind {
            _ if self.is_displaced(memory) => 1,
            ResourceKind::Buffer { element_size, .. } => element_size,
            ResourceKind::Texture { .. } => 1,
            _ => 0,
        };
        let places = (0..count).map(|position| Place::of(access, position, element_size));
        (memory, places.collect())
    }

    /// What each memory holds before the launch.
    pub fn contents(&self, kernel: &Kernel) -> FxHashMap<Memory, Content> {
        let mut contents = FxHashMap::<_, Content>::default();
        for slot in &self.request.slots {
            let memory = Memory::Bound(slot.first);
            let blurred = self.is_displaced(memory).then(|| slot.content.blurred());
            let content = contents.entry(memory).or_default();
            content.include(blurred.as_ref().unwrap_or(&slot.content));
        }
        for (id, resource) in (0..).map(ResourceId).zip(&kernel.resources) {
            if let ResourceKind::Uniform { offset, size } = resource.kind
                && !marker::is_marker(kernel, id)
            {
                contents.insert(Memory::Own(id), self.request.uniforms.within(offset, size));
            }
        }
        contents
    }
}

/// The resource of an access in a prepared kernel.
pub(super) fn target(access: &Access) -> ResourceId {
    let fixed = access.address.target.fixed();
    fixed.expect("promotion leaves no resource to be chosen")
}

pub(super) fn prepare(source: &Kernel, request: &Request) -> Result<(Kernel, Frame), Error> {
    let mut kernel = source.clone();
    marker::hide(&mut kernel);
    // Checks are kept only where they have a report. The launch that fills the journal will be given one.
    kernel.report = Some(Report {
        buffer: ResourceId(0),
        first_number: ResourceId(0),
    });
    let mut kernel = promote_and_unroll(kernel, UNROLL_BUDGET)?;
    kernel.report = None;

    let mut frame = add_resources(&mut kernel, request, source.uniform_size());
    frame.owned = sharing::owned_textures(&kernel, &frame);
    let mut kernel = simplify(textures::lower(kernel, &frame)?)?;
    retries::find_additions(&mut kernel);
    let mut kernel = simplify(kernel)?;
    frame.owned.extend(sharing::owned_buffers(&kernel, &frame));
    loads::gather(&mut kernel, &frame);
    Ok((simplify(kernel)?, frame))
}

fn add_resources(kernel: &mut Kernel, request: &Request, uniform_size: u32) -> Frame {
    let count = request.slots.len() as u32;
    let twinned = (0..count)
        .filter(|&slot| textures::needs_twin(request, slot))
        .collect::<FxHashSet<_>>();
    let (mut slots, mut shadows) = (FxHashMap::default(), Vec::new());
    for slot in 0..count {
        let numbered = (0..).map(ResourceId).zip(&kernel.resources);
        let bound: Vec<_> = numbered.filter(|(_, it)| it.slot() == Some(slot)).collect();
        let element_size = match bound.first().map(|(_, it)| &it.kind) {
            Some(&ResourceKind::Buffer { element_size, .. }) if element_size % 4 == 0 => element_size,
            _ => 4,
        };
        let name = format!("grad:{}", bound.first().map_or("", |(_, it)| &it.name));
        if !twinned.contains(&slot) {
            slots.extend(bound.iter().map(|(id, _)| (*id, slot)));
        }
        let shadow = kernel.add_resource(name, buffer(count + slot, element_size));
        slots.extend(twinned.contains(&slot).then_some((shadow, slot)));
        shadows.push(shadow);
    }
    Frame {
        request: request.clone(),
        shadows,
        journal: kernel.add_resource("the journal", buffer(2 * count, 4)),
        uniform_shadow: kernel.add_resource("grad:the constants", buffer(2 * count + 1, 4)),
        uniform_row: uniform_size.max(1).next_multiple_of(CACHE_LINE),
        log: kernel.log.as_ref().map(|log| log.buffer),
        twinned,
        owned: FxHashMap::default(),
        slots,
    }
}

fn buffer(slot: u32, element_size: u32) -> ResourceKind {
    ResourceKind::Buffer {
        slot,
        writable: true,
        element_size,
    }
}

/// The bytes of a resource, as a `u64`.
pub(super) fn size_of(b: &mut Builder, id: ResourceId) -> Value {
    match b.kernel().resource(id).fixed_size() {
        Some(size) => b.constant(u64::from(size)),
        None => b.query(id, Query::Size),
    }
}

/// Drops what only the launch itself does. Threads that do not cooperate get groups that fill subgroups.
pub(super) fn for_replay(mut kernel: Kernel, frame: &Frame) -> Result<Kernel, Error> {
    kernel.log = None;
    kernel.is_relaxed = true;
    kernel.needs_32_lanes &= kernel.body.any(&Op::sees_lanes);
    let regroups = !Cooperation::of(&kernel).keeps_groups;
    let declared = kernel.group_size;
    if regroups {
        let axes = frame.request.axes;
        let sides: &[u32] = match axes.iter().filter(|&&varies| varies).count() {
            ..=1 => &[256],
            2 => &[16, 16],
            _ => &[8, 8, 4],
        };
        let mut sides = sides.iter();
        kernel.group_size = axes.map(|varies| varies.then(|| sides.next()).flatten().map_or(1, |&side| side));
    }
    rewrite(kernel, |b, instruction| match instruction.op {
        Op::Check { .. } => Some(Values::new()),
        Op::Input(input) if regroups => Some(Values::from_elem(declared_input(b, input, declared)?, 1)),
        _ => None,
    })
}

/// What an input would be in groups of `size`.
fn declared_input(b: &mut Builder, input: Input, size: [u32; 3]) -> Option<Value> {
    let of_id = |b: &mut Builder, op, axis: Axis| {
        let id = b.input(Input::GlobalId(axis));
        b.binary_with(op, id, size[axis as usize])
    };
    Some(match input {
        Input::LocalId(axis) => of_id(b, BinaryOp::Rem, axis),
        Input::GroupId(axis) => of_id(b, BinaryOp::Div, axis),
        Input::GroupSize(axis) => b.constant(size[axis as usize]),
        Input::GroupCount(axis) => {
            let threads = b.input(Input::ThreadCount(axis));
            let last = b.binary_with(BinaryOp::Sub, threads, 1u32);
            let last = b.binary_with(BinaryOp::Div, last, size[axis as usize]);
            b.binary_with(BinaryOp::Add, last, 1u32)
        }
        Input::LocalIndex => Axis::ALL
            .into_iter()
            .rev()
            .fold(b.zero(Scalar::U32), |index, axis| {
                let (side, id) = (b.constant(size[axis as usize]), of_id(b, BinaryOp::Rem, axis));
                b.fma(index, side, id)
            }),
        _ => return None,
    })
}

/// A triple of ids as one number, with x fastest.
pub(super) fn flat_id(b: &mut Builder, id: fn(Axis) -> Input, count: fn(Axis) -> Input) -> Value {
    Axis::ALL
        .into_iter()
        .rev()
        .fold(b.zero(Scalar::U32), |index, axis| {
            let (count, id) = (b.input(count(axis)), b.input(id(axis)));
            b.fma(index, count, id)
        })
}

/// Makes a generated kernel one that any device takes.
pub(super) fn finish(mut kernel: Kernel) -> Result<Kernel, Error> {
    marker::reveal(&mut kernel);
    simplify(kernel)
}

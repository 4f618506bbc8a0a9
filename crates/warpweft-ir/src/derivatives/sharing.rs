//! How threads share memory: which places one thread has to itself, and where the order of threads matters.

use rustc_hash::{FxHashMap, FxHashSet};

use super::content::Place;
use super::prepare::{Frame, Memory, target};
use super::shadow_format;
use crate::analysis::{Resources, used_values};
use crate::{
    Access, AtomicOp, Axis, Block, Input, Instruction, Kernel, Op, ResourceKind, Span, TextureAction, Value,
};

/// Whether two runs of a front end's kernel may differ by more than the rounding of atomic sums.
pub fn depends_on_order(kernel: &Kernel) -> bool {
    let (is_used, resources) = (used_values(kernel), Resources::of(kernel));
    let log = kernel.log.as_ref().map(|log| log.buffer);
    // A load may see an alias that is written.
    let has_atomic_writes = kernel
        .body
        .any(&|op| op.effects().is_atomic && op.effects().writes.is_some());
    let mut depends = false;
    kernel.body.walk(&mut |Instruction { op, results, .. }| {
        let effects = op.effects();
        let id = effects.target().and_then(|target| target.fixed());
        if !effects.is_atomic || (id.is_some() && id == log) {
            return;
        }
        let commutes = |atomic: AtomicOp| atomic.operator().is_some() && !is_used[results[0].index()];
        depends |= match op {
            Op::Atomic(atomic, ..) => !commutes(*atomic),
            Op::Texture(texture) => !matches!(texture.action, TextureAction::Atomic(it, _) if commutes(it)),
            Op::Load(_) => has_atomic_writes || id.is_none_or(|id| resources[id].is_written),
            _ => true,
        };
    });
    depends
}

/// The axis of each value that is a global id.
fn global_ids(kernel: &Kernel) -> FxHashMap<Value, Axis> {
    let mut ids = FxHashMap::default();
    kernel.body.walk(&mut |Instruction { op, results, .. }| {
        let axis = match *op {
            Op::Input(Input::GlobalId(axis)) => Some(axis),
            Op::Convert(id) | Op::Bitcast(id) => {
                let ty = kernel.type_of(results[0]);
                ids.get(&id)
                    .copied()
                    .filter(|_| ty.is_integer() && !ty.is_narrow())
            }
            _ => None,
        };
        ids.extend(axis.map(|axis| (results[0], axis)));
    });
    ids
}

/// The memories in which every operation has the same `form`, which tells threads apart.
fn owned<F: PartialEq>(
    kernel: &Kernel,
    frame: &Frame,
    form: impl Fn(&Op) -> Option<(u32, Option<F>)>,
) -> FxHashMap<Memory, F> {
    let mut forms = FxHashMap::default();
    kernel.body.walk(&mut |instruction| {
        let Some((slot, form)) = form(&instruction.op) else {
            return;
        };
        let memory = Memory::Bound(frame.request.slots[slot as usize].first);
        match forms.get(&memory) {
            None => forms.insert(memory, form),
            Some(known) if *known != form => forms.insert(memory, None),
            Some(_) => None,
        };
    });
    forms.retain(|&memory, _| !frame.is_displaced(memory));
    let agreed = |(memory, form): (Memory, Option<F>)| Some((memory, form?));
    forms.into_iter().filter_map(agreed).collect()
}

fn tells_threads_apart(frame: &Frame, axes: &[Axis]) -> bool {
    let is_told = |axis: Axis| axes.contains(&axis) || !frame.request.axes[axis as usize];
    Axis::ALL.into_iter().all(is_told)
}

/// The textures of which each thread touches only the texel at its id.
pub(super) fn owned_textures(kernel: &Kernel, frame: &Frame) -> FxHashMap<Memory, Option<u32>> {
    let ids = global_ids(kernel);
    let forms = owned(kernel, frame, |op| {
        let Op::Texture(op) = op else {
            // The same memory may be a buffer too.
            return Some((kernel.resource(op.resource()?).slot()?, None));
        };
        let slot = kernel.resource(op.texture.fixed()?).slot()?;
        let axes = op
            .coordinates
            .iter()
            .chain(&op.layer)
            .map(|it| ids.get(it).copied());
        let is_on_one_level = op
            .level
            .is_none_or(|it| kernel.constant_of(it).is_some_and(|it| it.bits == 0));
        let axes: Option<Vec<_>> = axes.collect();
        let axes = axes.filter(|axes| is_on_one_level && tells_threads_apart(frame, axes));
        Some((slot, axes.map(|axes| (slot, axes))))
    });
    let texel_size = |(slot, axes): (u32, Vec<Axis>)| {
        let format = frame.request.specialisation.slots[slot as usize].format?;
        let format = if frame.twinned.contains(&slot) {
            shadow_format(format)
        } else {
            format
        };
        Axis::ALL.starts_with(&axes).then(|| format.size())
    };
    forms
        .into_iter()
        .map(|(memory, form)| (memory, texel_size(form)))
        .collect()
}

/// The buffers of which each thread touches only the element at its id.
pub(super) fn owned_buffers(kernel: &Kernel, frame: &Frame) -> FxHashMap<Memory, Option<u32>> {
    let ids = global_ids(kernel);
    let own_stride = |access: &Access| {
        let (own, rest) = access.address.terms.split_first()?;
        let mut last = access.address.offset;
        for term in rest {
            last += i64::from(term.limit?.saturating_sub(1)) * i64::from(term.stride);
        }
        let is_inside = access.address.offset >= 0 && last < own.stride.into();
        (is_inside && tells_threads_apart(frame, &[*ids.get(&own.index)?])).then_some((own.stride, last))
    };
    // The form needs no count of scalars but for this, so the accesses that reach past an element come first.
    let mut spilling = FxHashSet::default();
    kernel.body.walk(&mut |instruction| {
        if let Some(access) = instruction.op.access()
            && let Some((stride, last)) = own_stride(access)
            && last + instruction.moved().len() as i64 * i64::from(access.element.size()) > stride.into()
        {
            spilling.insert(target(access));
        }
    });
    let strides = owned(kernel, frame, |op| {
        let (access, id) = (op.access()?, op.resource()?);
        let is_buffer = matches!(kernel.resource(id).kind, ResourceKind::Buffer { .. }) && !frame.is_twin(id);
        let stride = own_stride(access).filter(|_| is_buffer && !spilling.contains(&id));
        Some((frame.slot_of(id)?, stride.map(|(stride, _)| stride)))
    });
    strides
        .into_iter()
        .map(|(memory, stride)| (memory, Some(stride)))
        .collect()
}

/// What the other threads of a launch may do to the memory that one reads.
#[derive(Default)]
pub(super) struct Hazards {
    /// The first result of each load that may see a write of this launch.
    pub volatile: FxHashSet<Value>,
    /// The places where what happens depends on which thread comes first.
    pub contested: Vec<(Memory, Place, Span)>,
    pub written: FxHashSet<Memory>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Verb {
    Load,
    Store,
    Update,
}

struct Walk<'a> {
    kernel: &'a Kernel,
    frame: &'a Frame,
    /// What may have been written by now.
    stored: FxHashMap<Memory, FxHashSet<Place>>,
    /// The atomic accesses that no barrier has ordered yet.
    pending: FxHashSet<(Memory, Place, Verb)>,
    /// Whether fences and atomics may order plain accesses.
    signals: bool,
    found: Hazards,
}

impl Hazards {
    pub fn of(kernel: &Kernel, frame: &Frame) -> Self {
        let (is_used, mut listens) = (used_values(kernel), false);
        kernel.body.walk(&mut |Instruction { op, results, .. }| {
            let is_heard = results.iter().any(|result| is_used[result.index()]);
            listens |= op.effects().is_atomic && is_heard && op.resource() != frame.log;
        });
        let mut walk = Walk {
            kernel,
            frame,
            stored: FxHashMap::default(),
            pending: FxHashSet::default(),
            signals: listens && kernel.body.any(&|op| *op == Op::Fence),
            found: Self::default(),
        };
        if walk.signals {
            walk.note_stores(&kernel.body);
        }
        walk.block(&kernel.body, false);
        walk.found.written = walk.stored.into_keys().collect();
        walk.found
    }
}

impl Walk<'_> {
    fn note_stores(&mut self, block: &Block) {
        block.walk(&mut |instruction| {
            if let Some(access) = instruction
                .op
                .access()
                .filter(|_| instruction.op.effects().writes.is_some())
            {
                let (memory, places) = self.frame.places(self.kernel, access, instruction.moved().len());
                self.stored.entry(memory).or_default().extend(places);
            }
        });
    }

    fn block(&mut self, block: &Block, is_in_loop: bool) {
        for instruction in &block.instructions {
            match &instruction.op {
                Op::Barrier => {
                    let kernel = self.kernel;
                    let is_shared =
                        |memory| matches!(memory, Memory::Own(id) if kernel.resource(id).is_shared());
                    self.pending.retain(|&(memory, ..)| !is_shared(memory));
                }
                op if op.is_region() => self.region(op, is_in_loop),
                op => op
                    .access()
                    .into_iter()
                    .for_each(|access| self.access(instruction, access)),
            }
        }
    }

    /// Any part of a region may be the last that runs, so none of its barriers counts after it.
    fn region(&mut self, op: &Op, is_in_loop: bool) {
        let is_loop = matches!(op, Op::Loop { .. });
        let mut after = self.pending.clone();
        for inner in op.blocks() {
            if is_loop && !is_in_loop {
                self.note_stores(inner);
            }
            // The second time, the end of one iteration meets the start of the next.
            for _ in 0..if is_loop && inner.any(&|op| op.effects().is_atomic) {
                2
            } else {
                1
            } {
                self.block(inner, is_in_loop || is_loop);
            }
            inner.walk(&mut |instruction| after.extend(self.atomic_places(instruction)));
            self.pending.clone_from(&after);
        }
    }

    fn atomic_places(&self, instruction: &Instruction) -> Vec<(Memory, Place, Verb)> {
        let Some(access) = instruction
            .op
            .access()
            .filter(|_| instruction.op.effects().is_atomic)
        else {
            return Vec::new();
        };
        let verb = match instruction.op {
            Op::Load(_) => Verb::Load,
            Op::Store(..) => Verb::Store,
            _ => Verb::Update,
        };
        let (memory, places) = self.frame.places(self.kernel, access, instruction.moved().len());
        places.into_iter().map(|place| (memory, place, verb)).collect()
    }

    fn access(&mut self, instruction: &Instruction, access: &Access) {
        let (memory, places) = self.frame.places(self.kernel, access, instruction.moved().len());
        let resource = self.kernel.resource(target(access));
        let is_shared = !resource.is_private() && !self.frame.owned.contains_key(&memory);
        if let Op::Load(_) = instruction.op {
            let mut stored = self.stored.get(&memory).into_iter().flatten();
            let follows_store = stored.any(|stored| places.iter().any(|place| place.overlaps(*stored)));
            let is_scratch = resource.is_private() || resource.is_shared();
            if follows_store || is_scratch || (access.coherent && is_shared && resource.is_writable()) {
                self.found.volatile.insert(instruction.results[0]);
            }
        } else {
            if self.signals && is_shared && matches!(instruction.op, Op::Store(..)) {
                let contested = places.iter().map(|&place| (memory, place, instruction.span));
                self.found.contested.extend(contested);
            }
            self.stored.entry(memory).or_default().extend(places);
        }
        for (memory, place, verb) in self.atomic_places(instruction).into_iter().filter(|_| is_shared) {
            let clashes = |other: &(Memory, Place, Verb)| {
                other.0 == memory && other.2 != verb && other.1.overlaps(place)
            };
            if self.pending.iter().any(clashes) || (self.signals && verb == Verb::Update) {
                self.found.contested.push((memory, place, instruction.span));
            }
            self.pending.insert((memory, place, verb));
        }
    }
}

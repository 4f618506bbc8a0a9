//! Which values have a derivative that matters, and where derivatives are lost.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::content::{Holding, Place};
use super::prepare::{Frame, Memory, target};
use super::rules::{Rules, derivative_type};
use super::sharing::Hazards;
use super::{Content, Loss, SlotUse};
use crate::analysis::for_each_flow;
use crate::{Access, AtomicOp, Instruction, Kernel, Op, ResourceId, Scalar, Span, SubgroupOp, Value, Values};

const BITS: &str = "this works on the bits of a float, and they are read as a float again";
const OTHER_TYPE: &str = "this reads floats as a type of another size";
const ATOMIC: &str = "of the atomic operations on floats, only an addition whose result is unused has one";
const CONTESTED: &str = "what happens to this float depends on which thread comes first";
const FIXED_POINT: &str = "this sums floats as integers, which have none. Use an atomic addition of floats";

/// Threads that each clear more than this of a shadow are slower than a fill.
const MAX_OWN_BYTES: u32 = 64;

/// How a value depends on what is being differentiated.
#[derive(Clone, Default)]
struct Dependence {
    has_derivative: bool,
    is_rounded: bool,
    fixed_point: Option<Arc<Loss>>,
    loss: Option<Arc<Loss>>,
}

impl Dependence {
    fn flags(&self) -> [bool; 4] {
        let (fixed_point, loss) = (self.fixed_point.is_some(), self.loss.is_some());
        [self.has_derivative, self.is_rounded, fixed_point, loss]
    }

    fn join(&mut self, other: &Self) {
        self.has_derivative |= other.has_derivative;
        self.is_rounded |= other.is_rounded;
        self.fixed_point = self.fixed_point.take().or_else(|| other.fixed_point.clone());
        self.loss = self.loss.take().or_else(|| other.loss.clone());
    }
}

pub(super) struct Activity<'a> {
    pub kernel: &'a Kernel,
    pub frame: &'a Frame,
    pub rules: Rules,
    /// Whether threads hand derivatives to one another through memory, so that barriers matter.
    pub needs_barriers: bool,
    hazards: Hazards,
    dependences: Vec<Dependence>,
    contents: FxHashMap<Memory, Content>,
    /// The values with a derivative that reaches memory.
    active: Vec<bool>,
    changed: bool,
}

impl<'a> Activity<'a> {
    pub fn of(kernel: &'a Kernel, frame: &'a Frame) -> Self {
        Self::with_hazards(kernel, frame, Hazards::of(kernel, frame))
    }

    /// For a kernel whose code has been moved about, with the `hazards` that it had before.
    pub fn with_hazards(kernel: &'a Kernel, frame: &'a Frame, hazards: Hazards) -> Self {
        let mut this = Self {
            kernel,
            frame,
            rules: Rules::of(kernel),
            needs_barriers: false,
            hazards,
            dependences: vec![Dependence::default(); kernel.value_count()],
            contents: frame.contents(kernel),
            active: vec![false; kernel.value_count()],
            changed: true,
        };
        let mut flows = FxHashMap::<_, Values>::default();
        for_each_flow(&kernel.body, &mut |receiver, value| {
            flows.entry(receiver).or_default().push(value);
        });
        while std::mem::take(&mut this.changed) {
            this.spread(&kernel.body, &flows);
            for (memory, place, span) in this.hazards.contested.clone() {
                this.spoil(memory, place, span, CONTESTED);
            }
        }
        this.find_active(flows);
        let mut needs_barriers = false;
        this.shadowed_accesses(|access| {
            let id = target(access);
            let memory = frame.memory(kernel, id);
            let is_own = kernel.resource(id).is_private() || frame.owned.contains_key(&memory);
            needs_barriers |= !is_own && this.hazards.written.contains(&memory);
        });
        this.needs_barriers = needs_barriers;
        this
    }

    pub fn is_active(&self, value: Value) -> bool {
        self.active.get(value.index()) == Some(&true)
    }

    pub fn active_among(&self, values: &[Value]) -> Vec<usize> {
        (0..values.len())
            .filter(|&at| self.is_active(values[at]))
            .collect()
    }

    /// Whether an instruction has a part in the derivatives. Of a region, this looks only at the values it defines.
    pub fn has_work(&self, Instruction { op, results, .. }: &Instruction) -> bool {
        match op {
            Op::Store(access, values) => {
                let (memory, places) = self.frame.places(self.kernel, access, values.len());
                places
                    .into_iter()
                    .any(|place| self.has_derivative_at(memory, place))
            }
            Op::Atomic(atomic, _, operands) => {
                is_float_sum(self.kernel, *atomic, operands) && self.is_active(operands[0])
            }
            Op::Barrier | Op::SubgroupBarrier => self.needs_barriers,
            Op::Loop { parameters, .. } if parameters.iter().any(|&it| self.is_active(it)) => true,
            _ => results.iter().any(|&result| self.is_active(result)),
        }
    }

    /// Whether a resource has derivatives only from one store that runs once, and in one thread for each place. Nothing
    /// before that has a use for its shadow.
    pub fn is_only_output(&self, id: ResourceId) -> bool {
        let memory = self.frame.memory(self.kernel, id);
        let slots = &self.frame.request.slots;
        let had_none = matches!(memory, Memory::Bound(first) if slots[first as usize].content.is_empty());
        had_none && self.frame.owned.contains_key(&memory) && self.is_accessed_once(id)
    }

    /// Whether one instruction, which is in no loop, is all that touches a resource's memory.
    pub fn is_accessed_once(&self, id: ResourceId) -> bool {
        let memory = |id| self.frame.memory(self.kernel, id);
        let is_here = |op: &Op| op.resource().is_some_and(|other| memory(other) == memory(id));
        let mut accesses = 0;
        self.kernel.body.walk(&mut |Instruction { op, .. }| {
            let repeats = matches!(op, Op::Loop { .. }) && op.any(&is_here);
            accesses += usize::from(is_here(op) || repeats);
        });
        accesses == 1
    }

    /// Whether a thread cannot work out the results again by itself.
    pub fn is_volatile(&self, Instruction { op, results, .. }: &Instruction) -> bool {
        match op {
            Op::Load(_) => self.hazards.volatile.contains(&results[0]),
            _ => !op.is_pure(),
        }
    }

    /// `loaded` are the resources that a replay reads.
    pub fn slot_uses(&self, kernel: &Kernel, loaded: &FxHashSet<ResourceId>) -> Vec<SlotUse> {
        let slots = &self.frame.request.slots;
        let mut uses = vec![SlotUse::default(); slots.len()];
        for slot in loaded.iter().filter_map(|&id| kernel.resource(id).slot()) {
            uses[slot as usize].needs_values = true;
        }
        for (slot, usage) in slots.iter().zip(&mut uses) {
            let memory = Memory::Bound(slot.first);
            let is_written = self.hazards.written.contains(&memory);
            usage.can_spread = !is_written && !self.frame.owned.contains_key(&memory);
            let own_bytes = self.frame.owned.get(&memory).copied().flatten();
            usage.own_bytes = own_bytes.filter(|&bytes| bytes % 4 == 0 && bytes <= MAX_OWN_BYTES);
            if is_written {
                usage.written = self.contents[&memory].clone();
            }
        }
        self.shadowed_accesses(|access| {
            if let Some(slot) = self.frame.slot_of(target(access)) {
                let is_buffer = self.frame.request.specialisation.slots[slot as usize]
                    .format
                    .is_none();
                uses[slot as usize].needs_shadow = true;
                uses[slot as usize].keeps_shadow = self.is_only_output(target(access));
                uses[slot as usize].can_spread &= is_buffer && access.element.size() == 4;
            }
        });
        uses
    }

    pub fn shadowed_accesses(&self, mut visit: impl FnMut(&Access)) {
        self.kernel.body.walk(&mut |instruction| {
            if let Some(access) = instruction.op.access().filter(|_| self.has_work(instruction)) {
                visit(access);
            }
        });
    }

    fn has_derivative_at(&self, memory: Memory, place: Place) -> bool {
        let content = self.contents.get(&memory);
        content.is_some_and(|content| content.at(place).any(Holding::has_derivative))
    }

    fn loss(&self, span: Span, reason: &'static str) -> Arc<Loss> {
        let place = self.kernel.place(span).cloned();
        Arc::new(Loss { place, reason })
    }

    fn of_value(&self, value: Value) -> &Dependence {
        &self.dependences[value.index()]
    }

    fn raise(&mut self, value: Value, dependence: &Dependence) {
        let known = &mut self.dependences[value.index()];
        let before = known.flags();
        known.join(dependence);
        self.changed |= known.flags() != before;
    }

    fn joined(&self, values: impl IntoIterator<Item = Value>) -> Dependence {
        let mut joined = Dependence::default();
        values
            .into_iter()
            .for_each(|value| joined.join(self.of_value(value)));
        joined
    }

    /// What is left of a dependence after an operation that has no derivative.
    fn scrambled(&self, mut dependence: Dependence, span: Span, reason: &'static str) -> Dependence {
        if std::mem::take(&mut dependence.has_derivative) && dependence.loss.is_none() {
            dependence.loss = Some(self.loss(span, reason));
        }
        dependence
    }

    fn spread(&mut self, block: &crate::Block, flows: &FxHashMap<Value, Values>) {
        let receive = |this: &mut Self, receivers: &[Value]| {
            for receiver in receivers {
                let dependence = this.joined(flows.get(receiver).into_iter().flatten().copied());
                this.raise(*receiver, &dependence);
            }
        };
        for instruction @ Instruction { op, results, span } in &block.instructions {
            match op {
                _ if op.is_region() => {
                    if let Op::Loop { parameters, .. } = op {
                        receive(self, parameters);
                    }
                    op.blocks().for_each(|inner| self.spread(inner, flows));
                    receive(self, results);
                }
                _ if op.is_arithmetic() => self.raise(results[0], &self.of_arithmetic(instruction)),
                Op::Subgroup(SubgroupOp::Ballot, _) => {}
                _ if op.resource() == self.frame.log && self.frame.log.is_some() => {}
                Op::Subgroup(exchange, operands) => {
                    let mut dependence = self.of_value(operands[0]).clone();
                    if *exchange != SubgroupOp::Shuffle && !self.kernel.type_of(results[0]).is_float() {
                        dependence = self.scrambled(dependence, *span, BITS);
                    }
                    self.raise(results[0], &dependence);
                }
                _ => op
                    .access()
                    .into_iter()
                    .for_each(|access| self.access(instruction, access)),
            }
        }
    }

    fn of_arithmetic(&self, instruction: &Instruction) -> Dependence {
        let is_float = |value| self.kernel.type_of(value).is_float();
        let result = instruction.results[0];
        match (&instruction.op, self.rules.slopes(self.kernel, instruction)) {
            _ if self.kernel.type_of(result) == Scalar::Bool => Dependence::default(),
            (&Op::Convert(a), _) if is_float(a) && !is_float(result) => Dependence {
                is_rounded: self.of_value(a).has_derivative || self.of_value(a).is_rounded,
                ..Dependence::default()
            },
            (&Op::Convert(a), _) if !is_float(a) && is_float(result) => Dependence {
                loss: self.of_value(a).fixed_point.clone(),
                ..Dependence::default()
            },
            // It rounds, and may be on its way to an integer.
            (&Op::Unary(_, a), Some(slopes)) if slopes.is_empty() => Dependence {
                is_rounded: self.of_value(a).has_derivative,
                ..Dependence::default()
            },
            (_, Some(slopes)) => self.joined(slopes.iter().map(|(operand, _)| *operand)),
            (op, None) => self.scrambled(self.joined(op.operands()), instruction.span, BITS),
        }
    }

    fn access(&mut self, instruction @ Instruction { op, results, span }: &Instruction, access: &Access) {
        let (memory, places) = self.frame.places(self.kernel, access, instruction.moved().len());
        let is_own =
            self.frame.owned.contains_key(&memory) || self.kernel.resource(target(access)).is_private();
        match op {
            Op::Load(_) => {
                for (&result, place) in results.iter().zip(places) {
                    self.raise(result, &self.read(memory, place, access.element, *span));
                }
            }
            Op::Store(_, values) => {
                for (&value, place) in values.iter().zip(places) {
                    let mut dependence = self.of_value(value).clone();
                    if access.coherent && !is_own {
                        dependence = self.scrambled(dependence, *span, CONTESTED);
                    }
                    self.write(memory, place, access.element, dependence, *span);
                }
            }
            Op::Atomic(atomic, _, operands) => {
                let place = places[0];
                let old = self.read(memory, place, access.element, *span);
                self.raise(results[0], &self.scrambled(old, *span, ATOMIC));
                let mut dependence = self.of_value(operands[0]).clone();
                if !is_float_sum(self.kernel, *atomic, operands) {
                    self.spoil(memory, place, *span, ATOMIC);
                    dependence = self.scrambled(dependence, *span, ATOMIC);
                    if *atomic == AtomicOp::Add && dependence.is_rounded {
                        dependence.fixed_point = Some(self.loss(*span, FIXED_POINT));
                    }
                }
                self.write(memory, place, access.element, dependence, *span);
            }
            _ => {}
        }
    }

    fn read(&self, memory: Memory, place: Place, ty: Scalar, span: Span) -> Dependence {
        let mut dependence = Dependence::default();
        let can_hold = ty.is_float() || !ty.is_narrow();
        for holding in self.contents.get(&memory).into_iter().flat_map(|it| it.at(place)) {
            match holding {
                Holding::Float(float) if *float == stored_type(ty) && can_hold => {
                    dependence.has_derivative = true
                }
                Holding::AnyFloat if can_hold => dependence.has_derivative = true,
                Holding::Float(_) | Holding::AnyFloat => dependence.loss = Some(self.loss(span, OTHER_TYPE)),
                Holding::Rounded => dependence.is_rounded = true,
                Holding::FixedPoint(loss) => dependence.fixed_point = Some(loss.clone()),
                Holding::Lost(loss) => dependence.loss = Some(loss.clone()),
            }
        }
        dependence
    }

    fn write(&mut self, memory: Memory, place: Place, ty: Scalar, dependence: Dependence, span: Span) {
        // The shadow of a whole float is cleared by a store of its own size alone.
        if ty.is_narrow() && !ty.is_float() {
            self.spoil(memory, place, span, BITS);
        }
        let holdings = [
            dependence
                .has_derivative
                .then_some(Holding::Float(stored_type(ty))),
            (dependence.is_rounded && ty.is_integer()).then_some(Holding::Rounded),
            dependence.fixed_point.map(Holding::FixedPoint),
            dependence.loss.map(Holding::Lost),
        ];
        for holding in holdings.into_iter().flatten() {
            self.changed |= self.contents.entry(memory).or_default().insert(place, holding);
        }
    }

    /// Loses whatever derivative a place has.
    fn spoil(&mut self, memory: Memory, place: Place, span: Span, reason: &'static str) {
        if self.has_derivative_at(memory, place) {
            let loss = Holding::Lost(self.loss(span, reason));
            self.changed |= self.contents.entry(memory).or_default().insert(place, loss);
        }
    }

    fn find_active(&mut self, mut sources: FxHashMap<Value, Values>) {
        let mut pending = Vec::new();
        self.kernel
            .body
            .walk(&mut |instruction @ Instruction { op, results, .. }| match op {
                Op::Store(..) if op.resource() == self.frame.log => {}
                Op::Store(_, values) => pending.extend(values.iter().copied()),
                Op::Atomic(atomic, _, operands) if is_float_sum(self.kernel, *atomic, operands) => {
                    pending.push(operands[0]);
                }
                Op::Subgroup(_, operands) => {
                    drop(sources.insert(results[0], Values::from_elem(operands[0], 1)))
                }
                _ if op.is_arithmetic() && self.of_value(results[0]).has_derivative => {
                    let slopes = self.rules.slopes(self.kernel, instruction).unwrap_or_default();
                    sources.insert(results[0], slopes.iter().map(|(operand, _)| *operand).collect());
                }
                _ => {}
            });
        while let Some(value) = pending.pop() {
            if self.of_value(value).has_derivative
                && !std::mem::replace(&mut self.active[value.index()], true)
            {
                pending.extend(sources.get(&value).into_iter().flatten());
            }
        }
    }
}

fn is_float_sum(kernel: &Kernel, atomic: AtomicOp, operands: &[Value]) -> bool {
    atomic == AtomicOp::Add && kernel.type_of(operands[0]).is_float()
}

/// The type in the shadow of a scalar in memory.
pub(super) fn stored_type(ty: Scalar) -> Scalar {
    if ty.is_float() { ty } else { derivative_type(ty) }
}

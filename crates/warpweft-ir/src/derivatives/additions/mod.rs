//! Makes the atomic additions of an adjoint fewer and cheaper. Their order is unspecified, and no result is used.
//!
//! Those of a block wait until something could see them. Then a thread has one for each place, and makes none of zeros.

mod lanes;

use rustc_hash::FxHashSet;

use super::SlotUse;
use super::prepare::{Frame, target};
use crate::analysis::{Among, Uniformity};
use crate::{
    Access, AtomicOp, Bounds, Builder, Input, Instruction, Kernel, Op, ResourceId, ResourceKind, Scalar,
    Span, Value, Values,
};

/// The most additions that wait, each in a register.
const MAX_WAITING: usize = 32;

/// The bytes that a device may add at once.
const QUAD: u32 = 16;

#[derive(Clone)]
struct Addition {
    access: Access,
    value: Value,
    span: Span,
}

impl Addition {
    fn of(instruction: &Instruction) -> Option<Self> {
        match &instruction.op {
            Op::Atomic(AtomicOp::Add, access, operands) if access.element == Scalar::F32 => Some(Self {
                access: access.clone(),
                value: operands[0],
                span: instruction.span,
            }),
            _ => None,
        }
    }

    fn emit(&self, b: &mut Builder) {
        b.set_span(self.span);
        let op = Op::Atomic(
            AtomicOp::Add,
            self.access.clone(),
            Values::from_elem(self.value, 1),
        );
        b.emit(op, &[Scalar::F32]);
    }

    /// Whether the two differ in their offsets alone.
    fn is_beside(&self, other: &Self) -> bool {
        let (own, others) = (&self.access, &other.access);
        (own.address.target, &own.address.terms, own.bounds)
            == (others.address.target, &others.address.terms, others.bounds)
    }

    /// Whether they differ in no more than offsets, indices and guards, so that one instruction can make either.
    fn is_like(&self, other: &Self, kernel: &Kernel) -> bool {
        let shape = |Access { address, bounds, .. }: &Access| {
            let terms = address
                .terms
                .iter()
                .map(|it| (kernel.type_of(it.index), it.stride, it.limit));
            (
                address.target,
                address.offset & !i64::from(u32::MAX - 3),
                *bounds == Bounds::Checked,
                terms.collect::<Vec<_>>(),
            )
        };
        shape(&self.access) == shape(&other.access)
    }
}

struct Arranger<'a> {
    frame: &'a Frame,
    slots: &'a [SlotUse],
    /// The lanes of a subgroup, or 0 if the device has to emulate them, which costs more than they save.
    lanes: u32,
    uniformity: Uniformity,
    /// The values that threads next to one another need not have alike.
    scattered: FxHashSet<Value>,
}

pub(super) fn arrange(kernel: &mut Kernel, frame: &Frame, slots: &[SlotUse]) {
    let lanes = frame.request.subgroup_size;
    let uniformity = Uniformity::of(kernel, Among::Subgroup, |input| {
        (!input.is_id() || matches!(input, Input::GroupId(_) | Input::SubgroupId)).then_some(0)
    });
    let arranger = Arranger {
        frame,
        slots,
        lanes: if lanes == 32 || !kernel.needs_32_lanes {
            lanes
        } else {
            0
        },
        scattered: scattered_values(kernel, &uniformity),
        uniformity,
    };
    kernel.edit_blocks(&mut |kernel, block| {
        let mut waiting = Vec::new();
        for instruction in block.take_instructions() {
            let addition = Addition::of(&instruction);
            let may_wait = addition.is_some() || arranger.is_unaware(kernel, &instruction.op);
            if !waiting.is_empty() && (!may_wait || waiting.len() == MAX_WAITING) {
                Builder::append(kernel, block, |b| arranger.emit(b, std::mem::take(&mut waiting)));
            }
            match addition {
                Some(addition) => waiting.push(addition),
                None => block.instructions.push(instruction),
            }
        }
        Builder::append(kernel, block, |b| arranger.emit(b, waiting));
    });
}

/// The values that come from a thread's own data, or from floats.
fn scattered_values(kernel: &Kernel, uniformity: &Uniformity) -> FxHashSet<Value> {
    let mut scattered = FxHashSet::default();
    kernel.body.walk(&mut |Instruction { op, results, .. }| {
        let mut follows = matches!(op, Op::Load(_));
        op.for_each_operand(|operand| follows |= scattered.contains(&operand));
        for &result in results.iter().filter(|&&it| !uniformity.is_uniform(it)) {
            // What comes out of a region is not followed, and is seldom a function of the id alone.
            if follows || op.is_region() || kernel.type_of(result).is_float() {
                scattered.insert(result);
            }
        }
    });
    scattered
}

impl Arranger<'_> {
    /// Whether an operation is the same before and after any addition, and the same threads come to what follows it.
    fn is_unaware(&self, kernel: &Kernel, op: &Op) -> bool {
        let is_shadow = |id: ResourceId| self.frame.shadows.contains(&id) || kernel.resource(id).is_shared();
        match op {
            Op::Load(access) => !is_shadow(target(access)),
            _ => op.is_pure() || matches!(op, Op::Subgroup(..)),
        }
    }

    fn emit(&self, b: &mut Builder, waiting: Vec<Addition>) {
        let mut additions: Vec<Addition> = Vec::new();
        for new in waiting {
            let is_same = |known: &&mut Addition| {
                known.is_beside(&new) && known.access.address.offset == new.access.address.offset
            };
            match additions.iter_mut().find(is_same) {
                Some(known) => known.value = b.add(known.value, new.value),
                None => additions.push(new),
            }
        }
        while let Some(first) = additions.first().cloned() {
            let is_common = self.is_common(&first);
            let is_alike =
                |it: &mut Addition| it.is_like(&first, b.kernel()) && self.is_common(it) == is_common;
            let alike: Vec<_> = additions.extract_if(.., is_alike).collect();
            if is_common {
                lanes::add_sums(b, &alike, self.lanes);
            } else if self.takes_quads(b.kernel(), &first)
                && alike.iter().any(|it| quad_of(&alike, it).len() > 1)
            {
                add_quads(b, alike);
            } else if self.is_scattered(b.kernel(), &alike) {
                lanes::add_in_turn(b, &alike);
            } else {
                add_vectors(b, &alike);
            }
        }
    }

    /// Whether the lanes of a subgroup all add to one place.
    fn is_common(&self, addition: &Addition) -> bool {
        self.lanes > 0 && Op::Load(addition.access.clone()).all_operands(|it| self.uniformity.is_uniform(it))
    }

    /// Whether the lanes' places may lie anywhere in a buffer. Those of one lane are then the likelier neighbours.
    fn is_scattered(&self, kernel: &Kernel, alike: &[Addition]) -> bool {
        let has_own_place = |it: &Addition| {
            it.access
                .address
                .terms
                .iter()
                .any(|it| self.scattered.contains(&it.index))
        };
        let is_bound = kernel.resource(target(&alike[0].access)).slot().is_some();
        self.frame.request.adds_by_sector
            && self.lanes == 32
            && is_bound
            && alike.len() > 1
            && alike.iter().all(has_own_place)
    }

    /// Whether the aligned quad around a place is within one element, and holds nothing but sums of `f32`s.
    fn takes_quads(&self, kernel: &Kernel, Addition { access, .. }: &Addition) -> bool {
        let (request, id) = (&self.frame.request, target(access));
        let Some(slot) = self.frame.shadows.iter().position(|&shadow| shadow == id) else {
            return false;
        };
        let kind = &kernel.resource(id).kind;
        let has_whole_quads = request.specialisation.slots[slot].format.is_some()
            || matches!(*kind, ResourceKind::Buffer { element_size, .. } if element_size % QUAD == 0);
        let terms = &access.address.terms;
        request.adds_by_sector
            && has_whole_quads
            && !terms.is_empty()
            && terms.iter().all(|term| term.stride % QUAD == 0)
            && access.address.offset % 4 == 0
            && self.slots[slot].written.is_empty()
            && request.slots[slot].content.float_types() == [Some(Scalar::F32)]
    }
}

/// Makes the additions, unless all are of zeros.
fn add_together(b: &mut Builder, additions: &[Addition]) {
    let values: Vec<_> = additions.iter().map(|it| it.value).collect();
    let adds = b.any(&values);
    b.when(adds, |b| additions.iter().for_each(|it| it.emit(b)));
}

/// The scalars of a vector stay together, for a device that adds them at once.
fn add_vectors(b: &mut Builder, additions: &[Addition]) {
    additions
        .chunk_by(Addition::is_beside)
        .for_each(|vector| add_together(b, vector));
}

fn quad_start(addition: &Addition) -> i64 {
    addition.access.address.offset & -i64::from(QUAD)
}

fn quad_of(additions: &[Addition], member: &Addition) -> Vec<Addition> {
    let is_in_it = |it: &&Addition| it.is_beside(member) && quad_start(it) == quad_start(member);
    additions.iter().filter(is_in_it).cloned().collect()
}

/// Fills each vector up to a quad, with the zero that changes nothing.
fn add_quads(b: &mut Builder, mut additions: Vec<Addition>) {
    while let Some(first) = additions.first().cloned() {
        let (members, nothing) = (quad_of(&additions, &first), b.constant(-0.0f32));
        additions.retain(|it| !it.is_beside(&first) || quad_start(it) != quad_start(&first));
        let quad = [0, 4, 8, 12].map(|offset| {
            let mut word = first.clone();
            (word.access.address.offset, word.access.align) = (quad_start(&first) + offset, 4);
            let given = members
                .iter()
                .find(|it| it.access.address.offset == word.access.address.offset);
            word.value = given.map_or(nothing, |it| it.value);
            word
        });
        add_together(b, if members.len() > 1 { &quad } else { &members });
    }
}

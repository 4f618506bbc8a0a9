//! Reads and writes of derivatives in memory.

use rustc_hash::FxHashMap;

use super::Shadow;
use super::activity::{Activity, stored_type};
use super::prepare::{Frame, Memory, flat_id, size_of, target};
use super::rules::derivative_type;
use crate::{
    Access, Address, AtomicOp, BinaryOp, Bounds, Builder, Input, Op, Query, ResourceId, ResourceKind, Scalar,
    Value, Values,
};

struct Home {
    start: Address,
    /// Whether no other thread touches the places that this one does.
    is_own: bool,
    /// Whether it is a part of something larger, so that the shadow's own bounds are too wide.
    is_part: bool,
    /// Whether a gradient that is taken from it can stay, since nothing reads it again.
    is_spent: bool,
    /// Whether it is still zero at the only access to it.
    is_zero: bool,
}

pub(super) struct Shadows(FxHashMap<ResourceId, Home>);

/// The shadow of an access, which happens only if `condition` holds.
struct Site {
    access: Access,
    condition: Option<Value>,
    is_own: bool,
}

impl Shadows {
    /// Declares the shadows at the start of a kernel. The slots past `given` have plain ones.
    pub fn declare(b: &mut Builder, activity: &Activity<'_>, given: &[Shadow]) -> Self {
        let (kernel, frame) = (activity.kernel, activity.frame);
        let is = |slot: u32, kind: Shadow| given.get(slot as usize) == Some(&kind);
        for slot in (0..given.len() as u32).filter(|&slot| is(slot, Shadow::Unset)) {
            clear_own_part(b, frame, slot);
        }
        let (mut shadows, mut shared) = (FxHashMap::default(), Vec::new());
        activity.shadowed_accesses(|access| {
            let id = target(access);
            let resource = kernel.resource(id);
            let name = format!("grad:{}", resource.name);
            shadows.entry(id).or_insert_with(|| {
                let (start, is_part) = match (frame.slot_of(id), &resource.kind) {
                    (Some(slot), &ResourceKind::Buffer { element_size, .. }) if is(slot, Shadow::Spread) => {
                        let row = size_of(b, id);
                        (own_row(b, frame.shadows[slot as usize], row, element_size), true)
                    }
                    (Some(slot), _) => (Address::start_of(frame.shadows[slot as usize]), false),
                    (_, &ResourceKind::Uniform { offset, .. }) => {
                        let row = b.constant(u64::from(frame.uniform_row));
                        (own_row(b, frame.uniform_shadow, row, 16).offset_by(offset), true)
                    }
                    _ => {
                        let size = resource.fixed_size().unwrap_or(0).next_multiple_of(4);
                        let shadow = if resource.is_shared() {
                            b.shared(name, size)
                        } else {
                            b.private(name, size)
                        };
                        shared.extend(resource.is_shared().then_some((shadow, size)));
                        (Address::start_of(shadow), false)
                    }
                };
                let is_own = resource.is_private() || frame.owned.contains_key(&frame.memory(kernel, id));
                Home {
                    start,
                    is_own,
                    is_part,
                    is_spent: activity.is_only_output(id),
                    is_zero: frame.slot_of(id).is_some_and(|slot| is(slot, Shadow::Unset))
                        && activity.is_accessed_once(id),
                }
            });
        });
        if frame.request.initialises_shared && !shared.is_empty() {
            initialise(b, &shared);
        }
        Self(shadows)
    }

    pub fn read(&self, b: &mut Builder, access: &Access, count: usize) -> Values {
        let site = self.site(b, access, count);
        site.give(b, count, |b| b.load_through(site.access.clone(), count))
    }

    pub fn write(&self, b: &mut Builder, access: &Access, derivatives: &[Value]) {
        let site = self.site(b, access, derivatives.len());
        let stored = derivatives
            .iter()
            .map(|&it| b.convert(it, site.access.element))
            .collect();
        site.give(b, 0, |b| b.emit(Op::Store(site.access.clone(), stored), &[]));
    }

    /// Reads, and leaves zero. Of several threads that store the same value in one place, one gets its gradient.
    pub fn take(&self, b: &mut Builder, access: &Access, count: usize) -> Values {
        if self.0[&target(access)].is_spent {
            return self.read(b, access, count);
        }
        let site = self.site(b, access, count);
        let zero = b.zero(site.access.element);
        site.give(b, count, |b| {
            if !site.is_own {
                return (0..count)
                    .map(|at| update(b, site.scalar(at), AtomicOp::Exchange, zero))
                    .collect();
            }
            let held = b.load_through(site.access.clone(), count);
            b.emit(
                Op::Store(site.access.clone(), Values::from_elem(zero, count)),
                &[],
            );
            held
        })
    }

    /// Adds to the scalars that are given one.
    pub fn add(&self, b: &mut Builder, access: &Access, derivatives: &[Option<Value>]) {
        let (site, is_zero) = (
            self.site(b, access, derivatives.len()),
            self.0[&target(access)].is_zero,
        );
        site.give(b, 0, |b| {
            let given = derivatives
                .iter()
                .enumerate()
                .filter_map(|(at, it)| Some((at, (*it)?)));
            if !site.is_own {
                for (at, derivative) in given {
                    update(b, site.scalar(at), AtomicOp::Add, derivative);
                }
                return Values::new();
            }
            let mut held = match is_zero {
                true => Values::from_elem(b.zero(site.access.element), derivatives.len()),
                false => b.load_through(site.access.clone(), derivatives.len()),
            };
            for (at, derivative) in given {
                held[at] = combined(b, AtomicOp::Add, held[at], derivative);
            }
            b.emit(Op::Store(site.access.clone(), held), &[])
        });
    }

    fn site(&self, b: &mut Builder, access: &Access, count: usize) -> Site {
        let shadow = &self.0[&target(access)];
        let mut address = shadow.start.offset_by(access.address.offset);
        address.terms.extend(access.address.terms.iter().copied());
        let bytes = access.element.size() * count as u32;
        let has_own_bounds = !shadow.is_part && !may_straddle(b, access, bytes);
        let mut condition =
            (access.bounds == Bounds::Checked && !has_own_bounds).then(|| is_in_range(b, access, bytes));
        // A narrow integer is never a float, so there is only its part of a shadow to clear.
        let is_fragment = access.element.is_narrow() && !access.element.is_float();
        let element = if is_fragment {
            access.element
        } else {
            stored_type(access.element)
        };
        Site {
            access: Access {
                bounds: condition
                    .take_if(|_| is_simple(access))
                    .map_or(access.bounds, Bounds::Guarded),
                align: if shadow.is_part {
                    element.size()
                } else {
                    access.align
                },
                ..Access::new(address, element)
            },
            condition,
            is_own: shadow.is_own || is_fragment,
        }
    }
}

impl Site {
    fn scalar(&self, position: usize) -> Access {
        let size = self.access.element.size();
        Access {
            address: self.access.address.offset_by(position as u32 * size),
            align: if position == 0 { self.access.align } else { size },
            ..self.access.clone()
        }
    }

    /// The `count` scalars that `access` gives, as derivatives.
    fn give(&self, b: &mut Builder, count: usize, access: impl FnOnce(&mut Builder) -> Values) -> Values {
        let (ty, zero) = (derivative_type(self.access.element), b.zero(self.access.element));
        let condition = self.condition.unwrap_or_else(|| b.constant(true));
        let stored = b.branch(condition, access, |_| Values::from_elem(zero, count));
        stored.into_iter().map(|value| b.convert(value, ty)).collect()
    }
}

/// The start of this group's row, in a shadow that is a power of two of them.
fn own_row(b: &mut Builder, shadow: ResourceId, row_size: Value, element_size: u32) -> Address {
    // The rows keep the elements' alignment, so that a device can add a whole vector at once.
    let unit = 1 << (element_size | 16).trailing_zeros().max(2);
    let size = b.query(shadow, Query::Size);
    let rows = b.div(size, row_size);
    let last = b.binary_with(BinaryOp::Sub, rows, 1u32);
    let units = b.binary_with(BinaryOp::Div, row_size, unit);
    let (last, units) = (b.convert(last, Scalar::U32), b.convert(units, Scalar::U32));
    let group = flat_id(b, Input::GroupId, Input::GroupCount);
    let row = b.and(group, last);
    let first = b.mul(row, units);
    b.element(&Address::start_of(shadow), first, unit, None)
}

fn clear_own_part(b: &mut Builder, frame: &Frame, slot: u32) {
    let memory = Memory::Bound(frame.request.slots[slot as usize].first);
    let bytes = frame.owned[&memory].expect("only a shadow whose parts are in order comes unset");
    let id = flat_id(b, Input::GlobalId, Input::ThreadCount);
    let own = b.element(&Address::start_of(frame.shadows[slot as usize]), id, bytes, None);
    let zeros = vec![b.zero(Scalar::F32); bytes as usize / 4];
    for (offset, zeros) in (0..bytes).step_by(16).zip(zeros.chunks(4)) {
        b.store(&own.offset_by(offset), zeros);
    }
}

fn initialise(b: &mut Builder, shared: &[(ResourceId, u32)]) {
    let (own, zero) = (b.input(Input::LocalIndex), b.zero(Scalar::U32));
    let is_first = b.eq(own, zero);
    b.when(is_first, |b| {
        for &(id, size) in shared {
            let (label, word) = b.begin_loop(&[zero]);
            let count = b.constant(size / 4);
            let goes_on = b.lt(word[0], count);
            b.break_unless(goes_on, label, &[]);
            let address = b.element(&Address::start_of(id), word[0], 4, None);
            b.store(&address, &[zero]);
            let next = b.binary_with(BinaryOp::Add, word[0], 1u32);
            b.end_loop(&[next]);
        }
    });
    b.barrier();
}

/// Whether an access may be out of range where some scalar of it is in the range of its shadow, which is whole words.
fn may_straddle(b: &Builder, access: &Access, bytes: u32) -> bool {
    let resource = b.kernel().resource(target(access));
    let size = match resource.kind {
        ResourceKind::Buffer { element_size, .. } => element_size,
        _ => resource.fixed_size().unwrap_or(4),
    };
    let within = access.address.offset.rem_euclid(size.max(1).into());
    let mut terms = access.address.terms.iter();
    let stays_in_element =
        terms.all(|term| term.stride % size.max(1) == 0) && within + i64::from(bytes) <= size.into();
    size % 4 != 0 || !(stays_in_element || (bytes == access.element.size() && size % bytes == 0))
}

/// Whether an access is aligned, and has no more to check than that its bytes are in range.
fn is_simple(Access { address, element, .. }: &Access) -> bool {
    let is_aligned = address.offset % i64::from(element.size()) == 0;
    match address.terms[..] {
        [] => is_aligned,
        [term] => {
            let is_field = (0..term.stride.into()).contains(&address.offset);
            is_aligned && is_field && term.limit.is_none() && term.stride % element.size() == 0
        }
        _ => false,
    }
}

fn is_in_range(b: &mut Builder, access: &Access, bytes: u32) -> Value {
    let offset = byte_offset(b, &access.address);
    let offset = b.binary_with(BinaryOp::And, offset, -i64::from(access.element.size()));
    let (end, size) = (
        b.binary_with(BinaryOp::Add, offset, bytes),
        size_of(b, target(access)),
    );
    let (zero, size) = (b.zero(Scalar::I64), b.convert(size, Scalar::I64));
    let (starts_inside, ends_inside) = (b.ge(offset, zero), b.le(end, size));
    b.and(starts_inside, ends_inside)
}

fn byte_offset(b: &mut Builder, address: &Address) -> Value {
    address
        .terms
        .iter()
        .fold(b.constant(address.offset), |offset, term| {
            let (index, stride) = (
                b.convert(term.index, Scalar::I64),
                b.constant(i64::from(term.stride)),
            );
            b.fma(index, stride, offset)
        })
}

/// What an addition or an exchange leaves in memory.
fn combined(b: &mut Builder, op: AtomicOp, held: Value, operand: Value) -> Value {
    let wide = b.widen(held);
    let operand = b.convert(operand, b.type_of(wide));
    let result = if op == AtomicOp::Add {
        b.add(wide, operand)
    } else {
        operand
    };
    b.convert(result, b.type_of(held))
}

/// An atomic addition or exchange, of any float.
fn update(b: &mut Builder, access: Access, op: AtomicOp, operand: Value) -> Value {
    let ty = access.element;
    if ty == Scalar::F32 || (ty == Scalar::F64 && op == AtomicOp::Add) {
        return b.emit(Op::Atomic(op, access, Values::from_elem(operand, 1)), &[ty])[0];
    }
    let in_loop = |b: &mut Builder| {
        if ty == Scalar::F64 {
            return b.atomic_update(&access.address, ty, |b, held| combined(b, op, held, operand));
        }
        // An address is rounded down to the word that holds the half.
        let offset = byte_offset(b, &access.address);
        let upper = b.binary_with(BinaryOp::And, offset, 2);
        let is_upper = b.convert(upper, Scalar::Bool);
        let word = b.atomic_update(&access.address, Scalar::U32, |b, word| {
            let halves = b.reinterpret(&[word], ty);
            let [low, high] = [halves[0], halves[1]].map(|held| combined(b, op, held, operand));
            let halves = [
                b.select(is_upper, halves[0], low),
                b.select(is_upper, high, halves[1]),
            ];
            b.reinterpret(&halves, Scalar::U32)[0]
        });
        let halves = b.reinterpret(&[word], ty);
        b.select(is_upper, halves[1], halves[0])
    };
    let guard = b.guard_of(&access);
    b.branch(
        guard,
        |b| Values::from_elem(in_loop(b), 1),
        |b| Values::from_elem(b.zero(ty), 1),
    )[0]
}

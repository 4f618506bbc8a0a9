//! Iterators. A chain of adaptors becomes one counted loop that computes each item from its position.

use std::rc::Rc;

use warpweft_ir::{self as ir, BinaryOp, Constant, Scalar};

use super::control::Jump;
use super::value::{Borrow, Memory, Place, Value};
use super::{Flow, Lowering, unit};
use crate::data::Kind;

pub(super) const ADVANCED_BY_REFERENCE: &str =
    "a kernel cannot advance an iterator through a reference; pass the iterator itself";

pub(super) struct Sequence {
    /// The number of positions, as a `u32`, or as a `u64` for a range of 64-bit integers.
    pub length: ir::Value,
    pub source: Source,
}

pub(super) enum Source {
    /// With its end, if the range is half-open.
    Range {
        start: ir::Value,
        end: Option<ir::Value>,
    },
    /// By value, or else by reference.
    Elements(Memory, Option<Borrow>),
    /// Slices of at most `size` elements, each `step` after the one before.
    Windows {
        memory: Memory,
        borrow: Borrow,
        size: ir::Value,
        step: ir::Value,
        is_exact: bool,
    },
    /// The positions `first`, `first + step`, and so on. `step` wraps to go backwards.
    Reindexed {
        inner: Rc<Sequence>,
        first: ir::Value,
        step: ir::Value,
    },
    Enumerate(Rc<Sequence>),
    Zip(Rc<Sequence>, Rc<Sequence>),
    Copied(Rc<Sequence>),
    Adapted(Adaptor, Rc<Sequence>, Value),
}

/// What is done with a closure's result.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Adaptor {
    Map,
    Filter,
    FilterMap,
    TakeWhile,
}

/// The ways out of one iteration.
#[derive(Clone, Copy)]
struct Exits {
    next: Jump,
    done: Jump,
}

/// The body of a loop, given an item and the jump that ends the loop.
type Body<'a> = dyn FnMut(&mut Lowering, Value, Jump) -> Flow<()> + 'a;

impl Sequence {
    /// Whether a `take` or a `zip` may cut off items that a closure makes.
    pub fn cuts_closure_short(&self) -> bool {
        match &self.source {
            Source::Range { .. } | Source::Elements(..) | Source::Windows { .. } => false,
            Source::Reindexed { .. } | Source::Zip(..) => self.has(&|_| true),
            Source::Enumerate(inner) | Source::Copied(inner) | Source::Adapted(_, inner, _) => {
                inner.cuts_closure_short()
            }
        }
    }

    /// Whether `test` holds for an adaptor of the chain.
    pub fn has(&self, test: &impl Fn(Adaptor) -> bool) -> bool {
        match &self.source {
            Source::Range { .. } | Source::Elements(..) | Source::Windows { .. } => false,
            Source::Reindexed { inner, .. } | Source::Enumerate(inner) | Source::Copied(inner) => {
                inner.has(test)
            }
            Source::Zip(left, right) => left.has(test) || right.has(test),
            Source::Adapted(adaptor, inner, _) => test(*adaptor) || inner.has(test),
        }
    }
}

impl Lowering {
    /// `IntoIterator::into_iter`.
    pub(super) fn sequence(&mut self, place: Place) -> Flow<Rc<Sequence>> {
        let outer = self.type_at(&place);
        let target = self.peel(place)?;
        let ty = self.type_at(&target);
        if ty.element().is_some() {
            return match outer.kind {
                Kind::Reference(_) => self.elements(&target, Some(Borrow::Shared)),
                Kind::MutableReference(_) => self.elements(&target, Some(Borrow::Mutable)),
                _ => {
                    let copy = self.immutable("array", &target)?;
                    self.elements(&copy, None)
                }
            };
        }
        if matches!(outer.kind, Kind::MutableReference(_)) {
            return self.fail(ADVANCED_BY_REFERENCE);
        }
        match self.read(&target)? {
            Value::Sequence(sequence) => Ok(sequence),
            range if matches!(ty.kind, Kind::Range { .. }) => self.range_sequence(&range),
            _ => self.unexpected("a range, an array, a slice or an iterator over one", &ty),
        }
    }

    pub(super) fn elements(&mut self, place: &Place, borrow: Option<Borrow>) -> Flow<Rc<Sequence>> {
        let (length, memory) = (self.length(place)?, self.in_memory(place)?);
        Ok(Rc::new(Sequence {
            length,
            source: Source::Elements(memory, borrow),
        }))
    }

    fn range_sequence(&mut self, range: &Value) -> Flow<Rc<Sequence>> {
        let (Some(start), end, is_inclusive) = self.range_parts(range)? else {
            return self.fail("a range without a start cannot be iterated");
        };
        let (builder, half_open_end) = (&mut self.builder, end.filter(|_| !is_inclusive));
        let ty = builder.type_of(start);
        let end = end.unwrap_or_else(|| builder.constant(Constant::from_bits(ty, ty.range().1 as u64)));
        let count = ty.widened().unsigned();
        let (first, last, none) = (
            builder.convert(start, count),
            builder.convert(end, count),
            builder.zero(count),
        );
        let mut length = builder.sub(last, first);
        if half_open_end.is_none() {
            length = builder.binary_with(BinaryOp::Min, length, count.mask() - 1);
            length = builder.binary_with(BinaryOp::Add, length, 1);
        }
        let is_ordered = builder.le(start, end);
        let length = builder.select(is_ordered, length, none);
        Ok(Rc::new(Sequence {
            length,
            source: Source::Range {
                start,
                end: half_open_end,
            },
        }))
    }

    /// Runs `body` for each item. `jump` is how the source names the loop, if it does.
    pub(super) fn for_each(&mut self, sequence: &Sequence, jump: Option<Jump>, body: &mut Body) -> Flow<()> {
        // A plain range counts by itself, which lets the passes see its bounds.
        let (first, end, is_plain) = match sequence.source {
            Source::Range {
                start,
                end: Some(end),
            } => (start, end, true),
            _ => (
                self.builder.zero(self.builder.type_of(sequence.length)),
                sequence.length,
                false,
            ),
        };
        self.repeat(jump, &[first], |this, done, position| {
            let is_inside = this.builder.lt(position[0], end);
            this.leave_unless(is_inside, done)?;
            this.scope(None, |this, next| {
                let item = match is_plain {
                    true => Value::Scalar(position[0]),
                    false => this.item(sequence, position[0], Exits { next, done })?,
                };
                body(this, item, done).map(|()| unit())
            })?;
            Ok(vec![this.builder.binary_with(BinaryOp::Add, position[0], 1)])
        })
        .map(drop)
    }

    fn item(&mut self, sequence: &Sequence, position: ir::Value, exits: Exits) -> Flow<Value> {
        let position = self
            .builder
            .convert(position, self.builder.type_of(sequence.length));
        match &sequence.source {
            &Source::Range { start, .. } => {
                let offset = self.builder.convert(position, self.builder.type_of(start));
                Ok(Value::Scalar(self.builder.add(start, offset)))
            }
            Source::Elements(memory, borrow) => {
                let element = Place::Memory(self.element_within(memory, position, None)?);
                match borrow {
                    Some(borrow) => Ok(Value::reference(*borrow, element)),
                    None => self.read(&element),
                }
            }
            Source::Windows {
                memory,
                borrow,
                size,
                step,
                is_exact,
            } => {
                let start = self.builder.mul(position, *step);
                let total = self.length(&Place::Memory(memory.clone()))?;
                let rest = self.builder.sub(total, start);
                let length = if *is_exact {
                    *size
                } else {
                    self.builder.min(*size, rest)
                };
                Ok(Value::reference(*borrow, self.window(memory, start, length)?))
            }
            Source::Reindexed { inner, first, step } => {
                let position = self.builder.fma(position, *step, *first);
                self.item(inner, position, exits)
            }
            Source::Enumerate(inner) => {
                let number = Value::Scalar(self.builder.convert(position, Scalar::U32));
                self.item(inner, position, exits)
                    .map(|item| self.tuple(vec![number, item]))
            }
            Source::Zip(left, right) => {
                let items = vec![
                    self.item(left, position, exits)?,
                    self.item(right, position, exits)?,
                ];
                Ok(self.tuple(items))
            }
            Source::Copied(inner) => match self.item(inner, position, exits)? {
                Value::Reference(_, target) => self.read(&target),
                other => Ok(other),
            },
            Source::Adapted(adaptor, inner, function) => {
                let item = self.item(inner, position, exits)?;
                self.adapt(*adaptor, function, item, exits)
            }
        }
    }

    fn adapt(&mut self, adaptor: Adaptor, function: &Value, item: Value, exits: Exits) -> Flow<Value> {
        let (keeps, item) = match adaptor {
            Adaptor::Map => return self.call(function, vec![item]),
            Adaptor::FilterMap => {
                let option = self.call(function, vec![item])?;
                self.unwrapped(&option)?
            }
            Adaptor::Filter | Adaptor::TakeWhile => (self.holds(function, item.clone().borrowed())?, item),
        };
        self.leave_unless(
            keeps,
            if adaptor == Adaptor::TakeWhile {
                exits.done
            } else {
                exits.next
            },
        )?;
        Ok(item)
    }

    /// What a predicate says of `item`.
    pub(super) fn holds(&mut self, predicate: &Value, item: Value) -> Flow<ir::Value> {
        let verdict = self.call(predicate, vec![item])?;
        self.scalar(&verdict)
    }
}

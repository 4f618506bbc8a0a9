//! Iterators whose items can be computed from their positions. A chain of them becomes one counted loop.

use std::rc::Rc;

use warpweft_ir::check::CheckKind;
use warpweft_ir::{self as ir, BinaryOp, Scalar};

use super::control::Jump;
use super::value::{Borrow, Memory, Place, Value};
use super::{Flow, Lowering, unit};

const OVERFLOW: &str = "attempt to add with overflow";

pub(super) struct Sequence {
    /// The number of positions, as a `u32` or a `u64`.
    pub length: ir::Value,
    /// A `bool` that holds if `length` is at its type's limit and one short, as it is for a range over a whole type.
    pub has_one_more: Option<ir::Value>,
    pub source: Source,
}

pub(super) enum Source {
    /// With its end, if the range is half-open.
    Range {
        start: ir::Value,
        end: Option<ir::Value>,
    },
    /// `start..`, which wraps round and never ends.
    Endless(ir::Value),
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
    Mapped(Rc<Sequence>, Value),
}

/// The body of a loop, given an item and the jump that ends the loop.
pub(super) type Body<'a> = dyn FnMut(&mut Lowering, Value, Jump) -> Flow<()> + 'a;

impl Sequence {
    pub fn new(length: ir::Value, source: Source) -> Rc<Self> {
        Rc::new(Self {
            length,
            has_one_more: None,
            source,
        })
    }

    /// Whether this is `start..`, or what is left of it where nothing has cut it short.
    pub fn is_endless(&self) -> bool {
        match &self.source {
            Source::Endless(_) => true,
            Source::Reindexed { inner, .. } | Source::Enumerate(inner) => {
                self.length == inner.length && inner.is_endless()
            }
            _ => false,
        }
    }

    /// Whether a `take` or a `zip` may cut off items that a closure makes.
    pub fn cuts_closure_short(&self) -> bool {
        match &self.source {
            Source::Range { .. } | Source::Endless(_) | Source::Elements(..) | Source::Windows { .. } => {
                false
            }
            Source::Reindexed { .. } | Source::Zip(..) => self.has_closure(),
            Source::Enumerate(inner) | Source::Copied(inner) | Source::Mapped(inner, _) => {
                inner.cuts_closure_short()
            }
        }
    }

    pub fn has_closure(&self) -> bool {
        match &self.source {
            Source::Range { .. } | Source::Endless(_) | Source::Elements(..) | Source::Windows { .. } => {
                false
            }
            Source::Reindexed { inner, .. } | Source::Enumerate(inner) | Source::Copied(inner) => {
                inner.has_closure()
            }
            Source::Zip(left, right) => left.has_closure() || right.has_closure(),
            Source::Mapped(..) => true,
        }
    }
}

impl Lowering {
    pub(super) fn elements(&mut self, place: &Place, borrow: Option<Borrow>) -> Flow<Rc<Sequence>> {
        let (length, memory) = (self.length(place)?, self.in_memory(place)?);
        Ok(Sequence::new(length, Source::Elements(memory, borrow)))
    }

    pub(super) fn range_sequence(&mut self, range: &Value) -> Flow<Rc<Sequence>> {
        let (Some(start), end, is_inclusive) = self.range_parts(range)? else {
            return self.fail("a range without a start cannot be iterated");
        };
        let builder = &mut self.builder;
        let Some(end) = end else {
            return Ok(Rc::new(Sequence {
                length: builder.constant(u64::MAX),
                has_one_more: Some(builder.constant(true)),
                source: Source::Endless(start),
            }));
        };
        let ty = builder.type_of(start);
        let count = ty.widened().unsigned();
        let (first, last) = (builder.convert(start, count), builder.convert(end, count));
        let (is_ordered, none) = (builder.le(start, end), builder.zero(count));
        let distance = builder.sub(last, first);
        let mut length = builder.select(is_ordered, distance, none);
        if ty == Scalar::U64 {
            // This changes nothing, but shows the passes that the length is as small as the end.
            length = builder.min(length, last);
        }
        let mut has_one_more = None;
        if is_inclusive {
            let most = builder.not(none);
            let is_whole = builder.eq(length, most);
            has_one_more =
                (!ty.is_narrow() && builder.constant_of(is_whole) != Some(false.into())).then_some(is_whole);
            let (others, own) = (
                builder.binary_with(BinaryOp::Min, length, count.mask() - 1),
                builder.convert(is_ordered, count),
            );
            length = builder.add(others, own);
        }
        Ok(Rc::new(Sequence {
            length,
            has_one_more,
            source: Source::Range {
                start,
                end: (!is_inclusive).then_some(end),
            },
        }))
    }

    /// The length as a `u64`, and whether there is still one more.
    pub(super) fn wide_length(&mut self, sequence: &Sequence) -> (ir::Value, Option<ir::Value>) {
        let length = self.widened(sequence.length);
        match sequence.has_one_more {
            Some(more) if length != sequence.length => {
                let more = self.widened(more);
                (self.builder.add(length, more), None)
            }
            more => (length, more),
        }
    }

    /// Runs `body` for each item. `jump` is how the source names the loop, if it does.
    pub(super) fn for_each(&mut self, sequence: &Sequence, jump: Option<Jump>, body: &mut Body) -> Flow<()> {
        let ty = self.builder.type_of(sequence.length);
        let zero = self.builder.zero(ty);
        let mut visit = |this: &mut Self, position, done| {
            this.scope(None, |this, _| {
                let item = match sequence.source {
                    Source::Range { end: Some(_), .. } => Value::Scalar(position),
                    _ => this.item(sequence, position)?,
                };
                body(this, item, done).map(|()| unit())
            })
        };
        match (&sequence.source, sequence.has_one_more) {
            // A plain range counts by itself, which lets the passes see its bounds.
            (
                &Source::Range {
                    start,
                    end: Some(end),
                },
                _,
            ) => self.count(jump, start, end, &mut visit),
            // The last of 2³² positions gets a second round, so that the loop of any other range still counts in
            // 32 bits. No loop gets to the last of 2⁶⁴.
            (_, Some(has_one_more)) if ty == Scalar::U32 => {
                self.repeat(jump, &[zero, sequence.length], |this, done, round| {
                    this.count(None, zero, round[1], &mut |this, offset, _| {
                        let position = this.builder.add(round[0], offset);
                        visit(this, position, done)
                    })?;
                    let is_first = this.builder.eq(round[0], zero);
                    let goes_on = this.builder.and(has_one_more, is_first);
                    this.leave_unless(goes_on, done)?;
                    Ok([u32::MAX, 1].map(|number| this.builder.constant(number)).into())
                })
            }
            _ => self.count(jump, zero, sequence.length, &mut visit),
        }
        .map(drop)
    }

    /// A loop whose `body` is given each number from `start` to before `end`, and the jump that leaves it.
    pub(super) fn count(
        &mut self,
        jump: Option<Jump>,
        start: ir::Value,
        end: ir::Value,
        body: &mut dyn FnMut(&mut Self, ir::Value, Jump) -> Flow<Value>,
    ) -> Flow<Value> {
        self.repeat(jump, &[start], |this, done, number| {
            let is_inside = this.builder.lt(number[0], end);
            this.leave_unless(is_inside, done)?;
            body(this, number[0], done)?;
            Ok(vec![this.builder.binary_with(BinaryOp::Add, number[0], 1)])
        })
    }

    pub(super) fn item(&mut self, sequence: &Sequence, position: ir::Value) -> Flow<Value> {
        let position = self
            .builder
            .convert(position, self.builder.type_of(sequence.length));
        match &sequence.source {
            &Source::Range { start, .. } => {
                let offset = self.builder.convert(position, self.builder.type_of(start));
                Ok(Value::Scalar(self.builder.add(start, offset)))
            }
            &Source::Endless(start) => {
                let (b, ty) = (&mut self.builder, Scalar::U64);
                let own = b.type_of(start);
                let (first, last) = (b.convert(start, ty), b.constant(own.range().1 as u64));
                let room = b.sub(last, first);
                let is_within = b.le(position, room);
                b.check(is_within, CheckKind::Debug, OVERFLOW, ("", &[]));
                let offset = b.convert(position, own);
                Ok(Value::Scalar(b.add(start, offset)))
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
                if inner.is_endless() {
                    self.check_position(position, *step, *first);
                }
                let position = self.builder.fma(position, *step, *first);
                self.item(inner, position)
            }
            Source::Enumerate(inner) => {
                let number = self.size(position);
                self.item(inner, position)
                    .map(|item| self.tuple(vec![number, item]))
            }
            Source::Zip(left, right) => {
                let items = vec![self.item(left, position)?, self.item(right, position)?];
                Ok(self.tuple(items))
            }
            Source::Copied(inner) => match self.item(inner, position)? {
                Value::Reference(_, target) => self.read(&target),
                other => Ok(other),
            },
            Source::Mapped(inner, function) => {
                let item = self.item(inner, position)?;
                self.call(function, vec![item])
            }
        }
    }

    /// A debug build's check of `position * step + first`, which only an endless sequence can overflow.
    fn check_position(&mut self, position: ir::Value, step: ir::Value, first: ir::Value) {
        let b = &mut self.builder;
        let (room, step) = (b.not(first), b.binary_with(BinaryOp::Max, step, 1));
        let last = b.div(room, step);
        let is_within = b.le(position, last);
        b.check(is_within, CheckKind::Debug, OVERFLOW, ("", &[]));
    }

    /// What a predicate says of `item`.
    pub(super) fn holds(&mut self, predicate: &Value, item: Value) -> Flow<ir::Value> {
        let verdict = self.call(predicate, vec![item])?;
        self.scalar(&verdict)
    }
}

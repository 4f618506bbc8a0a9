//! The methods of ranges and iterators.

use std::rc::Rc;

use warpweft_ir::{self as ir, BinaryOp, Scalar};

use super::sorting::{compare, order_of};
use super::{Call, table};
use crate::data::{Kind, Type};
use crate::lower::sequence::{Sequence, Source};
use crate::lower::stream::{Adaptor, Step, Stream};
use crate::lower::value::{Borrow, Memory, Place, Value};
use crate::lower::{Flow, Lowering, unit};

table! {
    fn(this: &mut Lowering, call: &Call) -> Value;

    [Sequence] {
        contains => {
            let (start, end, is_inclusive) = this.range_parts(&call.arguments[0])?;
            let number = this.scalar(&call.arguments[1])?;
            Value::Scalar(this.is_between(number, start, end, is_inclusive))
        },
        len => {
            let Some(items) = source(this, call)?.as_sequence() else {
                return this.fail("a kernel does not know the `len` of this iterator; use `count`");
            };
            Value::Scalar(this.wide_length(&items).0)
        },

        by_ref => Value::reference(Borrow::Mutable, Place::Value(call.arguments[0].clone())),
        map => Value::Iterator(mapped(this, call)?),
        copied | cloned => match source(this, call)?.as_sequence() {
            Some(items) => counted(wrapped(items, Source::Copied)),
            None => adapted(this, call, Adaptor::Copied, None)?,
        },
        enumerate => match source(this, call)?.as_sequence() {
            Some(items) => counted(wrapped(items, Source::Enumerate)),
            None => {
                let first = Value::Scalar(this.builder.zero(Scalar::U64));
                adapted(this, call, Adaptor::Enumerate, Some(first))?
            }
        },
        inspect => adapted(this, call, Adaptor::Inspect, None)?,
        filter => adapted(this, call, Adaptor::Filter, None)?,
        filter_map => adapted(this, call, Adaptor::FilterMap, None)?,
        map_while => adapted(this, call, Adaptor::MapWhile, None)?,
        scan => adapted(this, call, Adaptor::Scan, Some(call.arguments[1].clone()))?,
        take_while | skip_while => {
            let adaptor = if call.name == "take_while" { Adaptor::TakeWhile } else { Adaptor::SkipWhile };
            let has_held = Value::Scalar(this.builder.constant(true));
            adapted(this, call, adaptor, Some(has_held))?
        },
        skip | take | step_by => {
            let items = source(this, call)?;
            Value::Iterator(shortened(this, call.name, items, &call.arguments[1])?)
        },
        rev => {
            let items = source(this, call)?;
            Value::Iterator(reversed(this, &items)?)
        },
        flat_map => Value::Iterator(Stream::new(Step::Flatten, [mapped(this, call)?], None)),
        flatten => Value::Iterator(Stream::new(Step::Flatten, [source(this, call)?], None)),
        chain => {
            let inputs = [source(this, call)?, this.stream(Place::Value(call.arguments[1].clone()), None)?];
            let may_have_more = Value::Scalar(this.builder.constant(true));
            Value::Iterator(Stream::new(Step::Chain, inputs, Some(this.variable("chain", may_have_more)?)))
        },
        zip => {
            let left = source(this, call)?;
            Value::Iterator(zipped(this, left, &call.arguments[1])?)
        },

        next => {
            let items = source(this, call)?;
            first(this, &items, &call.result)?
        },
        nth => {
            let items = source(this, call)?;
            let rest = shortened(this, "skip", items, &call.arguments[1])?;
            first(this, &rest, &call.result)?
        },
        last => reduce(this, call, &|_, _, later| Ok(later))?,
        for_each => {
            let items = source(this, call)?;
            this.drive(&items, None, &mut |this, item, _| {
                this.call(&call.arguments[1], vec![item]).map(drop)
            })?;
            unit()
        },
        fold => {
            let step = |this: &mut Lowering, so_far, item| this.call(&call.arguments[2], vec![so_far, item]);
            fold(this, call, call.arguments[1].clone(), &step)?
        },
        // The sum of no floats is -0, which is the one number that adding never changes.
        sum => total(this, call, BinaryOp::Add, if call.result.fields.is_empty() { -0.0 } else { 0.0 })?,
        product => total(this, call, BinaryOp::Mul, 1.0)?,
        count => {
            let (zero, one) = (this.zeroed(&call.result), Value::Scalar(this.builder.constant(1u64)));
            fold(this, call, zero, &|this, count, _| this.arithmetic(BinaryOp::Add, &count, &one))?
        },
        reduce => reduce(this, call, &|this, a, b| this.call(&call.arguments[1], vec![a, b]))?,
        min_by_key | max_by_key => extreme_by_key(this, call)?,
        min | min_by | max | max_by => {
            // Among equals, the least is the first and the greatest is the last.
            reduce(this, call, &|this, earlier, later| {
                let descends = is_greater(this, call, &earlier, &later)?;
                match call.name.starts_with("min") {
                    true => this.select(descends, &later, &earlier),
                    false => this.select(descends, &earlier, &later),
                }
            })?
        },
        any | all | find | find_map | position => search(this, call)?,
    }
}

type Combine<'a> = dyn Fn(&mut Lowering, Value, Value) -> Flow<Value> + 'a;

impl Lowering {
    pub(super) fn zip(&mut self, left: Rc<Sequence>, right: Rc<Sequence>) -> Rc<Sequence> {
        let is_short =
            |side: &Sequence| self.builder.type_of(side.length) == Scalar::U32 && side.has_one_more.is_none();
        let [(first, first_has_more), (second, second_has_more)] = match is_short(&left) && is_short(&right) {
            true => [(left.length, None), (right.length, None)],
            false => [self.wide_length(&left), self.wide_length(&right)],
        };
        Rc::new(Sequence {
            length: self.builder.min(first, second),
            has_one_more: first_has_more
                .zip(second_has_more)
                .map(|(a, b)| self.builder.and(a, b)),
            source: Source::Zip(left, right),
        })
    }

    /// A free function of `std::iter`.
    pub(super) fn iterator_function(&mut self, name: &str, call: &Call) -> Flow<Option<Value>> {
        let first = call.arguments[0].clone();
        Ok(Some(Value::Iterator(match name {
            "from_fn" => Stream::new(Step::FromFn(first), [], None),
            "zip" => {
                let left = self.stream(Place::Value(first), None)?;
                zipped(self, left, &call.arguments[1])?
            }
            "once" => Stream::new(Step::Optional(self.builder.constant(true), first), [], None),
            "repeat" => {
                self.refuse_own_clone(name, &self.type_of(&first))?;
                Stream::new(Step::Repeat(first), [], None)
            }
            "successors" => {
                let next = self.variable("successor", first)?;
                Stream::new(Step::Successors(call.arguments[1].clone()), [], Some(next))
            }
            _ => return Ok(None),
        })))
    }

    pub(super) fn quotient_rounded_up(&mut self, dividend: ir::Value, divisor: ir::Value) -> ir::Value {
        let before_last = self.builder.binary_with(BinaryOp::Max, dividend, 1);
        let before_last = self.builder.binary_with(BinaryOp::Sub, before_last, 1);
        let quotient = self.builder.div(before_last, divisor);
        let quotient = self.builder.binary_with(BinaryOp::Add, quotient, 1);
        let is_any = self.builder.convert(dividend, Scalar::Bool);
        self.builder.select(is_any, quotient, dividend)
    }
}

/// The iterator that a method is called on.
fn source(this: &mut Lowering, call: &Call) -> Flow<Rc<Stream>> {
    let receiver = this.receiver(call)?;
    this.stream(receiver, None)
}

fn counted(sequence: Rc<Sequence>) -> Value {
    Value::Iterator(Stream::counted(sequence))
}

fn wrapped(inner: Rc<Sequence>, wrap: impl FnOnce(Rc<Sequence>) -> Source) -> Rc<Sequence> {
    Rc::new(Sequence {
        length: inner.length,
        has_one_more: inner.has_one_more,
        source: wrap(inner),
    })
}

/// An adaptor of the call's last argument, whose state starts as `start`.
fn adapted(this: &mut Lowering, call: &Call, adaptor: Adaptor, start: Option<Value>) -> Flow<Value> {
    let (items, operand) = (source(this, call)?, call.arguments[1..].last().cloned());
    let state = start.map(|start| this.variable(call.name, start)).transpose()?;
    let step = Step::Adapted(adaptor, operand.unwrap_or_else(unit));
    Ok(Value::Iterator(Stream::new(step, [items], state)))
}

fn mapped(this: &mut Lowering, call: &Call) -> Flow<Rc<Stream>> {
    let (items, function) = (source(this, call)?, call.arguments[1].clone());
    Ok(match items.as_sequence() {
        Some(items) => Stream::counted(wrapped(items, |inner| Source::Mapped(inner, function))),
        None => Stream::new(Step::Adapted(Adaptor::Map, function), [items], None),
    })
}

fn zipped(this: &mut Lowering, left: Rc<Stream>, right: &Value) -> Flow<Rc<Stream>> {
    let right = this.stream(Place::Value(right.clone()), None)?;
    Ok(match (left.as_sequence(), right.as_sequence()) {
        (Some(left), Some(right)) => Stream::counted(this.zip(left, right)),
        // Nothing shows in which order the sides give their items.
        (Some(items), None) if right.is_nested() && !items.has_closure() => {
            let length = Value::Scalar(this.wide_length(&items).0);
            let inputs = [this.resumable(&left)?, shortened(this, "take", right, &length)?];
            Stream::new(Step::ZipBySecond, inputs, None)
        }
        _ => Stream::new(Step::Zip, [left, this.resumable(&right)?], None),
    })
}

/// `skip`, `take` or `step_by`.
fn shortened(this: &mut Lowering, name: &str, items: Rc<Stream>, amount: &Value) -> Flow<Rc<Stream>> {
    let number = this.scalar(amount)?;
    if name == "step_by" {
        this.require_nonzero(number, "the step of `step_by` must be non-zero");
    }
    // The host runs a closure for the items that it passes over, too.
    if let Some(items) = items
        .as_sequence()
        .filter(|items| name == "take" || !items.has_closure())
    {
        return Ok(Stream::counted(this.reindexed(name, items, number)));
    }
    let (adaptor, start) = match name {
        "take" => (Adaptor::Take, number),
        "skip" => (Adaptor::Skip, number),
        _ => (Adaptor::StepBy, this.builder.zero(Scalar::U64)),
    };
    let state = this.variable(name, Value::Scalar(start))?;
    Ok(Stream::new(
        Step::Adapted(adaptor, Value::Scalar(number)),
        [items],
        Some(state),
    ))
}

/// The first item, as the `Option` type `ty`.
fn first(this: &mut Lowering, items: &Stream, ty: &Type) -> Flow<Value> {
    this.scope(None, |this, found| {
        let mut give = |this: &mut Lowering, item, _| {
            let some = this.variant(ty, 1, vec![item])?;
            this.leave(found, some).map(drop)
        };
        match items.step {
            Step::Lent => this.region(None, |this, done| {
                let item = this.pull_item(items, done)?;
                give(this, item, done)
            })?,
            _ => this.drive(items, None, &mut give)?,
        }
        Ok(this.zeroed(ty))
    })
}

impl Lowering {
    /// `skip`, `take` or `step_by`, by positions.
    pub(in crate::lower) fn reindexed(
        &mut self,
        name: &str,
        inner: Rc<Sequence>,
        mut amount: ir::Value,
    ) -> Rc<Sequence> {
        let (mut total, mut has_one_more) = (inner.length, None);
        if self.builder.type_of(total) == Scalar::U32 && inner.has_one_more.is_none() {
            amount = self.saturated(amount);
        } else {
            (total, has_one_more) = self.wide_length(&inner);
        }

        let b = &mut self.builder;
        let (zero, one) = (b.constant_like(total, 0.0), b.constant_like(total, 1.0));
        let within = b.min(amount, total);
        // `unchanged` is the amount that keeps every item. With any other, one past the length may be among the rest.
        let (mut length, first, step, unchanged) = match name {
            "take" => (within, zero, one, None),
            "skip" | "step_by" if inner.is_endless() => {
                let (first, step) = if name == "skip" {
                    (amount, one)
                } else {
                    (zero, amount)
                };
                return wrapped(inner, |inner| Source::Reindexed { inner, first, step });
            }
            "skip" => (b.sub(total, within), amount, one, Some(zero)),
            _ => {
                let step = b.max(amount, one);
                (self.quotient_rounded_up(total, step), zero, step, Some(one))
            }
        };
        let has_one_more = has_one_more.zip(unchanged).map(|(has_one_more, unchanged)| {
            let b = &mut self.builder;
            let (passed, is_cut) = (b.rem(total, step), b.ne(amount, unchanged));
            let is_hit = b.eq(passed, zero);
            let is_kept = b.and(has_one_more, is_hit);
            let is_counted = b.and(is_kept, is_cut);
            let counted = b.convert(is_counted, Scalar::U64);
            length = b.add(length, counted);
            b.xor(is_kept, is_counted)
        });
        Rc::new(Sequence {
            length,
            has_one_more,
            source: Source::Reindexed { inner, first, step },
        })
    }
}

fn reversed(this: &mut Lowering, items: &Rc<Stream>) -> Flow<Rc<Stream>> {
    use Adaptor::{Copied, Filter, FilterMap, Inspect, Map};
    let items = this.rest_of(items)?;
    match &items.step {
        Step::Counted(sequence) if !sequence.cuts_closure_short() => {
            Ok(Stream::counted(backwards(this, sequence.clone())))
        }
        Step::Optional(..) | Step::Repeat(_) => Ok(items),
        Step::Adapted(Map | Copied | Inspect | Filter | FilterMap, _) | Step::Chain => {
            let inputs = items.inputs.iter().rev().map(|input| reversed(this, input));
            let inputs = inputs.collect::<Flow<Vec<_>>>()?;
            let may_have_more = Value::Scalar(this.builder.constant(true));
            let state = items
                .state
                .as_ref()
                .map(|_| this.variable("chain", may_have_more));
            Ok(Stream::new(items.step.clone(), inputs, state.transpose()?))
        }
        _ => this.fail("a kernel cannot reverse this iterator; put `rev` earlier, on a range or a slice"),
    }
}

fn backwards(this: &mut Lowering, inner: Rc<Sequence>) -> Rc<Sequence> {
    let b = &mut this.builder;
    let (before_last, zero) = (
        b.binary_with(BinaryOp::Sub, inner.length, 1),
        b.constant_like(inner.length, 0.0),
    );
    let first = (inner.has_one_more).map_or(before_last, |more| b.select(more, inner.length, before_last));
    let step = b.not(zero);
    wrapped(inner, |inner| Source::Reindexed { inner, first, step })
}

fn fold(this: &mut Lowering, call: &Call, initial: Value, step: &Combine) -> Flow<Value> {
    let (items, initial) = (source(this, call)?, this.coerce(initial, &call.result)?);
    let accumulator = this.variable("accumulator", initial)?;
    this.drive(&items, None, &mut |this, item, _| {
        let so_far = this.read(&accumulator)?;
        let next = step(this, so_far, item)?;
        this.write(&accumulator, next)
    })?;
    this.read(&accumulator)
}

fn total(this: &mut Lowering, call: &Call, op: BinaryOp, start: f64) -> Flow<Value> {
    let (name, result) = (call.name, &call.result);
    let refusal = format!("a kernel takes the `{name}` of numbers or vectors, as their own type; use `fold`");
    let running = match result.kind {
        // `half` rounds only the result.
        Kind::Scalar(Scalar::F16 | Scalar::BF16) => Type::scalar(Scalar::F32),
        Kind::Scalar(_) | Kind::Vector => result.clone(),
        _ if op == BinaryOp::Add && (result.kind == Kind::Matrix || result.is_built_in("Complex")) => {
            result.clone()
        }
        _ => return this.fail(refusal),
    };
    let start = this.assemble(&running, &mut |builder, ty| {
        builder.constant(ir::Constant::from_f64(ty, start))
    });
    let total = fold(this, call, start, &|this, so_far, item| {
        let item = this.peeled(&item)?;
        let ty = this.type_of(&item);
        // Any other pair of types has a user's `Sum` or `Product`.
        if (&ty.kind, &ty.fields) != (&result.kind, &result.fields) {
            return this.fail(refusal.as_str());
        }
        let item = this.converted(&item, &running)?;
        this.arithmetic(op, &so_far, &item)
    })?;
    this.converted(&total, result)
}

fn reduce(this: &mut Lowering, call: &Call, combine: &Combine) -> Flow<Value> {
    let none = this.zeroed(&call.result);
    fold(this, call, none, &|this, so_far, item| {
        let (is_some, so_far) = this.unwrapped(&so_far)?;
        let next = this.branch(
            is_some,
            |this| combine(this, so_far, item.clone()),
            |_| Ok(item.clone()),
        )?;
        this.variant(&call.result, 1, vec![next])
    })
}

/// Keeps the best key beside its item, since the host asks for each key once.
fn extreme_by_key(this: &mut Lowering, call: &Call) -> Flow<Value> {
    let none = this.zeroed(&call.result);
    fold(this, call, none, &|this, so_far, item| {
        let key = this.call(&call.arguments[1], vec![item.clone().borrowed()])?;
        let key = without_references(this, &key)?;
        let ty = this.type_of(&key);
        if !ty.is_data() {
            return this.fail(format!(
                "a kernel cannot keep a `{ty}` as a key; use `min_by` or `max_by`"
            ));
        }
        let best = Place::Memory(Memory::whole(this.builder.private("key", ty.size as u32), ty));
        let earlier = this.read(&best)?;
        let descends = compare(this, &earlier, &key)?.is_greater;
        let holds = match call.name {
            "min_by_key" => this.builder.not(descends),
            _ => descends,
        };
        let is_some = this.unwrapped(&so_far)?.0;
        let stays = this.builder.and(is_some, holds);
        let replace = |this: &mut Lowering| {
            this.write(&best, key)?;
            this.variant(&call.result, 1, vec![item])
        };
        this.branch(stays, |_| Ok(so_far), replace)
    })
}

fn without_references(this: &mut Lowering, key: &Value) -> Flow<Value> {
    match this.peeled(key)? {
        Value::Aggregate(ty, parts) if ty.kind == Kind::Tuple => {
            let parts = parts.iter().map(|part| without_references(this, part));
            let parts = parts.collect::<Flow<_>>()?;
            Ok(this.tuple(parts))
        }
        other => Ok(other),
    }
}

/// Whether `a` comes after `b`, for `min`, `max`, `min_by` and `max_by`.
fn is_greater(this: &mut Lowering, call: &Call, a: &Value, b: &Value) -> Flow<ir::Value> {
    let order = match call.arguments.get(1) {
        None => compare(this, a, b)?,
        Some(function) => {
            let ordering = this.call(function, [a, b].map(|item| item.clone().borrowed()).into())?;
            order_of(this, &ordering)?
        }
    };
    Ok(order.is_greater)
}

/// A method that stops at the first item that its closure picks.
fn search(this: &mut Lowering, call: &Call) -> Flow<Value> {
    let (items, test, ty) = (source(this, call)?, &call.arguments[1], &call.result);
    let start = Value::Scalar(this.builder.zero(Scalar::U64));
    let position = this.variable("position", start)?;
    this.scope(None, |this, found| {
        this.drive(&items, None, &mut |this, item, _| {
            let argument = if call.name == "find" {
                item.clone().borrowed()
            } else {
                item.clone()
            };
            let verdict = this.call(test, vec![argument])?;
            let stops = match call.name {
                "find_map" => this.unwrapped(&verdict)?.0,
                "all" => this.scalar(&verdict).map(|holds| this.builder.not(holds))?,
                _ => this.scalar(&verdict)?,
            };
            let (index, one) = (this.read(&position)?, Value::Scalar(this.builder.constant(1u64)));
            let result = match call.name {
                "find" => this.variant(ty, 1, vec![item])?,
                "position" => this.variant(ty, 1, vec![index.clone()])?,
                _ => verdict,
            };
            this.branch(stops, |this| this.leave(found, result), |_| Ok(unit()))?;
            let next = this.arithmetic(BinaryOp::Add, &index, &one)?;
            this.write(&position, next)
        })?;
        Ok(if call.name == "all" {
            Value::Scalar(this.builder.constant(true))
        } else {
            this.zeroed(ty)
        })
    })
}

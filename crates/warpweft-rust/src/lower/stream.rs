//! Iterators of every kind.
//!
//! A loop *drives* one: each source runs its own loop and pushes items through the adaptors, so `flat_map` gives
//! nested loops. `next`, and the second side of a `zip`, *pull* one item, which needs all state in variables.

use std::rc::Rc;

use warpweft_ir::{self as ir, BinaryOp, Scalar};

use super::control::Jump;
use super::sequence::{Body, Sequence, Source};
use super::value::{Borrow, Place, Value, borrow_of};
use super::{Flow, Lowering, unit};
use crate::data::{Kind, Type};
use crate::quotation::{Function, Iteration, Witness};

const NESTED: &str = "a kernel runs `flat_map` and `flatten` as nested loops, which it cannot pause; use the whole \
                      iterator at once, as in a `for` loop";

#[derive(Clone)]
pub(super) struct Stream {
    pub step: Step,
    pub inputs: Vec<Rc<Stream>>,
    pub state: Option<Place>,
}

#[derive(Clone)]
pub(super) enum Step {
    /// Once it can be pulled, its state is the next position.
    Counted(Rc<Sequence>),
    /// The item, if the condition holds. Once it can be pulled, its state is that condition.
    Optional(ir::Value, Value),
    /// A range that is advanced where it lies.
    Range,
    /// A slice's iterator in a variable that is assigned to. The state is the rest of the slice.
    Slice(Borrow),
    /// A user's `next`, with its receiver as the state.
    Own(fn() -> Function),
    FromFn(Value),
    Repeat(Value),
    /// The state is the next item, as an `Option`.
    Successors(Value),
    /// `&mut` its input, which has to be left where a loop stops.
    Lent,
    Zip,
    /// A `zip` that drives its second input, since that cannot be pulled.
    ZipBySecond,
    /// The state says whether the first input may have more.
    Chain,
    Flatten,
    /// With its closure or amount.
    Adapted(Adaptor, Value),
}

/// What takes items one by one from a single input.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Adaptor {
    Map,
    Copied,
    Inspect,
    Filter,
    FilterMap,
    MapWhile,
    /// The state is the closure's.
    Scan,
    /// The state says whether the predicate has held so far.
    TakeWhile,
    SkipWhile,
    /// The state counts items.
    Enumerate,
    Take,
    Skip,
    StepBy,
}

/// The ways not to give an item.
#[derive(Clone, Copy)]
struct Exits {
    /// Tries again.
    next: Jump,
    done: Jump,
}

impl Stream {
    pub fn new(step: Step, inputs: impl Into<Vec<Rc<Self>>>, state: Option<Place>) -> Rc<Self> {
        let inputs = inputs.into();
        Rc::new(Self { step, inputs, state })
    }

    pub fn counted(sequence: Rc<Sequence>) -> Rc<Self> {
        Self::new(Step::Counted(sequence), [], None)
    }

    pub fn as_sequence(&self) -> Option<Rc<Sequence>> {
        match &self.step {
            Step::Counted(sequence) if self.state.is_none() => Some(sequence.clone()),
            _ => None,
        }
    }

    fn has(&self, test: &impl Fn(&Step) -> bool) -> bool {
        test(&self.step) || self.inputs.iter().any(|input| input.has(test))
    }

    pub fn is_nested(&self) -> bool {
        self.has(&|step| matches!(step, Step::Flatten))
    }

    fn may_skip(&self) -> bool {
        use Adaptor::{Filter, FilterMap, Skip, SkipWhile, StepBy};
        self.has(&|step| {
            matches!(
                step,
                Step::Adapted(Filter | FilterMap | Skip | SkipWhile | StepBy, _)
            )
        })
    }

    fn state(&self) -> &Place {
        self.state.as_ref().expect("the step was made with a state")
    }
}

impl Lowering {
    /// Notes the callable `impl`s that `function` has come across. Generic code can then go by the value alone.
    pub(super) fn learn_iterations(&mut self, function: &Function) {
        for witness in &function.witnesses {
            if let Witness::Iteration(iteration) = witness {
                let iteration = iteration();
                self.iterations.push(((iteration.ty)(), iteration));
            }
        }
    }

    fn iteration_of(&self, ty: &Type) -> Option<Iteration> {
        let found = self.iterations.iter().find(|(known, _)| known == ty);
        found.map(|(_, iteration)| *iteration)
    }

    /// Fails if the host calls a method of the iterator `ty` itself in place of `Iterator`'s.
    pub(super) fn refuse_own_adaptor(&self, ty: &Type, name: &str) -> Flow<()> {
        if self
            .iteration_of(ty)
            .is_some_and(|own| own.hidden.contains(&name))
        {
            return self.fail(format!(
                "on the host this calls the `{name}` of `{ty}` itself, which is not `#[callable]` and hides \
                 the trait's; mark its `impl`"
            ));
        }
        Ok(())
    }

    /// `IntoIterator::into_iter`. Only a `witness` tells for sure whether a reference is shared.
    pub(super) fn stream(&mut self, place: Place, witness: Option<Witness>) -> Flow<Rc<Stream>> {
        let outer = self.type_at(&place);
        let own = match witness {
            Some(Witness::Iteration(iteration)) => Some(iteration()),
            _ => self.iteration_of(&outer),
        };
        if let Some(Iteration {
            is_iterator, method, ..
        }) = own
        {
            let (method, value) = (self.own_method(method())?, self.read(&place)?);
            if is_iterator {
                return Ok(Stream::new(
                    Step::Own(method),
                    [],
                    Some(self.variable("iterator", value)?),
                ));
            }
            let iterator = self.call_quoted(method, vec![value])?;
            return self.stream(Place::Value(iterator), None);
        }

        let target = self.peel(place)?;
        let ty = self.type_at(&target);
        let borrow = outer.referent().map(|_| borrow_of(&outer));
        if ty.element().is_some() {
            let array = match borrow {
                Some(_) => target,
                None => self.immutable("array", &target)?,
            };
            return self.elements(&array, borrow).map(Stream::counted);
        }
        if ty.is_option() {
            return self.optional_stream(&target, borrow);
        }
        if borrow == Some(Borrow::Mutable) {
            return self.lent(target);
        }
        match self.read(&target)? {
            Value::Iterator(stream) => self.rest_of(&stream),
            range if matches!(ty.kind, Kind::Range { .. }) => {
                self.range_sequence(&range).map(Stream::counted)
            }
            _ => self.not_iterable(&outer),
        }
    }

    fn not_iterable<T>(&self, ty: &Type) -> Flow<T> {
        self.fail(format!(
            "a kernel cannot iterate over `{ty}`; put `#[callable]` on its `impl Iterator` or `impl IntoIterator`"
        ))
    }

    fn optional_stream(&mut self, option: &Place, borrow: Option<Borrow>) -> Flow<Rc<Stream>> {
        let value = self.read(option)?;
        let (is_some, mut item) = self.unwrapped(&value)?;
        if let Some(borrow) = borrow {
            let some = self.part(option, 2)?;
            item = Value::reference(borrow, self.part(&some, 0)?);
        }
        Ok(Stream::new(Step::Optional(is_some, item), [], None))
    }

    /// `&mut` the iterator at `place`.
    pub(super) fn lent(&mut self, place: Place) -> Flow<Rc<Stream>> {
        let reference = self.borrow_mutably(place)?;
        let place = self.follow(&Place::Value(reference))?;
        let ty = self.type_at(&place);
        let input = match (&place, self.iteration_of(&ty)) {
            (Place::Value(Value::Iterator(stream)), _) => stream.clone(),
            (_, Some(own)) if own.is_iterator => {
                Stream::new(Step::Own(self.own_method((own.method)())?), [], Some(place))
            }
            _ if matches!(ty.kind, Kind::Range { .. }) => Stream::new(Step::Range, [], Some(place)),
            _ => return self.not_iterable(&ty),
        };
        Ok(Stream::new(Step::Lent, [input], None))
    }

    /// What is left of a stream that is given away. A counted one is counted again.
    pub(super) fn rest_of(&mut self, stream: &Rc<Stream>) -> Flow<Rc<Stream>> {
        if let Step::Slice(borrow) = stream.step {
            let rest = self.follow(stream.state())?;
            return self.elements(&rest, Some(borrow)).map(Stream::counted);
        }
        let (Step::Counted(sequence), Some(position)) = (&stream.step, &stream.state) else {
            return Ok(stream.clone());
        };
        let position = self.read_scalar(position)?;
        let position = self.widened(position);
        Ok(Stream::counted(self.reindexed(
            "skip",
            sequence.clone(),
            position,
        )))
    }

    /// What a slice's iterator has left, and how it borrows that. `None` for any other iterator.
    fn rest_of_slice(&mut self, stream: &Rc<Stream>) -> Flow<Option<(Value, Borrow)>> {
        let Some(sequence) = self.rest_of(stream)?.as_sequence() else {
            return Ok(None);
        };
        let Source::Elements(memory, Some(borrow)) = &sequence.source else {
            return Ok(None);
        };
        let start = self.builder.zero(Scalar::U32);
        let rest = self.window(memory, start, sequence.length)?;
        Ok(Some((Value::reference(*borrow, rest), *borrow)))
    }

    /// As [`resumable`](Self::resumable), where a slice's iterator can be replaced by another.
    pub(super) fn assignable(&mut self, stream: &Rc<Stream>) -> Flow<Rc<Stream>> {
        if let Step::Slice(_) = stream.step {
            return Ok(stream.clone());
        }
        match self.rest_of_slice(stream)? {
            Some((rest, borrow)) => {
                let state = self.whole_variable("iterator", rest)?;
                Ok(Stream::new(Step::Slice(borrow), [], Some(state)))
            }
            None => self.resumable(stream),
        }
    }

    /// Assigns `new` to the variable that holds `old`, if both are a slice's iterators.
    pub(super) fn replace_stream(&mut self, old: &Stream, new: &Rc<Stream>) -> Flow<bool> {
        match (&old.step, self.rest_of_slice(new)?) {
            (Step::Slice(_), Some((rest, _))) => self.write(old.state(), rest).map(|()| true),
            _ => Ok(false),
        }
    }

    /// The same stream, with the state that it needs to be pulled.
    pub(super) fn resumable(&mut self, stream: &Stream) -> Flow<Rc<Stream>> {
        let start = match (&stream.step, &stream.state) {
            (Step::Counted(sequence), None) => {
                let length = self.cursor_length(sequence);
                Some(self.builder.constant_like(length, 0.0))
            }
            (Step::Optional(is_some, _), None) => Some(*is_some),
            _ => None,
        };
        let state = match start {
            Some(start) => Some(self.variable("position", Value::Scalar(start))?),
            None => stream.state.clone(),
        };
        let inputs = stream.inputs.iter().map(|input| self.resumable(input));
        Ok(Stream::new(
            stream.step.clone(),
            inputs.collect::<Flow<Vec<_>>>()?,
            state,
        ))
    }

    /// `Clone::clone`, for a value that may hold iterators.
    pub(super) fn duplicate(&mut self, value: &Value) -> Flow<Value> {
        match value {
            Value::Iterator(stream) => self.duplicate_stream(stream).map(Value::Iterator),
            Value::Aggregate(ty, parts) if !ty.is_storable() => {
                let parts = parts.iter().map(|part| self.duplicate(part));
                Ok(Value::Aggregate(ty.clone(), parts.collect::<Flow<_>>()?))
            }
            _ => self.copy(&Place::Value(value.clone())),
        }
    }

    fn duplicate_stream(&mut self, stream: &Stream) -> Flow<Rc<Stream>> {
        let mut copy = stream.clone();
        if let Step::FromFn(function) | Step::Successors(function) | Step::Adapted(_, function) =
            &mut copy.step
        {
            *function = self.duplicate(function)?;
        }
        for input in &mut copy.inputs {
            *input = self.duplicate_stream(input)?;
        }
        if let Some(state) = &mut copy.state {
            self.refuse_own_clone("clone", &self.type_at(state))?;
            let value = self.read(state)?;
            let value = self.duplicate(&value)?;
            *state = self.variable("iterator", value)?;
        }
        Ok(Rc::new(copy))
    }

    /// Runs `body` for each item. `jump` is how the source names the loop, if it does.
    pub(super) fn drive(&mut self, stream: &Stream, jump: Option<Jump>, body: &mut Body) -> Flow<()> {
        if let Some(sequence) = stream.as_sequence() {
            return self.for_each(&sequence, jump, body);
        }
        let inputs = &stream.inputs;
        match &stream.step {
            Step::Adapted(adaptor, operand) => self.drive_adapted(stream, *adaptor, operand, jump, body),
            Step::Optional(is_some, item) if stream.state.is_none() => self.region(jump, |this, done| {
                this.when(*is_some, |this| body(this, item.clone(), done))
            }),
            Step::Zip => self.drive(&inputs[0], jump, &mut |this, first, done| {
                let second = this.pull_item(&inputs[1], done)?;
                body(this, this.tuple(vec![first, second]), done)
            }),
            Step::ZipBySecond => self.drive(&inputs[1], jump, &mut |this, second, done| {
                let first = this.pull_item(&inputs[0], done)?;
                body(this, this.tuple(vec![first, second]), done)
            }),
            Step::Chain => self.region(jump, |this, done| {
                let may_have_more = this.read_scalar(stream.state())?;
                this.when(may_have_more, |this| {
                    this.drive(&inputs[0], None, &mut |this, item, _| body(this, item, done))
                })?;
                this.drive(&inputs[1], None, &mut |this, item, _| body(this, item, done))
            }),
            Step::Flatten => self.region(jump, |this, done| {
                this.drive(&inputs[0], None, &mut |this, inner, _| {
                    let inner = this.stream(Place::Value(inner), None)?;
                    this.drive(&inner, None, &mut |this, item, _| body(this, item, done))
                })
            }),
            _ => {
                let round = |this: &mut Self, done, _: &[ir::Value]| {
                    this.region(None, |this, next| {
                        let item = this.pull(stream, Exits { next, done })?;
                        body(this, item, done)
                    })?;
                    Ok(Vec::new())
                };
                self.repeat(jump, &[], round).map(drop)
            }
        }
    }

    fn drive_adapted(
        &mut self,
        stream: &Stream,
        adaptor: Adaptor,
        operand: &Value,
        jump: Option<Jump>,
        body: &mut Body,
    ) -> Flow<()> {
        let is_open = self.is_open(stream, adaptor)?;
        self.when(is_open, |this| {
            this.drive(&stream.inputs[0], jump, &mut |this, item, done| {
                this.region(None, |this, next| {
                    let item = this.adapt(stream, adaptor, operand, item, Exits { next, done })?;
                    body(this, item, done)
                })?;
                // The host does not ask the input for an item past the last.
                if adaptor == Adaptor::Take {
                    let is_open = this.is_open(stream, adaptor)?;
                    this.leave_unless(is_open, done)?;
                }
                Ok(())
            })
        })
    }

    /// The next item, or a jump to `done`.
    pub(super) fn pull_item(&mut self, stream: &Stream, done: Jump) -> Flow<Value> {
        if !stream.may_skip() {
            return self.pull(stream, Exits { next: done, done });
        }
        self.repeat(None, &[], |this, found, _| {
            this.scope(None, |this, next| {
                let item = this.pull(stream, Exits { next, done })?;
                this.leave(found, item)
            })?;
            Ok(Vec::new())
        })
    }

    fn pull(&mut self, stream: &Stream, exits: Exits) -> Flow<Value> {
        let (inputs, done) = (&stream.inputs, exits.done);
        match &stream.step {
            Step::Counted(sequence) => {
                let (position, length) = (self.read_scalar(stream.state())?, self.cursor_length(sequence));
                let is_inside = self.builder.lt(position, length);
                self.leave_unless(is_inside, done)?;
                self.count_one(stream.state(), BinaryOp::Add)?;
                self.item(sequence, position)
            }
            Step::Optional(_, item) => {
                let is_left = self.read_scalar(stream.state())?;
                self.leave_unless(is_left, done)?;
                self.clear(stream.state()).map(|()| item.clone())
            }
            Step::Slice(borrow) => {
                let (rest, one) = (self.follow(stream.state())?, self.builder.constant(1_u32));
                let (length, zero) = (self.length(&rest)?, self.builder.zero(Scalar::U32));
                let has_more = self.builder.ne(length, zero);
                self.leave_unless(has_more, done)?;
                let (first, rest) = (self.element(&rest, zero)?, self.slice(&rest, one, None)?);
                self.write(stream.state(), Value::reference(*borrow, rest))?;
                Ok(Value::reference(*borrow, first))
            }
            Step::Range => self.pull_from_range(stream.state(), done),
            Step::Own(next) => {
                let receiver = Value::reference(Borrow::Mutable, stream.state().clone());
                let option = self.call_quoted(*next, vec![receiver])?;
                self.some_or_leave(&option, done)
            }
            Step::FromFn(next) => {
                let option = self.call(next, Vec::new())?;
                self.some_or_leave(&option, done)
            }
            Step::Repeat(item) => Ok(item.clone()),
            Step::Successors(successor) => {
                let option = self.read(stream.state())?;
                let item = self.some_or_leave(&option, done)?;
                let next = self.call(successor, vec![item.clone().borrowed()])?;
                self.write(stream.state(), next).map(|()| item)
            }
            Step::Lent => self.pull(&inputs[0], exits),
            Step::Zip => {
                let items = vec![self.pull(&inputs[0], exits)?, self.pull_item(&inputs[1], done)?];
                Ok(self.tuple(items))
            }
            Step::Chain => self.scope(None, |this, found| {
                this.region(None, |this, ended| {
                    let may_have_more = this.read_scalar(stream.state())?;
                    this.leave_unless(may_have_more, ended)?;
                    let item = this.pull(&inputs[0], Exits { done: ended, ..exits })?;
                    this.leave(found, item).map(drop)
                })?;
                this.clear(stream.state())?;
                this.pull(&inputs[1], exits)
            }),
            Step::Flatten | Step::ZipBySecond => self.fail(NESTED),
            Step::Adapted(adaptor, operand) => {
                let is_open = self.is_open(stream, *adaptor)?;
                self.leave_unless(is_open, done)?;
                let item = self.pull(&inputs[0], exits)?;
                self.adapt(stream, *adaptor, operand, item, exits)
            }
        }
    }

    fn pull_from_range(&mut self, range: &Place, done: Jump) -> Flow<Value> {
        let value = self.read(range)?;
        let (start, end, is_inclusive) = self.range_parts(&value)?;
        let start = start.expect("a range without a start is no iterator");
        let has_more = self.is_between(start, None, end, is_inclusive);
        self.leave_unless(has_more, done)?;
        let b = &mut self.builder;
        let mut bounds = [Some(b.binary_with(BinaryOp::Add, start, 1)), end];
        if let (Some(end), true) = (end, is_inclusive) {
            // The end may be the type's last number, so `1..=0` stands for a range that is used up.
            let (is_last, one, zero) = (
                b.eq(start, end),
                b.constant_like(end, 1.0),
                b.constant_like(end, 0.0),
            );
            bounds = [
                bounds[0].map(|next| b.select(is_last, one, next)),
                Some(b.select(is_last, zero, end)),
            ];
        }
        let rest = self.unflatten(
            &self.type_of(&value),
            &Vec::from_iter(bounds.into_iter().flatten()),
        )?;
        self.write(range, rest).map(|()| Value::Scalar(start))
    }

    /// Whether an adaptor asks its input for another item.
    fn is_open(&mut self, stream: &Stream, adaptor: Adaptor) -> Flow<ir::Value> {
        if !matches!(adaptor, Adaptor::Take | Adaptor::TakeWhile) {
            return Ok(self.builder.constant(true));
        }
        let state = self.read_scalar(stream.state())?;
        Ok(self.builder.convert(state, Scalar::Bool))
    }

    fn adapt(
        &mut self,
        stream: &Stream,
        adaptor: Adaptor,
        operand: &Value,
        item: Value,
        exits: Exits,
    ) -> Flow<Value> {
        match adaptor {
            Adaptor::Map => return self.call(operand, vec![item]),
            Adaptor::Copied => {
                let target = self.follow(&Place::Value(item))?;
                return self.read(&target);
            }
            Adaptor::FilterMap | Adaptor::MapWhile | Adaptor::Scan => {
                let state = stream
                    .state
                    .clone()
                    .map(|state| Value::reference(Borrow::Mutable, state));
                let option = self.call(operand, state.into_iter().chain([item]).collect())?;
                let exit = if adaptor == Adaptor::FilterMap {
                    exits.next
                } else {
                    exits.done
                };
                return self.some_or_leave(&option, exit);
            }
            Adaptor::Enumerate => {
                let number = self.read(stream.state())?;
                self.count_one(stream.state(), BinaryOp::Add)?;
                return Ok(self.tuple(vec![number, item]));
            }
            Adaptor::Inspect => drop(self.call(operand, vec![item.clone().borrowed()])?),
            Adaptor::Filter => {
                let keeps = self.holds(operand, item.clone().borrowed())?;
                self.leave_unless(keeps, exits.next)?;
            }
            Adaptor::TakeWhile => {
                let keeps = self.holds(operand, item.clone().borrowed())?;
                self.write(stream.state(), Value::Scalar(keeps))?;
                self.leave_unless(keeps, exits.done)?;
            }
            Adaptor::SkipWhile => {
                let is_skipping = self.read_scalar(stream.state())?;
                self.when(is_skipping, |this| {
                    let skips = this.holds(operand, item.clone().borrowed())?;
                    this.when(skips, |this| this.leave(exits.next, unit()).map(drop))?;
                    this.clear(stream.state())
                })?;
            }
            Adaptor::Take => self.count_one(stream.state(), BinaryOp::Sub)?,
            Adaptor::Skip | Adaptor::StepBy => {
                let left = self.read_scalar(stream.state())?;
                let skips = self.builder.convert(left, Scalar::Bool);
                self.when(skips, |this| {
                    this.count_one(stream.state(), BinaryOp::Sub)?;
                    this.leave(exits.next, unit()).map(drop)
                })?;
                if adaptor == Adaptor::StepBy {
                    self.write(stream.state(), operand.clone())?;
                    self.count_one(stream.state(), BinaryOp::Sub)?;
                }
            }
        }
        Ok(item)
    }

    /// A length that a position can count up to.
    fn cursor_length(&mut self, sequence: &Sequence) -> ir::Value {
        match sequence.has_one_more {
            Some(_) => self.wide_length(sequence).0,
            None => sequence.length,
        }
    }

    fn some_or_leave(&mut self, option: &Value, exit: Jump) -> Flow<Value> {
        let (is_some, item) = self.unwrapped(option)?;
        self.leave_unless(is_some, exit).map(|()| item)
    }

    /// Adds or subtracts one.
    fn count_one(&mut self, counter: &Place, op: BinaryOp) -> Flow<()> {
        let old = self.read_scalar(counter)?;
        let new = self.builder.binary_with(op, old, 1);
        self.write(counter, Value::Scalar(new))
    }

    fn clear(&mut self, flag: &Place) -> Flow<()> {
        let never = self.builder.constant(false);
        self.write(flag, Value::Scalar(never))
    }
}

//! Proves the guards of a counted loop once, before it starts.
//!
//! An index that changes by the same amount in every iteration is in range throughout if it is in the first
//! and in the last. A copy of the loop that runs only then needs no such guards. It also knows that those
//! indices do not wrap, so their constant parts can move into the offsets of the addresses.

use rustc_hash::FxHashMap;

use super::copier::first_two_values;
use crate::analysis::Coefficient::Known;
use crate::analysis::{Counter, Definitions, Expression, Loop, Recurrences, Sum};
use crate::{Access, BinaryOp, Bounds, Builder, CompareOp, Kernel, Op, Scalar, Value};

/// An index is proved to be below this as well, so that it is still an `i32` less any [`NEAR`] constant.
const SMALL: u32 = 1 << 30;
const NEAR: i64 = 1 << 20;

/// A 64-bit index is proved to be below this, and its step to be [`SMALL`], so that no sum of them wraps.
const WIDE_LIMIT: u64 = 1 << 62;

/// A part of a guard: `index < length`.
#[derive(Clone, Copy)]
struct Bound {
    holds: Value,
    index: Value,
    length: Value,
    /// The index is `base + offset`, with a [`NEAR`] offset.
    base: Value,
    offset: i64,
}

/// The guards of a loop that can be proved ahead of it.
pub(super) struct LoopGuards<'a> {
    repeated: Loop<'a>,
    definitions: &'a Definitions,
    recurrences: Recurrences,
    bounds: Vec<Bound>,
    /// Tests that an index is not negative, as Rust makes of a signed one.
    sign_tests: Vec<Value>,
    /// For each index that steps by a constant, its variable part in the first of the unrolled iterations.
    bases: FxHashMap<Value, Value>,
}

impl<'a> LoopGuards<'a> {
    pub fn of(kernel: &Kernel, definitions: &'a Definitions, repeated: Loop<'a>) -> Self {
        let mut found = Self {
            repeated,
            definitions,
            recurrences: Recurrences::of(kernel, repeated),
            bounds: Vec::new(),
            sign_tests: Vec::new(),
            bases: FxHashMap::default(),
        };
        repeated.body.walk(&mut |instruction| {
            if let Some(Bounds::Guarded(guard)) = instruction.op.access().map(|access| access.bounds) {
                found.add(kernel, guard, 4);
            }
        });
        repeated.body.walk(&mut |instruction| {
            if let Op::Compare(CompareOp::Le, zero, number) = instruction.op
                && kernel.constant_of(zero) == Some(0i32.into())
                && found
                    .bounds
                    .iter()
                    .any(|it| definitions.get(it.index) == Some(&Expression::Convert(number)))
            {
                found.sign_tests.push(instruction.results[0]);
            }
        });
        found
    }

    fn add(&mut self, kernel: &Kernel, holds: Value, depth: u32) {
        match self.definitions.get(holds) {
            _ if self.recurrences.is_invariant(holds) || self.proves(holds) => {}
            Some(&Expression::Binary(BinaryOp::And, a, b)) if depth > 0 => {
                self.add(kernel, a, depth - 1);
                self.add(kernel, b, depth - 1);
            }
            Some(&Expression::Compare(CompareOp::Lt, index, length))
                if kernel.type_of(index).is_unsigned()
                    && self.recurrences.step(index).is_some()
                    && self.recurrences.is_invariant(length) =>
            {
                let (base, offset) = self.without_offset(kernel, index);
                self.bounds.push(Bound {
                    holds,
                    index,
                    length,
                    base,
                    offset,
                });
            }
            _ => {}
        }
    }

    fn without_offset(&self, kernel: &Kernel, index: Value) -> (Value, i64) {
        let ty = kernel.type_of(index);
        let is_alike =
            |value| kernel.type_of(value).is_integer() && kernel.type_of(value).size() == ty.size();
        let unconverted = |value| match self.definitions.get(value) {
            Some(&Expression::Convert(original)) if is_alike(original) => original,
            _ => value,
        };
        if let Some(&Expression::Binary(BinaryOp::Add, base, addend)) =
            self.definitions.get(unconverted(index))
            && let Some(offset) = kernel
                .constant_of(addend)
                .map(|it| it.convert(ty.signed()).as_integer() as i64)
            && (-NEAR..=NEAR).contains(&offset)
        {
            return (unconverted(base), offset);
        }
        (unconverted(index), 0)
    }

    /// Whether `bound` follows from those on a lesser and a greater index.
    fn is_between_others(&self, bound: &Bound) -> bool {
        let neighbours = self
            .bounds
            .iter()
            .filter(|it| (it.base, it.length) == (bound.base, bound.length));
        neighbours.clone().any(|it| it.offset < bound.offset)
            && neighbours.clone().any(|it| it.offset > bound.offset)
    }

    pub fn is_empty(&self) -> bool {
        self.bounds.is_empty()
    }

    /// Whether `condition` is among those that [`all_hold`](Self::all_hold) tests.
    pub fn proves(&self, condition: Value) -> bool {
        self.bounds.iter().any(|bound| bound.holds == condition) || self.sign_tests.contains(&condition)
    }

    /// Appends, ahead of the loop, the test that every bound holds in every iteration that `counter` allows.
    pub fn all_hold(&self, b: &mut Builder, counter: Counter, start: Value) -> Value {
        let span = b.sub(counter.end, start);
        let span = b.convert(span, Scalar::U32);
        let span = b.binary_with(BinaryOp::Sub, span, u32::from(!counter.includes_end));
        let steps = b.binary_with(BinaryOp::Div, span, counter.step);
        let steps = b.convert(steps, Scalar::I64);

        let wanted: Vec<_> = self
            .bounds
            .iter()
            .flat_map(|bound| [bound.index, bound.length])
            .collect();
        let [first, second] = first_two_values(b, self.repeated, &self.recurrences, &wanted);
        let mut all = b.constant(true);
        for (place, bound) in self.bounds.iter().enumerate() {
            if self.is_between_others(bound) {
                continue;
            }
            let (first, second, length) = (first[2 * place], second[2 * place], first[2 * place + 1]);
            let ty = b.type_of(first);
            let step = match self.recurrences.step(bound.index) {
                Some(Known(step)) => b.constant(step),
                _ => b.sub(second, first),
            };
            let step = b.convert(step, ty.signed());
            let [step, wide_first] = [step, first].map(|number| b.convert(number, Scalar::I64));
            if ty == Scalar::U64 {
                let [least, most] = [-1, 1].map(|sign| b.constant(sign * i64::from(SMALL)));
                for is_small in [b.le(least, step), b.le(step, most)] {
                    all = b.and(all, is_small);
                }
            }
            let last = b.fma(step, steps, wide_first);
            let greatest = if ty == Scalar::U64 {
                WIDE_LIMIT
            } else {
                SMALL.into()
            };
            let length = b.binary_with(BinaryOp::Min, length, greatest);
            let [last, wide_length] = [last, length].map(|number| b.convert(number, Scalar::U64));
            for is_below in [b.lt(first, length), b.lt(last, wide_length)] {
                all = b.and(all, is_below);
            }
        }
        all
    }

    /// The parts of an access's index, if that is proved.
    pub fn parts_of(&self, kernel: &Kernel, access: &Access) -> Option<(Value, Sum)> {
        let &[term] = &access.address.terms[..] else {
            return None;
        };
        let is_proved = self.bounds.iter().any(|bound| bound.index == term.index);
        (is_proved && kernel.type_of(term.index).is_word())
            .then(|| (term.index, Sum::of(kernel, self.definitions, term.index)))
    }

    /// Moves the constant part of an index to the offset, in the copy of an access for the unrolled `iteration`.
    /// `sum` has that iteration's values of what the original `index` is made of.
    pub fn readdress(
        &mut self,
        b: &mut Builder,
        access: &mut Access,
        (index, sum): (Value, Sum),
        iteration: i64,
    ) {
        let mut constant = i64::from(sum.constant);
        let mut base = Sum::total(b, &sum.addends, Scalar::I32);
        if let Some(Known(step)) = self.recurrences.step(index)
            && (-NEAR..=NEAR).contains(&step)
        {
            base = *self.bases.entry(index).or_insert(base);
            constant += iteration * step;
        }
        if constant.abs() <= NEAR {
            access.address.offset += constant * i64::from(access.address.terms[0].stride);
            access.address.terms[0].index = base;
        }
    }
}

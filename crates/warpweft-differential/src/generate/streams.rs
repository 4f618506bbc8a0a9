//! Memory that threads go through in order: counted loops that load, and whole structs at the thread's index.

use warpweft_ir::{Address, Axis, BinaryOp, Builder, Constant, Input, ResourceId, Scalar, Value, Values};

use super::launch::Shape;
use super::{Features, Generator, Spread};
use crate::Buffer;
use crate::random::Random;

const SAMPLE_COUNT: u32 = 2048;

/// Numbers that are never written, and tame enough for a long sum of them to mean something.
#[derive(Clone, Copy)]
pub(super) struct Samples {
    pub resource: ResourceId,
    pub ty: Scalar,
}

impl Samples {
    pub fn declare(
        builder: &mut Builder,
        random: &mut Random,
        features: &Features,
        buffers: &mut Vec<Buffer>,
    ) -> Self {
        let ty = random.pick(&features.types).widened();
        let count = match random.one_in(4) {
            true => random.below(SAMPLE_COUNT / 8),
            false => SAMPLE_COUNT,
        };
        let mut bytes = Vec::new();
        for _ in 0..count {
            let sample = match ty.is_float() {
                true => Constant::from_f64(ty, f64::from(random.bits() as i32) / 1e9),
                false => Constant::from_bits(ty, random.bits()),
            };
            bytes.extend(&sample.bits.to_le_bytes()[..ty.size() as usize]);
        }
        buffers.push(Buffer::of(bytes));
        Self {
            resource: builder.buffer("samples", false, ty.size()),
            ty,
        }
    }
}

/// A struct for each thread.
#[derive(Clone)]
pub(super) struct Structs {
    /// Never written.
    source: ResourceId,
    target: ResourceId,
    fields: Vec<Field>,
    size: u32,
}

#[derive(Clone, Copy)]
struct Field {
    offset: u32,
    ty: Scalar,
    count: u32,
}

impl Structs {
    pub fn declare(
        builder: &mut Builder,
        random: &mut Random,
        shape: &Shape,
        features: &Features,
        buffers: &mut Vec<Buffer>,
    ) -> Self {
        let mut types = features.types.clone();
        if !random.one_in(4) {
            types.retain(|ty| ty.size() == 4);
        }
        let (mut fields, mut end, mut align) = (Vec::new(), 0u32, 4);
        for _ in 0..random.within(2..=6) {
            let (ty, count) = (random.pick(&types), random.pick(&[1, 1, 1, 2, 3, 3, 4]));
            let padding = if random.one_in(10) { 4 } else { 0 };
            let offset = (end + padding).next_multiple_of(ty.size());
            fields.push(Field { offset, ty, count });
            (end, align) = (offset + ty.size() * count, align.max(ty.size()));
        }
        let size = end.next_multiple_of(align);
        buffers.extend([(); 2].map(|()| random.buffer(size, shape.thread_count())));
        Self {
            source: builder.buffer("source_structs", false, size),
            target: builder.buffer("structs", true, size),
            fields,
            size,
        }
    }
}

impl Generator<'_> {
    /// `for (i = start; i < end; i += step)` on `u32`s. `body` gets `i` and what it last gave, `initial` at first.
    pub(super) fn counted(
        &mut self,
        [start, end, step]: [Value; 3],
        initial: &[Value],
        body: impl FnOnce(&mut Self, Value, &[Value]) -> Values,
    ) -> Values {
        let first: Values = [start].into_iter().chain(initial.iter().copied()).collect();
        let (label, parameters) = self.builder.begin_loop(&first);
        let (counter, carried) = (parameters[0], &parameters[1..]);
        let goes_on = self.builder.lt(counter, end);
        self.builder.break_unless(goes_on, label, carried);
        let mut next = self.nested(|this| body(this, counter, carried));
        next.insert(0, self.builder.add(counter, step));
        self.builder.end_loop(&next)
    }

    /// A constant, or a number up to it that comes with the launch.
    pub(super) fn trip_count(&mut self, most: u32) -> Value {
        if self.random.one_in(2) {
            return self.builder.constant(self.random.within(1..=most));
        }
        let any = self.uniform(Scalar::U32);
        self.builder.binary_with(BinaryOp::Rem, any, most + 1)
    }

    /// The sample at `row * pitch + column`.
    pub(super) fn sample(&mut self, row: Value, pitch: u32, column: Value) -> Value {
        let (Samples { resource, ty }, pitch) = (self.samples, self.builder.constant(pitch));
        let index = self.builder.fma(row, pitch, column);
        let address = self
            .builder
            .element(&Address::start_of(resource), index, ty.size(), None);
        self.builder.load(&address, ty, 1)[0]
    }

    /// A loop that folds a row, a column or a stride of the samples into a variable.
    pub(super) fn sweep(&mut self) {
        let (thread, count) = (self.memory.thread, self.trip_count(40));
        let [zero, one, stride] =
            [0, 1, self.random.pick(&[2, 32, 100])].map(|n: u32| self.builder.constant(n));
        let range = match self.random.below(4) {
            0 => [thread, self.builder.mul(count, stride), stride],
            _ => [zero, count, one],
        };
        let initial = self.expression(self.samples.ty, Spread::Varying, 0);
        let total = self.counted(range, &[initial], |this, counter, total| {
            let load = |this: &mut Self| {
                let pitch = this.random.pick(&[1, 4, 7, 16]);
                match this.random.below(3) {
                    0 => this.sample(thread, pitch, counter),
                    1 => this.sample(counter, pitch, thread),
                    _ => this.sample(counter, pitch, zero),
                }
            };
            let first = load(this);
            this.visible
                .extend([(counter, Spread::Varying), (first, Spread::Varying)]);
            this.node(|this| match this.random.below(6) {
                0 => this.count_in_bins(),
                1 if !this.features.repeats => this.store(),
                _ => {}
            });
            let next = if this.random.one_in(2) {
                let second = load(this);
                this.builder.fma(first, second, total[0])
            } else {
                let op = this.random.pick(&[BinaryOp::Add, BinaryOp::Sub, BinaryOp::Max]);
                this.builder.binary(op, total[0], first)
            };
            Values::from_elem(next, 1)
        });
        self.visible.push((total[0], Spread::Varying));
        if self.features.repeats {
            let variable = self.random.pick(&self.memory.variables);
            let total = self.builder.convert(total[0], variable.ty);
            self.assign(&variable, total);
        } else {
            self.observe(total[0]);
        }
    }

    /// A row times a column, as in a matrix product, or a window that may be cut at an edge, as in a filter.
    pub(super) fn sweep_of_two_axes(&mut self) {
        let [x, y] = [Axis::X, Axis::Y].map(|axis| self.builder.input(Input::GlobalId(axis)));
        let [zero, one] = [0u32, 1].map(|n| self.builder.constant(n));
        let (count, initial) = (self.trip_count(40), self.builder.zero(self.samples.ty));
        let total = self.counted([zero, count, one], &[initial], |this, counter, total| {
            // Near an edge, the shift takes the first steps below zero.
            let shift = this.random.pick(&[0u32, 0, 1, 5]);
            let step = this.builder.binary_with(BinaryOp::Sub, counter, shift);
            let (pitch, is_window) = (this.random.pick(&[7, 16, 50]), this.random.one_in(3));
            let column = if is_window { this.builder.add(x, step) } else { x };
            if is_window {
                let width = this.builder.constant(pitch);
                let is_inside = this.builder.lt(column, width);
                this.builder.begin_if(is_inside);
            }
            let (left, right) = (this.sample(y, pitch, step), this.sample(step, pitch, column));
            let next = this.builder.fma(left, right, total[0]);
            if !is_window {
                return Values::from_elem(next, 1);
            }
            this.builder.begin_else(&[next]);
            this.builder.end_if(total)
        });
        self.visible.push((total[0], Spread::Varying));
        self.observe(total[0]);
    }

    /// Stores this thread's struct field after field: a new one, or one that it has loaded and changed.
    pub(super) fn store_struct(&mut self) {
        let Some(Structs {
            source,
            target,
            mut fields,
            size,
        }) = self.structs.clone()
        else {
            return;
        };
        let thread = self.memory.thread;
        let own = |builder: &mut Builder, resource| {
            builder.element(&Address::start_of(resource), thread, size, None)
        };
        let origin = self.random.pick(&[None, Some(source), Some(target)]);
        let origin = origin.map(|resource| own(&mut self.builder, resource));
        if self.random.one_in(4) {
            fields.reverse();
        }
        if self.random.one_in(6) {
            fields.remove(self.random.below(fields.len() as u32) as usize);
        }
        let mut contents = Vec::new();
        for &Field { offset, ty, count } in &fields {
            let mut values = match &origin {
                Some(origin) => self.builder.load(&origin.offset_by(offset), ty, count as usize),
                None => Values::from_elem(self.builder.zero(ty), count as usize),
            };
            for value in &mut values {
                if origin.is_none() || self.random.one_in(2) {
                    let change = self.expression(ty, Spread::Varying, 1);
                    *value = self.builder.add(*value, change);
                }
                *value = self.without_nan(*value);
            }
            contents.push(values);
        }
        let address = own(&mut self.builder, target);
        for (field, values) in fields.iter().zip(contents) {
            self.builder.store(&address.offset_by(field.offset), &values);
        }
    }
}

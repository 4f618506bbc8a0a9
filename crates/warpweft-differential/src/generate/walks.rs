//! Walks over memory that schedules rearrange: a traversal's stack, and a pointer with its neighbours.

use warpweft_ir::{Address, Axis, BinaryOp, Builder, CompareOp, Input, Scalar, SubgroupOp, Value, Values};

use super::{Generator, Spread};

impl Generator<'_> {
    /// Pushes and pops entries, and now and then reads or writes where no entry is.
    pub(super) fn stack(&mut self) {
        let (words, length) = (self.random.within(1..=3), self.random.pick(&[9, 12, 24, 40]));
        let stack = Address::start_of(self.builder.private("stack", 4 * words * length));
        let [zero, one] = [0u32, 1].map(|number| self.builder.constant(number));
        let (count, seed) = (
            self.trip_count(14),
            self.expression(Scalar::U32, Spread::Varying, 1),
        );
        let seed = self.builder.add(seed, self.memory.thread);
        let last = self.counted([zero, count, one], &[zero, seed], |this, _, carried| {
            let (mut top, mut hash) = (carried[0], carried[1]);
            for _ in 0..this.random.within(2..=4) {
                let b = &mut this.builder;
                hash = b.binary_with(BinaryOp::Mul, hash, 2_654_435_761u32);
                let (turn, jump) = (
                    b.binary_with(BinaryOp::Shr, hash, 31),
                    b.binary_with(BinaryOp::Shr, hash, 29),
                );
                let (happens, (pushes, strays)) = (
                    b.convert(turn, Scalar::Bool),
                    (this.random.one_in(2), this.random.one_in(4)),
                );
                let next = b.binary_with(if pushes { BinaryOp::Add } else { BinaryOp::Sub }, top, 1u32);
                let index = if strays {
                    b.add(top, jump)
                } else if pushes {
                    top
                } else {
                    next
                };
                let entry = b.element(&stack, index, 4 * words, Some(length));
                let fields = 0..if this.random.one_in(4) { 1 } else { words };
                let seen: Values = (fields.clone().filter(|_| !pushes))
                    .map(|field| b.load(&entry.offset_by(4 * field), Scalar::U32, 1)[0])
                    .collect();
                if this.random.one_in(3) {
                    b.store(&entry, &[top]);
                }
                let wipes = this.random.one_in(2);
                let step = |b: &mut Builder| {
                    fields
                        .filter(|_| pushes || wipes)
                        .for_each(|field| b.store(&entry.offset_by(4 * field), &[hash]));
                    [next, seen.iter().fold(hash, |hash, &word| b.xor(hash, word))][..].into()
                };
                let results = b.branch(happens, step, |_| [top, hash][..].into());
                (top, hash) = (results[0], b.binary_with(BinaryOp::Add, results[1], 1u32));
            }
            [top, hash][..].into()
        });
        self.observe(last[1]);
    }

    /// `pointer[i]`, `pointer[i + 1]` and so on, of any width. The pointer, the counter or both may be far out of range.
    pub(super) fn pointer_walk(&mut self) {
        let ty = self.random.pick(&[
            Scalar::U8,
            Scalar::I8,
            Scalar::U16,
            Scalar::I16,
            Scalar::U32,
            Scalar::U32,
        ]);
        let pitch = self.random.pick(&[1u32, 3, 4, 8, 16, 32]);
        let row = self.builder.binary_with(BinaryOp::Mul, self.memory.thread, pitch);
        let first = self
            .random
            .pick(&[0u32, 0, 0, 4, 7, u32::MAX - 15, i32::MAX as u32 - 7]);
        let back = self.random.pick(&[0, 0, 8, 64, first]);
        let row = self.builder.binary_with(BinaryOp::Sub, row, back);
        let row = self.signed_or_not(row);
        let pointer = self
            .builder
            .element(&Address::start_of(self.samples.resource), row, ty.size(), None);

        let (start, count) = (self.builder.constant(first), self.trip_count(15));
        let (end, step) = (
            self.builder.add(start, count),
            self.builder.constant(self.random.pick(&[1u32, 1, 1, 4])),
        );
        let end = self.builder.binary_with(BinaryOp::Min, end, u32::MAX - 4);
        let total = self.counted([start, end, step], &[count], |this, counter, total| {
            let (mut total, is_signed) = (total[0], this.random.one_in(2));
            for further in 0..this.random.pick(&[1u32, 1, 2, 4, 5]) {
                let index = this.builder.binary_with(BinaryOp::Add, counter, further);
                let index = this
                    .builder
                    .convert(index, if is_signed { Scalar::I32 } else { Scalar::U32 });
                let address = this.builder.element(&pointer, index, ty.size(), None);
                let loaded = this.builder.load(&address, ty, 1)[0];
                let (loaded, factor) = (
                    this.builder.convert(loaded, Scalar::U32),
                    this.builder.constant(31u32),
                );
                total = this.builder.fma(total, factor, loaded);
            }
            Values::from_elem(total, 1)
        });
        self.observe(total[0]);
    }

    /// A pointer that its loop advances, with loads that only some iterations make, and stores that later ones read.
    pub(super) fn advancing_pointer(&mut self) {
        use BinaryOp::{Add, And, Mul};
        let ty = self.random.pick(&[Scalar::U8, Scalar::U16, Scalar::U32]);
        let pointer = self.random.pick(&[Scalar::I64, Scalar::I64, Scalar::U32]);
        let row = self
            .builder
            .binary_with(Mul, self.memory.thread, self.random.pick(&[1u32, 4, 16]));
        let row = self.builder.convert(row, pointer);
        let start =
            self.builder
                .binary_with(Add, row, self.random.pick(&[0, 0, 0, 1800, -2, -8, 1i64 << 32]));
        let mut stride =
            self.builder.constant(
                self.random
                    .pick(&[1, 1, 4, 4, 512, -4, 1 << 32, 1 << 62, i64::MIN]),
            );
        if self.random.one_in(3) {
            let factor = self.small(Scalar::I64, Spread::Uniform, 3);
            stride = self.builder.mul(stride, factor);
        }
        let stride = self.builder.convert(stride, pointer);
        let ring = Address::start_of(self.builder.private("ring", 4 * 16));
        let ([zero, one], mut count) = (
            [0u32, 1].map(|number| self.builder.constant(number)),
            self.trip_count(20),
        );
        // A short loop would be unrolled whole.
        count = self
            .builder
            .binary_with(Add, count, self.random.pick(&[0u32, 70, 70]));
        let sums_lanes = self.features.subgroups && !self.random.one_in(4);
        if sums_lanes && !self.random.one_in(3) {
            let more = self.perhaps_of_subgroup();
            count = self.builder.add(count, more);
        }

        let last = self.counted([zero, count, one], &[start, count], |this, counter, carried| {
            let (b, random) = (&mut this.builder, &mut this.random);
            let (samples, thread) = (Address::start_of(this.samples.resource), this.memory.thread);
            let take = |b: &mut Builder, total, further: i64| {
                let index = b.binary_with(Add, carried[0], further);
                let address = b.element(&samples, index, ty.size(), None);
                let (loaded, factor) = (b.load(&address, ty, 1)[0], b.constant(31u32));
                let loaded = b.convert(loaded, Scalar::U32);
                b.fma(total, factor, loaded)
            };
            let slot = |b: &mut Builder, distance: u32| {
                let index = b.binary_with(Add, counter, distance);
                let index = b.binary_with(And, index, 15);
                b.element(&ring, index, 4, Some(16))
            };
            let mut total = carried[1];
            if random.one_in(3) {
                let steps = [Add, Mul, Add, Mul, Add].into_iter();
                let edge = steps.fold(counter, |value, op| {
                    b.binary(op, value, random.pick(&[thread, count]))
                });
                total = b.xor(total, edge);
            }
            if random.one_in(2) {
                let own = slot(b, 0);
                let earlier = b.load(&own, Scalar::U32, 1)[0];
                total = b.xor(total, earlier);
            }
            let (loads, is_nested) = (random.within(0..=4), random.one_in(2));
            let rest = |b: &mut Builder| {
                let total = (0..loads.into()).fold(total, |total, further| take(b, total, further));
                if !is_nested {
                    return Values::from_elem(total, 1);
                }
                let bit = b.binary_with(And, total, 4);
                let is_set = b.convert(bit, Scalar::Bool);
                let keep = |b: &mut Builder| {
                    let (next, total) = (slot(b, 1), take(b, total, 5));
                    b.store(&next, &[total]);
                    Values::from_elem(total, 1)
                };
                b.branch(is_set, keep, |_| {
                    Values::from_elem(if loads % 2 == 0 { total } else { carried[1] }, 1)
                })
            };
            let place = b.binary_with(And, thread, 15);
            let is_skipped = match random.below(3) {
                0 => b.constant(false),
                1 => b.eq(place, counter),
                _ => b.lt(place, counter),
            };
            let mut total = b.branch(is_skipped, |_| Values::from_elem(carried[1], 1), rest)[0];
            if sums_lanes {
                let sum = b.subgroup(SubgroupOp::Reduce(Add), total);
                total = b.xor(total, sum);
            }
            [b.add(carried[0], stride), total][..].into()
        });
        self.observe(last[1]);
    }

    /// A small number that the lanes of a subgroup share, or very nearly.
    fn perhaps_of_subgroup(&mut self) -> Value {
        let ids = [
            Input::LocalIndex,
            Input::LocalId(Axis::X),
            Input::LocalId(Axis::Y),
            Input::GlobalId(Axis::X),
        ];
        let (b, random) = (&mut self.builder, &mut self.random);
        let id = b.input(random.pick(&ids));
        let moved = b.binary_with(BinaryOp::Add, id, random.pick(&[0u32, 0, 16, 32]));
        let shifted = b.binary_with(BinaryOp::Shr, moved, random.pick(&[0u32, 4, 5, 5]));
        b.binary_with(BinaryOp::And, shifted, 7u32)
    }

    /// Whether some numbers are within a grid, or outside it.
    pub(super) fn range_test(&mut self) {
        let is_inside = self.random.one_in(2);
        let end = match self.random.one_in(2) {
            true => self
                .builder
                .constant(self.random.pick(&[-1, 0, 4, 5, 8, i32::MAX])),
            false => self.expression(Scalar::I32, Spread::Uniform, 1),
        };
        let (zero, mut whole) = (self.builder.constant(0i32), self.builder.constant(is_inside));
        for _ in 0..self.random.within(1..=3) {
            let small = self.small(Scalar::I32, Spread::Varying, 15);
            let number = self.builder.binary_with(BinaryOp::Sub, small, 3);
            let ty = self.random.pick(&[Scalar::I32, Scalar::I32, Scalar::U32]);
            let [converted, end] = [number, end].map(|value| self.builder.convert(value, ty));
            let op = self.random.pick(&[CompareOp::Lt, CompareOp::Lt, CompareOp::Le]);
            let (b, tests) = (&mut self.builder, self.random.pick(&[1, 2, 2]));
            for holds in [b.le(zero, number), b.compare(op, converted, end)]
                .into_iter()
                .take(tests)
            {
                let fails = b.not(holds);
                whole = if is_inside {
                    b.and(whole, holds)
                } else {
                    b.or(whole, fails)
                };
            }
        }
        self.observe(whole);
    }

    /// Neighbours of an index that may wrap, through a division or a mask.
    pub(super) fn neighbours(&mut self) {
        use BinaryOp::{Add, And, Div, Mul, Rem, Shl, Shr};
        let base = self
            .builder
            .binary_with(Mul, self.memory.thread, self.random.pick(&[1u32, 2, 4, 6, 8]));
        let base = self.builder.binary_with(
            Add,
            base,
            self.random.pick(&[0, 0, 2, u32::MAX - 2, u32::MAX - 7]),
        );
        let (op, number) = (
            self.random.pick(&[Add, Add, And, Div, Rem, Shl, Shr]),
            self.random.pick(&[1u32, 2, 3, 4, 12, 63]),
        );
        let mut total = self.builder.constant(0u32);
        for further in 0..self.random.within(2..=8) {
            let index = self.builder.binary_with(Add, base, further);
            let index = self.builder.binary_with(op, index, number);
            let address = self
                .builder
                .element(&Address::start_of(self.samples.resource), index, 4, None);
            let (loaded, factor) = (
                self.builder.load(&address, Scalar::U32, 1)[0],
                self.builder.constant(31u32),
            );
            total = self.builder.fma(total, factor, loaded);
        }
        self.observe(total);
    }

    fn signed_or_not(&mut self, word: Value) -> Value {
        self.builder
            .convert(word, self.random.pick(&[Scalar::I32, Scalar::U32]))
    }
}

//! Walks over memory that schedules rearrange: a traversal's stack, and a pointer with its neighbours.

use warpweft_ir::{Address, BinaryOp, Builder, Scalar, Value, Values};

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
                if this.random.one_in(5) {
                    b.store(&entry, &[top]);
                }
                let step = |b: &mut Builder| {
                    fields
                        .filter(|_| pushes)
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

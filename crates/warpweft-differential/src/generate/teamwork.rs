//! The shapes of kernels whose threads cooperate: rounds between barriers, and work for a few of the threads.

use warpweft_ir::{Axis, BinaryOp, CompareOp, Input, Scalar, Value};

use super::{Generator, Spread};

impl Generator<'_> {
    /// A loop of the whole group, in which each value is wanted only after the next barrier.
    pub(super) fn rounds(&mut self) {
        let any = self.uniform(Scalar::U32);
        let any = self.builder.convert(any, Scalar::U32);
        let extra = self.builder.binary_with(BinaryOp::And, any, 1);
        let (count, zero) = (
            self.builder.binary_with(BinaryOp::Add, extra, 2),
            self.builder.constant(0u32),
        );
        let ty = self.any_type();
        let mut held = self.expression(ty, Spread::Varying, 2);
        let (label, round) = self.builder.begin_loop(&[zero]);
        let goes_on = self.builder.lt(round[0], count);
        self.builder.break_unless(goes_on, label, &[]);
        self.nested(|this| {
            this.context.loop_depth += 1;
            this.visible.push((round[0], Spread::Uniform));
            for _ in 0..this.random.within(1..=3) {
                let earlier = std::mem::replace(&mut held, this.expression(ty, Spread::Varying, 2));
                this.observe(earlier);
                this.node(|this| match this.random.below(4) {
                    0 => this.statement(),
                    1 => this.conditional_exit(),
                    _ => {}
                });
                this.builder.barrier();
            }
            this.observe(held);
        });
        let next = self.builder.binary_with(BinaryOp::Add, round[0], 1);
        self.builder.end_loop(&[next]);
    }

    /// After a barrier, only the threads at some positions have something to do.
    pub(super) fn few_threads(&mut self) {
        self.builder.barrier();
        let id = self.builder.input(Input::GlobalId(Axis::X));
        let odd = self.builder.binary_with(BinaryOp::And, id, 1);
        let is_odd = self.builder.convert(odd, Scalar::Bool);
        let condition = self.by_position(is_odd);
        let is_else = self.random.one_in(3);
        self.builder.begin_if(condition);
        if is_else {
            self.builder.begin_else(&[]);
        }
        self.nested(|this| {
            this.context.has_diverged = true;
            let ty = this.any_type();
            let value = this.expression(ty, Spread::Varying, 2);
            this.observe(value);
        });
        if !is_else {
            self.builder.begin_else(&[]);
        }
        self.builder.end_if(&[]);
    }

    /// The same `bool`, which no compiler knows to be uniform. Bit 1 of a square is never set.
    pub(super) fn disguised(&mut self, condition: Value) -> Value {
        let index = self.builder.input(Input::LocalIndex);
        let square = self.builder.mul(index, index);
        let bit = self.builder.binary_with(BinaryOp::And, square, 2);
        let never = self.builder.convert(bit, Scalar::Bool);
        self.builder.xor(condition, never)
    }

    /// A test of the thread's place in its group, as a reduction has, and at times of `other` too.
    pub(super) fn by_position(&mut self, other: Value) -> Value {
        let axis = self.random.pick(&Axis::ALL);
        let input = self
            .random
            .pick(&[Input::LocalIndex, Input::LocalIndex, Input::LocalId(axis)]);
        let mut position = self.builder.input(input);
        if self.random.one_in(2) {
            use BinaryOp::{Add, And, Mul, Shr, Sub};
            let op = self.random.pick(&[Add, Sub, Mul, Shr, And]);
            position = self
                .builder
                .binary_with(op, position, self.random.pick(&[1, 2, 5, 40, 1u32 << 26]));
        }
        let edge = match self.random.below(4) {
            0 => self.builder.constant(0u32),
            1 => {
                let any = self.expression(Scalar::U32, Spread::Uniform, 1);
                self.builder
                    .binary_with(BinaryOp::Rem, any, self.shape.group_threads())
            }
            _ => self
                .builder
                .constant(self.random.below(self.shape.group_threads())),
        };
        let comparison = self
            .random
            .pick(&[CompareOp::Lt, CompareOp::Le, CompareOp::Eq, CompareOp::Ne]);
        let test = match self.random.one_in(3) {
            true => self.builder.compare(comparison, edge, position),
            false => self.builder.compare(comparison, position, edge),
        };
        match self.random.below(5) {
            0 => self.builder.and(test, other),
            1 => self.builder.or(test, other),
            _ => test,
        }
    }
}

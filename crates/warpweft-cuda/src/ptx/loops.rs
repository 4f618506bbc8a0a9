//! Loops that open with their test, which nearly all do.

use warpweft_ir::{BinaryOp, Block, CompareOp, Instruction, Kernel, Op, Scalar, Value};

use super::Writer;
use super::control::Place;
use super::operand::{Operand, typed};

/// The most instructions that unrolling may make of a loop.
const UNROLLED_SIZE: usize = 256;

/// A few such steps still fit in 32 bits.
const LARGEST_STEP: u64 = 1 << 24;

/// The most instructions that are written twice to move a loop's test to its bottom.
const ROTATION_LIMIT: usize = 32;
/// The most instructions that run in vain, in a loop's last iteration, to make one test of two.
const CHAINING_LIMIT: usize = 10;

/// A loop's first exit, if only a little arithmetic comes before it.
#[derive(Clone, Copy)]
pub(super) struct OpeningTest<'a> {
    before: &'a [Instruction],
    condition: Value,
    stays_if: bool,
    leaving: &'a Block,
    after: &'a [Instruction],
}

impl<'a> OpeningTest<'a> {
    pub fn of(body: &'a Block) -> Option<Self> {
        Self::among(&body.instructions, ROTATION_LIMIT).filter(|_| body.yields())
    }

    /// This test, and those right after it that leave in the same way, as the parts of `a && b` do.
    fn chain(&self) -> Vec<Self> {
        let next =
            |test: &Self| Self::among(test.after, CHAINING_LIMIT).filter(|next| next.leaving == self.leaving);
        std::iter::successors(Some(*self), next).take(4).collect()
    }

    fn among(instructions: &'a [Instruction], limit: usize) -> Option<Self> {
        let place = instructions
            .iter()
            .take(limit)
            .position(|instruction| !instruction.op.is_pure())?;
        let Op::If {
            condition,
            then,
            otherwise,
        } = &instructions[place].op
        else {
            return None;
        };
        let stays_if = then.yields();
        let (staying, leaving) = if stays_if {
            (then, otherwise)
        } else {
            (otherwise, then)
        };
        (*staying == Block::default() && !leaving.yields()).then_some(Self {
            before: &instructions[..place],
            condition: *condition,
            stays_if,
            leaving,
            after: &instructions[place + 1..],
        })
    }
}

/// A loop that raises a 32-bit counter by a constant step, up to a fixed end.
struct Count {
    counter: Value,
    step: u64,
    end: Value,
    includes_end: bool,
    /// How many iterations to run as one.
    copies: usize,
}

impl OpeningTest<'_> {
    /// Present if the loop is counted, short and straight, and loads: unrolled, its loads are in flight together.
    fn count(&self, kernel: &Kernel, body: &Block, parameters: &[Value]) -> Option<Count> {
        let definition = |value| {
            body.instructions
                .iter()
                .find(|instruction| instruction.results.contains(&value))
        };
        let (counter, end, includes_end) = match (&definition(self.condition)?.op, self.stays_if) {
            (&Op::Compare(CompareOp::Lt, counter, end), true)
            | (&Op::Compare(CompareOp::Le, end, counter), false) => (counter, end, false),
            (&Op::Compare(CompareOp::Le, counter, end), true)
            | (&Op::Compare(CompareOp::Lt, end, counter), false) => (counter, end, true),
            _ => return None,
        };
        let copies = [8, 4, 2]
            .into_iter()
            .find(|copies| copies * body.instructions.len() <= UNROLLED_SIZE)?;
        let next = body.exit.values()[parameters.iter().position(|&parameter| parameter == counter)?];
        let step = match definition(next)?.op {
            Op::Binary(BinaryOp::Add, from, step) if from == counter => kernel.constant_of(step)?.bits,
            _ => return None,
        };
        let is_counted = (1..=LARGEST_STEP).contains(&step)
            && matches!(kernel.type_of(counter), Scalar::I32 | Scalar::U32)
            && !parameters.contains(&end)
            && definition(end).is_none();
        let is_straight = self
            .after
            .iter()
            .all(|instruction| !instruction.op.is_region() && instruction.op != Op::Barrier);
        let loads = self
            .after
            .iter()
            .any(|instruction| matches!(instruction.op, Op::Load(_)));
        (is_counted && is_straight && loads).then_some(Count {
            counter,
            step,
            end,
            includes_end,
            copies,
        })
    }
}

impl<'a> Writer<'a> {
    /// Tests once before the loop and then at its bottom. That takes one branch an iteration instead of two, and
    /// is the form that the assembler unrolls.
    pub(super) fn rotated_loop(
        &mut self,
        test: &OpeningTest<'a>,
        body: &'a Block,
        parameters: &[Value],
        start: Place,
    ) {
        if let Some(count) = test.count(self.kernel, body, parameters) {
            self.unrolled_loop(test, &count, body, parameters);
        }
        let (tests, done) = (test.chain(), self.new_place());
        let stays = self.passes_all(&tests);
        emit!(self, "@!{stays} bra {done}");
        self.mark(start);
        self.instructions(tests[tests.len() - 1].after, false);
        self.exit(&body.exit, parameters);
        let stays = self.passes_all(&tests);
        emit!(self, "@{stays} bra {start}");
        self.mark(done);
        self.block(test.leaving, &[], false);
    }

    fn passes_all(&mut self, tests: &[OpeningTest<'a>]) -> Operand {
        let [stays, passes] = [(); 2].map(|()| self.temporary(Scalar::Bool));
        emit!(self, "mov.pred {stays}, %true");
        for test in tests {
            self.instructions(test.before, false);
            let (name, condition) = (
                if test.stays_if { "mov" } else { "not" },
                self.operand(test.condition),
            );
            emit!(self, "{name}.pred {passes}, {condition}");
            emit!(self, "and.pred {stays}, {stays}, {passes}");
        }
        stays
    }

    /// Runs iterations several at a time, without their tests, for as long as that many are left.
    fn unrolled_loop(
        &mut self,
        test: &OpeningTest<'a>,
        count: &Count,
        body: &'a Block,
        parameters: &[Value],
    ) {
        let (again, rest) = (self.new_place(), self.new_place());
        let has_enough = self.has_enough_left(count);
        emit!(self, "@!{has_enough} bra {rest}");
        self.mark(again);
        for _ in 0..count.copies {
            self.instructions(test.before, false);
            self.instructions(test.after, false);
            self.exit(&body.exit, parameters);
        }
        let has_enough = self.has_enough_left(count);
        emit!(self, "@{has_enough} bra {again}");
        self.mark(rest);
    }

    /// Whether the test would pass for each of the next `copies` iterations.
    fn has_enough_left(&mut self, count: &Count) -> Operand {
        let (left, has_enough) = (self.temporary(Scalar::U32), self.temporary(Scalar::Bool));
        let (counter, end) = (self.operand(count.counter), self.operand(count.end));
        let ty = typed(self.kernel.type_of(count.counter));
        let needed = (count.copies as u64 - 1) * count.step + u64::from(!count.includes_end);
        emit!(self, "setp.lt.{ty} {has_enough}, {counter}, {end}");
        emit!(self, "sub.u32 {left}, {end}, {counter}");
        emit!(
            self,
            "setp.ge.and.u32 {has_enough}, {left}, {needed}, {has_enough}"
        );
        has_enough
    }
}

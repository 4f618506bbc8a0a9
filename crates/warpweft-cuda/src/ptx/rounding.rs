//! Correctly rounded `f32` divisions and square roots that stand side by side, as for a vector or for merged threads.
//!
//! The assembler gives each a branch of its own, to slow code for operands near the ends of the range. Here they share
//! one, so that their steps overlap, and quotients with one divisor share its reciprocal. The steps are the assembler's.

use warpweft_ir::{BinaryOp, Instruction, MathMode, Op, Scalar, UnaryOp, Value};

use super::Writer;
use super::operand::Operand;

/// The assembler has taken these same steps on every architecture from this one on.
const OLDEST: u32 = 75;

/// More would need too many registers.
const LONGEST_RUN: usize = 8;

/// From here on a remainder is exact, and no step meets a subnormal number.
const LEAST_EXPONENT: i32 = -100;

impl Writer<'_> {
    /// Writes the first few instructions together if they are such operations, and returns how many.
    pub(super) fn rounded_run(&mut self, instructions: &[Instruction]) -> Option<usize> {
        let is_independent = |(position, instruction): &(usize, &Instruction)| {
            let is_ready = |operand| {
                instructions[..*position]
                    .iter()
                    .all(|it| it.results[0] != operand)
            };
            self.is_rounded_in_steps(instruction) && instruction.op.all_operands(is_ready)
        };
        let length = instructions
            .iter()
            .enumerate()
            .take(LONGEST_RUN)
            .take_while(is_independent)
            .count();
        if length < 2 || self.options.math != MathMode::Precise || self.options.architecture < OLDEST {
            return None;
        }

        let (are_exact, end) = (self.temporary(Scalar::Bool), self.new_target());
        emit!(self, "mov.pred {are_exact}, %true");
        for Instruction { op, results, .. } in &instructions[..length] {
            let (d, operands) = (self.operand(results[0]), self.operands(&op.operands()));
            match operands[..] {
                [dividend, divisor] => self.quotient(d, dividend, divisor),
                _ => drop(self.root(d, operands[0])),
            }
            // An overflow, or an operand that is not finite or has no root, leaves a NaN or a zero.
            for number in [operands[0], d] {
                let (size, least) = (
                    self.temporary(Scalar::F32),
                    Operand::single(2f32.powi(LEAST_EXPONENT)),
                );
                emit!(self, "abs.f32 {size}, {number}");
                emit!(self, "setp.ge.and.f32 {are_exact}, {size}, {least}, {are_exact}");
            }
        }
        emit!(self, "@{are_exact} bra {end}");
        for Instruction { op, results, .. } in &instructions[..length] {
            self.arithmetic(op, results[0]);
        }
        self.mark(end);
        Some(length)
    }

    fn is_rounded_in_steps(&self, Instruction { op, results, .. }: &Instruction) -> bool {
        // A reciprocal has a shorter way, and the assembler works out that of a constant itself.
        let varies = |value: Value| self.kernel.constant_of(value).is_none();
        let applies = match *op {
            Op::Binary(BinaryOp::Div, dividend, divisor) => varies(dividend) && varies(divisor),
            Op::Unary(UnaryOp::Sqrt, _) => true,
            _ => false,
        };
        applies && self.kernel.type_of(results[0]) == Scalar::F32 && self.idioms[results[0].index()].is_none()
    }

    fn quotient(&mut self, d: Operand, dividend: Operand, divisor: Operand) {
        let [negated, reciprocal, error] = [(); 3].map(|()| self.temporary(Scalar::F32));
        emit!(self, "neg.f32 {negated}, {divisor}");
        emit!(self, "rcp.approx.ftz.f32 {reciprocal}, {divisor}");
        emit!(
            self,
            "fma.rn.f32 {error}, {negated}, {reciprocal}, {}",
            Operand::single(1.0)
        );
        emit!(
            self,
            "fma.rn.f32 {reciprocal}, {reciprocal}, {error}, {reciprocal}"
        );
        emit!(self, "mul.rn.f32 {d}, {dividend}, {reciprocal}");
        emit!(self, "fma.rn.f32 {error}, {negated}, {d}, {dividend}");
        emit!(self, "fma.rn.f32 {d}, {reciprocal}, {error}, {d}");
    }

    /// Right for a finite `x` of at least 2⁻¹⁰⁰. Returns the hardware's estimate of the root's reciprocal.
    pub(super) fn root(&mut self, d: Operand, x: Operand) -> Operand {
        let [estimate, half, negated, error] = [(); 4].map(|()| self.temporary(Scalar::F32));
        emit!(self, "rsqrt.approx.ftz.f32 {estimate}, {x}");
        emit!(self, "mul.rn.f32 {d}, {x}, {estimate}");
        emit!(self, "mul.rn.f32 {half}, {estimate}, {}", Operand::single(0.5));
        emit!(self, "neg.f32 {negated}, {d}");
        emit!(self, "fma.rn.f32 {error}, {negated}, {d}, {x}");
        emit!(self, "fma.rn.f32 {d}, {error}, {half}, {d}");
        estimate
    }
}

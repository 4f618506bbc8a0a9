//! Takes every thread of a group through every barrier.
//!
//! In the IR, a thread that has returned counts as having arrived. In a shader, all must really arrive. So
//! the group walks as one through each region that holds a barrier: both sides of a branch in turn, and a
//! loop until no thread is left in it. A thread takes part in the code between barriers only while its
//! `jump` variable says that it is running.

use naga::{BinaryOperator, Expression, Statement, UnaryOperator};
use warpweft_ir::analysis::{UseCounts, count_uses};
use warpweft_ir::{Block, Exit, Instruction, Op, Scalar, Value};

use super::control::{RUNNING, repeated};
use super::{Expr, Home, Translator};

struct Convergence {
    uses: UseCounts,
    poll: Option<Poll>,
}

/// Two shared flags that the group votes with in turn, so that one can be cleared while the other is read.
#[derive(Clone, Copy)]
struct Poll {
    flags: Expr,
    turn: Expr,
}

impl Translator<'_> {
    pub(super) fn converged_body(&mut self) {
        let body = &self.kernel.body;
        let mut state = Convergence {
            uses: count_uses(&body.instructions, None),
            poll: None,
        };
        self.jumps.defers_returns = true;
        self.converged_block(&mut state, body, &[]);
    }

    fn converged_block(&mut self, state: &mut Convergence, block: &Block, receivers: &[Expr]) {
        let mut rest = &block.instructions[..];
        while let Some(position) = rest.iter().position(|instruction| instruction.op.holds_barrier()) {
            self.segment(state, &rest[..position], &Exit::default(), &[]);
            self.converged_instruction(state, &rest[position]);
            rest = &rest[position + 1..];
        }
        self.segment(state, rest, &block.exit, receivers);
    }

    fn converged_instruction(&mut self, state: &mut Convergence, instruction: &Instruction) {
        let results = self.keep_in_variables(&instruction.results);
        match &instruction.op {
            Op::If {
                condition,
                then,
                otherwise,
            } => {
                let (second, end) = (self.jumps.new_place(), self.jumps.new_place());
                self.when_running(|this| {
                    let condition = this.value(*condition);
                    let fails = this.unary_operator(UnaryOperator::LogicalNot, condition);
                    this.when(fails, |this| this.jump_to(second));
                });
                self.converged_block(state, then, &results);
                self.when_running(|this| this.jump_to(end));
                self.resume_at(second);
                self.converged_block(state, otherwise, &results);
                self.resume_at(end);
            }
            Op::Loop {
                label,
                parameters,
                initial,
                body,
            } => {
                let carried = self.keep_in_variables(parameters);
                self.assign(&carried, initial);
                self.open(*label, &results);
                let body = self.nested(|this| {
                    this.break_unless_any_is_running(state);
                    this.converged_block(state, body, &carried);
                });
                self.push(repeated(body));
                self.close(*label);
            }
            Op::Scope { label, body } => {
                self.open(*label, &results);
                self.converged_block(state, body, &results);
                self.close(*label);
            }
            _ => self.instruction(instruction),
        }
    }

    /// Code without barriers. Pure instructions at its start need no mask, which keeps their values simple.
    fn segment(
        &mut self,
        state: &Convergence,
        instructions: &[Instruction],
        exit: &Exit,
        receivers: &[Expr],
    ) {
        let pure = instructions
            .iter()
            .take_while(|instruction| instruction.op.is_pure())
            .count();
        let (unmasked, masked) = instructions.split_at(pure);
        unmasked
            .iter()
            .for_each(|instruction| self.instruction(instruction));

        let uses_here = count_uses(masked, Some(exit));
        let mut kept = Vec::new();
        let write = |this: &mut Self| {
            for instruction in masked {
                this.instruction(instruction);
                let escapes = |result: &&Value| uses_here.get(result) != state.uses.get(result);
                for &result in instruction.results.iter().filter(escapes) {
                    let variable = this.variables_for(&[result]);
                    this.assign(&variable, &[result]);
                    kept.push((result, variable[0]));
                }
            }
            this.exit(exit, receivers);
        };
        if self.is_left_early(masked) {
            self.when_running(|this| {
                let once = this.once();
                this.in_frame(None, once, write);
            });
        } else {
            self.when_running(write);
        }
        for (value, variable) in kept {
            self.homes[value.index()] = Some(Home::Variable(variable));
        }
    }

    fn is_left_early(&self, instructions: &[Instruction]) -> bool {
        let leaves = |exit: &Exit| match exit {
            Exit::Yield(_) => false,
            Exit::Break(label, _) => self.jumps.is_open(*label),
            Exit::Return => true,
        };
        instructions
            .iter()
            .any(|instruction| instruction.op.any_exit(&leaves))
    }

    fn when_running(&mut self, write: impl FnOnce(&mut Self)) {
        let is_running = self.jump_is(BinaryOperator::Equal, RUNNING);
        self.when(is_running, write);
    }

    fn keep_in_variables(&mut self, values: &[Value]) -> Vec<Expr> {
        let variables = self.variables_for(values);
        for (value, &variable) in values.iter().zip(&variables) {
            self.homes[value.index()] = Some(Home::Variable(variable));
        }
        variables
    }

    fn break_unless_any_is_running(&mut self, state: &mut Convergence) {
        let ty = self.vector_type(Scalar::U32, 1);
        let Poll { flags, turn } = *state.poll.get_or_insert_with(|| Poll {
            flags: self.shared_words("votes", 2),
            turn: self.variable("turn".into(), ty),
        });
        let (zero, one, current) = (self.word(0), self.word(1), self.read(turn));
        let next = self.operator(BinaryOperator::ExclusiveOr, current, one);
        let [pointer, spare] =
            [current, next].map(|index| self.emit(Expression::Access { base: flags, index }));
        self.write(turn, next);
        self.write(spare, zero);
        self.when_running(|this| this.write(pointer, one));

        // The flag is not cleared before the first vote, which can cost one empty iteration and no more.
        let result = self.append(Expression::WorkGroupUniformLoadResult { ty });
        self.push(Statement::WorkGroupUniformLoad { pointer, result });
        let all_have_left = self.operator(BinaryOperator::Equal, result, zero);
        self.when(all_have_left, |this| this.push(Statement::Break));
    }
}

//! How value numbering reshapes branches, loops and scopes.

use rustc_hash::FxHashSet;

use super::numbering::Numbering;
use crate::analysis::Expression;
use crate::{BinaryOp, Block, Exit, Instruction, Label, Op, Span, UnaryOp, Value, Values};

/// Up to this many cheap instructions are better run in vain than branched around.
const SPECULATION_LIMIT: usize = 10;

impl Numbering<'_> {
    /// Appends a region. Returns the exit that ends the enclosing block, if control never gets past it.
    pub fn region(&mut self, Instruction { op, results, span }: Instruction) -> Option<Exit> {
        match op {
            Op::If {
                condition,
                then,
                otherwise,
            } => self.branch(condition, then, otherwise, results, span),
            Op::Loop {
                label,
                parameters,
                initial,
                body,
            } if !body.yields() => {
                self.replace(&parameters, &initial);
                self.scope(label, body, results, span)
            }
            Op::Loop {
                label,
                parameters,
                initial,
                body,
            } => {
                self.repeat(label, (&parameters, &initial), body, results, span);
                None
            }
            Op::Scope { label, body } => self.scope(label, body, results, span),
            _ => None,
        }
    }

    /// Makes a block's code part of the enclosing one, and what it yields the `results`.
    fn dissolve(&mut self, block: Block, results: &[Value]) -> Option<Exit> {
        match self.inline(block) {
            Exit::Yield(values) => {
                self.replace(results, &values);
                None
            }
            exit => Some(exit),
        }
    }

    fn branch(
        &mut self,
        condition: Value,
        then: Block,
        otherwise: Block,
        results: Values,
        span: Span,
    ) -> Option<Exit> {
        if let Some(&Expression::Unary(UnaryOp::Not, inner)) = self.definition(condition) {
            return self.branch(self.resolve(inner), otherwise, then, results, span);
        }
        if let Some(constant) = self.kernel.constant_of(condition) {
            return self.dissolve(if constant.bits != 0 { then } else { otherwise }, &results);
        }
        if !then.yields() || !otherwise.yields() {
            return self.early_exit(condition, then, otherwise, &results, span);
        }
        let then = self.block(then, Some((condition, true)));
        let otherwise = self.block(otherwise, Some((condition, false)));
        self.reshaped |= !then.yields() || !otherwise.yields();
        if is_worth_speculating(&then, &otherwise) {
            let (then, otherwise) = (self.inline(then), self.inline(otherwise));
            self.span = span;
            for ((&result, &a), &b) in results.iter().zip(then.values()).zip(otherwise.values()) {
                let selected = self.pure(Op::Select(condition, a, b), self.kernel.type_of(result));
                self.replace(&[result], &[selected]);
            }
            return None;
        }
        if then.yields() && otherwise.yields() {
            self.replace_agreed(
                &results,
                &[then.exit.values().into(), otherwise.exit.values().into()],
                |_| true,
            );
        }
        self.output.push(Instruction {
            op: Op::If {
                condition,
                then,
                otherwise,
            },
            results,
            span,
        });
        None
    }

    /// Where one branch leaves, the other needs no nesting: it is simply what comes next.
    fn early_exit(
        &mut self,
        condition: Value,
        then: Block,
        otherwise: Block,
        results: &[Value],
        span: Span,
    ) -> Option<Exit> {
        let leaves_if = !then.yields();
        let (leaving, staying) = if leaves_if {
            (then, otherwise)
        } else {
            (otherwise, then)
        };
        let leaving = self.block(leaving, Some((condition, leaves_if)));
        let (then, otherwise) = if leaves_if {
            (leaving, Block::default())
        } else {
            (Block::default(), leaving)
        };
        self.output.push(Instruction {
            op: Op::If {
                condition,
                then,
                otherwise,
            },
            results: Values::new(),
            span,
        });
        self.assume(condition, !leaves_if);
        self.dissolve(staying, results)
    }

    fn repeat(
        &mut self,
        label: Label,
        (parameters, initial): (&[Value], &[Value]),
        mut body: Block,
        results: Values,
        span: Span,
    ) {
        let (mut kept, mut starts, mut next) = (Values::new(), Values::new(), Values::new());
        for ((&parameter, &start), &carried) in parameters.iter().zip(initial).zip(body.exit.values()) {
            if carried == parameter || self.resolve(carried) == start {
                self.replace(&[parameter], &[start]);
            } else {
                kept.push(parameter);
                starts.push(start);
                next.push(carried);
            }
        }
        body.exit = Exit::Yield(next);
        let body = self.block(body, None);
        let mut carried = kept.iter().zip(&starts).zip(body.exit.values());
        self.reshaped |=
            !body.yields() || carried.any(|((parameter, start), next)| next == parameter || next == start);

        let breaks = self.breaks.remove(&label).unwrap_or_default();
        self.replace_agreed_outside(&results, &breaks, &body, &kept);
        let op = Op::Loop {
            label,
            parameters: kept,
            initial: starts,
            body,
        };
        self.output.push(Instruction { op, results, span });
    }

    fn scope(&mut self, label: Label, body: Block, results: Values, span: Span) -> Option<Exit> {
        let mut body = self.block(body, None);
        let mut ways_out = self.breaks.remove(&label).unwrap_or_default();
        if matches!(body.exit, Exit::Break(target, _) if target == label) {
            body.exit = Exit::Yield(ways_out.pop().unwrap_or_default());
        }
        if ways_out.is_empty() {
            // The block's own break is about to be counted again, as that of the enclosing block.
            if let Exit::Break(target, _) = body.exit {
                self.breaks.entry(target).or_default().pop();
            }
            self.reshaped = true;
            self.output.append(&mut body.instructions);
            return self.dissolve(body, &results);
        }
        if body.yields() {
            ways_out.push(body.exit.values().into());
        }
        self.replace_agreed_outside(&results, &ways_out, &body, &[]);
        self.output.push(Instruction {
            op: Op::Scope { label, body },
            results,
            span,
        });
        None
    }

    /// Replaces each result that is the same on every way out of `body`, and was there before it.
    fn replace_agreed_outside(
        &mut self,
        results: &[Value],
        ways_out: &[Values],
        body: &Block,
        parameters: &[Value],
    ) {
        if results.is_empty() {
            return;
        }
        let mut inside: FxHashSet<Value> = parameters.iter().copied().collect();
        body.walk(&mut |instruction| {
            inside.extend(&instruction.results);
            if let Op::Loop { parameters, .. } = &instruction.op {
                inside.extend(parameters);
            }
        });
        self.replace_agreed(results, ways_out, |value| !inside.contains(&value));
    }

    fn replace_agreed(
        &mut self,
        results: &[Value],
        ways_out: &[Values],
        is_in_scope: impl Fn(Value) -> bool,
    ) {
        let Some((first, others)) = ways_out.split_first() else {
            return;
        };
        for (position, (&result, &value)) in results.iter().zip(first).enumerate() {
            if others.iter().all(|values| values[position] == value) && is_in_scope(value) {
                self.replace(&[result], &[value]);
            }
        }
    }
}

fn is_worth_speculating(then: &Block, otherwise: &Block) -> bool {
    let is_cheap = |instruction: &Instruction| match instruction.op {
        Op::Math(..) | Op::Unary(UnaryOp::Sqrt, _) | Op::Binary(BinaryOp::Div | BinaryOp::Rem, ..) => false,
        ref op => op.is_pure(),
    };
    let mut instructions = then.instructions.iter().chain(&otherwise.instructions);
    // A select mostly becomes a predicate on what it chooses between.
    let selects = instructions
        .clone()
        .filter(|it| matches!(it.op, Op::Select(..)))
        .count();
    let is_small = then.instructions.len() + otherwise.instructions.len() - selects / 2 <= SPECULATION_LIMIT;
    then.yields() && otherwise.yields() && is_small && instructions.all(is_cheap)
}

//! Blocks, branches, loops and the jumps out of them.

use warpweft_ir::{self as ir, Label};

use super::alternatives::{attempts, borrow_in};
use super::value::{Place, Value};
use super::{Flow, Lowering, Stop, caught, unit};
use crate::data::Type;
use crate::quotation::Witness;
use crate::quotation::tree::{Arm, Expression, LoopBody, Pattern, Statement, Syntax};

/// Where several paths meet, each with a value of one type.
#[derive(Default)]
struct Join {
    ty: Option<Type>,
    /// For each scalar, the constant that all paths so far agree on.
    constants: Vec<Option<ir::Value>>,
}

/// What a jump leaves.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Jump {
    Break(usize),
    Continue(usize),
    Return,
    /// A region that the source does not name.
    Hidden(Label),
}

/// An open loop or scope.
pub(super) struct Exit {
    jump: Jump,
    label: Label,
    join: Join,
}

/// The operands of a chain of `&&`.
fn conjuncts(condition: &Expression) -> Vec<&Expression> {
    match &condition.kind {
        Syntax::And { left, right } => [conjuncts(left), conjuncts(right)].concat(),
        _ => vec![condition],
    }
}

fn binds(condition: &Expression) -> bool {
    matches!(condition.kind, Syntax::Matches { .. })
}

impl Lowering {
    /// The scalars with which a path reaches `join`.
    fn depart(&mut self, join: &mut Join, value: Option<Value>) -> Flow<Vec<ir::Value>> {
        let Some(value) = value else { return Ok(Vec::new()) };
        let is_first = join.ty.is_none();
        let ty = join.ty.get_or_insert_with(|| self.type_of(&value));
        let value = self.coerce(value, ty)?;
        let scalars = self.flatten(&value)?;
        if is_first {
            join.constants = scalars
                .iter()
                .map(|&scalar| self.builder.constant_of(scalar).and(Some(scalar)))
                .collect();
        }
        for (constant, scalar) in join.constants.iter_mut().zip(&scalars) {
            constant.take_if(|constant| constant != scalar);
        }
        Ok(scalars)
    }

    fn arrive(&mut self, join: Join, results: &[ir::Value]) -> Flow<Value> {
        let Some(ty) = join.ty.filter(|_| self.builder.is_reachable()) else {
            // No path gets here, which the builder has to be told.
            self.builder.return_from_kernel();
            return Err(Stop::Diverged);
        };
        let scalars = results
            .iter()
            .zip(join.constants)
            .map(|(&result, constant)| constant.unwrap_or(result));
        self.unflatten(&ty, &scalars.collect::<Vec<_>>())
    }

    /// An `if`. A constant condition builds only its own branch.
    pub(super) fn branch(
        &mut self,
        condition: ir::Value,
        then: impl FnOnce(&mut Self) -> Flow<Value>,
        otherwise: impl FnOnce(&mut Self) -> Flow<Value>,
    ) -> Flow<Value> {
        if let Some(constant) = self.builder.constant_of(condition) {
            return if constant.bits != 0 {
                then(self)
            } else {
                otherwise(self)
            };
        }
        let mut join = Join::default();
        self.builder.begin_if(condition);
        let value = caught(then(self))?;
        let scalars = self.depart(&mut join, value)?;
        self.builder.begin_else(&scalars);
        let value = caught(otherwise(self))?;
        let scalars = self.depart(&mut join, value)?;
        let results = self.builder.end_if(&scalars);
        self.arrive(join, &results)
    }

    /// A region that `body` can leave early by `jump`, or by the hidden jump that it is given.
    pub(super) fn scope(
        &mut self,
        jump: Option<Jump>,
        body: impl FnOnce(&mut Self, Jump) -> Flow<Value>,
    ) -> Flow<Value> {
        let label = self.builder.begin_scope();
        let jump = jump.unwrap_or(Jump::Hidden(label));
        self.exits.push(Exit {
            jump,
            label,
            join: Join::default(),
        });
        let value = caught(body(self, jump))?;
        let mut join = self.exits.pop().expect("the scope was entered").join;
        if let (Some(value), None) = (&value, &join.ty) {
            self.builder.end_scope(&[]);
            return Ok(value.clone());
        }
        let scalars = self.depart(&mut join, value)?;
        let results = self.builder.end_scope(&scalars);
        self.arrive(join, &results)
    }

    /// A loop whose `body` is given the jump that leaves it and its parameters, and gives their next values.
    pub(super) fn repeat(
        &mut self,
        jump: Option<Jump>,
        initial: &[ir::Value],
        body: impl FnOnce(&mut Self, Jump, &[ir::Value]) -> Flow<Vec<ir::Value>>,
    ) -> Flow<Value> {
        let (label, parameters) = self.builder.begin_loop(initial);
        let jump = jump.unwrap_or(Jump::Hidden(label));
        self.exits.push(Exit {
            jump,
            label,
            join: Join::default(),
        });
        let next = self.unless_stale_next_round(|this| body(this, jump, &parameters))?;
        let join = self.exits.pop().expect("the loop was entered").join;
        let results = self.builder.end_loop(next.as_deref().unwrap_or(&parameters));
        self.arrive(join, &results)
    }

    pub(super) fn leave(&mut self, jump: Jump, value: Value) -> Flow<Value> {
        let index = self
            .exits
            .iter()
            .rposition(|exit| exit.jump == jump)
            .expect("rustc checks every jump");
        let mut join = std::mem::take(&mut self.exits[index].join);
        let scalars = self.depart(&mut join, Some(value))?;
        self.exits[index].join = join;
        self.builder.break_to(self.exits[index].label, &scalars);
        Err(Stop::Diverged)
    }

    pub(super) fn leave_unless(&mut self, condition: ir::Value, jump: Jump) -> Flow<()> {
        self.branch(condition, |_| Ok(unit()), |this| this.leave(jump, unit()))
            .map(drop)
    }

    /// An `if` without an `else`.
    pub(super) fn when(
        &mut self,
        condition: ir::Value,
        then: impl FnOnce(&mut Self) -> Flow<()>,
    ) -> Flow<()> {
        self.branch(condition, |this| then(this).map(|()| unit()), |_| Ok(unit()))
            .map(drop)
    }

    /// A [`scope`](Self::scope) without a value.
    pub(super) fn region(
        &mut self,
        jump: Option<Jump>,
        body: impl FnOnce(&mut Self, Jump) -> Flow<()>,
    ) -> Flow<()> {
        self.scope(jump, |this, jump| body(this, jump).map(|()| unit()))
            .map(drop)
    }

    pub(super) fn control(&mut self, syntax: &Syntax) -> Flow<Value> {
        match syntax {
            Syntax::Group { inner } => self.evaluate(inner),
            Syntax::Block {
                target: None,
                statements,
                result,
            } => self.block(statements, result.as_deref()),
            Syntax::Block {
                target: Some(target),
                statements,
                result,
            } => self.scope(Some(Jump::Break(*target)), |this, _| {
                this.block(statements, result.as_deref())
            }),
            Syntax::And { left, right } => {
                let left = self.evaluate_scalar(left)?;
                self.both(left, right).map(Value::Scalar)
            }
            Syntax::Or { left, right } => {
                let (left, always) = (self.evaluate_scalar(left)?, self.builder.constant(true));
                self.branch(left, |_| Ok(Value::Scalar(always)), |this| this.evaluate(right))
            }
            Syntax::Matches { pattern, value } => {
                let place = self.place_for(value, borrow_in([pattern]))?;
                self.match_pattern(pattern, place).map(Value::Scalar)
            }
            Syntax::If {
                condition,
                then,
                otherwise,
            } => {
                let conjuncts = conjuncts(condition);
                let first = self.evaluate_scalar(conjuncts[0])?;
                self.choose(first, &conjuncts[1..], then, &|this| {
                    this.evaluate_or_unit(otherwise.as_deref())
                })
            }
            Syntax::Match { value, arms } => {
                let place = self.place_for(value, borrow_in(arms.iter().map(|arm| &arm.pattern)))?;
                let arms = arms
                    .iter()
                    .flat_map(|arm| attempts(arm).into_iter().map(move |pattern| (pattern, arm)));
                self.arms(&place, &arms.collect::<Vec<_>>())
            }
            Syntax::Loop { condition, body } => {
                self.repeat(Some(Jump::Break(body.target)), &[], |this, jump, _| {
                    for conjunct in condition.as_deref().map(conjuncts).unwrap_or_default() {
                        let holds = this.evaluate_scalar(conjunct)?;
                        this.leave_unless(holds, jump)?;
                    }
                    this.loop_body(body).map(|()| Vec::new())
                })
            }
            Syntax::For {
                pattern,
                sequence,
                witness,
                body,
            } => {
                let sequence = self.place(sequence)?;
                let sequence = self.stream(sequence, witness.map(|witness| self.witness(witness)))?;
                self.drive(&sequence, Some(Jump::Break(body.target)), &mut |this, item, _| {
                    this.match_pattern(pattern, Place::Value(item))?;
                    this.loop_body(body)
                })
                .map(|()| unit())
            }
            Syntax::Break { target, value } => {
                let value = self.evaluate_or_unit(value.as_deref())?;
                self.leave(Jump::Break(*target), value)
            }
            Syntax::Continue { target } => self.leave(Jump::Continue(*target), unit()),
            Syntax::Return { value } => {
                let value = self.evaluate_or_unit(value.as_deref())?;
                self.leave(Jump::Return, value)
            }
            Syntax::Try {
                value,
                output,
                conversion,
            } => {
                let value = self.evaluate(value)?;
                self.attempt(&value, &self.witnessed_type(*output), self.witness(*conversion))
            }
            other => unreachable!("{other:?} is not control flow"),
        }
    }

    /// `value?`, in a function that returns an `output`.
    fn attempt(&mut self, value: &Value, output: &Type, conversion: Witness) -> Flow<Value> {
        let (has_value, inner, error) = self.outcome(value)?;
        let leave = |this: &mut Self| {
            let result = match (error, conversion) {
                (None, _) => this.zeroed(output),
                (Some(error), Witness::Builtin) => this.variant(output, 1, vec![error])?,
                (Some(error), _) => {
                    let error = this.conversion(conversion, error)?;
                    this.variant(output, 1, vec![error])?
                }
            };
            this.leave(Jump::Return, result)
        };
        self.branch(has_value, |_| Ok(unit()), leave).map(|_| inner)
    }

    fn loop_body(&mut self, body: &LoopBody) -> Flow<()> {
        if !body.is_continued {
            return self.evaluate(&body.block).map(drop);
        }
        self.scope(Some(Jump::Continue(body.target)), |this, _| {
            this.evaluate(&body.block)
        })
        .map(drop)
    }

    fn block(&mut self, statements: &[Statement], result: Option<&Expression>) -> Flow<Value> {
        for statement in statements {
            match statement {
                Statement::Evaluate { expression } => drop(self.evaluate(expression)?),
                Statement::Let {
                    pattern, value: None, ..
                } => self.declare(pattern),
                Statement::Let {
                    pattern,
                    value: Some(value),
                    otherwise,
                } => {
                    let place = self.place_for(value, borrow_in([pattern]))?;
                    let matches = self.match_pattern(pattern, place)?;
                    if let Some(otherwise) = otherwise {
                        self.branch(matches, |_| Ok(unit()), |this| this.evaluate(otherwise))?;
                    }
                }
            }
        }
        self.evaluate_or_unit(result)
    }

    /// `left && right`.
    fn both(&mut self, left: ir::Value, right: &Expression) -> Flow<ir::Value> {
        let never = Value::Scalar(self.builder.constant(false));
        let both = self.branch(left, |this| this.evaluate(right), |_| Ok(never))?;
        self.scalar(&both)
    }

    /// `if first && rest.. { then } else { otherwise }`.
    fn choose(
        &mut self,
        first: ir::Value,
        rest: &[&Expression],
        then: &Expression,
        otherwise: &dyn Fn(&mut Self) -> Flow<Value>,
    ) -> Flow<Value> {
        if !rest.iter().copied().any(binds) {
            let condition = rest
                .iter()
                .try_fold(first, |left, right| self.both(left, right))?;
            return self.branch(condition, |this| this.evaluate(then), otherwise);
        }
        // What a later `let` binds has to stay in scope, so each test leaves instead of nesting.
        self.scope(None, |this, done| {
            this.scope(None, |this, failed| {
                this.leave_unless(first, failed)?;
                for conjunct in rest {
                    let holds = this.evaluate_scalar(conjunct)?;
                    this.leave_unless(holds, failed)?;
                }
                let value = this.evaluate(then)?;
                this.leave(done, value)
            })?;
            otherwise(this)
        })
    }

    fn arms(&mut self, place: &Place, arms: &[(Pattern, &Arm)]) -> Flow<Value> {
        let Some(((pattern, arm), others)) = arms.split_first() else {
            self.builder.return_from_kernel();
            return Err(Stop::Diverged);
        };
        let matches = self.match_pattern(pattern, place.clone())?;
        if others.is_empty() && arm.guard.is_none() {
            return self.evaluate(&arm.body);
        }
        let guard = arm.guard.as_ref().map(conjuncts).unwrap_or_default();
        self.choose(matches, &guard, &arm.body, &|this| this.arms(place, others))
    }
}

//! `?:`, `&&` and `||`, which may skip an operand.

use warpweft_ir as ir;

use crate::semantic::constants::Mode;
use crate::semantic::names::{Symbol, Wanted};
use crate::semantic::{Lowering, Operand, Qualified, Result, Type, Value};
use crate::syntax::ast::{AddressSpace, BinaryOp, Expr, ExprKind, UnaryOp};

/// An expression deeper than this is worth a branch.
const DEEPEST_CHEAP_EXPRESSION: u32 = 3;

impl<'a> Lowering<'a> {
    /// Whether an expression is a little arithmetic on local numbers, which may as well always run.
    pub(in crate::semantic) fn is_cheap(&self, expression: &Expr, depth: u32) -> bool {
        let is_cheap = |inner| depth < DEEPEST_CHEAP_EXPRESSION && self.is_cheap(inner, depth + 1);
        match &expression.kind {
            ExprKind::Literal(_) => true,
            ExprKind::Path(path) => path.as_ident().is_some_and(|ident| {
                match self
                    .scopes
                    .lookup_from(self.scope, &ident.name, Wanted::Anything)
                    .last()
                {
                    Some(Symbol::Operand(Operand::Lvalue(lvalue))) => {
                        let is_indexed = lvalue.address().is_some_and(|address| !address.terms.is_empty());
                        lvalue.ty.is_numeric() && lvalue.space == AddressSpace::Thread && !is_indexed
                    }
                    Some(Symbol::Operand(Operand::Value(value))) => value.ty.is_numeric(),
                    _ => false,
                }
            }),
            ExprKind::Member { base: inner, .. } | ExprKind::Unary(UnaryOp::Negate | UnaryOp::Not, inner) => {
                is_cheap(inner)
            }
            ExprKind::Binary(BinaryOp::Divide | BinaryOp::Remainder, ..) => false,
            ExprKind::Binary(_, left, right) => is_cheap(left) && is_cheap(right),
            _ => false,
        }
    }

    /// An `if` whose branches each give a value of one type.
    pub(super) fn branch_with_value(
        &mut self,
        condition: ir::Value,
        then: impl FnOnce(&mut Self) -> Result<Value>,
        otherwise: impl FnOnce(&mut Self, &Type) -> Result<Value>,
    ) -> Result<Value> {
        self.builder.begin_if(condition);
        let outcome = then(self).and_then(|first| {
            self.builder.begin_else(&first.parts);
            otherwise(self, &first.ty)
        });
        let parts = self
            .builder
            .end_if(outcome.as_ref().map_or(&[], |second| &second.parts));
        Ok(Value::new(outcome?.ty, parts))
    }

    pub(super) fn short_circuit(&mut self, op: BinaryOp, left: Operand, right: &'a Expr) -> Result<Operand> {
        let left = self.truth(left)?;
        let settled = self.constant(op == BinaryOp::Or);
        let is_known = self.builder.constant_of(left).is_some();
        if left == settled.parts[0] {
            return Ok(settled.into());
        }
        if is_known || self.is_cheap(right, 0) {
            let right = self.expression(right)?;
            let right = if right.ty().is_numeric() {
                self.load(right)?
            } else {
                Value::new(Type::BOOL, [self.truth(right)?])
            };
            return self
                .numeric_binary(op, Value::new(Type::BOOL, [left]), right)
                .map(Operand::Value);
        }
        let is_open = if op == BinaryOp::Or {
            self.builder.not(left)
        } else {
            left
        };
        let decide = |cx: &mut Self| Ok(Value::new(Type::BOOL, [cx.condition(right)?]));
        self.branch_with_value(is_open, decide, |_, _| Ok(settled))
            .map(Operand::Value)
    }

    pub(super) fn conditional(
        &mut self,
        condition: &'a Expr,
        then: &'a Expr,
        otherwise: &'a Expr,
    ) -> Result<Operand> {
        let condition = self.expression(condition)?;
        if !self.rules.short_circuits || condition.ty().components() > 1 {
            let condition = self.arithmetic_value(condition)?;
            let (then, otherwise) = (
                self.side(&condition, true, then)?,
                self.side(&condition, false, otherwise)?,
            );
            if then.ty.is_numeric() && otherwise.ty.is_numeric() {
                return self
                    .numeric_select(condition, then, otherwise)
                    .map(Operand::Value);
            }
            let condition = self.truth(condition.into())?;
            return self.select(condition, then.into(), otherwise.into());
        }
        let condition = self.truth(condition)?;
        if let Some(constant) = self.builder.constant_of(condition) {
            let (taken, skipped) = if constant.bits != 0 {
                (then, otherwise)
            } else {
                (otherwise, then)
            };
            return self.constant_conditional(taken, skipped);
        }
        if self.is_unevaluated() || (self.is_cheap(then, 0) && self.is_cheap(otherwise, 0)) {
            let (then, otherwise) = (self.expression(then)?, self.expression(otherwise)?);
            return self.select(condition, then, otherwise);
        }
        if self.is_compile_time() {
            return Err(self.error("this condition must be a constant"));
        }
        // The first branch to be built must know the type of the other. Chains grow on the `otherwise` side,
        // so looking ahead at `then` keeps them linear.
        let preview = self.unevaluated(|cx| cx.expression(then))?;
        if self.contents(preview.ty())?.copy_code
            && let Some(pointee) = self.common_lvalue(then, otherwise)
        {
            return self.choose_lvalue(condition, &pointee, then, otherwise);
        }
        let fails = self.builder.not(condition);
        let first = |cx: &mut Self| {
            let operand = cx.expression(otherwise)?;
            let ty = cx.conditional_type(&preview, &operand)?;
            cx.convert_to_parts(operand, &ty)
        };
        let second = |cx: &mut Self, ty: &Type| {
            let operand = cx.expression(then)?;
            cx.convert_to_parts(operand, ty)
        };
        self.branch_with_value(fails, first, second).map(Operand::Value)
    }

    /// A side of a `?:` that evaluates both.
    fn side(&mut self, condition: &Value, is_first: bool, side: &'a Expr) -> Result<Value> {
        match self.may_be_needless(side, &condition.ty) {
            true => self.needed_if(condition, is_first, |cx| cx.value(side)),
            false => self.value(side),
        }
    }

    fn constant_conditional(&mut self, taken: &'a Expr, skipped: &'a Expr) -> Result<Operand> {
        let taken = self.expression(taken)?;
        let Ok(skipped) = self.discarding_code(Mode::Dead, |cx| cx.expression(skipped)) else {
            return Ok(taken);
        };
        if taken.ty() == skipped.ty() && !taken.is_literal() {
            return Ok(taken);
        }
        let ty = self.conditional_type(&taken, &skipped)?;
        Ok(self.convert(taken, &ty)?.settled().into())
    }

    fn select(&mut self, condition: ir::Value, then: Operand, otherwise: Operand) -> Result<Operand> {
        let ty = self.conditional_type(&then, &otherwise)?;
        let (then, otherwise) = (self.convert(then, &ty)?, self.convert(otherwise, &ty)?);
        let parts = then.parts.iter().zip(&otherwise.parts);
        Ok(Value::new(ty, parts.map(|(&a, &b)| self.builder.select(condition, a, b))).into())
    }

    /// The type that both sides of `?:` convert to.
    fn conditional_type(&mut self, a: &Operand, b: &Operand) -> Result<Type> {
        let (first, second) = (self.rules.decayed_type(a), self.rules.decayed_type(b));
        if first.is_numeric() && second.is_numeric() {
            return self.common_type(&[a, b]);
        }
        if let (Type::Pointer(first), Type::Pointer(second)) = (&first, &second) {
            let is_derived =
                matches!(&second.ty, Type::Struct(base) if self.structs.is_or_derives_from(&first.ty, base));
            let common = if is_derived { second } else { first };
            return Ok(Type::pointer_to(Qualified {
                is_const: first.is_const || second.is_const,
                ..Qualified::clone(common)
            }));
        }
        if self.conversion_cost(b, &first, true).is_some() {
            Ok(first)
        } else if self.conversion_cost(a, &second, true).is_some() {
            Ok(second)
        } else if matches!((&first, &second), (Type::Enum(_), Type::Enum(_))) {
            Ok(Type::INT)
        } else {
            Err(self.error(format!("the two sides of `?:` are a `{first}` and a `{second}`")))
        }
    }
}

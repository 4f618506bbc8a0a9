//! Expressions.

mod conditionals;
mod lvalues;
mod members;
mod operators;

use std::rc::Rc;

use warpweft_ir as ir;

use super::calls::Reading;
use super::names::{Symbol, Wanted};
use super::value::Item;
use super::{Lowering, Operand, Origin, Result, Type, Value};
use crate::syntax::ast::{
    BinaryOp, CastKind, Expr, ExprKind, Ident, Initializer, ListItem, Literal, TypeOrExpr,
};

impl<'a> Lowering<'a> {
    pub fn expression(&mut self, expression: &'a Expr) -> Result<Operand> {
        self.located(expression, |cx| cx.expression_kind(&expression.kind))
    }

    /// Lowers an expression, so that errors, and the lvalue that it may give, point at its text.
    fn located(
        &mut self,
        expression: &Expr,
        lower: impl FnOnce(&mut Self) -> Result<Operand>,
    ) -> Result<Operand> {
        let mut operand = self.nested(expression.span, lower)?;
        if let Operand::Lvalue(lvalue) = &mut operand {
            lvalue.span = expression.span;
        }
        Ok(operand)
    }

    /// The value of an expression. In Metal an array gives a pointer.
    pub fn value(&mut self, expression: &'a Expr) -> Result<Value> {
        let operand = self.expression(expression)?;
        self.nested(expression.span, |cx| cx.decay(operand))
    }

    /// The `bool` that a branch or a loop tests.
    pub fn condition(&mut self, expression: &'a Expr) -> Result<ir::Value> {
        let operand = self.expression(expression)?;
        self.nested(expression.span, |cx| cx.truth(operand))
    }

    pub(super) fn truth(&mut self, operand: Operand) -> Result<ir::Value> {
        if operand.ty().components() > 1 && !self.rules.reshapes {
            let error = self.error(format!("a condition must be a scalar, not a `{}`", operand.ty()));
            return Err(error.with_help("use `any` or `all`").into());
        }
        let value = match operand.ty() {
            Type::Struct(_) if self.rules.has_constructors => self.cast(operand, &Type::BOOL)?,
            _ => {
                let number = self.arithmetic_value(operand)?;
                self.convert(number, &Type::BOOL)?
            }
        };
        Ok(value.parts[0])
    }

    fn expression_kind(&mut self, kind: &'a ExprKind) -> Result<Operand> {
        Ok(match kind {
            ExprKind::Literal(Literal::String(bytes)) if self.rules.has_pointers => {
                self.string_literal(bytes)?
            }
            ExprKind::Literal(literal) => self.literal(literal)?.into(),
            ExprKind::Path(path) => self.path_operand(path)?,
            ExprKind::This if self.rules.has_pointers => self.pointer_to_lvalue(&self.this()?)?.into(),
            ExprKind::This => self.this()?.into(),
            ExprKind::Unary(op, operand) => self.unary_expression(*op, operand, false)?,
            ExprKind::Binary(op, left, right) => self.binary_expression(*op, left, right)?,
            ExprKind::Assign { op, target, value } => self.assignment(*op, target, value, false)?,
            ExprKind::Conditional {
                condition,
                then,
                otherwise,
            } => self.conditional(condition, then, otherwise)?,
            ExprKind::Comma(left, right) => self.comma(left, right, false)?,
            ExprKind::Call { callee, arguments } => self.call_expression(callee, arguments)?,
            ExprKind::Member { base, member } => {
                let object = self.expression(base)?;
                self.member(object, member)?
            }
            ExprKind::Index { base, index } => {
                let (base, index) = (self.expression(base)?, self.expression(index)?);
                self.index(base, index)?
            }
            ExprKind::Cast { kind, ty, operand } => {
                let ty = self.resolve_type(ty)?.ty;
                let operand = self.operand(operand, matches!(ty, Type::Reference(_)))?;
                self.cast_operand(*kind, operand, &ty)?
            }
            ExprKind::Construct { ty, initializer } => {
                let ty = self.resolve_type(ty)?.ty;
                match (&ty, &**initializer) {
                    (Type::Reference(_), Initializer::Arguments(arguments)) if arguments.len() == 1 => {
                        let operand = self.lvalue_expression(&arguments[0])?;
                        self.cast_operand(CastKind::CStyle, operand, &ty)?
                    }
                    _ => self.initial_value(&ty, initializer)?.settled().into(),
                }
            }
            ExprKind::List(items) => self.list(items)?.into(),
            ExprKind::SizeOf(operand) | ExprKind::AlignOf(operand) => {
                let ty = self.type_of_operand(operand)?;
                let mut measure = self.apparent_measure(&ty)?;
                if let (ExprKind::AlignOf(_), TypeOrExpr::Path(path)) = (kind, &**operand) {
                    measure.align = self
                        .alignment_of_name(path)
                        .ok()
                        .flatten()
                        .unwrap_or(measure.align);
                }
                let is_size = matches!(kind, ExprKind::SizeOf(_));
                let bytes = if is_size { measure.size } else { measure.align };
                self.size_value(bytes).into()
            }
            ExprKind::SizeOfPack(name) => self.pack_length(name)?.into(),
            ExprKind::PackExpansion(_) => return Err(self.error("a pack cannot be expanded here")),
            ExprKind::Fold { op, left, right } => self.fold(*op, left.as_deref(), right.as_deref())?,
            ExprKind::Lambda(lambda) => self.lambda(lambda)?.into(),
        })
    }

    fn list(&mut self, written: &'a [ListItem]) -> Result<Value> {
        let wants_lvalues = self.rules.has_references && self.usages.lists_may_bind(&self.calls.top.usage);
        let exposed = self.count_before_effects(written.iter().map(|item| &item.value));
        let mut items = Vec::with_capacity(written.len());
        let mut operands = Vec::new();
        for (index, item) in written.iter().enumerate() {
            let reading = match () {
                () if self.rules.flattens_aggregates => Reading::Numbers,
                () if index < exposed => Reading::RememberAll,
                () => Reading::Late,
            };
            self.push_argument(&item.value, wants_lvalues, reading, &mut operands)?;
            for operand in operands.drain(..) {
                let bounds = item.positions.as_deref();
                let count = bounds.map_or(Ok(1), |bounds| self.repetitions(bounds, items.len()))?;
                let item = Item {
                    designator: item.designator.clone(),
                    operand,
                    span: item.value.span,
                };
                items.extend(std::iter::repeat_n(item, count));
            }
        }
        Ok(Value::new(Type::List, []).with_origin(Origin::List(Rc::from(items))))
    }

    /// How many elements `[first ... last] =` gives a value to, when `before` have one already.
    fn repetitions(&mut self, [first, last]: &'a [Expr; 2], before: usize) -> Result<usize> {
        let (first, last) = (self.constant_integer(first)?, self.constant_integer(last)?);
        let count = usize::try_from(last - first + 1)
            .ok()
            .filter(|_| first == before as i128);
        let count = count.ok_or_else(|| self.unsupported("an array designator that is out of order"))?;
        self.spend(count).map(|()| count)
    }

    /// The type that `sizeof` or `alignof` is asked about.
    fn type_of_operand(&mut self, operand: &'a TypeOrExpr) -> Result<Type> {
        let operand = match operand {
            TypeOrExpr::Type(ty) => return Ok(self.resolve_type(ty)?.referent().ty.clone()),
            TypeOrExpr::Path(path) => {
                let found = self.lookup_path(path, Wanted::Anything)?;
                if self.names_a_type(&found, path.name()) {
                    return Ok(self.path_type(path)?.referent().ty.clone());
                }
                self.unevaluated(|cx| cx.path_operand(path))?
            }
            TypeOrExpr::Expr(expression) => self.unevaluated(|cx| cx.expression(expression))?,
            TypeOrExpr::PackExpansion(_) => return Err(self.error("a pack cannot be expanded here")),
        };
        Ok(operand.ty().clone())
    }

    fn pack_length(&mut self, name: &Ident) -> Result<Value> {
        match self
            .scopes
            .lookup_from(self.scope, &name.name, Wanted::Anything)
            .last()
        {
            Some(Symbol::Pack(elements)) => Ok(self.size_value(elements.len() as u32)),
            _ => Err(self.error(format!("`{}` is not a parameter pack", name.name))),
        }
    }

    /// `(left op ... op right)`.
    fn fold(
        &mut self,
        op: Option<BinaryOp>,
        left: Option<&'a Expr>,
        right: Option<&'a Expr>,
    ) -> Result<Operand> {
        if let Some(op @ (BinaryOp::And | BinaryOp::Or)) = op {
            return self.logical_fold(op, left.into_iter().chain(right));
        }
        let mut operands = Vec::new();
        let mut folds_to_the_right = false;
        for (side, is_left) in [(left, true), (right, false)] {
            let Some(side) = side else { continue };
            if self.length_of_pattern(|cx| cx.expression(side)).is_some() {
                operands.extend(self.expand(|cx| cx.expression(side))?);
                folds_to_the_right = is_left;
            } else {
                operands.push(self.expression(side)?);
            }
        }
        let Some(op) = op else {
            return Ok(operands.pop().unwrap_or(Value::void().into()));
        };
        if folds_to_the_right {
            operands.reverse();
        }
        let mut operands = operands.into_iter();
        let first = operands
            .next()
            .ok_or_else(|| self.error("this fold has nothing to fold"))?;
        operands.try_fold(first, |so_far, next| match folds_to_the_right {
            true => self.binary(op, next, so_far),
            false => self.binary(op, so_far, next),
        })
    }

    /// A fold of `&&` or `||`, which stops at the first operand that settles it.
    fn logical_fold(&mut self, op: BinaryOp, sides: impl Iterator<Item = &'a Expr>) -> Result<Operand> {
        let mut so_far = None;
        for side in sides {
            let length = self.length_of_pattern(|cx| cx.expression(side));
            for index in 0..length.unwrap_or(1) {
                let left = so_far.take();
                let step = |cx: &mut Self| match left {
                    Some(left) => cx.continue_binary(op, left, side),
                    None => cx.expression(side),
                };
                so_far = Some(match length {
                    Some(_) => self.for_element(index, step)?,
                    None => step(self)?,
                });
            }
        }
        Ok(so_far.unwrap_or_else(|| self.constant(op == BinaryOp::And).into()))
    }
}

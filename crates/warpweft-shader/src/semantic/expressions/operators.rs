//! Operators on every kind of operand. Those on numbers end in [`numeric`](crate::semantic::numeric).

use crate::semantic::{Lowering, Lvalue, Operand, Origin, Result, Type, Value};
use crate::syntax::ast::{BinaryOp, Expr, ExprKind, UnaryOp};

impl<'a> Lowering<'a> {
    pub(super) fn unary_expression(
        &mut self,
        op: UnaryOp,
        written: &'a Expr,
        wants_lvalue: bool,
    ) -> Result<Operand> {
        if matches!(op, UnaryOp::Dereference | UnaryOp::Arrow) && matches!(written.kind, ExprKind::This) {
            return Ok(self.this()?.into());
        }
        use UnaryOp::{AddressOf, PostDecrement, PostIncrement, PreDecrement, PreIncrement};
        let needs_lvalue = matches!(
            op,
            PreIncrement | PreDecrement | PostIncrement | PostDecrement | AddressOf
        );
        let operand = self.operand(written, needs_lvalue)?;
        self.unary(op, operand, wants_lvalue)
    }

    pub(in crate::semantic) fn unary(
        &mut self,
        op: UnaryOp,
        operand: Operand,
        wants_lvalue: bool,
    ) -> Result<Operand> {
        let is_postfix = matches!(op, UnaryOp::PostIncrement | UnaryOp::PostDecrement);
        let mut operands = vec![operand];
        if is_postfix {
            operands.push(self.constant(0).into());
        }
        if let Some(result) = self.call_operator(op.symbol(), &operands)? {
            // `->` goes on until it comes to a pointer.
            return match op {
                UnaryOp::Arrow => self.nested(self.span, |cx| cx.unary(op, result, wants_lvalue)),
                _ => Ok(result),
            };
        }
        let operand = operands.swap_remove(0);
        Ok(match op {
            UnaryOp::Dereference | UnaryOp::AddressOf if matches!(operand.ty(), Type::FunctionName(_)) => {
                operand
            }
            UnaryOp::Dereference | UnaryOp::Arrow => {
                let pointer = self.decay(operand)?;
                self.dereference(&pointer)?.into()
            }
            UnaryOp::AddressOf => self
                .pointer_to_lvalue(&self.expect_lvalue(operand, "`&`")?)?
                .into(),
            UnaryOp::PreIncrement | UnaryOp::PostIncrement => {
                self.increment(BinaryOp::Add, operand, is_postfix, wants_lvalue)?
            }
            UnaryOp::PreDecrement | UnaryOp::PostDecrement => {
                self.increment(BinaryOp::Subtract, operand, is_postfix, wants_lvalue)?
            }
            UnaryOp::Not if matches!(operand.ty(), Type::Pointer(_) | Type::Struct(_)) => {
                let truth = self.truth(operand)?;
                Value::new(Type::BOOL, [self.builder.not(truth)]).into()
            }
            UnaryOp::Plus | UnaryOp::Negate | UnaryOp::Not | UnaryOp::BitNot => {
                let value = self.arithmetic_value(operand)?;
                let value = self.promote_bit_field(value);
                self.numeric_unary(op, value)?.into()
            }
        })
    }

    fn expect_lvalue(&self, operand: Operand, needed_by: &str) -> Result<Lvalue> {
        match operand {
            Operand::Lvalue(lvalue) => Ok(lvalue),
            Operand::Value(_) => {
                Err(self.error(format!("{needed_by} needs a variable, not a computed value")))
            }
        }
    }

    fn increment(
        &mut self,
        op: BinaryOp,
        operand: Operand,
        is_postfix: bool,
        wants_lvalue: bool,
    ) -> Result<Operand> {
        let operand = self.referred_number(operand)?;
        let lvalue = self.expect_lvalue(operand, "`++` or `--`")?;
        let old = self.load(lvalue.clone())?;
        let mut one = self.constant(1);
        if let Some(scalar) = old.ty.scalar() {
            one = self.cast(one, &Type::Scalar(scalar))?;
        }
        let new = self.binary(op, old.clone().into(), one.into())?;
        let new = self.store(&lvalue, new)?;
        Ok(if is_postfix {
            old.into()
        } else {
            assigned(lvalue, new, wants_lvalue)
        })
    }

    /// Reads a number or a pointer now, before a later operand can change it.
    fn read_early(&mut self, expression: &'a Expr) -> Result<Operand> {
        let operand = self.expression(expression)?;
        if operand.ty().is_numeric() || matches!(operand.ty(), Type::Pointer(_)) {
            return self
                .nested(expression.span, |cx| cx.load(operand))
                .map(Operand::Value);
        }
        Ok(operand)
    }

    pub(super) fn binary_expression(
        &mut self,
        op: BinaryOp,
        left: &'a Expr,
        right: &'a Expr,
    ) -> Result<Operand> {
        let left = self.read_early(left)?;
        self.continue_binary(op, left, right)
    }

    /// A binary operator whose left side has been evaluated.
    pub(super) fn continue_binary(
        &mut self,
        op: BinaryOp,
        left: Operand,
        right: &'a Expr,
    ) -> Result<Operand> {
        if matches!(op, BinaryOp::And | BinaryOp::Or)
            && self.rules.short_circuits
            && left.ty().components() <= 1
            && !self.overloads_logic(op, &left, right)
        {
            return self.short_circuit(op, left, right);
        }
        let finish = |cx: &mut Self, left| {
            let right = cx.expression(right)?;
            cx.binary(op, left, right)
        };
        if matches!(op, BinaryOp::And | BinaryOp::Or) && self.may_be_needless(right, left.ty()) {
            let left = self.load(left)?;
            return self.needed_if(&left, op == BinaryOp::And, |cx| finish(cx, left.clone().into()));
        }
        finish(self, left)
    }

    pub(super) fn comma(&mut self, left: &'a Expr, right: &'a Expr, wants_lvalue: bool) -> Result<Operand> {
        let operands = [self.expression(left)?, self.operand(right, wants_lvalue)?];
        let own = self
            .usages
            .has_function("operator,")
            .then(|| self.call_operator(",", &operands));
        let [_, last] = operands;
        Ok(own.transpose()?.flatten().unwrap_or(last))
    }

    /// Whether `&&` or `||` is the source's own here, and so evaluates both its sides.
    fn overloads_logic(&mut self, op: BinaryOp, left: &Operand, right: &'a Expr) -> bool {
        let name = if op == BinaryOp::And {
            "operator&&"
        } else {
            "operator||"
        };
        self.usages.has_function(name)
            && self
                .unevaluated(|cx| {
                    let operands = [left.clone(), cx.expression(right)?];
                    cx.call_operator(op.symbol(), &operands)
                })
                .is_ok_and(|result| result.is_some())
    }

    pub(in crate::semantic) fn binary(
        &mut self,
        op: BinaryOp,
        left: Operand,
        right: Operand,
    ) -> Result<Operand> {
        let operands = [left, right];
        if let Some(result) = self.call_operator(op.symbol(), &operands)? {
            return Ok(result);
        }
        let [left, mut right] = operands;
        if right.as_list().is_some() {
            right = self.convert(right, left.ty())?.into();
        }
        let (left, right) = (self.arithmetic_value(left)?, self.arithmetic_value(right)?);
        let (left, right) = (self.promote_bit_field(left), self.promote_bit_field(right));
        let is_pointer = |value: &Value| matches!(value.ty, Type::Pointer(_) | Type::Null);
        if is_pointer(&left) || is_pointer(&right) {
            return self.pointer_binary(op, left, right).map(Operand::Value);
        }
        let address = (op == BinaryOp::Add)
            .then(|| self.address_of_sum(&left, &right))
            .flatten();
        let mut result = self.numeric_binary(op, left, right)?;
        result.origin = address.map_or(result.origin, Origin::Address);
        Ok(result.into())
    }

    pub(super) fn assignment(
        &mut self,
        op: Option<BinaryOp>,
        target: &'a Expr,
        value: &'a Expr,
        wants_lvalue: bool,
    ) -> Result<Operand> {
        let value = self.read_early(value)?;
        let operands = [self.lvalue_expression(target)?, value];
        if op.is_none() && self.rules.has_constructors && matches!(operands[0].ty(), Type::Struct(_)) {
            let [target, value] = operands;
            let object = self.receiver(target)?;
            return self.assign_object(&object, value);
        }
        if matches!(operands[0].ty(), Type::Struct(_) | Type::Enum(_))
            && let Some(result) =
                self.call_operator(&format!("{}=", op.map_or("", BinaryOp::symbol)), &operands)?
        {
            return Ok(result);
        }
        let [target, mut value] = operands;
        let lvalue = self.expect_lvalue(target, "an assignment")?;
        self.check_writable(&lvalue)?;
        if self.rules.has_pointers && matches!(lvalue.ty, Type::Array(..)) {
            return Err(self.error("an array cannot be assigned as a whole"));
        }
        if let Some(op) = op {
            value = self.binary(op, lvalue.clone().into(), value)?;
        }
        let value = self.store(&lvalue, value)?;
        Ok(assigned(lvalue, value, wants_lvalue))
    }
}

/// The result of an assignment. A struct is costly to read, so it always stays an lvalue.
fn assigned(lvalue: Lvalue, value: Value, wants_lvalue: bool) -> Operand {
    if wants_lvalue || matches!(lvalue.ty, Type::Struct(_)) {
        lvalue.into()
    } else {
        value.into()
    }
}

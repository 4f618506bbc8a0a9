//! Keeps FXC from miscompiling integers.
//!
//! It works out their ranges as if nothing wrapped, even with its optimiser off: for `n = min(x, 4)` it takes
//! `n + 0xffffffff < n` to be false. So a result that may wrap passes through an exclusive or with a zero that it
//! cannot see.

use naga::BinaryOperator;
use warpweft_ir::analysis::Ranges;
use warpweft_ir::{Axis, BinaryOp, Input, Kernel, Op, Scalar, UnaryOp, Value};

use super::{Expr, Translator};

fn may_wrap(kernel: &Kernel, ranges: &Ranges, op: &Op, result: Value) -> bool {
    let can_wrap = match *op {
        Op::Binary(op, ..) => matches!(op, BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul | BinaryOp::Shl),
        Op::Unary(op, _) => matches!(op, UnaryOp::Neg | UnaryOp::Not | UnaryOp::Abs),
        Op::Convert(source) | Op::Bitcast(source) => kernel.type_of(source).is_integer(),
        _ => false,
    };
    let is_small = |value: Value| ranges[value].low >= 0.0 && ranges[value].high <= i32::MAX.into();
    can_wrap && kernel.type_of(result).is_integer() && !(is_small(result) && op.all_operands(is_small))
}

impl Translator<'_> {
    /// `expression` is the translated `result` of `op`.
    pub(super) fn hide_wrapping(&mut self, op: &Op, result: Value, expression: Expr) -> Expr {
        let Some(ranges) = &self.ranges_for_fxc else {
            return expression;
        };
        if !may_wrap(self.kernel, ranges, op, result) {
            return expression;
        }
        // There are at most 65,535 groups along an axis.
        let (group, count) = (self.input(Input::GroupId(Axis::Z)), self.word(16));
        let zero = self.operator(BinaryOperator::ShiftRight, group, count);
        let zero = self.convert(zero, Scalar::U32, self.kernel.type_of(result));
        self.operator(BinaryOperator::ExclusiveOr, expression, zero)
    }
}

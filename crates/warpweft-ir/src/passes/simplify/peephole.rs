//! Identities that look through an operand to the operation that made it. All hold bit for bit.

use super::numbering::{Numbering, inverted};
use crate::analysis::Expression;
use crate::{Address, BinaryOp, CompareOp, Constant, Op, Scalar, UnaryOp, Value, eval};

/// How deep 64-bit arithmetic is searched for a 32-bit equivalent.
const NARROWING_DEPTH: u32 = 4;

impl Numbering<'_> {
    /// Picks one spelling among equal operations, so that they share a value.
    pub fn canonicalise(&mut self, op: &mut Op, ty: Scalar) {
        let rank = |value: Value| (self.kernel.constant_of(value).is_some(), value);
        match op {
            Op::Binary(operator, a, b) if operator.is_commutative() && rank(*a) > rank(*b) => {
                std::mem::swap(a, b)
            }
            Op::Compare(CompareOp::Eq | CompareOp::Ne, a, b) if rank(*a) > rank(*b) => std::mem::swap(a, b),
            Op::Bitcast(a) if ty.is_integer() && self.kernel.type_of(*a).is_integer() => {
                *op = Op::Convert(*a)
            }
            _ => {}
        }
    }

    /// A cheaper value that equals the result of `op`.
    pub fn peephole(&mut self, op: &Op, ty: Scalar) -> Option<Value> {
        let simpler = match *op {
            Op::Unary(op, a) => match (op, self.definition(a)?) {
                (UnaryOp::Not | UnaryOp::Neg, &Expression::Unary(inner, original)) if inner == op => {
                    return Some(original);
                }
                (UnaryOp::Abs, &Expression::Unary(UnaryOp::Abs | UnaryOp::Neg, original)) => {
                    Op::Unary(op, original)
                }
                (UnaryOp::Not, &Expression::Compare(op, a, b)) if self.kernel.type_of(a).is_integer() => {
                    let (op, a, b) = inverted(op, a, b);
                    Op::Compare(op, a, b)
                }
                _ => return None,
            },
            Op::Binary(op, a, b) => self.with_constant(op, a, self.kernel.constant_of(b)?)?,
            Op::Compare(op, a, b) => self.test_of_choice(op, a, self.kernel.constant_of(b)?)?,
            Op::Select(condition, a, b) => self.simpler_select(condition, a, b)?,
            Op::Convert(a) => self.simpler_conversion(a, ty)?,
            Op::Bitcast(a) => match self.definition(a)? {
                &Expression::Bitcast(original) => Op::Bitcast(original),
                _ => return None,
            },
            _ => return None,
        };
        Some(self.pure(simpler, ty))
    }

    fn with_constant(&mut self, op: BinaryOp, a: Value, constant: Constant) -> Option<Op> {
        let ty = constant.ty;
        if ty.is_float() {
            // Only a power of two has an exact reciprocal.
            let reciprocal = Constant::from_f64(ty, 1.0 / constant.as_f64());
            let is_exact = is_power_of_two(constant.as_f64()) && is_power_of_two(reciprocal.as_f64());
            return (op == BinaryOp::Div && is_exact)
                .then(|| Op::Binary(BinaryOp::Mul, a, self.kernel.constant(reciprocal)));
        }
        let (op, a, bits) = match (op, self.definition(a)) {
            (BinaryOp::Xor, _) if ty == Scalar::Bool => return Some(Op::Unary(UnaryOp::Not, a)),
            (BinaryOp::Sub, _) => (BinaryOp::Add, a, constant.bits.wrapping_neg()),
            (BinaryOp::Div, _) if ty.is_unsigned() && constant.bits.is_power_of_two() => {
                (BinaryOp::Shr, a, constant.bits.ilog2().into())
            }
            (BinaryOp::Rem, _) if ty.is_unsigned() && constant.bits.is_power_of_two() => {
                (BinaryOp::And, a, constant.bits - 1)
            }
            (_, Some(&Expression::Binary(inner, original, other))) if inner == op && is_associative(op) => (
                op,
                original,
                eval::binary(op, ty, self.kernel.constant_of(other)?.bits, constant.bits),
            ),
            _ => return None,
        };
        Some(Op::Binary(
            op,
            a,
            self.kernel.constant(Constant::from_bits(ty, bits)),
        ))
    }

    /// A comparison of a constant with a choice between two constants is the choice's condition.
    fn test_of_choice(&mut self, op: CompareOp, a: Value, constant: Constant) -> Option<Op> {
        let (condition, outcomes) = self.choice_of_constants(a)?;
        let [if_true, if_false] = outcomes.map(|outcome| {
            self.kernel
                .constant(eval::compare(op, constant.ty, outcome.bits, constant.bits).into())
        });
        Some(Op::Select(condition, if_true, if_false))
    }

    fn choice_of_constants(&self, value: Value) -> Option<(Value, [Constant; 2])> {
        match *self.definition(value)? {
            Expression::Select(condition, a, b) => Some((
                condition,
                [self.kernel.constant_of(a)?, self.kernel.constant_of(b)?],
            )),
            Expression::Convert(condition) if self.kernel.type_of(condition) == Scalar::Bool => Some((
                condition,
                [1, 0].map(|number| Constant::from_i64(self.kernel.type_of(value), number)),
            )),
            _ => None,
        }
    }

    fn simpler_select(&mut self, condition: Value, a: Value, b: Value) -> Option<Op> {
        let truth = |value| {
            self.kernel
                .constant_of(value)
                .filter(|c| c.ty == Scalar::Bool)
                .map(|c| c.bits != 0)
        };
        match (truth(a), truth(b)) {
            (Some(false), Some(true)) => return Some(Op::Unary(UnaryOp::Not, condition)),
            (_, Some(false)) => return Some(Op::Binary(BinaryOp::And, condition, a)),
            (Some(true), _) => return Some(Op::Binary(BinaryOp::Or, condition, b)),
            (Some(false), _) | (_, Some(true)) => {
                return Some(Op::Select(
                    self.pure(Op::Unary(UnaryOp::Not, condition), Scalar::Bool),
                    b,
                    a,
                ));
            }
            _ => {}
        }
        match (self.definition(condition), self.definition(a), self.definition(b)) {
            (Some(&Expression::Unary(UnaryOp::Not, inner)), ..) => Some(Op::Select(inner, b, a)),
            (Some(&Expression::Compare(CompareOp::Eq, x, y)), ..)
                if self.kernel.type_of(x).is_integer() && [(x, y), (y, x)].contains(&(a, b)) =>
            {
                Some(Op::Bitcast(b))
            }
            (_, Some(&Expression::Select(same, a, _)), _) if same == condition => {
                Some(Op::Select(condition, a, b))
            }
            (_, _, Some(&Expression::Select(same, _, b))) if same == condition => {
                Some(Op::Select(condition, a, b))
            }
            _ => None,
        }
    }

    fn simpler_conversion(&mut self, a: Value, to: Scalar) -> Option<Op> {
        let via = self.kernel.type_of(a);
        let truncates = via.is_integer() && to.is_integer() && to.size() <= via.size();
        match *self.definition(a)? {
            Expression::Convert(original) => {
                let from = self.kernel.type_of(original);
                (is_lossless(from, via) || (truncates && from.is_integer())).then_some(Op::Convert(original))
            }
            // With the constant outermost, `int(id + 1) + 1` and `int(id) + 2` become one value.
            Expression::Binary(BinaryOp::Add, first, second)
                if (via, to) == (Scalar::U32, Scalar::I32) && self.kernel.constant_of(second).is_some() =>
            {
                let [first, second] = [first, second].map(|value| self.pure(Op::Convert(value), to));
                Some(Op::Binary(BinaryOp::Add, first, second))
            }
            // A `bool` that went through a variable comes back as a choice between integers.
            Expression::Select(condition, first, second)
                if to == Scalar::Bool && self.holds_a_bool(first) && self.holds_a_bool(second) =>
            {
                Some(Op::Select(
                    condition,
                    self.pure(Op::Convert(first), to),
                    self.pure(Op::Convert(second), to),
                ))
            }
            Expression::Binary(op, first, second)
                if truncates && (via.size(), to.size()) == (8, 4) && self.is_widened(a, NARROWING_DEPTH) =>
            {
                Some(Op::Binary(
                    op,
                    self.pure(Op::Convert(first), to),
                    self.pure(Op::Convert(second), to),
                ))
            }
            _ => None,
        }
    }

    fn holds_a_bool(&self, value: Value) -> bool {
        match self.definition(value) {
            Some(&Expression::Convert(a)) => self.kernel.type_of(a) == Scalar::Bool,
            _ => self.kernel.constant_of(value).is_some(),
        }
    }

    /// Whether a 64-bit value is sums and products of narrower ones, whose low half needs no high half.
    fn is_widened(&self, value: Value, depth: u32) -> bool {
        match self.definition(value) {
            Some(&Expression::Convert(a)) if self.kernel.type_of(a).is_integer() => {
                self.kernel.type_of(a).size() < 8
            }
            Some(&Expression::Binary(BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul, a, b)) if depth > 0 => {
                self.is_widened(a, depth - 1) && self.is_widened(b, depth - 1)
            }
            _ => self.kernel.constant_of(value).is_some(),
        }
    }

    /// Finds the 32-bit index behind a 64-bit one, as a pointer kept in a variable has.
    pub fn narrow_indices(&self, address: &mut Address) {
        for term in &mut address.terms {
            if self.kernel.type_of(term.index) == Scalar::I64
                && let Some((index, factor, addend)) = self.linear_form(term.index, NARROWING_DEPTH)
                && (term.limit.is_none() || (factor, addend) == (1, 0))
                && let Some(stride) = term.stride.checked_mul(factor)
                && let Some(offset) = address
                    .offset
                    .checked_add(i64::from(addend) * i64::from(term.stride))
            {
                (term.index, term.stride, address.offset) = (index, stride, offset);
            }
        }
    }

    /// A 64-bit value as `index * factor + addend`, with parts too small for it to have wrapped.
    fn linear_form(&self, value: Value, depth: u32) -> Option<(Value, u32, i32)> {
        match *self.definition(value)? {
            Expression::Convert(a) if self.kernel.type_of(a).is_word() => Some((a, 1, 0)),
            Expression::Convert(a) if self.kernel.type_of(a) == Scalar::U64 => {
                self.linear_form(a, depth.checked_sub(1)?)
            }
            Expression::Binary(op @ (BinaryOp::Add | BinaryOp::Mul), a, b) => {
                let number = i32::try_from(self.kernel.constant_of(b)?.bits as i64).ok()?;
                let (index, factor, addend) = self.linear_form(a, depth.checked_sub(1)?)?;
                if op == BinaryOp::Add {
                    return Some((index, factor, addend.checked_add(number)?));
                }
                let factor = i32::try_from(factor)
                    .ok()?
                    .checked_mul(number)
                    .filter(|factor| (0..1 << 30).contains(factor))?;
                Some((index, factor as u32, addend.checked_mul(number)?))
            }
            _ => None,
        }
    }
}

fn is_associative(op: BinaryOp) -> bool {
    op.is_commutative() && op != BinaryOp::MulHigh
}

fn is_power_of_two(number: f64) -> bool {
    number.is_normal() && number.to_bits().trailing_zeros() >= f64::MANTISSA_DIGITS - 1
}

/// Whether every value of `from` is one of `to`, and converts onwards as it would have directly.
fn is_lossless(from: Scalar, to: Scalar) -> bool {
    match (from.is_float(), to.is_float()) {
        (true, true) => to.size() > from.size(),
        (false, false) => to.range().0 <= from.range().0 && from.range().1 <= to.range().1,
        _ => from == Scalar::Bool,
    }
}

//! Arithmetic on the scalar that stands for a whole gang. A `bool` is 32 equal bits.

use warpweft_ir::{BinaryOp, CompareOp, Op, Scalar, UnaryOp};

use super::{Lowering, width_of};
use crate::machine::{self, Builder, Condition, Reg, ScalarOp};

/// The 64-bit scalar with these halves.
pub(super) fn join(m: &Builder, low: Reg, high: Reg) -> Reg {
    m.long(
        ScalarOp::Or,
        m.extend(low, false),
        m.long(ScalarOp::Shl, high, 32),
    )
}

pub(super) fn condition(op: CompareOp, signed: bool) -> Condition {
    match op {
        CompareOp::Eq => Condition::Equal,
        CompareOp::Ne => Condition::NotEqual,
        CompareOp::Lt => Condition::Less { signed },
        CompareOp::Le => Condition::LessOrEqual { signed },
    }
}

/// An operation on integers or `bool`s, unless it is one that is left to the vector unit.
pub(super) fn binary(m: &Builder, op: BinaryOp, ty: Scalar, a: Reg, b: Reg) -> Option<Reg> {
    let signed = ty.is_signed();
    let op = match op {
        BinaryOp::Add => ScalarOp::Add,
        BinaryOp::Sub => ScalarOp::Sub,
        BinaryOp::Mul => ScalarOp::Mul,
        BinaryOp::And => ScalarOp::And,
        BinaryOp::Or => ScalarOp::Or,
        BinaryOp::Xor => ScalarOp::Xor,
        BinaryOp::Shl => ScalarOp::Shl,
        BinaryOp::Shr => ScalarOp::Shr { signed },
        BinaryOp::Min => ScalarOp::Pick(Condition::Less { signed }),
        BinaryOp::Max => ScalarOp::Pick(Condition::Greater { signed }),
        BinaryOp::MulHigh => {
            let product = m.long(ScalarOp::Mul, m.extend(a, signed), m.extend(b, signed));
            return Some(m.long(ScalarOp::Shr { signed }, product, 32));
        }
        BinaryOp::Div | BinaryOp::Rem => return None,
    };
    Some(m.scalar(op, width_of(ty), a, b))
}

impl Lowering<'_> {
    /// An operation on the first lanes of operands that all have linear forms and are no floats.
    pub(super) fn scalar_result(&self, op: &Op, ty: Scalar) -> Option<Reg> {
        let (m, width) = (self.m, width_of(ty));
        Some(match *op {
            Op::Binary(op, a, b) => binary(m, op, ty, self.base(a), self.base(b))?,
            Op::Unary(UnaryOp::Neg, a) => m.scalar(ScalarOp::Sub, width, 0, self.base(a)),
            Op::Unary(UnaryOp::Not, a) => m.scalar(ScalarOp::Xor, width, self.base(a), -1),
            Op::Unary(UnaryOp::Abs, a) => {
                let negated = m.scalar(ScalarOp::Sub, width, 0, self.base(a));
                binary(m, BinaryOp::Max, ty, self.base(a), negated)?
            }
            Op::Unary(UnaryOp::TrailingZeros, a) => {
                m.scalar(ScalarOp::TrailingZeros, width, self.base(a), Reg::NONE)
            }
            Op::Compare(op, a, b) => {
                let compared = self.type_of(a);
                m.scalar(
                    ScalarOp::Compare(condition(op, compared.is_signed())),
                    width_of(compared),
                    self.base(a),
                    self.base(b),
                )
            }
            Op::Select(condition, a, b) => m.pure(
                machine::Op::Scalar(ScalarOp::Select, width),
                &[condition, a, b].map(|operand| self.base(operand)),
            ),
            Op::Convert(a) | Op::Bitcast(a) => match (self.type_of(a), self.base(a)) {
                (from, base) if from == ty => base,
                (from, base) if ty == Scalar::Bool => {
                    m.scalar(ScalarOp::Compare(Condition::NotEqual), width_of(from), base, 0)
                }
                (Scalar::Bool, base) => m.scalar(ScalarOp::And, width, base, 1),
                (from, base) if from.size() < ty.size() => m.extend(base, from.is_signed()),
                (_, base) => base,
            },
            _ => return None,
        })
    }
}

//! Operators and conversions.

use std::slice;

use warpweft_ir::{self as ir, BinaryOp, Scalar, UnaryOp};

use super::builtin::{
    affine_product, complex_arithmetic, homogeneous, matrix_product, quaternion_product, whole,
};
use super::value::Value;
use super::{Flow, Lowering};
use crate::data::{Kind, Type};
use crate::quotation::Witness;
use crate::quotation::tree::Operator;

fn arithmetic(operator: Operator) -> Option<BinaryOp> {
    Some(match operator {
        Operator::Add => BinaryOp::Add,
        Operator::Sub => BinaryOp::Sub,
        Operator::Mul => BinaryOp::Mul,
        Operator::Div => BinaryOp::Div,
        Operator::Rem => BinaryOp::Rem,
        Operator::BitAnd => BinaryOp::And,
        Operator::BitOr => BinaryOp::Or,
        Operator::BitXor => BinaryOp::Xor,
        Operator::Shl => BinaryOp::Shl,
        Operator::Shr => BinaryOp::Shr,
        _ => return None,
    })
}

/// Where glam keeps a vector in one register, its `%` has the divisor's sign.
fn has_floored_remainder(ty: &Type) -> bool {
    matches!(ty.name, "Vec3A" | "Vec4") && (glam::Vec4::NEG_ONE % glam::Vec4::splat(2.0)).x > 0.0
}

/// glam converts a mask to `[u32; N]` with every bit set for `true`, and to a vector with 1.
fn is_mask_to_words(source: &Type, target: &Type) -> bool {
    source.number() == Some(Scalar::Bool) && target.element().and_then(Type::number) == Some(Scalar::U32)
}

impl Lowering {
    pub(super) fn unary(&mut self, operator: Operator, witness: Witness, operand: Value) -> Flow<Value> {
        match witness {
            Witness::Operator(quotation) => return self.call_quoted(quotation, vec![operand]),
            Witness::Refused(reason) => return self.fail(reason),
            _ => {}
        }
        let op = if operator == Operator::Neg {
            UnaryOp::Neg
        } else {
            UnaryOp::Not
        };
        let operand = self.peeled(&operand)?;
        let ty = self.type_of(&operand);
        let results = self.with_numbers(&[operand], |operands| Some(operands[0].strict().unary(op)))?;
        self.unflatten(&ty, &results.unwrap_or_default())
    }

    pub(super) fn binary(
        &mut self,
        operator: Operator,
        witness: Witness,
        left: Value,
        right: Value,
    ) -> Flow<Value> {
        match (witness, arithmetic(operator)) {
            (Witness::Refused(reason), _) => self.fail(reason),
            (Witness::Operator(quotation), Some(_)) => self.call_quoted(quotation, vec![left, right]),
            (_, Some(op)) => self.arithmetic(op, &left, &right),
            (_, None) => self.compare(operator, witness, &left, &right).map(Value::Scalar),
        }
    }

    /// An operator on numbers, vectors, matrices or quaternions. A number stands for each component.
    pub(super) fn arithmetic(&mut self, op: BinaryOp, left: &Value, right: &Value) -> Flow<Value> {
        let (left, right) = (self.peeled(left)?, self.peeled(right)?);
        let (left_type, right_type) = (self.type_of(&left), self.type_of(&right));
        let ty = if matches!(right, Value::Scalar(_)) {
            &left_type
        } else {
            &right_type
        };
        let is_product = op == BinaryOp::Mul && !matches!(right, Value::Scalar(_));
        let ty = if matches!(op, BinaryOp::Shl | BinaryOp::Shr) {
            &left_type
        } else {
            ty
        };
        let is_complex = left_type.is_built_in("Complex") || right_type.is_built_in("Complex");
        let is_affine = left_type.is_affine() || right_type.is_affine();
        let ty = if right_type.is_affine() { &left_type } else { ty };
        let is_floored = op == BinaryOp::Rem && has_floored_remainder(ty);
        let results = self.with_numbers(&[left, right], |operands| {
            let (a, b) = (operands[0], operands[1]);
            Some(match left_type.kind {
                _ if is_complex => complex_arithmetic(op, a, b)?,
                _ if is_affine => affine_product(a, b),
                Kind::Matrix if is_product => matrix_product(a, b),
                Kind::Quaternion if is_product => quaternion_product(a, b),
                _ if is_floored => a - whole((a / b).floor(), ty) * b,
                _ => a.strict().binary(op, b),
            })
        })?;
        match results {
            Some(results) => self.unflatten(ty, &results),
            None => self.fail(format!("this operator of `{ty}` cannot be used in a kernel")),
        }
    }

    fn compare(
        &mut self,
        operator: Operator,
        witness: Witness,
        left: &Value,
        right: &Value,
    ) -> Flow<ir::Value> {
        if matches!(operator, Operator::Eq | Operator::Ne) {
            let is_equal = match witness {
                Witness::Operator(quotation) => {
                    let operands = vec![self.peeled(left)?.borrowed(), self.peeled(right)?.borrowed()];
                    let result = self.call_quoted(quotation, operands)?;
                    self.scalar(&result)?
                }
                _ => self.equal(left, right)?,
            };
            return Ok(if operator == Operator::Eq {
                is_equal
            } else {
                self.builder.not(is_equal)
            });
        }
        let (a, b) = (self.scalar(left)?, self.scalar(right)?);
        Ok(match operator {
            Operator::Lt => self.builder.lt(a, b),
            Operator::Le => self.builder.le(a, b),
            Operator::Gt => self.builder.gt(a, b),
            _ => self.builder.ge(a, b),
        })
    }

    /// `==` as `#[derive(PartialEq)]` defines it.
    pub(super) fn equal(&mut self, left: &Value, right: &Value) -> Flow<ir::Value> {
        let (ty, left, right) = match (self.peeled(left)?, self.peeled(right)?) {
            (Value::Scalar(a), Value::Scalar(b)) => return Ok(self.builder.eq(a, b)),
            (Value::Aggregate(ty, left), Value::Aggregate(_, right)) => (ty, left, right),
            (other, _) => return self.unexpected("something to compare", &self.type_of(&other)),
        };
        let mut all = self.builder.constant(true);
        for (position, (a, b)) in left.iter().zip(right.iter()).enumerate() {
            let mut agrees = self.equal(a, b)?;
            if let (Kind::Enum(discriminants), 1..) = (&ty.kind, position) {
                let (tag, own) = (
                    self.scalar(&left[0])?,
                    self.builder.constant(discriminants[position - 1] as u32),
                );
                let is_other_variant = self.builder.ne(tag, own);
                agrees = self.builder.or(agrees, is_other_variant);
            }
            all = self.builder.and(all, agrees);
        }
        Ok(all)
    }

    /// `From` and `Into`.
    pub(super) fn conversion(&mut self, witness: Witness, source: Value) -> Flow<Value> {
        match witness {
            Witness::Operator(quotation) => self.call_quoted(quotation, vec![source]),
            Witness::Primitive(ty) => {
                let source = self.peeled(&source)?;
                let (ty, mut scalars) = (ty(), self.flatten(&source)?);
                if ty.kind == Kind::Matrix && self.type_of(&source).is_affine() {
                    let matrix =
                        self.with_numbers(slice::from_ref(&source), |all| Some(homogeneous(all[0])))?;
                    scalars = matrix.unwrap_or_default();
                }
                if ty.is_built_in("Complex") && scalars.len() == 1 {
                    scalars.push(self.builder.constant_like(scalars[0], 0.0));
                }
                if is_mask_to_words(&self.type_of(&source), &ty) {
                    let [set, clear] = [u32::MAX, 0].map(|word| self.builder.constant(word));
                    for scalar in &mut scalars {
                        *scalar = self.builder.select(*scalar, set, clear);
                    }
                }
                self.unflatten(&ty, &scalars)
            }
            Witness::Refused(reason) => self.fail(reason),
            other => unreachable!("{other:?} is no conversion"),
        }
    }
}

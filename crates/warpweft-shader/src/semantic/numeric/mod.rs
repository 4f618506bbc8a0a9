//! Scalars, vectors and matrices: their literals, conversions, constructors and operators.

mod common;
mod convert;
mod operators;
mod swizzle;

use std::cmp::Ordering;

use warpweft_ir::{Constant, Scalar};

use super::{Lowering, Origin, Result, Type, Value};
use crate::syntax::ast::{FloatSuffix, Literal};

/// A number as another scalar. Conversions to 16 bits go by way of an `f32`, which must not make a tie.
fn rounded_once(scalar: Scalar, number: f64) -> Constant {
    let single = number as f32;
    let is_even = matches!(scalar, Scalar::F16 | Scalar::BF16) && single.to_bits().is_multiple_of(2);
    match number.partial_cmp(&single.into()) {
        Some(Ordering::Less) if is_even => Constant::from(single.next_down()).convert(scalar),
        Some(Ordering::Greater) if is_even => Constant::from(single.next_up()).convert(scalar),
        _ => Constant::from_f64(scalar, number),
    }
}

impl Lowering<'_> {
    pub fn literal(&mut self, literal: &Literal) -> Result<Value> {
        Ok(match *literal {
            Literal::Bool(truth) => self.constant(truth),
            Literal::Integer {
                value,
                is_unsigned,
                is_long,
                is_decimal,
            } => {
                let may_be_unsigned = is_unsigned || !is_decimal || self.rules.literals_adapt;
                let scalar = [Scalar::I32, Scalar::U32, Scalar::I64]
                    .into_iter()
                    .filter(|scalar| !is_long || scalar.size() == 8)
                    .filter(|scalar| {
                        if scalar.is_signed() {
                            !is_unsigned
                        } else {
                            may_be_unsigned
                        }
                    })
                    .find(|scalar| i128::from(value) <= scalar.range().1);
                match scalar.unwrap_or(Scalar::U64) {
                    scalar @ (Scalar::I32 | Scalar::U32) if !is_unsigned => {
                        self.unsuffixed(scalar, value as f64)
                    }
                    scalar => self.constant(Constant::from_bits(scalar, value)),
                }
            }
            Literal::Float { value, side, suffix } => {
                let scalar = match suffix {
                    FloatSuffix::None if self.rules.literals_adapt => {
                        return Ok(self.unsuffixed(Scalar::F32, value));
                    }
                    FloatSuffix::Half => self.rules.half,
                    FloatSuffix::BFloat => Scalar::BF16,
                    FloatSuffix::Double => self.rules.double,
                    FloatSuffix::None | FloatSuffix::Float => Scalar::F32,
                };
                // A step towards the digits breaks a tie that only rounding to an `f64` has made.
                let value = match side {
                    Ordering::Less if scalar != Scalar::F64 && value.to_bits().is_multiple_of(2) => {
                        value.next_down()
                    }
                    Ordering::Greater if scalar != Scalar::F64 && value.to_bits().is_multiple_of(2) => {
                        value.next_up()
                    }
                    _ => value,
                };
                self.constant(rounded_once(scalar, value))
            }
            Literal::String(ref text) => {
                self.budget.scan(text.len() / 16);
                Value::new(Type::Text, []).with_origin(Origin::Text(String::from_utf8_lossy(text).into()))
            }
            Literal::Null => Value::new(Type::Null, []),
        })
    }

    /// A literal without a suffix, which in HLSL has no fixed type yet.
    fn unsuffixed(&mut self, scalar: Scalar, number: f64) -> Value {
        let mut value = self.constant(Constant::from_f64(scalar, number));
        if self.rules.literals_adapt {
            value.origin = Origin::Literal(number);
        }
        value
    }

    /// `ty(arguments)`, for one argument or more.
    pub fn construct_numeric(&mut self, ty: &Type, mut arguments: Vec<Value>) -> Result<Value> {
        let wanted = ty.components();
        if let Some(other) = arguments.iter().find(|argument| !argument.ty.is_numeric()) {
            return Err(self.error(format!("a `{ty}` cannot be made from a `{}`", other.ty)));
        }
        let given: u32 = arguments.iter().map(|argument| argument.ty.components()).sum();
        if arguments.len() == 1 && (!self.rules.reshapes || given != wanted) {
            return self.convert_numeric(arguments.remove(0), ty, true);
        }
        // Published libraries leave channels that they do not use out of a colour, as in `float4(xy, 0)`.
        if !self.rules.reshapes
            && ty.is_vector()
            && given < wanted
            && arguments[0].ty.is_vector()
            && arguments[1].ty.components() == 1
        {
            self.warn(format!(
                "a `{ty}` is given only {given} components, so the rest are zero"
            ));
            arguments.extend((given..wanted).map(|_| self.constant(0)));
            return self.construct_numeric(ty, arguments);
        }
        let Some(scalar) = ty.scalar().filter(|_| given == wanted) else {
            return Err(self.error(format!(
                "a `{ty}` needs {wanted} components, but is given {given}"
            )));
        };
        let parts: Vec<_> = arguments
            .iter()
            .flat_map(|argument| self.parts_as(argument, scalar))
            .collect();
        Ok(Value::new(ty.clone(), parts))
    }
}

//! String literals in Metal, which are arrays of `char` in the `constant` address space.

use std::rc::Rc;

use warpweft_ir::Scalar;

use super::{Lowering, Lvalue, Operand, Origin, Result, Storage, Type, Value};
use crate::syntax::ast::AddressSpace;

impl Operand {
    /// Whether this is a string literal, as it is written.
    pub fn is_string(&self) -> bool {
        matches!(self, Self::Lvalue(lvalue) if matches!(&lvalue.storage,
            Storage::Frozen { root, .. } if root.value.as_text().is_some() && root.value.ty == lvalue.ty))
    }

    /// Whether this is a string literal that can initialise an array of this type.
    pub(super) fn is_string_for(&self, array: &Type) -> bool {
        matches!((self.ty(), array), (&Type::Array(_, needed), Type::Array(element, length))
            if matches!(**element, Type::Scalar(Scalar::I8 | Scalar::U8))
                && (*length == 0 || needed <= *length)
                && self.is_string())
    }
}

impl Lowering<'_> {
    pub(super) fn string_literal(&mut self, bytes: &[u8]) -> Result<Operand> {
        self.budget.scan(bytes.len());
        self.check_budget()?;
        let ty = Type::Array(Rc::new(Type::Scalar(Scalar::I8)), bytes.len() as u32 + 1);
        let characters = bytes
            .iter()
            .chain(&[0])
            .map(|&byte| self.builder.constant(byte as i8));
        let value =
            Value::new(ty, characters).with_origin(Origin::Text(String::from_utf8_lossy(bytes).into()));
        Ok(Lvalue::frozen(value, self.span)
            .in_space(AddressSpace::Constant)
            .into())
    }

    /// An array of bytes that starts with a string, and has zeros after it.
    pub(super) fn array_of_string(&mut self, string: Operand, to: &Type) -> Result<Value> {
        let characters = self.load(string)?.parts;
        let mut array = match to {
            Type::Array(element, 0) => self.zero(&Type::Array(element.clone(), characters.len() as u32))?,
            _ => self.zero(to)?,
        };
        for (part, character) in array.parts.iter_mut().zip(characters) {
            *part = self.builder.convert(character, self.builder.type_of(*part));
        }
        Ok(array)
    }
}

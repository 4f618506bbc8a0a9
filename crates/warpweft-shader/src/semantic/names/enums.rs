//! Enums and their enumerators.

use warpweft_ir::{Constant, Scalar};

use super::{ScopeId, ScopeKind, Symbol};
use crate::semantic::types::EnumType;
use crate::semantic::{Lowering, Result, Type, Value};
use crate::syntax::ast::Enum;

pub struct EnumEntry<'a> {
    definition: &'a Enum,
    parent: ScopeId,
    /// Holds the enumerators, once one has been used.
    members: Option<ScopeId>,
}

impl<'a> Lowering<'a> {
    pub(super) fn declare_enum(&mut self, definition: &'a Enum) {
        let (id, parent) = (self.enums.len(), self.scope);
        self.enums.push(EnumEntry {
            definition,
            parent,
            members: None,
        });
        self.bind(parent, &definition.name.name, Symbol::Enum(id));
        for (name, _) in definition.enumerators.iter().filter(|_| !definition.is_scoped) {
            self.bind(parent, &name.name, Symbol::Enumerator(id));
        }
    }

    pub(super) fn enum_type(&mut self, id: usize) -> Result<EnumType> {
        let EnumEntry {
            definition, parent, ..
        } = self.enums[id];
        let underlying = match &definition.underlying {
            None => Scalar::I32,
            Some(written) => match self.in_scope(parent, |cx| cx.resolve_type(written))?.ty {
                Type::Scalar(scalar) if !scalar.is_float() => scalar,
                other => return Err(self.error(format!("an enum cannot be based on `{other}`"))),
            },
        };
        Ok(EnumType {
            id,
            name: definition.name.name.clone(),
            underlying,
            is_scoped: definition.is_scoped,
        })
    }

    /// The scope that holds an enum's values.
    pub(super) fn enumerators(&mut self, id: usize) -> Result<ScopeId> {
        let EnumEntry {
            definition,
            parent,
            members,
        } = self.enums[id];
        if let Some(scope) = members {
            return Ok(scope);
        }
        let ty = self.enum_type(id)?;
        let scope = self.new_scope(Some(parent), ScopeKind::Block);
        self.enums[id].members = Some(scope);
        let mut next = Ok(0);
        for (name, written) in &definition.enumerators {
            if let Some(written) = written {
                next = self.in_scope(scope, |cx| cx.constant_integer(written));
            }
            let symbol = match &mut next {
                Ok(number) => {
                    let constant = self
                        .builder
                        .constant(Constant::from_bits(ty.underlying, *number as u64));
                    *number += 1;
                    Symbol::Operand(Value::new(Type::Enum(ty.clone()), [constant]).into())
                }
                Err(error) => Symbol::Failed(error.clone()),
            };
            self.bind(scope, &name.name, symbol);
        }
        Ok(scope)
    }
}

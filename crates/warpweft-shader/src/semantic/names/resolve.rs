//! Turns written types into types.

use std::rc::Rc;

use super::{Symbol, Wanted};
use crate::limits::{MAX_OBJECT_SIZE, MAX_TYPE_PARTS};
use crate::semantic::spelling::Spelling;
use crate::semantic::{Lowering, MatrixType, Operand, Qualified, Result, Rules, Type, error_at};
use crate::syntax::ast::{self, AddressSpace, Expr, MatrixOrder, Path, PathSegment, Qualifiers, TypeKind};

impl Rules {
    /// A matrix type that lies in memory as this source's do by default.
    pub fn matrix_type(&self, scalar: warpweft_ir::Scalar, vectors: u32, length: u32) -> Type {
        let is_transposed = !self.has_column_matrices;
        Type::Matrix(MatrixType {
            scalar,
            vectors,
            length,
            is_transposed,
        })
    }

    /// The type of an operand that is passed by value: in Metal, an array becomes a pointer.
    pub fn decayed_type(&self, operand: &Operand) -> Type {
        match operand {
            Operand::Lvalue(lvalue) if self.has_pointers => match &lvalue.ty {
                Type::Array(element, _) => {
                    Type::pointer_to(lvalue.qualified().with_type(Type::clone(element)))
                }
                other => other.clone(),
            },
            _ => operand.ty().clone(),
        }
    }

    /// What `auto` or a template's parameter becomes, for an operand that is passed by value.
    pub fn deduced_by_value(&self, operand: &Operand) -> Qualified {
        let mut ty = Qualified::from(self.decayed_type(operand));
        if let Operand::Lvalue(lvalue) = operand {
            ty.spelling = lvalue.spelling;
        }
        ty
    }
}

impl<'a> Lowering<'a> {
    /// The type that is written, as seen from the current scope.
    pub fn resolve_type(&mut self, written: &'a ast::Type) -> Result<Qualified> {
        self.resolve_with_auto(written, None)
    }

    /// As [`resolve_type`](Self::resolve_type), with `auto` standing for a given type.
    pub(in crate::semantic) fn resolve_with_auto(
        &mut self,
        written: &'a ast::Type,
        auto: Option<&Qualified>,
    ) -> Result<Qualified> {
        self.nested(written.span, |cx| {
            let ty = cx.resolve_kind(written, auto)?;
            let parts = ty.ty.complexity();
            cx.budget.scan(parts);
            if parts > MAX_TYPE_PARTS {
                return Err(cx.error(format!(
                    "the nesting of this type is past the limit of {MAX_TYPE_PARTS}"
                )));
            }
            cx.qualify(ty, written.qualifiers)
        })
    }

    fn resolve_kind(&mut self, written: &'a ast::Type, auto: Option<&Qualified>) -> Result<Qualified> {
        Ok(match &written.kind {
            TypeKind::Named(path) => self.path_type(path)?,
            TypeKind::Auto | TypeKind::DecltypeAuto => auto
                .cloned()
                .ok_or_else(|| self.error("`auto` needs an initialiser"))?,
            TypeKind::Decltype { operand, members } => {
                let mut ty = self.decltype(operand)?;
                for member in members {
                    let scope = self.members_of(&ty.referent().ty, &member.ident)?;
                    let symbol = self
                        .scopes
                        .lookup_in(scope, &member.ident.name, Wanted::Type)
                        .pop();
                    let symbol =
                        symbol.ok_or_else(|| self.no_such_member(scope, &member.ident, &member.ident))?;
                    ty = self.type_of_symbol(symbol, member)?;
                }
                ty
            }
            TypeKind::Pointer(pointee) => Type::pointer_to(self.resolve_with_auto(pointee, auto)?).into(),
            TypeKind::Reference(referent) => {
                let inner = self.resolve_with_auto(referent, auto)?;
                // A reference to a reference is a `&&` only if both are.
                let is_lvalue = matches!(&inner.ty, Type::Reference(its) if !its.is_expiring);
                let referent = Qualified {
                    is_expiring: written.qualifiers.is_rvalue && !is_lvalue,
                    ..inner.referent().clone()
                };
                Type::reference_to(referent).into()
            }
            TypeKind::TypeOf(operand) => self.type_of_expression(operand)?,
            TypeKind::Array { element, length } => {
                let element = self.resolve_type(element)?;
                let length = length
                    .as_ref()
                    .map(|length| self.array_length(length))
                    .transpose()?;
                element.with_type(Type::Array(Rc::new(element.ty.clone()), length.unwrap_or(0)))
            }
            TypeKind::Function { result, parameters } => {
                let result = match result.contains_auto() {
                    true => None,
                    false => Some(self.resolve_type(result)?.ty.into()),
                };
                let parameters = self.resolve_parameters(parameters)?;
                let parameters = parameters.into_iter().map(|parameter| parameter.ty).collect();
                Type::Function { result, parameters }.into()
            }
        })
    }

    fn array_length(&mut self, length: &'a Expr) -> Result<u32> {
        let count = self.constant_integer(length)?;
        u32::try_from(count)
            .ok()
            .filter(|count| (1..=MAX_OBJECT_SIZE).contains(count))
            .ok_or_else(|| {
                let message = format!("an array's length must be from 1 to {MAX_OBJECT_SIZE}, not {count}");
                error_at(length.span, message)
            })
    }

    fn qualify(&self, mut ty: Qualified, qualifiers: Qualifiers) -> Result<Qualified> {
        if qualifiers.address_space == Some(AddressSpace::Graphics) {
            return Err(self.unsupported("memory for imageblocks, rays or mesh objects"));
        }
        ty.is_const |= qualifiers.is_const;
        ty.is_volatile |= qualifiers.is_volatile;
        ty.space = qualifiers.address_space.or(ty.space);
        if let Some(order) = qualifiers.matrix_order {
            ty.ty = in_order(&ty.ty, order);
        }
        Ok(ty)
    }

    pub(in crate::semantic) fn path_type(&mut self, path: &'a Path) -> Result<Qualified> {
        let segment = path.last();
        if let Some(symbol) = self.lookup_path(path, Wanted::Type)?.pop() {
            return self.type_of_symbol(symbol, segment);
        }
        let name = segment.ident.name.as_str();
        if name == "void" {
            return Ok(Type::Void.into());
        }
        if !self.dialect.has_type(name) {
            return Err(self.undeclared(&segment.ident));
        }
        let arguments = self.template_arguments(segment.arguments.as_deref().unwrap_or(&[]))?;
        Ok(match self.dialect.builtin_type(self, name, &arguments)? {
            Type::Matrix(matrix) => self
                .rules
                .matrix_type(matrix.scalar, matrix.vectors, matrix.length)
                .into(),
            // What the library says of `char` holds for `signed char` too.
            ty if self.sources.file(path.span.file).is_built_in() => ty.into(),
            ty => Qualified {
                spelling: Spelling::of_name(name),
                ..ty.into()
            },
        })
    }

    pub(in crate::semantic) fn type_of_symbol(
        &mut self,
        symbol: Symbol<'a>,
        segment: &'a PathSegment,
    ) -> Result<Qualified> {
        let symbol = match symbol {
            Symbol::Generic(id) => self.instantiate_segment(id, segment)?,
            other => other,
        };
        match symbol {
            Symbol::Type(ty) => Ok(ty),
            Symbol::Enum(id) => Ok(Type::Enum(self.enum_type(id)?).into()),
            Symbol::Failed(error) => Err(error),
            _ => Err(error_at(
                segment.ident.span,
                format!("`{}` is not a type", segment.ident.name),
            )),
        }
    }

    /// Whether the meanings that a lookup found for a name make it a type.
    pub(in crate::semantic) fn names_a_type(&self, found: &[Symbol], name: &str) -> bool {
        match found.last() {
            None => name == "void" || self.dialect.has_type(name),
            Some(Symbol::Type(_) | Symbol::Enum(_)) => true,
            Some(Symbol::Generic(id)) => !self.generics[*id].is_variable(),
            Some(_) => false,
        }
    }
}

/// A matrix, or an array of them, that lies in memory in a given order.
fn in_order(ty: &Type, order: MatrixOrder) -> Type {
    match ty {
        &Type::Matrix(matrix) => Type::Matrix(MatrixType {
            is_transposed: order == MatrixOrder::ColumnMajor,
            ..matrix
        }),
        Type::Array(element, length) => Type::Array(Rc::new(in_order(element, order)), *length),
        other => other.clone(),
    }
}

impl ast::Type {
    /// Whether the object itself is written to be in `threadgroup` memory.
    pub(in crate::semantic) fn names_threadgroup(&self) -> bool {
        match &self.kind {
            TypeKind::Array { element, .. } => element.names_threadgroup(),
            _ => self.qualifiers.address_space == Some(AddressSpace::Threadgroup),
        }
    }
}

//! Types that come from expressions: `decltype` and `auto`.

use crate::semantic::{Binding, Lowering, Lvalue, Operand, Qualified, Result, Type};
use crate::syntax::ast::{self, Expr, ExprKind, Qualifiers, TypeKind};

/// Whether `decltype` gives the type that an expression was declared with, rather than a reference to it.
fn is_name(expression: &Expr) -> bool {
    !expression.is_parenthesized && matches!(expression.kind, ExprKind::Path(_) | ExprKind::Member { .. })
}

/// The type of an operand, with no reference or address space.
fn object_type(operand: &Operand) -> Qualified {
    match operand {
        Operand::Lvalue(lvalue) => Qualified {
            space: None,
            ..lvalue.qualified()
        },
        Operand::Value(value) => value.ty.clone().into(),
    }
}

fn reference_to(lvalue: &Lvalue, is_expiring: bool) -> Qualified {
    let referent = Qualified {
        is_expiring,
        ..lvalue.qualified()
    };
    Type::reference_to(referent).into()
}

/// What `decltype` says of an expression that has given an operand.
fn decltype_of(expression: &Expr, operand: &Operand) -> Qualified {
    let Operand::Lvalue(lvalue) = operand else {
        return object_type(operand);
    };
    match lvalue.binding {
        binding if !is_name(expression) => reference_to(lvalue, binding == Binding::Expiring),
        Binding::Reference => reference_to(lvalue, false),
        Binding::RvalueReference => reference_to(lvalue, true),
        Binding::Field { is_const } => Qualified {
            is_const,
            ..object_type(operand)
        },
        Binding::Direct | Binding::Expiring => object_type(operand),
    }
}

impl<'a> Lowering<'a> {
    pub(super) fn decltype(&mut self, expression: &'a Expr) -> Result<Qualified> {
        if let Some(ty) = self.function_type(expression)? {
            return Ok(ty);
        }
        let operand = self.unevaluated(|cx| cx.lvalue_expression(expression))?;
        Ok(decltype_of(expression, &operand))
    }

    /// `__typeof__(expression)`.
    pub(super) fn type_of_expression(&mut self, expression: &'a Expr) -> Result<Qualified> {
        match self.function_type(expression)? {
            Some(ty) => Ok(ty),
            None => Ok(object_type(&self.unevaluated(|cx| cx.expression(expression))?)),
        }
    }

    fn function_type(&mut self, expression: &'a Expr) -> Result<Option<Qualified>> {
        let ExprKind::Path(path) = &expression.kind else {
            return Ok(None);
        };
        let instance = self.named_function(path)?;
        Ok(instance.map(|instance| instance.ty().into()))
    }

    /// As [`declared_type`](Self::declared_type), where the declaration may also be `decltype(auto)`.
    pub(in crate::semantic) fn deduced_type(
        &mut self,
        written: &'a ast::Type,
        expression: &Expr,
        initial: &Operand,
    ) -> Result<Qualified> {
        match written.kind {
            TypeKind::DecltypeAuto => {
                self.resolve_with_auto(written, Some(&decltype_of(expression, initial)))
            }
            _ => self.declared_type(written, initial),
        }
    }

    /// The type of a declaration that may contain `auto`, given its initialiser.
    pub(in crate::semantic) fn declared_type(
        &mut self,
        written: &'a ast::Type,
        initial: &Operand,
    ) -> Result<Qualified> {
        let mut auto = match (&written.kind, initial) {
            (TypeKind::DecltypeAuto, Operand::Lvalue(lvalue)) => reference_to(lvalue, lvalue.is_expiring()),
            (_, Operand::Lvalue(lvalue)) if written.is_forwarding() => {
                reference_to(lvalue, lvalue.is_expiring())
            }
            (TypeKind::Reference(_), Operand::Lvalue(lvalue)) => lvalue.qualified(),
            _ => self.rules.deduced_by_value(initial),
        };
        let mut pattern = written;
        while let TypeKind::Pointer(inner) | TypeKind::Reference(inner) = &pattern.kind {
            if let (TypeKind::Pointer(_), Type::Pointer(pointee)) = (&pattern.kind, &auto.ty) {
                auto = Qualified::clone(pointee);
            }
            pattern = inner;
        }
        self.resolve_with_auto(written, Some(&auto))
    }
}

impl ast::Type {
    /// Whether an initialiser must supply a part of this type.
    pub(in crate::semantic) fn contains_auto(&self) -> bool {
        matches!(self.base().kind, TypeKind::Auto | TypeKind::DecltypeAuto)
    }

    /// Whether this is written with `decltype`, and so as a function's result may name its parameters.
    pub(in crate::semantic) fn depends_on_expression(&self) -> bool {
        matches!(self.base().kind, TypeKind::Decltype { .. } | TypeKind::TypeOf(_))
    }

    /// The type without its `*` and `&`.
    fn base(&self) -> &Self {
        match &self.kind {
            TypeKind::Pointer(inner) | TypeKind::Reference(inner) => inner.base(),
            _ => self,
        }
    }

    /// Whether this is `auto &&` or `T &&`, which is deduced to be a `&` for an ordinary variable.
    pub(in crate::semantic) fn is_forwarding(&self) -> bool {
        let TypeKind::Reference(referent) = &self.kind else {
            return false;
        };
        let is_bare = match &referent.kind {
            TypeKind::Named(path) => path.as_ident().is_some(),
            kind => matches!(kind, TypeKind::Auto),
        };
        self.qualifiers.is_rvalue && is_bare && referent.qualifiers == Qualifiers::default()
    }
}

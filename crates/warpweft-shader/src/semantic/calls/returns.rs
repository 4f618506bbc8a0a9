//! `return`.

use super::inline::Exit;
use crate::semantic::names::{Symbol, Wanted};
use crate::semantic::{Binding, Lowering, Operand, Result, ScopeId, Type, Value};
use crate::syntax::ast::{Expr, ExprKind, TypeKind};

impl<'a> Lowering<'a> {
    pub fn return_statement(&mut self, expression: Option<&'a Expr>) -> Result<()> {
        let (mut known, written) = (self.frame.result.clone(), self.frame.written_result);
        if known.is_none()
            && let Some(written) = written.filter(|written| !written.contains_auto())
        {
            known = Some(self.in_scope(self.frame.scope, |cx| cx.resolve_type(written))?);
        }
        let wants_place = match &known {
            Some(known) => matches!(known.ty, Type::Reference(_)),
            None => written.is_some_and(|written| {
                matches!(written.kind, TypeKind::Reference(_) | TypeKind::DecltypeAuto)
            }),
        };
        let mut operand = expression.map_or(Ok(Value::void().into()), |expression| {
            self.operand(expression, wants_place)
        })?;
        let ty = match (known, written, expression) {
            (Some(known), ..) => known,
            (None, Some(written), Some(expression)) => self.deduced_type(written, expression, &operand)?,
            _ => self.decayed_type(&operand).into(),
        };
        if let Some(expression) = expression.filter(|_| *operand.ty() == ty.ty) {
            operand = self.give_up_local(expression, operand)?;
        }
        self.frame.result = Some(ty.clone());
        if (ty.ty == Type::Void) != (*operand.ty() == Type::Void) {
            return Err(self.error(format!(
                "this function returns `{}`, not `{}`",
                ty.ty,
                operand.ty()
            )));
        }
        if self.builder.depth() == self.frame.depth && !self.frame.has_left_early {
            self.frame.only_result = Some(match &ty.ty {
                Type::Reference(referent) => self.bind_reference(operand, referent)?.into(),
                _ => self.convert(operand, &ty.ty)?.settled().into(),
            });
            return Ok(());
        }
        let value = self.convert_to_parts(operand, &ty.ty)?;
        self.frame.has_left_early = true;
        match self.frame.exit {
            Exit::Caller(label) => self.builder.break_to(label, &value.parts),
            Exit::EndOfKernel => self.builder.return_from_kernel(),
        }
        Ok(())
    }

    /// A local variable that is returned becomes the result without a copy, and a parameter is moved from.
    fn give_up_local(&mut self, expression: &Expr, operand: Operand) -> Result<Operand> {
        let (ExprKind::Path(path), Operand::Place(place)) = (&expression.kind, &operand) else {
            return Ok(operand);
        };
        let Some(name) = path.as_ident().filter(|_| place.binding == Binding::Direct) else {
            return Ok(operand);
        };
        if !matches!(place.ty, Type::Lambda(_)) && !self.copy_runs_code(&place.ty)? {
            return Ok(operand);
        }
        let declares = |scope: ScopeId| {
            matches!(
                self.lookup_in(scope, &name.name, Wanted::Anything).last(),
                Some(Symbol::Operand(_))
            )
        };
        let is_local = self
            .scope_chain(self.scope)
            .take_while(|&scope| scope != self.frame.scope)
            .any(declares);
        Ok(match () {
            () if is_local => self.hand_over(place.clone())?.into(),
            () if declares(self.frame.scope) => place.clone().bound(Binding::Expiring).into(),
            () => operand,
        })
    }
}

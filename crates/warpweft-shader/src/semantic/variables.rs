//! Local variables and parameters.

use super::names::{Symbol, Wanted};
use super::usage::{Writes, needs_lvalue};
use super::{Binding, Lowering, Lvalue, Operand, Origin, Qualified, Result, Type, Value};
use crate::syntax::ast::{AddressSpace, Decl, ExprKind, Initializer, Name, Variable};

/// A variable of up to this many scalars is cleared each time its declaration is passed, so that a loop does
/// not carry its old value round.
const MOST_CLEARED_PARTS: usize = 64;

impl<'a> Lowering<'a> {
    pub fn declare_locals(&mut self, declarations: &'a [Decl]) -> Result<()> {
        for declaration in declarations {
            let result = match declaration {
                Decl::Variable(variable) => self.declare_local(variable),
                Decl::StaticAssert(assertion) => self.check_assertion(assertion),
                Decl::Struct(nameless) if nameless.is_transparent && nameless.is_union => {
                    Err(self.unsupported("a nameless union outside a struct"))
                }
                other => {
                    self.declare(other);
                    Ok(())
                }
            };
            self.recover(result)?;
        }
        Ok(())
    }

    fn declare_local(&mut self, variable: &'a Variable) -> Result<()> {
        let name = &variable.name.name;
        let symbol = self.nested(variable.span, |cx| {
            cx.check_redeclaration(name)?;
            if variable.specifiers.is_extern {
                return cx.declared_extern(name);
            }
            if cx.is_initialized_once(variable)? {
                return Ok(Symbol::Operand(cx.define_static(variable)?.into()));
            }
            if cx.outlives_call(variable)? {
                let id = cx.globals.static_local(variable, cx.calls.top.instance, cx.scope);
                cx.initialize_shared(id, variable)?;
                return Ok(Symbol::Global(id));
            }
            Ok(Symbol::Operand(
                cx.define_variable(variable, cx.calls.top.usage.writes(name))?
                    .into(),
            ))
        });
        let result = symbol.as_ref().map(|_| ()).map_err(Clone::clone);
        self.scopes
            .bind(self.scope, name, symbol.unwrap_or_else(Symbol::Failed));
        result
    }

    /// What `extern` in a block names: the variable of the namespace around it.
    fn declared_extern(&self, name: &Name) -> Result<Symbol<'a>> {
        let namespace = self.scopes.namespace_around(self.scope);
        match self.scopes.lookup_in(namespace, name, Wanted::Anything).pop() {
            Some(global @ Symbol::Global(_)) => Ok(global),
            _ => Err(self.error(format!(
                "`{name}` is declared `extern`, and this source does not define it"
            ))),
        }
    }

    fn check_redeclaration(&self, name: &Name) -> Result<()> {
        let earlier = self.scopes[self.scope].names.get(name).into_iter().flatten();
        let is_taken = earlier
            .into_iter()
            .any(|symbol| matches!(symbol, Symbol::Operand(_) | Symbol::Global(_)));
        if is_taken && !self.rules.leaks_loop_variables {
            return Err(self.error(format!("`{name}` is already declared in this block")));
        }
        Ok(())
    }

    fn outlives_call(&mut self, variable: &'a Variable) -> Result<bool> {
        if variable.ty.contains_auto() {
            return Ok(false);
        }
        let ty = self.resolve_type(&variable.ty)?;
        let is_constant = ty.is_read_only() || variable.specifiers.is_constexpr;
        let is_shared = ty.space == Some(AddressSpace::Threadgroup)
            && (variable.initializer.is_none() || variable.ty.names_threadgroup());
        Ok(is_shared || (variable.specifiers.is_static && !is_constant))
    }

    /// Every thread that passes a `threadgroup` variable's declaration runs its initialiser.
    fn initialize_shared(&mut self, id: usize, variable: &'a Variable) -> Result<()> {
        if let Some(initializer) = variable
            .initializer
            .as_ref()
            .filter(|_| variable.ty.names_threadgroup())
            && let Operand::Lvalue(lvalue) = self.global(id)?
        {
            let value = self.initial_value(&lvalue.ty, initializer)?;
            self.store(&lvalue, value)?;
        }
        Ok(())
    }

    /// Creates a variable of the thread and runs its initialiser.
    pub(super) fn define_variable(&mut self, variable: &'a Variable, writes: Writes) -> Result<Lvalue> {
        let name = variable.name.name.as_str();
        let (mut ty, initial) = self.type_and_initial_operand(variable)?;
        ty.is_const |= variable.specifiers.is_constexpr;
        let mut lvalue = match initial {
            Some(initial) => self.bind_variable(name, &ty, initial, writes)?,
            None => self.default_variable(name, &ty, self.starts_unset(variable))?,
        };
        if ty.space == Some(AddressSpace::Constant) {
            lvalue.space = AddressSpace::Constant;
        }
        Ok(lvalue)
    }

    fn type_and_initial_operand(&mut self, variable: &'a Variable) -> Result<(Qualified, Option<Operand>)> {
        if variable.ty.contains_auto() {
            let value = match &variable.initializer {
                Some(Initializer::Value(value)) => match &value.kind {
                    ExprKind::List(items) if items.len() == 1 => &items[0].value,
                    _ => value,
                },
                Some(Initializer::Arguments(values)) if values.len() == 1 => &values[0],
                _ => return Err(self.error("`auto` needs one initialiser")),
            };
            let initial = self.operand(value, needs_lvalue(&variable.ty))?;
            return Ok((self.deduced_type(&variable.ty, value, &initial)?, Some(initial)));
        }
        let ty = self.resolve_type(&variable.ty)?;
        let initial = match (&variable.initializer, &ty.ty) {
            (None, _) => None,
            (Some(Initializer::Value(value)), Type::Reference(_)) => Some(match &value.kind {
                ExprKind::List(items) if items.len() == 1 => self.lvalue_expression(&items[0].value)?,
                _ => self.lvalue_expression(value)?,
            }),
            (Some(Initializer::Arguments(values)), Type::Reference(_)) if values.len() == 1 => {
                Some(self.lvalue_expression(&values[0])?)
            }
            (Some(Initializer::Value(value)), _) => Some(self.expression(value)?),
            (Some(initializer), _) => Some(self.initial_value(&ty.ty, initializer)?.into()),
        };
        Ok((ty, initial))
    }

    /// A variable that lasts as long as its thread starts as zero.
    fn starts_unset(&self, variable: &Variable) -> bool {
        !variable.specifiers.is_static && self.scopes.namespace_around(self.scope) != self.scope
    }

    fn default_variable(&mut self, name: &str, ty: &Qualified, is_unset: bool) -> Result<Lvalue> {
        match &ty.ty {
            Type::Reference(_) => {
                return Err(self.error(format!("the reference `{name}` needs an initialiser")));
            }
            Type::Array(_, 0) => return Err(self.error(format!("the array `{name}` needs a length"))),
            _ => {}
        }
        if ty.is_read_only() || (self.rules.has_constructors && matches!(ty.ty, Type::Object(_))) {
            let value = self.construct(&ty.ty, Vec::new())?;
            return self.bind_variable(name, ty, value.into(), Writes::Whole);
        }
        let lvalue = self.new_variable(name, &ty.ty)?.declared_as(ty);
        if self.measure(&ty.ty)?.parts <= MOST_CLEARED_PARTS {
            let zero = self.zero(&ty.ty)?;
            self.write(&lvalue, &zero.parts)?;
        }
        if is_unset {
            self.note_unset(&lvalue)?;
        }
        self.default_initialize(&lvalue)?;
        Ok(lvalue)
    }

    /// The lvalue that a variable or parameter names, given what initialises it.
    pub(super) fn bind_variable(
        &mut self,
        name: &str,
        ty: &Qualified,
        initial: Operand,
        writes: Writes,
    ) -> Result<Lvalue> {
        if let Type::Reference(referent) = &ty.ty {
            return Ok(self
                .bind_reference(initial, referent)?
                .bound(Binding::of_name(referent)));
        }
        if let &Type::FunctionName(id) = initial.ty()
            && ty.ty.is_function_pointer()
        {
            let name = Type::FunctionName(self.narrow_set_for(id, &ty.ty));
            return Ok(Operand::from(Value::new(name, [])).into_lvalue(self.span));
        }
        let is_const = ty.is_read_only();
        let may_change = !is_const
            && match &ty.ty {
                Type::Pointer(_) | Type::Object(_) => writes == Writes::Whole,
                // Their arrays decay, and their operators act, without a sign in the syntax.
                Type::Struct(_) | Type::Array(..) if self.rules.has_pointers => {
                    !matches!(ty.ty, Type::Struct(_)) || self.measure(&ty.ty)?.parts > 0
                }
                _ => writes != Writes::Never,
            };
        let may_change =
            may_change || (ty.space != Some(AddressSpace::Constant) && self.contents(&ty.ty)?.mutable_fields);
        let is_aggregate = matches!(ty.ty, Type::Struct(_) | Type::Array(..));
        if let Operand::Lvalue(source) = &initial
            && is_aggregate
            && !may_change
            && source.ty == ty.ty
            && !self.contents(&ty.ty)?.copy_code
            && (source.space == AddressSpace::Constant || source.is_frozen())
        {
            let same = source.clone().bound(Binding::Direct);
            return Ok(same
                .in_space(AddressSpace::Thread)
                .const_if(is_const)
                .declared_as(ty));
        }
        let value = self.convert(initial, &ty.ty)?;
        // Pointers to a constant must be equal, so one whose address may be taken has just one.
        let is_pointed_to = self.rules.has_pointers && writes == Writes::Whole && value.ty.is_numeric();
        let needs_memory = may_change
            || matches!(value.origin, Origin::Built(_))
            || ((is_pointed_to || self.contents(&value.ty)?.arrays) && !self.is_constant(&value));
        let lvalue = if needs_memory {
            self.private_copy(name, value)?
        } else {
            self.note_name(name, &value)?;
            Lvalue::frozen(value, self.span)
        };
        Ok(lvalue.const_if(is_const).declared_as(ty))
    }
}

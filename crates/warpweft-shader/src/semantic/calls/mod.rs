//! Calls: what a callee names, which overload it takes, and how its body is inlined.

mod arguments;
mod associated;
mod built_ins;
mod function_sets;
mod inline;
mod instances;
mod lambdas;
mod overloads;
mod returns;
mod stack;
mod tail_calls;
mod user_conversions;

pub(super) use arguments::Reading;

pub(super) use instances::Instances;
pub use instances::{Instance, ResolvedParameter};
pub(super) use lambdas::LambdaEntry;
pub(super) use stack::{CallStack, Frame};

use warpweft_ir::log::Piece;

use self::arguments::may_bind;
use self::overloads::{Choice, Request};
use super::names::{Symbol, Wanted, overloads_among};
use super::{Binding, Call, Lowering, Lvalue, Operand, Overload, Result, TemplateArgument, Type, Value};
use crate::syntax::ast::{CastKind, Expr, ExprKind, Path, PathSegment};

impl<'a> Lowering<'a> {
    pub(super) fn call_expression(&mut self, callee: &'a Expr, arguments: &'a [Expr]) -> Result<Operand> {
        let outer = self.calls.top.calling.replace(callee);
        let result = self.call_of_kind(callee, arguments);
        self.calls.top.calling = outer;
        result
    }

    fn call_of_kind(&mut self, callee: &'a Expr, arguments: &'a [Expr]) -> Result<Operand> {
        match &callee.kind {
            ExprKind::Path(path) => self.call_path(path, callee.is_parenthesized, arguments),
            ExprKind::Member { base, member } => self.call_member(base, member, arguments),
            _ => {
                let callee = self.expression(callee)?;
                let arguments = self.call_arguments(arguments, false, |_| true)?;
                self.call_operand(callee, arguments)
            }
        }
    }

    fn explicit_arguments(&mut self, segment: &'a PathSegment) -> Result<Vec<TemplateArgument>> {
        self.template_arguments(segment.arguments.as_deref().unwrap_or(&[]))
    }

    fn call_path(&mut self, path: &'a Path, is_parenthesized: bool, written: &'a [Expr]) -> Result<Operand> {
        let segment = path.last();
        let name = segment.ident.name.as_str();
        if let ("operator=", [owner @ .., _], [value]) = (name, &path.segments[..], written)
            && !owner.is_empty()
        {
            // The operator may be implicit, and so have no declaration to look up.
            let (object, value) = (
                self.this_as(path.is_global, owner)?,
                self.lvalue_expression(value)?,
            );
            return self.assign_object(&object, value);
        }
        let mut found = self.lookup_path(path, Wanted::Callee)?;
        let mut overloads = overloads_among(&found);
        if overloads.is_empty() && self.names_a_type(&found, name) {
            let ty = self.path_type(path)?.ty;
            if let (Type::Reference(_), [only]) = (&ty, written) {
                let operand = self.lvalue_expression(only)?;
                return self.cast_operand(CastKind::CStyle, operand, &ty);
            }
            let arguments = self.constructor_arguments(&ty, written)?;
            return Ok(self.construct(&ty, arguments)?.into());
        }
        if let ("assert", [], [condition]) = (name, &found[..], written) {
            return self.assert(condition).map(|()| Value::void().into());
        }
        if found.is_empty()
            && let Some(result) = self.dialect.call_by_syntax(self, name, written)
        {
            return result;
        }
        let is_builtin = self.dialect.has_function(name);
        let arguments = self.call_arguments(
            written,
            is_builtin && found.is_empty() && !self.dialect.writes_arguments(name),
            |position| !(is_builtin && found.is_empty()) && may_bind(&overloads, position),
        )?;
        match found.pop().filter(|_| overloads.is_empty()) {
            Some(Symbol::Functions(id)) => return self.call_function_set(id, arguments),
            Some(symbol) => {
                let callee = self.operand_of_symbol(symbol, segment)?;
                if !is_builtin || callee.ty().is_callable() {
                    return self.call_operand(callee, arguments);
                }
            }
            None => {}
        }
        let mut visible = overloads.clone();
        visible.retain(|its| !self.is_declared_later(its.function.position, its.scope));
        let is_member =
            |its: &Overload| self.scopes.owner_of(its.scope).is_some() && !its.function.specifiers.is_friend;
        if path.segments.len() == 1
            && !path.is_global
            && !is_parenthesized
            && !overloads.iter().any(is_member)
        {
            self.add_associated_overloads(name, &arguments, &mut overloads);
            self.add_associated_overloads(name, &arguments, &mut visible);
            visible.retain(|&its| self.may_be_associated(its));
        }
        if overloads.is_empty() && !is_builtin {
            return Err(self.undeclared(&segment.ident));
        }
        let explicit = self.explicit_arguments(segment)?;
        let this = self.calls.top.this.clone();
        let request = Request::new(name, &explicit, this.as_ref(), &arguments);
        // A function that is declared after its call serves only if nothing else does.
        let mut choice = (!visible.is_empty()).then(|| self.choose(&visible, &request));
        let is_late = visible.len() < overloads.len() && !matches!(choice, Some(Ok(_)));
        if is_late {
            choice = Some(self.choose(&overloads, &request));
        }
        let choice = match choice {
            Some(choice) if !is_builtin => choice?,
            Some(Ok(choice)) if !is_late && self.beats_builtin(path, &choice, &arguments) => choice,
            _ => {
                let call = Call {
                    name,
                    template_arguments: &explicit,
                    arguments: &arguments,
                };
                match (self.dialect.call_function(self, &call), choice) {
                    (Err(_), Some(Ok(choice))) => choice,
                    (result, _) => return result,
                }
            }
        };
        self.call_choice(&choice, &overloads, this, arguments)
    }

    /// Ends the thread, and makes the launch fail, unless a condition holds.
    fn assert(&mut self, condition: &'a Expr) -> Result<()> {
        let (holds, text) = (self.condition(condition)?, self.quote(condition.span));
        if self.is_unevaluated() || self.builder.constant_of(holds) == Some(true.into()) {
            return Ok(());
        }
        if self.is_compile_time() {
            return Err(self.error(format!("the assertion `{text}` does not hold at compile time")));
        }
        let fails = self.builder.not(holds);
        let message = Piece::Text(format!("assertion failed: {text}"));
        self.builder
            .when(fails, |builder| builder.fail_assertion(vec![message], &[]));
        Ok(())
    }

    fn call_member(
        &mut self,
        base: &'a Expr,
        member: &'a PathSegment,
        written: &'a [Expr],
    ) -> Result<Operand> {
        let object = self.object_expression(base)?;
        let name = member.ident.name.as_str();
        let explicit = self.explicit_arguments(member)?;
        let methods = self.methods_of(object.ty(), name);
        let arguments = self.call_arguments(written, false, |position| {
            matches!(object.ty(), Type::Struct(_)) && may_bind(&methods, position)
        })?;
        match object.ty() {
            Type::Object(_) => {
                let (object, receiver) = (self.load(object)?, self.quote(base.span));
                let call = Call {
                    name,
                    template_arguments: &explicit,
                    arguments: &arguments,
                };
                self.dialect.call_method(self, object, &receiver, &call)
            }
            Type::Struct(_) if !methods.is_empty() => self.call_method(object, name, &explicit, arguments),
            _ => {
                let callee = self.member(object, member)?;
                self.call_operand(callee, arguments)
            }
        }
    }

    fn methods_of(&self, ty: &Type, name: &str) -> Vec<Overload<'a>> {
        let Type::Struct(ty) = ty else { return Vec::new() };
        let mut methods = self.scopes.functions_in(self.structs[ty.id].scope, name);
        methods.retain(|method| !method.function.specifiers.is_friend);
        methods
    }

    /// The object that a method is called on. A temporary may be changed by it.
    pub(super) fn receiver(&mut self, object: Operand) -> Result<Lvalue> {
        let temporary = match object {
            Operand::Value(value) if value.parts.is_empty() => Lvalue::frozen(value, self.span).writable(),
            Operand::Value(value) => self.private_copy("a temporary", value)?,
            Operand::Lvalue(lvalue) => return Ok(lvalue),
        };
        Ok(temporary.bound(Binding::Expiring))
    }

    fn call_method(
        &mut self,
        object: Operand,
        name: &str,
        explicit: &[TemplateArgument],
        arguments: Vec<Operand>,
    ) -> Result<Operand> {
        let methods = self.methods_of(object.ty(), name);
        let this = self.receiver(object)?;
        let choice = self.choose(&methods, &Request::new(name, explicit, Some(&this), &arguments))?;
        self.call_choice(&choice, &methods, Some(this), arguments)
    }

    /// Calls `object.name()`, or else a `name(object)` that is declared beside its struct, if there is either.
    pub(super) fn call_on(&mut self, object: &Lvalue, name: &str) -> Result<Option<Operand>> {
        let arguments = vec![Operand::Lvalue(object.clone())];
        if !self.methods_of(&object.ty, name).is_empty() {
            return self
                .call_method(object.clone().into(), name, &[], Vec::new())
                .map(Some);
        }
        let mut overloads = Vec::new();
        self.add_associated_overloads(name, &arguments, &mut overloads);
        let request = Request::new(name, &[], None, &arguments);
        let Ok(choice) = self.choose(&overloads, &request) else {
            return Ok(None);
        };
        self.call_choice(&choice, &overloads, None, arguments).map(Some)
    }

    /// Calls the best of some methods or constructors, with one argument.
    pub(super) fn call_one_of(
        &mut self,
        overloads: &[Overload<'a>],
        object: &Lvalue,
        argument: Operand,
    ) -> Result<Operand> {
        let choice = self.choose_for(overloads, object, &argument)?;
        self.call_choice(&choice, overloads, Some(object.clone()), vec![argument])
    }

    /// The best of some methods or constructors for one argument.
    pub(super) fn choose_for(
        &mut self,
        overloads: &[Overload<'a>],
        object: &Lvalue,
        argument: &Operand,
    ) -> Result<Choice<'a>> {
        let name = overloads.first().map_or("", |first| first.function.name.name());
        let request = Request::new(name, &[], Some(object), std::slice::from_ref(argument));
        self.choose(overloads, &request)
    }

    fn call_function_set(&mut self, id: usize, arguments: Vec<Operand>) -> Result<Operand> {
        let set = self.instances.sets[id].clone();
        let name = set.overloads[0].function.name.name();
        let request = Request::new(name, &set.explicit, None, &arguments);
        let choice = self.choose(&set.overloads, &request)?;
        self.call_choice(&choice, &set.overloads, None, arguments)
    }

    fn call_operand(&mut self, callee: Operand, arguments: Vec<Operand>) -> Result<Operand> {
        match callee.ty() {
            &Type::FunctionName(id) => self.call_function_set(id, arguments),
            &Type::Lambda(id) => self.call_lambda(id, arguments),
            ty if !self.methods_of(ty, "operator()").is_empty() => {
                self.call_method(callee, "operator()", &[], arguments)
            }
            other => Err(self.error(format!("a `{other}` cannot be called"))),
        }
    }

    /// Calls the source's own operator with this symbol, if it has one that fits.
    pub(super) fn call_operator(&mut self, symbol: &str, operands: &[Operand]) -> Result<Option<Operand>> {
        if !operands
            .iter()
            .any(|operand| matches!(operand.ty(), Type::Struct(_) | Type::Enum(_)))
        {
            return Ok(None);
        }
        let name = &format!("operator{symbol}");
        let mut free = self.scopes.functions_from(self.scope, name);
        free.extend(self.scopes.functions_in(super::ScopeId::GLOBAL, name));
        self.add_associated_overloads(name, operands, &mut free);
        free.retain(|&overload| !self.scopes.takes_this(overload));
        // An operator that is declared after its use serves only where the built-in one cannot.
        let is_number = |operand: &Operand| !matches!(operand.ty(), Type::Struct(ty) if self.structs[ty.id].conversions.is_empty());
        if operands.iter().all(is_number) {
            free.retain(|&its| self.may_be_associated(its));
        }
        let free_choice = self.choose(&free, &Request::new(name, &[], None, operands)).ok();

        let methods = self.methods_of(operands[0].ty(), name);
        if !methods.is_empty() {
            let this = self.receiver(operands[0].clone())?;
            let request = Request::new(name, &[], Some(&this), &operands[1..]);
            if let Ok(choice) = self.choose(&methods, &request)
                && free_choice.as_ref().is_none_or(|free| choice.cost <= free.cost)
            {
                return self
                    .call_choice(&choice, &methods, Some(this), operands[1..].to_vec())
                    .map(Some);
            }
        }
        self.check_budget()?;
        // Numbers are not turned into structs to suit an operator, unless a struct is there already.
        let has_struct = operands
            .iter()
            .any(|operand| matches!(operand.ty(), Type::Struct(_)));
        let choice = free_choice
            .filter(|choice| has_struct || choice.worst_cost < 100)
            .filter(|choice| !(has_struct && self.builtin_fits_as_well(choice, operands)));
        choice
            .map(|choice| self.call_choice(&choice, &free, None, operands.to_vec()))
            .transpose()
    }

    /// Whether the built-in operator takes each operand at least as directly as the source's own does. It does if
    /// every struct would have to be converted for either.
    fn builtin_fits_as_well(&mut self, choice: &Choice<'a>, operands: &[Operand]) -> bool {
        let wanted = choice.instance.parameter_types().map(|ty| &ty.referent().ty);
        wanted.zip(operands).all(|(wanted, operand)| match operand.ty() {
            own @ Type::Scalar(scalar) => !scalar.is_narrow() || own != wanted,
            own @ Type::Struct(_) => {
                matches!(self.natural_conversion(own), Some(number @ Type::Scalar(_))
                    if self.find_user_conversion(operand, &number, false).is_some())
                    && self.conversion_cost(operand, wanted, false).is_none()
            }
            _ => false,
        })
    }

    /// The object that the current method was called on.
    pub(super) fn this(&self) -> Result<Lvalue> {
        self.calls
            .top
            .this
            .clone()
            .ok_or_else(|| self.error("there is no object here, so its fields cannot be used"))
    }
}

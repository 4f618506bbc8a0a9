//! Puts a function's body in the place of its call.

use std::rc::Rc;

use super::overloads::Choice;
use super::stack::{Exit, Frame};
use super::{Instance, ResolvedParameter};
use crate::semantic::names::{ScopeKind, Symbol};

use crate::semantic::{
    Binding, Deferred, Lowering, Lvalue, Operand, Overload, Qualified, Result, ScopeId, Storage, Type, Usage,
    Value, error_at,
};

use crate::syntax::ast::{
    self, AddressSpace, Block, FunctionBody, FunctionKind, MemberInitializer, Parameter,
};

/// An `inout` argument with more scalars than this is not copied, if nothing could tell.
const MOST_COPIED_PARTS: usize = 16;

/// A function or a lambda, ready to be inlined.
pub(super) struct Callee<'a, 'c> {
    pub instance: Option<usize>,
    pub scope: ScopeId,
    pub written_parameters: &'a [Parameter],
    pub parameters: &'c [ResolvedParameter<'a>],
    pub result: Option<Qualified>,
    pub written_result: Option<&'a ast::Type>,
    /// Present for a constructor.
    pub member_initializers: Option<&'a [MemberInitializer]>,
    pub body: &'a Block,
    pub position: usize,
    pub this: Option<Lvalue>,
}

impl<'a, 'c> Callee<'a, 'c> {
    fn of(instance: &'c Instance<'a>, body: &'a Block, this: Option<Lvalue>) -> Self {
        let function = instance.function;
        Self {
            instance: Some(instance.id),
            scope: instance.scope,
            written_parameters: &function.parameters,
            parameters: &instance.parameters,
            result: instance.result.clone(),
            written_result: Some(&function.result),
            member_initializers: (function.kind == FunctionKind::Constructor)
                .then_some(&function.member_initializers),
            body,
            position: function.position,
            this,
        }
    }
}

fn name_of<'a>(parameter: &ResolvedParameter<'a>) -> &'a str {
    let name = parameter.syntax.name.as_ref();
    name.map_or("an argument", |name| &name.name)
}

impl<'a> Lowering<'a> {
    /// Whether a declaration in a scope comes after the code that is being lowered, which so cannot see it.
    pub(in crate::semantic) fn is_declared_later(&self, position: usize, scope: ScopeId) -> bool {
        // A struct or a default argument is resolved when it is needed, but is no part of the function.
        position > self.calls.top.position
            && self.scopes.owner_of(scope).is_none()
            && self
                .scopes
                .chain(self.scope)
                .any(|around| around == self.calls.top.scope)
    }

    pub(super) fn call_choice(
        &mut self,
        choice: &Choice<'a>,
        overloads: &[Overload<'a>],
        this: Option<Lvalue>,
        arguments: Vec<Operand>,
    ) -> Result<Operand> {
        let defined = self.definition_of(&choice.instance, overloads);
        let built = this
            .clone()
            .filter(|_| defined.function.kind == FunctionKind::Constructor);
        let result = self.call_instance(&choice.instance, &defined, this, arguments)?;
        if let (Some(object), Some(owner)) = (built, self.scopes.owner_of(defined.scope)) {
            self.initialize_around_base(&object, &self.structs[owner].ty.clone())?;
        }
        Ok(result)
    }

    /// Calls a function whose default arguments are on one declaration, and whose body is on another.
    fn call_instance(
        &mut self,
        declared: &Instance<'a>,
        defined: &Instance<'a>,
        this: Option<Lvalue>,
        mut arguments: Vec<Operand>,
    ) -> Result<Operand> {
        let (function, name) = (defined.function, defined.name());
        self.add_default_arguments(name, declared.scope, &declared.parameters, &mut arguments)?;
        let this = self.object_of_call(declared, this)?;
        let body = match &function.body {
            _ if self.is_unevaluated()
                && let Some(result) = &defined.result =>
            {
                return self.unknown_result(result);
            }
            FunctionBody::Defined(body) => body,
            FunctionBody::Defaulted => return self.call_defaulted(defined, this, arguments),
            FunctionBody::Deleted => return Err(self.error(format!("`{name}` is deleted"))),
            FunctionBody::Declared => {
                return Err(self.error(format!("`{name}` is declared but never defined")));
            }
        };
        if function.specifiers.is_constexpr
            && !self.is_compile_time()
            && let Some(value) =
                self.try_at_compile_time(&Callee::of(defined, body, this.clone()), &arguments)
        {
            return Ok(value.into());
        }
        if !self.is_compile_time() && self.calls.is_inlining(defined.id) {
            return self.call_again(defined, Callee::of(defined, body, this), arguments);
        }
        self.inline(&Callee::of(defined, body, this), arguments)
    }

    pub(super) fn add_default_arguments(
        &mut self,
        name: &str,
        scope: ScopeId,
        parameters: &[ResolvedParameter<'a>],
        arguments: &mut Vec<Operand>,
    ) -> Result<()> {
        self.check_argument_count(name, parameters, arguments.len())?;
        for default in parameters[arguments.len()..]
            .iter()
            .filter_map(|parameter| parameter.syntax.default.as_ref())
        {
            arguments.push(self.in_scope(scope, |cx| cx.expression(default))?);
        }
        Ok(())
    }

    /// The part of an object that a method belongs to.
    fn object_of_call(&mut self, instance: &Instance<'a>, this: Option<Lvalue>) -> Result<Option<Lvalue>> {
        let overload = Overload {
            function: instance.function,
            scope: instance.scope,
        };
        let Some(owner) = self
            .scopes
            .owner_of(instance.scope)
            .filter(|_| self.scopes.takes_this(overload))
        else {
            return Ok(None);
        };
        let this = this
            .ok_or_else(|| self.error(format!("`{}` is a method, and needs an object", instance.name())))?;
        let mut part = self.base_part(&this, &self.structs[owner].ty.clone())?;
        part.is_const |= instance.function.this_qualifiers.is_const;
        Ok(Some(part.bound(Binding::Direct)))
    }

    /// The result of a call in code that never runs.
    fn unknown_result(&mut self, result: &Qualified) -> Result<Operand> {
        if let Type::Reference(referent) = &result.ty {
            return Ok(Lvalue::nowhere(referent, self.span).into());
        }
        let types = self.part_types(&result.ty)?.into_iter();
        let parts = types.map(|ty| self.builder.kernel_mut().new_value(ty));
        Ok(Value::new(result.ty.clone(), parts).into())
    }

    /// `= default`: a default constructor, or a copy.
    fn call_defaulted(
        &mut self,
        instance: &Instance<'a>,
        this: Option<Lvalue>,
        mut arguments: Vec<Operand>,
    ) -> Result<Operand> {
        let name = instance.name();
        let this = this.filter(|_| name == "operator=" || !name.starts_with("operator"));
        let this = this.ok_or_else(|| self.unsupported(format_args!("a defaulted `{name}`")))?;
        match (arguments.pop(), &this.ty) {
            (None, Type::Struct(ty)) => self.initialize_members(&this, ty, &[])?,
            (Some(source), _) => {
                let referent = instance.parameters[0].ty.referent();
                if referent.ty != this.ty {
                    return Err(self.error(format!("this `{name}` is no copy, and cannot be defaulted")));
                }
                let source = self.bind_reference(source, referent)?;
                if name == "operator=" {
                    self.check_writable(&this)?;
                    self.assign_members(&this, &source)?;
                } else {
                    self.copy_members(&this, &source)?;
                }
            }
            (None, _) => {}
        }
        Ok(this.into())
    }

    /// The value of a `constexpr` function, if its arguments are constant and the compiler can run it.
    fn try_at_compile_time(&mut self, callee: &Callee<'a, '_>, arguments: &[Operand]) -> Option<Value> {
        let this = callee.this.clone().map(Operand::Lvalue);
        let gives_value = callee
            .result
            .as_ref()
            .is_none_or(|result| !matches!(result.ty, Type::Void | Type::Reference(_)));
        if !gives_value
            || !arguments
                .iter()
                .chain(&this)
                .all(|argument| self.is_constant_operand(argument))
        {
            return None;
        }
        match self.at_compile_time(|cx| cx.inline(callee, arguments.to_vec())) {
            Ok(Operand::Value(value)) if value.ty != Type::Void && self.is_constant(&value) => Some(value),
            _ => None,
        }
    }

    fn is_constant_operand(&self, operand: &Operand) -> bool {
        let is_constant = |value: &Value| {
            self.is_constant(value)
                && !matches!(value.ty, Type::Pointer(_) | Type::Object(_) | Type::Lambda(_))
        };
        match operand {
            Operand::Value(value) => is_constant(value),
            Operand::Lvalue(lvalue) if let Storage::Frozen { root, .. } = &lvalue.storage => {
                is_constant(&root.value)
            }
            Operand::Lvalue(_) => false,
        }
    }

    /// Runs `body` as the code of a callee, and gives back the frame that it had.
    fn in_frame<T>(
        &mut self,
        callee: &Callee<'a, '_>,
        exit: Exit,
        body: impl FnOnce(&mut Self) -> T,
    ) -> (T, Frame<'a>) {
        let scope = self.scopes.open(callee.scope, ScopeKind::Block);
        let frame = Frame {
            scope,
            instance: callee.instance,
            this: callee.this.clone(),
            position: callee.position,
            body: Some(callee.body),
            exit,
            result: callee.result.clone(),
            written_result: callee.written_result,
            depth: self.builder.depth(),
            ..Frame::outside_functions(
                self.usages.of_body(callee.body, callee.instance.is_none()),
                self.span,
            )
        };
        self.calls.push(frame);
        let expansion = self.expansion.take();
        let result = self.in_last_use_of(scope, body);
        self.expansion = expansion;
        (result, self.calls.pop())
    }

    pub(super) fn inline(&mut self, callee: &Callee<'a, '_>, arguments: Vec<Operand>) -> Result<Operand> {
        // An `out` argument is written back after the body has been left, so it is set up outside it too.
        let mut copies = Vec::new();
        let mut passed = Vec::with_capacity(arguments.len());
        for (index, parameter) in callee.parameters.iter().enumerate() {
            passed.push(match parameter.syntax.specifiers.is_out {
                true => self
                    .pass_out_argument(parameter, index, &arguments, &mut copies)?
                    .into(),
                false => arguments[index].clone(),
            });
        }
        let label = self.builder.begin_scope();
        let (outcome, frame) = self.in_frame(callee, Exit::Caller(label), |cx| {
            cx.bind_parameters(callee, passed)?;
            cx.run_body(callee)?;
            cx.check_end_of_body(callee.body)
        });
        let ty = frame.result.map_or(Type::Void, |result| result.ty);
        let fallback = outcome.and_then(|()| match frame.only_result {
            Some(result) => Ok(result),
            None => self.zero(&ty).map(Operand::Value),
        });
        let fallback_parts = match &fallback {
            Ok(Operand::Value(value)) => &value.parts[..],
            _ => &[],
        };
        let parts = self.builder.end_scope(fallback_parts);
        let result = match (fallback?, &ty) {
            (Operand::Value(_), Type::Reference(_)) => self.dereference(&Value::new(ty, parts))?.into(),
            (_, _) if frame.has_left_early => Value::new(ty, parts).into(),
            (result, _) => result,
        };
        for (destination, copy) in copies {
            let value = self.load(copy)?;
            self.store(&destination, value)?;
        }
        Ok(result)
    }

    /// The variable that an `out` parameter names. If that is a copy, it joins `copies` with its destination.
    fn pass_out_argument(
        &mut self,
        parameter: &ResolvedParameter<'a>,
        index: usize,
        arguments: &[Operand],
        copies: &mut Vec<(Lvalue, Lvalue)>,
    ) -> Result<Lvalue> {
        let (name, ty) = (name_of(parameter), &parameter.ty.ty);
        let Operand::Lvalue(argument) = &arguments[index] else {
            return Err(self.error(format!(
                "`{name}` is an `out` parameter, so its argument must be a variable"
            )));
        };
        self.check_writable(argument)?;
        let argument = &match ty {
            Type::Struct(base) => self.base_part(argument, base)?,
            _ => argument.clone(),
        };
        if let Some(address) = argument
            .address()
            .filter(|_| argument.space == AddressSpace::Thread && argument.ty == *ty)
            && self.measure(ty)?.parts > MOST_COPIED_PARTS
            && !self.globals.holds_address(address)
        {
            self.budget.scan(self.globals.count());
            let overlaps = |other: &&Operand| match other {
                Operand::Lvalue(other) => other.address().is_some_and(|its| its.target == address.target),
                Operand::Value(_) => false,
            };
            if arguments.iter().filter(overlaps).count() == 1 {
                return Ok(argument.clone());
            }
        }
        // Real shaders count on an `out` variable that is left alone keeping its value.
        let is_read = parameter.syntax.specifiers.is_in
            || (argument.space == AddressSpace::Thread && argument.ty == *ty);
        let initial = if is_read {
            self.convert(argument.clone(), ty)?
        } else {
            self.zero(ty)?
        };
        let copy = self.private_copy(name, initial)?;
        if !is_read {
            self.note_unset(&copy)?;
        }
        copies.push((argument.clone(), copy.clone()));
        Ok(copy)
    }

    fn bind_parameters(&mut self, callee: &Callee<'a, '_>, arguments: Vec<Operand>) -> Result<()> {
        let mut pairs = callee.parameters.iter().zip(arguments).peekable();
        for written in callee.written_parameters {
            let mut symbols = Vec::new();
            while let Some((parameter, argument)) =
                pairs.next_if(|(parameter, _)| std::ptr::eq(parameter.syntax, written))
            {
                symbols.push(Symbol::Operand(self.bind_parameter(
                    parameter,
                    argument,
                    &self.calls.top.usage.clone(),
                )?));
            }
            self.scopes
                .bind_parameter(self.scope, written.name.as_ref(), written.is_pack, symbols);
        }
        Ok(())
    }

    fn bind_parameter(
        &mut self,
        parameter: &ResolvedParameter<'a>,
        argument: Operand,
        usage: &Usage,
    ) -> Result<Operand> {
        if parameter.syntax.specifiers.is_out {
            return Ok(argument);
        }
        let name = name_of(parameter);
        self.bind_variable(name, &parameter.ty, argument, usage.writes(name))
            .map(Operand::Lvalue)
    }

    fn run_body(&mut self, callee: &Callee<'a, '_>) -> Result<()> {
        if let (Some(written), Some(this)) = (callee.member_initializers, &callee.this)
            && let Type::Struct(ty) = &this.ty
        {
            self.initialize_members(this, ty, written)?;
        }
        self.in_block(|cx| cx.statements(&callee.body.statements))
            .map(|_| ())
    }

    /// Makes a function the body of the kernel.
    pub fn run_entry(&mut self, instance: &Instance<'a>, arguments: Vec<Operand>) -> Result<()> {
        self.run_entry_after(instance, |cx, callee| cx.bind_parameters(callee, arguments))
    }

    /// As [`run_entry`](Self::run_entry), with each argument made only if the kernel uses it.
    pub fn run_entry_lazily(&mut self, instance: &Instance<'a>, arguments: Vec<Deferred<'a>>) -> Result<()> {
        self.run_entry_after(instance, |cx, callee| {
            for (parameter, make) in callee.parameters.iter().cloned().zip(arguments) {
                let Some(name) = &parameter.syntax.name else {
                    continue;
                };
                let (ty, usage) = (parameter.ty.clone(), cx.calls.top.usage.clone());
                let bind = move |cx: &mut Self| {
                    let argument = make(cx)?;
                    cx.bind_parameter(&parameter, argument, &usage)
                };
                let id = cx.globals.add_argument(ty, name.span, cx.scope, Rc::new(bind));
                cx.scopes.bind(cx.scope, &name.name, Symbol::Global(id));
            }
            Ok(())
        })
    }

    fn run_entry_after(
        &mut self,
        instance: &Instance<'a>,
        bind: impl FnOnce(&mut Self, &Callee<'a, '_>) -> Result<()>,
    ) -> Result<()> {
        let FunctionBody::Defined(body) = &instance.function.body else {
            let message = format!("`{}` is declared but never defined", instance.name());
            return Err(error_at(instance.function.name.span, message));
        };
        let callee = Callee::of(instance, body, None);
        self.nested(instance.function.name.span, |cx| {
            cx.in_frame(&callee, Exit::EndOfKernel, |cx| {
                bind(cx, &callee).and_then(|()| cx.run_body(&callee))
            })
            .0
        })
    }
}

//! Turns a function that ends by calling itself, directly or through others, into a loop.
//!
//! Most functions do not, and their parameters should stay constants. So a function is inlined as usual, its first
//! recursive call becomes the loop, and the calls within that go round it.

use warpweft_ir::{Label, ResourceId};

use super::Instance;
use super::inline::Callee;
use super::stack::Frame;
use crate::semantic::{Failure, Lowering, Lvalue, Operand, Qualified, Result, Type, Value};
use crate::syntax::ast::{AddressSpace, BinaryOp, Expr, ExprKind, FunctionKind, Stmt, StmtKind};

#[derive(Clone)]
pub(super) struct CallLoop {
    instance: usize,
    /// How many calls lie around the loop.
    outer_frames: usize,
    /// The scope whose end starts the next round.
    round: Label,
    /// The arguments of that round, and then its object.
    variables: Vec<Lvalue>,
    /// The first resource that is declared within the loop.
    first_local: ResourceId,
}

impl<'a> Lowering<'a> {
    /// Calls a function that is being inlined already.
    pub(super) fn call_again(
        &mut self,
        instance: &Instance<'a>,
        callee: Callee<'a, '_>,
        arguments: Vec<Operand>,
    ) -> Result<Operand> {
        let is_ordinary = self.rules.has_pointers && instance.function.kind == FunctionKind::Ordinary;
        let first_call = self
            .calls
            .frames()
            .find(|frame| frame.instance == callee.instance);
        let result = first_call.and_then(|frame| frame.result.clone());
        let Some(result) = result.filter(|_| is_ordinary) else {
            return Err(self.recursion(instance, "recursion is not allowed"));
        };
        let values = self.carried_values(&callee, arguments)?;
        let open = self.calls.loops.iter().find(|its| its.instance == instance.id);
        let value = match open.cloned() {
            Some(open) => self.go_round(instance, &open, &result, values)?,
            None => self.inline_as_loop(instance, callee, &result, values)?,
        };
        self.referent_of(value)
    }

    /// The arguments and the object as values. A reference travels as a pointer.
    fn carried_values(&mut self, callee: &Callee<'a, '_>, arguments: Vec<Operand>) -> Result<Vec<Value>> {
        let mut values = Vec::new();
        for (parameter, argument) in callee.parameters.iter().zip(arguments) {
            let value = self.convert_to_parts(argument, &parameter.ty.ty)?;
            values.push(match value.ty.clone() {
                Type::Reference(referent) => value.retyped(Type::Pointer(referent)),
                _ => value,
            });
        }
        if let Some(object) = &callee.this {
            values.push(self.pointer_to_lvalue(object)?);
        }
        Ok(values)
    }

    fn inline_as_loop(
        &mut self,
        instance: &Instance<'a>,
        callee: Callee<'a, '_>,
        result: &Qualified,
        values: Vec<Value>,
    ) -> Result<Value> {
        let variables = values
            .into_iter()
            .map(|value| self.private_copy("an argument", value));
        let variables = variables.collect::<Result<Vec<_>>>()?;
        let (end, _) = self.builder.begin_loop(&[]);
        self.calls.loops.push(CallLoop {
            instance: instance.id,
            outer_frames: self.calls.callers.len() + 1,
            round: self.builder.begin_scope(),
            variables: variables.clone(),
            first_local: ResourceId(self.builder.kernel().resources.len() as u32),
        });
        let outcome = self.run_round(callee, &variables, result);
        self.calls.loops.pop();
        (self.builder).break_to(end, outcome.as_ref().map_or(&[], |value| &value.parts));
        self.builder.end_scope(&[]);
        let parts = self.builder.end_loop(&[]);
        // A loop that never ends gives nothing.
        match parts.len() == outcome?.parts.len() {
            true => Ok(Value::new(result.ty.clone(), parts)),
            false => self.zero(&result.ty),
        }
    }

    fn run_round(
        &mut self,
        mut callee: Callee<'a, '_>,
        variables: &[Lvalue],
        result: &Qualified,
    ) -> Result<Value> {
        let mut arguments = Vec::new();
        for (position, variable) in variables.iter().enumerate() {
            let value = self.load(variable.clone())?;
            match callee.parameters.get(position).map(|parameter| &parameter.ty.ty) {
                Some(Type::Reference(_)) => arguments.push(self.dereference(&value)?.into()),
                Some(_) => arguments.push(value.into()),
                None => callee.this = Some(self.dereference(&value)?),
            }
        }
        let returned = self.inline(&callee, arguments)?;
        self.convert_to_parts(returned, &result.ty)
    }

    fn go_round(
        &mut self,
        instance: &Instance<'a>,
        open: &CallLoop,
        result: &Qualified,
        values: Vec<Value>,
    ) -> Result<Value> {
        let inner_frames = self.calls.callers.len() + 1 - open.outer_frames;
        let mut within = self.calls.frames().take(inner_frames);
        if !within.all(|frame| frame.ends_with_its_call(&result.ty)) {
            return Err(self.recursion(
                instance,
                "recursion is allowed only as the last thing that a function does",
            ));
        }
        drop(within);
        for (variable, value) in open.variables.iter().zip(values) {
            if self.may_point_at_local(&value, open.first_local)? {
                return Err(self.recursion(
                    instance,
                    "recursion cannot pass on a pointer or reference to a local",
                ));
            }
            self.store(variable, value)?;
        }
        self.builder.break_to(open.round, &[]);
        self.zero(&result.ty)
    }

    /// Every round has the same memory for its variables, so none may be handed to the next.
    fn may_point_at_local(&mut self, value: &Value, first_local: ResourceId) -> Result<bool> {
        let may_point = match &value.ty {
            Type::Pointer(pointee) => matches!(pointee.space, None | Some(AddressSpace::Thread)),
            Type::Object(_) => false,
            other => self.contents(other)?.handles,
        };
        let kernel = self.builder.kernel();
        let is_local = |id: &ResourceId| *id >= first_local && kernel.resource(*id).is_private();
        Ok(may_point && kernel.escaped.iter().any(is_local))
    }

    fn referent_of(&mut self, value: Value) -> Result<Operand> {
        match value.ty {
            Type::Reference(_) => self.dereference(&value).map(Operand::Lvalue),
            _ => Ok(value.into()),
        }
    }

    fn recursion(&self, instance: &Instance<'a>, reason: &str) -> Failure {
        let error = self.error(format!("`{}` calls itself, and {reason}", instance.name()));
        error.with_help("write it as a loop").into()
    }
}

impl Frame<'_> {
    /// Whether nothing is left to do after the call that is being lowered, but to pass on its `result`.
    fn ends_with_its_call(&self, result: &Type) -> bool {
        let (Some(body), Some(callee)) = (self.body, self.calling) else {
            return false;
        };
        let search = TailCall { callee, result };
        self.result.as_ref().is_some_and(|own| own.ty == *result) && search.is_in_list(&body.statements, true)
    }
}

/// Looks for a call among the last things that a body does.
struct TailCall<'c> {
    callee: &'c Expr,
    result: &'c Type,
}

impl TailCall<'_> {
    /// `is_last` tells whether the function ends where the statements do.
    fn is_in_list(&self, statements: &[Stmt], is_last: bool) -> bool {
        statements.iter().enumerate().any(|(position, statement)| {
            let next = statements.get(position + 1);
            self.is_in(
                statement,
                next.map_or(is_last, |next| matches!(next.kind, StmtKind::Return(None))),
            )
        })
    }

    fn is_in(&self, statement: &Stmt, is_last: bool) -> bool {
        match &statement.kind {
            StmtKind::Return(Some(value)) => self.gives(value),
            StmtKind::Expr(value) => is_last && *self.result == Type::Void && self.gives(value),
            StmtKind::Block(block) => self.is_in_list(&block.statements, is_last),
            StmtKind::If { then, otherwise, .. } => {
                self.is_in(then, is_last)
                    || otherwise.as_ref().is_some_and(|other| self.is_in(other, is_last))
            }
            StmtKind::For { body, .. }
            | StmtKind::RangeFor { body, .. }
            | StmtKind::While { body, .. }
            | StmtKind::DoWhile { body, .. } => self.is_in(body, false),
            StmtKind::Switch { cases, .. } => {
                cases.iter().any(|case| self.is_in_list(&case.statements, false))
            }
            _ => false,
        }
    }

    fn gives(&self, value: &Expr) -> bool {
        match &value.kind {
            ExprKind::Call { callee, .. } => std::ptr::eq(&**callee, self.callee),
            ExprKind::Conditional { then, otherwise, .. } => self.gives(then) || self.gives(otherwise),
            ExprKind::Binary(BinaryOp::And | BinaryOp::Or, _, last) => {
                *self.result == Type::BOOL && self.gives(last)
            }
            ExprKind::Comma(_, last) => self.gives(last),
            _ => false,
        }
    }
}

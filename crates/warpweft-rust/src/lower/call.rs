//! Calls, which are inlined.

use std::cell::OnceCell;
use std::rc::Rc;
use std::sync::Arc;

use super::builtin::{Call, borrow_by, is_iterator};
use super::control::Jump;
use super::stream::Step;
use super::value::{Borrow, Place, Value};
use super::{Flow, Frame, Lowering};
use crate::data::{KernelType, Kind, Type};
use crate::quotation::tree::{Definition, Expression, Receiver, Routine};
use crate::quotation::{AnyIterator, Function, Hiding, Origin, Target, Unknown, Witness};

/// How often one function may be among the calls in progress. Generic code can nest without recursing.
const MAX_REENTRIES: usize = 16;

/// A quotation, with its syntax read.
pub(super) struct Callee {
    pub function: Function,
    pub definition: Definition,
    pub file: Arc<str>,
}

impl Callee {
    pub fn new(function: Function) -> Self {
        let definition = Definition::parse(function.tree).expect("the macros write the grammar of `tree`");
        Self {
            file: function.file.into(),
            function,
            definition,
        }
    }
}

/// A function or closure as a value.
pub(super) enum Callable {
    Function {
        name: String,
        witness: Witness,
        /// Where it was named.
        module: &'static str,
    },
    /// Of a tuple struct or variant.
    Constructor { ty: Type, variant: String },
    Closure {
        routine: Rc<Routine>,
        frame: Frame,
        moved: Vec<usize>,
    },
}

/// A path without its generic arguments.
pub(super) fn plain_path(path: &str) -> String {
    let mut depth = 0;
    let outside = |&character: &char| {
        depth += i32::from(character == '<');
        let is_outside = depth == 0;
        depth -= i32::from(character == '>');
        is_outside
    };
    path.replace("->", "").chars().filter(outside).collect()
}

impl Lowering {
    pub(super) fn function(&self, name: &str, witness: Witness) -> Value {
        Value::Callable(Rc::new(Callable::Function {
            name: name.into(),
            witness,
            module: self.frame.callee.function.module,
        }))
    }

    /// A closure over the variables of `frame`, with copies of those that it has `moved`.
    pub(super) fn closure(
        &mut self,
        mut frame: Frame,
        routine: &Rc<Routine>,
        moved: &[usize],
    ) -> Flow<Value> {
        for &local in moved {
            let place = frame
                .locals
                .get(local)
                .and_then(|cell| cell.as_ref()?.get().cloned());
            if let Some(place @ (Place::Memory(_) | Place::Fields(..) | Place::Value(Value::Callable(_)))) =
                place
            {
                let value = self.copy(&place)?;
                frame.locals[local] = Some(Rc::new(OnceCell::from(self.variable("capture", value)?)));
            }
        }
        Ok(Value::Callable(Rc::new(Callable::Closure {
            routine: routine.clone(),
            frame,
            moved: moved.to_vec(),
        })))
    }

    /// The value at `place`. A `move` closure gets a state of its own.
    pub(super) fn copy(&mut self, place: &Place) -> Flow<Value> {
        let value = self.read(place)?;
        // The variable may be given another iterator while this one is in use.
        if let Value::Iterator(stream) = &value
            && matches!(stream.step, Step::Slice(_))
        {
            return self.rest_of(stream).map(Value::Iterator);
        }
        if let Value::Callable(callable) = &value
            && let Callable::Closure {
                routine,
                frame,
                moved,
            } = &**callable
        {
            return self.closure(frame.clone(), routine, moved);
        }
        Ok(value)
    }

    pub(super) fn call(&mut self, callee: &Value, mut arguments: Vec<Value>) -> Flow<Value> {
        let callable = match self.peeled(callee)? {
            Value::Callable(callable) => callable,
            other => return self.unexpected("a function", &self.type_of(&other)),
        };
        let (name, witness, module) = match &*callable {
            Callable::Closure { routine, frame, .. } => {
                let flag = routine.stale_flag.and_then(|flag| frame.locals[flag].as_ref());
                let arguments = arguments.into_iter().map(Place::Value).collect();
                return self.unless_stale(flag, |this| this.inline(frame.clone(), routine, arguments));
            }
            Callable::Constructor { ty, variant } => return self.construct(ty, variant, arguments),
            Callable::Function {
                name,
                witness,
                module,
            } => (name, *witness, *module),
        };
        match self.unhidden(witness, module) {
            Witness::Function(Target::Builtin(result), path) => self.foreign_function(&Call {
                name: &plain_path(path),
                result: result(),
                arguments,
            }),
            Witness::Function(Target::Callable(quotation), path) => {
                let callee = self.callee(quotation)?;
                if !matches!(callee.function.origin, Origin::Free(own) if plain_path(own) == plain_path(path))
                {
                    return self.fail(format!(
                        "`{path}` is not `#[callable]`, but hides a function of the same name that is"
                    ));
                }
                self.call_callee(&callee, arguments)
            }
            Witness::Method(Target::Builtin(result), owner) => {
                let owner = owner.unwrap_or(result)();
                self.builtin(
                    &owner,
                    &Call {
                        name,
                        result: result(),
                        arguments,
                    },
                )
            }
            Witness::Method(Target::Callable(quotation), owner) => {
                let callee = self.method_callee(quotation, owner, module)?;
                self.call_callee(&callee, arguments)
            }
            Witness::Refused(reason) => self.fail(reason),
            conversion => self.conversion(conversion, arguments.remove(0)),
        }
    }

    pub(super) fn method(
        &mut self,
        name: &str,
        witness: Witness,
        receiver: &Expression,
        arguments: &[Expression],
    ) -> Flow<Value> {
        let Witness::Method(target, owner) = self.unhidden(witness, self.frame.callee.function.module) else {
            let source = self.evaluate(receiver)?;
            return self.conversion(witness, source);
        };
        match target {
            Target::Callable(quotation) => {
                let callee = self.method_callee(quotation, owner, self.frame.callee.function.module)?;
                let form = callee.definition.receiver;
                let borrow = if form == Receiver::Mutable {
                    Borrow::Mutable
                } else {
                    Borrow::Shared
                };
                let place = self.peeled_place(receiver, borrow)?;
                let receiver = match form {
                    Receiver::Mutable => self.borrow_mutably(place)?,
                    Receiver::Shared => Value::reference(Borrow::Shared, place),
                    Receiver::Value | Receiver::Absent => self.read(&place)?,
                };
                let arguments = [vec![receiver], self.evaluate_all(arguments)?].concat();
                self.call_callee(&callee, arguments)
            }
            Target::Builtin(result) => {
                self.builtin_method(name, owner.map(|owner| owner()), result(), receiver, arguments)
            }
        }
    }

    fn builtin_method(
        &mut self,
        name: &str,
        witnessed: Option<Type>,
        result: Type,
        receiver: &Expression,
        arguments: &[Expression],
    ) -> Flow<Value> {
        let borrow = witnessed
            .as_ref()
            .map_or(Borrow::Shared, |owner| borrow_by(owner, name));
        let written = self.place_for(receiver, borrow)?;
        // What this gives depends on whether it is called on a reference.
        if name == "into_iter" {
            return self.stream(written, None).map(Value::Iterator);
        }
        if witnessed == Some(Unknown::describe()) {
            return self.fail(format!(
                "a kernel cannot call `{name}` on this, since it is not known to be a kernel type; \
                 name its type as a parameter of the function"
            ));
        }
        let place = self.peel(written.clone())?;
        // Only the witness tells a `usize` from a `u32`.
        let witnessed = witnessed.filter(|owner| owner.number().is_some());
        let mut owner = witnessed.unwrap_or_else(|| self.type_at(&place));
        let receiver = match name {
            "len" | "contains" | "clone" if owner.is_iterator() => self.read(&place)?,
            _ if is_iterator(&owner, name) => {
                self.refuse_own_adaptor(&owner, name)?;
                let is_kept = borrow_by(&owner, name) == Borrow::Mutable && !receiver.is_temporary();
                let stream = match is_kept || name == "by_ref" || self.type_at(&written).referent().is_some()
                {
                    true => self.lent(place)?,
                    false => self.stream(place, None)?,
                };
                owner = AnyIterator::describe();
                Value::Iterator(stream)
            }
            "take" | "as_ref" | "as_mut" => Value::reference(Borrow::Mutable, place),
            // The receiver is copied before the arguments, which may change it, are evaluated.
            _ if owner.number().is_some() || matches!(owner.kind, Kind::Enum(_)) => self.read(&place)?,
            _ => Value::reference(Borrow::Mutable, place),
        };
        let arguments = [vec![receiver], self.evaluate_all(arguments)?].concat();
        self.builtin(
            &owner,
            &Call {
                name,
                result,
                arguments,
            },
        )
    }

    /// The quotation of a method of a standard trait's callable `impl`.
    pub(super) fn own_method(&self, witness: Witness) -> Flow<fn() -> Function> {
        match witness {
            Witness::Operator(quotation) => Ok(quotation),
            Witness::Refused(reason) => self.fail(reason),
            _ => self.fail("this changes an element, so the `impl IndexMut` needs `#[callable]`"),
        }
    }

    /// The witness of the built-in method that the host calls from `module`, if one hides that of a callable trait.
    fn unhidden(&self, witness: Witness, module: &str) -> Witness {
        let Witness::Method(Target::Callable(quotation), Some(owner)) = witness else {
            return witness;
        };
        let ty = owner();
        if ty.number().is_none() {
            return witness;
        }
        match quotation() {
            Function {
                origin: Origin::Trait(hiding),
                output: Some(output),
                ..
            } if hiding.on(&ty, module) == Some(true) && output() != Unknown::describe() => {
                Witness::Method(Target::Builtin(output), Some(owner))
            }
            _ => witness,
        }
    }

    /// A method's quotation, unless the host would call something else from `module`.
    fn method_callee(
        &mut self,
        quotation: fn() -> Function,
        owner: Option<fn() -> Type>,
        module: &str,
    ) -> Flow<Rc<Callee>> {
        let callee = self.callee(quotation)?;
        let name = callee.function.name;
        let (Origin::Trait(hiding), Some(owner)) = (callee.function.origin, owner.map(|owner| owner()))
        else {
            return Ok(callee);
        };
        match hiding.on(&owner, module) {
            Some(false) => Ok(callee),
            Some(true) => self.fail(format!(
                "on the host this calls the `{name}` of `{owner}` itself, which is not `#[callable]` \
                 and hides the trait's; mark its `impl`, or write `<Type as Trait>::{name}(..)`"
            )),
            None if let Hiding::Private { file, .. } = hiding => self.fail(format!(
                "a kernel cannot tell whether the private `{name}` in {file} hides the trait's for `{owner}`; \
                 mark its `impl` `#[callable]`, or write `<Type as Trait>::{name}(..)`"
            )),
            None => self.fail(format!(
                "a kernel cannot tell whether `{owner}` has a `{name}` of its own that hides the one of the \
                 trait's generic `impl`; write `<Type as Trait>::{name}(..)`"
            )),
        }
    }

    fn callee(&mut self, quotation: fn() -> Function) -> Flow<Rc<Callee>> {
        if let Some(callee) = self.callees.get(&(quotation as usize)) {
            return Ok(callee.clone());
        }
        let function = quotation();
        if let Origin::Unmarked(ty) = function.origin {
            return self.fail(format!(
                "`impl {} for {ty}` needs `#[callable]` to be used in a kernel",
                function.name
            ));
        }
        self.learn_iterations(&function);
        Ok(self
            .callees
            .entry(quotation as usize)
            .or_insert(Rc::new(Callee::new(function)))
            .clone())
    }

    pub(super) fn call_quoted(&mut self, quotation: fn() -> Function, arguments: Vec<Value>) -> Flow<Value> {
        let callee = self.callee(quotation)?;
        self.call_callee(&callee, arguments)
    }

    fn call_callee(&mut self, callee: &Rc<Callee>, arguments: Vec<Value>) -> Flow<Value> {
        let Function { name, tree, .. } = callee.function;
        if self
            .calls
            .iter()
            .filter(|&&caller| std::ptr::eq(caller, tree))
            .count()
            == MAX_REENTRIES
        {
            return self.fail(format!(
                "`{name}` is called from within itself, and kernels cannot recurse"
            ));
        }
        self.calls.push(tree);
        let frame = Frame {
            callee: callee.clone(),
            locals: Vec::new(),
        };
        let result = self.inline(
            frame,
            &callee.definition.routine,
            arguments.into_iter().map(Place::Value).collect(),
        );
        self.calls.pop();
        result
    }

    fn inline(&mut self, frame: Frame, routine: &Routine, arguments: Vec<Place>) -> Flow<Value> {
        let caller = std::mem::replace(&mut self.frame, frame);
        let mut pairs = routine.parameters.iter().zip(arguments);
        let bound = pairs.try_for_each(|(pattern, argument)| self.match_pattern(pattern, argument).map(drop));
        let result = bound.and_then(|()| self.run(routine));
        self.frame = caller;
        result
    }

    /// The body of a routine whose parameters are bound.
    pub(super) fn run(&mut self, routine: &Routine) -> Flow<Value> {
        let result = if routine.returns {
            self.scope(Some(Jump::Return), |this, _| this.evaluate(&routine.body))?
        } else {
            self.evaluate(&routine.body)?
        };
        if let Some(output) = routine.output {
            self.refuse_own_deref(&self.type_of(&result), &self.witnessed_type(output))?;
        }
        Ok(result)
    }
}

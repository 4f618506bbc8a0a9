//! From a kernel's quotation to IR.
//!
//! The lowering walks the syntax as an interpreter would, with IR values in place of numbers. It is
//! dynamically typed: rustc has already checked the program, so each `Value` simply carries its type. Calls
//! are inlined, mutable variables live in private memory until a pass promotes them, and references, closures
//! and iterators are resolved here and leave no trace.

mod alternatives;
mod builtin;
mod call;
mod captures;
mod checks;
mod control;
mod entry;
mod expression;
mod memory;
mod operator;
mod pattern;
mod print;
mod sequence;
mod stream;
mod value;
mod variables;

use std::cell::OnceCell;
use std::collections::{HashMap, HashSet};
use std::rc::Rc;
use std::sync::Arc;

use warpweft_ir::{self as ir, Builder, ResourceId};

pub use entry::{Entry, Input, lower};

use self::call::Callee;
use self::control::Exit;
use self::value::{Place, Value};
use crate::data::Type;
use crate::quotation::{Iteration, Witness};

/// Why a kernel that rustc accepted cannot be compiled, and where.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}{message}", .place.as_ref().map_or(String::new(), |place| format!("{place}: ")))]
pub struct LowerError {
    pub place: Option<ir::SourceLocation>,
    pub message: String,
}

/// Why an expression has no value.
enum Stop {
    /// It always leaves by a `break`, a `continue`, a `return` or a panic.
    Diverged,
    /// A guess about a variable's storage was wrong.
    Restart,
    Failed(Box<LowerError>),
}

type Flow<T> = Result<T, Stop>;

/// One inlined call.
#[derive(Clone)]
struct Frame {
    callee: Rc<Callee>,
    /// By number. The cell of `let x;` is empty until the first assignment.
    locals: Vec<Option<Rc<OnceCell<Place>>>>,
}

struct Lowering {
    builder: Builder,
    frame: Frame,
    /// The places that the current call can jump to, innermost last.
    exits: Vec<Exit>,
    /// The syntax of each call in progress.
    calls: Vec<&'static str>,
    /// By the address of the function that gives their quotation.
    callees: HashMap<usize, Rc<Callee>>,
    tables: HashMap<Arc<[u8]>, ResourceId>,
    /// The targets of all writes so far.
    written: HashSet<ir::Target>,
    borrowers: Vec<captures::Borrower>,
    storage: variables::Storage,
    /// The callable `Iterator` or `IntoIterator` of each type that the functions so far have come across.
    iterations: Vec<(Type, Iteration)>,
}

impl Lowering {
    fn fail<T>(&self, message: impl Into<String>) -> Flow<T> {
        let place = self.builder.kernel().place(self.builder.span()).cloned();
        Err(Stop::Failed(Box::new(LowerError {
            place,
            message: message.into(),
        })))
    }

    /// The failure for something that rustc's checks should have ruled out.
    fn unexpected<T>(&self, expected: &str, found: &Type) -> Flow<T> {
        self.fail(format!("a kernel needs {expected} here, not `{found}`"))
    }

    fn witness(&self, number: usize) -> Witness {
        self.frame.callee.function.witnesses[number]
    }

    fn witnessed_type(&self, number: usize) -> Type {
        match self.witness(number) {
            Witness::Type(describe) => describe(),
            other => unreachable!("the macro pairs this node with a type, not {other:?}"),
        }
    }

    fn set_local(&mut self, local: usize, place: Option<Place>) {
        let locals = &mut self.frame.locals;
        locals.resize(locals.len().max(local + 1), None);
        locals[local] = Some(Rc::new(place.map(OnceCell::from).unwrap_or_default()));
    }

    fn local(&self, local: usize) -> Option<&Rc<OnceCell<Place>>> {
        self.frame.locals.get(local)?.as_ref()
    }
}

/// Turns divergence into `None`, for the code that closes a region.
fn caught<T>(flow: Flow<T>) -> Flow<Option<T>> {
    match flow {
        Ok(value) => Ok(Some(value)),
        Err(Stop::Diverged) => Ok(None),
        Err(failure) => Err(failure),
    }
}

fn unit() -> Value {
    Value::Aggregate(Type::tuple([]), Rc::default())
}

//! The core that both languages share: it checks a kernel and builds its IR in one walk over the syntax.
//!
//! Calls are inlined and templates are instantiated as they are met, so only code that a kernel reaches is
//! checked. Constant expressions need no evaluator of their own: the builder folds constants, and
//! [at compile time](Lowering::at_compile_time) variables live in the compiler and loops run in it.

mod budget;
mod calls;
mod constants;
mod conversions;
mod copies;
mod dialect;
mod expressions;
mod formats;
mod initializers;
pub mod maths;
mod memory;
mod names;
mod notes;
mod numeric;
mod pointers;
mod reports;
mod rules;
mod spelling;
mod statements;
mod statics;
mod strings;
mod types;
mod usage;
mod value;
mod variables;

use std::fmt::Display;
use std::rc::Rc;

use warpweft_ir::{Builder, Kernel};

pub use self::calls::{Instance, ResolvedParameter};
pub use self::dialect::{Call, Dialect, Signature};
pub use self::names::{Deferred, Overload, ScopeId};
pub use self::rules::{Rules, Shadowing};
pub use self::types::{MatrixType, Qualified, TemplateArgument, Type, comma_list};
pub use self::usage::Usage;
pub use self::value::{Binding, Lvalue, Operand, Origin, Storage, Value};

use self::budget::Budget;
use self::calls::{CallStack, Frame, Instances, LambdaEntry};
use self::constants::Mode;
use self::names::{Declared, EnumEntry, Expansion, Generic, Globals, Scopes, Structs};
use self::pointers::PointerUse;
use self::reports::{Diagnostics, Locations};
use self::statics::Statics;
use self::usage::Usages;
use crate::diagnostic::Diagnostic;
use crate::limits::STEPS_OF_AN_ERROR;
use crate::source::{SourceMap, Span};
use crate::syntax::ast::Decl;

pub type Failure = Box<Diagnostic>;
pub type Result<T> = std::result::Result<T, Failure>;

pub fn error_at(span: Span, message: impl Into<String>) -> Failure {
    Diagnostic::error(span, message).into()
}

/// The walk over one kernel: where it stands, and the tables that it consults and fills.
pub struct Lowering<'a> {
    pub builder: Builder,
    pub sources: &'a SourceMap,
    pub rules: Rules,
    dialect: &'a dyn Dialect,

    /// The construct that is being lowered.
    pub span: Span,
    scope: ScopeId,
    mode: Mode,
    expansion: Option<Expansion>,
    calls: CallStack<'a>,

    scopes: Scopes<'a>,
    pub declared: Declared<'a>,
    pub globals: Globals<'a>,
    statics: Statics,
    pub structs: Structs<'a>,
    generics: Vec<Generic<'a>>,
    enums: Vec<EnumEntry<'a>>,
    lambdas: Vec<LambdaEntry<'a>>,
    pub instances: Instances<'a>,
    pub usages: Usages<'a>,

    pub pointer_use: PointerUse,
    /// The buffers that may be ranges of one, each with the place where the host says where it starts.
    pub range_starts: Vec<(warpweft_ir::ResourceId, warpweft_ir::Address)>,
    /// Whether a pointer's number names its resource all the same, so that it can be cast back.
    pub casts_ignore_ranges: bool,
    budget: Rc<Budget>,
    diagnostics: Diagnostics,
    locations: Locations,
}

impl<'a> Lowering<'a> {
    /// Starts a kernel, and records the names that a source declares. `span` is any place in that source.
    pub fn new(
        builder: Builder,
        declarations: &'a [Decl],
        sources: &'a SourceMap,
        span: Span,
        dialect: &'a dyn Dialect,
        rules: Rules,
    ) -> Self {
        let (usages, budget) = (
            Usages::new(declarations, dialect, &rules),
            Rc::<Budget>::default(),
        );
        let mut lowering = Self {
            builder,
            sources,
            rules,
            dialect,
            span,
            scope: ScopeId::GLOBAL,
            mode: Mode::Running,
            expansion: None,
            calls: CallStack::new(Frame::outside_functions(usages.unit.clone(), span)),
            scopes: Scopes::new(&rules, budget.clone()),
            declared: Declared::default(),
            globals: Globals::default(),
            statics: Statics::default(),
            structs: Structs::new(budget.clone()),
            generics: Vec::new(),
            enums: Vec::new(),
            lambdas: Vec::new(),
            instances: Instances::default(),
            usages,
            pointer_use: PointerUse::default(),
            range_starts: Vec::new(),
            casts_ignore_ranges: false,
            budget,
            diagnostics: Diagnostics::default(),
            locations: Locations::default(),
        };
        // It takes id 0, so that a zeroed pointer or resource refers to nothing.
        lowering.builder.private("a null pointer", 0);

        lowering.declare_all(declarations, None);
        lowering
    }

    /// The verified kernel, unless one of the diagnostics is an error.
    pub fn finish(mut self) -> (Option<Kernel>, Vec<Diagnostic>) {
        if self.budget.is_out_of_steps() {
            drop(self.check_budget());
        }
        if self.diagnostics.has_errors() {
            return (None, self.diagnostics.into_list());
        }
        self.builder.kernel_mut().places = self.locations.into_table(self.sources);
        let kernel = self.builder.finish();
        if let Err(error) = &kernel {
            self.diagnostics
                .add(Diagnostic::error(self.span, error.to_string()));
        }
        (kernel.ok(), self.diagnostics.into_list())
    }

    /// An error at the current construct.
    pub fn error(&self, message: impl Into<String>) -> Failure {
        error_at(self.span, message)
    }

    /// The source text of a span, on one line and cut short, for messages.
    pub fn quote(&self, span: Span) -> String {
        const LONGEST: usize = 60;
        let words = self
            .sources
            .text(span)
            .split_whitespace()
            .flat_map(|word| [" ", word])
            .skip(1);
        words.flat_map(str::chars).take(LONGEST).collect()
    }

    /// An error that names a feature which is not implemented.
    pub fn unsupported(&self, feature: impl Display) -> Failure {
        Diagnostic::unsupported(self.span, feature).into()
    }

    /// Records a warning at the current construct.
    pub fn warn(&mut self, message: impl Into<String>) {
        if self.mode == Mode::Running {
            self.diagnostics.add(Diagnostic::warning(self.span, message));
        }
    }

    /// Records a result's error, so that checking can go on with the next statement.
    ///
    /// It hands the error back where there is no going on: past a limit, or in code that is only being tried.
    pub fn recover<T>(&mut self, result: Result<T>) -> Result<Option<T>> {
        let error = match result {
            Ok(value) => return Ok(Some(value)),
            Err(error) if self.mode != Mode::Running || self.diagnostics.fatal.is_some() => {
                return Err(error);
            }
            Err(error) => self.calls.with_trail(*error, &self.instances),
        };
        self.budget.spend(STEPS_OF_AN_ERROR);
        self.diagnostics.add(error);
        if self.diagnostics.is_full() {
            return Err(self.give_up("too many errors"));
        }
        Ok(None)
    }

    /// Records the error that ended a kernel, if any, for [`finish`](Self::finish).
    pub fn report<T>(&mut self, result: Result<T>) -> Option<T> {
        self.recover(result).ok().flatten()
    }

    /// Runs `body` one level deeper, with errors and instructions placed at `span`.
    pub fn nested<T>(&mut self, span: Span, body: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let outer = (std::mem::replace(&mut self.span, span), self.builder.span());
        self.builder.set_span(self.locations.number(span));
        self.budget.depth.update(|depth| depth + 1);
        let result = self.spend(1).and_then(|()| body(self));
        self.budget.depth.update(|depth| depth - 1);
        self.span = outer.0;
        self.builder.set_span(outer.1);
        result
    }

    /// Counts work towards the limits.
    fn spend(&mut self, steps: usize) -> Result<()> {
        self.budget.spend(steps);
        self.check_budget()
    }

    /// Fails if any limit has been passed.
    fn check_budget(&mut self) -> Result<()> {
        if let Some(error) = &self.diagnostics.fatal {
            Err(error.clone())
        } else if let Some(excess) = self.budget.excess(&self.builder) {
            Err(self.give_up(excess))
        } else {
            self.check_constant_budget()
        }
    }

    /// An error that ends the compilation, even in code that is only being tried.
    fn give_up(&mut self, message: impl Into<String>) -> Failure {
        let error = self.error(message);
        self.diagnostics.fatal.get_or_insert(error).clone()
    }
}

//! What the macros make of a function: its syntax, and witnesses of what rustc inferred.
//!
//! `warpweft_macros::body` explains the mechanism. Everything public here is for generated code alone.

mod calls;
mod captures;
mod inference;
mod operators;
mod own;
mod resolution;
pub(crate) mod tree;

pub use calls::*;
pub use captures::*;
pub use inference::*;
pub use operators::*;
pub use own::*;
pub use resolution::*;

use crate::data::{DataError, HostValue, KernelType, Type};

/// The quotation of a function or closure.
#[derive(Debug)]
pub struct Function {
    pub(crate) name: &'static str,
    pub(crate) file: &'static str,
    pub(crate) module: &'static str,
    /// The text of a [`tree::Definition`].
    pub(crate) tree: &'static str,
    pub(crate) witnesses: Vec<Witness>,
    pub(crate) constants: Vec<Result<HostValue, DataError>>,
    pub(crate) origin: Origin,
    /// The result of a trait's method, for where a built-in one hides it.
    pub(crate) output: Option<fn() -> Type>,
    /// The lines whose comments may accept a finding, each after its number.
    remarks: &'static [(usize, &'static str)],
}

/// Where a function was defined, as far as it takes to check that the host calls the same one.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Origin {
    Other,
    /// A free function, with the path of its companion.
    Free(&'static str),
    /// A trait's method, and whether an inherent one of the same name hides it.
    Trait(Hiding),
    /// A method of an `impl` that is not callable. The function has no body, and is named for the trait.
    Unmarked(&'static str),
}

impl Function {
    pub fn new(
        name: &'static str,
        file: &'static str,
        module: &'static str,
        tree: &'static str,
        witnesses: &[Witness],
    ) -> Self {
        Self {
            name,
            file,
            module,
            tree,
            witnesses: witnesses.to_vec(),
            constants: Vec::new(),
            origin: Origin::Other,
            output: None,
            remarks: &[],
        }
    }

    pub fn with_constants(self, constants: Constants) -> Self {
        Self {
            constants: constants.0,
            ..self
        }
    }

    pub fn with_output(self, output: fn() -> Type) -> Self {
        Self {
            output: Some(output),
            ..self
        }
    }

    pub fn with_remarks(self, remarks: &'static [(usize, &'static str)]) -> Self {
        Self { remarks, ..self }
    }

    /// The kinds of finding that a comment accepts on a line.
    pub(crate) fn allowed_on(&self, line: usize) -> Option<std::sync::Arc<str>> {
        let text = |line| self.remarks.iter().find(|its| its.0 == line).map(|its| its.1);
        let (above, own) = (text(line.wrapping_sub(1)), text(line));
        above.or(own)?;
        warpweft_ir::SourceLocation::allowed_by(above.unwrap_or_default(), own.unwrap_or_default())
    }

    pub fn unmarked<T>(trait_name: &'static str) -> Self {
        let origin = Origin::Unmarked(std::any::type_name::<T>());
        Self {
            origin,
            ..Self::new(trait_name, "", "", "", &[])
        }
    }

    #[must_use]
    pub fn of(self, companion: &'static str) -> Self {
        Self {
            origin: Origin::Free(companion),
            ..self
        }
    }

    #[must_use]
    pub fn in_trait(self, hiding: Hiding) -> Self {
        Self {
            origin: Origin::Trait(hiding),
            ..self
        }
    }
}

/// Something that rustc worked out. It needs no drop, which keeps a quotation's code small.
#[derive(Clone, Copy, Debug)]
pub enum Witness {
    Type(fn() -> Type),
    /// An index into the constants of its [`Function`].
    Constant(usize),
    /// A comparison of scalars, one by one.
    Builtin,
    /// An operator of a built-in type, or `From` for it.
    Primitive(fn() -> Type),
    Operator(fn() -> Function),
    /// A callable `Index`, and the `IndexMut` beside it.
    Index(fn() -> Witness, fn() -> Witness),
    Iteration(fn() -> Iteration),
    /// A free function, with the path of the one that the host calls.
    Function(Target, &'static str),
    /// A method or associated function, with the type that has it unless that is a type parameter.
    Method(Target, Option<fn() -> Type>),
    /// Whether a compound assignment evaluates its right side first.
    RightFirst(bool),
    /// Whether a closure may keep the old value of a place that is overwritten.
    Detached(bool),
    /// An operator that kernels cannot reproduce, and why.
    Refused(&'static str),
}

#[derive(Clone, Copy, Debug)]
pub enum Target {
    Callable(fn() -> Function),
    /// Found by its name. This is the type of its result.
    Builtin(fn() -> Type),
}

/// The values of a function's constants.
#[derive(Default)]
pub struct Constants(Vec<Result<HostValue, DataError>>);

impl Constants {
    pub fn add<T: KernelType + ?Sized>(&mut self, _: PhantomData<T>, value: &T) -> Witness {
        self.0.push(value.to_host_value());
        Witness::Constant(self.0.len() - 1)
    }
}

/// The traits through which a quotation finds what a call means.
pub mod lookups {
    pub use super::{
        BuiltinMethod as _, FloatMethod as _, IntegerMethod as _, IsAbstract as _, IsConcrete as _,
        IteratorMethod as _, MissingMethod as _, Owner as _, Peel as _, PeelIterator as _, PeelUnknown as _,
    };

    warpweft_macros::common_fallbacks!();
}

/// The standard macros that kernels know. A user's macro of the same name is ambiguous with these.
pub mod standard_macros {
    pub use std::{
        assert, assert_eq, assert_ne, debug_assert, debug_assert_eq, debug_assert_ne, matches, print,
        println, unreachable,
    };
}

pub fn type_of<T: KernelType>(_: PhantomData<T>) -> Witness {
    Witness::Type(T::describe)
}

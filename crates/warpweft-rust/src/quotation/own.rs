//! The callable `impl`s of `Iterator`, `IntoIterator`, `Index` and `IndexMut`.
//!
//! Unlike an operator's, they are sought and not required: the type may be an `impl Iterator`, or a parameter.

use std::iter::{FlatMap, Flatten};

use super::{PhantomData, Witness, op};
use crate::data::Type;

/// A callable `impl` of the trait that `Op` marks. `op::IntoIterator` stands for `Iterator` too.
pub trait Own<Op, Argument> {
    fn witness() -> Witness;
}

impl<T: Own<op::Index, Argument> + ?Sized, Argument> Own<op::Index, Argument> for &T {
    fn witness() -> Witness {
        T::witness()
    }
}

impl<T: Own<op::Index, Argument> + ?Sized, Argument> Own<op::Index, Argument> for &mut T {
    fn witness() -> Witness {
        T::witness()
    }
}

/// How a user's type is iterated.
#[derive(Clone, Copy, Debug)]
pub struct Iteration {
    pub ty: fn() -> Type,
    /// Whether the method is `next`, and not `into_iter`.
    pub is_iterator: bool,
    pub method: fn() -> Witness,
    /// The type's own methods that are not callable, and are named like `Iterator`'s.
    pub hidden: &'static [&'static str],
}

/// A search for `T: Own<Op, Argument>`. Its `__own` is [`NotOwn`]'s if there is none.
pub struct Sought<Op, T: ?Sized, Argument>(pub Op, pub PhantomData<T>, pub PhantomData<Argument>);

impl<Op, T: Own<Op, Argument> + ?Sized, Argument> Sought<Op, T, Argument> {
    pub fn __own(self) -> Witness {
        T::witness()
    }
}

pub trait NotOwn: Sized {
    fn __own(self) -> Witness {
        Witness::Builtin
    }
}

impl<Op, T: ?Sized, Argument> NotOwn for Sought<Op, T, Argument> {}

/// The result of a `flat_map` or a `flatten`, whose `__inner` is the phantom of what it flattens.
pub struct Nested<T>(pub PhantomData<T>);

impl<I, U: IntoIterator, F> Nested<FlatMap<I, U, F>> {
    pub fn __inner(self) -> PhantomData<U> {
        PhantomData
    }
}

impl<I: Iterator<Item: IntoIterator>> Nested<Flatten<I>> {
    pub fn __inner(self) -> PhantomData<I::Item> {
        PhantomData
    }
}

pub trait NotNested: Sized {
    fn __inner(self) -> PhantomData<()> {
        PhantomData
    }
}

impl<T> NotNested for Nested<T> {}

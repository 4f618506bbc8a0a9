//! The functions that an inference copy is made of. They steer type inference, and never run.

pub use std::marker::PhantomData;

use super::{Function, OfCallable, Quoted};
use crate::data::{KernelType, KernelValue, Kind, Type, family};
use crate::device::thread::Shared;

pub(super) fn never() -> ! {
    unreachable!("an inference copy is type-checked but never run")
}

pub fn tag<T>(_: PhantomData<T>, value: T) -> T {
    value
}

pub fn first<T>(value: T, (): ()) -> T {
    value
}

pub fn place<'a, T: ?Sized>(_: PhantomData<T>, _: &T) -> &'a mut T {
    never()
}

pub fn value<T>(_: PhantomData<T>) -> T {
    never()
}

pub fn borrow<'a, T: ?Sized>(_: PhantomData<T>) -> &'a T {
    never()
}

pub fn argument<T: KernelType>() -> T {
    never()
}

/// The result of a companion, whose method does not take the receivers `A` and `B`.
pub fn found<A, B, Form, F: Fn() -> Function + Copy>(_: F) -> OfCallable<A, B, Form, Quoted<F>> {
    never()
}

/// What a probe for a competing method gives when there is none.
pub struct Unique;

pub fn unique<const N: usize>(_: [Unique; N]) {}

/// What a variable's name means where no import hides it.
pub struct Variable;

#[diagnostic::on_unimplemented(
    message = "in a kernel, a glob import cannot hide a variable",
    label = "here this is the imported item",
    note = "rename the variable, or import by name"
)]
pub trait Unhidden {}

#[diagnostic::do_not_recommend]
impl Unhidden for Variable {}

pub fn unhidden<T: Unhidden>(_: &T) {}

/// Looks through the references and shared memory around a `T`. `Depth` keeps the `impl`s apart.
pub trait Peel<T: ?Sized, Depth> {
    fn __peel(&self) -> &T {
        never()
    }
}

impl<T: KernelValue + ?Sized> Peel<T, ()> for T {}
impl<R: Peel<T, Depth> + ?Sized, T: ?Sized, Depth> Peel<T, [Depth; 1]> for &R {}
impl<R: Peel<T, Depth> + ?Sized, T: ?Sized, Depth> Peel<T, [Depth; 1]> for &mut R {}
impl<T: KernelValue> Peel<T, [(); 1]> for Shared<T> {}

/// Stands for an iterator whose type is not known, such as an `impl Iterator`.
pub enum AnyIterator {}

/// Stands for any other receiver that is no kernel type. Where that is a mistake, it is reported where the value
/// comes from, and not again at each call.
pub enum Unknown {}

macro_rules! stand_ins {
    ($($ty:ident $name:literal $family:ident),*) => {$(
        impl KernelType for $ty {
            fn describe() -> Type {
                Type::handle($name, Kind::Handle)
            }
        }

        impl KernelValue for $ty {
            type Family = family::$family;
        }
    )*};
}

stand_ins!(AnyIterator "iterator" Sequence, Unknown "unknown" Other);

/// Method lookup tries this after [`Peel`], and [`PeelUnknown`] last.
pub trait PeelIterator {
    fn __peel(self: &&Self) -> &'static AnyIterator {
        never()
    }
}

impl<I: Iterator + ?Sized> PeelIterator for I {}

pub trait PeelUnknown {
    fn __peel(self: &mut &Self) -> &'static Unknown {
        never()
    }
}

impl<T: ?Sized> PeelUnknown for T {}

/// Stands in for a receiver where a path names the type.
pub trait Owner {
    fn __owner<'a>() -> &'a Self {
        never()
    }
}

impl<T: ?Sized> Owner for T {}

/// Whether the type that has a method is known where it is called.
pub trait Concreteness {
    type IfConcrete<R>;

    const OWNER: Option<fn() -> Type>;
}

pub struct Concrete<T: ?Sized>(PhantomData<T>);

impl<T: KernelType + ?Sized> Concreteness for Concrete<T> {
    type IfConcrete<R> = R;

    const OWNER: Option<fn() -> Type> = Some(T::describe);
}

pub struct Abstract;

impl Concreteness for Abstract {
    type IfConcrete<R> = ();

    const OWNER: Option<fn() -> Type> = None;
}

/// The receiver `R`, unless it is a type parameter, which has no inherent methods to look for.
pub fn if_concrete<C: Concreteness, R>(
    _: PhantomData<C>,
    _: PhantomData<R>,
) -> PhantomData<C::IfConcrete<R>> {
    PhantomData
}

/// Method lookup tries this before [`IsAbstract`], which needs one more reference.
pub trait IsConcrete {
    fn __concrete(&self, _: PhantomData<Concrete<Self>>) -> &Self {
        self
    }
}

impl<T: KernelValue<Family: family::Known> + ?Sized> IsConcrete for T {}

pub trait IsAbstract {
    fn __concrete<'a>(self: &&'a Self, _: PhantomData<Abstract>) -> &'a Self {
        self
    }
}

impl<T: ?Sized> IsAbstract for T {}

/// The receiver of a call that names its trait, which no inherent method can hide.
pub fn qualified<T: ?Sized>(_: PhantomData<Abstract>, owner: &T) -> &T {
    owner
}

/// A function whose result and arguments, last first, have the phantoms `S`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be called from a kernel",
    note = "a kernel calls safe functions with up to 16 parameters, and names constants in capitals"
)]
pub trait Signature<S> {}

macro_rules! signatures {
    ([$($done:ident)*] $phantoms:ty; $($next:ident $($rest:ident)*)?) => {
        impl<Function: FnOnce($($done),*) -> Output, Output, $($done),*> Signature<(PhantomData<Output>, $phantoms)>
            for Function
        {
        }

        signatures!(@next [$($done)*] $phantoms; $($next $($rest)*)?);
    };
    (@next [$($done:ident)*] $phantoms:ty; $next:ident $($rest:ident)*) => {
        signatures!([$($done)* $next] (PhantomData<$next>, $phantoms); $($rest)*);
    };
    (@next [$($done:ident)*] $phantoms:ty;) => {};
}

signatures!([] (); A B C D E F G H I J K L M N O P);

pub fn signature<F: Signature<S>, S>(_: PhantomData<F>) -> S {
    never()
}

//! From the type that an inference copy finds for a call, to a witness.

use std::any::type_name;

use super::{
    Concreteness, Constants, Function, PhantomData, Signature, Takes, Target, Unique, Unknown, Witness,
    receiver,
};
use crate::data::{KernelType, Kind, Type};

/// A type that stands for what a call does.
pub trait CallTarget {
    const TARGET: Target;
}

/// A callable's quotation: a closure that captures nothing but phantoms.
pub struct Quoted<F>(pub F);

impl<F: Fn() -> Function + Copy> CallTarget for Quoted<F> {
    const TARGET: Target = {
        assert!(size_of::<F>() == 0 && align_of::<F>() == 1);
        Target::Callable(quotation_of::<F>)
    };
}

const NOTHING: *const () = &();

fn quotation_of<F: Fn() -> Function + Copy>() -> Function {
    // SAFETY: the closure has no bytes, and holds only `PhantomData`, which anyone can make. Only its type leaves the
    // inference copy, because a method's companion cannot be called without a receiver. Unlike `zeroed`, this leaves
    // rustc no more functions to instantiate for each callable.
    let quotation = unsafe { *(NOTHING as *const F) };
    quotation()
}

/// The quotation that a companion gives. `_find` is never called.
pub fn function_of<T: CallTarget>(_find: impl FnOnce() -> T) -> Function {
    match T::TARGET {
        Target::Callable(quotation) => quotation(),
        Target::Builtin(_) => unreachable!("a kernel is not built in"),
    }
}

/// The key by which [`Has`] knows a name: FNV-1a, as `warpweft_macros::names::key` computes it.
pub const fn key(name: &str) -> u64 {
    let (mut hash, mut index) = (0xcbf2_9ce4_8422_2325_u64, 0);
    while index < name.len() {
        hash = (hash ^ name.as_bytes()[index] as u64).wrapping_mul(0x100_0000_01b3);
        index += 1;
    }
    hash
}

/// A family of types with a built-in method of this name.
pub trait Has<const KEY: u64> {
    /// One of [`Takes`].
    type Receiver;
}

impl<Family> Has<{ key("clone") }> for Family {
    type Receiver = Takes<{ receiver::FORWARDED }>;
}

impl<Family> Has<{ key("into_iter") }> for Family {
    type Receiver = Takes<{ receiver::ANY }>;
}

/// The target of a method whose result is of no interest.
pub type Untyped = Foreign<(PhantomData<()>, ())>;

pub fn method<T: CallTarget, C: Concreteness>(_: PhantomData<T>, _: PhantomData<C>) -> Witness {
    Witness::Method(T::TARGET, C::OWNER)
}

/// Gives the result of `lerp_monotonic` another type where glam's `FloatExt` is not in scope.
pub trait WithoutFloatExt {
    fn lerp_monotonic(&self, _: f32, _: f32) -> Unique {
        Unique
    }
}

impl WithoutFloatExt for f32 {}

/// The witness of a method that is named like one of `FloatExt`. Without that trait, the host calls another.
pub fn float_extension<Probe>(witness: Witness, _: Probe) -> Witness {
    match witness {
        Witness::Method(Target::Builtin(_), Some(owner))
            if size_of::<Probe>() == 0 && matches!(owner().kind, Kind::Scalar(_)) =>
        {
            Witness::Refused("this is not the method of glam's `FloatExt`, so its trait needs `#[callable]`")
        }
        _ => witness,
    }
}

/// The companion of a function that is known by its name: glam's, the standard library's, or an intrinsic.
pub struct Foreign<Signature = ()>(pub(crate) PhantomData<Signature>);

impl Foreign {
    pub fn __quotation<Signature>(_: Signature) -> Foreign<Signature> {
        Foreign(PhantomData)
    }
}

impl<R: KernelType, Arguments> CallTarget for Foreign<(PhantomData<R>, Arguments)> {
    const TARGET: Target = Target::Builtin(R::describe);
}

/// The companion of any other function that has none.
pub struct NotCallable;

impl NotCallable {
    pub fn __quotation(_: impl Sized) -> Self {
        Self
    }
}

#[diagnostic::on_unimplemented(
    message = "`{F}` cannot be called from a kernel",
    label = "not `#[callable]`",
    note = "put `#[callable]` on the function"
)]
pub trait CallableAs<F>: CallTarget {}

#[diagnostic::do_not_recommend]
impl<T: CallTarget, F> CallableAs<F> for T {}

/// `F` comes first, so that rustc knows it by the time it finds that `T` is no call target.
pub fn function<T: CallableAs<F>, F>(_: PhantomData<F>, _: PhantomData<T>) -> Witness {
    Witness::Function(T::TARGET, type_name::<F>())
}

/// The witness of a call of a capitalised name, which should be that of a tuple struct or variant.
pub fn constructor<F, T: KernelType>(_: PhantomData<F>, _: PhantomData<T>) -> Witness {
    Witness::Function(Target::Builtin(T::describe), type_name::<F>())
}

/// A capitalised name that is passed on: a constant, or a constructor such as `Some`.
pub struct Named<T>(pub PhantomData<T>);

impl<F: Signature<(PhantomData<T>, Fields)>, T: KernelType, Fields> NamedConstructor<T, Fields> for Named<F> {
    fn __named<V>(self, _: &mut Constants, _: &V) -> Witness {
        Witness::Function(Target::Builtin(T::describe), type_name::<F>())
    }
}

pub trait NamedConstructor<T, Fields> {
    fn __named<V>(self, _: &mut Constants, _: &V) -> Witness;
}

pub trait NamedConstant<T> {
    fn __named(&self, constants: &mut Constants, value: &T) -> Witness
    where
        T: KernelType,
    {
        constants.add(PhantomData, value)
    }
}

impl<T> NamedConstant<T> for Named<T> {}

/// A type that need not be a kernel type. Its `__describe` is [`Undescribed`]'s if it is not.
pub struct Described<T>(pub PhantomData<T>);

impl<T: KernelType> Described<T> {
    pub fn __describe(self) -> fn() -> Type {
        T::describe
    }
}

pub trait Undescribed: Sized {
    fn __describe(self) -> fn() -> Type {
        Unknown::describe
    }
}

impl<T> Undescribed for Described<T> {}

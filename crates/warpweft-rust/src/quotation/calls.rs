//! From the type that an inference copy finds for a call, to a witness.

use std::any::type_name;

use super::{Concreteness, Function, OfBuiltin, PhantomData, Takes, Target, Unique, Witness, receiver};
use crate::data::{KernelType, Kind};

/// A type that stands for what a call does.
pub trait CallTarget {
    const TARGET: Target;
}

/// A callable's quotation: a closure that captures nothing but phantoms.
pub struct Quoted<F>(pub F);

impl<F: FnOnce() -> Function + Copy> CallTarget for Quoted<F> {
    const TARGET: Target = Target::Callable(|| {
        const { assert!(size_of::<F>() == 0) };
        // SAFETY: the closure has no bytes, and holds only `PhantomData`, which anyone can make. Only its
        // type leaves the inference copy, because a method's companion cannot be called without a receiver.
        let quotation: F = unsafe { std::mem::zeroed() };
        quotation()
    });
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

/// What stands in for the result of a companion, for a method of `T` that has none.
pub type Fallback<T, Signature, const KEY: u64> = (OfBuiltin<T, KEY>, Foreign<Signature>);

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

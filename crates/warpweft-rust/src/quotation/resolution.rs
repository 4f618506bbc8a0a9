//! Checks that no method of the same name takes a call from the one that a kernel knows.
//!
//! Rust tries a receiver as it is, then borrowed, then borrowed mutably, and prefers inherent methods only
//! within each of those forms. So a trait's method can win by taking another form, which an inference copy
//! probes for, and an inherent method by taking the same one, which a trait's `impl` looks for.

use std::any::type_name;

#[cfg(feature = "num-complex")]
use num_complex::Complex;

use super::{AnyIterator, Foreign, Has, PhantomData, Signature, Unique, Unknown, Untyped, never};
use crate::data::{KernelValue, Type, family};
use crate::device::thread::Shared;
use crate::number::Integer;

/// Whether an inherent method hides one of a trait.
#[derive(Clone, Copy, Debug)]
pub enum Hiding {
    Known(bool),
    /// The answer for numbers, vectors, matrices and quaternions. For other types it is unknown.
    AmongNumbers(fn(&Type) -> bool),
    Unknown,
    /// None does that the `impl` can see from its `module`, but `file` has a private method of the name.
    Private {
        module: &'static str,
        file: &'static str,
    },
}

impl Hiding {
    pub fn find(name: &str, defaults: &[(&str, Self)]) -> Self {
        let found = defaults.iter().find(|(default, _)| *default == name);
        found.map_or(Self::Unknown, |(_, hiding)| *hiding)
    }

    #[must_use]
    pub fn or_private(self, module: &'static str, file: &'static str) -> Self {
        match self {
            Self::Known(false) => Self::Private { module, file },
            _ => self,
        }
    }

    /// The answer for a call in the module `caller`.
    pub(crate) fn on(self, owner: &Type, caller: &str) -> Option<bool> {
        match self {
            Self::Private { module, .. } => {
                let (module, caller) = (
                    Vec::from_iter(module.split("::")),
                    Vec::from_iter(caller.split("::")),
                );
                let sees_no_more = module.starts_with(&caller) || module[0] != caller[0];
                (sees_no_more || owner.number().is_some()).then_some(false)
            }
            Self::Known(is_hidden) => Some(is_hidden),
            Self::AmongNumbers(is_hidden) => owner.number().map(|_| is_hidden(owner)),
            Self::Unknown => None,
        }
    }
}

/// Whether `Type::name` is anything but the constant that a probe gives every type.
pub fn is_inherent<Item>(_: Item) -> bool {
    type_name::<Item>() != type_name::<Unique>()
}

/// The types that `has_inherent!` lists.
pub mod numbers {
    pub use std::primitive::{bool, f32, f64, i8, i16, i32, i64, isize, u8, u16, u32, u64, usize};

    pub use glam::*;
    pub use half::{bf16, f16};
}

/// Whether the number, vector, matrix or quaternion that `$owner` describes has an inherent item `$name`.
#[doc(hidden)]
#[macro_export]
macro_rules! __has_inherent {
    ($owner:ident, $name:ident) => {
        $crate::__has_inherent!(
            $owner, $name: bool i8 u8 i16 u16 i32 u32 i64 u64 isize usize f16 bf16 f32 f64
            Vec2 Vec3 Vec3A Vec4 DVec2 DVec3 DVec4 Quat DQuat Mat2 Mat3 Mat3A Mat4 DMat2 DMat3 DMat4
            I8Vec2 I8Vec3 I8Vec4 U8Vec2 U8Vec3 U8Vec4 I16Vec2 I16Vec3 I16Vec4 U16Vec2 U16Vec3 U16Vec4
            IVec2 IVec3 IVec4 UVec2 UVec3 UVec4 I64Vec2 I64Vec3 I64Vec4 U64Vec2 U64Vec3 U64Vec4
            USizeVec2 USizeVec3 USizeVec4 BVec2 BVec3 BVec3A BVec4 BVec4A
        )
    };
    ($owner:ident, $name:ident: $($ty:ident)*) => {
        $((
            $crate::quotation::is_inherent($crate::quotation::numbers::$ty::$name)
                && *$owner == <$crate::quotation::numbers::$ty as $crate::data::KernelType>::describe()
        ))||*
    };
}

/// Stands in for the companion of a trait that has none.
#[doc(hidden)]
#[macro_export]
macro_rules! __no_defaults {
    ($($block:tt)*) => {
        []
    };
}

/// A trait's function, and what its type's own path names. `differ` is the first of three methods that
/// applies, and each infers as many generics of the second from the first as it can.
pub struct Candidates<Own, Found>(pub Own, pub Found);

impl<Function> Candidates<Function, Function> {
    pub fn differ(self) -> bool {
        false
    }
}

pub trait DifferInName<Phantoms>: Sized {
    fn differ(self) -> bool {
        true
    }
}

impl<Own: Signature<Phantoms>, Found: Signature<Phantoms>, Phantoms> DifferInName<Phantoms>
    for Candidates<Own, Found>
{
}

pub trait DifferInSignature {
    fn differ(&self) -> bool {
        true
    }
}

impl<Own, Found> DifferInSignature for Candidates<Own, Found> {}

/// How a built-in method takes its receiver.
pub mod receiver {
    pub const VALUE: u8 = 0;
    pub const SHARED: u8 = 1;
    pub const MUTABLE: u8 = 2;
    /// By `&self` of a slice, to which an array comes last.
    pub const SLICE: u8 = 3;
    pub const MUTABLE_SLICE: u8 = 4;
    /// By `&self` of an iterator, which a kernel does not use through a `&mut`.
    pub const SHARED_ITERATOR: u8 = 5;
    /// By a standard trait that references have too. A competing method would be ambiguous on the host.
    pub const ANY: u8 = 6;
    /// By `&self` of a standard trait that references have too.
    pub const FORWARDED: u8 = 7;
}

/// One of the constants of [`receiver`], as a type.
pub struct Takes<const RECEIVER: u8>;

pub type ByValue = Takes<{ receiver::VALUE }>;
pub type ByReference = Takes<{ receiver::SHARED }>;
pub type ByMutableReference = Takes<{ receiver::MUTABLE }>;

/// The forms of a receiver `T` by which a trait's method could win, filled up to four with [`Unique`].
/// After them comes the [`Takes`] that [`References`] goes by.
pub trait OtherReceivers<'a, T: ?Sized> {
    type Forms;
}

macro_rules! other_receivers {
    ($($receiver:ident [$($generics:tt)*] $ty:ty => ($($form:ty),*), $behind:ident;)*) => {$(
        impl<'a, $($generics)*> OtherReceivers<'a, $ty> for Takes<{ receiver::$receiver }> {
            type Forms = ($($form,)* Takes<{ receiver::$behind }>);
        }
    )*};
}

other_receivers! {
    VALUE [T: ?Sized + 'a] T => (&'a T, &'a mut T, Unique, Unique), VALUE;
    SHARED [T: 'a] T => (T, &'a mut T, Unique, Unique), SHARED;
    MUTABLE [T: 'a] T => (T, &'a T, Unique, Unique), MUTABLE;
    SLICE [T: 'a] [T] => (&'a mut [T], Unique, Unique, Unique), SHARED;
    SLICE [T: 'a, const N: usize] [T; N] => ([T; N], &'a [T; N], &'a mut [T; N], &'a mut [T]), VALUE;
    MUTABLE_SLICE [T: 'a] [T] => (&'a [T], Unique, Unique, Unique), MUTABLE;
    MUTABLE_SLICE [T: 'a, const N: usize] [T; N] => ([T; N], &'a [T; N], &'a mut [T; N], &'a [T]), VALUE;
    SHARED_ITERATOR [T] T => (T, Unique, Unique, Unique), ANY;
    ANY [T: ?Sized] T => (Unique, Unique, Unique, Unique), ANY;
    FORWARDED [T: 'a] T => (T, &'a mut T, Unique, Unique), ANY;
    FORWARDED [T] [T] => (Unique, Unique, Unique, Unique), ANY;
}

/// The forms that Rust tries on its way through the references of `Self`, before it gets to the `T` behind
/// them: each reference, borrowed and borrowed mutably. They are filled up to six with [`Unique`].
#[diagnostic::on_unimplemented(
    message = "a kernel cannot call a method through as many references as `{Self}` has",
    note = "dereference the receiver"
)]
pub trait References<'a, T: ?Sized, Form> {
    type Forms;
}

macro_rules! references {
    ($([$($receiver:ident)*] $ty:ty => $layers:tt;)*) => {$($(
        impl<'a, T: ?Sized + 'a> References<'a, T, Takes<{ receiver::$receiver }>> for $ty {
            type Forms = references!(@forms $layers);
        }
    )*)*};
    (@forms []) => { (Unique, Unique, Unique, Unique, Unique, Unique) };
    (@forms [$a:ty]) => { (&'a $a, &'a mut $a, Unique, Unique, Unique, Unique) };
    (@forms [$a:ty, $b:ty]) => { (&'a $a, &'a mut $a, &'a $b, &'a mut $b, Unique, Unique) };
    (@forms [$a:ty, $b:ty, $c:ty]) => { (&'a $a, &'a mut $a, &'a $b, &'a mut $b, &'a $c, &'a mut $c) };
    (@around $($inner:ty),*) => {$(references! {
        [VALUE SHARED MUTABLE] &'a $inner => [Self, $inner];
        [VALUE SHARED MUTABLE] &'a mut $inner => [Self, $inner];
        [VALUE SHARED MUTABLE] &'a &'a $inner => [Self, &'a $inner, $inner];
        [VALUE SHARED MUTABLE] &'a mut &'a $inner => [Self, &'a $inner, $inner];
        [VALUE SHARED MUTABLE] &'a &'a mut $inner => [Self, &'a mut $inner, $inner];
        [VALUE SHARED MUTABLE] &'a mut &'a mut $inner => [Self, &'a mut $inner, $inner];
    })*};
}

references! {
    [VALUE SHARED MUTABLE] T => [];
    [SHARED] &'a T => [];
    [MUTABLE] &'a mut T => [];
    [VALUE MUTABLE] &'a T => [Self];
    [VALUE SHARED] &'a mut T => [Self];
    [VALUE SHARED MUTABLE] Shared<T> => [Self];
}
references!(@around &'a T, &'a mut T, Shared<T>);

impl<R: ?Sized, T: ?Sized> References<'_, T, Takes<{ receiver::ANY }>> for R {
    type Forms = references!(@forms []);
}

pub fn references<'a, R: References<'a, T, Form> + ?Sized, T: ?Sized, Form>(
    _: Form,
    _: &T,
    _: PhantomData<R>,
) -> R::Forms {
    never()
}

/// The built-in method `KEY` of a `Family`, on `Self`.
pub trait Provides<'a, Family, const KEY: u64> {
    type Forms;
}

impl<'a, T: ?Sized, Family: Has<KEY, Receiver: OtherReceivers<'a, T>>, const KEY: u64>
    Provides<'a, Family, KEY> for T
{
    type Forms = <Family::Receiver as OtherReceivers<'a, T>>::Forms;
}

/// A call of a callable method, which takes one `Form` of receiver, and not `A` or `B`.
pub struct OfCallable<A, B, Form, Target>(PhantomData<(A, B, Form, Target)>);

impl<A, B, Form, Target> OfCallable<A, B, Form, Target> {
    /// Pins the call's target, and gives the receivers to probe.
    pub fn __resolve(self, _: PhantomData<Target>) -> (A, B, Unique, Unique, Form) {
        never()
    }
}

/// A call of a method of `T` that has no companion, and the signature `S`. Method lookup tries a number's family, an
/// iterator's, the type's own, and last [`MissingMethod`].
pub struct OfBuiltin<T: ?Sized, S, const KEY: u64>(PhantomData<S>, PhantomData<T>);

/// The family of a number is needed before rustc has settled on its type, and any iterator has `Iterator`'s methods.
macro_rules! methods_by_bound {
    ($($trait:ident: $bound:ident $family:ident;)*) => {$(
        pub trait $trait<T, S, const KEY: u64>: Sized {
            fn __resolve<'a>(self, _: PhantomData<Foreign<S>>) -> T::Forms
            where
                T: Provides<'a, family::$family, KEY>,
            {
                never()
            }
        }

        impl<T: $bound, S, const KEY: u64> $trait<T, S, KEY> for OfBuiltin<T, S, KEY> where family::$family: Has<KEY> {}
    )*};
}

methods_by_bound! {
    IntegerMethod: Integer Integer;
    FloatMethod: Float Float;
    IteratorMethod: Iterator Sequence;
}

pub trait Float {}

impl Float for f32 {}
impl Float for f64 {}

/// What is probed where the receiver's type is not known: nothing.
type NoForms = (Unique, Unique, Unique, Unique, Takes<{ receiver::ANY }>);

impl<S, const KEY: u64> OfBuiltin<AnyIterator, S, KEY>
where
    family::Sequence: Has<KEY>,
{
    pub fn __resolve(self, _: PhantomData<Foreign<S>>) -> NoForms {
        never()
    }
}

impl<S, const KEY: u64> OfBuiltin<Unknown, S, KEY> {
    pub fn __resolve(self, _: PhantomData<Untyped>) -> NoForms {
        never()
    }
}

/// `Complex::new` leaves out the type of the parts, which its result tells.
#[cfg(feature = "num-complex")]
impl<T, Arguments, const KEY: u64> OfBuiltin<Complex<T>, (PhantomData<Complex<T>>, Arguments), KEY>
where
    family::Complex: Has<KEY>,
{
    pub fn __resolve<'a>(
        self,
        _: PhantomData<Foreign<(PhantomData<Complex<T>>, Arguments)>>,
    ) -> <Complex<T> as Provides<'a, family::Complex, KEY>>::Forms
    where
        Complex<T>: Provides<'a, family::Complex, KEY>,
    {
        never()
    }
}

pub trait BuiltinMethod<T: ?Sized, S, Family, const KEY: u64> {
    fn __resolve<'a>(&self, _: PhantomData<Foreign<S>>) -> T::Forms
    where
        T: Provides<'a, Family, KEY>,
    {
        never()
    }
}

impl<T: KernelValue<Family = Family> + ?Sized, S, Family: Has<KEY>, const KEY: u64>
    BuiltinMethod<T, S, Family, KEY> for OfBuiltin<T, S, KEY>
{
}

/// Holds for nothing. It is asked of a call's result, which has no type if rustc has found no such method itself.
#[diagnostic::on_unimplemented(
    message = "this function of `{T}` cannot be called from a kernel",
    label = "neither built in nor `#[callable]`",
    note = "if it is yours, put `#[callable]` on its `impl` block, and on its trait if it has one"
)]
pub trait FromKernelFunction<T: ?Sized> {}

#[diagnostic::do_not_recommend]
impl FromKernelFunction<Unknown> for Unknown {}

#[diagnostic::do_not_recommend]
impl FromKernelFunction<AnyIterator> for Unknown {}

pub trait MissingMethod<T: ?Sized, Output> {
    fn __resolve(&mut self, _: PhantomData<Untyped>) -> NoForms
    where
        Output: FromKernelFunction<T>,
    {
        never()
    }
}

impl<T: ?Sized, Output, Arguments, const KEY: u64> MissingMethod<T, Output>
    for OfBuiltin<T, (PhantomData<Output>, Arguments), KEY>
{
}

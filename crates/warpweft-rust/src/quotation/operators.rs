//! Which operators kernels can use. `#[callable]` adds a user's to these traits.

use glam::*;
use half::{bf16, f16};

use super::{Function, PhantomData, Witness};
use crate::data::KernelType;

/// A marker for each operator trait of the standard library.
pub mod op {
    macro_rules! markers {
        ($($name:ident)*) => {$(pub struct $name;)*};
    }

    markers! {
        Add Sub Mul Div Rem BitAnd BitOr BitXor Shl Shr Neg Not From Index IndexMut IntoIterator
        AddAssign SubAssign MulAssign DivAssign RemAssign
        BitAndAssign BitOrAssign BitXorAssign ShlAssign ShrAssign
    }
}

#[diagnostic::on_unimplemented(
    message = "this operator or conversion of `{Self}` cannot be used in a kernel",
    label = "neither built in nor `#[callable]`",
    note = "put `#[callable]` on the `impl` block that defines it"
)]
pub trait Operator<Op, Right> {
    fn witness() -> Witness;
}

#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be compared with `{Right}` in a kernel",
    label = "neither built in nor `#[callable]`",
    note = "put `#[callable]` above its `#[derive(PartialEq)]`, or on its `impl PartialEq`"
)]
pub trait Equality<Right: ?Sized> {
    fn witness() -> Witness;
}

#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be ordered in a kernel",
    note = "`<`, `<=`, `>` and `>=` compare numbers; compare a field, or cast an enum"
)]
pub trait Ordered<Right: ?Sized>: Equality<Right> {}

/// A type whose operators are all built in.
pub trait Primitive: KernelType {}

#[diagnostic::do_not_recommend]
impl<Op, Left: Primitive, Right: Primitive> Operator<Op, Right> for Left {
    fn witness() -> Witness {
        Witness::Primitive(Left::describe)
    }
}

macro_rules! primitives {
    (ordered: $($ordered:ty)*; others: $($other:ty)*) => {
        $(impl Ordered<Self> for $ordered {})*
        primitives!($($ordered)* $($other)*);
    };
    ($($ty:ty)*) => {$(
        impl Primitive for $ty {}

        #[diagnostic::do_not_recommend]
        impl Equality<Self> for $ty {
            fn witness() -> Witness {
                Witness::Builtin
            }
        }
    )*};
}

primitives! {
    ordered: bool i8 u8 i16 u16 i32 u32 i64 u64 isize usize f16 bf16 f32 f64;
    others: Vec2 Vec3 Vec3A Vec4 DVec2 DVec3 DVec4 Quat DQuat Mat2 Mat3 Mat3A Mat4 DMat2 DMat3 DMat4
        Affine2 Affine3 Affine3A DAffine2 DAffine3
        I8Vec2 I8Vec3 I8Vec4 U8Vec2 U8Vec3 U8Vec4 I16Vec2 I16Vec3 I16Vec4 U16Vec2 U16Vec3 U16Vec4
        IVec2 IVec3 IVec4 UVec2 UVec3 UVec4 I64Vec2 I64Vec3 I64Vec4 U64Vec2 U64Vec3 U64Vec4
        USizeVec2 USizeVec3 USizeVec4 BVec2 BVec3 BVec3A BVec4 BVec4A std::cmp::Ordering
}

#[cfg(feature = "num-complex")]
primitives!(num_complex::Complex32 num_complex::Complex64);

impl<T: Primitive> Primitive for &T {}
impl<T: Primitive, const N: usize> Primitive for [T; N] {}
impl<Left: Ordered<Right>, Right> Ordered<&Right> for &Left {}

/// Containers compare element by element, which is right if their elements do.
macro_rules! containers {
    ($([$($element:ident)*] $(const $length:ident)? $container:ty;)*) => {$(
        #[diagnostic::do_not_recommend]
        impl<$($element: Equality<$element>,)* $(const $length: usize)?> Equality<Self> for $container {
            fn witness() -> Witness {
                structural(&[$($element::witness()),*])
            }
        }
    )*};
}

containers! {
    [A] const N [A; N];
    [A] Option<A>;
    [A B] Result<A, B>;
    [] ();
    [A B] (A, B);
    [A B C] (A, B, C);
    [A B C D] (A, B, C, D);
}

impl Primitive for () {}
impl<A: Primitive, B: Primitive> Primitive for (A, B) {}
impl<A: Primitive, B: Primitive, C: Primitive> Primitive for (A, B, C) {}
impl<A: Primitive, B: Primitive, C: Primitive, D: Primitive> Primitive for (A, B, C, D) {}

#[diagnostic::do_not_recommend]
impl<Left: Equality<Right>, Right> Equality<&Right> for &Left {
    fn witness() -> Witness {
        Left::witness()
    }
}

/// The witness of `==` for a type that compares its fields, given theirs.
pub fn structural(fields: &[Witness]) -> Witness {
    if fields.iter().all(|field| matches!(field, Witness::Builtin)) {
        Witness::Builtin
    } else {
        Witness::Refused("a part of this type has its own `PartialEq`; compare the parts one by one")
    }
}

/// The witness of `==` for an enum without fields, if each variant equals only itself.
pub fn distinct<T: PartialEq>(variants: &[T]) -> Witness {
    let equals_only_itself = |(index, variant): (usize, &T)| {
        variants.iter().enumerate().all(|(position, other)| {
            [variant == other, variant != other] == [index == position, index != position]
        })
    };
    if variants.iter().enumerate().all(equals_only_itself) {
        Witness::Builtin
    } else {
        Witness::Refused("this enum's `PartialEq` does more than compare variants; use `match`")
    }
}

/// Here and below the right side comes first, so that an error about the left one can name both.
pub fn operator<Op, Left: Operator<Op, Right>, Right>(
    _: Op,
    _: PhantomData<Right>,
    _: PhantomData<Left>,
) -> Witness {
    Left::witness()
}

pub fn equality<Left: Equality<Right> + ?Sized, Right>(
    _: PhantomData<Right>,
    _: PhantomData<Left>,
) -> Witness {
    Left::witness()
}

pub fn order<Left: Ordered<Right>, Right>(_: PhantomData<Right>, _: PhantomData<Left>) -> Witness {
    Witness::Builtin
}

/// The witness of a callable `impl`, if its method is that of the standard trait `name`.
pub fn overloaded<Method>(name: &str, _: &Method, quotation: fn() -> Function) -> Witness {
    let paths = std::any::type_name::<Method>().split(" as core::").skip(1);
    let mut traits = paths.filter_map(|path| path.split(['<', '>']).next()?.rsplit("::").next());
    if traits.any(|found| found == name) {
        Witness::Operator(quotation)
    } else {
        Witness::Refused(
            "the `#[callable]` `impl` for this is of a trait that is only named like the standard one; \
             rename that trait, and mark the standard one's `impl`",
        )
    }
}

/// The witness of a function named `from`.
pub fn conversion<F: FnOnce(Source) -> Output, Source, Output: Operator<op::From, Source>>(
    _: PhantomData<F>,
) -> Witness {
    if std::any::type_name::<F>().contains(" core::convert::From<") {
        Output::witness()
    } else {
        Witness::Refused("in a kernel, a function named `from` must be that of the `From` trait")
    }
}

/// What `Into` makes of any `T`, and no other `into` does.
pub struct Converted<T>(T);

impl<T> From<T> for Converted<T> {
    fn from(source: T) -> Self {
        Self(source)
    }
}

#[diagnostic::on_unimplemented(
    message = "`{Self}` has an `into` of its own, which a kernel cannot call",
    label = "this is not `Into::into`",
    note = "rename the method, or convert with `Type::from(..)`"
)]
pub trait Converts<Output> {}

#[diagnostic::do_not_recommend]
impl<T> Converts<Converted<T>> for T {}

/// Accepts the output of `into` on a `T` only if that is the trait's.
pub fn is_conversion<T, Output>(_: Output, _: PhantomData<T>)
where
    T: Converts<Output>,
{
}

/// A type whose operators are the language's own.
pub trait LanguageNumber {}

macro_rules! language_numbers {
    ($($ty:ty)*) => {$(impl LanguageNumber for $ty {})*};
}

language_numbers!(bool i8 u8 i16 u16 i32 u32 i64 u64 isize usize f32 f64);

/// The sides of a compound assignment. Rust evaluates the right one first only if both are known to be
/// numbers, so not in generic code.
pub struct Sides<Left, Right>(pub PhantomData<Left>, pub PhantomData<Right>);

impl<Left: LanguageNumber, Right: LanguageNumber> Sides<Left, Right> {
    pub fn evaluation_order(self) -> Witness {
        Witness::RightFirst(true)
    }
}

pub trait Overloaded: Sized {
    fn evaluation_order(self) -> Witness {
        Witness::RightFirst(false)
    }
}

impl<Left, Right> Overloaded for Sides<Left, Right> {}

/// What a `?` takes, and what its function returns. `__conversion` is the first of three methods that applies.
pub struct Residual<Value, Output>(pub PhantomData<Value>, pub PhantomData<Output>);

impl<T, U, E> Residual<Result<T, E>, Result<U, E>> {
    pub fn __conversion(self) -> Witness {
        Witness::Builtin
    }
}

pub trait ConvertedError {
    fn __conversion(self) -> Witness;
}

impl<T, U, E, F: Operator<op::From, E>> ConvertedError for Residual<Result<T, E>, Result<U, F>> {
    fn __conversion(self) -> Witness {
        F::witness()
    }
}

pub trait UnconvertedError {
    fn __conversion(&self) -> Witness {
        Witness::Refused("this `?` converts the error, so that `impl From` needs `#[callable]`")
    }
}

impl<Value, Output> UnconvertedError for Residual<Value, Output> {}

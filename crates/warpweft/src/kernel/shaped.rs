//! Buffers with two or three axes.

use std::fmt;
use std::marker::PhantomData;
use std::ops::{Deref, Index, IndexMut};

use glam::{IVec2, IVec3, USizeVec2, USizeVec3, UVec2, UVec3};
use warpweft_rust::GpuData;
use warpweft_rust::data::{KernelType, KernelValue, Type, family};

use super::arguments::Arguments;
use super::closure::{Captured, passing};
use super::views::fields;
use super::{Capture, ReadArgument, Referent, Supplies, Supply, WriteArgument};
use crate::{Buffer, Device, Dimensions, Error, Result};

/// A position along `N` axes: one of glam's integer vectors, or an array or a tuple of integers.
///
/// It is implemented by warpweft alone.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a position along {N} axes",
    note = "use a `UVec`, an `IVec`, `[x, y]` or `(x, y)`; `as_slice()` takes a flat index"
)]
pub trait Coordinates<const N: usize>: Dimensions {}

macro_rules! coordinates {
    ($([$($generic:ident)*] $axes:literal: $ty:ty;)*) => {$(
        #[diagnostic::do_not_recommend]
        impl<$($generic),*> Coordinates<$axes> for $ty where Self: Dimensions {}
    )*};
}

coordinates! {
    [] 2: UVec2; [] 2: IVec2; [] 2: USizeVec2; [X] 2: [X; 2]; [X Y] 2: (X, Y);
    [] 3: UVec3; [] 3: IVec3; [] 3: USizeVec3; [X] 3: [X; 3]; [X Y Z] 3: (X, Y, Z);
}

/// The sides of `size`, which a signed coordinate can reach the end of, and how many elements that makes.
fn measure(size: impl Dimensions) -> Result<([u32; 3], usize)> {
    let sides = size.to_extent()?;
    let count = sides.iter().try_fold(1, |count: usize, &side| {
        count.checked_mul(usize::try_from(i32::try_from(side).ok()?).ok()?)
    });
    match count {
        Some(count) => Ok((sides, count)),
        None => Err(Error::argument(format!(
            "a size of {:?} is too large",
            &sides[..size.axis_count()]
        ))),
    }
}

/// The sides of `size`, if that has `length` elements.
fn sides_for(size: impl Dimensions, length: usize) -> Result<[u32; 3]> {
    let (sides, count) = measure(size)?;
    if count != length {
        let size = &sides[..size.axis_count()];
        return Err(Error::argument(format!(
            "a size of {size:?} has {count} elements, not {length}"
        )));
    }
    Ok(sides)
}

/// The place of an element among all, if it has one.
fn flat_index(position: impl Dimensions, sides: &[u32]) -> Option<usize> {
    let mut pairs = sides.iter().zip(position.to_extent().ok()?).rev();
    pairs.try_fold(0, |index, (&side, at)| {
        (at < side).then(|| index * side as usize + at as usize)
    })
}

macro_rules! shapes {
    ($(
        $axes:literal $text:literal, $array:ident, $buffer:ident, $size:ident,
        $from_values:ident, $zeroed:ident, [$($side:ident $axis:ident),*];
    )*) => {$(
        #[doc = concat!("A [`", stringify!($buffer), "`] as a kernel sees it: an array with ", $text, " axes.")]
        ///
        /// It is indexed by [`Coordinates`], and each is checked against its own side. In memory x counts fastest.
        #[derive(Clone, Debug, PartialEq)]
        pub struct $array<T> {
            elements: Vec<T>,
            size: $size,
        }

        impl<T> $array<T> {
            /// An array on the host, for calling a kernel's function there.
            pub fn new(elements: Vec<T>, size: impl Coordinates<$axes>) -> Result<Self> {
                let size = $size::from_slice(&sides_for(size, elements.len())?);
                Ok(Self { elements, size })
            }

            /// The number of elements along each axis.
            pub fn size(&self) -> $size {
                self.size
            }

            $(
                #[doc = concat!("The number of elements along ", stringify!($axis), ".")]
                pub fn $side(&self) -> u32 {
                    self.size.$axis
                }
            )*

            /// Whether there is an element at `position`.
            pub fn contains(&self, position: impl Coordinates<$axes>) -> bool {
                self.get(position).is_some()
            }

            /// The element at `position`, if there is one.
            pub fn get(&self, position: impl Coordinates<$axes>) -> Option<&T> {
                self.elements.get(flat_index(position, &self.size.to_array())?)
            }

            /// The element at `position`, if there is one, to change.
            pub fn get_mut(&mut self, position: impl Coordinates<$axes>) -> Option<&mut T> {
                self.elements.get_mut(flat_index(position, &self.size.to_array())?)
            }

            /// All elements, row by row.
            pub fn as_slice(&self) -> &[T] {
                &self.elements
            }

            /// All elements, row by row, to change.
            pub fn as_mut_slice(&mut self) -> &mut [T] {
                &mut self.elements
            }
        }

        impl<T, P: Coordinates<$axes>> Index<P> for $array<T> {
            type Output = T;

            #[track_caller]
            fn index(&self, position: P) -> &T {
                self.get(position).expect("index out of bounds")
            }
        }

        impl<T, P: Coordinates<$axes>> IndexMut<P> for $array<T> {
            #[track_caller]
            fn index_mut(&mut self, position: P) -> &mut T {
                self.get_mut(position).expect("index out of bounds")
            }
        }

        impl<T: KernelType> KernelType for $array<T> {
            fn describe() -> Type {
                Type::shaped(stringify!($array), T::describe(), $size::describe())
            }
        }

        impl<T: KernelType> KernelValue for $array<T> {
            type Family = family::Shaped;
        }

        #[doc = concat!("A [`Buffer`] with ", $text, " axes, which a kernel takes as an [`", stringify!($array), "`].")]
        ///
        /// It dereferences to the buffer of all its elements, row by row, and can be passed for a slice too.
        pub struct $buffer<T> {
            elements: Buffer<T>,
            size: $size,
        }

        impl Device {
            #[doc = concat!("A buffer with ", $text, " axes that holds a copy of `values`, in which x counts fastest.")]
            pub fn $from_values<T: GpuData>(&self, size: impl Coordinates<$axes>, values: &[T]) -> Result<$buffer<T>> {
                $buffer::new(self.buffer(values)?, size)
            }

            #[doc = concat!("A buffer with ", $text, " axes whose bytes are zero.")]
            pub fn $zeroed<T: GpuData>(&self, size: impl Coordinates<$axes>) -> Result<$buffer<T>> {
                $buffer::new(self.buffer_zeroed(measure(size)?.1)?, size)
            }
        }

        impl<T> $buffer<T> {
            /// The same memory with axes. It is an error unless `size` has as many elements.
            pub fn new(elements: Buffer<T>, size: impl Coordinates<$axes>) -> Result<Self> {
                let size = $size::from_slice(&sides_for(size, elements.len())?);
                Ok(Self { elements, size })
            }

            /// The number of elements along each axis.
            pub fn size(&self) -> $size {
                self.size
            }
        }

        impl<T: GpuData> $buffer<T> {
            fn pass_with_size(&self, arguments: &mut Arguments) -> Result<()> {
                self.pass_flat(arguments)?;
                arguments.value(&self.size)
            }

            fn pass_flat(&self, arguments: &mut Arguments) -> Result<()> {
                ReadArgument::<[T]>::pass(&self.elements, arguments)
            }
        }

        impl<T> Deref for $buffer<T> {
            type Target = Buffer<T>;

            fn deref(&self) -> &Buffer<T> {
                &self.elements
            }
        }

        impl<T> Clone for $buffer<T> {
            fn clone(&self) -> Self {
                Self { elements: self.elements.clone(), size: self.size }
            }
        }

        impl<T> fmt::Debug for $buffer<T> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.debug_tuple(stringify!($buffer)).field(&self.elements).field(&self.size).finish()
            }
        }

        shapes!(@arguments $buffer: ReadArgument<$array<T>> => pass_with_size, ReadArgument<[T]> => pass_flat);
        shapes!(@arguments $buffer: WriteArgument<$array<T>> => pass_with_size, WriteArgument<[T]> => pass_flat);

        impl<T: GpuData> Referent for $array<T> {
            type OnDevice = $buffer<T>;
        }

        fields! {
            [T: GpuData] $buffer<T> => &$array<T>, Self::pass_with_size;
            [T: GpuData] $buffer<T> => &mut $array<T>, Self::pass_with_size;
        }

        impl<T: GpuData> Capture for $buffer<T> {
            type View = &'static mut $array<T>;

            fn capture_in_kernel(&self, _: PhantomData<Self::View>) -> Captured {
                Captured::at_launch::<Self::View>(passing::<$array<T>, Self>(self))
            }
        }
    )*};
    (@arguments $buffer:ident: $($trait:ty => $method:ident),*) => {$(
        shapes!(@argument $trait => $method: &$buffer<T>, &&$buffer<T>, &mut $buffer<T>);
    )*};
    (@argument $trait:ty => $method:ident: $($argument:ty),*) => {$(
        #[diagnostic::do_not_recommend]
        impl<T: GpuData> $trait for $argument {
            fn pass(self, arguments: &mut Arguments) -> Result<()> {
                self.$method(arguments)
            }
        }
    )*};
}

shapes! {
    2 "two", Array2D, Buffer2D, UVec2, buffer_2d, buffer_2d_zeroed, [width x, height y];
    3 "three", Array3D, Buffer3D, UVec3, buffer_3d, buffer_3d_zeroed, [width x, height y, depth z];
}

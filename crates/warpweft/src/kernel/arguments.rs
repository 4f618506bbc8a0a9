//! What a launch may pass for each kind of parameter.
//!
//! The traits are sealed by their method, which is hidden.

use warpweft_rust::GpuData;

use super::images::Image;
use super::{Append, Compiled};
use crate::launch::Launch;
use crate::{Buffer, Device, Error, Grid, Result, Sampler, Slot, Texture, Uniform};

/// An argument for a kernel's parameter of type `T`: a `T`, or a [`&Uniform<T>`](Uniform). A struct that borrows
/// takes a reference to its [`OnDevice`](crate::OnDevice).
///
/// It is implemented by warpweft alone.
#[diagnostic::on_unimplemented(
    message = "a launch cannot pass `{Self}` for a parameter of type `{T}`",
    label = "wrong argument",
    note = "pass plain data as it is or in a `&Uniform`, and a struct that borrows as `&OnDevice::<Name> {{ .. }}`"
)]
pub trait ValueArgument<T> {
    #[doc(hidden)]
    fn pass(self, arguments: &mut Arguments) -> Result<()>;
}

/// An argument for a kernel's parameter of type `&T`.
///
/// A slice takes a [`&Buffer`](Buffer), an image takes a [`&Texture`](Texture), and either takes a
/// [`&Slot`](Slot) that holds one. Any other `&T` takes a `&T`, a [`&Uniform<T>`](Uniform) or a buffer of one
/// element.
///
/// It is implemented by warpweft alone.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not device data that a kernel can use as `&{T}`",
    label = "wrong argument",
    note = "pass `&Buffer<T>` for a slice `&[T]`, and `&Texture` for an image"
)]
pub trait ReadArgument<T: ?Sized> {
    #[doc(hidden)]
    fn is_element(&self) -> bool {
        false
    }

    #[doc(hidden)]
    fn pass(self, arguments: &mut Arguments) -> Result<()>;
}

/// Whether a `&T` leads to a buffer and not to uniform bytes, which takes another kernel.
pub fn is_element<T: ?Sized>(argument: &impl ReadArgument<T>) -> bool {
    argument.is_element()
}

/// An argument for a kernel's parameter of type `&mut T`.
///
/// A slice or an [`Append`] takes a [`&Buffer`](Buffer), an image takes a [`&Texture`](Texture), and each
/// takes a [`&Slot`](Slot) that holds one. Any other `&mut T` takes a buffer of one element.
///
/// It is implemented by warpweft alone.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not device data that a kernel can use as `&mut {T}`",
    label = "wrong argument",
    note = "pass `&Buffer<T>` for a slice `&mut [T]`, and `&Texture` for an image"
)]
pub trait WriteArgument<T: ?Sized> {
    #[doc(hidden)]
    fn pass(self, arguments: &mut Arguments) -> Result<()>;
}

/// A launch that takes its arguments in order, as `warpweft_rust::lower::Input` lays them out.
pub struct Arguments<'a> {
    launch: Launch<'a>,
    compiled: &'a Compiled,
    slot: u32,
    sampler: u32,
    uniform_size: usize,
}

impl<'a> Arguments<'a> {
    pub(super) fn new(device: &'a Device, compiled: &'a Compiled) -> Self {
        Self {
            launch: Launch::new(device, &compiled.runnable),
            compiled,
            slot: 0,
            sampler: 0,
            uniform_size: 0,
        }
    }

    /// Queues the launch.
    pub fn run(self, grid: &Grid) -> Result<()> {
        self.compiled.check_axes(grid)?;
        self.launch.run(grid)
    }

    /// The error for the buffer or texture that comes next.
    fn refuse<T>(&self, reason: std::fmt::Arguments) -> Result<T> {
        let kernel = self.compiled.runnable.ir();
        let resource = kernel
            .resources
            .iter()
            .find(|resource| resource.slot() == Some(self.slot));
        let name = resource.map_or("an argument", |resource| &resource.name);
        Err(Error::argument(format!(
            "`{name}` of kernel `{}` {reason}",
            kernel.name
        )))
    }

    fn uniform_offset<T: GpuData>(&mut self) -> u32 {
        let offset = self.uniform_size.next_multiple_of(T::FOOTPRINT.align);
        self.uniform_size = offset + T::FOOTPRINT.size;
        offset as u32
    }

    pub(super) fn value<T: GpuData>(&mut self, value: &T) -> Result<()> {
        let offset = self.uniform_offset::<T>();
        self.launch.uniform(offset, value)
    }

    pub(super) fn uniform<T: GpuData>(&mut self, uniform: &Uniform<T>) -> Result<()> {
        let offset = self.uniform_offset::<T>();
        self.launch.live_uniform(offset, uniform)
    }

    fn buffer<T: GpuData>(&mut self, buffer: &Buffer<T>) -> Result<()> {
        let Some(length) = buffer
            .resource()
            .extent
            .size
            .checked_div(Buffer::<T>::STRIDE as u64)
        else {
            return self.refuse(format_args!("has elements of no size"));
        };
        if length > u32::MAX.into() {
            return self.refuse(format_args!(
                "has {length} elements, and a Rust kernel takes {} at most",
                u32::MAX
            ));
        }
        self.slot += 1;
        self.launch.bind(self.slot - 1, buffer.resource())
    }

    fn element<T: GpuData>(&mut self, buffer: &Buffer<T>) -> Result<()> {
        match buffer.len() {
            1 => self.buffer(buffer),
            length => self.refuse(format_args!("is one value, but was given a buffer of {length}")),
        }
    }

    fn append<T: GpuData>(&mut self, buffer: &Buffer<T>) -> Result<()> {
        self.buffer(buffer)?;
        self.buffer(&buffer.counter()?)
    }

    fn texture(&mut self, texture: &Texture) -> Result<()> {
        self.slot += 1;
        self.launch.bind(self.slot - 1, texture.resource())
    }

    fn attached<R: Clone>(&self, slot: &Slot<R>) -> Result<R> {
        slot.attached().map_or_else(
            || self.refuse(format_args!("is a slot with nothing attached")),
            Ok,
        )
    }
}

impl ValueArgument<Self> for Sampler {
    fn pass(self, arguments: &mut Arguments) -> Result<()> {
        arguments.launch.sampler(arguments.sampler, self.state());
        arguments.sampler += 1;
        Ok(())
    }
}

#[diagnostic::do_not_recommend]
impl<T: GpuData> ValueArgument<T> for T {
    fn pass(self, arguments: &mut Arguments) -> Result<()> {
        arguments.value(&self)
    }
}

/// Each line gives the generic, the trait with its parameter, the argument, and the method that takes it.
macro_rules! references {
    ($([$($generic:tt)*] $trait:ty: $argument:ty => $method:ident $(, $item:item)?;)*) => {$(
        #[diagnostic::do_not_recommend]
        impl<$($generic)*> $trait for $argument {
            $($item)?

            fn pass(self, arguments: &mut Arguments) -> Result<()> {
                arguments.$method(self)
            }
        }
    )*};
}

/// The same, for a resource: borrowed in any way, or in a slot.
macro_rules! resources {
    ($([$($generic:tt)*] $trait:ty: $resource:ty => $method:ident $(, $item:item)?;)*) => {$(
        references! {
            [$($generic)*] $trait: &$resource => $method $(, $item)?;
            [$($generic)*] $trait: &&$resource => $method $(, $item)?;
            [$($generic)*] $trait: &mut $resource => $method $(, $item)?;
        }

        #[diagnostic::do_not_recommend]
        impl<$($generic)*> $trait for &Slot<$resource> {
            $($item)?

            fn pass(self, arguments: &mut Arguments) -> Result<()> {
                arguments.$method(&arguments.attached(self)?)
            }
        }
    )*};
}

references! {
    [T: GpuData] ValueArgument<T>: &Uniform<T> => uniform;
    [T: GpuData] ReadArgument<T>: &Uniform<T> => uniform;
    [T: GpuData] ReadArgument<T>: &T => value;
}

resources! {
    [T: GpuData] ReadArgument<[T]>: Buffer<T> => buffer;
    [T: GpuData] WriteArgument<[T]>: Buffer<T> => buffer;
    [T: GpuData] ReadArgument<T>: Buffer<T> => element, fn is_element(&self) -> bool { true };
    [T: GpuData] WriteArgument<T>: Buffer<T> => element;
    [T: GpuData] WriteArgument<Append<T>>: Buffer<T> => append;
    [I: Image] ReadArgument<I>: Texture => texture;
    [I: Image] WriteArgument<I>: Texture => texture;
}

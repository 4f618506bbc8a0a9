//! Structs of buffers. A kernel sees a struct that borrows, its *view*, and the host passes one that owns.

use std::marker::PhantomData;
use std::sync::Arc;

use warpweft_rust::GpuData;
use warpweft_rust::data::KernelType;

use super::arguments::Arguments;
use super::closure::{Captured, Pass};
use super::images::Image;
use super::{Append, ReadArgument, ValueArgument, WriteArgument};
use crate::{Buffer, Result, Sampler, Slot, Texture, Uniform};

/// What the host passes for a struct that borrows: one with the same fields, each on a device.
///
/// A slice or a reference becomes a [`Buffer`], an image a [`Texture`], and plain data stays as it is.
///
/// ```
/// use warpweft::prelude::*;
///
/// #[derive(GpuStruct)]
/// struct Particles<'a> {
///     positions: &'a mut [f32],
///     velocities: &'a [f32],
///     dt: f32,
/// }
///
/// #[kernel]
/// fn advance(id: usize, particles: Particles) {
///     particles.positions[id] += particles.velocities[id] * particles.dt;
/// }
///
/// let device = Device::auto()?;
/// let particles = OnDevice::<Particles> {
///     positions: device.buffer_zeroed(2)?,
///     velocities: device.buffer(&[2.0, 4.0])?,
///     dt: 0.5,
/// };
/// advance::launch(&device, 2, &particles)?;
/// assert_eq!(particles.positions.to_vec()?, [1.0, 2.0]);
/// # Ok::<(), warpweft::Error>(())
/// ```
///
/// `#[on_device(Name)]`, below the derive, names a struct of your own instead, which may have more fields.
pub type OnDevice<V> = <V as View>::OnDevice;

/// A type that a launch can pass by value, also as a field.
#[diagnostic::on_unimplemented(
    message = "a launch cannot pass `{Self}`",
    note = "a struct's fields can be what a kernel's parameters can be"
)]
pub trait View {
    /// What the host holds for it.
    type OnDevice;
}

/// A type that a launch can pass a reference to.
pub trait Referent {
    /// What the host holds for it.
    type OnDevice;
}

impl<T: GpuData> View for T {
    type OnDevice = T;
}

impl View for Sampler {
    type OnDevice = Self;
}

impl<T: GpuData> Referent for T {
    type OnDevice = Buffer<T>;
}

impl<T: GpuData> Referent for [T] {
    type OnDevice = Buffer<T>;
}

impl<T: GpuData> Referent for Append<T> {
    type OnDevice = Buffer<T>;
}

/// Gives the `T` of `fn(&'static ()) -> T`, where every lifetime that `T` leaves out is `'static`. A bound of an
/// argument cannot leave one out.
pub trait Elided {
    /// The `T`.
    type Type: ?Sized;
}

impl<T: ?Sized> Elided for fn(&'static ()) -> T {
    type Type = T;
}

/// Where the fields of a struct go, in order.
pub enum Supply<'a, 'b> {
    /// To a launch.
    Now(&'a mut Arguments<'b>),
    /// To each launch of a closure.
    Later(&'a mut Vec<Pass>),
}

impl Supply<'_, '_> {
    pub(super) fn pass<R: Clone + Send + Sync + 'static>(
        &mut self,
        resource: &R,
        pass: fn(&R, &mut Arguments) -> Result<()>,
    ) -> Result<()> {
        match self {
            Self::Now(arguments) => pass(resource, arguments),
            Self::Later(passes) => {
                let resource = resource.clone();
                passes.push(Arc::new(move |arguments| pass(&resource, arguments)));
                Ok(())
            }
        }
    }
}

/// What the host can hold for a field of type `Field`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not device data that a kernel can use as `{Field}`",
    note = "hold a `Buffer<T>` for a slice or a reference, and a `Texture` for an image"
)]
pub trait Supplies<Field> {
    /// Passes it on.
    fn supply(&self, to: &mut Supply) -> Result<()>;
}

macro_rules! fields {
    ($([$($generic:tt)*] $($host:ty),* => $field:ty, $pass:expr;)*) => {
        $(fields!(@each [$($generic)*] $($host),* => $field, $pass);)*
    };
    (@each $generics:tt $($host:ty),* => $field:ty, $pass:expr) => {
        $(fields!(@one $generics $host => $field, $pass);)*
    };
    (@one [$($generic:tt)*] $host:ty => $field:ty, $pass:expr) => {
        #[diagnostic::do_not_recommend]
        impl<$($generic)*> Supplies<$field> for $host {
            fn supply(&self, to: &mut Supply) -> Result<()> {
                to.pass(self, $pass)
            }
        }
    };
}
pub(super) use fields;

fields! {
    [T: GpuData] T => T, |value, to| to.value(value);
    [T: GpuData] Uniform<T> => T, |uniform, to| to.uniform(uniform);
    [] Sampler => Sampler, |sampler, to| ValueArgument::pass(*sampler, to);
    [T: GpuData] Buffer<T>, Slot<Buffer<T>> => &[T], |buffer, to| ReadArgument::<[T]>::pass(buffer, to);
    [T: GpuData] Buffer<T>, Slot<Buffer<T>> => &mut [T], |buffer, to| ReadArgument::<[T]>::pass(buffer, to);
    [T: GpuData] Buffer<T>, Slot<Buffer<T>> => &T, |buffer, to| WriteArgument::<T>::pass(buffer, to);
    [T: GpuData] Buffer<T>, Slot<Buffer<T>> => &mut T, |buffer, to| WriteArgument::<T>::pass(buffer, to);
    [T: GpuData] Buffer<T>, Slot<Buffer<T>> => &mut Append<T>, |list, to| WriteArgument::<Append<T>>::pass(list, to);
    [I: Image] Texture, Slot<Texture> => &I, |image, to| ReadArgument::<I>::pass(image, to);
    [I: Image] Texture, Slot<Texture> => &mut I, |image, to| ReadArgument::<I>::pass(image, to);
}

/// A struct of buffers that a closure kernel sees as the view `V`.
pub trait CaptureView<V> {
    /// As [`Capture::capture_in_kernel`](super::Capture::capture_in_kernel).
    fn capture_in_kernel(&self, _: PhantomData<V>) -> Captured;
}

/// Captures each field of `host`.
pub fn capture_view<V: KernelType>(host: &impl Supplies<V>) -> Captured {
    let mut passes = Vec::new();
    let outcome = host.supply(&mut Supply::Later(&mut passes));
    Captured::at_launch::<V>(Arc::new(move |arguments| {
        outcome.clone()?;
        passes.iter().try_for_each(|pass| pass(arguments))
    }))
}

//! Kernels that are made from closures, and what they capture.

use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use warpweft_rust::GpuData;
use warpweft_rust::data::KernelType;
use warpweft_rust::lower::Input;

use super::arguments::Arguments;
use super::images::Image;
use super::{Append, Appender, Compiled, Definition, Image2D, ImageView, ValueArgument, WriteArgument};
use crate::{Buffer, Device, EmitOptions, Error, Grid, Result, Sampler, Slot, Texture, Uniform};

/// Passes a captured resource to a launch.
pub type Pass = Arc<dyn Fn(&mut Arguments) -> Result<()> + Send + Sync>;

/// A kernel with everything that it needs, from [`kernel_closure!`](crate::kernel_closure).
///
/// It keeps the resources that it has captured alive. A clone is another handle to the same kernel.
#[derive(Clone)]
pub struct Kernel {
    name: Arc<str>,
    compiled: Result<Arc<Compiled>>,
    captures: Arc<[Pass]>,
}

impl Kernel {
    /// The name that errors and profiles show.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Queues the kernel, to run once for each thread of `grid`.
    pub fn launch(&self, device: &Device, grid: impl Into<Grid>) -> Result<()> {
        let mut arguments = self.compiled()?.start(device);
        self.captures.iter().try_for_each(|pass| pass(&mut arguments))?;
        arguments.run(&grid.into())
    }

    /// The kernel's code for a target, which needs no device.
    pub fn emit(&self, options: impl Into<EmitOptions>) -> Result<Vec<u8>> {
        self.compiled()?.emit(&options.into())
    }

    fn compiled(&self) -> Result<&Compiled> {
        self.compiled.as_deref().map_err(Error::clone)
    }
}

impl fmt::Debug for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Kernel").field(&self.name).finish()
    }
}

/// A variable that a closure has captured.
pub struct Captured {
    input: Result<Input>,
    pass: Option<Pass>,
}

impl Captured {
    fn constant<T: KernelType>(value: T) -> Self {
        Self {
            input: value.to_host_value().map(Input::Constant).map_err(Error::from),
            pass: None,
        }
    }

    pub(super) fn at_launch<View: KernelType>(pass: Pass) -> Self {
        Self {
            input: Ok(Input::Launch(View::describe())),
            pass: Some(pass),
        }
    }
}

/// What passes a clone of `resource` for a parameter `&mut T`.
pub(super) fn passing<T: ?Sized, R: Clone + Send + Sync + 'static>(resource: &R) -> Pass
where
    for<'a> &'a R: WriteArgument<T>,
{
    let resource = resource.clone();
    Arc::new(move |arguments| WriteArgument::pass(&resource, arguments))
}

impl Definition {
    /// The kernel of a closure.
    pub fn capturing(self, captures: Vec<Captured>) -> Kernel {
        let (name, passes) = (
            self.name().into(),
            captures.iter().filter_map(|each| each.pass.clone()).collect(),
        );
        let definition = captures
            .into_iter()
            .try_fold(self, |definition, each| Ok(definition.input(each.input?)));
        Kernel {
            name,
            compiled: definition.and_then(Self::compile).map(Arc::new),
            captures: passes,
        }
    }
}

/// What a closure kernel can capture.
pub trait Capture {
    /// Its type inside the kernel.
    type View;

    /// The second parameter tells the closure's inference copy that type.
    fn capture_in_kernel(&self, _: PhantomData<Self::View>) -> Captured;
}

macro_rules! captures {
    ($([$($generic:tt)*] $host:ty => $view:ty, |$value:ident| $captured:expr;)*) => {$(
        impl<$($generic)*> Capture for $host {
            type View = $view;

            fn capture_in_kernel(&self, _: PhantomData<$view>) -> Captured {
                let $value = self;
                $captured
            }
        }
    )*};
}

/// A resource, which a kernel sees as `&mut $target`.
macro_rules! resources {
    ($([$($generic:tt)*] $host:ty => $target:ty;)*) => {
        captures! {$(
            [$($generic)*] $host => &'static mut $target,
                |resource| Captured::at_launch::<&mut $target>(passing::<$target, $host>(resource));
        )*}
    };
}

captures! {
    [T: GpuData] T => T, |value| Captured::constant(*value);
    [T: GpuData] [T] => &'static [T], |values| Captured::constant(values);
    [] Sampler => Sampler, |sampler| Captured::constant(*sampler);
    [I: Image] ImageView<I> => &'static mut I, |view| Captured::at_launch::<&mut I>(view.pass.clone());
    [T: GpuData] Appender<T> => &'static mut Append<T>, |appender| {
        Captured::at_launch::<&mut Append<T>>(passing::<Append<T>, Buffer<T>>(&appender.0))
    };
    [T: GpuData] Uniform<T> => T, |uniform| {
        let uniform = uniform.clone();
        Captured::at_launch::<T>(Arc::new(move |arguments| ValueArgument::<T>::pass(&uniform, arguments)))
    };
}

resources! {
    [T: GpuData] Buffer<T> => [T];
    [T: GpuData] Slot<Buffer<T>> => [T];
    [] Texture => Image2D;
    [] Slot<Texture> => Image2D;
}

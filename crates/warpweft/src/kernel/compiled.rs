//! A kernel's definition, and the IR that it is lowered to once.

use std::any::TypeId;
use std::sync::OnceLock;

use glam::{IVec2, IVec3, USizeVec2, USizeVec3, UVec2, UVec3};
use warpweft_ir::with_default_float_modes;
use warpweft_rust::GpuData;
use warpweft_rust::data::Type;
use warpweft_rust::lower::{Entry, Input, lower};
use warpweft_rust::quotation::Function;

use super::arguments::Arguments;
use crate::launch::{GroupSize, Runnable};
use crate::{Device, Diagnostic, Dimensions, EmitOptions, Error, Grid, Place, Result};

/// The type of a kernel's first parameter, which also says how many axes its grid has.
///
/// It is implemented by warpweft alone.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a thread's id",
    label = "a kernel's first parameter is the id",
    note = "use `usize`, `u32` or `i32`, or `UVec2`, `IVec2`, `UVec3` or `IVec3`"
)]
pub trait ThreadId: GpuData + sealed::Axes {}

mod sealed {
    pub trait Axes {
        const AXES: usize;
    }
}

macro_rules! ids {
    ($($axes:literal: $($ty:ty)*;)*) => {$($(
        #[diagnostic::do_not_recommend]
        impl ThreadId for $ty {}

        impl sealed::Axes for $ty {
            const AXES: usize = $axes;
        }
    )*)*};
}

ids! {
    1: usize u32 i32;
    2: UVec2 IVec2 USizeVec2;
    3: UVec3 IVec3 USizeVec3;
}

/// A kernel as its macro describes it.
pub struct Definition {
    entry: Entry,
    axes: usize,
    group_size: Result<Option<[u32; 3]>>,
}

impl Definition {
    /// A kernel that takes nothing but its id.
    pub fn new<Id: ThreadId>(name: impl Into<String>, function: Function) -> Self {
        let entry = Entry {
            name: name.into(),
            function,
            id: Id::describe(),
            group_size: None,
            inputs: Vec::new(),
        };
        Self {
            entry,
            axes: Id::AXES,
            group_size: Ok(None),
        }
    }

    /// Fixes the size of a group.
    pub fn group_size(self, threads: impl Dimensions) -> Self {
        Self {
            group_size: Grid::threads(0).group_size(threads).chosen_group_size(),
            ..self
        }
    }

    /// Adds a parameter, which may be a `&T` that a launch gives the one element of a buffer.
    pub fn parameter(self, describe: fn() -> Type, is_element: bool) -> Self {
        let input = if is_element { Input::Element } else { Input::Launch };
        self.input(input(describe()))
    }

    pub(super) fn input(mut self, input: Input) -> Self {
        self.entry.inputs.push(input);
        self
    }

    pub(super) fn name(&self) -> &str {
        &self.entry.name
    }

    pub(super) fn compile(self) -> Result<Compiled> {
        let Self {
            entry,
            axes,
            group_size,
        } = self;
        let group_size = group_size?;
        if let Some(size) =
            group_size.filter(|size| size.contains(&0) || size[axes..].iter().any(|&side| side > 1))
        {
            let name = &entry.name;
            return Err(Error::argument(format!(
                "kernel `{name}` has a {axes}D id, so its groups cannot be {size:?}"
            )));
        }
        let kernel = with_default_float_modes(|| lower(Entry { group_size, ..entry })).map_err(|error| {
            Error::Compile(vec![Diagnostic::new(
                true,
                error.message,
                error.place.as_ref().map(Place::new),
            )])
        })?;
        let chosen = GroupSize::Chosen {
            axes: Some(axes),
            max_threads: None,
        };
        Ok(Compiled {
            runnable: Runnable::new(kernel, group_size.map_or(chosen, |_| GroupSize::Fixed)),
            axes,
        })
    }
}

/// A kernel that is ready to launch.
pub struct Compiled {
    pub(super) runnable: Runnable,
    axes: usize,
}

impl Compiled {
    /// Begins a launch.
    pub fn start<'a>(&'a self, device: &'a Device) -> Arguments<'a> {
        Arguments::new(device, self)
    }

    /// The code for a target.
    pub fn emit(&self, options: &EmitOptions) -> Result<Vec<u8>> {
        self.runnable.emit(options, |_, _| {})
    }

    /// Refuses a grid in which several threads would have one id.
    pub(super) fn check_axes(&self, grid: &Grid) -> Result<()> {
        let group = grid.chosen_group_size()?.unwrap_or([1; 3]);
        let rank = grid.rank().max(
            group
                .iter()
                .rposition(|&side| side > 1)
                .map_or(1, |axis| axis + 1),
        );
        if rank > self.axes {
            let (name, axes) = (&self.runnable.ir().name, self.axes);
            return Err(Error::argument(format!(
                "kernel `{name}` has a {axes}D id, but was given a {rank}D grid"
            )));
        }
        Ok(())
    }
}

/// The compiled forms of a function kernel: a list that only grows, with one for each choice of its generics
/// and of the parameters that are a buffer's element.
#[derive(Default)]
pub struct Instances(OnceLock<Box<Instance>>);

struct Instance {
    generics: TypeId,
    elements: Box<[bool]>,
    compiled: Result<Compiled>,
    next: Instances,
}

impl Instances {
    /// An empty list.
    pub const fn new() -> Self {
        Self(OnceLock::new())
    }

    /// The kernel that `define` describes. A closure's type depends on the generics around it.
    pub fn get<F: Fn() -> Definition + 'static>(&self, elements: &[bool], define: F) -> Result<&Compiled> {
        let (generics, mut rest) = (TypeId::of::<F>(), self);
        loop {
            let instance = rest.0.get_or_init(|| {
                Box::new(Instance {
                    generics,
                    elements: elements.into(),
                    compiled: define().compile(),
                    next: Self::new(),
                })
            });
            if instance.generics == generics && *instance.elements == *elements {
                return instance.compiled.as_ref().map_err(Error::clone);
            }
            rest = &instance.next;
        }
    }
}

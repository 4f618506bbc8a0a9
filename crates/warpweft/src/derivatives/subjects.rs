//! The things that have derivatives.

use std::ops::Range;
use std::sync::Arc;

use warpweft_backend::Memory;
use warpweft_ir::derivatives::{Content, shadow_format};
use warpweft_ir::{Format, Scalar};
use warpweft_rust::GpuData;
use warpweft_rust::data::{Kind, Type, decode, layout_of};

use super::Derivatives;
use super::versions::MemoryId;
use crate::resource::Resource;
use crate::{Buffer, Device, Error, Layout, Result, Texture, Uniform};

/// Something that a [`Tape`](super::Tape) can track.
///
/// | This | Has as its derivative |
/// | --- | --- |
/// | `&Buffer<T>` | A `Buffer<T>`, whose integers are zero. Any word of a `Buffer<u8>` may be a float |
/// | `(&Buffer<u8>, &Layout)` | The same, for elements of a shader's type |
/// | `&Texture` | A texture of the same shape, with 32-bit floats for channels |
/// | `&Uniform<T>` | A `T` |
/// | `&str`, the constant of that name in any shader | Its scalars in memory order, as `f64`s |
///
/// It is implemented by warpweft alone.
pub trait Differentiable {
    /// What [`Derivatives::of`] gives.
    type Derivative;

    #[doc(hidden)]
    fn subject(&self) -> Subject;

    #[doc(hidden)]
    fn derivative_in(&self, derivatives: &Derivatives<'_>) -> Result<Self::Derivative>;
}

/// A [`Differentiable`] that lies on a device: a buffer or a texture.
pub trait Stored {
    #[doc(hidden)]
    fn part(&self) -> Part;
}

#[derive(Clone)]
pub enum Subject {
    Part(Part),
    Constant(Constant),
}

#[derive(Clone)]
pub enum Constant {
    Named(String),
    /// The handle keeps the identity from being reused.
    Uniform(crate::resource::LiveUniform, warpweft_ir::Layout),
}

impl PartialEq for Constant {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Named(own), Self::Named(others)) => own == others,
            (Self::Uniform(own, _), Self::Uniform(others, _)) => own.is_same(others),
            _ => false,
        }
    }
}

/// How the bytes of a memory map to those of its shadow.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Scale {
    #[default]
    Same,
    /// Texels of a narrow format have derivatives that are `f32`s.
    Texels(Format),
}

impl Scale {
    pub fn of(format: Option<Format>) -> Self {
        let is_narrow = |format: &Format| format.bits[0] != 32 && format.encoding.value_type() == Scalar::F32;
        format.filter(is_narrow).map_or(Self::Same, Self::Texels)
    }

    pub fn apply(self, bytes: u64) -> u64 {
        match self {
            Self::Same => bytes,
            Self::Texels(format) => {
                bytes / u64::from(format.size()) * u64::from(shadow_format(format).size())
            }
        }
    }

    pub fn range(self, bytes: &Range<u64>) -> Range<u64> {
        self.apply(bytes.start)..self.apply(bytes.end)
    }
}

/// A range of a memory, and what it holds.
#[derive(Clone)]
pub struct Part {
    pub(super) resource: Resource,
    pub(super) scale: Scale,
    /// The elements of its shadow, if their type is known.
    pub(super) element: Option<warpweft_ir::Layout>,
}

impl Part {
    pub(super) fn memory(&self) -> &Arc<dyn Memory> {
        self.resource.memory()
    }

    pub(super) fn id(&self) -> MemoryId {
        MemoryId::of(self.memory())
    }

    pub(super) fn bytes(&self) -> Range<u64> {
        self.resource.offset()..self.resource.offset() + self.resource.size()
    }

    pub(super) fn is_within(&self, other: &Self) -> bool {
        let (own, others) = (self.bytes(), other.bytes());
        self.id() == other.id() && others.start <= own.start && own.end <= others.end
    }

    pub(super) fn has_integers(&self) -> bool {
        let is_mixed =
            |element: &warpweft_ir::Layout| element.leaves().iter().any(|leaf| !leaf.ty.is_float());
        self.element.as_ref().is_some_and(is_mixed)
    }

    pub(super) fn as_bytes(&self) -> Result<Buffer<u8>> {
        let (all, bytes) = (
            Buffer::of_memory(self.resource.device(), self.memory().clone()),
            self.bytes(),
        );
        all.slice(bytes.start as usize..bytes.end as usize)
    }

    /// Its floats, counted from the start of the memory.
    pub(super) fn floats(&self) -> Content {
        let floats = self
            .element
            .as_ref()
            .map_or_else(Content::untyped, Content::of_elements);
        floats.moved_by(self.resource.offset() as i64)
    }

    pub(super) fn check(&self, device: &Device) -> Result<()> {
        crate::launch::check_device(&self.resource, device, "a resource of a tape")?;
        let stride = self.element.as_ref().map_or(1, |element| element.size.max(1));
        if self
            .scale
            .apply(self.resource.size())
            .is_multiple_of(stride.into())
        {
            return Ok(());
        }
        let size = self.resource.size();
        Err(Error::argument(format!(
            "{size} bytes are not whole elements of {stride}"
        )))
    }
}

impl<T: GpuData> Stored for &Buffer<T> {
    fn part(&self) -> Part {
        let element = layout_of::<T>();
        Part {
            resource: self.resource().clone(),
            scale: Scale::Same,
            element: (element != warpweft_ir::Layout::scalar(Scalar::U8)).then_some(element),
        }
    }
}

impl Stored for (&Buffer<u8>, &Layout) {
    fn part(&self) -> Part {
        Part {
            element: Some(self.1.to_ir().clone()),
            ..self.0.part()
        }
    }
}

impl Stored for &Texture {
    fn part(&self) -> Part {
        let channel = if self.format().is_integer() {
            Scalar::U8
        } else {
            Scalar::F32
        };
        Part {
            resource: self.resource().clone(),
            scale: Scale::of(Some(self.format().to_ir())),
            element: Some(warpweft_ir::Layout::scalar(channel)),
        }
    }
}

impl<T: GpuData> Differentiable for &Buffer<T> {
    type Derivative = Buffer<T>;

    fn subject(&self) -> Subject {
        Subject::Part(self.part())
    }

    fn derivative_in(&self, derivatives: &Derivatives<'_>) -> Result<Buffer<T>> {
        check_readable::<T>()?;
        derivatives.of_part(&self.part())?.cast()
    }
}

impl Differentiable for (&Buffer<u8>, &Layout) {
    type Derivative = Buffer<u8>;

    fn subject(&self) -> Subject {
        Subject::Part(self.part())
    }

    fn derivative_in(&self, derivatives: &Derivatives<'_>) -> Result<Buffer<u8>> {
        derivatives.of_part(&self.part())
    }
}

impl Differentiable for &Texture {
    type Derivative = Texture;

    fn subject(&self) -> Subject {
        Subject::Part(self.part())
    }

    fn derivative_in(&self, derivatives: &Derivatives<'_>) -> Result<Texture> {
        let format = match self.format() {
            integers if integers.is_integer() => integers,
            floats => crate::Format::widest(Scalar::F32, floats.channels() as u8),
        };
        self.in_other_bytes(&derivatives.of_part(&self.part())?, format)
    }
}

impl<T: GpuData> Differentiable for &Uniform<T> {
    type Derivative = T;

    fn subject(&self) -> Subject {
        Subject::Constant(Constant::Uniform(self.live_at(0), layout_of::<T>()))
    }

    fn derivative_in(&self, derivatives: &Derivatives<'_>) -> Result<T> {
        check_readable::<T>()?;
        let layout = layout_of::<T>();
        let numbers = derivatives.of_constant(&Constant::Uniform(self.live_at(0), layout.clone()))?;
        let mut bytes = vec![0; layout.size as usize];
        write_floats(&layout, &mut bytes, &numbers);
        Ok(decode(&bytes)?.pop().unwrap_or_else(|| self.get()))
    }
}

impl Differentiable for &str {
    type Derivative = Vec<f64>;

    fn subject(&self) -> Subject {
        Subject::Constant(Constant::Named((*self).into()))
    }

    fn derivative_in(&self, derivatives: &Derivatives<'_>) -> Result<Vec<f64>> {
        derivatives.of_constant(&Constant::Named((*self).into()))
    }
}

/// Refuses a type whose derivatives a tag of zero would hide.
fn check_readable<T: GpuData>() -> Result<()> {
    fn hides_floats(ty: &Type, is_in_enum: bool) -> bool {
        let is_in_enum = is_in_enum || matches!(ty.kind, Kind::Enum(_));
        match &ty.kind {
            Kind::Scalar(scalar) => is_in_enum && scalar.is_float(),
            Kind::Array(element, _) => hides_floats(element, is_in_enum),
            _ => ty.fields.iter().any(|field| hides_floats(&field.ty, is_in_enum)),
        }
    }
    if hides_floats(&T::describe(), false) {
        let name = std::any::type_name::<T>();
        return Err(Error::argument(format!(
            "`{name}` has floats in an enum, so it cannot hold a derivative"
        )));
    }
    Ok(())
}

/// A value's scalars in memory order, with zeros for those that are no floats.
pub(super) fn read_floats(layout: &warpweft_ir::Layout, bytes: &[u8]) -> Vec<f64> {
    let mut numbers = Vec::new();
    layout.visit_leaves(warpweft_ir::Order::InMemory, &mut |leaf| {
        numbers.push(if leaf.ty.is_float() {
            leaf.read(bytes).as_f64()
        } else {
            0.0
        });
    });
    numbers
}

/// The reverse, which leaves the other scalars alone.
pub(super) fn write_floats(layout: &warpweft_ir::Layout, bytes: &mut [u8], numbers: &[f64]) {
    let mut numbers = numbers.iter();
    layout.visit_leaves(warpweft_ir::Order::InMemory, &mut |leaf| {
        if let Some(&number) = numbers.next().filter(|_| leaf.ty.is_float()) {
            leaf.write(bytes, warpweft_ir::Constant::from_f64(leaf.ty, number));
        }
    });
}

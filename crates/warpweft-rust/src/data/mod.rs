//! How a host type is described to a device, and how its values cross over.

mod iterators;
mod placement;
mod standard;
mod structs;
#[cfg(test)]
mod tests;
mod transfer;
mod types;
mod vectors;

pub use placement::{Footprint, Placement, Position, refuse_drop};
pub use transfer::{as_bytes, as_bytes_mut, decode, decode_into, encode, encode_into, layout_of, stride_of};
pub use types::{Field, Kind, PrivateField, Type};

/// A type that can exist in a kernel.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be used in a kernel",
    label = "not a kernel type",
    note = "kernels use numbers, `bool`, glam's types, arrays, slices, tuples, `Option`, and structs and \
            enums with `#[derive(GpuStruct)]`; they see a `Buffer<T>` as a slice `&[T]`"
)]
pub trait KernelType {
    /// The room that a value takes on a device.
    #[doc(hidden)]
    const FOOTPRINT: Footprint = Footprint::NONE;

    #[doc(hidden)]
    fn describe() -> Type;

    /// Writes the value to the start of `bytes`, which are zero and at least as many as the footprint.
    #[doc(hidden)]
    fn write_device_bytes(&self, _bytes: &mut [u8]) -> Result<(), DataError> {
        Err(DataError::new::<Self>("it cannot be copied to a device"))
    }

    /// The value, encoded to become part of a kernel.
    #[doc(hidden)]
    fn to_host_value(&self) -> Result<HostValue, DataError> {
        let mut bytes = vec![0; Self::FOOTPRINT.size];
        self.write_device_bytes(&mut bytes)?;
        Ok(HostValue {
            ty: Self::describe(),
            bytes,
        })
    }
}

/// A kernel type that is not a reference. Type parameters of callables stand for these.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be used here in a kernel",
    label = "not a kernel type, or a reference where a value is needed",
    note = "kernels use numbers, `bool`, glam's types, arrays, slices, tuples, `Option`, and structs and \
            enums with `#[derive(GpuStruct)]`"
)]
pub trait KernelValue: KernelType {
    /// Which built-in methods the type has: one of [`family`].
    #[doc(hidden)]
    type Family;
}

/// A type that can live in a buffer or a uniform, or be passed to a kernel.
///
/// It is implemented for numbers, `bool`, glam's vectors, matrices and quaternions, and arrays, tuples and
/// `Option`s of such types. Use `#[derive(GpuStruct)]` for your own structs and enums.
///
/// # Safety
///
/// Only the derive may implement this trait: its hidden items say whether a value can be treated as bytes.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be sent to a device",
    label = "not device data",
    note = "use numbers, `bool`, glam's types, arrays, tuples, `Option`, or structs and enums with \
            `#[derive(Clone, Copy, GpuStruct)]`"
)]
pub unsafe trait GpuData: KernelValue + Copy + Send + Sync + 'static {
    /// Reads a value from the start of `bytes`, which are at least as many as the footprint.
    #[doc(hidden)]
    fn read_device_bytes(bytes: &[u8]) -> Result<Self, DataError>;
}

/// A host value in its device layout.
#[derive(Clone, Debug)]
pub struct HostValue {
    pub ty: Type,
    pub bytes: Vec<u8>,
}

/// A value that cannot cross between the host and a device.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}invalid `{type_name}`: {reason}", .element.map_or(String::new(), |at| format!("element {at}: ")))]
pub struct DataError {
    /// The innermost type at fault.
    pub type_name: &'static str,
    pub reason: String,
    /// The index of the slice element that holds it.
    pub element: Option<usize>,
}

impl DataError {
    pub fn new<T: ?Sized>(reason: impl Into<String>) -> Self {
        Self {
            type_name: std::any::type_name::<T>(),
            reason: reason.into(),
            element: None,
        }
    }

    /// The error for an enum's tag that names no variant.
    pub fn bad_tag<T>(tag: u32) -> Self {
        Self::new::<T>(format!("no variant has the tag {tag}"))
    }
}

/// The groups of types that share built-in methods.
pub mod family {
    /// Holds for the family of every concrete type, and never for that of a type parameter.
    pub trait Known {}

    macro_rules! families {
        ($($name:ident)*) => {$(
            pub enum $name {}
            impl Known for $name {}
        )*};
    }

    families! {
        Bool Integer Float Half Mask IntegerVector FloatVector Matrix Quaternion
        Affine Complex Slice Optional Fallible Ordering Sequence Image Append Shaped Other
    }
}

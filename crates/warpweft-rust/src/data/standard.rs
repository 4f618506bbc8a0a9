//! The standard library's types as kernel types.

use std::cmp::Ordering;

use half::{bf16, f16};
use warpweft_ir::Scalar;

use super::{DataError, Footprint, GpuData, HostValue, KernelType, KernelValue, Placement, Type, family};

macro_rules! numbers {
    ($($family:ident: $($host:ty = $scalar:ident),*;)*) => {$($(
        impl KernelType for $host {
            const FOOTPRINT: Footprint = Footprint::of_host::<Self>(true);

            fn describe() -> Type {
                Type::scalar(Scalar::$scalar)
            }

            #[inline]
            fn write_device_bytes(&self, bytes: &mut [u8]) -> Result<(), DataError> {
                bytes[..size_of::<Self>()].copy_from_slice(&self.to_le_bytes());
                Ok(())
            }
        }

        impl KernelValue for $host {
            type Family = family::$family;
        }

        // SAFETY: a number has no padding and no invalid bit patterns.
        unsafe impl GpuData for $host {
            #[inline]
            fn read_device_bytes(bytes: &[u8]) -> Result<Self, DataError> {
                Ok(bytemuck::pod_read_unaligned(&bytes[..size_of::<Self>()]))
            }
        }
    )*)*};
}

numbers! {
    Integer: i8 = I8, u8 = U8, i16 = I16, u16 = U16, i32 = I32, u32 = U32, i64 = I64, u64 = U64;
    Float: f32 = F32, f64 = F64;
    Half: f16 = F16, bf16 = BF16;
}

/// A kernel's `usize` and `isize` have 64 bits, on any host.
macro_rules! sizes {
    ($($host:ty = $device:ty),*) => {$(
        impl KernelType for $host {
            const FOOTPRINT: Footprint = Footprint::of_host::<$device>(Self::BITS == <$device>::BITS);

            fn describe() -> Type {
                Type { name: stringify!($host), ..<$device>::describe() }
            }

            #[inline]
            fn write_device_bytes(&self, bytes: &mut [u8]) -> Result<(), DataError> {
                (*self as $device).write_device_bytes(bytes)
            }
        }

        impl KernelValue for $host {
            type Family = family::Integer;
        }

        // SAFETY: the footprint is plain only where the type is the same number as on a device.
        unsafe impl GpuData for $host {
            #[inline]
            fn read_device_bytes(bytes: &[u8]) -> Result<Self, DataError> {
                let value = <$device>::read_device_bytes(bytes)?;
                Self::try_from(value).map_err(|_| DataError::new::<Self>(format!("{value} does not fit")))
            }
        }
    )*};
}

sizes!(usize = u64, isize = i64);

impl KernelType for bool {
    const FOOTPRINT: Footprint = Footprint::of_host::<Self>(false);

    fn describe() -> Type {
        Type::scalar(Scalar::Bool)
    }

    #[inline]
    fn write_device_bytes(&self, bytes: &mut [u8]) -> Result<(), DataError> {
        u8::from(*self).write_device_bytes(bytes)
    }
}

impl KernelValue for bool {
    type Family = family::Bool;
}

// SAFETY: the footprint is not plain.
unsafe impl GpuData for bool {
    #[inline]
    fn read_device_bytes(bytes: &[u8]) -> Result<Self, DataError> {
        match bytes[0] {
            byte @ 0..=1 => Ok(byte == 1),
            byte => Err(DataError::new::<Self>(format!("{byte} is neither 0 nor 1"))),
        }
    }
}

fn write_elements<T: KernelType>(elements: &[T], bytes: &mut [u8]) -> Result<(), DataError> {
    let mut elements = elements.iter().enumerate();
    elements
        .try_for_each(|(index, element)| element.write_device_bytes(&mut bytes[index * T::FOOTPRINT.size..]))
}

impl<T: KernelType, const N: usize> KernelType for [T; N] {
    const FOOTPRINT: Footprint = Footprint {
        size: T::FOOTPRINT.size * N,
        ..T::FOOTPRINT
    };

    fn describe() -> Type {
        Type::array(T::describe(), N)
    }

    fn write_device_bytes(&self, bytes: &mut [u8]) -> Result<(), DataError> {
        write_elements(self, bytes)
    }
}

impl<T: KernelType, const N: usize> KernelValue for [T; N] {
    type Family = family::Slice;
}

// SAFETY: an array adds no padding or invalid bit patterns to those of its elements.
unsafe impl<T: GpuData, const N: usize> GpuData for [T; N] {
    fn read_device_bytes(bytes: &[u8]) -> Result<Self, DataError> {
        let elements: [_; N] =
            std::array::from_fn(|index| T::read_device_bytes(&bytes[index * T::FOOTPRINT.size..]));
        match elements.iter().find_map(|element| element.as_ref().err()) {
            Some(error) => Err(error.clone()),
            None => Ok(elements.map(|element| element.expect("no element failed"))),
        }
    }
}

impl<T: KernelType> KernelType for [T] {
    fn describe() -> Type {
        Type::slice(T::describe())
    }

    fn to_host_value(&self) -> Result<HostValue, DataError> {
        let mut bytes = vec![0; T::FOOTPRINT.size * self.len()];
        write_elements(self, &mut bytes)?;
        Ok(HostValue {
            ty: Type::array(T::describe(), self.len()),
            bytes,
        })
    }
}

impl<T: KernelType> KernelValue for [T] {
    type Family = family::Slice;
}

impl<T: KernelType + ?Sized> KernelType for &T {
    const FOOTPRINT: Footprint = T::FOOTPRINT.of_reference();

    fn describe() -> Type {
        Type::reference(T::describe())
    }

    fn to_host_value(&self) -> Result<HostValue, DataError> {
        T::to_host_value(self).map(|constant| HostValue {
            ty: Type::reference(constant.ty),
            ..constant
        })
    }
}

impl<T: KernelType + ?Sized> KernelType for &mut T {
    const FOOTPRINT: Footprint = Footprint::POINTER;

    fn describe() -> Type {
        Type::mutable_reference(T::describe())
    }
}

const fn option_placement<T: KernelType>() -> Placement<2> {
    Placement::in_order([u32::FOOTPRINT, T::FOOTPRINT])
}

impl<T: KernelType> KernelType for Option<T> {
    const FOOTPRINT: Footprint = option_placement::<T>().footprint;

    fn describe() -> Type {
        Type::option(T::describe())
    }

    fn write_device_bytes(&self, bytes: &mut [u8]) -> Result<(), DataError> {
        let Some(value) = self else { return Ok(()) };
        1_u32.write_device_bytes(bytes)?;
        value.write_device_bytes(&mut bytes[const { option_placement::<T>().offsets[1] }..])
    }
}

impl<T: KernelType> KernelValue for Option<T> {
    type Family = family::Optional;
}

// SAFETY: the footprint is not plain.
unsafe impl<T: GpuData> GpuData for Option<T> {
    fn read_device_bytes(bytes: &[u8]) -> Result<Self, DataError> {
        match u32::read_device_bytes(bytes)? {
            0 => Ok(None),
            1 => T::read_device_bytes(&bytes[const { option_placement::<T>().offsets[1] }..]).map(Some),
            tag => Err(DataError::bad_tag::<Self>(tag)),
        }
    }
}

const fn result_placement<T: KernelType, E: KernelType>() -> Placement<3> {
    Placement::in_order([u32::FOOTPRINT, T::FOOTPRINT, E::FOOTPRINT])
}

impl<T: KernelType, E: KernelType> KernelType for Result<T, E> {
    const FOOTPRINT: Footprint = result_placement::<T, E>().footprint;

    fn describe() -> Type {
        let [_, value, error] = result_placement::<T, E>().offsets;
        let variants = vec![
            ("Ok", 0, vec![("0", value, T::describe())]),
            ("Err", 1, vec![("0", error, E::describe())]),
        ];
        Type::enumeration("Result", Self::FOOTPRINT, variants)
    }

    fn write_device_bytes(&self, bytes: &mut [u8]) -> Result<(), DataError> {
        let offsets = const { result_placement::<T, E>().offsets };
        u32::from(self.is_err()).write_device_bytes(bytes)?;
        match self {
            Ok(value) => value.write_device_bytes(&mut bytes[offsets[1]..]),
            Err(error) => error.write_device_bytes(&mut bytes[offsets[2]..]),
        }
    }
}

impl<T: KernelType, E: KernelType> KernelValue for Result<T, E> {
    type Family = family::Fallible;
}

// SAFETY: the footprint is not plain.
unsafe impl<T: GpuData, E: GpuData> GpuData for Result<T, E> {
    fn read_device_bytes(bytes: &[u8]) -> Result<Self, DataError> {
        let offsets = const { result_placement::<T, E>().offsets };
        match u32::read_device_bytes(bytes)? {
            0 => T::read_device_bytes(&bytes[offsets[1]..]).map(Ok),
            1 => E::read_device_bytes(&bytes[offsets[2]..]).map(Err),
            tag => Err(DataError::bad_tag::<Self>(tag)),
        }
    }
}

impl KernelType for Ordering {
    const FOOTPRINT: Footprint = i32::FOOTPRINT;

    fn describe() -> Type {
        let variants =
            [("Less", -1), ("Equal", 0), ("Greater", 1)].map(|(name, tag)| (name, tag, Vec::new()));
        Type::enumeration("Ordering", Self::FOOTPRINT, variants.into())
    }

    fn write_device_bytes(&self, bytes: &mut [u8]) -> Result<(), DataError> {
        (*self as i32).write_device_bytes(bytes)
    }
}

impl KernelValue for Ordering {
    type Family = family::Ordering;
}

macro_rules! tuples {
    ($(($($element:ident $index:tt),*))*) => {$(
        #[allow(unused_variables, reason = "the empty tuple has no bytes")]
        impl<$($element: KernelType),*> KernelType for ($($element,)*) {
            const FOOTPRINT: Footprint = Placement::in_order([$($element::FOOTPRINT),*]).footprint;

            fn describe() -> Type {
                Type::tuple([$($element::describe()),*])
            }

            fn write_device_bytes(&self, bytes: &mut [u8]) -> Result<(), DataError> {
                let offsets = const { Placement::in_order([$($element::FOOTPRINT),*]).offsets };
                $(self.$index.write_device_bytes(&mut bytes[offsets[$index]..])?;)*
                Ok(())
            }
        }

        impl<$($element: KernelType),*> KernelValue for ($($element,)*) {
            type Family = family::Other;
        }

        // SAFETY: the footprint is not plain.
        #[allow(unused_variables, reason = "the empty tuple has no bytes")]
        unsafe impl<$($element: GpuData),*> GpuData for ($($element,)*) {
            fn read_device_bytes(bytes: &[u8]) -> Result<Self, DataError> {
                let offsets = const { Placement::in_order([$($element::FOOTPRINT),*]).offsets };
                Ok(($($element::read_device_bytes(&bytes[offsets[$index]..])?,)*))
            }
        }
    )*};
}

tuples! {
    ()
    (A 0)
    (A 0, B 1)
    (A 0, B 1, C 2)
    (A 0, B 1, C 2, D 3)
    (A 0, B 1, C 2, D 3, E 4)
    (A 0, B 1, C 2, D 3, E 4, F 5)
    (A 0, B 1, C 2, D 3, E 4, F 5, G 6)
    (A 0, B 1, C 2, D 3, E 4, F 5, G 6, H 7)
}

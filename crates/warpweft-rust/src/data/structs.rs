//! Other crates' structs with public fields, as kernel types.

use std::mem::offset_of;

use glam::*;

use super::{DataError, Footprint, GpuData, KernelType, KernelValue, Placement, Position, Type, family};

macro_rules! structs {
    ($($family:ident $name:literal: $host:ty { $($field:ident: $ty:ty),* })*) => {$(const _: () = {
        const PLACEMENT: Placement<2> = Placement::of_struct::<$host>([
            $(Position(<$ty>::FOOTPRINT, offset_of!($host, $field), size_of::<$ty>())),*
        ]);

        impl KernelType for $host {
            const FOOTPRINT: Footprint = PLACEMENT.footprint;

            fn describe() -> Type {
                let fields = vec![$((stringify!($field), offset_of!($host, $field), <$ty>::describe())),*];
                Type::structure($name, Self::FOOTPRINT, fields)
            }

            fn write_device_bytes(&self, bytes: &mut [u8]) -> Result<(), DataError> {
                $(self.$field.write_device_bytes(&mut bytes[offset_of!($host, $field)..])?;)*
                Ok(())
            }
        }

        impl KernelValue for $host {
            type Family = family::$family;
        }

        // SAFETY: the footprint is plain only if those of the fields are, and they fill the struct.
        unsafe impl GpuData for $host {
            fn read_device_bytes(bytes: &[u8]) -> Result<Self, DataError> {
                Ok(Self { $($field: <$ty>::read_device_bytes(&bytes[offset_of!($host, $field)..])?),* })
            }
        }
    };)*};
}

structs! {
    Affine "Affine2": Affine2 { matrix2: Mat2, translation: Vec2 }
    Affine "Affine3": Affine3 { matrix3: Mat3, translation: Vec3 }
    Affine "Affine3A": Affine3A { matrix3: Mat3A, translation: Vec3A }
    Affine "DAffine2": DAffine2 { matrix2: DMat2, translation: DVec2 }
    Affine "DAffine3": DAffine3 { matrix3: DMat3, translation: DVec3 }
}

#[cfg(feature = "num-complex")]
structs! {
    Complex "Complex": num_complex::Complex32 { re: f32, im: f32 }
    Complex "Complex": num_complex::Complex64 { re: f64, im: f64 }
}

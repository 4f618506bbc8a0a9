//! glam's types as kernel types.

use glam::*;
use warpweft_ir::Scalar;

use super::{DataError, Footprint, GpuData, KernelType, KernelValue, Type, family};

/// Implements the traits for a type whose scalars are those of `$array`, in order.
macro_rules! through_array {
    ($host:ty, $family:ident, $footprint:expr, $describe:expr, $array:ty, $to:expr, $from:expr) => {
        impl KernelType for $host {
            const FOOTPRINT: Footprint = $footprint;

            fn describe() -> Type {
                Type {
                    name: stringify!($host),
                    ..$describe.sized(Self::FOOTPRINT)
                }
            }

            #[inline]
            fn write_device_bytes(&self, bytes: &mut [u8]) -> Result<(), DataError> {
                <$array>::write_device_bytes(&$to(*self), bytes)
            }
        }

        impl KernelValue for $host {
            type Family = family::$family;
        }

        // SAFETY: the footprint is plain only if the type is as large as an array of its numbers. Every such
        // type of glam's is `Pod`, with those numbers in order.
        unsafe impl GpuData for $host {
            #[inline]
            fn read_device_bytes(bytes: &[u8]) -> Result<Self, DataError> {
                <$array>::read_device_bytes(bytes).map($from)
            }
        }
    };
}

macro_rules! vectors {
    ($($family:ident, $number:ty, $scalar:ident: $($host:ident $count:literal),*;)*) => {$($(
        through_array!(
            $host,
            $family,
            if <$number>::FOOTPRINT.plain {
                Footprint::of_host::<$host>(size_of::<$host>() == size_of::<[$number; $count]>())
            } else {
                <[$number; $count]>::FOOTPRINT
            },
            Type::vector(Scalar::$scalar, $count),
            [$number; $count],
            <[$number; $count]>::from,
            $host::from_array
        );
    )*)*};
}

vectors! {
    FloatVector, f32, F32: Vec2 2, Vec3 3, Vec3A 3, Vec4 4;
    FloatVector, f64, F64: DVec2 2, DVec3 3, DVec4 4;
    IntegerVector, i8, I8: I8Vec2 2, I8Vec3 3, I8Vec4 4;
    IntegerVector, u8, U8: U8Vec2 2, U8Vec3 3, U8Vec4 4;
    IntegerVector, i16, I16: I16Vec2 2, I16Vec3 3, I16Vec4 4;
    IntegerVector, u16, U16: U16Vec2 2, U16Vec3 3, U16Vec4 4;
    IntegerVector, i32, I32: IVec2 2, IVec3 3, IVec4 4;
    IntegerVector, u32, U32: UVec2 2, UVec3 3, UVec4 4;
    IntegerVector, i64, I64: I64Vec2 2, I64Vec3 3, I64Vec4 4;
    IntegerVector, u64, U64: U64Vec2 2, U64Vec3 3, U64Vec4 4;
    IntegerVector, usize, U64: USizeVec2 2, USizeVec3 3, USizeVec4 4;
    Mask, bool, Bool: BVec2 2, BVec3 3, BVec3A 3, BVec4 4, BVec4A 4;
}

macro_rules! matrices {
    ($($host:ident: $column:ty, $array:ty;)*) => {$(
        through_array!(
            $host,
            Matrix,
            Footprint::of_host::<$host>(size_of::<$host>() == size_of::<$array>()),
            Type::matrix(&<$column>::describe()),
            $array,
            |matrix: $host| matrix.to_cols_array(),
            |array| $host::from_cols_array(&array)
        );
    )*};
}

matrices! {
    Mat2: Vec2, [f32; 4];
    Mat3: Vec3, [f32; 9];
    Mat4: Vec4, [f32; 16];
    DMat2: DVec2, [f64; 4];
    DMat3: DVec3, [f64; 9];
    DMat4: DVec4, [f64; 16];
}

through_array!(
    Mat3A,
    Matrix,
    Footprint::of_host::<Mat3A>(false),
    Type::matrix(&Vec3A::describe()),
    [Vec3A; 3],
    |matrix: Mat3A| [matrix.x_axis, matrix.y_axis, matrix.z_axis],
    |[x, y, z]: [Vec3A; 3]| Mat3A::from_cols(x, y, z)
);

macro_rules! quaternions {
    ($($host:ident: $number:ty, $scalar:ident;)*) => {$(
        through_array!(
            $host,
            Quaternion,
            Footprint::of_host::<$host>(size_of::<$host>() == size_of::<[$number; 4]>()),
            Type::quaternion(Scalar::$scalar),
            [$number; 4],
            <[$number; 4]>::from,
            $host::from_array
        );
    )*};
}

quaternions! {
    Quat: f32, F32;
    DQuat: f64, F64;
}

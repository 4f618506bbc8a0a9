//! The host's functions, by type and by their number of parameters.

use std::any::type_name_of_val;

use glam::*;
use half::{bf16, f16};

use super::compare::{Case, HostFunction};
use crate::data::{KernelType, Type};

/// A case for each name on each of the types before it. `name = function` stands in for a method that takes a
/// closure or a `&mut`.
macro_rules! methods {
    ($([$($ty:ident)*] $names:tt)*) => {
        [$($(methods!(@of $ty $names),)*)*].into_iter().flat_map(|add| add()).collect::<Vec<_>>()
    };
    // rustc takes far longer over one large function than over many small ones.
    (@of $ty:ident { $($parameters:tt $($name:ident $(= $function:expr,)?)*;)* }) => {{
        fn cases() -> Vec<Case> {
            let mut cases = Vec::new();
            $($(
                let function = methods!(@function $ty $name $($function)?) as fn $parameters -> _;
                cases.push(function.case(Some(<$ty>::describe), stringify!($name)));
            )*)*
            cases
        }
        cases as fn() -> Vec<Case>
    }};
    (@function $ty:ident $name:ident) => { <$ty>::$name };
    (@function $ty:ident $name:ident $function:expr) => { ($function as fn($ty) -> _) };
}

macro_rules! describe {
    ($($ty:ident)*) => { vec![$(<$ty>::describe()),*] };
}

pub fn types() -> Vec<Type> {
    describe! {
        i8 u8 i16 u16 i32 u32 i64 u64 isize usize f16 bf16 f32 f64
        Vec2 Vec3 Vec3A Vec4 DVec2 DVec3 DVec4 Quat DQuat Mat2 Mat3 Mat3A Mat4 DMat2 DMat3 DMat4
        Affine2 Affine3 Affine3A DAffine2 DAffine3
        I8Vec2 I8Vec3 I8Vec4 U8Vec2 U8Vec3 U8Vec4 I16Vec2 I16Vec3 I16Vec4 U16Vec2 U16Vec3 U16Vec4
        IVec2 IVec3 IVec4 UVec2 UVec3 UVec4 I64Vec2 I64Vec3 I64Vec4 U64Vec2 U64Vec3 U64Vec4
        USizeVec2 USizeVec3 USizeVec4 BVec2 BVec3 BVec3A BVec4 BVec4A
    }
}

/// What `$value.write_to_slice` makes of five zeros.
macro_rules! written {
    ($value:ident) => {{
        let mut slice = [Default::default(); 5];
        $value.write_to_slice(&mut slice);
        slice
    }};
}

pub fn numbers() -> Vec<Case> {
    methods! {
        [i8 u8 i16 u16 i32 u32 i64 u64 isize usize] {
            (_) to_le_bytes to_be_bytes from_le_bytes from_be_bytes wrapping_neg count_ones count_zeros
                leading_zeros leading_ones trailing_zeros trailing_ones reverse_bits swap_bytes ilog2;
            (_, _) min max cmp partial_cmp rem_euclid div_euclid wrapping_add wrapping_sub wrapping_mul
                wrapping_div wrapping_rem wrapping_shl wrapping_shr wrapping_pow saturating_add saturating_sub
                saturating_mul checked_add checked_sub checked_mul checked_div checked_rem overflowing_add
                overflowing_sub overflowing_mul pow abs_diff midpoint rotate_left rotate_right;
            (_, _, _) clamp;
        }
        [i8 i16 i32 i64 isize] {
            (_) abs wrapping_abs unsigned_abs signum is_positive is_negative cast_unsigned;
            (_, _) wrapping_add_unsigned wrapping_sub_unsigned;
        }
        [u8 u16 u32 u64 usize] {
            (_) is_power_of_two next_power_of_two cast_signed;
            (_, _) div_ceil next_multiple_of is_multiple_of wrapping_add_signed;
        }
        [f16 bf16 f32 f64] {
            (_) signum is_nan is_finite is_infinite is_sign_negative is_sign_positive to_bits from_bits;
            (_, _) copysign min max;
            (_, _, _) clamp;
        }
        [f16 bf16] { (_) from_f32 to_f32 to_f64; }
        [f32 f64] {
            (_) abs floor ceil trunc round round_ties_even fract fract_gl sqrt cbrt recip saturate is_normal
                exp exp2 exp_m1 ln ln_1p log2 log10 sin cos sin_cos tan asin acos atan
                sinh cosh tanh asinh acosh atanh to_degrees to_radians;
            (_, _) powf powi log atan2 hypot rem_euclid div_euclid step midpoint total_cmp partial_cmp;
            (_, _, _) mul_add lerp lerp_monotonic inverse_lerp smoothstep move_towards;
            (_, _, _, _, _) remap;
        }
    }
}

pub fn vectors() -> Vec<Case> {
    [any_vectors(), casts(), float_vectors(), integer_vectors()]
        .into_iter()
        .flatten()
        .collect()
}

fn any_vectors() -> Vec<Case> {
    methods! {
        [BVec2 BVec3 BVec3A BVec4 BVec4A] { (_) from_array splat any all bitmask; (_, _) test; }
        [BVec2] { (_, _) new; }
        [BVec3 BVec3A] { (_, _, _) new; }
        [BVec4 BVec4A] { (_, _, _, _) new; }
        [
            Vec2 DVec2 I8Vec2 U8Vec2 I16Vec2 U16Vec2 IVec2 UVec2 I64Vec2 U64Vec2 USizeVec2
            Vec3 DVec3 I8Vec3 U8Vec3 I16Vec3 U16Vec3 IVec3 UVec3 I64Vec3 U64Vec3 USizeVec3 Vec3A
            Vec4 DVec4 I8Vec4 U8Vec4 I16Vec4 U16Vec4 IVec4 UVec4 I64Vec4 U64Vec4 USizeVec4
        ] {
            (_) splat from_array to_array from_slice yx min_element max_element min_position max_position
                element_sum element_product length_squared write_to_slice = |v| written!(v),;
            (_, _) with_y cmpeq cmpne cmplt cmple cmpgt cmpge min max dot dot_into_vec;
            (_, _, _) select clamp;
        }
        [Vec2 DVec2 I8Vec2 U8Vec2 I16Vec2 U16Vec2 IVec2 UVec2 I64Vec2 U64Vec2 USizeVec2] { (_, _) new extend; }
        [Vec3 DVec3 I8Vec3 U8Vec3 I16Vec3 U16Vec3 IVec3 UVec3 I64Vec3 U64Vec3 USizeVec3 Vec3A] {
            (_) truncate xyz zzxy;
            (_, _) extend cross with_zx;
            (_, _, _) new;
        }
        [Vec4 DVec4 I8Vec4 U8Vec4 I16Vec4 U16Vec4 IVec4 UVec4 I64Vec4 U64Vec4 USizeVec4] {
            (_) truncate xyz wzyx;
            (_, _) with_wxz;
            (_, _, _, _) new;
        }
        [
            Vec2 Vec3 Vec3A Vec4 DVec2 DVec3 DVec4
            I8Vec2 I8Vec3 I8Vec4 I16Vec2 I16Vec3 I16Vec4 IVec2 IVec3 IVec4 I64Vec2 I64Vec3 I64Vec4
        ] {
            (_) abs signum is_negative_mask is_negative_bitmask;
            (_, _) distance_squared div_euclid rem_euclid;
        }
        [Vec2 DVec2 I8Vec2 I16Vec2 IVec2 I64Vec2] { (_) perp; (_, _) perp_dot rotate; }
    }
}

/// The casts from each type to each of the others.
macro_rules! casts {
    ($($ty:ident $name:ident)*) => { casts!(@next [] [] $($ty $name)*) };
    (@next [$($rows:tt)*] [$($earlier:ident)*] $ty:ident $name:ident $($later_ty:ident $later:ident)*) => {
        casts!(
            @next [$($rows)* [$ty] { (_) $($earlier)* $($later)*; }] [$($earlier)* $name]
            $($later_ty $later)*
        )
    };
    (@next [$($rows:tt)*] $earlier:tt) => { methods!($($rows)*) };
}

fn casts() -> Vec<Case> {
    let all = [
        casts! {
            Vec2 as_vec2 DVec2 as_dvec2 I8Vec2 as_i8vec2 U8Vec2 as_u8vec2 I16Vec2 as_i16vec2 U16Vec2 as_u16vec2
            IVec2 as_ivec2 UVec2 as_uvec2 I64Vec2 as_i64vec2 U64Vec2 as_u64vec2 USizeVec2 as_usizevec2
        },
        casts! {
            Vec3 as_vec3 DVec3 as_dvec3 I8Vec3 as_i8vec3 U8Vec3 as_u8vec3 I16Vec3 as_i16vec3 U16Vec3 as_u16vec3
            IVec3 as_ivec3 UVec3 as_uvec3 I64Vec3 as_i64vec3 U64Vec3 as_u64vec3 USizeVec3 as_usizevec3
        },
        casts! {
            Vec4 as_vec4 DVec4 as_dvec4 I8Vec4 as_i8vec4 U8Vec4 as_u8vec4 I16Vec4 as_i16vec4 U16Vec4 as_u16vec4
            IVec4 as_ivec4 UVec4 as_uvec4 I64Vec4 as_i64vec4 U64Vec4 as_u64vec4 USizeVec4 as_usizevec4
        },
        methods! {
            [Vec3] { (_) to_vec3a; }
            [Vec3A] {
                (_) to_vec3 as_dvec3 as_i8vec3 as_u8vec3 as_i16vec3 as_u16vec3 as_ivec3 as_uvec3 as_i64vec3
                    as_u64vec3 as_usizevec3;
            }
            [DVec3 I8Vec3 U8Vec3 I16Vec3 U16Vec3 IVec3 UVec3 I64Vec3 U64Vec3 USizeVec3] { (_) as_vec3a; }
        },
    ];
    all.into_iter().flatten().collect()
}

fn float_vectors() -> Vec<Case> {
    methods! {
        [Vec2 Vec3 Vec3A Vec4 DVec2 DVec3 DVec4] {
            (_) floor ceil trunc round fract fract_gl sqrt recip exp exp2 ln log2 sin cos sin_cos saturate
                is_nan is_finite is_nan_mask is_finite_mask length length_recip normalize is_normalized
                try_normalize normalize_or_zero normalize_and_length map = |v| v.map(|x| -x),;
            (_, _) powf step copysign distance midpoint normalize_or project_onto reject_from
                project_onto_normalized reject_from_normalized clamp_length_min clamp_length_max reflect;
            (_, _, _) mul_add lerp lerp_monotonic smoothstep abs_diff_eq move_towards clamp_length refract;
        }
        [Vec2 DVec2] { (_) from_angle to_angle; (_, _) angle_to rotate_angle; }
        [Vec3 Vec3A DVec3] {
            (_) to_homogeneous from_homogeneous any_orthogonal_vector any_orthonormal_vector
                any_orthonormal_pair;
            (_, _) angle_between rotate_x rotate_y rotate_z;
            (_, _, _) angle_to;
        }
    }
}

fn integer_vectors() -> Vec<Case> {
    methods! {
        [
            I8Vec2 I8Vec3 I8Vec4 I16Vec2 I16Vec3 I16Vec4 IVec2 IVec3 IVec4 I64Vec2 I64Vec3 I64Vec4
            U8Vec2 U8Vec3 U8Vec4 U16Vec2 U16Vec3 U16Vec4 UVec2 UVec3 UVec4 U64Vec2 U64Vec3 U64Vec4
            USizeVec2 USizeVec3 USizeVec4
        ] {
            (_) map = |v| v.map(|x| !x),;
            (_, _) wrapping_add wrapping_sub wrapping_mul wrapping_div saturating_add saturating_sub
                saturating_mul checked_add checked_sub checked_mul checked_div manhattan_distance
                chebyshev_distance;
        }
        [I8Vec2 I8Vec3 I8Vec4 I16Vec2 I16Vec3 I16Vec4 IVec2 IVec3 IVec4 I64Vec2 I64Vec3 I64Vec4] {
            (_, _) wrapping_add_unsigned wrapping_sub_unsigned;
        }
        [U8Vec2 U8Vec3 U8Vec4 U16Vec2 U16Vec3 U16Vec4 UVec2 UVec3 UVec4 U64Vec2 U64Vec3 U64Vec4] {
            (_, _) wrapping_add_signed;
        }
    }
}

pub fn transforms() -> Vec<Case> {
    methods! {
        [Mat2 Mat3 Mat3A Mat4 DMat2 DMat3 DMat4] {
            (_) from_cols_array from_cols_array_2d to_cols_array to_cols_array_2d from_rows_array to_rows_array
                from_diagonal diagonal transpose determinant inverse try_inverse inverse_or_zero abs is_nan
                is_finite;
            (_, _) col row mul_scalar div_scalar mul_diagonal_scale;
            (_, _, _) abs_diff_eq;
        }
        [Mat2 DMat2] {
            (_) from_angle from_mat3;
            (_, _) from_cols from_rows from_scale_angle mul_vec2 transpose_mul_vec2 mul_mat2 add_mat2 sub_mat2;
        }
        [Mat3 Mat3A DMat3] {
            (_) from_angle from_mat2 from_mat4;
            (_, _) mul_vec3 transpose_mul_vec3 mul_mat3 add_mat3 sub_mat3 transform_point2 transform_vector2;
            (_, _, _) from_cols from_rows from_scale_angle_translation;
        }
        [Mat4 DMat4] {
            (_) from_mat3;
            (_, _) mul_vec4 transpose_mul_vec4 mul_mat4 add_mat4 sub_mat4 from_mat3_translation
                from_rotation_translation transform_point3 transform_vector3 project_point3;
            (_, _, _) from_scale_rotation_translation;
            (_, _, _, _) from_cols from_rows;
        }
        [Mat3 Mat3A Mat4 DMat3 DMat4 Affine3 Affine3A DAffine3] { (_) from_scale from_translation from_quat; }
        [Mat3 Mat3A Mat4 DMat3 DMat4 Quat DQuat Affine3 Affine3A DAffine3] {
            (_) from_rotation_x from_rotation_y from_rotation_z;
            (_, _) from_axis_angle;
        }
        [Quat DQuat] {
            (_) from_array from_vec4 from_slice to_array xyz from_scaled_axis conjugate inverse length
                length_squared length_recip normalize is_normalized is_nan is_finite
                write_to_slice = |q| written!(q),;
            (_) from_mat3 from_mat4;
            (_, _) from_rotation_arc from_rotation_arc_colinear dot mul_quat mul_vec3 angle_between;
            (_, _, _) lerp slerp abs_diff_eq;
            (_, _, _, _) from_xyzw;
        }
        [Affine2 Affine3 Affine3A DAffine2 DAffine3] {
            (_) from_cols_array from_cols_array_2d to_cols_array to_cols_array_2d from_mat3 inverse is_finite is_nan;
            (_, _, _) abs_diff_eq;
        }
        [Affine2 DAffine2] {
            (_) from_mat2 from_angle from_scale from_translation;
            (_, _) from_mat2_translation from_angle_translation transform_point2 transform_vector2;
            (_, _, _) from_cols from_scale_angle_translation;
        }
        [Affine3 Affine3A DAffine3] {
            (_) from_mat4;
            (_, _) from_mat3_translation from_rotation_translation transform_point3 transform_vector3;
            (_, _, _) from_scale_rotation_translation;
            (_, _, _, _) from_cols;
        }
        [Affine3A] { (_, _) transform_point3a transform_vector3a; }
        [Mat2] { (_) as_dmat2; }
        [Mat2 Mat4 Quat Affine2] { (_) from_mat3a; }
        [Mat3 Mat3A] { (_) as_dmat3; (_, _) mul_vec3a; }
        [Mat4] { (_) as_dmat4; (_, _) transform_point3a transform_vector3a project_point3a; }
        [Quat] { (_) as_dquat; (_, _) mul_vec3a; }
        [DMat2] { (_) as_mat2; }
        [DMat3] { (_) as_mat3; }
        [DMat4] { (_) as_mat4; }
        [DQuat] { (_) as_quat; }
    }
}

/// A case for each operator between the `$left` and `$right` of each pair. It has the name of its trait.
macro_rules! operators {
    ($operators:tt: $($left:ty, $right:ty;)*) => {
        [$(operators!(@of $operators $left, $right)),*].into_iter().flatten().collect::<Vec<_>>()
    };
    (@of [$($operator:ident $method:ident)*] $left:ty, $right:ty) => {
        [$(
            (<$left as std::ops::$operator<$right>>::$method as fn(_, _) -> _)
                .case(Some(<$left>::describe), stringify!($operator))
        ),*]
    };
}

pub fn operators() -> Vec<Case> {
    macro_rules! of_vectors {
        ($operators:tt: $($number:ty: $($vector:ty),*;)*) => {
            operators!($operators: $($($vector, $vector; $vector, $number; $number, $vector;)*)*)
        };
    }
    let all = [
        of_vectors!([Add add Sub sub Mul mul Div div Rem rem]:
            f32: Vec2, Vec3, Vec3A, Vec4; f64: DVec2, DVec3, DVec4;
            i8: I8Vec2; u8: U8Vec3; i16: I16Vec4; u16: U16Vec2; i32: IVec3; u32: UVec4; i64: I64Vec2;
            u64: U64Vec3; usize: USizeVec4;
        ),
        operators!([BitAnd bitand BitOr bitor BitXor bitxor]: IVec3, IVec3; U8Vec4, u8; BVec3A, BVec3A;),
        operators!([Shl shl Shr shr]: IVec3, UVec3; U8Vec4, IVec4; I64Vec2, u8; U16Vec3, i64;),
        operators!([Add add Sub sub Mul mul]:
            Mat2, Mat2; Mat3, Mat3; Mat4, Mat4; DMat2, DMat2; DMat3, DMat3; DMat4, DMat4;
        ),
        operators!([Add add Sub sub]: Quat, Quat; DQuat, DQuat;),
        operators!([Mul mul Div div]:
            Mat2, f32; Mat3, f32; Mat4, f32; f32, Mat2; f32, Mat3; f32, Mat4; DMat3, f64; f64, DMat4;
            Quat, f32; DQuat, f64;
        ),
        operators!([Mul mul]:
            Mat2, Vec2; Mat3, Vec3; Mat3, Vec3A; Mat4, Vec4; DMat2, DVec2; DMat3, DVec3; DMat4, DVec4;
            Mat3A, Vec3; Mat3A, Vec3A; Mat3A, Mat3A; Affine2, Affine2; Affine3A, Affine3A; DAffine3, DAffine3;
            Affine2, Mat3; Mat3A, Affine2; Affine3A, Mat4; Mat4, Affine3A;
            Quat, Vec3; Quat, Vec3A; DQuat, DVec3;
        ),
    ];
    all.into_iter().flatten().collect()
}

macro_rules! functions {
    ($($parameters:tt $($name:ident)*;)*) => {
        vec![$($(($name as fn $parameters -> _).case(None, type_name_of_val(&$name)),)*)*]
    };
}

pub fn constructors() -> Vec<Case> {
    functions! {
        (_, _) vec2 dvec2 i8vec2 u8vec2 i16vec2 u16vec2 ivec2 uvec2 i64vec2 u64vec2 usizevec2 bvec2 mat2 dmat2;
        (_, _, _) vec3 dvec3 i8vec3 u8vec3 i16vec3 u16vec3 ivec3 uvec3 i64vec3 u64vec3 usizevec3 bvec3
            mat3 mat3a dmat3 vec3a bvec3a;
        (_, _, _, _) vec4 dvec4 i8vec4 u8vec4 i16vec4 u16vec4 ivec4 uvec4 i64vec4 u64vec4 usizevec4 bvec4 mat4
            dmat4 bvec4a quat dquat;
    }
}

//! Vectors and masks.

use warpweft::glam::{BVec3A, BVec4A, DVec2, DVec3, U8Vec4, Vec3A, bvec3, dvec2, u8vec4, vec3a};
use warpweft::prelude::*;

use super::{EXACT, NEAR, TAME, awkward, compare, vectors};

macro_rules! float_vectors {
    ($($test:ident: $ty:ident $number:ident $count:literal;)*) => {$(
        #[test]
        fn $test() {
            compare!(vectors::<$number, $ty, $count>(&awkward!($number)), EXACT, |a, b, c|
                (a + b, a - b, a * b, a / b, -a, a * c.x, c.x / a, a - 1.0);
                (a == b, a != b, a.cmpeq(b), a.cmpne(b), a.cmplt(b), a.cmple(b), a.cmpgt(b), a.cmpge(b));
                (a.min(b), a.max(b), a.clamp(b, c), $ty::select(a.cmplt(c), a, b), a.saturate(), a.step(b));
                (a.abs(), a.signum(), a.copysign(b), a.sqrt(), a.recip(), a.mul_add(b, c), a.sign());
                (a.is_nan(), a.is_finite(), a.is_nan_mask(), a.is_finite_mask(), a.is_negative_bitmask());
                (a.to_array(), $ty::from_array(b.into()), $ty::splat(c.y), a.yx(), a.yxyx(), a.with_y(b.x));
                (a.min_position(), a.max_position(), a[b.min_position()], $ty::from_slice(&[c.x; 4]));
            );
            // Kernels round as glam does on x86. Its NEON code adds in another order, and fuses.
            let (inputs, tolerance) = match cfg!(target_arch = "aarch64") && align_of::<$ty>() == 16 {
                true => (vectors::<$number, $ty, $count>(&TAME.map($number::from)), NEAR),
                false => (vectors::<$number, $ty, $count>(&awkward!($number)), EXACT),
            };
            compare!(inputs, tolerance, |a, b, c|
                (a.dot(b), a.dot_into_vec(b), a.length(), a.length_squared(), a.length_recip());
                (a.distance(b), a.distance_squared(b), a.normalize());
                (a.is_normalized(), a.abs_diff_eq(b, c.x));
                (a.try_normalize(), a.normalize_or(b), a.normalize_or_zero(), a.normalize_and_length());
                (a.lerp(b, c.x), a.lerp_monotonic(b, c.x), a.midpoint(b));
                (a.move_towards(b, c.x), a.smoothstep(b, c));
                (a.clamp_length(0.5, 2.0), a.clamp_length_min(2.0), a.clamp_length_max(2.0));
                (a.project_onto(b), a.reject_from(b));
                (a.project_onto_normalized(b), a.reject_from_normalized(b));
                (a.reflect(b), a.refract(b, c.x), a.div_euclid(b), a.rem_euclid(b), a.face_forward(b, c));
            );
            compare!(vectors::<$number, $ty, $count>(&TAME.map($number::from)), NEAR, |a, b, c|
                (a % b, a % c.x, c.x % a);
                (a.floor(), a.ceil(), a.trunc(), a.round(), a.fract(), a.fract_gl(), a.modulo(b));
                (a.min_element(), a.max_element(), a.element_sum());
                (a.element_product(), a.is_negative_mask());
                (a.sin(), a.cos(), a.sin_cos(), a.exp(), a.exp2(), a.ln(), a.log2(), a.abs().powf(c.x));
                (a.map($number::tan), a.abs().powers(b), a.angles(b), a.mix(b, c), a.inverse_sqrt());
            );
        }
    )*};
}

float_vectors! {
    vectors_of_two: Vec2 f32 2;
    vectors_of_three: Vec3 f32 3;
    aligned_vectors_of_three: Vec3A f32 3;
    vectors_of_four: Vec4 f32 4;
    vectors_of_doubles: DVec3 f64 3;
}

#[test]
fn geometry() {
    compare!(vectors::<f32, Vec3, 3>(&TAME), NEAR, |a, b, c|
        (a.cross(b), a.extend(c.x), a.truncate(), a.to_homogeneous(), Vec3::from_homogeneous(a.extend(c.x)));
        (a.rotate_x(c.x), a.rotate_y(c.x), a.rotate_z(c.x));
        (a.angle_between(b + 9.0), a.angle_to(b + 9.0, Vec3::Z));
        (a.any_orthogonal_vector(), a.normalize().any_orthonormal_vector());
        a.normalize().any_orthonormal_pair();
        (a.with_zx(b.xy()), Vec3::new(a.z, b.y, c.x));
        (Vec4::from((a.xy(), b.xy())), (a.to_vec3a() * Vec3A::from(b)).to_vec3());
        (a.as_ivec3(), a.as_uvec3(), a.as_u8vec3(), a.as_i16vec3(), a.as_usizevec3());
    );
    compare!(vectors::<f32, Vec2, 2>(&TAME), NEAR, |a, b, c|
        (a.perp(), a.perp_dot(b), a.rotate(b), a.rotate_angle(c.x));
        (Vec2::from_angle(c.x), a.to_angle(), a.angle_to(b + 9.0));
    );
}

#[test]
fn integer_vectors_and_masks() {
    compare!(vectors::<i32, IVec3, 3>(&[3, -7, 1, 12, -2, 5, -40]), EXACT, |a, b, c|
        (a + b, a - b, a * b, a / b, a % b, -a, 2 * a, a % c.x);
        (a & b, a | b, a ^ b, !a, a << 3_u32, a >> (b & 3), a == b);
        (a.abs(), a.signum(), a.min(b), a.max(b));
        (a.clamp(b.min(c), b.max(c)), a.div_euclid(b), a.rem_euclid(b));
        (a.dot(b), a.cross(b), a.length_squared());
        (a.distance_squared(b), a.manhattan_distance(b), a.chebyshev_distance(b));
        (a.min_element(), a.max_element(), a.min_position());
        (a.element_sum(), a.element_product(), a.is_negative_bitmask());
        (a.as_vec3(), a.as_uvec3(), a.zx().perp(), ivec4(a.x, b.y, c.z, 1).wzy());
        (a.cmplt(b) & a.cmpgt(c), a.cmple(b) | !a.cmpge(c), a.cmpeq(b) ^ BVec3::new(true, false, true));
        (a.cmplt(b).any(), a.cmplt(b).all(), a.cmplt(b).bitmask(), a.cmplt(b).test(c.max_position()));
    );
    compare!(vectors::<u8, U8Vec4, 4>(&[1, 2, 100, 255, 17]), EXACT, |a, b, _|
        (a.wrapping_add(b), a.wrapping_sub(b), a.wrapping_mul(b), a.wrapping_div(b));
        (a.saturating_add(b), a.saturating_sub(b), a.saturating_mul(b));
        (a.checked_add(b), a.checked_sub(b), a.checked_mul(b), a.checked_div(b));
    );
}

#[test]
fn vectors_are_cast_as_their_components_are() {
    let values = [
        0.0,
        -0.0,
        1.9,
        -1.9,
        200.5,
        -40_000.0,
        3e9,
        f32::MAX,
        f32::NEG_INFINITY,
        f32::NAN,
    ];
    let inputs = Vec::from_iter(
        vectors::<f32, Vec4, 4>(&values)
            .into_iter()
            .step_by(10)
            .map(|(a, ..)| a),
    );
    // Only these reach a device that need not keep the others.
    let inputs = [
        inputs,
        vec![
            vec4(1.9, -1.9, 200.5, -40_000.0),
            vec4(3e9, 0.0, -200.5, 70_000.0),
        ],
    ]
    .concat();
    compare!(inputs, EXACT, |a|
        (a.as_i8vec4(), a.as_u8vec4(), a.as_i16vec4(), a.as_u16vec4());
        (a.as_ivec4(), a.as_uvec4(), a.as_usizevec4());
        (a.xyz().as_i8vec3(), a.xyz().as_u8vec3(), a.xyz().as_i16vec3(), a.xyz().as_u16vec3());
        (a.xyz().as_ivec3(), a.xyz().as_uvec3(), a.xyz().as_usizevec3());
        (a.zw().as_i8vec2(), a.zw().as_u8vec2(), a.zw().as_i16vec2(), a.zw().as_u16vec2());
        (a.zw().as_ivec2(), a.zw().as_uvec2(), a.zw().as_usizevec2());
    );
    compare!(inputs, EXACT, |a|
        (a.as_dvec4(), a.xyz().as_dvec3(), a.zw().as_dvec2(), (a.as_dvec4() / 3.0).as_vec4());
    );
    compare!(inputs, EXACT, |a|
        (a.as_i64vec4(), a.xyz().as_i64vec3(), a.zw().as_i64vec2());
        (a.as_u64vec4(), a.xyz().as_u64vec3(), a.zw().as_u64vec2());
    );
    compare!([ivec4(0, -1, i32::MIN, i32::MAX), ivec4(200, -129, 40_000, 16_777_217)], EXACT, |a|
        (a.as_vec4(), a.xyz().as_vec3(), a.xyz().as_vec3a(), a.zw().as_vec2(), a.as_uvec4().as_vec4());
        (a.as_i8vec4(), a.as_u8vec4(), a.as_i16vec4(), a.as_u16vec4(), a.as_uvec4());
        (a.as_i8vec4().as_uvec4(), a.as_u16vec4().as_ivec4(), IVec4::from(a.as_i16vec4()));
    );
}

#[test]
fn vectors_and_masks_are_made_and_converted() {
    compare!(vectors::<f32, Vec4, 4>(&TAME), EXACT, |a, b, _|
        (vec2(a.x, b.y), vec3a(a.x, b.y, a.z), uvec3(a.x as u32, 2, 3), u8vec4(a.y as u8, 2, 3, 4));
        (bvec3(a.x < b.x, true, false), BVec2::splat(a.x < b.x), BVec3A::from_array([a.y < b.y, false, true]));
        (<[f32; 4]>::from(a), <(f32, f32, f32)>::from(a.xyz()), Vec4::from((a.x, b.xyz())));
        (Vec4::from(a.cmplt(b)), IVec2::from(a.xy().cmplt(b.xy())), BVec4A::from([a.x < b.x; 4]));
        (<[bool; 4]>::from(a.cmplt(b)), <[u32; 4]>::from(a.cmplt(b)), <[u32; 2]>::from(a.xy().cmplt(b.xy())));
        {
            let mut numbers = [9.0; 5];
            a.xyz().write_to_slice(&mut numbers[1..]);
            numbers
        };
    );
    compare!([dvec2(0.1, -1e10)], EXACT, |a| (dvec2(a.y, a.x), DVec2::from(a.as_vec2())););
}

#[test]
fn vectors_of_mixed_signs() {
    compare!(vectors::<i32, IVec2, 2>(&[0, -1, 7, i32::MIN, i32::MAX]), EXACT, |a, b, _|
        (a.wrapping_add_unsigned(b.as_uvec2()), a.wrapping_sub_unsigned(b.as_uvec2()));
        (a.as_uvec2().wrapping_add_signed(b), a.as_uvec2().cmplt(b.as_uvec2()), a.as_uvec2() >> (b & 31));
        ((a >> 20_u8).rotate(b >> 20_u8), (a >> 20_u8).perp_dot(b >> 20_u8), a.is_negative_mask());
    );
}

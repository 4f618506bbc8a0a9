//! Every operator and built-in method, against the host's own result.

use std::fmt::Debug;

use warpweft::glam::{DVec3, U8Vec4, Vec3A};
use warpweft::half::f16;
use warpweft::math::{Mat2x3, Mat3x2, Matrix};
use warpweft::prelude::*;
use warpweft::{Error, GpuData, Kernel};

use crate::harness::each_device;

/// How far a number may be from the host's: a fraction of it, or of `floor` if that is larger.
#[derive(Clone, Copy)]
struct Tolerance {
    fraction: f64,
    floor: f64,
}

/// Equal bits, except those of a NaN.
const EXACT: Tolerance = Tolerance {
    fraction: 0.0,
    floor: 0.0,
};
/// For functions that the host's library rounds differently.
const CLOSE: Tolerance = Tolerance {
    fraction: 2e-6,
    floor: 1e-37,
};
/// For formulas whose operations glam orders differently, or that depend on such functions.
const NEAR: Tolerance = Tolerance {
    fraction: 2e-5,
    floor: 1.0,
};
/// What the graphics APIs promise of sines and cosines.
const INEXACT: Tolerance = Tolerance {
    fraction: 1e-3,
    floor: 1.0,
};

/// Results nested as `((((), a), b), c)`.
trait Results: GpuData {
    fn texts(&self) -> Vec<String>;
}

impl Results for () {
    fn texts(&self) -> Vec<String> {
        Vec::new()
    }
}

impl<Earlier: Results, Last: GpuData + Debug> Results for (Earlier, Last) {
    fn texts(&self) -> Vec<String> {
        [self.0.texts(), vec![format!("{:?}", self.1)]].concat()
    }
}

/// Evaluates expressions of the variables for each of `inputs`, on the host and in one kernel.
macro_rules! compare {
    ($inputs:expr, $tolerance:expr, |$($variable:pat_param),*| $($expression:expr;)*) => {
        compare!(@nest () [$($expression;)*] $inputs, $tolerance, ($($variable),*),
            [$(stringify!($expression)),*])
    };
    (@nest $nested:tt [$next:expr; $($rest:expr;)*] $($others:tt)*) => {
        compare!(@nest ($nested, $next) [$($rest;)*] $($others)*)
    };
    (@nest $nested:tt [] $inputs:expr, $tolerance:expr, $variables:pat, $names:expr) => {
        compare(&$inputs, $tolerance, &$names, |$variables| $nested, |inputs, outputs| {
            kernel_closure!(|id: usize| {
                let $variables = inputs[id];
                outputs[id] = $nested;
            })
        })
    };
}

#[track_caller]
fn compare<I: GpuData + Debug, O: Results>(
    inputs: &[I],
    tolerance: Tolerance,
    names: &[&str],
    host: fn(I) -> O,
    kernel: fn(&Buffer<I>, &Buffer<O>) -> Kernel,
) {
    each_device(|device| {
        let outputs = match super::run(device, inputs, kernel) {
            // Not every graphics API has 64-bit numbers.
            Err(Error::Unsupported(_)) if !device.info().is_exact => return Ok(()),
            outputs => outputs?,
        };
        let mut faults = Vec::new();
        for (&input, output) in inputs.iter().zip(outputs) {
            let (expected, found) = (host(input).texts(), output.texts());
            faults.extend(differences(
                device,
                &format!("{input:?}"),
                tolerance,
                names,
                &expected,
                &found,
            ));
        }
        faults.sort_by_key(|fault| fault.0);
        faults.dedup_by_key(|fault| fault.0);
        assert!(faults.is_empty(), "on {device}: {faults:#?}");
        Ok(())
    });
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(['(', ')', '[', ']', ',', ' '])
}

fn float(word: &str) -> Option<f64> {
    word.parse().ok().filter(|_| word.parse::<i128>().is_err())
}

/// Whether the text has a float that the graphics APIs need not keep: -0, NaN, or one near the ends.
fn is_awkward(text: &str) -> bool {
    words(text)
        .filter_map(float)
        .any(|number| number.to_bits() != 0 && !(1e-18..1e18).contains(&number.abs()))
}

fn differences<'a>(
    device: &Device,
    input: &str,
    mut tolerance: Tolerance,
    names: &[&'a str],
    expected: &[String],
    found: &[String],
) -> Vec<(&'a str, String)> {
    let is_exact = device.info().is_exact;
    if !is_exact {
        tolerance = INEXACT;
    }
    let is_near = |(expected, found): (&str, &str)| match (float(expected), float(found)) {
        _ if expected == found => true,
        (Some(expected), Some(found)) if expected.is_finite() => {
            (expected - found).abs() < tolerance.fraction * expected.abs().max(tolerance.floor)
        }
        _ => false,
    };
    let differs = |(_, (expected, found)): &(_, (&String, &String))| {
        (is_exact || !(is_awkward(input) || is_awkward(expected)))
            && !words(expected).zip(words(found)).all(is_near)
    };
    let all = names.iter().zip(expected.iter().zip(found)).filter(differs);
    all.map(|(name, (expected, found))| (*name, format!("for {input}: {found}, not {expected}")))
        .collect()
}

/// Every pair of `values`, each with a third.
fn triples<T: Copy>(values: &[T]) -> Vec<(T, T, T)> {
    let count = values.len();
    let triple = |index: usize| {
        (
            values[index / count],
            values[index % count],
            values[(index * 5 + index / count) % count],
        )
    };
    (0..count * count).map(triple).collect()
}

/// Triples of vectors, whose components go through `values` at different rates.
fn vectors<T: Copy, V: Copy + From<[T; N]>, const N: usize>(values: &[T]) -> Vec<(V, V, V)> {
    let vector = |index| {
        V::from(std::array::from_fn(|axis| {
            values[(index * (axis + 1) + axis) % values.len()]
        }))
    };
    triples(&Vec::from_iter((0..values.len()).map(vector)))
}

const TAME: [f32; 7] = [0.75, -1.5, 2.0, 0.25, -0.5, 3.5, 1.25];

macro_rules! awkward {
    ($ty:ident) => {
        [
            0.0,
            -0.0,
            1.0,
            -1.0,
            0.5,
            -2.5,
            0.499_999_97,
            7.25,
            -40.0,
            1e-40,
            $ty::MAX,
            $ty::INFINITY,
            $ty::NAN,
        ]
    };
}

macro_rules! integers {
    ($($ty:ident)*) => {$(
        #[test]
        fn $ty() {
            let values =
                [0, 1, 2, 7, 100, (0 as $ty).wrapping_sub(1), (0 as $ty).wrapping_sub(7), $ty::MIN, $ty::MAX];
            compare!(triples(&values), EXACT, |a, b, c|
                (a == b, a != b, a < b, a <= b, a > b, a >= b);
                (a & b, a | b, a ^ b, !a, a << (b & 7), a >> (b & 7));
                (a.checked_add(b).map(|_| a + b), a.checked_sub(b).map(|_| a - b));
                a.checked_mul(b).map(|_| a * b);
                a.checked_div(b).map(|quotient| (quotient, a / b, a % b, a.div_euclid(b), a.rem_euclid(b)));
                a.checked_rem(b).map(|remainder| (remainder, a.wrapping_div(b), a.wrapping_rem(b)));
                (a.wrapping_add(b), a.wrapping_sub(b), a.wrapping_mul(b));
                (a.wrapping_neg(), a.wrapping_pow(b as u32));
                (a.wrapping_shl(b as u32), a.wrapping_shr(b as u32));
                (a.rotate_left(b as u32), a.rotate_right(b as u32));
                (a.saturating_add(b), a.saturating_sub(b), a.saturating_mul(b), (a & 3).pow(3));
                (a.overflowing_add(b), a.overflowing_sub(b), a.overflowing_mul(b));
                (a.min(b), a.max(b), a.clamp(b.min(c), std::cmp::max(b, c)), a.abs_diff(b), a.midpoint(b));
                (a.count_ones(), a.count_zeros(), a.leading_zeros());
                (a.leading_ones(), a.trailing_zeros(), a.trailing_ones());
                (a.to_le_bytes(), a.to_be_bytes(), a.cmp(&b) as i32);
                ($ty::from_le_bytes(a.to_be_bytes()), $ty::from_be_bytes(a.to_be_bytes()));
                (a.reverse_bits(), a.swap_bytes(), (a > 0).then(|| a.ilog2()));
                (a as i16, a as u16, a as f32, (a as i16) as i32);
            );
        }
    )*};
}

mod integer {
    use super::*;

    integers!(i8 u16 i32 u32 i64 u64);
}

#[test]
fn signed_and_unsigned_integers() {
    compare!(triples(&[0, 1, -1, 6, -7, 64, i32::MIN, i32::MAX]), EXACT, |a, b, _|
        (a.signum(), a.is_positive(), a.is_negative(), a.wrapping_abs(), a.unsigned_abs(), a.cast_unsigned());
        (a > i32::MIN).then(|| (-a, a.abs()));
        (a.wrapping_add_unsigned(b as u32), a.wrapping_sub_unsigned(b as u32));
        (a as u32).wrapping_add_signed(b);
    );
    compare!(triples(&[0, 1, 2, 6, 7, 64, 65, u32::MAX]), EXACT, |a, b, _|
        (a.is_power_of_two(), (a / 2).next_power_of_two(), a.is_multiple_of(b), a.cast_signed());
        (b > 0).then(|| (a.div_ceil(b), (a / 2).next_multiple_of(b)));
    );
    compare!(triples(&[false, true]), EXACT, |a, b, _|
        (a & b, a | b, a ^ b, !a, a == b, a != b, a as u32, f32::from(a));
    );
}

#[test]
fn overflow_and_division_by_zero_are_defined() {
    each_device(|device| {
        let (inputs, outputs) = (
            device.buffer(&[i32::MAX, i32::MIN, 0, -1, 33])?,
            device.buffer_zeroed(1)?,
        );
        let kernel = kernel_closure!(|_: u32| {
            let (most, least, zero, minus_one) = (inputs[0], inputs[1], inputs[2], inputs[3]);
            outputs[0] = [
                most + 1,
                least - 1,
                most * 2,
                -least,
                least / minus_one,
                5 / zero,
                5 % zero,
                1 << inputs[4],
            ];
        });
        kernel.launch(device, 1)?;
        assert_eq!(
            outputs.to_vec()?,
            [[i32::MIN, i32::MAX, -2, i32::MIN, i32::MIN, -1, -1, 2]]
        );
        Ok(())
    });
}

macro_rules! floats {
    ($($ty:ident)*) => {$(
        #[test]
        fn $ty() {
            compare!(triples(&awkward!($ty)), EXACT, |a, b, c|
                (a + b, a - b, a * b, a / b, a % b, -a, a * b + c, a.mul_add(b, c));
                (a == b, a != b, a < b, a <= b, a > b, a >= b);
                (a.floor(), a.ceil(), a.trunc(), a.round(), a.round_ties_even(), a.fract(), a.fract_gl());
                (a.abs(), a.signum(), a.copysign(b), a.sqrt(), a.recip(), a.to_degrees(), a.to_radians());
                // The host may give either zero as the lesser.
                (a.min(b) + 0.0, a.max(b) + 0.0, (b <= c).then(|| a.clamp(b, c)));
                (a.saturate(), a.midpoint(b));
                (a.rem_euclid(b), a.div_euclid(b), a.powi(3), a.powi(-2));
                (a.is_nan(), a.is_finite(), a.is_infinite());
                (a.is_normal(), a.is_sign_negative(), a.is_sign_positive());
                (a.to_bits(), $ty::from_bits(a.to_bits() ^ 1));
                (a.total_cmp(&b) as i32, a.partial_cmp(&b).map(|order| order as i32));
                (a as i32, a as u32, a as u8, a as i16, a as f32);
                (a.lerp(b, c), a.lerp_monotonic(b, c), $ty::inverse_lerp(a, b, c), a.remap(b, c, 1.0, 3.0));
                (a.step(b), (b < c).then(|| a.smoothstep(b, c)), a.move_towards(b, c));
                (a.sign(), a.modulo(b), a.inverse_sqrt(), a.mix(b, c), a.face_forward(b, c));
            );
            compare!(triples(&awkward!($ty)), CLOSE, |a, b, _|
                a.sin(); a.cos(); a.tan(); a.sin_cos(); a.asin(); a.acos(); a.atan(); a.atan2(b);
                a.sinh(); a.cosh(); a.tanh(); (a / 4.0).asinh(); (a / 4.0).acosh(); a.atanh();
                a.exp(); a.exp2(); a.exp_m1(); a.ln(); a.log2(); a.log10(); a.ln_1p(); a.log(b);
                a.powf(b); a.powi(b as i8 as i32 % 9); a.cbrt(); a.hypot(b);
            );
        }
    )*};
}

mod float {
    use super::*;

    floats!(f32 f64);
}

#[test]
fn halves() {
    let values = [0.0, -0.0, 1.0, -2.5, 0.1, 6e-8, 65504.0, f32::INFINITY, f32::NAN].map(f16::from_f32);
    compare!(triples(&values), EXACT, |a, b, _|
        (a + b, a - b, a * b, a / b, a % b, -a, a < b, a == b);
        (a.to_f32(), f32::from(a), f16::from_f32(a.to_f32() * 1.001));
        (a.to_bits(), f16::from_bits(b.to_bits()));
        (a.is_nan(), a.is_finite(), a.is_infinite(), a.is_sign_negative(), a.signum(), a.copysign(b));
        (a != b && !a.is_nan() && !b.is_nan())
            .then(|| (a.min(b), a.max(b), f16::ONE.clamp(a.min(b), a.max(b))));
    );
}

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
                (a.to_array(), $ty::from_array(b.into()), $ty::splat(c.y), a.yx(), a.yxyx(), a.with_y(b.x));
                (a.min_position(), a.max_position(), a[b.min_position()], $ty::from_slice(&[c.x; 4]));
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

macro_rules! matrices {
    ($($test:ident: $ty:ident $vector:ident $count:literal;)*) => {$(
        #[test]
        fn $test() {
            let matrix = |seed| $ty::from_cols_array(&std::array::from_fn(|at| TAME[(at * at + seed * at + seed) % 7]));
            let inputs = vectors::<f32, $vector, $count>(&TAME).into_iter().zip(0..12);
            let inputs = Vec::from_iter(inputs.map(|((v, ..), seed)| (matrix(seed) + $ty::IDENTITY * 9.0, matrix(seed + 3), v)));
            compare!(inputs, NEAR, |a, b, v|
                (a + b, a - b, a * b, a * v, a * v.x, v.x * a, a / v.x, -a);
                (a == b, a.abs(), a.is_nan(), a.is_finite());
                (a.abs_diff_eq(b, 12.0), a.mul_scalar(v.x), a.div_scalar(v.x));
                (a.transpose(), a.determinant(), a.inverse(), a.try_inverse(), (a * 0.0).inverse_or_zero());
                (a.col(v.max_position()), a.row(1), a.y_axis);
                (a.diagonal(), $ty::from_diagonal(v), a.mul_diagonal_scale(v));
                ($ty::from_cols_array(&a.to_rows_array()), $ty::from_rows_array(&a.to_cols_array()));
                $ty::from_cols_array_2d(&a.to_cols_array_2d());
                $ty::from(Matrix::from(a) * Matrix::from(b));
            );
        }
    )*};
}

matrices! {
    matrices_of_two: Mat2 Vec2 2;
    matrices_of_three: Mat3 Vec3 3;
    matrices_of_four: Mat4 Vec4 4;
}

#[test]
fn transforms_and_quaternions() {
    let turn = |v: Vec3| Quat::from_scaled_axis(v * 0.4);
    let inputs = vectors::<f32, Vec3, 3>(&TAME)
        .into_iter()
        .map(|(a, b, v)| (turn(a), turn(b + 0.5), v, v.x));
    let inputs = Vec::from_iter(inputs);
    compare!(inputs, NEAR, |p, q, v, t|
        (p * q, p * v, p + q, p - q, p * t, p / t, -p, p == q);
        (p.mul_quat(q), p.mul_vec3(v), p.conjugate(), p.inverse());
        (p.dot(q), (p * t).length(), (p * t).normalize());
        (p.lerp(q, 0.3), p.slerp(-q, 0.3), p.angle_between(q), p.xyz(), p.to_array(), p.is_normalized());
        (Quat::from_rotation_x(t), Quat::from_rotation_y(t));
        (Quat::from_rotation_z(t), Quat::from_scaled_axis(v));
        (Quat::from_axis_angle(v.normalize(), t), Quat::from_xyzw(v.x, v.y, v.z, t));
        Quat::from_vec4(v.extend(t));
    );
    compare!(inputs, NEAR, |p, _, v, t|
        (Mat2::from_angle(t), Mat2::from_scale_angle(v.xy(), t));
        (Mat2::from_rows(v.xy(), v.zx()), Mat2::from_mat3(Mat3::from_quat(p)));
        (Mat3::from_rotation_x(t), Mat3::from_rotation_y(t));
        (Mat3::from_rotation_z(t), Mat3::from_axis_angle(v.normalize(), t));
        (Mat3::from_angle(t), Mat3::from_scale(v.xy()));
        (Mat3::from_translation(v.xy()), Mat3::from_cols(v, v.zxy(), -v));
        Mat3::from_scale_angle_translation(v.xy(), t, v.yz()).transform_point2(v.xz());
        (Mat3::from_angle(t).transform_vector2(v.xz()), Mat3::from_quat(p).transpose_mul_vec3(v));
        (Mat4::from_rotation_x(t), Mat4::from_scale(v));
        (Mat4::from_translation(v), Mat4::from_rotation_translation(p, v));
        (Mat4::from_mat3_translation(Mat3::from_quat(p), v), Mat3::from_mat4(Mat4::from_quat(p)));
        Mat4::from_scale_rotation_translation(v, p, v.zxy()).transform_point3(v);
        (Mat4::from_quat(p).transform_vector3(v), (Mat4::from_translation(v) * 2.0).project_point3(v));
    );
}

#[test]
fn matrices_that_are_not_square() {
    let tall = Mat2x3::from_cols([vec3(1.0, 2.0, 3.0), vec3(4.0, 5.0, 6.0)]);
    assert_eq!(tall * vec2(1.0, 10.0), vec3(41.0, 52.0, 63.0));
    assert_eq!(
        Mat2::from(tall.transpose() * tall),
        Mat2::from_cols_array(&[14.0, 32.0, 32.0, 77.0])
    );
    let inputs = vectors::<f32, Vec3, 3>(&TAME)
        .into_iter()
        .map(|(a, b, v)| (Mat2x3::from_cols([a, b]), v));
    compare!(Vec::from_iter(inputs), EXACT, |m, v|
        (m * v.xy(), m.transpose() * v, m + m * v.x, Mat2x3::ZERO - m, m == m * v.y);
        m * Mat3x2::from_cols([v.xy(), v.yz(), v.zx()]);
    );
}

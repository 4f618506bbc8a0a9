//! Matrices and quaternions.

use warpweft::glam::{DMat3, DQuat, Vec3A, mat2, quat};
use warpweft::math::{Mat2x3, Mat3x2, Matrix};
use warpweft::prelude::*;

use super::{EXACT, NEAR, TAME, compare, vectors};

macro_rules! matrices {
    ($(
        $test:ident: $ty:ident $vector:ident $count:literal, $($with_matrix:ident)*, $($with_vector:ident)*;
    )*) => {$(
        #[test]
        fn $test() {
            let element = |seed: usize, at: usize| TAME[(at * at + seed * at + seed) % 7];
            let matrix = |seed| $ty::from_cols_array(&std::array::from_fn(|at| element(seed, at)));
            let input = |((v, _, _), seed)| (matrix(seed) + $ty::IDENTITY * 9.0, matrix(seed + 3), v);
            let inputs = vectors::<f32, $vector, $count>(&TAME).into_iter().zip(0..12);
            let inputs = Vec::from_iter(inputs.map(input));
            compare!(inputs, NEAR, |a, b, v|
                (a + b, a - b, a * b, a * v, a * v.x, v.x * a, a / v.x, -a);
                ($(a.$with_matrix(&b),)* $(a.$with_vector(v),)* v.x / b);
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
    matrices_of_two: Mat2 Vec2 2, add_mat2 sub_mat2 mul_mat2, mul_vec2 transpose_mul_vec2;
    matrices_of_three: Mat3 Vec3 3, add_mat3 sub_mat3 mul_mat3, mul_vec3 transpose_mul_vec3;
    matrices_of_four: Mat4 Vec4 4, add_mat4 sub_mat4 mul_mat4, mul_vec4 transpose_mul_vec4;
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
        (Quat::from_vec4(v.extend(t)), Quat::from_array(q.to_array()), Quat::from_slice(&p.to_array()));
        (quat(v.x, v.y, v.z, t), Vec4::from(p), p * Vec3A::from(v), p.mul_vec3a(v.to_vec3a()));
        ((p * t).length_squared(), (p * t).length_recip(), p.is_nan(), p.is_finite(), p.abs_diff_eq(q, 0.3));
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
    compare!(inputs, NEAR, |p, _, v, t|
        (mat2(v.xy(), v.zx()), Mat3::from_mat2(Mat2::from_angle(t)), Mat4::from_mat3(Mat3::from_quat(p)));
        (Mat4::from_rotation_y(t), Mat4::from_rotation_z(t), Mat4::from_axis_angle(v.normalize(), t));
        (Mat3::from_quat(p) * v.to_vec3a(), Mat3::from_quat(p).mul_vec3a(v.to_vec3a()));
        Mat4::from_rotation_translation(p, v).transform_point3a(v.to_vec3a());
        Mat4::from_rotation_translation(p, v).transform_vector3a(v.to_vec3a());
        (Mat4::from_translation(v) * 2.0).project_point3a(v.to_vec3a());
    );
    compare!(inputs, NEAR, |p, q, v, t|
        (p.as_dquat() * q.as_dquat(), (p.as_dquat() / 3.0).as_quat(), DQuat::from_rotation_x(t.into()));
        (Mat2::from_angle(t).as_dmat2(), (Mat2::from_angle(t).as_dmat2() / 3.0).as_mat2());
        (Mat3::from_quat(p).as_dmat3().inverse(), DMat3::from_quat(p.as_dquat()).as_mat3());
        (Mat4::from_quat(p).as_dmat4() * v.extend(t).as_dvec4(), Mat4::from_quat(q).as_dmat4().as_mat4());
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

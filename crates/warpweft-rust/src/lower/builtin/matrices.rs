//! The methods of glam's matrices and quaternions. A matrix's scalars go column by column.

use warpweft_ir::{MathFn, Matrix, Scalar};

use super::floats::lerp;
use super::vectors::{angle_of, cross, dot, length, orthonormal_pair};
use super::{Numbers as N, table};
use crate::data::Type;

table! {
    fn<'a>([a, b, c]: [N<'a>; 3], all: &[N<'a>], result: &Type) -> N<'a>;

    [Matrix] {
        from_cols => N::join(all.iter().copied()),
        from_rows => transpose(N::join(all.iter().copied())),
        from_cols_array | from_cols_array_2d | to_cols_array | to_cols_array_2d => a,
        as_mat2 | as_mat3 | as_mat4 | as_dmat2 | as_dmat3 | as_dmat4 => a,
        transpose | from_rows_array | to_rows_array => transpose(a),
        from_mat2 | from_mat3 | from_mat3a | from_mat4 => resized(a, result),
        from_diagonal | from_scale => resized(from_diagonal(a), result),
        from_translation => translated(resized(a.like(1.0), result), a),
        from_mat3_translation => translated(resized(a, result), b),
        from_angle => resized(planar_rotation(a), result),
        from_scale_angle => scaled(planar_rotation(b), a),
        from_scale_angle_translation => translated(resized(scaled(planar_rotation(b), a), result), c),
        from_rotation_x => resized(rotation_about(0, a), result),
        from_rotation_y => resized(rotation_about(1, a), result),
        from_rotation_z => resized(rotation_about(2, a), result),
        from_axis_angle => resized(rotation_about_axis(a, b), result),
        from_quat => resized(rotation_of(a), result),
        from_rotation_translation => translated(resized(rotation_of(a), result), b),
        from_scale_rotation_translation => {
            translated(scaled(resized(rotation_of(b), result), N::join([a, a.like(1.0)])), c)
        },
        col => chosen_column(a, b),
        row => chosen_column(transpose(a), b),
        diagonal => a.pick((0..a.count()).step_by(order(a) + 1)),
        determinant => determinant(a),
        inverse => inverse(a),
        try_inverse => inverse(a).is_finite().all().then_some(inverse(a)),
        inverse_or_zero => inverse(a).is_finite().all().select(inverse(a), 0.0),
        mul_vec2 | mul_vec3 | mul_vec3a | mul_vec4 | mul_mat2 | mul_mat3 | mul_mat4 => matrix_product(a, b),
        transpose_mul_vec2 | transpose_mul_vec3 | transpose_mul_vec4 => {
            N::join(columns(a).map(|each| dot(each, b)))
        },
        add_mat2 | add_mat3 | add_mat4 => a + b,
        sub_mat2 | sub_mat3 | sub_mat4 => a - b,
        mul_scalar => a * b,
        div_scalar => a / b,
        mul_diagonal_scale => scaled(a, b),
        transform_vector2 | transform_vector3 | transform_vector3a => combination(a, b).pick(0..b.count()),
        transform_point2 | transform_point3 | transform_point3a => moved(a, b).pick(0..b.count()),
        project_point3 | project_point3a => moved(a, b).pick(0..3) / moved(a, b).at(3),
    }

    [Quaternion] {
        from_xyzw => N::join(all.iter().copied()),
        from_array | from_vec4 | to_array | as_quat | as_dquat => a,
        // The key of `xyz`.
        swizzle => a,
        from_axis_angle => turn(a, b),
        from_scaled_axis => {
            let identity = N::join([0.0, 0.0, 0.0, 1.0].map(|number| a.like(number)));
            length(a).eq(0.0).select(identity, turn(a / length(a), length(a)))
        },
        from_mat3 | from_mat3a => turn_of(a),
        from_mat4 => turn_of(a.pick([0, 1, 2, 4, 5, 6, 8, 9, 10])),
        from_rotation_arc => arc(a, b),
        from_rotation_arc_colinear => arc(a, nearer(a, b)),
        from_rotation_x => turn_about(0, a),
        from_rotation_y => turn_about(1, a),
        from_rotation_z => turn_about(2, a),
        conjugate | inverse => N::join([-a.pick(0..3), a.at(3)]),
        mul_quat | mul_vec3 | mul_vec3a => quaternion_product(a, b),
        angle_between => angle_of(dot(a, b).abs()) * 2.0,
        lerp => {
            let is_far = if a.ty() == Scalar::F32 { dot(a, b).is_sign_negative() } else { !dot(a, b).ge(0.0) };
            blend(a, is_far.select(-b, b), c)
        },
        slerp => slerp(a, nearer(a, b), c),
    }
}

/// The number of rows, and of columns.
pub(super) fn order(matrix: N) -> usize {
    matrix.count().isqrt()
}

fn columns(matrix: N) -> impl DoubleEndedIterator<Item = N> + ExactSizeIterator {
    let order = order(matrix);
    (0..order).map(move |column| matrix.pick(column * order..(column + 1) * order))
}

fn from_elements<'a>(order: usize, element: impl Fn(usize, usize) -> N<'a>) -> N<'a> {
    N::join((0..order * order).map(|index| element(index / order, index % order)))
}

fn transpose(matrix: N) -> N {
    from_elements(order(matrix), |column, row| {
        matrix.at(row * order(matrix) + column)
    })
}

fn from_diagonal(diagonal: N) -> N {
    from_elements(diagonal.count(), |column, row| {
        if column == row {
            diagonal.at(row)
        } else {
            diagonal.like(0.0)
        }
    })
}

/// The corner of `matrix`, or `matrix` in the corner of an identity, as large as `ty`.
pub(super) fn resized<'a>(matrix: N<'a>, ty: &Type) -> N<'a> {
    let old = order(matrix);
    from_elements(ty.fields.len(), |column, row| match column.max(row) < old {
        true => matrix.at(column * old + row),
        false => matrix.like(f64::from(column == row)),
    })
}

pub(super) fn translated<'a>(matrix: N<'a>, offset: N<'a>) -> N<'a> {
    N::join([
        matrix.pick(0..matrix.count() - order(matrix)),
        offset,
        matrix.like(1.0),
    ])
}

fn scaled<'a>(matrix: N<'a>, scale: N<'a>) -> N<'a> {
    N::join(
        columns(matrix)
            .zip(scale.components())
            .map(|(column, factor)| column * factor),
    )
}

fn chosen_column<'a>(matrix: N<'a>, index: N<'a>) -> N<'a> {
    let choose = |others, (column, own)| index.eq(f64::from(own)).select(column, others);
    columns(matrix).zip(0u8..).fold(matrix.like(0.0), choose)
}

/// The sum of the first columns, each times its weight.
fn combination<'a>(matrix: N<'a>, weights: N<'a>) -> N<'a> {
    let terms = columns(matrix)
        .zip(weights.components())
        .map(|(column, weight)| column * weight);
    terms.reduce(|sum, term| sum + term).unwrap_or(weights)
}

/// The product with a point, whose missing last coordinate is 1.
fn moved<'a>(matrix: N<'a>, point: N<'a>) -> N<'a> {
    combination(matrix, point) + matrix.pick(matrix.count() - order(matrix)..matrix.count())
}

/// A matrix times a vector or a matrix.
pub(in crate::lower) fn matrix_product<'a>(matrix: N<'a>, right: N<'a>) -> N<'a> {
    let order = order(matrix);
    let starts = (0..right.count()).step_by(order);
    N::join(starts.map(|start| combination(matrix, right.pick(start..start + order))))
}

fn determinant(matrix: N) -> N {
    let square = Matrix::from_columns(order(matrix), order(matrix), matrix.scalars());
    matrix.build(|builder| vec![builder.determinant(&square)])
}

/// In glam's order, so that both find the same matrices singular.
pub(super) fn inverse(matrix: N) -> N {
    let columns = Vec::from_iter(columns(matrix));
    let adjugate = match columns[..] {
        [x, y] => N::join([y.at(1), -x.at(1), -y.at(0), x.at(0)]),
        [x, y, z] => transpose(N::join([cross(y, z), cross(z, x), cross(x, y)])),
        _ => adjugate_of_four(matrix),
    };
    let first_row = transpose(adjugate).pick(0..columns.len());
    adjugate * (1.0 / dot(columns[0], first_row))
}

fn adjugate_of_four(matrix: N) -> N {
    let rows = Vec::from_iter(columns(transpose(matrix)));
    let (first, second, third) = ([1, 0, 0, 0], [2, 2, 1, 1], [3, 3, 3, 2]);
    let minors = |p: usize, q: usize| {
        rows[p].pick(second) * rows[q].pick(third) - rows[p].pick(third) * rows[q].pick(second)
    };
    let unsigned = [[1, 2, 3], [0, 2, 3], [0, 1, 3], [0, 1, 2]].map(|[p, q, r]| {
        rows[p].pick(first) * minors(q, r) - rows[q].pick(first) * minors(p, r)
            + rows[r].pick(first) * minors(p, q)
    });
    from_elements(4, |column, row| {
        let minor = unsigned[column].at(row);
        if (column + row) % 2 == 0 { minor } else { -minor }
    })
}

pub(super) fn planar_rotation(angle: N) -> N {
    let (sin, cos) = angle.sin_cos();
    N::join([cos, sin, -sin, cos])
}

fn rotation_about(axis: usize, angle: N) -> N {
    let planar = planar_rotation(angle);
    from_elements(3, |column, row| {
        match [column, row].map(|index| (index + 2 - axis) % 3) {
            [column @ 0..2, row @ 0..2] => planar.at(column * 2 + row),
            _ => angle.like(f64::from(column == row)),
        }
    })
}

fn rotation_about_axis<'a>(axis: N<'a>, angle: N<'a>) -> N<'a> {
    let (sin, cos) = angle.sin_cos();
    from_elements(3, |column, row| {
        let along = axis.at(column) * axis.at(row) * (1.0 - cos);
        match (row + 3 - column) % 3 {
            0 => along + cos,
            1 => along + axis.at(row + 1) * sin,
            _ => along - axis.at(column + 1) * sin,
        }
    })
}

fn rotation_of(quaternion: N) -> N {
    let (v, w) = (quaternion.pick(0..3), quaternion.at(3));
    let twice = v + v;
    let product = |i: usize, j: usize| v.at(i.min(j)) * twice.at(i.max(j));
    from_elements(3, |column, row| match (row + 3 - column) % 3 {
        0 => 1.0 - (v.at(row + 1) * twice.at(row + 1) + v.at(row + 2) * twice.at(row + 2)),
        1 => product(column, row) + w * twice.at(row + 1),
        _ => product(column, row) - w * twice.at(column + 1),
    })
}

fn turn<'a>(axis: N<'a>, angle: N<'a>) -> N<'a> {
    let (sin, cos) = (angle * 0.5).sin_cos();
    N::join([axis * sin, cos])
}

fn turn_about(axis: usize, angle: N) -> N {
    let (sin, cos) = (angle * 0.5).sin_cos();
    N::join(
        (0..3)
            .map(|index| if index == axis { sin } else { angle.like(0.0) })
            .chain([cos]),
    )
}

/// A quaternion times a vector or a quaternion.
pub(in crate::lower) fn quaternion_product<'a>(quaternion: N<'a>, right: N<'a>) -> N<'a> {
    let (v, w) = (quaternion.pick(0..3), quaternion.at(3));
    if right.count() == 3 {
        return right * (w * w - dot(v, v)) + v * (dot(right, v) * 2.0) + cross(v, right) * (w * 2.0);
    }
    let (other_v, other_w) = (right.pick(0..3), right.at(3));
    N::join([
        w * other_v + other_w * v + cross(v, other_v),
        w * other_w - dot(v, other_v),
    ])
}

/// `to` or its negation, which is the same rotation: whichever is nearer to `from`.
fn nearer<'a>(from: N<'a>, to: N<'a>) -> N<'a> {
    dot(from, to).lt(0.0).select(-to, to)
}

fn blend<'a>(from: N<'a>, to: N<'a>, t: N<'a>) -> N<'a> {
    normalized(lerp(from, to, t))
}

/// As `normalize` does it for each type.
fn normalized(quaternion: N) -> N {
    if quaternion.ty() == Scalar::F32 {
        quaternion / length(quaternion)
    } else {
        quaternion * (1.0 / length(quaternion))
    }
}

fn epsilon(number: N) -> f64 {
    if number.ty() == Scalar::F32 {
        f32::EPSILON.into()
    } else {
        f64::EPSILON
    }
}

/// The quaternion of a rotation matrix. It is worked out from a component that is sure not to be small.
fn turn_of(matrix: N) -> N {
    let [xx, xy, xz, yx, yy, yz, zx, zy, zz] = matrix.split();
    let (below, above, difference, sum) = (1.0 - zz, 1.0 + zz, yy - xx, yy + xx);
    let candidates = [
        [below - difference, xy + yx, xz + zx, yz - zy],
        [xy + yx, below + difference, yz + zy, zx - xz],
        [xz + zx, yz + zy, above - sum, xy - yx],
        [yz - zy, zx - xz, xy - yx, above + sum],
    ];
    // Each is followed by four times the square of its component.
    let [x, y, z, w] =
        std::array::from_fn(|axis| N::join(candidates[axis].into_iter().chain([candidates[axis][axis]])));
    let chosen = zz
        .le(0.0)
        .select(difference.le(0.0).select(x, y), sum.le(0.0).select(z, w));
    chosen.pick(0..4) * (0.5 / chosen.at(4).sqrt())
}

/// The shortest turn from one unit vector to another.
fn arc<'a>(from: N<'a>, to: N<'a>) -> N<'a> {
    let (cosine, limit) = (dot(from, to), 1.0 - 2.0 * epsilon(from));
    let identity = N::join([0.0, 0.0, 0.0, 1.0].map(|number| from.like(number)));
    let half_turn = turn(orthonormal_pair(from).pick(3..6), from.like(std::f64::consts::PI));
    let between = normalized(N::join([cross(from, to), 1.0 + cosine]));
    cosine
        .gt(limit)
        .select(identity, cosine.lt(-limit).select(half_turn, between))
}

fn slerp<'a>(from: N<'a>, to: N<'a>, t: N<'a>) -> N<'a> {
    let (cosine, sin) = (dot(from, to), |angle: N<'a>| angle.math(MathFn::Sin));
    let angle = angle_of(cosine);
    let arc = (from * sin(angle * (1.0 - t)) + to * sin(angle * t)) * (1.0 / sin(angle));
    cosine.gt(1.0 - epsilon(from)).select(blend(from, to, t), arc)
}

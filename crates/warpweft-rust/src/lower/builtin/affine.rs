//! The methods of glam's affine transforms. Their scalars are a matrix's, and then a translation's.

use std::cmp::Ordering;

use warpweft_ir::Scalar;

use super::matrices::{self, inverse, matrix_product, order, planar_rotation, resized, translated};
use super::{Family, Numbers as N, table};
use crate::data::Type;
use crate::lower::Flow;

table! {
    fn<'a>([a, b, c]: [N<'a>; 3], all: &[N<'a>], result: &Type) -> N<'a>;

    [Affine] {
        from_cols => N::join(all.iter().copied()),
        from_cols_array | from_cols_array_2d | to_cols_array | to_cols_array_2d => a,
        from_mat2 | from_mat3 | from_mat3a | from_mat4 => without_last_row(resized(a, &square(result))),
        from_mat2_translation | from_mat3_translation => N::join([a, b]),
        from_angle_translation => N::join([planar_rotation(a), b]),
        from_angle => as_matrix("from_angle", [a, b, c], result)?,
        from_axis_angle => as_matrix("from_axis_angle", [a, b, c], result)?,
        from_quat => as_matrix("from_quat", [a, b, c], result)?,
        from_rotation_x => as_matrix("from_rotation_x", [a, b, c], result)?,
        from_rotation_y => as_matrix("from_rotation_y", [a, b, c], result)?,
        from_rotation_z => as_matrix("from_rotation_z", [a, b, c], result)?,
        from_rotation_translation => as_matrix("from_rotation_translation", [a, b, c], result)?,
        from_scale => as_matrix("from_scale", [a, b, c], result)?,
        from_scale_angle_translation => as_matrix("from_scale_angle_translation", [a, b, c], result)?,
        from_scale_rotation_translation => as_matrix("from_scale_rotation_translation", [a, b, c], result)?,
        from_translation => as_matrix("from_translation", [a, b, c], result)?,
        transform_vector2 | transform_vector3 | transform_vector3a => matrix_product(parts(a).0, b),
        transform_point2 | transform_point3 | transform_point3a => matrix_product(parts(a).0, b) + parts(a).1,
        inverse => {
            let linear = inverse(parts(a).0);
            N::join([linear, -matrix_product(linear, parts(a).1)])
        },
        is_finite => a.is_finite().all(),
        is_nan => a.ne(a).any(),
        abs_diff_eq => (a - b).abs().le(c).all(),
    }
}

/// The matrix and the translation.
fn parts(affine: N) -> (N, N) {
    let linear = affine.count().isqrt().pow(2);
    (affine.pick(0..linear), affine.pick(linear..affine.count()))
}

/// The type of the matrix that does the same as `affine` to homogeneous coordinates.
fn square(affine: &Type) -> Type {
    square_of(affine.fields[1].ty.fields.len())
}

fn square_of(axes: usize) -> Type {
    Type::matrix(&Type::vector(Scalar::F32, axes + 1))
}

fn without_last_row(matrix: N) -> N {
    matrix.pick((0..matrix.count()).filter(|index| (index + 1) % order(matrix) != 0))
}

/// What the matrices' constructor of this name makes.
fn as_matrix<'a>(name: &str, operands: [N<'a>; 3], result: &Type) -> Flow<N<'a>> {
    let matrix = matrices::find(Family::Matrix, name, operands, &operands, &square(result))?;
    Ok(without_last_row(matrix.expect("matrices have this constructor")))
}

/// The matrix that does the same to homogeneous coordinates.
pub(in crate::lower) fn homogeneous(affine: N) -> N {
    let (linear, offset) = parts(affine);
    translated(resized(linear, &square_of(offset.count())), offset)
}

/// A product of two affine transforms, or of one and a matrix.
pub(in crate::lower) fn affine_product<'a>(left: N<'a>, right: N<'a>) -> N<'a> {
    match left.count().cmp(&right.count()) {
        Ordering::Less => matrix_product(homogeneous(left), right),
        Ordering::Greater => matrix_product(left, homogeneous(right)),
        Ordering::Equal => {
            let ((linear, offset), (inner, inner_offset)) = (parts(left), parts(right));
            N::join([
                matrix_product(linear, inner),
                matrix_product(linear, inner_offset) + offset,
            ])
        }
    }
}

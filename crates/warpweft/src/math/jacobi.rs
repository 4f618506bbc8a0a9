//! Singular value decompositions by Jacobi's rotations, with no regard for derivatives.

use super::Svd;
use crate::prelude::*;

/// Three or four sweeps are the rule.
const MOST_SWEEPS: u32 = 8;

/// Columns count as orthogonal once the square of their cosine is below this.
const ORTHOGONAL: f32 = 1e-13;

/// Keeps rotations from underflowing, for columns that are nothing beside a greatest entry of 1.
const NEGLIGIBLE: f32 = 1e-32;

/// The cosine and sine of the smaller rotation that makes a symmetric matrix diagonal. `off` is not zero.
#[callable]
fn diagonalising(first: f32, off: f32, second: f32) -> Vec2 {
    let (gap, twice) = (first - second, 2.0 * off);
    let side = gap.abs() + vec2(gap, twice).length();
    vec2(side, if gap < 0.0 { -twice } else { twice }).normalize()
}

/// What to divide a matrix by, so that no square overflows.
#[callable]
fn magnitude(greatest_entry: f32) -> f32 {
    f32::from_bits(greatest_entry.clamp(1e-37, 1e37).to_bits() & 0x7f80_0000)
}

#[callable]
pub fn svd2(matrix: Mat2) -> Svd<Mat2, Vec2> {
    let scale = magnitude(matrix.x_axis.abs().max(matrix.y_axis.abs()).max_element());
    let matrix = matrix * (1.0 / scale);

    // The nearest rotation leaves a symmetric matrix, whose trace is not negative.
    let sum = matrix.x_axis - matrix.y_axis.perp();
    let turn = if sum.length_squared() > NEGLIGIBLE {
        sum.normalize()
    } else {
        Vec2::X
    };
    let stretch = Mat2::from_cols(turn, turn.perp()).transpose() * matrix;
    let (first, off, second) = (stretch.x_axis.x, stretch.y_axis.x, stretch.y_axis.y);
    let axis = if off * off > NEGLIGIBLE {
        diagonalising(first, off, second)
    } else {
        Vec2::X
    };
    let shift = off * axis.y / axis.x;
    let (axis, sigma) = if first >= second {
        (axis, vec2(first + shift, second - shift))
    } else {
        (axis.perp(), vec2(second - shift, first + shift))
    };
    Svd {
        u: Mat2::from_cols(turn.rotate(axis), turn.rotate(axis).perp()),
        sigma: scale * vec2(sigma.x, if sigma.y < -sigma.x { -sigma.x } else { sigma.y }),
        v: Mat2::from_cols(axis, axis.perp()),
    }
}

/// A column of `v`, and the matrix times that.
#[derive(Clone, Copy, GpuStruct)]
struct Column {
    v: Vec3,
    image: Vec3,
}

/// Turns two columns until their images are orthogonal. Gives whether that was needed.
#[callable]
fn orthogonalise(a: &mut Column, b: &mut Column) -> bool {
    let (first, off, second) = (
        a.image.length_squared(),
        a.image.dot(b.image),
        b.image.length_squared(),
    );
    let is_needed = off * off > ORTHOGONAL * first * second + NEGLIGIBLE;
    if is_needed {
        let Vec2 { x: cos, y: sin } = diagonalising(first, off, second);
        (a.v, b.v) = (cos * a.v + sin * b.v, cos * b.v - sin * a.v);
        (a.image, b.image) = (cos * a.image + sin * b.image, cos * b.image - sin * a.image);
    }
    is_needed
}

/// Puts the longer image first, by a quarter turn.
#[callable]
fn order(a: &mut Column, b: &mut Column) {
    if a.image.length_squared() < b.image.length_squared() {
        (a.v, b.v, a.image, b.image) = (b.v, -a.v, b.image, -a.image);
    }
}

/// Hestenes' method, which turns the matrix's own columns. Going through `AᵀA` would lose half of the digits.
#[callable]
pub fn svd3(matrix: Mat3) -> Svd<Mat3, Vec3> {
    let sizes = matrix.abs();
    let scale = magnitude(sizes.x_axis.max(sizes.y_axis).max(sizes.z_axis).max_element());
    let [mut a, mut b, mut c] = [0, 1, 2].map(|axis| Column {
        v: Mat3::IDENTITY.col(axis),
        image: matrix.col(axis) * (1.0 / scale),
    });
    let mut sweeps = 0;
    while orthogonalise(&mut a, &mut b) | orthogonalise(&mut a, &mut c) | orthogonalise(&mut b, &mut c) {
        sweeps += 1;
        if sweeps == MOST_SWEEPS {
            break;
        }
    }
    order(&mut a, &mut b);
    order(&mut a, &mut c);
    order(&mut b, &mut c);

    let x = if a.image.length_squared() > NEGLIGIBLE {
        a.image.normalize()
    } else {
        Vec3::X
    };
    let rest = b.image.reject_from_normalized(x);
    // An image that is mostly rounding error has no direction of its own.
    let has_direction = rest.length_squared() > 0.5 * b.image.length_squared() + NEGLIGIBLE;
    let y = if has_direction {
        rest.normalize()
    } else {
        x.any_orthonormal_vector()
    };
    let z = x.cross(y);

    // Rounding must not undo the order, nor may a comparison hide a NaN.
    let within = |value: f32, limit: f32| {
        if value.abs() > limit {
            limit.copysign(value)
        } else {
            value
        }
    };
    let first = x.dot(a.image);
    let second = within(y.dot(b.image).abs(), first);
    Svd {
        u: Mat3::from_cols(x, y, z),
        sigma: scale * vec3(first, second, within(z.dot(c.image), second)),
        v: Mat3::from_cols(a.v, b.v, c.v),
    }
}

//! The methods of glam's vectors that are more than one operation on each component.

use warpweft_ir::{MathFn, Scalar};

use super::floats::{clamp, signum};
use super::integers::abs_diff;
use super::{Numbers as N, table};
use crate::data::Type;

table! {
    fn<'a>([a, b, c]: [N<'a>; 3], all: &[N<'a>], result: &Type) -> N<'a>;

    [Mask IntegerVector FloatVector] {
        new => N::join(all.iter().copied()),
        from_array => a,
        splat => a.pick(0..result.scalar_count()),
    }

    [Mask] {
        any => a.any(),
        all => a.all(),
        bitmask => bitmask(a),
        test => ((bitmask(a) >> b) & 1.0).ne(0.0),
    }

    [IntegerVector FloatVector] {
        // Every swizzle has this key, and is found by `swizzled`.
        swizzle | to_array | to_vec3 | to_vec3a => a,
        as_vec2 | as_vec3 | as_vec3a | as_vec4 | as_dvec2 | as_dvec3 | as_dvec4 => a,
        as_i8vec2 | as_i8vec3 | as_i8vec4 | as_u8vec2 | as_u8vec3 | as_u8vec4 => a,
        as_i16vec2 | as_i16vec3 | as_i16vec4 | as_u16vec2 | as_u16vec3 | as_u16vec4 => a,
        as_ivec2 | as_ivec3 | as_ivec4 | as_uvec2 | as_uvec3 | as_uvec4 => a,
        as_i64vec2 | as_i64vec3 | as_i64vec4 | as_u64vec2 | as_u64vec3 | as_u64vec4 => a,
        as_usizevec2 | as_usizevec3 | as_usizevec4 => a,
        extend => N::join([a, b]),
        truncate => a.pick(0..a.count() - 1),
        select => a.select(b, c),
        cmpeq => a.eq(b),
        cmpne => a.ne(b),
        cmplt => a.lt(b),
        cmple => a.le(b),
        cmpgt => a.gt(b),
        cmpge => a.ge(b),
        min_element => extreme(a, lesser),
        max_element => extreme(a, greater),
        min_position => position(a, N::lt),
        max_position => position(a, N::gt),
        element_sum => in_pairs(a, |a, b| a + b),
        element_product => in_pairs(a, |a, b| a * b),
        is_negative_mask => is_negative(a),
        is_negative_bitmask => bitmask(is_negative(a)),
        dot_into_vec => dot(a, b).pick(0..a.count()),
        distance_squared => dot(a - b, a - b),
        cross => cross(a, b),
        perp => N::join([-a.at(1), a.at(0)]),
        perp_dot => perp_dot(a, b),
        rotate => rotate(a, b),
    }

    [IntegerVector] {
        manhattan_distance => abs_diff(a, b).reduce(|a, b| a + b),
        chebyshev_distance => abs_diff(a, b).reduce(N::max),
    }

    [IntegerVector FloatVector Quaternion] {
        dot => dot(a, b),
        length_squared => dot(a, a),
    }

    [FloatVector Quaternion] {
        length => length(a),
        length_recip => 1.0 / length(a),
        normalize => if is_simd(result) { a / length(a) } else { a * (1.0 / length(a)) },
        is_normalized => (dot(a, a) - 1.0).abs().le(2e-4),
    }

    [FloatVector Matrix Quaternion] {
        abs_diff_eq => (a - b).abs().le(c).all(),
    }

    [FloatVector] {
        min => lesser(a, b),
        max => greater(a, b),
        clamp => lesser(greater(a, b), c),
        is_nan_mask => a.is_nan(),
        is_finite_mask => a.is_finite(),
        distance => length(a - b),
        midpoint => (a + b) * 0.5,
        to_homogeneous => N::join([a, a.like(1.0)]),
        from_homogeneous => a.pick(0..3) / a.at(3),
        try_normalize => has_direction(a).then_some(a * (1.0 / length(a))),
        normalize_or => has_direction(a).select(a * (1.0 / length(a)), b),
        normalize_or_zero => has_direction(a).select(a * (1.0 / length(a)), 0.0),
        normalize_and_length => {
            let fallback = N::join((0..=a.count()).map(|index| a.like(f64::from(index == 0))));
            has_direction(a).select(N::join([a * (1.0 / length(a)), length(a)]), fallback)
        },
        project_onto => b * (dot(a, b) / dot(b, b)),
        reject_from => a - b * (dot(a, b) / dot(b, b)),
        project_onto_normalized => b * dot(a, b),
        reject_from_normalized => a - b * dot(a, b),
        move_towards => {
            let distance = length(b - a);
            (distance.le(c) | distance.le(1e-4)).select(b, a + (b - a) / distance * c)
        },
        clamp_length => {
            dot(a, a).lt(b * b).select(resized(a, b), dot(a, a).gt(c * c).select(resized(a, c), a))
        },
        clamp_length_min => dot(a, a).lt(b * b).select(resized(a, b), a),
        clamp_length_max => dot(a, a).gt(b * b).select(resized(a, b), a),
        reflect => a - 2.0 * dot(a, b) * b,
        refract => {
            let cosine = dot(b, a);
            let k = 1.0 - c * c * (1.0 - cosine * cosine);
            k.ge(0.0).select(c * a - (c * cosine + k.sqrt()) * b, 0.0)
        },
        angle_between => angle_between(a, b),
        angle_to => match a.count() {
            2 => angle_between(a, b) * signum(perp_dot(a, b)),
            _ => dot(cross(a, b), c).math_with(MathFn::Atan2, dot(a, b)),
        },
        from_angle => from_angle(a),
        to_angle => a.at(1).math_with(MathFn::Atan2, a.at(0)),
        rotate_angle => rotate(a, from_angle(b)),
        rotate_x => N::join([a.at(0), rotate(a.pick([1, 2]), from_angle(b))]),
        rotate_y => N::join([a.at(1), rotate(a.pick([2, 0]), from_angle(b))]).pick([2, 0, 1]),
        rotate_z => N::join([rotate(a.pick([0, 1]), from_angle(b)), a.at(2)]),
        any_orthogonal_vector => {
            let ([x, y, z], zero) = (a.split(), a.like(0.0));
            x.abs().gt(y.abs()).select(N::join([-z, zero, x]), N::join([zero, z, -y]))
        },
        any_orthonormal_vector => orthonormal_pair(a).pick(3..6),
        any_orthonormal_pair => orthonormal_pair(a),
    }
}

/// `a.xy()` or `a.with_xy(b)`, if `name` is one of those.
pub(super) fn swizzled<'a>(name: &str, a: N<'a>, b: N<'a>) -> Option<N<'a>> {
    let replaced = name.strip_prefix("with_");
    let indices = replaced
        .unwrap_or(name)
        .chars()
        .map(|component| "xyzw".find(component));
    let indices = indices.collect::<Option<Vec<_>>>()?;
    let component = |index| {
        indices
            .iter()
            .position(|&new| new == index)
            .map_or(a.at(index), |from| b.at(from))
    };
    Some(if replaced.is_some() {
        N::join((0..a.count()).map(component))
    } else {
        a.pick(indices.clone())
    })
}

/// Whether glam keeps the type in a vector register, where it orders some operations differently.
pub(super) fn is_simd(ty: &Type) -> bool {
    ty.align == 16 && ty.number() == Some(Scalar::F32)
}

/// Combines as glam does: four `f32`s as two pairs, and anything else from first to last.
fn in_pairs<'a>(v: N<'a>, combine: fn(N<'a>, N<'a>) -> N<'a>) -> N<'a> {
    if (v.count(), v.ty()) == (4, Scalar::F32) {
        combine(v.pick([0, 2]), v.pick([1, 3]))
    } else {
        v
    }
    .reduce(combine)
}

pub(super) fn dot<'a>(a: N<'a>, b: N<'a>) -> N<'a> {
    let products = a * b;
    let is_paired = (products.count(), products.ty()) == (4, Scalar::F32);
    in_pairs(
        if is_paired {
            products.pick([0, 2, 1, 3])
        } else {
            products
        },
        |a, b| a + b,
    )
}

pub(super) fn length(v: N) -> N {
    dot(v, v).sqrt()
}

pub(super) fn cross<'a>(a: N<'a>, b: N<'a>) -> N<'a> {
    a.pick([1, 2, 0]) * b.pick([2, 0, 1]) - b.pick([1, 2, 0]) * a.pick([2, 0, 1])
}

fn perp_dot<'a>(a: N<'a>, b: N<'a>) -> N<'a> {
    a.at(0) * b.at(1) - a.at(1) * b.at(0)
}

fn rotate<'a>(a: N<'a>, b: N<'a>) -> N<'a> {
    let ([x, y], [cos, sin]) = (a.split(), b.split());
    N::join([x * cos - y * sin, y * cos + x * sin])
}

fn from_angle(angle: N) -> N {
    let (sin, cos) = angle.sin_cos();
    N::join([cos, sin])
}

fn lesser<'a>(a: N<'a>, b: N<'a>) -> N<'a> {
    a.lt(b).select(a, b)
}

fn greater<'a>(a: N<'a>, b: N<'a>) -> N<'a> {
    a.gt(b).select(a, b)
}

/// Chooses as glam does, which decides whether a NaN wins: among four, from two pairs.
fn extreme<'a>(v: N<'a>, choose: fn(N<'a>, N<'a>) -> N<'a>) -> N<'a> {
    match v.count() {
        4 => choose(v.pick([0, 2]), v.pick([1, 3])).reduce(choose),
        _ => v.reduce(choose),
    }
}

/// The index of the first component that `beats` all others.
fn position<'a>(v: N<'a>, beats: fn(N<'a>, N<'a>) -> N<'a>) -> N<'a> {
    if let [x, y] = Vec::from_iter(v.components())[..] {
        // Of two, glam prefers the second when one is NaN.
        return (!(beats(x, y) | x.eq(y))).convert(Scalar::U32);
    }
    let (mut best, mut position) = (v.at(0), v.constant(0u32));
    for (component, index) in v.components().zip(0u32..).skip(1) {
        let wins = beats(component, best);
        (best, position) = (
            wins.select(component, best),
            wins.select(v.constant(index), position),
        );
    }
    position
}

fn is_negative(v: N) -> N {
    if v.ty().is_float() {
        v.is_sign_negative()
    } else {
        v.lt(0.0)
    }
}

fn bitmask(mask: N) -> N {
    let bits = mask
        .convert(Scalar::U32)
        .components()
        .zip(0..)
        .map(|(bit, index)| bit << f64::from(index));
    N::join(bits).any()
}

fn has_direction(v: N) -> N {
    let reciprocal = 1.0 / length(v);
    reciprocal.is_finite() & reciprocal.gt(0.0)
}

fn resized<'a>(v: N<'a>, new_length: N<'a>) -> N<'a> {
    new_length * (v / length(v))
}

/// The arc cosine of what rounding may have pushed beyond 1.
pub(super) fn angle_of(cosine: N) -> N {
    clamp(cosine, cosine.like(-1.0), cosine.like(1.0)).math(MathFn::Acos)
}

fn angle_between<'a>(a: N<'a>, b: N<'a>) -> N<'a> {
    angle_of(dot(a, b) / (length(a) * length(b)))
}

pub(super) fn orthonormal_pair(v: N) -> N {
    let [x, y, z] = v.split();
    let sign = signum(z);
    let a = -1.0 / (sign + z);
    let b = x * y * a;
    N::join([
        1.0 + sign * x * x * a,
        sign * b,
        -sign * x,
        b,
        sign + y * y * a,
        -y,
    ])
}

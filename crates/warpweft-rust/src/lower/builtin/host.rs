//! What the built-in methods are like on the host. The tables go by family, but a type may lack a method of
//! its family, and a call of that name is then one of a user's trait.

use warpweft_ir::Scalar;

use super::Family;
use crate::data::{Kind, Type};
use crate::quotation::receiver::{
    ANY, FORWARDED, MUTABLE, MUTABLE_SLICE, SHARED, SHARED_ITERATOR, SLICE, VALUE,
};

/// How a method takes its receiver.
pub(super) const fn receiver(family: Family, name: &str) -> u8 {
    // Text cannot be matched in a constant, but its bytes can.
    match (family, name.as_bytes()) {
        (Family::Integer, b"min" | b"max" | b"clamp") => ANY,
        (Family::Image, b"write") | (Family::Append, _) => MUTABLE,
        (Family::Shaped, b"get_mut" | b"as_mut_slice") => MUTABLE,
        (Family::Image | Family::Matrix | Family::Affine | Family::Shaped, _) => SHARED,
        (Family::Optional, b"is_some" | b"is_none" | b"as_ref") => SHARED,
        (Family::Fallible, b"is_ok" | b"is_err") => SHARED,
        (Family::Complex, b"norm_sqr" | b"l1_norm" | b"scale" | b"unscale" | b"conj" | b"inv") => SHARED,
        (Family::Slice, b"reverse" | [b's', b'o', b'r', b't', ..]) => MUTABLE_SLICE,
        (Family::Optional, b"as_mut" | b"take") => MUTABLE,
        (Family::Sequence, b"any" | b"all" | b"find" | b"find_map" | b"position") => MUTABLE,
        (Family::Sequence, b"next" | b"nth" | b"by_ref") => MUTABLE,
        (Family::Sequence, b"len" | b"contains") => SHARED_ITERATOR,
        (Family::Sequence, _) => ANY,
        (Family::Slice, b"map") => VALUE,
        (Family::Slice, b"as_slice") => SHARED,
        (Family::Slice, b"as_mut_slice") => MUTABLE,
        (Family::Slice, b"swap" | b"fill" | b"copy_from_slice" | [.., b'_', b'm', b'u', b't']) => {
            MUTABLE_SLICE
        }
        (Family::Slice, _) => SLICE,
        (_, b"cmp" | b"partial_cmp") => FORWARDED,
        (_, b"to_array" | b"total_cmp") => SHARED,
        _ => VALUE,
    }
}

/// Whether `owner` itself has a method of its family.
pub(super) fn has_method(owner: &Type, name: &str) -> bool {
    let Some(number) = owner.number() else {
        return !owner.is_affine() || suits_affine(name, owner);
    };
    // Nothing has a cast to itself.
    let target = name.strip_prefix("as_").or(name.strip_prefix("to_"));
    let suits_shape = match owner.kind {
        _ if target.is_some_and(|target| target.eq_ignore_ascii_case(owner.name)) => false,
        _ if name.ends_with("3a") && !name.starts_with("as_") && number != Scalar::F32 => false,
        Kind::Vector => suits_vector(name, owner),
        Kind::Matrix if owner.name == "Mat3A" && name == "as_mat3" => false,
        Kind::Matrix => suits_matrix(name, owner.fields.len()),
        Kind::Quaternion => name == "xyz" || (name != "swizzle" && swizzle(name).is_none()),
        _ => true,
    };
    suits_shape && suits_sign(name, has_sign(number))
}

fn has_sign(number: Scalar) -> bool {
    number.is_float() || number.is_signed()
}

fn suits_sign(name: &str, is_signed: bool) -> bool {
    match name {
        "abs" | "wrapping_abs" | "unsigned_abs" | "signum" | "is_positive" | "is_negative" => is_signed,
        "cast_unsigned" | "wrapping_add_unsigned" | "wrapping_sub_unsigned" => is_signed,
        "is_negative_mask" | "is_negative_bitmask" | "distance_squared" => is_signed,
        "perp" | "perp_dot" | "rotate" => is_signed,
        "div_ceil" | "next_multiple_of" | "is_multiple_of" => !is_signed,
        "is_power_of_two" | "next_power_of_two" | "cast_signed" | "wrapping_add_signed" => !is_signed,
        _ => true,
    }
}

/// The number in a name such as `mul_vec3a`.
fn trailing_size(name: &str) -> Option<usize> {
    let digit = name.trim_end_matches('a').chars().last()?.to_digit(10)?;
    Some(digit as usize)
}

/// The components that a name such as `zx` or `with_zx` lists.
fn swizzle(name: &str) -> Option<Vec<usize>> {
    let letters = name.strip_prefix("with_").unwrap_or(name).chars();
    letters.map(|letter| "xyzw".find(letter)).collect()
}

fn suits_vector(name: &str, vector: &Type) -> bool {
    let count = vector.fields.len();
    if let Some(components) = swizzle(name) {
        let is_distinct = (1..components.len()).all(|end| !components[..end].contains(&components[end]));
        let exists = match name.starts_with("with_") {
            true => is_distinct && components.len() < count,
            false => components.len() > 1,
        };
        return exists && components.iter().all(|&component| component < count);
    }
    match name {
        "swizzle" => false,
        // It takes an `ISizeVec`, which is no kernel type.
        "wrapping_add_signed" => !vector.name.starts_with("USize"),
        "to_vec3" | "to_vec3a" => vector.name.starts_with("Vec3"),
        "as_vec3" | "as_vec3a" if vector.name.starts_with("Vec3") => false,
        "div_euclid" | "rem_euclid" => vector.number().is_some_and(has_sign),
        "perp" | "perp_dot" | "rotate" | "rotate_angle" | "from_angle" | "to_angle" => count == 2,
        "cross" | "angle_between" | "rotate_x" | "rotate_y" | "rotate_z" => count == 3,
        "any_orthogonal_vector" | "any_orthonormal_vector" | "any_orthonormal_pair" => count == 3,
        "to_homogeneous" | "from_homogeneous" => count == 3,
        "extend" | "angle_to" => count < 4,
        "truncate" => count > 2,
        _ => !name.starts_with("as_") || trailing_size(name) == Some(count),
    }
}

fn suits_affine(name: &str, affine: &Type) -> bool {
    let axes = affine.fields[1].ty.fields.len();
    match name {
        "from_mat3" => true,
        "from_mat3a" => affine.name == "Affine2",
        "from_angle"
        | "from_angle_translation"
        | "from_scale_angle_translation"
        | "from_mat2_translation" => axes == 2,
        "from_mat4" | "from_quat" | "from_mat3_translation" => axes == 3,
        _ if name.contains("rotation") || name.contains("axis") => axes == 3,
        _ if name.ends_with("3a") => affine.name == "Affine3A",
        _ => name.ends_with("2d") || trailing_size(name).is_none_or(|size| size == axes),
    }
}

fn suits_matrix(name: &str, order: usize) -> bool {
    match name {
        "from_scale_angle" => order == 2,
        "from_mat2" | "from_mat4" | "from_scale_angle_translation" => order == 3,
        "from_mat3_translation" | "from_rotation_translation" | "from_scale_rotation_translation" => {
            order == 4
        }
        "from_mat3" | "from_mat3a" => order != 3,
        "from_angle" => order < 4,
        "from_scale" | "from_translation" | "from_axis_angle" | "from_quat" => order > 2,
        "from_rotation_x" | "from_rotation_y" | "from_rotation_z" => order > 2,
        _ if name.starts_with("transform_") || name.starts_with("project_") => {
            trailing_size(name) == Some(order - 1)
        }
        _ => trailing_size(name).is_none_or(|size| size == order),
    }
}

//! Directions and the faces of a cube.

use std::ops::Neg;

use crate::eval::fused;

/// The face that a direction points at, the direction along that face's two axes, and towards the face.
fn project<T: Copy + Default + PartialOrd + Neg<Output = T>>([x, y, z]: [T; 3]) -> (u32, [T; 2], T) {
    let is_negative = |value: T| value < T::default();
    let abs = |value: T| if is_negative(value) { -value } else { value };
    if abs(z) >= abs(x) && abs(z) >= abs(y) {
        if is_negative(z) {
            (5, [-x, -y], -z)
        } else {
            (4, [x, -y], z)
        }
    } else if abs(y) >= abs(x) {
        if is_negative(y) {
            (3, [x, -z], -y)
        } else {
            (2, [x, z], y)
        }
    } else if is_negative(x) {
        (1, [z, -y], -x)
    } else {
        (0, [-z, -y], x)
    }
}

/// The face that a direction points at, and the place on it from 0 to 1.
pub(super) fn locate(direction: [f32; 3]) -> (u32, [f32; 3]) {
    let (face, along, towards) = project(direction);
    let scale = 0.5 / towards.abs();
    let [u, v] = along.map(|along| fused(along, scale, 0.5));
    (face, [u, v, 0.0])
}

/// The face and coordinates of a texel that may lie one step off its face, and so on a neighbouring one.
/// Three faces meet at a corner, where the neighbour along x stands in for the missing fourth.
pub(super) fn cross_edge(face: u32, texel: [i32; 2], size: i32) -> (u32, [i32; 2]) {
    // In half texels from the cube's centre, the faces are at ±size and the texel centres within them.
    let [s, t] = texel.map(|index| (2 * index.clamp(-1, size) + 1 - size).clamp(-size, size));
    let inner = size - 1;
    let t = if s.abs() == size {
        t.clamp(-inner, inner)
    } else {
        t
    };
    let towards = if s.abs() == size || t.abs() == size {
        inner
    } else {
        size
    };
    let (face, along, _) = project(match face {
        0 => [towards, -t, -s],
        1 => [-towards, -t, s],
        2 => [s, towards, t],
        3 => [s, -towards, -t],
        4 => [s, -t, towards],
        _ => [-s, -t, -towards],
    });
    (face, along.map(|along| (along + inner) / 2))
}

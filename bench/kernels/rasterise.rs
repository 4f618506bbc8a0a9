use warpweft::glam::{IVec2, Vec3};
use warpweft::{atomic, callable, kernel};

/// The steps within a pixel to which corners are snapped.
const STEPS: i32 = 16;

#[callable]
fn snap(corner: Vec3) -> IVec2 {
    (corner.truncate() * STEPS as f32).as_ivec2()
}

#[callable]
fn edge(from: IVec2, to: IVec2, point: IVec2) -> i32 {
    (to.x - from.x) * (point.y - from.y) - (to.y - from.y) * (point.x - from.x)
}

/// Draws small triangles into a depth buffer, with a thread for each. Positive floats are ordered as their bits.
#[kernel(group_size = 128)]
pub fn draw(id: usize, corners: &[Vec3], depths: &mut [u32], side: u32) {
    let (first, second, third) = (corners[3 * id], corners[3 * id + 1], corners[3 * id + 2]);
    let (a, b, c) = (snap(first), snap(second), snap(third));
    let area = edge(a, b, c);
    if area <= 0 {
        return;
    }
    let slopes = Vec3::new(first.z, second.z, third.z) / area as f32;
    let low = (a.min(b).min(c) / STEPS).max(IVec2::ZERO);
    let high = (a.max(b).max(c) / STEPS).min(IVec2::splat(side as i32 - 1));
    for y in low.y..=high.y {
        for x in low.x..=high.x {
            let centre = IVec2::new(x, y) * STEPS + STEPS / 2;
            let (u, v, w) = (edge(b, c, centre), edge(c, a, centre), edge(a, b, centre));
            if u >= 0 && v >= 0 && w >= 0 {
                let depth = slopes.dot(Vec3::new(u as f32, v as f32, w as f32));
                atomic::min(&mut depths[(y * side as i32 + x) as usize], depth.to_bits());
            }
        }
    }
}

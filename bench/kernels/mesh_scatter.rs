use warpweft::glam::{UVec3, Vec3};
use warpweft::{callable, kernel};

#[callable]
fn random(state: &mut u32) -> f32 {
    *state = state.wrapping_mul(747_796_405).wrapping_add(2_891_336_453);
    let word = (*state ^ (*state >> 16)).wrapping_mul(0x7feb_352d);
    ((word ^ (word >> 15)) >> 8) as f32 * (1.0 / 16_777_216.0)
}

/// The place of the first value that is not below `wanted`, or of the last.
#[callable]
fn lower_bound(values: &[f32], wanted: f32) -> usize {
    let (mut low, mut high) = (0, values.len() - 1);
    while low < high {
        let middle = low + (high - low) / 2;
        if values[middle] < wanted {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    low
}

/// Spreads points evenly over a mesh. `shares` is the running sum of its triangles' areas, and ends at one.
#[kernel]
pub fn scatter(
    id: usize,
    vertices: &[Vec3],
    triangles: &[UVec3],
    shares: &[f32],
    points: &mut [Vec3],
    normals: &mut [Vec3],
    seed: u32,
) {
    let mut state = seed ^ id as u32;
    let corners = triangles[lower_bound(shares, random(&mut state))];
    let a = vertices[corners.x as usize];
    let b = vertices[corners.y as usize];
    let c = vertices[corners.z as usize];
    let reach = random(&mut state).sqrt();
    let across = random(&mut state);
    points[id] = a * (1.0 - reach) + b * (reach * (1.0 - across)) + c * (reach * across);
    normals[id] = (b - a).cross(c - a).normalize();
}

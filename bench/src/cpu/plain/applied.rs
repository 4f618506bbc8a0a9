//! Kernels as renderers, simulators and inference engines write them.

use std::f32::consts::PI;

use bytemuck::{cast, cast_slice, cast_slice_mut};
use rayon::prelude::*;
use warpweft::glam::{IVec3, Mat4, Vec3, Vec4, ivec3};

use super::{Scalars, accumulate, fill};
use crate::suite::Case;
use crate::suite::rust_kernels::springs;

const MISS: f32 = 1e30;

pub(super) fn run(case: &Case, scalars: &Scalars, resources: &mut [&mut [u32]]) -> bool {
    match (case.name, resources) {
        ("bvh", [rays, nodes, triangles, distances]) => fill(cast_slice_mut(distances), |id| {
            trace(cast_slice(rays)[id], cast_slice(nodes), cast_slice(triangles))
        }),
        ("sph", [positions, starts, densities]) => {
            fill(cast_slice_mut(densities), |id| {
                density(id, cast_slice(positions), starts, scalars)
            });
        }
        ("softmax", [logits, result]) => {
            let rows = result
                .par_chunks_mut(scalars.size(0))
                .zip(logits.par_chunks(scalars.size(0)));
            rows.for_each(|(result, logits)| softmax(cast_slice(logits), cast_slice_mut(result)));
        }
        ("matvec_q4", [weights, x, y]) => {
            let (blocks, parts): (&[[u8; 18]], &[[f32; 32]]) = (cast_slice(weights), cast_slice(x));
            fill(cast_slice_mut(y), |row| -> f32 {
                blocks[row * parts.len()..]
                    .iter()
                    .zip(parts)
                    .map(dot_nibbles)
                    .sum()
            });
        }
        ("skinning", [rest, influences, bones, skinned]) => fill(cast_slice_mut(skinned), |id| {
            skin(
                cast_slice(rest)[id],
                cast_slice(influences)[id],
                cast_slice(bones),
            )
        }),
        ("cull", [spheres, planes, visible, arguments]) => {
            let (spheres, planes): (&[Vec4], &[Vec4]) = (cast_slice(spheres), cast_slice(planes));
            let is_inside = |&id: &u32| {
                let sphere = spheres[id as usize];
                (planes.iter()).all(|plane| plane.truncate().dot(sphere.truncate()) + plane.w >= -sphere.w)
            };
            let found: Vec<_> = (0..case.threads[0]).into_par_iter().filter(is_inside).collect();
            visible[..found.len()].copy_from_slice(&found);
            arguments[1] += found.len() as u32;
        }
        ("bitonic_pass", [entries]) => sort_pass(cast_slice_mut(entries), scalars.size(1), scalars.size(2)),
        ("springs", [ends, lengths, positions, velocities, forces]) => {
            let (ends, lengths) = (cast_slice(ends), cast_slice(lengths));
            let (positions, velocities, stiffness) =
                (cast_slice(positions), cast_slice(velocities), scalars.float(0));
            accumulate(cast_slice_mut(forces), ends.len(), |id, forces| {
                springs::pull(id, ends, lengths, positions, velocities, forces, stiffness);
            });
        }
        _ => return false,
    }
    true
}

fn hit_box(origin: Vec3, inverse: Vec3, node: &[u32; 8]) -> f32 {
    let corners: &[Vec3] = cast_slice(&node[..6]);
    let (t0, t1) = ((corners[0] - origin) * inverse, (corners[1] - origin) * inverse);
    let (enter, leave) = (t0.min(t1).max_element(), t0.max(t1).min_element());
    if leave >= enter && leave > 0.0 {
        enter
    } else {
        MISS
    }
}

fn hit_triangle([origin, direction]: [Vec3; 2], [a, b, c]: [Vec3; 3]) -> f32 {
    let (ab, ac, offset) = (b - a, c - a, origin - a);
    let p = direction.cross(ac);
    let determinant = ab.dot(p);
    let u = offset.dot(p) / determinant;
    if determinant.abs() < 1e-8 || !(0.0..=1.0).contains(&u) {
        return MISS;
    }
    let q = offset.cross(ab);
    let (v, t) = (direction.dot(q) / determinant, ac.dot(q) / determinant);
    if v >= 0.0 && u + v <= 1.0 && t > 0.0 {
        t
    } else {
        MISS
    }
}

fn trace(ray: [Vec3; 2], nodes: &[[u32; 8]], triangles: &[[Vec3; 3]]) -> f32 {
    let (inverse, mut nearest, mut stack, mut top) = (ray[1].recip(), MISS, [0; 32], 1);
    while top > 0 {
        top -= 1;
        let [first, count] = [6, 7].map(|field| nodes[stack[top]][field] as usize);
        if count > 0 {
            for &triangle in &triangles[first..][..count] {
                nearest = nearest.min(hit_triangle(ray, triangle));
            }
            continue;
        }
        let [left, right] = [first, first + 1].map(|child| (hit_box(ray[0], inverse, &nodes[child]), child));
        for (distance, child) in if left.0 <= right.0 {
            [right, left]
        } else {
            [left, right]
        } {
            if distance < nearest {
                stack[top] = child;
                top += 1;
            }
        }
    }
    nearest
}

fn density(id: usize, positions: &[Vec3], starts: &[u32], scalars: &Scalars) -> f32 {
    let (size, radius, mass) = (scalars.word(1) as i32, scalars.float(2), scalars.float(3));
    let (position, scale) = (positions[id], 315.0 / (64.0 * PI * radius.powi(9)));
    let (home, mut density) = ((position / radius).floor().as_ivec3(), 0.0);
    for neighbour in 0..27 {
        let cell = home + ivec3(neighbour % 3, neighbour / 3 % 3, neighbour / 9) - IVec3::ONE;
        if cell.min_element() < 0 || cell.max_element() >= size {
            continue;
        }
        let key = ((cell.z * size + cell.y) * size + cell.x) as usize;
        for other in &positions[starts[key] as usize..starts[key + 1] as usize] {
            let gap = radius * radius - other.distance_squared(position);
            if gap > 0.0 {
                density += mass * (scale * gap * gap * gap);
            }
        }
    }
    density
}

fn softmax(logits: &[f32], result: &mut [f32]) {
    let (peak, mut sum) = (logits.iter().copied().fold(f32::MIN, f32::max), 0.0);
    for (result, logit) in result.iter_mut().zip(logits) {
        *result = (logit - peak).exp();
        sum += *result;
    }
    result.iter_mut().for_each(|result| *result /= sum);
}

fn dot_nibbles((block, part): (&[u8; 18], &[f32; 32])) -> f32 {
    // The scale is a positive, normal half.
    let scale = f32::from_bits((u32::from(u16::from_le_bytes([block[0], block[1]])) << 13) + (112 << 23));
    let weight = |nibble: u8| f32::from(nibble as i8 - 8);
    let add =
        |sum, i: usize| sum + weight(block[2 + i] & 15) * part[i] + weight(block[2 + i] >> 4) * part[i + 16];
    (0..16).fold(0.0, add) * scale
}

fn skin(vertex: [f32; 10], [weights, bones]: [[u32; 4]; 2], matrices: &[Mat4]) -> [f32; 10] {
    let weights: [f32; 4] = cast(weights);
    let blend: Mat4 = (0..4).map(|i| matrices[bones[i] as usize] * weights[i]).sum();
    let mut skinned = vertex;
    let vectors: &mut [Vec3] = cast_slice_mut(&mut skinned[..9]);
    vectors[0] = blend.transform_point3(vectors[0]);
    for direction in &mut vectors[1..] {
        *direction = blend.transform_vector3(*direction).normalize();
    }
    skinned
}

fn sort_pass(entries: &mut [[u32; 2]], block: usize, stride: usize) {
    entries
        .par_chunks_mut(2 * stride)
        .enumerate()
        .for_each(|(number, chunk)| {
            let ((low, high), is_ascending) =
                (chunk.split_at_mut(stride), (2 * stride * number) & block == 0);
            for (a, b) in low.iter_mut().zip(high) {
                if (a[0] > b[0]) == is_ascending {
                    std::mem::swap(a, b);
                }
            }
        });
}

//! Kernels that search and sort.

use bytemuck::{cast_slice, cast_slice_mut};
use rayon::prelude::*;
use warpweft::glam::Vec3;

use super::{Scalars, fill};
use crate::suite::Case;

pub(super) fn run(case: &Case, _: &Scalars, resources: &mut [&mut [u32]]) -> bool {
    match (case.name, resources) {
        ("hash_lookup", [table, keys, values]) => fill(values, |id| find(cast_slice(table), keys[id])),
        ("kd_nearest", [points, queries, distances]) => {
            fill(cast_slice_mut(distances), |id| {
                nearest(cast_slice(points), cast_slice(queries)[id])
            });
        }
        ("block_sort", [keys]) => cast_slice_mut(keys).par_iter_mut().for_each(sort),
        _ => return false,
    }
    true
}

fn find(table: &[[u32; 2]], key: u32) -> u32 {
    let hash = (key ^ key >> 16).wrapping_mul(0x85eb_ca6b);
    let hash = (hash ^ hash >> 13).wrapping_mul(0xc2b2_ae35);
    let capacity = table.len() as u32;
    let mut index = (hash ^ hash >> 16) % capacity;
    for _ in 0..capacity {
        match table[index as usize] {
            [found, value] if found == key => return value,
            [0, _] => break,
            _ => index = (index + 1) % capacity,
        }
    }
    u32::MAX
}

fn nearest(points: &[Vec3], query: Vec3) -> f32 {
    let (mut best, mut stack, mut top) = (f32::MAX, [(0, 0, 0.0); 24], 1);
    while top > 0 {
        top -= 1;
        let (mut node, mut axis, gap) = stack[top];
        if gap >= best {
            continue;
        }
        while node < points.len() {
            let offset = query - points[node];
            best = best.min(offset.length_squared());
            let side = offset.to_array()[axis];
            axis = (axis + 1) % 3;
            stack[top] = (2 * node + 1 + usize::from(side < 0.0), axis, side * side);
            top += 1;
            node = 2 * node + 2 - usize::from(side < 0.0);
        }
    }
    best.sqrt()
}

/// A bitonic network, as the kernel has it.
fn sort(keys: &mut [u32; 512]) {
    for level in 1..=9 {
        for stride in (0..level).rev().map(|step| 1 << step) {
            let before = *keys;
            for (index, key) in keys.iter_mut().enumerate() {
                let (own, other) = (before[index], before[index ^ stride]);
                let keeps_lower = (index & stride == 0) == (index & 1 << level == 0);
                *key = if keeps_lower {
                    own.min(other)
                } else {
                    own.max(other)
                };
            }
        }
    }
}

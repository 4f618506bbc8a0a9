//! Kernels that step a simulation.

use super::images::{bilinear, taps};
use super::*;

#[cube(launch)]
pub fn nbody(bodies: &Array<Four>, accelerations: &mut Array<Four>, count: u32) {
    let id = ABSOLUTE_POS_X as usize;
    let own = bodies[id];
    let mut sum = Four::new(0.0f32);
    for index in 0..count {
        let other = bodies[index as usize];
        let offset = other - own;
        let inverse = 1.0 / (length_squared(offset) + 0.01).sqrt();
        sum += scale(offset, other[3] * inverse * inverse * inverse);
    }
    let mean = sum / Four::new(count as f32);
    accelerations[id] = three(mean[0], mean[1], mean[2]);
}

#[cube(launch)]
pub fn advect(field: &Array<u32>, result: &mut Array<u32>, side: u32, step: f32) {
    let half = Four::new(0.5f32);
    let here = three(
        ABSOLUTE_POS_X as f32,
        ABSOLUTE_POS_Y as f32,
        ABSOLUTE_POS_Z as f32,
    ) + half;
    let origin = (here - scale(decode(field[cell(side)]) - half, step)) / Four::new(side as f32);
    let x = taps(origin[0], side);
    let y = taps(origin[1], side);
    let z = taps(origin[2], side);
    let near = bilinear(field, z.low * side * side, side, &x, &y);
    let far = bilinear(field, z.high * side * side, side, &x, &y);
    result[cell(side)] = encode(mix(near, far, z.weight));
}

#[cube(launch)]
pub fn stencil(heat: &Array<f32>, next: &mut Array<f32>, side: u32) {
    let (i, row, layer) = (cell(side), side as usize, (side * side) as usize);
    let least = min(ABSOLUTE_POS_X, min(ABSOLUTE_POS_Y, ABSOLUTE_POS_Z));
    let greatest = max(ABSOLUTE_POS_X, max(ABSOLUTE_POS_Y, ABSOLUTE_POS_Z));
    let mut value = heat[i];
    if least > 0 && greatest < side - 1 {
        let around =
            heat[i - 1] + heat[i + 1] + heat[i - row] + heat[i + row] + heat[i - layer] + heat[i + layer];
        value += 0.1 * (around - 6.0 * value);
    }
    next[i] = value;
}

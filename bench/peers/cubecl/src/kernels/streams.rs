//! Kernels that stream through memory.

use super::*;

#[cube(launch)]
pub fn square(input: &Array<f32>, output: &mut Array<f32>) {
    let id = ABSOLUTE_POS_X as usize;
    output[id] = input[id] * input[id];
}

#[cube(launch)]
pub fn square_in_place(data: &mut Array<f32>) {
    let id = ABSOLUTE_POS_X as usize;
    data[id] = data[id] * data[id];
}

#[cube(launch)]
pub fn add(left: &Array<Four>, right: &Array<Four>, sums: &mut Array<Four>) {
    let id = ABSOLUTE_POS_X as usize;
    sums[id] = left[id] + right[id];
}

#[cube(launch)]
pub fn distance(points: &Array<Vector<f32, Const<2>>>, result: &mut Array<u32>, width: u32, height: u32) {
    let point = points[pixel(width)];
    let middle = three((width / 2) as f32, (height / 2) as f32, 0.0);
    let offset = three(point[0], point[1], 0.0) - middle;
    let grey = length_squared(offset).sqrt() / length_squared(middle).sqrt();
    result[pixel(width)] = encode(four(grey, grey, grey, 1.0));
}

#[cube(launch)]
pub fn copy_image(source: &Array<u32>, target: &mut Array<u32>, side: u32) {
    target[pixel(side)] = encode(decode(source[pixel(side)]));
}

/// An array cannot hold structs, so a particle is seven floats: position, velocity and life.
#[cube(launch)]
pub fn particles(floats: &mut Array<f32>, step: f32) {
    let at = 7 * ABSOLUTE_POS_X as usize;
    let mut velocity = three(floats[at + 3], floats[at + 4] - 9.81 * step, floats[at + 5]);
    let mut position = three(floats[at], floats[at + 1], floats[at + 2]) + scale(velocity, step);
    let life = floats[at + 6];
    if position[1] < 0.0 {
        position *= three(1.0, -1.0, 1.0);
        velocity *= three(1.0, -0.8, 1.0);
    }
    #[unroll]
    for axis in 0..3usize {
        floats[at + axis] = position[axis];
        floats[at + 3 + axis] = velocity[axis] * 0.999;
    }
    floats[at + 6] = life - step;
}

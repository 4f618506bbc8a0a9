//! Kernels whose threads share memory.

use super::*;

#[cube(launch)]
pub fn histogram(values: &Array<f32>, bins: &mut Array<Atomic<u32>>) {
    let local = SharedMemory::<Atomic<u32>>::new(256usize);
    let index = UNIT_POS_X as usize;
    local[index].store(0);
    sync_cube();
    let bin = min((values[ABSOLUTE_POS_X as usize] * 256.0) as u32, 255);
    local[bin as usize].fetch_add(1);
    sync_cube();
    let count = local[index].load();
    if count > 0 {
        bins[index].fetch_add(count);
    }
}

#[cube(launch)]
pub fn reduction(values: &Array<f32>, sums: &mut Array<f32>) {
    let mut partial = SharedMemory::<f32>::new(256usize);
    let index = UNIT_POS_X as usize;
    partial[index] = values[ABSOLUTE_POS_X as usize];
    sync_cube();
    let mut stride = 128usize;
    while stride > 0 {
        if index < stride {
            partial[index] = partial[index] + partial[index + stride];
        }
        sync_cube();
        stride /= 2;
    }
    if index == 0 {
        sums[CUBE_POS_X as usize] = partial[0];
    }
}

#[cube(launch)]
pub fn matmul(left: &Array<f32>, right: &Array<f32>, product: &mut Array<f32>, side: u32) {
    let mut left_tile = SharedMemory::<f32>::new(256usize);
    let mut right_tile = SharedMemory::<f32>::new(256usize);
    let (column, row) = (UNIT_POS_X as usize, UNIT_POS_Y as usize);
    let mut sum = 0.0f32;
    for tile in 0..side / 16 {
        left_tile[16 * row + column] = left[(ABSOLUTE_POS_Y * side + 16 * tile + UNIT_POS_X) as usize];
        right_tile[16 * row + column] = right[((16 * tile + UNIT_POS_Y) * side + ABSOLUTE_POS_X) as usize];
        sync_cube();
        for k in 0..16usize {
            sum += left_tile[16 * row + k] * right_tile[16 * k + column];
        }
        sync_cube();
    }
    product[pixel(side)] = sum;
}

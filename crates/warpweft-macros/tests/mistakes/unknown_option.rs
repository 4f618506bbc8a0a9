use warpweft::prelude::*;

#[kernel(workgroup_size = 64)]
pub fn clear(id: usize, values: &mut [f32]) {
    values[id] = 0.0;
}

fn main() {}

use warpweft::prelude::*;

#[kernel]
fn scale(id: usize, values: &mut [f32], factor: f32) {
    values[id] *= factor;
}

pub fn run(device: &Device, floats: &Buffer<f32>, integers: &Buffer<u32>) -> warpweft::Result<()> {
    scale::launch(device, floats.len(), integers, 2.0)
}

fn main() {}

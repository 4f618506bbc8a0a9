use warpweft::prelude::*;

#[kernel]
fn scale(id: usize, values: &mut [f32], factor: f32) {
    values[id] *= factor;
}

pub fn run(device: &Device, values: &mut [f32]) -> warpweft::Result<()> {
    scale::launch(device, values.len(), values, 2.0)
}

fn main() {}

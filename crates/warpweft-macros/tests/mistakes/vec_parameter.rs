use warpweft::prelude::*;

#[kernel]
fn run(id: usize, values: &mut [f32], weights: Vec<f32>) {
    values[id] = weights[0];
}

fn main() {}

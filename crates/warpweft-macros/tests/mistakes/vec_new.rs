use warpweft::prelude::*;

#[kernel]
fn run(id: usize, values: &mut [f32]) {
    let weights: Vec<f32> = Vec::new();
    values[id] *= weights[0];
}

fn main() {}

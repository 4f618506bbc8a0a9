use warpweft::prelude::*;

#[kernel]
fn run(id: usize, values: &mut [f32]) {
    let weights = vec![0.5, 2.0];
    values[id] *= weights[0];
}

fn main() {}

use warpweft::prelude::*;

#[kernel]
fn run(id: usize, values: &[f32]) {
    values[id] = 1.0;
}

fn main() {}

use warpweft::prelude::*;

#[kernel]
fn run(id: usize, values: &mut [f32], height: f32) {
    values[id] = heigth;
}

fn main() {}

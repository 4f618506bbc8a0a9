use warpweft::prelude::*;

fn square(x: f32) -> f32 {
    x * x
}

#[kernel]
fn run(id: usize, values: &mut [f32]) {
    values[id] = square(values[id]);
}

fn main() {}

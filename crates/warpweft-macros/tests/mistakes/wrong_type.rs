use warpweft::prelude::*;

#[kernel]
fn run(id: usize, values: &mut [f32]) {
    values[id] = id;
}

fn main() {}

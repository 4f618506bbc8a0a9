use warpweft::prelude::*;

#[kernel]
fn run(id: usize, values: &mut [f32], count: u32) {
    values[id] += count;
}

fn main() {}

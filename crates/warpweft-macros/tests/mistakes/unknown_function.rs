use warpweft::prelude::*;

#[kernel]
fn fill(id: usize, values: &mut [f32]) {
    values[id] = smoth(values[id]).abs();
}

fn main() {}

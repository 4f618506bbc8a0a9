use warpweft::prelude::*;

#[kernel]
pub fn first(id: usize, values: &[f32]) -> f32 {
    values[id]
}

fn main() {}

use warpweft::prelude::*;

#[kernel]
fn clear(values: &mut [f32]) {
    values[0] = 0.0;
}

fn main() {}

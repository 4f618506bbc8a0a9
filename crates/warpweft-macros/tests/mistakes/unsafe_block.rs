use warpweft::prelude::*;

#[kernel]
fn run(id: usize, values: &mut [f32]) {
    values[id] = unsafe { *values.get_unchecked(0) };
}

fn main() {}

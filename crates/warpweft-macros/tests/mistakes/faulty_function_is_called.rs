use warpweft::prelude::*;

#[callable]
fn first(values: &[f32]) -> f32 {
    unsafe { *values.get_unchecked(0) }
}

#[kernel]
fn spread(id: usize, values: &mut [f32]) {
    values[id] = first(values) + first(&values[1..]);
}

fn main() {}

use warpweft::prelude::*;

#[kernel]
fn run(id: usize, values: &mut [f32]) {
    let _label = "particle";
    values[id] = 0.0;
}

fn main() {}

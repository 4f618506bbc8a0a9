use warpweft::prelude::*;

#[kernel]
fn run(id: usize, values: &mut [u32]) {
    if id == 0 {
        values.rotate_left(1);
    }
}

fn main() {}

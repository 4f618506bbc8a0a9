use warpweft::prelude::*;

macro_rules! twice {
    ($value:expr) => {
        2 * $value
    };
}

#[kernel]
fn run(id: usize, values: &mut [u32]) {
    values[id] = twice!(values[id]);
}

fn main() {}

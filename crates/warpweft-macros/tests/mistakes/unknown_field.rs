use warpweft::prelude::*;

#[kernel]
fn run(id: usize, points: &mut [Vec2]) {
    points[id].z = 0.0;
}

fn main() {}

use warpweft::prelude::*;

#[kernel]
fn paint(id: UVec2, image: &mut Image2D) {
    image.write(id, Vec3::ONE);
}

fn main() {}

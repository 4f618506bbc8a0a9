//! Line-by-line ports, with CubeCL's bounds checks on. Images are `rgba8`, in linear memory.

pub mod cooperative;
pub mod images;
pub mod path_tracer;
pub mod simulations;
pub mod streams;

use cubecl::prelude::*;

/// A colour, or a point whose last lane is unused.
pub type Four = Vector<f32, Const<4>>;

#[cube]
pub fn four(x: f32, y: f32, z: f32, w: f32) -> Four {
    let mut vector = Four::new(x);
    vector[1] = y;
    vector[2] = z;
    vector[3] = w;
    vector
}

#[cube]
pub fn three(x: f32, y: f32, z: f32) -> Four {
    four(x, y, z, 0.0)
}

#[cube]
pub fn scale(vector: Four, factor: f32) -> Four {
    vector * Four::new(factor)
}

#[cube]
pub fn length_squared(point: Four) -> f32 {
    point[0] * point[0] + point[1] * point[1] + point[2] * point[2]
}

#[cube]
pub fn mix(from: Four, to: Four, share: f32) -> Four {
    from + scale(to - from, share)
}

#[cube]
pub fn decode(texel: u32) -> Four {
    let mut colour = Four::new(0.0f32);
    #[unroll]
    for channel in 0..4u32 {
        colour[channel as usize] = ((texel >> (8 * channel)) & 255) as f32;
    }
    scale(colour, 1.0 / 255.0)
}

#[cube]
pub fn encode(colour: Four) -> u32 {
    let mut texel = 0u32;
    #[unroll]
    for channel in 0..4u32 {
        let level = clamp(colour[channel as usize], 0.0, 1.0) * 255.0 + 0.5;
        texel |= (level as u32) << (8 * channel);
    }
    texel
}

/// This thread's place in an image of this width.
#[cube]
pub fn pixel(width: u32) -> usize {
    (ABSOLUTE_POS_Y * width + ABSOLUTE_POS_X) as usize
}

/// This thread's place in a cube of this side.
#[cube]
pub fn cell(side: u32) -> usize {
    ((ABSOLUTE_POS_Z * side + ABSOLUTE_POS_Y) * side + ABSOLUTE_POS_X) as usize
}

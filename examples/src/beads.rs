//! Draws particles in the unit cube as small balls, for the simulations.

use warpweft::prelude::*;
use warpweft::spatial::Position;
use warpweft::{Array2D, Buffer2D, Result};

/// A particle that can be drawn.
#[callable]
pub trait Bead: Position {
    fn colour(&self) -> Vec3;
}

/// From the middle of the cube to the camera.
const DISTANCE: f32 = 2.2;

/// A pixel holds its nearness above 18 bits of colour, so that an atomic maximum keeps the nearest.
#[callable]
fn pack(nearness: f32, colour: Vec3) -> u32 {
    let levels = (colour.saturate() * 63.0).round().as_uvec3();
    ((nearness.saturate() * 16_383.0) as u32) << 18 | levels.x << 12 | levels.y << 6 | levels.z
}

#[kernel]
fn splat<B: Bead>(id: usize, beads: &[B], radius: f32, pixels: &mut Array2D<u32>) {
    let seen = (beads[id].position() - vec3(0.5, 0.25, 0.5))
        .rotate_y(-0.5)
        .rotate_x(0.45);
    let zoom = 1.75 * pixels.height() as f32 / (DISTANCE - seen.z);
    let centre = 0.5 * pixels.size().as_vec2() + zoom * vec2(seen.x, -seen.y);
    let reach = (zoom * radius).max(0.75);
    let (first, last) = ((centre - reach).as_ivec2(), (centre + reach).as_ivec2());
    for y in first.y..=last.y {
        for x in first.x..=last.x {
            let across = (ivec2(x, y).as_vec2() + 0.5 - centre) / reach;
            if across.length_squared() < 1.0 && pixels.contains(ivec2(x, y)) {
                let normal = across.extend((1.0 - across.length_squared()).sqrt());
                let light = 0.45 + 0.6 * normal.dot(vec3(-0.4, -0.7, 0.6)).max(0.0);
                let nearness = 0.5 + 0.4 * (seen.z + radius * normal.z);
                atomic::max(
                    &mut pixels[ivec2(x, y)],
                    pack(nearness, light * beads[id].colour()),
                );
            }
        }
    }
}

#[kernel]
fn develop(id: UVec2, pixels: &Array2D<u32>, image: &mut Image2D) {
    let colour = match pixels[id] {
        0 => vec3(0.07, 0.08, 0.11),
        pixel => (uvec3(pixel >> 12, pixel >> 6, pixel) & 63).as_vec3() / 63.0,
    };
    image.write(id, colour.extend(1.0));
}

pub struct Canvas {
    image: Texture,
    pixels: Buffer2D<u32>,
}

impl Canvas {
    pub fn new(image: Texture) -> Result<Self> {
        let pixels = image.device().buffer_2d_zeroed((image.width(), image.height()))?;
        Ok(Self { image, pixels })
    }

    pub fn draw<B: Bead>(&self, beads: &Buffer<B>, radius: f32) -> Result<()> {
        self.pixels.fill(0)?;
        splat::launch::<B>(beads.device(), beads.len(), beads, radius, &self.pixels)?;
        develop::launch(beads.device(), self.pixels.size(), &self.pixels, &self.image)
    }
}

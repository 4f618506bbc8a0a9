//! A million stars that orbit a centre: a buffer of structs that stays on the device, and atomics to draw it.

use std::f32::consts::PI;

use warpweft::Result;
use warpweft::prelude::*;
use warpweft::random::Rng;

use crate::{Clock, Demo, Painter};

pub const DEMO: Demo = Demo {
    name: "particles",
    about: "A galaxy of a million particles (Rust)",
    seconds: 3.0,
    start,
};

const COUNT: usize = 1_000_000;

#[derive(Clone, Copy, Debug, GpuStruct)]
pub struct Star {
    pub position: Vec2,
    pub velocity: Vec2,
}

/// The acceleration towards the centre. It falls off so that most stars go equally fast, as in a galaxy.
#[callable]
fn gravity(position: Vec2) -> Vec2 {
    -0.16 * position / (position.length_squared() + 0.02)
}

/// Starts the stars in a bar, which their orbits wind into a spiral.
#[kernel]
pub fn scatter(id: usize, stars: &mut [Star]) {
    let mut rng = Rng::new(0, id);
    let radius = 0.005 - 0.22 * (1.0 - 0.99 * rng.uniform()).ln();
    let stray = rng.uniform() - rng.uniform();
    let outwards = Vec2::from_angle(PI * (id % 2) as f32 + 1.9 * stray * stray.abs());
    let position = radius * outwards;
    let speed = (gravity(position).length() * radius).sqrt();
    stars[id] = Star {
        position,
        velocity: speed * outwards.perp() + 0.03 * rng.on_sphere().xy(),
    };
}

#[kernel]
pub fn advance(id: usize, stars: &mut [Star], dt: f32) {
    let star = &mut stars[id];
    star.velocity += gravity(star.position) * dt;
    star.position += star.velocity * dt;
}

/// Counts the stars in each pixel.
#[kernel]
pub fn count(id: usize, stars: &[Star], counts: &mut [u32], size: UVec2) {
    let seen = vec2(0.96, 0.28).rotate(stars[id].position * vec2(1.0, 0.6));
    let pixel = 0.5 * size.as_vec2() + 0.75 * size.y as f32 * seen;
    if pixel.cmpge(Vec2::ZERO).all() && pixel.cmplt(size.as_vec2()).all() {
        atomic::add(
            &mut counts[(pixel.y as u32 * size.x + pixel.x as u32) as usize],
            1,
        );
    }
}

#[kernel]
fn expose(id: UVec2, counts: &[u32], image: &mut Image2D, exposure: f32) {
    let light = counts[(id.y * image.width() + id.x) as usize] as f32 * exposure;
    let colour = 1.0 - (-vec3(0.3, 0.4, 0.85) * light.powf(0.7) - vec3(0.05, 0.02, 0.0) * light).exp();
    image.write(id, colour.extend(1.0));
}

fn start(image: Texture) -> Result<Painter> {
    let (device, size) = (image.device().clone(), uvec2(image.width(), image.height()));
    let stars = device.buffer_zeroed(COUNT)?;
    let counts = device.buffer_zeroed(size.x as usize * size.y as usize)?;
    scatter::launch(&device, COUNT, &stars)?;
    let mut clock = Clock::default();
    Ok(Box::new(move |seconds| {
        for _ in clock.due(seconds) {
            advance::launch(&device, COUNT, &stars, 1.0 / Clock::RATE)?;
        }
        counts.fill(0)?;
        count::launch(&device, COUNT, &stars, &counts, size)?;
        expose::launch(
            &device,
            size,
            &counts,
            &image,
            (size.y as f32).powi(2) / COUNT as f32,
        )
    }))
}

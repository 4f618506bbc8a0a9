use std::f32::consts::TAU;

use warpweft::glam::{UVec2, Vec3, Vec4};
use warpweft::{Image2D, callable, kernel};

const FAR: f32 = 20.0;

#[callable]
fn random(state: &mut u32) -> f32 {
    *state = state.wrapping_mul(747_796_405).wrapping_add(2_891_336_453);
    let word = (*state ^ (*state >> 15)).wrapping_mul(277_803_737);
    (word >> 8) as f32 / 16_777_216.0
}

/// The distance to a ball, a rounded box and the floor.
#[callable]
fn scene(point: Vec3) -> f32 {
    let ball = (point - Vec3::new(-0.8, 0.0, 0.0)).length() - 0.7;
    let outside = (point - Vec3::new(0.9, -0.2, 0.0)).abs() - 0.4;
    let cube = outside.max(Vec3::ZERO).length() - 0.1;
    ball.min(cube).min(point.y + 0.7)
}

#[callable]
fn normal_at(point: Vec3) -> Vec3 {
    let x = scene(point + Vec3::new(0.001, 0.0, 0.0));
    let y = scene(point + Vec3::new(0.0, 0.001, 0.0));
    let z = scene(point + Vec3::new(0.0, 0.0, 0.001));
    (Vec3::new(x, y, z) - scene(point)).normalize()
}

#[callable]
fn march(origin: Vec3, direction: Vec3) -> f32 {
    let mut travelled = 0.0;
    for _ in 0..96 {
        let clearance = scene(origin + direction * travelled);
        if clearance < 0.001 || travelled > FAR {
            break;
        }
        travelled += clearance;
    }
    travelled
}

#[callable]
fn trace(mut origin: Vec3, mut direction: Vec3, state: &mut u32) -> Vec3 {
    let mut carried = Vec3::ONE;
    for _ in 0..4 {
        let travelled = march(origin, direction);
        if travelled > FAR {
            return carried * Vec3::new(0.7, 0.8, 1.0) * (0.75 + 0.25 * direction.y);
        }
        let hit = origin + direction * travelled;
        let normal = normal_at(hit);
        let height = 2.0 * random(state) - 1.0;
        let angle = TAU * random(state);
        let radius = (1.0 - height * height).sqrt();
        direction =
            (normal * 1.001 + Vec3::new(radius * angle.cos(), radius * angle.sin(), height)).normalize();
        origin = hit + normal * 0.01;
        carried *= Vec3::new(0.8, 0.7, 0.6);
    }
    Vec3::ZERO
}

#[callable]
pub fn shade(pixel: UVec2, side: u32, samples: u32) -> Vec4 {
    let mut state = (pixel.y * side + pixel.x).wrapping_mul(2_654_435_761);
    let mut sum = Vec3::ZERO;
    for _ in 0..samples {
        let x = (pixel.x as f32 + random(&mut state)) / side as f32 - 0.5;
        let y = 0.4 - (pixel.y as f32 + random(&mut state)) / side as f32;
        sum += trace(
            Vec3::new(0.0, 0.5, 4.0),
            Vec3::new(x, y, -1.0).normalize(),
            &mut state,
        );
    }
    (sum * (1.0 / samples as f32)).extend(1.0)
}

#[kernel]
pub fn draw(pixel: UVec2, image: &mut Image2D, side: u32, samples: u32) {
    image.write(pixel, shade(pixel, side, samples));
}

//! A path tracer over a signed distance field.

use super::*;

#[cube]
fn random(state: &mut u32) -> f32 {
    *state = *state * 747_796_405u32 + 2_891_336_453u32;
    let word = (*state ^ (*state >> 15)) * 277_803_737u32;
    (word >> 8) as f32 / 16_777_216.0
}

#[cube]
fn unit(vector: Four) -> Four {
    scale(vector, 1.0 / length_squared(vector).sqrt())
}

#[cube]
fn scene(point: Four) -> f32 {
    let ball = length_squared(point - three(-0.8, 0.0, 0.0)).sqrt() - 0.7;
    let outside = (point - three(0.9, -0.2, 0.0)).abs() - Four::new(0.4f32);
    let block = length_squared(max(outside, Four::new(0.0f32))).sqrt() - 0.1;
    min(min(ball, block), point[1] + 0.7)
}

#[cube]
fn normal_at(point: Four) -> Four {
    let here = scene(point);
    unit(three(
        scene(point + three(0.001, 0.0, 0.0)) - here,
        scene(point + three(0.0, 0.001, 0.0)) - here,
        scene(point + three(0.0, 0.0, 0.001)) - here,
    ))
}

#[cube]
fn march(origin: Four, direction: Four) -> f32 {
    let mut travelled = 0.0f32;
    for _ in 0..96u32 {
        let clearance = scene(origin + scale(direction, travelled));
        if clearance < 0.001 || travelled > 20.0 {
            break;
        }
        travelled += clearance;
    }
    travelled
}

#[cube]
fn trace(eye: Four, ray: Four, state: &mut u32) -> Four {
    let mut origin = eye;
    let mut direction = ray;
    let mut carried = Four::new(1.0f32);
    let mut light = Four::new(0.0f32);
    for _ in 0..4u32 {
        let travelled = march(origin, direction);
        if travelled > 20.0 {
            light = scale(carried * three(0.7, 0.8, 1.0), 0.75 + 0.25 * direction[1]);
            break;
        }
        let hit = origin + scale(direction, travelled);
        let normal = normal_at(hit);
        let height = 2.0 * random(state) - 1.0;
        let angle = 6.283_185_5 * random(state);
        let radius = f32::sqrt(1.0 - height * height);
        direction =
            unit(scale(normal, 1.001) + three(radius * f32::cos(angle), radius * f32::sin(angle), height));
        origin = hit + scale(normal, 0.01);
        carried *= three(0.8, 0.7, 0.6);
    }
    light
}

#[cube(launch)]
pub fn path_tracer(image: &mut Array<u32>, side: u32, samples: u32) {
    let mut state = pixel(side) as u32 * 2_654_435_761u32;
    let mut sum = Four::new(0.0f32);
    for _ in 0..samples {
        let x = (ABSOLUTE_POS_X as f32 + random(&mut state)) / side as f32 - 0.5;
        let y = 0.4 - (ABSOLUTE_POS_Y as f32 + random(&mut state)) / side as f32;
        sum += trace(three(0.0, 0.5, 4.0), unit(three(x, y, -1.0)), &mut state);
    }
    let mean = scale(sum, 1.0 / samples as f32);
    image[pixel(side)] = encode(four(mean[0], mean[1], mean[2], 1.0));
}

//! Finds the shape that a membrane started from, given the waves that it ends in.

use warpweft::Result;
use warpweft::prelude::*;

use super::Fit;
use crate::{Clock, Demo, Painter};

pub const DEMO: Demo = Demo {
    name: "fit-start",
    about: "A simulation's start from its end: the waves, and the shape that is found to make them (Rust)",
    seconds: 1.0,
    start,
};

const SIZE: u32 = 96;

/// A point of the membrane is its height and its speed.
#[kernel]
fn release(id: usize, heights: &[f32], points: &mut [Vec2]) {
    points[id] = vec2(heights[id], 0.0);
}

/// The membrane wraps around, and stiffens as it stretches.
#[kernel]
fn advance(id: UVec2, before: &[Vec2], after: &mut [Vec2], size: u32) {
    let index = |x: u32, y: u32| ((id.y + y) % size * size + (id.x + x) % size) as usize;
    let Vec2 { x: height, y: speed } = before[index(0, 0)];
    let around = before[index(1, 0)].x
        + before[index(size - 1, 0)].x
        + before[index(0, 1)].x
        + before[index(0, size - 1)].x;
    let speed = speed + 0.3 * (around - 4.0 * height) - 0.01 * height * (1.0 + height * height);
    after[index(0, 0)] = vec2(height + speed, speed);
}

/// The heights of a face.
pub fn truth(size: u32) -> Vec<f32> {
    let height = |index: u32| {
        let p = (uvec2(index % size, index / size).as_vec2() + 0.5) / size as f32 - 0.5;
        let eyes = vec2(p.x.abs(), p.y).distance(vec2(0.11, -0.1)) - 0.03;
        let mouth = (p.length() - 0.19).abs().max(0.05 - p.y);
        let distance = eyes.min(mouth).min((p.length() - 0.33).abs()).max(0.0);
        (-(distance / 0.03).powi(2)).exp()
    };
    (0..size * size).map(height).collect()
}

/// A fit to a square of `size` points on a side, after half as many steps.
pub fn fit(device: &Device, size: u32) -> Result<Fit> {
    let (heights, count) = (device.buffer(&truth(size))?, (size * size) as usize);
    let (even, odd) = (device.buffer_zeroed::<Vec2>(count)?, device.buffer_zeroed(count)?);
    Fit::new(heights.clone(), even.cast()?, &vec![0.0; count], move || {
        let device = heights.device();
        release::launch(device, count, &heights, &even)?;
        (0..size / 4).try_for_each(|_| {
            advance::launch(device, (size, size), &even, &odd, size)?;
            advance::launch(device, (size, size), &odd, &even, size)
        })
    })
}

/// The end on the left, and the start on the right.
#[kernel]
fn show(id: UVec2, end: &[f32], start: &[f32], image: &mut Image2D) {
    let half = vec2(0.5 * image.width() as f32, image.height() as f32);
    let place = (vec2(id.x as f32 % half.x, id.y as f32) - 0.5 * half) / half.min_element() + 0.5;
    let point = (place * SIZE as f32).as_uvec2().min(UVec2::splat(SIZE - 1));
    let index = (point.y * SIZE + point.x) as usize;
    let height = if (id.x as f32) < half.x {
        2.0 * end[2 * index]
    } else {
        start[index]
    };
    let colour = 0.08 + height.max(0.0) * vec3(1.0, 0.7, 0.25) - height.min(0.0) * vec3(0.2, 0.5, 1.0);
    let is_inside = place.min_element() >= 0.0 && place.max_element() < 1.0;
    image.write(id, if is_inside { colour } else { Vec3::ZERO }.extend(1.0));
}

fn start(image: Texture) -> Result<Painter> {
    let (mut fit, mut clock) = (fit(image.device(), SIZE)?, Clock::default());
    Ok(Box::new(move |seconds| {
        clock.due(seconds).try_for_each(|_| fit.step())?;
        show::launch(image.device(), image.extent(), &fit.wanted, &fit.unknowns, &image)
    }))
}

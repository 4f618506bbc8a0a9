//! The Mandelbrot set: a loop with an early return, and an `Option`.

use warpweft::Result;
use warpweft::prelude::*;

use crate::{Demo, Painter};

pub const DEMO: Demo = Demo {
    name: "mandelbrot",
    about: "A zoom into the Mandelbrot set (Rust)",
    seconds: 1.5,
    start,
};

/// A smooth count of the iterations that `c` takes to escape, unless it stays.
#[callable]
pub fn escape_time(c: Vec2) -> Option<f32> {
    let mut z = Vec2::ZERO;
    for iteration in 0..512 {
        z = vec2(z.x * z.x - z.y * z.y, 2.0 * z.x * z.y) + c;
        if z.length_squared() > 256.0 {
            return Some(iteration as f32 + 4.0 - z.length_squared().log2().log2());
        }
    }
    None
}

#[kernel]
pub fn draw(id: UVec2, image: &mut Image2D, centre: Vec2, height: f32) {
    let size = image.size().as_vec2();
    let c = centre + (id.as_vec2() + 0.5 - 0.5 * size) / size.y * height;
    let colour = match escape_time(c) {
        Some(time) => {
            let phase = 0.9 * time.max(0.0).sqrt() + vec3(3.0, 3.6, 4.1);
            0.5 + 0.47 * vec3(phase.x.cos(), phase.y.cos(), phase.z.cos())
        }
        None => Vec3::ZERO,
    };
    image.write(id, colour.extend(1.0));
}

fn start(image: Texture) -> Result<Painter> {
    Ok(Box::new(move |seconds| {
        let depth = 0.5 - 0.5 * (0.2 * seconds).cos();
        let height = 2.8 * (-9.0 * depth).exp();
        draw::launch(
            image.device(),
            (image.width(), image.height()),
            &image,
            vec2(-0.743_644, 0.131_826),
            height,
        )
    }))
}

//! A hexagon that turns into a star, drawn from their signed distances.

#[expect(dead_code, reason = "it is also a program of its own, with a `main`")]
mod program;

use warpweft::{Result, Texture};

pub use self::program::{RADII, Radii, draw, shade};
use crate::{Demo, Painter};

pub const DEMO: Demo = Demo {
    name: "sdf",
    about: "A hexagon that turns into a star (Rust)",
    seconds: 0.6,
    start,
};

fn start(image: Texture) -> Result<Painter> {
    Ok(Box::new(move |seconds| {
        draw::launch(
            image.device(),
            (image.width(), image.height()),
            &image,
            RADII,
            seconds,
        )
    }))
}

//! Runs `shaders/julia.metal`.

use warpweft::{Result, Texture};

use crate::{Demo, Painter, shader};

pub const DEMO: Demo = Demo {
    name: "julia",
    about: "A Julia set that changes shape (Metal)",
    seconds: 3.0,
    start,
};

fn start(image: Texture) -> Result<Painter> {
    let julia = shader!("julia.metal")?.kernel("julia")?;
    julia.set_texture("image", &image)?;
    Ok(Box::new(move |seconds| {
        julia
            .set("time", seconds)?
            .dispatch(image.device(), image.extent())
    }))
}

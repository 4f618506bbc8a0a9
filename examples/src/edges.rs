//! Runs `shaders/edges.metal` on the picture of another example.

use warpweft::{Result, Shader, Texture};

use crate::{Demo, Painter, mandelbrot, shader};

pub const DEMO: Demo = Demo {
    name: "edges",
    about: "A picture in colour, in grey and as its edges (Metal)",
    seconds: 1.5,
    start,
};

pub fn filters() -> Result<Shader> {
    shader!("edges.metal")
}

fn start(image: Texture) -> Result<Painter> {
    let (device, [width, height, _]) = (image.device().clone(), image.extent());
    let source = device.texture(image.shape(), image.format())?;
    let mut paint_source = (mandelbrot::DEMO.start)(source.clone())?;
    let filters = filters()?;
    filters
        .set_texture("source", &source)?
        .set_texture("target", &image)?;
    let (grey, edges) = (filters.kernel("grey")?, filters.kernel("edges")?);
    // A launch can cover a part of its grid. Each filter starts further right.
    let from = move |left| warpweft::Grid::threads((width, height)).range((left, 0)..(width, height));
    Ok(Box::new(move |seconds| {
        paint_source(seconds)?;
        image.copy_from(&source)?;
        grey.dispatch(&device, from(width / 3))?;
        edges.dispatch(&device, from(width * 3 / 5))
    }))
}

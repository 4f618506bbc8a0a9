//! Runs a Unity compute shader that finds the edges in a picture. Writes `edges.png`.
//!
//! `cargo run --release --example edges -- photo.jpg`; without a file it draws a pattern of rings.

use warpweft::image::{DynamicImage, Rgb, RgbImage};
use warpweft::{Device, Format, Result, Shader};

fn rings() -> DynamicImage {
    let colour = |x: u32, y: u32| {
        let ring = (x as f32 - 256.0).hypot(y as f32 - 256.0) as u32 / 40;
        Rgb([(ring % 2 * 200) as u8, (x / 2) as u8, (y / 2) as u8])
    };
    RgbImage::from_fn(512, 512, colour).into()
}

fn main() -> Result<()> {
    let device = Device::auto()?;
    let source = match std::env::args_os().nth(1) {
        Some(path) => device.load_texture(path)?,
        None => device.texture_from_image(&rings())?,
    };
    let size = [source.width(), source.height()];
    let edges = device.texture_2d(size[0], size[1], Format::Rgba8)?;

    let shader = Shader::from_source("edges.compute", include_str!("edges.compute"))?;
    let kernel = shader.kernel("FindEdges")?;
    kernel.set_texture("Source", &source)?;
    kernel.set_texture("Edges", &edges)?;
    kernel.set("Threshold", 0.05)?;
    kernel.dispatch(&device, size)?;

    edges.save("edges.png")?;
    println!("wrote edges.png on {device}");
    Ok(())
}

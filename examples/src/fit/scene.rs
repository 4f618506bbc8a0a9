//! Finds the places, sizes and colours of three spheres from one picture, through `shaders/spheres.compute`.

use warpweft::Result;
use warpweft::prelude::*;

use super::Fit;
use crate::{Clock, Demo, Painter, shader};

pub const DEMO: Demo = Demo {
    name: "fit-scene",
    about: "A scene from its picture: the guess, the picture, and below them the fit (HLSL)",
    seconds: 3.0,
    start,
};

/// Each is a centre, a radius and a colour.
pub const TRUTH: [[f32; 7]; 3] = [
    [-0.55, 0.3, 0.0, 0.5, 1.0, 0.35, 0.2],
    [0.5, 0.45, -0.1, 0.38, 0.25, 0.9, 0.4],
    [0.15, -0.45, 0.1, 0.55, 0.3, 0.5, 1.0],
];

const GUESS: [[f32; 7]; 3] = [
    [-0.5, -0.1, 0.0, 0.3, 0.5, 0.5, 0.5],
    [0.1, 0.6, 0.0, 0.3, 0.5, 0.5, 0.5],
    [0.5, -0.3, 0.0, 0.3, 0.5, 0.5, 0.5],
];

/// A fit to a square picture with `size` pixels on a side.
pub fn fit(device: &Device, size: u32) -> Result<Fit> {
    let (spheres, pixels) = (
        device.buffer(TRUTH.as_flattened())?,
        device.buffer_zeroed(3 * (size * size) as usize)?,
    );
    let (render, device) = (shader!("spheres.compute")?.kernel("Render")?, device.clone());
    render
        .set_buffer("Spheres", &spheres.cast::<u8>()?)?
        .set("Size", size)?;
    render.set_buffer("Pixels", &pixels.cast::<u8>()?)?;
    Fit::new(spheres, pixels, GUESS.as_flattened(), move || {
        render.dispatch(&device, (size, size))
    })
}

fn start(image: Texture) -> Result<Painter> {
    let (device, mut clock) = (image.device().clone(), Clock::default());
    let (mut fit, show) = (fit(&device, 48)?, shader!("spheres.compute")?.kernel("Show")?);
    let (guess, truth) = (
        device.buffer(GUESS.as_flattened())?,
        device.buffer(TRUTH.as_flattened())?,
    );
    let (width, height) = (image.width(), image.height());
    let (left, top) = (width / 2, height * 2 / 5);
    show.set_texture("Image", &image)?;
    Ok(Box::new(move |seconds| {
        clock.due(seconds).try_for_each(|_| fit.step())?;
        let panels = [
            (&guess, uvec4(0, 0, left, top)),
            (&truth, uvec4(left, 0, width - left, top)),
            (&fit.unknowns, uvec4(0, top, width, height - top)),
        ];
        panels.into_iter().try_for_each(|(spheres, panel)| {
            show.set_buffer("Spheres", &spheres.cast::<u8>()?)?
                .set("Panel", panel)?;
            show.dispatch(&device, (panel.z, panel.w))
        })
    }))
}

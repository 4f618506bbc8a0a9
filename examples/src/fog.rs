//! Runs `shaders/fog.compute`.

use warpweft::{Result, ShaderKernel, Texture};

use crate::{Demo, Painter, shader};

pub const DEMO: Demo = Demo {
    name: "fog",
    about: "Volumetric fog with shafts of sunlight (HLSL)",
    seconds: 2.0,
    start,
};

pub fn kernel() -> Result<ShaderKernel> {
    shader!("fog.compute")?.kernel("Fog")
}

fn start(image: Texture) -> Result<Painter> {
    let fog = kernel()?;
    fog.set_texture("Image", &image)?;
    Ok(Box::new(move |seconds| {
        fog.set("time", seconds)?.dispatch(image.device(), image.extent())
    }))
}

//! Runs `shaders/cloth.compute`, whose buffers hold a struct that Rust shares.

use warpweft::prelude::*;
use warpweft::{Result, ShaderKernel};

use crate::{Clock, Demo, Painter, shader};

pub const DEMO: Demo = Demo {
    name: "cloth",
    about: "A cloth that falls on a ball (HLSL)",
    seconds: 3.0,
    start,
};

const SUBSTEPS: u32 = 12;

/// Binding a buffer checks that this is laid out as the shader's `Knot` is.
#[derive(Clone, Copy, Debug, GpuStruct)]
pub struct Knot {
    pub position: Vec3,
    pub velocity: Vec3,
}

pub struct Cloth {
    shader: Shader,
    step: ShaderKernel,
    side: u32,
    /// The current ones are the first.
    pub knots: [Buffer<Knot>; 2],
}

impl Cloth {
    pub fn new(device: &Device, side: u32) -> Result<Self> {
        let shader = shader!("cloth.compute")?;
        shader
            .set("Side", side)?
            .set("Dt", 1.0 / (Clock::RATE * SUBSTEPS as f32))?;
        let count = side as usize * side as usize;
        let knots = [device.buffer_zeroed(count)?, device.buffer_zeroed(count)?];
        shader
            .kernel("Spread")?
            .set_buffer("NextKnots", &knots[0])?
            .dispatch(device, (side, side))?;
        Ok(Self {
            step: shader.kernel("Step")?,
            shader,
            side,
            knots,
        })
    }

    /// Moves on by a sixtieth of a second.
    pub fn step(&mut self) -> Result<()> {
        for _ in 0..SUBSTEPS {
            let [now, next] = &self.knots;
            self.step
                .set_buffer("Knots", now)?
                .set_buffer("NextKnots", next)?;
            self.step.dispatch(now.device(), (self.side, self.side))?;
            self.knots.reverse();
        }
        Ok(())
    }
}

fn start(image: Texture) -> Result<Painter> {
    let device = image.device().clone();
    let (mut cloth, mut clock) = (Cloth::new(&device, 49)?, Clock::default());
    let nearest = device.buffer_zeroed::<u32>(image.width() as usize * image.height() as usize)?;
    let detail = (2 * image.height()).div_ceil(cloth.side);
    let points = detail * (cloth.side - 1);
    cloth
        .shader
        .set("Detail", detail)?
        .set_buffer("Nearest", &nearest)?
        .set_texture("Image", &image)?;
    let (rasterise, paint) = (cloth.shader.kernel("Rasterise")?, cloth.shader.kernel("Paint")?);
    Ok(Box::new(move |seconds| {
        clock.due(seconds).try_for_each(|_| cloth.step())?;
        nearest.fill(0)?;
        rasterise
            .set_buffer("Knots", &cloth.knots[0])?
            .dispatch(&device, (points, points))?;
        paint.dispatch(&device, image.extent())
    }))
}

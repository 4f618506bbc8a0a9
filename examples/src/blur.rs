//! Runs `shaders/blur.compute` on the picture of another example.

use warpweft::{Format, Grid, Result, ShaderKernel, Texture};

use crate::{Demo, Painter, mandelbrot, shader};

pub const DEMO: Demo = Demo {
    name: "blur",
    about: "A Gaussian blur through shared memory (HLSL)",
    seconds: 1.5,
    start,
};

/// Blurs one image in place.
pub struct Blur {
    kernel: ShaderKernel,
    image: Texture,
    transposed: Texture,
}

impl Blur {
    pub fn new(image: Texture) -> Result<Self> {
        let kernel = shader!("blur.compute")?.kernel("BlurAndTranspose")?;
        let transposed = image
            .device()
            .texture_2d(image.height(), image.width(), Format::Rgba32Float)?;
        Ok(Self {
            kernel,
            image,
            transposed,
        })
    }

    pub fn apply(&self, sigma: f32) -> Result<()> {
        self.kernel.set("Sigma", sigma)?;
        for (source, target) in [(&self.image, &self.transposed), (&self.transposed, &self.image)] {
            // Whole groups: the threads past the end of a row help to load it.
            let groups = Grid::groups((source.width().div_ceil(128), source.height()));
            self.kernel
                .set_texture("Source", source)?
                .set_texture("Target", target)?;
            self.kernel.dispatch(source.device(), groups)?;
        }
        Ok(())
    }
}

fn start(image: Texture) -> Result<Painter> {
    let (mut paint_source, blur) = ((mandelbrot::DEMO.start)(image.clone())?, Blur::new(image)?);
    Ok(Box::new(move |seconds| {
        paint_source(seconds)?;
        blur.apply(4.1 - 3.9 * seconds.cos())
    }))
}

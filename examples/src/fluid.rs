//! Runs `shaders/fluid.compute` from Rust, as the job `shaders/fluid.toml` does from the command line.

use warpweft::{Device, Format, Result, Shader, ShaderKernel, Texture};

use crate::{Clock, Demo, Painter, shader};

pub const DEMO: Demo = Demo {
    name: "fluid",
    about: "Two jets of dye in a stable fluid (HLSL)",
    seconds: 5.0,
    start,
};

const RELAXATIONS: usize = 30;

pub struct Fluid {
    shader: Shader,
    advect: ShaderKernel,
    measure: ShaderKernel,
    relax: ShaderKernel,
    project: ShaderKernel,
    /// The current texture of each pair is the first.
    pub cells: [Texture; 2],
    pressure: [Texture; 2],
    pub divergence: Texture,
}

impl Fluid {
    pub fn new(device: &Device, width: u32, height: u32) -> Result<Self> {
        let shader = shader!("fluid.compute")?;
        let grid = |format| device.texture_2d(width, height, format);
        let divergence = grid(Format::R32Float)?;
        shader.set_texture("Divergence", &divergence)?;
        Ok(Self {
            advect: shader.kernel("Advect")?,
            measure: shader.kernel("MeasureDivergence")?,
            relax: shader.kernel("Relax")?,
            project: shader.kernel("Project")?,
            shader,
            cells: [grid(Format::Rgba32Float)?, grid(Format::Rgba32Float)?],
            pressure: [grid(Format::R32Float)?, grid(Format::R32Float)?],
            divergence,
        })
    }

    pub fn step(&mut self) -> Result<()> {
        self.run(&self.advect)?;
        self.cells.reverse();
        self.measure_divergence()?;
        for _ in 0..RELAXATIONS {
            self.run(&self.relax)?;
            self.pressure.reverse();
        }
        self.run(&self.project)?;
        self.cells.reverse();
        Ok(())
    }

    pub fn measure_divergence(&self) -> Result<()> {
        self.run(&self.measure)
    }

    /// What is set on the shader holds for all its kernels.
    fn run(&self, kernel: &ShaderKernel) -> Result<()> {
        let Self {
            shader,
            cells,
            pressure,
            ..
        } = self;
        shader
            .set_texture("Cells", &cells[0])?
            .set_texture("NextCells", &cells[1])?;
        shader
            .set_texture("Pressure", &pressure[0])?
            .set_texture("NextPressure", &pressure[1])?;
        kernel.dispatch(cells[0].device(), cells[0].extent())
    }
}

fn start(image: Texture) -> Result<Painter> {
    let (mut fluid, mut clock) = (Fluid::new(image.device(), 256, 192)?, Clock::default());
    let paint = fluid.shader.kernel("Paint")?;
    paint.set_texture("Image", &image)?;
    Ok(Box::new(move |seconds| {
        clock.due(seconds).try_for_each(|_| fluid.step())?;
        paint
            .set_texture("Cells", &fluid.cells[0])?
            .dispatch(image.device(), image.extent())
    }))
}

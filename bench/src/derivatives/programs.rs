//! The programs that are differentiated. `peers/jax` and `peers/drjit` have the same, at the same sizes.

use warpweft::derivatives::{Derivatives, TapeBuilder};
use warpweft::prelude::*;
use warpweft::{Result, ShaderKernel};

type Seed = dyn Fn(&Derivatives) -> Result<()>;

pub struct Program {
    pub run: Box<dyn Fn() -> Result<()>>,
    pub track: Box<dyn Fn(TapeBuilder) -> TapeBuilder>,
    pub seed: Box<Seed>,
}

/// Sets a program up on a device, with its longest side divided by a number.
pub type Start = fn(&Device, usize) -> Result<Program>;

pub const PROGRAMS: [(&str, Start); 7] = [
    ("march", march),
    ("mpm", mpm),
    ("cloth", cloth),
    ("nbody", nbody),
    ("layer_norm", layer_norm),
    ("splat", splat),
    ("warp", warp),
];

macro_rules! shader {
    ($name:literal) => {
        Shader::from_source($name, include_str!(concat!("../../kernels/derivatives/", $name)))
    };
}

/// Numbers from `low` to `high`.
#[kernel]
fn scramble(id: u32, values: &mut [f32], low: f32, high: f32) {
    let mixed = (id ^ (id >> 15)).wrapping_mul(0x2c1b_3c6d);
    let mixed = (mixed ^ (mixed >> 13)).wrapping_mul(0x297a_2d39);
    values[id as usize] = low + (high - low) * ((mixed ^ (mixed >> 16)) >> 8) as f32 / (1 << 24) as f32;
}

fn random(device: &Device, count: usize, low: f32, high: f32) -> Result<Buffer<f32>> {
    let values = device.buffer_zeroed(count)?;
    scramble::launch(device, count, &values, low, high).map(|()| values)
}

/// One launch, whose first `inputs` buffers are tracked and whose last is seeded.
fn launch_of(
    kernel: ShaderKernel,
    grid: Grid,
    buffers: Vec<(&str, Buffer<f32>)>,
    inputs: usize,
) -> Result<Program> {
    for (name, buffer) in &buffers {
        kernel.set_buffer(*name, &buffer.cast::<u8>()?)?;
    }
    let buffers: Vec<_> = buffers.into_iter().map(|(_, buffer)| buffer).collect();
    let output = buffers[buffers.len() - 1].clone();
    let (device, seed) = (
        output.device().clone(),
        random(output.device(), output.len(), 0.5, 1.5)?,
    );
    Ok(Program {
        run: Box::new(move || kernel.dispatch(&device, grid.clone())),
        track: Box::new(move |tape| buffers[..inputs].iter().fold(tape, TapeBuilder::track)),
        seed: Box::new(move |seeds| seeds.set(&output, &seed)),
    })
}

fn march(device: &Device, divisor: usize) -> Result<Program> {
    let (kernel, size) = (shader!("march.compute")?.kernel("March")?, 2048 / divisor);
    let spheres = [-0.6f32, -0.2, 0.2, 0.6].map(|x| vec4(x, x * x - 0.2, 2.5, 0.3));
    kernel
        .set("Spheres", spheres)?
        .set("Size", size as u32)?
        .set("Steps", 64)?;
    let buffers = vec![("Image", device.buffer_zeroed(size * size)?)];
    Ok(Program {
        track: Box::new(|tape| tape.track("Spheres")),
        ..launch_of(kernel, Grid::threads(size * size), buffers, 0)?
    })
}

/// A particle is twelve floats: a position, a velocity, a matrix, a volume and padding.
#[kernel]
fn settle(id: usize, particles: &mut [f32]) {
    match id % 12 {
        0 | 1 => {}
        8 => particles[id] = 1.0,
        _ => particles[id] = 0.0,
    }
}

fn mpm(device: &Device, divisor: usize) -> Result<Program> {
    const NODES: usize = 512 * 512;
    let (shader, count) = (shader!("mpm.metal")?, (1 << 20) / divisor / divisor);
    let (particles, grid) = (
        random(device, 12 * count, 0.1, 0.9)?,
        device.buffer_zeroed::<u8>(16 * NODES)?,
    );
    settle::launch(device, particles.len(), &particles)?;
    shader
        .set_buffer("particles", &particles.cast::<u8>()?)?
        .set_buffer("grid", &grid)?;
    shader.set_buffer("velocities", &device.buffer_zeroed::<Vec2>(NODES)?)?;
    let launches = [
        (shader.kernel("scatter")?, count),
        (shader.kernel("update")?, NODES),
        (shader.kernel("gather")?, count),
    ];
    let step = move || {
        grid.fill(0)?;
        launches
            .iter()
            .try_for_each(|(kernel, threads)| kernel.dispatch(grid.device(), *threads))
    };
    let seeded = particles.clone();
    Ok(Program {
        run: Box::new(move || (0..4).try_for_each(|_| step())),
        track: Box::new(move |tape| tape.track(&particles)),
        seed: Box::new(move |seeds| seeds.of(&seeded)?.fill(1.0)),
    })
}

#[kernel]
fn lay_out(id: usize, positions: &mut [Vec4], size: usize) {
    positions[id] += vec4((id % size) as f32, 0.0, (id / size) as f32, 0.0);
}

fn cloth(device: &Device, divisor: usize) -> Result<Program> {
    let (kernel, size) = (shader!("cloth.compute")?.kernel("Step")?, 2048 / divisor);
    let positions = random(device, 4 * size * size, 0.0, 0.1)?.cast::<Vec4>()?;
    lay_out::launch(device, size * size, &positions, size)?;
    let (next, velocities) = (
        device.buffer_zeroed(size * size)?,
        device.buffer_zeroed::<Vec4>(size * size)?,
    );
    kernel
        .set("Size", size as i32)?
        .set_buffer("Velocities", &velocities)?;
    let (tracked, seeded) = (positions.clone(), positions.clone());
    let pair = [positions, next];
    let step = move |number: usize| {
        kernel
            .set_buffer("Positions", &pair[number % 2])?
            .set_buffer("Next", &pair[1 - number % 2])?;
        kernel.dispatch(pair[0].device(), size * size)
    };
    Ok(Program {
        run: Box::new(move || (0..4).try_for_each(&step)),
        track: Box::new(move |tape| tape.track(&tracked).track(&velocities)),
        seed: Box::new(move |seeds| seeds.of(&seeded)?.fill(Vec4::ONE)),
    })
}

fn nbody(device: &Device, divisor: usize) -> Result<Program> {
    let (kernel, count) = (shader!("nbody.compute")?.kernel("Attract")?, 32768 / divisor);
    kernel.set("Count", count as u32)?;
    let buffers = vec![
        ("Bodies", random(device, 4 * count, 0.0, 1.0)?),
        ("Accelerations", device.buffer_zeroed(4 * count)?),
    ];
    launch_of(kernel, Grid::threads(count), buffers, 1)
}

fn layer_norm(device: &Device, divisor: usize) -> Result<Program> {
    let (kernel, rows) = (
        shader!("layer_norm.metal")?.kernel("layer_norm")?,
        131_072 / divisor / divisor,
    );
    let buffers = vec![
        ("x", random(device, 1024 * rows, -1.0, 1.0)?),
        ("gain", random(device, 1024, 0.5, 1.5)?),
        ("bias", random(device, 1024, -1.0, 1.0)?),
        ("y", device.buffer_zeroed(1024 * rows)?),
    ];
    launch_of(kernel, Grid::groups(rows).group_size(256), buffers, 3)
}

fn splat(device: &Device, divisor: usize) -> Result<Program> {
    let (kernel, size) = (shader!("splat.metal")?.kernel("splat")?, 2048 / divisor);
    kernel.set("size", size as i32)?;
    let buffers = vec![
        ("splats", random(device, 4 * size * size, 0.1, 0.9)?),
        ("image", device.buffer_zeroed(size * size)?),
    ];
    launch_of(kernel, Grid::threads(size * size), buffers, 1)
}

fn warp(device: &Device, divisor: usize) -> Result<Program> {
    let (kernel, size) = (shader!("warp.compute")?.kernel("Warp")?, 8192 / divisor);
    let texture = |format: Format| {
        let texels = random(device, size * size * format.channels() as usize, -1.0, 1.0)?;
        texels.as_texture(TextureShape::d2(size as u32, size as u32), format)
    };
    let (source, flow, target) = (
        texture(Format::R32Float)?,
        texture(Format::Rg32Float)?,
        texture(Format::R32Float)?,
    );
    kernel
        .set_texture("Source", &source)?
        .set_texture("Flow", &flow)?;
    kernel.set_texture("Target", &target)?.set("Size", size as f32)?;
    let (seed, device, extent) = (texture(Format::R32Float)?, device.clone(), target.extent());
    Ok(Program {
        run: Box::new(move || kernel.dispatch(&device, extent)),
        track: Box::new(move |tape| tape.track(&source).track(&flow)),
        seed: Box::new(move |seeds| seeds.set(&target, &seed)),
    })
}

/// One product for each of `count` threads, by the constant `Rate`.
pub fn scale(device: &Device, count: usize) -> Result<Program> {
    let kernel = shader!("small.compute")?.kernel("Scale")?;
    kernel.set("Rate", 0.5)?;
    let buffers = vec![
        ("Old", random(device, count, 0.0, 1.0)?),
        ("New", device.buffer_zeroed(count)?),
    ];
    launch_of(kernel, Grid::threads(count), buffers, 1)
}

/// An even number of steps between two buffers of `count` temperatures.
pub fn diffusion(device: &Device, count: usize, steps: usize) -> Result<Program> {
    let kernel = shader!("small.compute")?.kernel("Diffuse")?;
    kernel.set("Rate", 0.1)?.set("Count", count as u32)?;
    let pair = [random(device, count, 0.0, 1.0)?, device.buffer_zeroed(count)?];
    let (tracked, seeded) = (pair[0].clone(), pair[0].clone());
    let step = move |number: usize| {
        kernel
            .set_buffer("Old", &pair[number % 2])?
            .set_buffer("New", &pair[1 - number % 2])?;
        kernel.dispatch(pair[0].device(), count)
    };
    Ok(Program {
        run: Box::new(move || (0..steps).try_for_each(&step)),
        track: Box::new(move |tape| tape.track(&tracked)),
        seed: Box::new(move |seeds| seeds.of(&seeded)?.fill(1.0)),
    })
}

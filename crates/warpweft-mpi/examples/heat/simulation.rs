//! Heat spreading from a ball, in slabs along z.

use std::ops::Range;
use std::time::{Duration, Instant};

use warpweft::ShaderKernel;
use warpweft::prelude::*;
use warpweft_mpi::{Job, Result, Slab, Split};

pub fn kernel() -> warpweft::Result<ShaderKernel> {
    Shader::from_source("heat.compute", include_str!("heat.compute"))?
        .set("Rate", 0.125)?
        .kernel("Diffuse")
}

/// Some slices of a cold box with a hot ball in the middle.
pub fn initial_slices(size: UVec3, slices: Range<usize>) -> Vec<f32> {
    let (centre, radius) = (size.as_vec3() / 2.0, size.max_element() as f32 / 4.0);
    let cells =
        slices.flat_map(|z| (0..size.y).flat_map(move |y| (0..size.x).map(move |x| uvec3(x, y, z as u32))));
    cells
        .map(|cell| {
            if (cell.as_vec3() + 0.5).distance(centre) < radius {
                100.0
            } else {
                0.0
            }
        })
        .collect()
}

/// The temperatures after `steps`, and how long each step's kernel and exchange of halos took.
pub fn simulate(job: &Job, size: UVec3, steps: usize) -> Result<(Slab<'_, Texture>, Vec<[Duration; 2]>)> {
    let volume = || {
        job.texture(
            TextureShape::d3(size.x, size.y, size.z),
            Format::R32Float,
            Split::new().halo(1),
        )
    };
    let (mut before, mut after) = (volume()?, volume()?);
    before.fill_with(|slices| Ok(initial_slices(size, slices)))?;

    let (diffuse, mut times) = (kernel()?, Vec::new());
    for _ in 0..steps {
        diffuse
            .set_texture("Before", before.local())?
            .set_texture("After", after.local())?;
        let start = Instant::now();
        diffuse.dispatch(job.device(), after.grid(size)?)?;
        // The exchange would wait for the kernel anyway; this keeps the wait out of its time.
        job.device().wait()?;
        let computed = Instant::now();
        after.exchange_halos()?;
        times.push([computed - start, computed.elapsed()]);
        std::mem::swap(&mut before, &mut after);
    }
    Ok((before, times))
}

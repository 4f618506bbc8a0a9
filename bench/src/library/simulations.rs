//! The gallery's simulations with a million particles, beside CUDA ports, and the time to build a hierarchy.

use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Context, Result};
use warpweft::prelude::*;
use warpweft::{GpuData, Recording};
use warpweft_gallery::knot::{self, Knot};
use warpweft_gallery::mpm::Mpm;
use warpweft_gallery::sph::Sph;

use super::{Options, check_agreement, numbers};
use crate::report::{Report, Row, Table, median};

const PORTS: [&str; 4] = [
    include_str!("../../peers/cuda/prelude.cuh"),
    include_str!("../../peers/cuda/library/harness.cuh"),
    include_str!("../../peers/cuda/library/mpm.cuh"),
    include_str!("../../peers/cuda/library/sph.cuh"),
];

const MPM_CELLS: u32 = 160;
const SPH_SIDE: u32 = 100;

/// As in the ports. The steps are even, so that buffers that swap end where they began.
const STEPS: usize = 20;
const ROUNDS: usize = 5;
/// The steps before those that are timed, after which the particles are in disorder.
const LEAD_IN: usize = 1400;

/// A simulation that is ready to be timed.
struct Run {
    steps: Recording,
    particles: Buffer<f32>,
    start: Vec<f32>,
    /// The words of a particle, whose velocity begins at the fourth.
    stride: usize,
}

impl Run {
    fn new<T: GpuData>(
        particles: &Buffer<T>,
        options: &Options,
        mut step: impl FnMut() -> warpweft::Result<()>,
    ) -> Result<Self> {
        let (device, words) = (particles.device(), particles.cast::<f32>()?);
        let mut two_steps = || step().and_then(|()| step());
        (0..LEAD_IN / 2).try_for_each(|_| two_steps())?;
        let start = words.to_vec()?;
        device.finish_trials(&mut two_steps)?;
        words.write(&start)?;
        options.show_profile(device, &mut two_steps)?;
        Ok(Self {
            steps: device.record(|| (0..STEPS / 2).try_for_each(|_| two_steps()))?,
            particles: words,
            start,
            stride: Buffer::<T>::STRIDE / size_of::<f32>(),
        })
    }

    /// Times it, and then each variant of the port from the same start. All must end with the same kinetic energy.
    fn compare(
        &self,
        name: &str,
        folder: &Path,
        variants: &[(&str, &str)],
        constants: &[f32],
    ) -> Result<Row> {
        let restore = || self.particles.write(&self.start);
        let ours = time(self.particles.device(), &self.steps, restore)? / STEPS as f64;
        let end = self.particles.to_vec()?;
        let speeds = end
            .chunks(self.stride)
            .map(|words| Vec3::from_slice(&words[3..]).length_squared());
        let energy: f64 = speeds.map(f64::from).sum();

        let mut row = Row::new(name);
        row.set("ms", ours);
        std::fs::write(folder.join("start"), bytemuck::cast_slice(&self.start))?;
        for (variant, column) in variants {
            let mut port = Command::new(folder.join("port"));
            port.current_dir(folder)
                .arg(variant)
                .args(constants.iter().map(f32::to_string));
            let theirs = numbers(port.output()?)?;
            check_agreement(name, energy, theirs[1])?;
            row.set(column, theirs[0] / ours);
        }
        Ok(row)
    }
}

/// The median milliseconds of a replay, by the host's clock.
fn time(device: &Device, work: &Recording, prepare: impl Fn() -> warpweft::Result<()>) -> Result<f64> {
    let round = |_| {
        prepare()?;
        device.wait()?;
        let start = Instant::now();
        work.replay()?;
        device.wait()?;
        Ok(start.elapsed().as_secs_f64() * 1e3)
    };
    Ok(median((0..ROUNDS).map(round).collect::<Result<_>>()?))
}

pub fn measure(device: &Device, options: &Options, report: &mut Report) -> Result<()> {
    let folder = tempfile::tempdir()?;
    let source = PORTS.concat() + include_str!("../../peers/cuda/library/main.cu");
    std::fs::write(folder.path().join("port.cu"), source)?;
    let mut nvcc = Command::new("nvcc");
    nvcc.current_dir(&folder)
        .args(["-O3", "-arch=native", "port.cu", "-o", "port"]);
    let nvcc = nvcc.stderr(Stdio::piped()).spawn().context("cannot run nvcc")?;

    report.add(hierarchy(device, options)?);
    let (mpm, mut sph) = (Mpm::new(device, MPM_CELLS)?, Sph::new(device, SPH_SIDE)?);
    let mpm_run = Run::new(&mpm.particles, options, || mpm.step())?;
    let sph_run = Run::new(&sph.drops.clone(), options, || sph.step())?;
    numbers(nvcc.wait_with_output()?)?;

    let mut table = Table::new("A step of a million particles");
    let variants = [("mpm", "× port"), ("mpm-vectors", "× tuned")];
    table
        .rows
        .push(mpm_run.compare("MLS-MPM", folder.path(), &variants, &[mpm.dt, MPM_CELLS as f32])?);
    let variants = [("sph", "× port"), ("sph-rows", "× tuned")];
    let constants = [sph.dt, sph.water.mass, sph.water.radius];
    table
        .rows
        .push(sph_run.compare("SPH", folder.path(), &variants, &constants)?);
    report.add(table);
    Ok(())
}

fn hierarchy(device: &Device, options: &Options) -> Result<Table> {
    let Knot {
        vertices,
        indices,
        mut mesh,
        ..
    } = Knot::new(device, uvec2(128, 4096))?;
    let mut table = Table::new("A mesh of 2²⁰ triangles");
    let mut add = |name: &str, work: &mut dyn FnMut() -> warpweft::Result<()>| -> Result<()> {
        work()?;
        options.show_profile(device, &mut *work)?;
        let mut row = Row::new(name);
        row.set("ms", time(device, &device.record(work)?, || Ok(()))?);
        table.rows.push(row);
        Ok(())
    };
    add("build", &mut || mesh.rebuild(&vertices, &indices))?;
    add("refit", &mut || mesh.refit(&vertices))?;
    let image = device.texture_2d(1920, 1080, Format::Rgba8)?;
    add("a path for each of 1920 × 1080 pixels", &mut || {
        knot::render::launch(device, (1920, 1080), &mesh, &image, 1)
    })?;
    Ok(table)
}

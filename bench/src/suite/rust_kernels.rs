//! The kernels that are written in Rust, and their launches.

#[path = "../../kernels/hexagon.rs"]
pub mod hexagon;
#[path = "../../kernels/lattice.rs"]
pub mod lattice;
#[path = "../../kernels/mandelbrot.rs"]
pub mod mandelbrot;
#[path = "../../kernels/particles.rs"]
pub mod particles;
#[path = "../../kernels/path_tracer.rs"]
pub mod path_tracer;
#[path = "../../kernels/springs.rs"]
pub mod springs;

use anyhow::{Result, bail};
use warpweft::Device;

use super::Number::{Float, Integer};
use super::{Bound, Case};

pub fn launch_particles(device: &Device, case: &Case, resources: &[Bound]) -> Result<()> {
    let ([Bound::Buffer(words)], &[(_, Float(step))]) = (resources, &case.constants[..]) else {
        return mismatch(case);
    };
    Ok(particles::simulate::launch(
        device,
        case.grid(),
        &words.cast()?,
        step,
    )?)
}

pub fn launch_mandelbrot(device: &Device, case: &Case, resources: &[Bound]) -> Result<()> {
    let ([Bound::Image(image)], &[(_, Integer(side)), (_, Integer(limit))]) =
        (resources, &case.constants[..])
    else {
        return mismatch(case);
    };
    Ok(mandelbrot::draw::launch(device, case.grid(), image, side, limit)?)
}

pub fn launch_path_tracer(device: &Device, case: &Case, resources: &[Bound]) -> Result<()> {
    let ([Bound::Image(image)], &[(_, Integer(side)), (_, Integer(samples))]) =
        (resources, &case.constants[..])
    else {
        return mismatch(case);
    };
    Ok(path_tracer::draw::launch(
        device,
        case.grid(),
        image,
        side,
        samples,
    )?)
}

pub fn launch_hexagon(device: &Device, case: &Case, resources: &[Bound]) -> Result<()> {
    let ([Bound::Image(image)], &[(_, Integer(side)), (_, Float(time))]) = (resources, &case.constants[..])
    else {
        return mismatch(case);
    };
    Ok(hexagon::draw::launch(device, case.grid(), image, side, time)?)
}

pub fn launch_springs(device: &Device, case: &Case, resources: &[Bound]) -> Result<()> {
    use Bound::Buffer;
    let (
        [
            Buffer(ends),
            Buffer(rest_lengths),
            Buffer(positions),
            Buffer(velocities),
            Buffer(forces),
        ],
        &[(_, Float(stiffness))],
    ) = (resources, &case.constants[..])
    else {
        return mismatch(case);
    };
    Ok(springs::pull::launch(
        device,
        case.grid(),
        &ends.cast()?,
        &rest_lengths.cast()?,
        &positions.cast()?,
        &velocities.cast()?,
        &forces.cast()?,
        stiffness,
    )?)
}

pub fn launch_lattice(device: &Device, case: &Case, resources: &[Bound]) -> Result<()> {
    let ([Bound::Buffer(before), Bound::Buffer(after)], &[(_, Integer(side)), (_, Float(relaxation))]) =
        (resources, &case.constants[..])
    else {
        return mismatch(case);
    };
    let (before, after) = (before.cast()?, after.cast()?);
    Ok(lattice::step::launch(
        device,
        case.grid(),
        &before,
        &after,
        side,
        relaxation,
    )?)
}

pub fn mismatch(case: &Case) -> Result<()> {
    bail!("`{}` is not described as its kernel is declared", case.name)
}

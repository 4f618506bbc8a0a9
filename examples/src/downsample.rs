//! Runs `shaders/downsample.metal`: atomics, and a result whose length the device decides.

use warpweft::Result;
use warpweft::prelude::*;

use crate::shader;

/// A cube of `side` voxels along each axis.
#[derive(Clone, Copy, GpuStruct)]
pub struct Lattice {
    pub corner: Vec3,
    pub spacing: f32,
    pub side: u32,
}

/// The mean of the points in each voxel that has any, in no order. Points outside the lattice are dropped.
pub fn downsample(device: &Device, points: &[Vec3], lattice: Lattice) -> Result<Vec<Vec3>> {
    let voxels = device.buffer_zeroed::<[u32; 4]>((lattice.side as usize).pow(3))?;
    let (kept, count) = (
        device.buffer_zeroed::<Vec3>(points.len())?,
        device.buffer(&[0_u32])?,
    );

    let shader = shader!("downsample.metal")?;
    shader.set("lattice", lattice)?.set_buffer("voxels", &voxels)?;
    shader
        .kernel("gather")?
        .set_buffer("points", &device.buffer(points)?)?
        .dispatch(device, points.len())?;
    let average = shader.kernel("average")?;
    average
        .set_buffer("kept", &kept)?
        .set_buffer("count", &count)?
        .dispatch(device, [lattice.side; 3])?;
    kept.read(..count.to_vec()?[0] as usize)
}

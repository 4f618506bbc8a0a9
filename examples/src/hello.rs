//! The smallest programs: one kernel in each language squares some numbers.

use warpweft::Result;
use warpweft::prelude::*;

use crate::shader;

#[kernel]
fn square(id: usize, numbers: &mut [f32]) {
    numbers[id] *= numbers[id];
}

pub fn in_rust(device: &Device, numbers: &[f32]) -> Result<Vec<f32>> {
    let buffer = device.buffer(numbers)?;
    square::launch(device, numbers.len(), &buffer)?;
    buffer.to_vec()
}

pub fn in_hlsl(device: &Device, numbers: &[f32]) -> Result<Vec<f32>> {
    let (kernel, buffer) = (
        shader!("hello.compute")?.kernel("Square")?,
        device.buffer(numbers)?,
    );
    kernel
        .set_buffer("Numbers", &buffer)?
        .dispatch(device, numbers.len())?;
    buffer.to_vec()
}

pub fn in_metal(device: &Device, numbers: &[f32]) -> Result<Vec<f32>> {
    let (kernel, buffer) = (shader!("hello.metal")?.kernel("square")?, device.buffer(numbers)?);
    kernel
        .set_buffer("numbers", &buffer)?
        .dispatch(device, numbers.len())?;
    buffer.to_vec()
}

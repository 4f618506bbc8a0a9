//! Random numbers, noise, decompositions and spatial queries, against other crates.

mod decompositions;
mod noise;
mod random;

use warpweft::{Buffer, Device, DeviceKind, GpuData, Kernel, Result};

/// Whether a device's arithmetic has the host's bits.
fn is_exact(device: &Device) -> bool {
    matches!(
        device.info().kind,
        DeviceKind::Checked | DeviceKind::Cpu | DeviceKind::Cuda
    )
}

/// What a kernel with a thread for each input writes.
fn outputs<I: GpuData, O: GpuData>(
    device: &Device,
    inputs: &[I],
    kernel: impl FnOnce(&Buffer<I>, &Buffer<O>) -> Kernel,
) -> Result<Vec<O>> {
    let outputs = device.buffer_zeroed(inputs.len())?;
    kernel(&device.buffer(inputs)?, &outputs).launch(device, inputs.len())?;
    outputs.to_vec()
}

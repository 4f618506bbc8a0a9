//! Random numbers, noise, decompositions and spatial queries, against other crates.

mod bvh;
mod decompositions;
mod grid;
mod noise;
mod random;

use warpweft::{Buffer, Device, DeviceKind, GpuData, GpuStruct, Kernel, Result, callable};

/// Stands for some indices, in any order.
#[derive(Clone, Copy, Debug, Default, PartialEq, GpuStruct)]
struct Tally {
    count: u32,
    hash: u32,
}

#[callable]
impl Tally {
    fn add_index(&mut self, index: usize) {
        self.count += 1;
        self.hash = self.hash.wrapping_add((index as u32 + 77).wrapping_pow(5));
    }
}

impl Tally {
    fn of(indices: impl Iterator<Item = usize>) -> Self {
        let mut tally = Self::default();
        indices.for_each(|index| tally.add_index(index));
        tally
    }
}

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

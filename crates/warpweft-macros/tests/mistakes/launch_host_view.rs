use warpweft::prelude::*;

#[derive(GpuStruct)]
struct Csr<'a> {
    values: &'a [f32],
}

#[kernel]
fn copy(id: usize, matrix: Csr, result: &mut [f32]) {
    result[id] = matrix.values[id];
}

fn run(device: &Device, result: &Buffer<f32>) -> warpweft::Result<()> {
    copy::launch(device, 1, Csr { values: &[1.0] }, result)
}

fn main() {}

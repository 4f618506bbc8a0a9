use warpweft::prelude::*;

pub fn clear(values: &Buffer<f32>) -> warpweft::Kernel {
    kernel_closure!(|id| values[id] = 0.0)
}

fn main() {}

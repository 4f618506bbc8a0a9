use warpweft::prelude::*;

pub fn clear(values: &Buffer<f32>, log: std::fs::File) -> warpweft::Kernel {
    kernel_closure!(|id: usize| {
        let _kept = log;
        values[id] = 0.0;
    })
}

fn main() {}

use warpweft::prelude::*;

#[derive(Clone, GpuStruct)]
pub struct Named {
    name: String,
}

fn main() {}

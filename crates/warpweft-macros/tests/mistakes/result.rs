use warpweft::prelude::*;

#[callable]
fn root(x: f32) -> Result<f32, u32> {
    if x < 0.0 { Err(1) } else { Ok(x.sqrt()) }
}

fn main() {}

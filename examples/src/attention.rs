//! Runs `shaders/attention.metal`: the matrices of a SIMD-group, which fast math puts on tensor cores.

use warpweft::Result;
use warpweft::half::f16;
use warpweft::prelude::*;

use crate::shader;

/// The numbers in a query, a key or a value.
pub const WIDTH: usize = 64;

const QUERIES_IN_A_GROUP: usize = 64;

pub type Token = [f16; WIDTH];

/// For each query, the mean of the values, weighted by how well their keys match it.
pub fn attend(
    device: &Device,
    queries: &[Token],
    keys: &[Token],
    values: &[Token],
) -> Result<Vec<[f32; WIDTH]>> {
    let results = device.buffer_zeroed::<f32>(queries.len() * WIDTH)?;
    let kernel = shader!("attention.metal")?.kernel("attention")?;
    for (name, tokens) in [("queries", queries), ("keys", keys), ("values", values)] {
        kernel.set_buffer(name, &device.buffer(tokens.as_flattened())?)?;
    }
    kernel
        .set_buffer("results", &results)?
        .set("query_count", queries.len() as u32)?
        .set("key_count", keys.len() as u32)?
        .dispatch(
            device,
            Grid::groups(queries.len().div_ceil(QUERIES_IN_A_GROUP)).group_size(128),
        )?;
    Ok(results.to_vec()?.as_chunks().0.to_vec())
}

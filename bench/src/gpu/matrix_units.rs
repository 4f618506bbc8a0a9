//! Kernels on `simdgroup_matrix`, with and without the tensor cores, and beside cuBLAS.

use anyhow::{Result, ensure};
use warpweft::half::f16;
use warpweft::{Device, Grid, MathMode, Shader, ShaderKernel};

use super::algorithms::time;
use super::nvcc;
use crate::report::{Row, Table};

/// As in the peer's source.
const SIDE: usize = 4096;

/// The gallery's attention has one head, so it takes this many queries to fill a GPU.
const QUERIES: usize = 1 << 16;
const KEYS: usize = 2048;
const WIDTH: usize = 64;

pub fn measure(device: &Device, architecture: u32) -> Result<Table> {
    let peer = include_str!("../../peers/cuda/cublas.cu");
    let cublas: f64 = nvcc::build_and_run(peer, architecture, &["-lcublas"])?
        .trim()
        .parse()?;
    let mut product = product(device)?;
    product.set("× cuBLAS", cublas / product.get("fast ms").unwrap_or(f64::NAN));
    let mut table = Table::new("Matrix units");
    table.rows = vec![product, attention(device)?];
    Ok(table)
}

/// Whole numbers around zero, whose products are exact in any order.
fn numbers(count: usize, period: usize) -> Vec<f16> {
    let number = |index: usize| f16::from_f32((index % period) as f32 - (period / 2) as f32);
    (0..count).map(number).collect()
}

fn product(device: &Device) -> Result<Row> {
    let (left, right, sums) = (
        numbers(SIDE * SIDE, 7),
        numbers(SIDE * SIDE, 11),
        device.buffer_zeroed::<f32>(SIDE * SIDE)?,
    );
    let kernel = Shader::from_source("product.metal", include_str!("../../kernels/matrix_units.metal"))?
        .kernel("product")?;
    kernel
        .set_buffer("left", &device.buffer(&left)?)?
        .set_buffer("right", &device.buffer(&right)?)?
        .set_buffer("sums", &sums)?
        .set("side", SIDE as u32)?;
    let grid = Grid::groups([SIDE / 64; 2]).group_size(128);
    let row = both_modes("product of 4096³ halves", device, &kernel, &grid, 2 * SIDE.pow(3))?;

    let dot = |index: usize| -> f32 {
        let pairs = left[index / SIDE * SIDE..][..SIDE]
            .iter()
            .zip(&right[index % SIDE * SIDE..]);
        pairs.map(|(a, b)| a.to_f32() * b.to_f32()).sum()
    };
    let mut samples = sums.to_vec()?.into_iter().enumerate().step_by(10_007);
    ensure!(
        samples.all(|(index, sum)| sum == dot(index)),
        "the product is wrong"
    );
    Ok(row)
}

fn attention(device: &Device) -> Result<Row> {
    let source = include_str!("../../../examples/shaders/attention.metal");
    let kernel = Shader::from_source("attention.metal", source)?.kernel("attention")?;
    let results = device.buffer_zeroed::<f32>(QUERIES * WIDTH)?;
    kernel
        .set_buffer("queries", &device.buffer(&numbers(QUERIES * WIDTH, 3))?)?
        .set_buffer("keys", &device.buffer(&numbers(KEYS * WIDTH, 5))?)?
        .set_buffer("values", &device.buffer(&vec![f16::ONE; KEYS * WIDTH])?)?
        .set_buffer("results", &results)?
        .set("query_count", QUERIES as u32)?
        .set("key_count", KEYS as u32)?;
    let grid = Grid::groups(QUERIES / 64).group_size(128);
    let row = both_modes(
        "attention, 65,536 × 2,048",
        device,
        &kernel,
        &grid,
        4 * QUERIES * KEYS * WIDTH,
    )?;
    let is_mean_of_ones = |mean: &f32| (mean - 1.0).abs() < 1e-3;
    ensure!(
        results.to_vec()?.iter().all(is_mean_of_ones),
        "the weights of attention do not add up"
    );
    Ok(row)
}

/// Fast math runs last, so its results are the ones that stay.
fn both_modes(
    name: &str,
    device: &Device,
    kernel: &ShaderKernel,
    grid: &Grid,
    operations: usize,
) -> Result<Row> {
    let [precise, fast] = [MathMode::Precise, MathMode::Fast].map(|math| {
        let device = device.with_math(math);
        time(&device, || kernel.dispatch(&device, grid.clone()))
    });
    let (precise, fast, mut row) = (precise?, fast?, Row::new(name));
    row.set("precise ms", precise);
    row.set("fast ms", fast);
    row.set("fast TFLOP/s", operations as f64 / fast / 1e9);
    row.set("× precise", precise / fast);
    Ok(row)
}

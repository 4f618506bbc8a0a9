//! Derivatives are right, or refused with a source line. `conformance/gradients` has more, with known values.

mod kernels;
mod programs;
mod random;
mod refusals;
mod shadows;
mod tapes;

use warpweft::prelude::*;
use warpweft::{Result, ShaderKernel};

use crate::harness::kernel_of;

#[track_caller]
fn assert_close(got: &[f32], expected: &[f32]) {
    let is_close = |(got, expected): (&f32, &f32)| (got - expected).abs() <= 1e-4 * (1.0 + expected.abs());
    assert!(
        got.len() == expected.len() && got.iter().zip(expected).all(is_close),
        "{got:?} is not {expected:?}"
    );
}

/// A kernel of eight threads, whose line 5 is `body`. It has floats `X` and `Y`, words `W`, and `declarations`.
fn hlsl(declarations: &str, body: &str) -> Result<ShaderKernel> {
    let head = "#pragma kernel Main
        StructuredBuffer<float> X; RWStructuredBuffer<float> Y; RWStructuredBuffer<uint> W;";
    let entry = "[numthreads(8, 1, 1)] void Main(uint id : SV_DispatchThreadID) {";
    kernel_of(
        "test.compute",
        &format!("{head}\n{declarations}\n{entry}\n{body}\n}}"),
    )
}

/// The same in Metal, with `Y` as atomics `A` too.
fn metal(body: &str) -> Result<ShaderKernel> {
    let head = "#include <metal_stdlib>\nusing namespace metal;";
    let buffers = "const device float *X, device float *Y, device uint *W,\ndevice atomic_float *A";
    let source =
        format!("{head}\nkernel void test({buffers}, uint id [[thread_position_in_grid]]) {{\n{body}\n}}");
    kernel_of("test.metal", &source)
}

/// The gradient of the sum of `Y` with respect to `X`, with a thread for each. Forward mode must agree.
fn gradient_of_sum(device: &Device, kernel: &ShaderKernel, x: &[f32]) -> Result<Vec<f32>> {
    let (count, x) = (x.len(), device.buffer(x)?);
    let (y, words) = (
        device.buffer_zeroed::<f32>(count)?,
        device.buffer_zeroed::<u32>(count)?,
    );
    kernel
        .set_buffer("X", &x)?
        .set_buffer("Y", &y)?
        .set_buffer("W", &words)?;
    if kernel.parameters()?.iter().any(|parameter| parameter.name == "A") {
        kernel.set_buffer("A", &y)?;
    }
    let tape = device
        .tape()
        .track(&x)
        .record(|| kernel.dispatch(device, count))?;
    let gradient = tape.backward(|seeds| seeds.of(&y)?.fill(1.0))?.of(&x)?.to_vec()?;

    let direction: Vec<_> = (0..count).map(|index| 1.0 + index as f32).collect();
    let tangent = tape
        .forward(|seeds| seeds.of(&x)?.write(&direction))?
        .of(&y)?
        .to_vec()?;
    let along = gradient.iter().zip(&direction).map(|(slope, step)| slope * step);
    assert_close(&[tangent.iter().sum()], &[along.sum()]);
    Ok(gradient)
}

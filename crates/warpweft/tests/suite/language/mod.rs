//! The Rust kernel language. Nearly every test runs one callable on the host and on each device.

mod builtins;
mod calls;
mod captures;
mod control;
mod data;
mod groups;
mod images;
mod imports;
mod iterators;
mod kernels;
mod names;
mod other_crates;
mod own_impls;
mod panics;
mod refusals;
mod resolution;
mod results;
mod shaped;
mod sizes;
mod sorting;
mod views;

use std::fmt::Debug;

use warpweft::{Buffer, Device, GpuData, Kernel, Target};

use crate::harness::{assert_fails, each_device};

/// Asserts that a function of one argument gives the same on the host and in a kernel, for each input.
macro_rules! agrees {
    ($function:path, $inputs:expr) => {{
        let inputs = Vec::from_iter($inputs);
        let expected: Vec<_> = inputs.iter().map(|&input| $function(input)).collect();
        crate::language::check(&inputs, &expected, |inputs, outputs| {
            warpweft::kernel_closure!(|id: usize| outputs[id] = $function(inputs[id]))
        })
    }};
}
use agrees;

#[track_caller]
fn check<I: GpuData + Debug, O: GpuData + Debug + PartialEq>(
    inputs: &[I],
    expected: &[O],
    kernel: impl Fn(&Buffer<I>, &Buffer<O>) -> Kernel,
) {
    each_device(|device| {
        let outputs = run(device, inputs, &kernel)?;
        for ((input, found), expected) in inputs.iter().zip(&outputs).zip(expected) {
            assert_eq!(found, expected, "for {input:?} on {device}");
        }
        Ok(())
    });
}

fn run<I: GpuData, O: GpuData>(
    device: &Device,
    inputs: &[I],
    kernel: impl Fn(&Buffer<I>, &Buffer<O>) -> Kernel,
) -> warpweft::Result<Vec<O>> {
    let outputs = device.buffer_zeroed(inputs.len())?;
    kernel(&device.buffer(inputs)?, &outputs).launch(device, inputs.len())?;
    outputs.to_vec()
}

/// Asserts that a kernel cannot be compiled, with a place in the caller's file and `cause` in the message.
#[track_caller]
fn assert_refused(kernel: &Kernel, cause: &str) {
    let place = format!("{}:", std::panic::Location::caller().file());
    assert_fails(kernel.emit(Target::Ir), &[&place, cause]);
}

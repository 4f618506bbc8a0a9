//! Programs that are written with the library: beside CUDA ports on a GPU, and beside Warp on the CPU.

mod queries;
mod simulations;

use std::process::Output;

use anyhow::{Result, ensure};
use warpweft::{Device, DeviceKind};

use crate::report::Report;

#[derive(clap::Args)]
pub struct Options {
    /// `cuda` needs nvcc on the PATH. `cpu` needs a `python3` that has Warp, and WARPWEFT_CPU_THREADS=1
    #[arg(long, default_value = "cuda")]
    device: String,
    /// Show the time of each kernel
    #[arg(long)]
    profile: bool,
}

pub fn run(options: &Options) -> Result<()> {
    let device = &Device::open(&options.device)?;
    let mut report = Report::new(device.to_string());
    match device.info().kind {
        DeviceKind::Cpu => queries::measure(device, options, &mut report),
        _ => simulations::measure(device, options, &mut report),
    }
}

impl Options {
    fn show_profile(&self, device: &Device, work: impl FnOnce() -> warpweft::Result<()>) -> Result<()> {
        if self.profile {
            let profiler = device.profiler()?;
            work()?;
            println!("{}", profiler.take()?);
        }
        Ok(())
    }
}

/// The numbers that a peer has printed.
fn numbers(output: Output) -> Result<Vec<f64>> {
    ensure!(
        output.status.success(),
        "a peer failed:\n{}",
        String::from_utf8_lossy(&output.stderr)
    );
    let text = String::from_utf8(output.stdout)?;
    Ok(text
        .split_whitespace()
        .map(str::parse)
        .collect::<Result<_, _>>()?)
}

fn check_agreement(what: &str, ours: f64, theirs: f64) -> Result<()> {
    ensure!(
        (ours / theirs - 1.0).abs() < 1e-3,
        "{what}: we have {ours}, and the peer {theirs}"
    );
    Ok(())
}

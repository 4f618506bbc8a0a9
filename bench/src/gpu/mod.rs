//! The `gpu` command.

mod algorithms;
mod compile_times;
mod cubecl;
mod kernels;
mod nvcc;
mod overheads;
mod raw;

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::{Args, ValueEnum};
use warpweft::Device;

pub use self::compile_times::print_first_launches;
pub use self::kernels::{OVER_NVCC, PRECISE_TITLE};
use self::raw::Driver;
use crate::Selection;
use crate::report::Report;
use crate::suite::Scale;

#[derive(Args)]
pub struct Options {
    #[command(flatten)]
    selection: Selection,
    /// Leave out these parts
    #[arg(long, value_delimiter = ',')]
    skip: Vec<Part>,
    /// Time the kernels at the CPU's sizes, for a GPU with less than 8 GiB
    #[arg(long)]
    small: bool,
    /// Also time CubeCL, with this build of bench/peers/cubecl
    #[arg(long, value_name = "PROGRAM")]
    cubecl: Option<PathBuf>,
    /// Where to save the results
    #[arg(long, default_value = "target/bench-gpu.json")]
    json: PathBuf,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Part {
    Kernels,
    Vulkan,
    Overheads,
    Compile,
    Algorithms,
}

pub fn run(options: &Options) -> Result<()> {
    let wants = |part| !options.skip.contains(&part);
    let cases = options
        .selection
        .cases(if options.small { Scale::Cpu } else { Scale::Gpu })?;
    let device = Device::open("cuda")?;
    let driver = Driver::open()?;
    let mut report = Report::new(format!("{}, {}", device.info().name, nvcc::version()?));
    let mut failures = Vec::new();
    if wants(Part::Kernels) {
        let vulkan = wants(Part::Vulkan)
            .then(|| Device::open("vulkan"))
            .and_then(|opened| {
                opened
                    .inspect_err(|error| eprintln!("leaving out vulkan: {error}"))
                    .ok()
            });
        let others = kernels::Others {
            vulkan,
            cubecl: options.cubecl.as_deref(),
        };
        failures = kernels::measure(&mut report, &cases, &device, &others, &driver)?;
    }
    if wants(Part::Overheads) {
        overheads::measure(&mut report, &device, &driver)?;
    }
    if wants(Part::Compile) {
        report.add(compile_times::measure(&options.selection)?);
    }
    if wants(Part::Algorithms) {
        report.add(algorithms::measure(&device, driver.architecture)?);
    }
    report.save(&options.json)?;
    ensure!(
        failures.is_empty(),
        "these were not timed:\n{}",
        failures.join("\n")
    );
    Ok(())
}

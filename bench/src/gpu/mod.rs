//! The `gpu` command.

mod algorithms;
mod chains;
mod compile_times;
mod cubecl;
mod kernels;
mod matrix_units;
mod nvcc;
mod overheads;
mod raw;
mod trial;
mod trial_costs;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Result, bail, ensure};
use clap::{Args, ValueEnum};
use warpweft::Device;

pub use self::compile_times::print_first_launches;
pub use self::kernels::{OVER_NVCC, PRECISE_TITLE};
use self::raw::Driver;
pub use self::trial_costs::print_trial_costs;
use crate::Selection;
use crate::report::{Report, Row};
use crate::suite::{self, Case, Scale};

#[derive(Args)]
pub struct Options {
    #[command(flatten)]
    choice: Choice,
    /// Leave out these parts
    #[arg(long, value_delimiter = ',')]
    skip: Vec<Part>,
    /// Time the kernels at the CPU's sizes, for a GPU with less than 8 GiB
    #[arg(long)]
    small: bool,
    /// Also time CubeCL, with this build of bench/peers/cubecl
    #[arg(long, value_name = "PROGRAM")]
    cubecl: Option<PathBuf>,
    /// Print the time of every schedule that is tried
    #[arg(long)]
    show_trials: bool,
    /// Where to save the results
    #[arg(long, default_value = "target/bench-gpu.json")]
    json: PathBuf,
}

/// Which kernels to run.
#[derive(Args)]
pub struct Choice {
    #[command(flatten)]
    selection: Selection,
    /// Also time the kernels that are set aside, which the compiler must not be tuned on
    #[arg(long)]
    set_aside: bool,
}

impl Choice {
    pub fn cases(&self, scale: Scale) -> Result<Vec<Case>> {
        let mut cases = suite::all(scale);
        cases.retain(|case| self.set_aside || !case.is_set_aside);
        self.selection.among(cases)
    }
}

/// Turns a panic into an error, so that it ends only one case.
fn contained<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| bail!("it panicked"))
}

/// The rows that a hidden command prints, in a process that has this kernel cache and none of the driver's.
fn run_process(command: &str, choice: &Choice, cache: &Path) -> Result<Vec<Row>> {
    let output = Command::new(std::env::current_exe()?)
        .arg(command)
        .args(choice.selection.only.iter().map(|name| format!("--only={name}")))
        .args(choice.set_aside.then_some("--set-aside"))
        .stderr(Stdio::inherit())
        .env("CUDA_CACHE_DISABLE", "1")
        .env("WARPWEFT_CACHE", cache)
        .output()?;
    ensure!(
        output.status.success(),
        "`{command}` ended with {}",
        output.status
    );
    Ok(serde_json::from_slice(&output.stdout)?)
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Part {
    Kernels,
    Fast,
    Vulkan,
    Overheads,
    Compile,
    Trials,
    Algorithms,
    Matrices,
}

pub fn run(options: &Options) -> Result<()> {
    let wants = |part| !options.skip.contains(&part);
    let cases = options
        .choice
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
            has_fast: wants(Part::Fast),
            shows_trials: options.show_trials,
        };
        failures = kernels::measure(&mut report, &cases, &device, &others, &driver)?;
    }
    if wants(Part::Overheads) {
        overheads::measure(&mut report, &device, &driver)?;
        report.add(chains::measure(&device, &driver)?);
    }
    if wants(Part::Compile) {
        let table = compile_times::measure(&options.choice)?;
        let missing = cases
            .iter()
            .filter(|case| table.rows.iter().all(|row| row.name != case.name));
        failures.extend(missing.map(|case| format!("{}: its first launch failed", case.name)));
        report.add(table);
    }
    if wants(Part::Trials) {
        report.add(trial_costs::measure(&options.choice)?);
    }
    if wants(Part::Algorithms) {
        report.add(algorithms::measure(&device, driver.architecture)?);
    }
    if wants(Part::Matrices) {
        match matrix_units::measure(&device, driver.architecture) {
            Ok(table) => report.add(table),
            Err(error) => failures.push(format!("matrix units: {error}")),
        }
    }
    report.save(&options.json)?;
    ensure!(
        failures.is_empty(),
        "these were not timed:\n{}",
        failures.join("\n")
    );
    Ok(())
}

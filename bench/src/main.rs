//! Times warpweft beside its peers, in one run, and prints the ratios. docs/performance.md has the method.

mod accuracy;
mod allocations;
mod chart;
mod cpu;
mod derivatives;
mod gpu;
mod library;
mod report;
mod suite;

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::{Args, Parser};

use self::suite::{Case, Scale};

#[derive(Parser)]
enum Command {
    /// Compare `cuda` and `vulkan` with nvcc, which must be on the PATH
    Gpu(gpu::Options),
    /// Compare `cpu` with ISPC, which must be on the PATH, with plain Rust and with lavapipe
    Cpu(cpu::Options),
    /// Time gradients, beside the same work without them
    Derivatives(derivatives::Options),
    /// Time programs that use the library, beside CUDA ports or Warp
    Library(library::Options),
    /// Measure the error of each `f32` function for every operand, as docs/math.md describes
    Accuracy(accuracy::Options),
    /// Draw the saved results of `gpu` as SVG
    Chart { results: PathBuf, output: PathBuf },
    /// Part of `gpu` that needs a process of its own
    #[command(hide = true)]
    FirstLaunches(gpu::Choice),
    /// Another such part
    #[command(hide = true)]
    TrialCosts(gpu::Choice),
    /// Part of `cpu` that needs a process of its own
    #[command(hide = true)]
    PeakMemory(Selection),
}

/// Which kernels to run.
#[derive(Args)]
struct Selection {
    /// Only these kernels
    #[arg(long, value_delimiter = ',')]
    only: Vec<String>,
    /// Take shaders from this folder, where it has a file named as one in bench/kernels
    #[arg(long)]
    sources: Option<PathBuf>,
}

impl Selection {
    fn among(&self, mut cases: Vec<Case>) -> Result<Vec<Case>> {
        for name in &self.only {
            ensure!(
                cases.iter().any(|case| case.name == name),
                "there is no kernel `{name}`"
            );
        }
        cases.retain(|case| self.only.is_empty() || self.only.iter().any(|name| name == case.name));
        if let Some(folder) = &self.sources {
            cases
                .iter_mut()
                .try_for_each(|case| case.prefer_source_in(folder))?;
        }
        Ok(cases)
    }
}

fn main() -> Result<()> {
    match Command::parse() {
        Command::Gpu(options) => gpu::run(&options),
        Command::Cpu(options) => cpu::run(&options),
        Command::Derivatives(options) => derivatives::run(&options),
        Command::Library(options) => library::run(&options),
        Command::Accuracy(options) => accuracy::run(&options),
        Command::Chart { results, output } => chart::draw(&results, &output),
        Command::FirstLaunches(choice) => gpu::print_first_launches(&choice.cases(Scale::Gpu)?),
        Command::TrialCosts(choice) => gpu::print_trial_costs(&choice.cases(Scale::Gpu)?),
        Command::PeakMemory(selection) => selection
            .among(suite::all(Scale::Cpu))?
            .iter()
            .try_for_each(cpu::print_peak_memory),
    }
}

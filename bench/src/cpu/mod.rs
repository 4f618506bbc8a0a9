//! The `cpu` device beside ISPC, plain Rust with `rayon`, and lavapipe.

mod clock;
mod ispc;
mod kernels;
mod memory;
mod overheads;
mod plain;
mod programs;

use std::ffi::OsStr;
use std::path::PathBuf;

use anyhow::Result;
use clap::{Args, ValueEnum};
use warpweft::{Device, DeviceKind};

use self::clock::Clock;
pub use self::memory::print_peak_memory;
use crate::Selection;
use crate::report::Report;
use crate::suite::{self, Case, Scale};

#[derive(Args)]
pub struct Options {
    #[command(flatten)]
    selection: Selection,
    /// Also time the kernels that are set aside. Do not tune the compiler on them
    #[arg(long)]
    set_aside: bool,
    /// One table for each of these numbers of cores [default: 1 and all]
    #[arg(long, value_delimiter = ',')]
    cores: Vec<usize>,
    /// Keep the ISPC builds in this folder, so that a machine without ISPC can be given them
    #[arg(long)]
    ispc_builds: Option<PathBuf>,
    #[arg(long, default_value_t = 15)]
    rounds: usize,
    #[arg(long, value_enum, default_value = "wall")]
    clock: Clock,
    /// Leave out these parts
    #[arg(long, value_enum, value_delimiter = ',')]
    skip: Vec<Part>,
    /// Save the results as JSON
    #[arg(long)]
    json: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Part {
    /// Whole programs, beside plain Rust
    Programs,
    /// The comparison with every peer
    Speed,
    Lavapipe,
    /// From source to the first launch
    Compile,
    /// Two cores over one, by the wall clock
    Scaling,
    Dispatch,
    Memory,
}

impl Options {
    fn has(&self, part: Part) -> bool {
        !self.skip.contains(&part)
    }
}

/// The devices that one table compares.
struct Machine {
    cores: usize,
    ours: Device,
    /// Ours again, if it would not use AVX2 anyway.
    avx2: Option<Device>,
    lavapipe: Option<Device>,
}

/// On the target of this name, or else on the usual one.
fn open_cpu(cores: usize, target: Option<&str>) -> Result<Device> {
    const TARGET: &str = "WARPWEFT_CPU_TARGET";
    // SAFETY: every device is opened before the first thread is started.
    let set = |name, value: &OsStr| unsafe { std::env::set_var(name, value) };
    let usual = std::env::var_os(TARGET).unwrap_or_default();
    set("WARPWEFT_CPU_THREADS", cores.to_string().as_ref());
    set(TARGET, target.map_or(&usual, OsStr::new));
    let device = Device::open("cpu");
    set(TARGET, &usual);
    Ok(device?)
}

impl Machine {
    fn open(cores: usize) -> Result<Self> {
        Ok(Self {
            cores,
            ours: open_cpu(cores, None)?,
            avx2: ispc::has_avx512()
                .then(|| open_cpu(cores, Some("avx2")))
                .transpose()?,
            lavapipe: None,
        })
    }
}

pub fn run(options: &Options) -> Result<()> {
    let all = std::thread::available_parallelism()?.get();
    let mut counts = if options.cores.is_empty() {
        vec![1, all]
    } else {
        options.cores.clone()
    };
    counts.dedup();
    let scaling = [open_cpu(1, None)?, open_cpu(2, None)?];
    let mut machines = counts
        .into_iter()
        .map(Machine::open)
        .collect::<Result<Vec<_>>>()?;
    let mut cases = options.selection.among(suite::all(Scale::Cpu))?;
    cases.retain(|case| options.set_aside || !case.is_set_aside);
    let mut report = Report::new(format!("{}, {all} cores", scaling[0].info().name));
    if options.has(Part::Programs) {
        for machine in &machines {
            report.add(programs::measure(&machine.ours, machine.cores, options)?);
        }
    }
    if options.has(Part::Speed) {
        compare_all(&cases, &mut machines, options, &mut report)?;
    }
    if options.has(Part::Compile) {
        report.add(overheads::of_compiling(&cases, options.clock, options.rounds)?);
    }
    if options.has(Part::Scaling) {
        report.add(overheads::of_two_cores(&cases, &scaling, options.rounds)?);
    }
    if options.has(Part::Dispatch) {
        report.add(overheads::of_dispatch(&scaling[1], options.clock)?);
    }
    if options.has(Part::Memory) && cfg!(target_os = "linux") {
        report.add(memory::measure(&cases)?);
    }
    options.json.as_deref().map_or(Ok(()), |path| report.save(path))
}

fn open_lavapipe() -> Result<Option<Device>> {
    let software = Device::list()
        .into_iter()
        .find(|info| info.kind == DeviceKind::Vulkan && info.is_software);
    let device = software.map(|info| Device::open(&format!("vulkan:{}", info.index)));
    Ok(device.transpose()?)
}

/// Adds a table for each machine.
fn compare_all(
    cases: &[Case],
    machines: &mut [Machine],
    options: &Options,
    report: &mut Report,
) -> Result<()> {
    let all = std::thread::available_parallelism()?.get();
    let lavapipe = options
        .has(Part::Lavapipe)
        .then(open_lavapipe)
        .transpose()?
        .flatten();
    let temporary = tempfile::tempdir()?;
    let folder = options.ispc_builds.as_deref().unwrap_or(temporary.path());
    std::fs::create_dir_all(folder)?;
    let builds = ispc::load(folder)?;
    for machine in machines {
        // Lavapipe takes all cores, which on the processor's clock is as good as one.
        let is_comparable = machine.cores == all || matches!(options.clock, Clock::Process);
        machine.lavapipe = lavapipe.clone().filter(|_| is_comparable);
        report.add(kernels::measure(cases, machine, &builds, options)?);
    }
    Ok(())
}

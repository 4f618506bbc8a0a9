//! What gradients cost: beside the same work without them, and beside JAX and Dr.Jit.

mod programs;

use std::collections::HashMap;
use std::process::Command;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use warpweft::Device;

use self::programs::{PROGRAMS, Program};
use crate::report::{Report, Row, Table, median};

/// Runs that are queued before one wait, so that the host's share hides behind the device's.
const QUEUED: usize = 4;

#[derive(clap::Args)]
pub struct Options {
    #[arg(long, default_value = "cuda")]
    device: String,
    /// Divide the longest side of every program by this
    #[arg(long, default_value_t = 1)]
    divisor: usize,
    /// Only these programs, which may include `constant` and `steps`
    #[arg(long, value_delimiter = ',')]
    only: Vec<String>,
    /// Run the same programs under `jax.jit`, with `python3`
    #[arg(long)]
    jax: bool,
    /// The same in Dr.Jit
    #[arg(long)]
    drjit: bool,
    /// Show the time of each kernel
    #[arg(long)]
    profile: bool,
}

/// The median milliseconds of some work, by the host's clock. The first runs compile, and try schedules.
fn time(device: &Device, work: impl Fn() -> Result<()>) -> Result<f64> {
    let sample = |runs: usize| {
        device.wait()?;
        let start = Instant::now();
        (0..runs).try_for_each(|_| work())?;
        device.wait()?;
        Ok(start.elapsed().as_secs_f64() * 1e3 / runs as f64)
    };
    device.finish_trials(&work)?;
    Ok(median((0..5).map(|_| sample(QUEUED)).collect::<Result<_>>()?))
}

/// Records the program and goes back through it. Gives the most bytes that the tape held.
fn differentiate(device: &Device, program: &Program) -> Result<u64> {
    let tape = (program.track)(device.tape()).record(&program.run)?;
    tape.backward(&program.seed)?;
    Ok(tape.peak_bytes())
}

pub fn run(options: &Options) -> Result<()> {
    let device = &Device::open(&options.device)?;
    let is_wanted = |name: &str| options.only.is_empty() || options.only.iter().any(|it| it == name);
    let scripts = [
        (
            "× JAX",
            options.jax,
            include_str!("../../peers/jax/derivatives.py"),
        ),
        (
            "× Dr.Jit",
            options.drjit,
            include_str!("../../peers/drjit/gradients.py"),
        ),
    ];
    let mut peers = Vec::new();
    for (column, _, script) in scripts.into_iter().filter(|(_, is_wanted, _)| *is_wanted) {
        peers.push((column, peer(script, options)?));
    }
    let (mut report, mut table) = (Report::new(device.to_string()), Table::new("Gradients"));
    for (name, start) in PROGRAMS.into_iter().filter(|(name, _)| is_wanted(name)) {
        let (program, mut row) = (start(device, options.divisor)?, Row::new(name));
        let forward = time(device, || Ok((program.run)()?))?;
        let both = time(device, || differentiate(device, &program).map(drop))?;
        row.set("forward, ms", forward);
        row.set("with backward, ms", both);
        row.set("÷ forward", both / forward);
        for (column, times) in &peers {
            times
                .get(name)
                .into_iter()
                .for_each(|time| row.set(column, time / both));
        }
        table.rows.push(row);
        if options.profile {
            let profiler = device.profiler()?;
            differentiate(device, &program)?;
            println!("{}", profiler.take()?);
        }
    }
    table
        .rows
        .push(table.mean("geometric mean", &["÷ forward", "× JAX", "× Dr.Jit"], |_| true));
    report.add(table);

    let (mut table, shrink) = (
        Table::new("Constants and long tapes"),
        options.divisor * options.divisor,
    );
    if is_wanted("constant") {
        table.rows.push(constant(device, (1 << 24) / shrink)?);
    }
    if is_wanted("steps") {
        table.rows.push(long_tape(device, (1 << 21) / shrink)?);
    }
    report.add(table);
    Ok(())
}

fn constant(device: &Device, threads: usize) -> Result<Row> {
    let program = programs::scale(device, threads)?;
    let without = (program.track)(device.tape()).record(&program.run)?;
    let with = (program.track)(device.tape())
        .track("Rate")
        .record(&program.run)?;
    // The pass is over sooner than the host can queue another, so this is by the device's clock.
    let [without, with] = [without, with].map(|tape| {
        device.finish_trials(|| tape.backward(&program.seed).map(drop))?;
        let sample = |_| {
            let profiler = device.profiler()?;
            tape.backward(&program.seed)?;
            Ok(profiler.take()?.total().as_secs_f64())
        };
        (0..9).map(sample).collect::<Result<_>>().map(median)
    });
    let mut row = Row::new("backward with a constant ÷ without");
    row.set("time", with? / without?);
    Ok(row)
}

fn long_tape(device: &Device, count: usize) -> Result<Row> {
    let (short, long) = (
        programs::diffusion(device, count, 100)?,
        programs::diffusion(device, count, 10_000)?,
    );
    let short_step = time(device, || differentiate(device, &short).map(drop))? / 100.0;
    let start = Instant::now();
    let peak = differentiate(device, &long)?;
    device.wait()?;
    let mut row = Row::new("a step of 10,000 ÷ one of 100");
    row.set(
        "time",
        start.elapsed().as_secs_f64() * 1e3 / 10_000.0 / short_step,
    );
    row.set("states", peak as f64 / (4 * count) as f64);
    Ok(row)
}

/// The milliseconds of each program, forward and backward.
fn peer(script: &str, options: &Options) -> Result<HashMap<String, f64>> {
    let mut python = Command::new("python3");
    python.args(["-c", script, &options.divisor.to_string()]);
    let output = python
        .args(&options.only)
        .output()
        .context("cannot run python3")?;
    ensure!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
    Ok(serde_json::from_slice(&output.stdout)?)
}

//! What trials cost a program of 1,000 launches, and what they gain it the next time. The cache is chosen once for a
//! process, so this takes one of its own.

use std::time::Instant;

use anyhow::Result;
use warpweft::{Device, Trials};

use super::{Choice, run_process};
use crate::report::{Row, Table};
use crate::suite::{Case, Instance};

const LAUNCHES: usize = 1000;

/// One of each kind, among them those that take longest to compile.
const KERNELS: [&str; 8] = [
    "add",
    "blur",
    "mandelbrot",
    "conv",
    "sha256",
    "spmv",
    "bvh",
    "layer_norm",
];

pub fn measure(choice: &Choice) -> Result<Table> {
    let mut table = Table::new("Trials");
    table.rows = run_process("trial-costs", choice, tempfile::tempdir()?.path())?;
    Ok(table)
}

/// Prints the rows as JSON.
pub fn print_trial_costs(cases: &[Case]) -> Result<()> {
    let chosen = cases.iter().filter(|case| KERNELS.contains(&case.name));
    let rows = chosen.map(row_of).collect::<Result<Vec<_>>>()?;
    println!("{}", serde_json::to_string(&rows)?);
    Ok(())
}

fn row_of(case: &Case) -> Result<Row> {
    let (inputs, mut row) = (case.inputs(), Row::new(case.name));
    let program = |trials| {
        run(case, &inputs, trials, |_, instance| {
            (0..LAUNCHES).try_for_each(|_| instance.step())
        })
    };
    let (off, first_run) = (program(Trials::Off)?, program(Trials::On)?);
    run(case, &inputs, Trials::On, |device, instance| {
        device.finish_trials(|| instance.step())
    })?;
    row.set("no trials, ms", off.work);
    row.set("first run ÷ that", first_run.work / off.work);
    row.set("closing, ms more", (first_run.closing - off.closing).max(0.0));
    row.set("later run ÷ no trials", program(Trials::On)?.work / off.work);
    Ok(row)
}

struct Milliseconds {
    work: f64,
    closing: f64,
}

/// Times `work` on a new device, after a first launch, and then how long the device takes to close.
fn run(
    case: &Case,
    inputs: &[Vec<u32>],
    trials: Trials,
    work: impl FnOnce(&Device, &Instance<'_>) -> Result<()>,
) -> Result<Milliseconds> {
    let device = Device::open("cuda")?;
    device.set_trials(trials);
    let instance = Instance::new(&device, case, inputs)?;
    instance.step()?;
    device.wait()?;
    let start = Instant::now();
    work(&device, &instance)?;
    device.wait()?;
    let work = start.elapsed();
    drop(instance);
    drop(device);
    let [work, closing] = [work, start.elapsed() - work].map(|time| time.as_secs_f64() * 1e3);
    Ok(Milliseconds { work, closing })
}

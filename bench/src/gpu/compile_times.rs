//! From source to the first launch, beside NVRTC. The driver reads its cache settings once, so each way of
//! running it takes a process.

use std::path::Path;
use std::time::Instant;

use anyhow::Result;
use warpweft::Device;

use super::raw::Driver;
use super::{Choice, contained, nvcc, run_process};
use crate::report::{Row, Table, median};
use crate::suite::{self, Case, Instance, Scale};

const OURS: &str = "ours";
const NVRTC: &str = "nvrtc";

/// One compile varies by a third from run to run.
const ROUNDS: usize = 3;

pub fn measure(choice: &Choice) -> Result<Table> {
    let cache = tempfile::tempdir()?;
    let rounds = |cache: &Path| -> Result<Vec<_>> {
        (0..ROUNDS)
            .map(|_| run_process("first-launches", choice, cache))
            .collect()
    };
    let cold = rounds(Path::new("off"))?;
    run_process("first-launches", choice, cache.path())?;
    let warm = rounds(cache.path())?;

    let mut table = Table::new("Source to first launch");
    for first in &cold[0] {
        let typical = |runs: &[Vec<Row>], whose| {
            let rows = runs.iter().flatten().filter(|row| row.name == first.name);
            median(rows.filter_map(|row| row.get(whose)).collect())
        };
        let (nvrtc, cold, warm) = (typical(&cold, NVRTC), typical(&cold, OURS), typical(&warm, OURS));
        let mut row = Row::new(&first.name);
        row.set("NVRTC cold, ms", nvrtc);
        row.set("cold, ms", cold);
        row.set("warm, ms", warm);
        row.set("cold × NVRTC", nvrtc / cold);
        row.set("warm × NVRTC", nvrtc / warm);
        table.rows.push(row);
    }
    table
        .rows
        .push(table.mean("mean", &["cold × NVRTC", "warm × NVRTC"], |_| true));
    Ok(table)
}

/// Prints each kernel's milliseconds as JSON, and leaves out those that fail.
pub fn print_first_launches(cases: &[Case]) -> Result<()> {
    let (device, driver) = (Device::open("cuda")?, Driver::open()?);
    // Each compiler takes a while to load itself, which another kernel pays for here.
    let mut warm_up = suite::common(Scale::Tiny).swap_remove(0);
    warm_up.port = nvcc::EMPTY;
    first_launch(&warm_up, &device, &driver)?;
    let mut rows = Vec::new();
    for case in cases {
        match contained(|| first_launch(case, &device, &driver)) {
            Ok(row) => rows.push(row),
            Err(error) => eprintln!("{}: {error:#}", case.name),
        }
    }
    println!("{}", serde_json::to_string(&rows)?);
    Ok(())
}

/// The resources hold zeros, so every kernel has to end on those.
fn first_launch(case: &Case, device: &Device, driver: &Driver) -> Result<Row> {
    let mut row = Row::new(case.name);
    let resources = Instance::allocate(device, case)?;
    device.wait()?;
    let start = Instant::now();
    let instance = Instance::with_resources(device, case, resources)?;
    instance.launch()?;
    row.set(OURS, start.elapsed().as_secs_f64() * 1e3);
    device.wait()?;

    let start = Instant::now();
    let module = driver.load(&nvcc::build_at_run_time(case.port, driver.architecture)?)?;
    module.kernel(c"port", case.threads, case.group_size)?;
    row.set(NVRTC, start.elapsed().as_secs_f64() * 1e3);
    Ok(row)
}

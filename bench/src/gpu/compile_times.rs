//! From source to the first launch, beside NVRTC. The driver reads its cache settings once, so each way of
//! running it takes a process.

use std::path::Path;
use std::process::Command;
use std::time::Instant;

use anyhow::{Result, ensure};
use warpweft::Device;

use super::nvcc;
use super::raw::Driver;
use crate::Selection;
use crate::report::{Row, Table, median};
use crate::suite::{self, Case, Instance, Scale};

const OURS: &str = "ours";
const NVRTC: &str = "nvrtc";

/// One compile varies by a third from run to run.
const ROUNDS: usize = 5;

pub fn measure(selection: &Selection) -> Result<Table> {
    let cache = tempfile::tempdir()?;
    let rounds =
        |cache: &Path| -> Result<Vec<_>> { (0..ROUNDS).map(|_| run_process(selection, cache)).collect() };
    let cold = rounds(Path::new("off"))?;
    run_process(selection, cache.path())?;
    let warm = rounds(cache.path())?;

    let mut table = Table::new("Source to first launch");
    for (place, first) in cold[0].iter().enumerate() {
        let typical = |runs: &[Vec<Row>], whose| {
            median(runs.iter().filter_map(|rows| rows[place].get(whose)).collect())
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

fn run_process(selection: &Selection, cache: &Path) -> Result<Vec<Row>> {
    let output = Command::new(std::env::current_exe()?)
        .arg("first-launches")
        .args(selection.only.iter().map(|name| format!("--only={name}")))
        .env("CUDA_CACHE_DISABLE", "1")
        .env("WARPWEFT_CACHE", cache)
        .output()?;
    ensure!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
    Ok(serde_json::from_slice(&output.stdout)?)
}

/// Prints each kernel's milliseconds as JSON.
pub fn print_first_launches(cases: &[Case]) -> Result<()> {
    let (device, driver) = (Device::open("cuda")?, Driver::open()?);
    // Each compiler takes a while to load itself, which another kernel pays for here.
    let mut warm_up = suite::all(Scale::Tiny).swap_remove(0);
    warm_up.name = "empty";
    let mut rows = Vec::new();
    for case in std::iter::once(&warm_up).chain(cases) {
        let mut row = Row::new(case.name);
        let resources = Instance::allocate(&device, case)?;
        device.wait()?;
        let start = Instant::now();
        let instance = Instance::with_resources(&device, case, resources)?;
        instance.launch()?;
        row.set(OURS, start.elapsed().as_secs_f64() * 1e3);
        device.wait()?;

        let start = Instant::now();
        let module = driver.load(&nvcc::build_at_run_time(case.name, driver.architecture)?)?;
        module.kernel(c"port", case.threads, case.group_size)?;
        row.set(NVRTC, start.elapsed().as_secs_f64() * 1e3);
        rows.push(row);
    }
    println!("{}", serde_json::to_string(&rows[1..])?);
    Ok(())
}

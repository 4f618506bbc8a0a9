//! From source to the first launch, beside NVRTC. The driver reads its cache settings once, so each way of
//! running it takes a process.

use std::process::Command;
use std::time::Instant;

use anyhow::{Result, ensure};
use warpweft::Device;

use super::nvcc;
use super::raw::Driver;
use crate::Selection;
use crate::report::{Row, Table};
use crate::suite::{self, Case, Instance, Scale};

const OURS: &str = "ours";
const NVRTC: &str = "nvrtc";

pub fn measure(selection: &Selection) -> Result<Table> {
    let cache = tempfile::tempdir()?;
    let run = |is_cached: bool| -> Result<Vec<Row>> {
        let mut command = Command::new(std::env::current_exe()?);
        command
            .arg("first-launches")
            .args(selection.only.iter().map(|name| format!("--only={name}")));
        command.env("CUDA_CACHE_DISABLE", "1");
        command.env(
            "WARPWEFT_CACHE",
            if is_cached {
                cache.path().join("ours")
            } else {
                "off".into()
            },
        );
        let output = command.output()?;
        ensure!(
            output.status.success(),
            "{}",
            String::from_utf8_lossy(&output.stderr)
        );
        Ok(serde_json::from_slice(&output.stdout)?)
    };
    let cold = run(false)?;
    run(true)?;
    let mut table = Table::new("Source to first launch");
    for (cold, warm) in cold.iter().zip(run(true)?) {
        let mut row = Row::new(&cold.name);
        if let (Some(nvrtc), Some(cold), Some(warm)) = (cold.get(NVRTC), cold.get(OURS), warm.get(OURS)) {
            row.set("NVRTC cold, ms", nvrtc);
            row.set("cold, ms", cold);
            row.set("warm, ms", warm);
            row.set("cold × NVRTC", nvrtc / cold);
            row.set("warm × NVRTC", nvrtc / warm);
        }
        table.rows.push(row);
    }
    table
        .rows
        .push(table.mean("mean", &["cold × NVRTC", "warm × NVRTC"], |_| true));
    Ok(table)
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

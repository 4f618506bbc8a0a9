//! The most memory that a process holds while it uploads, compiles, launches and downloads one kernel.
//!
//! The system keeps one peak for a process, so each kernel takes a process of its own.

use std::process::Command;

use anyhow::{Context, Result, ensure};
use warpweft::Device;

use crate::report::{Row, Table};
use crate::suite::{Case, Instance};

const MEBIBYTE: f64 = (1 << 20) as f64;

pub fn measure(cases: &[Case]) -> Result<Table> {
    let mut table = Table::new("Peak memory of a whole process");
    for case in cases {
        let output = Command::new(std::env::current_exe()?)
            .args(["peak-memory", "--only", case.name])
            .env_remove("WARPWEFT_CPU_THREADS")
            .output()?;
        ensure!(
            output.status.success(),
            "{}",
            String::from_utf8_lossy(&output.stderr)
        );
        table.rows.push(serde_json::from_slice(&output.stdout)?);
    }
    Ok(table)
}

/// Prints a row as JSON. The one slice that uploads and downloads use is the user's, and does not count.
pub fn print_peak_memory(case: &Case) -> Result<()> {
    let sizes = || case.resources.iter().map(|resource| resource.words());
    let mut slice = vec![0.5f32.to_bits(); sizes().max().unwrap_or(0)];
    let device = Device::open("cpu")?;
    let instance = Instance::with_resources(&device, case, Instance::allocate(&device, case)?)?;
    for (resource, words) in instance.resources.iter().zip(sizes()) {
        resource.write(&slice[..words])?;
    }
    instance.launch()?;
    for (resource, words) in instance.resources.iter().zip(sizes()) {
        resource.read_into(&mut slice[..words])?;
    }

    let buffers = 4.0 * sizes().sum::<usize>() as f64;
    let rest = peak_resident_bytes()? - size_of_val(&slice[..]) as f64 - buffers;
    let mut row = Row::new(case.name);
    row.set("buffers, MiB", buffers / MEBIBYTE);
    row.set("the rest, MiB", rest / MEBIBYTE);
    println!("{}", serde_json::to_string(&row)?);
    Ok(())
}

fn peak_resident_bytes() -> Result<f64> {
    let status = std::fs::read_to_string("/proc/self/status").context("only Linux is asked for its peak")?;
    let kibibytes = status
        .lines()
        .find_map(|line| line.strip_prefix("VmHWM:")?.strip_suffix("kB"))
        .context("the system does not say how much memory the process has held")?;
    Ok(kibibytes.trim().parse::<f64>()? * 1024.0)
}

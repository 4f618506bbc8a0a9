//! Whole programs as users write them, beside plain loops over the very same functions.

mod gradients;
mod mpm;
mod trace;

use anyhow::{Context, Result, ensure};
use warpweft::Device;

use super::Options;
use super::clock::Contender;
use crate::report::{Row, Table};

/// Runs on a device, or else in plain loops, and gives numbers that describe its result. It pays for its own
/// transfers, and the first time for compiling and trials.
type Program = Box<dyn Fn(Option<&Device>) -> Result<Vec<f32>>>;

/// A path may take another way where the device's `sin` rounds otherwise.
fn compare(found: &[f32], expected: &[f32]) -> Result<()> {
    let agrees = |(a, b): &(&f32, &f32)| (*a - *b).abs() <= 1e-3;
    let agreeing = found.iter().zip(expected).filter(agrees).count();
    ensure!(
        agreeing * 100 >= expected.len() * 99,
        "only {agreeing} of {} numbers agree",
        expected.len()
    );
    Ok(())
}

pub fn measure(device: &Device, cores: usize, options: &Options) -> Result<Table> {
    let mut table = Table::new(format!(
        "Programs on {cores} of the cores, over plain Rust on one"
    ));
    let programs = [
        ("BVH path tracer", trace::program()),
        ("MLS-MPM", mpm::program()),
        ("conjugate gradients", gradients::program()),
    ];
    for (name, program) in programs {
        let mut found = Vec::new();
        let first = options
            .clock
            .milliseconds(|| program(Some(device)).map(|numbers| found = numbers))?;
        compare(&found, &program(None)?).with_context(|| format!("in the {name}"))?;
        device.finish_trials(|| program(Some(device)).map(drop))?;
        let program = &program;
        let mut contenders = [Some(device), None].map(|place| -> Contender<'_> {
            Box::new(move |runs| if runs { program(place).map(drop) } else { Ok(()) })
        });
        let times = options.clock.race(&mut contenders, options.rounds.min(3))?;
        let mut row = Row::new(name);
        row.set("ms", times[0]);
        row.set("× plain Rust", times[1] / times[0]);
        row.set("first run × plain Rust", times[1] / first);
        table.rows.push(row);
    }
    Ok(table)
}

//! `warpweft::algorithms` beside CUB.

use std::time::Instant;

use anyhow::{Result, ensure};
use rayon::prelude::*;
use warpweft::Device;
use warpweft::algorithms::{Scratch, Sum, inclusive_sum, reduce_into, sort_pairs};

use super::nvcc;
use crate::report::{Row, Table, median};
use crate::suite::Contents;

/// As in the peer's source.
const COUNT: usize = 1 << 26;
const ROUNDS: usize = 5;
const CALLS: u32 = 40;

pub fn measure(device: &Device, architecture: u32) -> Result<Table> {
    let cub = nvcc::build_and_run(include_str!("../../peers/cuda/cub.cu"), architecture, &[])?;
    let words = Contents::RandomBits.generate(COUNT, 1);
    let (input, output, total) = (
        device.buffer(&words)?,
        device.buffer_zeroed(COUNT)?,
        device.buffer(&[0u32])?,
    );
    let mut scratch = Scratch::new();

    let reduce = time(device, || reduce_into(&input, Sum, &total, &mut scratch))?;
    let scan = time(device, || inclusive_sum(&input, &output, &mut scratch))?;
    let sums = output.to_vec()?;
    let adds_up = (1..COUNT)
        .into_par_iter()
        .all(|index| sums[index] == sums[index - 1].wrapping_add(words[index]));
    ensure!(adds_up && sums[0] == words[0], "the prefix sums are wrong");
    ensure!(total.to_vec()? == sums[COUNT - 1..], "the sum is wrong");

    let places = device.buffer(&(0..COUNT as u32).collect::<Vec<_>>())?;
    let values = device.buffer_zeroed(COUNT)?;
    // CUB sorts into other buffers, so the copies that restore ours are not counted.
    let restore = || output.copy_from(&input).and_then(|()| values.copy_from(&places));
    let restoring = time(device, restore)?;
    let sort = time(device, || {
        restore().and_then(|()| sort_pairs(&output, &values, &mut scratch))
    })? - restoring;
    let (keys, values) = (output.to_vec()?, values.to_vec()?);
    let ascends = (1..COUNT)
        .into_par_iter()
        .all(|at| (keys[at - 1], values[at - 1]) < (keys[at], values[at]));
    let is_paired = keys
        .par_iter()
        .zip(&values)
        .all(|(key, &place)| words.get(place as usize) == Some(key));
    ensure!(ascends && is_paired, "the sort is wrong");

    let mut table = Table::new("Algorithms on 2²⁶ words");
    for ((name, ours), theirs) in [("reduce", reduce), ("prefix sum", scan), ("sort pairs", sort)]
        .into_iter()
        .zip(cub.lines())
    {
        let mut row = Row::new(name);
        row.set("ms", ours);
        row.set("× CUB", theirs.parse::<f64>()? / ours);
        table.rows.push(row);
    }
    Ok(table)
}

/// The milliseconds of a call among many in a row, as the peer's are. A profiler would put events between its kernels.
pub fn time(device: &Device, mut work: impl FnMut() -> warpweft::Result<()>) -> Result<f64> {
    device.finish_trials(&mut work)?;
    let mut round = || {
        device.wait()?;
        let start = Instant::now();
        (0..CALLS).try_for_each(|_| work())?;
        device.wait()?;
        Ok(start.elapsed().as_secs_f64() * 1e3 / f64::from(CALLS))
    };
    Ok(median((0..ROUNDS).map(|_| round()).collect::<Result<_>>()?))
}

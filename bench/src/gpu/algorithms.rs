//! `warpweft::algorithms` beside CUB.

use anyhow::{Result, ensure};
use rayon::prelude::*;
use warpweft::Device;
use warpweft::algorithms::{Scratch, Sum, inclusive_sum, reduce_into, sort_pairs};

use super::nvcc;
use crate::report::{Row, Table, median};
use crate::suite::Contents;

/// As in the peer's source.
const COUNT: usize = 1 << 26;
const ROUNDS: usize = 11;

pub fn measure(device: &Device, architecture: u32) -> Result<Table> {
    let cub = nvcc::build_and_run(include_str!("../../peers/cuda/cub.cu"), architecture)?;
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
    let sort = time(device, || {
        output.copy_from(&input)?;
        values.copy_from(&places)?;
        sort_pairs(&output, &values, &mut scratch)
    })?;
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

/// The median milliseconds from the start of the first kernel to the end of the last.
fn time(device: &Device, mut work: impl FnMut() -> warpweft::Result<()>) -> Result<f64> {
    work()?;
    let profiler = device.profiler()?;
    (0..ROUNDS).try_for_each(|_| work())?;
    let profile = profiler.take()?;
    let rounds = profile.launches().chunks(profile.launches().len() / ROUNDS);
    let spans =
        rounds.filter_map(|round| Some(round.last()?.start + round.last()?.duration - round.first()?.start));
    Ok(median(spans.map(|span| span.as_secs_f64() * 1e3).collect()))
}

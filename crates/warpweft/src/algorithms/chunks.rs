//! Scans and reductions in which each thread combines a short run of values by itself, level upon level.
//!
//! They keep the values in order and need no shared memory, so they suit any operator and any size of value.

use super::map::{Read, Source};
use super::{Reduction, Scratch};
use crate::prelude::*;
use crate::{GpuData, Result};

/// The values of one thread.
const CHUNK: usize = 16;

/// The roles of each level's totals, which are enough for 2³² values.
const LEVELS: [&str; 8] = [
    "totals 1", "totals 2", "totals 3", "totals 4", "totals 5", "totals 6", "totals 7", "totals 8",
];

pub(super) fn reduce<A: GpuData, B: GpuData, T: GpuData>(
    source: &Source<A, B, impl Read<A, B, T>>,
    reduction: impl Reduction<T>,
    result: &Buffer<T>,
    scratch: &mut Scratch,
) -> Result<()> {
    match levels(source, reduction, scratch)?.last() {
        Some(top) => launch_totals(&Source::plain(top)?, reduction, result),
        None => launch_totals(source, reduction, result),
    }
}

pub(super) fn scan<A: GpuData, B: GpuData, T: GpuData>(
    source: &Source<A, B, impl Read<A, B, T>>,
    reduction: impl Reduction<T>,
    results: &Buffer<T>,
    is_inclusive: bool,
    scratch: &mut Scratch,
) -> Result<()> {
    let mut starts = scratch.buffer("no starts", source.device(), 0)?;
    for level in levels(source, reduction, scratch)?.into_iter().rev() {
        launch_running(&Source::plain(&level)?, reduction, &starts, &level, false)?;
        starts = level;
    }
    launch_running(source, reduction, &starts, results, is_inclusive)
}

/// The totals of the chunks, those of their chunks, and so on until one chunk is left.
fn levels<A: GpuData, B: GpuData, T: GpuData>(
    source: &Source<A, B, impl Read<A, B, T>>,
    reduction: impl Reduction<T>,
    scratch: &mut Scratch,
) -> Result<Vec<Buffer<T>>> {
    let (mut levels, mut length) = (Vec::new(), source.len());
    for role in LEVELS {
        if length <= CHUNK {
            break;
        }
        length = length.div_ceil(CHUNK);
        let level = scratch.buffer(role, source.device(), length)?;
        match levels.last() {
            Some(below) => launch_totals(&Source::plain(below)?, reduction, &level)?,
            None => launch_totals(source, reduction, &level)?,
        }
        levels.push(level);
    }
    Ok(levels)
}

fn launch_totals<A: GpuData, B: GpuData, T: GpuData, M: Read<A, B, T>, R: Reduction<T>>(
    source: &Source<A, B, M>,
    reduction: R,
    results: &Buffer<T>,
) -> Result<()> {
    let Source {
        first,
        second,
        reader,
    } = source;
    totals::launch::<A, B, T, M, R>(
        source.device(),
        results.len(),
        first,
        second,
        *reader,
        reduction,
        results,
    )
}

fn launch_running<A: GpuData, B: GpuData, T: GpuData, M: Read<A, B, T>, R: Reduction<T>>(
    source: &Source<A, B, M>,
    reduction: R,
    starts: &Buffer<T>,
    results: &Buffer<T>,
    is_inclusive: bool,
) -> Result<()> {
    let Source {
        first,
        second,
        reader,
    } = source;
    let (device, chunks) = (source.device(), source.len().div_ceil(CHUNK));
    running::launch::<A, B, T, M, R>(
        device,
        chunks,
        first,
        second,
        *reader,
        reduction,
        starts,
        results,
        is_inclusive,
    )
}

#[kernel(name = "scan: totals")]
fn totals<A: GpuData, B: GpuData, T: GpuData, M: Read<A, B, T>, R: Reduction<T>>(
    id: usize,
    values: &[A],
    others: &[B],
    reader: M,
    reduction: R,
    results: &mut [T],
) {
    let mut total = reduction.identity();
    for index in id * CHUNK..values.len().min((id + 1) * CHUNK) {
        total = reduction.combine(total, reader.read_input(values, others, index));
    }
    results[id] = total;
}

#[kernel(name = "scan: running totals")]
#[allow(clippy::needless_range_loop, reason = "the inputs are read by index too")]
fn running<A: GpuData, B: GpuData, T: GpuData, M: Read<A, B, T>, R: Reduction<T>>(
    id: usize,
    values: &[A],
    others: &[B],
    reader: M,
    reduction: R,
    starts: &[T],
    results: &mut [T],
    is_inclusive: bool,
) {
    let mut before = if id == 0 { reduction.identity() } else { starts[id] };
    for index in id * CHUNK..values.len().min((id + 1) * CHUNK) {
        let after = reduction.combine(before, reader.read_input(values, others, index));
        results[index] = if is_inclusive { after } else { before };
        before = after;
    }
}

//! Scans with any operator, of any values.

use super::map::{Inputs, Map, Same};
use super::{Reduction, Scratch, apart_from, check_lengths, chunks, held};
use crate::{Buffer, GpuData, Result};

/// Sets each of `results` to the combination, in order, of the `values` up to and including its own.
///
/// The two may be the same buffer. For sums of numbers, [`inclusive_sum`](super::inclusive_sum) is faster.
pub fn inclusive_scan<T: GpuData>(
    values: &Buffer<T>,
    reduction: impl Reduction<T>,
    results: &Buffer<T>,
    scratch: &mut Scratch,
) -> Result<()> {
    scan(values, Same, reduction, results, true, scratch)
}

/// Sets each of `results` to the combination, in order, of the `values` before its own.
///
/// The two may be the same buffer. For sums of numbers, [`exclusive_sum`](super::exclusive_sum) is faster.
pub fn exclusive_scan<T: GpuData>(
    values: &Buffer<T>,
    reduction: impl Reduction<T>,
    results: &Buffer<T>,
    scratch: &mut Scratch,
) -> Result<()> {
    scan(values, Same, reduction, results, false, scratch)
}

/// The [`inclusive_scan`] of what `map` makes of each of `inputs`.
pub fn map_inclusive_scan<I: GpuData, T: GpuData>(
    inputs: impl Inputs<I>,
    map: impl Map<I, T>,
    reduction: impl Reduction<T>,
    results: &Buffer<T>,
    scratch: &mut Scratch,
) -> Result<()> {
    scan(inputs, map, reduction, results, true, scratch)
}

/// The [`exclusive_scan`] of what `map` makes of each of `inputs`.
pub fn map_exclusive_scan<I: GpuData, T: GpuData>(
    inputs: impl Inputs<I>,
    map: impl Map<I, T>,
    reduction: impl Reduction<T>,
    results: &Buffer<T>,
    scratch: &mut Scratch,
) -> Result<()> {
    scan(inputs, map, reduction, results, false, scratch)
}

fn scan<I: GpuData, T: GpuData>(
    inputs: impl Inputs<I>,
    map: impl Map<I, T>,
    reduction: impl Reduction<T>,
    results: &Buffer<T>,
    is_inclusive: bool,
    scratch: &mut Scratch,
) -> Result<()> {
    let (mut source, results) = (inputs.source(map)?, &held(results)?);
    check_lengths("the values and their results", source.len(), results.len())?;
    // A thread reads each element before it writes it, so only a shifted overlap does harm.
    if !source.first.resource().is_same_range(results.resource()) {
        source.first = apart_from(results, source.first, "first inputs", scratch)?;
    }
    if !source.second.is_empty() && !source.second.resource().is_same_range(results.resource()) {
        source.second = apart_from(results, source.second, "second inputs", scratch)?;
    }
    chunks::scan(&source, reduction, results, is_inclusive, scratch)
}

//! Prefix sums: add up each segment, take the prefix sum of those totals, and go through each segment again.
//!
//! That reads the input twice, but no group ever waits for another, which not every device could bear.

use super::group::{LANES, THREADS, has_warps, prefix_and_total};
use super::reduce::{reduce_segments, segment_length};
use super::{Scratch, Sum, check_lengths, held};
use crate::prelude::*;
use crate::{Numeric, Result};

/// The consecutive elements that a thread adds up by itself.
const ITEMS: usize = 8;
const TILE: usize = THREADS * ITEMS;

/// Sets each element of `sums` to the sum of the `values` up to and including its own. Integers wrap.
///
/// The two may be the same buffer.
pub fn inclusive_sum<T: Numeric>(values: &Buffer<T>, sums: &Buffer<T>, scratch: &mut Scratch) -> Result<()> {
    prefix_sum(values, sums, true, scratch)
}

/// Sets each element of `sums` to the sum of the `values` before its own. Integers wrap.
///
/// The two may be the same buffer.
pub fn exclusive_sum<T: Numeric>(values: &Buffer<T>, sums: &Buffer<T>, scratch: &mut Scratch) -> Result<()> {
    prefix_sum(values, sums, false, scratch)
}

fn prefix_sum<T: Numeric>(
    values: &Buffer<T>,
    sums: &Buffer<T>,
    is_inclusive: bool,
    scratch: &mut Scratch,
) -> Result<()> {
    check_lengths("the values and their sums", values.len(), sums.len())?;
    let (values, sums) = (&held(values)?, &held(sums)?);
    let (device, length) = (values.device(), segment_length(values.len()));
    let launch = |values: &Buffer<T>, sums: &Buffer<T>, starts: &Buffer<T>, is_inclusive: bool| {
        let grid = Grid::groups(values.len().div_ceil(length));
        match has_warps(device) {
            true => scan::launch::<T, true>(device, grid, values, sums, starts, length, is_inclusive),
            false => scan::launch::<T, false>(device, grid, values, sums, starts, length, is_inclusive),
        }
    };
    let mut starts = scratch.buffer("no starts", device, 0)?;
    if values.len() > length {
        let totals = reduce_segments(values, Sum, scratch)?;
        launch(&totals, &totals, &starts, false)?;
        starts = totals;
    }
    launch(values, sums, &starts, is_inclusive)
}

/// Leaves a gap after each row of a tile, so that threads that stride through it use different banks.
#[callable]
fn padded(position: usize) -> usize {
    position + position / LANES
}

/// Each group takes a segment of `length` elements, whose sums begin at its element of `starts`.
#[kernel(name = "prefix sum", group_size = THREADS)]
fn scan<T: Numeric, const WARPS: bool>(
    _: usize,
    values: &[T],
    sums: &mut [T],
    starts: &[T],
    length: usize,
    is_inclusive: bool,
) {
    let (own, segment) = (local_index(), group_id().x as usize);
    let mut carried = if segment == 0 { T::ZERO } else { starts[segment] };
    let mut tile = shared::<[T; TILE + TILE / LANES]>();
    for number in 0..length.min(values.len() - segment * length).div_ceil(TILE) {
        let start = segment * length + number * TILE;
        for item in 0..ITEMS {
            let position = item * THREADS + own;
            let value = values[(start + position).min(values.len() - 1)];
            tile[padded(position)] = if start + position < values.len() {
                value
            } else {
                T::ZERO
            };
        }
        barrier();

        let items: [T; ITEMS] = std::array::from_fn(|item| tile[padded(own * ITEMS + item)]);
        let (before, total) = prefix_and_total::<T, WARPS>(items.into_iter().fold(T::ZERO, T::plus));
        let mut sum = carried.plus(before);
        for (item, value) in items.into_iter().enumerate() {
            tile[padded(own * ITEMS + item)] = if is_inclusive { sum.plus(value) } else { sum };
            sum = sum.plus(value);
        }
        carried = carried.plus(total);
        barrier();

        for item in 0..ITEMS {
            let position = item * THREADS + own;
            if start + position < sums.len() {
                sums[start + position] = tile[padded(position)];
            }
        }
    }
}

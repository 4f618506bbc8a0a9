//! Prefix sums: add up each segment, take the prefix sum of those totals, and go through each segment again.
//!
//! That reads the input twice, but no group ever waits for another, which not every device could bear. Where
//! one can, [`single_pass`] takes over.

use super::group::{LANES, THREADS, has_warps, prefix_and_total};
use super::map::Source;
use super::reduce::{reduce_segments, segment_length};
use super::{Scratch, Sum, check_lengths, held, single_pass};
use crate::prelude::*;
use crate::{Numeric, Result};

/// The consecutive elements that a thread adds up by itself.
const ITEMS: usize = 8;
/// The same where shared memory has no room for that many, as for 64-bit elements in 16 KiB.
const FEWER_ITEMS: usize = ITEMS / 2;

/// The elements of a [`padded`] tile.
const fn room_for(items: usize) -> usize {
    (THREADS + THREADS / LANES) * items
}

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
    if let Some(outcome) = single_pass::prefix_sum(values, sums, is_inclusive, scratch) {
        return outcome;
    }
    let (device, length) = (values.device(), segment_length(values.len()));
    let has_room =
        (room_for(ITEMS) + THREADS) * Buffer::<T>::STRIDE <= device.info().limits.shared_memory as usize;
    let launch = |values: &Buffer<T>, sums: &Buffer<T>, starts: &Buffer<T>, is_inclusive: bool| {
        let grid = Grid::groups(values.len().div_ceil(length));
        let launch_scan = match (has_warps(device), has_room) {
            (true, true) => scan::launch::<T, true, ITEMS, { room_for(ITEMS) }>,
            (false, true) => scan::launch::<T, false, ITEMS, { room_for(ITEMS) }>,
            (_, false) => scan::launch::<T, false, FEWER_ITEMS, { room_for(FEWER_ITEMS) }>,
        };
        launch_scan(device, grid, values, sums, starts, length, is_inclusive)
    };
    let mut starts = scratch.buffer("no starts", device, 0)?;
    if values.len() > length {
        let totals = reduce_segments(&Source::plain(values)?, Sum, scratch)?;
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

/// Each group takes a segment of `length` elements, whose sums begin at its element of `starts`. A thread
/// takes `COUNT` of them at a time.
#[kernel(name = "prefix sum", group_size = THREADS)]
fn scan<T: Numeric, const WARPS: bool, const COUNT: usize, const ROOM: usize>(
    _: usize,
    values: &[T],
    sums: &mut [T],
    starts: &[T],
    length: usize,
    is_inclusive: bool,
) {
    // Places in the buffers are `u32`s, since nothing shows the compiler that a product of two `usize`s fits one.
    let (own, segment, length) = (local_index(), group_id().x, length as u32);
    let (count, tile_length) = (values.len() as u32, (THREADS * COUNT) as u32);
    let mut carried = if segment == 0 {
        T::ZERO
    } else {
        starts[segment as usize]
    };
    let (mut tile, mut partial) = (shared::<[T; ROOM]>(), shared::<[T; THREADS]>());
    for number in 0..length.min(count - segment * length).div_ceil(tile_length) {
        let start = segment * length + number * tile_length;
        for item in 0..COUNT {
            let position = item * THREADS + own;
            let index = start + position as u32;
            let value = values[index.min(count - 1) as usize];
            tile[padded(position)] = if index < count { value } else { T::ZERO };
        }
        barrier();

        let items: [T; COUNT] = std::array::from_fn(|item| tile[padded(own * COUNT + item)]);
        let own_total = items.into_iter().fold(T::ZERO, T::plus);
        let (before, total) = prefix_and_total::<T, WARPS>(own_total, &mut partial[..]);
        let mut sum = carried.plus(before);
        for (item, value) in items.into_iter().enumerate() {
            tile[padded(own * COUNT + item)] = if is_inclusive { sum.plus(value) } else { sum };
            sum = sum.plus(value);
        }
        carried = carried.plus(total);
        barrier();

        for item in 0..COUNT {
            let position = item * THREADS + own;
            let index = (start + position as u32) as usize;
            if index < sums.len() {
                sums[index] = tile[padded(position)];
            }
        }
    }
}

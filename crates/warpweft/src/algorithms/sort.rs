//! A stable radix sort, in four passes of eight bits from the lowest.
//!
//! A pass counts each digit in each tile. The prefix sum of the counts, digit by digit, says where a tile's
//! keys with a digit go. Each tile is then sorted in shared memory, so that it is written out in runs.

use super::group::{LANES, THREADS, has_warps, prefix_and_total, warp_barrier};
use super::{Scratch, check_lengths, exclusive_sum, held};
use crate::derivatives::stop_gradient;
use crate::prelude::*;
use crate::{GpuData, Result};

/// The values of a digit. A group has one thread for each.
const DIGITS: usize = THREADS;
const ITEMS: usize = 16;
const TILE: usize = THREADS * ITEMS;
const WARP_COUNT: usize = THREADS / LANES;

/// A type that can be sorted: `u32`, `i32` or `f32`. Floats are ordered as by [`f32::total_cmp`].
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be sorted",
    note = "a key is `u32`, `i32` or `f32`"
)]
pub trait SortKey: GpuData + sealed::Ordered {}

impl<T: GpuData + sealed::Ordered> SortKey for T {}

mod sealed {
    pub trait Ordered {
        /// The bits to flip for keys to be ordered as `u32`s are: where the top bit is clear, and where it is
        /// set.
        const FLIPS: [u32; 2];
    }

    impl Ordered for u32 {
        const FLIPS: [u32; 2] = [0, 0];
    }

    impl Ordered for i32 {
        const FLIPS: [u32; 2] = [1 << 31, 1 << 31];
    }

    impl Ordered for f32 {
        const FLIPS: [u32; 2] = [1 << 31, u32::MAX];
    }
}

/// Sorts `keys` in ascending order.
pub fn sort<K: SortKey>(keys: &Buffer<K>, scratch: &mut Scratch) -> Result<()> {
    if keys.device().is_taping() {
        return sort_on_tape(&held(keys)?, scratch).map(drop);
    }
    let none = scratch.buffer("no values", keys.device(), 0)?;
    radix_sort::<K, false>(&held(keys)?, &none, scratch)
}

/// Sorts `keys` in ascending order, and moves each of `values` with its key. Equal keys keep their order.
pub fn sort_pairs<K: SortKey, V: GpuData>(
    keys: &Buffer<K>,
    values: &Buffer<V>,
    scratch: &mut Scratch,
) -> Result<()> {
    check_lengths("the keys and their values", keys.len(), values.len())?;
    let (keys, values) = (&held(keys)?, &held(values)?);
    if keys.device().is_taping() {
        return reorder(values, &sort_on_tape(keys, scratch)?, scratch);
    }
    if Buffer::<V>::STRIDE == size_of::<u32>() {
        return radix_sort::<K, true>(keys, &values.cast()?, scratch);
    }
    reorder(values, &sort_and_number(keys, scratch)?, scratch)
}

/// Sorts `keys`, and gives where each came from.
fn sort_and_number<K: SortKey>(keys: &Buffer<K>, scratch: &mut Scratch) -> Result<Buffer<u32>> {
    let order = scratch.buffer("order", keys.device(), keys.len())?;
    number::launch(keys.device(), keys.len(), &order)?;
    radix_sort::<K, true>(keys, &order, scratch)?;
    Ok(order)
}

/// The same, in a way that has a derivative: the order is a constant, and the keys only move.
fn sort_on_tape<K: SortKey>(keys: &Buffer<K>, scratch: &mut Scratch) -> Result<Buffer<u32>> {
    let sorted = scratch.buffer("sorted", keys.device(), keys.len())?;
    sorted.copy_from(keys)?;
    stop_gradient(&sorted);
    let order = sort_and_number(&sorted, scratch)?;
    reorder(keys, &order, scratch)?;
    Ok(order)
}

fn reorder<V: GpuData>(values: &Buffer<V>, order: &Buffer<u32>, scratch: &mut Scratch) -> Result<()> {
    let unsorted = scratch.buffer("unsorted", values.device(), values.len())?;
    unsorted.copy_from(values)?;
    gather::launch::<V>(values.device(), values.len(), order, &unsorted, values)
}

#[kernel(name = "sort: number")]
fn number(id: usize, order: &mut [u32]) {
    order[id] = id as u32;
}

#[kernel(name = "sort: gather")]
fn gather<V: GpuData>(id: usize, order: &[u32], unsorted: &[V], sorted: &mut [V]) {
    sorted[id] = unsorted[order[id] as usize];
}

fn radix_sort<K: SortKey, const PAIRS: bool>(
    keys: &Buffer<K>,
    values: &Buffer<u32>,
    scratch: &mut Scratch,
) -> Result<()> {
    let (device, tiles) = (keys.device(), keys.len().div_ceil(TILE));
    let mut keys = [keys.cast::<u32>()?, scratch.buffer("keys", device, keys.len())?];
    let mut values = [values.clone(), scratch.buffer("values", device, values.len())?];
    let (counts, grid) = (
        scratch.buffer::<u32>("counts", device, DIGITS * tiles)?,
        &Grid::groups(tiles),
    );
    for shift in (0..u32::BITS).step_by(DIGITS.ilog2() as usize) {
        let (digit, [from, to], [values_from, values_to]) = (
            Digit {
                shift,
                flips: K::FLIPS,
            },
            &keys,
            &values,
        );
        count::launch(device, grid, digit, from, &counts)?;
        exclusive_sum(&counts, &counts, scratch)?;
        match has_warps(device) {
            true => {
                scatter::launch::<PAIRS, true>(device, grid, digit, &counts, from, to, values_from, values_to)
            }
            false => scatter::launch::<PAIRS, false>(
                device,
                grid,
                digit,
                &counts,
                from,
                to,
                values_from,
                values_to,
            ),
        }?;
        keys.reverse();
        values.reverse();
    }
    Ok(())
}

/// The part of a key that one pass sorts by.
#[derive(Clone, Copy, GpuStruct)]
struct Digit {
    shift: u32,
    flips: [u32; 2],
}

#[callable]
impl Digit {
    fn of(&self, key: u32) -> usize {
        let flip = if key.cast_signed() < 0 {
            self.flips[1]
        } else {
            self.flips[0]
        };
        ((key ^ flip) >> self.shift) as usize % DIGITS
    }

    /// The key at `index`, or past the end one that sorts last in every pass.
    fn key(&self, keys: &[u32], index: usize) -> u32 {
        let key = keys[index.min(keys.len() - 1)];
        if index < keys.len() { key } else { !self.flips[0] }
    }
}

/// Where the count of this thread's digit in this group's tile is kept.
#[callable]
fn count_index() -> usize {
    local_index() * group_count().x as usize + group_id().x as usize
}

/// The keys past the end count too. That moves nothing, since they come after all others.
#[kernel(name = "sort: count", group_size = THREADS)]
fn count(_: usize, digit: Digit, keys: &[u32], counts: &mut [u32]) {
    let (own, start) = (local_index(), group_id().x as usize * TILE);
    let own_keys: [u32; ITEMS] = std::array::from_fn(|item| digit.key(keys, start + item * THREADS + own));
    let mut bins = shared::<[u32; DIGITS]>();
    bins[own] = 0;
    barrier();
    for key in own_keys {
        atomic::add(&mut bins[digit.of(key)], 1);
    }
    barrier();
    counts[count_index()] = bins[own];
}

/// Where `tile` keeps, while keys are ranked, a warp's count of a digit. The lanes that hold the digit in the
/// present round are kept half a tile further on.
#[callable]
fn tally(warp: usize, digit: usize) -> usize {
    warp * DIGITS + digit
}

/// How many earlier keys of this warp have the same digit. The warp's lanes call it together, once a round.
#[callable]
fn rank_in_warp<const WARPS: bool>(tile: &mut [u32; TILE], digit: usize) -> u32 {
    let (count, bit) = (tally(local_index() / LANES, digit), 1 << (local_index() % LANES));
    let lanes = count + TILE / 2;
    atomic::or(&mut tile[lanes], bit);
    warp_barrier::<WARPS>();
    let (peers, earlier) = (tile[lanes], tile[count]);
    let rank = (peers & (bit - 1)).count_ones();
    warp_barrier::<WARPS>();
    if rank == 0 {
        (tile[lanes], tile[count]) = (0, earlier + peers.count_ones());
    }
    warp_barrier::<WARPS>();
    earlier + rank
}

/// Turns each warp's count of this thread's digit into where its keys start in the sorted tile. Gives where
/// the digit starts.
#[callable]
fn place_digit<const WARPS: bool>(tile: &mut [u32; TILE]) -> u32 {
    let counts: [u32; WARP_COUNT] = std::array::from_fn(|warp| tile[tally(warp, local_index())]);
    let start = prefix_and_total::<u32, WARPS>(counts.iter().sum(), &mut tile[TILE / 2..]).0;
    let mut next = start;
    for (warp, count) in counts.into_iter().enumerate() {
        tile[tally(warp, local_index())] = next;
        next += count;
    }
    start
}

/// Puts each of this thread's items at its rank, and gives the thread's share of the sorted tile.
#[callable]
fn exchange(tile: &mut [u32; TILE], items: [u32; ITEMS], ranks: &[u32; ITEMS]) -> [u32; ITEMS] {
    barrier();
    for (item, &rank) in items.into_iter().zip(ranks) {
        tile[rank as usize % TILE] = item;
    }
    barrier();
    std::array::from_fn(|item| tile[item * THREADS + local_index()])
}

#[callable]
fn write(items: [u32; ITEMS], targets: &[u32; ITEMS], sorted: &mut [u32]) {
    for (item, &target) in items.into_iter().zip(targets) {
        if let Some(place) = sorted.get_mut(target as usize) {
            *place = item;
        }
    }
}

#[kernel(name = "sort: scatter", group_size = THREADS)]
fn scatter<const PAIRS: bool, const WARPS: bool>(
    _: usize,
    digit: Digit,
    starts: &[u32],
    keys: &[u32],
    sorted_keys: &mut [u32],
    values: &[u32],
    sorted_values: &mut [u32],
) {
    // Each warp takes consecutive keys, so that ranking warp by warp keeps equal digits in order.
    let (own, warp) = (local_index(), local_index() / LANES);
    let first = group_id().x as usize * TILE + warp * LANES * ITEMS + own % LANES;
    let own_keys: [u32; ITEMS] = std::array::from_fn(|item| digit.key(keys, first + item * LANES));
    let start = starts[count_index()];

    // This is all the shared memory that wgpu's default limits allow, so it serves each step in turn.
    let mut tile = shared::<[u32; TILE]>();
    for item in 0..ITEMS {
        tile[item * THREADS + own] = 0;
    }
    barrier();
    let mut ranks = own_keys.map(|key| rank_in_warp::<WARPS>(&mut tile, digit.of(key)));
    barrier();
    let shift = start.wrapping_sub(place_digit::<WARPS>(&mut tile));
    barrier();
    for (rank, key) in ranks.iter_mut().zip(own_keys) {
        *rank += tile[tally(warp, digit.of(key))];
    }

    let own_keys = exchange(&mut tile, own_keys, &ranks);
    barrier();
    tile[own] = shift;
    barrier();
    let targets = std::array::from_fn(|item| {
        tile[digit.of(own_keys[item])].wrapping_add((item * THREADS + own) as u32)
    });
    write(own_keys, &targets, sorted_keys);
    if PAIRS {
        let own_values = std::array::from_fn(|item| values[(first + item * LANES).min(values.len() - 1)]);
        write(exchange(&mut tile, own_values, &ranks), &targets, sorted_values);
    }
}

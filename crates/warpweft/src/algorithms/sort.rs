//! A stable radix sort, in passes of eight bits from the lowest. A key of 64 bits is sorted by one half, and then by the other.
//!
//! A pass counts each digit in each tile. The prefix sum of the counts, digit by digit, says where a tile's
//! keys with a digit go. Each tile is then sorted in shared memory, so that it is written out in runs.

use super::group::{LANES, THREADS, has_warps, prefix_and_total, warp_barrier};
use super::{Scratch, check_lengths, exclusive_sum, held, split};
use crate::derivatives::stop_gradient;
use crate::prelude::*;
use crate::{GpuData, Result};

/// The values of a digit. A group has one thread for each.
const DIGITS: usize = THREADS;
const WARP_COUNT: usize = THREADS / LANES;

/// The keys of a thread where shared memory has just 16 KiB, as in wgpu's default limits.
const FEW_ITEMS: usize = 15;
/// The same elsewhere. The larger a tile, the longer the runs that are written.
const MANY_ITEMS: usize = 31;

/// The words of shared memory for a tile, and one more for each digit. Each thread clears a whole number of quads.
const fn room_for(items: usize) -> usize {
    items * THREADS + DIGITS
}

/// A type that can be sorted: an integer or a float of 32 or 64 bits. Floats are ordered as by [`f32::total_cmp`].
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be sorted",
    note = "a key is an integer or a float of 32 or 64 bits"
)]
pub trait SortKey: GpuData + sealed::Ordered {}

impl<T: GpuData + sealed::Ordered> SortKey for T {}

mod sealed {
    pub trait Ordered {
        /// The bits of the highest word to flip for keys to be ordered as unsigned ones are: where the top bit is
        /// clear, and where it is set. A lower word is flipped if the lowest of them is.
        const FLIPS: [u32; 2];
    }

    macro_rules! ordered {
        ($($($key:ty),*: $flips:expr;)*) => {$($(
            impl Ordered for $key {
                const FLIPS: [u32; 2] = $flips;
            }
        )*)*};
    }

    ordered! {
        u32, u64, usize: [0, 0];
        i32, i64, isize: [1 << 31, 1 << 31];
        f32, f64: [1 << 31, u32::MAX];
    }
}

const fn is_one_word<T: GpuData>() -> bool {
    Buffer::<T>::STRIDE == size_of::<u32>()
}

/// Sorts `keys` in ascending order.
pub fn sort<K: SortKey>(keys: &Buffer<K>, scratch: &mut Scratch) -> Result<()> {
    if keys.device().is_taping() {
        return sort_on_tape(&held(keys)?, scratch).map(drop);
    }
    if !is_one_word::<K>() {
        return sort_and_number(&held(keys)?, scratch).map(drop);
    }
    let none = scratch.buffer("no values", keys.device(), 0)?;
    radix_sort::<false>(&held(keys)?.cast()?, &none, K::FLIPS, u32::BITS, scratch)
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
    if is_one_word::<K>() && is_one_word::<V>() {
        return radix_sort::<true>(&keys.cast()?, &values.cast()?, K::FLIPS, u32::BITS, scratch);
    }
    reorder(values, &sort_and_number(keys, scratch)?, scratch)
}

/// Sorts `keys`, and gives where each came from.
fn sort_and_number<K: SortKey>(keys: &Buffer<K>, scratch: &mut Scratch) -> Result<Buffer<u32>> {
    let order = scratch.buffer("order", keys.device(), keys.len())?;
    number::launch(keys.device(), keys.len(), &order)?;
    if is_one_word::<K>() {
        radix_sort::<true>(&keys.cast()?, &order, K::FLIPS, u32::BITS, scratch)?;
        return Ok(order);
    }
    let halves = scratch.buffer("halves", keys.device(), keys.len())?;
    halves.copy_from(&keys.cast()?)?;
    let words = scratch.buffer("words", keys.device(), keys.len())?;
    for is_high in [false, true] {
        take_half::launch(
            keys.device(),
            keys.len(),
            &halves,
            &order,
            K::FLIPS,
            is_high,
            &words,
        )?;
        sort_by_low_bits(&words, &order, u32::BITS, scratch)?;
    }
    gather::launch::<UVec2>(keys.device(), keys.len(), &order, &halves, &keys.cast()?)?;
    Ok(order)
}

/// Sorts pairs whose keys have just so many bits.
pub(crate) fn sort_by_low_bits(
    keys: &Buffer<u32>,
    values: &Buffer<u32>,
    bits: u32,
    scratch: &mut Scratch,
) -> Result<()> {
    radix_sort::<true>(keys, values, [0, 0], bits, scratch)
}

/// One half of each key of 64 bits, flipped and in the order so far.
#[kernel(name = "sort: take half")]
fn take_half(id: usize, keys: &[UVec2], order: &[u32], flips: [u32; 2], is_high: bool, words: &mut [u32]) {
    let key = keys[order[id] as usize];
    let flip = if key.y.cast_signed() < 0 {
        flips[1]
    } else {
        flips[0]
    };
    words[id] = if is_high {
        key.y ^ flip
    } else {
        key.x ^ (flip & 1).wrapping_neg()
    };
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

pub(crate) fn reorder<V: GpuData>(
    values: &Buffer<V>,
    order: &Buffer<u32>,
    scratch: &mut Scratch,
) -> Result<()> {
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

fn radix_sort<const PAIRS: bool>(
    keys: &Buffer<u32>,
    values: &Buffer<u32>,
    flips: [u32; 2],
    bits: u32,
    scratch: &mut Scratch,
) -> Result<()> {
    let sort = match has_warps(keys.device()) {
        true => passes::<PAIRS, true, MANY_ITEMS, { MANY_ITEMS * THREADS }, { room_for(MANY_ITEMS) }>,
        false => passes::<PAIRS, false, FEW_ITEMS, { FEW_ITEMS * THREADS }, { room_for(FEW_ITEMS) }>,
    };
    sort(keys, values, flips, bits, scratch)
}

/// A thread has `ITEMS` keys, a tile `TILE`, and shared memory `ROOM` words.
fn passes<const PAIRS: bool, const WARPS: bool, const ITEMS: usize, const TILE: usize, const ROOM: usize>(
    keys: &Buffer<u32>,
    values: &Buffer<u32>,
    flips: [u32; 2],
    bits: u32,
    scratch: &mut Scratch,
) -> Result<()> {
    let (device, tiles) = (keys.device(), keys.len().div_ceil(TILE));
    let mut keys = [keys.clone(), scratch.buffer("keys", device, keys.len())?];
    let mut values = [values.clone(), scratch.buffer("values", device, values.len())?];
    let counts = scratch.buffer::<u32>("counts", device, DIGITS * tiles)?;
    let grid = &Grid::groups(tiles);
    for shift in (0..bits).step_by(DIGITS.ilog2() as usize) {
        let digit = Digit { shift, flips };
        let ((key_tiles, last_keys), (value_tiles, last_values)) = (split(&keys[0])?, split(&values[0])?);
        count::launch::<ITEMS, TILE>(device, grid, digit, &key_tiles, &last_keys, &counts)?;
        exclusive_sum(&counts, &counts, scratch)?;
        scatter::launch::<PAIRS, WARPS, ITEMS, TILE, ROOM>(
            device,
            grid,
            digit,
            &counts,
            &key_tiles,
            &last_keys,
            &keys[1],
            &value_tiles,
            &last_values,
            &values[1],
        )?;
        keys.reverse();
        values.reverse();
    }
    if bits.div_ceil(DIGITS.ilog2()) % 2 == 1 {
        keys[1].copy_from(&keys[0])?;
        values[1].copy_from(&values[0])?;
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

    /// A key that sorts last in every pass.
    fn last_key(&self) -> u32 {
        !self.flips[0]
    }
}

/// This thread's words of its group's tile, which may be the partial one, `last`. Each warp takes consecutive words, so
/// that ranking warp by warp keeps equal digits in order.
#[callable]
fn read<const ITEMS: usize, const TILE: usize>(
    tiles: &[[u32; TILE]],
    last: &[u32],
    beyond: u32,
) -> [u32; ITEMS] {
    let (tile, own) = (group_id().x as usize, local_index());
    let first = own / LANES * LANES * ITEMS + own % LANES;
    if tile < tiles.len() {
        std::array::from_fn(|item| tiles[tile][first + item * LANES])
    } else {
        std::array::from_fn(|item| last.get(first + item * LANES).copied().unwrap_or(beyond))
    }
}

/// Where the count of this thread's digit in this group's tile is kept.
#[callable]
fn count_index() -> usize {
    local_index() * group_count().x as usize + group_id().x as usize
}

/// The keys past the end count too. That moves nothing, since they come after all others.
#[kernel(name = "sort: count", group_size = THREADS)]
fn count<const ITEMS: usize, const TILE: usize>(
    _: usize,
    digit: Digit,
    keys: &[[u32; TILE]],
    last_keys: &[u32],
    counts: &mut [u32],
) {
    let mut bins = shared::<[u32; DIGITS]>();
    bins[local_index()] = 0;
    barrier();
    for key in read::<ITEMS, TILE>(keys, last_keys, digit.last_key()) {
        atomic::add(&mut bins[digit.of(key)], 1);
    }
    barrier();
    counts[count_index()] = bins[local_index()];
}

/// Where `room` keeps, while keys are ranked, a warp's count of a digit.
#[callable]
fn tally(warp: usize, digit: usize) -> usize {
    warp * DIGITS + digit
}

/// The words that the tallies take.
const TALLIES: usize = WARP_COUNT * DIGITS;

/// The lanes of this warp that hold the same digit, by a vote on each of its bits.
#[callable]
fn peers_by_votes(digit: usize) -> u32 {
    let mut peers = u32::MAX;
    for place in 0..DIGITS.ilog2() {
        let is_set = digit as u32 & (1 << place) != 0;
        let lanes = subgroup::ballot(is_set) as u32;
        peers &= if is_set { lanes } else { !lanes };
    }
    peers
}

/// How many earlier keys of this warp have the same digit. The warp's lanes call it together, once a round.
#[callable]
fn rank_in_warp<const WARPS: bool>(room: &mut [u32], digit: usize) -> u32 {
    let (count, bit) = (tally(local_index() / LANES, digit), 1 << (local_index() % LANES));
    // Lanes that cannot vote sign a word beyond the tallies.
    let signatures = TALLIES + count;
    let peers = if WARPS {
        peers_by_votes(digit)
    } else {
        atomic::or(&mut room[signatures], bit);
        barrier();
        room[signatures]
    };
    let (rank, earlier) = ((peers & (bit - 1)).count_ones(), room[count]);
    warp_barrier::<WARPS>();
    if rank == 0 {
        room[count] = earlier + peers.count_ones();
        if !WARPS {
            room[signatures] = 0;
        }
    }
    warp_barrier::<WARPS>();
    earlier + rank
}

/// Turns each warp's count of this thread's digit into where its keys start in the sorted tile. Gives where
/// the digit starts.
#[callable]
fn place_digit<const WARPS: bool>(room: &mut [u32]) -> u32 {
    let counts: [u32; WARP_COUNT] = std::array::from_fn(|warp| room[tally(warp, local_index())]);
    let start = prefix_and_total::<u32, WARPS>(counts.iter().sum(), &mut room[TALLIES..]).0;
    let mut next = start;
    for (warp, count) in counts.into_iter().enumerate() {
        room[tally(warp, local_index())] = next;
        next += count;
    }
    start
}

/// A rank in a tile and a digit, which share a register so that a GPU holds two groups of large tiles.
#[derive(Clone, Copy, GpuStruct)]
struct Label(u32);

#[callable]
impl Label {
    fn new(rank: u32, digit: usize) -> Self {
        Self(rank * DIGITS as u32 + digit as u32)
    }

    fn rank(self) -> u32 {
        self.0 / DIGITS as u32
    }

    fn digit(self) -> usize {
        self.0 as usize % DIGITS
    }
}

#[callable]
fn write(sorted: &mut [u32], target: u32, item: u32) {
    if let Some(place) = sorted.get_mut(target as usize) {
        *place = item;
    }
}

#[kernel(name = "sort: scatter", group_size = THREADS)]
fn scatter<const PAIRS: bool, const WARPS: bool, const ITEMS: usize, const TILE: usize, const ROOM: usize>(
    _: usize,
    digit: Digit,
    starts: &[u32],
    keys: &[[u32; TILE]],
    last_keys: &[u32],
    sorted_keys: &mut [u32],
    values: &[[u32; TILE]],
    last_values: &[u32],
    sorted_values: &mut [u32],
) {
    let (own, start) = (local_index(), starts[count_index()]);
    let own_keys = read::<ITEMS, TILE>(keys, last_keys, digit.last_key());

    // The tallies, and then the keys, and then the values. Its end holds how far each digit's run moves.
    let mut room = shared::<[u32; ROOM]>();
    for word in 0..ROOM / THREADS {
        room[(word / 4 * THREADS + own) * 4 + word % 4] = 0;
    }
    barrier();
    let mut labels = own_keys.map(|key| {
        let digit = digit.of(key);
        Label::new(rank_in_warp::<WARPS>(&mut room[..], digit), digit)
    });
    barrier();
    let shift = start.wrapping_sub(place_digit::<WARPS>(&mut room[..]));
    barrier();
    for label in &mut labels {
        label.0 += room[tally(own / LANES, label.digit())] * DIGITS as u32;
    }
    barrier();
    room[TILE + own] = shift;
    for (key, label) in own_keys.into_iter().zip(labels) {
        room[(label.rank() as usize).min(TILE - 1)] = key;
    }
    let own_values = if PAIRS {
        read::<ITEMS, TILE>(values, last_values, 0)
    } else {
        [0; ITEMS]
    };
    barrier();

    // From here on, a label's digit is that of the key that this thread writes.
    for (item, label) in labels.iter_mut().enumerate() {
        let (position, key) = (item * THREADS + own, room[item * THREADS + own]);
        *label = Label::new(label.rank(), digit.of(key));
        write(
            sorted_keys,
            room[TILE + digit.of(key)].wrapping_add(position as u32),
            key,
        );
    }
    if PAIRS {
        barrier();
        for (value, label) in own_values.into_iter().zip(labels) {
            room[(label.rank() as usize).min(TILE - 1)] = value;
        }
        barrier();
        for (item, label) in labels.into_iter().enumerate() {
            let position = item * THREADS + own;
            write(
                sorted_values,
                room[TILE + label.digit()].wrapping_add(position as u32),
                room[position],
            );
        }
    }
}

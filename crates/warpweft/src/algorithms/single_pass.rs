//! Prefix sums that read their input once: a group publishes the total of its tile, and waits for earlier ones.
//!
//! Tiles form *rows*, with one for each thread of a group. A tile adds up the totals of those before it in its row,
//! and the sum of all earlier rows, which the last tile of a row passes on. So the order of additions is fixed, as it
//! would not be if a tile took whichever running total it found first.

use std::any::TypeId;

use super::group::{LANES, THREADS, across_warps, has_warps};
use super::{Scratch, split};
use crate::prelude::*;
use crate::{Numeric, Result};

/// How many times a thread takes four elements.
const QUADS: usize = 8;

/// Set beside a number once that has been published.
const PUBLISHED: u64 = 1 << 32;

/// A number that fits in one atomic word together with a flag.
#[callable]
trait Word: Numeric {
    fn to_word(self) -> u32;
    fn from_word(word: u32) -> Self;
}

#[callable]
impl Word for u32 {
    fn to_word(self) -> u32 {
        self
    }

    fn from_word(word: u32) -> Self {
        word
    }
}

#[callable]
impl Word for f32 {
    fn to_word(self) -> u32 {
        self.to_bits()
    }

    fn from_word(word: u32) -> Self {
        Self::from_bits(word)
    }
}

/// Gives none for other than 32-bit numbers; on a graphics API, where a group that waits may starve the one that it
/// waits for; and for a tape, which cannot follow a sum through an atomic word.
pub(super) fn prefix_sum<T: Numeric>(
    values: &Buffer<T>,
    sums: &Buffer<T>,
    is_inclusive: bool,
    scratch: &mut Scratch,
) -> Option<Result<()>> {
    let is = |other| TypeId::of::<T>() == other;
    let launch = match has_warps(values.device()) && !values.device().is_taping() {
        true if is(TypeId::of::<u32>()) || is(TypeId::of::<i32>()) => launch::<T, u32>,
        true if is(TypeId::of::<f32>()) => launch::<T, f32>,
        _ => return None,
    };
    Some(launch(values, sums, is_inclusive, scratch))
}

fn launch<T: Numeric, W: Word>(
    values: &Buffer<T>,
    sums: &Buffer<T>,
    is_inclusive: bool,
    scratch: &mut Scratch,
) -> Result<()> {
    let (device, quads) = (values.device(), values.len() / 4);
    let tiles = quads.div_ceil(THREADS * QUADS).max(1);
    // The tickets that have been taken, and then a word for each tile.
    let board = scratch.buffer::<u64>("board", device, 1 + tiles)?;
    board.fill(0)?;
    let ((values, last_values), (sums, last_sums)) = (split(&values.cast()?)?, split(&sums.cast()?)?);
    let grid = Grid::groups(tiles);
    scan::launch::<W>(
        device,
        grid,
        &values,
        &sums,
        &last_values,
        &last_sums,
        &board,
        is_inclusive,
    )
}

/// The `min` changes nothing, but lets the index be proved.
#[callable]
fn word_of(tile: u32, words: usize) -> usize {
    (1 + tile as usize).min(words - 1)
}

#[callable]
fn publish<T: Word>(board: &mut [u64], tile: u32, value: T) {
    atomic::store(
        &mut board[word_of(tile, board.len())],
        PUBLISHED | u64::from(value.to_word()),
    );
}

#[callable]
fn wait_for<T: Word>(board: &[u64], tile: u32) -> T {
    let mut found = 0;
    while found < PUBLISHED {
        found = atomic::load(&board[word_of(tile, board.len())]);
    }
    T::from_word(found as u32)
}

/// The sum of the tiles before this one, whose own is `total`. The whole group calls it.
#[callable]
fn look_back<T: Word>(board: &mut [u64], tile: u32, total: T, partial: &mut [T]) -> T {
    let (own, last) = (local_index() as u32, THREADS as u32 - 1);
    let place = tile % THREADS as u32;
    let first = tile - place;
    if own == 0 && place != last {
        publish(board, tile, total);
    }
    let mut share = T::ZERO;
    if own < place || (own == last && first > 0) {
        share = wait_for(board, if own == last { first - 1 } else { first + own });
    }
    let before = across_warps(subgroup::sum(share), partial).1;
    if own == 0 && place == last {
        publish(board, tile, before.plus(total));
    }
    before
}

/// Turns values into their sums from `start` on.
#[callable]
fn running_sums<T: Word>(quad: [T; 4], start: T, is_inclusive: bool) -> [T; 4] {
    let (mut sums, mut sum) = (quad, start);
    for place in &mut sums {
        let next = sum.plus(*place);
        *place = if is_inclusive { next } else { sum };
        sum = next;
    }
    sums
}

/// Elements move four at a time, but for the last few. A warp takes `QUADS` consecutive runs of a quad for each lane.
#[kernel(name = "prefix sum", group_size = THREADS)]
fn scan<T: Word>(
    _: usize,
    values: &[[T; 4]],
    sums: &mut [[T; 4]],
    last_values: &[T],
    last_sums: &mut [T],
    board: &mut [u64],
    is_inclusive: bool,
) {
    // Tiles go to groups in the order in which those start, so none waits for one that has not.
    let (own, mut ticket) = (local_index(), shared::<[u32; 1]>());
    if own == 0 {
        ticket[0] = atomic::add(&mut board[0], 1) as u32;
    }
    barrier();
    let (tile, warp) = (ticket[0], own / LANES);
    let first = tile * (THREADS * QUADS) as u32 + (warp * LANES * QUADS + own % LANES) as u32;
    let quads: [[T; 4]; QUADS] = std::array::from_fn(|run| {
        let index = (first + (run * LANES) as u32) as usize;
        if index < values.len() {
            values[index]
        } else {
            [T::ZERO; 4]
        }
    });

    let (mut in_warp, mut warp_total) = ([T::ZERO; QUADS], T::ZERO);
    for (before, [a, b, c, d]) in in_warp.iter_mut().zip(quads) {
        let own_total = a.plus(b).plus(c).plus(d);
        let in_run = subgroup::exclusive_sum(own_total);
        *before = warp_total.plus(in_run);
        warp_total = warp_total.plus(subgroup::shuffle(in_run.plus(own_total), LANES as u32 - 1));
    }
    let mut partial = shared::<[[T; THREADS / LANES]; 2]>();
    let (in_tile, total) = across_warps(warp_total, &mut partial[0]);
    let before = look_back(board, tile, total, &mut partial[1]);

    for (run, quad) in quads.into_iter().enumerate() {
        let index = (first + (run * LANES) as u32) as usize;
        let quad = running_sums(quad, before.plus(in_tile.plus(in_warp[run])), is_inclusive);
        if index < sums.len() {
            sums[index] = quad;
        }
    }
    if own == 0 && tile == group_count().x - 1 {
        let last = std::array::from_fn(|at| last_values.get(at).copied().unwrap_or(T::ZERO));
        for (at, sum) in running_sums(last, before.plus(total), is_inclusive)
            .into_iter()
            .enumerate()
        {
            if let Some(place) = last_sums.get_mut(at) {
                *place = sum;
            }
        }
    }
}

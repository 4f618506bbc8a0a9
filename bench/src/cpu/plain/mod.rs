//! The suite as ordinary Rust with `rayon`. The Rust kernels call the very functions that their kernels do.

mod applied;
mod images;
mod learning;
mod ordinary;
mod searching;
mod tutorials;

use rayon::prelude::*;
use warpweft::glam::{UVec2, Vec4, uvec2};

use crate::suite::Case;

/// The elements in one task of a streaming kernel, few enough to balance and enough to vectorise.
const CHUNK: usize = 1 << 14;

/// Runs a case on the current `rayon` pool. Returns whether it has a port.
pub fn run(case: &Case, resources: &mut [&mut [u32]]) -> bool {
    let groups = [
        tutorials::run,
        ordinary::run,
        applied::run,
        learning::run,
        searching::run,
        images::run,
    ];
    groups
        .iter()
        .any(|run| run(case, &Scalars(case.scalars()), resources))
}

/// A case's constants, and then its sizes.
struct Scalars(Vec<u32>);

impl Scalars {
    fn word(&self, place: usize) -> u32 {
        self.0[place]
    }

    fn size(&self, place: usize) -> usize {
        self.0[place] as usize
    }

    fn float(&self, place: usize) -> f32 {
        f32::from_bits(self.0[place])
    }
}

/// Sets each element to a function of its index.
fn fill<T: Send>(output: &mut [T], make: impl Fn(usize) -> T + Sync) {
    const TASK: usize = 256;
    output
        .par_chunks_mut(TASK)
        .enumerate()
        .for_each(|(task, output)| {
            (task * TASK..)
                .zip(output)
                .for_each(|(index, element)| *element = make(index));
        });
}

/// Sets each element of rows to a function of its column and row.
fn fill_rows<T: Send>(output: &mut [T], width: usize, make: impl Fn(usize, usize) -> T + Sync) {
    output.par_chunks_mut(width).enumerate().for_each(|(y, row)| {
        row.iter_mut()
            .enumerate()
            .for_each(|(x, element)| *element = make(x, y));
    });
}

/// Threads that add to `sums` run in a plain loop. On several cores, each adds to a copy of its own.
fn accumulate(sums: &mut [f32], threads: usize, thread: impl Fn(usize, &mut [f32]) + Sync) {
    let cores = rayon::current_num_threads();
    if cores == 1 {
        return (0..threads).for_each(|id| thread(id, sums));
    }
    let share = |core| {
        let mut copy = vec![0.0; sums.len()];
        (threads * core / cores..threads * (core + 1) / cores).for_each(|id| thread(id, &mut copy));
        copy
    };
    let copies: Vec<_> = (0..cores).into_par_iter().map(share).collect();
    let add = |(index, sum): (usize, &mut f32)| *sum += copies.iter().map(|copy| copy[index]).sum::<f32>();
    sums.par_iter_mut().enumerate().for_each(add);
}

/// The rows of a volume are numbered on through its layers.
fn draw(image: &mut [u32], width: u32, shade: impl Fn(UVec2) -> Vec4 + Sync) {
    fill_rows(image, width as usize, |x, y| {
        encode(shade(uvec2(x as u32, y as u32)))
    });
}

fn decode(texel: u32) -> Vec4 {
    Vec4::from_array(texel.to_le_bytes().map(f32::from)) * (1.0 / 255.0)
}

fn encode(colour: Vec4) -> u32 {
    u32::from_le_bytes((colour * 255.0 + 0.5).to_array().map(|code| code as u8))
}

/// The texels on either side of a coordinate, and the weight of the second.
fn taps(coordinate: f32, size: u32) -> ([usize; 2], f32) {
    let position = coordinate * size as f32 - 0.5;
    let first = position.floor();
    (
        [first, first + 1.0].map(|tap| (tap as u32).min(size - 1) as usize),
        position - first,
    )
}

/// The index that is `step` away, or else that of the edge.
fn clamped(index: usize, step: isize, size: usize) -> usize {
    index.saturating_add_signed(step).min(size - 1)
}

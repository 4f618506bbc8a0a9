//! Derives the physical grid of an indirect launch on the device.

use super::Plan;
use super::plan::FOLD;
use super::threads::divide_rounding_up;
use crate::{Address, BinaryOp, Builder, Error, Kernel, Scalar, Value};

/// Where [`indirect_kernel`] leaves its results, in bytes. All are `u32`s.
pub struct IndirectGrid;

impl IndirectGrid {
    /// The three counts of physical groups to launch.
    pub const GROUPS: u32 = 0;
    /// The number of tiles. A device that loops instead gives the kernel each `GroupId(X)` below this, and
    /// zero along the other axes.
    pub const TILES: u32 = 12;
    /// The three values of `ThreadCount`, and of `RangeEnd`. `RangeStart` is zero.
    pub const THREADS: u32 = 16;
    pub const SIZE: u32 = 32;

    /// The uniform bytes of [`indirect_kernel`], for a kernel with this logical `group_size` whose counts lie
    /// at byte `offset`, a multiple of 4 below 2³⁴.
    pub fn uniforms(plan: &Plan, group_size: [u32; 3], offset: u64) -> [u8; 28] {
        let pitches = [0, 1, 2].map(|axis| plan.pitch(axis));
        let words = group_size.into_iter().chain(pitches).chain([(offset / 4) as u32]);
        let mut bytes = [0; 28];
        for (place, word) in bytes.chunks_exact_mut(4).zip(words) {
            place.copy_from_slice(&word.to_le_bytes());
        }
        bytes
    }
}

/// A kernel of one thread, to run before each indirect launch. It reads three counts of groups from slot 0,
/// and writes an [`IndirectGrid`] to slot 1, so the launch itself may overwrite the counts.
pub fn indirect_kernel() -> Result<Kernel, Error> {
    let mut b = Builder::new("indirect_grid", [1; 3]);
    let counts = Address::start_of(b.buffer("counts", false, 4));
    let result = Address::start_of(b.buffer("grid", true, 4));
    let uniforms = Address::start_of(b.uniform("plan", 0, 28));

    let group_size = b.load(&uniforms, Scalar::U32, 3);
    let pitches = b.load(&uniforms.offset_by(12), Scalar::U32, 3);
    let first_word = b.load(&uniforms.offset_by(24), Scalar::U32, 1)[0];
    let counts = b.element(&counts, first_word, 4, None);
    let counts = b.load(&counts, Scalar::U32, 3);

    let threads = [0, 1, 2].map(|axis| saturating_product(&mut b, counts[axis], group_size[axis]));
    let mut tiles = b.constant(1u32);
    for (&threads, &pitch) in threads.iter().zip(&pitches) {
        let along = divide_rounding_up(&mut b, threads, pitch);
        tiles = saturating_product(&mut b, tiles, along);
    }
    let [width, height] = FOLD.map(|size| b.constant(size));
    let rows = divide_rounding_up(&mut b, tiles, width);
    let layers = divide_rounding_up(&mut b, rows, height);
    let groups = [b.min(tiles, width), b.min(rows, height), layers];

    b.store(&result.offset_by(IndirectGrid::GROUPS), &groups);
    b.store(&result.offset_by(IndirectGrid::TILES), &[tiles]);
    b.store(&result.offset_by(IndirectGrid::THREADS), &threads);
    b.finish()
}

fn saturating_product(b: &mut Builder, left: Value, right: Value) -> Value {
    let high = b.binary(BinaryOp::MulHigh, left, right);
    let overflows = b.convert(high, Scalar::Bool);
    let (greatest, product) = (b.constant(u32::MAX), b.mul(left, right));
    b.select(overflows, greatest, product)
}

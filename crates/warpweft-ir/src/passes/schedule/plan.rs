//! A schedule that is fitted to a grid, and the physical grid that goes with it.

use std::ops::Range;

use super::atomics::{privatise, spread};
use super::{Hardware, Schedule, arrays, interleave, records};
use crate::passes::control::{narrow_loop_guards, reduce_strength, rotate_loops, unroll_partially};
use crate::passes::lower::{defer_checks, join_range_tests};
use crate::passes::memory::{
    forward_loads_past_barriers, gather_offsets, sink_private_loads, widen_accesses,
};
use crate::passes::{settle_comparisons, simplify};
use crate::{Error, Grid, Kernel, Optimised, Scheduled};

/// A folded launch numbers its groups along rows of this width and layers of this height. Being constants,
/// they spare the kernel from knowing the physical grid.
pub(super) const FOLD: [u32; 2] = [1 << 10, 1 << 15];

/// How far from the edges of a grid most stencils stop testing for them.
const BORDER: u32 = 8;

/// How a launch's threads map onto the hardware's. Each physical group runs one *tile* of the grid.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Plan {
    pub schedule: Schedule,
    pub(super) arrangement: Arrangement,
    pub(super) tile: [u32; 3],
    pub(super) starts_at_zero: bool,
    /// Whether every thread of every tile exists.
    pub(super) has_whole_tiles: bool,
    /// Whether tiles are numbered in one sequence, rather than along the physical grid's own axes.
    pub(super) is_folded: bool,
    /// Whether the counts of groups lie in device memory.
    pub is_indirect: bool,
    /// As the [`Hardware`] says.
    pub(super) has_warps: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Arrangement {
    /// A tile is a box of the kernel's own groups.
    Kept,
    /// A tile is any box of threads. Along a `dropped` axis, only the first thread runs.
    Free { dropped: [bool; 3] },
}

impl Plan {
    /// Schedules the kernel that the scheduler studied. No `GlobalId` is left. `ThreadCount`, `RangeStart` and
    /// `RangeEnd` still describe the launch's [`Grid`].
    pub fn apply(&self, kernel: &Optimised) -> Result<Scheduled, Error> {
        let Schedule {
            privatises,
            coalesces_records,
            zeroes_lazily,
            shares_arrays,
            ..
        } = self.schedule;
        let mut kernel = defer_checks(interleave::build(kernel, self)?)?;
        sink_private_loads(&mut kernel);
        if zeroes_lazily {
            arrays::zero_lazily(&mut kernel);
        }
        // Each of these has the group's shared memory to itself.
        if privatises {
            kernel = privatise::privatise(kernel)?;
        } else if shares_arrays {
            kernel = arrays::move_to_shared(kernel)?;
        } else if coalesces_records {
            records::coalesce_records(&mut kernel);
        }
        if narrow_loop_guards(&mut kernel) {
            kernel = simplify(kernel)?;
            settle_comparisons(&mut kernel);
            kernel = simplify(kernel)?;
        }
        if reduce_strength(&mut kernel) {
            kernel = simplify(kernel)?;
        }
        unroll_partially(&mut kernel, self.schedule.unrolling, self.has_warps);
        kernel = simplify(kernel)?;
        gather_offsets(&mut kernel);
        kernel = simplify(kernel)?;
        if forward_loads_past_barriers(&mut kernel) {
            kernel = simplify(kernel)?;
        }
        if self.schedule.spreads_atomics {
            spread::spread_atomics(&mut kernel);
        }
        widen_accesses(&mut kernel);
        rotate_loops(&mut kernel);
        join_range_tests(&mut kernel);
        // A device may give the groups another shape, for which these bounds would be wrong.
        kernel.input_bounds.exact_threads = None;
        Scheduled::new(simplify(kernel)?)
    }

    /// The size of a physical group.
    pub fn group_size(&self) -> [u32; 3] {
        self.schedule.group_size
    }

    /// The most registers that a thread may have, unless the assembler decides.
    pub fn registers(&self) -> Option<u32> {
        self.schedule.registers
    }

    /// Whether a plan that was made for one grid is right for this one too.
    pub fn suits(&self, grid: &Grid, hardware: &Hardware) -> bool {
        (!self.starts_at_zero || grid.start == [0; 3])
            && (!self.has_whole_tiles || self.is_filled_by(grid))
            && (self.is_folded || !self.is_past_limits(grid, hardware))
    }

    pub(super) fn is_past_limits(&self, grid: &Grid, hardware: &Hardware) -> bool {
        let tiles = self.tiles(grid);
        (0..3).any(|axis| tiles[axis] > hardware.groups[axis])
    }

    /// The physical groups to launch for `grid`, or none if there would be 2³² or more to fold.
    pub fn groups(&self, grid: &Grid) -> Option<[u32; 3]> {
        let tiles = self.tiles(grid);
        if !self.is_folded {
            return Some(tiles);
        }
        let total = tiles.into_iter().try_fold(1, u32::checked_mul)?;
        let rows = total.div_ceil(FOLD[0]);
        Some([total.min(FOLD[0]), rows.min(FOLD[1]), rows.div_ceil(FOLD[1])])
    }

    /// The physical grid, if the kernel's own is fixed.
    pub(super) fn physical_threads(&self, kernel: &Kernel) -> Option<[u32; 3]> {
        let groups = self.groups(&Grid::of_threads(kernel.input_bounds.exact_threads?))?;
        let [x, y, z] = [0, 1, 2].map(|axis| groups[axis].checked_mul(self.group_size()[axis]));
        Some([x?, y?, z?])
    }

    /// The tiles along each axis that are at least [`BORDER`] threads from the grid's edges, if the grid is fixed.
    /// An axis with few tiles has no border.
    pub(super) fn interior(&self, kernel: &Kernel) -> Option<[Range<u32>; 3]> {
        let grid = Grid::of_threads(kernel.input_bounds.exact_threads.filter(|_| !self.is_folded)?);
        let tiles = self.tiles(&grid);
        let interior = [0, 1, 2].map(|axis| {
            let (threads, tile) = (grid.end[axis], self.pitch(axis));
            let inner = BORDER.div_ceil(tile)..threads.saturating_sub(BORDER) / tile;
            if inner.len() * 2 >= tiles[axis] as usize {
                inner
            } else {
                0..tiles[axis]
            }
        });
        Some(interior).filter(|interior| interior.iter().any(|tiles| tiles.start > 0))
    }

    pub(super) fn drops(&self, axis: usize) -> bool {
        matches!(self.arrangement, Arrangement::Free { dropped } if dropped[axis])
    }

    /// The threads from one tile to the next. One tile spans a dropped axis.
    pub(super) fn pitch(&self, axis: usize) -> u32 {
        if self.drops(axis) {
            u32::MAX
        } else {
            self.tile[axis]
        }
    }

    pub(super) fn tiles(&self, grid: &Grid) -> [u32; 3] {
        std::array::from_fn(|axis| {
            let span = grid.end[axis].saturating_sub(self.origin(grid, axis));
            span.div_ceil(self.pitch(axis))
        })
    }

    pub(super) fn is_filled_by(&self, grid: &Grid) -> bool {
        (0..3).all(|axis| {
            let span = grid.end[axis].saturating_sub(grid.start[axis]);
            self.drops(axis)
                || (self.origin(grid, axis) == grid.start[axis] && span.is_multiple_of(self.tile[axis]))
        })
    }

    /// The global id at which the first tile starts.
    fn origin(&self, grid: &Grid, axis: usize) -> u32 {
        match self.arrangement {
            Arrangement::Kept => grid.start[axis] - grid.start[axis] % self.tile[axis],
            Arrangement::Free { .. } => grid.start[axis],
        }
    }
}

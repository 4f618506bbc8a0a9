//! A grid as a sequence of *units*, which any core can run: gangs along rows, or whole groups.

use std::ops::Range;

use warpweft_backend::{Error, Result};
use warpweft_ir::{Grid, local_id};

use super::workspace::Workspace;
use crate::form::Compiled;
use crate::gang::Arrangement;

/// The most gangs that run between two looks for an interrupt.
const GANGS_PER_CALL: u64 = 1 << 16;

#[derive(Clone, Copy)]
pub(super) struct Job {
    grid: Grid,
    /// The axes from the fastest to the slowest.
    order: [usize; 3],
    /// The units along each of those.
    counts: [u64; 3],
    gangs_per_unit: u64,
}

impl Job {
    /// `extents` are the threads that are worth running along each axis, if they are independent.
    pub fn new(compiled: &Compiled, grid: Grid, extents: [u32; 3]) -> Result<Self> {
        let (order, counts) = match compiled.plan.arrangement {
            Arrangement::Rows(axis) => {
                let order = [[0, 1, 2], [1, 0, 2], [2, 0, 1]][axis as usize];
                let mut counts = order.map(|axis| extents[axis]);
                counts[0] = counts[0].div_ceil(compiled.plan.shape.width as u32);
                (order, counts)
            }
            Arrangement::Groups => {
                let size = compiled.group_size;
                (
                    [0, 1, 2],
                    [0, 1, 2].map(|axis| grid.end[axis].div_ceil(size[axis]) - grid.start[axis] / size[axis]),
                )
            }
        };
        let gangs_per_unit = compiled.ring.gangs as u64;
        let counts = counts.map(u64::from);
        match counts.into_iter().try_fold(gangs_per_unit, u64::checked_mul) {
            Some(..0x4000_0000_0000_0000) => Ok(Self {
                grid,
                order,
                counts,
                gangs_per_unit,
            }),
            _ => Err(Error::Unsupported(
                "the launch has more threads than could ever be run".into(),
            )),
        }
    }

    pub fn unit_count(&self) -> u64 {
        self.counts.iter().product()
    }

    pub fn gang_count(&self) -> u64 {
        self.unit_count() * self.gangs_per_unit
    }

    /// Runs some of the units, unless the launch is interrupted.
    ///
    /// # Safety
    ///
    /// The workspace's header describes this launch of `compiled`, whose bindings are alive.
    pub unsafe fn run(&self, compiled: &Compiled, workspace: &mut Workspace, mut units: Range<u64>) {
        let [along, across, _] = self.counts;
        let mut place = [
            units.start % along,
            units.start / along % across,
            units.start / along / across,
        ];
        compiled.executable.synchronise();
        let most = GANGS_PER_CALL / self.gangs_per_unit;
        while !units.is_empty() && !workspace.is_interrupted() {
            let count = (along - place[0]).min(units.end - units.start).min(most);
            // SAFETY: the units lie in one row of the grid, and the caller vouches for the rest.
            unsafe { self.run_line(compiled, workspace, place.map(|index| index as u32), count as u32) };
            units.start += count;
            place = if place[0] + count < along {
                [place[0] + count, place[1], place[2]]
            } else if place[1] + 1 < across {
                [0, place[1] + 1, place[2]]
            } else {
                [0, 0, place[2] + 1]
            };
        }
    }

    /// Runs `count` units along the fastest axis.
    unsafe fn run_line(&self, compiled: &Compiled, workspace: &mut Workspace, place: [u32; 3], count: u32) {
        let (grid, size, width) = (&self.grid, compiled.group_size, compiled.plan.shape.width as u32);
        if !compiled.ring.runs_groups {
            let mut first = grid.start;
            for (axis, offset) in self.order.into_iter().zip([place[0] * width, place[1], place[2]]) {
                first[axis] += offset;
            }
            let length = (grid.end[self.order[0]] - first[self.order[0]]).min(count.saturating_mul(width));
            // SAFETY: the row is in the grid.
            return unsafe { workspace.run_row(compiled, first, length) };
        }
        // Only the first and the last group of a row can differ from the others in which threads they have.
        let mut id = [0, 1, 2].map(|axis| grid.start[axis] / size[axis] + place[axis]);
        let end = id[0] + count;
        let whole = grid.start[0].div_ceil(size[0])..grid.end[0] / size[0];
        while id[0] < end {
            let length = if whole.contains(&id[0]) {
                whole.end.min(end) - id[0]
            } else {
                1
            };
            workspace.describe_gangs(compiled, |gang| self.existing_lanes(compiled, id, gang as u32));
            // SAFETY: only threads that are in the grid exist.
            unsafe { workspace.run_row(compiled, id, length) };
            id[0] += length;
        }
    }

    fn existing_lanes(&self, compiled: &Compiled, id: [u32; 3], gang: u32) -> u32 {
        let (grid, size, width) = (&self.grid, compiled.group_size, compiled.plan.shape.width as u32);
        let exists = |local: [u32; 3]| {
            let global = |axis: usize| u64::from(id[axis]) * u64::from(size[axis]) + u64::from(local[axis]);
            (0..3).all(|axis| (grid.start[axis].into()..grid.end[axis].into()).contains(&global(axis)))
        };
        let first = gang * width;
        let lanes = width.min(size[0] * size[1] * size[2] - first);

        if compiled.plan.is_whole || (exists([0; 3]) && exists(size.map(|size| size - 1))) {
            return u32::MAX >> (32 - lanes);
        }
        (0..lanes).fold(0, |bits, lane| {
            bits | u32::from(exists(local_id(size, first + lane))) << lane
        })
    }
}

//! Cuts a launch into *slabs* across its slowest axis, in an order that samples the whole grid.

use std::ops::Range;

use warpweft_ir::Grid;
use warpweft_ir::passes::Measure;

use super::entrants::LONGEST_SIDE;
use crate::launch::Call;
use crate::layout::MAX_WIDTH;

/// With fewer threads than this for each core, a slab would favour narrow gangs.
const THREADS_FOR_A_CORE: u64 = 256;

/// Steps of this fraction of the grid never bunch.
const GOLDEN_RATIO: f64 = 0.618_033_988_749_895;

pub(super) struct Slabs {
    grid: Grid,
    axis: usize,
    /// Cuts are a multiple of this from the origin, so that they divide no gang, group or box.
    pitch: u32,
    origin: u32,
    least_threads: u64,
    /// The ids along the axis that have yet to run, in order.
    left: Vec<Range<u32>>,
    /// Where the next slabs should lie, from 0 to 1.
    place: f64,
}

impl Slabs {
    pub fn new(call: &Call<'_>) -> Self {
        let (grid, general) = (*call.grid(), &call.program.general);
        let extents = general.planner.extents(&grid);
        let unit = match general.planner.cooperation.keeps_groups {
            true => general.kernel.group_size,
            false => [MAX_WIDTH as u32, 1, 1],
        };
        let least_threads = THREADS_FOR_A_CORE * call.cores() as u64;
        // A small launch is never cut, and need not wait for the analysis.
        let has_boxes = grid.count() >= 2 * least_threads && call.program.may_merge();
        let side = if has_boxes { LONGEST_SIDE } else { 1 };
        let axis = (0..3)
            .rfind(|&axis| extents[axis] > unit[axis] * side)
            .unwrap_or(0);
        let (start, end) = (grid.start[axis], grid.end[axis]);
        Self {
            grid,
            axis,
            pitch: unit[axis] * side,
            origin: if general.planner.cooperation.keeps_groups {
                0
            } else {
                start
            },
            least_threads,
            left: std::iter::once(start..end).collect(),
            place: 0.5,
        }
    }

    fn part(&self, ids: Range<u32>) -> Grid {
        let mut part = self.grid;
        (part.start[self.axis], part.end[self.axis]) = (ids.start, ids.end);
        part
    }

    /// Takes `count` neighbouring slabs of at least so many threads, from a stretch that has `spare` times that.
    pub fn take(&mut self, count: usize, threads: u64, spare: u64) -> Option<Vec<Grid>> {
        let (pitch, layer) = (u64::from(self.pitch), self.part(0..1).count());
        let length = (threads.max(self.least_threads).div_ceil(layer)).checked_next_multiple_of(pitch)?;
        let total = length.checked_mul(count as u64)?;
        let wanted =
            f64::from(self.grid.start[self.axis]) + self.place * f64::from(self.grid.extents()[self.axis]);
        // The cut in a stretch that is nearest to the wanted place.
        let start_in = |stretch: &Range<u32>| {
            let [start, end] = [stretch.start, stretch.end].map(|id| u64::from(id - self.origin));
            let (first, last) = (
                start.next_multiple_of(pitch),
                end.checked_sub(total)? / pitch * pitch,
            );
            let cut = (wanted as u64 - u64::from(self.origin)) / pitch * pitch;
            (first <= last && total.saturating_mul(spare) <= end - start)
                .then(|| self.origin + cut.clamp(first, last) as u32)
        };
        let starts = self
            .left
            .iter()
            .enumerate()
            .filter_map(|(place, stretch)| Some((place, start_in(stretch)?)));
        let (place, start) = starts.min_by_key(|&(_, start)| start.abs_diff(wanted as u32))?;

        let (stretch, length) = (self.left[place].clone(), length as u32);
        let around = [stretch.start..start, start + total as u32..stretch.end];
        self.left
            .splice(place..=place, around.into_iter().filter(|ids| !ids.is_empty()));
        self.place = (self.place + GOLDEN_RATIO).fract();
        let slab = |number| self.part(start + number * length..start + (number + 1) * length);
        Some((0..count as u32).map(slab).collect())
    }

    /// What has not been taken.
    pub fn rest(&self) -> impl Iterator<Item = Grid> {
        self.left.iter().map(|ids| self.part(ids.clone()))
    }

    pub fn threads_left(&self) -> u64 {
        self.rest().map(|part| part.count()).sum()
    }

    pub fn is_untouched(&self) -> bool {
        self.rest().eq([self.grid])
    }
}

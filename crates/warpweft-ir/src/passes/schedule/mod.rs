//! Maps a kernel's threads onto a GPU's.
//!
//! A group size is a statement about meaning. Threads that cooperate keep their groups, though several groups may
//! be *merged* into one. Any others may run in any arrangement, provided that each sees the ids it was promised, so
//! they are *regrouped* into the shape that the hardware likes, *interleaved* several to a hardware thread, and
//! *dropped* where they only repeat one another.
//!
//! A device makes one [`Scheduler`] for an optimised kernel and asks it for a [`Plan`], which is a guess from the
//! code. Each is compiled on first use: [`Plan::apply`], then `hoist`. A [`Search`] lists the others worth timing.

mod alternatives;
mod arrays;
mod atomics;
mod choices;
mod cores;
mod groups;
mod indirect;
mod interleave;
mod plan;
mod preferences;
mod records;
mod search;
mod threads;
mod zeroing;

pub(crate) use atomics::spread::transpose;
pub use choices::Schedule;
pub use cores::{can_merge, merge, widen};
pub use indirect::{IndirectGrid, indirect_kernel};
pub use plan::Plan;
pub use search::{Candidate, Search};
pub use threads::{derive_group_count, keep_groups};
pub use zeroing::reads_fresh_shared_memory;

use self::atomics::privatise;
use self::choices::Copies;
use self::plan::Arrangement;
use self::preferences::{BOX_WIDTH, Preferences};
use crate::analysis::Cooperation;
use crate::{Axis, Grid, Kernel, Optimised};

/// What the scheduler knows of a GPU.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Hardware {
    /// The most groups along each axis of one launch: at least 32,768.
    pub groups: [u32; 3],
    /// The most threads along each axis of one group: at least 256, 256 and 64.
    pub group_size: [u32; 3],
    /// About how many threads it takes to fill the device. Smaller launches are not interleaved.
    pub resident_threads: u32,
    /// Whether subgroups always have 32 lanes, and a barrier of their own.
    pub has_warps: bool,
    /// The most bytes of shared memory that merged groups may have.
    pub shared_memory: u32,
    /// The registers that a group's threads have between them, or 0 if the device takes no limit for a thread.
    pub registers: u32,
}

impl Hardware {
    /// A current data-centre GPU.
    pub const LARGE: Self = Self {
        groups: [i32::MAX as u32, 65_535, 65_535],
        group_size: [1024, 1024, 64],
        resident_threads: 132 * 2048,
        has_warps: true,
        shared_memory: 48 << 10,
        registers: 1 << 16,
    };
}

/// Chooses how to run one kernel.
#[derive(Clone, Debug)]
pub struct Scheduler {
    hardware: Hardware,
    group_size: [u32; 3],
    cooperation: Cooperation,
    preferences: Preferences,
    has_reductions: bool,
}

impl Scheduler {
    pub fn new(kernel: &Optimised, hardware: Hardware) -> Self {
        let cooperation = Cooperation::of(kernel);
        Self {
            hardware,
            group_size: kernel.group_size,
            cooperation,
            has_reductions: cooperation.has_atomics && !privatise::reductions(kernel).is_empty(),
            preferences: Preferences::of(kernel, cooperation),
        }
    }

    /// The plan for a grid that the host knows. It is quick, and does not allocate.
    pub fn direct(&self, grid: &Grid) -> Plan {
        self.plan(self.guess(grid.extents(), true), grid)
    }

    /// The plan for whole groups whose count lies in device memory. See [`indirect_kernel`].
    pub fn indirect(&self) -> Plan {
        // The group's shape is the only hint of the grid's.
        let mut extents = self.group_size.map(|size| if size > 1 { 1 << 24 } else { 1 });
        extents[0] = 1 << 24;
        Plan {
            has_whole_tiles: self.cooperation.keeps_groups,
            is_folded: true,
            is_indirect: true,
            ..self.tile(self.guess(extents, false))
        }
    }

    /// Whether a launch of this grid is over so soon that no schedule could matter.
    pub fn is_trivial(&self, grid: &Grid) -> bool {
        self.preferences.is_light && grid.count() < self.hardware.resident_threads.into()
    }

    fn plan(&self, schedule: Schedule, grid: &Grid) -> Plan {
        let plan = self.tile(schedule);
        Plan {
            starts_at_zero: grid.start == [0; 3],
            has_whole_tiles: plan.is_filled_by(grid),
            is_folded: plan.is_past_limits(grid, &self.hardware),
            ..plan
        }
    }

    /// A plan that [suits](Plan::suits) as many grids as it can, unless the kernel is for one alone.
    fn plan_for_many(&self, schedule: Schedule, kernel: &Kernel, grid: &Grid) -> Plan {
        let mut plan = self.plan(schedule, grid);
        plan.has_whole_tiles &= kernel.input_bounds.exact_threads.is_some() || self.cooperation.keeps_groups;
        plan
    }

    fn tile(&self, schedule: Schedule) -> Plan {
        let (arrangement, group_size) = match self.cooperation {
            Cooperation {
                keeps_groups: true, ..
            } => (Arrangement::Kept, self.group_size),
            Cooperation { repeats: dropped, .. } => (Arrangement::Free { dropped }, schedule.group_size),
        };
        Plan {
            schedule,
            arrangement,
            tile: [0, 1, 2].map(|axis| group_size[axis] * schedule.copies.0[axis]),
            starts_at_zero: true,
            has_whole_tiles: false,
            is_folded: false,
            is_indirect: false,
            has_warps: self.hardware.has_warps,
        }
    }

    fn guess(&self, extents: [u32; 3], grid_is_known: bool) -> Schedule {
        if self.cooperation.keeps_groups {
            let fits = (0..3).all(|axis| self.group_size[axis] <= self.hardware.group_size[axis]);
            let flat = [self.group_size.iter().product(), 1, 1];
            return Schedule {
                zeroes_lazily: self.preferences.zeroes_lazily,
                ..Schedule::plain(if fits { self.group_size } else { flat })
            };
        }
        let extents = self.without_repeats(extents);
        let threads = thread_count(extents);
        // Long threads go in small groups, which spread evenly and free their place as soon as they end.
        let group_threads = match self.preferences.is_light {
            true => 256,
            false if threads < self.hardware.resident_threads.into() => 64,
            // Threads that walk rows of their own share cache lines with their neighbours, as the source has them.
            false if extents[1..] == [1, 1] && self.group_size[0] >= 256 => 256,
            false => 128,
        };
        let mut group_size = group_shape(extents, group_threads, self.row_width());
        let is_box = |copies: Copies| copies.axes().count() > 1;
        if !self.interleave(extents, group_size, threads).is_some_and(is_box) {
            group_size = group_shape(extents, group_threads, self.preferences.row_width);
        }
        let may_interleave = grid_is_known || self.preferences.is_light;
        let rounds = self
            .rounds(extents, group_size, threads)
            .filter(|_| grid_is_known);
        let interleaved = || {
            self.interleave(extents, group_size, threads)
                .filter(|_| may_interleave)
        };
        Schedule {
            copies: rounds.or_else(interleaved).unwrap_or(Copies::ONE),
            privatises: rounds.is_some(),
            zeroes_lazily: self.preferences.zeroes_lazily,
            // Its votes make lanes wait for one another, which could stall one that another is waiting for.
            coalesces_records: self.preferences.has_records
                && self.hardware.has_warps
                && !self.cooperation.signals
                && rounds.is_none(),
            ..Schedule::plain(group_size)
        }
    }

    fn row_width(&self) -> u32 {
        if self.preferences.has_box {
            BOX_WIDTH
        } else {
            self.preferences.row_width
        }
    }

    fn without_repeats(&self, extents: [u32; 3]) -> [u32; 3] {
        [0, 1, 2].map(|axis| {
            if self.cooperation.repeats[axis] {
                1
            } else {
                extents[axis]
            }
        })
    }

    /// A group's copy of a reduction pays once the group runs many light threads, and the device stays busy.
    fn rounds(&self, extents: [u32; 3], group_size: [u32; 3], threads: u64) -> Option<Copies> {
        const WAVES: u64 = 4;
        if !self.has_reductions || !self.preferences.is_light || !self.preferences.may_merge {
            return None;
        }
        let spare = threads / u64::from(self.hardware.resident_threads.max(1)) / WAVES;
        let copies = [64, 16, 4]
            .into_iter()
            .find(|&copies| spare >= u64::from(copies))?;
        let fits = |axis: &Axis| extents[*axis as usize] >= group_size[*axis as usize] * copies;
        Axis::ALL
            .into_iter()
            .rfind(fits)
            .map(|axis| Copies::along(axis, copies))
    }

    /// The first that the kernel prefers of those that fit the grid, and leave enough threads to fill the device.
    fn interleave(&self, extents: [u32; 3], group_size: [u32; 3], threads: u64) -> Option<Copies> {
        let spare = threads / u64::from(self.hardware.resident_threads.max(1));
        self.preferences
            .interleavings
            .iter()
            .copied()
            .find(|Copies(copies)| {
                let fits =
                    |axis: usize| copies[axis] == 1 || extents[axis] >= group_size[axis] * copies[axis];
                // A box has work enough for the threads that it replaces along one side.
                (0..3).all(fits) && copies.iter().all(|&count| spare >= count.into())
            })
    }
}

fn thread_count(extents: [u32; 3]) -> u64 {
    extents
        .into_iter()
        .fold(1, |threads, extent| threads.saturating_mul(extent.into()))
}

/// A group of so many `threads` that wastes few on a grid of these extents. Every size is a power of two.
fn group_shape(extents: [u32; 3], threads: u32, row_width: u32) -> [u32; 3] {
    let fit = |axis: usize, most: u32| extents[axis].min(most).next_power_of_two();
    let width = fit(0, row_width.min(threads));
    let height = fit(1, threads / width);
    let width = fit(0, threads / height);
    let depth = fit(2, (threads / width / height).min(64));
    [threads / height / depth, height, depth]
}

//! Lists the schedules that a [`Search`](super::Search) tries beside the scheduler's guess.

use super::atomics::{combine, spread};
use super::choices::Copies;
use super::groups::Arrays;
use super::interleave::among_copies;
use super::{Schedule, Scheduler, arrays, group_shape, thread_count};
use crate::passes::control::can_unroll_partially;
use crate::{Axis, Grid, Kernel, Op};

/// The most instructions that merging threads may make. More take too long to compile.
const MERGED_SIZE: usize = 6400;

/// The lanes of a subgroup on most GPUs. Smaller groups leave some idle.
const SUBGROUP: u32 = 32;

/// The boxes of independent threads that are tried, and whether their rows are contiguous.
const BOXES_OF_THREADS: [([u32; 3], bool); 10] = [
    ([1, 1, 1], false),
    ([4, 1, 1], true),
    ([4, 1, 1], false),
    ([2, 1, 1], true),
    ([1, 4, 1], false),
    ([4, 4, 1], true),
    ([4, 4, 1], false),
    ([2, 2, 1], true),
    ([1, 1, 4], false),
    ([4, 1, 4], true),
];

const BOXES_OF_GROUPS: [([u32; 3], bool); 8] = [
    ([2, 1, 1], false),
    ([4, 1, 1], false),
    ([4, 1, 1], true),
    ([8, 1, 1], false),
    ([8, 1, 1], true),
    ([1, 4, 1], false),
    ([2, 2, 1], false),
    ([4, 4, 1], false),
];

/// Merged products of matrices fill fewer tiles, and these hold as many sums as a thread has registers for.
const BOXES_FOR_MATRICES: [([u32; 3], bool); 2] = [([4, 2, 1], false), ([2, 4, 1], false)];

/// Copies that update the same counter make one atomic, so it pays to have many.
const ROWS_FOR_COUNTERS: [([u32; 3], bool); 3] =
    [([16, 1, 1], false), ([16, 1, 1], true), ([32, 1, 1], false)];

impl Scheduler {
    /// The guess, the source's own arrangement, and other ways to merge threads.
    pub(super) fn arrangements(&self, kernel: &Kernel, grid: &Grid) -> Vec<Schedule> {
        let guess = self.guess(grid.extents(), true);
        let (keeps_groups, threads) = (self.cooperation.keeps_groups, guess.group_size.iter().product());
        let along_x = among_copies(kernel, Copies::along(Axis::X, 2), keeps_groups);
        let extras = if kernel.body.any(&|op| matches!(op, Op::Matrix(..))) {
            &BOXES_FOR_MATRICES
        } else if combine::counters(kernel, &along_x, false).is_empty() {
            &[][..]
        } else {
            &ROWS_FOR_COUNTERS
        };
        let boxes = if keeps_groups {
            &BOXES_OF_GROUPS[..]
        } else {
            &BOXES_OF_THREADS
        };

        let mut others = Vec::new();
        for &(copies, is_contiguous) in boxes.iter().chain(extras) {
            let mut merged = Schedule {
                copies: Copies(copies),
                is_contiguous,
                privatises: false,
                coalesces_records: guess.coalesces_records && !is_contiguous,
                ..guess
            };
            if !keeps_groups {
                merged = self.reshaped(merged, grid, threads, self.row_width());
            }
            others.push(merged);
        }
        if !keeps_groups {
            let one_each = others[0];
            others.extend([
                Schedule::plain(self.group_size),
                Schedule {
                    peels_border: true,
                    ..one_each
                },
                Schedule {
                    spreads_atomics: true,
                    ..one_each
                },
            ]);
            let sharing = Schedule {
                shares_arrays: true,
                zeroes_lazily: false,
                coalesces_records: false,
                ..one_each
            };
            let sizes = [64, 32].map(|threads| self.reshaped(sharing, grid, threads, self.row_width()));
            others.extend(sizes.into_iter().find(|it| self.admits(kernel, grid, it)));
        }
        others.retain(|schedule| self.admits(kernel, grid, schedule));
        others.insert(0, guess);
        others
    }

    /// Schedules that differ from `best` in one respect: its copies, its groups, or its code, by the round.
    pub(super) fn variations(
        &self,
        kernel: &Kernel,
        grid: &Grid,
        best: Schedule,
        round: usize,
    ) -> Vec<Schedule> {
        let mut schedules = match round {
            1 => other_copies(best),
            2 => self.other_groups(best, grid),
            _ => self.other_code(kernel, best),
        };
        schedules.retain(|schedule| self.admits(kernel, grid, schedule));
        schedules
    }

    fn other_groups(&self, best: Schedule, grid: &Grid) -> Vec<Schedule> {
        if self.cooperation.keeps_groups {
            return Vec::new();
        }
        let (threads, width) = (
            best.group_size.iter().product::<u32>().next_power_of_two(),
            best.group_size[0],
        );
        let sizes = [64, 128, 256, 512].map(|threads| (threads, width));
        let shapes = [4, 8, 16, 32, 128].map(|width| (threads, width));
        let both = sizes.into_iter().chain(shapes);
        both.map(|(threads, width)| self.reshaped(best, grid, threads, width))
            .collect()
    }

    fn other_code(&self, kernel: &Kernel, best: Schedule) -> Vec<Schedule> {
        let can_unroll = can_unroll_partially(kernel, self.hardware.has_warps);
        let factors = [1, 2, 4, 8, 16].into_iter().filter(|_| can_unroll);
        let is_heavy = !self.preferences.is_light || best.copies.count() > 4;
        let counts = [32, 64, 128].into_iter().filter(|_| is_heavy);
        let unrolled = factors.map(|factor| Schedule {
            unrolling: Some(factor),
            ..best
        });
        unrolled
            .chain(counts.map(|count| Schedule {
                registers: Some(count),
                ..best
            }))
            .collect()
    }

    fn reshaped(&self, schedule: Schedule, grid: &Grid, threads: u32, width: u32) -> Schedule {
        let extents = self.without_repeats(grid.extents());
        let extents = [0, 1, 2].map(|axis| extents[axis].div_ceil(schedule.copies.0[axis]));
        Schedule {
            group_size: group_shape(extents, threads, width.next_power_of_two()),
            ..schedule
        }
    }

    /// Whether a schedule is right for this kernel and grid, and has a chance of being fast.
    fn admits(&self, kernel: &Kernel, grid: &Grid, schedule: &Schedule) -> bool {
        let threads = schedule.group_size.iter().product::<u32>();
        let suits_threads = match self.cooperation.keeps_groups {
            true => self.admits_for_groups(kernel, grid, schedule),
            false => self.admits_for_threads(kernel, grid, schedule),
        };
        suits_threads
            && (schedule.copies == Copies::ONE || self.merges_well(grid, schedule))
            && (!schedule.zeroes_lazily || arrays::can_zero_lazily(kernel))
            && schedule
                .registers
                .is_none_or(|count| count * threads <= self.hardware.registers)
    }

    fn merges_well(&self, grid: &Grid, schedule: &Schedule) -> bool {
        let (copies, extents) = (schedule.copies, self.without_repeats(grid.extents()));
        let is_compact = self.preferences.size * copies.count() as usize <= MERGED_SIZE;
        self.preferences.may_merge
            && (schedule.privatises || is_compact)
            && copies
                .axes()
                .all(|axis| extents[axis as usize] >= copies.0[axis as usize])
            && thread_count(extents) / u64::from(copies.count())
                >= u64::from(self.hardware.resident_threads / 16)
    }

    fn admits_for_groups(&self, kernel: &Kernel, grid: &Grid, schedule: &Schedule) -> bool {
        if schedule.peels_border || schedule.spreads_atomics || schedule.shares_arrays {
            return false;
        }
        if schedule.copies == Copies::ONE {
            return !schedule.is_contiguous;
        }
        let (plan, shared) = (
            self.plan(*schedule, grid),
            Arrays::of(kernel, schedule.copies).shared_size(kernel),
        );
        plan.has_whole_tiles
            && plan.starts_at_zero
            && shared <= self.hardware.shared_memory.into()
            && (shared > 0 || !schedule.is_contiguous)
    }

    fn admits_for_threads(&self, kernel: &Kernel, grid: &Grid, schedule: &Schedule) -> bool {
        let threads = schedule.group_size.iter().product::<u32>();
        let may_peel =
            || self.preferences.tests_edges && self.plan(*schedule, grid).interior(kernel).is_some();
        let may_spread =
            || self.hardware.has_warps && !self.cooperation.signals && spread::can_spread(kernel);
        let may_share = || {
            let fits =
                arrays::private_size(kernel) * u64::from(threads) <= self.hardware.shared_memory.into();
            fits && arrays::can_share(kernel) && !schedule.coalesces_records
        };
        let is_plain = !schedule.peels_border && !schedule.is_contiguous && !schedule.shares_arrays;
        (0..3).all(|axis| schedule.group_size[axis] <= self.hardware.group_size[axis])
            && threads.is_multiple_of(SUBGROUP)
            && (!schedule.privatises || is_plain)
            && (!schedule.is_contiguous || schedule.copies.0[0] > 1)
            && (!schedule.peels_border || may_peel())
            && (!schedule.spreads_atomics || may_spread())
            && (!schedule.shares_arrays || may_share())
    }
}

fn other_copies(best: Schedule) -> Vec<Schedule> {
    let mut schedules = vec![
        Schedule {
            is_contiguous: !best.is_contiguous,
            coalesces_records: false,
            ..best
        },
        Schedule {
            peels_border: !best.peels_border,
            ..best
        },
        Schedule {
            coalesces_records: false,
            ..best
        },
        Schedule {
            zeroes_lazily: !best.zeroes_lazily,
            ..best
        },
        Schedule {
            spreads_atomics: !best.spreads_atomics,
            ..best
        },
    ];
    for axis in Axis::ALL {
        let count = best.copies.0[axis as usize];
        // Counters are worth a copy only beside several threads.
        let fewest = if best.privatises && count > 1 { 2 } else { 1 };
        for count in [count / 2, count * 2]
            .into_iter()
            .filter(|&count| count >= fewest)
        {
            let copies = best.copies.with(axis, count);
            let is_contiguous = best.is_contiguous && (axis != Axis::X || count > 1);
            schedules.push(Schedule {
                copies,
                is_contiguous,
                ..best
            });
        }
    }
    schedules
}

//! Lists the schedules that a [`Search`](super::Search) tries beside the scheduler's guess.

use super::choices::Copies;
use super::groups::Arrays;
use super::{Schedule, Scheduler, group_shape, thread_count};
use crate::{Axis, Grid, Kernel};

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

const BOXES_OF_GROUPS: [[u32; 3]; 6] = [[2, 1, 1], [4, 1, 1], [8, 1, 1], [1, 4, 1], [2, 2, 1], [4, 4, 1]];

impl Scheduler {
    /// The guess, the source's own arrangement, and other ways to merge threads.
    pub(super) fn arrangements(&self, kernel: &Kernel, grid: &Grid) -> Vec<Schedule> {
        let guess = self.guess(grid.extents(), true);
        let mut others = Vec::new();
        if self.cooperation.keeps_groups {
            others.extend(BOXES_OF_GROUPS.map(|copies| Schedule {
                copies: Copies(copies),
                ..guess
            }));
        } else {
            others.push(Schedule::plain(self.group_size));
            for (copies, is_contiguous) in BOXES_OF_THREADS {
                let merged = Schedule {
                    copies: Copies(copies),
                    is_contiguous,
                    privatises: false,
                    coalesces_records: guess.coalesces_records && !is_contiguous,
                    ..guess
                };
                let merged = self.reshaped(merged, grid, guess.group_size.iter().product(), self.row_width());
                let peeled = Schedule {
                    peels_border: true,
                    ..merged
                };
                others.push(if self.admits(kernel, grid, &peeled) {
                    peeled
                } else {
                    merged
                });
            }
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
        let factors = [1, 2, 4, 8, 16].into_iter().filter(|_| kernel.body.holds_loop());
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
        let (plan, extents) = (self.plan(*schedule, grid), self.without_repeats(grid.extents()));
        let (copies, group_threads) = (schedule.copies, schedule.group_size.iter().product::<u32>());
        let threads = thread_count(extents);
        let fills_device =
            threads / u64::from(copies.count()) >= u64::from(self.hardware.resident_threads / 16);
        let is_compact =
            schedule.privatises || self.preferences.size * copies.count() as usize <= MERGED_SIZE;
        let merges_well = copies
            .axes()
            .all(|axis| extents[axis as usize] >= copies.0[axis as usize])
            && fills_device
            && is_compact;
        let has_registers = schedule
            .registers
            .is_none_or(|count| count * group_threads <= self.hardware.registers);
        if !has_registers || !(copies == Copies::ONE || merges_well) {
            return false;
        }
        if self.cooperation.keeps_groups {
            let fits =
                || Arrays::of(kernel, copies).shared_size(kernel) <= self.hardware.shared_memory.into();
            let are_whole = self.preferences.may_merge && plan.has_whole_tiles && plan.starts_at_zero;
            return !schedule.peels_border
                && !schedule.is_contiguous
                && (copies == Copies::ONE || (are_whole && fits()));
        }
        let may_peel =
            self.preferences.tests_edges && !schedule.privatises && plan.interior(kernel).is_some();
        (0..3).all(|axis| schedule.group_size[axis] <= self.hardware.group_size[axis])
            && group_threads.is_multiple_of(SUBGROUP)
            && (copies == Copies::ONE || self.preferences.may_merge || schedule.privatises)
            && (may_peel || !schedule.peels_border)
            && (!schedule.is_contiguous || (copies.0[0] > 1 && !schedule.privatises))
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
            let is_contiguous = best.is_contiguous && copies.0[0] > 1;
            schedules.push(Schedule {
                copies,
                is_contiguous,
                ..best
            });
        }
    }
    schedules
}

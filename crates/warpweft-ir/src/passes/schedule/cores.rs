//! The scheduler's passes for a device that arranges threads by itself, as `cpu` does.

use super::choices::{Copies, Schedule};
use super::interleave::{self, among_copies};
use super::plan::{Arrangement, Plan};
use super::preferences::Preferences;
use crate::analysis::Cooperation;
use crate::passes::memory::{gather_offsets, widen_accesses};
use crate::passes::simplify;
use crate::{Error, Op, Optimised};

/// Whether a box of threads, or of groups if threads cooperate, can run as one and stay in step through its loops.
pub fn can_merge(kernel: &Optimised, copies: [u32; 3]) -> bool {
    let cooperation = Cooperation::of(kernel);
    let uniformity = among_copies(kernel, Copies(copies), cooperation.keeps_groups);
    let parts_ways = |op: &Op| matches!(op, Op::Loop { .. }) && uniformity.diverges(op);
    Preferences::of(kernel, cooperation).may_merge
        && Copies(copies)
            .axes()
            .all(|axis| !cooperation.repeats[axis as usize])
        && !kernel.body.any(&parts_ways)
}

/// A kernel whose threads, or groups, each run a box of those of one that [can merge](can_merge).
///
/// It is for grids that are whole boxes from their origin, and runs over such a grid divided by `copies`. The
/// inputs that describe the grid still mean the whole one.
pub fn merge(kernel: &Optimised, copies: [u32; 3]) -> Result<Optimised, Error> {
    let (arrangement, group_size) = match Cooperation::of(kernel).keeps_groups {
        true => (Arrangement::Kept, kernel.group_size),
        false => (Arrangement::Free { dropped: [false; 3] }, [1; 3]),
    };
    let plan = Plan {
        schedule: Schedule {
            copies: Copies(copies),
            ..Schedule::plain(group_size)
        },
        arrangement,
        tile: [0, 1, 2].map(|axis| group_size[axis] * copies[axis]),
        starts_at_zero: true,
        has_whole_tiles: true,
        is_folded: false,
        is_indirect: false,
        has_warps: false,
    };
    Optimised::new(interleave::build(kernel, &plan)?)
}

/// Makes one access of several that fill an aligned range.
pub fn widen(kernel: Optimised) -> Result<Optimised, Error> {
    let mut kernel = kernel.into_kernel();
    gather_offsets(&mut kernel);
    kernel = simplify(kernel)?;
    widen_accesses(&mut kernel);
    Optimised::new(simplify(kernel)?)
}

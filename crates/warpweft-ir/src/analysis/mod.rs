//! Facts about a kernel, each worked out in one place for every pass and device. None changes the kernel.
//!
//! | Analysis | Tells |
//! | --- | --- |
//! | [`Effects`] | What one operation does besides giving its results |
//! | [`Resources`] | Which resources are read and written |
//! | [`Cooperation`] | How threads depend on one another |
//! | [`Uniformity`] | Which values and branches are the same in a set of threads |
//! | [`launch_invariants`] | Which values the host can compute |
//! | [`AffineForms`] | How an index follows from the thread's ids |
//! | [`Ranges`], [`visit_intervals`] | What bounds each number has |
//! | [`Loop`] | A loop's induction variables, tests and trip count |
//! | [`Recurrences`] | How much each value of a loop changes in an iteration |
//! | [`Size`] | Which integers of a launch decide its addresses and loops |
//! | [`Reduction`] | Which buffers are only accumulated into |
//! | [`PackedBytes`] | Which integers are one byte of a word |

mod affine;
mod bytes;
mod cooperation;
mod effects;
mod expression;
mod flow;
mod invariance;
mod loops;
mod ranges;
mod recurrences;
mod reductions;
mod resources;
mod sizes;
mod sums;
mod trailing_zeros;
mod uniformity;
mod zero_signs;

pub use affine::{Affine, AffineForms, Coefficient};
pub use bytes::{Byte, PackedBytes};
pub use cooperation::{Cooperation, differs_along, may_spin};
pub use effects::{Collective, Effects, Purity};
pub(crate) use expression::{Definitions, Expression};
pub use flow::{UseCounts, count_uses, used_values};
pub(crate) use flow::{exit_test, for_each_flow};
pub use invariance::launch_invariants;
pub use loops::{Counter, ExitTest, Induction, Loop};
pub use ranges::{Interval, Intervals, Range, Ranges, defined_intervals, visit_intervals};
pub use recurrences::Recurrences;
pub use reductions::Reduction;
pub use resources::{ResourceUse, Resources, shared_size};
pub use sizes::Size;
pub(crate) use sizes::index_values;
pub(crate) use sums::Sum;
pub use trailing_zeros::trailing_zeros;
pub(crate) use trailing_zeros::trailing_zeros_of;
pub use uniformity::{Among, Uniformity, step_of};
pub use zero_signs::significant_zero_signs;

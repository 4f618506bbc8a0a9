//! Facts about a kernel that several passes need.

mod expression;
mod flow;
mod invariance;
mod trailing_zeros;

pub(super) use expression::{Definitions, Expression};
pub(crate) use flow::{exit_test, for_each_flow};
pub use invariance::launch_invariants;
pub(crate) use trailing_zeros::trailing_zeros;

//! Passes that reshape control flow.

mod early_exits;
mod loop_invariants;
mod unroll;
mod worth;

pub(super) use early_exits::nest_early_exits;
pub use loop_invariants::move_loop_invariants;
pub(super) use unroll::{LOOP_LIMIT, unroll_loops};

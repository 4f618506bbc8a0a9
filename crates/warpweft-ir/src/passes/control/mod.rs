//! Passes that reshape control flow.

mod copier;
mod early_exits;
mod early_loads;
mod edge_tests;
mod loop_guards;
mod loop_invariants;
mod partial_unroll;
mod rotate;
mod strength;
mod unroll;
mod wide_guards;
mod worth;

pub(super) use early_exits::nest_early_exits;
pub(super) use edge_tests::flatten_edge_tests;
pub use loop_invariants::move_loop_invariants;
pub(super) use partial_unroll::{can_unroll_partially, unroll_partially};
pub(super) use rotate::rotate_loops;
pub(super) use strength::reduce_strength;
pub(super) use unroll::{LOOP_LIMIT, unroll_loops};
pub(super) use wide_guards::narrow_loop_guards;

//! Transformations of a kernel. Each keeps the meaning of every race-free program.
//!
//! An optimised device takes a kernel through three stages: [`optimise`], then whatever arranges threads for its
//! hardware, then [`hoist`].

mod control;
mod fixed_sizes;
mod hoist;
mod lower;
mod memory;
mod optimise;
mod prove;
mod rewrite;
pub mod schedule;
mod simplify;
mod textures;

pub use control::move_loop_invariants;
pub use fixed_sizes::{FixedSizes, Measure};
pub use hoist::{Prologue, hoist};
pub use lower::{end_at_checks, expand_matrix_products};
pub use memory::forward_loads;
pub(crate) use memory::promote_variables;
pub(crate) use optimise::promote_and_unroll;
pub use optimise::{Tuning, optimise, optimise_for, promote};
pub use prove::Prover;
pub use rewrite::{Rebuild, Rewriter, rewrite};
pub use simplify::{settle_comparisons, simplify};
pub use textures::lower_textures;

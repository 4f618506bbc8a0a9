//! Passes that replace operations by ones that devices have, or run faster.

mod checks;
mod division;
mod fast_math;
mod matrices;
mod narrow;
mod notes;
mod range_tests;
mod wide;

pub use checks::end_at_checks;
pub(super) use checks::{defer_checks, keep_release_checks};
pub(super) use division::multiply_for_division;
pub(super) use fast_math::relax_floats;
pub use matrices::expand_matrix_products;
pub(super) use narrow::widen_narrow_values;
pub(super) use notes::drop_notes;
pub(super) use range_tests::join_range_tests;
pub(super) use wide::narrow_wide_integers;

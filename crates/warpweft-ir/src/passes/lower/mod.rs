//! Passes that replace operations by ones that devices have, or run faster.

mod division;
mod fast_math;
mod narrow;

pub(super) use division::multiply_for_division;
pub(super) use fast_math::relax_floats;
pub(super) use narrow::widen_narrow_values;

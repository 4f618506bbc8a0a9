//! Passes on loads and stores.

mod aliases;
mod bounds;
mod chosen;
mod forward;
mod offsets;
mod promote;
mod shifts;
mod sink;
mod small_arrays;
mod split;
mod widen;

pub(super) use aliases::merge_aliases;
pub(super) use bounds::guard_accesses;
pub(super) use chosen::{has_chosen_target, resolve_chosen_targets};
pub use forward::forward_loads;
pub(super) use forward::forward_loads_past_barriers;
pub(super) use offsets::gather_offsets;
pub(crate) use promote::promote_variables;
pub(super) use shifts::apply_shifts;
pub(super) use sink::sink_private_loads;
pub(super) use small_arrays::{find_small_arrays, select_in_arrays};
pub(super) use split::split_shared_arrays;
pub(super) use widen::{Action, find_runs, widen_accesses};

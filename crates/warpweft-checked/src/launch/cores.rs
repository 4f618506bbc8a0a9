//! Puts several cores to work on a launch.
//!
//! Each gets a thread of its own. A pool's threads would not outlive a fork, and one of them that waits for a launch
//! might take up another of the application's jobs, which waits for the same device.

use std::num::NonZero;
use std::panic::resume_unwind;
use std::thread;

use warpweft_ir::with_default_float_modes;

use super::Context;
use crate::decode::{Action, Step};

/// About as many steps as a subgroup runs in the time that a thread takes to start.
const STEPS_PER_CORE: u64 = 1024;

/// How many cores a launch has work for.
pub fn count(context: &Context<'_>) -> usize {
    let (code, groups) = (context.code, context.group_count);
    let subgroups = code.kernel.group_threads().div_ceil(code.options.subgroup_size);
    let steps = groups.saturating_mul(u64::from(subgroups) * code.steps.len() as u64);
    let repeats = |step: &Step| matches!(step.action, Action::Repeat { .. });
    let worth = if code.steps.iter().any(repeats) {
        groups
    } else {
        groups.min(1 + steps / STEPS_PER_CORE)
    };
    worth.min(code.options.cores.map_or(1, NonZero::get) as u64) as usize
}

/// What `work` gives on this thread, and on as many of the other cores as threads can be started for.
pub fn run<T: Send>(cores: usize, work: impl Fn() -> T + Sync) -> Vec<T> {
    thread::scope(|scope| {
        let start = |_| {
            thread::Builder::new()
                .spawn_scoped(scope, || with_default_float_modes(&work))
                .ok()
        };
        let helpers: Vec<_> = (1..cores).map_while(start).collect();
        let own = work();
        let others = helpers
            .into_iter()
            .map(|helper| helper.join().unwrap_or_else(|panic| resume_unwind(panic)));
        others.chain([own]).collect()
    })
}

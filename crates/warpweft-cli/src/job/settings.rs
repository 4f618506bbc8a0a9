//! Gives a kernel the job's constants and indices.

use std::collections::HashSet;

use anyhow::Result;
use warpweft::ShaderKernel;

use super::scope::{Dependencies, ScopeId, Setting};
use super::syntax::root_of;
use super::values::Values;
use super::{Job, Launch};

/// The settings that a launch sees and `is_wanted` accepts the names of, in the order in which they are applied.
pub fn of_launch(job: &Job, scope: ScopeId, is_wanted: impl Fn(&str) -> bool) -> Vec<Setting> {
    let mut seen = HashSet::new();
    let visible = job.scopes.visible(scope).filter(|&setting| {
        let name = job.scopes.name(setting);
        is_wanted(name) && seen.insert(name)
    });
    let mut settings: Vec<_> = visible.collect();
    settings.reverse();
    settings
}

/// Applies those that need no resource and no run. Gives those that each launch must apply.
pub fn apply_fixed(
    job: &Job,
    launch: &Launch,
    kernel: &ShaderKernel,
    settings: &[Setting],
) -> Result<Vec<Setting>> {
    let indices = job.scopes.first_indices();
    let values = Values::new(job, &indices, |_| None);
    let mut varying: Vec<Setting> = Vec::new();
    for &setting in settings {
        let (name, needs) = (job.scopes.name(setting), Dependencies::of_setting(job, setting)?);
        // A fault in a formula is none if its launch never runs.
        let is_deferred = launch.may_be_skipped && values.of_setting(setting).is_err();
        let is_fixed = needs.measures.is_empty() && !needs.follow_the_run() && !is_deferred;
        if is_fixed || matches!(setting, Setting::Index(_)) {
            apply(&values, kernel, setting)?;
        }
        if !is_fixed
            || varying
                .iter()
                .any(|&earlier| overlap(job.scopes.name(earlier), name))
        {
            varying.push(setting);
        }
    }
    Ok(varying)
}

pub fn apply(values: &Values, kernel: &ShaderKernel, setting: Setting) -> Result<()> {
    kernel.set_numbers(values.job.scopes.name(setting), &values.of_setting(setting)?)?;
    Ok(())
}

/// Whether one path leads into the other, as `light` does into `light.colour`.
fn overlap(one: &str, other: &str) -> bool {
    let rest = one.strip_prefix(other).or_else(|| other.strip_prefix(one));
    rest.is_some_and(|rest| root_of(rest).is_empty())
}

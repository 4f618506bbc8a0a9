//! Finds the names in a job that mean nothing, before anything is loaded or run.

use anyhow::{Result, bail};

use super::stage::Stage;
use super::syntax::root_of;
use super::{Action, Extent, Job, Step};
use crate::data::names;

/// The resources that a step names, apart from those that a kernel binds.
fn named_by<'a>(job: &'a Job, step: &'a Step) -> Vec<&'a String> {
    let mut names: Vec<_> = step.swap.iter().flatten().collect();
    match &step.action {
        Action::Launch(index) => match &job.launches[*index].extent {
            Extent::Indirect { buffer: name, .. } | Extent::Cover(Some(name)) => names.push(name),
            _ => {}
        },
        Action::Clear(name) | Action::ResetCounter(name) => names.push(name),
        Action::Copy { from, to } | Action::CopyCounter { from, to, .. } => names.extend([from, to]),
        Action::Steps(_) => {}
    }
    names
}

pub fn check_names(job: &Job, stages: &[Stage]) -> Result<()> {
    let require_parameter = |path: &str| {
        if stages.iter().any(|stage| stage.find(path).is_some()) {
            return Ok(());
        }
        let known = stages
            .iter()
            .flat_map(|stage| &stage.parameters)
            .map(|parameter| &*parameter.name);
        let (name, hint) = (root_of(path), names::suggest(root_of(path), known));
        match stages {
            [stage] => bail!(
                "kernel `{}` has no parameter `{name}`: {hint}",
                stage.kernel.name()
            ),
            _ => bail!("no kernel has a parameter `{name}`: {hint}"),
        }
    };
    job.constants
        .iter()
        .try_for_each(|constant| require_parameter(&constant.name))?;

    let steps = job.all_steps();
    for (index, declaration) in job.resources.iter().enumerate() {
        let is_bound = stages
            .iter()
            .flat_map(|stage| &stage.bindings)
            .any(|binding| binding.resource == index);
        let is_named = steps
            .iter()
            .any(|step| step.origin.0.is_some() && named_by(job, step).contains(&&declaration.name));
        if !is_bound && !is_named {
            declaration.origin.explain(require_parameter(&declaration.name))?;
        }
    }
    for output in &job.outputs {
        if job.find(&output.name).is_err() && stages.len() == 1 {
            require_parameter(&output.name)?;
            bail!(
                "`{0}` has no size: add `--new {0}=SIZE` or `--in {0}=PATH`",
                output.name
            );
        }
        job.find(&output.name)?;
    }
    for step in steps {
        step.origin.explain(
            named_by(job, step)
                .into_iter()
                .try_for_each(|name| job.find(name).map(drop)),
        )?;
        step.origin
            .explain(step.index.iter().try_for_each(|name| require_parameter(name)))?;
    }
    job.show.iter().try_for_each(|name| job.find(name).map(drop))
}

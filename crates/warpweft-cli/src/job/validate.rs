//! Finds the names in a job that mean nothing, before anything is loaded or run.

use std::collections::{HashMap, HashSet};

use anyhow::{Context, Result, anyhow, bail};

use super::formula::{Formula, Measure};
use super::gradients::subject_of;
use super::scope::{Dependencies, ScopeId};
use super::stage::Stage;
use super::syntax::root_of;
use super::{Action, Expected, Extent, Job, Origin, Step, series};
use crate::data::names;

/// The resources that a step names, apart from those that a kernel binds.
fn named_by<'a>(job: &'a Job, step: &'a Step) -> Vec<&'a String> {
    let mut names: Vec<_> = step.swap.iter().flatten().collect();
    names.extend(step.saves.iter().map(|save| &save.name));
    match &step.action {
        Action::Launch(index) => match &job.launches[*index].extent {
            Extent::Indirect { buffer: name, .. } | Extent::Cover(name) => names.push(name),
            _ => {}
        },
        Action::Clear(name) | Action::ResetCounter(name) => names.push(name),
        Action::Copy { from, to } | Action::CopyCounter { from, to, .. } => names.extend([from, to]),
        Action::Steps(_) | Action::Job { .. } => {}
    }
    names
}

/// All that the job's formulas depend on. Fails for a name in one that means nothing.
pub fn check_formulas(job: &Job) -> Result<Dependencies> {
    let mut all = Dependencies::default();
    let mut add = |found: Result<Dependencies>, origin: &Origin| {
        let found = origin.explain(found)?;
        all.settings.extend(found.settings);
        all.measures.extend(found.measures);
        anyhow::Ok(())
    };
    let of = |formula: &Formula, scope| {
        Dependencies::of(job, formula, scope).with_context(|| format!("in `{formula}`"))
    };
    for setting in job.scopes.settings() {
        if let Some(constant) = job.scopes.constant(setting) {
            let found = Dependencies::of_setting(job, setting);
            add(
                found.with_context(|| format!("`{}`", constant.name)),
                &constant.origin,
            )?;
        }
    }
    for declaration in &job.resources {
        declaration
            .formulas()
            .try_for_each(|it| add(of(it, declaration.scope), &declaration.origin))?;
    }
    for launch in &job.launches {
        // A lone name may be a resource's too.
        if let Extent::Threads(threads) = &launch.extent
            && let Some(name) = threads.as_name()
            && job.scopes.look_up(name, launch.scope, &[]).is_err()
        {
            let constants = job
                .scopes
                .visible(launch.scope)
                .map(|setting| job.scopes.name(setting));
            let hint = names::suggest(name, job.resources.iter().map(|it| &*it.name).chain(constants));
            return launch
                .origin
                .explain(Err(anyhow!("no resource or constant is named `{name}`: {hint}")));
        }
        launch
            .formulas()
            .try_for_each(|it| add(of(it, launch.scope), &launch.origin))?;
    }
    for Step {
        action,
        repeat,
        saves,
        scope,
        origin,
        ..
    } in job.all_steps()
    {
        let mut formulas = vec![repeat.clone()];
        if let Action::CopyCounter { at, .. } = action {
            formulas.push(at.clone());
        }
        for save in saves {
            origin.explain(save.path(job, *scope, |formula| {
                formulas.push(formula);
                Ok(0)
            }))?;
        }
        formulas.iter().try_for_each(|it| add(of(it, *scope), origin))?;
    }
    Ok(all)
}

/// The textures whose mip levels are counted, written out or tested.
pub fn with_levels(job: &Job, needs: &Dependencies) -> Vec<usize> {
    let counted = needs
        .measures
        .iter()
        .filter(|(measure, _)| *measure == Measure::Levels);
    let saves = job.all_steps().into_iter().flat_map(|step| &step.saves);
    let saved = saves.map(|save| (&save.name, save.template.as_ref()));
    let files = job
        .outputs
        .iter()
        .map(|output| (&output.name, output.value.as_path()))
        .chain(saved);
    let expected = job.expectations.iter().filter_map(|it| match &it.expected {
        Expected::File(file) => Some((&it.name, file.path.as_path())),
        Expected::Values(_) => None,
    });
    let written = files
        .chain(expected)
        .filter(|(_, path)| series::has_field(path, series::LEVEL));
    let written = written.filter_map(|(name, _)| job.position(name));
    written.chain(counted.map(|&(_, index)| index)).collect()
}

/// Fails unless one of the kernels has a parameter that the path starts at.
fn require_parameter(stages: &[&Stage], path: &str) -> Result<()> {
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
}

/// Refuses a constant or an index that no kernel and no formula has a use for.
fn check_settings(job: &Job, stages: &[Stage], needs: &Dependencies) -> Result<()> {
    let mut inside = HashMap::<ScopeId, Vec<&Stage>>::new();
    for (stage, launch) in stages.iter().zip(&job.launches) {
        job.scopes
            .chain(launch.scope)
            .for_each(|scope| inside.entry(scope).or_default().push(stage));
    }
    // One that another of its name hides from a formula is no mistake.
    let mut used = HashSet::new();
    for &setting in &needs.settings {
        let (name, scope) = (job.scopes.name(setting), job.scopes.owner(setting));
        used.extend(job.scopes.chain(scope).map(|outer| (name, outer)));
    }
    for setting in job.scopes.settings() {
        let (name, scope) = (job.scopes.name(setting), job.scopes.owner(setting));
        if !used.contains(&(name, scope)) {
            let stages = inside.get(&scope).map_or(&[][..], Vec::as_slice);
            job.scopes
                .origin(setting)
                .explain(require_parameter(stages, name))?;
        }
    }
    Ok(())
}

pub fn check_names(job: &Job, stages: &[Stage], needs: &Dependencies) -> Result<()> {
    check_settings(job, stages, needs)?;
    let all: Vec<_> = stages.iter().collect();
    let require_parameter = |path: &str| require_parameter(&all, path);
    let steps = job.all_steps();
    let bound: HashSet<_> = stages
        .iter()
        .flat_map(|stage| &stage.bindings)
        .map(|binding| binding.resource)
        .chain(needs.measures.iter().map(|&(_, index)| index))
        .collect();
    let in_file = steps.iter().filter(|step| step.origin.0.is_some());
    let named: HashSet<_> = in_file.flat_map(|step| named_by(job, step)).collect();
    for (index, declaration) in job.resources.iter().enumerate() {
        if !bound.contains(&index) && !named.contains(&declaration.name) {
            declaration.origin.explain(require_parameter(&declaration.name))?;
        }
    }
    for output in job.outputs.iter().filter(|it| subject_of(&it.name).is_none()) {
        if job.position(&output.name).is_none() && stages.len() == 1 {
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
    }
    job.show.iter().try_for_each(|name| job.find(name).map(drop))
}

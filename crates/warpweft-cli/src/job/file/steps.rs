//! Reads a job file's steps.

use anyhow::{Context, Result, bail};
use toml::{Spanned, Value};

use super::reader::Reader;
use super::{schema, values};
use crate::job::formula::Formula;
use crate::job::scope::ScopeId;
use crate::job::syntax::Named;
use crate::job::{Action, Extent, Launch, Origin, Save, Step};
use crate::source::SourceOptions;

impl Reader<'_> {
    pub fn steps(&mut self, steps: &[Spanned<schema::Step>], outer: ScopeId) -> Result<Vec<Step>> {
        steps
            .iter()
            .map(|step| self.step(step.get_ref(), outer, self.source.origin(step)))
            .collect()
    }

    fn step(&mut self, step: &schema::Step, outer: ScopeId, origin: Origin) -> Result<Step> {
        origin.explain(check_keys(step))?;
        let scope = self.job.scopes.add_step(outer);
        for (name, value) in &step.set {
            origin.explain(self.set(scope, name, value, &origin))?;
        }
        let first_launch = self.job.launches.len();
        let action = match (&step.steps, &step.job) {
            (Some(inner), _) => Action::Steps(self.steps(inner, scope)?),
            (_, Some(path)) => self.call(path, step, scope, &origin)?,
            _ => origin.explain(self.action(step, scope, &origin))?,
        };
        let repeat = values::count(step.repeat.as_ref().unwrap_or(&1.into())).context("repeat");
        let repeat = origin.explain(repeat)?;
        let source = self.source_options(step);
        for launch in &mut self.job.launches[first_launch..] {
            launch.may_be_skipped |= repeat.plain().is_none();
            if step.job.is_some() {
                launch.source.include.extend_from_slice(&source.include);
                launch.source.define.extend_from_slice(&source.define);
            }
        }
        let saves = step
            .save
            .iter()
            .filter(|_| self.is_outermost())
            .map(|(name, template)| Save {
                name: name.clone(),
                template: template.clone(),
                source: self.source.clone(),
            });
        Ok(Step {
            action,
            repeat,
            saves: saves.collect(),
            index: step
                .index
                .as_ref()
                .map(|name| self.job.scopes.index(scope, name, &origin)),
            swap: step
                .swap
                .as_ref()
                .map(|pair| pair.each_ref().map(|name| self.name(name))),
            scope,
            origin,
        })
    }

    fn action(&mut self, step: &schema::Step, scope: ScopeId, origin: &Origin) -> Result<Action> {
        let to = || {
            step.to
                .as_ref()
                .map(|name| self.name(name))
                .context("a copy needs `to`")
        };
        Ok(if let Some(name) = &step.clear {
            Action::Clear(self.name(name))
        } else if let Some(from) = &step.copy {
            Action::Copy {
                from: self.name(from),
                to: to()?,
            }
        } else if let Some(from) = &step.copy_counter {
            Action::CopyCounter {
                from: self.name(from),
                to: to()?,
                at: at(step)?,
            }
        } else if let Some(name) = &step.reset_counter {
            Action::ResetCounter(self.name(name))
        } else if is_launch(step) {
            let launch = self.launch(step, scope, origin.clone())?;
            self.job.launches.push(launch);
            Action::Launch(self.job.launches.len() - 1)
        } else {
            Action::Steps(Vec::new())
        })
    }

    fn launch(&self, step: &schema::Step, scope: ScopeId, origin: Origin) -> Result<Launch> {
        let file = step.file.as_ref().or(self.file.file.as_ref());
        let binding = |(parameter, resource): (&String, &String)| Named {
            name: parameter.clone(),
            value: self.name(resource),
        };
        let start = |(parameter, count): (&String, &Value)| {
            Ok(Named {
                name: parameter.clone(),
                value: values::count(count)?,
            })
        };
        Ok(Launch {
            file: self
                .source
                .resolve(file.context("the step needs a `file`, here or at the top of the job")?),
            source: self.source_options(step),
            extent: self.extent(step)?,
            group_size: step
                .group_size
                .as_ref()
                .map(values::triple)
                .transpose()
                .context("group_size")?,
            bindings: step.bind.iter().map(binding).collect(),
            levels: step
                .level
                .iter()
                .map(start)
                .collect::<Result<_>>()
                .context("level")?,
            offsets: step
                .offset
                .iter()
                .map(start)
                .collect::<Result<_>>()
                .context("offset")?,
            may_be_skipped: false,
            scope,
            origin,
        })
    }

    fn source_options(&self, step: &schema::Step) -> SourceOptions {
        SourceOptions {
            kernel: step.kernel.clone(),
            include: self
                .file
                .include
                .iter()
                .map(|folder| self.source.resolve(folder))
                .collect(),
            define: [&self.file.define[..], &step.define].concat(),
            hlsl: self.file.hlsl,
            native_16bit_types: self.file.native_16bit_types,
        }
    }

    fn extent(&self, step: &schema::Step) -> Result<Extent> {
        Ok(match (&step.groups, &step.threads, &step.indirect) {
            (None, None, None) => Extent::Inferred(Vec::new()),
            (Some(groups), None, None) => Extent::Groups(values::triple(groups).context("groups")?),
            (None, Some(Value::String(name)), None) if self.resources.contains(name) => {
                Extent::Cover(self.name(name))
            }
            (None, Some(threads), None) => Extent::Threads(values::triple(threads).context("threads")?),
            (None, None, Some(buffer)) => Extent::Indirect {
                buffer: self.name(buffer),
                at: at(step)?,
            },
            _ => bail!("a step takes just one of `groups`, `threads` and `indirect`"),
        })
    }
}

fn at(step: &schema::Step) -> Result<Formula> {
    values::count(step.at.as_ref().unwrap_or(&0.into())).context("at")
}

fn is_launch(step: &schema::Step) -> bool {
    step.kernel.is_some() || step.file.is_some()
}

/// Refuses a key that the step would not act on.
fn check_keys(step: &schema::Step) -> Result<()> {
    let transfers = [&step.clear, &step.copy, &step.copy_counter, &step.reset_counter];
    let runners = [is_launch(step), step.steps.is_some(), step.job.is_some()];
    let actions = transfers.into_iter().flatten().count() + runners.into_iter().filter(|&it| it).count();
    if actions > 1 || (actions == 0 && step.swap.is_none() && step.save.is_empty()) {
        bail!(
            "a step does one of `kernel`, `steps`, `job`, `clear`, `copy`, `copy_counter`, `reset_counter`, \
             `swap` and `save`"
        );
    }
    let copies_counter = step.copy_counter.is_some();
    let keys = [
        (
            "define",
            !step.define.is_empty(),
            is_launch(step) || step.job.is_some(),
        ),
        ("groups", step.groups.is_some(), is_launch(step)),
        ("threads", step.threads.is_some(), is_launch(step)),
        ("indirect", step.indirect.is_some(), is_launch(step)),
        ("group_size", step.group_size.is_some(), is_launch(step)),
        ("level", !step.level.is_empty(), is_launch(step)),
        ("offset", !step.offset.is_empty(), is_launch(step)),
        (
            "bind",
            !step.bind.is_empty(),
            is_launch(step) || step.job.is_some(),
        ),
        ("set", !step.set.is_empty(), runners.contains(&true)),
        ("to", step.to.is_some(), copies_counter || step.copy.is_some()),
        ("at", step.at.is_some(), copies_counter || step.indirect.is_some()),
    ];
    match keys
        .into_iter()
        .find(|&(_, is_given, applies)| is_given && !applies)
    {
        Some((key, ..)) => bail!("`{key}` means nothing in this kind of step"),
        None => Ok(()),
    }
}

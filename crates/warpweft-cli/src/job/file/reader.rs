//! Adds one file's resources, constants and steps to a job.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use toml::{Spanned, Value};

use super::{JobText, file_options, schema, values};
use crate::data::names::suggest;
use crate::data::output::{self, FileId};
use crate::job::formula::Formula;
use crate::job::gradients::subject_of;
use crate::job::scope::{Constant, ScopeId};
use crate::job::syntax::{InputFile, Named, NewSize, SamplerText};
use crate::job::{Action, Contents, Declaration, Expectation, Expected, Job, Origin, Step};

/// Past this, jobs that call each other are taken to have run away.
const MAX_CALLS: usize = 10_000;

pub struct Reader<'a> {
    pub source: &'a Arc<JobText>,
    pub file: &'a schema::JobFile,
    pub scope: ScopeId,
    /// The names by which the file can mean a resource.
    pub resources: BTreeSet<String>,
    /// For a job that is a step, those of its resources that the caller does not give.
    pub private: BTreeSet<String>,
    /// The files that this one is a step of.
    pub callers: Vec<FileId>,
    pub job: &'a mut Job,
}

impl Reader<'_> {
    /// Gives the setup and the steps.
    pub fn read(&mut self) -> Result<(Vec<Step>, Vec<Step>)> {
        self.job.job_files.push(self.source.path.clone());
        for (name, resource) in &self.file.resources {
            let origin = self.source.origin(resource);
            origin.explain(self.resource(name, resource.get_ref(), &origin))?;
        }
        for (name, value) in &self.file.set {
            let origin = self.source.origin(name);
            origin.explain(self.set(self.scope, name.get_ref(), value, &origin))?;
        }
        let (setup, steps) = (
            self.steps(&self.file.setup, self.scope)?,
            self.steps(&self.file.steps, self.scope)?,
        );
        if setup.is_empty() && steps.is_empty() {
            bail!("{}: the job has no [[steps]]", self.source.path.display());
        }
        Ok((setup, steps))
    }

    /// The outermost job's name for a resource.
    pub fn name(&self, own: &str) -> String {
        self.job.scopes.resource(self.scope, own).to_owned()
    }

    /// Only the outermost job writes files.
    pub fn is_outermost(&self) -> bool {
        self.callers.is_empty()
    }

    pub fn set(&mut self, scope: ScopeId, name: &str, value: &Value, origin: &Origin) -> Result<()> {
        for Named { name, value } in values::constants(name, value)? {
            let origin = origin.clone();
            self.job.scopes.set(
                scope,
                Constant {
                    name,
                    value,
                    scope,
                    origin,
                },
            );
        }
        Ok(())
    }

    fn resource(&mut self, own: &str, resource: &schema::Resource, origin: &Origin) -> Result<()> {
        let name = self.name(own);
        let is_gradient = subject_of(own).is_some();
        if is_gradient && !self.is_outermost() {
            return Ok(());
        }
        // A gradient has its size from the resource, and needs nothing unless it is a seed.
        let is_given = resource.input.is_some() || resource.new.is_some() || resource.values.is_some();
        let contents = (is_given || !is_gradient)
            .then(|| self.contents(own, resource))
            .transpose()?;
        if self.is_outermost() {
            let outputs = resource.out.iter().map(|path| Named {
                name: name.clone(),
                value: self.source.resolve(path),
            });
            self.job.outputs.extend(outputs);
            let expectation = self.expectation(own, resource, origin)?;
            self.job.expectations.extend(expectation);
        } else if !self.private.contains(own) {
            return Ok(());
        }
        let Some(contents) = contents else { return Ok(()) };
        self.job.declare(Declaration {
            counter: resource
                .counter
                .as_ref()
                .map(values::count)
                .transpose()
                .context("counter")?,
            scope: self.scope,
            files: (!self.is_outermost()).then(|| file_options(self.file)),
            origin: origin.clone(),
            ..Declaration::new(name, contents)
        });
        Ok(())
    }

    fn expectation(
        &self,
        name: &str,
        resource: &schema::Resource,
        origin: &Origin,
    ) -> Result<Option<Expectation>> {
        let expected = match &resource.expect {
            None if resource.tolerance.is_some() => bail!("`tolerance` means nothing without `expect`"),
            None => return Ok(None),
            Some(path @ Value::String(_)) => match self.input_file(path)? {
                file if file.format.is_some() => {
                    bail!("an expected file is read in the resource's own format")
                }
                file if output::is_stdout(&file.path) => bail!("`expect` needs a file"),
                file => Expected::File(file),
            },
            Some(numbers) => Expected::Values(values::numbers(numbers).context("expect")?),
        };
        let tolerance = resource.tolerance.as_ref().map(values::tolerance).transpose();
        Ok(Some(Expectation {
            name: name.to_owned(),
            expected,
            tolerance: tolerance.context("tolerance")?.unwrap_or_default(),
            origin: origin.clone(),
        }))
    }

    fn contents(&self, name: &str, resource: &schema::Resource) -> Result<Contents> {
        let format = resource.format.as_deref().map(str::parse).transpose()?;
        let mut contents = match (
            &resource.input,
            &resource.new,
            &resource.values,
            &resource.sampler,
        ) {
            (Some(Value::Array(layers)), None, None, None) if !layers.is_empty() => Contents::Layers(
                layers
                    .iter()
                    .map(|layer| self.input_file(layer))
                    .collect::<Result<_>>()?,
            ),
            (Some(input), None, None, None) => Contents::File(self.input_file(input)?),
            (None, Some(size), None, None) => Contents::Zeroed(self.new_size(size)?),
            (None, None, Some(numbers), None) => Contents::Values(values::numbers(numbers)?, None),
            (None, None, None, Some(sampler)) => Contents::Sampler(sampler.parse::<SamplerText>()?.0),
            _ => bail!("`{name}` needs just one of `in`, `new`, `values` and `sampler`"),
        };
        if let Some(format) = format {
            contents.name_format(format)?;
        }
        Ok(contents)
    }

    pub fn input_file(&self, value: &Value) -> Result<InputFile> {
        let text = value.as_str().with_context(|| format!("{value} is not a path"))?;
        let mut file: InputFile = text.parse()?;
        file.path = self.source.resolve(&file.path);
        Ok(file)
    }

    fn new_size(&self, value: &Value) -> Result<NewSize> {
        let mut size = match value {
            Value::String(text) => text.parse()?,
            _ => NewSize {
                lengths: values::counts(value, 3, u64::MAX)?,
                format: None,
            },
        };
        if let Some(name) = size
            .lengths
            .as_name()
            .filter(|&name| self.resources.contains(name))
        {
            size.lengths = Formula::size_of(name);
        }
        Ok(size)
    }

    /// Reads a job that is a step, whose scope holds what it sets.
    pub fn call(
        &mut self,
        path: &Path,
        step: &schema::Step,
        scope: ScopeId,
        origin: &Origin,
    ) -> Result<Action> {
        let path = self.source.resolve(path);
        let callers = [&self.callers[..], &[FileId::of(&self.source.path)]].concat();
        origin.explain(check_call(self.job, &path, &callers))?;
        let (source, file) = JobText::read(&path)?;

        // A job takes resources as a kernel does: those that are bound, and others by their names.
        let mut aliases = self.job.scopes.aliases(self.scope).clone();
        let is_private = |own: &&String| !self.resources.contains(*own) && !step.bind.contains_key(*own);
        let private: BTreeSet<_> = file.resources.keys().filter(is_private).cloned().collect();
        let prefix = prefix_for(self.job, &path);
        aliases.extend(private.iter().map(|own| (own.clone(), format!("{prefix}/{own}"))));
        origin.explain(self.bind(step, &file.resources, &mut aliases))?;
        let resources = self.resources.iter().chain(aliases.keys()).cloned().collect();
        let inner = self.job.scopes.add_file(scope, aliases);
        let mut reader = Reader {
            source: &source,
            file: &file,
            scope: inner,
            resources,
            private,
            callers,
            job: self.job,
        };
        let (setup, steps) = reader.read()?;
        for argument in self.job.scopes[scope].constants.clone() {
            let value = Formula::name(&argument.name);
            self.job.scopes.set(inner, Constant { value, ..argument });
        }
        Ok(Action::Job {
            scope: inner,
            setup,
            steps,
        })
    }

    fn bind(
        &self,
        step: &schema::Step,
        declared: &BTreeMap<String, Spanned<schema::Resource>>,
        aliases: &mut BTreeMap<String, String>,
    ) -> Result<()> {
        for (own, given) in &step.bind {
            if !declared.contains_key(own) {
                bail!(
                    "that job has no resource `{own}`: {}",
                    suggest(own, declared.keys().map(String::as_str))
                );
            } else if !self.resources.contains(given) {
                bail!(
                    "no resource is named `{given}`: {}",
                    suggest(given, self.resources.iter().map(String::as_str))
                );
            }
            aliases.insert(own.clone(), self.name(given));
        }
        Ok(())
    }
}

fn check_call(job: &Job, path: &Path, callers: &[FileId]) -> Result<()> {
    if callers.contains(&FileId::of(path)) {
        bail!("{} would be a step of itself", path.display());
    } else if job.job_files.len() > MAX_CALLS {
        bail!("more than {MAX_CALLS} steps are jobs");
    }
    std::fs::metadata(path).with_context(|| format!("cannot read {}", path.display()))?;
    Ok(())
}

/// What the names of a job's own resources start with, when it is a step: `sort`, and the next time `sort#2`.
fn prefix_for(job: &Job, path: &Path) -> String {
    let stem = |path: &Path| {
        path.file_stem()
            .unwrap_or_default()
            .to_string_lossy()
            .replace(['.', '['], "_")
    };
    let own = stem(path);
    match job.job_files[1..]
        .iter()
        .filter(|other| stem(other) == own)
        .count()
    {
        0 => own,
        earlier => format!("{own}#{}", earlier + 1),
    }
}

//! One launch of a job, with its kernel compiled and its parameters matched to resources.

use std::collections::BTreeSet;

use anyhow::{Context, Result, bail};
use warpweft::{Device, Grid, Parameter, ParameterKind, ResourceAccess, Shader, ShaderKernel};

use super::formula::Formula;
use super::resource::Resource;
use super::scope::{Dependencies, Setting};
use super::series::Piece;
use super::syntax::{Named, root_of};
use super::values::Values;
use super::{Extent, Job, Launch, settings, size};
use crate::data::names;

pub struct Stage {
    pub kernel: ShaderKernel,
    pub parameters: Vec<Parameter>,
    pub bindings: Vec<Binding>,
    accesses: Vec<ResourceAccess>,
    /// What each launch sets afresh.
    varying: Vec<Setting>,
    /// Whether a formula has its value only as the steps run.
    pub follows_the_run: bool,
}

pub struct Binding {
    /// The parameter's name, with an index if it is an array of resources.
    path: String,
    /// An index into [`Stage::parameters`].
    parameter: usize,
    /// An index into [`Job::resources`].
    pub resource: usize,
    pub level: Option<Formula>,
    offset: Option<Formula>,
}

impl Stage {
    pub fn new(job: &Job, launch: &Launch, shader: &Shader) -> Result<Self> {
        let kernel = launch.source.kernel_of(shader)?;
        // Function constants come first, since they decide which other parameters there are.
        let is_function_constant = |path: &str| shader.function_constants().any(|name| name == root_of(path));
        let first = settings::of_launch(job, launch.scope, is_function_constant);
        let mut stage = Self {
            varying: settings::apply_fixed(job, launch, &kernel, &first)?,
            parameters: kernel.parameters()?,
            accesses: kernel.accesses()?,
            kernel,
            bindings: Vec::new(),
            follows_the_run: false,
        };
        let is_declared = |path: &str| !is_function_constant(path) && stage.find(path).is_some();
        let declared = settings::of_launch(job, launch.scope, is_declared);
        stage
            .varying
            .extend(settings::apply_fixed(job, launch, &stage.kernel, &declared)?);
        for &setting in &stage.varying {
            let is_formula = job.scopes.constant(setting).is_some();
            stage.follows_the_run |= is_formula
                && (launch.may_be_skipped || Dependencies::of_setting(job, setting)?.follow_the_run());
        }
        stage.follows_the_run |= size_follows_the_run(job, launch)?;

        stage.match_resources(job, launch)?;
        for binding in &stage.bindings {
            // A launch's own binding overrides the job's constants.
            let is_own = launch.bindings.iter().any(|own| own.name == binding.path);
            let constants = declared
                .iter()
                .filter_map(|&setting| job.scopes.constant(setting));
            let mut constants = constants.filter(|constant| !is_own || constant.scope == launch.scope);
            if let Some(constant) = constants.find(|constant| stage.hides(binding, &constant.name)) {
                bail!(
                    "`{}` is bound to a buffer, so `{}` cannot be set",
                    binding.path,
                    constant.name
                );
            }
        }
        Ok(stage)
    }

    /// Gives each parameter the resource that the launch binds to it, or else the one of its own name.
    fn match_resources(&mut self, job: &Job, launch: &Launch) -> Result<()> {
        let starts = || {
            launch
                .levels
                .iter()
                .chain(&launch.offsets)
                .map(|start| &start.name)
        };
        for name in launch
            .bindings
            .iter()
            .map(|binding| &binding.name)
            .chain(starts())
        {
            if self.find(name).is_none() {
                let hint = names::suggest(root_of(name), self.parameters.iter().map(|it| &*it.name));
                bail!(
                    "kernel `{}` has no parameter `{name}`: {hint}",
                    self.kernel.name()
                );
            }
        }
        let own = launch.bindings.iter().map(|Named { name, value }| (name, value));
        let namesakes = self.parameters.iter().flat_map(|it| job.sharing_root(&it.name));
        let namesakes = namesakes
            .collect::<BTreeSet<_>>()
            .into_iter()
            .map(|index| &job.resources[index].name);
        let candidates = own
            .chain(job.scopes.aliases(launch.scope))
            .chain(namesakes.map(|name| (name, name)));
        let mut taken = BTreeSet::new();
        for (path, resource) in candidates.filter(|(path, _)| taken.insert(*path)) {
            if let Some(parameter) = self.find(path) {
                let own = |starts: &[Named<Formula>]| {
                    let start = starts.iter().find(|start| start.name == *path);
                    start.map(|start| start.value.clone())
                };
                self.bindings.push(Binding {
                    path: path.clone(),
                    parameter,
                    resource: job.find(resource)?,
                    level: own(&launch.levels),
                    offset: own(&launch.offsets),
                });
            }
        }
        self.bindings.sort_by_key(|binding| binding.parameter);
        for name in starts() {
            let Some(binding) = self.bindings.iter().find(|binding| binding.path == *name) else {
                bail!("`{name}` has a level or an offset, but no resource");
            };
            if binding.offset.is_some() && self.access(binding).is_some_and(moves_counter) {
                bail!("`{name}` cannot have an offset, since the kernel moves its counter");
            }
        }
        Ok(())
    }

    /// Whether a binding gives a buffer to the constant that a path starts at, or to its `cbuffer`.
    fn hides(&self, binding: &Binding, path: &str) -> bool {
        let Some(index) = self.find(path) else {
            return false;
        };
        let ParameterKind::Constant { block, .. } = &self.parameters[index].kind else {
            return false;
        };
        let bound = self.parameter(binding);
        bound.is_used && (index == binding.parameter || block.as_ref() == Some(&bound.name))
    }

    /// The parameter that a path such as `lights[2].colour` starts at. A resource in a struct is a parameter of
    /// its own, with a name such as `terrain.heights`.
    pub fn find(&self, path: &str) -> Option<usize> {
        let position = |path: &str| {
            self.parameters.iter().position(|parameter| {
                let rest = path.strip_prefix(&parameter.name);
                rest.is_some_and(|rest| root_of(rest).is_empty())
            })
        };
        // A table of argument buffers lists only its first element until others are set.
        let in_first_element =
            |step: &str| match step.strip_suffix(']').and_then(|step| step.rsplit_once('[')) {
                Some((array, _)) => format!("{array}[0]"),
                None => step.to_owned(),
            };
        position(path).or_else(|| {
            position(
                &path
                    .split('.')
                    .map(in_first_element)
                    .collect::<Vec<_>>()
                    .join("."),
            )
        })
    }

    pub fn parameter(&self, binding: &Binding) -> &Parameter {
        &self.parameters[binding.parameter]
    }

    /// What the kernel's code does with a resource, if it reaches it.
    pub fn access(&self, binding: &Binding) -> Option<&ResourceAccess> {
        let name = &self.parameter(binding).name;
        self.accesses.iter().find(|access| access.name == *name)
    }

    /// The resources that the kernel writes.
    pub fn written(&self) -> impl Iterator<Item = usize> {
        self.accessed(|access| access.is_written)
    }

    /// The buffers whose counters the kernel moves.
    pub fn counted(&self) -> impl Iterator<Item = usize> {
        self.accessed(moves_counter)
    }

    fn accessed(&self, how: fn(&ResourceAccess) -> bool) -> impl Iterator<Item = usize> {
        let is_accessed = move |binding: &&Binding| self.access(binding).is_some_and(how);
        self.bindings
            .iter()
            .filter(is_accessed)
            .map(|binding| binding.resource)
    }

    /// Gives the kernel the constants and the resources as they are now.
    pub fn prepare(&self, values: &Values, launch: &Launch, resources: &[Resource]) -> Result<()> {
        for &setting in &self.varying {
            settings::apply(values, &self.kernel, setting)?;
        }
        for binding in self
            .bindings
            .iter()
            .filter(|binding| self.parameter(binding).is_used)
        {
            let (mut resource, path) = (&resources[binding.resource], &binding.path);
            let rest;
            if let Some(offset) = &binding.offset {
                let first = values.count(offset, launch.scope);
                rest = first
                    .and_then(|first| resource.elements_from(first))
                    .with_context(|| format!("the offset of `{path}`"))?;
                resource = &rest;
            }
            let Some(level) = &binding.level else {
                resource.bind(&self.kernel, path)?;
                continue;
            };
            let piece = values
                .count(level, launch.scope)
                .map(|level| Piece { level, layer: None });
            let view = piece.and_then(|piece| Ok(Resource::Texture(resource.piece(piece)?)));
            view.with_context(|| format!("the level of `{path}`"))?
                .bind(&self.kernel, path)?;
        }
        Ok(())
    }

    /// The constants that have no value until the launch runs.
    pub fn varying(&self) -> &[Setting] {
        &self.varying
    }

    pub fn grid(
        &self,
        device: &Device,
        values: &Values,
        launch: &Launch,
        resources: &[Resource],
    ) -> Result<Grid> {
        let job = values.job;
        let triple = |formula, key: &'static str| values.triple(formula, launch.scope).context(key);
        let group_size = launch
            .group_size
            .as_ref()
            .map(|size| triple(size, "group_size"))
            .transpose()?;
        let grid = match &launch.extent {
            Extent::Groups(groups) => Grid::groups(triple(groups, "groups")?),
            Extent::Threads(threads) => Grid::threads(triple(threads, "threads")?),
            Extent::Cover(name) => Grid::threads(covered(job, name, resources)?),
            Extent::Inferred(outputs) => {
                Grid::threads(size::infer(device, self, launch, group_size, resources, outputs)?)
            }
            Extent::Indirect { buffer, at } => {
                let counts = resources[job.find(buffer)?]
                    .buffer()
                    .with_context(|| format!("`{buffer}`"))?;
                Grid::indirect(
                    &counts.cast::<u32>()?,
                    values.count(at, launch.scope).context("at")?,
                )
            }
        };
        Ok(match group_size {
            Some(size) => grid.group_size(size),
            None => grid,
        })
    }

    /// The threads along each axis, if the job names them once and for all.
    pub fn threads(
        &self,
        device: &Device,
        values: &Values,
        launch: &Launch,
        resources: &[Resource],
    ) -> Result<Option<[u32; 3]>> {
        Ok(match &launch.extent {
            _ if !launch.levels.is_empty() || !launch.offsets.is_empty() => None,
            _ if size_follows_the_run(values.job, launch)? => None,
            Extent::Groups(groups) => {
                let groups = values.triple(groups, launch.scope)?;
                let size = self
                    .kernel
                    .group_size_for(device, self.grid(device, values, launch, resources)?)?;
                Some(std::array::from_fn(|axis| {
                    groups[axis].saturating_mul(size[axis])
                }))
            }
            Extent::Threads(threads) => Some(values.triple(threads, launch.scope)?),
            Extent::Cover(name) => Some(covered(values.job, name, resources)?),
            Extent::Inferred(_) | Extent::Indirect { .. } => None,
        })
    }
}

fn moves_counter(access: &ResourceAccess) -> bool {
    access.counts_up || access.counts_down
}

fn size_follows_the_run(job: &Job, launch: &Launch) -> Result<bool> {
    launch.formulas().try_fold(false, |follows, formula| {
        let may_be_unused = launch.may_be_skipped && formula.plain().is_none();
        Ok(follows || may_be_unused || Dependencies::of(job, formula, launch.scope)?.follow_the_run())
    })
}

fn covered(job: &Job, name: &str, resources: &[Resource]) -> Result<[u32; 3]> {
    resources[job.find(name)?]
        .extent()
        .with_context(|| format!("the threads cannot cover `{name}`"))
}

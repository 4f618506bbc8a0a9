//! A job that is ready to run.

use std::collections::HashSet;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow};
use warpweft::{Device, Error, Grid, Number, Parameter, Shader};

use super::resource::Resource;
use super::stage::Stage;
use super::{Action, Extent, Job, Launch, Progress, Step, validate};
use crate::report;
use crate::source::SourceOptions;

/// What a finding of the `checked` device does to a run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Findings {
    /// Stop, with exit status 1
    #[default]
    Error,
    /// Report it and go on
    Warn,
}

pub struct Session {
    pub job: Job,
    pub device: Device,
    /// How long the kernels took to compile, from source to the device's code.
    pub compile_time: Duration,
    /// How long the inputs took to read and upload.
    pub load_time: Duration,
    /// One for each of the job's launches.
    pub(super) stages: Vec<Stage>,
    /// One for each of the job's declarations. A swap exchanges two.
    pub(super) resources: Vec<Resource>,
    findings: Findings,
    /// What has been warned of, so that a loop does not repeat it.
    warned: HashSet<String>,
}

impl Session {
    /// Compiles the kernels and loads the resources. Any fault that does not need a run shows here.
    pub fn new(job: Job, device: &Device, findings: Findings) -> Result<Self> {
        let start = Instant::now();
        let stages = compile(&job)?;
        let compile_time = start.elapsed();
        let resources = load(&job, &stages, device)?;
        let load_time = start.elapsed() - compile_time;
        let (device, warned) = (device.clone(), HashSet::new());
        let mut session = Self {
            job,
            device,
            compile_time,
            load_time,
            stages,
            resources,
            findings,
            warned,
        };
        for index in 0..session.stages.len() {
            session.job.launches[index]
                .origin
                .explain(session.rehearse(index))?;
        }
        session.compile_time = start.elapsed() - load_time;
        Ok(session)
    }

    /// Prints what the compiler warned of, and which constants would be read as zero.
    pub fn report_warnings(&mut self) {
        for Stage { kernel, .. } in &self.stages {
            for warning in [
                kernel.shader().warnings(),
                kernel.warnings(),
                kernel.unset_constants(),
            ]
            .concat()
            {
                if self.warned.insert(warning.to_string()) {
                    report::say(warning);
                }
            }
        }
    }

    /// Sets a constant in every kernel that declares it.
    pub fn set_if_declared(&self, path: &str, numbers: &[Number]) -> Result<()> {
        self.stages
            .iter()
            .try_for_each(|stage| stage.set_if_declared(path, numbers))
    }

    /// Queues steps of the job. They may still be running when this returns.
    pub fn run(&mut self, steps: &[Step], progress: &mut Progress) -> Result<()> {
        for step in steps {
            for repetition in 0..step.repeat {
                if let Some(name) = &step.index {
                    step.origin
                        .explain(self.set_if_declared(name, &[repetition.into()]))?;
                }
                match &step.action {
                    Action::Steps(inner) => self.run(inner, progress)?,
                    &Action::Launch(index) => step
                        .origin
                        .explain(self.launch(index).and_then(|()| progress.advance(&self.device)))?,
                    transfer => step.origin.explain(self.transfer(transfer))?,
                }
                if let Some([one, other]) = &step.swap {
                    self.resources.swap(self.job.find(one)?, self.job.find(other)?);
                }
            }
        }
        Ok(())
    }

    pub(super) fn resource(&self, name: &str) -> Result<&Resource> {
        Ok(&self.resources[self.job.find(name)?])
    }

    /// Launches no thread, which checks the bindings and compiles for the device.
    fn rehearse(&self, index: usize) -> Result<()> {
        let (stage, launch) = (&self.stages[index], &self.job.launches[index]);
        for name in self
            .job
            .all_steps()
            .into_iter()
            .filter_map(|step| step.index.as_ref())
        {
            stage.set_if_declared(name, &[0.into()])?;
        }
        stage.bind(&self.resources)?;
        // A missing binding may be why the grid is unknown, and is the more useful thing to hear.
        let grid = stage.grid(&self.job, launch, &self.resources);
        let empty = match (&grid, &launch.extent) {
            (Err(_), _) | (_, Extent::Indirect { .. }) => Grid::groups(0),
            (Ok(grid), _) => grid.clone().range(0..0),
        };
        match stage.kernel.dispatch(&self.device, empty) {
            Err(missing @ Error::MissingBindings { .. }) if launch.origin.0.is_none() => Err(anyhow!(
                "{missing}\n  help: give each with --in, --new, --set or --sampler"
            )),
            outcome => outcome.map_err(Into::into).and(grid.map(drop)),
        }
    }

    fn launch(&mut self, index: usize) -> Result<()> {
        let stage = &self.stages[index];
        stage.bind(&self.resources)?;
        let grid = stage.grid(&self.job, &self.job.launches[index], &self.resources)?;
        match stage.kernel.dispatch(&self.device, grid) {
            Err(Error::Findings(found)) if self.findings == Findings::Warn => {
                let is_new = |finding: &warpweft::Finding| {
                    let places: Vec<_> = finding.places.iter().map(|(place, _)| place).collect();
                    self.warned.insert(format!("{:?} {places:?}", finding.kind))
                };
                found.into_iter().filter(is_new).for_each(report::warn);
                Ok(())
            }
            outcome => Ok(outcome?),
        }
    }

    fn transfer(&self, action: &Action) -> Result<()> {
        let buffer = |name: &str| self.resource(name)?.buffer().with_context(|| format!("`{name}`"));
        match action {
            Action::Clear(name) => self
                .resource(name)?
                .clear()
                .with_context(|| format!("cannot clear `{name}`")),
            Action::Copy { from, to } => {
                let copied = self.resource(to)?.copy_from(self.resource(from)?);
                copied.with_context(|| format!("cannot copy `{from}` to `{to}`"))
            }
            Action::CopyCounter { from, to, at } => {
                Ok(buffer(to)?
                    .cast::<u32>()?
                    .copy_range_from(&buffer(from)?.counter()?, .., *at)?)
            }
            Action::ResetCounter(name) => Ok(buffer(name)?.counter()?.fill(0)?),
            Action::Launch(_) | Action::Steps(_) => Ok(()),
        }
    }
}

#[cfg(feature = "viewer")]
impl Session {
    /// The kernel of each of the job's launches.
    pub fn kernels(&self) -> impl Iterator<Item = &warpweft::ShaderKernel> {
        self.stages.iter().map(|stage| &stage.kernel)
    }

    pub fn texture(&self, name: &str) -> Result<&warpweft::Texture> {
        match self.resource(name)? {
            Resource::Texture(texture) => Ok(texture),
            _ => Err(anyhow!("it is not a texture")),
        }
    }

    /// Replaces a 2D texture by a zeroed one, unless it has this size already. Returns whether it did.
    pub fn resize_texture(&mut self, name: &str, [width, height]: [u32; 2]) -> Result<bool> {
        let old = self.texture(name)?;
        if old.extent() == [width, height, 1] {
            return Ok(false);
        }
        let new = self.device.texture_2d(width, height, old.format())?;
        self.resources[self.job.find(name)?] = Resource::Texture(new);
        Ok(true)
    }
}

/// Compiles each launch's kernel. A file is read once for each set of options.
fn compile(job: &Job) -> Result<Vec<Stage>> {
    let mut shaders: Vec<((&PathBuf, SourceOptions), Shader)> = Vec::new();
    let mut stages = Vec::new();
    for launch @ Launch {
        file, source, origin, ..
    } in &job.launches
    {
        let key = (
            file,
            SourceOptions {
                kernel: None,
                ..source.clone()
            },
        );
        let shader = match shaders.iter().find(|(loaded, _)| *loaded == key) {
            Some((_, shader)) => shader.clone(),
            None => origin.explain(source.load(file).map_err(Into::into))?,
        };
        stages.push(origin.explain(Stage::new(job, launch, &shader))?);
        shaders.push((key, shader));
    }
    validate::check_names(job, &stages)?;
    Ok(stages)
}

fn load(job: &Job, stages: &[Stage], device: &Device) -> Result<Vec<Resource>> {
    let uses_of = |name: &str| {
        let bindings = stages
            .iter()
            .flat_map(|stage| stage.bindings.iter().map(move |binding| (stage, binding)));
        let own = bindings.filter(|(_, binding)| job.resources[binding.resource].name == name);
        own.map(|(stage, binding)| stage.parameter(binding))
            .collect::<Vec<_>>()
    };
    let pairs = job.pairs();
    let mut resources = Vec::new();
    for declaration in &job.resources {
        let name = declaration.name.as_str();
        let partners = pairs
            .iter()
            .filter(|pair| pair.contains(&name))
            .flatten()
            .copied();
        let mut uses: Vec<&Parameter> = std::iter::once(name).chain(partners).flat_map(uses_of).collect();
        uses.sort_by_key(|parameter| !parameter.is_used);
        let resource = Resource::new(device, declaration, &uses, job.files);
        resources.push(
            declaration
                .origin
                .explain(resource.with_context(|| format!("`{name}`")))?,
        );
    }
    device.wait()?;
    Ok(resources)
}

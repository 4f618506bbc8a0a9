//! A job that is ready to run.

use std::collections::hash_map::Entry;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow};
use warpweft::{Device, DeviceKind, Error, Grid};

use super::counter::Reading;
use super::gradients::{self, Gradients};
use super::resource::Resource;
use super::scope::{Dependencies, ScopeId};
use super::stage::Stage;
use super::syntax::root_of;
use super::usage::Usage;
use super::values::Values;
use super::{Action, Extent, Job, Launch, Outputs, Progress, Step, load, mips, series, validate};
use crate::data::Inputs;
use crate::report;
use crate::source::SourceOptions;

/// How many readings of counters may be on their way before the host waits for them.
const MAX_READINGS: usize = 256;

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
    pub(super) gradients: Gradients,
    /// What reading the input files showed.
    pub(super) inputs: Inputs,
    /// The textures whose mip levels follow their first, since kernels read them and none writes them.
    mipmapped: HashSet<usize>,
    pub(super) position: Position,
    /// How many launches have been queued.
    pub(super) launched: u64,
    pub(super) is_recording: bool,
    /// Of the counters that launches have moved, not yet checked.
    readings: Vec<Reading>,
    findings: Findings,
    /// What has been warned of, so that a loop does not repeat it.
    warned: HashSet<String>,
}

/// Where a run has got to, as far as that decides what a step does.
#[derive(Clone, PartialEq)]
pub(super) struct Position {
    /// The repetition that each index counts.
    indices: Vec<u64>,
    /// The jobs that are steps, and whose setup has run.
    set_up: HashSet<ScopeId>,
    /// For each name, the declaration whose resource the swaps have given it.
    holders: Vec<usize>,
}

impl Session {
    /// Compiles the kernels and loads the resources. Any fault that does not need a run shows here.
    pub fn new(job: Job, device: &Device, findings: Findings) -> Result<Self> {
        let start = Instant::now();
        let (stages, needs) = compile(&job)?;
        let compile_time = start.elapsed();
        let mut inputs = Inputs::new(job.files);
        let usages = Usage::of_each(&job, &stages, &validate::with_levels(&job, &needs))?;
        let resources = load::load(&job, &usages, device, &mut inputs)?;
        let gradients = Gradients::new(
            &job,
            (&stages, &needs),
            (&resources, &usages),
            device,
            &mut inputs,
        )?;
        let derives_levels = |&index: &usize| {
            let mut files = job.resources[index].contents.files().iter();
            let are_given = files.any(|file| series::has_field(&file.path, series::LEVEL));
            usages[index].reads_levels && !usages[index].writes_levels && !are_given
        };
        let mipmapped = (0..usages.len()).filter(derives_levels).collect();
        let load_time = start.elapsed() - compile_time;
        let (device, warned) = (device.clone(), HashSet::new());
        let position = Position {
            indices: job.scopes.first_indices(),
            set_up: HashSet::new(),
            holders: (0..resources.len()).collect(),
        };
        let mut session = Self {
            job,
            device,
            compile_time,
            load_time,
            stages,
            resources,
            gradients,
            inputs,
            mipmapped,
            position,
            launched: 0,
            is_recording: false,
            readings: Vec::new(),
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
        for stage @ Stage { kernel, .. } in &self.stages {
            let is_pending = |name: &str| {
                stage
                    .varying()
                    .iter()
                    .any(|&it| root_of(self.job.scopes.name(it)) == name)
            };
            let pending: Vec<_> = stage
                .parameters
                .iter()
                .filter(|it| is_pending(&it.name))
                .map(|it| &it.place)
                .collect();
            let mut unset = kernel.unset_constants();
            unset.retain(|warning| !pending.contains(&&warning.place));
            for warning in [kernel.shader().warnings(), kernel.warnings(), unset].concat() {
                if self.warned.insert(warning.to_string()) {
                    report::say(warning);
                }
            }
        }
    }

    /// The job file, the shaders and all that they include.
    pub fn sources(&self) -> Vec<PathBuf> {
        let shaders = self.stages.iter().flat_map(|stage| stage.kernel.shader().files());
        let distinct: BTreeSet<_> = shaders.chain(&self.job.job_files).collect();
        distinct.into_iter().cloned().collect()
    }

    /// The sources and the data files.
    pub fn reads(&self) -> Vec<PathBuf> {
        [self.sources(), self.job.input_paths()].concat()
    }

    pub(super) fn values(&self) -> Values<'_> {
        Values::new(&self.job, &self.position.indices, |index| {
            self.resources.get(index)
        })
    }

    /// How many launches some steps take, as far as that can be told before they run.
    pub fn launch_count(&self, steps: &[Step]) -> u64 {
        let mut indices = self.position.indices.clone();
        steps
            .iter()
            .map(|step| self.count_launches(step, &mut indices))
            .fold(0, u64::saturating_add)
    }

    fn count_launches(&self, step: &Step, indices: &mut [u64]) -> u64 {
        /// Of a longer loop, the first repetition stands for all.
        const MOST_FOLLOWED: u64 = 64;
        let values = Values::new(&self.job, indices, |index| self.resources.get(index));
        let repeat = values.count(&step.repeat, step.scope).unwrap_or(0u64);
        drop(values);
        let mut once = |repetition| {
            step.index
                .into_iter()
                .for_each(|index| indices[index] = repetition);
            let inner = step.inner().map(|inner| self.count_launches(inner, indices));
            inner.fold(
                matches!(step.action, Action::Launch(_)).into(),
                u64::saturating_add,
            )
        };
        match step.index.is_some() && repeat <= MOST_FOLLOWED {
            true => (0..repeat).map(once).fold(0, u64::saturating_add),
            false => once(0).saturating_mul(repeat),
        }
    }

    /// Queues steps of the job. They may still be running when this returns.
    pub fn run(&mut self, steps: &[Step], progress: &mut Progress) -> Result<()> {
        self.queue(steps, progress)?;
        self.readings.drain(..).try_for_each(Reading::check)
    }

    fn queue(&mut self, steps: &[Step], progress: &mut Progress) -> Result<()> {
        for step in steps {
            let repeat = self.values().count(&step.repeat, step.scope).context("repeat");
            let (repeat, mut repetition): (u64, _) = (step.origin.explain(repeat)?, 0);
            while repetition < repeat {
                if let Some(index) = step.index {
                    self.position.indices[index] = repetition;
                }
                let before = self.launched;
                self.queue_repetition(step, progress)?;
                repetition += 1;
                if repetition == 1 {
                    let batched = self.run_batches(step, repeat - 1, self.launched - before, progress);
                    repetition += step.origin.explain(batched)?;
                }
            }
        }
        Ok(())
    }

    pub(super) fn queue_repetition(&mut self, step: &Step, progress: &mut Progress) -> Result<()> {
        match &step.action {
            Action::Steps(inner) => self.queue(inner, progress)?,
            Action::Job { scope, setup, steps } => {
                if self.position.set_up.insert(*scope) {
                    self.queue(setup, progress)?;
                }
                self.queue(steps, progress)?;
            }
            &Action::Launch(index) => {
                self.launched += 1;
                let launched = self
                    .launch(index)
                    .and_then(|()| progress.advance(&self.device, 1));
                step.origin.explain(launched)?;
            }
            _ => step.origin.explain(self.transfer(step))?,
        }
        step.origin.explain(self.derive_levels(&step.action))?;
        self.read_counters(step)?;
        if let Some([one, other]) = &step.swap {
            let (one, other) = (self.job.find(one)?, self.job.find(other)?);
            self.resources.swap(one, other);
            self.position.holders.swap(one, other);
        }
        if !step.saves.is_empty() && !self.job.skips_saves {
            self.readings.drain(..).try_for_each(Reading::check)?;
            let outputs = Outputs::of_step(self, step, &self.values());
            step.origin
                .explain(outputs.and_then(|outputs| outputs.write(self)))?;
        }
        Ok(())
    }

    pub fn resource(&self, name: &str) -> Result<&Resource> {
        match gradients::subject_of(name) {
            Some(subject) => self.gradients.result(subject),
            None => Ok(&self.resources[self.job.find(name)?]),
        }
    }

    /// Starts to read the counters that a step has moved.
    fn read_counters(&mut self, step: &Step) -> Result<()> {
        let Action::Launch(launch) = step.action else {
            return Ok(());
        };
        for index in self.stages[launch].counted() {
            let name = &self.job.resources[index].name;
            self.readings
                .extend(Reading::start(&self.resources[index], name, &step.origin)?);
        }
        if self.readings.len() >= MAX_READINGS {
            self.readings.drain(..).try_for_each(Reading::check)?;
        }
        Ok(())
    }

    /// Brings the mip levels of what an action has changed up to date.
    fn derive_levels(&self, action: &Action) -> Result<()> {
        let changed = match action {
            _ if self.mipmapped.is_empty() => return Ok(()),
            Action::Launch(index) => self.stages[*index].written().collect(),
            Action::Clear(name) | Action::Copy { to: name, .. } => vec![self.job.find(name)?],
            _ => Vec::new(),
        };
        for index in changed.into_iter().filter(|index| self.mipmapped.contains(index)) {
            if let Resource::Texture(texture) = &self.resources[index] {
                mips::derive(texture)?;
            }
        }
        Ok(())
    }

    /// Launches no thread, which checks the bindings and compiles for the device.
    fn rehearse(&self, index: usize) -> Result<()> {
        let (stage, launch, values) = (&self.stages[index], &self.job.launches[index], self.values());
        // With every index at 0, a formula may have a value that it never has in the run.
        match stage.prepare(&values, launch, &self.resources) {
            Err(_) if stage.follows_the_run => return Ok(()),
            outcome => outcome?,
        }
        // A missing binding may be why the grid is unknown, and is the more useful thing to hear.
        let grid = match stage.grid(&self.device, &values, launch, &self.resources) {
            Err(_) if stage.follows_the_run => Ok(Grid::groups(0)),
            grid => grid,
        };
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
        let (stage, launch, values) = (&self.stages[index], &self.job.launches[index], self.values());
        stage.prepare(&values, launch, &self.resources)?;
        let grid = stage.grid(&self.device, &values, launch, &self.resources)?;
        drop(values);
        match stage.kernel.dispatch(&self.device, grid) {
            Err(Error::Findings(found)) if self.findings == Findings::Warn => {
                let is_new = |finding: &warpweft::Finding| {
                    let places: Vec<_> = finding.places.iter().map(|(place, _)| place).collect();
                    self.warned.insert(format!("{:?} {places:?}", finding.kind))
                };
                found.into_iter().filter(is_new).for_each(report::warn);
                Ok(())
            }
            Err(full @ Error::OutOfMemory { .. }) if self.device.info().kind == DeviceKind::Checked => {
                Err(anyhow!(
                    "{full}\n  help: `checked` keeps a history of each word that may be written; use less data, or `--device cpu`"
                ))
            }
            outcome => Ok(outcome?),
        }
    }

    fn transfer(&self, step: &Step) -> Result<()> {
        let buffer = |name: &str| self.resource(name)?.buffer().with_context(|| format!("`{name}`"));
        match &step.action {
            Action::Clear(name) => self
                .resource(name)?
                .clear()
                .with_context(|| format!("cannot clear `{name}`")),
            Action::Copy { from, to } => {
                let copied = self.resource(to)?.copy_from(self.resource(from)?);
                copied.with_context(|| format!("cannot copy `{from}` to `{to}`"))
            }
            Action::CopyCounter { from, to, at } => {
                let at = self.values().count(at, step.scope).context("at")?;
                Ok(buffer(to)?
                    .cast::<u32>()?
                    .copy_range_from(&buffer(from)?.counter()?, .., at)?)
            }
            Action::ResetCounter(name) => Ok(buffer(name)?.counter()?.fill(0)?),
            Action::Launch(_) | Action::Steps(_) | Action::Job { .. } => Ok(()),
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
        self.resource(name)?.texture()
    }

    /// Replaces a 2D texture by a zeroed one, unless it has this size already. Returns whether it did.
    pub fn resize_texture(&mut self, name: &str, [width, height]: [u32; 2]) -> Result<bool> {
        let old = self.texture(name)?;
        if old.extent() == [width, height, 1] {
            return Ok(false);
        }
        let shape = warpweft::TextureShape::d2(width, height);
        let has_levels = old.shape().levels() > 1;
        let new = self.device.texture(
            if has_levels {
                shape.with_all_levels()
            } else {
                shape
            },
            old.format(),
        )?;
        self.resources[self.job.find(name)?] = Resource::Texture(new);
        Ok(true)
    }
}

/// Compiles each launch's kernel. A file is read once for each set of options.
pub(super) fn compile(job: &Job) -> Result<(Vec<Stage>, Dependencies)> {
    let needs = validate::check_formulas(job)?;
    let mut shaders = HashMap::new();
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
        let shader = match shaders.entry(key) {
            Entry::Occupied(loaded) => loaded.into_mut(),
            Entry::Vacant(new) => new.insert(origin.explain(source.load(file).map_err(Into::into))?),
        };
        stages.push(origin.explain(Stage::new(job, launch, shader))?);
    }
    validate::check_names(job, &stages, &needs)?;
    Ok((stages, needs))
}

//! A job: resources, and the steps that run over them. Flags describe a job of one step.
//!
//! [`flags`] and [`file`] each make a [`Job`]. A [`Session`] is a job whose kernels are compiled and whose
//! resources are on a device.

mod batches;
mod counter;
mod coverage;
mod download;
mod expectation;
pub mod file;
pub mod flags;
mod formula;
mod gradients;
mod load;
mod mips;
mod outputs;
mod progress;
mod resource;
mod saves;
mod scope;
pub mod series;
mod session;
mod settings;
mod size;
mod stage;
pub mod syntax;
mod texture;
mod usage;
mod validate;
mod values;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use warpweft::{Format, Sampler, ShaderKernel};

pub use self::download::Download;
pub use self::expectation::{Expectation, Expected, Tolerance};
use self::file::JobText;
use self::formula::Formula;
pub use self::outputs::Outputs;
pub use self::progress::Progress;
pub use self::resource::Resource;
use self::saves::Save;
use self::scope::{ScopeId, Scopes};
pub use self::session::{Findings, Session};
use self::syntax::{InputFile, Named, NewSize, Numbers, root_of};
pub use self::texture::axes;
use crate::data::{FileOptions, names};
use crate::source::SourceOptions;

#[derive(Clone, Debug, Default)]
pub struct Job {
    /// The job file, if there is one, and then those that are its steps.
    pub job_files: Vec<PathBuf>,
    resources: Vec<Declaration>,
    /// What is declared as `grad:NAME`.
    seeds: Vec<Declaration>,
    /// The indices of the resources, by the first word of their names.
    by_root: HashMap<String, Vec<usize>>,
    /// The constants and indices, for every kernel and formula that has their names.
    pub scopes: Scopes,
    /// The kernel launches, which steps refer to by index.
    pub launches: Vec<Launch>,
    /// What runs once, first.
    pub setup: Vec<Step>,
    /// What runs once for `run`, and for each frame for `view`.
    pub steps: Vec<Step>,
    pub outputs: Vec<Named<PathBuf>>,
    pub expectations: Vec<Expectation>,
    /// Whether the steps' saves are left out.
    skips_saves: bool,
    /// The texture that `view` shows.
    pub show: Option<String>,
    /// Whether the steps run again and again, as they do for `view`.
    pub is_looped: bool,
    pub files: FileOptions,
}

/// Where in a job file something is written: its text, and a byte of that. Flags have no place.
#[derive(Clone, Debug, Default)]
pub struct Origin(Option<(Arc<JobText>, usize)>);

impl Origin {
    /// Puts this place before an error's message.
    pub fn explain<T>(&self, result: Result<T>) -> Result<T> {
        match &self.0 {
            Some((text, byte)) => result.with_context(|| text.position(*byte)),
            None => result,
        }
    }
}

/// A named buffer, texture, sampler or size of threadgroup memory. The kernels say which it is.
#[derive(Clone, Debug)]
pub struct Declaration {
    pub name: String,
    pub contents: Contents,
    /// Where a buffer's counter starts.
    pub counter: Option<Formula>,
    /// Where the names in its formulas are looked up.
    pub scope: ScopeId,
    /// How its files are read, if not as the outermost job says.
    pub files: Option<FileOptions>,
    pub origin: Origin,
}

impl Declaration {
    /// One that no job file holds.
    pub fn new(name: String, contents: Contents) -> Self {
        Self {
            name,
            contents,
            counter: None,
            scope: Scopes::TOP,
            files: None,
            origin: Origin::default(),
        }
    }

    /// The name in its own file, without that of a job that is a step.
    fn own_name(&self) -> &str {
        self.name.rsplit('/').next().unwrap_or_default()
    }

    /// The texture format that it names.
    fn format(&self) -> Option<Format> {
        match &self.contents {
            Contents::Zeroed(size) => size.format,
            Contents::Values(_, format) => *format,
            other => other.files().first()?.format,
        }
    }

    /// The files that it is read from.
    pub fn paths(&self) -> Vec<PathBuf> {
        let named: Vec<_> = self
            .contents
            .files()
            .iter()
            .map(|file| file.path.clone())
            .collect();
        series::existing(&named).concat()
    }

    fn formulas(&self) -> impl Iterator<Item = &Formula> {
        let lengths = match &self.contents {
            Contents::Zeroed(size) => Some(&size.lengths),
            _ => None,
        };
        lengths.into_iter().chain(&self.counter)
    }
}

#[derive(Clone, Debug)]
pub enum Contents {
    File(InputFile),
    /// A file for each layer, face or slice of a texture.
    Layers(Vec<InputFile>),
    Zeroed(NewSize),
    Values(Numbers, Option<Format>),
    Sampler(Sampler),
}

impl Contents {
    fn files(&self) -> &[InputFile] {
        match self {
            Self::File(file) => std::slice::from_ref(file),
            Self::Layers(files) => files,
            _ => &[],
        }
    }

    fn name_format(&mut self, format: Format) -> Result<()> {
        let named = match self {
            Self::File(InputFile { format, .. })
            | Self::Zeroed(NewSize { format, .. })
            | Self::Values(_, format) => format,
            Self::Layers(files) => &mut files[0].format,
            Self::Sampler(_) => bail!("a sampler has no format"),
        };
        match named.replace(format) {
            Some(other) if other != format => bail!("the format is given as both `{other}` and `{format}`"),
            _ => Ok(()),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Launch {
    pub file: PathBuf,
    pub source: SourceOptions,
    pub extent: Extent,
    pub group_size: Option<Formula>,
    /// Resources for parameters. Any other parameter gets the resource of its own name.
    pub bindings: Vec<Named<String>>,
    /// The mip level at which a parameter sees its texture start.
    pub levels: Vec<Named<Formula>>,
    /// The element at which a parameter sees its buffer start.
    pub offsets: Vec<Named<Formula>>,
    /// Whether a formula says how often it runs, which may be never.
    pub may_be_skipped: bool,
    /// Its own, which holds what it sets.
    pub scope: ScopeId,
    pub origin: Origin,
}

/// Which threads a launch runs.
#[derive(Clone, Debug)]
pub enum Extent {
    Groups(Formula),
    Threads(Formula),
    /// One for each element of this resource.
    Cover(String),
    /// As many as the kernel's own indexing calls for. These parameters have the first say.
    Inferred(Vec<String>),
    /// As many groups as three `u32`s of a buffer say, counted from `at`.
    Indirect {
        buffer: String,
        at: Formula,
    },
}

#[derive(Clone, Debug)]
pub struct Step {
    pub action: Action,
    pub repeat: Formula,
    /// The index that is set to the number of each repetition, from 0.
    pub index: Option<usize>,
    /// Two resources that trade names after each repetition.
    pub swap: Option<[String; 2]>,
    pub saves: Vec<Save>,
    pub scope: ScopeId,
    pub origin: Origin,
}

#[derive(Clone, Debug)]
pub enum Action {
    /// An index into [`Job::launches`].
    Launch(usize),
    Steps(Vec<Step>),
    /// Another job, whose setup runs the first time only.
    Job {
        scope: ScopeId,
        setup: Vec<Step>,
        steps: Vec<Step>,
    },
    Clear(String),
    Copy {
        from: String,
        to: String,
    },
    /// Writes a counter to `u32` number `at` of a buffer.
    CopyCounter {
        from: String,
        to: String,
        at: Formula,
    },
    ResetCounter(String),
}

impl Step {
    pub fn once(action: Action) -> Self {
        Self {
            action,
            repeat: vec![1.into()].into(),
            index: None,
            swap: None,
            saves: Vec::new(),
            scope: Scopes::TOP,
            origin: Origin::default(),
        }
    }

    /// The steps that it runs.
    fn inner(&self) -> impl Iterator<Item = &Self> {
        let (first, rest): (&[_], &[_]) = match &self.action {
            Action::Steps(steps) => (&[], steps),
            Action::Job { setup, steps, .. } => (setup, steps),
            _ => (&[], &[]),
        };
        first.iter().chain(rest)
    }

    fn saves_anything(&self) -> bool {
        !self.saves.is_empty() || self.inner().any(Self::saves_anything)
    }

    /// About how many launches it takes, with 2 for a count that a formula gives.
    fn rough_launch_count(&self) -> f64 {
        let repeat = self.repeat.plain().map_or(2.0, |count| count[0].to_f64());
        let own = f64::from(matches!(self.action, Action::Launch(_)));
        repeat * (own + self.inner().map(Self::rough_launch_count).sum::<f64>())
    }
}

impl Launch {
    fn formulas(&self) -> impl Iterator<Item = &Formula> {
        let extent = match &self.extent {
            Extent::Groups(formula) | Extent::Threads(formula) | Extent::Indirect { at: formula, .. } => {
                Some(formula)
            }
            Extent::Cover(_) | Extent::Inferred(_) => None,
        };
        let starts = self.levels.iter().chain(&self.offsets).map(|start| &start.value);
        extent.into_iter().chain(&self.group_size).chain(starts)
    }
}

impl Job {
    pub fn resources(&self) -> &[Declaration] {
        &self.resources
    }

    /// Adds a resource with a new name.
    pub fn declare(&mut self, declaration: Declaration) {
        if gradients::subject_of(&declaration.name).is_some() {
            self.seeds.retain(|seed| seed.name != declaration.name);
            return self.seeds.push(declaration);
        }
        // `threads = "NAME"` was read as a formula, if the resource was not known then.
        for launch in &mut self.launches {
            if let Extent::Threads(threads) = &launch.extent
                && threads.as_name() == Some(&declaration.name)
            {
                launch.extent = Extent::Cover(declaration.name.clone());
            }
        }
        let root = root_of(&declaration.name).to_owned();
        self.by_root.entry(root).or_default().push(self.resources.len());
        self.resources.push(declaration);
    }

    /// The indices of the resources whose names start with the same word as `path`.
    fn sharing_root(&self, path: &str) -> impl Iterator<Item = usize> {
        self.by_root.get(root_of(path)).into_iter().flatten().copied()
    }

    /// The index of the resource with this name, if there is one.
    pub fn position(&self, name: &str) -> Option<usize> {
        self.sharing_root(name)
            .find(|&index| self.resources[index].name == name)
    }

    /// The index of the resource with this name.
    pub fn find(&self, name: &str) -> Result<usize> {
        let names = self.resources.iter().map(|resource| resource.name.as_str());
        self.position(name)
            .with_context(|| format!("no resource is named `{name}`: {}", names::suggest(name, names)))
    }

    /// Adds what flags say about reading shaders to every launch.
    pub fn add_source_options(&mut self, more: &SourceOptions) {
        for Launch { source, .. } in &mut self.launches {
            source.include.extend_from_slice(&more.include);
            source.define.extend_from_slice(&more.define);
            source.hlsl = more.hlsl.or(source.hlsl);
            source.native_16bit_types |= more.native_16bit_types;
        }
    }

    /// Compiles the kernel of each launch and checks every name, with no device.
    pub fn kernels(&self) -> Result<Vec<ShaderKernel>> {
        let (stages, _) = session::compile(self)?;
        Ok(stages.into_iter().map(|stage| stage.kernel).collect())
    }

    /// Leaves out all that the job would write.
    pub fn skip_outputs(&mut self) {
        self.outputs.clear();
        self.skips_saves = true;
    }

    /// The data files that it reads.
    pub fn input_paths(&self) -> Vec<PathBuf> {
        let declarations = self.resources.iter().chain(&self.seeds);
        declarations.flat_map(Declaration::paths).collect()
    }

    /// Whether one launch may build on what another has written.
    fn is_iterated(&self) -> bool {
        let steps = self.setup.iter().chain(&self.steps);
        self.is_looped || steps.map(Step::rough_launch_count).sum::<f64>() > 1.0
    }

    /// Every step, at any depth.
    pub fn all_steps(&self) -> Vec<&Step> {
        let mut all: Vec<_> = self.setup.iter().chain(&self.steps).collect();
        let mut next = 0;
        while let Some(step) = all.get(next) {
            all.extend(step.inner());
            next += 1;
        }
        all
    }

    /// The pairs of resources that trade names.
    fn swaps(&self) -> impl Iterator<Item = [&str; 2]> {
        let swaps = self.all_steps().into_iter().filter_map(|step| step.swap.as_ref());
        swaps.map(|[one, other]| [one.as_str(), other.as_str()])
    }

    /// The pairs of resources that are swapped or copied, and so must be alike.
    fn pairs(&self) -> impl Iterator<Item = [&str; 2]> {
        let copies = self
            .all_steps()
            .into_iter()
            .filter_map(|step| match &step.action {
                Action::Copy { from, to } => Some([from.as_str(), to.as_str()]),
                _ => None,
            });
        self.swaps().chain(copies)
    }
}

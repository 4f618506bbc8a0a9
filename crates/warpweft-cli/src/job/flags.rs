//! The flags that describe a job, or adjust one from a file.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::scope::Scopes;
use super::syntax::{InputFile, Named, NewSize, Numbers, SamplerText, Triple};
use super::{Action, Contents, Declaration, Extent, Findings, Job, Launch, Origin, Step, file};
use crate::data::FileOptions;
use crate::device::DeviceFlags;
use crate::report::UsageError;
use crate::source::{SourceOptions, has_extension};

// What `run` and `view` both take. A doc comment here would become their help.
#[derive(Debug, clap::Args)]
pub struct SessionFlags {
    /// A .compute, .hlsl or .metal file, or a .toml job
    pub file: PathBuf,
    /// What a finding of the checked device does
    #[arg(long, value_name = "LEVEL", default_value = "error")]
    pub findings: Findings,
    #[command(flatten)]
    pub job: JobFlags,
    #[command(flatten)]
    pub device: DeviceFlags,
}

impl SessionFlags {
    /// Reads the job as the file is now.
    pub fn read_job(&self) -> Result<Job> {
        self.job.job(&self.file)
    }
}

#[derive(Clone, Debug, clap::Args)]
pub struct JobFlags {
    #[command(flatten)]
    pub source: SourceOptions,
    #[command(flatten)]
    pub launch: LaunchFlags,
    #[command(flatten)]
    pub data: DataFlags,
    #[command(flatten)]
    pub files: FileOptions,
}

#[derive(Clone, Debug, Default, PartialEq, clap::Args)]
#[command(next_help_heading = "Launch [default: enough threads for a resource that the thread id indexes]")]
pub struct LaunchFlags {
    /// Whole thread groups: Unity's Dispatch, Metal's dispatchThreadgroups
    #[arg(long, value_name = "X[,Y[,Z]]", conflicts_with = "threads")]
    pub groups: Option<Triple>,
    /// Exactly these threads: Metal's dispatchThreads
    #[arg(long, value_name = "X[,Y[,Z]]")]
    pub threads: Option<Triple>,
    /// The threads of a group, for a Metal kernel
    #[arg(long, value_name = "X[,Y[,Z]]")]
    pub group_size: Option<Triple>,
}

#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = "Data")]
pub struct DataFlags {
    /// A constant, as its scalars in memory order; NAME.field reaches into a struct
    #[arg(long, value_name = "NAME=V[,V...]")]
    pub set: Vec<Named<Numbers>>,
    /// A buffer (.bin .npy .npz .csv .tsv .txt .json .obj .ply) or a texture (.png .jpg .exr .npy .npz) from a file;
    /// PART is an array of an .npz or an attribute of a mesh, and FORMAT is `raw` or as for --new
    #[arg(long = "in", value_name = "NAME=PATH[:PART][:FORMAT]")]
    pub inputs: Vec<Named<InputFile>>,
    /// A zeroed buffer or texture; FORMAT is a name such as rgba8, r16u or rgba32f
    #[arg(long, value_name = "NAME=COUNT|WxH[xD][:FORMAT]")]
    pub new: Vec<Named<NewSize>>,
    /// A sampler that the source does not describe
    #[arg(long, value_name = "NAME=nearest|linear[,clamp|repeat|mirror]")]
    pub sampler: Vec<Named<SamplerText>>,
    /// Where a buffer's counter starts [default: 0, or its length if it is loaded to be consumed]
    #[arg(long, value_name = "NAME=COUNT")]
    pub counter: Vec<Named<u32>>,
    /// Write a resource after the run; `-` prints it. `grad:NAME` is the gradient with respect to NAME before the run,
    /// of a loss whose gradients after it are given as `--in grad:NAME=PATH`
    #[arg(long = "out", value_name = "NAME=PATH")]
    pub outputs: Vec<Named<PathBuf>>,
}

impl JobFlags {
    /// The job that runs the shader at `path`, or the job file there with these flags laid over it.
    pub fn job(&self, path: &Path) -> Result<Job> {
        let mut job = if has_extension(path, "toml") {
            self.job_in_file(path)?
        } else {
            self.job_of_shader(path)
        };
        self.data.add_to(&mut job)?;
        job.files.flip_y |= self.files.flip_y;
        job.files.png16 |= self.files.png16;
        job.files.skip_blank_rows |= self.files.skip_blank_rows;
        job.files.numbered_header = self.files.numbered_header.or(job.files.numbered_header);
        job.files.hash_labels = self.files.hash_labels.or(job.files.hash_labels);
        job.files.decimal = self.files.decimal.or(job.files.decimal);
        Ok(job)
    }

    fn job_of_shader(&self, path: &Path) -> Job {
        let extent = match (self.launch.groups, self.launch.threads) {
            (Some(groups), _) => Extent::Groups(groups.into()),
            (_, Some(threads)) => Extent::Threads(threads.into()),
            _ => Extent::Inferred(
                self.data
                    .outputs
                    .iter()
                    .map(|output| output.name.clone())
                    .collect(),
            ),
        };
        let mut scopes = Scopes::default();
        let launch = Launch {
            file: path.to_owned(),
            source: self.source.clone(),
            extent,
            group_size: self.launch.group_size.map(Into::into),
            bindings: Vec::new(),
            levels: Vec::new(),
            offsets: Vec::new(),
            may_be_skipped: false,
            scope: scopes.add_step(Scopes::TOP),
            origin: Origin::default(),
        };
        Job {
            scopes,
            launches: vec![launch],
            steps: vec![Step::once(Action::Launch(0))],
            ..Job::default()
        }
    }

    fn job_in_file(&self, path: &Path) -> Result<Job> {
        if self.source.kernel.is_some() || self.launch != LaunchFlags::default() {
            let message =
                "a job's steps name their own kernels and sizes: leave out --kernel and the launch flags";
            return Err(UsageError(message.into()).into());
        }
        let mut job = file::read(path, &self.data.resource_names())?;
        job.add_source_options(&self.source);
        Ok(job)
    }
}

impl DataFlags {
    fn resource_names(&self) -> Vec<&str> {
        let (files, zeroed) = (
            self.inputs.iter().map(|it| &*it.name),
            self.new.iter().map(|it| &*it.name),
        );
        files
            .chain(zeroed)
            .chain(self.sampler.iter().map(|it| &*it.name))
            .collect()
    }

    /// A flag takes the place of what a job file says under the same name.
    fn add_to(&self, job: &mut Job) -> Result<()> {
        let files = self
            .inputs
            .iter()
            .map(|flag| (&flag.name, Contents::File(flag.value.clone())));
        let zeroed = self
            .new
            .iter()
            .map(|flag| (&flag.name, Contents::Zeroed(flag.value.clone())));
        let samplers = self
            .sampler
            .iter()
            .map(|flag| (&flag.name, Contents::Sampler(flag.value.0)));
        let mut seen = Vec::new();
        for (name, contents) in files.chain(zeroed).chain(samplers) {
            if seen.contains(&name) {
                return Err(
                    UsageError(format!("`{name}` is given twice by --in, --new or --sampler")).into(),
                );
            }
            seen.push(name);
            match job.position(name).map(|index| &mut job.resources[index]) {
                Some(declared) => (declared.contents, declared.origin) = (contents, Origin::default()),
                None => job.declare(Declaration::new(name.clone(), contents)),
            }
        }
        for Named { name, value } in &self.counter {
            let declared = job.resources.iter_mut().find(|declared| declared.name == *name);
            declared
                .ok_or_else(|| UsageError(format!("--counter {name} needs --in or --new too")))?
                .counter = Some(vec![(*value).into()].into());
        }
        for Named { name, value } in &self.set {
            job.scopes.replace(name, &value.0);
        }
        job.outputs
            .retain(|output| self.outputs.iter().all(|flag| flag.name != output.name));
        job.outputs.extend_from_slice(&self.outputs);
        Ok(())
    }
}

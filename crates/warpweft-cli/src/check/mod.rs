//! `warpweft check`.

mod compiled;
mod keywords;
mod problem;
mod progress;
mod sarif;

use std::collections::{BTreeMap, HashSet};
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::mpsc;
use std::time::Instant;

use anyhow::{Result, bail};
use rayon::prelude::*;
use serde_json::{Value, json};

pub use self::compiled::Compiled;
use self::keywords::Keywords;
use self::problem::Problem;
pub use self::progress::Progress;
use crate::commands::{list, print};
use crate::data::names;
use crate::data::output::{self, FileId};
use crate::job;
use crate::project::{self, File, Project};
use crate::report::{self, count};
use crate::source::{SourceOptions, has_extension};

const EXAMPLES: &str = "Examples:
  warpweft check Boids.compute
  warpweft check MyGame --keywords all --sarif shaders.sarif";

#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Check {
    /// .compute, .hlsl or .metal files, .toml jobs, or folders to search for them
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Which of Unity's keywords to try
    #[arg(long, value_name = "WHICH", default_value = "each")]
    keywords: Keywords,
    /// A file or a folder to pass over
    #[arg(long, value_name = "PATH")]
    exclude: Vec<PathBuf>,
    /// Print each file's kernels, parameters and diagnostics as JSON
    #[arg(long)]
    json: bool,
    /// Write the diagnostics as SARIF, for code scanning
    #[arg(long, value_name = "FILE")]
    sarif: Option<PathBuf>,
    #[command(flatten)]
    source: SourceOptions,
}

/// What checking one file showed.
struct Verdict {
    path: PathBuf,
    is_job: bool,
    /// Their names, and their descriptions if JSON is asked for.
    kernels: Vec<(String, Value)>,
    variants: usize,
    problems: Vec<Problem>,
}

impl Check {
    pub fn execute(self) -> Result<ExitCode> {
        let start = Instant::now();
        let sarif = self.sarif.as_deref();
        sarif
            .iter()
            .try_for_each(|path| output::check_report(path, &["sarif", "json"]))?;
        let mut project = Project::find(&self.paths)?;
        project.keep_entries();
        project.exclude(&self.exclude)?;
        leave_out_steps(&mut project.files);

        let (mut verdicts, mut problems, mut seen) = (Vec::new(), Vec::new(), HashSet::new());
        let is_quiet = self.json || sarif.is_some_and(output::is_stdout);
        self.check_in_order(&project, |verdict| {
            // A header's fault is told once, however many files include it.
            let new: Vec<_> = verdict
                .problems
                .iter()
                .filter(|it| seen.insert(it.identity(&verdict.path)))
                .collect();
            if !self.json {
                new.iter().for_each(|problem| problem.report());
            }
            problems.extend(
                new.into_iter()
                    .map(|problem| (verdict.path.clone(), problem.clone())),
            );
            if !is_quiet {
                verdict.report()?;
            }
            verdicts.push(verdict);
            Ok(())
        })?;

        if self.json {
            print(format_args!(
                "{:#}",
                verdicts.iter().map(Verdict::to_json).collect::<Value>()
            ))?;
        }
        if let Some(path) = sarif {
            output::write_text(path, &format!("{:#}\n", sarif::log(&problems)))?;
        }
        if verdicts.is_empty() {
            bail!(
                "found no kernel and no job in {}",
                names::list(self.paths.iter().map(|it| it.display()))
            );
        } else if !self.json
            && project
                .files
                .iter()
                .enumerate()
                .any(|(at, file)| at > 0 || !file.is_named)
        {
            report::say(format_args!(
                "{} in {:.1} s",
                summary(&verdicts, &problems),
                start.elapsed().as_secs_f64()
            ));
        }
        Ok(ExitCode::from(u8::from(!verdicts.iter().all(Verdict::passes))))
    }

    /// Checks the files on all cores, and hands on each verdict as soon as those before it are in.
    fn check_in_order(&self, project: &Project, mut take: impl FnMut(Verdict) -> Result<()>) -> Result<()> {
        let progress = Progress::new();
        let (sender, receiver) = mpsc::channel();
        let headers = project.header_folders();
        std::thread::scope(|scope| {
            scope.spawn(|| {
                let files = project.files.iter().enumerate().par_bridge();
                files.try_for_each_with(sender, |sender, (index, file)| {
                    sender.send((index, self.check(file, &headers, &progress))).ok()
                })
            });
            let (mut waiting, mut next) = (BTreeMap::new(), 0);
            for (index, verdict) in receiver {
                waiting.insert(index, verdict);
                while let Some(verdict) = waiting.remove(&next) {
                    progress.suspend(|| verdict?.map_or(Ok(()), &mut take))?;
                    next += 1;
                }
                progress.count_files(next + waiting.len(), project.files.len());
            }
            Ok(())
        })
    }

    /// None for a file that was found in a folder, and turns out to have only other stages.
    fn check(&self, file: &File, headers: &[PathBuf], progress: &Progress) -> Result<Option<Verdict>> {
        let (path, mut source) = (&file.path, self.source.clone());
        let is_found_metal = !file.is_named && has_extension(path, "metal");
        if is_found_metal {
            source.include.extend_from_slice(headers);
        }
        let (compiled, variants) = match file.is_job() {
            true => (Compiled::job(path, &source), 0),
            false => keywords::compile(path, &source, self.keywords, progress),
        };
        let may_have_kernel =
            || project::read(path).is_none_or(|text| text.to_lowercase().contains("kernel"));
        if is_found_metal && (compiled.is_empty || (compiled.kernels.is_empty() && !may_have_kernel())) {
            return Ok(None);
        }
        let describe = |kernel: &warpweft::ShaderKernel| {
            let description = if self.json {
                list::to_json(kernel)?
            } else {
                Value::Null
            };
            Ok((kernel.name().to_owned(), description))
        };
        Ok(Some(Verdict {
            path: path.clone(),
            is_job: file.is_job(),
            kernels: compiled.kernels.iter().map(describe).collect::<Result<_>>()?,
            variants,
            problems: compiled.problems,
        }))
    }
}

/// A job that is a step of another is checked there, where it has all that it needs.
fn leave_out_steps(files: &mut Vec<File>) {
    let jobs = files
        .iter()
        .filter(|file| file.is_job())
        .filter_map(|file| job::file::read(&file.path, &[]).ok());
    let steps: HashSet<_> = jobs
        .flat_map(|job| job.job_files.into_iter().skip(1))
        .map(|it| FileId::of(&it))
        .collect();
    files.retain(|file| file.is_named || !steps.contains(&FileId::of(&file.path)));
}

impl Verdict {
    fn passes(&self) -> bool {
        !self.problems.iter().any(|problem| problem.is_error)
    }

    fn report(&self) -> Result<()> {
        let path = self.path.display();
        if !self.passes() {
            report::say(format_args!("{path}: failed"));
            return Ok(());
        }
        let names: Vec<_> = self.kernels.iter().map(|(name, _)| name.as_str()).collect();
        match self.variants {
            ..=1 => print(format_args!("{path}: ok ({})", names.join(", "))),
            variants => print(format_args!(
                "{path}: ok ({}) in {variants} variants",
                names.join(", ")
            )),
        }
    }

    fn to_json(&self) -> Value {
        json!({
            "file": self.path.to_string_lossy(),
            "ok": self.passes(),
            "kernels": self.kernels.iter().map(|(_, description)| description.clone()).collect::<Value>(),
            "diagnostics": self.problems.iter().map(Problem::to_json).collect::<Value>(),
        })
    }
}

fn summary(verdicts: &[Verdict], problems: &[(PathBuf, Problem)]) -> String {
    let shaders: Vec<_> = verdicts.iter().filter(|verdict| !verdict.is_job).collect();
    let failed = verdicts.iter().filter(|verdict| !verdict.passes()).count();
    let errors = problems.iter().filter(|(_, problem)| problem.is_error).count();
    format!(
        "checked {} ({}, {}) and {}: {} passed, {failed} failed, with {} and {}",
        count(shaders.len(), "shader"),
        count(shaders.iter().map(|shader| shader.kernels.len()).sum(), "kernel"),
        count(shaders.iter().map(|shader| shader.variants).sum(), "variant"),
        count(verdicts.len() - shaders.len(), "job"),
        verdicts.len() - failed,
        count(errors, "error"),
        count(problems.len() - errors, "warning"),
    )
}

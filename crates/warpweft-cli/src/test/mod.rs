//! `warpweft test`.

mod comparison;
mod difference;
mod junit;
mod pairing;
mod rule;
mod samples;
mod update;
mod verdict;

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use warpweft::Device;

use self::difference::Differences;
use self::update::Updater;
use self::verdict::Judge;
use crate::commands::print;
use crate::data::{names, output};
use crate::device::DeviceFlags;
use crate::job::{self, Findings, Job, Session};
use crate::project::{File, Project};
use crate::report::{self, count};
use crate::source::SourceOptions;

const EXAMPLES: &str = "A test is a job in which a resource has `expect = \"FILE\"`.

Examples:
  warpweft test Tests --update
  warpweft test Tests --device checked,cpu --junit report.xml";

const DEVICE_HELP: &str =
    "The devices to run each test on, such as checked,cpu,vulkan; or all [default: checked]";

#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES, mut_arg("device", |device| device.help(DEVICE_HELP)))]
pub struct Test {
    /// .toml jobs, or folders to search for them
    #[arg(value_name = "PATH", default_value = ".")]
    paths: Vec<PathBuf>,
    /// Write the expected files that are missing or differ, from the first device's results
    #[arg(long)]
    update: bool,
    /// Write a report as JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// The folder for pictures of how textures differ
    #[arg(long, value_name = "DIR", default_value = "warpweft-differences")]
    differences: PathBuf,
    /// What a finding of the checked device does
    #[arg(long, value_name = "LEVEL", default_value = "error")]
    findings: Findings,
    /// A folder to search for includes
    #[arg(short = 'I', value_name = "DIR")]
    include: Vec<PathBuf>,
    /// A macro, or a Unity keyword
    #[arg(short = 'D', value_name = "NAME[=VALUE]")]
    define: Vec<String>,
    #[command(flatten)]
    devices: DeviceFlags,
}

/// One job on one device.
struct Case {
    path: PathBuf,
    device: String,
    time: Duration,
    outcome: Outcome,
}

enum Outcome {
    /// With the files that were written.
    Passed(Vec<PathBuf>),
    /// The job ran, and its results are not as expected.
    Failed(String),
    /// The job could not be read, compiled or run.
    Error(String),
}

impl Test {
    pub fn execute(self) -> Result<ExitCode> {
        let start = Instant::now();
        self.junit
            .iter()
            .try_for_each(|path| output::check_report(path, &["xml"]))?;
        let jobs = self.read_jobs()?;
        let devices = self.devices.open_each("checked")?;
        let readable = jobs.iter().filter_map(|(_, job)| job.as_ref().ok());
        let mut judge = Judge {
            updater: self.update.then(|| Updater::new(readable)),
            differences: Differences::new(&self.differences),
        };

        let mut cases = Vec::new();
        let is_test = |job: &Result<Job>| job.as_ref().map_or(true, |job| !job.expectations.is_empty());
        for (path, job) in jobs.iter().filter(|(_, job)| is_test(job)) {
            for (index, device) in devices.iter().enumerate() {
                let start = Instant::now();
                let outcome = match job {
                    Ok(job) => self.run(job, device, &mut judge, index == 0),
                    Err(fault) => Outcome::Error(report::describe(fault)),
                };
                let case = Case {
                    path: path.clone(),
                    device: device.info().id(),
                    time: start.elapsed(),
                    outcome,
                };
                self.say(case.describe())?;
                cases.push(case);
            }
        }

        if let Some(path) = &self.junit {
            output::write_file(path, |file| junit::write(file, &cases))?;
        }
        if cases.is_empty() {
            let paths = names::list(self.paths.iter().map(|path| path.display()));
            bail!("found no test in {paths}: a test is a job in which a resource has `expect`");
        }
        let failed = cases
            .iter()
            .filter(|case| !matches!(case.outcome, Outcome::Passed(_)))
            .count();
        let (tests, passed, seconds) = (
            count(cases.len(), "test"),
            cases.len() - failed,
            start.elapsed().as_secs_f64(),
        );
        self.say(format!(
            "\n{tests}: {passed} passed, {failed} failed, in {seconds:.1} s"
        ))?;
        crate::printing::outcome()?;
        Ok(ExitCode::from(u8::from(failed > 0)))
    }

    fn read_jobs(&self) -> Result<Vec<(PathBuf, Result<Job>)>> {
        let source = SourceOptions {
            include: self.include.clone(),
            define: self.define.clone(),
            ..SourceOptions::default()
        };
        let read = |file: &File| {
            if !file.is_job() {
                std::fs::metadata(&file.path)
                    .with_context(|| format!("cannot read {}", file.path.display()))?;
                bail!("{} is not a job: a test is a .toml file", file.path.display());
            }
            let mut job = job::file::read(&file.path, &[])?;
            job.add_source_options(&source);
            job.skip_outputs();
            Ok(job)
        };
        let files = Project::find(&self.paths)?
            .files
            .into_iter()
            .filter(|file| file.is_job() || file.is_named);
        Ok(files.map(|file| (file.path.clone(), read(&file))).collect())
    }

    fn run(&self, job: &Job, device: &Device, judge: &mut Judge, is_first: bool) -> Outcome {
        let mut run = || {
            let mut session = Session::new(job.clone(), device, self.findings)?;
            if is_first {
                session.report_warnings();
            }
            let steps = [&job.setup[..], &job.steps].concat();
            session.run_whole(&steps)?;
            device.wait()?;
            judge.judge(&session, is_first)
        };
        run().unwrap_or_else(|error| {
            // What is still queued must not fail the next test.
            device.wait().ok();
            Outcome::Error(report::describe(&error))
        })
    }

    /// Standard output may be taken by the report.
    fn say(&self, text: String) -> Result<()> {
        if self.junit.as_deref().is_some_and(output::is_stdout) {
            report::say(text);
            return Ok(());
        }
        print(text)
    }
}

impl Case {
    fn describe(&self) -> String {
        let (word, details) = match &self.outcome {
            Outcome::Passed(written) if written.is_empty() => ("ok", String::new()),
            Outcome::Passed(written) => (
                "updated",
                written
                    .iter()
                    .map(|it| format!("wrote {}\n", it.display()))
                    .collect(),
            ),
            Outcome::Failed(details) | Outcome::Error(details) => ("FAILED", details.clone()),
        };
        let details: String = details.lines().map(|line| format!("\n    {line}")).collect();
        format!("{word:8}{} on {}{details}", self.path.display(), self.device)
    }
}

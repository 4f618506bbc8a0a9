//! The files that a job writes at its end.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};

use super::Session;
use super::coverage::Suspect;
use super::syntax::Named;
use crate::data::output;
use crate::report;

/// A job's outputs, checked before it runs.
pub struct Outputs {
    suspects: Vec<Suspect>,
}

impl Outputs {
    pub fn check(session: &Session) -> Result<Self> {
        let (outputs, mut suspects) = (&session.job.outputs, Vec::new());
        for (position, Named { name, value: path }) in outputs.iter().enumerate() {
            session
                .resource(name)?
                .file_format(path)
                .with_context(|| format!("`{name}`"))?;
            if !output::is_stdout(path) {
                output::check_destination(path)?;
                if let Some(other) = outputs[..position].iter().find(|other| other.value == *path) {
                    bail!(
                        "both `{}` and `{name}` would be written to {}",
                        other.name,
                        path.display()
                    );
                }
            }
            if outputs[..position].iter().all(|other| other.name != *name) {
                suspects.extend(Suspect::of(session, name)?);
            }
        }
        Ok(Self { suspects })
    }

    /// Writes every file, and only then puts them all in place. Returns the time spent downloading.
    pub fn write(self, session: &Session) -> Result<Duration> {
        for suspect in self.suspects {
            suspect.warning(session)?.into_iter().for_each(report::warn);
        }
        let outputs = &session.job.outputs;
        let needs_titles = outputs
            .iter()
            .filter(|output| output::is_stdout(&output.value))
            .count()
            > 1;
        // Printing comes last, since a reader that stops early ends the command.
        let (printed, saved): (Vec<_>, Vec<_>) = outputs
            .iter()
            .partition(|output| output::is_stdout(&output.value));
        let mut download_time = Duration::ZERO;
        let mut stage = |Named { name, value: path }: &Named<std::path::PathBuf>| {
            let (resource, start) = (session.resource(name)?, Instant::now());
            let (download, format) = (resource.download(name)?, resource.file_format(path)?);
            download_time += start.elapsed();
            output::stage(path, |output| {
                if needs_titles && output::is_stdout(path) {
                    writeln!(output, "# {name}")?;
                }
                download.write(output, format, session.job.files)
            })
        };
        let staged = saved.into_iter().map(&mut stage).collect::<Result<Vec<_>>>()?;
        staged.into_iter().try_for_each(output::Staged::commit)?;
        printed
            .into_iter()
            .try_for_each(|output| stage(output)?.commit())?;
        Ok(download_time)
    }
}

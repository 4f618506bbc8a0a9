//! Holds what a job has left in its resources against what it expects.

use std::path::PathBuf;

use anyhow::{Context, Result, bail};

use super::Outcome;
use super::comparison::{self, Mismatch};
use super::difference::Differences;
use super::samples::Pair;
use super::update::{Replacement, Updater};
use crate::data::{FileOptions, Inputs};
use crate::job::{Expectation, Expected, Resource, Session, series};

pub struct Judge {
    pub updater: Option<Updater>,
    pub differences: Differences,
}

/// A resource, or one of its levels or layers, and what it is to equal.
pub struct Subject<'a> {
    pub expectation: &'a Expectation,
    pub resource: Resource,
    pub expected: Expected,
    options: FileOptions,
}

impl<'a> Subject<'a> {
    fn all(session: &Session, expectation: &'a Expectation) -> Result<Vec<Self>> {
        let resource = session.resource(&expectation.name)?;
        let mut options = session.job.files;
        // A header that is taken for data makes a row too many, so this guess can pass no test.
        options.numbered_header.get_or_insert(false);
        let subject = |resource, expected| Self {
            expectation,
            resource,
            expected,
            options,
        };
        let Expected::File(file) = &expectation.expected else {
            return Ok(vec![subject(resource.clone(), expectation.expected.clone())]);
        };
        let files = resource.files(&file.path)?;
        let mut existing = series::existing(std::slice::from_ref(&file.path))
            .concat()
            .into_iter();
        if let Some(extra) = existing.find(|path| path.exists() && files.iter().all(|(own, _)| own != path)) {
            bail!("it has no level or layer for {}", extra.display());
        }
        let of_file =
            |(path, piece): (PathBuf, _)| Ok(subject(resource.part(piece)?, Expected::File(file.at(&path))));
        files.into_iter().map(of_file).collect()
    }

    pub fn inputs(&self) -> Inputs {
        Inputs::new(self.options)
    }

    /// The two sides, and how they differ.
    pub fn compare(&self, inputs: &mut Inputs) -> Result<(Pair, Option<Mismatch>)> {
        let pair = Pair::read(self, inputs)?;
        let mismatch = comparison::compare(&pair, self.expectation.tolerance)?;
        Ok((pair, mismatch))
    }
}

impl Judge {
    /// Files are updated only from the first device's results, and only if all of the job's can be.
    pub fn judge(&mut self, session: &Session, is_first: bool) -> Result<Outcome> {
        let (mut failures, mut replacements) = (Vec::new(), Vec::new());
        for expectation @ Expectation { name, origin, .. } in &session.job.expectations {
            let subjects = Subject::all(session, expectation).with_context(|| format!("`{name}`"));
            for subject in origin.explain(subjects)? {
                let verdict = match self.updater.as_mut().filter(|_| is_first) {
                    Some(updater) if matches!(subject.expected, Expected::File(_)) => {
                        let replacement = updater.replacement(&subject, session, &replacements);
                        replacement
                            .map(|it| replacements.extend(it))
                            .with_context(|| format!("`{name}`"))
                    }
                    _ => self.require_match(&subject, session),
                };
                failures.extend(
                    origin
                        .explain(verdict)
                        .err()
                        .map(|failure| format!("{failure:#}")),
                );
            }
        }
        if !failures.is_empty() {
            return Ok(Outcome::Failed(failures.join("\n")));
        }
        Replacement::commit(replacements).map(Outcome::Passed)
    }

    fn require_match(&mut self, subject: &Subject, session: &Session) -> Result<()> {
        let name = &subject.expectation.name;
        let source = match &subject.expected {
            Expected::File(file) if !file.path.exists() => {
                bail!(
                    "`{name}`: there is no file {}: `--update` writes it",
                    file.path.display()
                )
            }
            Expected::File(file) => file.path.display().to_string(),
            Expected::Values(_) => "what is expected".to_owned(),
        };
        let (pair, mismatch) = subject
            .compare(&mut subject.inputs())
            .with_context(|| format!("`{name}`"))?;
        let Some(mismatch) = mismatch else { return Ok(()) };
        let picture = match self.differences.draw(session, name, &pair, &mismatch) {
            Ok(Some(place)) => format!("\n  see:   {place}"),
            Ok(None) => String::new(),
            Err(fault) => format!("\n  {fault:#}"),
        };
        bail!("`{name}` differs from {source}: {}{picture}", mismatch.text)
    }
}

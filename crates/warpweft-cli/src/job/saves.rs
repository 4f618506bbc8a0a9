//! The files that a job writes between its steps.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;

use super::file::JobText;
use super::formula::Formula;
use super::scope::{Dependencies, ScopeId};
use super::{Job, series};

/// A resource that is written after each repetition of a step.
#[derive(Clone, Debug)]
pub struct Save {
    pub name: String,
    /// A path, with formulas in braces.
    pub template: String,
    pub source: Arc<JobText>,
}

impl Save {
    /// The path, with a number for each formula. `{level}` and `{layer}` stay, unless the job has those names.
    pub fn path(
        &self,
        job: &Job,
        scope: ScopeId,
        mut number_of: impl FnMut(Formula) -> Result<u64>,
    ) -> Result<PathBuf> {
        let path = series::fill(&self.template, |field| {
            let formula = field.parse()?;
            let is_piece = [series::LEVEL, series::LAYER].contains(&field);
            match is_piece && Dependencies::of(job, &formula, scope).is_err() {
                true => Ok(None),
                false => number_of(formula).map(Some),
            }
        })?;
        Ok(self.source.resolve(path.as_ref()))
    }
}

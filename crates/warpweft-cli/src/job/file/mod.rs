//! Job files: TOML that describes several kernels over shared resources.

mod reader;
mod schema;
mod steps;
mod text;
mod values;

use std::path::Path;

use anyhow::Result;

use self::reader::Reader;
pub use self::text::{JobText, Position};
use super::Job;
use super::scope::Scopes;
use crate::data::FileOptions;

/// Reads a job file. The paths in it are relative to its folder. `given` names the resources that flags add.
pub fn read(path: &Path, given: &[&str]) -> Result<Job> {
    let (source, file) = JobText::read(path)?;
    let mut job = Job {
        show: file.show.clone(),
        files: file_options(&file),
        ..Job::default()
    };
    let names = file
        .resources
        .keys()
        .map(String::as_str)
        .chain(given.iter().copied());
    let mut reader = Reader {
        source: &source,
        file: &file,
        scope: Scopes::TOP,
        resources: names.map(str::to_owned).collect(),
        private: Default::default(),
        callers: Vec::new(),
        job: &mut job,
    };
    (job.setup, job.steps) = reader.read()?;
    Ok(job)
}

fn file_options(file: &schema::JobFile) -> FileOptions {
    FileOptions {
        flip_y: file.flip_y,
        decimal: file.decimal,
        numbered_header: file.numbered_header,
        hash_labels: file.hash_labels,
        skip_blank_rows: file.skip_blank_rows,
        png16: file.png16,
    }
}

//! `--update`: writes expected files, and loses nothing but the numbers that they held.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail};

use super::verdict::Subject;
use crate::data::output::{self, FileId};
use crate::data::{self, FileFormat, Inputs, interrupt, text};
use crate::job::{Download, Expected, Job, Resource, Session};

pub struct Updater {
    /// The data that any of the jobs reads.
    inputs: HashSet<FileId>,
    /// The files that a test of this run has agreed with.
    settled: HashSet<FileId>,
}

/// The new contents of an expected file.
pub struct Replacement {
    path: PathBuf,
    bytes: Vec<u8>,
}

impl Updater {
    pub fn new<'a>(jobs: impl Iterator<Item = &'a Job>) -> Self {
        Self {
            inputs: jobs
                .flat_map(Job::input_paths)
                .map(|path| FileId::of(&path))
                .collect(),
            settled: HashSet::new(),
        }
    }

    /// None if the file is right already, or will be once the `pending` ones are written.
    pub fn replacement(
        &mut self,
        subject: &Subject,
        session: &Session,
        pending: &[Replacement],
    ) -> Result<Option<Replacement>> {
        let Expected::File(file) = &subject.expected else {
            return Ok(None);
        };
        let (path, id, mut inputs) = (&file.path, FileId::of(&file.path), subject.inputs());
        let old = match pending.iter().find(|it| FileId::of(&it.path) == id) {
            Some(earlier) => earlier.bytes.clone(),
            None if path.exists() => {
                std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))?
            }
            None => Vec::new(),
        };
        let is_new = self.settled.insert(id.clone());
        let mut has_same_size = false;
        if !old.is_empty() {
            inputs.substitute(old.clone());
            let (pair, mismatch) = subject.compare(&mut inputs).map_err(|fault| {
                anyhow!("{fault:#}\n  help: a file that cannot be compared is not replaced; delete it, if it is outdated")
            })?;
            let Some(mismatch) = mismatch else { return Ok(None) };
            if !is_new {
                bail!(
                    "another test expects {} too, and has other results: {}",
                    path.display(),
                    mismatch.text
                );
            }
            has_same_size = pair.actual.len() == pair.expected.len();
        }
        let replace = || {
            if self.inputs.contains(&id) {
                bail!("a job reads it as an input");
            }
            let bytes = encode(subject, path, &old, has_same_size, &inputs)?;
            check_round_trip(subject, &bytes)?;
            if path.exists() {
                output::check_destination(path, &session.sources())?;
            }
            Ok(Some(Replacement {
                path: path.clone(),
                bytes,
            }))
        };
        replace().with_context(|| format!("cannot update {}", path.display()))
    }
}

/// `inputs` has read the `old` file, if there is one.
fn encode(
    subject: &Subject,
    path: &Path,
    old: &[u8],
    has_same_size: bool,
    inputs: &Inputs,
) -> Result<Vec<u8>> {
    let mut new = Vec::new();
    if has_same_size
        && !subject.expectation.tolerance.any_order
        && data::can_update(path)
        && let Download::Elements(elements) = subject.resource.download()?
    {
        data::update_table(
            &mut new,
            path,
            &subject.expectation.name,
            elements,
            inputs.options,
        )?;
        return Ok(new);
    }
    let mut resource = subject.resource.clone();
    // An array that gives untyped bytes their type keeps it.
    if let (Resource::Buffer { buffer, element, .. }, Some(item)) = (&mut resource, &inputs.raw_item)
        && buffer.len().is_multiple_of(item.size)
    {
        *element = item.clone();
    }
    resource.write(&mut new, path, inputs)?;
    let is_table = matches!(FileFormat::of(path)?, FileFormat::Table(_));
    let words = (is_table && !remarks(old).is_subset(&remarks(&new))).then_some("its header or comments");
    if let Some(rest) = inputs.left_out_of(&FileId::of(path)).or(words) {
        bail!("that would lose {rest}: delete the file, or name another");
    }
    Ok(new)
}

/// The lines of a table that hold more than numbers.
fn remarks(table: &[u8]) -> HashSet<String> {
    let is_remark = |line: &&str| {
        let mut words = line.split([',', ';', '|', '"', ' ', '\t']);
        words.any(|word| !word.is_empty() && data::number::parse(word).is_none())
    };
    let table = text::decode(table.to_vec());
    let lines = text::content(&table).lines().filter(is_remark);
    lines.map(|line| line.split_whitespace().collect()).collect()
}

/// A test must pass with the file that it has just written.
fn check_round_trip(subject: &Subject, bytes: &[u8]) -> Result<()> {
    let mut inputs = subject.inputs();
    inputs.substitute(bytes.to_vec());
    let (pair, mismatch) = subject.compare(&mut inputs)?;
    let Some(mismatch) = mismatch else { return Ok(()) };
    let help = match pair.sizes {
        Some(_) => "\n  help: a .png holds 0 to 1 and a .jpg is lossy; .npy and .exr hold any float",
        None => "",
    };
    bail!("the test would still fail: {}{help}", mismatch.text)
}

impl Replacement {
    /// Writes every file, and only then puts them all in place.
    pub fn commit(all: Vec<Self>) -> Result<Vec<PathBuf>> {
        let stage = |Self { path, bytes }: &Self| {
            let folder = path.parent().unwrap_or(path);
            std::fs::create_dir_all(folder).with_context(|| format!("cannot make {}", folder.display()))?;
            output::stage(path, |file| Ok(file.write_all(bytes)?))
        };
        if !all.is_empty() {
            interrupt::held_back(|| {
                let complete = all.iter().map(stage).collect::<Result<Vec<_>>>()?;
                complete.into_iter().try_for_each(output::Staged::commit)
            })?;
        }
        Ok(all.into_iter().map(|replacement| replacement.path).collect())
    }
}

//! The files that a job writes, at its end and between its steps.

use std::collections::{HashMap, HashSet};
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

use super::coverage::Suspect;
use super::download::Download;
use super::series::Piece;
use super::syntax::Named;
use super::values::Values;
use super::{Contents, Session, Step};
use crate::data::output::{self, FileId};
use crate::data::{self, interrupt};
use crate::report;

/// A job's outputs, checked before it runs.
pub struct Outputs {
    outputs: Vec<Output>,
    suspects: Vec<Suspect>,
}

struct Output {
    name: String,
    path: PathBuf,
    piece: Option<Piece>,
    /// Whether it is the table that the resource came from, of which only the resource's cells change.
    is_update: bool,
}

impl Outputs {
    pub fn check(session: &Session) -> Result<Self> {
        let (mut outputs, mut suspects) = (Vec::new(), Vec::new());
        let (sources, mut names) = (session.sources(), HashSet::new());
        for Named { name, value: path } in &session.job.outputs {
            outputs.extend(Output::check(session, name, path, &sources)?);
            if names.insert(name) && session.job.position(name).is_some() {
                suspects.extend(Suspect::of(session, name)?);
            }
        }
        check_distinct(&outputs)?;
        for step in session.job.all_steps() {
            // A path that has a formula may name a folder that is not there for 0.
            let fixed = step.saves.iter().filter(|save| {
                !Path::new(&save.template)
                    .parent()
                    .is_some_and(|it| it.to_string_lossy().contains('{'))
            });
            for save in fixed {
                let path = save.path(&session.job, step.scope, |_| Ok(0));
                step.origin.explain(
                    path.and_then(|path| Output::check(session, &save.name, &path, &session.reads())),
                )?;
            }
        }
        Ok(Self { outputs, suspects })
    }

    /// What a step saves now.
    pub(super) fn of_step(session: &Session, step: &Step, values: &Values) -> Result<Self> {
        let (reads, mut outputs) = (session.reads(), Vec::new());
        for save in &step.saves {
            let path = save.path(&session.job, step.scope, |formula| {
                values.count(&formula, step.scope)
            })?;
            outputs.extend(Output::check(session, &save.name, &path, &reads)?);
        }
        check_distinct(&outputs)?;
        Ok(Self {
            outputs,
            suspects: Vec::new(),
        })
    }

    /// Writes every file, and only then puts them all in place.
    pub fn write(self, session: &Session) -> Result<()> {
        for suspect in self.suspects {
            suspect.warning(session)?.into_iter().for_each(report::warn);
        }
        let is_printed = |output: &Output| output::is_stdout(&output.path);
        let needs_titles = self.outputs.iter().filter(|output| is_printed(output)).count() > 1;
        let fill = |output: &Output, file: &mut dyn Write| {
            if needs_titles && is_printed(output) {
                writeln!(file, "# {}", warpweft::printable(&output.name))?;
            }
            output.write(session, file)
        };

        // Streams come last, since a reader may stop or never come. One that fails spares the others.
        let (streams, files): (Vec<_>, Vec<_>) = self
            .outputs
            .iter()
            .partition(|output| output::is_stream(&output.path));
        let staged = files
            .into_iter()
            .map(|output| output::stage(&output.path, |file| fill(output, file)));
        interrupt::held_back(|| {
            let complete = staged.collect::<Result<Vec<_>>>()?;
            complete.into_iter().try_for_each(output::Staged::commit)
        })?;
        let mut outcome = Ok(());
        for output in streams {
            outcome = outcome.and(output::write_file(&output.path, |stream| fill(output, stream)));
        }
        outcome
    }
}

/// Several may be printed, unless standard output is also the file of another.
fn check_distinct(outputs: &[Output]) -> Result<()> {
    let mut writers = HashMap::new();
    for own in outputs {
        if let Some(other) = writers.insert(FileId::of(&own.path), own)
            && let Some(file) = [&own.path, &other.path]
                .into_iter()
                .find(|path| !output::is_stdout(path))
        {
            bail!(
                "both `{}` and `{}` would be written to {}",
                other.name,
                own.name,
                file.display()
            );
        }
    }
    Ok(())
}

impl Output {
    /// One for each file that the path stands for.
    fn check(session: &Session, name: &str, path: &Path, sources: &[PathBuf]) -> Result<Vec<Self>> {
        let files = session
            .resource(name)?
            .files(path)
            .with_context(|| format!("`{name}`"))?;
        files
            .into_iter()
            .map(|(path, piece)| Self::check_file(session, name, path, piece, sources))
            .collect()
    }

    fn check_file(
        session: &Session,
        name: &str,
        path: PathBuf,
        piece: Option<Piece>,
        sources: &[PathBuf],
    ) -> Result<Self> {
        let resource = session.resource(name)?;
        resource.file_format(&path).with_context(|| format!("`{name}`"))?;
        output::check_destination(&path, sources)?;

        let (id, is_file) = (FileId::of(&path), !output::is_stream(&path));
        let contents = session
            .job
            .position(name)
            .map(|index| &session.job.resources[index].contents);
        let is_update = is_file
            && resource.buffer().is_ok()
            && !resource.is_append()
            && matches!(contents, Some(Contents::File(input)) if FileId::of(&input.path) == id && data::can_update(&path));
        if let Some(rest) = session.inputs.left_out_of(&id).filter(|_| is_file && !is_update) {
            bail!(
                "writing `{name}` to {} would lose {rest}, which the file also holds: name another file",
                path.display()
            );
        }
        Ok(Self {
            name: name.to_owned(),
            path,
            piece,
            is_update,
        })
    }

    fn write(&self, session: &Session, file: &mut dyn Write) -> Result<()> {
        let resource = session.resource(&self.name)?.part(self.piece)?;
        if self.is_update
            && let Download::Elements(elements) = resource.download()?
        {
            return data::update_table(file, &self.path, &self.name, elements, session.inputs.options);
        }
        resource.write(file, &self.path, &session.inputs)
    }
}

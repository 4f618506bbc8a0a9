//! Output files that appear whole or not at all.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use tempfile::NamedTempFile;

/// A finished file under a temporary name. Dropping it leaves the destination as it was.
#[must_use]
pub struct Staged(Option<(NamedTempFile, PathBuf)>);

impl Staged {
    /// Puts the file in its place.
    pub fn commit(self) -> Result<()> {
        if let Some((file, path)) = self.0 {
            file.persist(&path)
                .map_err(|failure| failure.error)
                .with_context(|| cannot_write(&path))?;
        }
        Ok(())
    }
}

/// Whether `path` stands for standard output.
pub fn is_stdout(path: &Path) -> bool {
    path == Path::new("-")
}

/// Fails early if nothing can be written at `path`, so that a long run is not wasted.
pub fn check_destination(path: &Path) -> Result<()> {
    if path.is_dir() {
        bail!("{}: it is a folder", cannot_write(path));
    }
    if !folder_of(path).is_dir() {
        bail!(
            "{}: there is no folder {}",
            cannot_write(path),
            folder_of(path).display()
        );
    }
    Ok(())
}

/// Writes a file in one step.
pub fn write_file(path: &Path, write: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
    stage(path, write)?.commit()
}

/// Writes beside `path`. Standard output, a pipe or a device cannot be replaced, and is written at once.
pub fn stage(path: &Path, write: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<Staged> {
    let fill = |output: &mut dyn Write| {
        let mut output = BufWriter::new(output);
        write(&mut output)?;
        Ok(output.flush()?)
    };
    let staged = match fs::metadata(path) {
        _ if is_stdout(path) => fill(&mut io::stdout().lock()).map(|()| None),
        Ok(existing) if !existing.is_file() => File::create(path)
            .map_err(Into::into)
            .and_then(|mut file| fill(&mut file))
            .map(|()| None),
        existing => stage_beside(path, existing.ok(), fill).map(Some),
    };
    staged.map(Staged).with_context(|| cannot_write(path))
}

fn stage_beside(
    path: &Path,
    existing: Option<fs::Metadata>,
    fill: impl FnOnce(&mut dyn Write) -> Result<()>,
) -> Result<(NamedTempFile, PathBuf)> {
    // Replace what a link points to, not the link.
    let path = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
    // Made like any other file, so that the user's umask sets its permissions.
    let mut file = tempfile::Builder::new()
        .prefix(".warpweft-")
        .make_in(folder_of(&path), |path| File::create_new(path))?;
    #[cfg(unix)]
    super::interrupt::remove_on_signal(file.path());
    if let Some(existing) = existing {
        file.as_file().set_permissions(existing.permissions())?;
    }
    fill(file.as_file_mut())?;
    file.as_file().sync_all()?;
    Ok((file, path))
}

fn folder_of(path: &Path) -> &Path {
    path.parent()
        .filter(|folder| !folder.as_os_str().is_empty())
        .unwrap_or(Path::new("."))
}

fn cannot_write(path: &Path) -> String {
    format!(
        "cannot write {}",
        if is_stdout(path) {
            "to standard output".into()
        } else {
            path.to_string_lossy()
        }
    )
}

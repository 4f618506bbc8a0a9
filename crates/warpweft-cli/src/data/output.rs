//! Output files that appear whole or not at all, and the streams that cannot.

use std::fs::{self, File};
use std::io::{self, BufWriter, IsTerminal, Write};
use std::path::{Component, Path, PathBuf, Prefix};

use anyhow::{Context, Result, bail};
use atomic_write_file::AtomicWriteFile;

use super::interrupt::{self, Interruptible};
use crate::source::has_extension;

/// Names of files that are open already. Replacing one would cut off whoever holds it.
const DESCRIPTORS: [&str; 4] = ["/dev/stdout", "/dev/stderr", "/dev/fd", "/proc/self/fd"];

/// The longest chain of links that is followed.
const MAX_LINKS: usize = 40;

/// Whether `path` stands for standard output.
pub fn is_stdout(path: &Path) -> bool {
    path == Path::new("-")
}

/// Whether `path` is standard output, a pipe or a device, which is written to and never replaced.
pub fn is_stream(path: &Path) -> bool {
    is_stdout(path)
        || DESCRIPTORS.iter().any(|folder| path.starts_with(folder))
        || fs::metadata(path).is_ok_and(|file| !file.is_file())
        || is_windows_device(path)
}

/// `NUL`, `CON` and named pipes, which have no metadata.
fn is_windows_device(path: &Path) -> bool {
    let whole = std::path::absolute(path).unwrap_or_default();
    let Some(Component::Prefix(prefix)) = whole.components().next() else {
        return false;
    };
    // A drive may be spelt as a device too.
    matches!(prefix.kind(), Prefix::DeviceNS(name) if !name.as_encoded_bytes().ends_with(b":"))
}

/// What all the spellings of a file's path have in common. The file need not exist.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct FileId(PathBuf);

impl FileId {
    pub fn of(path: &Path) -> Self {
        let path = resolve(if is_stdout(path) {
            Path::new("/dev/stdout")
        } else {
            path
        });
        match cfg!(any(windows, target_os = "macos")) {
            true => Self(path.to_string_lossy().to_lowercase().into()),
            false => Self(path),
        }
    }
}

/// Where a path leads, even through a link to a file that is still to be made.
fn resolve(path: &Path) -> PathBuf {
    let follow = |link: &PathBuf| Some(folder_of(link).join(link.read_link().ok()?));
    let chain = std::iter::successors(Some(path.to_owned()), follow);
    let target = chain.take(MAX_LINKS).last().unwrap_or_default();
    match (folder_of(&target).canonicalize(), target.file_name()) {
        (Ok(folder), Some(name)) => folder.join(name),
        _ => target,
    }
}

/// Fails early if `path` cannot be written, or is one of the `sources` that the command reads.
pub fn check_destination(path: &Path, sources: &[PathBuf]) -> Result<()> {
    let check = || {
        if !is_stdout(path) && path.is_dir() {
            bail!("it is a folder");
        }
        if is_stream(path) {
            return Ok(());
        }
        if !folder_of(path).is_dir() {
            bail!("there is no folder {}", folder_of(path).display());
        }
        let id = FileId::of(path);
        if let Some(source) = sources.iter().find(|source| FileId::of(source) == id) {
            bail!("it would replace {}, which the command reads", source.display());
        }
        // Replacing a file asks only its folder, so the file is asked here.
        match fs::metadata(path) {
            Ok(file) if file.permissions().readonly() => bail!("it is read-only"),
            Ok(_) => drop(File::options().append(true).open(path)?),
            Err(error) if error.kind() == io::ErrorKind::NotFound => {}
            Err(error) => bail!(error),
        }
        Ok(AtomicWriteFile::open(resolve(path))?.discard()?)
    };
    check().with_context(|| cannot_write(path))
}

/// The same for a report. Its flag may have taken the next argument for its value, so only a report is replaced.
pub fn check_report(path: &Path, extensions: &[&str]) -> Result<()> {
    let is_report = extensions.iter().any(|extension| has_extension(path, extension));
    if !is_report && !is_stream(path) && fs::metadata(path).is_ok_and(|file| file.len() > 0) {
        bail!(
            "{}: it exists, and its name does not end in .{}",
            cannot_write(path),
            extensions[0]
        );
    }
    check_destination(path, &[])
}

/// Writes a file in one step, or a stream.
pub fn write_file(path: &Path, write: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
    if !is_stream(path) {
        return interrupt::held_back(|| stage(path, write)?.commit());
    }
    let written = if is_stdout(path) {
        // A reader such as `head` has all that it wants.
        fill(&mut io::stdout().lock(), write).or_else(|error| {
            if is_closed_pipe(&error) {
                Ok(())
            } else {
                Err(error)
            }
        })
    } else {
        let stream = File::options().append(true).open(path);
        stream
            .map_err(Into::into)
            .and_then(|mut stream| fill(&mut stream, write))
    };
    written.with_context(|| cannot_write(path))
}

/// Writes text as it is, except that a terminal gets no escape codes.
pub fn write_text(path: &Path, text: &str) -> Result<()> {
    let text = match is_stdout(path) && io::stdout().is_terminal() {
        true => warpweft::printable(text),
        false => text.into(),
    };
    write_file(path, |output| Ok(output.write_all(text.as_bytes())?))
}

/// A finished file that is not yet in its place. Dropping it leaves the destination as it was.
#[must_use]
pub struct Staged(AtomicWriteFile, PathBuf);

impl Staged {
    /// Puts the file in its place.
    pub fn commit(self) -> Result<()> {
        self.0.commit().with_context(|| cannot_write(&self.1))
    }
}

/// Writes what is to replace the file at `path`, or the one that a link there points to.
pub fn stage(path: &Path, write: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<Staged> {
    let stage = || {
        let mut file = AtomicWriteFile::open(resolve(path))?;
        fill(&mut Interruptible(&mut file), write)?;
        // A full disk must show before any output of the run is put in place.
        file.sync_all()?;
        anyhow::Ok(Staged(file, path.to_owned()))
    };
    stage().with_context(|| cannot_write(path))
}

fn fill(output: &mut dyn Write, write: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
    let mut output = BufWriter::new(output);
    write(&mut output)?;
    Ok(output.flush()?)
}

fn is_closed_pipe(error: &anyhow::Error) -> bool {
    let error = error.downcast_ref::<io::Error>();
    error.is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
}

fn folder_of(path: &Path) -> &Path {
    path.parent()
        .filter(|folder| !folder.as_os_str().is_empty())
        .unwrap_or(Path::new("."))
}

fn cannot_write(path: &Path) -> String {
    match is_stdout(path) {
        true => "cannot write to standard output".to_owned(),
        false => format!("cannot write {}", path.display()),
    }
}

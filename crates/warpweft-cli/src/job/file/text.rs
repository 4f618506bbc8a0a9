//! The text of a job file, and places in it.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, anyhow};
use toml::Spanned;

use super::schema;
use crate::data::{self, output};
use crate::job::Origin;

/// The newest version of the format. A file that names none is of version 1.
const VERSION: i64 = 1;

/// A job file as it was read.
#[derive(Debug)]
pub struct JobText {
    pub path: PathBuf,
    text: String,
}

/// A place in a file. An error in a job has one as its context.
#[derive(Clone, Debug)]
pub struct Position {
    pub path: PathBuf,
    pub line: usize,
    pub column: usize,
}

impl fmt::Display for Position {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}:{}", self.path.display(), self.line, self.column)
    }
}

impl JobText {
    fn load(path: &Path) -> Result<Self> {
        let bytes = std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
        let text = data::text::decode(bytes);
        Ok(Self {
            path: path.to_owned(),
            text: data::text::content(&text)
                .replace("\r\n", "\n")
                .replace('\r', "\n"),
        })
    }

    pub(super) fn read(path: &Path) -> Result<(Arc<Self>, schema::JobFile)> {
        let source = Self::load(path)?;
        let schema::Versioned { version } = source.deserialize()?;
        if let Some(version) = version.filter(|version| !(1..=VERSION).contains(version.get_ref())) {
            let fault = anyhow!("this warpweft reads jobs of version {VERSION}, not {version}");
            return Err(fault.context(source.position(version.span().start)));
        }
        let file = source.deserialize()?;
        Ok((Arc::new(source), file))
    }

    fn deserialize<T: serde::de::DeserializeOwned>(&self) -> Result<T> {
        toml::from_str(&self.text).map_err(|error| {
            let position = self.position(error.span().unwrap_or_default().start);
            let line = self.text.lines().nth(position.line - 1).unwrap_or_default();
            anyhow!("{}\n  | {line}", error.message()).context(position)
        })
    }

    pub(super) fn origin<T>(self: &Arc<Self>, item: &Spanned<T>) -> Origin {
        Origin(Some((self.clone(), item.span().start)))
    }

    /// It reads all the text before the byte, so it is only for errors.
    pub fn position(&self, byte: usize) -> Position {
        let before = self.text.get(..byte).unwrap_or_default();
        Position {
            path: self.path.clone(),
            line: before.matches('\n').count() + 1,
            column: before.chars().rev().take_while(|&c| c != '\n').count() + 1,
        }
    }

    /// A path in the file, as the command must name it.
    pub fn resolve(&self, path: &Path) -> PathBuf {
        match self.path.parent().filter(|_| !output::is_stdout(path)) {
            Some(folder) => folder.join(path),
            None => path.to_owned(),
        }
    }
}

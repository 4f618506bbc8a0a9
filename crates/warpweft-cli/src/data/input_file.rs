//! How flags and jobs name what is to be read.

use std::path::{Path, PathBuf};
use std::str::FromStr;

use anyhow::{Error, Result};
use warpweft::Format;

/// `PATH[:FORMAT]`: a file to read, and the format of the texture that it goes into.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct InputFile {
    pub path: PathBuf,
    pub format: Option<Format>,
}

impl InputFile {
    /// Another file that is read in the same way.
    pub fn at(&self, path: &Path) -> Self {
        Self {
            path: path.to_owned(),
            ..self.clone()
        }
    }
}

impl FromStr for InputFile {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        // A file's name needs an extension, so what has none is a format.
        let split = text.rsplit_once(':');
        Ok(
            match split.filter(|(path, format)| path.contains('.') && !format.contains(['.', '/', '\\'])) {
                Some((path, format)) => Self {
                    path: path.into(),
                    format: Some(format.parse()?),
                },
                None => Self {
                    path: text.into(),
                    format: None,
                },
            },
        )
    }
}

//! How flags and jobs name what is to be read.

use std::path::{Path, PathBuf};
use std::str::FromStr;

use anyhow::{Error, Result};
use warpweft::Format;

/// How the names of files that hold several things end, when one of those follows.
const CONTAINERS: [&str; 3] = [".npz:", ".obj:", ".ply:"];

const RAW: &str = "raw";

/// `PATH[:PART][:FORMAT|:raw]`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct InputFile {
    pub path: PathBuf,
    /// An array of an archive, or an attribute of a mesh.
    pub part: Option<String>,
    /// That of the texture which it goes into.
    pub format: Option<Format>,
    /// Whether an array gives its bytes, not its values.
    pub is_raw: bool,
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
        let lowercase = text.to_ascii_lowercase();
        let colon = CONTAINERS
            .iter()
            .filter_map(|end| Some(lowercase.find(end)? + end.len() - 1))
            .min();
        let (path, part, option) = match colon.map(|colon| (&text[..colon], &text[colon + 1..])) {
            Some((path, rest)) => match rest.rsplit_once(':') {
                Some((part, option)) => (path, part, option),
                None if rest == RAW || rest.parse::<Format>().is_ok() => (path, "", rest),
                None => (path, rest, ""),
            },
            // A file's name needs an extension, so what has none is an option.
            None => match text.rsplit_once(':') {
                Some((path, option)) if path.contains('.') && !option.contains(['.', '/', '\\']) => {
                    (path, "", option)
                }
                _ => (text, "", ""),
            },
        };
        Ok(Self {
            path: path.into(),
            part: (!part.is_empty()).then(|| part.to_owned()),
            format: (!["", RAW].contains(&option))
                .then(|| option.parse())
                .transpose()?,
            is_raw: option == RAW,
        })
    }
}

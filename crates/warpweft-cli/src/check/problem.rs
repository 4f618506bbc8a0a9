//! An error or a warning about a shader or a job.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use warpweft::Diagnostic;

use crate::data::output::FileId;
use crate::job::file::Position;
use crate::report;

#[derive(Clone)]
pub struct Problem {
    pub is_error: bool,
    pub message: String,
    pub position: Option<Position>,
    /// The macros under which it shows, if the default keywords hide it.
    keywords: Vec<String>,
    rendered: String,
}

/// What two reports of one problem have in common.
#[derive(PartialEq, Eq, Hash)]
pub struct Identity(String, FileId, Option<[usize; 2]>);

impl From<&Diagnostic> for Problem {
    fn from(diagnostic: &Diagnostic) -> Self {
        Self {
            is_error: diagnostic.is_error,
            message: diagnostic.message.clone(),
            position: diagnostic.place.as_ref().map(|place| Position {
                path: PathBuf::from(&place.file),
                line: place.line as usize,
                column: place.column as usize,
            }),
            keywords: Vec::new(),
            rendered: diagnostic.to_string(),
        }
    }
}

impl Problem {
    pub fn of(error: &anyhow::Error) -> Vec<Self> {
        if let Some(warpweft::Error::Compile(diagnostics)) = error.downcast_ref() {
            return diagnostics.iter().map(Self::from).collect();
        }
        let (position, text) = (error.downcast_ref::<Position>().cloned(), format!("{error:#}"));
        let prefix = position
            .as_ref()
            .map(|position| format!("{position}: "))
            .unwrap_or_default();
        vec![Self {
            is_error: true,
            message: text.strip_prefix(&prefix).unwrap_or(&text).to_owned(),
            position,
            keywords: Vec::new(),
            rendered: format!("error: {text}"),
        }]
    }

    pub fn into_warning(self) -> Self {
        Self {
            is_error: false,
            rendered: self.rendered.replacen("error", "warning", 1),
            ..self
        }
    }

    pub fn with_keywords(self, keywords: &[String]) -> Self {
        Self {
            keywords: keywords.to_vec(),
            ..self
        }
    }

    pub fn severity(&self) -> &'static str {
        if self.is_error { "error" } else { "warning" }
    }

    /// One that has no place of its own belongs to `file`.
    pub fn identity(&self, file: &Path) -> Identity {
        let position = self.position.as_ref();
        let file = FileId::of(position.map_or(file, |it| &it.path));
        Identity(
            self.message.clone(),
            file,
            position.map(|it| [it.line, it.column]),
        )
    }

    /// The flags that bring it out, if it needs any.
    pub fn condition(&self) -> Option<String> {
        (!self.keywords.is_empty()).then(|| format!("with -D {}", self.keywords.join(" -D ")))
    }

    pub fn report(&self) {
        match self.condition() {
            Some(condition) => report::say(format_args!("{}\n  note: {condition}\n", self.rendered)),
            None => report::say(format_args!("{}\n", self.rendered)),
        }
    }

    pub fn to_json(&self) -> Value {
        let position = self.position.as_ref();
        json!({
            "severity": self.severity(),
            "message": self.message,
            "file": position.map(|it| it.path.to_string_lossy()),
            "line": position.map(|it| it.line),
            "column": position.map(|it| it.column),
            "keywords": self.keywords,
            "rendered": self.rendered,
        })
    }
}

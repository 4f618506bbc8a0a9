//! Errors and warnings, and how they are shown.

use std::ops::Range;

use codespan_reporting::diagnostic as report;
use codespan_reporting::files::{Error as FilesError, Files};
use codespan_reporting::term;

use crate::source::{FileId, SourceMap, Span};

/// The most steps of a macro or include trail that are shown.
const SHOWN_TRAIL: usize = 6;

/// Source lines longer than this are not quoted, so that generated code cannot flood a terminal.
const LONGEST_QUOTED_LINE: usize = 1000;

/// Whether a [`Diagnostic`] stops compilation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Severity {
    Warning,
    Error,
}

/// A message about a place in the source.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Diagnostic {
    pub severity: Severity,
    pub message: String,
    pub span: Span,
    /// Other places that bear on the message.
    pub labels: Vec<(Span, String)>,
    /// Closing lines, each starting with `note: ` or `help: `.
    pub notes: Vec<String>,
}

impl Diagnostic {
    /// An error at a place.
    pub fn error(span: Span, message: impl Into<String>) -> Self {
        let message = message.into();
        Self {
            severity: Severity::Error,
            message,
            span,
            labels: Vec::new(),
            notes: Vec::new(),
        }
    }

    /// A warning at a place.
    pub fn warning(span: Span, message: impl Into<String>) -> Self {
        Self {
            severity: Severity::Warning,
            ..Self::error(span, message)
        }
    }

    /// An error that names a feature of the language which is not implemented.
    pub fn unsupported(span: Span, feature: impl std::fmt::Display) -> Self {
        Self::error(span, format!("{feature} is not supported"))
    }

    /// Points at a second place.
    pub fn with_label(mut self, span: Span, message: impl Into<String>) -> Self {
        self.labels.push((span, message.into()));
        self
    }

    /// Adds a fact.
    pub fn with_note(mut self, note: impl std::fmt::Display) -> Self {
        self.notes.push(format!("note: {note}"));
        self
    }

    /// Adds advice.
    pub fn with_help(mut self, help: impl std::fmt::Display) -> Self {
        self.notes.push(format!("help: {help}"));
        self
    }

    /// Suggests the candidate closest to a misspelt name, if one is close.
    pub fn with_suggestion<S: AsRef<str>>(self, name: &str, candidates: impl IntoIterator<Item = S>) -> Self {
        match closest_name(name, candidates) {
            Some(closest) => self.with_help(format_args!("did you mean `{}`?", closest.as_ref())),
            None => self,
        }
    }

    /// Whether this stops compilation.
    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }

    /// The text that users see: message, `FILE:LINE:COLUMN`, source, and the macro and include trails.
    pub fn render(&self, sources: &SourceMap) -> String {
        let site = sources.use_site(self.span);
        let mut labels = vec![(report::LabelStyle::Primary, site, String::new())];
        let mut spelling = self.span;
        for expansion in sources.macro_trail(self.span).take(SHOWN_TRAIL) {
            let message = format!("in this expansion of macro `{}`", expansion.name);
            labels.push((report::LabelStyle::Secondary, spelling, message));
            spelling = expansion.use_site;
        }
        for (span, message) in &self.labels {
            labels.push((
                report::LabelStyle::Secondary,
                sources.use_site(*span),
                message.clone(),
            ));
        }

        let severity = match self.severity {
            Severity::Warning => report::Severity::Warning,
            Severity::Error => report::Severity::Error,
        };
        let mut shown = report::Diagnostic::new(severity).with_message(&self.message);
        let place = |span| {
            let location = sources.locate_spelling(span);
            format!("{}:{}:{}", location.file, location.line, location.column)
        };
        for (style, span, message) in labels {
            if sources.locate_spelling(span).source_line.len() > LONGEST_QUOTED_LINE {
                shown
                    .notes
                    .push(format!("at {} {message}", place(span)).trim_end().to_owned());
            } else {
                shown
                    .labels
                    .push(report::Label::new(style, span.file, span.range()).with_message(message));
            }
        }
        let includes = sources.include_trail(site.file).take(SHOWN_TRAIL);
        shown
            .notes
            .extend(includes.map(|span| format!("included from {}", place(span))));
        shown.notes.extend(self.notes.iter().cloned());

        let config = term::Config {
            chars: term::Chars::ascii(),
            ..term::Config::default()
        };
        match term::emit_into_string(&config, sources, &shown) {
            Ok(text) => text.trim_end().to_owned(),
            Err(_) => format!("{}: {}", place(site), self.message),
        }
    }
}

/// The candidate that `name` most likely misspells.
pub fn closest_name<S: AsRef<str>>(name: &str, candidates: impl IntoIterator<Item = S>) -> Option<S> {
    const LONGEST_NAME: usize = 80;
    if name.len() > LONGEST_NAME {
        return None;
    }
    let lowered = name.to_lowercase();
    let tolerance = (name.len() / 3).min(4);
    candidates
        .into_iter()
        .filter(|candidate| candidate.as_ref() != name)
        .filter(|candidate| candidate.as_ref().len().abs_diff(name.len()) <= tolerance)
        .map(|candidate| {
            (
                strsim::osa_distance(&lowered, &candidate.as_ref().to_lowercase()),
                candidate,
            )
        })
        .filter(|(distance, _)| *distance <= tolerance)
        .min_by(|a, b| (a.0, a.1.as_ref()).cmp(&(b.0, b.1.as_ref())))
        .map(|(_, candidate)| candidate)
}

impl<'a> Files<'a> for SourceMap {
    type FileId = FileId;
    type Name = &'a str;
    type Source = &'a str;

    fn name(&'a self, id: FileId) -> Result<&'a str, FilesError> {
        Ok(self.file(id).name())
    }

    fn source(&'a self, id: FileId) -> Result<&'a str, FilesError> {
        Ok(self.file(id).text())
    }

    fn line_index(&'a self, id: FileId, byte_index: usize) -> Result<usize, FilesError> {
        Ok(self.file(id).line_index(byte_index))
    }

    fn line_range(&'a self, id: FileId, line_index: usize) -> Result<Range<usize>, FilesError> {
        Ok(self.file(id).line_range(line_index))
    }
}

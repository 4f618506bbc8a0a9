//! Which file, line and macro a piece of syntax came from.

use std::num::NonZeroU32;
use std::ops::Range;
use std::sync::Arc;

use crate::syntax::ast::Name;

/// Where the stand-in headers are said to lie.
pub(super) const BUILT_IN_FOLDER: &str = "<built-in>/";

/// One inclusion of a file. A header that is included twice has two.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct FileId(u32);

/// One use of a macro.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ExpansionId(NonZeroU32);

/// A range of bytes in a file. The default is the start of the top file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Span {
    pub file: FileId,
    pub start: u32,
    pub end: u32,
    /// The macro use that produced this text, if the range lies in a macro's body.
    pub expansion: Option<ExpansionId>,
}

impl Span {
    /// The span from this one to the end of `last`, or this one alone if they lie apart.
    pub fn to(self, last: Span) -> Span {
        let is_contiguous = self.file == last.file && self.expansion == last.expansion;
        if is_contiguous && last.end >= self.end {
            Span {
                end: last.end,
                ..self
            }
        } else {
            self
        }
    }

    /// The bytes that the span covers.
    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

/// A decoded file.
#[derive(Debug)]
pub struct SourceFile {
    name: String,
    text: String,
    line_starts: Vec<u32>,
    /// Where the bytes are that continue a character, so that a column needs no walk along its line.
    continuations: Vec<u32>,
}

impl SourceFile {
    /// A file with the name that diagnostics will show. Lines must end in `\n`.
    pub fn new(name: impl Into<String>, text: String) -> Self {
        let after_newlines = text.match_indices('\n').map(|(offset, _)| offset as u32 + 1);
        let line_starts = std::iter::once(0).chain(after_newlines).collect();
        let offsets = if text.is_ascii() { 0..0 } else { 0..text.len() };
        let continuations = offsets
            .filter(|&offset| !text.is_char_boundary(offset))
            .map(|offset| offset as u32)
            .collect();
        Self {
            continuations,
            name: name.into(),
            text,
            line_starts,
        }
    }

    /// The name that diagnostics show.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Whether this is one of our stand-ins for a header.
    pub fn is_built_in(&self) -> bool {
        self.name.starts_with(BUILT_IN_FOLDER)
    }

    /// The whole text.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The line, counted from zero, that holds a byte.
    pub fn line_index(&self, offset: usize) -> usize {
        self.line_starts
            .partition_point(|&start| start as usize <= offset)
            - 1
    }

    /// How many characters precede a byte.
    fn characters_before(&self, offset: usize) -> usize {
        offset
            - self
                .continuations
                .partition_point(|&byte| (byte as usize) < offset)
    }

    /// The bytes of a line, with its newline.
    pub fn line_range(&self, line_index: usize) -> Range<usize> {
        let start_of = |index| {
            self.line_starts
                .get(index)
                .map_or(self.text.len(), |&start| start as usize)
        };
        start_of(line_index)..start_of(line_index + 1)
    }
}

/// Where a macro was used.
#[derive(Clone, Debug)]
pub struct Expansion {
    pub name: Name,
    pub use_site: Span,
}

/// A place as people read it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Location<'a> {
    pub file: &'a str,
    /// Counted from one.
    pub line: u32,
    /// Counted from one, in characters.
    pub column: u32,
    /// The line's text, without its newline.
    pub source_line: &'a str,
    pub line_above: &'a str,
}

/// The files and macro uses of one translation unit. The top file is added first.
#[derive(Clone, Debug, Default)]
pub struct SourceMap {
    inclusions: Vec<(Arc<SourceFile>, Option<Span>)>,
    expansions: Vec<Expansion>,
}

impl SourceMap {
    /// Records one inclusion of a file.
    pub fn add_file(&mut self, file: Arc<SourceFile>, included_from: Option<Span>) -> FileId {
        self.inclusions.push((file, included_from));
        FileId(self.inclusions.len() as u32 - 1)
    }

    /// Records one use of a macro.
    pub fn add_expansion(&mut self, expansion: Expansion) -> ExpansionId {
        let id = ExpansionId(NonZeroU32::MIN.saturating_add(self.expansions.len() as u32));
        self.expansions.push(expansion);
        id
    }

    /// Whether one of Unity's headers was not found, so that a stand-in serves.
    pub fn has_unity_stand_in(&self) -> bool {
        let is_unitys = |name: &str| name.ends_with(".hlsl") || name.ends_with(".cginc");
        self.inclusions
            .iter()
            .any(|(file, _)| file.is_built_in() && is_unitys(file.name()))
    }

    /// The file behind an inclusion.
    pub fn file(&self, id: FileId) -> &Arc<SourceFile> {
        &self.inclusions[id.0 as usize].0
    }

    /// The `#include` lines that led to a file, innermost first.
    pub fn include_trail(&self, id: FileId) -> impl Iterator<Item = Span> {
        let parent = |file: FileId| self.inclusions[file.0 as usize].1;
        std::iter::successors(parent(id), move |span| parent(span.file))
    }

    /// The macro uses that produced a span, innermost first.
    pub fn macro_trail(&self, span: Span) -> impl Iterator<Item = &Expansion> {
        let parent = |span: Span| span.expansion.map(|id| &self.expansions[id.0.get() as usize - 1]);
        std::iter::successors(parent(span), move |expansion| parent(expansion.use_site))
    }

    /// The span itself, or for text from a macro's body, the outermost use of that macro.
    pub fn use_site(&self, span: Span) -> Span {
        self.macro_trail(span)
            .last()
            .map_or(span, |expansion| expansion.use_site)
    }

    /// The place of a span's [use site](Self::use_site).
    pub fn locate(&self, span: Span) -> Location<'_> {
        self.locate_spelling(self.use_site(span))
    }

    /// The place where a span's text is written, be that in a macro's body.
    pub fn locate_spelling(&self, span: Span) -> Location<'_> {
        let file = self.file(span.file);
        let line_index = file.line_index(span.start as usize);
        let line = file.line_range(line_index);
        let column = file.characters_before(span.start as usize) - file.characters_before(line.start);
        Location {
            file: &file.name,
            line: line_index as u32 + 1,
            column: column as u32 + 1,
            source_line: file.text[line].trim_end_matches('\n'),
            line_above: (line_index.checked_sub(1)).map_or("", |above| &file.text[file.line_range(above)]),
        }
    }

    /// The text that a span covers.
    pub fn text(&self, span: Span) -> &str {
        &self.file(span.file).text[span.range()]
    }
}

//! Source files, and places in them.

mod map;

pub use map::{Expansion, ExpansionId, FileId, Location, SourceFile, SourceMap, Span};

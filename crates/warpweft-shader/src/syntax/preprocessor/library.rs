//! Reads the parts of Metal's library that a source needs, once all its words are known.

use std::path::PathBuf;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::macros::Macro;
use super::{Fatal, Preprocessor};
use crate::source::{Include, LIBRARY_PARTS, Span};
use crate::syntax::ast::Name;
use crate::syntax::token::TokenKind;

/// Where `metal_stdlib` has left room for its parts.
pub(super) struct LibrarySite {
    /// How many output tokens precede it.
    position: usize,
    span: Span,
    macros: FxHashMap<Name, Rc<Macro>>,
}

impl Preprocessor<'_> {
    pub(super) fn mark_library_site(&mut self, span: Span) {
        self.library_site = Some(LibrarySite {
            position: self.output.tokens.len(),
            span,
            macros: self.macros.clone(),
        });
    }

    pub(super) fn insert_library_parts(&mut self) -> Fatal<()> {
        let Some(site) = self.library_site.take() else {
            return Ok(());
        };
        self.macros = site.macros;
        // An option such as `-D N=4` is not meant for the library's own names.
        self.macros.retain(|_, definition| !definition.is_predefined);
        let mut parts = Vec::new();
        for part in &LIBRARY_PARTS {
            if !self.interner.words().any(|word| part.may_declare(word)) {
                continue;
            }
            let include = Include {
                input: part.input(),
                identity: PathBuf::new(),
            };
            self.open(include, Some(site.span), false)?;
            let mut tokens = Vec::new();
            loop {
                match self.next_expanded()? {
                    token if token.kind == TokenKind::End => break,
                    token => tokens.push(token),
                }
            }
            parts.push(tokens);
        }
        let inserted: Vec<_> = parts.into_iter().rev().flatten().collect();
        for pragma in self
            .output
            .pragmas
            .iter_mut()
            .filter(|pragma| pragma.position >= site.position)
        {
            pragma.position += inserted.len();
        }
        self.output.tokens.splice(site.position..site.position, inserted);
        Ok(())
    }
}

//! Macro definitions.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::Preprocessor;
use crate::diagnostic::Diagnostic;
use crate::source::Span;
use crate::syntax::ast::Name;
use crate::syntax::token::Token;

pub(super) struct Macro {
    /// `None` for a macro that is used without parentheses.
    pub parameters: Option<Parameters>,
    pub body: Vec<Token>,
    /// Given as an option, so that its body has no place in any file.
    pub is_predefined: bool,
}

#[derive(Default)]
pub(super) struct Parameters {
    pub positions: FxHashMap<Name, usize>,
    /// Whether the last parameter takes all remaining arguments.
    pub is_variadic: bool,
}

impl Macro {
    /// The position of the parameter that a token of the body names.
    pub fn parameter(&self, token: &Token) -> Option<usize> {
        self.parameters.as_ref()?.positions.get(&token.text).copied()
    }
}

impl Preprocessor<'_> {
    /// Carries out `#define`. A new definition replaces an old one, as in the shader compilers.
    pub(super) fn define(
        &mut self,
        line: Vec<Token>,
        span: Span,
        is_predefined: bool,
    ) -> Result<(), Box<Diagnostic>> {
        let mut line = line.into_iter().peekable();
        let name = line.next().filter(Token::is_identifier);
        let name = name.ok_or_else(|| Diagnostic::error(span, "`#define` needs a macro's name"))?;
        let parameters = match line.next_if(|token| token.is("(") && !token.follows_space) {
            Some(open) => Some(parameters(&mut line).ok_or_else(|| {
                Diagnostic::error(
                    open.span,
                    "expected distinct parameter names, separated by commas, and `)`",
                )
            })?),
            None => None,
        };
        self.macros.insert(
            name.text,
            Rc::new(Macro {
                parameters,
                body: line.collect(),
                is_predefined,
            }),
        );
        Ok(())
    }

    pub(super) fn is_defined(&self, name: &str) -> bool {
        self.macros.contains_key(name)
            || matches!(name, "__FILE__" | "__LINE__" | "__COUNTER__" | "__has_include")
    }
}

/// Reads what follows the opening parenthesis of a definition.
fn parameters(line: &mut impl Iterator<Item = Token>) -> Option<Parameters> {
    let mut parameters = Parameters::default();
    loop {
        let token = line.next()?;
        let name = match token.text.as_str() {
            ")" if parameters.positions.is_empty() => return Some(parameters),
            "..." => Name::from("__VA_ARGS__"),
            _ if token.is_identifier() => token.text.clone(),
            _ => return None,
        };
        let position = parameters.positions.len();
        if parameters.positions.insert(name, position).is_some() {
            return None;
        }
        let separator = line.next()?;
        parameters.is_variadic = token.is("...") || separator.is("...");
        let separator = if separator.is("...") {
            line.next()?
        } else {
            separator
        };
        match separator.text.as_str() {
            ")" => return Some(parameters),
            "," if !parameters.is_variadic => {}
            _ => return None,
        }
    }
}

//! Reads the open files, and carries out the lines that start with `#`.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{Fatal, Pragma, Preprocessor, past_limit};
use crate::diagnostic::Diagnostic;
use crate::limits::{MAX_INCLUDE_DEPTH, MAX_INCLUSIONS, MAX_SOURCE_BYTES, MAX_TOKENS};
use crate::source::{Include, Input, Span};
use crate::syntax::ast::Name;
use crate::syntax::lexer::Lexer;
use crate::syntax::literal::unquote;
use crate::syntax::token::{Token, TokenKind};

/// A file that is being read.
pub(super) struct OpenFile<'a> {
    lexer: Lexer,
    include: Include,
    is_top_level: bool,
    conditionals: Vec<Conditional>,
    /// What `#line` has added to `__LINE__`.
    line_shift: i64,
    /// What is still to be passed over.
    omitted: &'a [Range<u32>],
}

/// An `#if` whose `#endif` is still to come.
struct Conditional {
    span: Span,
    branch: Branch,
    has_else: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Branch {
    Taken,
    /// Skipped, and a later branch may still be taken.
    Seeking,
    /// Skipped, like all later branches.
    Finished,
}

impl<'a> Preprocessor<'a> {
    pub(super) fn open_top_file(&mut self, input: &Input) -> Fatal<()> {
        let identity: PathBuf = input
            .path()
            .and_then(|path| dunce::canonicalize(path).ok())
            .unwrap_or_default();
        self.open(
            Include {
                input: input.clone(),
                identity,
            },
            None,
            true,
        )
    }

    pub(super) fn open(&mut self, include: Include, from: Option<Span>, is_top_level: bool) -> Fatal<()> {
        let file = include.input.file().clone();
        let id = self.output.sources.add_file(file.clone(), from);
        self.usage.source_bytes += file.text().len();
        if self.usage.source_bytes > MAX_SOURCE_BYTES {
            return Err(past_limit(
                from.unwrap_or_default(),
                "the source's size in bytes",
                MAX_SOURCE_BYTES,
            ));
        }
        let omitted = self
            .omitted
            .iter()
            .find(|(its, _)| Arc::ptr_eq(its.file(), &file));
        self.files.push(OpenFile {
            omitted: omitted.map_or(&[], |(_, ranges)| ranges),
            lexer: Lexer::new(file, id),
            include,
            is_top_level,
            conditionals: Vec::new(),
            line_shift: 0,
        });
        Ok(())
    }

    fn file(&mut self) -> &mut OpenFile<'a> {
        self.files.last_mut().expect("the top file is never closed")
    }

    fn lex(&mut self) -> Fatal<Token> {
        let innermost = self.files.len() - 1;
        let token = self.files[innermost].lexer.next_token(&mut self.interner);
        if token.kind == TokenKind::UnclosedComment {
            return Err(Diagnostic::error(token.span, "this comment is never closed").into());
        }
        Ok(token)
    }

    fn end_of_omission(&mut self, span: Span) -> Option<u32> {
        let omitted = &mut self.file().omitted;
        while omitted.first()?.end <= span.start {
            *omitted = &omitted[1..];
        }
        omitted[0].contains(&span.start).then_some(omitted[0].end)
    }

    fn is_skipping(&mut self) -> bool {
        self.file()
            .conditionals
            .last()
            .is_some_and(|conditional| conditional.branch != Branch::Taken)
    }

    /// The next token that is neither part of a directive nor in a skipped branch.
    pub(super) fn next_from_file(&mut self) -> Fatal<Token> {
        loop {
            let token = self.lex()?;
            if let Some(end) = self.end_of_omission(token.span) {
                self.file().lexer.skip_to(end);
            } else if token.kind == TokenKind::End {
                if let Some(open) = std::mem::take(&mut self.file().conditionals).pop() {
                    self.report(Diagnostic::error(open.span, "this conditional has no `#endif`"));
                }
                if self.files.len() > 1 {
                    self.files.pop();
                } else if let Some(input) = self.epilogue.take() {
                    self.open(
                        Include {
                            input,
                            identity: PathBuf::new(),
                        },
                        None,
                        false,
                    )?;
                } else {
                    return Ok(token);
                }
            } else if token.starts_line && token.is("#") {
                self.directive()?;
            } else if self.is_skipping() {
                self.file().lexer.skip_to_directive();
            } else {
                return Ok(token);
            }
        }
    }

    fn rest_of_line(&mut self) -> Fatal<Vec<Token>> {
        let mut line: Vec<Token> = Vec::new();
        while !self.file().lexer.at_end_of_line() {
            line.push(self.lex()?);
            if line.len() > MAX_TOKENS {
                return Err(past_limit(
                    line[0].span,
                    "the number of tokens in a directive",
                    MAX_TOKENS,
                ));
            }
        }
        Ok(line)
    }

    fn directive(&mut self) -> Fatal<()> {
        let mut line = self.rest_of_line()?;
        if line.is_empty() {
            return Ok(());
        }
        let keyword = line.remove(0);
        let span = keyword.span;
        match keyword.text.as_str() {
            "if" | "ifdef" | "ifndef" => {
                let branch = if self.is_skipping() {
                    Branch::Finished
                } else {
                    self.choose(&keyword, line)?
                };
                self.file().conditionals.push(Conditional {
                    span,
                    branch,
                    has_else: false,
                });
            }
            "elif" | "elifdef" | "elifndef" | "else" | "endif" => {
                self.continue_conditional(&keyword, line)?
            }
            _ if self.is_skipping() => {}
            "define" => {
                self.spend(line.len(), span)?;
                if let Err(error) = self.define(line, span, false) {
                    self.report(*error);
                }
            }
            "undef" => {
                if let Some(name) = self.macro_name(&keyword, &line) {
                    self.macros.remove(&name.text);
                }
            }
            "include" | "import" | "include_with_pragmas" => self.include(&keyword, line)?,
            "pragma" => self.pragma(line, span)?,
            "error" => self.report(Diagnostic::error(span, format!("#error {}", Token::spell(&line)))),
            "warning" => self.report(Diagnostic::warning(
                span,
                format!("#warning {}", Token::spell(&line)),
            )),
            "line" => self.renumber(line, span)?,
            _ if keyword.kind == TokenKind::Number => {}
            unknown => {
                let known = [
                    "define", "elif", "else", "endif", "error", "ifdef", "ifndef", "include", "pragma",
                ];
                let error = Diagnostic::error(span, format!("unknown directive `#{unknown}`"));
                self.report(error.with_suggestion(unknown, known));
            }
        }
        Ok(())
    }

    fn macro_name<'t>(&mut self, keyword: &Token, line: &'t [Token]) -> Option<&'t Token> {
        let name = line.first().filter(|name| name.is_identifier());
        if name.is_none() {
            self.report(Diagnostic::error(
                keyword.span,
                format!("`#{}` needs a macro's name", keyword.text),
            ));
        }
        name
    }

    fn choose(&mut self, keyword: &Token, line: Vec<Token>) -> Fatal<Branch> {
        let is_taken = match keyword.text.as_str() {
            "else" => true,
            "if" | "elif" => self.evaluate_condition(line, keyword.span)?,
            test => {
                let is_defined = self
                    .macro_name(keyword, &line)
                    .is_some_and(|name| self.is_defined(&name.text));
                is_defined != test.ends_with("ndef")
            }
        };
        Ok(if is_taken { Branch::Taken } else { Branch::Seeking })
    }

    fn continue_conditional(&mut self, keyword: &Token, line: Vec<Token>) -> Fatal<()> {
        let Some(open) = self.file().conditionals.pop() else {
            self.report(Diagnostic::error(
                keyword.span,
                format!("`#{}` has no `#if`", keyword.text),
            ));
            return Ok(());
        };
        if keyword.is("endif") {
            return Ok(());
        }
        if open.has_else {
            self.report(Diagnostic::error(
                keyword.span,
                format!("`#{}` follows `#else`", keyword.text),
            ));
        }
        let branch = if open.branch == Branch::Seeking {
            self.choose(keyword, line)?
        } else {
            Branch::Finished
        };
        self.file().conditionals.push(Conditional {
            branch,
            has_else: keyword.is("else"),
            ..open
        });
        Ok(())
    }

    /// The value of `__LINE__` at a place in the current file.
    pub(super) fn line_number(&mut self, span: Span) -> i64 {
        i64::from(self.output.sources.locate(span).line) + self.file().line_shift
    }

    /// `#line`. Diagnostics quote the file, so they keep its true line numbers.
    fn renumber(&mut self, line: Vec<Token>, span: Span) -> Fatal<()> {
        let line = self.expand_list(line, span)?;
        if let Some(next) = line.first().and_then(|number| number.text.parse::<u32>().ok()) {
            self.file().line_shift += i64::from(next) - 1 - self.line_number(span);
        }
        Ok(())
    }

    /// `_Pragma("text")`, whose parenthesis has been read.
    pub(super) fn pragma_operator(&mut self, keyword: &Token) -> Fatal<()> {
        let argument = self.read_arguments(keyword, 1)?.concat();
        match &self.expand_list(argument, keyword.span)?[..] {
            [text] if text.kind == TokenKind::String => {
                let tokens = Lexer::tokenize(&unquote(&text.text), keyword.span, &mut self.interner);
                self.pragma(tokens, keyword.span)
            }
            _ => Err(Diagnostic::error(keyword.span, "`_Pragma` takes one string").into()),
        }
    }

    fn push_or_pop_macro(&mut self, is_push: bool, name: Name) {
        let pushed = self.pushed_macros.entry(name.clone()).or_default();
        if is_push {
            pushed.push(self.macros.get(&name).cloned());
        } else if let Some(earlier) = pushed.pop() {
            self.macros.remove(&name);
            self.macros.extend(earlier.map(|definition| (name, definition)));
        }
    }

    fn pragma(&mut self, mut tokens: Vec<Token>, span: Span) -> Fatal<()> {
        if tokens.first().is_some_and(|word| word.is("pack")) {
            let arguments = tokens.split_off(1);
            tokens.extend(self.expand_list(arguments, span)?);
        }
        if let [word, _, name, _] = &tokens[..]
            && (word.is("push_macro") || word.is("pop_macro"))
            && name.kind == TokenKind::String
        {
            self.push_or_pop_macro(word.is("push_macro"), unquote(&name.text).into());
        } else if tokens.first().is_some_and(|word| word.is("once")) {
            let identity = self.file().include.identity.clone();
            self.sealed_files.insert(identity);
        } else if self.file().include.input.file().is_built_in()
            && tokens.first().is_some_and(|word| word.is("library_parts"))
        {
            self.mark_library_site(span);
        } else if !tokens.is_empty() {
            self.spend(tokens.len(), span)?;
            let (position, is_top_level) = (self.output.tokens.len(), self.file().is_top_level);
            self.output.pragmas.push(Pragma {
                tokens,
                position,
                is_top_level,
            });
        }
        Ok(())
    }

    fn include(&mut self, keyword: &Token, mut line: Vec<Token>) -> Fatal<()> {
        let span = line
            .first()
            .zip(line.last())
            .map_or(keyword.span, |(first, last)| first.span.to(last.span));
        if header_name(&line).is_none() {
            line = self.expand_list(line, span)?;
        }
        let Some(name) = header_name(&line) else {
            self.report(Diagnostic::error(
                span,
                "expected a file's name in quotes or angle brackets",
            ));
            return Ok(());
        };
        let is_top_level = keyword.is("include_with_pragmas") && self.file().is_top_level;
        let identity = self.include_file(&name, span, is_top_level)?;
        self.sealed_files
            .extend(identity.filter(|_| keyword.is("import")));
        Ok(())
    }

    /// Opens a header, unless it is sealed or missing, and returns its identity.
    pub(super) fn include_file(
        &mut self,
        name: &str,
        span: Span,
        is_top_level: bool,
    ) -> Fatal<Option<PathBuf>> {
        let include = match self.find_header(name, span)? {
            Ok(Some(include)) if self.sealed_files.contains(&include.identity) => return Ok(None),
            Ok(Some(include)) => include,
            Ok(None) => {
                let error = Diagnostic::error(span, format!("cannot find the included file `{name}`"));
                self.report(error.with_help("name its folder as an include folder (`-I DIR`)"));
                return Ok(None);
            }
            Err(cause) => {
                self.report(Diagnostic::error(
                    span,
                    format!("cannot read the included file `{name}`: {cause}"),
                ));
                return Ok(None);
            }
        };
        if self.files.len() >= MAX_INCLUDE_DEPTH {
            let error = past_limit(span, "the depth of `#include`", MAX_INCLUDE_DEPTH);
            return Err(error
                .with_help("a header that includes itself needs `#pragma once`")
                .into());
        }
        let identity = include.identity.clone();
        self.open(include, Some(span), is_top_level)?;
        Ok(Some(identity))
    }

    pub(super) fn find_header(&mut self, name: &str, span: Span) -> Fatal<std::io::Result<Option<Include>>> {
        self.usage.inclusions += 1;
        if self.usage.inclusions > MAX_INCLUSIONS {
            return Err(past_limit(span, "the number of inclusions", MAX_INCLUSIONS));
        }
        let includers: Vec<&Path> = self
            .files
            .iter()
            .rev()
            .filter_map(|file| file.include.input.path())
            .collect();
        Ok(self.includes.find(name, &includers))
    }
}

/// The name in `"name"` or `<name>`, where a backslash is no escape.
pub(super) fn header_name(line: &[Token]) -> Option<String> {
    let first = line.first()?;
    if first.kind == TokenKind::String {
        return Some(first.text[1..first.text.len() - 1].to_owned());
    }
    let close = line
        .iter()
        .position(|token| token.is(">"))
        .filter(|_| first.is("<"))?;
    Some(Token::spell(&line[1..close]))
}

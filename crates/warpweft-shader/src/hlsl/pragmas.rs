//! Unity's `#pragma kernel` and keyword pragmas.

use crate::diagnostic::{Diagnostic, closest_name};
use crate::syntax::ast::Ident;
use crate::syntax::{Pragma, Token};

const KNOWN: [&str; 5] = [
    "kernel",
    "multi_compile",
    "shader_feature",
    "dynamic_branch",
    "pack_matrix",
];

/// A macro's name and body.
pub type Define = (String, String);

/// A kernel, and the macros that it alone is compiled with.
#[derive(Clone, Debug)]
pub struct KernelEntry {
    pub name: Ident,
    pub defines: Vec<Define>,
}

/// What the pragmas of a file ask for.
#[derive(Debug, Default)]
pub struct Pragmas {
    pub kernels: Vec<KernelEntry>,
    /// One keyword of each set is on at a time. `_` stands for none.
    pub keyword_sets: Vec<Vec<String>>,
    /// The keywords of `dynamic_branch`, which code tests with `if`, and so need a value when they are off.
    branch_keywords: Vec<String>,

    pub diagnostics: Vec<Diagnostic>,
}

impl Pragmas {
    /// Other pragmas steer the vendors' compilers, and mean nothing here.
    pub fn read(pragmas: &[Pragma]) -> Self {
        let (mut found, mut in_headers) = (Self::default(), Self::default());
        for pragma in pragmas {
            let [kind, words @ ..] = pragma.tokens.as_slice() else {
                continue;
            };
            if !pragma.is_top_level {
                if kind.is("kernel") {
                    in_headers.add_kernel(kind, words);
                }
            } else if kind.is("kernel") {
                found.add_kernel(kind, words);
            } else if kind.text.starts_with("multi_compile") || kind.text.starts_with("shader_feature") {
                found.add_keywords(kind, words);
            } else if kind.text.starts_with("dynamic_branch") {
                found.add_keywords(kind, words);
                let keywords = words.iter().filter(|word| word.is_identifier() && !word.is("_"));
                found
                    .branch_keywords
                    .extend(keywords.map(|word| word.text.to_string()));
            } else if kind.is("vertex") || kind.is("fragment") || kind.is("surface") {
                let message = format!("the {} stage is not supported, and is passed over", kind.text);
                found.diagnostics.push(Diagnostic::warning(kind.span, message));
            } else if !kind.is("pack_matrix") && closest_name(&kind.text, KNOWN).is_some() {
                let warning =
                    Diagnostic::warning(kind.span, format!("`#pragma {}` is passed over", kind.text));
                found.diagnostics.push(warning.with_suggestion(&kind.text, KNOWN));
            }
        }
        // A header may add to a file's kernels. A file that names none has all that it declares.
        for kernel in in_headers.kernels {
            let is_new = found
                .kernels
                .iter()
                .all(|known| known.name.name != kernel.name.name);
            if is_new && !found.kernels.is_empty() {
                found.kernels.push(kernel);
            }
        }
        found
    }

    fn add_kernel(&mut self, pragma: &Token, words: &[Token]) {
        let Some((name, rest)) = words.split_first().filter(|(name, _)| name.is_identifier()) else {
            self.diagnostics.push(Diagnostic::error(
                pragma.span,
                "`#pragma kernel` needs a function's name",
            ));
            return;
        };
        let settings = Token::spell(rest).replace(" =", "=").replace("= ", "=");
        let defines = settings
            .split(' ')
            .map(|setting| setting.trim_end_matches([';', ',']))
            .filter(|setting| !setting.is_empty())
            .map(|setting| setting.split_once('=').unwrap_or((setting, "1")))
            .map(|(name, body)| (name.to_owned(), body.to_owned()))
            .collect();
        self.kernels.push(KernelEntry {
            name: Ident::new(name.text.clone(), name.span),
            defines,
        });
    }

    fn add_keywords(&mut self, pragma: &Token, words: &[Token]) {
        let keyword = |word: &Token| {
            if word.text.trim_matches('_').is_empty() {
                "_"
            } else {
                &word.text
            }
            .to_owned()
        };
        let mut set: Vec<String> = words
            .iter()
            .filter(|word| word.is_identifier())
            .map(keyword)
            .collect();
        // A lone feature is off by default.
        if !pragma.text.starts_with("multi_compile") && set.len() == 1 {
            set.insert(0, "_".to_owned());
        }
        if !set.is_empty() {
            self.keyword_sets.push(set);
        }
    }

    /// The macros that turn on one keyword of each set: the first that is enabled, or else the set's first. A
    /// set with a keyword that is defined already needs none.
    pub fn keyword_defines(&self, enabled: &[String], is_defined: impl Fn(&str) -> bool) -> Vec<Define> {
        let choose = |set: &Vec<String>| {
            let default = set
                .first()
                .filter(|_| !set.iter().any(|keyword| is_defined(keyword)));
            set.iter()
                .find(|keyword| enabled.contains(keyword))
                .or(default)
                .cloned()
        };
        let chosen = self
            .keyword_sets
            .iter()
            .filter_map(choose)
            .filter(|keyword| keyword != "_");
        let chosen: Vec<_> = chosen.collect();
        let off = self
            .branch_keywords
            .iter()
            .filter(|keyword| !chosen.contains(keyword) && !is_defined(keyword));
        let on = chosen.iter().map(|keyword| (keyword.clone(), "1".to_owned()));
        on.chain(off.map(|keyword| (keyword.clone(), "0".to_owned())))
            .collect()
    }
}

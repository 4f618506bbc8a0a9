//! Finds the other files that a library needs.
//!
//! Xcode links all the `.metal` files of a target, so a kernel may call a function that its own file only
//! declares. Such a function is looked for beside its declaration and beside the top file.

use std::path::{Path, PathBuf};

use rustc_hash::{FxHashMap, FxHashSet};

use crate::source::{Input, Span};
use crate::syntax::ast::{Decl, FunctionBody};
use crate::syntax::{self, Parsed};

/// Linked files may need others in turn, this many times over.
const MOST_ROUNDS: usize = 4;

/// The most files of one folder that are searched.
const MOST_SEARCHED_FILES: usize = 1000;

/// The source again, with the files that define what it only declares. Any that does not parse is left out.
pub fn link(input: &Input, mut options: syntax::Options, mut parsed: Parsed) -> Parsed {
    for _ in 0..MOST_ROUNDS {
        let files = defining_files(input, &parsed);
        if files.is_empty() {
            break;
        }
        options.linked_files.extend(files);
        match syntax::parse(input, &options) {
            linked if linked.has_errors() => break,
            linked => parsed = linked,
        }
    }
    parsed
}

#[derive(Default)]
struct Functions<'a> {
    declared: FxHashMap<&'a str, Span>,
    /// Each name's declarations less its definitions. Overloads may be defined in different files.
    undefined: FxHashMap<&'a str, isize>,
}

impl<'a> Functions<'a> {
    fn collect(&mut self, declarations: &'a [Decl]) {
        for declaration in declarations {
            match declaration {
                Decl::Namespace(namespace) => self.collect(&namespace.declarations),
                Decl::Struct(definition) => self.collect(definition.members.as_deref().unwrap_or(&[])),
                Decl::Function(function) if function.template.is_none() => {
                    let name = function.name.last().ident.name.as_str();
                    let is_declaration = matches!(function.body, FunctionBody::Declared);
                    if is_declaration {
                        self.declared.entry(name).or_insert(function.span);
                    }
                    *self.undefined.entry(name).or_default() += if is_declaration { 1 } else { -1 };
                }
                _ => {}
            }
        }
    }
}

fn defining_files(input: &Input, parsed: &Parsed) -> Vec<PathBuf> {
    let mut functions = Functions::default();
    functions.collect(&parsed.unit.declarations);
    functions.declared.retain(|name, _| functions.undefined[name] > 0);
    let Some(top) = input.path().filter(|_| !functions.declared.is_empty()) else {
        return Vec::new();
    };

    let headers = functions
        .declared
        .values()
        .map(|&span| Path::new(parsed.sources.locate(span).file));
    let folders: FxHashSet<_> = headers
        .chain([top])
        .filter_map(|file| Some(file.canonicalize().ok()?.parent()?.to_owned()))
        .collect();
    let listings = folders.iter().filter_map(|folder| folder.read_dir().ok());
    let paths = listings.flat_map(|listing| {
        listing
            .flatten()
            .map(|entry| entry.path())
            .filter(|path| is_metal(path))
            .take(MOST_SEARCHED_FILES)
    });
    let top = top.canonicalize().ok();
    let mut files: Vec<_> = paths
        .filter(|path| Some(path) != top.as_ref() && !parsed.included_files.contains(path))
        .filter(|path| {
            Input::from_path(path).is_ok_and(|file| {
                functions
                    .declared
                    .keys()
                    .any(|name| seems_to_define(file.file().text(), name))
            })
        })
        .collect();
    files.sort();
    files
}

fn is_metal(path: &Path) -> bool {
    path.extension()
        .is_some_and(|extension| extension.eq_ignore_ascii_case("metal"))
}

/// Whether the text has `name(..) {`. The real definition is chosen later, by its signature.
fn seems_to_define(text: &str, name: &str) -> bool {
    text.match_indices(name).any(|(start, _)| {
        let is_whole_word =
            !text[..start].ends_with(|letter: char| letter.is_alphanumeric() || letter == '_');
        let rest = text[start + name.len()..].trim_start();
        let header = &rest[..rest.find(['{', ';']).unwrap_or(rest.len())];
        let is_balanced = header.matches('(').count() == header.matches(')').count();
        is_whole_word && header.starts_with('(') && is_balanced && rest[header.len()..].starts_with('{')
    })
}

//! Finds the other files that a library needs.
//!
//! Xcode links all the `.metal` files of a target, so a kernel may call a function that its own file only
//! declares. Such a function is looked for in and below the folders of its declaration and of the top file.

use std::path::{Path, PathBuf};

use rustc_hash::{FxHashMap, FxHashSet};

use crate::source::{Input, Span, entries_below};
use crate::syntax::ast::{Decl, FunctionBody};
use crate::syntax::{self, Parsed};

/// Linked files may need others in turn, this many times over.
const MOST_ROUNDS: usize = 4;

/// The most files that are read in one round.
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
                    let name = function.name.name().as_str();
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
    let mut files: Vec<_> = headers
        .chain([top])
        .filter_map(|file| dunce::canonicalize(file).ok())
        .collect();
    files.sort();
    let mut folders: Vec<_> = files.iter().flat_map(|file| folders_to_search(file)).collect();
    folders.dedup();

    let mut seen: FxHashSet<_> = parsed
        .included_files
        .iter()
        .cloned()
        .chain(dunce::canonicalize(top))
        .collect();
    let candidates = folders.iter().flat_map(|folder| entries_below(folder));
    let mut found = Vec::new();
    for path in candidates
        .filter(|path| is_metal(path) && seen.insert(path.clone()))
        .take(MOST_SEARCHED_FILES)
    {
        let Ok(file) = Input::from_path(&path) else {
            continue;
        };
        let wanted = functions.declared.len();
        for name in seemingly_defined(file.file().text()) {
            functions.declared.remove(name);
        }
        found.extend((functions.declared.len() < wanted).then_some(path));
        if functions.declared.is_empty() {
            break;
        }
    }
    found
}

/// A file's own folder, and for a header in an `include` folder, the `src` beside that.
fn folders_to_search(file: &Path) -> impl Iterator<Item = PathBuf> {
    let sources = file
        .ancestors()
        .find(|folder| folder.ends_with("include"))
        .map(|folder| folder.with_file_name("src"));
    file.parent().map(Path::to_owned).into_iter().chain(sources)
}

fn is_metal(path: &Path) -> bool {
    path.extension()
        .is_some_and(|extension| extension.eq_ignore_ascii_case("metal"))
}

/// Each name that the text has as `name(..) {`. The real definition is chosen later, by its signature.
fn seemingly_defined(text: &str) -> Vec<&str> {
    let mut names = Vec::new();
    for header in text
        .split_inclusive(['{', ';'])
        .filter(|piece| piece.ends_with('{'))
    {
        let mut open = 0_isize;
        for (position, bracket) in header.rmatch_indices(['(', ')']) {
            open += if bracket == ")" { 1 } else { -1 };
            if bracket == "(" && open == 0 {
                names.push(last_name(header[..position].trim_end()));
            }
        }
    }
    names
}

/// The name that a text ends with. That of an operator has up to three signs.
fn last_name(text: &str) -> &str {
    let stem = |signs| {
        text.get(..text.len().checked_sub(signs)?)
            .filter(|stem| stem.ends_with("operator"))
    };
    let stem = (1..=3).find_map(stem).unwrap_or(text);
    &text[stem
        .trim_end_matches(|letter: char| letter.is_alphanumeric() || letter == '_')
        .len()..]
}

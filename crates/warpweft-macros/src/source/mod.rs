//! What only the crate's source text tells a macro.
//!
//! No generated code can tell a derived `Clone` from a written one, see a method that is private to another
//! module, or learn which variant an import has renamed.

mod derives;
mod impls;
mod imports;

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::{LazyLock, Mutex, OnceLock, PoisonError};
use std::{env, fs};

use proc_macro2::TokenStream;
use proc_macro2::extra::DelimSpan;
use quote::quote;

pub use derives::{derived_traits, is_standard_derive};
pub use impls::{clone_is_copy, inherent_methods};
pub use imports::{enums_of, is_misspelt, may_define, original_of};

struct File {
    /// As rustc has it, for messages.
    path: PathBuf,
    canonical_path: PathBuf,
    text: String,
    impls: OnceLock<Vec<impls::Impl>>,
    functions: OnceLock<HashSet<String>>,
}

/// The modules of the crate that rustc is compiling.
static FILES: LazyLock<Vec<File>> = LazyLock::new(|| {
    let mut arguments = env::args_os().map(PathBuf::from);
    let root = arguments.find(|path| path.extension().is_some_and(|extension| extension == "rs"));
    let mut files = Vec::new();
    if let Some(root) = root {
        add_module(&root, &root.with_file_name("."), &mut files);
    }
    files
});

impl File {
    fn read(path: &Path) -> Option<Self> {
        Some(Self {
            path: path.components().collect(),
            canonical_path: path.canonicalize().ok()?,
            text: fs::read_to_string(path).ok()?,
            impls: OnceLock::new(),
            functions: OnceLock::new(),
        })
    }

    /// The file of the macro call in progress.
    fn current() -> Option<Self> {
        Self::read(&proc_macro::Span::call_site().local_file()?)
    }

    /// Whether the text has `fn name`. The empty name stands for one that a macro supplies.
    fn has_function(&self, name: &str) -> bool {
        let functions = self.functions.get_or_init(|| {
            let rests = self
                .text
                .split("fn ")
                .skip(1)
                .map(|rest| rest.trim_start_matches("r#"));
            let names =
                rests.filter_map(|rest| rest.split(|c: char| !c.is_alphanumeric() && c != '_').next());
            names.map(String::from).collect()
        });
        functions.contains(name)
    }

    fn is_among(&self, files: &[Self]) -> bool {
        files
            .iter()
            .any(|known| known.canonical_path == self.canonical_path)
    }
}

/// A call that gives a quotation the lines in or just above its braces that may hold a comment for `checked`.
pub fn remarks(braces: DelimSpan) -> TokenStream {
    static BY_FILE: Mutex<BTreeMap<PathBuf, Vec<(usize, String)>>> = Mutex::new(BTreeMap::new());
    let (open, close) = (braces.open().unwrap(), braces.close().unwrap());
    let mut by_file = BY_FILE.lock().unwrap_or_else(PoisonError::into_inner);
    let all = by_file
        .entry(open.local_file().unwrap_or_default())
        .or_insert_with_key(|path| {
            let text = fs::read_to_string(path).unwrap_or_default();
            let lines = (1..).zip(text.lines());
            let remarks = lines.filter(|(_, line)| line.contains("warpweft:") && line.contains("allow"));
            remarks.map(|(number, line)| (number, line.to_owned())).collect()
        });
    let near = all
        .iter()
        .filter(|(number, _)| number + 1 >= open.line() && *number <= close.line());
    let remarks = Vec::from_iter(near.map(|(number, line)| quote!((#number, #line))));
    match remarks.is_empty() {
        true => TokenStream::new(),
        false => quote!(.with_remarks(&[#(#remarks),*])),
    }
}

fn add_module(path: &Path, folder: &Path, files: &mut Vec<File>) {
    let Some(file) = File::read(path).filter(|file| !file.is_among(files)) else {
        return;
    };
    let text = file.text.clone();
    files.push(file);
    // The `#[path]` of an inline module starts at the file, and not at the folder of its submodules.
    let beside = paths_after("[path", &text).map(|name| path.with_file_name(".").join(name));
    add_submodules(&text, beside.chain([folder.to_owned()]).collect(), files);
    let cargo_folders = ["OUT_DIR", "CARGO_MANIFEST_DIR"]
        .into_iter()
        .filter_map(env::var_os);
    for base in cargo_folders.map(PathBuf::from).chain([path.with_file_name(".")]) {
        add_named_files(&text, &base, files);
    }
}

/// The files of the modules that `text` declares, in `folders` and in those of its inline modules.
fn add_submodules(text: &str, mut folders: Vec<PathBuf>, files: &mut Vec<File>) {
    let named: Vec<_> = paths_after("[path", text).collect();
    let mut seen = HashSet::new();
    while let Some(folder) = folders.pop() {
        if !folder
            .canonicalize()
            .is_ok_and(|canonical| canonical.is_dir() && seen.insert(canonical))
        {
            continue;
        }
        folders.extend(named.iter().map(|name| folder.join(name)));
        add_named_files(text, &folder, files);
        for entry in folder.read_dir().into_iter().flatten().flatten() {
            let (path, stem) = (entry.path(), entry.path().with_extension(""));
            let name = stem.file_name().unwrap_or_default().to_string_lossy();
            if text.contains(&format!("mod {name};")) {
                add_module(&path, &stem, files);
                add_module(&path.join("mod.rs"), &stem, files);
            } else if text.contains(&format!("mod {name} {{")) {
                folders.push(path);
            }
        }
    }
}

/// The files in `folder` that `text` may bring in by a `#[path]` or an `include!`.
fn add_named_files(text: &str, folder: &Path, files: &mut Vec<File>) {
    let attributes = ["path =", "path="]
        .iter()
        .flat_map(|mark| paths_after(mark, text));
    // A variable may be called `path` too, and name a file that is no business of ours.
    let modules = attributes.filter(|name| name.ends_with(".rs"));
    for name in modules.chain(paths_after("include!", text)) {
        // After a folder in a `concat!`, a name only looks absolute.
        for path in [folder.join(name), folder.join(name.trim_start_matches('/'))] {
            add_module(&path, &path.with_file_name("."), files);
        }
    }
}

/// The string literals between each `mark` and the end of its statement or attribute.
fn paths_after<'a>(mark: &'a str, text: &'a str) -> impl Iterator<Item = &'a str> {
    let rests = text.split(mark).skip(1);
    let arguments = rests.filter_map(|rest| rest.split([';', ']', '}']).next());
    arguments.flat_map(|arguments| arguments.split('"').skip(1).step_by(2))
}

/// Code for the path of the module around it, which tells a program from a library of the same name.
pub fn module_path() -> TokenStream {
    let mark = env::var_os("CARGO_BIN_NAME").map_or("", |_| "bin ");
    quote!(::core::concat!(#mark, ::core::module_path!()))
}

/// Whether the crate may have a constant called `name`.
pub fn has_constant(name: &str) -> bool {
    let declaration = format!("const {name}:");
    FILES.iter().any(|file| file.text.contains(&declaration))
}

/// A line with spaces in place of its comments and strings.
fn code_of(line: &str) -> String {
    let (mut code, mut rest) = (String::new(), line);
    loop {
        let starts = [("//", "\n"), ("/*", "*/"), ("\"", "\"")]
            .map(|(open, close)| rest.find(open).map(|start| (start, start + open.len(), close)));
        let Some((start, inside, close)) = starts.into_iter().flatten().min() else {
            return code + rest;
        };
        let end = rest[inside..]
            .find(close)
            .map_or(rest.len(), |length| inside + length + close.len());
        code.push_str(&rest[..start]);
        code.extend(rest[start..end].chars().map(|_| ' '));
        rest = &rest[end..];
    }
}

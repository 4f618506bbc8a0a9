//! Finds the file that an `#include` names, by the rules of Unity and of C.

use std::collections::VecDeque;
use std::io;
use std::path::{Component, Path, PathBuf};

use rustc_hash::FxHashMap;

use super::map::BUILT_IN_FOLDER;
use super::{Input, headers};
use crate::syntax::Language;

/// The most files and folders below one folder that a search looks at.
const MOST_SEARCHED_ENTRIES: usize = 20_000;

/// A file that was found.
#[derive(Clone, Debug)]
pub struct Include {
    pub input: Input,
    /// The same for every spelling of one file's path.
    pub identity: PathBuf,
}

/// The search rules of one translation unit, and the files that it has read.
pub struct Includes<'a> {
    language: Language,
    include_dirs: &'a [PathBuf],
    /// The folders around the top file, innermost first.
    enclosing: Vec<PathBuf>,
    read: FxHashMap<PathBuf, Input>,
}

impl<'a> Includes<'a> {
    /// The rules for a top file.
    pub fn new(top: &Input, language: Language, include_dirs: &'a [PathBuf]) -> Self {
        // Unlike the standard library, this leaves out Windows's `\\?\`, which editors do not understand.
        let top = top.path().and_then(|path| dunce::canonicalize(path).ok());
        let enclosing = top
            .iter()
            .flat_map(|path| path.ancestors().skip(1))
            .map(Path::to_owned)
            .collect();
        Self {
            language,
            include_dirs,
            enclosing,
            read: FxHashMap::default(),
        }
    }

    /// Looks beside each of the `includers` (innermost first), in the include folders, in the Unity
    /// project and its packages, and last among the built-in headers.
    pub fn find(&mut self, name: &str, includers: &[&Path]) -> io::Result<Option<Include>> {
        let name = name.replace('\\', "/");
        let built_in = headers::find(self.language, &name);
        let in_project = || {
            built_in
                .is_none()
                .then(|| self.find_in_xcode_project(&name))
                .flatten()
        };
        // Listing folders is slow, and no project has its own `Metal_Stdlib`.
        let ignores_case = built_in.is_none() || self.language == Language::Hlsl;
        let Some(path) = self
            .find_on_disk(&name, includers, ignores_case)
            .or_else(in_project)
        else {
            return Ok(built_in.map(|(name, text)| {
                let name = format!("{BUILT_IN_FOLDER}{name}");
                Include {
                    input: Input::from_text(&name, text),
                    identity: name.into(),
                }
            }));
        };
        let identity = dunce::canonicalize(&path)?;
        if !self.read.contains_key(&identity) {
            self.read.insert(identity.clone(), Input::from_path(&path)?);
        }
        Ok(Some(Include {
            input: self.read[&identity].clone(),
            identity,
        }))
    }

    /// Takes a file that has been read before, in place of what is on disk.
    pub fn remember(&mut self, file: &Include) {
        self.read.insert(file.identity.clone(), file.input.clone());
    }

    /// Every file that was read from disk, in order of path.
    pub fn files_read(self) -> Vec<Include> {
        let mut files: Vec<_> = self
            .read
            .into_iter()
            .map(|(identity, input)| Include { input, identity })
            .collect();
        files.sort_by(|a, b| a.identity.cmp(&b.identity));
        files
    }

    fn find_on_disk(&self, name: &str, includers: &[&Path], ignores_case: bool) -> Option<PathBuf> {
        // To Unity, a leading slash still means a relative path.
        let relative = name.trim_start_matches('/');
        let mut folders: Vec<&Path> = includers.iter().filter_map(|path| path.parent()).collect();
        folders.extend(self.include_dirs.iter().map(PathBuf::as_path));
        folders.extend(self.project_roots());
        folders.dedup();

        let exact = folders
            .iter()
            .map(|folder| folder.join(relative))
            .find(|path| path.is_file());
        exact
            .or_else(|| Some(PathBuf::from(name)).filter(|path| path.is_absolute() && path.is_file()))
            .or_else(|| {
                folders
                    .iter()
                    .filter(|_| ignores_case)
                    .find_map(|folder| find_ignoring_case(folder, relative))
            })
            .or_else(|| self.find_in_package(relative))
    }

    /// Xcode finds any header of a project by its name, and other builds have an `include` folder. The search
    /// widens from the top file's folder to the project's.
    fn find_in_xcode_project(&self, name: &str) -> Option<PathBuf> {
        let enclosing = self.enclosing.iter().filter(|_| self.language == Language::Metal);
        let mut nearby = enclosing
            .clone()
            .flat_map(|folder| [folder.join(name), folder.join("include").join(name)]);
        nearby.find(|path| path.is_file()).or_else(|| {
            let root = enclosing.clone().position(|folder| is_project_root(folder))?;
            let file_name = Path::new(name).file_name()?;
            let mut candidates = enclosing.take(root + 1).flat_map(|folder| entries_below(folder));
            candidates.find(|path| path.ends_with(file_name) && path.is_file())
        })
    }

    fn project_roots(&self) -> impl Iterator<Item = &Path> {
        let is_root = |folder: &&Path| {
            self.language == Language::Hlsl
                && (folder.join("Assets").is_dir() || folder.join("ProjectSettings").is_dir())
        };
        self.enclosing.iter().map(PathBuf::as_path).filter(is_root)
    }

    /// `Packages/NAME/..` lies in whichever folder has a `package.json` with that name.
    fn find_in_package(&self, name: &str) -> Option<PathBuf> {
        let (package, rest) = name.strip_prefix("Packages/")?.split_once('/')?;
        let mut candidates: Vec<PathBuf> = self.enclosing.iter().chain(self.include_dirs).cloned().collect();
        for root in self.project_roots() {
            for shelf in ["Packages", "Library/PackageCache", "Assets"] {
                candidates.extend(entries(&root.join(shelf)));
            }
        }
        candidates.extend(self.include_dirs.iter().flat_map(|folder| entries(folder)));
        candidates
            .iter()
            .filter(|folder| is_package(folder, package))
            .find_map(|folder| find_ignoring_case(folder, rest))
    }
}

fn is_project_root(folder: &Path) -> bool {
    entries(folder).iter().any(|entry| {
        entry.ends_with("Package.swift")
            || entry.ends_with(".git")
            || entry.extension().is_some_and(|its| its == "xcodeproj")
    })
}

/// What lies in a folder and below it, shallowest first. Hidden folders and links are not entered.
pub fn entries_below(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let mut pending = VecDeque::from(entries(folder));
    let next = move || {
        let entry = pending.pop_front()?;
        let is_hidden = entry
            .file_name()
            .is_none_or(|name| name.as_encoded_bytes().starts_with(b"."));
        if !is_hidden && entry.symlink_metadata().is_ok_and(|its| its.is_dir()) {
            pending.extend(entries(&entry));
        }
        Some(entry)
    };
    std::iter::from_fn(next).take(MOST_SEARCHED_ENTRIES)
}

fn is_package(folder: &Path, package: &str) -> bool {
    Input::from_path(&folder.join("package.json")).is_ok_and(|manifest| {
        let compact: String = manifest.file().text().split_whitespace().collect();
        compact.contains(&format!("\"name\":\"{package}\""))
    })
}

fn entries(folder: &Path) -> Vec<PathBuf> {
    let folder = if folder.as_os_str().is_empty() {
        Path::new(".")
    } else {
        folder
    };
    let listing = std::fs::read_dir(folder).into_iter().flatten().flatten();
    let mut paths: Vec<PathBuf> = listing.map(|entry| entry.path()).collect();
    paths.sort();
    paths
}

/// Resolves a path as Windows and macOS would, where most shaders are written.
fn find_ignoring_case(folder: &Path, relative: &str) -> Option<PathBuf> {
    let mut path = folder.to_owned();
    for component in Path::new(relative).components() {
        let exact = path.join(component);
        path = match component {
            Component::Normal(name) if !exact.exists() => entries(&path).into_iter().find(|entry| {
                entry
                    .file_name()
                    .is_some_and(|entry| entry.eq_ignore_ascii_case(name))
            })?,
            _ => exact,
        };
    }
    path.is_file().then_some(path)
}

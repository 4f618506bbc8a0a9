//! Finds the shaders and jobs in a project's folders.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use walkdir::{DirEntry, WalkDir};

use crate::data::output::FileId;
use crate::data::text;
use crate::source::has_extension;

/// What Unity generates beside `Assets`. `Library` holds other people's packages.
const UNITY_OUTPUTS: [&str; 6] = ["Library", "Temp", "Logs", "obj", "Build", "Builds"];
const OTHER_OUTPUTS: [&str; 4] = ["DerivedData", "Pods", "Carthage", "node_modules"];

const SHADER_EXTENSIONS: [&str; 3] = ["compute", "hlsl", "metal"];
const HEADER_EXTENSIONS: [&str; 5] = ["h", "hpp", "hlsli", "cginc", "inc"];

#[derive(Default)]
pub struct Project {
    /// The shaders and jobs, in the order of the arguments and then of their paths.
    pub files: Vec<File>,
    headers: Vec<PathBuf>,
}

pub struct File {
    pub path: PathBuf,
    /// Whether an argument names it, rather than its folder.
    pub is_named: bool,
}

impl File {
    pub fn is_job(&self) -> bool {
        has_extension(&self.path, "toml")
    }
}

impl Project {
    pub fn find(paths: &[PathBuf]) -> Result<Self> {
        let (mut project, mut seen) = (Self::default(), HashSet::new());
        for path in paths {
            if !path.is_dir() {
                seen.insert(FileId::of(path));
                project.files.push(File {
                    path: path.clone(),
                    is_named: true,
                });
                continue;
            }
            for path in walk(path)?
                .into_iter()
                .filter(|path| seen.insert(FileId::of(path)))
            {
                let is_among = |extensions: &[&str]| extensions.iter().any(|it| has_extension(&path, it));
                if is_among(&SHADER_EXTENSIONS) || (has_extension(&path, "toml") && is_job(&path)) {
                    project.files.push(File {
                        path,
                        is_named: false,
                    });
                } else if is_among(&HEADER_EXTENSIONS) {
                    project.headers.push(path);
                }
            }
        }
        Ok(project)
    }

    /// Leaves out the shaders that were not named, and are no entry to a kernel: headers and graphics stages.
    pub fn keep_entries(&mut self) {
        let shaders = self
            .files
            .iter()
            .filter(|file| !file.is_job())
            .map(|file| &file.path);
        let included: HashSet<_> = shaders
            .chain(&self.headers)
            .flat_map(|path| included_by(path))
            .collect();
        self.files.retain(|file| {
            if file.is_named || file.is_job() {
                return true;
            }
            // What cannot be read stays, to be reported.
            let Some(text) = read(&file.path) else { return true };
            let is_included = [
                Include::File(FileId::of(&file.path)),
                Include::Name(lowercase_name(&file.path)),
            ]
            .iter()
            .any(|it| included.contains(it));
            if has_extension(&file.path, "compute") {
                !is_included
                    || text
                        .lines()
                        .any(|line| directive(line, "pragma").is_some_and(|it| it.starts_with("kernel")))
            } else if has_extension(&file.path, "hlsl") {
                !is_included && text.contains("numthreads") && !is_in_unity_project(&file.path)
            } else {
                !is_included
            }
        });
    }

    /// Leaves out these files, and those in these folders.
    pub fn exclude(&mut self, paths: &[PathBuf]) -> Result<()> {
        for path in paths {
            let whole = path
                .canonicalize()
                .with_context(|| format!("cannot exclude {}", path.display()))?;
            self.files
                .retain(|file| !file.path.canonicalize().is_ok_and(|own| own.starts_with(&whole)));
        }
        Ok(())
    }

    /// Where the headers are. Xcode finds each of a project's by its name alone, or after its folder's.
    pub fn header_folders(&self) -> Vec<PathBuf> {
        let folders = |depth| {
            self.headers
                .iter()
                .filter_map(move |it| it.ancestors().nth(depth))
        };
        let mut seen = HashSet::new();
        folders(1)
            .chain(folders(2))
            .filter(|&it| seen.insert(it))
            .map(Path::to_owned)
            .collect()
    }
}

fn walk(folder: &Path) -> Result<BTreeSet<PathBuf>> {
    let entries = WalkDir::new(folder).follow_links(true).into_iter();
    let mut files = BTreeSet::new();
    for entry in entries.filter_entry(|entry| entry.depth() == 0 || !is_passed_over(entry)) {
        let entry = match entry {
            // A link that leads nowhere, or round in a circle, hides no file.
            Err(error) if error.path().is_some_and(Path::is_symlink) => continue,
            entry => entry.with_context(|| format!("cannot search {}", folder.display()))?,
        };
        if entry.file_type().is_file() {
            files.insert(entry.path().strip_prefix(".").unwrap_or(entry.path()).to_owned());
        }
    }
    Ok(files)
}

fn is_passed_over(entry: &DirEntry) -> bool {
    let (path, name) = (entry.path(), entry.file_name().to_string_lossy());
    let is_generated = || {
        OTHER_OUTPUTS.contains(&&*name)
            || (UNITY_OUTPUTS.contains(&&*name) && path.with_file_name("Assets").is_dir())
            || path.join("CACHEDIR.TAG").exists()
    };
    name.starts_with('.') || (entry.file_type().is_dir() && is_generated())
}

/// Unity compiles only `.compute` files, and takes the others for includes.
fn is_in_unity_project(path: &Path) -> bool {
    let mut meta = path.as_os_str().to_owned();
    meta.push(".meta");
    Path::new(&meta).exists() || path.components().any(|part| part.as_os_str() == "Assets")
}

pub fn read(path: &Path) -> Option<String> {
    std::fs::read(path).ok().map(text::decode)
}

/// Whether a TOML file is meant as a job. One with a fault must count, or its tests would be lost unnoticed.
fn is_job(path: &Path) -> bool {
    let Some(text) = read(path) else { return true };
    let text = text::content(&text).replace('\r', "\n");
    let sections = ["steps", "setup", "resources"];
    let has_section = match text.parse::<toml::Table>() {
        Ok(table) => sections.iter().any(|&key| table.contains_key(key)),
        Err(_) => sections.iter().any(|key| text.contains(key)),
    };
    let is_sign = |word: &str| {
        SHADER_EXTENSIONS
            .iter()
            .chain(&["toml"])
            .any(|it| has_extension(word.as_ref(), it))
    };
    let mut words = text.split(['"', '\'', ' ', '\t', '\n']);
    let has_key = |key| {
        text.split(key)
            .skip(1)
            .any(|rest| rest.trim_start().starts_with('='))
    };
    let names_source = (has_key("file") || has_key("job")) && words.any(is_sign);
    let signs = [has_section, has_key("expect"), has_key("kernel") || names_source];
    signs.into_iter().filter(|&is_shown| is_shown).count() >= 2
}

/// What follows `#NAME` on a line.
fn directive<'a>(line: &'a str, name: &str) -> Option<&'a str> {
    Some(
        line.trim_start()
            .strip_prefix('#')?
            .trim_start()
            .strip_prefix(name)?
            .trim_start(),
    )
}

#[derive(PartialEq, Eq, Hash)]
enum Include {
    File(FileId),
    /// Of one that is not beside the including file, and so may be in any folder.
    Name(String),
}

/// What a file includes, under any keywords.
fn included_by(path: &Path) -> Vec<Include> {
    let text = read(path).unwrap_or_default();
    let lines = text
        .lines()
        .filter_map(|line| directive(line, "include").or_else(|| directive(line, "import")));
    let written = lines.filter_map(|rest| rest.split(['"', '<', '>']).nth(1));
    let targets = written.map(|written| path.with_file_name(written.replace('\\', "/")));
    let include = |target: PathBuf| match target.exists() {
        true => Include::File(FileId::of(&target)),
        false => Include::Name(lowercase_name(&target)),
    };
    targets.map(include).collect()
}

fn lowercase_name(path: &Path) -> String {
    path.file_name()
        .unwrap_or_default()
        .to_string_lossy()
        .to_lowercase()
}

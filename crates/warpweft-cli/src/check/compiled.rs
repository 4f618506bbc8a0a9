//! Compiles a file's kernels, as far as they can be.

use std::collections::HashSet;
use std::path::Path;

use anyhow::{Result, anyhow};
use rayon::prelude::*;
use warpweft::{Diagnostic, ShaderKernel};

use super::problem::{Identity, Problem};
use super::progress::Progress;
use crate::job;
use crate::source::{SourceOptions, kernel_named};

#[derive(Default)]
pub struct Compiled {
    pub kernels: Vec<ShaderKernel>,
    /// Whether the file could be read, and has no kernel.
    pub(super) is_empty: bool,
    pub(super) keyword_sets: Vec<Vec<String>>,
    /// Each once, though several kernels may reach the same code.
    pub(super) problems: Vec<Problem>,
    seen: HashSet<Identity>,
}

impl Compiled {
    /// With the keywords that `source` turns on. The file is read once, and its kernels are compiled on all cores.
    pub fn shader(path: &Path, source: &SourceOptions, progress: &Progress) -> Self {
        let mut compiled = Self::default();
        let Some(shader) = compiled.accept(source.load(path).map_err(Into::into)) else {
            return compiled;
        };
        compiled.keyword_sets = shader.keyword_sets().map(<[_]>::to_vec).collect();
        compiled.warn(shader.warnings());
        let kernels = match &source.kernel {
            Some(name) => vec![kernel_named(&shader, name)],
            None => {
                let count = shader.kernel_names().len();
                progress.expect_kernels(count);
                let kernels = (0..count).into_par_iter().map(|index| shader.kernel_at(index));
                kernels.inspect(|_| progress.finish_kernel()).collect()
            }
        };
        if kernels.is_empty() {
            compiled.is_empty = true;
            compiled.note(Problem::of(&anyhow!("{} has no compute kernel", path.display())));
        }
        for kernel in kernels {
            if let Some(kernel) = compiled.accept(kernel.map_err(Into::into)) {
                compiled.warn(kernel.warnings());
                compiled.kernels.push(kernel);
            }
        }
        compiled
    }

    /// A job's kernels and names are checked, and that its files are there. None is read.
    pub(super) fn job(path: &Path, source: &SourceOptions) -> Self {
        let mut compiled = Self::default();
        let Some(mut job) = compiled.accept(job::file::read(path, &[])) else {
            return compiled;
        };
        job.add_source_options(source);
        // The viewer makes the texture on show, if the job has none.
        job.show = None;
        let mut seen = HashSet::new();
        for kernel in compiled.accept(job.kernels()).unwrap_or_default() {
            compiled.warn([kernel.shader().warnings(), kernel.warnings()].concat());
            if seen.insert((kernel.shader().name().to_owned(), kernel.name().to_owned())) {
                compiled.kernels.push(kernel);
            }
        }
        for declaration in job.resources() {
            // A flag, or an earlier job, may yet supply it.
            let missing = declaration
                .paths()
                .into_iter()
                .find(|path| !path.exists() && path != "-");
            let fault = missing.map(|path| anyhow!("there is no file {}", path.display()));
            if let Err(fault) = declaration.origin.explain(fault.map_or(Ok(()), Err)) {
                compiled.note(Problem::of(&fault).into_iter().map(Problem::into_warning));
            }
        }
        compiled
    }

    pub fn passes(&self) -> bool {
        !self.problems.iter().any(|problem| problem.is_error)
    }

    pub fn report(&self) {
        self.problems.iter().for_each(Problem::report);
    }

    fn accept<T>(&mut self, result: Result<T>) -> Option<T> {
        result.inspect_err(|error| self.note(Problem::of(error))).ok()
    }

    fn warn(&mut self, warnings: Vec<Diagnostic>) {
        self.note(warnings.iter().map(Problem::from));
    }

    pub(super) fn note(&mut self, problems: impl IntoIterator<Item = Problem>) {
        let new = problems
            .into_iter()
            .filter(|problem| self.seen.insert(problem.identity(Path::new(""))));
        self.problems.extend(new);
    }
}

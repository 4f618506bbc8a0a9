//! Compiles a shader under several choices of Unity's keywords.

use std::path::Path;

use anyhow::{Result, bail};
use rayon::prelude::*;

use super::compiled::Compiled;
use super::problem::Problem;
use super::progress::Progress;
use crate::source::SourceOptions;

const MAX_VARIANTS: usize = 1 << 16;

/// In a set, it stands for none of the others.
const NONE: &str = "_";

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Keywords {
    /// The first of each set
    Default,
    /// Each once, with the first of every other set
    Each,
    /// Every combination
    All,
}

/// The kernels with the default keywords, the problems with any, and the number of variants that were tried.
pub fn compile(
    path: &Path,
    source: &SourceOptions,
    keywords: Keywords,
    progress: &Progress,
) -> (Compiled, usize) {
    let mut compiled = Compiled::shader(path, source, progress);
    let all_sets = std::mem::take(&mut compiled.keyword_sets);
    let is_defined = |keyword: &String| {
        source
            .define
            .iter()
            .any(|it| it.split('=').next() == Some(keyword))
    };
    let sets: Vec<_> = all_sets
        .iter()
        .filter(|set| !set.iter().any(is_defined))
        .map(Vec::as_slice)
        .collect();
    let others = match choices(&sets, keywords) {
        Ok(others) => others,
        Err(fault) => {
            compiled.note(Problem::of(&fault.context(path.display().to_string())));
            return (compiled, 1);
        }
    };
    let problems_with = |choice: &Vec<usize>| {
        let (mut source, flags) = (source.clone(), defines(&sets, choice));
        source.define.extend_from_slice(&flags);
        let problems = Compiled::shader(path, &source, progress).problems.into_iter();
        problems
            .map(|problem| problem.with_keywords(&flags))
            .collect::<Vec<_>>()
    };
    compiled.note(others.par_iter().flat_map_iter(problems_with).collect::<Vec<_>>());
    (compiled, 1 + others.len())
}

/// For each variant but the default one, the place of its keyword in each set.
fn choices(sets: &[&[String]], keywords: Keywords) -> Result<Vec<Vec<usize>>> {
    let mut choices = vec![vec![0; sets.len()]];
    for (index, set) in sets.iter().enumerate() {
        let bases = match keywords {
            Keywords::Default => 0,
            Keywords::Each => 1,
            Keywords::All => choices.len(),
        };
        if bases * set.len() > MAX_VARIANTS {
            bail!("its keywords have more than {MAX_VARIANTS} combinations: fix some with `-D`");
        }
        for base in 0..bases {
            for place in 1..set.len() {
                let mut choice = choices[base].clone();
                choice[index] = place;
                choices.push(choice);
            }
        }
    }
    Ok(choices.split_off(1))
}

/// The macros that make a choice.
fn defines(sets: &[&[String]], choice: &[usize]) -> Vec<String> {
    let chosen = || sets.iter().zip(choice).map(|(set, &place)| (place, &set[place]));
    // Naming `_` settles every set that has it, so their defaults must then be named too.
    let names_none = chosen().any(|(place, keyword)| place > 0 && keyword == NONE);
    let named = chosen().filter(|&(place, keyword)| keyword != NONE && (place > 0 || names_none));
    // As a macro it expands to itself, since the source may have a variable of that name.
    let none = names_none.then(|| format!("{NONE}={NONE}"));
    named.map(|(_, keyword)| keyword.clone()).chain(none).collect()
}

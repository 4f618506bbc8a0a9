//! Matches the names that a file gives its columns to the scalars of an element.

use std::collections::BTreeSet;

use anyhow::{Result, bail};

use super::Notes;
use super::element::{Element, Member};

/// For each scalar of `element`, the column that is named after it.
///
/// `position.x` answers to `Position X`, `position_x (m)` and `position[0]` too, and to `x` if no other field
/// has one.
pub fn match_columns(element: &Element, names: &[&str]) -> Result<Vec<Option<usize>>> {
    let simplified: Vec<_> = names.iter().map(|name| simplify(name)).collect();
    let spellings: Vec<_> = element.members.iter().map(spellings).collect();
    let is_unique = |spelling: &&String| spellings.iter().filter(|own| own.contains(spelling)).count() == 1;

    let mut columns = Vec::new();
    for (member, own) in element.members.iter().zip(&spellings) {
        let exact = positions(names.iter().map(|name| !name.is_empty() && *name == member.name));
        let loose = own
            .iter()
            .filter(|spelling| simplified.contains(spelling))
            .filter(is_unique)
            .map(|spelling| positions(simplified.iter().map(|name| name == spelling)));
        let found = std::iter::once(exact)
            .chain(loose)
            .find(|found| !found.is_empty())
            .unwrap_or_default();
        if let [first, second, ..] = found[..] {
            bail!(
                "both `{}` and `{}` name `{}`",
                names[first],
                names[second],
                member.name
            );
        }
        columns.push(found.first().copied());
    }
    Ok(columns)
}

/// The columns, if every scalar has one. Otherwise an error that lists those that have none.
pub fn require_all(element: &Element, columns: &[Option<usize>], names: &[&str]) -> Result<Vec<usize>> {
    let members = element.members.iter().zip(columns);
    let missing: Vec<_> = members
        .filter(|(_, column)| column.is_none())
        .map(|(member, _)| &member.name)
        .collect();
    // The one scalar of an element has no name.
    if missing.iter().any(|name| name.is_empty()) {
        bail!(
            "a `{}` is one value, but the names are {}",
            element.name,
            list(names)
        );
    }
    if !missing.is_empty() {
        bail!(
            "nothing is named {} of `{}`; the names are {}",
            list(missing),
            element.name,
            list(names)
        );
    }
    Ok(columns.iter().flatten().copied().collect())
}

/// Warns of named columns that no scalar takes.
pub fn warn_of_unused(element: &Element, columns: &[usize], names: &[&str], notes: &mut Notes) {
    let named = names.iter().enumerate().filter(|(_, name)| !name.is_empty());
    let unused: Vec<_> = named
        .filter(|(column, _)| !columns.contains(column))
        .map(|(_, name)| name)
        .collect();
    if !unused.is_empty() {
        let unused = list(unused);
        notes.warn(format!(
            "`{}` has no place for {unused}, which is left out",
            element.name
        ));
        notes.left_out = Some(unused);
    }
}

/// Names in backquotes, cut short if there are many.
pub fn list(names: impl IntoIterator<Item = impl std::fmt::Display>) -> String {
    const SHOWN: usize = 12;
    let mut quoted: Vec<_> = names.into_iter().map(|name| format!("`{name}`")).collect();
    if quoted.len() > SHOWN {
        let rest = quoted.split_off(SHOWN);
        quoted.push(format!("and {} more", rest.len()));
    }
    quoted.join(", ")
}

/// The likeliest meaning of an unknown name, or else all that it could have been.
pub fn suggest<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let known: BTreeSet<_> = known.into_iter().collect();
    let distance = |other: &str| strsim::damerau_levenshtein(&name.to_lowercase(), &other.to_lowercase());
    match known.iter().min_by_key(|other| distance(other)) {
        Some(closest) if distance(closest) <= name.len() / 3 => format!("did you mean `{closest}`?"),
        Some(_) => format!("the names are {}", list(known)),
        None => "there are none".to_owned(),
    }
}

fn positions(flags: impl Iterator<Item = bool>) -> Vec<usize> {
    flags
        .enumerate()
        .filter(|&(_, flag)| flag)
        .map(|(position, _)| position)
        .collect()
}

/// The simplified names of a scalar, the most specific first.
fn spellings(member: &Member) -> Vec<String> {
    let (field, index) = (simplify(&member.field), member.index);
    let mut spellings = vec![simplify(&member.name), format!("{field}{index}")];
    if member.is_component {
        let letters = ["xyzw", "rgba"].map(|letters| &letters[index..=index]);
        spellings.extend(letters.map(|letter| format!("{field}{letter}")));
        spellings.extend(letters.map(str::to_owned));
    }
    spellings.retain(|spelling| !spelling.is_empty());
    spellings
}

/// Drops case, punctuation and a unit in parentheses.
pub fn simplify(name: &str) -> String {
    let name = name.split('(').next().unwrap_or_default();
    name.chars()
        .filter(|c| c.is_alphanumeric())
        .flat_map(char::to_lowercase)
        .collect()
}

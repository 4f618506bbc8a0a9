//! Or-patterns under a guard, which Rust tries once for each alternative that matches.

use std::collections::HashSet;

use super::value::Borrow;
use crate::quotation::tree::{Arm, Mode, Pattern};

/// The patterns to try in turn for an arm, each with the arm's guard.
pub(super) fn attempts(arm: &Arm) -> Vec<Pattern> {
    match arm.guard {
        Some(_) => expand(arm.pattern.clone()),
        None => vec![arm.pattern.clone()],
    }
}

/// How `patterns` use the place that they match.
pub(super) fn borrow_in<'a>(patterns: impl IntoIterator<Item = &'a Pattern>) -> Borrow {
    fn has_ref_mut(pattern: &mut Pattern) -> bool {
        matches!(
            pattern,
            Pattern::Bind {
                mode: Mode::BorrowMutably,
                ..
            }
        ) || parts(pattern).into_iter().any(has_ref_mut)
    }
    match patterns
        .into_iter()
        .any(|pattern| has_ref_mut(&mut pattern.clone()))
    {
        true => Borrow::Mutable,
        false => Borrow::Shared,
    }
}

fn expand(mut pattern: Pattern) -> Vec<Pattern> {
    let Some(Pattern::Any { cases }) = first_choice(&mut pattern).cloned() else {
        return vec![pattern];
    };
    let with_case = |case| {
        let mut copy = pattern.clone();
        *first_choice(&mut copy).expect("the original has one") = case;
        expand(copy)
    };
    cases.into_iter().flat_map(with_case).collect()
}

/// The first `a | b` that can bind its variables in more than one way.
fn first_choice(pattern: &mut Pattern) -> Option<&mut Pattern> {
    if matches!(pattern, Pattern::Any { cases } if !are_distinct_variants(cases)) && binds(pattern) {
        return Some(pattern);
    }
    parts(pattern).into_iter().find_map(first_choice)
}

fn are_distinct_variants(cases: &[Pattern]) -> bool {
    let mut seen = HashSet::new();
    cases.iter().all(|case| match case {
        Pattern::Sequence { variant, .. } | Pattern::Struct { variant, .. } => seen.insert(variant),
        _ => false,
    })
}

fn binds(pattern: &mut Pattern) -> bool {
    matches!(pattern, Pattern::Bind { .. }) || parts(pattern).into_iter().any(binds)
}

fn parts(pattern: &mut Pattern) -> Vec<&mut Pattern> {
    match pattern {
        Pattern::Bind {
            inner: Some(inner), ..
        }
        | Pattern::Typed { inner, .. }
        | Pattern::Dereference { inner } => vec![&mut **inner],
        Pattern::Any { cases } => cases.iter_mut().collect(),
        Pattern::Sequence { before, after, .. } => {
            before.iter_mut().chain(after.iter_mut().flatten()).collect()
        }
        Pattern::Struct { fields, .. } => fields.iter_mut().map(|(_, inner)| inner).collect(),
        _ => Vec::new(),
    }
}

//! How a result differs from what is expected, in words.

use anyhow::{Result, bail};

use super::pairing;
use super::rule::Rule;
use super::samples::Pair;
use crate::data::texture::describe_size;
use crate::job::Tolerance;
use crate::report::count;

pub struct Mismatch {
    pub text: String,
    /// Each element that differs, and by how much. None are listed if the sizes differ.
    pub errors: Vec<(usize, f64)>,
}

pub fn compare(pair: &Pair, tolerance: Tolerance) -> Result<Option<Mismatch>> {
    let rules = Rule::all(pair, tolerance)?;
    let [own, wanted] = [&pair.actual, &pair.expected].map(|bytes| bytes.len() / pair.element.size);
    let text = match pair.sizes {
        Some([own, wanted]) if own != wanted => {
            format!("it is {}, not {}", describe_size(own), describe_size(wanted))
        }
        _ if own != wanted => format!("it has {}, not {wanted}", count(own, "element")),
        _ if own * rules.len() == 0 && !pair.expects_nothing => {
            bail!("there is nothing to compare: if it is meant to be empty, write `expect = []`")
        }
        _ if tolerance.any_order => return Ok(in_any_order(pair, &rules)),
        _ => return Ok(in_order(pair, &rules)),
    };
    Ok(Some(Mismatch {
        text,
        errors: Vec::new(),
    }))
}

fn in_order(pair: &Pair, rules: &[Rule]) -> Option<Mismatch> {
    let size = pair.element.size;
    let sides = |index: usize| [&pair.actual, &pair.expected].map(|bytes| &bytes[index * size..][..size]);
    let worst_scalar = |index| {
        let [actual, expected] = sides(index);
        worst(
            rules
                .iter()
                .filter_map(|rule| Some((rule, rule.error(actual, expected)?))),
        )
    };
    let total = pair.actual.len() / size;
    let errors: Vec<_> = (0..total)
        .filter_map(|index| Some((index, worst_scalar(index)?.1)))
        .collect();
    let describe = |index| {
        let member = worst_scalar(index)?.0.member;
        let [actual, expected] = sides(index).map(|element| pair.text(member, element));
        let hint = if actual == expected { NAN_HINT } else { "" };
        Some(format!(
            "{}{} is {actual}, expected {expected}{hint}",
            pair.place(index),
            member.in_parentheses()
        ))
    };
    let (first, worst) = (
        describe(errors.first()?.0)?,
        describe(worst(errors.iter().copied())?.0)?,
    );
    let total = count(total, pair.noun());
    let text = format!(
        "{} of {total} differ\n  first: {first}\n  worst: {worst}",
        errors.len()
    );
    Some(Mismatch { text, errors })
}

const NAN_HINT: &str = "; a NaN passes only with `tolerance = { equal_nan = true }`";

/// The first of those with the greatest error.
pub fn worst<T>(errors: impl Iterator<Item = (T, f64)>) -> Option<(T, f64)> {
    errors.reduce(|worst, next| if next.1 > worst.1 { next } else { worst })
}

fn in_any_order(pair: &Pair, rules: &[Rule]) -> Option<Mismatch> {
    let [actual, expected] = pair.elements();
    let [extra, missing] = pairing::unpaired(&actual, &expected, rules);
    let whole = |element: &[u8]| {
        let scalars = pair
            .element
            .members
            .iter()
            .map(|member| pair.text(member, element));
        scalars.collect::<Vec<_>>().join(", ")
    };
    let (&first, &lacking) = extra.first().zip(missing.first())?;
    let has_nan = rules
        .iter()
        .any(|rule| rule.error(actual[first], actual[first]).is_some());
    let text = format!(
        "{} of {} differ, in any order\n  first: {} is {}, which is not expected{}\n  lacks: {}, which is expected as {}",
        extra.len(),
        count(actual.len(), pair.noun()),
        pair.place(first),
        whole(actual[first]),
        if has_nan { NAN_HINT } else { "" },
        whole(expected[lacking]),
        pair.place(lacking),
    );
    let errors = extra.into_iter().map(|index| (index, 1.0)).collect();
    Some(Mismatch { text, errors })
}

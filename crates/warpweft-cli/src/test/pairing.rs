//! Pairs elements that may come in any order with the expected ones.
//!
//! Sorting both is not enough under a tolerance, since near ties in one scalar may fall either way. So this is a
//! maximum bipartite matching, in which sorting gives the first pairs and narrows the search for the others.

use std::cmp::{Ordering, Reverse};
use std::collections::{BTreeSet, VecDeque};
use std::ops::Range;

use super::rule::Rule;

/// An actual element if `side` is 0, and an expected one if it is 1.
#[derive(Clone, Copy)]
struct Item<'a> {
    side: usize,
    index: usize,
    bytes: &'a [u8],
}

/// The indices of the actual elements that find no partner, and of the expected ones.
pub fn unpaired(actual: &[&[u8]], expected: &[&[u8]], rules: &[Rule]) -> [Vec<usize>; 2] {
    let mut items = Vec::new();
    for (side, elements) in [actual, expected].into_iter().enumerate() {
        items.extend(
            elements
                .iter()
                .enumerate()
                .map(|(index, bytes)| Item { side, index, bytes }),
        );
    }
    // No pair lies across a gap that is wider than the tolerance.
    let mut clusters = vec![&mut items[..]];
    for rule in rules {
        let is_near = |one: &Item, other: &Item| {
            rule.error(one.bytes, other.bytes).is_none() || rule.error(other.bytes, one.bytes).is_none()
        };
        clusters
            .iter_mut()
            .for_each(|cluster| cluster.sort_by_cached_key(|item| rule.rank(item.bytes)));
        clusters = clusters
            .into_iter()
            .flat_map(|cluster| cluster.chunk_by_mut(is_near))
            .collect();
    }
    let mut alone = [Vec::new(), Vec::new()];
    for item in clusters
        .into_iter()
        .flat_map(|cluster| unpaired_in(cluster, rules))
    {
        alone[item.side].push(item.index);
    }
    alone.iter_mut().for_each(|indices| indices.sort_unstable());
    alone
}

fn unpaired_in<'a>(cluster: &mut [Item<'a>], rules: &[Rule]) -> Vec<Item<'a>> {
    // The scalar with the most values leaves the fewest candidates.
    let values = |rule: &Rule| {
        cluster
            .iter()
            .map(|item| rule.rank(item.bytes))
            .collect::<BTreeSet<_>>()
            .len()
    };
    let mut rules = rules.to_vec();
    rules.sort_by_cached_key(|rule| Reverse(values(rule)));
    cluster.sort_by(|one, other| {
        one.side
            .cmp(&other.side)
            .then_with(|| order_of(&rules, one.bytes, other.bytes))
    });
    let (actual, expected) = cluster.split_at(cluster.partition_point(|item| item.side == 0));
    let mut pairing = Pairing {
        actual: actual.iter().map(|item| item.bytes).collect(),
        expected: expected.iter().map(|item| item.bytes).collect(),
        rules: &rules,
        partners: [vec![None; actual.len()], vec![None; expected.len()]],
    };
    pairing.merge();
    if !rules.iter().all(Rule::is_exact) {
        pairing.augment();
    }
    let partners = pairing.partners.concat().into_iter().zip(&*cluster);
    partners
        .filter(|(partner, _)| partner.is_none())
        .map(|(_, &item)| item)
        .collect()
}

fn order_of(rules: &[Rule], one: &[u8], other: &[u8]) -> Ordering {
    rules
        .iter()
        .map(|rule| rule.rank(one))
        .cmp(rules.iter().map(|rule| rule.rank(other)))
}

/// Both sides are sorted.
struct Pairing<'a> {
    actual: Vec<&'a [u8]>,
    expected: Vec<&'a [u8]>,
    rules: &'a [Rule<'a>],
    /// Of each actual element, and of each expected one.
    partners: [Vec<Option<usize>>; 2],
}

impl Pairing<'_> {
    fn suits(&self, actual: usize, expected: usize) -> bool {
        self.rules
            .iter()
            .all(|rule| rule.error(self.actual[actual], self.expected[expected]).is_none())
    }

    /// Gives the expected element's former partner.
    fn join(&mut self, actual: usize, expected: usize) -> Option<usize> {
        self.partners[0][actual] = Some(expected);
        self.partners[1][expected].replace(actual)
    }

    fn merge(&mut self) {
        let (mut actual, mut expected) = (0, 0);
        while actual < self.actual.len() && expected < self.expected.len() {
            if self.suits(actual, expected) {
                self.join(actual, expected);
                (actual, expected) = (actual + 1, expected + 1);
            } else if order_of(self.rules, self.actual[actual], self.expected[expected]).is_lt() {
                actual += 1;
            } else {
                expected += 1;
            }
        }
    }

    /// The actual elements whose first scalar suits an expected one's.
    fn candidates(&self, expected: usize) -> Range<usize> {
        let (rule, expected) = (&self.rules[0], self.expected[expected]);
        let suits = |actual: &[u8]| rule.error(actual, expected).is_none();
        let is_below = |actual: &[u8]| rule.rank(actual) < rule.rank(expected);
        let start = self.actual.partition_point(|it| is_below(it) && !suits(it));
        start..self.actual.partition_point(|it| is_below(it) || suits(it))
    }

    /// Searches breadth first for a way to give each expected element a partner, by moving others.
    fn augment(&mut self) {
        let count = self.actual.len();
        let (mut taken, mut free): (BTreeSet<_>, BTreeSet<_>) =
            (0..count).partition(|&it| self.partners[0][it].is_some());
        let mut reached_from = vec![0; count];
        for start in 0..self.expected.len() {
            if self.partners[1][start].is_some() {
                continue;
            }
            let (mut queue, mut visited) = (VecDeque::from([start]), Vec::new());
            while let Some(expected) = queue.pop_front() {
                let range = self.candidates(expected);
                if let Some(&found) = free.range(range.clone()).find(|&&it| self.suits(it, expected)) {
                    let mut displaced = self.join(found, expected);
                    while let Some(actual) = displaced {
                        displaced = self.join(actual, reached_from[actual]);
                    }
                    free.remove(&found);
                    // After a failed search, those that it visited lead nowhere, and stay out.
                    taken.extend(visited.into_iter().chain([found]));
                    break;
                }
                for actual in taken.extract_if(range, |&it| self.suits(it, expected)) {
                    reached_from[actual] = expected;
                    visited.push(actual);
                    queue.extend(self.partners[0][actual]);
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::element::Element;
    use crate::data::number::Storage;
    use crate::job::Tolerance;
    use crate::test::samples::Pair;

    /// The most pairs that there can be, by trying every way.
    fn most_pairs(actual: &[&[u8]], expected: &[&[u8]], rules: &[Rule]) -> usize {
        let Some((first, rest)) = actual.split_first() else {
            return 0;
        };
        let suits = |&at: &usize| rules.iter().all(|rule| rule.error(first, expected[at]).is_none());
        let with = |at: usize| 1 + most_pairs(rest, &[&expected[..at], &expected[at + 1..]].concat(), rules);
        (0..expected.len())
            .filter(suits)
            .map(with)
            .fold(most_pairs(rest, expected, rules), usize::max)
    }

    #[test]
    fn as_many_are_paired_as_can_be() {
        let mut state = 1u32;
        let mut side = || {
            let number = |_| {
                state = state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
                ((state >> 20) as f32 % 5.0 - 2.0).to_le_bytes()
            };
            (0..12).flat_map(number).collect::<Vec<_>>()
        };
        for round in 0..300 {
            let pair = Pair {
                element: Element::packed(Storage::F32, 2),
                actual: side(),
                expected: side(),
                sizes: None,
                full_scale: None,
                expects_nothing: false,
            };
            let tolerance = Tolerance {
                absolute: f64::from(round % 3),
                relative: 0.25 * f64::from(round % 4),
                ..Tolerance::default()
            };
            let (rules, [actual, expected]) = (Rule::all(&pair, tolerance).unwrap(), pair.elements());
            let left = actual.len() - most_pairs(&actual, &expected, &rules);
            assert_eq!(
                unpaired(&actual, &expected, &rules).map(|alone| alone.len()),
                [left; 2]
            );
        }
    }
}

//! Counts findings, and merges those of several cores.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use warpweft_backend::{Finding, FindingKind};
use warpweft_ir::{ResourceId, SourceLocation, Span};

use crate::launch::Context;

/// Findings are one if they have the same kind, resource and source lines.
type Key = (FindingKind, Option<ResourceId>, [Option<(Arc<str>, u32)>; 2]);

pub struct Findings<'a> {
    pub(super) context: &'a Context<'a>,
    /// The running group's place in the launch's order.
    ordinal: u64,
    /// Each with the group that was the first to make it.
    entries: Vec<(u64, Key, Finding)>,
    /// Which entry counts what happens at these spans. There is none if the source accepts it.
    by_spans: FxHashMap<(FindingKind, Option<ResourceId>, [Span; 2]), Option<usize>>,
    by_lines: FxHashMap<Key, usize>,
    pub(super) has_seen_nan: bool,
}

/// Whether a comment at this place accepts findings of this kind. A launch that is stopped has to say why.
fn accepts(place: &SourceLocation, kind: FindingKind) -> bool {
    let spelling = |name: &str| {
        name.trim()
            .to_lowercase()
            .replace(['-', '_'], " ")
            .replace("ized", "ised")
    };
    let mut names = place.allowed.iter().flat_map(|list| list.split(','));
    kind != FindingKind::StepBudget && names.any(|name| spelling(name) == spelling(&kind.to_string()))
}

impl<'a> Findings<'a> {
    pub fn new(context: &'a Context<'a>) -> Self {
        Self {
            context,
            ordinal: 0,
            entries: Vec::new(),
            by_spans: FxHashMap::default(),
            by_lines: FxHashMap::default(),
            has_seen_nan: false,
        }
    }

    pub fn begin_group(&mut self, ordinal: u64) {
        self.ordinal = ordinal;
    }

    /// Counts a finding unless the source accepts it, and returns whether it did. Only the first of its sort is
    /// worded: a message, and a note for each span.
    pub(super) fn report(
        &mut self,
        kind: FindingKind,
        resource: Option<ResourceId>,
        spans: [Span; 2],
        word: impl FnOnce() -> (String, [String; 2]),
    ) -> bool {
        let kernel = &self.context.code.kernel;
        let index = *self.by_spans.entry((kind, resource, spans)).or_insert_with(|| {
            let mut places = spans.map(|span| kernel.place(span));
            if places.iter().flatten().any(|place| accepts(place, kind)) {
                return None;
            }
            let mut lines = places.map(|place| place.map(|place| (place.file.clone(), place.line)));
            // Otherwise the second place is where a value is used, and the first such one is enough.
            if !matches!(kind, FindingKind::DataRace | FindingKind::DivergentBarrier) {
                places[1].take_if(|_| lines[0] == lines[1]);
                lines[1] = None;
            }
            lines.sort();
            let index = self
                .by_lines
                .entry((kind, resource, lines))
                .or_insert_with_key(|key| {
                    let (message, notes) = word();
                    let places = (places.into_iter().zip(notes))
                        .filter_map(|(place, note)| Some((place?.clone(), note)));
                    let finding = Finding {
                        kind,
                        message,
                        places: places.collect(),
                        count: 0,
                    };
                    self.entries.push((self.ordinal, key.clone(), finding));
                    self.entries.len() - 1
                });
            Some(*index)
        });
        index.map(|index| self.entries[index].2.count += 1).is_some()
    }

    /// The findings as a list that no longer needs the launch.
    pub fn into_part(self) -> Part {
        Part(self.entries)
    }
}

/// What one core has found, in the groups that it ran in order.
#[derive(Default)]
pub struct Part(Vec<(u64, Key, Finding)>);

/// What one core would have found in all the groups, up to `most` findings.
pub fn merge(parts: Vec<Part>, most: usize) -> Vec<Finding> {
    let mut entries: Vec<_> = parts.into_iter().flat_map(|part| part.0).collect();
    entries.sort_by_key(|&(ordinal, ..)| ordinal);
    let (mut findings, mut indices) = (Vec::<Finding>::new(), FxHashMap::<Key, usize>::default());
    for (_, key, finding) in entries {
        if finding.kind == FindingKind::Nan && findings.iter().any(|its| its.kind == FindingKind::Nan) {
            continue;
        }
        if let Some(&index) = indices.get(&key) {
            findings[index].count += finding.count;
        } else if findings.len() < most.max(1) || finding.kind == FindingKind::StepBudget {
            indices.insert(key, findings.len());
            findings.push(finding);
        }
    }
    findings
}

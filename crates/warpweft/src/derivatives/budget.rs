//! How much a tape saves. Past its budget it keeps only checkpoints, and the steps between them run again.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::versions::{MemoryId, Version};

/// A checkpoint copies what a step only overwrites, too. A tape of so few steps is spared that.
pub(super) const FIRST_STEPS: usize = 8;

/// The bytes that a tape may always save.
const LEAST: u64 = 8 << 20;

/// It saves this many copies of its largest resource, if they fit in [`GENEROUS`] bytes.
const COPIES: u64 = 128;
const GENEROUS: u64 = 1 << 30;

/// What each memory holds.
pub(super) type State = FxHashMap<MemoryId, Arc<Version>>;

/// The steps from `first` to the next segment's first.
pub(super) struct Segment {
    pub first: usize,
    /// Of the memories that they touch, before them.
    pub start: State,
}

#[derive(Default)]
pub(super) struct Budget {
    pub limit: Option<u64>,
    pub segments: Vec<Segment>,
    /// How much the steps of a segment would save, once the tape has given up saving it all.
    interval: Option<u64>,
    /// How much all steps would save, and those of the last segment.
    total: u64,
    latest: u64,
    largest_resource: u64,
}

impl Budget {
    /// By default it grows as the root of the steps, so that most of them run again only once.
    pub fn bytes(&self) -> u64 {
        let root = 2.2 * (self.total as f64 * self.largest_resource as f64).sqrt();
        let generous = GENEROUS.min(self.largest_resource.saturating_mul(COPIES));
        self.limit.unwrap_or(LEAST.max(generous).max(root as u64))
    }

    /// Whether steps still save what their derivatives need.
    pub fn saves_all(&self) -> bool {
        self.interval.is_none()
    }

    pub fn note_written(&mut self, size: u64) {
        self.largest_resource = self.largest_resource.max(size);
    }

    pub fn open_segment(&mut self, first: usize) {
        self.latest = 0;
        self.segments.push(Segment {
            first,
            start: State::default(),
        });
    }

    /// Takes note of a step that would save `cost` bytes, when the tape has `steps` of them and holds `held` bytes.
    /// Returns whether the segments' steps must drop what they have saved.
    pub fn advance(&mut self, cost: u64, steps: usize, held: u64) -> bool {
        self.total = self.total.saturating_add(cost);
        self.latest = self.latest.saturating_add(cost);
        let bytes = self.bytes();
        match self.interval {
            None if self.segments.is_empty() && (steps >= FIRST_STEPS || held > bytes / 4) => {
                self.open_segment(steps)
            }
            None if held > bytes => {
                self.interval = Some(bytes / 2 + 1);
                self.open_segment(steps);
                return true;
            }
            Some(interval) if self.latest >= interval => {
                if held > bytes / 5 * 3 {
                    self.interval = Some(interval.saturating_mul(2));
                    self.merge_pairs();
                }
                self.open_segment(steps);
            }
            _ => {}
        }
        false
    }

    fn merge_pairs(&mut self) {
        let mut segments = std::mem::take(&mut self.segments).into_iter();
        while let Some(mut merged) = segments.next() {
            // What the first does not touch is the same at the start of both.
            for (memory, version) in segments.next().into_iter().flat_map(|second| second.start) {
                merged.start.entry(memory).or_insert(version);
            }
            self.segments.push(merged);
        }
    }
}

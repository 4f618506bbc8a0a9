//! Which rank has which rows.

use std::ops::Range;

/// How rows are shared out: in order of rank, as evenly as can be. Some ranks may get none.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[must_use]
pub struct Split {
    pub(crate) halo: usize,
    pub(crate) multiple: usize,
}

impl Split {
    /// No halo, and a boundary at any row.
    pub const fn new() -> Self {
        Self { halo: 0, multiple: 1 }
    }

    /// Each rank also holds a copy of this many rows on either side of its own, where there are any.
    pub const fn halo(self, rows: usize) -> Self {
        Self { halo: rows, ..self }
    }

    /// Boundaries fall at multiples of this many rows. For a kernel whose threads cooperate, give the size of
    /// its groups along the axis that is split. Zero counts as one.
    pub const fn multiple_of(self, rows: usize) -> Self {
        Self {
            multiple: if rows == 0 { 1 } else { rows },
            ..self
        }
    }

    /// The rows that a rank computes.
    pub(crate) fn owned(self, rows: usize, rank: usize, ranks: usize) -> Range<usize> {
        let units = rows.div_ceil(self.multiple);
        let start = |rank: usize| {
            (units / ranks * rank + rank.min(units % ranks))
                .saturating_mul(self.multiple)
                .min(rows)
        };
        start(rank)..start(rank + 1)
    }

    /// A rank's own rows and its halo. With no rows of its own, it has no halo either.
    pub(crate) fn held(self, rows: usize, rank: usize, ranks: usize) -> Range<usize> {
        let owned = self.owned(rows, rank, ranks);
        if owned.is_empty() {
            return owned;
        }
        owned.start.saturating_sub(self.halo)..owned.end.saturating_add(self.halo).min(rows)
    }
}

impl Default for Split {
    fn default() -> Self {
        Self::new()
    }
}

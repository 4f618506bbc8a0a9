//! What may be chosen freely about how a kernel runs.

use std::fmt;

use crate::Axis;

/// One way to run a kernel, whatever its grid. All those that a [`Scheduler`](super::Scheduler) offers give the
/// same results.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Schedule {
    /// The size of a physical group.
    pub(super) group_size: [u32; 3],
    /// Each hardware thread runs a box of threads, with this many *copies* along each axis. Where threads
    /// cooperate, the box is of groups, and the copies have the same place in each.
    pub(super) copies: Copies,
    /// Whether copies along x are neighbours, whose accesses can be widened, rather than a whole group apart.
    /// For merged groups, whether the same word of their shared arrays lies side by side.
    pub(super) is_contiguous: bool,
    /// Whether the tiles at the grid's edges have code of their own, so that the others need not test for edges.
    pub(super) peels_border: bool,
    pub(super) coalesces_records: bool,
    /// Whether each group has copies of the reductions. A hardware thread then runs its threads one by one.
    pub(super) privatises: bool,
    /// Whether four lanes serve one another's atomic adds to vectors.
    pub(super) spreads_atomics: bool,
    /// Whether private arrays are zeroed only as far as they are used.
    pub(super) zeroes_lazily: bool,
    /// Whether they lie in shared memory.
    pub(super) shares_arrays: bool,
    /// How many iterations of a loop run as one, unless the loop's size decides.
    pub(super) unrolling: Option<u32>,
    /// The most registers that a thread may have, unless the assembler decides.
    pub(super) registers: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Copies(pub [u32; 3]);

impl Copies {
    pub const ONE: Self = Self([1; 3]);

    pub fn along(axis: Axis, count: u32) -> Self {
        Self::ONE.with(axis, count)
    }

    pub fn with(mut self, axis: Axis, count: u32) -> Self {
        self.0[axis as usize] = count;
        self
    }

    pub fn count(self) -> u32 {
        self.0.iter().product()
    }

    /// The axes that have more than one.
    pub fn axes(self) -> impl Iterator<Item = Axis> + Clone {
        Axis::ALL
            .into_iter()
            .filter(move |&axis| self.0[axis as usize] > 1)
    }

    /// The place in the box of the copy with this number.
    pub fn place(self, copy: usize) -> [u32; 3] {
        crate::local_id(self.0, copy as u32)
    }
}

impl Schedule {
    /// One thread for each hardware thread.
    pub(super) fn plain(group_size: [u32; 3]) -> Self {
        Self {
            group_size,
            copies: Copies::ONE,
            is_contiguous: false,
            peels_border: false,
            coalesces_records: false,
            privatises: false,
            spreads_atomics: false,
            zeroes_lazily: false,
            shares_arrays: false,
            unrolling: None,
            registers: None,
        }
    }
}

/// As a profile shows it: `groups of 32×4, 4×2 threads in one, contiguous`.
impl fmt::Display for Schedule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "groups of {}", Shape(self.group_size))?;
        if self.copies != Copies::ONE {
            write!(f, ", {} threads in one", Shape(self.copies.0))?;
        }
        let traits = [
            (self.is_contiguous, "contiguous"),
            (self.peels_border, "border apart"),
            (self.privatises, "private counters"),
            (self.coalesces_records, "coalesced records"),
            (self.spreads_atomics, "spread atomics"),
            (self.zeroes_lazily, "lazy arrays"),
            (self.shares_arrays, "arrays in shared memory"),
        ];
        for (_, name) in traits.into_iter().filter(|&(applies, _)| applies) {
            write!(f, ", {name}")?;
        }
        if let Some(factor) = self.unrolling {
            write!(f, ", unrolled by {factor}")?;
        }
        self.registers
            .map_or(Ok(()), |count| write!(f, ", {count} registers"))
    }
}

struct Shape([u32; 3]);

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            [x, 1, 1] => write!(f, "{x}"),
            [x, y, 1] => write!(f, "{x}×{y}"),
            [x, y, z] => write!(f, "{x}×{y}×{z}"),
        }
    }
}

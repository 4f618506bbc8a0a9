//! The work that a device queues.

use std::ops::Range;
use std::sync::Arc;

use smallvec::SmallVec;
use warpweft_ir::{Extent, Grid};

use crate::{Memory, Program};

/// Work that stays on the device, and so can be recorded.
#[derive(Clone)]
pub enum Command<'a> {
    Launch(Launch<'a>),
    Transfer(&'a Transfer),
}

/// A command that runs no kernel of the user's.
#[derive(Clone)]
pub enum Transfer {
    /// Repeats `pattern` over `range`, whose length is a multiple of the pattern's.
    Fill {
        memory: Arc<dyn Memory>,
        range: Range<u64>,
        pattern: SmallVec<[u8; 16]>,
    },
    /// Copies the bytes `range` of `from` to `offset` in `to`. Within one memory, the two do not overlap.
    Copy {
        from: Arc<dyn Memory>,
        range: Range<u64>,
        to: Arc<dyn Memory>,
        offset: u64,
    },
}

/// One run of a kernel.
#[derive(Clone)]
pub struct Launch<'a> {
    pub program: &'a Arc<dyn Program>,
    pub threads: Threads,
    /// One for each slot, as the program's specialisation describes them.
    pub bindings: &'a [Binding],
    /// The bytes that the kernel's uniform resources are ranges of.
    pub uniforms: &'a [u8],
}

/// Which threads a launch runs.
#[derive(Clone)]
pub enum Threads {
    /// A grid that the host knows. It may be empty.
    Direct(Grid),
    /// [`Grid::of_groups`], with three `u32` counts that lie at `offset`, a multiple of 4, when the launch
    /// starts. The kernel may overwrite them.
    Indirect { memory: Arc<dyn Memory>, offset: u64 },
}

/// A buffer or texture in a slot. What the extent [holds](Extent::held) starts at its [offset](Extent::offset).
#[derive(Clone)]
pub struct Binding {
    pub memory: Arc<dyn Memory>,
    pub extent: Extent,
}

/// What ends a loop of commands: a `u32` that is not zero after a round of them.
#[derive(Clone)]
pub struct Stop {
    /// The program's own.
    pub flag: Binding,
    /// The report of the kernels' checks, if they have any.
    pub failure: Option<Binding>,
}

impl Stop {
    /// Each starts with its `u32`, which need not be aligned.
    pub fn words(&self) -> impl Iterator<Item = &Binding> {
        std::iter::once(&self.flag).chain(&self.failure)
    }
}

impl Command<'_> {
    /// All that it reads or writes.
    pub fn memories(&self) -> impl Iterator<Item = &Arc<dyn Memory>> {
        let (bindings, others): (&[Binding], _) = match self {
            Self::Launch(launch) => match &launch.threads {
                Threads::Direct(_) => (launch.bindings, [None, None]),
                Threads::Indirect { memory, .. } => (launch.bindings, [Some(memory), None]),
            },
            Self::Transfer(Transfer::Fill { memory, .. }) => (&[], [Some(memory), None]),
            Self::Transfer(Transfer::Copy { from, to, .. }) => (&[], [Some(from), Some(to)]),
        };
        let bound = bindings.iter().map(|binding| &binding.memory);
        bound.chain(others.into_iter().flatten())
    }
}

impl Transfer {
    pub fn fill(memory: &Arc<dyn Memory>, range: Range<u64>, pattern: &[u8]) -> Self {
        let (memory, pattern) = (memory.clone(), pattern.into());
        Self::Fill {
            memory,
            range,
            pattern,
        }
    }
}

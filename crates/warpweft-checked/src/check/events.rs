//! What threads do to memory.

use warpweft_ir::{ResourceId, Span, Term};

use crate::decode::Site;
use crate::run::{lanes, lowest};

/// A thread, as its group's place in the launch's order and its local index.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Thread {
    pub group: u32,
    pub local: u16,
}

/// What an operation does to memory.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Verb {
    Read,
    Write,
    Update,
    /// Reads a vector, to write it back with one part changed.
    Rewrite,
}

impl Verb {
    pub const ALL: [Self; 4] = [Self::Read, Self::Write, Self::Update, Self::Rewrite];

    #[inline]
    pub fn writes(self) -> bool {
        matches!(self, Self::Write | Self::Update)
    }

    pub fn text(self) -> &'static str {
        match self {
            Self::Read => "reads",
            Self::Write => "writes",
            Self::Update => "atomically updates",
            Self::Rewrite => "may overwrite",
        }
    }
}

/// One thread's run of an operation on memory.
#[derive(Clone, Copy)]
pub struct Event {
    pub thread: Thread,
    pub span: Span,
    pub verb: Verb,
    pub resource: Option<ResourceId>,
}

/// The same for some lanes of a subgroup, each of which moves `count` consecutive scalars of `size` bytes.
#[derive(Clone, Copy)]
pub struct Sweep<'a> {
    /// The thread in lane 0.
    pub first: Thread,
    pub lanes: u64,
    /// For each lane, where it starts in the bytes that hold the resource.
    pub offsets: &'a [usize],
    pub size: usize,
    pub count: usize,
    pub verb: Verb,
    pub is_atomic: bool,
    /// Whether nothing needs what it reads.
    pub is_blind: bool,
    pub resource: Option<ResourceId>,
    pub span: Span,
    pub site: Site,
    /// How the access indexes its outermost array.
    pub array: Option<&'a Term>,
}

impl Sweep<'_> {
    #[inline]
    pub fn thread(&self, lane: usize) -> Thread {
        Thread {
            group: self.first.group,
            local: self.first.local + lane as u16,
        }
    }

    pub fn event(&self, lane: usize) -> Event {
        Event {
            thread: self.thread(lane),
            span: self.span,
            verb: self.verb,
            resource: self.resource,
        }
    }

    /// Where the lowest lane starts.
    #[inline]
    pub fn start(&self) -> usize {
        self.offsets[lowest(self.lanes)]
    }

    /// Calls `transfer` with the lane, the number and the offset of each scalar.
    #[inline(always)]
    pub fn transfer_all(&self, mut transfer: impl FnMut(usize, usize, usize) -> bool) {
        for lane in lanes(self.lanes) {
            for index in 0..self.count {
                transfer(lane, index, self.offsets[lane] + index * self.size);
            }
        }
    }
}

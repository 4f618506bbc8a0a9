//! Where the undefined values of the running group come from.

use rustc_hash::FxHashMap;
use warpweft_ir::{ResourceId, Span, Term};

use super::{Event, Miss};

/// Past this many origins in one group, reads at one place share theirs.
const MOST_ORIGINS: usize = 1 << 16;

/// Says that a value is defined, or lies in a variable or in shared memory that has not been set, or else is one
/// more than an index into [`Origins`].
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Origin(u32);

impl Origin {
    pub const DEFINED: Self = Self(0);
    const UNSET: u32 = 1 << 31;

    pub fn unset(resource: ResourceId) -> Self {
        Self(Self::UNSET | resource.0)
    }

    #[inline(always)]
    pub fn is_defined(self) -> bool {
        self.0 == 0
    }

    #[inline(always)]
    pub fn is_unset(self) -> bool {
        self.0 & Self::UNSET != 0
    }

    pub fn unset_resource(self) -> Option<ResourceId> {
        self.is_unset().then_some(ResourceId(self.0 & !Self::UNSET))
    }
}

/// Why a read gives an undefined value.
#[derive(Clone, Copy)]
pub enum Cause {
    Miss(Miss),
    /// No thread has written this byte of shared memory, which the read reaches through `array`.
    Unwritten {
        offset: usize,
        array: Option<Term>,
    },
    /// The thread has not set this part of a variable. All such reads at one place have one origin.
    Unset,
}

#[derive(Clone, Copy)]
enum Node {
    Read(Event, Cause),
    Both(Origin, Origin),
    /// It has been reported, and is not reported again.
    Spent,
}

#[derive(Default)]
pub struct Origins {
    nodes: Vec<Node>,
    /// The last read of each resource at each place.
    latest: FxHashMap<(Span, Option<ResourceId>, bool), Origin>,
    /// The last two that were combined, and the result. Neighbouring lanes often ask for the same.
    combined: [Origin; 3],
}

impl Origins {
    pub fn clear(&mut self) {
        self.nodes.clear();
        self.latest.clear();
        self.combined = Default::default();
    }

    fn add(&mut self, node: Node) -> Origin {
        self.nodes.push(node);
        Origin(self.nodes.len() as u32)
    }

    pub fn read(&mut self, event: Event, cause: Cause) -> Origin {
        let is_unset = matches!(cause, Cause::Unset);
        let key = (event.span, event.resource, is_unset);
        match self.latest.get(&key) {
            Some(&origin) if is_unset || self.nodes.len() >= MOST_ORIGINS => origin,
            _ => {
                let origin = self.add(Node::Read(event, cause));
                self.latest.insert(key, origin);
                origin
            }
        }
    }

    /// The origin of what is computed from two values.
    #[inline]
    pub fn both(&mut self, a: Origin, b: Origin) -> Origin {
        if a.is_defined() || a == b {
            return b;
        }
        if b.is_defined() || self.nodes.len() >= MOST_ORIGINS {
            return a;
        }
        if self.combined[..2] != [a, b] {
            self.combined = [a, b, self.add(Node::Both(a, b))];
        }
        self.combined[2]
    }

    /// Calls `report` with each read that an origin goes back to, unless that has been done.
    pub fn spend(&mut self, origin: Origin, mut report: impl FnMut(&Event, Cause)) {
        let mut pending = vec![origin];
        while let Some(Origin(number)) = pending.pop() {
            let node = &mut self.nodes[number as usize - 1];
            match *node {
                Node::Read(event, Cause::Unset) => report(&event, Cause::Unset),
                Node::Read(event, cause) => {
                    *node = Node::Spent;
                    report(&event, cause);
                }
                Node::Both(a, b) => {
                    *node = Node::Spent;
                    pending.extend([b, a]);
                }
                Node::Spent => {}
            }
        }
    }
}

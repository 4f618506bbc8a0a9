//! What a source says beyond its IR.

use std::ops::BitOr;
use std::sync::Arc;

use super::{Access, ResourceId, Value, Values};

/// Where the IR defines what a language leaves undefined, a note says so, and `checked` reports code that counts on
/// it. No note changes what a kernel computes, and [`optimise`](crate::passes::optimise) starts by dropping them.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Note {
    /// This private variable has no value, until it is written.
    Unset(ResourceId),
    /// The barrier or fence that comes next orders only these kinds of memory.
    Orders(Spaces),
    /// This `u32` picks one of `length` parts of a value, to read it or to write it. The result is the index.
    Index { index: Value, length: u32, writes: bool },
    /// The store that comes next is to a part of this vector of `length` scalars, and may write back the rest.
    Rewrites { vector: Access, length: u32 },
    /// What is read from here on is thrown away unless this `bool` holds. A note without one ends the innermost such.
    Needed(Option<Value>),
    /// These values are a variable of this name, which needs no memory.
    Names(Arc<str>, Values),
}

/// A kind of memory that threads share.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Space {
    Shared,
    Buffers,
    Textures,
}

impl Space {
    pub const ALL: [Self; 3] = [Self::Shared, Self::Buffers, Self::Textures];
}

/// A set of [`Space`]s.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Spaces(u8);

impl Spaces {
    pub const NONE: Self = Self(0);
    pub const SHARED: Self = Self::only(Space::Shared);
    pub const BUFFERS: Self = Self::only(Space::Buffers);
    pub const TEXTURES: Self = Self::only(Space::Textures);
    pub const ALL: Self = Self(Self::SHARED.0 | Self::BUFFERS.0 | Self::TEXTURES.0);

    const fn only(space: Space) -> Self {
        Self(1 << space as u8)
    }

    #[inline]
    pub fn contains(self, space: Space) -> bool {
        self.0 & Self::only(space).0 != 0
    }
}

impl BitOr for Spaces {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

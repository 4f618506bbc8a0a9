//! What a launch tells a kernel: some of it before compiling, the rest each time.

use std::ops::Range;

use crate::{Format, Input, Query, Resource, ResourceKind, SamplerState};

/// How floats are computed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum MathMode {
    /// IEEE arithmetic as written. `cuda`, `cpu` and `checked` agree to the bit.
    #[default]
    Precise,
    /// The hardware's approximations, with multiplies and adds fused anywhere.
    Fast,
}

/// Everything beyond the kernel that its machine code depends on.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Specialisation {
    pub math: MathMode,
    /// One for each binding.
    pub slots: Vec<SlotKey>,
    /// One for each [`ResourceKind::Sampler`](crate::ResourceKind::Sampler).
    pub samplers: Vec<SamplerState>,
}

impl Specialisation {
    /// The state of a resource, if it is a sampler.
    pub fn sampler(&self, resource: &Resource) -> Option<SamplerState> {
        match resource.kind {
            ResourceKind::FixedSampler(state) => Some(state),
            ResourceKind::Sampler { index } => {
                Some(self.samplers.get(index as usize).copied().unwrap_or_default())
            }
            _ => None,
        }
    }
}

/// What machine code may assume about one binding.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct SlotKey {
    /// The first of the slots whose bytes overlap this one's, directly or by way of others, if it is an earlier one.
    pub alias: Option<u32>,
    /// The format of a texture.
    pub format: Option<Format>,
    /// Whether a texture has more than one level.
    pub mipmapped: bool,
    /// Whether the memory holds only an [`Extent::window`].
    pub windowed: bool,
    /// Whether there is an [`Extent::shift`].
    pub shifted: bool,
    /// The greatest power of two that divides the shift and the address of the first byte, if it is below 16.
    pub alignment: Option<u8>,
    /// Whether what follows the last byte is not the device's to read.
    pub unpadded: bool,
}

/// The size of what is bound to a slot.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Extent {
    /// The bytes of the whole resource.
    pub size: u64,
    /// The bytes that the memory holds, if not all. The start is a multiple of the element or texel size.
    /// Anything outside is out of range.
    pub window: Option<Range<u64>>,
    /// The texels of a texture's level 0. An axis that it lacks has 1.
    pub texels: [u32; 3],
    pub layers: u32,
    pub levels: u32,
    /// The level that the kernel sees as its level 0. [Queries](Self::query) count from it.
    pub first_level: u32,
    /// Where in its memory the first byte held lies.
    pub offset: u64,
    /// How far before the first byte held the slot's address lies. Slots that overlap have one address, and a GPU
    /// can take only some.
    pub shift: u64,
}

impl Extent {
    /// A whole buffer of `size` bytes.
    pub fn buffer(size: u64) -> Self {
        Self {
            size,
            ..Self::default()
        }
    }

    /// The bytes that the memory holds.
    pub fn held(&self) -> Range<u64> {
        self.window.clone().unwrap_or(0..self.size)
    }

    pub fn query(&self, query: Query) -> u64 {
        match query {
            Query::Size => self.size,
            Query::WindowStart => self.held().start,
            Query::WindowSize => self.held().end - self.held().start,
            Query::Shift => self.shift,
            Query::Texels(axis) => self.texels[axis as usize]
                .unbounded_shr(self.first_level)
                .max(self.levels.min(1))
                .into(),
            Query::Layers => self.layers.into(),
            Query::Levels => self.levels.saturating_sub(self.first_level).into(),
            Query::LevelStart(level) => {
                let level = self.first_level.saturating_add(level).min(self.levels);
                crate::texel::level_start(self.texels, self.layers, level)
            }
        }
    }
}

/// The threads of a launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Grid {
    /// The threads of the whole grid.
    pub threads: [u32; 3],
    /// The first global id that runs. Threads outside `start..end` do not exist.
    pub start: [u32; 3],
    /// One past the last global id that runs, at most `threads`.
    pub end: [u32; 3],
}

impl Grid {
    /// All of a grid of exactly `threads`.
    pub fn of_threads(threads: [u32; 3]) -> Self {
        Self {
            threads,
            start: [0; 3],
            end: threads,
        }
    }

    /// All of a grid of whole groups. Ids end at `u32::MAX`.
    pub fn of_groups(groups: [u32; 3], group_size: [u32; 3]) -> Self {
        Self::of_threads(std::array::from_fn(|axis| {
            groups[axis].saturating_mul(group_size[axis])
        }))
    }

    /// A grid that fills any device, with as many dimensions as the group has. Emitted code is for such a one.
    pub fn large(group_size: [u32; 3]) -> Self {
        let groups = match group_size {
            [_, 1, 1] => [1 << 20, 1, 1],
            [_, _, 1] => [1 << 10, 1 << 10, 1],
            _ => [1 << 7; 3],
        };
        Self::of_groups(groups, group_size)
    }

    /// The threads that run along each axis.
    pub fn extents(&self) -> [u32; 3] {
        std::array::from_fn(|axis| self.end[axis].saturating_sub(self.start[axis]))
    }

    /// How many threads run.
    pub fn count(&self) -> u64 {
        self.extents()
            .into_iter()
            .fold(1, |count, extent| count.saturating_mul(extent.into()))
    }

    /// Whether no thread runs.
    pub fn is_empty(&self) -> bool {
        self.start.iter().zip(&self.end).any(|(start, end)| start >= end)
    }

    /// The value of an input that is the same for every thread, and none for any other.
    pub fn input(&self, input: Input, group_size: [u32; 3]) -> Option<u32> {
        Some(match input {
            Input::GroupSize(axis) => group_size[axis as usize],
            Input::ThreadCount(axis) => self.threads[axis as usize],
            Input::GroupCount(axis) => self.threads[axis as usize].div_ceil(group_size[axis as usize]),
            Input::RangeStart(axis) => self.start[axis as usize],
            Input::RangeEnd(axis) => self.end[axis as usize],
            _ => return None,
        })
    }
}

/// The local id of the thread with this [`Input::LocalIndex`].
#[inline]
pub fn local_id([width, height, _]: [u32; 3], index: u32) -> [u32; 3] {
    [index % width, index / width % height, index / width / height]
}

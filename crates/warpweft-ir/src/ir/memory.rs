//! Resources, and addresses within them.

use std::sync::Arc;

use smallvec::SmallVec;

use super::{Axis, Kernel, SamplerState, Scalar, TextureType, Value};

/// An index into [`Kernel::resources`](super::Kernel::resources). Passes never renumber them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ResourceId(pub u32);

impl ResourceId {
    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// Something that a kernel reads or writes, under the name that the source gave it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Resource {
    pub name: String,
    pub kind: ResourceKind,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum ResourceKind {
    /// The launch's binding number `slot`, whose size is a multiple of `element_size`.
    Buffer {
        slot: u32,
        writable: bool,
        element_size: u32,
    },
    /// The launch's binding number `slot`, holding texels.
    Texture {
        slot: u32,
        writable: bool,
        ty: TextureType,
    },
    /// Entry `index` of [`Specialisation::samplers`](crate::Specialisation::samplers).
    Sampler { index: u32 },
    /// A sampler that the source describes.
    FixedSampler(SamplerState),
    /// A read-only range of the launch's uniform bytes.
    Uniform { offset: u32, size: u32 },
    /// A read-only table.
    Constant(Arc<[u8]>),
    /// Memory that each group has to itself.
    Shared { size: u32 },
    /// Memory that each thread has to itself.
    Private { size: u32 },
}

impl Resource {
    /// The binding of a buffer or texture.
    pub fn slot(&self) -> Option<u32> {
        match self.kind {
            ResourceKind::Buffer { slot, .. } | ResourceKind::Texture { slot, .. } => Some(slot),
            _ => None,
        }
    }

    /// The size in bytes, unless it comes with the launch.
    pub fn fixed_size(&self) -> Option<u32> {
        match &self.kind {
            ResourceKind::Buffer { .. } | ResourceKind::Texture { .. } => None,
            ResourceKind::Sampler { .. } | ResourceKind::FixedSampler(_) => Some(0),
            ResourceKind::Constant(bytes) => Some(bytes.len() as u32),
            ResourceKind::Uniform { size, .. }
            | ResourceKind::Shared { size }
            | ResourceKind::Private { size } => Some(*size),
        }
    }

    pub fn is_sampler(&self) -> bool {
        matches!(
            self.kind,
            ResourceKind::Sampler { .. } | ResourceKind::FixedSampler(_)
        )
    }

    pub fn is_shared(&self) -> bool {
        matches!(self.kind, ResourceKind::Shared { .. })
    }

    pub fn is_private(&self) -> bool {
        matches!(self.kind, ResourceKind::Private { .. })
    }

    /// Whether a [chosen](Target::Chosen) load, or if `writes` a store or atomic, can reach this.
    pub fn suits_access(&self, writes: bool) -> bool {
        let is_memory = !self.is_sampler() && !matches!(self.kind, ResourceKind::Texture { .. });
        is_memory && (self.is_writable() || !writes)
    }

    pub fn is_writable(&self) -> bool {
        match self.kind {
            ResourceKind::Buffer { writable, .. } | ResourceKind::Texture { writable, .. } => writable,
            ResourceKind::Shared { .. } | ResourceKind::Private { .. } => true,
            _ => false,
        }
    }
}

/// The resource that an operation acts on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Target {
    Fixed(ResourceId),
    /// The resource whose id this `u32` holds. If there is none, or it does not suit the operation, every
    /// result is zero and nothing is written.
    Chosen(Value),
}

impl Target {
    /// The resource, if it is known before the kernel runs.
    pub fn fixed(self) -> Option<ResourceId> {
        match self {
            Self::Fixed(resource) => Some(resource),
            Self::Chosen(_) => None,
        }
    }
}

impl From<ResourceId> for Target {
    fn from(resource: ResourceId) -> Self {
        Self::Fixed(resource)
    }
}

/// One `index * stride` of an address.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Term {
    /// An `i32`, `u32` or `i64`.
    pub index: Value,
    pub stride: u32,
    /// The length of the array indexed. An index outside `0..limit` is out of range wherever it lands.
    pub limit: Option<u32>,
}

/// A byte of a resource: `offset` plus the sum of the terms.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Address {
    pub target: Target,
    pub offset: i64,
    pub terms: SmallVec<[Term; 2]>,
}

impl Address {
    /// The first byte of a resource.
    pub fn start_of(target: impl Into<Target>) -> Self {
        Self {
            target: target.into(),
            offset: 0,
            terms: SmallVec::new(),
        }
    }

    /// The address `bytes` further on.
    #[must_use]
    pub fn offset_by(&self, bytes: impl Into<i64>) -> Self {
        Self {
            offset: self.offset.saturating_add(bytes.into()),
            ..self.clone()
        }
    }

    /// Moves constant indices into the offset. One past its limit stays a term, to be found out of range.
    pub fn fold_constants(&mut self, kernel: &Kernel) {
        self.terms.retain(|term| {
            let Some(index) = kernel.constant_of(term.index).map(|index| index.as_integer()) else {
                return true;
            };
            let in_limit = term.limit.is_none_or(|limit| (0..limit.into()).contains(&index));
            match i64::try_from(i128::from(self.offset) + index * i128::from(term.stride)) {
                Ok(offset) if in_limit => self.offset = offset,
                _ => return true,
            }
            false
        });
    }
}

/// How an access is kept in range.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Bounds {
    /// Nothing is known. This is what front ends make, and none is left after `optimise`.
    Checked,
    /// The access happens only if this `bool` holds, and it is then in range and aligned. Otherwise its
    /// results are zero.
    Guarded(Value),
    /// The access is in range and aligned whenever it is reached.
    Proved,
}

/// The memory operand of a load, store or atomic.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Access {
    pub address: Address,
    /// The type in memory, never `bool`. It is the type of the values moved, except that after `optimise` a
    /// narrow integer is extended to, and truncated from, 32 bits.
    pub element: Scalar,
    /// A power of two, at most 16, that divides the address: `optimise` finds the largest it can prove.
    /// On a GPU, the address of every slot is a multiple of 16.
    pub align: u32,
    pub bounds: Bounds,
    /// Whether each scalar moves as a relaxed atomic, which is never cached, merged or moved.
    pub coherent: bool,
}

impl Access {
    /// A plain access of which nothing is known.
    pub fn new(address: Address, element: Scalar) -> Self {
        Self {
            address,
            element,
            align: element.size(),
            bounds: Bounds::Checked,
            coherent: false,
        }
    }

    /// A plain access that a pass knows to be in range.
    pub fn proved(address: Address, element: Scalar) -> Self {
        Self {
            bounds: Bounds::Proved,
            ..Self::new(address, element)
        }
    }
}

/// A property of a resource, taken from its [`Extent`](crate::Extent).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Query {
    /// The size in bytes, as a `u64`. For a window, that of the whole resource.
    Size,
    /// The first byte that a window holds, as a `u64`. For passes only.
    WindowStart,
    /// The bytes that a window holds, as a `u64`. For passes only.
    WindowSize,
    /// The resource's [shift](crate::Extent::shift), as a `u64`. For passes only.
    Shift,
    /// The texels of a texture's level 0 along an axis, as a `u32`.
    Texels(Axis),
    /// The layers of a texture, as a `u32`. Each face of a cube is one.
    Layers,
    /// The mip levels of a texture, as a `u32`.
    Levels,
    /// How many texels lie before this level of a texture, as a `u32`. For passes only.
    LevelStart(u32),
}

impl Query {
    pub fn result_type(self) -> Scalar {
        match self {
            Self::Size | Self::WindowStart | Self::WindowSize | Self::Shift => Scalar::U64,
            _ => Scalar::U32,
        }
    }
}

//! What kernels read and write.

mod allocation;
mod borrowed;
mod buffer;
#[cfg(feature = "image")]
mod decode;
mod format;
mod host_memory;
#[cfg(feature = "image")]
mod images;
mod mips;
mod pinned;
mod sampler;
mod shape;
mod texture;
mod uniform;

use std::fmt;
use std::sync::Arc;

use warpweft_backend::{Binding, Memory};
use warpweft_ir::{Extent, SlotKey};

use allocation::Allocation;
pub use buffer::Buffer;
#[cfg(feature = "image")]
pub use decode::decode_image;
pub use format::Format;
pub use pinned::Pinned;
pub use sampler::{Comparison, Filter, Sampler, Wrap};
pub use shape::{Region, TextureKind, TextureShape};
pub use texture::Texture;
pub(crate) use uniform::LiveUniform;
pub use uniform::{Slot, Uniform};

use crate::Device;
use crate::error::{Error, Result};

/// A buffer or texture as a launch sees it.
#[derive(Clone)]
pub(crate) struct Resource {
    allocation: Arc<Allocation>,
    pub(crate) extent: Extent,
    texture: Option<(TextureKind, Format)>,
}

impl Resource {
    fn whole_buffer(allocation: Arc<Allocation>) -> Self {
        Self {
            extent: Extent::buffer(allocation.size()),
            allocation,
            texture: None,
        }
    }

    pub(crate) fn device(&self) -> &Device {
        &self.allocation.device
    }

    pub(crate) fn memory(&self) -> &Arc<dyn Memory> {
        &self.allocation.memory
    }

    /// Where in the memory the resource starts.
    pub(crate) fn offset(&self) -> u64 {
        self.allocation.bytes.start
    }

    /// The bytes of the memory that belong to the resource.
    pub(crate) fn size(&self) -> u64 {
        self.allocation.size()
    }

    /// Whether the address of the byte at `offset` is a multiple of `alignment`.
    pub(crate) fn is_aligned(&self, offset: u64, alignment: u64) -> bool {
        self.position().wrapping_add(offset).is_multiple_of(alignment)
    }

    /// The address of the first byte, or on a device without addresses its offset.
    pub(crate) fn position(&self) -> u64 {
        self.allocation.position()
    }

    /// The address of the bytes that these are a copy of, if it was given.
    pub(crate) fn original_address(&self) -> Option<u64> {
        self.allocation.original
    }

    pub(crate) fn is_same_range(&self, other: &Self) -> bool {
        self.allocation.distance_to(&other.allocation) == Some(0) && self.size() == other.size()
    }

    /// Whether the two are surely ranges of one buffer.
    pub(crate) fn shares_buffer(&self, other: &Self) -> bool {
        let overlaps = |distance| -i128::from(other.size()) < distance && distance < i128::from(self.size());
        let distance = self.allocation.distance_to(&other.allocation);
        Arc::ptr_eq(self.memory(), other.memory()) || distance.is_some_and(overlaps)
    }

    /// Whether they could be, for all that is known of borrowed memory.
    pub(crate) fn may_share_buffer(&self, other: &Self) -> bool {
        self.allocation.is_borrowed || other.allocation.is_borrowed || self.shares_buffer(other)
    }

    pub(crate) fn is_read_only(&self) -> bool {
        self.allocation.is_read_only
    }

    pub(crate) fn binding(&self) -> Binding {
        Binding {
            memory: self.memory().clone(),
            extent: Extent {
                offset: self.offset(),
                ..self.extent.clone()
            },
        }
    }

    /// The `u32` that counts what has been appended.
    pub(crate) fn counter(&self) -> Result<Self> {
        Ok(Self::whole_buffer(self.allocation.counter()?.clone()))
    }

    /// What machine code may assume of this resource, apart from its place in memory.
    pub(crate) fn slot_key(&self) -> SlotKey {
        SlotKey {
            format: self.texture.map(|(_, format)| format.to_ir()),
            mipmapped: self.extent.levels > 1,
            windowed: self.extent.window.is_some(),
            ..SlotKey::default()
        }
    }

    /// Refuses anything but a buffer that holds whole elements of this size.
    pub(crate) fn check_buffer(&self, name: &str, element_size: u32) -> Result<()> {
        let size = self.extent.size;
        let is_whole = |bytes: u64| bytes.is_multiple_of(element_size.max(1).into());
        if self.texture.is_some() {
            Err(Error::argument(format!(
                "`{name}` is a buffer, but was given a texture"
            )))
        } else if !is_whole(size) {
            Err(Error::argument(format!(
                "`{name}` was given {size} bytes, which is not a multiple of its stride of {element_size}"
            )))
        } else if let Some(held) = &self.extent.window
            && !(is_whole(held.start) && is_whole(held.end))
        {
            Err(Error::argument(format!(
                "`{name}` was given a window of the bytes {held:?}, which splits an element of {element_size}"
            )))
        } else {
            Ok(())
        }
    }

    /// Refuses anything but a texture that a kernel can use as this kind.
    pub(crate) fn check_texture(&self, name: &str, expected: TextureKind) -> Result<()> {
        match self.texture {
            Some((kind, _)) if kind.can_be_used_as(expected) => Ok(()),
            Some((kind, _)) => Err(Error::argument(format!(
                "`{name}` is a {expected} texture, but was given a {kind} texture"
            ))),
            None => Err(Error::argument(format!(
                "`{name}` is a {expected} texture, but was given a buffer"
            ))),
        }
    }
}

impl fmt::Debug for Resource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} bytes on {}", self.size(), self.device())
    }
}

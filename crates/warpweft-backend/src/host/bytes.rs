//! The memory that kernels use on the host.

use std::alloc::{self, Layout};
use std::ptr::NonNull;

use memmap2::{MmapMut, MmapRaw};
use warpweft_ir::{Kernel, Resource, ResourceKind};

use crate::{Error, Result};

/// From this size on, memory comes straight from the system, which zeroes pages as they are first touched.
const MAPPED_SIZE: usize = 1 << 20;

/// Bytes that start on a cache line and are followed by [`PADDING`](Self::PADDING), unless they are a view.
pub struct Bytes {
    start: NonNull<u8>,
    size: usize,
    source: Source,
}

enum Source {
    Heap(Layout),
    Mapped { _pages: MmapRaw },
    View,
}

// SAFETY: the allocation is owned, or outlives its view. Shared access is atomic, or through raw pointers whose users take turns.
unsafe impl Send for Bytes {}
// SAFETY: as above.
unsafe impl Sync for Bytes {}

impl Bytes {
    /// How far past the end a vector load may reach.
    pub const PADDING: usize = 192;

    pub fn zeroed(size: u64) -> Result<Self> {
        Self::try_zeroed(size).ok_or(Error::OutOfMemory { size })
    }

    fn try_zeroed(size: u64) -> Option<Self> {
        let size = usize::try_from(size).ok()?;
        let layout = Layout::from_size_align(size.checked_add(Self::PADDING)?, 64).ok()?;
        let (start, source) = if size < MAPPED_SIZE {
            // SAFETY: with its padding, the layout's size is not zero.
            (unsafe { alloc::alloc_zeroed(layout) }, Source::Heap(layout))
        } else {
            let pages = MmapRaw::from(MmapMut::map_anon(layout.size()).ok()?);
            // Huge pages are only faster, so it does not matter if the system has none.
            #[cfg(target_os = "linux")]
            pages.advise(memmap2::Advice::HugePage).ok();
            (pages.as_mut_ptr(), Source::Mapped { _pages: pages })
        };
        Some(Self {
            start: NonNull::new(start)?,
            size,
            source,
        })
    }

    /// # Safety
    ///
    /// The bytes are valid for all that is done with the view. If there are none, `start` may be anything.
    pub(super) unsafe fn view(start: *mut u8, size: usize) -> Self {
        Self {
            start: NonNull::new(start).unwrap_or(NonNull::dangling()),
            size,
            source: Source::View,
        }
    }

    pub fn copy_of(bytes: &[u8]) -> Result<Self> {
        let mut copy = Self::zeroed(bytes.len() as u64)?;
        copy.as_mut_slice().copy_from_slice(bytes);
        Ok(copy)
    }

    /// For each resource of `kernel`, its bytes if it is a table.
    pub fn of_tables(kernel: &Kernel) -> Result<Vec<Option<Self>>> {
        let copy = |resource: &Resource| match &resource.kind {
            ResourceKind::Constant(bytes) => Self::copy_of(bytes).map(Some),
            _ => Ok(None),
        };
        kernel.resources.iter().map(copy).collect()
    }

    #[inline]
    pub fn size(&self) -> usize {
        self.size
    }

    #[inline]
    pub fn start(&self) -> *mut u8 {
        self.start.as_ptr()
    }

    pub fn as_mut_slice(&mut self) -> &mut [u8] {
        // SAFETY: the bytes are allocated and initialised, and `&mut self` keeps everyone else out.
        unsafe { std::slice::from_raw_parts_mut(self.start(), self.size) }
    }
}

impl Drop for Bytes {
    fn drop(&mut self) {
        if let Source::Heap(layout) = self.source {
            // SAFETY: this is the pointer and the layout of the allocation, which nothing uses any more.
            unsafe { alloc::dealloc(self.start(), layout) }
        }
    }
}

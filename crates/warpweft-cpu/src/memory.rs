//! The memory that kernels use.

use std::alloc::{self, Layout};
use std::ops::Range;
use std::ptr::NonNull;

use memmap2::{MmapMut, MmapRaw};
use warpweft_backend::{Error, Memory, Result};

use crate::layout::PADDING;

/// From this size on, memory comes straight from the system, which zeroes pages as they are first touched.
const MAPPED_SIZE: usize = 1 << 20;

/// Zeroed bytes that start on a cache line, and are followed by [`PADDING`].
pub struct Allocation {
    start: NonNull<u8>,
    size: usize,
    source: Source,
}

enum Source {
    Heap(Layout),
    Mapped { _pages: MmapRaw },
}

// SAFETY: the allocation is owned, and gives out only raw pointers, whose users take turns through the queue.
unsafe impl Send for Allocation {}
// SAFETY: as above.
unsafe impl Sync for Allocation {}

impl Allocation {
    pub fn zeroed(size: u64) -> Result<Self> {
        Self::try_zeroed(size).ok_or(Error::OutOfMemory { size })
    }

    fn try_zeroed(size: u64) -> Option<Self> {
        let size = usize::try_from(size).ok()?;
        let layout = Layout::from_size_align(size.checked_add(PADDING)?, 64).ok()?;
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

    pub fn copy_of(bytes: &[u8]) -> Result<Self> {
        let mut copy = Self::zeroed(bytes.len() as u64)?;
        copy.bytes_mut().copy_from_slice(bytes);
        Ok(copy)
    }

    pub fn start(&self) -> *mut u8 {
        self.start.as_ptr()
    }

    pub fn bytes_mut(&mut self) -> &mut [u8] {
        // SAFETY: the bytes are allocated and initialised, and `&mut self` keeps everyone else out.
        unsafe { std::slice::from_raw_parts_mut(self.start(), self.size) }
    }

    /// Some of the bytes, if they are all there.
    pub fn part(&self, range: Range<u64>) -> Result<*mut [u8]> {
        if range.start > range.end || range.end > self.size() {
            return Err(Error::Invalid(format!(
                "bytes {range:?} are outside a memory of {}",
                self.size
            )));
        }
        let start = self.start().wrapping_add(range.start as usize);
        Ok(std::ptr::slice_from_raw_parts_mut(
            start,
            (range.end - range.start) as usize,
        ))
    }
}

impl Memory for Allocation {
    fn size(&self) -> u64 {
        self.size as u64
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        if let Source::Heap(layout) = self.source {
            // SAFETY: this is the pointer and the layout of the allocation, which nothing uses any more.
            unsafe { alloc::dealloc(self.start(), layout) }
        }
    }
}

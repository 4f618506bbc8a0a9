//! Memory that many threads read and write at once. This is the crate's only unsafe code.

use std::alloc::{self, Layout};
use std::ptr::NonNull;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU8, AtomicU16, AtomicU32, AtomicU64};

use warpweft_backend::{Error, Result};

/// An allocation, zero when new. Shared access is atomic, so a racy kernel only gets unspecified values.
pub struct Bytes {
    start: NonNull<u8>,
    length: usize,
    layout: Layout,
}

// SAFETY: the allocation is owned, and is changed only atomically or through `&mut self`.
unsafe impl Send for Bytes {}
// SAFETY: as above.
unsafe impl Sync for Bytes {}

impl Bytes {
    pub fn zeroed(size: u64) -> Result<Self> {
        let no_room = || Error::OutOfMemory { size };
        let length = usize::try_from(size).map_err(|_| no_room())?;
        let layout = Layout::from_size_align(length.max(1), 16).map_err(|_| no_room())?;
        // SAFETY: the layout's size is not zero.
        let start = NonNull::new(unsafe { alloc::alloc_zeroed(layout) }).ok_or_else(no_room)?;
        Ok(Self {
            start,
            length,
            layout,
        })
    }

    pub fn copy_of(bytes: &[u8]) -> Result<Self> {
        let mut copy = Self::zeroed(bytes.len() as u64)?;
        copy.as_mut_slice().copy_from_slice(bytes);
        Ok(copy)
    }

    pub fn len(&self) -> usize {
        self.length
    }

    pub fn as_mut_slice(&mut self) -> &mut [u8] {
        // SAFETY: the bytes are allocated and initialised, and `&mut self` keeps everyone else out.
        unsafe { std::slice::from_raw_parts_mut(self.start.as_ptr(), self.length) }
    }

    /// The little-endian scalar of `size` bytes at `offset`.
    #[inline]
    pub fn load(&self, offset: usize, size: usize) -> u64 {
        let pointer = self.pointer(offset, size);
        // SAFETY: the bytes are in range, and each arm has checked their alignment.
        unsafe {
            match (size, offset & (size - 1)) {
                (4, 0) => u32::from_le(AtomicU32::from_ptr(pointer.cast()).load(Relaxed)).into(),
                (8, 0) => u64::from_le(AtomicU64::from_ptr(pointer.cast()).load(Relaxed)),
                (2, 0) => u16::from_le(AtomicU16::from_ptr(pointer.cast()).load(Relaxed)).into(),
                _ => (0..size).rev().fold(0, |bits, index| {
                    bits << 8 | u64::from(AtomicU8::from_ptr(pointer.add(index)).load(Relaxed))
                }),
            }
        }
    }

    /// Writes the low `size` bytes of `bits`.
    #[inline]
    pub fn store(&self, offset: usize, size: usize, bits: u64) {
        let pointer = self.pointer(offset, size);
        // SAFETY: the bytes are in range, and each arm has checked their alignment.
        unsafe {
            match (size, offset & (size - 1)) {
                (4, 0) => AtomicU32::from_ptr(pointer.cast()).store((bits as u32).to_le(), Relaxed),
                (8, 0) => AtomicU64::from_ptr(pointer.cast()).store(bits.to_le(), Relaxed),
                (2, 0) => AtomicU16::from_ptr(pointer.cast()).store((bits as u16).to_le(), Relaxed),
                _ => (0..size).for_each(|index| {
                    AtomicU8::from_ptr(pointer.add(index)).store((bits >> (8 * index)) as u8, Relaxed);
                }),
            }
        }
    }

    /// Replaces a scalar by `change` of it and returns the old value. Indivisible on an aligned word.
    pub fn update(&self, offset: usize, size: usize, change: impl Fn(u64) -> u64) -> u64 {
        let pointer = self.pointer(offset, size);
        match (size, offset & (size - 1)) {
            (4, 0) => {
                // SAFETY: the word is in range and aligned.
                let word = unsafe { AtomicU32::from_ptr(pointer.cast()) };
                let change = |old| (change(u32::from_le(old).into()) as u32).to_le();
                u32::from_le(word.update(Relaxed, Relaxed, change)).into()
            }
            (8, 0) => {
                // SAFETY: the word is in range and aligned.
                let word = unsafe { AtomicU64::from_ptr(pointer.cast()) };
                u64::from_le(word.update(Relaxed, Relaxed, |old| change(u64::from_le(old)).to_le()))
            }
            _ => {
                let old = self.load(offset, size);
                self.store(offset, size, change(old));
                old
            }
        }
    }

    #[inline]
    fn pointer(&self, offset: usize, size: usize) -> *mut u8 {
        assert!(
            size.is_power_of_two() && offset <= self.length && size <= self.length - offset,
            "the interpreter checks an access before it makes it"
        );
        self.start.as_ptr().wrapping_add(offset)
    }
}

impl Drop for Bytes {
    fn drop(&mut self) {
        // SAFETY: this is the pointer and the layout of the allocation, which nothing borrows any more.
        unsafe { alloc::dealloc(self.start.as_ptr(), self.layout) }
    }
}

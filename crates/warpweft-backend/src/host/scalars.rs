//! Scalars that many threads read and write at once. Access is atomic, so a racy kernel only gets unspecified values.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU8, AtomicU16, AtomicU32, AtomicU64};

use super::Bytes;

impl Bytes {
    /// The little-endian scalar of `size` bytes at `offset`.
    #[inline]
    pub fn load(&self, offset: usize, size: usize) -> u64 {
        let pointer = self.pointer(offset, size);
        // SAFETY: the bytes are in range, and each arm has checked their alignment.
        unsafe {
            match (size, pointer.addr() & (size - 1)) {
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
            match (size, pointer.addr() & (size - 1)) {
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
        match (size, pointer.addr() & (size - 1)) {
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
            size.is_power_of_two() && offset <= self.size() && size <= self.size() - offset,
            "the interpreter checks an access before it makes it"
        );
        self.start().wrapping_add(offset)
    }
}

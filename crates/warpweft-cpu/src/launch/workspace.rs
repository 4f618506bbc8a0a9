//! The context and frames of the calling thread, which it keeps from one launch to the next.

use std::cell::Cell;
use std::sync::atomic::{AtomicBool, Ordering};

use warpweft_backend::{Bytes, Result};

use crate::form::Compiled;
use crate::layout;

/// A larger workspace is freed after its launch.
const KEPT_SIZE: u64 = 2 << 20;

/// The context, and then each gang's frame.
pub(super) struct Workspace(Bytes);

pub(super) fn write_word(bytes: &mut [u8], offset: i32, word: u64) {
    bytes[offset as usize..][..8].copy_from_slice(&word.to_le_bytes());
}

impl Workspace {
    /// Lends a workspace that is large enough for `compiled`.
    pub fn with<T>(compiled: &Compiled, work: impl FnOnce(&mut Self) -> T) -> Result<T> {
        thread_local!(static KEPT: Cell<Option<Workspace>> = const { Cell::new(None) });
        let size = compiled.ring.end as u64 + layout::SHARED_PADDING as u64;
        // The thread may be ending, and then has nothing kept.
        let kept = KEPT.try_with(Cell::take).ok().flatten();
        let mut workspace = match kept.filter(|kept| kept.0.size() as u64 >= size) {
            Some(kept) => kept,
            None => Self(Bytes::zeroed(size)?),
        };
        let outcome = work(&mut workspace);
        if size <= KEPT_SIZE {
            KEPT.try_with(|kept| kept.set(Some(workspace))).ok();
        }
        Ok(outcome)
    }

    /// The part of the context that describes the launch.
    pub fn header(&mut self, compiled: &Compiled) -> &mut [u8] {
        &mut self.0.as_mut_slice()[..compiled.layout.shared.start]
    }

    /// Whether the launch that the header describes is to stop.
    pub fn is_interrupted(&mut self) -> bool {
        let flag = read_word(self.0.as_mut_slice(), layout::INTERRUPT) as *const AtomicBool;
        // SAFETY: the word is zero, or the address of a static flag.
        unsafe { flag.as_ref() }.is_some_and(|flag| flag.load(Ordering::Relaxed))
    }

    /// Says which lanes of each gang have threads, for the groups that follow.
    pub fn describe_gangs(&mut self, compiled: &Compiled, existing: impl Fn(usize) -> u32) {
        for gang in 0..compiled.ring.gangs {
            let frame = &mut self.0.as_mut_slice()[compiled.ring.frame(gang)..];
            write_word(frame, layout::GANG_NUMBER, gang as u64);
            write_word(frame, layout::EXISTING_LANES, existing(gang).into());
        }
    }

    /// Runs a row of `length` threads or groups, of which there is at least one.
    ///
    /// # Safety
    ///
    /// The header describes a launch of `compiled` whose bindings are alive, and the threads are in its grid.
    pub unsafe fn run_row(&mut self, compiled: &Compiled, first: [u32; 3], length: u32) {
        let context = self.0.as_mut_slice();
        for (axis, id) in (0..).zip(first) {
            write_word(context, layout::IDS + 8 * axis, id.into());
        }
        write_word(context, layout::ROW_LENGTH, length.into());
        // SAFETY: the workspace is large enough for `compiled`, and the context is now complete.
        unsafe { compiled.executable.call(self.0.start()) }
    }
}

pub(super) fn read_word(bytes: &[u8], offset: i32) -> u64 {
    u64::from_le_bytes(std::array::from_fn(|place| bytes[offset as usize + place]))
}

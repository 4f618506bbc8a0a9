//! The context and frames of the calling thread, which it keeps from one launch to the next.

use std::cell::Cell;

use warpweft_backend::{Memory, Result};

use crate::layout;
use crate::memory::Allocation;
use crate::program::Compiled;

/// A larger workspace is freed after its launch.
const KEPT_SIZE: u64 = 2 << 20;

/// The context, and then each gang's frame.
pub(super) struct Workspace(Allocation);

pub(super) fn write_word(bytes: &mut [u8], offset: i32, word: u64) {
    bytes[offset as usize..][..8].copy_from_slice(&word.to_le_bytes());
}

impl Workspace {
    /// Lends a workspace that is large enough for `compiled`.
    pub fn with<T>(compiled: &Compiled, work: impl FnOnce(&mut Self) -> T) -> Result<T> {
        thread_local!(static KEPT: Cell<Option<Workspace>> = const { Cell::new(None) });
        let size = (compiled.layout.context_size + compiled.gangs * compiled.frame_size) as u64;
        // The thread may be ending, and then has nothing kept.
        let kept = KEPT.try_with(Cell::take).ok().flatten();
        let mut workspace = match kept.filter(|kept| kept.0.size() >= size) {
            Some(kept) => kept,
            None => Self(Allocation::zeroed(size)?),
        };
        let outcome = work(&mut workspace);
        if size <= KEPT_SIZE {
            KEPT.try_with(|kept| kept.set(Some(workspace))).ok();
        }
        Ok(outcome)
    }

    /// The part of the context that describes the launch.
    pub fn header(&mut self, compiled: &Compiled) -> &mut [u8] {
        &mut self.0.bytes_mut()[..compiled.layout.shared.start]
    }

    /// Runs a row of `length` threads.
    ///
    /// # Safety
    ///
    /// The header describes a launch of `compiled` whose bindings are alive, and the row is in its grid.
    pub unsafe fn run_row(&mut self, compiled: &Compiled, first: [u32; 3], length: u32) {
        let context = self.start_call(first, 1);
        write_word(context, layout::ROW_LENGTH, length.into());
        // SAFETY: the context is complete, and a row's one frame needs nothing in it.
        unsafe { self.call(compiled, compiled.layout.context_size) }
    }

    /// Runs a group, in which `existing` gives the lanes of each gang that have threads.
    ///
    /// # Safety
    ///
    /// As for [`run_row`](Self::run_row).
    pub unsafe fn run_group(&mut self, compiled: &Compiled, id: [u32; 3], existing: impl Fn(usize) -> u32) {
        let (base, start) = (self.0.start() as u64, compiled.executable.gang_start());
        let bytes = self.0.bytes_mut();
        bytes[compiled.layout.shared.clone()].fill(0);
        // The ring is linked from the back, so the last gang learns of the first at the end.
        let (mut next, mut last, mut count) = (0, None, 0);
        for gang in (0..compiled.gangs).rev() {
            let (offset, lanes) = (
                compiled.layout.context_size + gang * compiled.frame_size,
                existing(gang),
            );
            if lanes != 0 {
                let frame = &mut bytes[offset..][..32];
                write_word(frame, layout::RESUME, start);
                write_word(frame, layout::NEXT_FRAME, base + next as u64);
                write_word(frame, layout::GANG_NUMBER, gang as u64);
                write_word(frame, layout::EXISTING_LANES, lanes.into());
                (next, last, count) = (offset, last.or(Some(offset)), count + 1);
            }
        }
        let Some(last) = last else { return };
        write_word(&mut bytes[last..], layout::NEXT_FRAME, base + next as u64);
        self.start_call(id, count);
        // SAFETY: the context is complete, and the frames are a ring.
        unsafe { self.call(compiled, next) }
    }

    fn start_call(&mut self, ids: [u32; 3], gangs: u64) -> &mut [u8] {
        let context = self.0.bytes_mut();
        for (axis, id) in (0..).zip(ids) {
            write_word(context, layout::IDS + 8 * axis, id.into());
        }
        write_word(context, layout::RUNNING_GANGS, gangs);
        context
    }

    unsafe fn call(&mut self, compiled: &Compiled, first_frame: usize) {
        // SAFETY: the workspace is large enough for `compiled`, and the caller has filled it.
        unsafe {
            compiled
                .executable
                .call(self.0.start(), self.0.start().add(first_frame))
        }
    }
}

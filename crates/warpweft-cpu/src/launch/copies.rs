//! A core's own copies of the buffers that a launch only accumulates into. They need no locks, and there are
//! no cache lines to fight over.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicU64};

use warpweft_backend::{Bytes, Result};
use warpweft_ir::analysis::Reduction;
use warpweft_ir::{Constant, eval};

use super::workspace::{Workspace, read_word, write_word};
use crate::form::Compiled;
use crate::layout::Storage;

/// Each copy, with the buffer that it stands in for.
pub(super) struct Copies(Vec<(Reduction, Bytes, *mut u8)>);

impl Copies {
    /// Points the workspace, whose header has been filled, at the copies.
    pub fn new(compiled: &Compiled, workspace: &mut Workspace) -> Result<Self> {
        let (header, mut copies) = (workspace.header(compiled), Vec::new());
        for &reduction in &compiled.privatised {
            if let Storage::Bound(offset) = compiled.layout.storage[reduction.resource.index()] {
                let mut copy = Bytes::zeroed(read_word(header, offset + 8))?;
                let identity = reduction.identity().bits.to_le_bytes();
                for element in copy.as_mut_slice().chunks_exact_mut(reduction.ty.size() as usize) {
                    element.copy_from_slice(&identity[..element.len()]);
                }
                let buffer = read_word(header, offset) as *mut u8;
                write_word(header, offset, copy.start() as u64);
                copies.push((reduction, copy, buffer));
            }
        }
        Ok(Self(copies))
    }

    /// # Safety
    ///
    /// The launch has not ended.
    pub unsafe fn merge(&mut self) {
        for (reduction, copy, buffer) in &mut self.0 {
            let (ty, width) = (reduction.ty, reduction.ty.size() as usize);
            let counts = copy
                .as_mut_slice()
                .chunks_exact(width)
                .map(|bytes| Constant::from_bytes(ty, bytes));
            for (index, count) in counts
                .enumerate()
                .filter(|&(_, count)| count != reduction.identity())
            {
                let add = |old| eval::binary(reduction.operator, ty, old, count.bits);
                // SAFETY: the element is in the buffer, which has the copy's size, and is aligned. Every core
                // that works on the launch has copies, and touches the buffer only here, atomically.
                unsafe {
                    let element = buffer.add(index * width);
                    if width == 4 {
                        AtomicU32::from_ptr(element.cast())
                            .update(Relaxed, Relaxed, |old| add(old.into()) as u32);
                    } else {
                        AtomicU64::from_ptr(element.cast()).update(Relaxed, Relaxed, add);
                    }
                }
            }
        }
    }
}

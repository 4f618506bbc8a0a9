//! Small buffers that a kernel only accumulates into, such as histograms and counters.
//!
//! Nothing in the launch can see their contents, so each core counts in a copy of its own, with no locks and
//! no cache lines to fight over, and merges it at the end.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicU64};

use warpweft_backend::Result;
use warpweft_ir::{BinaryOp, Kernel, Op, Scalar, eval};

use crate::lanes::used_values;
use crate::memory::Allocation;

/// The largest buffer that is copied for each core.
const MAX_SIZE: u64 = 1 << 19;

/// A buffer's only use: one operator on one type of integer, whose old values are ignored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tally {
    pub resource: usize,
    pub slot: u32,
    operator: BinaryOp,
    ty: Scalar,
}

impl Tally {
    /// The tallies of a prepared kernel, among its first 64 resources.
    pub fn find(kernel: &Kernel) -> Vec<Self> {
        let is_used = used_values(kernel);
        // For each resource that is accessed, the tally that all its accesses agree on.
        let mut verdicts: Vec<Option<Option<Self>>> = vec![None; kernel.resources.len()];
        kernel.body.walk(&mut |instruction| {
            let Some(access) = instruction.op.access() else {
                return;
            };
            let Some(id) = access.address.target.fixed() else {
                return;
            };
            let tally = match instruction.op {
                Op::Atomic(op, ..)
                    if access.element.is_integer() && !is_used[instruction.results[0].index()] =>
                {
                    op.operator()
                        .zip(kernel.resource(id).slot())
                        .map(|(operator, slot)| Self {
                            resource: id.index(),
                            slot,
                            operator,
                            ty: access.element,
                        })
                }
                _ => None,
            };
            let verdict = verdicts[id.index()].get_or_insert(tally);
            *verdict = verdict.filter(|_| *verdict == tally);
        });
        verdicts
            .into_iter()
            .take(u64::BITS as usize)
            .flatten()
            .flatten()
            .collect()
    }

    /// Whether a buffer of `size` bytes is worth copying for a launch of so many threads.
    pub fn pays(size: u64, threads: u64) -> bool {
        size <= MAX_SIZE.min(threads.max(4096))
    }

    /// A copy that has counted nothing.
    pub fn blank(&self, size: u64) -> Result<Allocation> {
        let (mut copy, width) = (Allocation::zeroed(size)?, self.ty.size() as usize);
        let identity = eval::identity(self.operator, self.ty).to_le_bytes();
        for element in copy.bytes_mut().chunks_exact_mut(width) {
            element.copy_from_slice(&identity[..width]);
        }
        Ok(copy)
    }

    /// Adds what `copy` has counted to the buffer.
    ///
    /// # Safety
    ///
    /// `buffer` is an allocation of the same size, which others only merge into meanwhile.
    pub unsafe fn merge(&self, copy: &mut Allocation, buffer: *mut u8) {
        let (width, identity) = (self.ty.size() as usize, eval::identity(self.operator, self.ty));
        for (index, element) in copy.bytes_mut().chunks_exact(width).enumerate() {
            let count = element
                .iter()
                .rev()
                .fold(0, |bits, &byte| bits << 8 | u64::from(byte));
            let add = |old| eval::binary(self.operator, self.ty, old, count);
            // SAFETY: the element is in the buffer and aligned, and is only accessed atomically.
            unsafe {
                match (buffer.add(index * width), width) {
                    _ if count == identity => {}
                    (at, 4) => {
                        _ = AtomicU32::from_ptr(at.cast())
                            .update(Relaxed, Relaxed, |old| add(old.into()) as u32)
                    }
                    (at, _) => _ = AtomicU64::from_ptr(at.cast()).update(Relaxed, Relaxed, add),
                }
            }
        }
    }
}

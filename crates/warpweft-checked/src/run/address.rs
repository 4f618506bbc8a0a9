//! Finds the bytes that an access reaches.

use warpweft_ir::{Access, Address, Bounds, ResourceId, Scalar, Target};

use super::control::Subgroup;
use super::lanes::{MAX_LANES, extent};
use crate::check::Miss;
use crate::launch::Region;

/// For each lane, where its access starts in the bytes that hold the resource.
pub type Offsets = [usize; MAX_LANES];

/// Past every resource, and far enough from wrapping for any number of [ordinary](is_ordinary) terms to be added.
const NOWHERE: usize = 1 << (usize::BITS - 2);

/// Whether an address can be computed in a `usize`, for indices of up to 32 bits.
#[inline(always)]
fn is_ordinary(address: &Address) -> bool {
    let terms = &address.terms[..];
    usize::BITS == 64
        && address.offset.unsigned_abs() < 1 << 48
        && terms.len() <= 16
        && terms.iter().all(|term| term.stride < 1 << 24)
}

impl Subgroup<'_> {
    /// The resource that a target names in one lane.
    #[inline]
    pub(super) fn resolve(&self, target: Target, lane: usize) -> Option<ResourceId> {
        match target {
            Target::Fixed(id) => Some(id),
            Target::Chosen(handle) => Some(ResourceId(self.registers.get(handle, lane) as u32))
                .filter(|id| id.index() < self.code.kernel.resources.len()),
        }
    }

    /// Fills in `offsets` for an access of `size` bytes, and returns the lanes for which that takes
    /// [`locate`](Self::locate).
    #[inline]
    pub(super) fn locate_all(
        &self,
        access: &Access,
        size: usize,
        region: &Region<'_>,
        mask: u64,
        offsets: &mut Offsets,
    ) -> u64 {
        let address = &access.address;
        let Some(last) = (region.size as usize)
            .checked_sub(size)
            .filter(|_| is_ordinary(address))
        else {
            return mask;
        };
        let (start, align) = match access.bounds {
            Bounds::Checked => (region.start as usize, access.element.size()),
            Bounds::Guarded(_) | Bounds::Proved => (0, access.align.max(1)),
        };
        let range = extent(mask);
        let offsets = &mut offsets[range.clone()];
        offsets.fill((address.offset as usize).wrapping_sub(start));
        for term in &address.terms[..] {
            let is_signed = self.code.kernel.type_of(term.index) == Scalar::I32;
            let greatest = if is_signed { i32::MAX as u32 } else { u32::MAX };
            let (bound, stride) = (term.limit.unwrap_or(greatest).min(greatest), term.stride as usize);
            let indices = &self.registers.row(term.index)[range.clone()];
            for (offset, index) in offsets.iter_mut().zip(indices) {
                let next = offset.wrapping_add((index.get() as usize).wrapping_mul(stride));
                *offset = if index.get() < bound.into() { next } else { NOWHERE };
            }
        }
        let (mut doubtful, misalignment) = (0, align as usize - 1);
        let mut base = region.base + region.lane_stride * range.end;
        for offset in offsets.iter_mut().rev() {
            let is_doubtful = (*offset > last) | (offset.wrapping_add(start) & misalignment != 0);
            doubtful = doubtful << 1 | u64::from(is_doubtful);
            base = base.wrapping_sub(region.lane_stride);
            *offset = offset.wrapping_add(base);
        }
        doubtful << range.start & mask
    }

    /// The exact byte that an address names, unless an index is outside its array.
    fn byte_of(&self, address: &Address, lane: usize) -> Result<i128, Miss> {
        let mut byte = i128::from(address.offset);
        for term in &address.terms {
            let bits = self.registers.get(term.index, lane);
            let index = match self.code.kernel.type_of(term.index) {
                Scalar::I32 => i64::from(bits as i32),
                _ => bits as i64,
            };
            match term.limit {
                Some(length) if !(0..length.into()).contains(&index) => {
                    return Err(Miss::Index { index, length });
                }
                _ => byte += i128::from(index) * i128::from(term.stride),
            }
        }
        Ok(byte)
    }

    /// Where an access of `size` bytes starts if it is made, and what is wrong with it.
    pub(super) fn locate(
        &self,
        access: &Access,
        size: usize,
        region: &Region<'_>,
        lane: usize,
    ) -> (Option<usize>, Option<Miss>) {
        let exact = match self.byte_of(&access.address, lane) {
            Ok(byte) => byte,
            Err(miss) => return (None, Some(miss)),
        };
        let (exact, align, start) = match access.bounds {
            Bounds::Checked => (exact, access.element.size(), region.start),
            // The passes have subtracted the window's start, and promise that 64 bits are enough.
            Bounds::Guarded(_) | Bounds::Proved => (i128::from(exact as i64), access.align.max(1), 0),
        };
        let byte = exact & !(i128::from(align) - 1);
        let offset = byte - i128::from(start);
        if offset < 0 || offset + size as i128 > i128::from(region.size) {
            let stride = access.address.terms.first().map(|term| term.stride);
            return (None, Some(Miss::Byte { byte, stride }));
        }
        let misaligned = (byte != exact).then_some(Miss::Misaligned { byte: exact, align });
        (
            Some(region.base + region.lane_stride * lane + offset as usize),
            misaligned,
        )
    }
}

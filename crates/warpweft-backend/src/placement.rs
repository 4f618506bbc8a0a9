//! Gives each slot of a launch its address.
//!
//! Compiled code takes different resources to be apart. So bindings that overlap share one address, the lowest
//! of theirs, and each has a *shift* from there to its own first byte.

use std::ops::Range;
use std::sync::Arc;

use smallvec::SmallVec;
use warpweft_ir::SlotKey;

use crate::{Binding, DeviceKind, length};

/// What an access of any width needs, and so what a GPU's code assumes of a slot.
const FULL_ALIGNMENT: u64 = 16;

struct Footprint {
    /// A memory without an address is a space of its own.
    space: Option<*const ()>,
    bytes: Range<u64>,
    /// The first of the slots that this one shares its address with.
    first: usize,
}

impl Footprint {
    fn meets(&self, other: &Self) -> bool {
        match self.space {
            // A graphics API tracks whole buffers, and refuses one that is bound both to be read and to be written.
            Some(_) => self.space == other.space,
            None => self.bytes.start.max(other.bytes.start) < self.bytes.end.min(other.bytes.end),
        }
    }
}

/// Works out the shift of each binding, and what its key says of its memory.
pub fn place(device: DeviceKind, bindings: &mut [Binding], keys: &mut [SlotKey]) {
    let mut footprints = SmallVec::<[Footprint; 24]>::new();
    for (slot, Binding { memory, extent }) in bindings.iter().enumerate() {
        let address = memory.address();
        let start = address.unwrap_or(0) + extent.offset;
        footprints.push(Footprint {
            space: address.is_none().then(|| Arc::as_ptr(memory).cast()),
            bytes: start..start + length(&extent.held()),
            first: slot,
        });
        for earlier in 0..slot {
            let (one, other) = (footprints[earlier].first, footprints[slot].first);
            if one != other && footprints[earlier].meets(&footprints[slot]) {
                for joined in footprints.iter_mut().filter(|it| it.first == one.max(other)) {
                    joined.first = one.min(other);
                }
            }
        }
    }

    for (slot, (own, key)) in footprints.iter().zip(keys).enumerate() {
        let (mut lowest, mut is_padded) = (own.bytes.start, true);
        for (other, binding) in footprints.iter().zip(&*bindings).skip(own.first) {
            if other.first == own.first {
                lowest = lowest.min(other.bytes.start);
                is_padded &= binding.memory.is_padded();
            }
        }
        let address = match own.space {
            Some(_) => 0,
            None if device.is_gpu() => lowest - lowest % FULL_ALIGNMENT,
            None => lowest,
        };
        let shift = own.bytes.start - address;
        let alignment = 1 << (own.bytes.start | shift | FULL_ALIGNMENT).trailing_zeros();
        bindings[slot].extent.shift = shift;
        key.alias = (own.first != slot).then_some(own.first as u32);
        key.shifted = shift != 0;
        key.alignment = (alignment < FULL_ALIGNMENT).then_some(alignment as u8);
        key.unpadded = !is_padded;
    }
}

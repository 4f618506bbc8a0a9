//! Tells a Metal kernel that compares pointers where each range of a buffer starts.

use smallvec::SmallVec;

use super::{Arguments, Given};
use crate::error::{Error, Result};
use crate::launch::Launch;
use crate::resource::Resource;

/// The least number that a pointer into a range is seen as.
const FIRST_START: u64 = 1 << 62;
/// No buffer is this long, so those without addresses can be put this far apart.
const SPACING: u64 = 1 << 44;
/// Copies are placed by the addresses of their originals, clear of the device's own buffers.
const FIRST_ORIGINAL: u64 = FIRST_START + (1 << 61);

impl Arguments {
    pub(super) fn place_ranges(&self, launch: &mut Launch<'_>) -> Result<()> {
        let mut buffers = SmallVec::<[(&str, &Resource); 8]>::new();
        for (parameter, given) in self.variant.parameters.iter().zip(&self.given) {
            if let (true, [Given::Buffer(resource)]) = (parameter.is_reached, &given[..]) {
                buffers.push((&parameter.name, resource));
            }
        }
        if self.variant.rebuilds_pointers {
            self.refuse_ranges(&buffers)?;
        }
        for (offset, name) in (0..).step_by(8).zip(&self.variant.ranges) {
            let Some(&(_, own)) = buffers.iter().find(|(known, _)| known == name) else {
                continue;
            };
            let buffer = match own.memory().address() {
                Some(_) => None,
                None => buffers.iter().position(|(_, other)| own.shares_buffer(other)),
            };
            let start = match own.original_address() {
                Some(address) => FIRST_ORIGINAL.wrapping_add(address),
                None => FIRST_START + buffer.unwrap_or(0) as u64 * SPACING + own.position(),
            };
            launch
                .uniform_bytes(offset, 8)
                .copy_from_slice(&start.to_le_bytes());
        }
        Ok(())
    }

    /// A number cannot both say which range its pointer came from, and be equal for all that hold its byte.
    fn refuse_ranges(&self, buffers: &[(&str, &Resource)]) -> Result<()> {
        for (index, &(name, own)) in buffers.iter().enumerate() {
            let is_related =
                |(_, other): &&(_, &Resource)| own.shares_buffer(other) && !own.is_same_range(other);
            if let Some((earlier, _)) = buffers[..index].iter().find(is_related) {
                return Err(Error::Unsupported(format!(
                    "kernel `{}` casts pointers to integers and back, so `{earlier}` and `{name}` cannot be \
                     different ranges of one buffer: give both the same range, or use pointer arithmetic",
                    self.variant.runnable.ir().name
                )));
            }
        }
        Ok(())
    }
}

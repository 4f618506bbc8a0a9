//! Brings arrays to a device: in place if it can reach them, and otherwise as copies that go back afterwards.

use std::ops::Range;

use pyo3::prelude::*;
use smallvec::SmallVec;
use warpweft::{Buffer, Device, Result};

use super::gather::gather;
use super::{Array, Place};
use crate::device::{Handle, Streams};

/// The bytes of a GPU's widest access.
const ALIGNMENT: usize = 16;

/// An array that some work is about to use.
pub struct Operand {
    pub array: Array,
    pub home: &'static Handle,
    pub is_written: bool,
    /// Whether the kernel has it already, so that it needs no buffer.
    pub is_set: bool,
    /// Whether a kernel must find a copy of it at its own address.
    pub keeps_place: bool,
}

impl Operand {
    pub fn new(py: Python<'_>, array: Array, is_written: bool, streams: &mut Streams) -> PyResult<Self> {
        let home = array.home(py)?;
        array.add_stream(home, streams);
        Ok(Self {
            array,
            home,
            is_written,
            is_set: false,
            keeps_place: false,
        })
    }

    /// Whether using it on `device` takes a copy by the host, which no recording can hold.
    pub fn needs_transfer(&self, device: &Device) -> bool {
        let is_on_both = self.array.place == Place::Host && !device.info().kind.is_gpu();
        self.array.size() > 0 && **self.home != *device && !(is_on_both && self.array.strides.is_none())
    }

    /// Whether a buffer on `device` can be the array itself, and need keep nothing alive.
    pub fn is_free_on(&self, device: &Device) -> bool {
        self.array.strides.is_none() && !self.needs_transfer(device) && !self.array.needs_owner()
    }

    /// Its items side by side, where it is: the array itself, unless that is strided.
    ///
    /// # Safety
    ///
    /// Work on the buffer is given while this lives, and inside the streams that it was made with.
    pub unsafe fn at_home(&self) -> Result<Buffer<u8>> {
        // SAFETY: the caller vouches for the work.
        let span = unsafe { self.array.borrow(self.home, self.array.span()) }?;
        match &self.array.strides {
            Some(strides) => gather(self.home, &self.array, strides, &span),
            None => Ok(span),
        }
    }
}

/// The buffers that stand for some arrays on a device.
pub struct Staged {
    /// One for each array that is not set yet.
    pub buffers: SmallVec<[Option<Buffer<u8>>; 4]>,
    /// Each copy that is written, with the array that it goes back to.
    outputs: Vec<[Buffer<u8>; 2]>,
}

impl Staged {
    /// # Safety
    ///
    /// As for [`Operand::at_home`].
    pub unsafe fn new(device: &Device, operands: &[Operand]) -> Result<Self> {
        let mut staged = Self {
            buffers: SmallVec::new(),
            outputs: Vec::new(),
        };
        let mut copies = Vec::new();
        for operand in operands {
            let (array, needs_transfer) = (&operand.array, operand.needs_transfer(device));
            if operand.is_set {
                staged.buffers.push(None);
                continue;
            }
            // SAFETY: the caller vouches for the work, and the device reaches an array that is in place.
            let buffer = unsafe {
                if array.size() == 0 && **operand.home != *device {
                    device.buffer_zeroed(0)?
                } else if !needs_transfer && array.strides.is_none() {
                    array.borrow(device, array.span())?
                } else if !needs_transfer {
                    operand.at_home()?
                } else if array.strides.is_some() {
                    copy_to(device, &operand.at_home()?)?
                } else {
                    share_copy(device, operand, operands, &mut copies)?
                }
            };
            if operand.is_written && needs_transfer {
                // SAFETY: as above.
                staged
                    .outputs
                    .push([buffer.clone(), unsafe { operand.at_home() }?]);
            }
            staged.buffers.push(Some(buffer));
        }
        Ok(staged)
    }

    pub fn write_back(&self) -> Result<()> {
        self.outputs.iter().try_for_each(|[from, to]| copy(from, to))
    }
}

/// Arrays that overlap are parts of one copy, so that they still do.
///
/// # Safety
///
/// As for [`Operand::at_home`].
unsafe fn share_copy<'a>(
    device: &Device,
    operand: &'a Operand,
    all: &[Operand],
    copies: &mut Vec<(&'a Device, Range<usize>, Buffer<u8>)>,
) -> Result<Buffer<u8>> {
    let (own, home) = (operand.array.span(), &**operand.home);
    let neighbours = all
        .iter()
        .filter(|other| **other.home == *home && other.array.strides.is_none());
    let mut whole = own.clone();
    while let Some(span) = neighbours.clone().map(|other| other.array.span()).find(|span| {
        let overlaps = span.start.max(whole.start) < span.end.min(whole.end);
        overlaps && (span.start < whole.start || span.end > whole.end)
    }) {
        whole = whole.start.min(span.start)..whole.end.max(span.end);
    }
    let part = own.start - whole.start..own.end - whole.start;
    if let Some((.., buffer)) = copies.iter().find(|known| known.0 == home && known.1 == whole) {
        return buffer.slice(part);
    }
    // SAFETY: every byte lies in one of the arrays, and the caller vouches for the rest.
    let source = unsafe { operand.array.borrow(home, whole.clone()) }?;
    let buffer = if operand.keeps_place {
        let padding = whole.start % ALIGNMENT;
        let buffer = device
            .buffer_zeroed::<u8>(padding + whole.len())?
            .slice(padding..)?;
        copy(&source, &buffer)?;
        buffer.standing_for(whole.start)
    } else {
        copy_to(device, &source)?
    };
    copies.push((home, whole, buffer.clone()));
    buffer.slice(part)
}

fn copy_to(device: &Device, source: &Buffer<u8>) -> Result<Buffer<u8>> {
    let buffer = device.buffer_zeroed(source.len())?;
    copy(source, &buffer).map(|()| buffer)
}

/// Copies between any two devices.
pub fn copy(from: &Buffer<u8>, to: &Buffer<u8>) -> Result<()> {
    if from.device() == to.device() {
        return to.copy_from(from);
    }
    if from.is_empty() {
        return Ok(());
    }
    // SAFETY: a buffer on the host is that many bytes at its address, and outlives a transfer, which is over with
    // the host's memory when it returns.
    unsafe {
        match [from, to].map(|buffer| buffer.device().info().kind.is_gpu()) {
            [false, false] => to.copy_from(&to.device().borrow_raw(from.as_ptr()?, from.len(), None)?),
            [false, true] => to.write(std::slice::from_raw_parts(from.as_ptr()?, from.len())),
            [true, false] => from.read_into(std::slice::from_raw_parts_mut(to.as_ptr()?, to.len())),
            [true, true] => to.write(&from.to_vec()?),
        }
    }
}

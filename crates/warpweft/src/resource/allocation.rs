//! Bytes on a device. Callers check their ranges, and give users the reasons in their own units.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use warpweft_backend::{Memory, Transfer};

use crate::error::{Error, Result};
use crate::{Device, Pending};

/// All of a memory, or a range of it. Offsets count from the start of that range.
pub(super) struct Allocation {
    pub(super) memory: Arc<dyn Memory>,
    pub(super) bytes: Range<u64>,
    pub(super) is_read_only: bool,
    /// Whether others own it or its original, so that it may be a part of anything.
    pub(super) is_borrowed: bool,
    /// The address of the bytes that these are a copy of.
    pub(super) original: Option<u64>,
    counter: OnceLock<Arc<Self>>,
    pub(super) device: Device,
}

impl Allocation {
    pub(super) fn new(device: &Device, memory: Arc<dyn Memory>) -> Arc<Self> {
        Arc::new(Self::whole(device, memory))
    }

    pub(super) fn borrowed(device: &Device, memory: Arc<dyn Memory>, is_read_only: bool) -> Arc<Self> {
        Arc::new(Self {
            is_read_only,
            is_borrowed: true,
            ..Self::whole(device, memory)
        })
    }

    fn whole(device: &Device, memory: Arc<dyn Memory>) -> Self {
        Self {
            bytes: 0..memory.size(),
            memory,
            is_read_only: false,
            is_borrowed: false,
            original: None,
            counter: OnceLock::new(),
            device: device.clone(),
        }
    }

    pub(super) fn zeroed(device: &Device, size: u64) -> Result<Arc<Self>> {
        Ok(Self::new(device, device.backend().allocate(size)?))
    }

    /// Holds `bytes` from the start, even if a recording is being made.
    pub(super) fn holding(device: &Device, bytes: &[u8]) -> Result<Arc<Self>> {
        let allocation = Self::zeroed(device, bytes.len() as u64)?;
        if !bytes.is_empty() {
            device.backend().write(&allocation.memory, 0, bytes)?;
        }
        Ok(allocation)
    }

    /// Some of the bytes, with a counter of their own.
    pub(super) fn part(&self, range: Range<u64>) -> Arc<Self> {
        Arc::new(self.view(range))
    }

    /// The same bytes, as a copy of those at `address`.
    pub(super) fn standing_for(&self, address: u64) -> Arc<Self> {
        Arc::new(Self {
            is_borrowed: true,
            original: Some(address),
            ..self.view(0..self.size())
        })
    }

    fn view(&self, range: Range<u64>) -> Self {
        Self {
            memory: self.memory.clone(),
            original: self.original.map(|address| address.wrapping_add(range.start)),
            bytes: self.in_memory(range),
            is_read_only: self.is_read_only,
            is_borrowed: self.is_borrowed,
            counter: OnceLock::new(),
            device: self.device.clone(),
        }
    }

    pub(super) fn size(&self) -> u64 {
        self.bytes.end - self.bytes.start
    }

    /// The address of the first byte, or on a device without addresses its offset.
    pub(super) fn position(&self) -> u64 {
        self.memory.address().unwrap_or(0) + self.bytes.start
    }

    /// How far `other` starts after this, if the two could overlap.
    pub(super) fn distance_to(&self, other: &Self) -> Option<i128> {
        let is_comparable = self.memory.address().is_some() || Arc::ptr_eq(&self.memory, &other.memory);
        is_comparable.then(|| i128::from(other.position()) - i128::from(self.position()))
    }

    pub(super) fn counter(&self) -> Result<&Arc<Self>> {
        if let Some(counter) = self.counter.get() {
            return Ok(counter);
        }
        let counter = Self::zeroed(&self.device, 4)?;
        Ok(self.counter.get_or_init(|| counter))
    }

    pub(super) fn write(&self, offset: u64, bytes: &[u8]) -> Result<()> {
        self.check_writable()?;
        if bytes.is_empty() {
            Ok(())
        } else if self.device.is_recording() || self.device.is_taping() {
            self.copy_from(
                &*Self::holding(&self.device, bytes)?,
                0..bytes.len() as u64,
                offset,
            )
        } else {
            self.device.before_upload(&self.memory)?;
            let backend = self.device.backend();
            Ok(backend.write(&self.memory, self.bytes.start + offset, bytes)?)
        }
    }

    pub(super) fn read(&self, offset: u64, bytes: &mut [u8]) -> Result<()> {
        self.device.refuse_while_recording("read back")?;
        if bytes.is_empty() {
            return self.device.wait();
        }
        self.device
            .before_download(&self.memory, &self.in_memory(offset..offset + bytes.len() as u64));
        let backend = self.device.backend();
        backend.read(&self.memory, self.bytes.start + offset, bytes)?;
        self.device.flush_logs()
    }

    pub(super) fn start_read<T>(
        &self,
        range: Range<u64>,
        decode: impl FnOnce(Vec<u8>) -> Result<T> + Send + 'static,
    ) -> Result<Pending<T>> {
        self.device.refuse_while_recording("read back")?;
        let range = self.in_memory(range);
        self.device.before_download(&self.memory, &range);
        Pending::new(&self.device, &self.memory, range, decode)
    }

    pub(super) fn fill(&self, range: Range<u64>, pattern: &[u8]) -> Result<()> {
        self.check_writable()?;
        if range.is_empty() {
            return Ok(());
        }
        let fill = Transfer::fill(&self.memory, self.in_memory(range), pattern);
        self.device.submit(&fill)
    }

    /// Copies `range` of `source` to `offset`. The two may overlap.
    pub(super) fn copy_from(&self, source: &Self, range: Range<u64>, offset: u64) -> Result<()> {
        self.check_writable()?;
        let length = range.end - range.start;
        let overlaps =
            |distance: i128| (distance + i128::from(range.start)).abs_diff(offset.into()) < length.into();
        if length == 0 {
            Ok(())
        } else if self.distance_to(source).is_some_and(overlaps) {
            let between = Self::zeroed(&self.device, length)?;
            between.copy_from(source, range, 0)?;
            self.copy_from(&between, 0..length, offset)
        } else {
            self.device.submit(&Transfer::Copy {
                from: source.memory.clone(),
                range: source.in_memory(range),
                to: self.memory.clone(),
                offset: self.bytes.start + offset,
            })
        }
    }

    fn in_memory(&self, range: Range<u64>) -> Range<u64> {
        self.bytes.start + range.start..self.bytes.start + range.end
    }

    fn check_writable(&self) -> Result<()> {
        match self.is_read_only {
            true => Err(Error::argument(
                "cannot write to memory that was borrowed to be read",
            )),
            false => Ok(()),
        }
    }
}

//! Arrays on a device.

use std::any::type_name;
use std::fmt;
use std::marker::PhantomData;
use std::ops::{Bound, Range, RangeBounds};

use warpweft_rust::GpuData;
use warpweft_rust::data::{as_bytes_mut, decode, decode_into, encode, stride_of};

use super::{Allocation, Resource, host_memory};
use crate::error::{Error, Result};
use crate::launch::check_device;
use crate::{Device, Pending};

/// An array of `T` on a device.
///
/// A clone is another handle to the same memory, which is freed when the last handle and the last work that
/// uses it are gone. `Buffer<u8>` is the untyped buffer: a shader takes it for elements of any type.
///
/// A transfer is never cut short: a wrong length is an error. An upload is queued, and has copied its data
/// when it returns. A download waits for the work before it.
pub struct Buffer<T> {
    resource: Resource,
    length: usize,
    element: PhantomData<fn() -> T>,
}

impl Device {
    /// A buffer that holds a copy of `values`.
    pub fn buffer<T: GpuData>(&self, values: &[T]) -> Result<Buffer<T>> {
        let allocation = Allocation::holding(self, &encode(values)?)?;
        Ok(Buffer::new(Resource::whole_buffer(allocation), values.len()))
    }

    /// A buffer of `length` elements whose bytes are zero.
    pub fn buffer_zeroed<T: GpuData>(&self, length: usize) -> Result<Buffer<T>> {
        let size = (length as u64).saturating_mul(Buffer::<T>::STRIDE as u64);
        if isize::try_from(size).is_err() {
            return Err(Error::OutOfMemory { size });
        }
        Ok(Buffer::new(
            Resource::whole_buffer(Allocation::zeroed(self, size)?),
            length,
        ))
    }
}

impl Buffer<u8> {
    pub(crate) fn of_memory(device: &Device, memory: std::sync::Arc<dyn warpweft_backend::Memory>) -> Self {
        let length = memory.size() as usize;
        Self::new(Resource::whole_buffer(Allocation::new(device, memory)), length)
    }
}

impl<T> Buffer<T> {
    pub(super) fn new(resource: Resource, length: usize) -> Self {
        Self {
            resource,
            length,
            element: PhantomData,
        }
    }

    pub(crate) fn resource(&self) -> &Resource {
        &self.resource
    }

    /// The device that holds the buffer.
    pub fn device(&self) -> &Device {
        self.resource.device()
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.length
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.length == 0
    }

    /// The bytes that the elements take on the device.
    pub fn size_in_bytes(&self) -> u64 {
        self.resource.size()
    }

    /// The count of elements that kernels have appended and not consumed, as a buffer of one. It starts at
    /// zero; write it to reset it, or copy it into the arguments of an indirect launch.
    pub fn counter(&self) -> Result<Buffer<u32>> {
        Ok(Buffer::new(self.resource.counter()?, 1))
    }
}

impl<T: GpuData> Buffer<T> {
    /// The bytes from one element to the next on a device. It is `size_of::<T>()` unless `T` holds an enum
    /// or a tuple.
    pub const STRIDE: usize = stride_of::<T>();

    /// Replaces every element.
    pub fn write(&self, values: &[T]) -> Result<()> {
        self.check_length(values.len(), "write", "write_at")?;
        self.write_at(0, values)
    }

    /// Replaces the elements from `start` on, as many as there are values.
    pub fn write_at(&self, start: usize, values: &[T]) -> Result<()> {
        let bytes = self.bytes_of(&self.span(start, values.len())?);
        self.resource.allocation.write(bytes.start, &encode(values)?)
    }

    /// Downloads every element.
    pub fn to_vec(&self) -> Result<Vec<T>> {
        self.read(..)
    }

    /// Downloads a range of the elements.
    pub fn read(&self, range: impl RangeBounds<usize>) -> Result<Vec<T>> {
        let range = self.resolve(range)?;
        if let Some(mut values) = host_memory::zeroed_if_plain(range.len())? {
            self.read_at(range.start, &mut values)?;
            return Ok(values);
        }
        decode_exactly(&self.read_bytes(&range)?, range.len())
    }

    /// Downloads every element into memory that the caller has.
    pub fn read_into(&self, values: &mut [T]) -> Result<()> {
        self.check_length(values.len(), "read", "read_at")?;
        self.read_at(0, values)
    }

    /// Downloads the elements from `start` on, as many as there are values.
    pub fn read_at(&self, start: usize, values: &mut [T]) -> Result<()> {
        let range = self.span(start, values.len())?;
        match as_bytes_mut(values) {
            Some(bytes) => self.resource.allocation.read(self.bytes_of(&range).start, bytes),
            None => Ok(decode_into(&self.read_bytes(&range)?, values)?),
        }
    }

    /// Starts downloading a range of the elements, and does not wait.
    pub fn read_async(&self, range: impl RangeBounds<usize>) -> Result<Pending<Vec<T>>> {
        let range = self.resolve(range)?;
        let count = range.len();
        self.resource
            .allocation
            .start_read(self.bytes_of(&range), move |bytes| decode_exactly(&bytes, count))
    }

    /// Downloads as many elements as the [counter](Self::counter) says. If it has run past the last, items
    /// have been lost, and that is an [`Error::AppendOverflow`].
    pub fn read_appended(&self) -> Result<Vec<T>> {
        let mut count = [0];
        self.counter()?.read_into(&mut count)?;
        let (appended, capacity) = (count[0] as usize, self.length);
        if appended > capacity {
            return Err(Error::AppendOverflow { appended, capacity });
        }
        self.read(..appended)
    }

    /// Sets every element to `value`.
    pub fn fill(&self, value: T) -> Result<()> {
        self.fill_range(.., value)
    }

    /// Sets a range of the elements to `value`.
    pub fn fill_range(&self, range: impl RangeBounds<usize>, value: T) -> Result<()> {
        self.resource
            .allocation
            .fill(self.bytes_of(&self.resolve(range)?), &encode(&[value])?)
    }

    /// Copies every element of `source`, which is as long as this buffer and on the same device.
    pub fn copy_from(&self, source: &Self) -> Result<()> {
        self.check_length(source.length, "copy", "copy_range_from")?;
        self.copy_range_from(source, .., 0)
    }

    /// Copies a range of `source` to the elements from `start` on. The two may overlap.
    pub fn copy_range_from(&self, source: &Self, range: impl RangeBounds<usize>, start: usize) -> Result<()> {
        check_device(&source.resource, self.device(), "the source of a copy")?;
        let range = source.resolve(range)?;
        let offset = self.bytes_of(&self.span(start, range.len())?).start;
        self.resource
            .allocation
            .copy_from(&source.resource.allocation, source.bytes_of(&range), offset)
    }

    /// A range of the elements, as a buffer of its own that shares their memory: Metal's `setBuffer(_:offset:)`.
    ///
    /// Kernels and the host index it from zero, and all else is out of range. Ranges that overlap can be given
    /// to one launch. Each call gives a new [counter](Self::counter).
    pub fn slice(&self, range: impl RangeBounds<usize>) -> Result<Self> {
        let range = self.resolve(range)?;
        let part = self.resource.allocation.part(self.bytes_of(&range));
        Ok(Self::new(Resource::whole_buffer(part), range.len()))
    }

    /// Another handle to the same bytes, as elements of another type.
    pub fn cast<U: GpuData>(&self) -> Result<Buffer<U>> {
        let (size, stride) = (self.size_in_bytes() as usize, Buffer::<U>::STRIDE);
        match size.checked_rem(stride) {
            Some(0) => Ok(Buffer::new(self.resource.clone(), size / stride)),
            _ => Err(Error::argument(format!(
                "{size} bytes are not whole elements of `{}`, whose stride is {stride}",
                type_name::<U>()
            ))),
        }
    }

    /// Another handle, which kernels see as the elements from `start` on of a buffer of `total` elements.
    ///
    /// They index it as they would the whole, and any other element is out of range. The host's methods
    /// still count from the first element that is held.
    pub fn as_window(&self, start: usize, total: usize) -> Result<Self> {
        let size = total
            .checked_mul(Self::STRIDE)
            .filter(|&size| isize::try_from(size).is_ok());
        let end = start.checked_add(self.length).filter(|&end| end <= total);
        let Some((size, end)) = size.zip(end) else {
            return Err(Error::argument(format!(
                "{} elements from {start} on are not a window of a buffer of {total}",
                self.length
            )));
        };
        let mut window = self.clone();
        window.resource.extent.size = size as u64;
        window.resource.extent.window = (self.length != total).then(|| self.bytes_of(&(start..end)));
        Ok(window)
    }

    fn read_bytes(&self, range: &Range<usize>) -> Result<Vec<u8>> {
        let mut bytes = host_memory::zeroed(range.len() * Self::STRIDE)?;
        self.resource
            .allocation
            .read(self.bytes_of(range).start, &mut bytes)?;
        Ok(bytes)
    }

    fn bytes_of(&self, range: &Range<usize>) -> Range<u64> {
        (range.start * Self::STRIDE) as u64..(range.end * Self::STRIDE) as u64
    }

    fn span(&self, start: usize, count: usize) -> Result<Range<usize>> {
        self.resolve(start..start.saturating_add(count))
    }

    fn resolve(&self, range: impl RangeBounds<usize>) -> Result<Range<usize>> {
        let start = match range.start_bound() {
            Bound::Included(&start) => start,
            Bound::Excluded(&before) => before.saturating_add(1),
            Bound::Unbounded => 0,
        };
        let end = match range.end_bound() {
            Bound::Included(&last) => last.saturating_add(1),
            Bound::Excluded(&end) => end,
            Bound::Unbounded => self.length,
        };
        if start > end || end > self.length {
            let length = self.length;
            return Err(Error::argument(format!(
                "{start}..{end} is not a range in a buffer of {length} elements"
            )));
        }
        Ok(start..end)
    }

    fn check_length(&self, count: usize, action: &str, partial: &str) -> Result<()> {
        if count == self.length {
            return Ok(());
        }
        Err(Error::argument(format!(
            "cannot {action} {count} elements as the whole of a buffer of {}: `{partial}` takes a part",
            self.length
        )))
    }
}

/// The bytes do not say how many values there are if `T` has no size.
fn decode_exactly<T: GpuData>(bytes: &[u8], count: usize) -> Result<Vec<T>> {
    if stride_of::<T>() == 0 && count > 0 {
        return Ok(vec![T::read_device_bytes(bytes)?; count]);
    }
    if let Some(mut values) = host_memory::zeroed_if_plain(count)? {
        decode_into(bytes, &mut values)?;
        return Ok(values);
    }
    Ok(decode(bytes)?)
}

impl<T> Clone for Buffer<T> {
    fn clone(&self) -> Self {
        Self::new(self.resource.clone(), self.length)
    }
}

impl<T> fmt::Debug for Buffer<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "Buffer<{}>({} elements on {})",
            type_name::<T>(),
            self.length,
            self.device()
        )
    }
}

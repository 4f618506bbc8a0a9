//! Slices of host values as device bytes, and back.

use std::borrow::Cow;

use warpweft_ir::Layout;

use super::{DataError, GpuData};

/// The layout of `T` on a device.
pub fn layout_of<T: GpuData>() -> Layout {
    T::describe().layout()
}

/// The bytes between elements of a device buffer. It differs from `size_of::<T>()` if `T` holds an enum or a
/// tuple, and may be zero.
pub const fn stride_of<T: GpuData>() -> usize {
    T::FOOTPRINT.size
}

/// The values' own memory, if it is already what the device wants.
pub fn as_bytes<T: GpuData>(values: &[T]) -> Option<&[u8]> {
    // SAFETY: a plain type has no padding, so every byte of the slice is initialised.
    T::FOOTPRINT
        .plain
        .then(|| unsafe { std::slice::from_raw_parts(values.as_ptr().cast(), size_of_val(values)) })
}

/// The values' own memory, if a device may write to it directly.
pub fn as_bytes_mut<T: GpuData>(values: &mut [T]) -> Option<&mut [u8]> {
    let (start, size) = (values.as_mut_ptr().cast(), size_of_val(values));
    // SAFETY: a plain type has no padding, and whatever is written to it is a valid value.
    T::FOOTPRINT
        .plain
        .then(|| unsafe { std::slice::from_raw_parts_mut(start, size) })
}

/// The values as device bytes. Padding is zero, and is never read from the host.
pub fn encode<T: GpuData>(values: &[T]) -> Result<Cow<'_, [u8]>, DataError> {
    if let Some(bytes) = as_bytes(values) {
        return Ok(Cow::Borrowed(bytes));
    }
    let mut bytes = vec![0; values.len() * stride_of::<T>()];
    encode_into(values, &mut bytes)?;
    Ok(Cow::Owned(bytes))
}

/// As [`encode`], into exactly as many bytes as the values take.
pub fn encode_into<T: GpuData>(values: &[T], bytes: &mut [u8]) -> Result<(), DataError> {
    check_size::<T>(values.len(), bytes.len())?;
    if let Some(plain) = as_bytes(values) {
        bytes.copy_from_slice(plain);
        return Ok(());
    }
    bytes.fill(0);
    values.iter().enumerate().try_for_each(|(index, value)| {
        value
            .write_device_bytes(&mut bytes[index * stride_of::<T>()..])
            .map_err(at(index))
    })
}

/// The values in `bytes`, with every `bool` and enum checked.
pub fn decode<T: GpuData>(bytes: &[u8]) -> Result<Vec<T>, DataError> {
    let count = bytes.len().checked_div(stride_of::<T>()).unwrap_or(0);
    check_size::<T>(count, bytes.len())?;
    let mut values = Vec::with_capacity(count);
    for index in 0..count {
        values.push(T::read_device_bytes(&bytes[index * stride_of::<T>()..]).map_err(at(index))?);
    }
    Ok(values)
}

/// As [`decode`], into exactly as many values as the bytes hold.
pub fn decode_into<T: GpuData>(bytes: &[u8], values: &mut [T]) -> Result<(), DataError> {
    check_size::<T>(values.len(), bytes.len())?;
    if let Some(plain) = as_bytes_mut(values) {
        plain.copy_from_slice(bytes);
        return Ok(());
    }
    for (index, value) in values.iter_mut().enumerate() {
        *value = T::read_device_bytes(&bytes[index * stride_of::<T>()..]).map_err(at(index))?;
    }
    Ok(())
}

fn check_size<T: GpuData>(count: usize, size: usize) -> Result<(), DataError> {
    let stride = stride_of::<T>();
    if count.checked_mul(stride) == Some(size) {
        Ok(())
    } else {
        Err(DataError::new::<T>(format!(
            "{size} bytes are not {count} elements of {stride} bytes"
        )))
    }
}

fn at(index: usize) -> impl Fn(DataError) -> DataError {
    move |error| DataError {
        element: Some(index),
        ..error
    }
}

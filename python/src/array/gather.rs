//! Dense copies of strided arrays, made where the array is.

use std::sync::Mutex;

use warpweft::{Buffer, Device, Error, Number, Result, Shader, ShaderOptions};

use super::Array;
use crate::lock;

const UNITS: [&str; 4] = ["uchar", "ushort", "uint", "ulong"];

/// `span` holds the array's [addresses](Array::span).
pub fn gather(device: &Device, array: &Array, strides: &[isize], span: &Buffer<u8>) -> Result<Buffer<u8>> {
    let mut axes: Vec<_> = array.shape.iter().copied().zip(strides.iter().copied()).collect();
    axes.retain(|&(length, _)| length > 1);
    let sizes = axes
        .iter()
        .fold(array.item.size() | 8, |bits, axis| bits | axis.1 as usize);
    let unit = 1 << sizes.trailing_zeros();
    axes.push((array.item.size() / unit, unit as isize));

    let count = u32::try_from(array.size() / unit).map_err(|_| {
        let size = array.size();
        Error::Unsupported(format!(
            "a strided array of {size} bytes is too large to copy: make it contiguous"
        ))
    })?;
    let numbers = axes.iter().rev().filter(|axis| axis.0 > 1);
    let numbers: Vec<Number> = numbers
        .flat_map(|&(length, stride)| [stride as i64 / unit as i64, length as i64].map(Number::from))
        .collect();
    let dense = device.buffer_zeroed(array.size())?;
    let kernel = shader_for(unit)?.kernel_at(0)?;
    kernel.set_buffer("from", span)?.set_buffer("to", &dense)?;
    kernel
        .set_numbers("axes", &numbers)?
        .set("rank", numbers.len() as u32 / 2)?;
    kernel.set("first", ((array.start - array.span().start) / unit) as i64)?;
    kernel.dispatch(device, count)?;
    Ok(dense)
}

fn shader_for(unit: usize) -> Result<Shader> {
    static SHADERS: Mutex<[Option<Shader>; UNITS.len()]> = Mutex::new([const { None }; UNITS.len()]);
    let index = unit.ilog2() as usize;
    if let Some(shader) = &lock(&SHADERS)[index] {
        return Ok(shader.clone());
    }
    let options = ShaderOptions::new().define("T", UNITS[index]);
    let shader = options.from_source("gather.metal", include_str!("gather.metal"))?;
    Ok(lock(&SHADERS)[index].get_or_insert(shader).clone())
}

//! Encodes a texture as a picture.

use std::io::{Cursor, Write};

use anyhow::{Context, Result, bail};
use image::codecs::jpeg::JpegEncoder;
use image::{ExtendedColorType, ImageEncoder, ImageFormat};
use warpweft::Number::{Float, Integer};

use super::openexr;
use crate::data::number::{Class, Storage};
use crate::data::pixels::Pixels;

const JPEG_QUALITY: u8 = 95;

/// Encodes a picture. PNG and JPEG clamp floats to 0..1; integers must be kept exactly.
pub fn write(output: &mut dyn Write, pixels: Pixels, format: ImageFormat, sixteen_bits: bool) -> Result<()> {
    let [width, height, depth] = pixels.size;
    if depth != 1 {
        bail!(
            "a picture cannot hold the {depth} slices of this texture; use .npy or .bin, or put `{{layer}}` in the name"
        );
    }
    // A `u8` stands for a fraction.
    if format == ImageFormat::OpenExr
        && pixels.storage.class == Class::Unsigned
        && pixels.storage != Storage::U8
    {
        let channels = pixels.channels.max(3);
        let bytes = requantise(pixels, channels, Storage::U32)?;
        return openexr::write_unsigned(output, [width, height], channels, &bytes);
    }
    let (channels, storage, color) = match (format, pixels.channels, sixteen_bits) {
        (ImageFormat::OpenExr, 4, _) => (4, Storage::F32, ExtendedColorType::Rgba32F),
        (ImageFormat::OpenExr, ..) => (3, Storage::F32, ExtendedColorType::Rgb32F),
        (ImageFormat::Png, 1, true) => (1, Storage::U16, ExtendedColorType::L16),
        (ImageFormat::Png, 4, true) => (4, Storage::U16, ExtendedColorType::Rgba16),
        (ImageFormat::Png, _, true) => (3, Storage::U16, ExtendedColorType::Rgb16),
        (ImageFormat::Png, 4, false) => (4, Storage::U8, ExtendedColorType::Rgba8),
        (_, 1, _) => (1, Storage::U8, ExtendedColorType::L8),
        _ => (3, Storage::U8, ExtendedColorType::Rgb8),
    };
    let bytes = requantise(pixels, channels, storage)?;
    match format {
        ImageFormat::Jpeg => {
            JpegEncoder::new_with_quality(output, JPEG_QUALITY).write_image(&bytes, width, height, color)?
        }
        _ => {
            let mut file = Cursor::new(Vec::new());
            image::write_buffer_with_format(&mut file, &bytes, width, height, color, format)?;
            output.write_all(file.get_ref())?;
        }
    }
    Ok(())
}

/// The texels as `channels` of `storage`. One channel is grey, and a missing blue is zero.
fn requantise(pixels: Pixels, channels: usize, storage: Storage) -> Result<Vec<u8>> {
    if (pixels.channels, pixels.storage) == (channels, storage) {
        return Ok(pixels.bytes);
    }
    let levels = if storage == Storage::U8 { 255.0 } else { 65535.0 };
    let quantise = |unit: f64| match storage {
        Storage::F32 => Float(unit),
        _ => Integer((unit.clamp(0.0, 1.0) * levels).round() as i128),
    };
    let texel_size = pixels.texel().size;
    let mut bytes = vec![0; pixels.bytes.len() / texel_size * channels * storage.size];
    let targets = bytes.chunks_exact_mut(channels * storage.size);
    for (index, (texel, target)) in pixels.bytes.chunks_exact(texel_size).zip(targets).enumerate() {
        for (channel, target) in target.chunks_exact_mut(storage.size).enumerate() {
            let channel = if pixels.channels == 1 { 0 } else { channel };
            let source = texel
                .get(channel * pixels.storage.size..)
                .filter(|rest| !rest.is_empty());
            let number = match source.map_or(Float(0.0), |source| pixels.storage.load(source)) {
                Integer(level) if pixels.storage == Storage::U8 => quantise(level as f64 / 255.0),
                Float(unit) => quantise(unit),
                Integer(level) if storage == Storage::F32 && level as f32 as i128 != level => bail!(
                    "{}: {level} would be rounded, since OpenEXR holds signed numbers as f32; use .npy or .bin",
                    pixels.place(index)
                ),
                Integer(level @ 256..=65535) if storage == Storage::U8 => {
                    bail!(
                        "{}: {level} does not fit 8 bits; write a PNG with `--png16`",
                        pixels.place(index)
                    )
                }
                integer => integer,
            };
            storage
                .store(number, target)
                .with_context(|| pixels.place(index))?;
        }
    }
    Ok(bytes)
}

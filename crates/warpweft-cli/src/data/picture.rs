//! PNG, JPEG and OpenEXR files as textures. No gamma is applied either way.

use std::io::{Cursor, Write};

use anyhow::{Context, Result, bail};
use image::codecs::jpeg::JpegEncoder;
use image::{DynamicImage, ExtendedColorType, ImageDecoder, ImageEncoder, ImageFormat, ImageReader, Limits};
use warpweft::Number::{Float, Integer};

use super::number::{Class, Storage};
use super::pixels::{Declared, Pixels};

/// The most memory that decoding one picture may take.
const MAX_DECODED_BYTES: u64 = 8 << 30;

const JPEG_QUALITY: u8 = 95;

/// Decodes a picture by its content, and turns it as its EXIF data says.
///
/// Eight bits give `rgba8` and more give `rgba32f`. A grey picture fills all three colours, unless the kernel
/// declares just one channel. An integer texture gets the picture's levels as they are.
pub fn read(file: &[u8], declared: Declared) -> Result<Pixels> {
    let picture = decode(file)?;
    let (color, size) = (picture.color(), [picture.width(), picture.height(), 1]);
    let channels = if declared.channels == 1 && !color.has_color() {
        1
    } else {
        4
    };
    let channel_size = color.bytes_per_pixel() / color.channel_count();
    let is_float = declared.storage.class == Class::Float;
    let (storage, bytes) = match (channel_size, channels) {
        (1, 1) => (Storage::U8, picture.into_luma8().into_raw()),
        (1, _) => (Storage::U8, picture.into_rgba8().into_raw()),
        (2, 1) if !is_float => (Storage::U16, bytes_of(&picture.into_luma16())),
        (2, _) if !is_float => (Storage::U16, bytes_of(&picture.into_rgba16())),
        (_, 1) => (Storage::F32, bytes_of(&picture.to_luma32f())),
        _ => (Storage::F32, bytes_of(&picture.into_rgba32f())),
    };
    Pixels {
        size,
        channels,
        storage,
        bytes,
    }
    .converted(if is_float { storage } else { declared.storage })
}

fn decode(file: &[u8]) -> Result<DynamicImage> {
    let mut reader = ImageReader::new(Cursor::new(file)).with_guessed_format()?;
    if reader.format().is_none() {
        bail!("not a PNG, JPEG or OpenEXR picture");
    }
    let mut limits = Limits::no_limits();
    limits.max_alloc = Some(MAX_DECODED_BYTES);
    reader.limits(limits);
    let mut decoder = reader.into_decoder()?;
    if decoder.total_bytes() > MAX_DECODED_BYTES {
        let (width, height) = decoder.dimensions();
        bail!(
            "a picture of {width}x{height} is past the limit of {} GiB",
            MAX_DECODED_BYTES >> 30
        );
    }
    let orientation = decoder.orientation()?;
    let mut picture = DynamicImage::from_decoder(decoder)?;
    picture.apply_orientation(orientation);
    Ok(picture)
}

fn bytes_of<T: warpweft::bytemuck::Pod>(channels: &[T]) -> Vec<u8> {
    warpweft::bytemuck::cast_slice(channels).to_vec()
}

/// Encodes a picture. PNG and JPEG clamp floats to 0..1; integers must be kept exactly.
pub fn write(output: &mut dyn Write, pixels: Pixels, format: ImageFormat, sixteen_bits: bool) -> Result<()> {
    let [width, height, depth] = pixels.size;
    if depth != 1 {
        bail!("a picture cannot hold the {depth} slices of this texture; use .npy or .bin");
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
pub fn requantise(pixels: Pixels, channels: usize, storage: Storage) -> Result<Vec<u8>> {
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
                    "{}: {level} would be rounded, since OpenEXR is written as f32; use .npy or .bin",
                    pixels.place(index)
                ),
                integer => integer,
            };
            storage
                .store(number, target)
                .with_context(|| pixels.place(index))?;
        }
    }
    Ok(bytes)
}

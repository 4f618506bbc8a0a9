//! Which format a file's texels are stored in on the device, and what a texture's texels mean in a file.

use anyhow::{Context, Result};
use warpweft::Format;

use super::element::Element;
use super::number::Storage;
use super::pixels::Pixels;
use super::{FileFormat, Texels};

/// What the kernels and the job say about a texture, which decides how a file is read into it.
#[derive(Clone, Copy, Debug)]
pub struct Wanted {
    /// From 1 to 3, counting the layers of an array as one.
    pub axes: usize,
    /// The declared texel's channels, and their type: `f32`, `i32` or `u32`.
    pub declared: (usize, Storage),
    /// The format, if the job names it.
    pub format: Option<Format>,
    /// Whether results that are written to it must keep the declared precision.
    pub is_precise: bool,
}

impl Wanted {
    pub fn channels(self) -> usize {
        self.format
            .map_or(self.declared.0, |format| format.channels() as usize)
    }

    pub fn is_integer(self) -> bool {
        self.format
            .map_or(!self.declared.1.is_float(), Format::is_integer)
    }

    /// A texel as a table holds it: the numbers that a kernel reads.
    pub fn texel(self) -> Element {
        Element::packed(self.declared.1, self.channels().min(self.declared.0))
    }

    /// A row of texels, from the bytes of such numbers.
    pub fn row_of(self, bytes: Vec<u8>) -> Result<Texels> {
        let texel = self.texel();
        let pixels = Pixels {
            size: [(bytes.len() / texel.size) as u32, 1, 1],
            channels: texel.members.len(),
            storage: self.declared.1,
            bytes,
        };
        let format = self.format_for(&pixels, false)?;
        Texels::row(format, store(pixels, false, format)?)
    }

    /// The format for the texels of a picture, or else of an array.
    pub fn format_for(self, pixels: &Pixels, is_picture: bool) -> Result<Format> {
        if let Some(format) = self.format {
            return Ok(format);
        }
        let channels = if is_picture && self.is_precise {
            self.channels()
        } else {
            pixels.channels
        };
        // No format has three channels of their own.
        let channels = if channels == 3 { 4 } else { channels };
        let storage = match pixels.storage {
            Storage::U8 if !self.is_integer() && !self.is_precise => Storage::U8,
            Storage::F16 if !self.is_integer() => Storage::F16,
            _ => self.declared.1,
        };
        let suits = |format: &Format| {
            format.channel_type().is_some()
                && (format.channels() as usize, Storage::of_channel(*format)) == (channels, storage)
        };
        let format = Format::ALL.iter().copied().find(suits);
        format.with_context(|| format!("no texture format holds {channels} channels of {storage}"))
    }
}

/// The bytes of a file's texels in `format`. Unless that holds integers, a `u8` stands for 0 to 1, and so does
/// a picture's `u16`.
pub fn store(pixels: Pixels, is_picture: bool, format: Format) -> Result<Vec<u8>> {
    let (channels, storage) = (format.channels() as usize, Storage::of_channel(format));
    let greatest = match pixels.storage {
        _ if format.is_integer() => None,
        Storage::U8 => Some(f32::from(u8::MAX)),
        Storage::U16 if is_picture => Some(f32::from(u16::MAX)),
        _ => None,
    };
    let holds_numbers = format.channel_type().is_some() && (format.is_integer() || storage.is_float());
    let has_same_codes =
        (pixels.storage, pixels.channels) == (storage, channels) && format.channel_type().is_some();
    if (holds_numbers && greatest.is_none()) || (has_same_codes && !is_blue_first(format)) {
        return Ok(pixels.converted(storage, channels)?.bytes);
    }

    // A file has the codes, so the sRGB curve is left for the kernel's reads to apply.
    let format = without_curve(format);
    let texels = pixels.bytes.chunks_exact(pixels.texel().size);
    let mut bytes = Element::packed(Storage::U8, format.size() as usize).zeroed(texels.len())?;
    for (source, target) in texels.zip(bytes.chunks_exact_mut(format.size() as usize)) {
        let mut numbers = [0.0, 0.0, 0.0, 1.0];
        for (number, channel) in numbers.iter_mut().zip(source.chunks_exact(pixels.storage.size)) {
            *number = pixels.storage.load(channel).to_f64() as f32 / greatest.unwrap_or(1.0);
        }
        format.encode(numbers, target);
    }
    Ok(bytes)
}

/// The format whose codes are the same, but have no sRGB curve.
pub fn without_curve(format: Format) -> Format {
    match format {
        Format::Rgba8Srgb => Format::Rgba8,
        Format::Bgra8Srgb => Format::Bgra8,
        other => other,
    }
}

/// Such as `640x480`.
pub fn describe_size([width, height, depth]: [u32; 3]) -> String {
    match depth {
        1 => format!("{width}x{height}"),
        _ => format!("{width}x{height}x{depth}"),
    }
}

fn is_blue_first(format: Format) -> bool {
    matches!(format, Format::Bgra8 | Format::Bgra8Srgb)
}

/// Texels that are `stored` in a format, as numbers that mean the same in a kind of file.
pub fn texels_for(file: FileFormat, pixels: Pixels, stored: Format) -> Result<Pixels> {
    let is_picture = matches!(file, FileFormat::Picture(_));
    match (stored.is_integer(), pixels.storage) {
        _ if file == FileFormat::Bytes => Ok(pixels),
        // A picture takes a `u8` for a fraction, and any other integer for itself.
        (true, Storage::U8) if is_picture => pixels.converted(Storage::U16, stored.channels() as usize),
        // A picture or an array takes a `u8` for a fraction, but not these codes.
        (false, storage)
            if (is_picture || file == FileFormat::Npy) && storage != Storage::U8 && !storage.is_float() =>
        {
            Ok(pixels.decoded(stored))
        }
        _ => unpacked(pixels, stored),
    }
}

/// Texels that are `stored` in a format, with a number for each channel and red first.
pub fn unpacked(mut pixels: Pixels, stored: Format) -> Result<Pixels> {
    match (stored.channel_type(), stored.is_integer()) {
        _ if is_blue_first(stored) => {
            pixels
                .bytes
                .chunks_exact_mut(4)
                .for_each(|texel| texel.swap(0, 2));
            Ok(pixels)
        }
        (None, true) => pixels
            .decoded(stored)
            .converted(Storage::U16, stored.channels() as usize),
        (None, false) => Ok(pixels.decoded(stored)),
        _ => Ok(pixels),
    }
}

/// The coordinates of a texel, for a message.
pub fn describe_place(size: [u32; 3], index: usize) -> String {
    let [width, height, depth] = size.map(|length| length as usize);
    let (x, y, z) = (index % width, index / width % height, index / width / height);
    if depth > 1 {
        format!("texel ({x}, {y}, {z})")
    } else {
        format!("texel ({x}, {y})")
    }
}

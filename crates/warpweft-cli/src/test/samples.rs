//! A result and what is expected of it, as numbers of one type.

use anyhow::{Result, bail};
use image::ImageFormat;
use warpweft::{Format, Texture};

use super::verdict::Subject;
use crate::data::element::{Element, Member};
use crate::data::number::{Class, Storage};
use crate::data::pixels::Pixels;
use crate::data::texture::{self, Wanted};
use crate::data::{FileFormat, Inputs, Texels};
use crate::job::{Download, Expected, Resource};

pub struct Pair {
    /// Of a buffer; or for a texture, its texel.
    pub element: Element,
    pub actual: Vec<u8>,
    pub expected: Vec<u8>,
    /// For a texture, its own size and the expected one.
    pub sizes: Option<[[u32; 3]; 2]>,
    /// If the numbers are codes that stand for fractions, the code of 1.
    pub full_scale: Option<f64>,
    /// Whether the job itself says that there is nothing.
    pub expects_nothing: bool,
}

impl Pair {
    pub fn read(subject: &Subject, inputs: &mut Inputs) -> Result<Self> {
        let (expected, name) = (&subject.expected, &subject.expectation.name);
        if let Resource::Texture(texture) = &subject.resource {
            return Self::of_texture(texture, expected, name, inputs);
        }
        let Download::Elements(elements) = subject.resource.download()? else {
            bail!("only buffers and textures can be compared");
        };
        let element = elements.element;
        let actual = elements.buffer.read(..elements.count * element.size)?;
        let expects_nothing = matches!(expected, Expected::Values(numbers) if numbers.0.is_empty());
        let expected = match expected {
            Expected::File(file) => inputs.read_buffer(file, element, name)?,
            Expected::Values(numbers) => element.encode(&numbers.0)?,
        };
        // Untyped bytes are compared as what the expected array says that they are.
        let item = inputs
            .raw_item
            .clone()
            .filter(|item| actual.len().is_multiple_of(item.size));
        Ok(Self {
            element: item.unwrap_or_else(|| element.clone()),
            actual,
            expected,
            expects_nothing,
            sizes: None,
            full_scale: None,
        })
    }

    fn of_texture(texture: &Texture, expected: &Expected, name: &str, inputs: &mut Inputs) -> Result<Self> {
        let own = texture.format();
        let channels = own.channels() as usize;
        let actual = Texels {
            size: texture.extent(),
            format: own,
            bytes: texture.to_vec()?,
        };
        let has_codes = matches!(expected, Expected::File(file) if matches!(
            FileFormat::of(&file.path)?,
            FileFormat::Picture(ImageFormat::Png | ImageFormat::Jpeg)
        ));
        // A picture has fewer levels than most formats, so the result is brought to its codes.
        let is_rounded = has_codes && !own.is_integer() && Storage::of_channel(own) != Storage::U8;
        let floats = [
            Format::R32Float,
            Format::Rg32Float,
            Format::Rgba32Float,
            Format::Rgba32Float,
        ];
        let format = if is_rounded { floats[channels - 1] } else { own };
        let expected = read_texels(texture, expected, format, name, inputs)?;

        let sizes = Some([actual.size, expected.size]);
        let levels = f64::from(if inputs.has_16_bit_picture {
            u16::MAX
        } else {
            u8::MAX.into()
        });
        let [actual, expected] = [actual, expected].map(|texels| match is_rounded {
            true => Ok(codes(&texels, channels, levels)),
            false => channels_of(texels),
        });
        let (actual, expected) = (actual?, expected?);
        let Storage { class, size } = actual.storage;
        let own_scale = ((1u64 << (8 * size - usize::from(class == Class::Signed))) - 1) as f64;
        let mut element = actual.texel();
        for (member, letter) in element
            .members
            .iter_mut()
            .zip(["r", "g", "b", "a"])
            .filter(|_| channels > 1)
        {
            member.name = letter.to_owned();
        }
        Ok(Self {
            element,
            sizes,
            full_scale: match is_rounded {
                true => Some(levels),
                false => (!own.is_integer() && !actual.storage.is_float()).then_some(own_scale),
            },
            actual: actual.bytes,
            expected: expected.bytes,
            expects_nothing: false,
        })
    }

    /// What an element is called.
    pub fn noun(&self) -> &'static str {
        if self.sizes.is_some() { "texel" } else { "element" }
    }

    /// The elements of the result, and the expected ones.
    pub fn elements(&self) -> [Vec<&[u8]>; 2] {
        [&self.actual, &self.expected].map(|bytes| bytes.chunks_exact(self.element.size).collect())
    }

    pub fn place(&self, index: usize) -> String {
        match self.sizes {
            Some([size, _]) => texture::describe_place(size, index),
            None => format!("element {index}"),
        }
    }

    pub fn text(&self, member: &Member, element: &[u8]) -> String {
        match self.full_scale {
            Some(scale) => format!("{}/{scale}", member.text(element)),
            None => member.text(element),
        }
    }
}

fn read_texels(
    texture: &Texture,
    expected: &Expected,
    format: Format,
    name: &str,
    inputs: &mut Inputs,
) -> Result<Texels> {
    let channel = match Storage::of_channel(format).class {
        class if format.is_integer() => Storage::new(class, 4),
        _ => Storage::F32,
    };
    let wanted = Wanted {
        axes: crate::job::axes(texture.shape().kind()),
        declared: (format.channels() as usize, channel),
        format: Some(format),
        is_precise: true,
    };
    match expected {
        Expected::File(file) => {
            let texels = inputs.read_texture(file, wanted, name)?;
            if inputs.dropped_channels {
                bail!(
                    "{} has more channels than a texture of {}",
                    file.path.display(),
                    texture.format()
                );
            }
            Ok(texels)
        }
        Expected::Values(numbers) => {
            let row = wanted.row_of(wanted.texel().encode(&numbers.0)?)?;
            let fits = texture.extent().iter().product::<u32>() == row.size[0];
            Ok(Texels {
                size: if fits { texture.extent() } else { row.size },
                ..row
            })
        }
    }
}

/// Each channel as a number of its own, with red first.
fn channels_of(Texels { size, format, bytes }: Texels) -> Result<Pixels> {
    let storage = Storage::of_channel(format);
    let pixels = Pixels {
        size,
        channels: format.size() as usize / storage.size,
        storage,
        bytes,
    };
    texture::unpacked(pixels, format)
}

/// The nearest code of each channel. It is kept as a float, so that a NaN or a value past 1 cannot pass for a colour.
fn codes(texels: &Texels, channels: usize, levels: f64) -> Pixels {
    let each = texels.bytes.chunks_exact(texels.format.size() as usize);
    let fractions = each.flat_map(|texel| texels.format.decode(texel).into_iter().take(channels));
    let codes = fractions.flat_map(|fraction| ((f64::from(fraction) * levels).round() as f32).to_le_bytes());
    Pixels {
        size: texels.size,
        channels,
        storage: Storage::F32,
        bytes: codes.collect(),
    }
}

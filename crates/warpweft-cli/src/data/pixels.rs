//! A texture's texels on the host.

use anyhow::{Context, Result};
use warpweft::{Format, Number, Texture};

use super::element::Element;
use super::number::Storage;
use super::texture::{describe_place, without_curve};

/// Tight rows of texels. In a texture, a `u8` channel stands for 0 to 1.
#[derive(Clone, Debug, PartialEq)]
pub struct Pixels {
    /// Width, height, and depth or layers.
    pub size: [u32; 3],
    pub channels: usize,
    pub storage: Storage,
    pub bytes: Vec<u8>,
}

impl Pixels {
    /// Downloads a texture.
    pub fn of(texture: &Texture) -> Result<Self> {
        let (format, size) = (texture.format(), texture.extent());
        let storage = Storage::of_channel(format);
        Ok(Self {
            size,
            channels: format.size() as usize / storage.size,
            storage,
            bytes: texture.to_vec()?,
        })
    }

    /// Texels of `format` as the floats that a kernel reads from them.
    pub fn decoded(self, format: Format) -> Self {
        let channels = format.channels() as usize;
        let texels = self.bytes.chunks_exact(format.size() as usize);
        let floats = texels.flat_map(|texel| format.decode(texel).into_iter().take(channels));
        Self {
            size: self.size,
            channels,
            storage: Storage::F32,
            bytes: floats.flat_map(f32::to_le_bytes).collect(),
        }
    }

    /// Texels of `format` as a table holds them: fractions in place of codes, and a number for each channel.
    pub fn numbers(self, format: Format) -> Result<Self> {
        match (format.is_integer(), format.channel_type()) {
            (true, Some(_)) => Ok(self),
            (true, None) => self
                .decoded(format)
                .converted(Storage::U16, format.channels() as usize),
            (false, _) => Ok(self.decoded(without_curve(format))),
        }
    }

    pub fn texel(&self) -> Element {
        Element::packed(self.storage, self.channels)
    }

    /// The same numbers in another type. Channels that are added are zero, except for an opaque fourth.
    pub fn converted(self, storage: Storage, channels: usize) -> Result<Self> {
        if (storage, channels) == (self.storage, self.channels) {
            return Ok(self);
        }
        let (from, to) = (self.texel(), Element::packed(storage, channels));
        let missing = [0, 0, 0, 1].map(Number::Integer).into_iter().skip(self.channels);
        let mut bytes = to.zeroed(self.bytes.len() / from.size)?;
        let texels = self
            .bytes
            .chunks_exact(from.size)
            .zip(bytes.chunks_exact_mut(to.size));
        for (index, (source, target)) in texels.enumerate() {
            let numbers = source
                .chunks_exact(self.storage.size)
                .map(|channel| self.storage.load(channel));
            for (number, channel) in numbers
                .chain(missing.clone())
                .zip(target.chunks_exact_mut(storage.size))
            {
                storage
                    .store(number, channel)
                    .with_context(|| self.place(index))?;
            }
        }
        Ok(Self {
            channels,
            storage,
            bytes,
            ..self
        })
    }

    /// Whether a picture has more to it than its first channels. A grey has not, nor has a blue of zero.
    pub fn holds_more_than(&self, channels: usize) -> bool {
        let size = self.storage.size;
        let mut texels = self
            .bytes
            .chunks_exact(self.texel().size)
            .filter(|_| self.channels == 4);
        texels.any(|texel| {
            let has_more_colour = match channels {
                1 => texel[..2 * size] != texel[size..3 * size],
                2 => {
                    texel[..2 * size] != texel[size..3 * size]
                        && texel[2 * size..3 * size].iter().any(|&it| it != 0)
                }
                _ => false,
            };
            has_more_colour || texel[3 * size..] != self.bytes[3 * size..4 * size]
        })
    }

    /// Turns each slice upside down.
    pub fn flip(&mut self) {
        let row = self.size[0] as usize * self.texel().size;
        for slice in self.bytes.chunks_exact_mut((row * self.size[1] as usize).max(1)) {
            let (top, bottom) = slice.split_at_mut(slice.len() / 2);
            for (upper, lower) in top.chunks_exact_mut(row).zip(bottom.rchunks_exact_mut(row)) {
                upper.swap_with_slice(lower);
            }
        }
    }

    /// The coordinates of a texel, for a message.
    pub fn place(&self, index: usize) -> String {
        describe_place(self.size, index)
    }
}

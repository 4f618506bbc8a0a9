//! A resource's contents, on their way to files.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use warpweft::Format;

use super::resource::Resource;
use super::series::{self, LAYER, LEVEL, Piece};
use super::texture::axes;
use crate::data::elements::{self, Elements};
use crate::data::pixels::Pixels;
use crate::data::{self, FileFormat, FileOptions, Inputs};

impl Resource {
    /// The files that a path stands for. With `{level}` or `{layer}` there is one for each piece of a texture.
    pub fn files(&self, path: &Path) -> Result<Vec<(PathBuf, Option<Piece>)>> {
        let [by_level, by_layer] = [LEVEL, LAYER].map(|field| series::has_field(path, field));
        if !by_level && !by_layer {
            return Ok(vec![(path.to_owned(), None)]);
        }
        let texture = self
            .texture()
            .context("`{level}` and `{layer}` are for textures")?;
        let numbered =
            |path: &Path, field, number| series::numbered(path, field, number).unwrap_or(path.to_owned());
        let levels = if by_level { texture.shape().levels() } else { 1 };
        let mut files = Vec::new();
        for level in 0..levels {
            let [.., depth] = texture.level(level)?.extent();
            for layer in 0..if by_layer { depth } else { 1 } {
                let file = numbered(&numbered(path, LEVEL, level), LAYER, layer);
                let layer = by_layer.then_some(layer);
                files.push((file, Some(Piece { level, layer })));
            }
        }
        Ok(files)
    }

    /// What one of its [`files`](Self::files) holds.
    pub fn part(&self, piece: Option<Piece>) -> Result<Self> {
        piece.map_or_else(|| Ok(self.clone()), |piece| self.piece(piece).map(Self::Texture))
    }

    /// Writes all of it, or just the elements that were appended.
    pub fn write(&self, output: &mut dyn Write, path: &Path, inputs: &Inputs) -> Result<()> {
        match (self, self.file_format(path)?) {
            (Self::Texture(row), format @ (FileFormat::Table(_) | FileFormat::Json))
                if !data::output::is_stdout(path) =>
            {
                let numbers = Pixels::of(row)?.numbers(row.format())?;
                let (element, count) = (&numbers.texel(), row.width() as usize);
                let buffer = &elements::upload(row.device(), numbers.bytes)?;
                data::write_buffer(
                    output,
                    format,
                    Elements {
                        buffer,
                        element,
                        count,
                    },
                )
            }
            (_, format) => self.download()?.write(output, format, inputs),
        }
    }

    /// The format in which it can be written to `path`.
    pub fn file_format(&self, path: &Path) -> Result<FileFormat> {
        match self {
            Self::Buffer { .. } => FileFormat::of_buffer(path),
            Self::Texture(texture) => FileFormat::of_texture(path, axes(texture.shape().kind())),
            _ => bail!("only buffers and textures can be written out"),
        }?
        .for_writing(path)
    }

    /// What an output holds: everything, or just the elements that were appended.
    pub fn download(&self) -> Result<Download<'_>> {
        match self {
            Self::Texture(texture) => Ok(Download::Texels(
                Pixels::of(texture)?,
                texture.format(),
                axes(texture.shape().kind()),
            )),
            Self::Buffer {
                buffer,
                element,
                counter,
            } => {
                let count = match counter.is_append {
                    true => buffer.counter()?.to_vec()?[0] as usize,
                    false => buffer.len() / element.size,
                };
                Ok(Download::Elements(Elements {
                    buffer,
                    element,
                    count,
                }))
            }
            _ => bail!("only buffers and textures can be written out"),
        }
    }
}

pub enum Download<'a> {
    Elements(Elements<'a>),
    /// With the texture's format, and the number of its axes.
    Texels(Pixels, Format, usize),
}

impl Download<'_> {
    fn write(self, output: &mut dyn Write, format: FileFormat, inputs: &Inputs) -> Result<()> {
        match self {
            Self::Elements(elements) => data::write_buffer(output, format, elements),
            Self::Texels(pixels, stored, axes) => {
                let (files, storage) = (inputs.options, pixels.storage);
                let has_16_bit_codes = storage.size == 2 && !storage.is_float();
                let png16 =
                    files.png16 || has_16_bit_codes || (inputs.has_16_bit_picture && storage.size > 1);
                let pixels = data::texture::texels_for(format, pixels, stored)?;
                data::write_texture(output, format, pixels, axes, FileOptions { png16, ..files })
            }
        }
    }
}

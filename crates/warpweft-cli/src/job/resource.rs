//! A job's resources on the device. The parameter that a resource is bound to says what it is.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use warpweft::{
    Buffer, BufferKind, Device, Format, ParameterKind, Sampler, ShaderKernel, Texture, TextureKind,
};

use super::formula::Measure;
use super::series::{self, Piece};
use super::syntax::{InputFile, Numbers};
use super::texture::{self, Declared, axes};
use super::usage::{CounterUsage, Usage};
use super::values::Values;
use super::{Contents, Declaration, counter};
use crate::data::element::{Element, Raw};
use crate::data::elements::{self, Elements};
use crate::data::number::Storage;
use crate::data::pixels::Pixels;
use crate::data::{self, FileFormat, FileOptions, Inputs};

#[derive(Clone)]
pub enum Resource {
    Buffer {
        buffer: Buffer<u8>,
        element: Element,
        counter: CounterUsage,
    },
    Texture(Texture),
    Sampler(Sampler),
    ThreadgroupBytes(usize),
}

impl Resource {
    /// Makes what `declaration` describes, as the kernels declare it. If none does, it holds `u32`s.
    pub fn new(
        device: &Device,
        declaration: &Declaration,
        usage: Usage<'_>,
        values: &Values,
        inputs: &mut Inputs,
    ) -> Result<Self> {
        let lengths = match &declaration.contents {
            Contents::Zeroed(size) => values.counts(&size.lengths, declaration.scope)?,
            _ => Vec::new(),
        };
        if let Some(declared) =
            Declared::of(usage).filter(|_| !matches!(declaration.contents, Contents::Sampler(_)))
        {
            let texture = Self::Texture(new_texture(device, declaration, &lengths, declared, inputs)?);
            return counter::start(&texture, declaration, usage.counter, values).map(|()| texture);
        }
        let mut buffer = |element: Element, unit: Option<usize>| {
            let buffer = new_buffer(
                device,
                declaration,
                &lengths,
                &element,
                unit.unwrap_or(element.size),
                inputs,
            )?;
            Ok::<_, anyhow::Error>(Self::Buffer {
                buffer,
                element,
                counter: usage.counter,
            })
        };
        let words = || Element::packed(Storage::U32, 1);
        let resource = match (
            usage.parameter.map(|parameter| &parameter.kind),
            &declaration.contents,
        ) {
            (None | Some(ParameterKind::Sampler { .. }), &Contents::Sampler(sampler)) => {
                Self::Sampler(sampler)
            }
            (Some(ParameterKind::Sampler { .. }), _) => bail!("it is a sampler, so give it with `--sampler`"),
            (Some(_), Contents::Sampler(_)) => {
                let declared = usage.parameter.map_or("", |parameter| &parameter.type_name);
                bail!("it is declared as `{declared}`, not as a sampler")
            }
            (None, _) => buffer(words(), None)?,
            (
                Some(ParameterKind::Buffer {
                    kind: BufferKind::Bytes,
                    ..
                }),
                _,
            ) => buffer(
                Element {
                    raw: Raw::UnlessIntegers,
                    ..words()
                },
                Some(1),
            )?,
            (
                Some(ParameterKind::Buffer { element, .. } | ParameterKind::Constant { layout: element, .. }),
                _,
            ) => buffer(Element::of(element), None)?,
            (Some(ParameterKind::Threadgroup { .. }), Contents::Zeroed(_)) => {
                Self::ThreadgroupBytes(count(declaration, &lengths)?)
            }
            (Some(ParameterKind::Threadgroup { .. }), _) => {
                bail!("threadgroup memory takes only a size in bytes")
            }
            _ => bail!("it is a constant, so give it with `--set`"),
        };
        counter::start(&resource, declaration, usage.counter, values)?;
        Ok(resource)
    }

    pub fn bind(&self, kernel: &ShaderKernel, parameter: &str) -> Result<()> {
        match self {
            Self::Buffer { buffer, .. } => kernel.set_buffer(parameter, buffer)?,
            Self::Texture(texture) => kernel.set_texture(parameter, texture)?,
            Self::Sampler(sampler) => kernel.set_sampler(parameter, *sampler)?,
            Self::ThreadgroupBytes(bytes) => kernel.set_threadgroup_bytes(parameter, *bytes)?,
        };
        Ok(())
    }

    pub fn is_append(&self) -> bool {
        matches!(self, Self::Buffer { counter, .. } if counter.is_append)
    }

    pub fn buffer(&self) -> Result<&Buffer<u8>> {
        match self {
            Self::Buffer { buffer, .. } => Ok(buffer),
            _ => bail!("it is not a buffer"),
        }
    }

    /// The elements or texels along each axis.
    pub fn extent(&self) -> Result<[u32; 3]> {
        match self {
            Self::Buffer { buffer, element, .. } => {
                let count = u32::try_from(buffer.len() / element.size);
                Ok([
                    count.context("it has more elements than a launch has threads along one axis")?,
                    1,
                    1,
                ])
            }
            Self::Texture(texture) => Ok(texture.extent()),
            _ => bail!("it is neither a buffer nor a texture"),
        }
    }

    pub fn texture(&self) -> Result<&Texture> {
        match self {
            Self::Texture(texture) => Ok(texture),
            _ => bail!("it is not a texture"),
        }
    }

    pub fn measure(&self, measure: Measure) -> Result<Vec<u64>> {
        let extent = match self {
            Self::Buffer { buffer, element, .. } => [(buffer.len() / element.size) as u64, 1, 1],
            _ => self.extent()?.map(u64::from),
        };
        Ok(match measure {
            Measure::Length => vec![extent.iter().product()],
            Measure::Size => extent[..self.texture().map_or(1, |it| axes(it.shape().kind()))].to_vec(),
            Measure::Axis(axis) => vec![extent[axis]],
            Measure::Levels => vec![self.texture()?.shape().levels().into()],
            Measure::Counter => vec![self.buffer()?.counter()?.to_vec()?[0].into()],
        })
    }

    /// A mip level of a texture, or a copy of one of its layers.
    pub fn piece(&self, piece: Piece) -> Result<Texture> {
        let level = self.texture()?.level(piece.level)?;
        piece
            .layer
            .map_or(Ok(level.clone()), |layer| texture::layer(&level, layer))
    }

    /// The files that a path stands for. With `{level}` or `{layer}` there is one for each piece of a texture.
    pub fn files(&self, path: &Path) -> Result<Vec<(PathBuf, Option<Piece>)>> {
        let [by_level, by_layer] = [series::LEVEL, series::LAYER].map(|field| series::has_field(path, field));
        if !by_level && !by_layer {
            return Ok(vec![(path.to_owned(), None)]);
        }
        let (texture, mut files) = (
            self.texture()
                .context("`{level}` and `{layer}` are for textures")?,
            Vec::new(),
        );
        for level in 0..if by_level { texture.shape().levels() } else { 1 } {
            let path = series::numbered(path, series::LEVEL, level).unwrap_or_else(|| path.to_owned());
            for layer in 0..if by_layer {
                texture.level(level)?.extent()[2]
            } else {
                1
            } {
                let piece = Piece {
                    level,
                    layer: by_layer.then_some(layer),
                };
                files.push((
                    series::numbered(&path, series::LAYER, layer).unwrap_or_else(|| path.clone()),
                    Some(piece),
                ));
            }
        }
        Ok(files)
    }

    /// What one of its [`files`](Self::files) holds.
    pub fn part(&self, piece: Option<Piece>) -> Result<Self> {
        piece.map_or_else(|| Ok(self.clone()), |piece| self.piece(piece).map(Self::Texture))
    }

    /// Downloads all of its bytes.
    pub fn bytes(&self) -> Result<Vec<u8>> {
        Ok(match self {
            Self::Texture(texture) => texture.to_vec()?,
            _ => self.buffer()?.to_vec()?,
        })
    }

    pub fn clear(&self) -> Result<()> {
        Ok(match self {
            Self::Texture(texture) => match texture.format().size() {
                1 => texture.fill([0u8; 1]),
                2 => texture.fill([0u8; 2]),
                4 => texture.fill([0u8; 4]),
                8 => texture.fill([0u8; 8]),
                _ => texture.fill([0u8; 16]),
            },
            _ => self.buffer()?.fill(0),
        }?)
    }

    pub fn copy_from(&self, source: &Self) -> Result<()> {
        Ok(match (self, source) {
            (Self::Texture(texture), Self::Texture(source)) => texture.copy_from(source),
            _ => self.buffer()?.copy_from(source.buffer()?),
        }?)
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

/// A resource's contents, on their way to a file.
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

fn new_texture(
    device: &Device,
    declaration: &Declaration,
    lengths: &[u64],
    declared: Declared,
    inputs: &mut Inputs,
) -> Result<Texture> {
    match &declaration.contents {
        files @ (Contents::File(_) | Contents::Layers(_)) => {
            declared.read(device, files.files(), declaration.own_name(), inputs)
        }
        Contents::Zeroed(size) => declared.zeroed(device, lengths, size.format),
        Contents::Values(Numbers(numbers), format) if declared.kind == TextureKind::D1 => {
            let wanted = declared.wanted_as(*format);
            declared.holding(device, &wanted.row_of(wanted.texel().encode(numbers)?)?)
        }
        _ => bail!("a texture comes from a file, or is new"),
    }
}

fn count(declaration: &Declaration, lengths: &[u64]) -> Result<usize> {
    match (lengths, declaration.format()) {
        (&[count], None) => Ok(count.try_into()?),
        _ => bail!("it is not a texture, so its size is one number"),
    }
}

/// `unit` is the number of bytes that a size counts in.
fn new_buffer(
    device: &Device,
    declaration: &Declaration,
    lengths: &[u64],
    element: &Element,
    unit: usize,
    inputs: &mut Inputs,
) -> Result<Buffer<u8>> {
    let bytes = match &declaration.contents {
        Contents::File(InputFile {
            format: Some(format), ..
        })
        | Contents::Values(_, Some(format)) => bail!("it is not a texture, so it cannot be `{format}`"),
        Contents::File(file) => inputs.read_buffer(file, element, declaration.own_name())?,
        Contents::Layers(_) => bail!("it is not a texture, so it comes from one file"),
        Contents::Values(Numbers(numbers), _) => element.encode(numbers)?,
        Contents::Zeroed(_) => {
            let count = count(declaration, lengths)?;
            let bytes = count
                .checked_mul(unit)
                .with_context(|| format!("{count} elements do not fit in memory"))?;
            if !bytes.is_multiple_of(element.size) {
                bail!(
                    "its size counts bytes, and {bytes} is no multiple of {}",
                    element.size
                );
            }
            return Ok(device.buffer_zeroed(bytes)?);
        }
        Contents::Sampler(_) => bail!("a sampler is no buffer"),
    };
    elements::upload(device, bytes)
}

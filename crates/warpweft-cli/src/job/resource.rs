//! A job's resources on the device. The parameter that a resource is bound to says what it is.

use anyhow::{Context, Result, bail};
use warpweft::{Buffer, BufferKind, Device, ParameterKind, Sampler, ShaderKernel, Texture, TextureKind};

use super::formula::Measure;
use super::series::Piece;
use super::syntax::{InputFile, Numbers};
use super::texture::{self, Declared, axes};
use super::usage::{CounterUsage, Usage};
use super::values::Values;
use super::{Contents, Declaration, counter};
use crate::data::Inputs;
use crate::data::element::{Element, Raw};
use crate::data::elements;
use crate::data::number::Storage;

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

    /// The elements of a buffer from `first` on, which share its memory.
    pub fn elements_from(&self, first: usize) -> Result<Self> {
        let Self::Buffer {
            buffer,
            element,
            counter,
        } = self
        else {
            bail!("it is not a buffer");
        };
        let length = buffer.len() / element.size;
        if first > length {
            bail!("{first} is past the end of a buffer of {length} elements");
        }
        Ok(Self::Buffer {
            buffer: buffer.slice(first * element.size..)?,
            element: element.clone(),
            counter: *counter,
        })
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

    /// Downloads all of its bytes.
    pub fn bytes(&self) -> Result<Vec<u8>> {
        Ok(match self {
            Self::Texture(texture) => texture.to_vec()?,
            _ => self.buffer()?.to_vec()?,
        })
    }

    pub fn clear(&self) -> Result<()> {
        let Self::Texture(texture) = self else {
            return Ok(self.buffer()?.fill(0)?);
        };
        for level in 0..texture.shape().levels() {
            let level = texture.level(level)?;
            match texture.format().size() {
                1 => level.fill([0u8; 1]),
                2 => level.fill([0u8; 2]),
                4 => level.fill([0u8; 4]),
                8 => level.fill([0u8; 8]),
                _ => level.fill([0u8; 16]),
            }?;
        }
        Ok(())
    }

    pub fn copy_from(&self, source: &Self) -> Result<()> {
        let (Self::Texture(texture), Self::Texture(source)) = (self, source) else {
            return Ok(self.buffer()?.copy_from(source.buffer()?)?);
        };
        let mut levels = 0..texture.shape().levels().min(source.shape().levels());
        levels.try_for_each(|level| Ok(texture.level(level)?.copy_from(&source.level(level)?)?))
    }
}

pub(super) fn new_texture(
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
pub(super) fn new_buffer(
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

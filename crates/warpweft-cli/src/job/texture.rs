//! Makes a job's textures.

use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use warpweft::{Device, Format, ParameterKind, Region, Texture, TextureKind, TextureShape};

use super::syntax::InputFile;
use super::usage::Usage;
use super::{mips, series};
use crate::data::number::Storage;
use crate::data::texture::{self, Wanted};
use crate::data::{FileFormat, Inputs, Texels};

/// For each way to lay a cube out in one picture: its columns and rows, and the cell of each face.
const CUBE_LAYOUTS: [([u32; 2], [[u32; 2]; 6]); 3] = [
    ([6, 1], [[0, 0], [1, 0], [2, 0], [3, 0], [4, 0], [5, 0]]),
    ([1, 6], [[0, 0], [0, 1], [0, 2], [0, 3], [0, 4], [0, 5]]),
    ([4, 3], [[2, 1], [0, 1], [1, 0], [1, 2], [1, 1], [3, 1]]),
];

/// A texture as the kernels declare and use it.
#[derive(Clone, Copy)]
pub struct Declared<'a> {
    pub kind: TextureKind,
    /// The format of the texel type.
    pub format: Format,
    pub channels: u32,
    pub usage: Usage<'a>,
}

impl<'a> Declared<'a> {
    /// None unless the resource is a texture, or a typed buffer that the job names a format for.
    pub fn of(usage: Usage<'a>) -> Option<Self> {
        let (kind, format, channels) = match &usage.parameter?.kind {
            &ParameterKind::Texture {
                kind,
                format,
                channels,
                ..
            } => (kind, format, channels),
            ParameterKind::Buffer {
                element,
                format: Some(format),
                ..
            } if usage.format.is_some() => (TextureKind::D1, *format, element.parts().len().max(1) as u32),
            _ => return None,
        };
        Some(Self {
            kind,
            format,
            channels,
            usage,
        })
    }

    pub fn zeroed(self, device: &Device, lengths: &[u64], format: Option<Format>) -> Result<Texture> {
        let shape = self.shape(size(lengths, self.kind)?)?;
        Ok(device.texture(shape, format.unwrap_or(self.format))?)
    }

    pub fn holding(self, device: &Device, texels: &Texels) -> Result<Texture> {
        let texture = device.texture_from(self.shape(texels.size)?, texels.format, &texels.bytes)?;
        mips::derive(&texture).map(|()| texture)
    }

    /// From one file, or one for each layer. Any may stand for a series.
    pub fn read(
        self,
        device: &Device,
        files: &[InputFile],
        name: &str,
        inputs: &mut Inputs,
    ) -> Result<Texture> {
        let paths: Vec<_> = files.iter().map(|file| file.path.clone()).collect();
        paths.iter().try_for_each(|path| series::require_whole(path))?;
        let (levels, file) = (series::existing(&paths), &files[0]);
        let has_layers = files.len() > 1 || series::has_field(&file.path, series::LAYER);
        let mut wanted = self.wanted(file)?;
        if has_layers && wanted.axes < 3 {
            bail!("it is a {} texture, which has no layers", self.kind);
        }
        wanted.axes -= usize::from(has_layers);
        let mut read_level = |paths: &[PathBuf], wanted| {
            let texels = read_layers(files, paths, wanted, name, inputs)?;
            match matches!(self.kind, TextureKind::Cube | TextureKind::CubeArray) && !has_layers {
                true => cube_faces(texels, inputs.options.flip_y),
                false => Ok(texels),
            }
        };
        let first = read_level(&levels[0], wanted)?;
        if !series::has_field(&file.path, series::LEVEL) {
            return self.holding(device, &first);
        }

        let shape = self.shape(first.size)?.with_levels(levels.len() as u32);
        let texture = device.texture_from(shape, first.format, &first.bytes)?;
        wanted.format = Some(first.format);
        for (level, paths) in (0..).zip(&levels).skip(1) {
            let (target, texels) = (texture.level(level)?, read_level(paths, wanted)?);
            if texels.size != target.extent() {
                let (path, size) = (paths[0].display(), texture::describe_size(texels.size));
                bail!(
                    "{path} is {size}, but level {level} of a {shape} texture is {}",
                    target.shape()
                );
            }
            target.write(&texels.bytes)?;
        }
        Ok(texture)
    }

    fn wanted(self, file: &InputFile) -> Result<Wanted> {
        // An array's dtype names a format, which is overruled only where rounding would add up.
        let is_picture = matches!(FileFormat::of(&file.path)?, FileFormat::Picture(_));
        let usage = self.usage;
        Ok(Wanted {
            format: file
                .format
                .or(usage.format.filter(|_| is_picture))
                .or(self.fixed_format()),
            is_precise: usage.is_written && (is_picture || (usage.is_iterated && usage.format.is_none())),
            ..self.wanted_as(None)
        })
    }

    pub fn wanted_as(self, format: Option<Format>) -> Wanted {
        let channel = if self.format.is_integer() {
            Storage::of_channel(self.format)
        } else {
            Storage::F32
        };
        Wanted {
            axes: axes(self.kind),
            declared: (self.channels.max(self.usage.channels) as usize, channel),
            format: format.or(self.fixed_format()),
            is_precise: true,
        }
    }

    /// The source's own, for a typed buffer of `unorm` or `snorm`.
    fn fixed_format(self) -> Option<Format> {
        Some(self.format).filter(|&format| Storage::of_channel(format).size < 4)
    }

    fn shape(self, size: [u32; 3]) -> Result<TextureShape> {
        let shape = shape(self.kind, size)?;
        let has_levels = self.usage.reads_levels || self.usage.writes_levels;
        Ok(if has_levels {
            shape.with_all_levels()
        } else {
            shape
        })
    }
}

/// The texels of several files, one after another. The first decides the format.
fn read_layers(
    files: &[InputFile],
    paths: &[PathBuf],
    mut wanted: Wanted,
    name: &str,
    inputs: &mut Inputs,
) -> Result<Texels> {
    // One that stands for a series has many paths.
    let file = |layer: usize| files[if files.len() == paths.len() { layer } else { 0 }].at(&paths[layer]);
    let mut all = inputs.read_texture(&file(0), wanted, name)?;
    wanted.format = Some(all.format);
    let size = all.size;
    for (index, path) in paths.iter().enumerate().skip(1) {
        let layer = inputs.read_texture(&file(index), wanted, name)?;
        if layer.size != size {
            let [own, first] = [layer.size, size].map(texture::describe_size);
            bail!(
                "{} is {own}, but {} is {first}",
                path.display(),
                paths[0].display()
            );
        }
        all.size[2] += layer.size[2];
        all.bytes.extend(layer.bytes);
    }
    Ok(all)
}

/// The six faces in a strip or a cross. Texels that have layers already stay as they are.
fn cube_faces(texels: Texels, is_flipped: bool) -> Result<Texels> {
    let [width, height, 1] = texels.size else {
        return Ok(texels);
    };
    let fits =
        |&&([columns, rows], _): &&([u32; 2], _)| width % columns == 0 && width / columns * rows == height;
    let Some(&([columns, rows], cells)) = CUBE_LAYOUTS.iter().find(fits) else {
        bail!(
            "a cube in one picture is a strip of 6:1 or 1:6, or a cross of 4:3, and this is {width}x{height}"
        );
    };
    let (side, texel_size, mut bytes) = (width / columns, texels.format.size() as usize, Vec::new());
    for [column, row] in cells {
        let top = side * if is_flipped { rows - 1 - row } else { row };
        for y in top..top + side {
            let start = y as usize * width as usize + (column * side) as usize;
            bytes.extend_from_slice(&texels.bytes[start * texel_size..][..side as usize * texel_size]);
        }
    }
    Ok(Texels {
        size: [side, side, 6],
        format: texels.format,
        bytes,
    })
}

/// A 2D copy of one layer, face or slice.
pub fn layer(texture: &Texture, layer: u32) -> Result<Texture> {
    let [width, height, depth] = texture.extent();
    if layer >= depth {
        bail!(
            "a {} texture has slices 0 to {}, not {layer}",
            texture.shape(),
            depth - 1
        );
    }
    let copy = texture.device().texture_2d(width, height, texture.format())?;
    copy.copy_region_from(texture, Region::new([0, 0, layer], [width, height, 1]), [0; 3])?;
    Ok(copy)
}

fn size(lengths: &[u64], kind: TextureKind) -> Result<[u32; 3]> {
    if !(axes(kind).min(2)..=3).contains(&lengths.len()) {
        bail!(
            "it is a {kind} texture, so its size is {}",
            ["W", "WxH", "WxHxD"][axes(kind) - 1]
        );
    }
    let is_cube = matches!(kind, TextureKind::Cube | TextureKind::CubeArray);
    let mut size = [1, 1, if is_cube { 6 } else { 1 }];
    for (size, &length) in size.iter_mut().zip(lengths) {
        *size = length
            .try_into()
            .with_context(|| format!("no texture is {length} texels long"))?;
    }
    Ok(size)
}

/// How many axes a texture has, counting its layers as one.
pub fn axes(kind: TextureKind) -> usize {
    match kind {
        TextureKind::D1 => 1,
        TextureKind::D1Array | TextureKind::D2 => 2,
        _ => 3,
    }
}

fn shape(kind: TextureKind, [width, height, depth]: [u32; 3]) -> Result<TextureShape> {
    Ok(match kind {
        TextureKind::D1 if (height, depth) == (1, 1) => TextureShape::d1(width),
        TextureKind::D1Array if depth == 1 => TextureShape::d1_array(width, height),
        TextureKind::D2 if depth == 1 => TextureShape::d2(width, height),
        TextureKind::D2Array => TextureShape::d2_array(width, height, depth),
        TextureKind::D3 => TextureShape::d3(width, height, depth),
        TextureKind::Cube if width == height && depth == 6 => TextureShape::cube(width),
        TextureKind::CubeArray if width == height && depth.is_multiple_of(6) => {
            TextureShape::cube_array(width, depth / 6)
        }
        _ => bail!("a {kind} texture cannot be {width}x{height}x{depth}"),
    })
}

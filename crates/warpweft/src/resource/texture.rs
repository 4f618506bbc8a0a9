//! Images and volumes on a device.

use std::any::type_name;
use std::fmt;
use std::ops::Range;

use bytemuck::Pod;
use warpweft_ir::Extent;
use warpweft_ir::texel::level_start;

use super::{Format, Region, Resource, Sampler, TextureKind, TextureShape, host_memory};
use crate::error::{Error, Result};
use crate::launch::check_device;
use crate::{Buffer, Device, GpuData, Pending};

/// Texels on a device: 1D, 2D, 3D, cube or an array of them, with any number of mip levels.
///
/// A clone is another handle to the same memory. The host's methods act on the handle's first level, and
/// [`level`](Self::level) gives a handle to any other.
///
/// Texels cross over as they are stored, in tight rows: x fastest, then y, then z or the layer. They can be
/// given as bytes, as channels or as whole texels, so `u8`, `f32` and `Vec4` all suit `rgba32f`.
#[derive(Clone)]
pub struct Texture {
    resource: Resource,
    /// Of all that the memory holds.
    shape: TextureShape,
    format: Format,
    sampler: Option<Sampler>,
}

impl Device {
    /// A texture whose bytes are zero.
    pub fn texture(&self, shape: TextureShape, format: Format) -> Result<Texture> {
        shape.check()?;
        let size = extent_of(&shape, format).size;
        let size = usize::try_from(size).map_err(|_| Error::OutOfMemory { size })?;
        self.buffer_zeroed::<u8>(size)?.as_texture(shape, format)
    }

    /// An image with one level, whose bytes are zero.
    pub fn texture_2d(&self, width: u32, height: u32, format: Format) -> Result<Texture> {
        self.texture(TextureShape::d2(width, height), format)
    }

    /// A texture whose first level holds a copy of `texels`.
    pub fn texture_from<T: Pod>(&self, shape: TextureShape, format: Format, texels: &[T]) -> Result<Texture> {
        let texture = self.texture(shape, format)?;
        let bytes = texture.bytes_for(&texture.whole(), texels)?;
        self.backend().write(texture.resource.memory(), 0, bytes)?;
        Ok(texture)
    }
}

impl<T: GpuData> Buffer<T> {
    /// Another handle to the same bytes, as a texture that they fill exactly: level after level, in tight rows.
    pub fn as_texture(&self, shape: TextureShape, format: Format) -> Result<Texture> {
        shape.check()?;
        let (extent, size) = (extent_of(&shape, format), self.size_in_bytes());
        if extent.size != size {
            return Err(Error::argument(format!(
                "a {shape} texture of {format} takes {} bytes, and the buffer has {size}",
                extent.size
            )));
        }
        let resource = Resource {
            allocation: self.resource().allocation.clone(),
            extent,
            texture: Some((shape.kind, format)),
        };
        Ok(Texture {
            resource,
            shape,
            format,
            sampler: None,
        })
    }
}

fn extent_of(shape: &TextureShape, format: Format) -> Extent {
    Extent {
        texels: shape.texels,
        layers: shape.layers,
        levels: shape.levels,
        ..Extent::buffer(shape.texel_count() * u64::from(format.size()))
    }
}

impl Texture {
    pub(crate) fn resource(&self) -> &Resource {
        &self.resource
    }

    /// The device that holds the texture.
    pub fn device(&self) -> &Device {
        self.resource.device()
    }

    /// The kind and size.
    pub fn shape(&self) -> TextureShape {
        self.shape.starting_at(self.resource.extent.first_level)
    }

    /// How the texels are stored.
    pub fn format(&self) -> Format {
        self.format
    }

    /// The texels along x.
    pub fn width(&self) -> u32 {
        self.shape().texels[0]
    }

    /// The texels along y.
    pub fn height(&self) -> u32 {
        self.shape().texels[1]
    }

    /// The width, the height, and the depth or the layers: the threads that cover the texture.
    pub fn extent(&self) -> [u32; 3] {
        self.shape().extent()
    }

    /// The handle's own sampler, if it has been given one.
    pub fn sampler(&self) -> Option<Sampler> {
        self.sampler
    }

    /// Another handle, with a sampler of its own. In Unity's HLSL, that of `Tex` is named `samplerTex`.
    #[must_use]
    pub fn with_sampler(&self, sampler: Sampler) -> Self {
        Self {
            sampler: Some(sampler),
            ..self.clone()
        }
    }

    /// Another handle, whose first level is this one's `level`.
    pub fn level(&self, level: u32) -> Result<Self> {
        let levels = self.shape().levels;
        if level >= levels {
            return Err(Error::argument(format!(
                "there is no level {level} in a texture with {levels}"
            )));
        }
        let mut view = self.clone();
        view.resource.extent.first_level += level;
        Ok(view)
    }

    /// Another handle, which kernels see as part of a texture that is `total` long along its last axis: the
    /// rows, slices or layers from `start` on.
    ///
    /// They address it as they would the whole, and any other texel is out of range. The host's methods
    /// still count from the first texel that is held. The texture has one level, and is not a cube.
    pub fn as_window(&self, start: u32, total: u32) -> Result<Self> {
        let mut whole = self.shape;
        let last_axis = match whole.kind {
            TextureKind::D1 => Some(&mut whole.texels[0]),
            TextureKind::D2 => Some(&mut whole.texels[1]),
            TextureKind::D3 => Some(&mut whole.texels[2]),
            TextureKind::D1Array | TextureKind::D2Array => Some(&mut whole.layers),
            TextureKind::Cube | TextureKind::CubeArray => None,
        };
        let Some(last_axis) = last_axis.filter(|_| self.shape.levels == 1) else {
            return Err(Error::argument(
                "a cube, or a texture with mip levels, cannot be a window",
            ));
        };
        let held = std::mem::replace(last_axis, total);
        if start.checked_add(held).is_none_or(|end| end > total) {
            let shape = self.shape;
            return Err(Error::argument(format!(
                "a {shape} texture at {start} is not a window of a {whole} one"
            )));
        }
        whole.check()?;
        let size = self.resource.size();
        let first = size / u64::from(held) * u64::from(start);
        let mut window = self.clone();
        window.resource.extent = Extent {
            window: (held != total).then_some(first..first + size),
            ..extent_of(&whole, self.format)
        };
        Ok(window)
    }

    /// The bytes of the first level, as a buffer that shares their memory.
    pub fn as_buffer(&self) -> Buffer<u8> {
        let bytes = self.resource.allocation.part(self.level_bytes());
        let length = bytes.size() as usize;
        Buffer::new(Resource::whole_buffer(bytes), length)
    }

    /// Replaces every texel.
    pub fn write<T: Pod>(&self, texels: &[T]) -> Result<()> {
        self.write_region(self.whole(), texels)
    }

    /// Replaces the texels of a region.
    pub fn write_region<T: Pod>(&self, region: Region, texels: &[T]) -> Result<()> {
        let bytes = self.bytes_for(&region, texels)?;
        self.runs(region)
            .try_for_each(|(offset, part)| self.resource.allocation.write(offset, &bytes[part]))
    }

    /// Downloads every texel.
    pub fn to_vec<T: Pod>(&self) -> Result<Vec<T>> {
        self.read_region(self.whole())
    }

    /// Downloads every texel into memory that the caller has.
    pub fn read_into<T: Pod>(&self, texels: &mut [T]) -> Result<()> {
        self.read_region_into(self.whole(), texels)
    }

    /// Downloads the texels of a region.
    pub fn read_region<T: Pod>(&self, region: Region) -> Result<Vec<T>> {
        let mut texels = host_memory::zeroed(self.length_of::<T>(&region)?)?;
        self.read_region_into(region, &mut texels)?;
        Ok(texels)
    }

    /// Downloads the texels of a region into memory that the caller has.
    pub fn read_region_into<T: Pod>(&self, region: Region, texels: &mut [T]) -> Result<()> {
        self.bytes_for(&region, texels)?;
        let bytes = bytemuck::cast_slice_mut(texels);
        match self.runs(region).collect::<Vec<_>>().as_slice() {
            [] => self.resource.allocation.read(0, bytes)?,
            [(offset, _)] => self.resource.allocation.read(*offset, bytes)?,
            // One transfer of everything between the first row and the last beats a wait for each row.
            runs @ [(first, _), .., (last, last_part)] => {
                let mut span = host_memory::zeroed((last - first) as usize + last_part.len())?;
                self.resource.allocation.read(*first, &mut span)?;
                for (offset, part) in runs {
                    bytes[part.clone()].copy_from_slice(&span[(offset - first) as usize..][..part.len()]);
                }
            }
        }
        Ok(())
    }

    /// Starts downloading every texel, and does not wait.
    pub fn read_async<T: Pod>(&self) -> Result<Pending<Vec<T>>> {
        self.length_of::<T>(&self.whole())?;
        self.resource.allocation.start_read(self.level_bytes(), |bytes| {
            Ok(bytemuck::try_cast_vec(bytes)
                .unwrap_or_else(|(_, bytes)| bytemuck::pod_collect_to_vec(&bytes)))
        })
    }

    /// Sets every texel to `texel`, which is as it is stored: `[u8; 4]` for `rgba8`.
    pub fn fill<T: Pod>(&self, texel: T) -> Result<()> {
        let texel = [texel];
        self.resource.allocation.fill(
            self.level_bytes(),
            self.bytes_for(&Region::rect(0, 0, 1, 1), &texel)?,
        )
    }

    /// Copies every texel of `source`, which has the same format and extent.
    pub fn copy_from(&self, source: &Self) -> Result<()> {
        if source.extent() != self.extent() {
            return Err(Error::argument(format!(
                "cannot copy a {} texture as the whole of a {} one: `copy_region_from` takes a part",
                source.shape(),
                self.shape()
            )));
        }
        self.copy_region_from(source, source.whole(), [0; 3])
    }

    /// Copies a region of `source`, which has the same format, to `origin`. The two may overlap.
    pub fn copy_region_from(&self, source: &Self, region: Region, origin: [u32; 3]) -> Result<()> {
        check_device(&source.resource, self.device(), "the source of a copy")?;
        if source.format != self.format {
            let (from, to) = (source.format, self.format);
            return Err(Error::argument(format!(
                "cannot copy {from} texels into a texture of {to}"
            )));
        }
        let target = Region::new(origin, region.size);
        region.check_within(&source.shape())?;
        target.check_within(&self.shape())?;

        let length = region
            .run_length(source.extent())
            .min(target.run_length(self.extent()));
        let mut runs: Vec<_> = source
            .runs_of(region, length)
            .zip(self.runs_of(target, length))
            .collect();
        // As `memmove` does, so that no row is overwritten before it is copied.
        if runs.first().is_some_and(|((from, _), (to, _))| from < to) {
            runs.reverse();
        }
        runs.into_iter().try_for_each(|((from, part), (to, _))| {
            self.resource.allocation.copy_from(
                &source.resource.allocation,
                from..from + part.len() as u64,
                to,
            )
        })
    }

    /// A handle like this one to other memory, which has as many texels in another format.
    pub(crate) fn in_other_bytes(&self, bytes: &Buffer<u8>, format: Format) -> Result<Self> {
        let texture = bytes.as_texture(self.shape, format)?;
        texture.level(self.resource.extent.first_level)
    }

    fn whole(&self) -> Region {
        Region::new([0; 3], self.extent())
    }

    pub(crate) fn level_bytes(&self) -> Range<u64> {
        let level = self.resource.extent.first_level;
        let start = |level| level_start(self.shape.texels, self.shape.layers, level) * self.texel_size();
        start(level)..start(level + 1)
    }

    fn texel_size(&self) -> u64 {
        self.format.size().into()
    }

    /// For each stretch of a region that lies side by side: its offset in the memory, and its bytes among
    /// those of the region.
    fn runs(&self, region: Region) -> impl Iterator<Item = (u64, Range<usize>)> {
        self.runs_of(region, region.run_length(self.extent()))
    }

    fn runs_of(&self, region: Region, length: u64) -> impl Iterator<Item = (u64, Range<usize>)> {
        let (extent, start, size) = (self.extent(), self.level_bytes().start, self.texel_size());
        (0..region.texel_count())
            .step_by(length.max(1) as usize)
            .map(move |index| {
                let part = (index * size) as usize..((index + length) * size) as usize;
                (start + region.position(index, extent) * size, part)
            })
    }

    /// How many `T`s hold the texels of a region.
    fn length_of<T: Pod>(&self, region: &Region) -> Result<usize> {
        region.check_within(&self.shape())?;
        let size = size_of::<T>() as u64;
        let channel_size = self
            .format
            .channel_type()
            .map(|_| self.texel_size() / u64::from(self.format.channels()));
        if ![1, channel_size.unwrap_or(1), self.texel_size()].contains(&size) {
            return Err(Error::argument(format!(
                "`{}` has {size} bytes, and is neither a byte, a channel nor a texel of {}",
                type_name::<T>(),
                self.format
            )));
        }
        Ok((region.texel_count() * self.texel_size() / size) as usize)
    }

    fn bytes_for<'a, T: Pod>(&self, region: &Region, texels: &'a [T]) -> Result<&'a [u8]> {
        let (expected, given) = (self.length_of::<T>(region)?, texels.len());
        if given != expected {
            let [x, y, z] = region.size;
            return Err(Error::argument(format!(
                "{x}x{y}x{z} texels of {} are {expected} values of `{}`, not {given}",
                self.format,
                type_name::<T>()
            )));
        }
        Ok(bytemuck::cast_slice(texels))
    }
}

impl fmt::Debug for Texture {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "Texture({} {} on {})",
            self.shape(),
            self.format,
            self.device()
        )
    }
}

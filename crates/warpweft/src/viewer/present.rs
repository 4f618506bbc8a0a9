//! Turns a texture into a window's pixels, on the device, so that only those are downloaded.

use image::RgbImage;
use warpweft_ir::Encoding;

use super::{Viewer, dimensions};
use crate::prelude::*;
use crate::{Error, Region, Result, TextureKind};

const BORDER: u32 = 0x0018_1818;

/// Where a texture lies in a window: as large as fits, and centred.
#[derive(Clone, Copy, GpuStruct)]
pub(super) struct Placement {
    corner: Vec2,
    /// The size in the window. The height is negative if rows count from the bottom.
    extent: Vec2,
}

#[callable]
impl Placement {
    /// Where a point of the window is in the texture, from 0 to 1.
    pub(super) fn locate(self, point: Vec2) -> Vec2 {
        (point - self.corner) / self.extent
    }
}

/// `pixels` are `0x00RRGGBB`. Alpha is left out, since many kernels leave it zero.
#[kernel]
fn present(
    id: UVec2,
    pixels: &mut [u32],
    image: &Image2D,
    sampler: Sampler,
    placement: Placement,
    is_grey: bool,
    is_srgb: bool,
) {
    let place = placement.locate(id.as_vec2() + 0.5);
    let mut pixel = BORDER;
    if place.min_element() >= 0.0 && place.max_element() <= 1.0 {
        let texel = image.sample(sampler, place);
        let mut colour = if is_grey { texel.xxx() } else { texel.xyz() };
        if is_srgb {
            let curved = 1.055 * colour.powf(1.0 / 2.4) - 0.055;
            colour = Vec3::select(colour.cmple(Vec3::splat(0.003_130_8)), 12.92 * colour, curved);
        }
        let code = (colour * 255.0 + 0.5).as_uvec3().min(UVec3::splat(255));
        pixel = code.x << 16 | code.y << 8 | code.z;
    }
    pixels[(id.y * thread_count().x + id.x) as usize] = pixel;
}

pub(super) struct Presenter {
    flip_y: bool,
    /// None for the middle one.
    slice: Option<u32>,
    pixels: Option<Buffer<u32>>,
}

impl Presenter {
    pub fn new(viewer: &Viewer) -> Self {
        Self {
            flip_y: viewer.flip_y,
            slice: viewer.slice,
            pixels: None,
        }
    }

    /// The slice on show, if the texture has several.
    pub fn slice_of(&self, texture: &Texture) -> Option<u32> {
        let has_slices = !matches!(
            texture.shape().kind(),
            TextureKind::D1 | TextureKind::D1Array | TextureKind::D2
        );
        let depth = texture.extent()[2];
        has_slices.then(|| self.slice.unwrap_or(depth / 2).min(depth - 1))
    }

    pub fn move_slice(&mut self, texture: &Texture, by: i32) {
        self.slice = self
            .slice_of(texture)
            .map(|slice| slice.saturating_add_signed(by));
    }

    pub fn placement(&self, texture: &Texture, window: UVec2) -> Placement {
        let (texels, window) = (dimensions(texture).as_vec2(), window.as_vec2());
        let extent = (texels * (window / texels).min_element()).round().max(Vec2::ONE);
        let corner = ((window - extent) / 2.0).floor();
        match self.flip_y {
            true => Placement {
                corner: corner + vec2(0.0, extent.y),
                extent: extent * vec2(1.0, -1.0),
            },
            false => Placement { corner, extent },
        }
    }

    /// Fills the `pixels` of a window of this size.
    pub fn present(&mut self, texture: &Texture, window: UVec2, pixels: &mut [u32]) -> Result<()> {
        if let Some(slice) = self.slice_of(texture) {
            let [width, height, _] = texture.extent();
            let flat = texture.device().texture_2d(width, height, texture.format())?;
            flat.copy_region_from(texture, Region::new([0, 0, slice], [width, height, 1]), [0; 3])?;
            return self.present(&flat, window, pixels);
        }
        let (device, format, kind) = (texture.device(), texture.format().to_ir(), texture.shape().kind());
        if kind != TextureKind::D2 || texture.format().is_integer() {
            return Err(Error::argument(format!(
                "a viewer shows a 2D texture of normalised or float channels, not a {kind} texture of {}",
                texture.format()
            )));
        }
        let buffer = match self.pixels.take() {
            Some(buffer) if buffer.len() == pixels.len() && buffer.device() == device => buffer,
            _ => device.buffer_zeroed(pixels.len())?,
        };
        // Enlarged texels stay sharp, so that each can be told from its neighbours.
        let shrinks = dimensions(texture).cmpgt(window).any();
        let sampler = if shrinks {
            Sampler::LINEAR
        } else {
            Sampler::NEAREST
        };
        let (is_grey, is_srgb) = (
            texture.format().channels() == 1,
            format.encoding == Encoding::Srgb,
        );
        let placement = self.placement(texture, window);
        present::launch(
            device,
            (window.x, window.y),
            &buffer,
            texture,
            sampler,
            placement,
            is_grey,
            is_srgb,
        )?;
        self.pixels.insert(buffer).read_into(pixels)
    }

    /// The texture as it is shown, at its own size.
    pub fn image(&mut self, texture: &Texture) -> Result<RgbImage> {
        let size = dimensions(texture);
        let mut pixels = vec![0; size.x as usize * size.y as usize];
        self.present(texture, size, &mut pixels)?;
        Ok(RgbImage::from_fn(size.x, size.y, |x, y| {
            let [_, red, green, blue] = pixels[y as usize * size.x as usize + x as usize].to_be_bytes();
            [red, green, blue].into()
        }))
    }
}

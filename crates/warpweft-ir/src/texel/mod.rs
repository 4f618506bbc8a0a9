//! What the texture operations mean, computed on the host.
//!
//! [`lower_textures`](crate::passes::lower_textures) gives the same bits. The two share no arithmetic, so
//! that each tests the other. Channels travel as the bits of the kernel's texel type.

mod codec;
mod cube;
mod sample;
pub(crate) mod srgb;

pub use codec::{decode, encode};
pub use sample::Lookup;
pub(crate) use sample::{BELOW_ONE, FARTHEST, GATHER_ORDER};

use crate::{Encoding, Extent, Format, Scalar, TextureType};

/// The most texels along an axis. Up to here, the centre of every texel is an `f32`.
pub const MAX_AXIS: u32 = 1 << 23;

/// The most mip levels.
pub const MAX_LEVELS: u32 = 16;

/// The texels of a mip level along each axis.
#[inline]
pub fn level_texels(texels: [u32; 3], level: u32) -> [u32; 3] {
    texels.map(|count| count.unbounded_shr(level).max(1))
}

/// How many texels lie before a mip level. Past the last level, that is all of them.
pub fn level_start(texels: [u32; 3], layers: u32, level: u32) -> u64 {
    let size = |level| {
        let counts = level_texels(texels, level).map(u64::from);
        counts.into_iter().fold(u64::from(layers), u64::saturating_mul)
    };
    (0..level).map(size).fold(0, u64::saturating_add)
}

/// The levels of a mip chain that ends at one texel, or at [`MAX_LEVELS`].
pub fn full_levels(texels: [u32; 3]) -> u32 {
    let longest = texels.into_iter().fold(1, u32::max);
    (longest.ilog2() + 1).min(MAX_LEVELS)
}

/// Whether a kernel whose channels have type `texel` can update this format atomically.
pub fn supports_atomics(format: Format, texel: Scalar) -> bool {
    format.bits[0] == 32 && (format.encoding == Encoding::Float) == texel.is_float()
}

/// A texture as one launch sees it. It is not empty, and has at most `u32::MAX` texels in all.
#[derive(Clone, Copy, Debug)]
pub struct Image<'a> {
    pub ty: TextureType,
    pub format: Format,
    pub extent: &'a Extent,
}

impl Image<'_> {
    /// The first byte of a texel, if there is such a texel. Missing coordinates are zero.
    #[inline]
    pub fn address(&self, coordinates: &[u32], layer: u32, level: u32) -> Option<u64> {
        let Extent { texels, layers, .. } = *self.extent;
        let level = level.checked_add(self.extent.first_level)?;
        if level >= self.extent.levels || layer >= layers {
            return None;
        }
        let [width, height, depth] = level_texels(texels, level);
        let along = |axis: usize| coordinates.get(axis).copied().unwrap_or(0);
        let (x, y, z) = (along(0), along(1), along(2));
        if x >= width || y >= height || z >= depth {
            return None;
        }
        let slice = u64::from(layer) * u64::from(depth) + u64::from(z);
        let index = (slice * u64::from(height) + u64::from(y)) * u64::from(width) + u64::from(x);
        let start = if level == 0 {
            0
        } else {
            level_start(texels, layers, level)
        };
        Some((start + index) * u64::from(self.format.size()))
    }

    /// See [`supports_atomics`].
    pub fn supports_atomics(&self) -> bool {
        supports_atomics(self.format, self.ty.texel)
    }
}

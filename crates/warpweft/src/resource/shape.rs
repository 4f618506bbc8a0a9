//! The size of a texture, and parts of it.

use std::fmt;

use warpweft_ir::texel::{MAX_AXIS, full_levels, level_start, level_texels};
use warpweft_ir::{Dimension, TextureType};

use crate::error::{Error, Result};

/// How a kernel addresses a texture.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum TextureKind {
    /// A row.
    D1,
    /// Layers that are rows.
    D1Array,
    /// An image.
    D2,
    /// Layers that are images.
    D2Array,
    /// A volume.
    D3,
    /// Six square layers: +x, -x, +y, -y, +z, -z.
    Cube,
    /// Several cubes, one after another.
    CubeArray,
}

impl TextureKind {
    pub(crate) fn of(ty: TextureType) -> Self {
        match (ty.dimension, ty.arrayed) {
            (Dimension::D1, false) => Self::D1,
            (Dimension::D1, true) => Self::D1Array,
            (Dimension::D2, false) => Self::D2,
            (Dimension::D2, true) => Self::D2Array,
            (Dimension::D3, _) => Self::D3,
            (Dimension::Cube, false) => Self::Cube,
            (Dimension::Cube, true) => Self::CubeArray,
        }
    }

    /// A texture serves as an array of one, and the faces of cubes as an array of images.
    pub(super) fn can_be_used_as(self, expected: Self) -> bool {
        self == expected
            || matches!(
                (self, expected),
                (Self::D1, Self::D1Array)
                    | (Self::D2 | Self::Cube | Self::CubeArray, Self::D2Array)
                    | (Self::Cube, Self::CubeArray)
            )
    }
}

impl fmt::Display for TextureKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::D1 => "1D",
            Self::D1Array => "1D array",
            Self::D2 => "2D",
            Self::D2Array => "2D array",
            Self::D3 => "3D",
            Self::Cube => "cube",
            Self::CubeArray => "cube array",
        })
    }
}

/// The kind and size of a texture, with its layers and mip levels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[must_use]
pub struct TextureShape {
    pub(super) kind: TextureKind,
    pub(super) texels: [u32; 3],
    pub(super) layers: u32,
    pub(super) levels: u32,
}

impl TextureShape {
    const fn new(kind: TextureKind, texels: [u32; 3], layers: u32) -> Self {
        Self {
            kind,
            texels,
            layers,
            levels: 1,
        }
    }

    /// A row of texels.
    pub const fn d1(width: u32) -> Self {
        Self::new(TextureKind::D1, [width, 1, 1], 1)
    }

    /// Layers that are rows.
    pub const fn d1_array(width: u32, layers: u32) -> Self {
        Self::new(TextureKind::D1Array, [width, 1, 1], layers)
    }

    /// An image.
    pub const fn d2(width: u32, height: u32) -> Self {
        Self::new(TextureKind::D2, [width, height, 1], 1)
    }

    /// Layers that are images.
    pub const fn d2_array(width: u32, height: u32, layers: u32) -> Self {
        Self::new(TextureKind::D2Array, [width, height, 1], layers)
    }

    /// A volume.
    pub const fn d3(width: u32, height: u32, depth: u32) -> Self {
        Self::new(TextureKind::D3, [width, height, depth], 1)
    }

    /// The six faces of a cube.
    pub const fn cube(side: u32) -> Self {
        Self::new(TextureKind::Cube, [side, side, 1], 6)
    }

    /// The faces of several cubes.
    pub const fn cube_array(side: u32, cubes: u32) -> Self {
        Self::new(TextureKind::CubeArray, [side, side, 1], cubes.saturating_mul(6))
    }

    /// The same, with this many mip levels. Each is half the size of the one before, rounded down.
    pub const fn with_levels(self, levels: u32) -> Self {
        Self { levels, ..self }
    }

    /// The same, with mip levels down to one texel, or 16 of them.
    pub fn with_all_levels(self) -> Self {
        self.with_levels(full_levels(self.texels))
    }

    /// How a kernel addresses the texture.
    pub const fn kind(&self) -> TextureKind {
        self.kind
    }

    /// The width, height and depth. An axis that the texture lacks has 1.
    pub const fn size(&self) -> [u32; 3] {
        self.texels
    }

    /// The number of layers. Each face of a cube is one.
    pub const fn layers(&self) -> u32 {
        self.layers
    }

    /// The number of mip levels.
    pub const fn levels(&self) -> u32 {
        self.levels
    }

    /// The width, the height, and the depth or the layers: the threads that cover the first level.
    pub const fn extent(&self) -> [u32; 3] {
        let [width, height, depth] = self.texels;
        match self.kind {
            TextureKind::D1Array => [width, self.layers, 1],
            _ => [width, height, depth.saturating_mul(self.layers)],
        }
    }

    /// The texels of all layers and levels.
    pub(super) fn texel_count(&self) -> u64 {
        level_start(self.texels, self.layers, self.levels)
    }

    /// The shape of the levels from `level` on.
    pub(super) fn starting_at(&self, level: u32) -> Self {
        Self {
            texels: level_texels(self.texels, level),
            levels: self.levels - level,
            ..*self
        }
    }

    pub(super) fn check(&self) -> Result<()> {
        let most_levels = full_levels(self.texels);
        if self.texels.contains(&0) || self.layers == 0 {
            Err(Error::argument(format!("a {self} texture has no texels")))
        } else if !(1..=most_levels).contains(&self.levels) {
            let levels = self.levels;
            Err(Error::argument(format!(
                "a {self} texture has 1 to {most_levels} mip levels, not {levels}"
            )))
        } else if self.texels.iter().any(|&count| count > MAX_AXIS) || self.texel_count() > u32::MAX.into() {
            Err(Error::Unsupported(format!(
                "a {self} texture is too large: the limits are {MAX_AXIS} texels along an axis and {} in all",
                u32::MAX
            )))
        } else {
            Ok(())
        }
    }
}

/// The size, such as `640x480` or `64x64x6 cube`.
impl fmt::Display for TextureShape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [x, y, z] = self.extent();
        match self.kind {
            TextureKind::D1 => write!(f, "{x}-texel"),
            TextureKind::D2 => write!(f, "{x}x{y}"),
            TextureKind::D3 => write!(f, "{x}x{y}x{z}"),
            TextureKind::D1Array => write!(f, "{x}x{y} {}", self.kind),
            _ => write!(f, "{x}x{y}x{z} {}", self.kind),
        }
    }
}

/// A box of texels, in the coordinates of [`TextureShape::extent`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Region {
    pub(super) origin: [u32; 3],
    pub(super) size: [u32; 3],
}

impl Region {
    /// The box of this size whose first texel is at `origin`.
    pub const fn new(origin: [u32; 3], size: [u32; 3]) -> Self {
        Self { origin, size }
    }

    /// A rectangle of an image, or of the first layer.
    pub const fn rect(x: u32, y: u32, width: u32, height: u32) -> Self {
        Self::new([x, y, 0], [width, height, 1])
    }

    pub(super) fn texel_count(&self) -> u64 {
        self.size.into_iter().map(u64::from).product()
    }

    pub(super) fn check_within(&self, shape: &TextureShape) -> Result<()> {
        let Self { origin, size } = self;
        let fits =
            |axis: usize| u64::from(origin[axis]) + u64::from(size[axis]) <= shape.extent()[axis].into();
        if (0..3).all(fits) {
            return Ok(());
        }
        Err(Error::argument(format!(
            "{size:?} texels from {origin:?} on are not within a {shape} texture"
        )))
    }

    /// How many texels of the region lie side by side in a level of this extent.
    pub(super) fn run_length(&self, [width, height, _]: [u32; 3]) -> u64 {
        let [x, y, _] = self.size;
        match (x == width, y == height) {
            (true, true) => self.texel_count(),
            (true, false) => u64::from(x) * u64::from(y),
            (false, _) => x.into(),
        }
    }

    /// Where the region's texel number `index` lies in a level of this extent.
    pub(super) fn position(&self, index: u64, extent: [u32; 3]) -> u64 {
        let ([x, y, z], [columns, rows, _]) = (self.origin.map(u64::from), self.size.map(u64::from));
        let [width, height, _] = extent.map(u64::from);
        ((z + index / columns / rows) * height + y + index / columns % rows) * width + x + index % columns
    }
}

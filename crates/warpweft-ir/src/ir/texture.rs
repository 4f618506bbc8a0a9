//! Textures, samplers and the operations on them.
//!
//! A texture is a buffer of tightly packed texels: x fastest, then y, then z or the layer, then the level.

use super::{AtomicOp, CompareOp, Scalar, Target, Value, Values};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Dimension {
    D1,
    D2,
    D3,
    /// Six square layers: +x, -x, +y, -y, +z, -z.
    Cube,
}

impl Dimension {
    /// How many coordinates name a texel within a layer.
    pub fn axes(self) -> usize {
        match self {
            Self::D1 => 1,
            Self::D2 | Self::Cube => 2,
            Self::D3 => 3,
        }
    }
}

/// A texture as the source declares it. Its format comes with the launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TextureType {
    pub dimension: Dimension,
    pub arrayed: bool,
    /// What the kernel reads and writes: `F32`, `I32` or `U32`.
    pub texel: Scalar,
}

/// How one channel of a texel is stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Channel {
    Unorm8,
    /// As `Unorm8`, with the sRGB curve on all but alpha.
    Srgb8,
    Float16,
    Float32,
    Sint32,
    Uint32,
}

impl Channel {
    /// The size in bytes.
    pub fn size(self) -> u32 {
        match self {
            Self::Unorm8 | Self::Srgb8 => 1,
            Self::Float16 => 2,
            Self::Float32 | Self::Sint32 | Self::Uint32 => 4,
        }
    }

    /// The type of the numbers that it holds.
    pub fn value_type(self) -> Scalar {
        match self {
            Self::Sint32 => Scalar::I32,
            Self::Uint32 => Scalar::U32,
            _ => Scalar::F32,
        }
    }
}

/// How a texel is stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Format {
    pub channel: Channel,
    /// 1, 2 or 4. Missing channels read as 0, and a missing alpha as 1.
    pub channels: u8,
    /// Whether blue is stored first and red third.
    pub bgra: bool,
}

impl Format {
    /// The size of a texel in bytes.
    pub fn size(self) -> u32 {
        self.channel.size() * u32::from(self.channels)
    }

    /// Which of red, green, blue and alpha is stored at a position.
    pub fn channel_at(self, position: usize) -> usize {
        if self.bgra && position < 3 {
            2 - position
        } else {
            position
        }
    }

    /// How the channel at a position is stored: alpha has no sRGB curve.
    pub fn curve_at(self, position: usize) -> Channel {
        if self.channel == Channel::Srgb8 && position == 3 {
            Channel::Unorm8
        } else {
            self.channel
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Filter {
    #[default]
    Nearest,
    Linear,
}

/// What lies outside a texture.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Wrap {
    #[default]
    Clamp,
    Repeat,
    Mirror,
    /// Mirrored about zero, then clamped.
    MirrorOnce,
    /// Texels whose bytes are zero.
    Zero,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct SamplerState {
    pub filter: Filter,
    /// The filter between levels.
    pub mip_filter: Filter,
    pub wrap: [Wrap; 3],
    /// Whether coordinates count texels instead of running from 0 to 1.
    pub pixel_coordinates: bool,
    /// How a reference is compared with a texel. Without one, the test is `reference <= texel`.
    pub compare: Option<CompareOp>,
    /// Whether the comparison is of the texel with the reference instead.
    pub compare_reversed: bool,
}

/// What a filtered lookup needs beyond its coordinates.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Sampling {
    pub sampler: Target,
    /// None, or an `i32` for each axis, added to the texel coordinates before wrapping.
    pub offset: Values,
    /// An `f32`. With it, each texel's first channel becomes 1 if the comparison holds and 0 if not.
    pub reference: Option<Value>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum TextureAction {
    /// Gives a texel's four channels, or four zeros out of range.
    Read,
    /// Writes a texel from four channels, or nothing out of range.
    Write(Values),
    /// As [`Op::Atomic`](super::Op::Atomic), on the first channel of a 32-bit format.
    Atomic(AtomicOp, Values),
    /// Gives four filtered channels.
    Sample(Sampling),
    /// Gives this channel of the four texels that a linear filter would blend, in the order
    /// (0, 1), (1, 1), (1, 0), (0, 0).
    Gather(Sampling, u8),
}

/// An operation on one texture. Channels have the type [`TextureType::texel`].
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct TextureOp {
    pub texture: Target,
    pub action: TextureAction,
    /// One for each axis: `f32` to sample or gather (a direction, for a cube), else `u32`.
    pub coordinates: Values,
    /// A `u32`, clamped when sampling. It counts cubes when sampling them, and faces otherwise.
    pub layer: Option<Value>,
    /// An `f32` to sample or gather, else a `u32`. None is level 0.
    pub level: Option<Value>,
}

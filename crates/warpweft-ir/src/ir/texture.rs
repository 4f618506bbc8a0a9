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

/// What the bits of a channel stand for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Encoding {
    /// From 0 to 1, in at most 16 bits.
    Unorm,
    /// From -1 to 1, in at most 16 bits. The two least codes are both -1.
    Snorm,
    /// As `Unorm` in 8 bits, with the sRGB curve on all but alpha.
    Srgb,
    /// An `f32`, an `f16`, or in 11 or 10 bits an `f16` without its sign and its last bits.
    Float,
    Sint,
    Uint,
}

impl Encoding {
    /// The type of the numbers that it holds.
    #[inline]
    pub fn value_type(self) -> Scalar {
        match self {
            Self::Sint => Scalar::I32,
            Self::Uint => Scalar::U32,
            _ => Scalar::F32,
        }
    }
}

/// How a texel is stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Format {
    pub encoding: Encoding,
    /// The width of each channel, lowest first. One of width 0 is missing: it reads as 0, or as 1 if it is
    /// alpha. None crosses a multiple of 32 bits, and together they fill 1, 2, 4, 8 or 16 bytes.
    pub bits: [u8; 4],
    /// Whether blue is stored first and red third.
    pub bgra: bool,
}

impl Format {
    /// The size of a texel in bytes.
    #[inline]
    pub fn size(self) -> u32 {
        self.bits_below(4) / 8
    }

    #[inline]
    fn bits_below(self, position: usize) -> u32 {
        let bits = |other: usize| {
            if other < position {
                self.bits[other] as u32
            } else {
                0
            }
        };
        bits(0) + bits(1) + bits(2) + bits(3)
    }

    /// The channels in the order stored.
    pub fn channels(self) -> impl Iterator<Item = Channel> {
        (0..4).filter_map(move |position| self.channel(position))
    }

    /// The channel that is stored at this position of the four.
    #[inline]
    pub fn channel(self, position: usize) -> Option<Channel> {
        (self.bits[position] > 0).then_some(Channel {
            component: if self.bgra && position < 3 {
                2 - position
            } else {
                position
            },
            encoding: match self.encoding {
                Encoding::Srgb if position == 3 => Encoding::Unorm,
                encoding => encoding,
            },
            offset: self.bits_below(position),
            bits: self.bits[position].into(),
        })
    }

    /// Whether each channel is a byte that stands for 0 to 1, with no curve.
    pub fn is_unorm8(self) -> bool {
        self.encoding == Encoding::Unorm && self.bits[0] == 8
    }
}

/// One channel of a [`Format`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Channel {
    /// Which of red, green, blue and alpha it is.
    pub component: usize,
    pub encoding: Encoding,
    /// How many bits of the texel lie below it.
    pub offset: u32,
    pub bits: u32,
}

impl Channel {
    /// As many ones as it has bits.
    #[inline]
    pub fn mask(self) -> u32 {
        u32::MAX >> (32 - self.bits)
    }

    #[inline]
    pub fn is_signed(self) -> bool {
        matches!(self.encoding, Encoding::Snorm | Encoding::Sint)
    }

    /// The least and the greatest integer that fewer than 32 bits hold.
    #[inline]
    pub fn codes(self) -> (i32, i32) {
        let greatest = (self.mask() >> u32::from(self.is_signed())) as i32;
        (if self.is_signed() { -greatest - 1 } else { 0 }, greatest)
    }
}

/// How a point between texels is read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Filter {
    /// The texel that holds the point.
    #[default]
    Nearest,
    /// A blend of the texels around it.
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
    /// For an `Unorm` format it is first clamped to `0..=1`.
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

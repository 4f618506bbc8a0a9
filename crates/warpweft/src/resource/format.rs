//! How texels are stored.

use std::fmt;
use std::str::FromStr;

use warpweft_ir::{Encoding, Scalar, texel};

use crate::ScalarType;
use crate::error::{Error, Result, suggest};

macro_rules! formats {
    ($($variant:ident $name:literal $encoding:ident [$($bits:literal)*] $bgra:literal $wgpu:ident $doc:literal;)*) => {
        /// How a texel is stored. Kernels can read and write every format, on every device.
        ///
        /// Missing channels read as 0, and a missing alpha as 1. A kernel sees a normalised channel as a
        /// float from 0 (or -1) to 1, or as its code if it declares integer texels. A channel of fewer than
        /// 32 bits saturates when it is written.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum Format {
            $(#[doc = concat!("`", $name, "`: ", $doc)] $variant,)*
        }

        impl Format {
            /// Every format.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// The name that it shows as and is parsed from, such as `rgba8` or `r32f`.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }

            /// The wgpu format that stores texels in the same way.
            #[cfg(feature = "wgpu")]
            pub fn to_wgpu(self) -> crate::wgpu::TextureFormat {
                match self {
                    $(Self::$variant => crate::wgpu::TextureFormat::$wgpu,)*
                }
            }

            pub(crate) fn to_ir(self) -> warpweft_ir::Format {
                let (encoding, bits, bgra) = match self {
                    $(Self::$variant => (Encoding::$encoding, [$($bits),*], $bgra),)*
                };
                warpweft_ir::Format { encoding, bits, bgra }
            }
        }
    };
}

formats! {
    R8 "r8" Unorm [8 0 0 0] false R8Unorm "one `u8` for 0 to 1.";
    Rg8 "rg8" Unorm [8 8 0 0] false Rg8Unorm "two `u8`s for 0 to 1.";
    Rgba8 "rgba8" Unorm [8 8 8 8] false Rgba8Unorm "four `u8`s for 0 to 1.";
    R16Float "r16f" Float [16 0 0 0] false R16Float "one `f16`.";
    Rg16Float "rg16f" Float [16 16 0 0] false Rg16Float "two `f16`s.";
    Rgba16Float "rgba16f" Float [16 16 16 16] false Rgba16Float "four `f16`s.";
    R32Float "r32f" Float [32 0 0 0] false R32Float "one `f32`.";
    Rg32Float "rg32f" Float [32 32 0 0] false Rg32Float "two `f32`s.";
    Rgba32Float "rgba32f" Float [32 32 32 32] false Rgba32Float "four `f32`s.";
    R32Sint "r32i" Sint [32 0 0 0] false R32Sint "one `i32`.";
    Rg32Sint "rg32i" Sint [32 32 0 0] false Rg32Sint "two `i32`s.";
    Rgba32Sint "rgba32i" Sint [32 32 32 32] false Rgba32Sint "four `i32`s.";
    R32Uint "r32u" Uint [32 0 0 0] false R32Uint "one `u32`.";
    Rg32Uint "rg32u" Uint [32 32 0 0] false Rg32Uint "two `u32`s.";
    Rgba32Uint "rgba32u" Uint [32 32 32 32] false Rgba32Uint "four `u32`s.";
    Rgba8Srgb "rgba8srgb" Srgb [8 8 8 8] false Rgba8UnormSrgb "four `u8`s with the sRGB curve. Kernels see linear colours.";
    Bgra8 "bgra8" Unorm [8 8 8 8] true Bgra8Unorm "as `rgba8`, with blue stored first.";
    Bgra8Srgb "bgra8srgb" Srgb [8 8 8 8] true Bgra8UnormSrgb "as `rgba8srgb`, with blue stored first.";
    R16 "r16" Unorm [16 0 0 0] false R16Unorm "one `u16` for 0 to 1.";
    Rg16 "rg16" Unorm [16 16 0 0] false Rg16Unorm "two `u16`s for 0 to 1.";
    Rgba16 "rgba16" Unorm [16 16 16 16] false Rgba16Unorm "four `u16`s for 0 to 1.";
    R8Sint "r8i" Sint [8 0 0 0] false R8Sint "one `i8`.";
    Rg8Sint "rg8i" Sint [8 8 0 0] false Rg8Sint "two `i8`s.";
    Rgba8Sint "rgba8i" Sint [8 8 8 8] false Rgba8Sint "four `i8`s.";
    R8Uint "r8u" Uint [8 0 0 0] false R8Uint "one `u8`.";
    Rg8Uint "rg8u" Uint [8 8 0 0] false Rg8Uint "two `u8`s.";
    Rgba8Uint "rgba8u" Uint [8 8 8 8] false Rgba8Uint "four `u8`s.";
    R16Sint "r16i" Sint [16 0 0 0] false R16Sint "one `i16`.";
    Rg16Sint "rg16i" Sint [16 16 0 0] false Rg16Sint "two `i16`s.";
    Rgba16Sint "rgba16i" Sint [16 16 16 16] false Rgba16Sint "four `i16`s.";
    R16Uint "r16u" Uint [16 0 0 0] false R16Uint "one `u16`.";
    Rg16Uint "rg16u" Uint [16 16 0 0] false Rg16Uint "two `u16`s.";
    Rgba16Uint "rgba16u" Uint [16 16 16 16] false Rgba16Uint "four `u16`s.";
    R8Snorm "r8snorm" Snorm [8 0 0 0] false R8Snorm "one `i8` for -1 to 1.";
    Rg8Snorm "rg8snorm" Snorm [8 8 0 0] false Rg8Snorm "two `i8`s for -1 to 1.";
    Rgba8Snorm "rgba8snorm" Snorm [8 8 8 8] false Rgba8Snorm "four `i8`s for -1 to 1.";
    R16Snorm "r16snorm" Snorm [16 0 0 0] false R16Snorm "one `i16` for -1 to 1.";
    Rg16Snorm "rg16snorm" Snorm [16 16 0 0] false Rg16Snorm "two `i16`s for -1 to 1.";
    Rgba16Snorm "rgba16snorm" Snorm [16 16 16 16] false Rgba16Snorm "four `i16`s for -1 to 1.";
    Rgb10a2 "rgb10a2" Unorm [10 10 10 2] false Rgb10a2Unorm "a `u32` of four channels for 0 to 1, with red lowest.";
    Rgb10a2Uint "rgb10a2u" Uint [10 10 10 2] false Rgb10a2Uint "a `u32` of four integers, with red lowest.";
    Rg11b10Float "rg11b10f" Float [11 11 10 0] false Rg11b10Ufloat "a `u32` of three floats with no sign, with red lowest.";
}

impl Format {
    /// The 32-bit format that holds this many channels of a kernel's texel type.
    pub(crate) fn widest(texel: Scalar, channels: u8) -> Self {
        let [one, two, four] = match texel {
            Scalar::I32 => [Self::R32Sint, Self::Rg32Sint, Self::Rgba32Sint],
            Scalar::U32 => [Self::R32Uint, Self::Rg32Uint, Self::Rgba32Uint],
            _ => [Self::R32Float, Self::Rg32Float, Self::Rgba32Float],
        };
        match channels {
            1 => one,
            2 => two,
            _ => four,
        }
    }

    /// The 8-bit format that holds this many `unorm` or `snorm` channels.
    pub(crate) fn normalised(encoding: Encoding, channels: u8) -> Self {
        let formats = match encoding {
            Encoding::Snorm => [Self::R8Snorm, Self::Rg8Snorm, Self::Rgba8Snorm],
            _ => [Self::R8, Self::Rg8, Self::Rgba8],
        };
        formats[usize::from(channels.clamp(1, 3)) - 1]
    }

    /// The number of channels, from 1 to 4.
    pub fn channels(self) -> u32 {
        self.to_ir().channels().count() as u32
    }

    /// The type in which each channel is stored, unless the channels share a word.
    pub fn channel_type(self) -> Option<ScalarType> {
        let format = self.to_ir();
        Some(match (format.encoding, format.bits[0]) {
            (Encoding::Float, 16) => ScalarType::F16,
            (Encoding::Float, 32) => ScalarType::F32,
            (Encoding::Snorm | Encoding::Sint, 8) => ScalarType::I8,
            (Encoding::Snorm | Encoding::Sint, 16) => ScalarType::I16,
            (Encoding::Sint, 32) => ScalarType::I32,
            (_, 8) => ScalarType::U8,
            (_, 16) => ScalarType::U16,
            (_, 32) => ScalarType::U32,
            _ => return None,
        })
    }

    /// Whether the channels are whole numbers, and not floats or codes that stand for fractions.
    pub fn is_integer(self) -> bool {
        self.to_ir().encoding.value_type() != Scalar::F32
    }

    /// The red, green, blue and alpha that a kernel with float texels reads from a texel.
    ///
    /// # Panics
    ///
    /// If `texel` has fewer than [`size`](Self::size) bytes.
    pub fn decode(self, texel: &[u8]) -> [f32; 4] {
        texel::decode(self.to_ir(), Scalar::F32, texel).map(f32::from_bits)
    }

    /// Fills a texel as a kernel with float texels does when it writes `channels`.
    ///
    /// # Panics
    ///
    /// If `texel` has fewer than [`size`](Self::size) bytes.
    pub fn encode(self, channels: [f32; 4], texel: &mut [u8]) {
        texel::encode(self.to_ir(), Scalar::F32, channels.map(f32::to_bits), texel);
    }

    /// The bytes of a texel.
    pub fn size(self) -> u32 {
        self.to_ir().size()
    }
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for Format {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        Self::ALL
            .iter()
            .copied()
            .find(|format| format.name().eq_ignore_ascii_case(name))
            .ok_or_else(|| {
                let hint = suggest(name, Self::ALL.iter().map(|format| format.name()));
                Error::argument(format!("there is no texture format `{name}`: {hint}"))
            })
    }
}

//! How texels are stored.

use std::fmt;
use std::str::FromStr;

use warpweft_ir::{Channel, Scalar};

use crate::error::{Error, Result, suggest};

macro_rules! formats {
    ($($variant:ident $name:literal $channels:literal $channel:ident $bgra:literal $doc:literal;)*) => {
        /// How a texel is stored. Kernels can read and write every format, on every device.
        ///
        /// Missing channels read as 0, and a missing alpha as 1. A kernel sees an 8-bit channel as a float
        /// from 0 to 1, or as its code if it declares integer texels.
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

            pub(crate) fn to_ir(self) -> warpweft_ir::Format {
                let (channels, channel, bgra) = match self {
                    $(Self::$variant => ($channels, Channel::$channel, $bgra),)*
                };
                warpweft_ir::Format { channel, channels, bgra }
            }
        }
    };
}

formats! {
    R8 "r8" 1 Unorm8 false "one `u8`.";
    Rg8 "rg8" 2 Unorm8 false "two `u8`s.";
    Rgba8 "rgba8" 4 Unorm8 false "four `u8`s.";
    R16Float "r16f" 1 Float16 false "one `f16`.";
    Rg16Float "rg16f" 2 Float16 false "two `f16`s.";
    Rgba16Float "rgba16f" 4 Float16 false "four `f16`s.";
    R32Float "r32f" 1 Float32 false "one `f32`.";
    Rg32Float "rg32f" 2 Float32 false "two `f32`s.";
    Rgba32Float "rgba32f" 4 Float32 false "four `f32`s.";
    R32Sint "r32i" 1 Sint32 false "one `i32`.";
    Rg32Sint "rg32i" 2 Sint32 false "two `i32`s.";
    Rgba32Sint "rgba32i" 4 Sint32 false "four `i32`s.";
    R32Uint "r32u" 1 Uint32 false "one `u32`.";
    Rg32Uint "rg32u" 2 Uint32 false "two `u32`s.";
    Rgba32Uint "rgba32u" 4 Uint32 false "four `u32`s.";
    Rgba8Srgb "rgba8srgb" 4 Srgb8 false "four `u8`s with the sRGB curve. Kernels see linear colours.";
    Bgra8 "bgra8" 4 Unorm8 true "as `rgba8`, with blue stored first.";
    Bgra8Srgb "bgra8srgb" 4 Srgb8 true "as `rgba8srgb`, with blue stored first.";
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

    /// The number of channels: 1, 2 or 4.
    pub fn channels(self) -> u32 {
        self.to_ir().channels.into()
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

//! Textures as kernels see them.

use std::convert::Infallible;
use std::fmt;
use std::marker::PhantomData;

use glam::{IVec2, IVec3, IVec4, UVec2, UVec3, UVec4, Vec2, Vec3, Vec4};
use warpweft_ir::{Dimension, Scalar, TextureType};
use warpweft_rust::data::{Footprint, HostValue, KernelType, KernelValue, Type, family};
use warpweft_rust::{DataError, GpuData};

use super::closure::{Pass, passing};
use crate::{Sampler, Slot, Texture};

/// What a kernel reads from and writes to an image: one to four channels of `f32`, `u32` or `i32`.
///
/// The texture's format decides how they are stored. A write gives the channels that it lacks 0, and alpha 1.
///
/// It is implemented by warpweft alone.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a texel",
    note = "use `f32`, `u32`, `i32`, or one of glam's vectors of them"
)]
pub trait Texel: GpuData + sealed::Channel {}

mod sealed {
    pub trait Channel {
        const CHANNEL: warpweft_ir::Scalar;
    }
}

/// A texel that can be filtered.
#[diagnostic::on_unimplemented(
    message = "an image of `{Self}` cannot be sampled",
    note = "use `read` for integers"
)]
pub trait Filterable: Texel {}

/// An unsigned position `P`, or its signed counterpart. A negative coordinate is outside the image.
#[diagnostic::on_unimplemented(
    message = "a texel's position is `{P}` or its signed counterpart, not `{Self}`"
)]
pub trait Position<P> {}

macro_rules! implement {
    ($trait:ty: $($ty:ty)*, $items:tt) => {$(
        #[diagnostic::do_not_recommend]
        impl $trait for $ty $items
    )*};
}

implement!(sealed::Channel: f32 Vec2 Vec3 Vec4, { const CHANNEL: Scalar = Scalar::F32; });
implement!(sealed::Channel: u32 UVec2 UVec3 UVec4, { const CHANNEL: Scalar = Scalar::U32; });
implement!(sealed::Channel: i32 IVec2 IVec3 IVec4, { const CHANNEL: Scalar = Scalar::I32; });
implement!(Texel: f32 Vec2 Vec3 Vec4 u32 UVec2 UVec3 UVec4 i32 IVec2 IVec3 IVec4, {});
implement!(Filterable: f32 Vec2 Vec3 Vec4, {});
implement!(Position<u32>: u32 i32 usize, {});
implement!(Position<UVec2>: UVec2 IVec2, {});
implement!(Position<UVec3>: UVec3 IVec3, {});

/// One of the image types.
pub trait Image: KernelType + 'static {}

macro_rules! images {
    ($(
        $(#[$doc:meta])*
        $name:ident: $dimension:ident $arrayed:literal, $size:ty, $position:ty, $coordinates:ty;
    )*) => {$(
        $(#[$doc])*
        ///
        /// A kernel takes it by reference, and a launch passes a [`Texture`]. There is no such value on the
        /// host.
        pub struct $name<T = Vec4>(Infallible, PhantomData<T>);

        impl<T: Texel> $name<T> {
            /// The number of texels along each axis.
            pub fn size(&self) -> $size {
                match self.0 {}
            }

            /// The number of texels along x.
            pub fn width(&self) -> u32 {
                match self.0 {}
            }

            /// The number of texels along y, which is 1 for rows.
            pub fn height(&self) -> u32 {
                match self.0 {}
            }

            /// The number of mip levels.
            pub fn levels(&self) -> u32 {
                match self.0 {}
            }

            /// A texel, or zeros outside the image.
            pub fn read(&self, _position: impl Position<$position>) -> T {
                match self.0 {}
            }

            /// A texel of a mip level, or zeros outside it.
            pub fn read_level(&self, _position: impl Position<$position>, _level: u32) -> T {
                match self.0 {}
            }

            /// Sets a texel. Outside the image it does nothing.
            pub fn write(&mut self, _position: impl Position<$position>, _texel: T) {
                match self.0 {}
            }

            /// The filtered value at `coordinates`, in the first level.
            pub fn sample(&self, _sampler: Sampler, _coordinates: $coordinates) -> T
            where
                T: Filterable,
            {
                match self.0 {}
            }

            /// The filtered value at `coordinates`, in or between mip levels.
            pub fn sample_level(&self, _sampler: Sampler, _coordinates: $coordinates, _level: f32) -> T
            where
                T: Filterable,
            {
                match self.0 {}
            }
        }

        impl<T: Texel> Image for $name<T> {}

        impl<T: Texel> super::Referent for $name<T> {
            type OnDevice = Texture;
        }

        impl<T: Texel> KernelType for $name<T> {
            fn describe() -> Type {
                let texture =
                    TextureType { dimension: Dimension::$dimension, arrayed: $arrayed, texel: T::CHANNEL };
                Type::image(stringify!($name), texture)
            }
        }

        impl<T: Texel> KernelValue for $name<T> {
            type Family = family::Image;
        }
    )*};
}

images! {
    /// A row of texels. Sampling coordinates run from 0 to 1.
    Image1D: D1 false, u32, u32, f32;
    /// Layers of rows. In a size, a position or sampling coordinates, y counts layers.
    Image1DArray: D1 true, UVec2, UVec2, Vec2;
    /// A picture. Sampling coordinates run from 0 to 1.
    Image2D: D2 false, UVec2, UVec2, Vec2;
    /// Layers of pictures. In a size, a position or sampling coordinates, z counts layers.
    Image2DArray: D2 true, UVec3, UVec3, Vec3;
    /// A volume. Sampling coordinates run from 0 to 1.
    Image3D: D3 false, UVec3, UVec3, Vec3;
    /// Six faces, sampled by direction. In a position, z counts the faces +x, -x, +y, -y, +z and -z.
    ImageCube: Cube false, UVec2, UVec3, Vec3;
    /// Several cubes. In a size or a position, z counts faces, six for each cube. In sampling coordinates, w
    /// counts cubes.
    ImageCubeArray: Cube true, UVec3, UVec3, Vec4;
}

impl KernelType for Sampler {
    const FOOTPRINT: Footprint = u32::FOOTPRINT;

    fn describe() -> Type {
        Type::sampler(None)
    }

    fn to_host_value(&self) -> Result<HostValue, DataError> {
        Ok(HostValue {
            ty: Type::sampler(Some(self.state())),
            bytes: Vec::new(),
        })
    }
}

impl KernelValue for Sampler {
    type Family = family::Other;
}

/// A texture that a closure kernel captures as the image type `I`. A plain [`Texture`] is an [`Image2D`].
pub struct ImageView<I> {
    pub(super) pass: Pass,
    image: PhantomData<fn() -> I>,
}

impl<I> Clone for ImageView<I> {
    fn clone(&self) -> Self {
        Self {
            pass: self.pass.clone(),
            image: PhantomData,
        }
    }
}

impl<I> fmt::Debug for ImageView<I> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(std::any::type_name::<Self>())
    }
}

impl Texture {
    /// This texture, for a closure kernel to capture as an image such as `Image3D<f32>`.
    pub fn view<I: Image>(&self) -> ImageView<I> {
        ImageView {
            pass: passing::<I, Self>(self),
            image: PhantomData,
        }
    }
}

impl Slot<Texture> {
    /// This slot, for a closure kernel to capture as an image such as `Image3D<f32>`.
    pub fn view<I: Image>(&self) -> ImageView<I> {
        ImageView {
            pass: passing::<I, Self>(self),
            image: PhantomData,
        }
    }
}

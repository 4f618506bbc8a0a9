//! GPU compute from plain Rust, Unity `.compute` and Metal kernels, on any GPU or the CPU.
//!
//! A [`Device`] owns [`Buffer`]s and [`Texture`]s, and runs kernels over a [`Grid`] of threads. Work takes
//! effect in the order it is given and may still be running when a call returns; a read waits for it.
//!
//! ```
//! use warpweft::Device;
//!
//! let device = Device::auto()?;
//! let numbers = device.buffer(&[1.0_f32, 2.0, 3.0])?;
//! numbers.fill_range(1.., 0.5)?;
//! assert_eq!(numbers.to_vec()?, [1.0, 0.5, 0.5]);
//! # Ok::<(), warpweft::Error>(())
//! ```

#![warn(missing_docs)]

// What the macros generate names `::warpweft`, in this crate too.
extern crate self as warpweft;

pub mod algorithms;
#[cfg(feature = "cuda")]
mod cuda;
pub mod derivatives;
mod device;
mod emit;
mod error;
#[cfg(feature = "wgpu")]
mod interop;
mod kernel;
mod launch;
pub mod math;
mod printable;
pub mod random;
mod resource;
mod shader;
pub mod spatial;
#[cfg(feature = "viewer")]
pub mod viewer;

pub use device::{
    CheckOptions, Device, DeviceInfo, DeviceKind, KernelTimes, Limits, MathMode, Pending, Profile, Profiler,
    Recording, TimedLaunch, Trials,
};
pub use emit::{EmitOptions, Stage, Target};
pub use error::{Diagnostic, Error, Finding, FindingKind, Place, Result};
pub use kernel::macros::{callable, kernel, kernel_closure};
pub use kernel::{
    Append, Appender, Array2D, Array3D, Buffer2D, Buffer3D, Coordinates, Image1D, Image1DArray, Image2D,
    Image2DArray, Image3D, ImageCube, ImageCubeArray, ImageView, Kernel, OnDevice, ReadArgument, Texel,
    ThreadId, ValueArgument, WriteArgument,
};
pub use launch::{Dimensions, Grid};
pub use printable::printable;
#[cfg(feature = "image")]
pub use resource::decode_image;
pub use resource::{
    Buffer, Comparison, Filter, Format, Pinned, Region, Sampler, Slot, Texture, TextureKind, TextureShape,
    Uniform, Wrap,
};
pub use shader::{
    BufferKind, Globals, IndexedResource, Indexing, Key, Language, Layout, LayoutKind, LayoutPart, Number,
    Parameter, ParameterKind, ResourceAccess, ScalarType, Shader, ShaderKernel, ShaderOptions,
};
pub use warpweft_backend::interruptible;
pub use warpweft_rust::device::{atomic, subgroup, thread};
pub use warpweft_rust::number::{Integer, Numeric};
pub use warpweft_rust::{GpuData, GpuStruct};

#[cfg(feature = "image")]
pub use image;
#[cfg(feature = "wgpu")]
pub use warpweft_wgpu::wgpu;
pub use {bytemuck, glam, half};

/// What most programs need.
pub mod prelude {
    pub use crate::glam::{
        BVec2, BVec3, BVec4, FloatExt, IVec2, IVec3, IVec4, Mat2, Mat3, Mat4, Quat, UVec2, UVec3, UVec4,
        Vec2, Vec2Swizzles, Vec3, Vec3Swizzles, Vec4, Vec4Swizzles, ivec2, ivec3, ivec4, uvec2, uvec3, uvec4,
        vec2, vec3, vec4,
    };
    pub use crate::kernel::macros::{callable, kernel, kernel_closure};
    pub use crate::math::ShaderMath;
    pub use crate::thread::{
        barrier, fence, global_id, group_count, group_id, group_size, local_id, local_index, shared,
        thread_count,
    };
    pub use crate::{
        Append, Array2D, Array3D, Image1D, Image1DArray, Image2D, Image2DArray, Image3D, ImageCube,
        ImageCubeArray, atomic, subgroup,
    };
    pub use crate::{
        Buffer, Buffer2D, Buffer3D, Device, Format, GpuStruct, Grid, OnDevice, Sampler, Shader, Texture,
        TextureShape, Uniform,
    };
}

/// What the macros' output refers to.
#[doc(hidden)]
pub mod __private {
    pub use warpweft_rust::__private::*;

    pub use crate::kernel::{
        Arguments, Capture, CaptureView, Captured, Compiled, Definition, Elided, Instances, Referent,
        Supplies, Supply, View, capture_view, is_element,
    };
}

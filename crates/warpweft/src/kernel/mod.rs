//! Kernels written in Rust: from what the macros generate to a launch.

mod append;
mod arguments;
mod closure;
mod compiled;
mod images;
pub(crate) mod macros;

pub use append::{Append, Appender};
pub use arguments::{ReadArgument, ValueArgument, WriteArgument};
pub use closure::{Capture, Kernel};
pub use compiled::{Compiled, Definition, Instances, ThreadId};
pub use images::{
    Image1D, Image1DArray, Image2D, Image2DArray, Image3D, ImageCube, ImageCubeArray, ImageView, Texel,
};

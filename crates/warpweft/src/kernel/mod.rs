//! Kernels written in Rust: from what the macros generate to a launch.

mod append;
mod arguments;
mod closure;
mod compiled;
mod images;
pub(crate) mod macros;
mod shaped;
mod views;

pub use append::{Append, Appender};
pub use arguments::{Arguments, ReadArgument, ValueArgument, WriteArgument, is_element};
pub use closure::{Capture, Captured, Kernel};
pub use compiled::{Compiled, Definition, Instances, ThreadId};
pub use images::{
    Image1D, Image1DArray, Image2D, Image2DArray, Image3D, ImageCube, ImageCubeArray, ImageView, Texel,
};
pub use shaped::{Array2D, Array3D, Buffer2D, Buffer3D, Coordinates};
pub use views::{CaptureView, Elided, OnDevice, Referent, Supplies, Supply, View, capture_view};

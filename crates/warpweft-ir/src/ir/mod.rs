//! What a kernel means.
//!
//! # Threads
//!
//! A launch runs [`Kernel::body`] once for each thread of a three-dimensional [`Grid`](crate::Grid). The grid
//! is tiled by groups of [`Kernel::group_size`]; where the thread count is no multiple of it, the threads
//! beyond the count do not exist. Threads of one group share [`ResourceKind::Shared`] memory and can meet at
//! an [`Op::Barrier`]. A thread that has returned, or does not exist, counts as having arrived at every
//! barrier. A subgroup is 32 consecutive [`Input::LocalIndex`]es, unless the device says otherwise and
//! the kernel [allows it](Kernel::needs_32_lanes).
//!
//! # Values and control flow
//!
//! The IR is scalar, structured SSA. A [`Value`] is a constant, the result of an [`Instruction`] or a loop's
//! parameter. A constant is in scope everywhere; any other value is in scope from its definition to the end
//! of its [`Block`], nested blocks included. Values leave a region only through an [`Exit`].
//!
//! Front ends keep mutable variables in [`ResourceKind::Private`] memory, and a pass promotes them to values.
//!
//! # Arithmetic
//!
//! Every operation is defined for every input, so any pure instruction may be executed speculatively.
//! Arithmetic happens on `bool` and on 32- and 64-bit types. The narrow types are only converted, selected,
//! loaded and stored: the builder computes in 32 bits and rounds or wraps after each operation.
//!
//! Integers wrap. Floats are IEEE 754 with subnormals, rounded to nearest even. Only the sign and payload of
//! a NaN are unspecified. No pass changes a float result, or fuses a multiply and an add, unless the launch
//! asks for [`MathMode::Fast`](crate::MathMode::Fast).
//!
//! # Memory
//!
//! Each [`Resource`] is a separate range of little-endian bytes, zero when new. An [`Address`] is computed in
//! exact arithmetic, so it never wraps into range, and is then rounded down to a multiple of the size of the
//! scalar accessed. An access that is not wholly in range reads zeros or writes nothing.
//!
//! A thread sees its own accesses in program order. Accesses of two threads to one byte, one of them a write,
//! race unless they are ordered, both are atomic or coherent, or both write the same value. A barrier orders
//! them. So does a fence after the first and a fence before the second, if between the fences the second thread
//! atomically reads what the first has atomically written. A race gives unspecified values, and nothing worse.

mod kernel;
mod matrix;
mod memory;
mod note;
mod op;
mod scalar;
mod sizes;
mod texture;
mod visit;

pub use kernel::{Block, Exit, Instruction, Kernel, Label, SourceLocation, Span, Value, Values};
pub use matrix::{MatrixOp, SubgroupMatrix, TensorFormat};
pub use memory::{Access, Address, Bounds, Query, Resource, ResourceId, ResourceKind, Target, Term};
pub use note::{Note, Space, Spaces};
pub use op::{AtomicOp, Axis, BinaryOp, CompareOp, Input, MathFn, Op, SubgroupOp, UnaryOp};
pub use scalar::{Constant, Scalar};
pub use sizes::{InputBounds, SizeArgument};
pub use texture::{
    Channel, Dimension, Encoding, Filter, Format, SamplerState, Sampling, TextureAction, TextureOp,
    TextureType, Wrap,
};

//! The intermediate representation of warpweft, with its builder and passes.
//!
//! Front ends make a [`Kernel`] with a [`Builder`]. Devices run it, after [`passes::optimise`]. The [`ir`]
//! module says what a kernel means, and [`eval`] says it again as code.
//!
//! Internal to `warpweft`, which is the only stable API.

pub mod analysis;
mod builder;
pub mod check;
pub mod derivatives;
pub mod eval;
mod float_modes;
pub mod ir;
mod launch;
mod layout;
pub mod library;
pub mod log;
pub mod passes;
mod print;
mod stage;
pub mod texel;
mod verify;

pub use builder::{Builder, Suspended};
pub use float_modes::with_default_float_modes;
pub use ir::*;
pub use launch::{Extent, Grid, MathMode, SlotKey, Specialisation, local_id};
pub use layout::{Field, Layout, Leaf, Order, Shape};
pub use library::Matrix;
pub use stage::{Optimised, Physical, Scheduled};
pub use verify::verify;

/// The most instructions that a kernel may hold once its calls are inlined.
pub const MAX_INSTRUCTIONS: usize = 1 << 21;

/// How deep regions may nest once calls are inlined. Passes recurse, so this bounds their stack.
pub const MAX_DEPTH: usize = 256;

/// Why a kernel could not be built.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// The kernel is past [`MAX_INSTRUCTIONS`].
    #[error("the kernel has more than {MAX_INSTRUCTIONS} instructions once its calls are inlined")]
    TooLarge,
    /// The kernel is past [`MAX_DEPTH`].
    #[error("branches, loops and calls nest more than {MAX_DEPTH} deep")]
    TooDeep,
    /// An atomic acts on the texture with this name, whose format does not allow it.
    #[error(
        "an atomic operation on `{0}` needs a format with 32-bit channels of the type that it is declared with"
    )]
    TextureAtomic(String),
    /// An atomic or coherent access of `size` bytes acts on a resource that starts at no multiple of that.
    #[error("`{name}` is accessed atomically, so it must start at a multiple of {size} bytes")]
    MisalignedAtomic { name: String, size: u32 },
    /// The IR breaks one of its own rules, which is a bug in a front end or a pass.
    #[error("internal compiler error: {0}")]
    Invalid(String),
}

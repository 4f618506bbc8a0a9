//! Transformations of a kernel. Each keeps the meaning of every race-free program.

mod rewrite;
mod textures;

pub use rewrite::{Rewriter, rewrite};
pub use textures::lower_textures;

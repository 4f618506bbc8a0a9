//! Transformations of a kernel. Each keeps the meaning of every race-free program.

mod rewrite;

pub use rewrite::{Rewriter, rewrite};

//! The Rust blocks of the README and `docs/`, as doctests that see `warpweft` as a user's crate does.
//!
//! The build script finds them, so a new page needs no entry here.

#[cfg(doctest)]
include!(concat!(env!("OUT_DIR"), "/blocks.rs"));

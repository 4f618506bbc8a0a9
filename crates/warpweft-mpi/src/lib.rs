//! Runs [`warpweft`] kernels across GPUs and hosts, on MPI.
//!
//! Every rank runs the same program inside [`run`]. A [`Slab`] is one rank's rows of a buffer or texture,
//! which kernels address as they would the whole, so they need no change.
//!
//! ```no_run
//! use warpweft::prelude::*;
//! use warpweft_mpi::Split;
//!
//! #[kernel]
//! fn square(id: usize, values: &mut [u64]) {
//!     values[id] = id as u64 * id as u64;
//! }
//!
//! warpweft_mpi::run(|job| {
//!     let values = job.buffer::<u64>(1000, 1, Split::new())?;
//!     square::launch(job.device(), values.grid(1000)?, values.local())?;
//!     if let Some(all) = values.gather()? {
//!         assert_eq!(all[999], 998_001);
//!     }
//!     Ok(())
//! });
//! ```

mod error;
mod halo;
mod job;
mod messages;
mod reduction;
mod rows;
mod slab;
mod split;

pub use error::{AnyError, Error, Result};
pub use job::{Job, run};
pub use reduction::{Reducible, Reduction};
pub use rows::{Holds, Rows};
pub use slab::Slab;
pub use split::Split;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/mpi.md")]
mod manual {}

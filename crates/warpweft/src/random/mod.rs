//! Random numbers and noise. All of it is callable, and gives the same on the host as on a device.
//!
//! ```
//! use warpweft::prelude::*;
//! use warpweft::random::Rng;
//!
//! #[kernel]
//! fn scatter(id: usize, points: &mut [Vec3], seed: u32) {
//!     points[id] = Rng::new(seed, id).uniform3();
//! }
//!
//! let device = Device::auto()?;
//! let points = device.buffer_zeroed(1000)?;
//! scatter::launch(&device, points.len(), &points, 7)?;
//! assert_eq!(points.to_vec()?[500], Rng::new(7, 500).uniform3());
//! # Ok::<(), warpweft::Error>(())
//! ```

mod functions;
mod noise;
mod rng;

pub use noise::{Noise, NoisePoint};
pub use rng::{Rng, StreamId};

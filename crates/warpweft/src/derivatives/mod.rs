//! Derivatives of whatever a device runs: right, or an error with a source line.
//!
//! A [`Tape`] notes launches, copies, fills and uploads as they run. No kernel needs an annotation.
//!
//! ```
//! use warpweft::prelude::*;
//!
//! #[kernel]
//! fn square(id: usize, values: &mut [f32], factor: f32) {
//!     values[id] *= factor * values[id];
//! }
//!
//! let device = Device::auto()?;
//! let (values, factor) = (device.buffer(&[1.0, 2.0])?, Uniform::new(3.0));
//! let tracked = device.tape().track(&values).track(&factor);
//! let tape = tracked.record(|| square::launch(&device, 2, &values, &factor))?;
//! let gradients = tape.backward(|seeds| seeds.of(&values)?.fill(1.0))?;
//! assert_eq!(gradients.of(&values)?.to_vec()?, [6.0, 12.0]);
//! assert_eq!(gradients.of(&factor)?, 5.0);
//! # Ok::<(), warpweft::Error>(())
//! ```

mod budget;
mod differences;
mod helpers;
mod launches;
mod passage;
mod recorder;
mod rules;
mod shadows;
mod source;
mod subjects;
mod sweep;
mod tape;
mod versions;
mod watch;

pub use differences::Agreement;
pub use rules::{Rule, RuleContext, stop_gradient};
pub use shadows::Derivatives;
pub(crate) use source::{NamedConstant, Source};
pub(crate) use subjects::Part;
pub use subjects::{Differentiable, Stored};
pub use tape::{Tape, TapeBuilder};
pub use warpweft_rust::device::derivative::{detach, with_derivative};
pub use watch::detached;
pub(crate) use watch::{Watch, before_get, intercept};

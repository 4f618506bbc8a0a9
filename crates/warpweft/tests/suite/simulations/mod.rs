//! Whole programs that use the language and the library together, compared with the host.

mod contacts;
mod fields;
mod solvers;
mod surfaces;

use warpweft::{Device, Result};

#[track_caller]
fn each_device_with_f64(mut test: impl FnMut(&Device) -> Result<()>) {
    crate::harness::each_device(|device| match device.info().limits.has_f64 {
        true => test(device),
        false => Ok(()),
    });
}

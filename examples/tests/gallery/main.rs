//! Checks what each example computes, on every device that is present. On `checked`, a finding is a failure.

mod attention;
mod data;
mod fits;
mod pictures;
mod simulations;

use warpweft::{Device, Result};

fn each_device(test: impl Fn(&Device) -> Result<()>) {
    for info in Device::list() {
        println!("on {info}");
        Device::open(&info.id()).and_then(|device| test(&device)).unwrap();
    }
}

//! What only this device can get wrong; the suite in `warpweft` covers the rest on every device.
//!
//! Every kernel here is written as PTX, which `ptxas` must accept if it is on the `PATH`. Where there is a GPU,
//! the kernel must also give the interpreter's bits.

mod arithmetic;
mod assembler;
mod context;
mod cooperation;
mod harness;
mod listing;
mod memory;
mod overlap;
mod queue;
mod tensor_cores;

#[test]
fn a_missing_gpu_is_an_error_with_a_reason() {
    let beyond = warpweft_cuda::open(1000).err().expect("there are fewer GPUs");
    assert!(matches!(beyond, warpweft_backend::Error::Unavailable(reason) if !reason.is_empty()));
}

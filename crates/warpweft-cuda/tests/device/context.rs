//! The calling thread's CUDA context, which is the application's. These need a GPU, and pass at once without one.

use std::ptr::null_mut;

use cudarc::driver::sys::{self, CUcontext};
use warpweft_backend::{Command, Transfer};

use crate::harness::{Draft, download, gpu, replay, upload};

fn current() -> CUcontext {
    let mut context = null_mut();
    // SAFETY: the driver has started.
    unsafe { sys::cuCtxGetCurrent(&raw mut context) }
        .result()
        .unwrap();
    context
}

/// Opens a device, does all that it can do, and drops it.
fn assert_stays_current(expected: CUcontext) {
    let check = |after: &str| assert_eq!(current(), expected, "after {after}");
    let device = warpweft_cuda::open(gpu().unwrap().info().index).unwrap();
    check("opening");
    let memory = &upload(&*device, &vec![7; 20 << 20]);
    check("an upload");
    let fill = Command::Transfer(&Transfer::fill(memory, 0..4, &[1, 2]));
    replay(&*device, &[fill]);
    check("a recording");
    let mut pending = device.start_read(memory, 2..6).unwrap();
    pending.is_ready();
    assert_eq!(pending.wait().unwrap(), [1, 2, 7, 7]);
    assert_eq!(download(&*device, memory).last(), Some(&7));
    check("downloads");
    device.timestamp().unwrap().wait().unwrap();
    device.allocate_pinned(64).unwrap();
    device.wait().unwrap();
    check("allocations and a wait");

    let mut d = Draft::new(32);
    d.report("id", d.id);
    d.finish(2, &[]).check();
    check("launches");
}

#[test]
fn a_thread_without_a_context_is_left_without_one() {
    if gpu().is_some() {
        assert_stays_current(null_mut());
        assert_eq!(current(), null_mut());
    }
}

#[test]
fn the_applications_context_stays_current() {
    let Some(gpu) = gpu() else { return };
    let (mut device, mut own) = (0, null_mut());
    // SAFETY: the driver has started. The new context becomes this thread's.
    unsafe {
        sys::cuDeviceGet(&raw mut device, gpu.info().index as i32)
            .result()
            .unwrap();
        sys::cuCtxCreate_v2(&raw mut own, 0, device).result().unwrap();
    }
    assert_stays_current(own);
    assert_eq!(current(), own);
    // SAFETY: nothing was made in it. Destroying it also pops it.
    unsafe { sys::cuCtxDestroy_v2(own) }.result().unwrap();
    assert_eq!(
        current(),
        null_mut(),
        "a context was left below the application's"
    );
}

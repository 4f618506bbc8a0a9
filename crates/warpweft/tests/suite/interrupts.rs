//! Stopping a launch on the host.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use warpweft::{CheckOptions, Device, Error, Result, interruptible};

use crate::harness::kernel_of;

#[test]
fn a_flag_stops_an_endless_loop_and_an_endless_grid() -> Result<()> {
    static FLAG: AtomicBool = AtomicBool::new(false);
    let source = "
        #include <metal_stdlib>
        using namespace metal;
        kernel void k(device uint* data, uint3 id [[thread_position_in_grid]]) {
        #if KIND == 0
            if (id.x + id.y + id.z == data[0]) data[1] = 1;
        #else
            uint state = 1;
            while (state != data[0]) {
                state = state * 3 + 2 * id.x;
                if (KIND == 2) threadgroup_barrier(mem_flags::mem_none);
            }
            data[1] = state;
        #endif
        }";
    let checked = Device::checked(CheckOptions::new().step_budget(u64::MAX));
    for device in [Device::open("cpu")?, checked] {
        for (kind, grid) in [[1 << 30, 1 << 20, 1], [1 << 20, 1, 1], [1 << 20, 1, 1]]
            .into_iter()
            .enumerate()
        {
            let kernel = kernel_of("k.metal", &format!("#define KIND {kind}\n{source}"))?;
            let data = device.buffer(&[0_u32, 0])?;
            kernel.set_buffer("data", &data)?;
            let outcome = std::thread::scope(|scope| {
                scope.spawn(|| {
                    std::thread::sleep(Duration::from_millis(100));
                    FLAG.store(true, Ordering::Relaxed);
                });
                interruptible(&FLAG, || kernel.dispatch(&device, grid))
            });
            assert_eq!(outcome, Err(Error::Interrupted), "{kind} on {device}");

            FLAG.store(false, Ordering::Relaxed);
            data.write(&[if kind == 0 { 0 } else { 27 }, 0])?;
            interruptible(&FLAG, || kernel.dispatch(&device, 1))?;
            assert_eq!(data.read(1..)?, [if kind == 0 { 1 } else { 27 }]);
        }
    }
    Ok(())
}

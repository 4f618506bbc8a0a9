//! A caller whose thread flushes subnormals, rounds another way or traps gets the same results as any other.

use std::arch::asm;
use std::hint::black_box;

use warpweft::Result;
use warpweft::prelude::*;

use self::register::{DEFAULT, OTHERS, swap_modes};
use crate::harness::{each_device, kernel_of};

/// MXCSR.
#[cfg(target_arch = "x86_64")]
mod register {
    pub const DEFAULT: u32 = 0x1f80;
    /// Flushing, rounding down, rounding up, and traps on an invalid operation, a division by zero and an overflow.
    pub const OTHERS: [u32; 4] = [
        DEFAULT | 0x8040,
        DEFAULT | 0x2000,
        DEFAULT | 0x4000,
        DEFAULT & !0x0680,
    ];

    /// Sets the modes, and gives those that there were.
    pub fn swap_modes(modes: u32) -> u32 {
        let mut old = 0u32;
        // SAFETY: the tests do no arithmetic of their own until they have put the default back.
        unsafe {
            super::asm!("stmxcsr [{}]", "ldmxcsr [{}]", in(reg) &raw mut old, in(reg) &raw const modes)
        };
        old & !0x3f
    }
}

/// FPCR.
#[cfg(target_arch = "aarch64")]
mod register {
    pub const DEFAULT: u64 = 0;
    /// Flushing, rounding down and rounding up. Few processors have traps.
    pub const OTHERS: [u64; 3] = [1 << 24, 2 << 22, 1 << 22];

    pub fn swap_modes(modes: u64) -> u64 {
        let old;
        // SAFETY: the tests do no arithmetic of their own until they have put the default back.
        unsafe { super::asm!("mrs {}, fpcr", "msr fpcr, {}", out(reg) old, in(reg) modes) };
        old
    }
}

/// Runs `test` in each set of modes, on a device that was opened in them.
fn assert_bits(expected: &[f32], test: impl Fn(&Device) -> Result<Vec<u32>>) {
    let expected: Vec<_> = expected.iter().map(|float| float.to_bits()).collect();
    each_device(|present| {
        if !present.info().is_exact {
            return Ok(());
        }
        for modes in OTHERS {
            swap_modes(modes);
            let found = Device::open(&present.info().id()).and_then(|device| test(&device));
            assert_eq!(swap_modes(DEFAULT), modes, "the caller's modes have changed");
            assert!(found? == expected, "in the modes {modes:#x}");
        }
        Ok(())
    });
}

#[test]
fn every_core_and_the_host_compute_in_the_default_modes() {
    /// The first result is a thread's own, the second the same for all, and the third a constant.
    #[callable]
    fn results(own: f32, shared: f32) -> [f32; 4] {
        let tiny = f32::MIN_POSITIVE;
        let constants = [tiny, 3.0];
        [own / 3.0, shared / 3.0, constants[0] / constants[1], 1.0 / own]
    }
    #[kernel]
    fn divide(id: usize, values: &[f32], shared: f32, quotients: &mut [[f32; 4]]) {
        quotients[id] = results(values[id], shared);
    }
    let values = [1.0, -1.0, 1e-38, 1e-44, 0.0].repeat(20_000);
    let shared = black_box(2e-38);
    let expected: Vec<_> = values.iter().flat_map(|&own| results(own, shared)).collect();
    assert_bits(&expected, |device| {
        let (values, quotients) = (device.buffer(&values)?, device.buffer_zeroed(values.len())?);
        let launch = || divide::launch(device, values.len(), &values, shared, &quotients);
        launch()?;
        let direct = quotients.cast::<u32>()?.to_vec()?;
        device.record(launch)?.replay()?;
        assert!(quotients.cast::<u32>()?.to_vec()? == direct);
        Ok(direct)
    });
}

#[test]
fn a_shaders_literals_constants_and_folding_ignore_the_callers_modes() {
    let source = "RWStructuredBuffer<float> Results; float Tiny, Tenth;
        [numthreads(1, 1, 1)] void Main() {
            Results[0] = 0.1; Results[1] = 1e-40; Results[2] = float(1) / float(3);
            Results[3] = Tiny; Results[4] = Tenth; Results[5] = Tiny + Tiny;
        }";
    assert_bits(&[0.1, 1e-40, 1.0 / 3.0, 1e-42, 0.1, 1e-42 + 1e-42], |device| {
        let (kernel, results) = (kernel_of("modes.hlsl", source)?, device.buffer_zeroed::<f32>(6)?);
        kernel.set_buffer("Results", &results)?;
        kernel.set("Tiny", 1e-42_f32)?;
        kernel.set("Tenth", 0.1_f64)?;
        kernel.dispatch(device, 1)?;
        results.cast()?.to_vec()
    });
}

//! What is particular to this device, against the interpreter. The suite of `warpweft` and the random
//! programs of `warpweft-differential` test the rest.

mod accesses;
mod barriers;
mod floats;
mod launches;
mod trials;

use std::sync::Arc;

use warpweft_backend::{Backend, Binding, Command, Launch, Program, Result, Threads};
use warpweft_ir::{Address, Builder, Extent, Grid, Kernel, MathMode, SlotKey, Specialisation, Value};

fn processor() -> Arc<dyn Backend> {
    processor_with(3)
}

/// The device, on this many cores. On a processor that has no target the interpreter stands in for it, but never with `CI=true`.
fn processor_with(cores: usize) -> Arc<dyn Backend> {
    warpweft_cpu::open(cores.try_into().ok())
        .unwrap()
        .unwrap_or_else(|| {
            assert!(
                std::env::var("CI").as_deref() != Ok("true"),
                "this processor has no compiled target to test"
            );
            interpreter()
        })
}

fn interpreter() -> Arc<dyn Backend> {
    warpweft_checked::open(warpweft_checked::Options::unchecked())
}

/// The address of an element of a new buffer.
fn new_buffer(b: &mut Builder, stride: u32) -> impl Fn(&mut Builder, Value) -> Address + use<> {
    let start = Address::start_of(b.buffer("buffer", true, stride));
    move |b, index| b.element(&start, index, stride, None)
}

fn compile(device: &dyn Backend, kernel: &Kernel) -> Arc<dyn Program> {
    compile_for(device, kernel, MathMode::Precise)
}

fn compile_for(device: &dyn Backend, kernel: &Kernel, math: MathMode) -> Arc<dyn Program> {
    let specialisation = Specialisation {
        math,
        slots: vec![SlotKey::default(); kernel.slot_count()],
        ..Specialisation::default()
    };
    device.compile(kernel, &specialisation).unwrap()
}

fn allocate(device: &dyn Backend, size: u64) -> Binding {
    Binding {
        memory: device.allocate(size).unwrap(),
        extent: Extent::buffer(size),
    }
}

fn launch(device: &dyn Backend, program: &Arc<dyn Program>, grid: Grid, bindings: &[Binding]) -> Result<()> {
    device.submit(&Command::Launch(Launch {
        program,
        threads: Threads::Direct(grid),
        bindings,
        uniforms: &[],
    }))
}

fn read(device: &dyn Backend, binding: &Binding, range: std::ops::Range<u64>) -> Vec<u8> {
    let mut bytes = vec![0; (range.end - range.start) as usize];
    device.read(&binding.memory, range.start, &mut bytes).unwrap();
    bytes
}

/// Runs a kernel over each grid, on buffers of these sizes that start full of noise.
fn assert_agrees(kernel: &Kernel, grids: &[Grid], sizes: &[u64]) {
    let [found, expected] = [processor(), interpreter()].map(|device| {
        let program = compile(&*device, kernel);
        let run = |&grid: &Grid| -> Vec<_> {
            let bindings: Vec<_> = sizes.iter().map(|&size| allocate(&*device, size)).collect();
            for (seed, binding) in (1..).zip(&bindings) {
                let noise =
                    |place: u64| ((place + (seed << 20)).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 56) as u8;
                let bytes: Vec<_> = (0..binding.extent.size).map(noise).collect();
                device.write(&binding.memory, 0, &bytes).unwrap();
            }
            launch(&*device, &program, grid, &bindings).unwrap();
            bindings
                .iter()
                .map(|binding| read(&*device, binding, 0..binding.extent.size))
                .collect()
        };
        grids.iter().map(run).collect::<Vec<_>>()
    });
    for ((found, expected), grid) in found.iter().zip(&expected).zip(grids) {
        assert!(found == expected, "results differ over {grid:?} for\n{kernel}");
    }
}

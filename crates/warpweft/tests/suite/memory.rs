//! What launches allocate, and that everything is given back.
//!
//! `WARPWEFT_TEST_CYCLES` sets how many cycles of create, dispatch and drop are run.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::sync::atomic::{AtomicUsize, Ordering};

use warpweft::{Device, DeviceKind, Format, Result, Shader};

use crate::harness::{each_device, in_a_process_of_its_own};

const SOURCE: &str = "
    RWStructuredBuffer<float> Values; RWTexture2D<float4> Image; float Time; float2 Shift;
    [numthreads(4, 1, 1)] void Main(uint2 id : SV_DispatchThreadID) {
        Values[id.x] += Time; Image[id] = Shift.xyxy;
    }";

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;
static LIVE_BYTES: AtomicUsize = AtomicUsize::new(0);

thread_local! {
    static ALLOCATIONS: Cell<usize> = const { Cell::new(0) };
}

fn count(layout: Layout, start: *mut u8) -> *mut u8 {
    ALLOCATIONS.set(ALLOCATIONS.get() + 1);
    LIVE_BYTES.fetch_add(if start.is_null() { 0 } else { layout.size() }, Ordering::Relaxed);
    start
}

// SAFETY: every call is passed on to the system's allocator as it is.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promises are the system allocator's conditions.
        count(layout, unsafe { System.alloc(layout) })
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as for `alloc`.
        count(layout, unsafe { System.alloc_zeroed(layout) })
    }

    unsafe fn dealloc(&self, start: *mut u8, layout: Layout) {
        LIVE_BYTES.fetch_sub(layout.size(), Ordering::Relaxed);
        // SAFETY: as for `alloc`.
        unsafe { System.dealloc(start, layout) }
    }
}

#[test]
fn setting_arguments_and_dispatching_allocate_nothing() {
    each_device(|device| {
        let is_compiled =
            device.info().kind == DeviceKind::Cpu && !device.info().name.contains("interpreter");
        if !is_compiled && device.info().kind != DeviceKind::Cuda {
            return Ok(());
        }
        let shader = Shader::from_source("memory.hlsl", SOURCE)?;
        let (kernel, values) = (shader.kernel("Main")?, device.buffer_zeroed::<f32>(4)?);
        let image = device.texture_2d(4, 1, Format::Rgba8)?;
        let frame = |time: f32| {
            shader.set("Time", time)?.set_texture("Image", &image)?;
            kernel
                .set("Shift", [time; 2])?
                .set_buffer("Values", &values)?
                .dispatch(device, 4)
        };
        frame(1.0)?;
        let before = ALLOCATIONS.get();
        (0..100).try_for_each(|_| frame(2.0))?;
        assert_eq!(ALLOCATIONS.get() - before, 0);
        assert_eq!(values.to_vec()?, [201.0; 4]);
        Ok(())
    });
}

fn run_cycles(device: &Device, count: usize) -> Result<()> {
    // On a GPU, 100,000 of these are more than its memory, so a leak there would fail an allocation.
    let is_gpu = device.info().kind.is_gpu() && !device.info().is_software;
    let length = if is_gpu { 1 << 19 } else { 1 << 10 };
    for first in (0..count).step_by(200) {
        let kernel = Shader::from_source("memory.hlsl", SOURCE)?.kernel("Main")?;
        for _ in first..count.min(first + 200) {
            kernel.set_buffer("Values", &device.buffer_zeroed::<f32>(length)?)?;
            kernel
                .set_texture("Image", &device.texture_2d(4, 4, Format::Rgba8)?)?
                .dispatch(device, 4)?;
        }
    }
    device.wait()
}

/// Counts what drivers and mappings take too. It is zero where there is no `/proc`.
fn resident_kibibytes() -> usize {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let line = status.lines().find_map(|line| line.strip_prefix("VmRSS:"));
    line.and_then(|line| line.split_whitespace().next()?.parse().ok())
        .unwrap_or(0)
}

#[test]
fn memory_stays_flat_over_many_cycles() {
    // Memory is counted for the whole process, so this test needs one of its own.
    if let Some(report) = in_a_process_of_its_own("memory::memory_stays_flat_over_many_cycles") {
        println!("{report}");
        return;
    }
    let cycles = std::env::var("WARPWEFT_TEST_CYCLES").map_or(2000, |count| count.parse().unwrap());
    each_device(|device| {
        run_cycles(device, 600)?;
        let (heap, resident) = (LIVE_BYTES.load(Ordering::Relaxed), resident_kibibytes());
        run_cycles(device, cycles)?;
        let heap_growth = LIVE_BYTES.load(Ordering::Relaxed).saturating_sub(heap);
        let resident_growth = resident_kibibytes().saturating_sub(resident);
        println!(
            "{cycles} cycles grew the heap by {heap_growth} bytes, and the process by {resident_growth} KiB"
        );
        // A driver's own tables grow to the deepest queue that it has seen.
        assert!(
            heap_growth
                < if device.info().kind.is_gpu() {
                    1 << 20
                } else {
                    4 << 10
                }
        );
        assert!(resident_growth < 32 << 10);
        Ok(())
    });
}

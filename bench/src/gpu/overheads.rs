//! What it costs to launch a kernel and to move data, by the host's clock.

use std::cell::Cell;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use cudarc::driver::sys::{CUgraphInstantiate_flags, CUstreamCaptureMode};
use cudarc::driver::{CudaSlice, result};
use warpweft::{Device, Shader, kernel};

use super::nvcc;
use super::raw::Driver;
use crate::allocations;
use crate::report::{Report, Row, Table, median};
use crate::suite::{self, Contents, Instance, Scale};

const LAUNCHES: usize = 2000;
const TRANSFER_WORDS: usize = (512 << 20) / 4;

#[kernel]
fn square(id: usize, values: &mut [f32]) {
    values[id] *= values[id];
}

#[kernel]
fn scale(id: usize, values: &mut [f32], factor: f32) {
    values[id] *= factor;
}

pub fn measure(report: &mut Report, device: &Device, driver: &Driver) -> Result<()> {
    report.add(dispatch(device, driver)?);
    report.add(transfers(device, driver)?);
    report.add(round_trip(device)?);
    Ok(())
}

fn seconds(work: impl FnOnce() -> Result<()>) -> Result<f64> {
    let start = Instant::now();
    work()?;
    Ok(start.elapsed().as_secs_f64())
}

/// The median seconds of ours and of a peer's, taking turns.
pub fn race(
    rounds: usize,
    mut ours: impl FnMut() -> Result<()>,
    mut theirs: impl FnMut() -> Result<()>,
) -> Result<[f64; 2]> {
    let times = (0..rounds).map(|_| Ok((seconds(&mut ours)?, seconds(&mut theirs)?)));
    let (ours, theirs) = times.collect::<Result<_>>()?;
    Ok([median(ours), median(theirs)])
}

fn repeat(launch: impl Fn() -> Result<()>) -> Result<()> {
    (0..LAUNCHES).try_for_each(|_| launch())
}

fn dispatch(device: &Device, driver: &Driver) -> Result<Table> {
    let (value, raw_value) = (device.buffer(&[1.0f32])?, driver.stream.alloc_zeros::<u32>(1)?);
    let shader = Shader::from_source("square.compute", include_str!("../../kernels/square_1.compute"))?
        .kernel_at(0)?;
    shader
        .set_buffer("InputBuffer", &value)?
        .set_buffer("OutputBuffer", &value)?;
    let module = driver.load(&nvcc::build(nvcc::EMPTY, driver.architecture, &[])?)?;
    let (port, arguments) = (
        module.kernel(c"port", [1; 3], [1; 3])?,
        [driver.address(&raw_value)],
    );
    let raw_batch = || repeat(|| driver.launch(&port, &arguments));
    let raw_wait = || Ok(driver.stream.synchronize()?);

    let mut table = Table::new("Dispatch");
    let mut add = |name, [ours, theirs]: [f64; 2], allocations: Option<u64>| {
        let mut row = Row::new(name);
        row.set("µs", ours * 1e6 / LAUNCHES as f64);
        row.set("÷ raw driver", ours / theirs);
        row.cells
            .extend(allocations.map(|count| ("allocations".into(), count as f64 / LAUNCHES as f64)));
        table.rows.push(row);
    };
    let factor = Cell::new(1.0);
    let next_factor = || factor.replace(-factor.get());
    let launches: [(_, &dyn Fn() -> Result<()>); 3] = [
        ("Rust kernel", &|| Ok(square::launch(device, 1, &value)?)),
        ("shader", &|| Ok(shader.dispatch(device, 1)?)),
        ("Rust kernel, a new constant each time", &|| {
            Ok(scale::launch(device, 1, &value, next_factor())?)
        }),
    ];
    for (name, launch) in launches {
        let times = race(
            15,
            || repeat(launch).and_then(|()| Ok(device.wait()?)),
            || raw_batch().and_then(|()| raw_wait()),
        )?;
        let before = allocations::count();
        repeat(launch)?;
        add(name, times, Some(allocations::count() - before));
    }
    // A program that makes no CUDA calls of its own has no current context, so each launch pushes and pops ours.
    let without_context = || {
        // SAFETY: a thread may have no context, and this one gets its own back below.
        unsafe { result::ctx::set_current(std::ptr::null_mut()) }?;
        repeat(launches[0].1).and_then(|()| Ok(device.wait()?))?;
        Ok(driver.stream.context().bind_to_thread()?)
    };
    let times = race(15, without_context, || raw_batch().and_then(|()| raw_wait()))?;
    add("Rust kernel, no context current", times, None);

    let recording = device.record(|| (0..LAUNCHES).try_for_each(|_| square::launch(device, 1, &value)))?;
    driver
        .stream
        .begin_capture(CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_RELAXED)?;
    raw_batch()?;
    let flags = CUgraphInstantiate_flags::CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH;
    let graph = driver.stream.end_capture(flags)?.context("the graph is empty")?;
    let replay = || Ok(recording.replay().and_then(|()| device.wait())?);
    add(
        "recorded",
        race(15, replay, || {
            graph.launch().map_err(Into::into).and_then(|()| raw_wait())
        })?,
        None,
    );
    Ok(table)
}

fn transfers(device: &Device, driver: &Driver) -> Result<Table> {
    let words = Contents::RandomBits.generate(TRANSFER_WORDS, 1);
    let buffer = device.buffer_zeroed::<u32>(TRANSFER_WORDS)?;
    let memory: CudaSlice<u32> = driver.stream.alloc_zeros(TRANSFER_WORDS)?;
    let address = driver.address(&memory);
    let mut table = Table::new("Transfers of 512 MiB");
    let mut compare = |kind: &str, ours: &mut [u32], theirs: &mut [u32]| -> Result<()> {
        ours.copy_from_slice(&words);
        theirs.copy_from_slice(&words);
        // SAFETY: the allocation is as long as the slice.
        let raw_upload = || Ok(unsafe { result::memcpy_htod_sync(address, theirs) }?);
        let up = race(
            5,
            || Ok(buffer.write(ours).and_then(|()| device.wait())?),
            raw_upload,
        )?;
        ours.fill(0);
        // SAFETY: as above.
        let raw_download = || Ok(unsafe { result::memcpy_dtoh_sync(theirs, address) }?);
        let down = race(5, || Ok(buffer.read_into(ours)?), raw_download)?;
        ensure!(ours == words, "a transfer changed the data");
        for (direction, [ours, theirs]) in [("upload", up), ("download", down)] {
            let mut row = Row::new(format!("{direction}, {kind}"));
            row.set("GB/s", size_of_val(&words[..]) as f64 / ours / 1e9);
            row.set("× cuMemcpy", theirs / ours);
            table.rows.push(row);
        }
        Ok(())
    };
    compare("ordinary slice", &mut words.clone(), &mut words.clone())?;
    compare(
        "pinned",
        &mut device.pinned(TRANSFER_WORDS)?,
        &mut device.pinned(TRANSFER_WORDS)?,
    )?;
    Ok(table)
}

/// The distance image as its tutorial makes it: upload the points, launch, download the picture.
fn round_trip(device: &Device) -> Result<Table> {
    let cases = suite::common(Scale::Gpu);
    let case = cases
        .iter()
        .find(|case| case.name == "distance")
        .context("there is no distance image")?;
    let inputs = case.inputs();
    let instance = Instance::new(device, case, &inputs)?;
    let mut picture = instance.result()?;
    let mut trip = || {
        instance.resources[0].write(&inputs[0])?;
        instance.launch()?;
        instance.resources[case.result()].read_into(&mut picture)
    };
    let mut row = Row::new("8192² distance image");
    row.set(
        "ms",
        1e3 * median((0..7).map(|_| seconds(&mut trip)).collect::<Result<_>>()?),
    );
    Ok(Table {
        title: "Upload to download".into(),
        rows: vec![row],
    })
}

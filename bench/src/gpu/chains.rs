//! A solver's many small launches, beside the same launches in plain CUDA.

use anyhow::{Result, ensure};
use warpweft::{Buffer, Device, Format, Shader, TextureShape, Uniform, kernel};

use super::nvcc;
use super::overheads::race;
use super::raw::Driver;
use crate::report::{Row, Table};

const SIDE: u32 = 256;
const CELLS: usize = (SIDE * SIDE) as usize;
const STEPS: usize = 1000;
const ROUNDS: usize = 15;

/// How often the rows that repeat a shorter recording have a kernel of their own, as for a test of convergence.
const STEPS_IN_A_ROUND: usize = 50;

const ALPHA: f32 = -1.0;
const INVERSE_BETA: f32 = 0.25;

#[kernel]
fn count_down(_: usize, left: &mut [u32], done: &mut [u32], step: u32) {
    left[0] = left[0].wrapping_sub(step);
    done[0] = u32::from(left[0] == 0);
}

pub fn measure(device: &Device, driver: &Driver) -> Result<Table> {
    let sources: Vec<_> = (0..CELLS).map(|cell| (cell % 97) as f32 - 48.0).collect();
    let divergence = device.buffer(&sources)?;
    let pressures: [Buffer<f32>; 2] = [device.buffer_zeroed(CELLS)?, device.buffer_zeroed(CELLS)?];
    let shader = Shader::from_source("jacobi.compute", include_str!("../../kernels/jacobi.compute"))?;
    shader.set("Width", SIDE)?.set("Height", SIDE)?;
    shader.set("Alpha", ALPHA)?.set("InverseBeta", INVERSE_BETA)?;
    let image = |cells: &Buffer<f32>| cells.as_texture(TextureShape::d2(SIDE, SIDE), Format::R32Float);
    let kernels = [shader.kernel_at(0)?, shader.kernel_at(0)?];
    for (from, kernel) in kernels.iter().enumerate() {
        kernel.set_texture("Pressure", &image(&pressures[from])?)?;
        kernel.set_texture("Divergence", &image(&divergence)?)?;
        kernel.set_texture("Result", &image(&pressures[1 - from])?)?;
    }
    let relax =
        |steps| (0..steps).try_for_each(|step: usize| kernels[step % 2].dispatch(device, (SIDE, SIDE)));

    let port = include_str!("../../peers/cuda/jacobi.cu");
    let module = driver.load(&nvcc::build(port, driver.architecture, &[])?)?;
    let port = module.kernel(c"port", [SIDE, SIDE, 1], [16, 16, 1])?;
    let raw_divergence = driver
        .stream
        .clone_htod(bytemuck::cast_slice::<_, u32>(&sources))?;
    let mut raw_pressures = [
        driver.stream.alloc_zeros(CELLS)?,
        driver.stream.alloc_zeros(CELLS)?,
    ];
    let arguments = [0, 1].map(|from| {
        let buffers = [&raw_pressures[from], &raw_divergence, &raw_pressures[1 - from]];
        let constants = [SIDE, SIDE, ALPHA.to_bits(), INVERSE_BETA.to_bits()];
        [
            &buffers.map(|buffer| driver.address(buffer))[..],
            &constants.map(u64::from),
        ]
        .concat()
    });
    let plain = || {
        (0..STEPS).try_for_each(|step| driver.launch(&port, &arguments[step % 2]))?;
        Ok(driver.stream.synchronize()?)
    };

    let whole = device.record(|| relax(STEPS))?;
    let (left, done, step) = (device.buffer(&[0])?, device.buffer(&[0])?, Uniform::new(1));
    let round = device.record(|| {
        relax(STEPS_IN_A_ROUND)?;
        count_down::launch(device, 1, &left, &done, &step)
    })?;
    let rounds = (STEPS / STEPS_IN_A_ROUND) as u32;
    let with_new_values = || {
        (0..rounds).try_for_each(|value| {
            step.set(value);
            round.replay()
        })
    };
    let until_done = || {
        step.set(1);
        left.fill(rounds)?;
        round.replay_until(&done, u32::MAX)
    };
    let ways: [(_, &dyn Fn() -> warpweft::Result<()>); 4] = [
        ("one by one", &|| relax(STEPS)),
        ("recorded", &|| whole.replay()),
        ("50 recorded, a new `Uniform` each time", &with_new_values),
        ("50 recorded, until done", &until_done),
    ];

    let mut table = Table::new("1,000 Jacobi steps of 256²");
    for (name, way) in ways {
        device.finish_trials(way)?;
        pressures[0].fill(0.0)?;
        driver.stream.memset_zeros(&mut raw_pressures[0])?;
        let [ours, theirs] = race(ROUNDS, || Ok(way().and_then(|()| device.wait())?), plain)?;
        let expected = driver.stream.clone_dtoh(&raw_pressures[0])?;
        ensure!(
            pressures[0].cast::<u32>()?.to_vec()? == expected,
            "{name}: the pressures differ from the port's"
        );
        let mut row = Row::new(name);
        row.set("ms", ours * 1e3);
        row.set("× plain launches", theirs / ours);
        table.rows.push(row);
    }
    Ok(table)
}

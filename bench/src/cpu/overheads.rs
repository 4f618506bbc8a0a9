//! What our device costs besides running kernels, and how it scales.

use anyhow::Result;
use warpweft::{Device, kernel};

use super::clock::Clock;
use super::kernels::contender;
use crate::report::{Row, Table};
use crate::suite::{self, Case, Instance, Scale};

const DISPATCHES: u32 = 10_000;

/// `devices` have one core and two.
pub fn of_two_cores(cases: &[Case], devices: &[Device; 2], rounds: usize) -> Result<Table> {
    let mut table = Table::new("Two cores over one");
    for case in cases {
        let mut row = Row::new(case.name);
        let inputs = case.inputs();
        let instances = [
            Instance::new(&devices[0], case, &inputs)?,
            Instance::new(&devices[1], case, &inputs)?,
        ];
        let mut contenders = [0, 1].map(|cores| contender(&devices[cores], &instances[cores]));
        let times = Clock::Wall.race(&mut contenders, rounds)?;
        row.set("two cores", times[0] / times[1]);
        table.rows.push(row);
    }
    Ok(table)
}

pub fn of_compiling(cases: &[Case], clock: Clock, rounds: usize) -> Result<Table> {
    let mut table = Table::new("Source to first launch");
    for tiny in suite::all(Scale::Tiny) {
        if cases.iter().any(|case| case.name == tiny.name) {
            let mut row = Row::new(tiny.name);
            row.set("ms", compile_time(&tiny, clock, rounds)?);
            table.rows.push(row);
        }
    }
    Ok(table)
}

/// A new device has compiled nothing, and a tiny launch takes no time to speak of.
fn compile_time(case: &Case, clock: Clock, rounds: usize) -> Result<f64> {
    (0..rounds).try_fold(f64::INFINITY, |best, _| {
        let device = Device::open("cpu")?;
        let resources = Instance::allocate(&device, case)?;
        let time = clock.milliseconds(|| Instance::with_resources(&device, case, resources)?.launch())?;
        Ok(best.min(time))
    })
}

#[kernel]
fn double(id: usize, values: &mut [f32]) {
    values[id] *= 2.0;
}

pub fn of_dispatch(device: &Device, clock: Clock) -> Result<Table> {
    let values = device.buffer_zeroed::<f32>(64)?;
    let batch = || (0..DISPATCHES).try_for_each(|_| Ok(double::launch(device, 64, &values)?));
    let mut best = f64::INFINITY;
    for _ in 0..20 {
        best = best.min(clock.milliseconds(batch)?);
    }
    let (mut table, mut row) = (
        Table::new("Overheads"),
        Row::new("A launch of 64 threads, to its end"),
    );
    row.set("µs", best * 1e3 / f64::from(DISPATCHES));
    table.rows.push(row);
    Ok(table)
}

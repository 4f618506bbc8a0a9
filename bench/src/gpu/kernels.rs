//! Times each kernel on `cuda`, on `vulkan`, under nvcc and in CubeCL. The line-by-line port is the reference for all.

use std::path::Path;

use anyhow::{Context, Result};
use cudarc::driver::{CudaSlice, result};
use rayon::prelude::*;
use warpweft::{Device, MathMode};

use super::raw::{Driver, HardwareTexture, Kernel};
use super::{cubecl, nvcc};
use crate::report::{Report, Row, Table, median};
use crate::suite::{Case, Class, Instance, Kind, Role, Source, Tolerance};

pub const PRECISE_TITLE: &str = "Kernels, precise math";
pub const OVER_NVCC: &str = "× nvcc";
const OVER_TUNED: &str = "× tuned";
const OVER_CUBECL: &str = "× CubeCL";
const VULKAN: &str = "vulkan ÷ cuda";

const ROUNDS: usize = 21;

/// A texture unit keeps only eight bits of each weight.
const FILTERED: Tolerance = Tolerance::Texels {
    codes: 3,
    outliers: 0.0,
};

/// A port's machine code, built three ways.
struct Builds {
    /// As precise as our kernel: for Rust, which fuses nothing, with `-fmad=false`.
    matching: Vec<u8>,
    /// Where that is not what nvcc does unasked.
    default: Option<Vec<u8>>,
    fast: Vec<u8>,
}

impl Builds {
    fn of(case: &Case, architecture: u32) -> Result<Self> {
        let build = |flags: &[&str]| nvcc::build(case.name, architecture, flags);
        let is_rust = matches!(case.source, Source::Rust(_));
        Ok(Self {
            matching: build(if is_rust { &["-fmad=false"] } else { &[] })?,
            default: is_rust.then(|| build(&[])).transpose()?,
            fast: build(&["--use_fast_math"])?,
        })
    }
}

/// What is timed beside `cuda` and nvcc, where it is present.
pub struct Others<'a> {
    pub vulkan: Option<Device>,
    pub cubecl: Option<&'a Path>,
}

/// Returns what could not be timed, and why.
pub fn measure(
    report: &mut Report,
    cases: &[Case],
    cuda: &Device,
    others: &Others<'_>,
    driver: &Driver,
) -> Result<Vec<String>> {
    let builds: Vec<_> = cases
        .par_iter()
        .map(|case| Builds::of(case, driver.architecture))
        .collect::<Result<_>>()?;
    let bandwidth = copy_bandwidth(driver)?;
    let (mut precise, mut fast) = (Table::new(PRECISE_TITLE), Table::new("Kernels, fast math"));
    let mut failures = Vec::new();
    for (case, builds) in cases.iter().zip(&builds) {
        eprintln!("{} ({})", case.name, case.language());
        let mut rows = [Row::new(case.name), Row::new(case.name)];
        let measured = Trial::new(case, driver, builds).and_then(|trial| {
            trial.fill_rows(&mut rows, cuda, builds, bandwidth)?;
            trial.beside_others(&mut rows[0], others)
        });
        failures.extend(measured.err().map(|error| format!("{}: {error:#}", case.name)));
        let [precise_row, fast_row] = rows;
        precise.rows.push(precise_row);
        fast.rows.push(fast_row);
    }
    for mut table in [precise, fast] {
        let is_general = |row: &Row| {
            cases
                .iter()
                .any(|case| case.name == row.name && case.class == Class::General)
        };
        // A port in groups of one thread is so slow that it would carry the mean.
        let has_groups = |row: &Row| {
            cases
                .iter()
                .any(|case| case.name == row.name && case.group_size != [1; 3])
        };
        let columns = [OVER_NVCC, OVER_TUNED, OVER_CUBECL, VULKAN];
        let means = [
            table.mean("mean, general", &columns, is_general),
            table.mean("mean, without groups of one", &columns, has_groups),
            table.mean("mean, all", &columns, |_| true),
        ];
        table.rows.extend(means);
        report.add(table);
    }
    let mut limit = Table::new("Device-to-device copy");
    limit.rows.push(Row {
        name: "read and written".into(),
        cells: vec![("GB/s".into(), bandwidth / 1e6)],
    });
    report.add(limit);
    Ok(failures)
}

/// In bytes a millisecond.
fn copy_bandwidth(driver: &Driver) -> Result<f64> {
    let source = driver
        .stream
        .clone_htod(&crate::suite::Contents::RandomBits.generate(1 << 28, 1))?;
    let mut target = driver.stream.alloc_zeros::<u32>(source.len())?;
    let time = driver.time(
        ROUNDS,
        || Ok(()),
        || Ok(driver.stream.memcpy_dtod(&source, &mut target)?),
    )?;
    Ok(2.0 * source.num_bytes() as f64 / time)
}

/// One case's data, as the peers hold it.
struct Trial<'a> {
    case: &'a Case,
    driver: &'a Driver,
    inputs: Vec<Vec<u32>>,
    memories: Vec<CudaSlice<u32>>,
    /// What the result's memory holds before a launch.
    fresh: CudaSlice<u32>,
    reference: Vec<u32>,
}

impl<'a> Trial<'a> {
    fn new(case: &'a Case, driver: &'a Driver, builds: &Builds) -> Result<Self> {
        let inputs = case.inputs();
        let memories = inputs
            .iter()
            .map(|input| driver.stream.clone_htod(input))
            .collect::<Result<Vec<_>, _>>()?;
        let fresh = driver.stream.clone_dtod(&memories[case.result()])?;
        let mut trial = Self {
            case,
            driver,
            inputs,
            memories,
            fresh,
            reference: Vec::new(),
        };
        trial.reference = trial.result_of(&trial.port(&builds.matching)?, &trial.arguments())?;
        Ok(trial)
    }

    fn fill_rows(
        &self,
        [precise, fast]: &mut [Row; 2],
        cuda: &Device,
        builds: &Builds,
        bandwidth: f64,
    ) -> Result<()> {
        let ours = self.beside_peers(precise, cuda, &builds.matching)?;
        if self.case.class == Class::Streaming {
            precise.set("% of copy", 100.0 * self.case.traffic() as f64 / ours / bandwidth);
        }
        if let Some(code) = &builds.default {
            let fused = self
                .peer(&self.port(code)?, &self.arguments(), self.case.tolerance)
                .context("fused")?;
            precise.set("× nvcc, fused", fused / ours);
        }
        if let Some(hardware) = self.hardware(&builds.matching).context("the texture unit")? {
            precise.set("× texture unit", hardware / ours);
        }
        self.beside_peers(fast, &cuda.with_math(MathMode::Fast), &builds.fast)
            .context("fast math")?;
        Ok(())
    }

    fn beside_peers(&self, row: &mut Row, device: &Device, code: &[u8]) -> Result<f64> {
        let (arguments, tolerance) = (self.arguments(), self.case.tolerance);
        let port = self
            .peer(&self.port(code)?, &arguments, tolerance)
            .context("the port")?;
        let ours = self.ours(device)?;
        row.set("ms", ours);
        row.set(OVER_NVCC, port / ours);
        let tuned = self.driver.load(code)?.tuned(self.case.threads)?;
        row.set(
            OVER_TUNED,
            self.peer(&tuned, &arguments, tolerance)
                .context("the tuned port")?
                / ours,
        );
        Ok(ours)
    }

    fn beside_others(&self, row: &mut Row, others: &Others<'_>) -> Result<()> {
        let ours = row.get("ms").context("cuda has not been timed")?;
        if let Some(vulkan) = &others.vulkan {
            row.set(VULKAN, ours / self.ours(vulkan).context("vulkan")?);
        }
        if let Some(program) = others.cubecl {
            let (time, result) = cubecl::run(program, self.case, &self.inputs).context("CubeCL")?;
            self.case.compare(&result, &self.reference).context("CubeCL")?;
            row.set(OVER_CUBECL, time / ours);
        }
        Ok(())
    }

    fn ours(&self, device: &Device) -> Result<f64> {
        let instance = Instance::new(device, self.case, &self.inputs)?;
        instance.launch()?;
        self.case.compare(&instance.result()?, &self.reference)?;
        let profiler = device.profiler()?;
        for _ in 0..ROUNDS {
            instance.restore()?;
            instance.launch()?;
        }
        let profile = profiler.take()?;
        Ok(median(
            profile
                .launches()
                .iter()
                .map(|launch| launch.duration.as_secs_f64() * 1e3)
                .collect(),
        ))
    }

    fn hardware(&self, code: &[u8]) -> Result<Option<f64>> {
        let kernel = self
            .driver
            .load(code)?
            .kernel(c"hardware", self.case.threads, self.case.group_size);
        let (Ok(kernel), Kind::Image(shape)) = (kernel, self.case.resources[0].kind) else {
            return Ok(None);
        };
        let (texture, mut arguments) = (
            HardwareTexture::new(shape.size(), &self.inputs[0])?,
            self.arguments(),
        );
        arguments[0] = texture.handle;
        self.peer(&kernel, &arguments, FILTERED).map(Some)
    }

    fn port(&self, code: &[u8]) -> Result<Kernel> {
        self.driver
            .load(code)?
            .kernel(c"port", self.case.threads, self.case.group_size)
    }

    fn arguments(&self) -> Vec<u64> {
        let addresses = self.memories.iter().map(|memory| self.driver.address(memory));
        addresses
            .chain(self.case.scalars().into_iter().map(u64::from))
            .collect()
    }

    fn peer(&self, kernel: &Kernel, arguments: &[u64], tolerance: Tolerance) -> Result<f64> {
        tolerance.check(&self.result_of(kernel, arguments)?, &self.reference)?;
        let is_updated = self.case.resources[self.case.result()].role == Role::Updated;
        let prepare = || if is_updated { self.restore() } else { Ok(()) };
        let time = |rounds| {
            self.driver
                .time(rounds, prepare, || self.driver.launch(kernel, arguments))
        };
        time(if time(1)? > 50.0 { 3 } else { ROUNDS })
    }

    fn result_of(&self, kernel: &Kernel, arguments: &[u64]) -> Result<Vec<u32>> {
        self.restore()?;
        self.driver.launch(kernel, arguments)?;
        let memory = &self.memories[self.case.result()];
        // Touching the pages on all cores is much quicker than leaving that to the driver.
        let mut words: Vec<_> = rayon::iter::repeat_n(1, memory.len()).collect();
        self.driver.stream.memcpy_dtoh(memory, &mut words)?;
        self.driver.stream.synchronize()?;
        Ok(words)
    }

    fn restore(&self) -> Result<()> {
        let [to, from] =
            [&self.memories[self.case.result()], &self.fresh].map(|memory| self.driver.address(memory));
        // SAFETY: both allocations have this size, and only this stream uses them.
        Ok(unsafe {
            result::memcpy_dtod_async(to, from, self.fresh.num_bytes(), self.driver.stream.cu_stream())
        }?)
    }
}

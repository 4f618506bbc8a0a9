//! One case under each contender: the result is checked against the port's, and then launches are timed.

use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use cudarc::driver::{CudaSlice, result};
use warpweft::{Device, Format, Profile, Trials};

use super::cubecl;
use super::raw::{Driver, HardwareTexture, Kernel};
use crate::suite::{Case, Instance, Kind, Role, Tolerance};

pub const ROUNDS: usize = 21;

/// A texture unit keeps only eight bits of each weight.
fn filtered(format: Format) -> Tolerance {
    match format {
        Format::Rgba8 => Tolerance::Texels {
            codes: 3,
            outliers: 0.0,
        },
        _ => Tolerance::Floats(1e-2),
    }
}

/// What one of our devices makes of a case.
pub struct Ours {
    pub guessed_ms: f64,
    pub ms: f64,
    pub schedule: Arc<str>,
    /// The launches of its trials.
    pub tried: Profile,
}

/// One case's data, as the peers hold it. Times are in milliseconds.
pub struct Trial<'a> {
    case: &'a Case,
    driver: &'a Driver,
    inputs: Vec<Vec<u32>>,
    memories: Vec<CudaSlice<u32>>,
    /// What each written memory holds before a launch, by its place.
    fresh: Vec<(usize, CudaSlice<u32>)>,
    reference: Vec<u32>,
}

impl<'a> Trial<'a> {
    /// The port in `code` gives the reference.
    pub fn new(case: &'a Case, driver: &'a Driver, code: &[u8]) -> Result<Self> {
        let inputs = case.inputs();
        let memories = inputs
            .iter()
            .map(|input| driver.stream.clone_htod(input))
            .collect::<Result<Vec<_>, _>>()?;
        let fresh = case
            .written()
            .map(|place| Ok((place, driver.stream.clone_dtod(&memories[place])?)))
            .collect::<Result<_>>()?;
        let mut trial = Self {
            case,
            driver,
            inputs,
            memories,
            fresh,
            reference: Vec::new(),
        };
        trial.reference = trial.result_of(&trial.load_port(code)?, &trial.arguments())?;
        Ok(trial)
    }

    /// Times the guessed schedule, and then the winner of the trials.
    pub fn ours(&self, device: &Device) -> Result<Ours> {
        let instance = Instance::new(device, self.case, &self.inputs)?;
        let profiler = device.profiler()?;
        let measure = || {
            instance.clear()?;
            instance.launch()?;
            self.case.compare(&instance.result()?, &self.reference)?;
            profiler.take()?;
            (0..ROUNDS).try_for_each(|_| instance.step())?;
            let profile = profiler.take()?;
            anyhow::Ok(profile.kernels().remove(0))
        };
        let trials = device.trials();
        device.set_trials(Trials::Off);
        let guessed = measure();
        device.set_trials(trials);
        let guessed = guessed?;
        device.finish_trials(|| instance.step())?;
        let tried = profiler.take()?;
        let chosen = measure()?;
        let [guessed_ms, ms] = [&guessed, &chosen].map(|times| times.median.as_secs_f64() * 1e3);
        Ok(Ours {
            guessed_ms,
            ms,
            schedule: chosen.schedule.unwrap_or_default(),
            tried,
        })
    }

    pub fn port(&self, code: &[u8]) -> Result<f64> {
        self.peer(&self.load_port(code)?, &self.arguments(), self.case.tolerance)
    }

    pub fn tuned(&self, code: &[u8]) -> Result<Option<f64>> {
        let kernel = self.driver.load(code)?.tuned(self.case.threads)?;
        kernel
            .map(|kernel| self.peer(&kernel, &self.arguments(), self.case.tolerance))
            .transpose()
    }

    pub fn cubecl(&self, program: &Path) -> Result<f64> {
        let (time, result) = cubecl::run(program, self.case, &self.inputs)?;
        self.case.compare(&result, &self.reference)?;
        Ok(time)
    }

    pub fn hardware(&self, code: &[u8]) -> Result<Option<f64>> {
        let kernel = self
            .driver
            .load(code)?
            .kernel(c"hardware", self.case.threads, self.case.group_size);
        let (Ok(kernel), Kind::Image(shape, format)) = (kernel, self.case.resources[0].kind) else {
            return Ok(None);
        };
        let (texture, mut arguments) = (
            HardwareTexture::new(shape.size(), format, &self.inputs[0])?,
            self.arguments(),
        );
        arguments[0] = texture.handle;
        self.peer(&kernel, &arguments, filtered(format)).map(Some)
    }

    fn load_port(&self, code: &[u8]) -> Result<Kernel> {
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
        let prepare = || self.restore(Role::Updated);
        let time = |rounds| {
            self.driver
                .time(rounds, prepare, || self.driver.launch(kernel, arguments))
        };
        time(if time(1)? > 50.0 { 3 } else { ROUNDS })
    }

    fn result_of(&self, kernel: &Kernel, arguments: &[u64]) -> Result<Vec<u32>> {
        self.restore(Role::Output)?;
        self.restore(Role::Updated)?;
        self.driver.launch(kernel, arguments)?;
        self.case.gather(|place, words| {
            self.driver.stream.memcpy_dtoh(&self.memories[place], words)?;
            Ok(self.driver.stream.synchronize()?)
        })
    }

    fn restore(&self, role: Role) -> Result<()> {
        for (place, fresh) in &self.fresh {
            if self.case.resources[*place].role == role {
                let [to, from] = [&self.memories[*place], fresh].map(|memory| self.driver.address(memory));
                let stream = self.driver.stream.cu_stream();
                // SAFETY: both allocations have this size, and only this stream uses them.
                unsafe { result::memcpy_dtod_async(to, from, fresh.num_bytes(), stream) }?;
            }
        }
        Ok(())
    }
}

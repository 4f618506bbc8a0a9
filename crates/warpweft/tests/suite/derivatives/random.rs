//! On random programs the two modes agree with each other, with differences, and across devices.
//!
//! `WARPWEFT_TEST_SEEDS=0..20000` runs other programs than the usual few.

use std::ops::Range;
use std::sync::Mutex;

use warpweft::prelude::*;
use warpweft::{GpuData, Result};

use super::programs::{Program, ROW, Random, generate};
use crate::harness::{each_device, kernel_of};

fn seeds(usual: Range<u64>) -> Range<u64> {
    let Ok(text) = std::env::var("WARPWEFT_TEST_SEEDS") else {
        return usual;
    };
    let (first, end) = text.split_once("..").expect("the seeds are a range");
    first.parse().unwrap()..end.parse().unwrap()
}

/// Numbers for `X`, `Y` and `K`.
type Point = [Vec<f64>; 3];

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

struct Trial<T> {
    program: Program,
    kernel: warpweft::ShaderKernel,
    launches: u64,
    start: Point,
    direction: Point,
    /// Of `Y`, in the loss.
    weights: Vec<f64>,
    round: fn(f64) -> T,
}

impl<T: GpuData + Into<f64>> Trial<T> {
    fn new(seed: u64, real: &str, round: fn(f64) -> T) -> Result<Self> {
        let (program, mut random) = (generate(seed, real), Random(!seed));
        let mut numbers = |count| {
            (0..count)
                .map(|_| round(random.number()).into())
                .collect::<Vec<_>>()
        };
        let counts = [program.threads, program.threads * ROW, 2];
        Ok(Self {
            kernel: kernel_of("random.compute", &program.source)?,
            launches: 1 + seed % 4 / 3,
            start: counts.map(&mut numbers),
            direction: counts.map(&mut numbers),
            weights: numbers(counts[1]),
            program,
            round,
        })
    }

    fn rounded(&self, numbers: &[f64]) -> Vec<T> {
        numbers.iter().copied().map(self.round).collect()
    }

    fn read(buffer: &Buffer<T>) -> Result<Vec<f64>> {
        Ok(buffer.to_vec()?.into_iter().map(Into::into).collect())
    }

    fn bind(&self, device: &Device, [x, y, k]: &Point) -> Result<[Buffer<T>; 2]> {
        let (x, y) = (device.buffer(&self.rounded(x))?, device.buffer(&self.rounded(y))?);
        self.kernel.set_buffer("X", &x)?.set_buffer("Y", &y)?;
        self.kernel.set_slice("K", &self.rounded(k))?.set("One", 1)?;
        Ok([x, y])
    }

    fn run(&self, device: &Device) -> Result<()> {
        (0..self.launches).try_for_each(|_| self.kernel.dispatch(device, self.program.threads))
    }

    /// The loss, this far along the direction.
    fn loss(&self, device: &Device, step: f64) -> Result<f64> {
        let moved = |at: usize| {
            self.start[at]
                .iter()
                .zip(&self.direction[at])
                .map(|(x, d)| x + step * d)
                .collect()
        };
        let [_, y] = self.bind(device, &[0, 1, 2].map(moved))?;
        self.run(device)?;
        Ok(dot(&Self::read(&y)?, &self.weights))
    }

    /// The slope of the loss along the direction, by forward and by reverse mode.
    fn slopes(&self, device: &Device) -> Result<[f64; 2]> {
        let [x, y] = self.bind(device, &self.start)?;
        let tape = device
            .tape()
            .track(&x)
            .track(&y)
            .track("K")
            .record(|| self.run(device))?;
        let tangents = tape.forward(|seeds| {
            seeds.of(&x)?.write(&self.rounded(&self.direction[0]))?;
            seeds.of(&y)?.write(&self.rounded(&self.direction[1]))?;
            seeds.set_constant("K", &self.direction[2])
        })?;
        let gradients = tape.backward(|seeds| seeds.of(&y)?.write(&self.rounded(&self.weights)))?;
        let gradient = [
            Self::read(&gradients.of(&x)?)?,
            Self::read(&gradients.of(&y)?)?,
            gradients.of("K")?,
        ];
        let forward = dot(&Self::read(&tangents.of(&y)?)?, &self.weights);
        Ok([forward, dot(&gradient.concat(), &self.direction.concat())])
    }
}

fn is_near(a: f64, b: f64, tolerance: f64) -> bool {
    (a - b).abs() <= tolerance * (1.0 + a.abs())
}

/// Gives the seeds to every core, each with a `checked` device of its own.
fn check_each(seeds: Range<u64>, fault: impl Fn(&Device, u64) -> Result<Option<String>> + Sync) {
    let (seeds, faults) = (Mutex::new(seeds), Mutex::new(Vec::new()));
    let work = || {
        let (checked, next) = (Device::open("checked").unwrap(), || seeds.lock().unwrap().next());
        for seed in std::iter::from_fn(next) {
            let found = fault(&checked, seed).unwrap_or_else(|error| Some(error.to_string()));
            faults.lock().unwrap().extend(found.map(|found| (seed, found)));
        }
    };
    std::thread::scope(|scope| {
        for _ in 0..std::thread::available_parallelism().map_or(1, usize::from) {
            scope.spawn(work);
        }
    });
    let mut faults = faults.into_inner().unwrap();
    faults.sort();
    if let Some((seed, _)) = faults.first() {
        panic!("{faults:#?}\nThe first is:\n{}", generate(*seed, "double").source);
    }
}

#[test]
fn the_modes_agree_with_each_other_and_with_differences() {
    check_each(seeds(0..60), |device, seed| {
        let trial = Trial::new(seed, "double", |number| number)?;
        let [forward, reverse] = trial.slopes(device)?;
        if !is_near(forward, reverse, 1e-10) {
            return Ok(Some(format!(
                "forward mode gives {forward}, and reverse mode {reverse}"
            )));
        }
        // A step that crosses a branch spoils its difference, so shorter ones are tried.
        let mut differences = Vec::new();
        for step in [1e-6, 1e-7, 1e-8, 1e-9] {
            differences.push((trial.loss(device, step)? - trial.loss(device, -step)?) / (2.0 * step));
            if differences
                .iter()
                .any(|&difference| is_near(forward, difference, 1e-5))
            {
                return Ok(None);
            }
        }
        Ok(Some(format!(
            "forward mode gives {forward}, and differences {differences:?}"
        )))
    });
}

#[test]
fn every_device_gives_in_both_modes_what_checked_does() {
    each_device(|device| {
        check_each(seeds(100..105), |checked, seed| {
            let trial = Trial::new(seed, "float", |number| number as f32)?;
            let ([expected, _], found) = (trial.slopes(checked)?, trial.slopes(device)?);
            let agrees = found.iter().all(|&found| is_near(expected, found, 1e-3));
            Ok((!agrees).then(|| format!("{found:?} is not {expected:?}")))
        });
        Ok(())
    });
}

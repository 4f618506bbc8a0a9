//! Measures the error of each `f32` function against `f64`, on a device, for every operand there is.
//!
//! The device's `f64` functions share their code with the `f32` ones, so they could share a mistake. Each thread
//! therefore keeps the worst case of its own stretch of operands, and the host's library judges all of those again.

use std::num::NonZeroU32;

use anyhow::{Result, ensure};
use clap::{Args, ValueEnum};
use warpweft::prelude::*;

const THREADS: u32 = 1 << 18;

/// How far the device's `f64` result may be from the host's, in ULP of `f32`.
const REFERENCE_TOLERANCE: f64 = 1e-6;

#[derive(Args)]
pub struct Options {
    /// The device to measure. It needs `f64`
    #[arg(long, default_value = "cuda")]
    device: String,
    /// Take one bit pattern in this many. An odd number varies the last bits too
    #[arg(long, default_value = "1")]
    every: NonZeroU32,
    /// Only these functions
    #[arg(long, value_delimiter = ',')]
    only: Vec<Function>,
}

#[derive(Clone, Copy, Debug, PartialEq, GpuStruct, ValueEnum)]
enum Function {
    Sin,
    Cos,
    Tan,
    Asin,
    Acos,
    Atan,
    Atan2,
    Sinh,
    Cosh,
    Tanh,
    Asinh,
    Acosh,
    Atanh,
    Exp,
    Exp2,
    Expm1,
    Log,
    Log2,
    Log10,
    Log1p,
    Pow,
    /// The longest of the powers that become multiplications
    Pow5,
    Cbrt,
    Rsqrt,
    Fmod,
}

macro_rules! evaluator {
    ($name:ident, $float:ident) => {
        #[callable]
        fn $name(function: Function, x: $float, y: $float) -> $float {
            match function {
                Function::Sin => x.sin(),
                Function::Cos => x.cos(),
                Function::Tan => x.tan(),
                Function::Asin => x.asin(),
                Function::Acos => x.acos(),
                Function::Atan => x.atan(),
                Function::Atan2 => x.atan2(y),
                Function::Sinh => x.sinh(),
                Function::Cosh => x.cosh(),
                Function::Tanh => x.tanh(),
                Function::Asinh => x.asinh(),
                Function::Acosh => x.acosh(),
                Function::Atanh => x.atanh(),
                Function::Exp => x.exp(),
                Function::Exp2 => x.exp2(),
                Function::Expm1 => x.exp_m1(),
                Function::Log => x.ln(),
                Function::Log2 => x.log2(),
                Function::Log10 => x.log10(),
                Function::Log1p => x.ln_1p(),
                Function::Pow => x.powf(y),
                Function::Pow5 => x.powf(5.0),
                Function::Cbrt => x.cbrt(),
                Function::Rsqrt => x.inverse_sqrt(),
                Function::Fmod => x % y,
            }
        }
    };
}

evaluator!(single, f32);
evaluator!(double, f64);

// Rust's own versions of these lose digits or overflow early.
unsafe extern "C" {
    safe fn asinh(x: f64) -> f64;
    safe fn acosh(x: f64) -> f64;
    safe fn atanh(x: f64) -> f64;
}

fn on_the_host(function: Function, x: f64, y: f64) -> f64 {
    match function {
        Function::Asinh => asinh(x),
        Function::Acosh => acosh(x),
        Function::Atanh => atanh(x),
        _ => double(function, x, y),
    }
}

/// How a second operand is chosen for each first one.
#[derive(Clone, Copy, GpuStruct, ValueEnum)]
enum Pairing {
    Anywhere,
    /// Within a factor of four, where `atan2` bends.
    Alike,
    /// A quotient that is nearly whole, which `fmod` may round to the wrong side.
    NearlyDividing,
    SmallInteger,
    /// An exponent that puts the power anywhere from underflow to overflow.
    FinitePower,
    /// The same with the base moved to between 0.5 and 2, where exponents are largest.
    FinitePowerNearOne,
}

#[callable]
fn scramble(bits: u32) -> u32 {
    let bits = (bits ^ (bits >> 16)).wrapping_mul(0x9e37_79b1);
    let bits = (bits ^ (bits >> 15)).wrapping_mul(0x2c1b_3c6d);
    bits ^ (bits >> 16)
}

#[callable]
fn operands(pairing: Pairing, bits: u32) -> (f32, f32) {
    let (x, random) = (f32::from_bits(bits), scramble(bits));
    // From -1 to 1.
    let spread = random as i32 as f32 / 2_147_483_648.0;
    match pairing {
        Pairing::Anywhere => (x, f32::from_bits(random)),
        Pairing::Alike => (x, x * (4.0 * spread.abs() - 2.0).exp2().copysign(spread)),
        Pairing::NearlyDividing => (x, x / (26.0 * spread.abs()).exp2().round()),
        Pairing::SmallInteger => (x, (20.0 * spread).round()),
        Pairing::FinitePower => (x.abs(), 152.0 * spread / x.abs().log2()),
        Pairing::FinitePowerNearOne => {
            let base = f32::from_bits(0x3f00_0000 + (bits >> 8));
            (base, 152.0 * spread / base.log2())
        }
    }
}

/// The error in units of the last place of an `f32`. A wrong NaN, or a wrong sign even of zero, is infinite.
#[callable]
fn error(found: f64, exact: f64) -> f64 {
    if found.is_nan() && exact.is_nan() {
        return 0.0;
    }
    if found.is_nan() || exact.is_nan() || found.is_sign_negative() != exact.is_sign_negative() {
        return f64::INFINITY;
    }
    // Infinity counts as the number after the largest.
    const OVERFLOW: f64 = u128::MAX as f64;
    let size = exact.abs().clamp(f32::MIN_POSITIVE as f64, f32::MAX as f64);
    let last_place = f64::from_bits(size.to_bits() >> 52 << 52) * f32::EPSILON as f64;
    (found.abs().min(OVERFLOW) - exact.abs().min(OVERFLOW)).abs() / last_place
}

#[derive(Clone, Copy, Default, GpuStruct)]
struct Sample {
    x: f32,
    y: f32,
    found: f32,
    exact: f64,
}

#[callable]
fn error_of(function: Function, sample: Sample) -> f64 {
    if matches!(function, Function::Sin | Function::Cos) && sample.found.abs() > 1.0 {
        return f64::INFINITY;
    }
    error(sample.found as f64, sample.exact)
}

#[kernel]
fn search(id: u32, worst: &mut [Sample], function: Function, pairing: Pairing, count: u32, every: u32) {
    let mut largest = -1.0;
    for step in 0..count {
        let (x, y) = operands(pairing, (id * count + step).wrapping_mul(every));
        let (found, exact) = (single(function, x, y), double(function, x as f64, y as f64));
        let sample = Sample { x, y, found, exact };
        let size = error_of(function, sample);
        if size > largest {
            largest = size;
            worst[id as usize] = sample;
        }
    }
}

/// The sample with the largest error of those it was shown.
#[derive(Default)]
struct Record {
    error: f64,
    sample: Sample,
}

impl Record {
    fn consider(&mut self, error: f64, sample: Sample) {
        if error > self.error {
            *self = Self { error, sample };
        }
    }
}

pub fn run(options: &Options) -> Result<()> {
    let device = Device::open(&options.device)?;
    let (samples, every) = (device.buffer_zeroed(THREADS as usize)?, options.every.get());
    let count = (u32::MAX / THREADS + 1).div_ceil(every);
    let functions = match &options.only[..] {
        [] => Function::value_variants(),
        only => only,
    };

    println!("{device}\n");
    println!("| Function | Operands | Largest error, ULP | At | `f64` against the host, ULP of `f32` |");
    println!("| --- | ---: | ---: | --- | ---: |");
    let mut unsound = Vec::new();
    for &function in functions {
        let is_binary = matches!(function, Function::Atan2 | Function::Pow | Function::Fmod);
        let pairings = if is_binary {
            Pairing::value_variants()
        } else {
            &[Pairing::Anywhere]
        };
        let (mut worst, mut reference) = (Record::default(), Record::default());
        for &pairing in pairings {
            search::launch(&device, THREADS, &samples, function, pairing, count, every)?;
            for sample in samples.to_vec()? {
                let exact = on_the_host(function, sample.x.into(), sample.y.into());
                worst.consider(error_of(function, Sample { exact, ..sample }), sample);
                reference.consider(error(sample.exact, exact), sample);
            }
        }

        let place = |record: &Record| match record.sample {
            Sample { x, y, .. } if is_binary => format!("{x:e}, {y:e}"),
            Sample { x, .. } => format!("{x:e}"),
        };
        let total = u64::from(THREADS) * u64::from(count) * pairings.len() as u64;
        println!(
            "| {function:?} | {total} | {:.4} | {} | {:.0e} |",
            worst.error,
            place(&worst),
            reference.error
        );
        if reference.error > REFERENCE_TOLERANCE {
            unsound.push(format!("{function:?} at {}", place(&reference)));
        }
    }
    ensure!(
        unsound.is_empty(),
        "the device's `f64` is not the host's, so it is no reference for {}",
        unsound.join("; ")
    );
    Ok(())
}

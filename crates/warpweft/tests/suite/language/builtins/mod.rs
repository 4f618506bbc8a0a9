//! Every operator and built-in method, against the host's own result.

mod collections;
mod floats;
mod integers;
mod matrices;
mod vectors;

use std::fmt::Debug;

use warpweft::{Buffer, Device, Error, GpuData, Kernel};

use crate::harness::each_device;

/// How far a number may be from the host's: a fraction of it, or of `floor` if that is larger.
#[derive(Clone, Copy)]
struct Tolerance {
    fraction: f64,
    floor: f64,
}

/// Equal bits, except those of a NaN.
const EXACT: Tolerance = Tolerance {
    fraction: 0.0,
    floor: 0.0,
};
/// For functions that the host's library rounds differently.
const CLOSE: Tolerance = Tolerance {
    fraction: 2e-6,
    floor: 1e-37,
};
/// For formulas whose operations glam orders differently, or that depend on such functions.
const NEAR: Tolerance = Tolerance {
    fraction: 2e-5,
    floor: 1.0,
};
/// What the graphics APIs promise of sines and cosines.
const INEXACT: Tolerance = Tolerance {
    fraction: 1e-3,
    floor: 1.0,
};

/// Results nested as `((((), a), b), c)`.
trait Results: GpuData {
    fn texts(&self) -> Vec<String>;
}

impl Results for () {
    fn texts(&self) -> Vec<String> {
        Vec::new()
    }
}

impl<Earlier: Results, Last: GpuData + Debug> Results for (Earlier, Last) {
    fn texts(&self) -> Vec<String> {
        [self.0.texts(), vec![format!("{:?}", self.1)]].concat()
    }
}

/// Evaluates expressions of the variables for each of `inputs`, on the host and in one kernel.
macro_rules! compare {
    ($inputs:expr, $tolerance:expr, |$($variable:pat_param),*| $($expression:expr;)*) => {
        compare!(@nest () [$($expression;)*] $inputs, $tolerance, ($($variable),*),
            [$(stringify!($expression)),*])
    };
    (@nest $nested:tt [$next:expr; $($rest:expr;)*] $($others:tt)*) => {
        compare!(@nest ($nested, $next) [$($rest;)*] $($others)*)
    };
    (@nest $nested:tt [] $inputs:expr, $tolerance:expr, $variables:pat, $names:expr) => {
        crate::language::builtins::compare_with(
            &$inputs,
            $tolerance,
            &$names,
            |#[allow(unused_parens, reason = "there may be only one")] $variables| $nested,
            |inputs, outputs| warpweft::kernel_closure!(|id: usize| {
                let $variables = inputs[id];
                outputs[id] = $nested;
            }),
        )
    };
}
use compare;

#[track_caller]
fn compare_with<I: GpuData + Debug, O: Results>(
    inputs: &[I],
    tolerance: Tolerance,
    names: &[&str],
    host: fn(I) -> O,
    kernel: fn(&Buffer<I>, &Buffer<O>) -> Kernel,
) {
    each_device(|device| {
        let outputs = match super::run(device, inputs, kernel) {
            // Not every graphics API has 64-bit numbers.
            Err(Error::Unsupported(_)) if !device.info().is_exact => return Ok(()),
            outputs => outputs?,
        };
        let mut faults = Vec::new();
        for (&input, output) in inputs.iter().zip(outputs) {
            let (expected, found) = (host(input).texts(), output.texts());
            faults.extend(differences(
                device,
                &format!("{input:?}"),
                tolerance,
                names,
                &expected,
                &found,
            ));
        }
        faults.sort_by_key(|fault| fault.0);
        faults.dedup_by_key(|fault| fault.0);
        assert!(faults.is_empty(), "on {device}: {faults:#?}");
        Ok(())
    });
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(['(', ')', '[', ']', ',', ' '])
}

fn float(word: &str) -> Option<f64> {
    word.parse().ok().filter(|_| word.parse::<i128>().is_err())
}

/// Whether the text has a float that the graphics APIs need not keep: -0, NaN, or one near the ends.
fn is_awkward(text: &str) -> bool {
    words(text)
        .filter_map(float)
        .any(|number| number.to_bits() != 0 && !(1e-18..1e18).contains(&number.abs()))
}

fn differences<'a>(
    device: &Device,
    input: &str,
    mut tolerance: Tolerance,
    names: &[&'a str],
    expected: &[String],
    found: &[String],
) -> Vec<(&'a str, String)> {
    let is_exact = device.info().is_exact;
    if !is_exact {
        tolerance = INEXACT;
    }
    let is_near = |(expected, found): (&str, &str)| match (float(expected), float(found)) {
        _ if expected == found => true,
        (Some(expected), Some(found)) if expected.is_finite() => {
            (expected - found).abs() < tolerance.fraction * expected.abs().max(tolerance.floor)
        }
        _ => false,
    };
    let differs = |(_, (expected, found)): &(_, (&String, &String))| {
        (is_exact || !(is_awkward(input) || is_awkward(expected)))
            && !words(expected).zip(words(found)).all(is_near)
    };
    let all = names.iter().zip(expected.iter().zip(found)).filter(differs);
    all.map(|(name, (expected, found))| (*name, format!("for {input}: {found}, not {expected}")))
        .collect()
}

/// Every pair of `values`, each with a third.
fn triples<T: Copy>(values: &[T]) -> Vec<(T, T, T)> {
    let count = values.len();
    let triple = |index: usize| {
        (
            values[index / count],
            values[index % count],
            values[(index * 5 + index / count) % count],
        )
    };
    (0..count * count).map(triple).collect()
}

/// Triples of vectors, whose components go through `values` at different rates.
fn vectors<T: Copy, V: Copy + From<[T; N]>, const N: usize>(values: &[T]) -> Vec<(V, V, V)> {
    let vector = |index| {
        V::from(std::array::from_fn(|axis| {
            values[(index * (axis + 1) + axis) % values.len()]
        }))
    };
    triples(&Vec::from_iter((0..values.len()).map(vector)))
}

const TAME: [f32; 7] = [0.75, -1.5, 2.0, 0.25, -0.5, 3.5, 1.25];

macro_rules! awkward {
    ($ty:ident) => {
        [
            0.0,
            -0.0,
            1.0,
            -1.0,
            0.5,
            -2.5,
            0.499_999_97,
            7.25,
            -40.0,
            1e-40,
            $ty::MAX,
            $ty::INFINITY,
            $ty::NAN,
        ]
    };
}
use awkward;

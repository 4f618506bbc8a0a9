//! The transcendental functions, as each device computes them. Their accuracy is tested where they are defined.

use warpweft::prelude::*;
use warpweft::{MathMode, Result};

use crate::harness::each_device;

macro_rules! every_function {
    ($name:ident, $float:ident) => {
        mod $name {
            use super::*;

            #[callable]
            fn all(x: $float, y: $float) -> [$float; 23] {
                [
                    x.sin(),
                    x.cos(),
                    x.tan(),
                    x.asin(),
                    x.acos(),
                    x.atan(),
                    x.atan2(y),
                    x.sinh(),
                    x.cosh(),
                    x.tanh(),
                    x.asinh(),
                    (x + 1.0).acosh(),
                    x.atanh(),
                    x.exp(),
                    x.exp2(),
                    x.exp_m1(),
                    x.ln(),
                    x.log2(),
                    x.log10(),
                    x.ln_1p(),
                    x.powf(y),
                    x.cbrt(),
                    x % y,
                ]
            }

            #[kernel]
            fn evaluate(id: usize, operands: &[[$float; 2]], results: &mut [[$float; 23]]) {
                results[id] = all(operands[id][0], operands[id][1]);
            }

            fn on(device: &Device, operands: &[[$float; 2]]) -> Result<Vec<[$float; 23]>> {
                let results = device.buffer_zeroed(operands.len())?;
                evaluate::launch(device, operands.len(), &device.buffer(operands)?, &results)?;
                results.to_vec()
            }

            #[test]
            fn exact_devices_agree_to_the_bit() {
                let edges = [
                    0.0,
                    0.5,
                    1.0,
                    3.0,
                    88.5,
                    1e-40,
                    1e7,
                    1e30,
                    $float::MAX,
                    $float::INFINITY,
                    $float::NAN,
                ];
                let edges: Vec<$float> = edges.into_iter().flat_map(|x| [x, -x]).collect();
                let mut operands: Vec<_> = edges
                    .iter()
                    .flat_map(|&x| edges.iter().map(move |&y| [x, y]))
                    .collect();
                let scattered =
                    |index: u64| $float::from_bits(index.wrapping_mul(0x9e37_79b9_7f4a_7c15) as _);
                operands.extend((0..300).map(|index| [scattered(index), scattered(index * index)]));
                let expected = on(&Device::open("checked").unwrap(), &operands).unwrap();
                let bits = |results: &[$float; 23]| results.map(|x| (!x.is_nan()).then_some(x.to_bits()));
                each_device(|device| {
                    if device.info().is_exact {
                        for (index, found) in on(device, &operands)?.iter().enumerate() {
                            assert_eq!(
                                bits(found),
                                bits(&expected[index]),
                                "of {:?}",
                                operands[index]
                            );
                        }
                    }
                    Ok(())
                });
            }

            #[test]
            fn every_device_and_mode_is_close_to_the_host() {
                let operands: Vec<_> = (1..40)
                    .map(|n| [n as $float / 41.0, 2.3 - n as $float / 9.0])
                    .collect();
                each_device(|device| {
                    if size_of::<$float>() == 8 && !device.info().limits.has_f64 {
                        return Ok(());
                    }
                    for math in [MathMode::Precise, MathMode::Fast] {
                        for (&[x, y], found) in operands.iter().zip(on(&device.with_math(math), &operands)?) {
                            let is_close =
                                |(a, b): (&$float, $float)| (a - b).abs() <= 1e-3 * b.abs().max(1.0);
                            assert!(
                                found.iter().zip(all(x, y)).all(is_close),
                                "{math:?} of {x}, {y}: {found:?}"
                            );
                        }
                    }
                    Ok(())
                });
            }
        }
    };
}

every_function!(single, f32);
every_function!(double, f64);

#[test]
fn powers_of_negative_numbers_are_the_same_everywhere() {
    #[kernel]
    fn power(id: usize, pairs: &mut [Vec2]) {
        pairs[id].x = pairs[id].x.powf(pairs[id].y);
    }
    let cases = [
        (-1.0, 1.0, -1.0),
        (-1.0, 2.0, 1.0),
        (-2.0, 3.0, -8.0),
        (-2.0, -2.0, 0.25),
        (-7.0, 0.0, 1.0),
        (0.0, 0.0, 1.0),
        (0.0, 2.0, 0.0),
    ];
    each_device(|device| {
        for math in [MathMode::Precise, MathMode::Fast] {
            let pairs = device.buffer(&cases.map(|(x, y, _)| vec2(x, y)))?;
            power::launch(&device.with_math(math), cases.len(), &pairs)?;
            for ((x, y, expected), found) in cases.into_iter().zip(pairs.to_vec()?) {
                let is_close = (found.x - expected).abs() <= 1e-5 * f32::abs(expected);
                assert!(is_close, "{math:?} pow({x}, {y}) is {}", found.x);
            }
        }
        Ok(())
    });
}

#[test]
fn each_kind_of_remainder_has_its_own_sign() {
    #[kernel]
    fn remainders(id: usize, pairs: &[[i32; 2]], results: &mut [[f32; 5]]) {
        let [a, b] = pairs[id];
        let (x, y) = (a as f32, b as f32);
        results[id] = [
            x % y,
            (a % b) as f32,
            x.modulo(y),
            x.rem_euclid(y),
            a.rem_euclid(b) as f32,
        ];
    }
    each_device(|device| {
        let pairs = device.buffer(&[[7, 3], [-7, 3], [7, -3], [-7, -3]])?;
        let results = device.buffer_zeroed(4)?;
        remainders::launch(device, 4, &pairs, &results)?;
        let expected = [
            [1.0, 1.0, 1.0, 1.0, 1.0],
            [-1.0, -1.0, 2.0, 2.0, 2.0],
            [1.0, 1.0, -2.0, 1.0, 1.0],
            [-1.0, -1.0, -1.0, 2.0, 2.0],
        ];
        assert_eq!(results.to_vec()?, expected);
        Ok(())
    });
}

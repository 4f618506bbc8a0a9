//! Attention, beside its formula in `f64`.

use std::array;

use warpweft::MathMode;
use warpweft::half::f16;
use warpweft_gallery::attention::{Token, WIDTH, attend};

use crate::each_device;

fn tokens(count: usize, pitch: f32) -> Vec<Token> {
    let number = |index: usize| f16::from_f32(2.0 * (pitch * (index * index % 1009) as f32).sin());
    (0..count)
        .map(|token| array::from_fn(|part| number(token * WIDTH + part)))
        .collect()
}

#[test]
fn attention_weighs_the_values_by_the_softmax_of_their_scores() {
    // Neither count fills its last tile.
    let (queries, keys, values) = (tokens(70, 0.7), tokens(45, 1.3), tokens(45, 2.9));
    let formula = |query: &Token| -> [f64; WIDTH] {
        let score = |key: &Token| {
            query
                .iter()
                .zip(key)
                .map(|(a, b)| a.to_f64() * b.to_f64())
                .sum::<f64>()
        };
        let weights: Vec<_> = keys.iter().map(|key| (score(key) / 8.0).exp()).collect();
        let sum = |part: usize| {
            values
                .iter()
                .zip(&weights)
                .map(|(value, weight)| value[part].to_f64() * weight)
                .sum::<f64>()
        };
        array::from_fn(|part| sum(part) / weights.iter().sum::<f64>())
    };
    let expected: Vec<_> = queries.iter().flat_map(formula).collect();
    each_device(|device| {
        // lavapipe takes 20 seconds to compile so many products. The library's own tests run fewer there.
        if device.info().is_software {
            return Ok(());
        }
        let results = attend(&device.with_math(MathMode::Fast), &queries, &keys, &values)?;
        assert_eq!(results.len(), queries.len());
        for (&found, expected) in results.as_flattened().iter().zip(&expected) {
            assert!(
                (f64::from(found) - expected).abs() < 2e-3,
                "{found} is not {expected}"
            );
        }
        Ok(())
    });
}

//! Kernels of machine learning.

use bytemuck::{cast_slice, cast_slice_mut};
use rayon::prelude::*;

use super::{Scalars, fill, fill_rows};
use crate::suite::Case;

pub(super) fn run(case: &Case, scalars: &Scalars, resources: &mut [&mut [u32]]) -> bool {
    match (case.name, resources) {
        ("layer_norm", [input, gamma, beta, output]) => {
            let (gamma, beta) = (cast_slice(gamma), cast_slice(beta));
            let rows = output
                .par_chunks_mut(gamma.len())
                .zip(input.par_chunks(gamma.len()));
            rows.for_each(|(output, input)| {
                normalise(
                    cast_slice(input),
                    gamma,
                    beta,
                    scalars.float(1),
                    cast_slice_mut(output),
                );
            });
        }
        ("linear_int8", [activations, weights, scales, output]) => {
            let (activations, weights): (&[i8], &[i8]) = (cast_slice(activations), cast_slice(weights));
            let depth = scalars.size(2);
            fill_rows(cast_slice_mut(output), scales.len(), |x, y| {
                let pairs = activations[y * depth..][..depth]
                    .iter()
                    .zip(&weights[x * depth..][..depth]);
                let sum: i32 = pairs.map(|(&a, &w)| i32::from(a) * i32::from(w)).sum();
                sum as f32 * f32::from_bits(scales[x])
            });
        }
        ("kmeans", [points, centroids, labels]) => {
            let (points, dimensions) = (cast_slice(points), scalars.size(2));
            fill(labels, |id| {
                nearest(&points[id * dimensions..][..dimensions], cast_slice(centroids))
            });
        }
        _ => return false,
    }
    true
}

fn normalise(input: &[f32], gamma: &[f32], beta: &[f32], epsilon: f32, output: &mut [f32]) {
    let width = input.len() as f32;
    let mean = input.iter().sum::<f32>() / width;
    let squares: f32 = input.iter().map(|x| (x - mean) * (x - mean)).sum();
    let scale = 1.0 / (squares / width + epsilon).sqrt();
    for ((output, x), (gamma, beta)) in output.iter_mut().zip(input).zip(gamma.iter().zip(beta)) {
        *output = (x - mean) * scale * gamma + beta;
    }
}

fn nearest(point: &[f32], centroids: &[f32]) -> u32 {
    let (mut best, mut label) = (f32::MAX, 0);
    for (number, centroid) in (0..).zip(centroids.chunks_exact(point.len())) {
        let squared = point.iter().zip(centroid).map(|(a, b)| (a - b) * (a - b)).sum();
        if squared < best {
            (best, label) = (squared, number);
        }
    }
    label
}

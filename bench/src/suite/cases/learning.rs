//! Kernels of machine learning.

use super::{Scale, words};
use crate::suite::Class::{Cooperative, General};
use crate::suite::Number::{Float, Integer};
use crate::suite::{Case, Contents, Dice, Tolerance};

pub fn cases(scale: Scale) -> Vec<Case> {
    let size = |sizes| scale.pick(sizes);
    vec![
        layer_norm(size([1 << 16, 1 << 13, 2]), size([1024, 1024, 320])),
        linear_int8(size([1024, 256, 32])),
        kmeans(size([1 << 19, 1 << 16, 256]), size([64, 64, 5])),
    ]
}

fn layer_norm(rows: u32, width: u32) -> Case {
    Case::new(shader!(layer_norm.metal), Cooperative, &[256 * rows])
        .given("input", words(rows * width), Contents::RandomFloats(-1.0, 3.0))
        .reading("gamma", words(width))
        .reading("beta", words(width))
        .writing("output", words(rows * width))
        .constant("width", Integer(width))
        .constant("epsilon", Float(1e-5))
        .within(Tolerance::Floats(1e-4))
}

fn linear_int8(side: u32) -> Case {
    Case::new(shader!(linear_int8.metal), General, &[side, side])
        .given("activations", words(side * side / 4), Contents::RandomBits)
        .given("weights", words(side * side / 4), Contents::RandomBits)
        .given("scales", words(side), Contents::RandomFloats(1e-5, 1e-4))
        .writing("output", words(side * side))
        .constant("tokens", Integer(side))
        .constant("features", Integer(side))
        .constant("depth", Integer(side))
        .within(Tolerance::Floats(1e-5))
}

/// Coordinates are small integers, so no distance is rounded and all agree on the nearest.
fn kmeans(count: u32, clusters: u32) -> Case {
    const DIMENSIONS: usize = 16;
    let vectors = |count, first_seed: u32| {
        Contents::records(count, move |index, _| {
            Dice::new(first_seed + index)
                .floats::<DIMENSIONS>(0.0, 255.0)
                .map(f32::round)
        })
    };
    let dimensions = DIMENSIONS as u32;
    Case::new(shader!(kmeans.compute), General, &[count])
        .given("Points", words(count * dimensions), vectors(count, 0))
        .given(
            "Centroids",
            words(clusters * dimensions),
            vectors(clusters, count),
        )
        .writing("Labels", words(count))
        .constant("PointCount", Integer(count))
        .constant("ClusterCount", Integer(clusters))
        .constant("Dimensions", Integer(dimensions))
}

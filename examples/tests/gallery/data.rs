//! The examples that take numbers and give numbers.

use std::collections::HashMap;

use warpweft::prelude::*;
use warpweft::random::Rng;
use warpweft_gallery::downsample::{Lattice, downsample};
use warpweft_gallery::hello;

use crate::each_device;

#[test]
fn hello_squares_in_every_language() {
    each_device(|device| {
        for square in [hello::in_rust, hello::in_hlsl, hello::in_metal] {
            assert_eq!(square(device, &[1.0, -2.0, 4.5])?, [1.0, 4.0, 20.25]);
        }
        Ok(())
    });
}

#[test]
fn downsampling_keeps_the_mean_of_each_voxel() {
    // The sphere is wider than the lattice, so some of its points are dropped.
    let lattice = Lattice {
        corner: Vec3::splat(-1.0),
        spacing: 0.25,
        side: 8,
    };
    let points: Vec<_> = (0..3000)
        .map(|index| 1.2 * Rng::new(0, index).on_sphere())
        .collect();
    let voxel = |point: Vec3| ((point - lattice.corner) / lattice.spacing).floor().as_ivec3();
    let mut sums: HashMap<IVec3, Vec4> = HashMap::new();
    for &point in points.iter().filter(|point| point.abs().max_element() < 1.0) {
        *sums.entry(voxel(point)).or_default() += point.extend(1.0);
    }
    each_device(|device| {
        let mut expected = sums.clone();
        for point in downsample(device, &points, lattice)? {
            let sum = expected
                .remove(&voxel(point))
                .expect("one point for each voxel in use");
            assert!(point.distance(sum.xyz() / sum.w) < 1e-4, "{point}");
        }
        assert_eq!(expected.len(), 0);
        Ok(())
    });
}

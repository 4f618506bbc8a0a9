//! Gradient noise, against the `noise` crate's with the same gradients at the corners.

use noise::core::perlin::perlin_3d;
use noise::permutationtable::NoiseHasher;
use warpweft::prelude::*;
use warpweft::random::{Noise, Rng};

use super::outputs;
use crate::harness::each_device;

/// A lattice that has the crate's gradient of this number at every corner.
struct Everywhere(usize);

impl NoiseHasher for Everywhere {
    fn hash(&self, _: &[isize]) -> usize {
        self.0
    }
}

fn theirs(point: Vec3, lattice: &impl NoiseHasher) -> f32 {
    perlin_3d(point.as_dvec3().to_array().into(), lattice) as f32
}

fn their_gradient(number: usize) -> Vec3 {
    1e3 * Vec3::from_array(Vec3::AXES.map(|axis| theirs(1e-3 * axis, &Everywhere(number))))
}

/// Our gradient at each corner, by the number of the crate's that points the same way.
struct Ours {
    noise: Noise,
    axes: usize,
}

impl Ours {
    fn gradient_at(&self, corner: Vec3) -> Vec3 {
        match self.axes {
            2 => self.noise.with_gradient(corner.xy()).1.extend(0.0),
            _ => self.noise.with_gradient(corner).1,
        }
    }

    /// What the crate's values must be multiplied by.
    fn scale(&self) -> f32 {
        self.gradient_at(Vec3::ZERO).abs().max_element() / their_gradient(0).abs().max_element()
    }
}

impl NoiseHasher for Ours {
    fn hash(&self, corner: &[isize]) -> usize {
        let ours =
            self.gradient_at(Vec3::from_array([0, 1, 2].map(|axis| corner[axis] as f32))) / self.scale();
        let is_same = |theirs: Vec3| (0..self.axes).all(|axis| (theirs[axis] - ours[axis]).abs() < 0.01);
        (0..12)
            .map(their_gradient)
            .position(is_same)
            .expect("the gradient is one of Perlin's")
    }
}

fn points(count: u32) -> Vec<Vec4> {
    (0..count)
        .map(|id| 40.0 * Rng::new(3, id).uniform4() - 20.0)
        .collect()
}

#[test]
fn noise_is_perlins() {
    let (noise, points) = (Noise::new(9), points(100));
    each_device(|device| {
        let found = outputs(device, &points, |points, found| {
            kernel_closure!(|id: usize| {
                let point = points[id];
                found[id] = [noise.at(point.xy()), noise.at(point.xyz())];
            })
        })?;
        for axes in [2, 3] {
            let lattice = Ours { noise, axes };
            for (&point, found) in points.iter().zip(&found) {
                let point = if axes == 2 { point.with_z(0.0) } else { point };
                let expected = lattice.scale() * theirs(point.xyz(), &lattice);
                assert!(
                    (found[axes - 2] - expected).abs() < 1e-4,
                    "{found:?} {expected} at {point}"
                );
            }
        }
        Ok(())
    });
}

#[test]
fn noise_fills_its_range_and_seeds_are_unrelated() {
    let (first, second) = (Noise::new(0), Noise::new(1));
    let values = |noise: Noise, p: Vec4| {
        let p = 9.0 * p;
        [
            noise.at(p.x),
            noise.at(p.xy()),
            noise.at(p.xyz()),
            noise.at(p),
            noise.fractal(p.xy(), 4),
        ]
    };
    let pairs: Vec<_> = points(3000)
        .into_iter()
        .map(|p| (values(first, p), values(second, p)))
        .collect();
    for kind in 0..5 {
        let mean = |term: fn(f32, f32) -> f32| {
            pairs.iter().map(|(a, b)| term(a[kind], b[kind])).sum::<f32>() / 3000.0
        };
        let greatest = pairs.iter().map(|pair| pair.0[kind].abs()).fold(0.0, f32::max);
        assert!((0.4..=1.0).contains(&greatest), "{kind}: {greatest}");
        assert!(
            mean(|a, _| a).abs() < 0.02 && mean(|a, b| a * b).abs() < 0.15 * mean(|a, _| a * a),
            "{kind}"
        );
    }
}

#[test]
fn gradients_match_differences_and_curls_have_no_divergence() {
    const STEP: f32 = 1.0 / 256.0;
    let noise = Noise::new(4);
    let points = Vec::from_iter(
        points(20)
            .into_iter()
            .map(|point| (point * 1024.0).round() / 1024.0),
    );
    each_device(|device| {
        let found = outputs(device, &points, |points, found| {
            kernel_closure!(|id: usize| {
                let point = points[id];
                let others = vec2(noise.with_gradient(point.x).1, noise.fractal(point.xy(), 3));
                found[id] = (noise.with_gradient(point).1, noise.curl3(point.xyz()), others);
            })
        })?;
        for (&point, (gradient, curl, others)) in points.iter().zip(found) {
            let slopes = |f: &dyn Fn(Vec4) -> f32| {
                Vec4::from_array(Vec4::AXES.map(|axis| f(point + STEP * axis) - f(point - STEP * axis)))
                    / (2.0 * STEP)
            };
            assert!(gradient.abs_diff_eq(slopes(&|p| noise.at(p)), 2e-3));
            assert!(others.abs_diff_eq(
                vec2(slopes(&|p| noise.at(p.x)).x, noise.fractal(point.xy(), 3)),
                2e-3
            ));
            assert!(curl.abs_diff_eq(noise.curl3(point.xyz()), 1e-5) && curl.length() > 0.05);
            let in_space: f32 = (0..3).map(|axis| slopes(&|p| noise.curl3(p)[axis])[axis]).sum();
            let in_plane: f32 = (0..2)
                .map(|axis| slopes(&|p| noise.curl2(p.xy())[axis])[axis])
                .sum();
            assert!(
                in_space.abs() < 0.02 && in_plane.abs() < 0.02,
                "{in_space} {in_plane}"
            );
        }
        Ok(())
    });
}

//! Other crates' types, and traits that repeat their methods.

use std::ops::{Add, Mul};

use num_complex::{Complex, Complex32};
use warpweft::glam::{Affine2, Affine3A, Mat3A, Vec3A};
use warpweft::prelude::*;

use super::{agrees, run};
use crate::harness::each_device;

#[test]
fn affine_transforms_cross_to_a_device_and_back() {
    #[callable]
    fn place((pose, flat, basis): (Affine3A, Affine2, Mat3A)) -> (Affine3A, Mat4, Vec2, Mat3, Vec3A) {
        let moved = pose * Affine3A::from_translation(Vec3::X);
        let point = flat.inverse().transform_point2(Vec2::ONE);
        (
            moved,
            Mat4::from(pose),
            point,
            (basis * pose.matrix3).into(),
            basis * pose.translation,
        )
    }
    let pose = Affine3A::from_cols_array(&std::array::from_fn(|index| index as f32));
    let flat = Affine2::from_cols_array(&[2.0, 0.0, 4.0, 1.0, 3.0, 5.0]);
    agrees!(place, [(pose, flat, pose.matrix3.transpose())]);
}

fn complex_samples() -> Vec<Complex32> {
    let parts = [0.0, -0.0, 1.5, -2.25];
    Vec::from_iter(parts.iter().flat_map(|&re| parts.map(|im| Complex::new(re, im))))
}

#[test]
fn complex_operators() {
    #[callable]
    fn operate(z: Complex32) -> [Complex32; 12] {
        let w = Complex::new(0.3, -1.7);
        let mut u = -z;
        u *= w;
        u -= 2.0;
        let sum = [z, w, Complex::i(), Complex32::ONE].iter().sum();
        [
            z * w,
            z / w,
            2.0 / w,
            2.0 - z,
            z + 2.0,
            z * 3.0,
            u,
            z.conj().scale(z.norm_sqr()),
            w.inv(),
            sum,
            z.re.into(),
            1.0 + w.unscale(w.l1_norm()),
        ]
    }
    const QUOTIENTS: [usize; 4] = [1, 2, 8, 11];
    let inputs = complex_samples();
    each_device(|device| {
        let outputs = run(device, &inputs, |zs, out| {
            kernel_closure!(|id: usize| out[id] = operate(zs[id]))
        })?;
        for (&z, found) in inputs.iter().zip(outputs) {
            for (place, (found, expected)) in found.into_iter().zip(operate(z)).enumerate() {
                // Vulkan allows a division an error of 2.5 units in the last place.
                let is_estimated = QUOTIENTS.contains(&place) && !device.info().is_exact;
                let allowed = if is_estimated { 3.0 * f32::EPSILON } else { 0.0 };
                let is_near = (found - expected).norm() <= allowed * expected.norm();
                assert!(is_near, "result {place} for {z}: {found}, not {expected}");
            }
        }
        Ok(())
    });
}

#[test]
fn complex_functions() {
    #[callable]
    fn apply(z: Complex32) -> [Complex32; 6] {
        let (radius, angle) = z.to_polar();
        let polar = Complex::from_polar(radius + z.norm(), angle);
        [
            z.exp(),
            z.sqrt(),
            (z + 4.0).ln(),
            polar,
            Complex::cis(z.arg()),
            z.powf(1.5),
        ]
    }
    let inputs = complex_samples();
    each_device(|device| {
        let outputs = run(device, &inputs, |zs, out| {
            kernel_closure!(|id: usize| out[id] = apply(zs[id]))
        })?;
        for (&z, found) in inputs.iter().zip(outputs) {
            let is_near = found
                .iter()
                .zip(apply(z))
                .all(|(found, expected)| (found - expected).norm() < 1e-4);
            assert!(is_near, "for {z}: {found:?}, not {:?}", apply(z));
        }
        Ok(())
    });
}

#[test]
fn a_mirror_converts_another_crates_struct() {
    mod other {
        #[derive(Clone, Copy, Debug, PartialEq)]
        pub struct Body {
            pub mass: f32,
            pub position: [f32; 3],
        }
    }

    #[derive(Clone, Copy, GpuStruct)]
    #[mirrors(other::Body)]
    struct Body {
        position: Vec3,
        mass: f32,
    }
    each_device(|device| {
        let bodies = device.buffer(
            &[other::Body {
                mass: 2.0,
                position: [1.0; 3],
            }]
            .map(Body::from),
        )?;
        kernel_closure!(|id: usize| bodies[id].position *= bodies[id].mass).launch(device, 1)?;
        assert_eq!(
            other::Body::from(bodies.to_vec()?[0]),
            other::Body {
                mass: 2.0,
                position: [2.0; 3]
            }
        );
        Ok(())
    });
}

#[test]
fn a_trait_may_repeat_the_methods_of_numbers() {
    #[callable]
    trait Real: Copy + Add<Output = Self> + Mul<Output = Self> {
        fn sqrt(self) -> Self;

        fn max(self, other: Self) -> Self;

        fn floor(self) -> Self;

        fn hypot(self, other: Self) -> Self {
            (self * self + other * other + other).sqrt()
        }
    }

    #[callable]
    impl Real for f32 {
        fn sqrt(self) -> Self {
            self.sqrt()
        }

        fn max(self, other: Self) -> Self {
            f32::max(self, other)
        }

        fn floor(self) -> Self {
            self.floor() + 100.0
        }
    }

    #[callable]
    fn generic<T: Real>(x: T) -> T {
        x.floor().max(x.sqrt()) + x.hypot(x)
    }

    #[callable]
    fn both(x: f32) -> [f32; 4] {
        [generic(x), x.floor(), x.hypot(0.0), [x].map(f32::floor)[0]]
    }
    agrees!(both, [2.25, 4.0]);
}

#[test]
fn a_derive_under_a_condition() {
    #[cfg_attr(test, derive(Clone, Debug))]
    #[derive(GpuStruct)]
    struct Tag(u32);

    #[callable]
    fn copy(n: u32) -> u32 {
        Tag(n).clone().0
    }
    agrees!(copy, 0..2);
}

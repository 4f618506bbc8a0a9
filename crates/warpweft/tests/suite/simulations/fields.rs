//! Transforms and stencils on regular grids.

use std::f64::consts::TAU;

use num_complex::{Complex, Complex64};
use warpweft::prelude::*;

use super::each_device_with_f64;
use crate::harness::each_device;

#[test]
fn a_fast_fourier_transform_matches_the_sum() {
    #[kernel]
    fn reorder(id: usize, signal: &mut [Complex64]) {
        let bits = signal.len().trailing_zeros();
        let other = if bits == 0 {
            0
        } else {
            id.reverse_bits() >> (usize::BITS - bits)
        };
        if id < other {
            signal.swap(id, other);
        }
    }

    #[kernel]
    fn butterflies(id: usize, signal: &mut [Complex64], half: usize) {
        let (block, k) = (id / half, id % half);
        let (evens, odds) = signal[2 * half * block..].split_at_mut(half);
        let w = (-Complex::i() * TAU * k as f64 / (2 * half) as f64).exp();
        let t = w * odds[k];
        odds[k] = evens[k] - t;
        evens[k] += t;
    }

    #[kernel]
    fn transform(id: usize, signal: &[Complex64], spectrum: &mut [Complex64]) {
        let angle = -TAU * id as f64 / signal.len() as f64;
        let terms = signal
            .iter()
            .enumerate()
            .map(|(j, x)| x * Complex::from_polar(1.0, angle * j as f64));
        spectrum[id] = terms.sum::<Complex64>();
    }

    each_device_with_f64(|device| {
        for n in [1_usize, 2, 64] {
            let samples: Vec<_> = (0..n)
                .map(|j| Complex::new((j * j % 7) as f64, j as f64))
                .collect();
            let (signal, summed) = (device.buffer(&samples)?, device.buffer_zeroed(n)?);
            transform::launch(device, n, &signal, &summed)?;
            reorder::launch(device, n, &signal)?;
            for stage in 0..n.ilog2() {
                butterflies::launch(device, n / 2, &signal, 1_usize << stage)?;
            }
            let mut expected = samples.clone();
            (0..n).for_each(|id| transform(id, &samples, &mut expected));
            for spectrum in [signal.to_vec()?, summed.to_vec()?] {
                assert!(spectrum.iter().zip(&expected).all(|(a, b)| (a - b).norm() < 1e-9));
            }
        }
        Ok(())
    });
}

#[test]
fn a_stencil_keeps_to_its_boundaries() {
    #[derive(Clone, Copy, GpuStruct)]
    enum Boundary {
        Periodic,
        Insulated,
        Fixed(f32),
    }

    #[derive(Clone, Copy, GpuStruct)]
    struct Field<'a> {
        values: &'a Array3D<f32>,
        boundary: Boundary,
    }

    /// `read` and `write` are names that users choose, so no trait of ours may take them.
    #[callable]
    trait Source {
        fn read(&self, at: IVec3) -> f32;
    }

    #[callable]
    trait Cell: warpweft::GpuData {
        fn read(self) -> f32;
        fn write(&self, to: &mut f32);
    }

    #[callable]
    impl Cell for f32 {
        fn read(self) -> f32 {
            self
        }

        fn write(&self, to: &mut f32) {
            *to = *self;
        }
    }

    #[callable]
    fn add_to<C: Cell>(cell: C, to: &mut f32) {
        let before = *to;
        cell.write(to);
        *to += before + C::read(cell) - cell.read();
    }

    #[callable]
    impl Source for Field<'_> {
        fn read(&self, at: IVec3) -> f32 {
            let size = self.values.size().as_ivec3();
            match self.boundary {
                Boundary::Periodic => self.values[at.rem_euclid(size)],
                Boundary::Insulated => self.values[at.clamp(IVec3::ZERO, size - 1)],
                Boundary::Fixed(value) => *self.values.get(at).unwrap_or(&value),
            }
        }
    }

    #[kernel]
    fn laplacian(id: IVec3, field: Field, out: &mut Array3D<f32>) {
        let faces = IVec3::AXES.into_iter().flat_map(|axis| [axis, -axis]);
        out[id] = -6.0 * field.read(id);
        add_to(faces.map(|step| field.read(id + step)).sum::<f32>(), &mut out[id]);
    }

    each_device(|device| {
        for size in [ivec3(0, 2, 2), IVec3::ONE, ivec3(9, 2, 5)] {
            let numbers: Vec<_> = (0..size.element_product()).map(|i| (i * i % 13) as f32).collect();
            for boundary in [Boundary::Periodic, Boundary::Insulated, Boundary::Fixed(3.0)] {
                let (values, out) = (device.buffer_3d(size, &numbers)?, device.buffer_3d_zeroed(size)?);
                laplacian::launch(device, out.size(), &OnDevice::<Field> { values, boundary }, &out)?;
                let values = &Array3D::new(numbers.clone(), size)?;
                let mut expected = values.clone();
                for i in 0..size.element_product() {
                    let id = ivec3(i % size.x, i / size.x % size.y, i / (size.x * size.y));
                    laplacian(id, Field { values, boundary }, &mut expected);
                }
                assert_eq!(out.to_vec()?, expected.as_slice());
            }
        }
        Ok(())
    });
}

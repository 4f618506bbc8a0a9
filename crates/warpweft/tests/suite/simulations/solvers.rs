//! Sparse matrices in double precision, and the atomic sums that assemble them.

use warpweft::algorithms::{Max, PerComponent, Product, Scratch, Sum, map_reduce, reduce};
use warpweft::glam::{DVec3, dvec3};
use warpweft::prelude::*;
use warpweft::{MathMode, Result};

use super::each_device_with_f64;
use crate::harness::assert_fails;

#[derive(Clone, Copy, GpuStruct)]
struct Csr<'a> {
    starts: &'a [u32],
    columns: &'a [u32],
    values: &'a [f64],
}

#[callable]
impl Csr<'_> {
    fn row(&self, row: usize) -> impl Iterator<Item = (usize, f64)> {
        let range = self.starts[row] as usize..self.starts[row + 1] as usize;
        let columns = self.columns[range.clone()].iter().map(|&column| column as usize);
        columns.zip(self.values[range].iter().copied())
    }

    fn diagonal(&self, row: usize) -> Option<f64> {
        let start = self.starts[row] as usize;
        let columns = &self.columns[start..self.starts[row + 1] as usize];
        let at = columns.binary_search(&(row as u32)).ok()?;
        Some(self.values[start + at])
    }
}

#[derive(Clone, Copy, Default, GpuStruct)]
struct Dots {
    rz: f64,
    pap: f64,
}

#[kernel]
fn apply(id: usize, a: &Csr, p: &[f64], ap: &mut [f64], dots: &mut Dots) {
    ap[id] = a.row(id).map(|(j, a_ij)| a_ij * p[j]).sum();
    atomic::add(&mut dots.pap, p[id] * ap[id]);
}

#[kernel]
fn precondition(id: usize, a: Csr, r: &[f64], z: &mut [f64], dots: &mut Dots) {
    z[id] = r[id] / a.diagonal(id).unwrap_or(1.0);
    atomic::add(&mut dots.rz, r[id] * z[id]);
}

#[kernel]
fn descend(id: usize, dots: &Dots, p: &[f64], ap: &[f64], x: &mut [f64], r: &mut [f64]) {
    let alpha = dots.rz / dots.pap;
    x[id] += alpha * p[id];
    r[id] -= alpha * ap[id];
}

/// Solves `4 x[i] - x[i - 1] - x[i + 1] = b[i]`.
fn conjugate_gradients(device: &Device, b: &[f64]) -> Result<Vec<f64>> {
    let (n, scratch) = (b.len(), &mut Scratch::new());
    let (mut starts, mut columns, mut values) = (vec![0], vec![], vec![]);
    for i in 0..n {
        for j in i.saturating_sub(1)..n.min(i + 2) {
            columns.push(j as u32);
            values.push(if i == j { 4.0 } else { -1.0 });
        }
        starts.push(columns.len() as u32);
    }
    let a = OnDevice::<Csr> {
        starts: device.buffer(&starts)?,
        columns: device.buffer(&columns)?,
        values: device.buffer(&values)?,
    };
    let zeros = || device.buffer_zeroed::<f64>(n);
    let (x, r, z, p, ap) = (zeros()?, device.buffer(b)?, zeros()?, zeros()?, zeros()?);
    let (dots, beta) = (device.buffer(&[Dots::default()])?, Uniform::new(0.0_f64));
    let turn = kernel_closure!(|i: usize| p[i] = z[i] + beta * p[i]);
    let mut last = f64::INFINITY;
    for _ in 0..40 {
        if map_reduce((&r, &r), Product, Sum, scratch)? < 1e-24 {
            break;
        }
        dots.fill(Dots::default())?;
        precondition::launch(device, n, &a, &r, &z, &dots)?;
        let rz = dots.to_vec()?[0].rz;
        beta.set(rz / std::mem::replace(&mut last, rz));
        turn.launch(device, n)?;
        apply::launch(device, n, &a, &p, &ap, &dots)?;
        descend::launch(device, n, &dots, &p, &ap, &x, &r)?;
    }
    x.to_vec()
}

#[test]
fn conjugate_gradients_converge() {
    each_device_with_f64(|device| {
        for n in [0, 1, 2, 301] {
            let b: Vec<_> = (0..n).map(|i| (i as f64).cos()).collect();
            let x = conjugate_gradients(device, &b)?;
            let at = |i: usize| x.get(i).copied().unwrap_or(0.0);
            for i in 0..n {
                let residual = 4.0 * x[i] - at(i.wrapping_sub(1)) - at(i + 1) - b[i];
                assert!(residual.abs() < 1e-11, "row {i} of {n} is off by {residual}");
            }
        }
        Ok(())
    });
}

/// Needs both words of an `f64`, and its multiples are exact.
const STEP: f64 = 1.0 + 1.0 / (1 << 30) as f64;

#[test]
fn atomic_sums_of_doubles_are_exact_and_give_the_old_value() {
    #[kernel]
    fn take(id: usize, total: &mut f64, tickets: &mut [f64]) {
        if id % 3 != 1 {
            tickets[id] = atomic::add(total, STEP);
        }
    }

    #[kernel(group_size = 64)]
    fn scatter(id: usize, bins: &mut [f64], total: &mut f64) {
        let mut partial = shared::<f64>();
        let mut own = [0.0; 5];
        atomic::add(&mut own[id % 5], STEP);
        if local_index() == 0 {
            *partial = 0.0;
        }
        barrier();
        atomic::add(&mut *partial, own.iter().sum());
        atomic::sub(&mut bins[id * id % 7], STEP * id as f64);
        barrier();
        if local_index() == 0 {
            atomic::add(total, *partial);
        }
    }

    #[cfg(feature = "cuda")]
    {
        let ptx = String::from_utf8(take::emit(warpweft::Target::Ptx).unwrap()).unwrap();
        assert!(
            ptx.contains("atom.global.add.f64") && !ptx.contains(".cas."),
            "{ptx}"
        );
    }
    each_device_with_f64(|device| {
        for device in &[MathMode::Precise, MathMode::Fast].map(|mode| device.clone().with_math(mode)) {
            for n in [1, 4099] {
                let (total, tickets) = (device.buffer(&[STEP])?, device.buffer_zeroed(n)?);
                take::launch(device, n, &total, &tickets)?;
                let mut tickets = tickets.to_vec()?;
                tickets.retain(|&ticket| ticket != 0.0);
                tickets.extend(total.to_vec()?);
                tickets.sort_by(f64::total_cmp);
                let count = (0..n).filter(|id| id % 3 != 1).count();
                assert!(tickets.into_iter().eq((1..=count + 1).map(|i| i as f64 * STEP)));
            }
            let (bins, total) = (device.buffer_zeroed(7)?, device.buffer_zeroed(1)?);
            scatter::launch(device, 640, &bins, &total)?;
            let mut expected = [0.0; 7];
            (0..640).for_each(|id| expected[id * id % 7] -= STEP * id as f64);
            assert_eq!(bins.to_vec()?, expected);
            assert_eq!(total.to_vec()?, [640.0 * STEP]);
        }
        Ok(())
    });
}

#[test]
fn atomic_sums_of_doubles_have_derivatives() {
    #[kernel]
    fn energy(id: usize, x: &[f64], total: &mut f64) {
        atomic::add(total, x[id] * x[id] * x[0]);
    }

    #[kernel]
    fn peak(id: usize, x: &[f64], total: &mut f64) {
        atomic::max(total, x[id]);
    }

    each_device_with_f64(|device| {
        let (x, total) = (device.buffer(&[2.0, 3.0, STEP])?, device.buffer_zeroed::<f64>(1)?);
        let tape = (device.tape().track(&x)).record(|| energy::launch(device, 3, &x, &total))?;
        let gradients = tape.backward(|seeds| seeds.of(&total)?.fill(1.0))?;
        let tangents = tape.forward(|seeds| seeds.of(&x)?.fill(1.0))?;
        let expected = [21.0 + STEP * STEP, 12.0, 4.0 * STEP];
        for (got, expected) in gradients.of(&x)?.to_vec()?.into_iter().zip(expected) {
            assert!((got - expected).abs() < 1e-13, "{got} is not {expected}");
        }
        assert!((tangents.of(&total)?.to_vec()?[0] - expected.iter().sum::<f64>()).abs() < 1e-13);

        let tape = (device.tape().track(&x)).record(|| peak::launch(device, 3, &x, &total));
        let outcome = tape.and_then(|tape| {
            let gradients = tape.backward(|seeds| seeds.of(&total)?.fill(1.0))?;
            gradients.of(&x)?.to_vec()
        });
        assert_fails(outcome, &["atomic", "solvers.rs"]);
        Ok(())
    });
}

#[test]
fn vectors_of_doubles_and_integers_are_reduced() {
    each_device_with_f64(|device| {
        let scratch = &mut Scratch::new();
        let forces = device.buffer(&[dvec3(STEP, 1.0, 2.0), dvec3(STEP, -3.0, 0.0)])?;
        let total: DVec3 = reduce(&forces, PerComponent(Sum), scratch)?;
        assert_eq!(total, dvec3(2.0 * STEP, -2.0, 2.0));
        let directions = device.buffer(&[DVec3::ONE; 2])?;
        assert_eq!(
            map_reduce((&forces, &directions), Product, Sum, scratch)?,
            2.0 * STEP
        );
        let cells = device.buffer(&[ivec2(-4, 2), ivec2(-3, 1)])?;
        assert_eq!(reduce(&cells, PerComponent(Max), scratch)?, ivec2(-3, 2));
        Ok(())
    });
}

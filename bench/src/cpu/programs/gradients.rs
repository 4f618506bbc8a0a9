//! Conjugate gradients on a sparse `f64` matrix: the Laplacian of an irregular mesh.

use anyhow::Result;
use warpweft::prelude::*;

use super::Program;
use crate::suite::Dice;

const SIDE: usize = 256;
const ROWS: usize = SIDE * SIDE;
const ITERATIONS: usize = 100;

/// The products that one thread of [`dot()`] sums.
const SHARE: usize = 64;

#[kernel]
fn multiply(row: usize, starts: &[u32], columns: &[u32], values: &[f64], x: &[f64], y: &mut [f64]) {
    let mut sum = 0.0;
    for entry in starts[row] as usize..starts[row + 1] as usize {
        sum += values[entry] * x[columns[entry] as usize];
    }
    y[row] = sum;
}

#[kernel]
fn dot(id: usize, a: &[f64], b: &[f64], sums: &mut [f64]) {
    let mut sum = 0.0;
    for index in id * SHARE..(id + 1) * SHARE {
        sum += a[index] * b[index];
    }
    sums[id] = sum;
}

#[kernel]
fn advance(id: usize, step: f64, direction: &[f64], change: &[f64], x: &mut [f64], residual: &mut [f64]) {
    x[id] += step * direction[id];
    residual[id] -= step * change[id];
}

#[kernel]
fn turn(id: usize, share: f64, residual: &[f64], direction: &mut [f64]) {
    direction[id] = residual[id] + share * direction[id];
}

struct System {
    starts: Vec<u32>,
    columns: Vec<u32>,
    values: Vec<f64>,
    right_side: Vec<f64>,
}

impl System {
    /// Each node is joined to some of the 24 around it.
    fn new() -> Self {
        let (mut dice, mut neighbours) = (Dice::new(1), vec![Vec::new(); ROWS]);
        let steps = [1, 2]
            .into_iter()
            .chain((1..=2).flat_map(|rows| rows * SIDE - 2..=rows * SIDE + 2));
        for node in 0..ROWS {
            for other in steps.clone().map(|step| node + step) {
                if other < ROWS && dice.below(3) == 0 {
                    neighbours[node].push(other as u32);
                    neighbours[other].push(node as u32);
                }
            }
        }
        let (mut starts, mut columns, mut values) = (vec![0], Vec::new(), Vec::new());
        for (node, others) in (0..).zip(neighbours) {
            values.push(others.len() as f64 + 0.01);
            values.extend(others.iter().map(|_| -1.0));
            columns.push(node);
            columns.extend(others);
            starts.push(columns.len() as u32);
        }
        Self {
            starts,
            columns,
            values,
            right_side: (0..ROWS).map(|_| dice.between(-1.0, 1.0).into()).collect(),
        }
    }

    fn solve_on(&self, device: &Device) -> Result<Vec<f64>> {
        let (starts, columns) = (device.buffer(&self.starts)?, device.buffer(&self.columns)?);
        let (values, sums) = (
            device.buffer(&self.values)?,
            device.buffer_zeroed::<f64>(ROWS / SHARE)?,
        );
        let (x, change) = (device.buffer_zeroed(ROWS)?, device.buffer_zeroed(ROWS)?);
        let (residual, direction) = (device.buffer(&self.right_side)?, device.buffer(&self.right_side)?);
        let product = |a: &Buffer<f64>, b: &Buffer<f64>| -> Result<f64> {
            dot::launch(device, sums.len(), a, b, &sums)?;
            Ok(sums.to_vec()?.iter().sum())
        };
        let mut squared = product(&residual, &residual)?;
        for _ in 0..ITERATIONS {
            multiply::launch(device, ROWS, &starts, &columns, &values, &direction, &change)?;
            let step = squared / product(&direction, &change)?;
            advance::launch(device, ROWS, step, &direction, &change, &x, &residual)?;
            let before = std::mem::replace(&mut squared, product(&residual, &residual)?);
            turn::launch(device, ROWS, squared / before, &residual, &direction)?;
        }
        Ok(x.to_vec()?)
    }

    fn solve(&self) -> Vec<f64> {
        let (mut x, mut change, mut sums) = (vec![0.0; ROWS], vec![0.0; ROWS], vec![0.0; ROWS / SHARE]);
        let (mut residual, mut direction) = (self.right_side.clone(), self.right_side.clone());
        let mut product = |a: &[f64], b: &[f64]| -> f64 {
            (0..sums.len()).for_each(|id| dot(id, a, b, &mut sums));
            sums.iter().sum()
        };
        let mut squared = product(&residual, &residual);
        for _ in 0..ITERATIONS {
            for row in 0..ROWS {
                multiply(
                    row,
                    &self.starts,
                    &self.columns,
                    &self.values,
                    &direction,
                    &mut change,
                );
            }
            let step = squared / product(&direction, &change);
            (0..ROWS).for_each(|id| advance(id, step, &direction, &change, &mut x, &mut residual));
            let before = std::mem::replace(&mut squared, product(&residual, &residual));
            (0..ROWS).for_each(|id| turn(id, squared / before, &residual, &mut direction));
        }
        x
    }
}

pub fn program() -> Program {
    let system = System::new();
    Box::new(move |device| {
        let x = match device {
            Some(device) => system.solve_on(device)?,
            None => system.solve(),
        };
        Ok(x.into_iter().map(|x| x as f32).collect())
    })
}

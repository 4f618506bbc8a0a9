//! `SubgroupMatrix` in Rust kernels. `metal/matrices.rs` has the layouts and the rounding, which are shared.

use warpweft::half::{bf16, f16};
use warpweft::math::{MatrixElement, SubgroupMatrix};
use warpweft::prelude::*;
use warpweft::{MathMode, Result};

use crate::harness::{assert_fails, each_device};

/// `sums = left * rightᵀ + 2 I`, of 16×16 matrices. Each of the two subgroups makes eight rows.
#[kernel(group_size = 64)]
fn product<T: MatrixElement>(id: usize, left: &[f32], right: &[f32], sums: &mut [f32]) {
    let mut tile = shared::<[T; 256]>();
    for index in (id..256).step_by(64) {
        tile[index] = T::nearest(right[index]);
    }
    barrier();
    let top = id / 32 * 8;
    for first in [0, 8] {
        let mut sum = SubgroupMatrix::diagonal(if first == top { 2.0 } else { 0.0 });
        for k in [0, 8] {
            let a = SubgroupMatrix::load(&left[top * 16 + k..], 16).map(|element| T::nearest(element));
            sum = a.mul_add(SubgroupMatrix::load_transposed(&tile[first * 16 + k..], 16), sum);
        }
        sum.store(&mut sums[top * 16 + first..], 16);
    }
}

#[kernel(group_size = 32)]
fn transposed_square(_id: usize, source: &[f32], target: &mut [f32]) {
    let matrix = SubgroupMatrix::load(source, 8);
    (matrix * matrix).store_transposed(target, 8);
}

fn small_integers(count: usize, period: usize) -> Vec<f32> {
    (0..count)
        .map(|index| (index * index / 3 % period) as f32 - 2.0)
        .collect()
}

fn check_product<T: MatrixElement>(device: &Device) -> Result<()> {
    let (left, right) = (small_integers(256, 5), small_integers(256, 7));
    let element = |index: usize| {
        let dot: f32 = (0..16)
            .map(|k| left[index / 16 * 16 + k] * right[index % 16 * 16 + k])
            .sum();
        dot + if index / 16 == index % 16 { 2.0 } else { 0.0 }
    };
    let sums = device.buffer_zeroed(256)?;
    product::launch::<T>(device, 64, &device.buffer(&left)?, &device.buffer(&right)?, &sums)?;
    assert_eq!(sums.to_vec()?, (0..256).map(element).collect::<Vec<_>>());
    Ok(())
}

#[test]
fn products_of_each_type() {
    each_device(|device| {
        check_product::<f16>(device)?;
        let fast = device.with_math(MathMode::Fast);
        check_product::<f16>(&fast)?;
        check_product::<bf16>(&fast)?;
        check_product::<f32>(&fast)
    });
}

#[test]
fn a_block_past_the_end_of_its_slice_panics() {
    each_device(|device| {
        let (source, target) = (device.buffer_zeroed(63)?, device.buffer_zeroed(64)?);
        let launch = transposed_square::launch(device, 32, &source, &target);
        assert_fails(launch.and_then(|()| device.wait()), &["index out of bounds"]);
        Ok(())
    });
}

#[test]
fn a_product_has_derivatives() {
    let (matrix, weights) = (small_integers(64, 5), small_integers(64, 7));
    // The loss is the sum of weights[j][i] * matrix[i][k] * matrix[k][j].
    let slope = |index: usize| -> f32 {
        let (row, column) = (index / 8, index % 8);
        let term = |other: usize| {
            weights[other * 8 + row] * matrix[column * 8 + other]
                + weights[column * 8 + other] * matrix[other * 8 + row]
        };
        (0..8).map(term).sum()
    };
    each_device(|device| {
        let (source, target) = (device.buffer(&matrix)?, device.buffer_zeroed(64)?);
        let tape = device
            .tape()
            .track(&source)
            .record(|| transposed_square::launch(device, 32, &source, &target))?;
        let seed = device.buffer(&weights)?;
        let found = tape
            .backward(|seeds| seeds.of(&target)?.copy_from(&seed))?
            .of(&source)?
            .to_vec()?;
        assert_eq!(found, (0..64).map(slope).collect::<Vec<_>>());
        Ok(())
    });
}

//! `simdgroup_matrix`. With fast math on `cuda`, these run on the tensor cores.

use warpweft::{DeviceKind, Grid, MathMode};

use super::run_checks_with;
use crate::harness::{assert_fails, each_device, kernel_of};

const PRODUCT: &str = "
    #include <metal_stdlib>
    using namespace metal;

    kernel void product(device const float *factors, device float *sums, constant uint &lanes,
                        uint3 place [[thread_position_in_threadgroup]], uint3 size [[threads_per_threadgroup]],
                        uint lane [[thread_index_in_simdgroup]]) {
        simdgroup_float8x8 a, b, c;
        simdgroup_load(a, factors);
        simdgroup_load(b, factors + 64);
        simdgroup_load(c, factors + 128);
        if (lane < lanes) simdgroup_multiply_accumulate(c, a, b, c);
        simdgroup_store(c, sums);
        sums[64 + lane] = (place.z * size.y + place.y) * size.x + place.x;
    }";

/// Fast math gives `cuda` code of its own, and the other devices the same as precise math does.
#[test]
fn products_in_every_type_and_layout() {
    run_checks_with(
        "matrices.metal",
        include_str!("matrices.metal"),
        64,
        MathMode::Fast,
    );
}

#[test]
fn a_product_is_a_chain_of_multiply_adds_in_groups_of_any_shape() {
    let factors: Vec<f32> = (1..=192).map(|index| (index as f32 * 1.7).sin() * 3.0).collect();
    let chain = |index: usize| {
        let terms = (0..8).map(|k| (factors[index / 8 * 8 + k], factors[64 + k * 8 + index % 8]));
        terms.fold(factors[128 + index], |sum, (a, b)| a.mul_add(b, sum))
    };
    let expected: Vec<f32> = (0..64)
        .map(chain)
        .chain((0..32).map(|lane| lane as f32))
        .collect();
    each_device(|device| {
        for (math, shape) in [(MathMode::Precise, [8, 4, 1]), (MathMode::Fast, [4, 2, 4])] {
            let (kernel, sums) = (
                kernel_of("product.metal", PRODUCT)?,
                device.buffer_zeroed::<f32>(96)?,
            );
            kernel
                .set_slice("factors", &factors)?
                .set_buffer("sums", &sums)?
                .set("lanes", 32u32)?;
            kernel.dispatch(&device.with_math(math), Grid::groups(1).group_size(shape))?;
            let fuses = matches!(
                device.info().kind,
                DeviceKind::Checked | DeviceKind::Cpu | DeviceKind::Cuda
            );
            let tolerance = if fuses && math == MathMode::Precise {
                0.0
            } else {
                1e-4
            };
            for (found, expected) in sums.to_vec()?.into_iter().zip(&expected) {
                assert!(
                    (found - expected).abs() <= tolerance,
                    "{math:?}: {found} is not {expected}"
                );
            }
        }
        Ok(())
    });
}

#[test]
fn an_infinite_factor_gives_infinite_sums() {
    // The first row of the left factor has one, and so has the last column of the right.
    let mut factors = [1.0f32; 192];
    (factors[2], factors[64 + 5 * 8 + 7]) = (f32::INFINITY, f32::INFINITY);
    let expected: Vec<f32> = (0..64)
        .map(|index| {
            if index < 8 || index % 8 == 7 {
                f32::INFINITY
            } else {
                9.0
            }
        })
        .collect();
    each_device(|device| {
        let (kernel, sums) = (
            kernel_of("product.metal", PRODUCT)?,
            device.buffer_zeroed::<f32>(96)?,
        );
        kernel
            .set_slice("factors", &factors)?
            .set_buffer("sums", &sums)?
            .set("lanes", 32u32)?;
        kernel.dispatch(&device.with_math(MathMode::Fast), Grid::groups(1).group_size(32))?;
        assert_eq!(sums.to_vec()?[..64], expected);
        Ok(())
    });
}

#[test]
fn a_product_that_some_lanes_skip_is_found_and_ends() {
    each_device(|device| {
        let (kernel, sums) = (
            kernel_of("product.metal", PRODUCT)?,
            device.buffer_zeroed::<f32>(96)?,
        );
        kernel
            .set_slice("factors", &[1.0f32; 192])?
            .set_buffer("sums", &sums)?
            .set("lanes", 20u32)?;
        let launch = kernel.dispatch(&device.with_math(MathMode::Fast), Grid::groups(1).group_size(32));
        match launch.and_then(|()| sums.to_vec()) {
            found if device.info().kind == DeviceKind::Checked => {
                assert_fails(found, &["only 20 of the 32 threads"])
            }
            sums => assert_eq!(sums?[63], 1.0),
        }
        Ok(())
    });
}

//! Random numbers, against Philox's published answers and the laws of their distributions.

use std::collections::HashSet;
use std::f64::consts::{PI, TAU};

use warpweft::prelude::*;
use warpweft::random::Rng;

use super::{is_exact, outputs};
use crate::harness::{assert_fails, each_device};

/// The known answers that come with Random123, as a key, a stream, a draw and its bits.
const ANSWERS: [(u64, u64, u64, [u32; 4]); 3] = [
    (0, 0, 0, [0x6627_e8d5, 0xe169_c58d, 0xbc57_ac4c, 0x9b00_dbd8]),
    (
        u64::MAX,
        u64::MAX,
        u64::MAX,
        [0x408f_276d, 0x41c8_3b0e, 0xa20b_c7c6, 0x6d54_51fd],
    ),
    (
        0x299f_31d0_a409_3822,
        0x0370_7344_1319_8a2e,
        0x85a3_08d3_243f_6a88,
        [0xd16c_fe09, 0x94fd_cceb, 0x5001_e420, 0x2412_6ea1],
    ),
];

#[test]
fn the_bits_are_those_of_philox() {
    each_device(|device| {
        let found = outputs(device, &ANSWERS, |answers, found| {
            kernel_closure!(|id: usize| {
                let (seed, stream, draw, _) = answers[id];
                let mut rng = Rng::new(seed, stream);
                rng.skip(draw);
                found[id] = rng.bits4().to_array();
            })
        })?;
        assert_eq!(found, ANSWERS.map(|answer| answer.3));
        Ok(())
    });
}

#[test]
fn every_seed_and_id_has_a_stream_of_its_own() {
    let ids = (0..64).map(|n| uvec3(n % 4, n / 4 % 4, n / 16));
    let pairs = ids
        .clone()
        .flat_map(|seed| ids.clone().map(move |id| Rng::new(seed, id)));
    let draws: HashSet<_> = pairs.flat_map(|mut rng| [rng.bits4(), rng.bits4()]).collect();
    assert_eq!(draws.len(), 2 * 64 * 64);
    assert_eq!(Rng::new(7, 3_usize), Rng::new(7_u64, uvec2(3, 0)));

    let (mut skipped, mut drawn) = (Rng::new(1, 2), Rng::new(1, 2));
    skipped.skip(1 << 32);
    drawn.skip((1 << 32) - 1);
    drawn.bits();
    assert_eq!(skipped, drawn);
}

const UP: Vec3 = vec3(0.36, -0.48, -0.8);

/// One draw of each distribution.
#[callable]
fn draws(id: u32) -> [Vec3; 9] {
    let mut rng = Rng::new(2024, id);
    [
        rng.uniform3(),
        vec3(
            rng.below(6) as f32,
            rng.chance(0.25) as u8 as f32,
            rng.uniform_in(-2.0..6.0),
        ),
        rng.normal3(),
        rng.on_circle().extend(rng.exponential()),
        rng.in_disc().extend(rng.normal()),
        rng.on_sphere(),
        rng.in_ball(),
        rng.on_hemisphere(UP),
        rng.cosine_hemisphere(UP),
    ]
}

#[test]
fn every_device_draws_what_the_host_does() {
    let ids = Vec::from_iter(0..300);
    each_device(|device| {
        let found = outputs(device, &ids, |ids, found| {
            kernel_closure!(|id: usize| found[id] = draws(ids[id]))
        })?;
        for (&id, found) in ids.iter().zip(found) {
            let tolerance = if is_exact(device) { 0.0 } else { 1e-5 };
            assert_eq!(found[..2], draws(id)[..2]);
            assert!(
                found
                    .iter()
                    .zip(draws(id))
                    .all(|(a, b)| a.abs_diff_eq(b, tolerance)),
                "{found:?}"
            );
        }
        Ok(())
    });
}

/// Kolmogorov and Smirnov's test that `values` are uniform in `0..1`, which chance fails once in 1,000 times.
#[track_caller]
fn assert_uniform(values: impl Iterator<Item = f32>) {
    let mut values: Vec<_> = values.collect();
    values.sort_by(f32::total_cmp);
    let count = values.len() as f32;
    let gaps = values
        .iter()
        .enumerate()
        .map(|(rank, value)| (value - rank as f32 / count).abs());
    let gap = gaps.fold(0.0, f32::max);
    assert!(
        gap < 1.95 / count.sqrt() && values[0] >= 0.0 && values[values.len() - 1] <= 1.0,
        "{gap}"
    );
}

#[test]
fn each_distribution_follows_its_law() {
    let all: Vec<_> = (0..20_000).map(draws).collect();
    let of = |which: usize| all.iter().map(move |draws| draws[which]);
    let turn = |v: Vec2| v.to_angle() / TAU as f32 + 0.5;
    let (tangent, bitangent) = UP.any_orthonormal_pair();

    (0..3).for_each(|axis| assert_uniform(of(0).map(|v| v[axis])));
    assert_uniform(of(1).zip(of(0)).map(|(v, jitter)| (v.x + jitter.x) / 6.0));
    assert!((of(1).map(|v| v.y).sum::<f32>() - 5000.0).abs() < 200.0);
    assert_uniform(of(1).map(|v| (v.z + 2.0) / 8.0));
    for pair in [Vec3::xy, Vec3::yz] {
        assert_uniform(of(2).map(|v| (-0.5 * pair(v).length_squared()).exp()));
        assert_uniform(of(2).map(|v| turn(pair(v))));
    }
    assert_uniform(of(3).map(|v| (-v.z).exp()));
    assert_uniform(of(4).map(|v| v.xy().length_squared()));
    assert_uniform(of(6).map(|v| v.length().powi(3)));
    (3..7).for_each(|which| assert_uniform(of(which).map(|v| turn(v.xy()))));
    (5..7).for_each(|which| assert_uniform(of(which).map(|v| 0.5 + 0.5 * v.normalize().dot(UP))));
    assert_uniform(of(7).map(|v| v.dot(UP)));
    assert_uniform(of(8).map(|v| v.dot(UP).powi(2)));
    (7..9).for_each(|which| assert_uniform(of(which).map(|v| turn(vec2(v.dot(tangent), v.dot(bitangent))))));
    assert!(
        of(5)
            .chain(of(7))
            .chain(of(8))
            .all(|v| (v.length() - 1.0).abs() < 1e-6)
    );
    assert_uniform((0..20_000).map(|id| Rng::new(1, id).uniform_f64() as f32));
}

#[test]
fn normal_numbers_are_the_box_muller_transform_of_the_bits() {
    for id in 0..20_000 {
        let bits = Rng::new(5, id).bits4().as_dvec4();
        let radius = (-2.0 * ((bits.x + 0.5) / 2_f64.powi(32)).ln()).sqrt();
        let expected = radius * warpweft::glam::DVec2::from_angle(bits.y * PI / 2_f64.powi(31));
        let found = Rng::new(5, id).normal2().as_dvec2();
        assert!(
            found.abs_diff_eq(expected, 1e-6 + 1e-7 / radius),
            "{found} is not {expected}"
        );
    }
}

#[test]
fn no_number_is_below_zero() {
    each_device(|device| {
        let outcome = outputs(device, &[0_u32], |counts, found| {
            kernel_closure!(|id: usize| found[id] = Rng::new(0, id).below(counts[id]))
        });
        assert_fails(outcome, &["no number is below 0"]);
        Ok(())
    });
}

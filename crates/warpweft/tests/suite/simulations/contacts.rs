//! A step of discrete elements: contacts from a neighbour grid, then a compaction and a sort by depth.

use warpweft::algorithms::{Map, Scratch, compact_by, sort_pairs};
use warpweft::math::Decompose;
use warpweft::prelude::*;
use warpweft::random::Rng;
use warpweft::spatial::{NeighbourGrid, NeighbourGridView, Position};

use super::each_device_with_f64;
use crate::harness::each_device;

const RADIUS: f32 = 0.1;

#[derive(Clone, Copy, Debug, PartialEq, GpuStruct)]
struct Grain {
    position: Vec3,
    radius: f32,
}

#[callable]
impl Position for Grain {
    fn position(&self) -> Vec3 {
        self.position
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, GpuStruct)]
struct Contacts {
    force: Vec3,
    count: usize,
    nearest: Option<f32>,
    three_nearest: [f32; 3],
    is_coincident: bool,
    first_few: usize,
    fabric: Vec3,
}

#[callable]
fn push(offset: Vec3, reach: f32) -> Option<Vec3> {
    let overlap = reach - offset.length();
    (overlap > 0.0).then_some(-offset.try_normalize()? * overlap.powf(1.5))
}

/// `others` gives the index of each other grain in reach, and the way to it.
#[callable]
fn contacts<I: Iterator<Item = (usize, Vec3)>>(
    own: Grain,
    grains: &[Grain],
    others: impl Fn() -> I,
) -> Contacts {
    let (mut three_nearest, mut fabric) = ([f32::INFINITY; 3], Mat3::ZERO);
    for (_, d) in others() {
        fabric += Mat3::from_cols(d * d.x, d * d.y, d * d.z);
        if d.length() < three_nearest[2] {
            three_nearest[2] = d.length();
            three_nearest.sort_by(f32::total_cmp);
        }
    }
    Contacts {
        force: others()
            .filter_map(|(j, d)| push(d, own.radius + grains[j].radius))
            .sum(),
        count: others().count(),
        nearest: others()
            .map(|(_, d)| d.length())
            .min_by(|a, b| a.partial_cmp(b).unwrap()),
        three_nearest,
        is_coincident: others().any(|(_, d)| d == Vec3::ZERO),
        first_few: others().take(4).enumerate().map(|(k, _)| k + 1).sum(),
        fabric: fabric.symmetric_eigen().values,
    }
}

#[kernel]
fn collide(id: usize, grains: &[Grain], grid: NeighbourGridView, out: &mut [Contacts]) {
    let own = grains[id];
    out[id] = contacts(own, grains, || {
        let others = grid
            .within(own.position, 2.0 * RADIUS)
            .filter(|other| other.index != id);
        others.map(|other| (other.index, other.offset))
    });
}

fn heap(count: usize) -> Vec<Grain> {
    let grain = |id: usize| {
        let mut rng = Rng::new(1, id);
        let position = match id {
            1 | 2 => Vec3::splat(0.25),
            5 => Vec3::NAN,
            6 => Vec3::NEG_INFINITY,
            7 | 8 => vec3(3e30, -1e9, 0.01 * id as f32),
            _ => 0.6 * rng.in_ball(),
        };
        let radius = rng.uniform_in(0.5 * RADIUS..RADIUS);
        Grain { position, radius }
    };
    (0..count).map(grain).collect()
}

#[test]
fn contacts_match_a_search_of_all_pairs() {
    each_device(|device| {
        for count in [0, 1, 3, 200] {
            let on_host = heap(count);
            let (grains, out) = (device.buffer(&on_host)?, device.buffer_zeroed(count)?);
            let grid = NeighbourGrid::new(&grains, 2.0 * RADIUS)?;
            collide::launch(device, count, &grains, &grid, &out)?;
            for (id, got) in out.to_vec()?.into_iter().enumerate() {
                let expected = contacts(on_host[id], &on_host, || {
                    let offsets = on_host.iter().map(|other| other.position - on_host[id].position);
                    offsets
                        .enumerate()
                        .filter(|&(j, d)| j != id && d.length() <= 2.0 * RADIUS)
                });
                let counts = |it: Contacts| (it.count, it.is_coincident, it.first_few, it.nearest.is_some());
                let sizes = |it: Contacts| {
                    let distances = Vec3::from(it.three_nearest).min(Vec3::ONE);
                    Mat3::from_cols(it.force, it.fabric, distances + it.nearest.unwrap_or(0.0))
                };
                assert!(
                    counts(got) == counts(expected) && sizes(got).abs_diff_eq(sizes(expected), 1e-5),
                    "grain {id} of {count}: {got:?} is not {expected:?}"
                );
            }
        }
        Ok(())
    });
}

#[test]
fn grains_are_culled_and_sorted_by_depth() {
    #[derive(Clone, Copy, GpuStruct)]
    struct Above(f32);

    #[callable]
    impl Map<Grain, bool> for Above {
        fn apply(self, grain: Grain) -> bool {
            grain.position.y > self.0
        }
    }

    each_device_with_f64(|device| {
        let scratch = &mut Scratch::new();
        for count in [0, 1, 700] {
            let (mut expected, floor) = (heap(count), -0.3);
            let grains = device.buffer(&expected)?;
            compact_by(&grains, Above(floor), &grains, scratch)?;
            expected.retain(|grain| grain.position.y > floor);
            assert_eq!(grains.read_appended()?, expected);

            let grains = grains.slice(..expected.len())?;
            let depths = device.buffer_zeroed::<f64>(grains.len())?;
            kernel_closure!(|i: usize| depths[i] = grains[i].position.z.into())
                .launch(device, grains.len())?;
            sort_pairs(&depths, &grains, scratch)?;
            expected.sort_by(|a, b| a.position.z.total_cmp(&b.position.z));
            assert_eq!(grains.to_vec()?, expected);
        }
        Ok(())
    });
}

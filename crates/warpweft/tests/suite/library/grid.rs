//! The neighbour grid, against `rstar`.

use rstar::RTree;
use rstar::primitives::GeomWithData;
use warpweft::Result;
use warpweft::prelude::*;
use warpweft::random::Rng;
use warpweft::spatial::{NeighbourGrid, NeighbourGridView, Position};

use super::{Tally, outputs};
use crate::harness::{assert_fails, each_device};

#[kernel]
fn find(id: usize, queries: &[Vec4], grid: NeighbourGridView, found: &mut [Tally]) {
    found[id] = Tally::default();
    for neighbour in grid.within(queries[id].xyz(), queries[id].w) {
        found[id].add_index(neighbour.index);
    }
}

/// Each query is a centre and a radius.
#[track_caller]
fn assert_finds(device: &Device, grid: &NeighbourGrid, points: &[Vec3], queries: &[Vec4]) -> Result<()> {
    let finite = points.iter().enumerate().filter(|(_, point)| point.is_finite());
    let tree = RTree::bulk_load(
        finite
            .map(|(index, point)| GeomWithData::new(point.to_array(), index))
            .collect(),
    );
    let found = device.buffer_zeroed(queries.len())?;
    find::launch(device, queries.len(), &device.buffer(queries)?, grid, &found)?;
    for (query, found) in queries.iter().zip(found.to_vec()?) {
        let near = tree.locate_within_distance(query.xyz().to_array(), query.w * query.w);
        let is_valid = query.w >= 0.0 && query.xyz().is_finite();
        assert_eq!(
            found,
            Tally::of(near.filter(|_| is_valid).map(|point| point.data)),
            "around {query}"
        );
    }
    Ok(())
}

fn cloud(count: u32, size: Vec3) -> Vec<Vec3> {
    (0..count)
        .map(|id| size * (Rng::new(count, id).uniform3() - 0.5))
        .collect()
}

#[test]
fn a_query_finds_each_point_in_reach_once() {
    // Whole coordinates lie on the faces of cells, and exactly a radius apart.
    let lattice = Vec::from_iter(cloud(300, Vec3::splat(7.0)).into_iter().map(Vec3::round));
    // The others have more cells than the table, so they wrap.
    let (line, sparse) = (cloud(400, vec3(3000.0, 1.0, 1.0)), cloud(100, Vec3::splat(40.0)));
    let strays = [vec3(-1e9, 3e7, 1e15), Vec3::NAN, vec3(0.0, f32::INFINITY, 0.0)];
    let with_strays = [&cloud(500, Vec3::splat(9.0))[..], &strays].concat();
    each_device(|device| {
        let mut grid = NeighbourGrid::new(&device.buffer_zeroed::<Vec3>(0)?, 1.0)?;
        assert_finds(device, &grid, &[], &[Vec4::W])?;
        for points in [&lattice, &line, &sparse, &with_strays] {
            grid.rebuild(&device.buffer(points)?)?;
            let radii = [1.0, 0.0, 0.3, 2.0, 7.5, 60.0, -1.0].into_iter().cycle();
            let mut queries =
                Vec::from_iter(points.iter().rev().zip(radii).map(|(p, r)| p.extend(r)).take(90));
            queries.extend([vec4(5e3, 0.0, -9.0, 1.0), vec4(0.0, 0.0, 0.0, f32::INFINITY)]);
            assert_finds(device, &grid, points, &queries)?;
        }
        Ok(())
    });
}

#[derive(Clone, Copy, Debug, PartialEq, GpuStruct)]
struct Boid {
    name: u32,
    place: Vec2,
}

#[callable]
impl Position for Boid {
    fn position(&self) -> Vec3 {
        self.place.extend(0.0)
    }
}

#[test]
fn your_own_points_are_sorted_and_a_closure_follows_the_grid() {
    let places = cloud(200, vec3(9.0, 9.0, 0.0)).into_iter().map(Vec3::xy);
    let boids = Vec::from_iter((0..).zip(places).map(|(name, place)| Boid { name, place }));
    each_device(|device| {
        let (buffer, found) = (device.buffer(&boids)?, device.buffer_zeroed(boids.len())?);
        let mut grid = NeighbourGrid::new(&buffer.slice(..3)?, 1.0)?;
        let flock = kernel_closure!(|id: usize| {
            let pull: Vec3 = grid.within(buffer[id].place, 1.0).map(|other| other.offset).sum();
            found[id] = (grid.in_order(id), pull.xy());
        });
        grid.rebuild(&buffer)?;
        flock.launch(device, boids.len())?;
        let order = Vec::from_iter(found.to_vec()?.into_iter().map(|(index, _)| boids[index]));
        assert_eq!(
            Tally::of(order.iter().map(|boid| boid.name as usize)),
            Tally::of(0..boids.len())
        );

        grid.sort_and_rebuild(&buffer)?;
        flock.launch(device, boids.len())?;
        assert_eq!(buffer.to_vec()?, order);
        for (place, (index, pull)) in found.to_vec()?.into_iter().enumerate() {
            let offsets = boids.iter().map(|other| other.place - order[place].place);
            let expected = offsets.filter(|offset| offset.length() <= 1.0).sum();
            assert!(index == place && pull.abs_diff_eq(expected, 1e-5));
        }
        Ok(())
    });
}

#[test]
fn a_gradient_reaches_both_ends_of_an_offset() {
    each_device(|device| {
        let points = device.buffer(&[Vec3::ZERO, vec3(0.5, 0.25, 0.0), 5.0 * Vec3::Z])?;
        let energy = device.buffer(&[0.0_f32])?;
        let tape = device.tape().track(&points).record(|| {
            let grid = NeighbourGrid::new(&points, 1.0)?;
            kernel_closure!(
                |_: usize| energy[0] = grid.within(points[0], 1.0).map(|n| n.distance_squared).sum()
            )
            .launch(device, 1)
        })?;
        let gradients = tape.backward(|seeds| seeds.of(&energy)?.fill(1.0))?;
        assert_eq!(
            gradients.of(&points)?.to_vec()?,
            [vec3(-1.0, -0.5, 0.0), vec3(1.0, 0.5, 0.0), Vec3::ZERO]
        );
        Ok(())
    });
}

#[test]
fn points_that_coincide_are_counted_and_a_bad_cell_size_is_refused() {
    each_device(|device| {
        let points = device.buffer_zeroed::<Vec3>(700)?;
        let grid = NeighbourGrid::new(&points, 1e-3)?;
        let counts = outputs(device, &[Vec3::ZERO, Vec3::X], |centres, counts| {
            kernel_closure!(|id: usize| counts[id] = grid.within(centres[id], 0.5).count())
        })?;
        assert_eq!(counts, [700, 0]);
        for size in [0.0, -1.0, f32::NAN, f32::INFINITY] {
            assert_fails(
                NeighbourGrid::new(&points, size),
                &["cell size", &size.to_string()],
            );
        }
        Ok(())
    });
}

#[test]
fn a_recorded_build_follows_the_points() {
    let (before, after) = (cloud(60, Vec3::splat(3.0)), cloud(60, vec3(20.0, 2.0, 1.0)));
    each_device(|device| {
        let points = device.buffer(&before)?;
        let mut grid = NeighbourGrid::new(&points, 1.0)?;
        let build = device.record(|| grid.rebuild(&points))?;
        points.write(&after)?;
        build.replay()?;
        assert_finds(
            device,
            &grid,
            &after,
            &Vec::from_iter(after.iter().map(|point| point.extend(1.0))),
        )
    });
}

//! Hierarchies of boxes and of triangles, against `rstar` and against sums in double precision.

use rstar::primitives::{GeomWithData, Rectangle};
use rstar::{AABB, PointDistance, RTree};
use warpweft::Result;
use warpweft::glam::{DMat2, DMat3, DVec3, dvec2};
use warpweft::prelude::*;
use warpweft::random::Rng;
use warpweft::spatial::{Aabb, Bounded, Bvh, BvhView, Mesh, MeshView, Ray, SurfacePoint};

use super::{Tally, outputs};
use crate::harness::{assert_fails, each_device};

#[derive(Clone, Copy, GpuStruct)]
struct Ball(Vec3, f32);

#[callable]
impl Bounded for Ball {
    fn bounds(&self) -> Aabb {
        Aabb::around(self.0, self.1)
    }
}

/// Some are large, some lie in one place, and the last is empty.
fn balls(count: u32, seed: u32) -> Vec<Ball> {
    let ball = |id: u32| match id % 50 {
        _ if id == 299 => Ball(Vec3::NAN, 1.0),
        7 => Ball(9.0 * Rng::new(seed, id).in_ball(), 4.0),
        10..15 => Ball(Vec3::ONE, 0.1),
        _ => Ball(9.0 * Rng::new(seed, id).in_ball(), 0.7),
    };
    (0..count).map(ball).collect()
}

fn rays(count: u32) -> Vec<Ray> {
    let mut rng = Rng::new(8, 8);
    let mut ray = |id: u32| match id % 8 {
        0 => Ray::new(6.0 * rng.in_ball(), -Vec3::AXES[id as usize % 3]),
        _ => Ray::new(9.0 * rng.in_ball(), rng.normal3()),
    };
    (0..count).map(&mut ray).collect()
}

#[derive(Clone, Copy, Debug, GpuStruct)]
struct Answers {
    overlaps: Tally,
    closest: Option<f32>,
    hit: Option<f32>,
    is_blocked: bool,
}

#[kernel]
fn ask(id: usize, rays: &[Ray], balls: &[Ball], bvh: BvhView, answers: &mut [Answers]) {
    let (ray, mut overlaps) = (rays[id], Tally::default());
    for index in bvh.overlapping(Aabb::around(ray.origin, 2.0)) {
        overlaps.add_index(index);
    }
    let distance = |index: usize| balls[index].bounds().distance_squared(ray.origin).sqrt();
    let entry = |index: usize| ray.enters(balls[index].bounds());
    answers[id] = Answers {
        overlaps,
        closest: bvh
            .closest(ray.origin, f32::INFINITY, distance)
            .map(|found| distance(found.index)),
        hit: bvh
            .cast_ray(ray, f32::INFINITY, entry)
            .map(|found| found.distance),
        is_blocked: bvh.blocks_ray(ray, 2.0, entry),
    };
}

fn is_close(found: Option<f32>, expected: Option<f32>) -> bool {
    found
        .zip(expected)
        .map_or(found == expected, |(a, b)| (a - b).abs() <= 1e-4 * (1.0 + b))
}

fn check_balls(device: &Device, bvh: &Bvh, balls: &[Ball]) -> Result<()> {
    let boxes = balls
        .iter()
        .map(Ball::bounds)
        .enumerate()
        .filter(|(_, bounds)| !bounds.is_empty());
    let rectangle = |bounds: Aabb| Rectangle::from_corners(bounds.min.to_array(), bounds.max.to_array());
    let tree = RTree::bulk_load(
        boxes
            .map(|(index, bounds)| GeomWithData::new(rectangle(bounds), index))
            .collect(),
    );
    let (rays, answers) = (rays(40), device.buffer_zeroed(40)?);
    ask::launch(
        device,
        40,
        &device.buffer(&rays)?,
        &device.buffer(balls)?,
        bvh,
        &answers,
    )?;
    for (ray, found) in rays.into_iter().zip(answers.to_vec()?) {
        let (origin, around) = (ray.origin.to_array(), Aabb::around(ray.origin, 2.0));
        let envelope = AABB::from_corners(around.min.to_array(), around.max.to_array());
        let overlaps = tree
            .locate_in_envelope_intersecting(envelope)
            .map(|found| found.data);
        let closest = tree
            .nearest_neighbor(origin)
            .map(|found| found.distance_2(&origin).sqrt());
        let hit = balls
            .iter()
            .filter_map(|ball| ray.enters(ball.bounds()))
            .reduce(f32::min);
        assert_eq!(found.overlaps, Tally::of(overlaps), "{ray:?}");
        assert!(
            is_close(found.closest, closest) && is_close(found.hit, hit),
            "{ray:?}: {found:?}"
        );
        assert_eq!(found.is_blocked, hit.is_some_and(|distance| distance <= 2.0));
    }
    Ok(())
}

#[test]
fn boxes_are_found_after_a_build_and_after_a_refit() {
    each_device(|device| {
        let mut bvh = Bvh::new(&device.buffer_zeroed::<Ball>(0)?)?;
        check_balls(device, &bvh, &[])?;
        for count in [1, 2, 300] {
            bvh.rebuild(&device.buffer(&balls(count, 1))?)?;
            check_balls(device, &bvh, &balls(count, 1))?;
            bvh.refit(&device.buffer(&balls(count, 2))?)?;
            check_balls(device, &bvh, &balls(count, 2))?;
        }
        assert_fails(bvh.refit(&device.buffer(&balls(5, 1))?), &["300", "5", "rebuild"]);
        Ok(())
    });
}

/// Solves for the distance and two weights.
fn hit_in_doubles(ray: Ray, [a, b, c]: [DVec3; 3]) -> Option<f64> {
    let solution =
        DMat3::from_cols(-ray.direction.as_dvec3(), b - a, c - a).inverse() * (ray.origin.as_dvec3() - a);
    (solution.cmpge(DVec3::ZERO).all() && solution.y + solution.z <= 1.0).then_some(solution.x)
}

/// By least squares in the plane, or else by `rstar`'s distance from the edges.
fn distance_in_doubles(point: DVec3, [a, b, c]: [DVec3; 3]) -> f64 {
    let (u, v) = (b - a, c - a);
    let products = |w: DVec3| dvec2(w.dot(u), w.dot(v));
    let weights = DMat2::from_cols(products(u), products(v)).inverse() * products(point - a);
    if weights.x >= 0.0 && weights.y >= 0.0 && weights.x + weights.y <= 1.0 {
        return point.distance(a + weights.x * u + weights.y * v);
    }
    let edges = [(a, b), (b, c), (c, a)]
        .map(|(from, to)| rstar::primitives::Line::new(from.to_array(), to.to_array()));
    edges
        .iter()
        .map(|edge| edge.distance_2(&point.to_array()).sqrt())
        .fold(f64::INFINITY, f64::min)
}

#[kernel]
fn probe(id: usize, rays: &[Ray], mesh: MeshView, found: &mut [([Option<SurfacePoint>; 2], bool, u32)]) {
    let ray = rays[id];
    let points = [mesh.cast_ray(ray, 8.0), mesh.closest_point(ray.origin, 1.5)];
    let overlaps = mesh.overlapping(Aabb::around(ray.origin, 1.0)).count();
    found[id] = (points, mesh.blocks_ray(ray, 8.0), overlaps as u32);
}

#[test]
fn triangles_are_hit_and_their_closest_points_found() {
    let soup = |seed: u32| {
        let corner = |id: u32| 7.0 * Rng::new(seed, id / 3).in_ball() + Rng::new(seed + 9, id).normal3();
        let mut vertices = Vec::from_iter((0..600).map(corner));
        // A triangle that is a point, one that is a line, and one that is left out.
        (vertices[1], vertices[2], vertices[5]) = (vertices[0], vertices[0], vertices[3]);
        vertices[7].y = f32::NAN;
        vertices
    };
    let indices = Vec::from_iter((0..200).map(|id| 3 * id + uvec3(0, 1, 2)));
    let mut rays = rays(80);
    rays.extend([
        Ray::new(soup(2)[0], Vec3::ZERO),
        Ray::new(soup(2)[4] + 0.01, Vec3::NAN),
    ]);
    each_device(|device| {
        let mut mesh = Mesh::new(&device.buffer(&soup(1))?, &device.buffer(&indices)?)?;
        for vertices in [soup(1), soup(2)] {
            let found = device.buffer_zeroed(rays.len())?;
            probe::launch(device, rays.len(), &device.buffer(&rays)?, &mesh, &found)?;
            let finite = vertices
                .chunks(3)
                .filter(|corners| corners.iter().all(|corner| corner.is_finite()));
            let triangles = finite.map(|corners| [0, 1, 2].map(|corner| corners[corner].as_dvec3()));
            for (&ray, ([hit, closest], is_blocked, overlaps)) in rays.iter().zip(found.to_vec()?) {
                let origin = ray.origin.as_dvec3();
                let least = |distances: &mut dyn Iterator<Item = f64>, limit: f32| {
                    distances
                        .map(|distance| distance as f32)
                        .filter(|&distance| distance <= limit)
                        .reduce(f32::min)
                };
                let first = least(
                    &mut triangles
                        .clone()
                        .filter_map(|corners| hit_in_doubles(ray, corners)),
                    8.0,
                );
                let nearest = least(
                    &mut triangles
                        .clone()
                        .map(|corners| distance_in_doubles(origin, corners)),
                    1.5,
                );
                assert!(
                    is_close(hit.map(|hit| hit.distance), first),
                    "{ray:?}: {hit:?}, not {first:?}"
                );
                assert!(
                    is_close(closest.map(|point| point.distance), nearest),
                    "{ray:?}: {closest:?}"
                );
                assert!(hit.is_none_or(|hit| hit.position.abs_diff_eq(ray.at(hit.distance), 1e-3)));
                assert_eq!(is_blocked, first.is_some());
                for point in hit.into_iter().chain(closest) {
                    let [a, b, c] = [0, 1, 2].map(|corner| vertices[3 * point.triangle + corner]);
                    assert!(
                        point
                            .position
                            .abs_diff_eq(Mat3::from_cols(a, b, c) * point.weights, 1e-4)
                    );
                    assert!(
                        point
                            .normal
                            .abs_diff_eq((b - a).cross(c - a).normalize_or_zero(), 1e-4)
                    );
                }
                let is_near = |[a, b, c]: &[DVec3; 3]| {
                    (a.min(*b).min(*c) - origin)
                        .max(origin - a.max(*b).max(*c))
                        .max_element()
                        <= 1.0
                };
                assert_eq!(overlaps as usize, triangles.clone().filter(is_near).count());
            }
            mesh.refit(&device.buffer(&soup(2))?)?;
        }
        Ok(())
    });
}

/// A cube from -1 to 1, whose faces are grids.
fn cube(cells: u32) -> (Vec<Vec3>, Vec<UVec3>) {
    let (mut vertices, mut indices) = (Vec::new(), Vec::new());
    for (face, cell) in (0..6).flat_map(|face| (0..cells * cells).map(move |cell| (face, cell))) {
        let first = vertices.len() as u32;
        for corner in [UVec2::ZERO, UVec2::X, UVec2::ONE, UVec2::Y] {
            let place = 2.0 * (uvec2(cell % cells, cell / cells) + corner).as_vec2() / cells as f32 - 1.0;
            let point = place.extend(if face < 3 { 1.0 } else { -1.0 });
            vertices.push([point, point.yzx(), point.zxy()][face % 3]);
        }
        indices.extend([first + uvec3(0, 1, 2), first + uvec3(0, 2, 3)]);
    }
    (vertices, indices)
}

#[test]
fn no_ray_slips_through_an_edge_or_a_corner() {
    let (upright, indices) = cube(3);
    each_device(|device| {
        for turn in [Mat3::IDENTITY, Mat3::from_axis_angle(vec3(0.36, 0.48, 0.8), 0.7)] {
            let vertices = Vec::from_iter(upright.iter().map(|&vertex| turn * vertex));
            let mesh = Mesh::new(&device.buffer(&vertices)?, &device.buffer(&indices)?)?;
            let mut rays = Vec::new();
            for (id, pair) in vertices.windows(2).enumerate() {
                let (inside, on_edge) = (0.9 * Rng::new(1, id).in_ball(), pair[0].lerp(pair[1], 0.37));
                rays.extend([pair[0], on_edge].map(|target| Ray::new(inside, target - inside)));
                // Upright, these run within the faces of boxes.
                let point = upright[id].clamp(Vec3::splat(-0.5), Vec3::splat(0.5));
                rays.push(Ray::new(turn * point, turn.col(id % 3)));
            }
            let found = outputs(device, &rays, |rays, found| {
                kernel_closure!(|id: usize| {
                    let ray = rays[id];
                    let outside = 2.0 * ray.origin.normalize();
                    found[id] = [
                        mesh.blocks_ray(ray, 99.0),
                        mesh.contains(ray.origin),
                        !mesh.contains(outside),
                    ];
                })
            })?;
            assert_eq!(found.iter().position(|found| *found != [true; 3]), None);
        }
        Ok(())
    });
}

#[test]
fn distances_have_gradients() {
    each_device(|device| {
        let vertices = device.buffer(&[Vec3::ZERO, 4.0 * Vec3::X, 4.0 * Vec3::Y, Vec3::splat(-9.0)])?;
        let indices = device.buffer(&[uvec3(0, 1, 3), uvec3(0, 1, 2)])?;
        let (points, total) = (device.buffer(&[vec3(1.0, 2.0, 3.0)])?, device.buffer(&[0.0_f32])?);
        let tape = device.tape().track(&vertices).track(&points).record(|| {
            let mesh = Mesh::new(&vertices, &indices)?;
            let measure = kernel_closure!(|id: usize| {
                let hit = mesh.cast_ray(Ray::new(points[id], Vec3::NEG_Z), 9.0).unwrap();
                total[id] = hit.distance + 3.0 * mesh.closest_point(points[id], 9.0).unwrap().distance;
            });
            measure.launch(device, 1)
        })?;
        let gradients = tape.backward(|seeds| seeds.of(&total)?.fill(1.0))?;
        assert!(gradients.of(&points)?.to_vec()?[0].abs_diff_eq(4.0 * Vec3::Z, 1e-5));
        for (gradient, share) in gradients
            .of(&vertices)?
            .to_vec()?
            .into_iter()
            .zip([1.0, 1.0, 2.0, 0.0])
        {
            assert!(gradient.abs_diff_eq(share * Vec3::NEG_Z, 1e-5), "{gradient}");
        }
        Ok(())
    });
}

#[test]
fn a_vertex_that_does_not_exist_is_an_error() {
    each_device(|device| {
        let mesh = Mesh::new(&device.buffer(&Vec3::AXES)?, &device.buffer(&[uvec3(1, 2, 3)])?);
        assert_fails(
            mesh.and_then(|_| device.wait()),
            &["triangle 0", "vertex 3", "does not exist"],
        );
        Ok(())
    });
}

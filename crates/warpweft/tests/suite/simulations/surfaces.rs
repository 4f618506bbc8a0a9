//! Distance fields and occlusion on a mesh that has degenerate triangles.

use warpweft::prelude::*;
use warpweft::random::Rng;
use warpweft::spatial::{Mesh, MeshView, Ray, Triangle};

use crate::harness::each_device;

/// A cube from `-size` to `size`, and then a point, a line and a triangle that is not finite.
fn cube(size: f32) -> (Vec<Vec3>, Vec<UVec3>) {
    let corner = |i: u32| size * (2.0 * uvec3(i & 1, i >> 1 & 1, i >> 2).as_vec3() - 1.0);
    let faces = [
        [0, 2, 3, 1],
        [4, 5, 7, 6],
        [0, 1, 5, 4],
        [2, 6, 7, 3],
        [0, 4, 6, 2],
        [1, 3, 7, 5],
    ];
    let triangles = faces
        .into_iter()
        .flat_map(|[a, b, c, d]| [uvec3(a, b, c), uvec3(a, c, d)]);
    (
        (0..8).map(corner).chain([Vec3::NAN]).collect(),
        triangles
            .chain([uvec3(3, 3, 3), uvec3(0, 1, 1), uvec3(0, 7, 8)])
            .collect(),
    )
}

#[kernel]
fn signed_distance(id: usize, mesh: &MeshView, points: &[Vec3], out: &mut [Option<f32>]) {
    let sign = if mesh.contains(points[id]) { -1.0 } else { 1.0 };
    out[id] = mesh
        .closest_point(points[id], f32::INFINITY)
        .map(|closest| sign * closest.distance);
}

#[test]
fn the_distance_field_of_a_cube_is_right_in_any_unit() {
    each_device(|device| {
        for size in [1.0, 1e-12, 1e12] {
            let (vertices, triangles) = cube(size);
            let mut points: Vec<_> = (0..100).map(|id| size * Rng::new(2, id).normal3()).collect();
            points.extend([Vec3::ZERO, Vec3::NAN]);
            let (on_device, out) = (device.buffer(&points)?, device.buffer_zeroed(points.len())?);
            let mut mesh = Mesh::new(&device.buffer(&vertices)?, &device.buffer(&triangles)?)?;
            signed_distance::launch(device, points.len(), &mesh, &on_device, &out)?;
            for (point, got) in points.iter().zip(out.to_vec()?) {
                let beyond = point.abs() - size;
                let expected = beyond.max(Vec3::ZERO).length() + beyond.max_element().min(0.0);
                let is_right = got.map_or(point.is_nan(), |got| (got - expected).abs() < 1e-5 * size);
                assert!(is_right, "at {point}, {got:?} is not {expected}");
            }
            mesh.rebuild(&device.buffer::<Vec3>(&[])?, &device.buffer(&[])?)?;
            signed_distance::launch(device, points.len(), &mesh, &on_device, &out)?;
            assert!(out.to_vec()?.iter().all(Option::is_none));
        }
        Ok(())
    });
}

#[test]
fn a_point_whose_ray_meets_an_edge_or_a_corner_is_on_the_right_side() {
    // The direction in which `contains` looks.
    let askew = vec3(0.531_267, 0.677_213, 0.509_078);
    let (vertices, triangles) = cube(1.0);
    let point = |id: usize| {
        let (mut rng, corners) = (Rng::new(3, id), triangles[id % 12]);
        let [from, to] = [0, 1].map(|k| vertices[corners[(id / 12 + k) % 3] as usize]);
        let share = if id.is_multiple_of(5) { 0.0 } else { rng.uniform() };
        from.lerp(to, share) - rng.uniform_in(0.1..4.0) * askew
    };
    let is_clear = |point: &Vec3| (point.abs().max_element() - 1.0).abs() > 1e-3;
    let points: Vec<_> = (0..1500).map(point).filter(is_clear).collect();
    let is_inside = |point: &Vec3| point.abs().max_element() < 1.0;
    let hits = |point: Vec3| {
        let corners = triangles[..12]
            .iter()
            .map(|it| it.to_array().map(|at| vertices[at as usize]));
        corners
            .filter_map(|[a, b, c]| Triangle { a, b, c }.hit_by(Ray::new(point, askew)))
            .count()
    };
    assert!(points.iter().any(|point| is_inside(point) && hits(*point) == 2));

    each_device(|device| {
        let mesh = Mesh::new(&device.buffer(&vertices)?, &device.buffer(&triangles)?)?;
        let (on_device, out) = (
            device.buffer(&points)?,
            device.buffer_zeroed::<bool>(points.len())?,
        );
        kernel_closure!(|i: usize| out[i] = mesh.contains(on_device[i])).launch(device, points.len())?;
        let wrong: Vec<_> = points
            .iter()
            .zip(out.to_vec()?)
            .filter(|(point, got)| is_inside(point) != *got)
            .collect();
        assert!(wrong.is_empty(), "{wrong:?}");
        Ok(())
    });
}

#[test]
fn a_closed_room_is_wholly_occluded() {
    #[kernel]
    fn occlusion(id: usize, mesh: MeshView, side: f32, out: &mut [f32]) {
        let (triangle, mut rng) = (mesh.triangle(id), Rng::new(0, id));
        let normal = side * triangle.normal();
        let origin = (triangle.a + triangle.b + triangle.c) / 3.0 + 1e-4 * normal;
        let rays = (0..16).map(|_| Ray::new(origin, rng.cosine_hemisphere(normal)));
        out[id] = rays.filter(|&ray| mesh.blocks_ray(ray, f32::INFINITY)).count() as f32 / 16.0;
    }

    each_device(|device| {
        let (vertices, triangles) = cube(1.0);
        let mesh = Mesh::new(&device.buffer(&vertices)?, &device.buffer(&triangles)?)?;
        let out = device.buffer_zeroed(12)?;
        for (side, expected) in [(1.0, 0.0), (-1.0, 1.0)] {
            occlusion::launch(device, 12, &mesh, side, &out)?;
            assert_eq!(out.to_vec()?, [expected; 12]);
        }
        Ok(())
    });
}

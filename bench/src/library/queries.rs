//! Rays, closest points and neighbours on one core, beside Warp's CPU device.

use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};
use cpu_time::ProcessTime;
use warpweft::GpuData;
use warpweft::prelude::*;
use warpweft::random::Rng;
use warpweft::spatial::{MeshView, NeighbourGrid, NeighbourGridView, Ray};
use warpweft_gallery::knot::{Knot, camera_ray};

use super::{Options, check_agreement, numbers};
use crate::report::{Report, Row, Table};

/// As in the peer.
const ROUNDS: usize = 5;
const PICTURE: UVec2 = uvec2(512, 512);
/// A cube of this side holds the points, eight to a cell.
const CELLS: u32 = 32;

#[kernel]
fn cast(id: usize, rays: &[Ray], mesh: MeshView, distances: &mut [f32]) {
    distances[id] = mesh.cast_ray(rays[id], 1e3).map_or(0.0, |hit| hit.distance);
}

#[kernel]
fn approach(id: usize, rays: &[Ray], mesh: MeshView, distances: &mut [f32]) {
    distances[id] = mesh
        .closest_point(rays[id].at(0.05), 1e3)
        .map_or(0.0, |point| point.distance);
}

#[kernel]
fn weigh(id: usize, points: &[Vec3], grid: NeighbourGridView, densities: &mut [f32]) {
    let own = grid.in_order(id);
    densities[own] = grid
        .within(points[own], 1.0)
        .map(|other| (1.0 - other.distance_squared).powi(3))
        .sum();
}

/// For each pixel, a ray that leaves the knot as light would.
#[kernel]
fn scatter(id: usize, mesh: MeshView, triangles: u32, rays: &mut [Ray]) {
    let mut rng = Rng::new(0, id);
    let triangle = mesh.triangle(2 + rng.below(triangles - 2) as usize);
    let origin = triangle.at(Vec3::splat(1.0 / 3.0)) + 1e-3 * triangle.normal();
    rays[id] = Ray::new(origin, rng.cosine_hemisphere(triangle.normal()));
}

fn save<T: GpuData>(folder: &Path, name: &str, buffer: &Buffer<T>) -> Result<()> {
    Ok(std::fs::write(folder.join(name), buffer.cast::<u8>()?.to_vec()?)?)
}

pub fn measure(device: &Device, options: &Options, report: &mut Report) -> Result<()> {
    let Knot {
        vertices,
        indices,
        mut mesh,
        ..
    } = Knot::new(device, uvec2(64, 2048))?;
    let count = PICTURE.element_product();
    let pixel = |id: u32| uvec2(id % PICTURE.x, id / PICTURE.x).as_vec2() + 0.5;
    let camera = device.buffer(&Vec::from_iter(
        (0..count).map(|id| camera_ray(pixel(id), PICTURE)),
    ))?;
    let scattered = device.buffer_zeroed(camera.len())?;
    scatter::launch(device, count, &mesh, indices.len() as u32, &scattered)?;
    let point = |id: u32| CELLS as f32 * Rng::new(1, id).uniform3();
    let points = device.buffer(&Vec::from_iter((0..count).map(point)))?;

    let folder = tempfile::tempdir()?;
    save(folder.path(), "vertices", &vertices)?;
    save(folder.path(), "indices", &indices)?;
    save(folder.path(), "camera", &camera)?;
    save(folder.path(), "scattered", &scattered)?;
    save(folder.path(), "points", &points)?;
    let mut python = Command::new("python3");
    // Warp reads its kernels' source from their file.
    std::fs::write(
        folder.path().join("queries.py"),
        include_str!("../../peers/warp/queries.py"),
    )?;
    let peer = numbers(
        python
            .current_dir(&folder)
            .arg("queries.py")
            .output()
            .context("cannot run python3")?,
    )?;

    let (results, mut table) = (
        device.buffer_zeroed::<f32>(camera.len())?,
        Table::new("2¹⁸ queries"),
    );
    let mut theirs = peer.chunks(2);
    let mut add = |name: &str, work: &mut dyn FnMut() -> warpweft::Result<()>| -> Result<()> {
        device.finish_trials(&mut *work)?;
        let mut least = f64::INFINITY;
        for _ in 0..ROUNDS {
            let start = ProcessTime::now();
            work().and_then(|()| device.wait())?;
            least = least.min(start.elapsed().as_secs_f64() * 1e3);
        }
        options.show_profile(device, work)?;
        let theirs = theirs.next().context("the peer printed too little")?;
        check_agreement(
            name,
            results.to_vec()?.into_iter().map(f64::from).sum(),
            theirs[1],
        )?;
        let mut row = Row::new(name);
        row.set("ms", least);
        row.set("× Warp", theirs[0] / least);
        table.rows.push(row);
        Ok(())
    };
    add("rays from a camera", &mut || {
        cast::launch(device, count, &camera, &mesh, &results)
    })?;
    add("scattered rays", &mut || {
        cast::launch(device, count, &scattered, &mesh, &results)
    })?;
    add("closest points", &mut || {
        approach::launch(device, count, &scattered, &mesh, &results)
    })?;
    add("building the mesh", &mut || mesh.rebuild(&vertices, &indices))?;
    let mut grid = NeighbourGrid::new(&points, 1.0)?;
    add("a grid's build and query", &mut || {
        grid.rebuild(&points)?;
        weigh::launch(device, count, &points, &grid, &results)
    })?;
    report.add(table);
    Ok(())
}

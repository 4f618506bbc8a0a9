//! Kernels as tools and simulations in Rust write them, and their launches.

#[path = "../../../kernels/edit_distance.rs"]
mod edit_distance;
#[path = "../../../kernels/mesh_scatter.rs"]
mod mesh_scatter;
#[path = "../../../kernels/rasterise.rs"]
mod rasterise;
#[path = "../../../kernels/rigid_bodies.rs"]
mod rigid_bodies;

use anyhow::Result;
use warpweft::Device;
use warpweft::glam::{Vec3, Vec4};

use super::ragged::Ragged;
use super::{SIGNED, Scale, words};
use crate::suite::Bound::{self, Buffer};
use crate::suite::Class::{Cooperative, Divergent, Streaming};
use crate::suite::Number::{Float, Integer};
use crate::suite::rust_kernels::mismatch;
use crate::suite::{Case, Contents, Dice, Role, Tolerance};

pub fn cases(scale: Scale) -> Vec<Case> {
    let size = |sizes| scale.pick(sizes);
    vec![
        rigid_bodies(size([1 << 22, 1 << 19, 256])),
        edit_distance(size([1 << 22, 1 << 18, 256])),
        mesh_scatter(size([1 << 22, 1 << 19, 256]), size([512, 256, 8])),
        rasterise(size([1 << 22, 1 << 18, 128]), size([4096, 1024, 32])),
    ]
}

fn rigid_bodies(count: u32) -> Case {
    let rotations = Contents::records(count, |_, dice| {
        let [x, y, z] = dice.floats(-1.0, 1.0);
        Vec4::new(x, y, z, dice.between(0.1, 1.0)).normalize().to_array()
    });
    Case::new(rust!(rigid_bodies, launch_rigid_bodies), Streaming, &[count])
        .given("masses", words(4 * count), Contents::RandomFloats(0.5, 2.0))
        .given("forces", words(6 * count), Contents::RandomFloats(-10.0, 10.0))
        .with("positions", words(3 * count), SIGNED, Role::Updated)
        .with("rotations", words(4 * count), rotations, Role::Updated)
        .with("velocities", words(6 * count), SIGNED, Role::Updated)
        .constant("dt", Float(1.0 / 60.0))
        .within(Tolerance::Floats(1e-5))
}

fn launch_rigid_bodies(device: &Device, case: &Case, resources: &[Bound]) -> Result<()> {
    let (
        [
            Buffer(masses),
            Buffer(forces),
            Buffer(positions),
            Buffer(rotations),
            Buffer(velocities),
        ],
        &[(_, Float(dt))],
    ) = (resources, &case.constants[..])
    else {
        return mismatch(case);
    };
    Ok(rigid_bodies::integrate::launch(
        device,
        case.grid(),
        &masses.cast()?,
        &forces.cast()?,
        &positions.cast()?,
        &rotations.cast()?,
        &velocities.cast()?,
        dt,
    )?)
}

/// Words have 4 to 14 letters.
fn edit_distance(count: u32) -> Case {
    const QUERY: [u8; 12] = *b"neighbouring";
    let dictionary = Ragged {
        rows: count,
        mean: 9,
        spread: 5,
    };
    let letters = Contents::records(dictionary.total() / 4, |_, dice| {
        u32::from_le_bytes(std::array::from_fn(|_| b'a' + dice.below(26) as u8))
    });
    Case::new(rust!(edit_distance, launch_edit_distance), Divergent, &[count])
        .given(
            "query",
            words(QUERY.len() as u32 / 4),
            Contents::records(1, |_, _| QUERY),
        )
        .given("letters", words(dictionary.total() / 4), letters)
        .given("starts", words(count + 1), dictionary.starts())
        .writing("distances", words(count))
        .telling_peers(QUERY.len() as u32)
}

fn launch_edit_distance(device: &Device, case: &Case, resources: &[Bound]) -> Result<()> {
    let [Buffer(query), Buffer(letters), Buffer(starts), Buffer(distances)] = resources else {
        return mismatch(case);
    };
    Ok(edit_distance::compare::launch(
        device,
        case.grid(),
        &query.cast()?,
        &letters.cast()?,
        starts,
        distances,
    )?)
}

/// The mesh is a rough square of `side` quads each way.
fn mesh_scatter(count: u32, side: u32) -> Case {
    let (vertices, triangles) = ((side + 1).pow(2), 2 * side * side);
    let vertex = move |index: u32| {
        let place = Vec3::new((index % (side + 1)) as f32, 0.0, (index / (side + 1)) as f32);
        (place + Vec3::from(Dice::new(index).floats(-0.2, 0.2))) / side as f32
    };
    let corners = move |triangle: u32| {
        let first = triangle / 2 / side * (side + 1) + triangle / 2 % side;
        [[0, side + 1, 1], [1, side + 1, side + 2]][triangle as usize % 2].map(|step| first + step)
    };
    let shares = Contents::made(move || {
        let (mut sums, mut total) = (Vec::new(), 0.0);
        for triangle in 0..triangles {
            let [a, b, c] = corners(triangle).map(vertex);
            total += f64::from((b - a).cross(c - a).length());
            sums.push(total);
        }
        sums.iter().map(|sum| ((sum / total) as f32).to_bits()).collect()
    });
    Case::new(rust!(mesh_scatter, launch_mesh_scatter), Divergent, &[count])
        .given(
            "vertices",
            words(3 * vertices),
            Contents::records(vertices, move |index, _| vertex(index).to_array()),
        )
        .given(
            "triangles",
            words(3 * triangles),
            Contents::records(triangles, move |index, _| corners(index)),
        )
        .given("shares", words(triangles), shares)
        .writing("points", words(3 * count))
        .writing("normals", words(3 * count))
        .constant("seed", Integer(0x5eed))
        .telling_peers(triangles)
        .within(Tolerance::Floats(1e-5))
}

fn launch_mesh_scatter(device: &Device, case: &Case, resources: &[Bound]) -> Result<()> {
    let (
        [
            Buffer(vertices),
            Buffer(triangles),
            Buffer(shares),
            Buffer(points),
            Buffer(normals),
        ],
        &[(_, Integer(seed))],
    ) = (resources, &case.constants[..])
    else {
        return mismatch(case);
    };
    Ok(mesh_scatter::scatter::launch(
        device,
        case.grid(),
        &vertices.cast()?,
        &triangles.cast()?,
        &shares.cast()?,
        &points.cast()?,
        &normals.cast()?,
        seed,
    )?)
}

/// Triangles are up to ten pixels wide, and come in clusters of 64. Half of them face away.
fn rasterise(count: u32, side: u32) -> Case {
    let corners = Contents::records(count, move |triangle, dice| -> [[f32; 3]; 3] {
        let cluster: [f32; 2] = Dice::new(count + triangle / 64).floats(0.0, side as f32);
        let [x, y] = cluster.map(|at| at + dice.between(-16.0, 16.0));
        std::array::from_fn(|_| {
            let [right, down] = dice.floats(-5.0, 5.0);
            [x + right, y + down, dice.between(0.1, 0.9)]
        })
    });
    let cleared = Contents::records(side * side, |_, _| 1.0f32);
    Case::new(rust!(rasterise, launch_rasterise), Cooperative, &[count])
        .in_groups_of([128, 1, 1])
        .given("corners", words(9 * count), corners)
        .with("depths", words(side * side), cleared, Role::Updated)
        .constant("side", Integer(side))
        .within(Tolerance::Floats(1e-5))
}

fn launch_rasterise(device: &Device, case: &Case, resources: &[Bound]) -> Result<()> {
    let ([Buffer(corners), Buffer(depths)], &[(_, Integer(side))]) = (resources, &case.constants[..]) else {
        return mismatch(case);
    };
    Ok(rasterise::draw::launch(
        device,
        case.grid(),
        &corners.cast()?,
        depths,
        side,
    )?)
}

//! Everyday kernels of numerical code, each in its plainest form.

use rayon::prelude::*;
use warpweft::{Format, TextureShape};

use super::ragged::Ragged;
use super::{Scale, UNIT, colour_image, float_image, words};
use crate::suite::Class::{Cooperative, Divergent, General};
use crate::suite::Number::{Float, Integer};
use crate::suite::{Case, Contents, Dice, Kind, Role, Tolerance, rust_kernels};

pub fn cases(scale: Scale) -> Vec<Case> {
    let size = |sizes| scale.pick(sizes);
    vec![
        transpose(size([8192, 4096, 64])),
        spmv(size([1 << 21, 1 << 19, 256])),
        sha256(size([1 << 22, 1 << 18, 256])),
        conv(size([256, 64, 16]), size([64, 32, 3])),
        p2g(size([1 << 20, 1 << 17, 256]), size([128, 64, 8])),
        volume(size([1024, 256, 16]), size([256, 128, 8])),
        minmax(size([1 << 25, 1 << 22, 512])),
        scan(size([1 << 17, 1 << 13, 8])),
        matmul_plain(size([2048, 256, 32])),
        jacobi(size([8192, 4096, 128]), size([4096, 2048, 16])),
        lattice(size([2560, 1024, 16])),
        chacha(size([1 << 22, 1 << 18, 256])),
    ]
}

fn transpose(side: u32) -> Case {
    Case::new(shader!(transpose.metal), General, &[side, side])
        .reading("source", words(side * side))
        .writing("result", words(side * side))
        .constant("rows", Integer(side))
        .constant("columns", Integer(side))
}

/// Rows have 4 to 28 entries, within 2,000 of the diagonal.
fn spmv(rows: u32) -> Case {
    let matrix = Ragged {
        rows,
        mean: 16,
        spread: 12,
    };
    let columns_of = move |row: u32| {
        let (first, end) = (row.saturating_sub(2000), rows.min(row + 2000));
        let (stride, mut dice) = ((end - first) / matrix.length(row), Dice::new(row));
        (0..matrix.length(row)).map(move |entry| first + entry * stride + dice.below(stride))
    };
    let columns = Contents::made(move || (0..rows).into_par_iter().flat_map_iter(columns_of).collect());
    Case::new(shader!(spmv.metal), Divergent, &[rows])
        .given("starts", words(rows + 1), matrix.starts())
        .given("columns", words(matrix.total()), columns)
        .reading("values", words(matrix.total()))
        .reading("x", words(rows))
        .writing("y", words(rows))
        .constant("rows", Integer(rows))
        .within(Tolerance::Floats(1e-4))
}

fn sha256(count: u32) -> Case {
    Case::new(shader!(sha256.metal), General, &[count])
        .given("messages", words(16 * count), Contents::RandomBits)
        .writing("digests", words(8 * count))
        .constant("count", Integer(count))
}

fn conv(side: u32, channels: u32) -> Case {
    Case::new(shader!(conv.metal), General, &[side, side, channels])
        .in_groups_of([16, 16, 1])
        .reading("input", words(channels * side * side))
        .reading("weights", words(channels * channels * 9))
        .reading("bias", words(channels))
        .writing("output", words(channels * side * side))
        .constant("width", Integer(side))
        .constant("height", Integer(side))
        .constant("channels", Integer(channels))
        .within(Tolerance::Floats(1e-3))
}

/// The particles lie in the middle eighth of the grid, in no order.
fn p2g(count: u32, side: u32) -> Case {
    let particles = Contents::records(count, move |_, dice| {
        let mut particle: [[f32; 4]; 6] = std::array::from_fn(|_| dice.floats(-1.0, 1.0));
        particle[0] = dice.floats(0.25 * side as f32, 0.75 * side as f32);
        particle[5] = dice.floats(0.5, 1.5);
        particle
    });
    Case::new(shader!(p2g.metal), Cooperative, &[count])
        .given("particles", words(24 * count), particles)
        .with("grid", words(4 * side.pow(3)), Contents::Zeros, Role::Updated)
        .constant("count", Integer(count))
        .constant("size", Integer(side))
        .within(Tolerance::Floats(1e-3))
}

/// The volume is thin enough for every ray to take all its steps.
fn volume(rays: u32, side: u32) -> Case {
    let cube = Kind::Image(TextureShape::d3(side, side, side), Format::R32Float);
    Case::new(shader!(volume.compute), General, &[rays, rays])
        .in_groups_of([8, 8, 1])
        .given("Volume", cube, UNIT)
        .writing("Image", colour_image(rays))
        .constant("Size", Integer(rays))
        .constant("Steps", Integer(side))
        .constant("Absorption", Float(4.0))
        .telling_peers(side)
        .within(Tolerance::Floats(3e-3))
}

fn minmax(count: u32) -> Case {
    Case::new(shader!(minmax.metal), Cooperative, &[count])
        .given("values", words(count), Contents::RandomBits)
        .with("range", words(2), Contents::Zeros, Role::Updated)
        .constant("count", Integer(count))
}

fn scan(blocks: u32) -> Case {
    Case::new(shader!(scan.compute), Cooperative, &[256 * blocks])
        .given("Input", words(512 * blocks), Contents::RandomBits)
        .writing("Output", words(512 * blocks))
        .writing("Totals", words(blocks))
}

fn matmul_plain(side: u32) -> Case {
    Case::new(shader!(matmul_plain.metal), General, &[side, side])
        .reading("a", words(side * side))
        .reading("b", words(side * side))
        .writing("c", words(side * side))
        .constant("M", Integer(side))
        .constant("N", Integer(side))
        .constant("K", Integer(side))
        .within(Tolerance::Floats(1e-3))
}

fn jacobi(width: u32, height: u32) -> Case {
    Case::new(shader!(jacobi.compute), General, &[width, height])
        .reading("Pressure", float_image(width, height))
        .reading("Divergence", float_image(width, height))
        .writing("Result", float_image(width, height))
        .constant("Width", Integer(width))
        .constant("Height", Integer(height))
        .constant("Alpha", Float(-1.0))
        .constant("InverseBeta", Float(0.25))
        .within(Tolerance::Floats(1e-5))
}

fn lattice(side: u32) -> Case {
    Case::new(
        rust!(lattice, rust_kernels::launch_lattice),
        General,
        &[side, side],
    )
    .given(
        "before",
        words(9 * side * side),
        Contents::RandomFloats(0.08, 0.14),
    )
    .writing("after", words(9 * side * side))
    .constant("side", Integer(side))
    .constant("relaxation", Float(1.2))
    .within(Tolerance::Floats(1e-5))
}

fn chacha(blocks: u32) -> Case {
    Case::new(shader!(chacha.metal), General, &[blocks])
        .given("key", words(8), Contents::RandomBits)
        .given("nonce", words(3), Contents::RandomBits)
        .with("text", words(16 * blocks), Contents::RandomBits, Role::Updated)
        .constant("blocks", Integer(blocks))
}

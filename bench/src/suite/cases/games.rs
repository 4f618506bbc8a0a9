//! Kernels as Unity projects write them.

use super::{CHAOTIC, ROUNDED, Scale, UNIT, float_image, square_image, words};
use crate::suite::Class::{Cooperative, Divergent, General};
use crate::suite::Number::{Float, Integer};
use crate::suite::{Case, Contents, Role, Tolerance};

const TAN_HALF_FOV: f32 = 0.6;

pub fn cases(scale: Scale) -> Vec<Case> {
    let size = |sizes| scale.pick(sizes);
    vec![
        occlusion(size([2048, 512, 16]), size([3, 3, 30]) as f32 / 10.0),
        boids(size([1 << 15, 1 << 12, 64])),
        gray_scott(size([6144, 2048, 16])),
        voxel_rays(size([2048, 512, 16]), size([256, 128, 32])),
        curl_noise(size([1 << 22, 1 << 18, 128])),
        light_tiles(size([2560, 512, 16]), size([1024, 1024, 32])),
        fft(size([1 << 16, 1 << 12, 2])),
    ]
}

/// Linear depth from 9 to 15: a bumpy slope, with square pillars that stand out of it.
fn depth_map(side: u32) -> Contents {
    Contents::records(side * side, move |pixel, _| {
        let [u, v] = [pixel % side, pixel / side].map(|at| at as f32 / side as f32);
        let is_pillar = (9.0 * u).fract() < 0.3 && (7.0 * v).fract() < 0.4;
        let ground = 10.5 + 4.0 * v + 0.5 * (40.0 * u).sin() * (31.0 * v).cos();
        if is_pillar { ground - 1.0 } else { ground }
    })
}

/// Rounding can move a tap to the next pixel.
fn occlusion(side: u32, radius: f32) -> Case {
    Case::new(shader!(occlusion.compute), General, &[side, side])
        .in_groups_of([8, 8, 1])
        .given("_Depth", float_image(side, side), depth_map(side))
        .writing("_Occlusion", float_image(side, side))
        .constant("_Size", Integer(side))
        .constant("_SampleCount", Integer(16))
        .constant("_Radius", Float(radius))
        .constant("_TanHalfFov", Float(TAN_HALF_FOV))
        .within(Tolerance::MostFloats {
            error: 2e-3,
            outliers: 0.02,
        })
}

/// A boid sees about thirty others.
fn boids(count: u32) -> Case {
    let extent = (count as f32).cbrt();
    let flock = Contents::records(count, move |_, dice| {
        [dice.floats::<3>(0.0, extent), dice.floats(-2.0, 2.0)]
    });
    Case::new(shader!(boids.compute), General, &[count])
        .given("boids", words(6 * count), flock)
        .writing("forces", words(3 * count))
        .constant("numBoids", Integer(count))
        .constant("viewRadius", Float(2.0))
        .constant("avoidRadius", Float(0.8))
        .constant("maxForce", Float(1.5))
        .within(Tolerance::MostFloats {
            error: 1e-4,
            outliers: 0.002,
        })
}

fn gray_scott(side: u32) -> Case {
    Case::new(shader!(gray_scott.compute), General, &[side, side])
        .in_groups_of([8, 8, 1])
        .given("_Read", words(2 * side * side), UNIT)
        .writing("_Write", words(2 * side * side))
        .constant("_Width", Integer(side))
        .constant("_Height", Integer(side))
        .constant("_DiffuseU", Float(1.0))
        .constant("_DiffuseV", Float(0.5))
        .constant("_Feed", Float(0.055))
        .constant("_Kill", Float(0.062))
        .within(Tolerance::Floats(1e-5))
}

/// Hills fill the bottom of the world, and a few voxels float above them.
fn voxel_rays(pixels: u32, side: u32) -> Case {
    let count = side.pow(3) / 32;
    let world = Contents::records(count, move |word, dice| {
        let is_solid = |index: u32| {
            let [x, y, z] =
                [index % side, index / side % side, index / side / side].map(|at| at as f32 / side as f32);
            y < 0.4 && y < 0.25 + 0.12 * (13.0 * x).sin() * (11.0 * z).cos()
        };
        let ground: u32 = (0..32)
            .map(|bit| u32::from(is_solid(32 * word + bit)) << bit)
            .sum();
        ground | u32::from(dice.below(64) == 0) << dice.below(32)
    });
    Case::new(shader!(voxel_rays.compute), Divergent, &[pixels, pixels])
        .in_groups_of([8, 8, 1])
        .given("World", words(count), world)
        .writing("Result", square_image(pixels))
        .constant("Resolution", Integer(pixels))
        .constant("WorldSize", Integer(side))
        .within(CHAOTIC)
}

fn curl_noise(count: u32) -> Case {
    let particles = Contents::records(count, |_, dice| {
        let mut particle: [[f32; 4]; 2] = [dice.floats(-8.0, 8.0), dice.floats(-1.0, 1.0)];
        particle[0][3] = dice.between(-0.1, 4.0);
        particle
    });
    Case::new(shader!(curl_noise.compute), General, &[count])
        .in_groups_of([128, 1, 1])
        .with("_Particles", words(8 * count), particles, Role::Updated)
        .constant("_Count", Integer(count))
        .constant("_DeltaTime", Float(1.0 / 60.0))
        .constant("_Frequency", Float(0.7))
        .constant("_Drag", Float(0.2))
        .within(Tolerance::Floats(1e-4))
}

/// Of 1,024 lights, about twenty reach a tile.
fn light_tiles(side: u32, count: u32) -> Case {
    let lights = Contents::records(count, |_, dice| {
        let ([x, y], [red, green, blue]) = (dice.floats(-8.0, 8.0), dice.floats(0.2, 1.5));
        [
            x,
            y,
            dice.between(8.0, 16.0),
            dice.between(1.5, 2.5),
            red,
            green,
            blue,
        ]
    });
    Case::new(shader!(light_tiles.compute), Cooperative, &[side, side])
        .given("_Depth", float_image(side, side), depth_map(side))
        .reading("_Normals", square_image(side))
        .reading("_Albedo", square_image(side))
        .given("_Lights", words(7 * count), lights)
        .writing("_Result", square_image(side))
        .constant("_Size", Integer(side))
        .constant("_LightCount", Integer(count))
        .constant("_TanHalfFov", Float(TAN_HALF_FOV))
        .within(ROUNDED)
}

fn fft(rows: u32) -> Case {
    Case::new(shader!(fft.compute), Cooperative, &[256 * rows])
        .reading("Input", words(2 * 512 * rows))
        .writing("Output", words(2 * 512 * rows))
        .within(Tolerance::Floats(1e-3))
}

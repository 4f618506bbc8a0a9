//! A dam break by smoothed particle hydrodynamics, with the kernels of Müller et al., 2003.
//!
//! Each drop's density comes from its neighbours, and its pressure from that. Space is the unit cube, and water at rest
//! has a density of 1.

use std::f32::consts::PI;

use warpweft::Result;
use warpweft::prelude::*;
use warpweft::random::Rng;
use warpweft::spatial::{NeighbourGrid, NeighbourGridView, Position};

use crate::beads::{Bead, Canvas};
use crate::{Clock, Demo, Painter};

pub const DEMO: Demo = Demo {
    name: "sph",
    about: "A dam break, by smoothed particle hydrodynamics (Rust)",
    seconds: 0.8,
    start,
};

pub const GRAVITY: Vec3 = vec3(0.0, -9.8, 0.0);
/// Far slower than in real water, but enough to keep the density within a few percent.
const SOUND_SPEED: f32 = 15.0;
/// The side of the cube of water at the start.
const DAM: f32 = 0.55;

#[derive(Clone, Copy, Debug, GpuStruct)]
#[repr(C)]
pub struct Droplet {
    pub position: Vec3,
    pub velocity: Vec3,
}

#[derive(Clone, Copy, GpuStruct)]
pub struct Water {
    /// The mass of a drop.
    pub mass: f32,
    /// How far a drop is felt.
    pub radius: f32,
}

#[callable]
fn pressure(density: f32) -> f32 {
    SOUND_SPEED * SOUND_SPEED * (density - 1.0).max(0.0)
}

#[kernel]
fn fill(id: UVec3, drops: &mut [Droplet], side: u32) {
    let place = id.as_vec3() + 0.45 + 0.1 * Rng::new(0, id).uniform3();
    drops[((id.z * side + id.y) * side + id.x) as usize] = Droplet {
        position: place * DAM / side as f32,
        velocity: Vec3::ZERO,
    };
}

#[kernel]
pub fn weigh(id: usize, drops: &[Droplet], grid: NeighbourGridView, water: Water, densities: &mut [f32]) {
    let Water { mass, radius } = water;
    let neighbours = grid.within(drops[id].position, radius);
    let sum: f32 = neighbours
        .map(|other| (radius * radius - other.distance_squared).powi(3))
        .sum();
    densities[id] = mass * 315.0 / (64.0 * PI * radius.powi(9)) * sum;
}

#[kernel]
pub fn advance(
    id: usize,
    drops: &[Droplet],
    grid: NeighbourGridView,
    water: Water,
    densities: &[f32],
    moved: &mut [Droplet],
    dt: f32,
) {
    let (Droplet { position, velocity }, Water { mass, radius }) = (drops[id], water);
    let (viscosity, own_pressure) = (0.01 * SOUND_SPEED * radius, pressure(densities[id]));
    let mut force = Vec3::ZERO;
    for other in grid.within(position, radius) {
        if other.distance_squared > 0.0 {
            let (distance, density) = (other.distance(), densities[other.index]);
            let push = 0.5 * (own_pressure + pressure(density)) * (radius - distance);
            let drag = viscosity * distance * (drops[other.index].velocity - velocity);
            force += (radius - distance) / (distance * density) * (drag - push * other.offset);
        }
    }
    // The walls are springs.
    let beyond = position - position.saturate();
    let walls = -(SOUND_SPEED / radius).powi(2) * beyond;
    let acceleration = mass * 45.0 / (PI * radius.powi(6) * densities[id]) * force + walls + GRAVITY;
    let velocity = velocity + dt * acceleration;
    moved[id] = Droplet {
        position: position + dt * velocity,
        velocity,
    };
}

pub struct Sph {
    pub drops: Buffer<Droplet>,
    pub densities: Buffer<f32>,
    pub water: Water,
    pub dt: f32,
    moved: Buffer<Droplet>,
    grid: NeighbourGrid,
}

impl Sph {
    /// A cube with `side` drops along each edge.
    pub fn new(device: &Device, side: u32) -> Result<Self> {
        let (count, spacing) = (side.pow(3) as usize, DAM / side as f32);
        let water = Water {
            mass: spacing.powi(3),
            radius: 2.0 * spacing,
        };
        let drops = device.buffer_zeroed(count)?;
        fill::launch(device, UVec3::splat(side), &drops, side)?;
        Ok(Self {
            grid: NeighbourGrid::new(&drops, water.radius)?,
            densities: device.buffer_zeroed(count)?,
            moved: device.buffer_zeroed(count)?,
            dt: 0.35 * water.radius / SOUND_SPEED,
            drops,
            water,
        })
    }

    pub fn step(&mut self) -> Result<()> {
        self.grid.sort_and_rebuild(&self.drops)?;
        let Self {
            drops,
            grid,
            densities,
            moved,
            ..
        } = &*self;
        let (device, count) = (drops.device(), drops.len());
        weigh::launch(device, count, drops, grid, self.water, densities)?;
        advance::launch(device, count, drops, grid, self.water, densities, moved, self.dt)?;
        std::mem::swap(&mut self.drops, &mut self.moved);
        Ok(())
    }
}

#[callable]
impl Position for Droplet {
    fn position(&self) -> Vec3 {
        self.position
    }
}

#[callable]
impl Bead for Droplet {
    fn colour(&self) -> Vec3 {
        vec3(0.1, 0.4, 0.9).lerp(Vec3::ONE, (self.velocity.length_squared() / 9.0).min(1.0))
    }
}

fn start(image: Texture) -> Result<Painter> {
    let (mut sph, canvas) = (Sph::new(image.device(), 26)?, Canvas::new(image)?);
    let mut clock = Clock::default();
    Ok(Box::new(move |seconds| {
        for _ in clock.due(seconds) {
            (0..8).try_for_each(|_| sph.step())?;
        }
        canvas.draw(&sph.drops, 0.3 * sph.water.radius)
    }))
}

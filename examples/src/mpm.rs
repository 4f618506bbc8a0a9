//! Water, jelly and snow by the moving least squares material point method (Hu et al., 2018).
//!
//! Particles hand their momentum to a grid, which falls and meets the walls, and take their new motion back from it.
//! Space is the unit cube.

use warpweft::math::{Decompose, Svd};
use warpweft::prelude::*;
use warpweft::random::Rng;
use warpweft::spatial::Position;
use warpweft::{Array3D, Buffer3D, Result};

use crate::beads::{Bead, Canvas};
use crate::{Clock, Demo, Painter};

pub const DEMO: Demo = Demo {
    name: "mpm",
    about: "Water, jelly and snow, by the material point method (Rust)",
    seconds: 1.2,
    start,
};

pub const GRAVITY: Vec3 = vec3(0.0, -9.8, 0.0);
/// Lamé's parameters, for a density of 1.
const SHEAR_MODULUS: f32 = 60.0;
const BULK_MODULUS: f32 = 60.0;
/// The nodes that lie within each wall.
const WALL: u32 = 3;

#[derive(Clone, Copy, Debug, PartialEq, GpuStruct)]
pub enum Material {
    Water,
    Jelly,
    Snow,
}

#[derive(Clone, Copy, Debug, GpuStruct)]
#[repr(C)]
pub struct Particle {
    pub position: Vec3,
    pub velocity: Vec3,
    /// How the velocity that it gives the grid varies around it, with the push of its stress.
    pub affine: Mat3,
    /// The elastic part of its deformation.
    pub deformation: Mat3,
    /// The share of its volume that packing has left.
    pub packing: f32,
    pub material: Material,
}

#[callable]
impl Particle {
    /// Deforms it further, and gives its Kirchhoff stress by the fixed corotated model.
    fn deform(&mut self, change: Mat3) -> Mat3 {
        let Svd { u, mut sigma, v } = (change * self.deformation).svd();
        let hardness = match self.material {
            Material::Water => {
                sigma = Vec3::splat(sigma.element_product().clamp(0.1, 1.0).cbrt());
                1.0
            }
            Material::Jelly => 0.3,
            Material::Snow => {
                let elastic = sigma.clamp(Vec3::splat(0.975), Vec3::splat(1.0045));
                self.packing *= sigma.element_product() / elastic.element_product();
                sigma = elastic;
                (10.0 * (1.0 - self.packing)).exp().clamp(0.1, 3.0)
            }
        };
        self.deformation = u.mul_diagonal_scale(sigma) * v.transpose();
        let volume = sigma.element_product();
        let principal = 2.0 * SHEAR_MODULUS * (sigma - 1.0) * sigma + BULK_MODULUS * volume * (volume - 1.0);
        u.mul_diagonal_scale(hardness * principal) * u.transpose()
    }
}

/// A node of the grid near a particle.
#[derive(Clone, Copy, GpuStruct)]
struct Node {
    index: IVec3,
    /// From the particle to the node.
    offset: Vec3,
    weight: f32,
}

/// The 27 nodes that a particle touches, with the weights of a quadratic spline.
#[callable]
fn stencil(position: Vec3, cells: f32) -> impl Iterator<Item = Node> {
    let first = (position * cells - 0.5).floor();
    let t = position * cells - first;
    let weights = [
        0.5 * (1.5 - t) * (1.5 - t),
        0.75 - (t - 1.0) * (t - 1.0),
        0.5 * (t - 0.5) * (t - 0.5),
    ];
    let node = move |x: usize, y: usize, z: usize| {
        let step = ivec3(x as i32, y as i32, z as i32);
        Node {
            index: first.as_ivec3() + step,
            offset: (step.as_vec3() - t) * cells.recip(),
            weight: weights[x].x * weights[y].y * weights[z].z,
        }
    };
    (0..3).flat_map(move |z| (0..3).flat_map(move |y| (0..3).map(move |x| node(x, y, z))))
}

/// Makes a block of each material, with eight particles in a cell.
#[kernel]
fn fill(id: UVec3, particles: &mut [Particle], side: u32, cells: f32) {
    let (material, corner) = match id.z / side {
        0 => (Material::Water, vec3(0.2, 0.12, 0.45)),
        1 => (Material::Jelly, vec3(0.45, 0.2, 0.2)),
        _ => (Material::Snow, vec3(0.55, 0.45, 0.4)),
    };
    let place = (id % side).as_vec3() + Rng::new(0, id).uniform3();
    particles[((id.z * side + id.y) * side + id.x) as usize] = Particle {
        position: corner + place * 0.5 / cells,
        velocity: vec3(0.0, -1.5, 0.0),
        affine: Mat3::ZERO,
        deformation: Mat3::IDENTITY,
        packing: 1.0,
        material,
    };
}

/// Adds up momentum and mass at each node. A particle has a mass of 1.
#[kernel]
fn to_grid(id: usize, particles: &[Particle], grid: &mut Array3D<Vec4>) {
    let particle = &particles[id];
    for node in stencil(particle.position, grid.width() as f32) {
        let momentum = particle.velocity + particle.affine * node.offset;
        atomic::add(&mut grid[node.index], node.weight * momentum.extend(1.0));
    }
}

/// Turns momentum into velocity, which falls and slides along the walls.
#[kernel]
fn move_grid(id: UVec3, grid: &mut Array3D<Vec4>, dt: f32) {
    let node = grid[id];
    if node.w > 0.0 {
        let velocity = node.xyz() / node.w + dt * GRAVITY;
        let into_low_wall = id.cmplt(UVec3::splat(WALL)) & velocity.cmplt(Vec3::ZERO);
        let into_high_wall = (id + WALL).cmpge(grid.size()) & velocity.cmpgt(Vec3::ZERO);
        grid[id] = Vec3::select(into_low_wall | into_high_wall, Vec3::ZERO, velocity).extend(node.w);
    }
}

#[kernel]
fn from_grid(id: usize, particles: &mut [Particle], grid: &Array3D<Vec4>, dt: f32) {
    let (mut particle, cells) = (particles[id], grid.width() as f32);
    let (mut velocity, mut moments) = (Vec3::ZERO, Mat3::ZERO);
    for node in stencil(particle.position, cells) {
        let share = node.weight * grid[node.index].xyz();
        velocity += share;
        moments += Mat3::from_cols(
            share * node.offset.x,
            share * node.offset.y,
            share * node.offset.z,
        );
    }
    // One over the second moment of the weights.
    let stiffness = 4.0 * cells * cells;
    let stress = particle.deform(Mat3::IDENTITY + dt * stiffness * moments);
    particle.affine = stiffness * (moments - dt * stress);
    particle.velocity = velocity;
    particle.position += dt * velocity;
    particles[id] = particle;
}

pub struct Mpm {
    pub particles: Buffer<Particle>,
    pub grid: Buffer3D<Vec4>,
    /// The time of a step, in which sound crosses about half a cell.
    pub dt: f32,
}

impl Mpm {
    /// A grid with `cells` along each side. 160 of them make a million particles.
    pub fn new(device: &Device, cells: u32) -> Result<Self> {
        let side = cells * 7 / 16;
        let particles = device.buffer_zeroed(3 * side.pow(3) as usize)?;
        fill::launch(device, (side, side, 3 * side), &particles, side, cells as f32)?;
        Ok(Self {
            particles,
            grid: device.buffer_3d_zeroed(UVec3::splat(cells))?,
            dt: 0.02 / cells as f32,
        })
    }

    pub fn step(&self) -> Result<()> {
        let (device, count) = (self.particles.device(), self.particles.len());
        self.grid.fill(Vec4::ZERO)?;
        to_grid::launch(device, count, &self.particles, &self.grid)?;
        move_grid::launch(device, self.grid.size(), &self.grid, self.dt)?;
        from_grid::launch(device, count, &self.particles, &self.grid, self.dt)
    }
}

#[callable]
impl Position for Particle {
    fn position(&self) -> Vec3 {
        self.position
    }
}

#[callable]
impl Bead for Particle {
    fn colour(&self) -> Vec3 {
        match self.material {
            Material::Water => vec3(0.2, 0.55, 0.95),
            Material::Jelly => vec3(0.95, 0.3, 0.3),
            Material::Snow => vec3(0.95, 0.95, 0.98),
        }
    }
}

fn start(image: Texture) -> Result<Painter> {
    let (mpm, canvas) = (Mpm::new(image.device(), 48)?, Canvas::new(image)?);
    let mut clock = Clock::default();
    Ok(Box::new(move |seconds| {
        for _ in clock.due(seconds) {
            (0..8).try_for_each(|_| mpm.step())?;
        }
        canvas.draw(&mpm.particles, 0.007)
    }))
}

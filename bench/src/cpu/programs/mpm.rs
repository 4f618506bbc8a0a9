//! MLS-MPM in two dimensions, with a fluid and a jelly. Each particle makes 27 atomic additions of floats.

use anyhow::Result;
use warpweft::prelude::*;

use super::Program;

const STEPS: usize = 300;
const YOUNGS_MODULUS: f32 = 1000.0;
const N: usize = 64;
const DX: f32 = 1.0 / N as f32;
const DT: f32 = 1e-4;
const P_VOL: f32 = (DX * 0.5) * (DX * 0.5);
const P_MASS: f32 = P_VOL;

#[derive(Clone, Copy, Debug, PartialEq, GpuStruct)]
enum Material {
    Fluid,
    Jelly,
}

#[derive(Clone, Copy, Debug, GpuStruct)]
struct Particle {
    x: Vec2,
    v: Vec2,
    c: Mat2,
    f: Mat2,
    material: Material,
}

#[derive(Clone, Copy, Default, GpuStruct)]
struct Cell {
    momentum: Vec2,
    mass: f32,
}

#[callable]
fn outer(a: Vec2, b: Vec2) -> Mat2 {
    Mat2::from_cols(a * b.x, a * b.y)
}

#[callable]
fn polar(m: Mat2) -> Mat2 {
    let (x, y) = (m.x_axis.x + m.y_axis.y, m.x_axis.y - m.y_axis.x);
    let r = vec2(x, y).normalize();
    Mat2::from_cols_array(&[r.x, r.y, -r.y, r.x])
}

#[callable]
fn weights(x: Vec2) -> (IVec2, Vec2, [Vec2; 3]) {
    let base = (x / DX - 0.5).floor().as_ivec2();
    let fx = x / DX - base.as_vec2();
    (
        base,
        fx,
        [
            0.5 * (1.5 - fx).powf(2.0),
            0.75 - (fx - 1.0).powf(2.0),
            0.5 * (fx - 0.5).powf(2.0),
        ],
    )
}

#[kernel]
fn p2g(id: usize, particles: &mut [Particle], grid: &mut [Cell], youngs: f32) {
    let p = &mut particles[id];
    let (base, fx, w) = weights(p.x);
    let nu = 0.2;
    let (mut mu, lambda) = (
        youngs / (2.0 * (1.0 + nu)),
        youngs * nu / ((1.0 + nu) * (1.0 - 2.0 * nu)),
    );
    p.f = (Mat2::IDENTITY + DT * p.c) * p.f;
    let f = p.f;
    let j = f.determinant();
    if p.material == Material::Fluid {
        mu = 0.0;
        p.f = Mat2::from_diagonal(Vec2::splat(j.sqrt()));
    }
    let stress = 2.0 * mu * (p.f - polar(p.f)) * p.f.transpose() + Mat2::IDENTITY * lambda * j * (j - 1.0);
    let affine = stress * (-DT * P_VOL * 4.0 / DX.powi(2)) + P_MASS * p.c;
    for i in 0..3 {
        for j in 0..3 {
            let offset = ivec2(i as i32, j as i32);
            let dpos = (offset.as_vec2() - fx) * DX;
            let weight = w[i].x * w[j].y;
            let node = base + offset;
            let cell = &mut grid[node.y as usize * N + node.x as usize];
            let m = weight * (P_MASS * p.v + affine * dpos);
            atomic::add(&mut cell.momentum.x, m.x);
            atomic::add(&mut cell.momentum.y, m.y);
            atomic::add(&mut cell.mass, weight * P_MASS);
        }
    }
}

#[kernel]
fn grid_op(id: UVec2, grid: &mut [Cell]) {
    let cell = &mut grid[id.y as usize * N + id.x as usize];
    if cell.mass <= 0.0 {
        return;
    }
    let mut v = cell.momentum / cell.mass + vec2(0.0, -50.0) * DT;
    for axis in 0..2 {
        if (id[axis] < 3 && v[axis] < 0.0) || (id[axis] > N as u32 - 3 && v[axis] > 0.0) {
            v[axis] = 0.0;
        }
    }
    cell.momentum = v;
}

#[kernel]
fn g2p(id: usize, particles: &mut [Particle], grid: &[Cell]) {
    let p = particles[id];
    let (base, fx, w) = weights(p.x);
    let (mut v, mut c) = (Vec2::ZERO, Mat2::ZERO);
    for (i, wi) in w.iter().enumerate() {
        for (j, wj) in w.iter().enumerate() {
            let offset = ivec2(i as i32, j as i32);
            let node = (base + offset).as_uvec2();
            let gv = grid[node.y as usize * N + node.x as usize].momentum;
            let weight = wi.x * wj.y;
            v += weight * gv;
            c += 4.0 / DX * weight * outer(gv, offset.as_vec2() - fx);
        }
    }
    particles[id] = Particle {
        x: p.x + DT * v,
        v,
        c,
        ..p
    };
}

fn particle(index: usize) -> Particle {
    let (body, place) = (index / 2048, index % 2048);
    let corner = vec2(0.2 + body as f32 * 0.35, 0.08);
    Particle {
        x: corner + vec2((place % 32) as f32 * 0.5, (place / 32) as f32 * 0.4) * DX,
        v: Vec2::ZERO,
        c: Mat2::ZERO,
        f: Mat2::IDENTITY,
        material: [Material::Fluid, Material::Jelly][body],
    }
}

fn simulate_on(device: &Device, start: &[Particle]) -> Result<Vec<Particle>> {
    let (particles, grid) = (device.buffer(start)?, device.buffer_zeroed::<Cell>(N * N)?);
    for _ in 0..STEPS {
        grid.fill(Cell::default())?;
        p2g::launch(device, start.len(), &particles, &grid, YOUNGS_MODULUS)?;
        grid_op::launch(device, (N, N), &grid)?;
        g2p::launch(device, start.len(), &particles, &grid)?;
    }
    Ok(particles.to_vec()?)
}

fn simulate(mut particles: Vec<Particle>) -> Vec<Particle> {
    let mut grid = vec![Cell::default(); N * N];
    for _ in 0..STEPS {
        grid.fill(Cell::default());
        (0..particles.len()).for_each(|id| p2g(id, &mut particles, &mut grid, YOUNGS_MODULUS));
        for y in 0..N as u32 {
            (0..N as u32).for_each(|x| grid_op(uvec2(x, y), &mut grid));
        }
        (0..particles.len()).for_each(|id| g2p(id, &mut particles, &grid));
    }
    particles
}

pub fn program() -> Program {
    Box::new(|device| {
        let start: Vec<_> = (0..4096).map(particle).collect();
        let end = match device {
            Some(device) => simulate_on(device, &start)?,
            None => simulate(start),
        };
        Ok(end.iter().flat_map(|particle| particle.x.to_array()).collect())
    })
}

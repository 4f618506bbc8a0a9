//! A path tracer for a mesh: a knot of 65,536 triangles on a floor, under the sun. It ripples, so each frame refits it.

use std::f32::consts::TAU;

use warpweft::Result;
use warpweft::prelude::*;
use warpweft::random::{Noise, Rng};
use warpweft::spatial::{Mesh, MeshView, Ray};

use crate::{Demo, Painter};

pub const DEMO: Demo = Demo {
    name: "knot",
    about: "A path-traced mesh that moves (Rust)",
    seconds: 0.0,
    start,
};

const SAMPLES: u32 = 16;
const BOUNCES: u32 = 4;
const SUN: Vec3 = vec3(-0.48, 0.8, 0.36);
const SUNLIGHT: Vec3 = vec3(1.5, 1.35, 1.1);
const EYE: Vec3 = vec3(0.0, 3.2, 4.6);
const FLOOR: f32 = -0.75;
/// The floor's come first.
const FLOOR_VERTICES: u32 = 4;
const FLOOR_TRIANGLES: usize = 2;

/// The middle of the tube, which winds twice one way around a ring and three times the other.
#[callable]
fn trefoil(angle: f32) -> Vec3 {
    let (around, through) = (Vec2::from_angle(2.0 * angle), Vec2::from_angle(3.0 * angle));
    (around * (1.0 + 0.45 * through.x)).extend(0.45 * through.y).xzy()
}

#[kernel]
fn shape(id: UVec2, vertices: &mut [Vec3], size: UVec2, seconds: f32) {
    let angles = TAU * id.as_vec2() / size.as_vec2();
    let centre = trefoil(angles.y);
    let along = (trefoil(angles.y + 0.01) - trefoil(angles.y - 0.01)).normalize();
    let side = along.cross(Vec3::Y).normalize();
    let outwards = angles.x.cos() * side + angles.x.sin() * along.cross(side);
    let ripple = Noise::new(1).at((7.0 * (centre + 0.24 * outwards)).extend(seconds));
    vertices[(FLOOR_VERTICES + id.y * size.x + id.x) as usize] = centre + (0.24 + 0.06 * ripple) * outwards;
}

pub struct Knot {
    pub vertices: Buffer<Vec3>,
    pub indices: Buffer<UVec3>,
    pub mesh: Mesh,
    size: UVec2,
}

impl Knot {
    /// A tube of `size.x` by `size.y` pairs of triangles, around it and along it.
    pub fn new(device: &Device, size: UVec2) -> Result<Self> {
        let vertex = |x: u32, y: u32| FLOOR_VERTICES + y % size.y * size.x + x % size.x;
        let mut indices = vec![uvec3(0, 1, 2), uvec3(0, 2, 3)];
        for (x, y) in (0..size.y).flat_map(|y| (0..size.x).map(move |x| (x, y))) {
            indices.push(uvec3(vertex(x, y), vertex(x + 1, y), vertex(x + 1, y + 1)));
            indices.push(uvec3(vertex(x, y), vertex(x + 1, y + 1), vertex(x, y + 1)));
        }
        let vertices = device.buffer_zeroed((FLOOR_VERTICES + size.element_product()) as usize)?;
        let floor = [Vec3::X, Vec3::NEG_Z, Vec3::NEG_X, Vec3::Z].map(|way| 50.0 * way + FLOOR * Vec3::Y);
        vertices.write_at(0, &floor)?;
        shape::launch(device, size, &vertices, size, 0.0)?;
        let indices = device.buffer(&indices)?;
        let mesh = Mesh::new(&vertices, &indices)?;
        Ok(Self {
            vertices,
            indices,
            mesh,
            size,
        })
    }

    pub fn ripple(&mut self, seconds: f32) -> Result<()> {
        shape::launch(
            self.vertices.device(),
            self.size,
            &self.vertices,
            self.size,
            seconds,
        )?;
        self.mesh.refit(&self.vertices)
    }
}

/// The ray through a point of the picture.
#[callable]
pub fn camera_ray(point: Vec2, size: UVec2) -> Ray {
    let film = (2.0 * point - size.as_vec2()) / size.y as f32;
    let ahead = -EYE.normalize();
    Ray::new(
        EYE,
        (3.2 * ahead + film.x * Vec3::X + film.y * ahead.cross(Vec3::X)).normalize(),
    )
}

/// One estimate of the light that comes back along a ray.
#[callable]
fn radiance(mesh: MeshView, mut ray: Ray, rng: &mut Rng) -> Vec3 {
    let (mut light, mut filter) = (Vec3::ZERO, Vec3::ONE);
    for _ in 0..BOUNCES {
        let Some(hit) = mesh.cast_ray(ray, f32::INFINITY) else {
            let sky = vec3(0.7, 0.75, 0.8).lerp(vec3(0.3, 0.45, 0.8), ray.direction.y.max(0.0));
            return light + filter * sky;
        };
        let normal = hit.normal.face_forward(ray.direction, hit.normal);
        let origin = hit.position + 1e-4 * normal;
        filter *= if hit.triangle < FLOOR_TRIANGLES {
            Vec3::splat(0.6)
        } else {
            vec3(0.85, 0.3, 0.1)
        };

        let sun = (SUN + 0.05 * rng.on_sphere()).normalize();
        if normal.dot(sun) > 0.0 && !mesh.blocks_ray(Ray::new(origin, sun), f32::INFINITY) {
            light += filter * SUNLIGHT * normal.dot(sun);
        }
        ray = Ray::new(origin, rng.cosine_hemisphere(normal));
    }
    light
}

#[kernel]
pub fn render(id: UVec2, mesh: MeshView, image: &mut Image2D, samples: u32) {
    let (mut rng, mut sum) = (Rng::new(0, id), Vec3::ZERO);
    for _ in 0..samples {
        let ray = camera_ray(id.as_vec2() + rng.uniform2(), image.size());
        sum += radiance(mesh, ray, &mut rng);
    }
    image.write(
        id,
        (1.0 - (-sum / samples as f32).exp()).powf(1.0 / 2.2).extend(1.0),
    );
}

fn start(image: Texture) -> Result<Painter> {
    let mut knot = Knot::new(image.device(), uvec2(32, 1024))?;
    Ok(Box::new(move |seconds| {
        knot.ripple(seconds)?;
        render::launch(
            image.device(),
            (image.width(), image.height()),
            &knot.mesh,
            &image,
            SAMPLES,
        )
    }))
}

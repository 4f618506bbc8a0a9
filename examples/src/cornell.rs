//! A path tracer in a Cornell box: structs, an enum with data, and a picture that accumulates.
//!
//! The room is the cube from -1 to 1, open towards the camera at +z, with a square lamp in the ceiling.

use std::f32::consts::PI;

use warpweft::Result;
use warpweft::prelude::*;
use warpweft::random::Rng;

use crate::{Clock, Demo, Painter};

pub const DEMO: Demo = Demo {
    name: "cornell",
    about: "A path-traced Cornell box, 60 samples a second (Rust)",
    seconds: 4.0,
    start,
};

const BOUNCES: u32 = 6;
const LAMP_REACH: f32 = 0.3;
const LAMP_RADIANCE: Vec3 = vec3(15.0, 13.0, 10.0);
const WHITE: Vec3 = vec3(0.73, 0.73, 0.73);

#[derive(Clone, Copy, GpuStruct)]
struct Ray {
    origin: Vec3,
    direction: Vec3,
}

#[derive(Clone, Copy, GpuStruct)]
enum Surface {
    Matte(Vec3),
    Mirror,
    Lamp,
    Outside,
}

#[derive(Clone, Copy, GpuStruct)]
struct Hit {
    distance: f32,
    normal: Vec3,
    surface: Surface,
}

/// The unit vector along the axis on which `v` is largest, with that component's sign.
#[callable]
fn main_axis(v: Vec3) -> Vec3 {
    Vec3::select(
        v.abs().cmpge(Vec3::splat(v.abs().max_element())),
        v.signum(),
        Vec3::ZERO,
    )
}

#[callable]
impl Ray {
    fn at(&self, distance: f32) -> Vec3 {
        self.origin + distance * self.direction
    }

    /// The distances at which the ray enters and leaves a box around the origin.
    fn through_box(&self, reach: Vec3) -> (f32, f32) {
        let inverse = self.direction.recip();
        let (middle, spread) = (-self.origin * inverse, reach * inverse.abs());
        ((middle - spread).max_element(), (middle + spread).min_element())
    }

    fn hit_room(&self) -> Hit {
        let (enters, distance) = self.through_box(Vec3::ONE);
        let point = self.at(distance);
        let normal = -main_axis(point);
        let surface = if enters > distance || normal.z < 0.0 {
            Surface::Outside
        } else if normal.x != 0.0 {
            Surface::Matte(if normal.x > 0.0 {
                vec3(0.65, 0.06, 0.05)
            } else {
                vec3(0.12, 0.45, 0.15)
            })
        } else if normal.y < 0.0 && point.xz().abs().max_element() < LAMP_REACH {
            Surface::Lamp
        } else {
            Surface::Matte(WHITE)
        };
        Hit {
            distance,
            normal,
            surface,
        }
    }

    fn hit_block(&self, nearest: &mut Hit) {
        let (turn, reach) = (Mat3::from_rotation_y(-0.35), vec3(0.29, 0.6, 0.29));
        let local = Ray {
            origin: turn * (self.origin - vec3(-0.35, -0.4, -0.3)),
            direction: turn * self.direction,
        };
        let (distance, leaves) = local.through_box(reach);
        if distance > 0.0 && distance < leaves.min(nearest.distance) {
            let normal = turn.transpose() * main_axis(local.at(distance) / reach);
            *nearest = Hit {
                distance,
                normal,
                surface: Surface::Matte(WHITE),
            };
        }
    }

    fn hit_ball(&self, nearest: &mut Hit) {
        let (centre, radius) = (vec3(0.42, -0.63, 0.3), 0.37);
        let along = (centre - self.origin).dot(self.direction);
        let depth_squared = radius * radius - self.at(along).distance_squared(centre);
        let distance = along - depth_squared.max(0.0).sqrt();
        if depth_squared > 0.0 && distance > 0.0 && distance < nearest.distance {
            *nearest = Hit {
                distance,
                normal: (self.at(distance) - centre).normalize(),
                surface: Surface::Mirror,
            };
        }
    }

    fn trace(&self) -> Hit {
        let mut nearest = self.hit_room();
        self.hit_block(&mut nearest);
        self.hit_ball(&mut nearest);
        nearest
    }
}

/// The light that a white surface reflects straight from the lamp, estimated from one point on it.
#[callable]
fn lamplight(origin: Vec3, normal: Vec3, rng: &mut Rng) -> Vec3 {
    let spot = (2.0 * rng.uniform2() - 1.0) * LAMP_REACH;
    let offset = vec3(spot.x, 1.0, spot.y) - origin;
    let ray = Ray {
        origin,
        direction: offset.normalize(),
    };
    if !matches!(ray.trace().surface, Surface::Lamp) {
        return Vec3::ZERO;
    }
    let solid_angle = 4.0 * LAMP_REACH * LAMP_REACH * ray.direction.y / offset.length_squared();
    LAMP_RADIANCE * solid_angle * normal.dot(ray.direction).max(0.0) / PI
}

/// One estimate of the light that reaches a pixel.
#[callable]
pub fn sample(pixel: UVec2, size: UVec2, round: u32) -> Vec3 {
    let mut rng = Rng::new(round, pixel);
    let film = (2.0 * (pixel.as_vec2() + rng.uniform2()) - size.as_vec2()) / size.y as f32;
    let mut ray = Ray {
        origin: vec3(0.0, 0.0, 3.6),
        direction: vec3(film.x, -film.y, -2.7).normalize(),
    };
    let (mut light, mut filter, mut counts_lamp) = (Vec3::ZERO, Vec3::ONE, true);
    for bounce in 0..BOUNCES {
        let hit = ray.trace();
        let origin = ray.at(hit.distance) + 1e-3 * hit.normal;
        let direction = match hit.surface {
            Surface::Matte(colour) => {
                filter *= colour;
                light += filter * lamplight(origin, hit.normal, &mut rng);
                counts_lamp = false;
                rng.cosine_hemisphere(hit.normal)
            }
            Surface::Mirror => {
                filter *= 0.9;
                // Caustics are left out: at so few samples they would only be speckles.
                counts_lamp &= bounce == 0;
                ray.direction.reflect(hit.normal)
            }
            Surface::Lamp if counts_lamp => return light + filter * LAMP_RADIANCE,
            Surface::Lamp | Surface::Outside => break,
        };
        ray = Ray { origin, direction };
    }
    light
}

#[kernel]
pub fn accumulate(id: UVec2, sums: &mut [Vec3], image: &mut Image2D, round: u32) {
    let sum = &mut sums[(id.y * image.width() + id.x) as usize];
    *sum += sample(id, image.size(), round);
    let mean = *sum / (round + 1) as f32;
    image.write(id, (1.0 - (-1.6 * mean).exp()).powf(1.0 / 2.2).extend(1.0));
}

fn start(image: Texture) -> Result<Painter> {
    let size = (image.width(), image.height());
    let sums = image.device().buffer_zeroed(size.0 as usize * size.1 as usize)?;
    let mut clock = Clock::default();
    Ok(Box::new(move |seconds| {
        clock
            .due(seconds)
            .try_for_each(|round| accumulate::launch(image.device(), size, &sums, &image, round))
    }))
}

//! A fountain of particles that start again from the centre when they die. Writes `particles.png`.

use std::f32::consts::TAU;

use warpweft::prelude::*;

const GRAVITY: Vec2 = vec2(0.0, 0.6);

#[derive(Clone, Copy, GpuStruct)]
struct Particle {
    position: Vec2,
    velocity: Vec2,
    life: f32,
    seed: u32,
}

#[callable]
impl Particle {
    /// The next of this particle's own random numbers, from 0 to 1.
    fn random(&mut self) -> f32 {
        self.seed = self.seed.wrapping_add(0x9e37_79b9);
        let mixed = (self.seed ^ self.seed >> 16).wrapping_mul(0x85eb_ca6b);
        let mixed = (mixed ^ mixed >> 13).wrapping_mul(0xc2b2_ae35);
        (mixed >> 8) as f32 / (1 << 24) as f32
    }

    fn respawn(&mut self) {
        self.position = Vec2::ZERO;
        self.velocity = Vec2::from_angle(TAU * self.random()) * (0.1 + 0.5 * self.random()) - 0.7 * GRAVITY;
        self.life = 0.5 + 1.5 * self.random();
    }

    fn advance(&mut self, dt: f32) {
        self.velocity += GRAVITY * dt;
        self.position += self.velocity * dt;
        self.life -= dt;
    }
}

#[kernel]
fn update(id: usize, particles: &mut [Particle], dt: f32) {
    let particle = &mut particles[id];
    if particle.life <= 0.0 {
        particle.respawn();
    }
    particle.advance(dt);
}

/// Several particles may land on one pixel, so each adds its light atomically.
#[kernel]
fn splat(id: usize, particles: &[Particle], light: &mut [f32], size: IVec2) {
    let Particle { position, life, .. } = particles[id];
    let centre = size / 2 + (position * size.y as f32 / 2.0).as_ivec2();
    for offset in [IVec2::ZERO, IVec2::X, IVec2::Y, IVec2::ONE] {
        let pixel = centre + offset;
        if life > 0.0 && pixel.cmpge(IVec2::ZERO).all() && pixel.cmplt(size).all() {
            atomic::add(&mut light[(pixel.y * size.x + pixel.x) as usize], life);
        }
    }
}

#[kernel]
fn develop(id: UVec2, light: &[f32], image: &mut Image2D<Vec3>) {
    let exposure = light[(id.y * image.width() + id.x) as usize];
    image.write(id, 1.0 - (-exposure * vec3(4.0, 1.5, 0.5)).exp());
}

fn main() -> warpweft::Result<()> {
    let device = Device::auto()?;
    let unborn = |seed| Particle {
        position: Vec2::ZERO,
        velocity: Vec2::ZERO,
        life: 0.0,
        seed,
    };
    let particles = device.buffer(&Vec::from_iter((0..1000).map(unborn)))?;
    for _ in 0..300 {
        update::launch(&device, particles.len(), &particles, 1.0 / 60.0)?;
    }

    let size = ivec2(640, 480);
    let light = device.buffer_zeroed(size.element_product() as usize)?;
    let image = device.texture_2d(size.x as u32, size.y as u32, Format::Rgba8)?;
    splat::launch(&device, particles.len(), &particles, &light, size)?;
    develop::launch(&device, size, &light, &image)?;
    image.save("particles.png")
}

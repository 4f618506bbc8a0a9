use warpweft::glam::Vec3;
use warpweft::{GpuStruct, callable, kernel};

#[derive(Clone, Copy, GpuStruct, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Particle {
    position: Vec3,
    velocity: Vec3,
    life: f32,
}

#[callable]
pub fn advance(particle: &mut Particle, step: f32) {
    particle.velocity.y -= 9.81 * step;
    particle.position += particle.velocity * step;
    if particle.position.y < 0.0 {
        particle.position.y = -particle.position.y;
        particle.velocity.y *= -0.8;
    }
    particle.velocity *= 0.999;
    particle.life -= step;
}

#[kernel]
pub fn simulate(id: usize, particles: &mut [Particle], step: f32) {
    let mut particle = particles[id];
    advance(&mut particle, step);
    particles[id] = particle;
}

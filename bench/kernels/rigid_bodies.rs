use warpweft::glam::{Quat, Vec3};
use warpweft::{GpuStruct, kernel};

const GRAVITY: Vec3 = Vec3::new(0.0, -9.81, 0.0);
const ANGULAR_DAMPING: f32 = 0.1;

#[derive(Clone, Copy, GpuStruct, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Spatial {
    angular: Vec3,
    linear: Vec3,
}

#[derive(Clone, Copy, GpuStruct, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Mass {
    /// About the body's own axes.
    inertia: Vec3,
    inverse: f32,
}

/// A semi-implicit Euler step, with the gyroscopic torque.
#[kernel]
pub fn integrate(
    id: usize,
    masses: &[Mass],
    forces: &[Spatial],
    positions: &mut [Vec3],
    rotations: &mut [Quat],
    velocities: &mut [Spatial],
    dt: f32,
) {
    let (mass, force, velocity, rotation) = (masses[id], forces[id], velocities[id], rotations[id]);
    let linear = velocity.linear + (force.linear * mass.inverse + GRAVITY) * dt;

    let spin = rotation.inverse() * velocity.angular;
    let torque = rotation.inverse() * force.angular - spin.cross(mass.inertia * spin);
    let angular = rotation * (spin + torque / mass.inertia * dt) * (1.0 - ANGULAR_DAMPING * dt);

    let turn = angular * (0.5 * dt);
    positions[id] += linear * dt;
    rotations[id] = (Quat::from_xyzw(turn.x, turn.y, turn.z, 1.0) * rotation).normalize();
    velocities[id] = Spatial { angular, linear };
}

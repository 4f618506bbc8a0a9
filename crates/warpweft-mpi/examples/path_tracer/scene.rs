//! A path tracer for a room with two balls in it. It knows nothing of ranks.

use std::f32::consts::TAU;

use warpweft::prelude::*;

const BOUNCES: u32 = 5;

#[derive(Clone, Copy, GpuStruct)]
struct Hit {
    distance: f32,
    normal: Vec3,
    colour: Vec3,
    is_mirror: bool,
}

/// A number from 0 to 1.
#[callable]
fn random(state: &mut u32) -> f32 {
    *state = state.wrapping_mul(747_796_405).wrapping_add(2_891_336_453);
    let mixed = (*state ^ (*state >> 15)).wrapping_mul(0x2c1b_3c6d);
    (mixed >> 8) as f32 / 16_777_216.0
}

/// Where a ray meets the inside of the room, which runs from -1 to 1 across and to 3 behind the camera.
#[callable]
fn hit_room(origin: Vec3, direction: Vec3) -> Hit {
    let far = Vec3::select(direction.cmpge(Vec3::ZERO), vec3(1.0, 1.0, 3.0), Vec3::NEG_ONE);
    let distances = (far - origin).abs() / direction.abs();
    let distance = distances.min_element();
    let normal = Vec3::select(distances.cmpeq(Vec3::splat(distance)), -far.signum(), Vec3::ZERO);
    let colour = if normal.x > 0.0 {
        vec3(0.75, 0.2, 0.2)
    } else if normal.x < 0.0 {
        vec3(0.2, 0.3, 0.75)
    } else {
        Vec3::splat(0.75)
    };
    Hit {
        distance,
        normal,
        colour,
        is_mirror: false,
    }
}

#[callable]
fn hit_ball(nearest: &mut Hit, origin: Vec3, direction: Vec3, centre: Vec3, is_mirror: bool) {
    let (radius, offset) = (0.4, centre - origin);
    let along = offset.dot(direction);
    let gap = radius * radius - offset.length_squared() + along * along;
    let distance = along - gap.max(0.0).sqrt();
    if gap > 0.0 && distance > 0.0 && distance < nearest.distance {
        let normal = (direction * distance - offset) / radius;
        *nearest = Hit {
            distance,
            normal,
            colour: Vec3::splat(0.9),
            is_mirror,
        };
    }
}

#[callable]
fn radiance(mut origin: Vec3, mut direction: Vec3, state: &mut u32) -> Vec3 {
    let (mut light, mut weight) = (Vec3::ZERO, Vec3::ONE);
    for _ in 0..BOUNCES {
        let mut hit = hit_room(origin, direction);
        hit_ball(&mut hit, origin, direction, vec3(-0.45, -0.6, -0.3), true);
        hit_ball(&mut hit, origin, direction, vec3(0.45, -0.6, 0.3), false);
        origin += direction * hit.distance + hit.normal * 0.001;
        if origin.y > 0.99 && origin.xz().length() < 0.6 {
            light += weight * 6.0;
        }
        weight *= hit.colour;
        let (height, turn) = (2.0 * random(state) - 1.0, TAU * random(state));
        let ring = (1.0 - height * height).sqrt();
        direction = if hit.is_mirror {
            direction.reflect(hit.normal)
        } else {
            (hit.normal + 0.999 * vec3(ring * turn.cos(), ring * turn.sin(), height)).normalize()
        };
    }
    light
}

/// Each pixel's random numbers depend on its place alone, so any split gives the same picture.
#[kernel]
pub fn trace(id: UVec2, picture: &mut Image2D, samples: u32) {
    let size = picture.size().as_vec2();
    let mut state = (id.y * picture.width() + id.x).wrapping_mul(0x9e37_79b9);
    let mut sum = Vec3::ZERO;
    for _ in 0..samples {
        let point = id.as_vec2() + vec2(random(&mut state), random(&mut state));
        let screen = (2.0 * point - size) / size.y;
        sum += radiance(
            vec3(0.0, 0.0, 2.9),
            vec3(screen.x, -screen.y, -2.2).normalize(),
            &mut state,
        );
    }
    picture.write(id, (sum / samples as f32).extend(1.0));
}

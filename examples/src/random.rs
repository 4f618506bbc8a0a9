//! Random numbers for kernels: a struct with methods, which works on the host as well.

use std::f32::consts::TAU;

use warpweft::prelude::*;

#[derive(Clone, Copy, GpuStruct)]
pub struct Random {
    state: u32,
}

/// Mixes the bits of a word.
#[callable]
fn scramble(word: u32) -> u32 {
    let word = (word ^ (word >> 16)).wrapping_mul(0x7feb_352d);
    let word = (word ^ (word >> 15)).wrapping_mul(0x846c_a68b);
    word ^ (word >> 16)
}

#[callable]
impl Random {
    pub fn new(stream: u32, round: u32) -> Self {
        Self {
            state: scramble(scramble(stream).wrapping_add(round)),
        }
    }

    /// Uniform in `0..1`.
    pub fn unit(&mut self) -> f32 {
        self.state = self.state.wrapping_add(0x9e37_79b9);
        (scramble(self.state) >> 8) as f32 / 16_777_216.0
    }

    /// Uniform in the square from -1 to 1.
    pub fn in_square(&mut self) -> Vec2 {
        vec2(self.unit(), self.unit()) * 2.0 - 1.0
    }

    /// Uniform on the unit sphere.
    pub fn direction(&mut self) -> Vec3 {
        let (z, angle) = (self.unit() * 2.0 - 1.0, self.unit() * TAU);
        (vec2(angle.cos(), angle.sin()) * (1.0 - z * z).sqrt()).extend(z)
    }
}

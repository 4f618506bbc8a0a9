//! Perlin's gradient noise, with a hash in place of a table.

use crate::GpuData;
use crate::prelude::*;

/// What the hash multiplies each coordinate by.
const STRIDES: [u32; 4] = [0x9e37_79b1, 0x85eb_ca77, 0xc2b2_ae3d, 0x27d4_eb2f];

/// Shifts each octave, so that their lattices, on which noise is zero, do not coincide.
const OCTAVE_SHIFT: Vec4 = vec4(0.381_966, 0.754_878, 0.569_840, 0.220_744);

/// A smooth random function of one to four coordinates, whose features are about 1 apart.
///
/// Its values lie in `-1..=1`, and are zero at whole coordinates.
#[derive(Clone, Copy, Debug, PartialEq, Eq, GpuStruct)]
pub struct Noise {
    seed: u32,
}

/// Where noise can be taken: `f32`, `Vec2`, `Vec3` or `Vec4`.
///
/// It is implemented by warpweft alone.
#[callable]
pub trait NoisePoint: GpuData + sealed::Sealed {
    #[doc(hidden)]
    const AXES: usize;
    /// One over the greatest value that the unscaled noise can have.
    #[doc(hidden)]
    const SCALE: f32;
    #[doc(hidden)]
    fn noise_coordinates(self) -> Vec4;
    #[doc(hidden)]
    fn from_noise_coordinates(coordinates: Vec4) -> Self;
}

mod sealed {
    pub trait Sealed {}
}

macro_rules! points {
    ($($ty:ty: $axes:literal, $greatest:literal, |$value:ident| $widened:expr, $narrowed:expr;)*) => {$(
        impl sealed::Sealed for $ty {}

        #[callable]
        impl NoisePoint for $ty {
            const AXES: usize = $axes;
            const SCALE: f32 = 1.0 / $greatest;

            fn noise_coordinates(self) -> Vec4 {
                let $value = self;
                $widened
            }

            fn from_noise_coordinates($value: Vec4) -> Self {
                $narrowed
            }
        }
    )*};
}

points! {
    f32: 1, 0.5, |v| vec4(v, 0.0, 0.0, 0.0), v.x;
    Vec2: 2, 1.0, |v| vec4(v.x, v.y, 0.0, 0.0), v.xy();
    Vec3: 3, 1.037, |v| v.extend(0.0), v.xyz();
    Vec4: 4, 1.537, |v| v, v;
}

#[callable]
fn scramble(word: u32) -> u32 {
    let word = (word ^ (word >> 16)).wrapping_mul(0x7feb_352d);
    let word = (word ^ (word >> 15)).wrapping_mul(0x846c_a68b);
    word ^ (word >> 16)
}

/// One component of the gradient at a corner, which points to the middle of an edge of a cube. On a line it is any slope.
#[callable]
fn corner_slope(hash: u32, axis: usize, axes: usize) -> f32 {
    let sign: f32 = if hash >> axis & 1 == 0 { 1.0 } else { -1.0 };
    if axes == 1 {
        return sign * (hash >> 8) as f32 * (1.0 / 16_777_216.0);
    }
    let flat_axis = ((hash >> 8) * axes.max(3) as u32) >> 24;
    if flat_axis == axis as u32 { 0.0 } else { sign }
}

#[callable]
impl Noise {
    /// Each seed gives another function.
    pub fn new(seed: u32) -> Self {
        Self { seed: scramble(seed) }
    }

    /// The value at a point.
    pub fn at<P: NoisePoint>(self, point: P) -> f32 {
        self.with_gradient(point).0
    }

    /// The value at a point, and its gradient there.
    pub fn with_gradient<P: NoisePoint>(self, point: P) -> (f32, P) {
        let (value, gradient) = self.evaluate::<P>(point.noise_coordinates());
        (value, P::from_noise_coordinates(gradient))
    }

    /// The weighted mean of `octaves` noises, each twice as fine and half as strong as the one before.
    pub fn fractal<P: NoisePoint>(self, point: P, octaves: u32) -> f32 {
        let (mut coordinates, mut weight): (Vec4, f32) = (point.noise_coordinates(), 1.0);
        let (mut sum, mut total): (f32, f32) = (0.0, 0.0);
        for octave in 0..octaves {
            sum += weight * self.sibling(octave).evaluate::<P>(coordinates).0;
            total += weight;
            (coordinates, weight) = (2.0 * coordinates + OCTAVE_SHIFT, 0.5 * weight);
        }
        sum / total.max(1.0)
    }

    /// A flow with no divergence, in a plane.
    pub fn curl2(self, point: Vec2) -> Vec2 {
        -self.with_gradient(point).1.perp()
    }

    /// A flow with no divergence, in space. A point's fourth coordinate, such as the time, changes the flow smoothly.
    pub fn curl3<P: NoisePoint>(self, point: P) -> Vec3 {
        let [x, y, z] = [0, 1, 2].map(|axis| self.sibling(axis).evaluate::<P>(point.noise_coordinates()).1);
        vec3(z.y - y.z, x.z - z.x, y.x - x.y)
    }

    /// An unrelated function, or for 0 this one.
    fn sibling(self, number: u32) -> Self {
        Self {
            seed: self.seed ^ scramble(number),
        }
    }

    fn evaluate<P: NoisePoint>(self, point: Vec4) -> (f32, Vec4) {
        let (cell, t) = (point.floor().as_ivec4().as_uvec4(), point - point.floor());
        let fade = t * t * t * (t * (6.0 * t - 15.0) + 10.0);
        let fade_slope = 30.0 * t * t * (t - 1.0) * (t - 1.0);
        let (mut value, mut gradient): (f32, Vec4) = (0.0, Vec4::ZERO);
        for corner in 0..1_u32 << P::AXES {
            let mut key = 0_u32;
            for axis in 0..P::AXES {
                let coordinate = cell[axis].wrapping_add(corner >> axis & 1);
                key = key.wrapping_add(coordinate.wrapping_mul(STRIDES[axis]));
            }
            let hash = scramble(key ^ self.seed);

            // The corner adds `weight * ramp`: a product over the axes times a sum over them.
            let (mut weight, mut weight_slope): (f32, Vec4) = (1.0, Vec4::ZERO);
            let (mut ramp, mut ramp_slope): (f32, Vec4) = (0.0, Vec4::ZERO);
            for axis in 0..P::AXES {
                let (offset, share, share_slope) = match corner >> axis & 1 {
                    0 => (t[axis], 1.0 - fade[axis], -fade_slope[axis]),
                    _ => (t[axis] - 1.0, fade[axis], fade_slope[axis]),
                };
                weight_slope *= share;
                weight_slope[axis] = weight * share_slope;
                weight *= share;
                ramp_slope[axis] = corner_slope(hash, axis, P::AXES);
                ramp += ramp_slope[axis] * offset;
            }
            value += weight * ramp;
            gradient += weight * ramp_slope + weight_slope * ramp;
        }
        (P::SCALE * value, P::SCALE * gradient)
    }
}

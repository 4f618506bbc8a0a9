//! Philox4x32-10, from Salmon et al., "Parallel random numbers: as easy as 1, 2, 3".

use std::ops::Range;

use super::functions::{direction, exponential, fraction};
use crate::GpuData;
use crate::glam::{USizeVec2, USizeVec3};
use crate::prelude::*;

const ROUNDS: u32 = 10;
const MULTIPLIERS: [u64; 2] = [0xd251_1f53, 0xcd9e_8d57];
const KEY_STEPS: UVec2 = uvec2(0x9e37_79b9, 0xbb67_ae85);

/// A stream of random numbers. It costs nothing to make, and can be kept in a buffer.
///
/// Each call is one *draw*, which depends only on the seed, the stream and the number of draws before it. A vector
/// costs no more than a number. It is not for secrets.
#[derive(Clone, Copy, Debug, PartialEq, Eq, GpuStruct)]
pub struct Rng {
    key: UVec2,
    stream: UVec2,
    draw: UVec2,
}

/// What can number a stream: an integer of 32 or 64 bits, or any thread's id.
///
/// It is implemented by warpweft alone.
#[callable]
pub trait StreamId: GpuData + sealed::Sealed {
    #[doc(hidden)]
    fn stream_words(self) -> UVec3;
}

mod sealed {
    pub trait Sealed {}
}

macro_rules! stream_ids {
    ($($($ty:ty),*: |$id:ident| $words:expr;)*) => {$($(
        impl sealed::Sealed for $ty {}

        #[callable]
        impl StreamId for $ty {
            fn stream_words(self) -> UVec3 {
                let $id = self;
                $words
            }
        }
    )*)*};
}

stream_ids! {
    u32: |id| uvec3(id, 0, 0);
    u64: |id| halves(id).extend(0);
    i32, i64, usize: |id| halves(id as u64).extend(0);
    UVec2: |id| id.extend(0);
    IVec2, USizeVec2: |id| id.as_uvec2().extend(0);
    UVec3: |id| id;
    IVec3, USizeVec3: |id| id.as_uvec3();
}

#[callable]
fn halves(word: u64) -> UVec2 {
    uvec2(word as u32, (word >> 32) as u32)
}

#[callable]
impl Rng {
    /// The start of a stream. Every pair of a seed and a stream is independent of the others, so a frame's number will
    /// do for the seed, and the thread's id for the stream.
    pub fn new(seed: impl StreamId, stream: impl StreamId) -> Self {
        let (seed, stream) = (seed.stream_words(), stream.stream_words());
        // The key and the stream have two words each, so a third axis starts a multiple of 2³² draws further on.
        Self {
            key: seed.xy(),
            stream: stream.xy(),
            draw: uvec2(0, stream.z ^ seed.z.reverse_bits()),
        }
    }

    /// Passes over `draws` draws, at no cost.
    pub fn skip(&mut self, draws: u64) {
        let (low, carries) = self.draw.x.overflowing_add(draws as u32);
        let high = self.draw.y.wrapping_add((draws >> 32) as u32);
        self.draw = uvec2(low, high.wrapping_add(carries as u32));
    }

    /// 128 random bits.
    pub fn bits4(&mut self) -> UVec4 {
        let (mut key, mut words) = (
            self.key,
            uvec4(self.draw.x, self.draw.y, self.stream.x, self.stream.y),
        );
        self.skip(1);
        for _ in 0..ROUNDS {
            let first = halves(words.x as u64 * MULTIPLIERS[0]);
            let second = halves(words.z as u64 * MULTIPLIERS[1]);
            words = uvec4(
                second.y ^ words.y ^ key.x,
                second.x,
                first.y ^ words.w ^ key.y,
                first.x,
            );
            key = key.wrapping_add(KEY_STEPS);
        }
        words
    }

    /// 32 random bits.
    pub fn bits(&mut self) -> u32 {
        self.bits4().x
    }

    /// An integer in `0..count`, each as likely as another to within 2⁻⁶⁴. The count must not be zero.
    pub fn below(&mut self, count: u32) -> u32 {
        assert!(count > 0, "no number is below 0");
        let (bits, count) = (self.bits4().as_u64vec4(), count as u64);
        ((bits.x * count + ((bits.y * count) >> 32)) >> 32) as u32
    }

    /// True with this probability.
    pub fn chance(&mut self, probability: f32) -> bool {
        self.uniform() < probability
    }

    /// Uniform in `0..1`, which leaves out 1.
    pub fn uniform(&mut self) -> f32 {
        fraction(self.bits())
    }

    /// Two such numbers.
    pub fn uniform2(&mut self) -> Vec2 {
        self.uniform4().xy()
    }

    /// Three such numbers.
    pub fn uniform3(&mut self) -> Vec3 {
        self.uniform4().xyz()
    }

    /// Four such numbers.
    pub fn uniform4(&mut self) -> Vec4 {
        let bits = self.bits4();
        vec4(
            fraction(bits.x),
            fraction(bits.y),
            fraction(bits.z),
            fraction(bits.w),
        )
    }

    /// Uniform in `0..1`, with 53 bits.
    pub fn uniform_f64(&mut self) -> f64 {
        let bits = self.bits4();
        (bits.x as f64 + (bits.y >> 11) as f64 / 2_097_152.0) / 4_294_967_296.0
    }

    /// Uniform in a range, which leaves out its end unless it is empty.
    pub fn uniform_in(&mut self, range: Range<f32>) -> f32 {
        let value = range.start + (range.end - range.start) * self.uniform();
        if value == range.end { range.start } else { value }
    }

    /// Normal, with a mean of 0 and a variance of 1.
    pub fn normal(&mut self) -> f32 {
        self.normal4().x
    }

    /// Two such numbers.
    pub fn normal2(&mut self) -> Vec2 {
        self.normal4().xy()
    }

    /// Three such numbers.
    pub fn normal3(&mut self) -> Vec3 {
        self.normal4().xyz()
    }

    /// Four such numbers.
    pub fn normal4(&mut self) -> Vec4 {
        let bits = self.bits4();
        let first = (2.0 * exponential(bits.x)).sqrt() * direction(bits.y);
        let second = (2.0 * exponential(bits.z)).sqrt() * direction(bits.w);
        vec4(first.x, first.y, second.x, second.y)
    }

    /// Exponential, with a mean of 1.
    pub fn exponential(&mut self) -> f32 {
        exponential(self.bits())
    }

    /// Uniform on the unit circle.
    pub fn on_circle(&mut self) -> Vec2 {
        direction(self.bits())
    }

    /// Uniform within the unit circle.
    pub fn in_disc(&mut self) -> Vec2 {
        let bits = self.bits4();
        fraction(bits.x).sqrt() * direction(bits.y)
    }

    /// Uniform on the unit sphere.
    pub fn on_sphere(&mut self) -> Vec3 {
        let bits = self.bits4();
        let z = 1.0 - 2.0 * fraction(bits.x);
        ((1.0 - z * z).sqrt() * direction(bits.y)).extend(z)
    }

    /// Uniform within the unit sphere. It takes two draws.
    pub fn in_ball(&mut self) -> Vec3 {
        // The greatest of three uniform numbers is distributed as the cube root of one.
        self.on_sphere() * self.uniform3().max_element()
    }

    /// Uniform on the half of the unit sphere that `normal` points to.
    pub fn on_hemisphere(&mut self, normal: Vec3) -> Vec3 {
        let point = self.on_sphere();
        if point.dot(normal) < 0.0 { -point } else { point }
    }

    /// On that half, with a density of `cos θ / π`: the way that a matte surface scatters. `normal` has a length of 1.
    pub fn cosine_hemisphere(&mut self, normal: Vec3) -> Vec3 {
        let bits = self.bits4();
        let (spread, (tangent, bitangent)) = (fraction(bits.x), normal.any_orthonormal_pair());
        let across = spread.sqrt() * direction(bits.y);
        across.x * tangent + across.y * bitangent + (1.0 - spread).sqrt() * normal
    }
}

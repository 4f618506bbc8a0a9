//! Rays, and their test against boxes.

use super::Aabb;
use crate::prelude::*;

/// Covers the rounding of both tests, so that a box is never missed by a ray that hits a triangle in it.
const MARGIN: f32 = 1.0 + 1e-5;

/// The points `origin + distance * direction`, for distances from zero on.
///
/// The direction need not have a length of 1, and distances are in units of that length.
#[derive(Clone, Copy, Debug, PartialEq, GpuStruct)]
#[repr(C)]
pub struct Ray {
    /// Where it starts.
    pub origin: Vec3,
    /// Where it goes.
    pub direction: Vec3,
}

#[callable]
impl Ray {
    /// A ray from its parts.
    pub fn new(origin: Vec3, direction: Vec3) -> Self {
        Self { origin, direction }
    }

    /// The point at a distance.
    pub fn at(self, distance: f32) -> Vec3 {
        self.origin + distance * self.direction
    }

    /// The distance at which it enters a box, which is zero if it starts inside.
    pub fn enters(self, bounds: Aabb) -> Option<f32> {
        let distance = Slabs::new(self).entry(bounds);
        (self.is_finite() && !bounds.is_empty() && distance <= f32::MAX).then_some(distance)
    }

    pub(super) fn is_finite(self) -> bool {
        self.origin.is_finite() & self.direction.is_finite()
    }
}

/// A ray that is ready to meet many boxes.
#[derive(Clone, Copy, GpuStruct)]
pub(super) struct Slabs {
    origin: Vec3,
    inverse: Vec3,
}

#[callable]
impl Slabs {
    pub(super) fn new(ray: Ray) -> Self {
        Self {
            origin: ray.origin,
            inverse: ray.direction.recip(),
        }
    }

    /// The distance at which the ray enters, or infinity.
    pub(super) fn entry(self, bounds: Aabb) -> f32 {
        let is_falling = self.inverse.cmplt(Vec3::ZERO);
        let enters = (Vec3::select(is_falling, bounds.max, bounds.min) - self.origin) * self.inverse;
        let leaves = (Vec3::select(is_falling, bounds.min, bounds.max) - self.origin) * self.inverse;
        // A ray that runs within a face gives a NaN for that axis, which `min` and `max` pass over.
        let near = 0.0_f32.max(enters.x).max(enters.y).max(enters.z);
        let far = f32::MAX.min(leaves.x).min(leaves.y).min(leaves.z);
        if near <= far * MARGIN { near } else { f32::INFINITY }
    }
}

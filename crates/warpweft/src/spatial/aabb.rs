//! Boxes, and what the structures need to know of their elements.

use crate::GpuData;
use crate::algorithms::{Map, Reduction};
use crate::derivatives::detach;
use crate::glam::Vec3A;
use crate::prelude::*;

/// A box whose edges lie along the axes. Its faces belong to it.
#[derive(Clone, Copy, Debug, PartialEq, GpuStruct)]
#[repr(C)]
pub struct Aabb {
    /// The least coordinates.
    pub min: Vec3,
    /// The greatest coordinates.
    pub max: Vec3,
}

impl Aabb {
    /// The box that holds nothing. Its union with another is that other.
    pub const EMPTY: Self = Self {
        min: Vec3::MAX,
        max: Vec3::MIN,
    };
}

#[callable]
impl Aabb {
    /// The box between two corners.
    pub fn new(min: Vec3, max: Vec3) -> Self {
        Self { min, max }
    }

    /// The box around a ball.
    pub fn around(centre: Vec3, radius: f32) -> Self {
        Self::new(centre - radius, centre + radius)
    }

    /// The middle.
    pub fn centre(self) -> Vec3 {
        0.5 * self.min + 0.5 * self.max
    }

    /// Whether it holds no point, as when it has a NaN.
    pub fn is_empty(self) -> bool {
        !self.min.cmple(self.max).all()
    }

    /// The least box that holds both.
    #[must_use]
    pub fn union(self, other: Self) -> Self {
        Self::new(self.min.min(other.min), self.max.max(other.max))
    }

    /// Whether it holds the point.
    pub fn contains(self, point: Vec3) -> bool {
        (self.min.cmple(point) & point.cmple(self.max)).all()
    }

    /// Whether the two have a point in common.
    pub fn overlaps(self, other: Self) -> bool {
        !(self.is_empty() | other.is_empty()) & (self.min.cmple(other.max) & other.min.cmple(self.max)).all()
    }

    /// The square of the distance from a point, which is zero inside.
    pub fn distance_squared(self, point: Vec3) -> f32 {
        (self.min - point)
            .max(point - self.max)
            .max(Vec3::ZERO)
            .length_squared()
    }
}

/// Something that is at a point: a `Vec3`, a `Vec2` with z as zero, or the first three components of a `Vec4`.
///
/// Implement it with `#[callable]` for your own particle or vertex.
#[callable]
#[diagnostic::on_unimplemented(
    message = "`{Self}` has no position",
    note = "write `#[callable] impl Position for {Self} {{ fn position(&self) -> Vec3 {{ .. }} }}`"
)]
pub trait Position: GpuData {
    /// Where it is.
    fn position(&self) -> Vec3;
}

macro_rules! positions {
    ($($ty:ty: |$point:ident| $position:expr;)*) => {$(
        #[callable]
        impl Position for $ty {
            fn position(&self) -> Vec3 {
                let $point = *self;
                $position
            }
        }
    )*};
}

positions! {
    Vec2: |point| point.extend(0.0);
    Vec3: |point| point;
    Vec3A: |point| point.to_vec3();
    Vec4: |point| point.xyz();
}

/// Something that fits in a box. Implement it with `#[callable]` for your own shapes.
#[callable]
#[diagnostic::on_unimplemented(
    message = "`{Self}` has no bounds",
    note = "write `#[callable] impl Bounded for {Self} {{ fn bounds(&self) -> Aabb {{ .. }} }}`"
)]
pub trait Bounded: GpuData {
    /// A box that holds it. If that is empty, no query finds it.
    fn bounds(&self) -> Aabb;
}

#[callable]
impl Bounded for Aabb {
    fn bounds(&self) -> Aabb {
        *self
    }
}

/// Finds the box around the points that are finite.
#[derive(Clone, Copy, GpuStruct)]
pub(super) struct Extent;

#[callable]
impl<P: Position> Map<P, Aabb> for Extent {
    fn apply(self, point: P) -> Aabb {
        let point = detach(point.position());
        if point.is_finite() {
            Aabb::new(point, point)
        } else {
            Aabb::EMPTY
        }
    }
}

#[callable]
impl Reduction<Aabb> for Extent {
    fn identity(self) -> Aabb {
        Aabb::EMPTY
    }

    fn combine(self, a: Aabb, b: Aabb) -> Aabb {
        a.union(b)
    }
}

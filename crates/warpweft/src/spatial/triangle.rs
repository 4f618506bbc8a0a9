//! Triangles: where a ray hits one, and its closest point.

use super::{Aabb, Bounded, Ray};
use crate::derivatives::detach;
use crate::prelude::*;

/// Three corners. A point on it is given by *weights*, one for each corner, which add up to 1.
#[derive(Clone, Copy, Debug, PartialEq, GpuStruct)]
#[repr(C)]
pub struct Triangle {
    /// The first corner.
    pub a: Vec3,
    /// The second.
    pub b: Vec3,
    /// The third.
    pub c: Vec3,
}

#[callable]
impl Bounded for Triangle {
    /// It is empty unless the corners are finite.
    fn bounds(&self) -> Aabb {
        let Self { a, b, c } = *self;
        match a.is_finite() & b.is_finite() & c.is_finite() {
            true => Aabb::new(a.min(b).min(c), a.max(b).max(c)),
            false => Aabb::EMPTY,
        }
    }
}

/// The share of the way from `start` to `end` that comes closest to `point`.
#[callable]
fn along_edge(start: Vec3, end: Vec3, point: Vec3) -> f32 {
    let edge = end - start;
    ((point - start).dot(edge) / edge.length_squared().max(f32::MIN_POSITIVE)).clamp(0.0, 1.0)
}

#[callable]
impl Triangle {
    /// The point with these weights.
    pub fn at(self, weights: Vec3) -> Vec3 {
        self.a + weights.y * (self.b - self.a) + weights.z * (self.c - self.a)
    }

    /// The unit vector to the side from which the corners go anticlockwise, or zero if there is no area.
    pub fn normal(self) -> Vec3 {
        // Its squared length is a side's fourth power, which would be out of range in very small or large units.
        let across = (self.b - self.a).cross(self.c - self.a);
        let size = detach(across).abs().max_element().max(f32::MIN_POSITIVE);
        (across * size.recip()).normalize_or_zero()
    }

    /// The distance at which a ray hits either side, and the weights of that point.
    ///
    /// In precise math, no ray slips between triangles that share an edge or a corner.
    pub fn hit_by(self, ray: Ray) -> Option<(f32, Vec3)> {
        let (distance, weights) = Sight::new(ray).meets(self);
        (distance <= f32::MAX).then_some((distance, weights))
    }

    /// The weights of the point that is closest to `point`.
    pub fn closest_to(self, point: Vec3) -> Vec3 {
        let Self { a, b, c } = self;
        let [ab, bc, ca] = [
            along_edge(a, b, point),
            along_edge(b, c, point),
            along_edge(c, a, point),
        ];
        let normal = self.normal();
        let (y, z) = (
            (point - a).cross(c - a).dot(normal),
            (b - a).cross(point - a).dot(normal),
        );
        let area = (b - a).cross(c - a).dot(normal);

        // The normal of a sliver is mostly rounding error, so its edges compete even if the point seems to be above it.
        let mut best = vec3(1.0 - ab, ab, 0.0);
        let mut least = self.at(best).distance_squared(point);
        let is_above = (y > 0.0) & (z > 0.0) & (y + z < area);
        let inside = if is_above {
            vec3(area - y - z, y, z) / area
        } else {
            best
        };
        for weights in [vec3(0.0, 1.0 - bc, bc), vec3(ca, 0.0, 1.0 - ca), inside] {
            let distance = self.at(weights).distance_squared(point);
            if distance <= least {
                (best, least) = (weights, distance);
            }
        }
        best
    }
}

/// A shear that makes a ray the z axis, from Woop, Benthin and Wald, "Watertight ray/triangle intersection".
///
/// Triangles that share an edge compute the same number for it, with opposite signs. So a ray is on the inner side of one.
#[derive(Clone, Copy, GpuStruct)]
pub(super) struct Sight {
    origin: Vec3,
    shear: Mat3,
}

#[callable]
impl Sight {
    pub(super) fn new(ray: Ray) -> Self {
        let (direction, size) = (ray.direction, ray.direction.abs());
        let z = if size.x > size.y.max(size.z) {
            Vec3::X
        } else if size.y > size.z {
            Vec3::Y
        } else {
            Vec3::Z
        };
        let (x, y, depth) = (z.zxy(), z.yzx(), z / direction.dot(z));
        Self {
            origin: ray.origin,
            shear: Mat3::from_cols(x - direction.dot(x) * depth, y - direction.dot(y) * depth, depth)
                .transpose(),
        }
    }

    fn corners(self, triangle: Triangle) -> [Vec3; 3] {
        [triangle.a, triangle.b, triangle.c].map(|corner| self.shear * (corner - self.origin))
    }

    /// Whether the ray passes through. Unlike a hit, that holds for just one of the triangles around an edge or a corner.
    ///
    /// It counts the edges that pass over the ray, as one does for a polygon. Triangles that share an edge agree on it, so
    /// however that is rounded, the whole line passes through a closed mesh an even number of times.
    pub(super) fn crosses(self, triangle: Triangle) -> bool {
        let [a, b, c] = self.corners(triangle);
        let is_within = passes_over(a, b) ^ passes_over(b, c) ^ passes_over(c, a);
        // Edge on, the weights are rounding errors, so they are made to blend the corners' distances whatever they are.
        let weights = edge_areas(a, b, c).abs() + f32::MIN_POSITIVE;
        is_within & ((weights / weights.element_sum()).dot(vec3(a.z, b.z, c.z)) >= 0.0)
    }

    /// The distance, which is infinite for a miss, and the weights.
    pub(super) fn meets(self, triangle: Triangle) -> (f32, Vec3) {
        let [a, b, c] = self.corners(triangle);
        let areas = edge_areas(a, b, c);
        let weights = areas * areas.element_sum().recip();
        let distance = weights.dot(vec3(a.z, b.z, c.z));
        // Edge on, the areas are rounding errors, and may agree though the ray passes by.
        let straddles = |sides: Vec3| !(sides.cmpgt(Vec3::ZERO).all() | sides.cmplt(Vec3::ZERO).all());
        let is_hit = weights.cmpge(Vec3::ZERO).all()
            & straddles(vec3(a.x, b.x, c.x))
            & straddles(vec3(a.y, b.y, c.y))
            & (areas.element_sum() != 0.0)
            & (distance >= 0.0);
        (if is_hit { distance } else { f32::INFINITY }, weights)
    }
}

/// Twice the area between the z axis and the edge that faces each corner.
#[callable]
fn edge_areas(a: Vec3, b: Vec3, c: Vec3) -> Vec3 {
    vec3(
        b.xy().perp_dot(c.xy()),
        c.xy().perp_dot(a.xy()),
        a.xy().perp_dot(b.xy()),
    )
}

/// Whether an edge, seen along z, crosses the positive y axis. It is the same for either order of its ends.
#[callable]
fn passes_over(start: Vec3, end: Vec3) -> bool {
    let (left, right) = if start.x < end.x {
        (start, end)
    } else {
        (end, start)
    };
    (left.x <= 0.0) & (right.x > 0.0) & (left.x * right.y < left.y * right.x)
}

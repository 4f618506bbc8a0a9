//! The queries of a hierarchy.

use super::ray::Slabs;
use super::{Aabb, Bvh, Ray};
use crate::derivatives::detach;
use crate::prelude::*;

/// Set in a link to an element, and clear in one to a node.
pub(super) const LEAF: u32 = 1 << 31;

/// Each level of the tree uses up a bit of the 64 of a code, or of the 30 of a place.
const DEPTH: usize = 96;

/// A limit that ends a search.
const STOP: f32 = -1.0;

#[derive(Clone, Copy, GpuStruct)]
#[repr(C, align(16))]
pub(super) struct Child {
    pub(super) bounds: Aabb,
    pub(super) link: u32,
}

/// A node holds its children's boxes, so one read decides which to enter first. The root is the first.
pub(super) type Node = [Child; 2];

/// A [`Bvh`] as a kernel sees it. An element is known by its index in the buffer that the hierarchy was built from.
#[derive(Clone, Copy, GpuStruct)]
#[on_device(Bvh)]
pub struct BvhView<'a> {
    nodes: &'a [Node],
}

/// The element that a query has found.
#[derive(Clone, Copy, Debug, PartialEq, GpuStruct)]
#[non_exhaustive]
pub struct Nearest {
    /// Which it is.
    pub index: usize,
    /// What the query's closure gave for it.
    pub distance: f32,
}

#[callable]
impl<'a> BvhView<'a> {
    /// The box around all elements.
    pub fn bounds(self) -> Aabb {
        self.nodes[0][0].bounds.union(self.nodes[0][1].bounds)
    }

    /// The first element that a ray hits within `limit`, which may be infinite.
    ///
    /// `hit` gives the distance along the ray to an element. It is asked only about those whose boxes the ray meets.
    pub fn cast_ray(self, ray: Ray, limit: f32, hit: impl Fn(usize) -> Option<f32>) -> Option<Nearest> {
        let mut nearest = None;
        self.along(ray, limit, |index, limit| match hit(index) {
            Some(distance) if distance >= 0.0 && distance <= limit => {
                nearest = Some(Nearest { index, distance });
                distance
            }
            _ => limit,
        });
        nearest
    }

    /// Whether the ray hits any, as for a shadow. That is found sooner than which is the first.
    pub fn blocks_ray(self, ray: Ray, limit: f32, hit: impl Fn(usize) -> Option<f32>) -> bool {
        let blocks = |index, limit| hit(index).is_some_and(|distance| distance >= 0.0 && distance <= limit);
        let mut is_blocked = false;
        self.along(ray, limit, |index, limit| {
            is_blocked = blocks(index, limit);
            if is_blocked { STOP } else { limit }
        });
        is_blocked
    }

    /// The element that is closest to a point within `limit`, which may be infinite.
    ///
    /// `distance` gives that from the point to an element. It may be negative inside one.
    pub fn closest(self, point: Vec3, limit: f32, distance: impl Fn(usize) -> f32) -> Option<Nearest> {
        let mut nearest = None;
        let mut least = limit;
        self.around(point, limit, |index, squared_limit| match distance(index) {
            distance if distance <= least => {
                (nearest, least) = (Some(Nearest { index, distance }), distance);
                distance.max(0.0) * distance.max(0.0)
            }
            _ => squared_limit,
        });
        nearest
    }

    /// Every element whose box overlaps `bounds`, once.
    pub fn overlapping(self, bounds: Aabb) -> impl Iterator<Item = usize> {
        // Within these, nothing overlaps an empty child.
        let (min, max) = (
            bounds.min.max(Vec3::splat(-1e38)),
            bounds.max.min(Vec3::splat(1e38)),
        );
        // The root is on the stack from the start.
        let (mut stack, mut depth) = ([0_u32; DEPTH], !bounds.is_empty() as u32);
        std::iter::from_fn(move || {
            while depth > 0 {
                depth -= 1;
                let link = stack[depth as usize];
                if link >= LEAF {
                    return Some((link - LEAF) as usize);
                }
                let [first, second] = self.nodes[link as usize];
                for child in [second, first] {
                    if (child.bounds.min.cmple(max) & min.cmple(child.bounds.max)).all() {
                        stack[depth as usize] = child.link;
                        depth += 1;
                    }
                }
            }
            None
        })
    }

    /// Visits the elements whose boxes a ray enters within the limit.
    pub(super) fn along(self, ray: Ray, limit: f32, visit: impl FnMut(usize, f32) -> f32) {
        let slabs = Slabs::new(detach(ray));
        let limit = if ray.is_finite() { limit } else { STOP };
        self.search(limit, |bounds| slabs.entry(bounds), visit);
    }

    /// Visits those whose boxes are within the limit of a point. `visit` takes and gives the limit's square.
    pub(super) fn around(self, point: Vec3, limit: f32, visit: impl FnMut(usize, f32) -> f32) {
        let limit = if point.is_finite() {
            limit * limit.abs()
        } else {
            STOP
        };
        self.search(limit, |bounds| bounds.distance_squared(detach(point)), visit);
    }

    /// Goes down the tree, the nearer child first, into the boxes whose `distance` is within a limit. `visit` is given
    /// an element and the limit, and gives the limit from then on.
    fn search(self, limit: f32, distance: impl Fn(Aabb) -> f32, mut visit: impl FnMut(usize, f32) -> f32) {
        let mut limit = if limit > f32::MAX { f32::MAX } else { detach(limit) };
        let (mut stack, mut depth, mut link) = ([0_u32; DEPTH], 0_u32, 0_u32);
        loop {
            let mut goes_on = true;
            if link < LEAF {
                let [first, second] = self.nodes[link as usize];
                let (to_first, to_second) = (distance(first.bounds), distance(second.bounds));
                let (near, far, to_near, to_far) = match to_first <= to_second {
                    true => (first.link, second.link, to_first, to_second),
                    false => (second.link, first.link, to_second, to_first),
                };
                if to_far <= limit {
                    stack[depth as usize] = far;
                    depth += 1;
                }
                (link, goes_on) = (near, to_near <= limit);
            }
            if goes_on & (link >= LEAF) {
                (limit, goes_on) = (detach(visit((link - LEAF) as usize, limit)), false);
            }
            if !goes_on {
                if (depth == 0) | (limit < 0.0) {
                    break;
                }
                depth -= 1;
                link = stack[depth as usize];
            }
        }
    }
}

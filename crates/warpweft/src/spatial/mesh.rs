//! Triangles in a hierarchy.
//!
//! A query searches with constants, and then works out the point on the triangle that it has found. So only that last
//! step has a derivative, and the search carries just an index.

use super::triangle::Sight;
use super::{Aabb, Bvh, BvhView, Position, Ray, Triangle, resized};
use crate::algorithms::held;
use crate::derivatives::detach;
use crate::prelude::*;
use crate::{Result, Slot};

/// No triangle has this index.
const NONE: u32 = u32::MAX;

/// A direction along which the edges of a regular mesh do not line up.
const ASKEW: Vec3 = vec3(0.531_267, 0.677_213, 0.509_078);

/// Triangles that answer ray, closest-point and overlap queries.
///
/// It holds a copy of their corners, so refit or rebuild it when those have moved. A triangle with a corner that is not
/// finite is left out.
#[derive(Debug)]
pub struct Mesh {
    bvh: Bvh,
    triangles: Slot<Buffer<Triangle>>,
    indices: Buffer<UVec3>,
}

/// A [`Mesh`] as a kernel sees it.
#[derive(Clone, Copy, GpuStruct)]
#[on_device(Mesh)]
pub struct MeshView<'a> {
    bvh: BvhView<'a>,
    triangles: &'a [Triangle],
}

/// The point of a mesh that a query has found.
#[derive(Clone, Copy, Debug, PartialEq, GpuStruct)]
#[non_exhaustive]
pub struct SurfacePoint {
    /// The index of its triangle.
    pub triangle: usize,
    /// How far it is along the ray, or from the point.
    pub distance: f32,
    /// Where it is.
    pub position: Vec3,
    /// The triangle's [normal](Triangle::normal), from whichever side the query came.
    pub normal: Vec3,
    /// The weight of each of the triangle's corners, with which to blend what its vertices hold.
    pub weights: Vec3,
}

impl Mesh {
    /// Builds a mesh. Each of `indices` names the three `vertices` of a triangle.
    pub fn new(vertices: &Buffer<impl Position>, indices: &Buffer<UVec3>) -> Result<Self> {
        let (triangles, indices) = (Slot::new(), held(indices)?);
        let bvh = Bvh::new(&assemble(vertices, &indices, &triangles)?)?;
        Ok(Self {
            bvh,
            triangles,
            indices,
        })
    }

    /// Builds it again. It allocates only if the number of triangles has changed.
    pub fn rebuild(&mut self, vertices: &Buffer<impl Position>, indices: &Buffer<UVec3>) -> Result<()> {
        let indices = held(indices)?;
        self.bvh
            .rebuild(&assemble(vertices, &indices, &self.triangles)?)?;
        self.indices = indices;
        Ok(())
    }

    /// Takes the new positions of the vertices, and [keeps the tree](Bvh::refit).
    pub fn refit(&mut self, vertices: &Buffer<impl Position>) -> Result<()> {
        self.bvh
            .refit(&assemble(vertices, &self.indices, &self.triangles)?)
    }
}

fn assemble<V: Position>(
    vertices: &Buffer<V>,
    indices: &Buffer<UVec3>,
    slot: &Slot<Buffer<Triangle>>,
) -> Result<Buffer<Triangle>> {
    let triangles = resized(slot, indices.device(), indices.len())?;
    corners::launch::<V>(
        indices.device(),
        indices.len(),
        &held(vertices)?,
        indices,
        &triangles,
    )?;
    Ok(triangles)
}

#[kernel(name = "mesh: corners")]
fn corners<V: Position>(id: usize, vertices: &[V], indices: &[UVec3], triangles: &mut [Triangle]) {
    let greatest = indices[id].max_element() as usize;
    assert!(
        greatest < vertices.len(),
        "triangle {id} of the mesh has vertex {greatest}, which does not exist"
    );
    let [a, b, c] = indices[id]
        .to_array()
        .map(|index| vertices[index as usize].position());
    triangles[id] = Triangle { a, b, c };
}

#[callable]
impl<'a> MeshView<'a> {
    /// The corners of a triangle.
    pub fn triangle(self, index: usize) -> Triangle {
        self.triangles[index]
    }

    /// The box around all triangles.
    pub fn bounds(self) -> Aabb {
        self.bvh.bounds()
    }

    /// The first point that a ray [hits](Triangle::hit_by) within `limit`, which may be infinite.
    pub fn cast_ray(self, ray: Ray, limit: f32) -> Option<SurfacePoint> {
        let (sight, mut first) = (Sight::new(ray), NONE);
        self.bvh.along(ray, limit, |index, limit| {
            let distance = detach(sight).meets(detach(self.triangles[index])).0;
            first = if distance <= limit { index as u32 } else { first };
            if distance <= limit { distance } else { limit }
        });
        (first != NONE).then(|| {
            let (distance, weights) = sight.meets(self.triangles[first as usize]);
            self.point(first as usize, distance, weights)
        })
    }

    /// Whether the ray hits any, as for a shadow. That is found sooner than which is the first.
    pub fn blocks_ray(self, ray: Ray, limit: f32) -> bool {
        let sight = Sight::new(ray);
        self.bvh
            .blocks_ray(ray, limit, |index| Some(sight.meets(self.triangles[index]).0))
    }

    /// The point of the mesh that is closest to `point` within `limit`, which may be infinite.
    pub fn closest_point(self, point: Vec3, limit: f32) -> Option<SurfacePoint> {
        let mut closest = NONE;
        self.bvh.around(point, limit, |index, limit| {
            let (triangle, point) = detach((self.triangles[index], point));
            let distance = triangle.at(triangle.closest_to(point)).distance_squared(point);
            closest = if distance <= limit { index as u32 } else { closest };
            if distance <= limit { distance } else { limit }
        });
        (closest != NONE).then(|| {
            let triangle = self.triangles[closest as usize];
            let weights = triangle.closest_to(point);
            self.point(closest as usize, triangle.at(weights).distance(point), weights)
        })
    }

    /// Whether a closed mesh holds a point: whether a ray from it crosses an odd number of triangles.
    pub fn contains(self, point: Vec3) -> bool {
        let ray = Ray::new(point, ASKEW);
        let (sight, mut is_inside) = (Sight::new(ray), false);
        self.bvh.along(ray, f32::MAX, |index, limit| {
            is_inside ^= sight.crosses(self.triangles[index]);
            limit
        });
        is_inside
    }

    /// The index of every triangle whose box overlaps `bounds`, once.
    pub fn overlapping(self, bounds: Aabb) -> impl Iterator<Item = usize> {
        self.bvh.overlapping(bounds)
    }

    fn point(self, triangle: usize, distance: f32, weights: Vec3) -> SurfacePoint {
        SurfacePoint {
            triangle,
            distance,
            position: self.triangles[triangle].at(weights),
            normal: self.triangles[triangle].normal(),
            weights,
        }
    }
}

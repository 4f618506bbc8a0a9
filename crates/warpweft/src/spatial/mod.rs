//! What is near a point, and what a ray hits: a neighbour grid, and a bounding volume hierarchy over boxes or triangles.
//!
//! Each is built on the device, without waiting, and gives the same answers in the same order on every run. A kernel
//! takes its *view*, and a launch passes a reference to it.
//!
//! ```
//! use warpweft::prelude::*;
//! use warpweft::spatial::{NeighbourGrid, NeighbourGridView};
//!
//! #[kernel]
//! fn crowding(id: usize, points: &[Vec3], grid: NeighbourGridView, sums: &mut [f32]) {
//!     for neighbour in grid.within(points[id], 1.0) {
//!         sums[id] += 1.0 - neighbour.distance();
//!     }
//! }
//!
//! let device = Device::auto()?;
//! let points = device.buffer(&[Vec3::ZERO, 0.5 * Vec3::X, 9.0 * Vec3::Y])?;
//! let (grid, sums) = (NeighbourGrid::new(&points, 1.0)?, device.buffer_zeroed(3)?);
//! crowding::launch(&device, 3, &points, &grid, &sums)?;
//! assert_eq!(sums.to_vec()?, [1.5, 1.5, 1.0]);
//! # Ok::<(), warpweft::Error>(())
//! ```

mod aabb;
mod bvh;
mod grid;
mod mesh;
mod neighbours;
mod ray;
mod traversal;
mod triangle;

pub use aabb::{Aabb, Bounded, Position};
pub use bvh::Bvh;
pub use grid::NeighbourGrid;
pub use mesh::{Mesh, MeshView, SurfacePoint};
pub use neighbours::{Neighbour, NeighbourGridView};
pub use ray::Ray;
pub use traversal::{BvhView, Nearest};
pub use triangle::Triangle;

use crate::{Buffer, Device, Error, GpuData, Result, Slot};

/// The most elements of a grid or a hierarchy, whose indices must leave a bit or two free.
const MOST_ELEMENTS: usize = 1 << 30;

fn check_count(count: usize, what: &str) -> Result<()> {
    if count <= MOST_ELEMENTS {
        return Ok(());
    }
    Err(Error::argument(format!(
        "{what} takes {MOST_ELEMENTS} elements at most, not {count}"
    )))
}

/// The buffer in `slot`, which is replaced if it does not suit. So closures that have captured the slot stay up to date.
fn resized<T: GpuData>(slot: &Slot<Buffer<T>>, device: &Device, length: usize) -> Result<Buffer<T>> {
    if let Some(kept) = slot
        .attached()
        .filter(|kept| kept.len() == length && kept.device() == device)
    {
        return Ok(kept);
    }
    let buffer = device.buffer_zeroed(length)?;
    slot.attach(&buffer);
    Ok(buffer)
}

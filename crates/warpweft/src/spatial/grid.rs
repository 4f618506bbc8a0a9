//! A uniform grid, as a list of the points that is sorted by cell, and a table of where each cell starts.
//!
//! The table has the shape of the box around the points, and space wraps around it if the box has too many cells. Cells
//! that follow one another along x also do so in the list, so a query reads a row of them as one run. That makes
//! thin cells along x free, and they leave fewer points to test.

use super::aabb::Extent;
use super::{Aabb, Position, check_count, resized};
use crate::algorithms::{Scratch, exclusive_sum, held, map_reduce_into, reorder, sort_by_low_bits};
use crate::derivatives::detach;
use crate::prelude::*;
use crate::{Error, Result, Slot};

/// Along x, a cell is cut into two to the power of this many slices, if there is room.
const SLICE_BITS: u32 = 2;

/// The table has several slots for each point, until it has two to the power of this many.
const ROOMY_BITS: u32 = 24;

/// The coordinates of cells stop here, so that their differences fit.
const FURTHEST_CELL: f32 = 536_870_912.0;

/// Finds the points that are near a place, in two dimensions or three. Space has no bounds.
///
/// It holds a copy of the positions, so rebuild it when they have changed. A point that is not finite is left out.
#[derive(Debug)]
pub struct NeighbourGrid {
    cell_size: f32,
    pub(super) layout: Slot<Buffer<Layout>>,
    pub(super) starts: Slot<Buffer<u32>>,
    pub(super) entries: Slot<Buffer<Entry>>,
    pub(super) quads: Slot<Buffer<Quad>>,
    scratch: Scratch,
    /// Apart from the rest, since a sort has prefix sums of another length.
    sort_scratch: Scratch,
}

#[derive(Clone, Copy, GpuStruct)]
#[repr(C, align(16))]
pub(super) struct Entry {
    pub(super) position: Vec3,
    pub(super) index: u32,
}

/// The positions of four entries again, by axis, which takes fewer loads to test.
pub(super) type Quad = [Vec4; 3];

#[derive(Clone, Copy, GpuStruct)]
pub(super) struct Layout {
    /// The cells in a unit of length.
    pub(super) scale: Vec3,
    /// The corners of the box of cells that holds all points.
    pub(super) low: IVec3,
    pub(super) high: IVec3,
    /// The table's size, which is the box's if that fits.
    pub(super) size: UVec3,
}

#[callable]
pub(super) fn cell_of(point: Vec3, scale: Vec3) -> IVec3 {
    let furthest = Vec3::splat(FURTHEST_CELL);
    (point * scale).floor().clamp(-furthest, furthest).as_ivec3()
}

#[callable]
impl Layout {
    /// Where in the table a cell of the box lies.
    pub(super) fn wrap(&self, cell: IVec3) -> UVec3 {
        (cell - self.low).as_uvec3() % self.size
    }

    /// The place in the table of a cell, which may be past the edge by less than the table's size.
    pub(super) fn slot(&self, cell: UVec3) -> u32 {
        let cell = cell.min(cell.wrapping_sub(self.size));
        (cell.z * self.size.y + cell.y) * self.size.x + cell.x
    }
}

impl NeighbourGrid {
    /// Builds a grid of `points`. The best `cell_size` is the usual radius of a query.
    pub fn new(points: &Buffer<impl Position>, cell_size: f32) -> Result<Self> {
        if !(cell_size.is_normal() && cell_size > 0.0) {
            return Err(Error::argument(format!(
                "a grid's cell size must be a positive number, not {cell_size}"
            )));
        }
        let mut grid = Self {
            cell_size,
            layout: Slot::new(),
            starts: Slot::new(),
            entries: Slot::new(),
            quads: Slot::new(),
            scratch: Scratch::new(),
            sort_scratch: Scratch::new(),
        };
        grid.rebuild(points)?;
        Ok(grid)
    }

    /// Builds it again. It allocates only if the number of points has changed.
    pub fn rebuild<P: Position>(&mut self, points: &Buffer<P>) -> Result<()> {
        let points = &held(points)?;
        let order = self.order_by_cell(points)?;
        self.list::<P, false>(points, &order)
    }

    /// Moves `points` into the order of the cells, and builds the grid of that.
    ///
    /// Neighbours in space are then neighbours in memory, which makes kernels faster.
    pub fn sort_and_rebuild<P: Position>(&mut self, points: &Buffer<P>) -> Result<()> {
        let points = &held(points)?;
        let order = self.order_by_cell(points)?;
        reorder(points, &order, &mut self.scratch)?;
        self.list::<P, true>(points, &order)
    }

    fn list<P: Position, const IS_SORTED: bool>(
        &self,
        points: &Buffer<P>,
        order: &Buffer<u32>,
    ) -> Result<()> {
        let (device, count) = (points.device(), points.len());
        let entries = resized(&self.entries, device, count)?;
        let quads = resized(&self.quads, device, count.div_ceil(4))?;
        enter::launch::<P, IS_SORTED>(device, count, points, order, &entries, &quads)
    }

    /// Fills the table, and gives the indices of the points in the order of their cells.
    fn order_by_cell<P: Position>(&mut self, points: &Buffer<P>) -> Result<Buffer<u32>> {
        let (device, count, scratch) = (points.device(), points.len(), &mut self.scratch);
        check_count(count, "a neighbour grid")?;
        // One more slot takes the points that are left out.
        let count_bits = count.next_power_of_two().ilog2();
        let bits = (count_bits + SLICE_BITS).clamp(7, count_bits.max(ROOMY_BITS));
        let (layout, starts) = (
            resized(&self.layout, device, 1)?,
            resized(&self.starts, device, (1 << bits) + 1)?,
        );
        let extent = scratch.buffer("extent", device, 1)?;
        map_reduce_into(points, Extent, Extent, &extent, scratch)?;
        lay_out::launch(device, 1, &extent, self.cell_size, 1_u32 << bits, &layout)?;

        let (slots, order) = (
            scratch.buffer("slots", device, count)?,
            scratch.buffer("order", device, count)?,
        );
        starts.fill(0)?;
        assign::launch::<P>(device, count, points, &layout, &slots, &order, &starts)?;
        exclusive_sum(&starts, &starts, scratch)?;
        sort_by_low_bits(&slots, &order, bits + 1, &mut self.sort_scratch)?;
        Ok(order)
    }
}

/// Gives the table the size of the points' box. Until that fits `slots`, it halves the slices, and then the longest side.
#[kernel(name = "grid: lay out")]
fn lay_out(_: usize, extent: &Aabb, cell_size: f32, slots: u32, layout: &mut Layout) {
    let fits = |size: UVec3| size.y as u64 * size.z as u64 <= (slots / size.x) as u64;
    for slice_bits in (0..=SLICE_BITS).rev() {
        let scale = vec3((1_u32 << slice_bits) as f32, 1.0, 1.0) / cell_size;
        let (low, high) = (cell_of(extent.min, scale), cell_of(extent.max, scale));
        let size = (high - low + 1).max(IVec3::ONE).as_uvec3();
        *layout = Layout {
            scale,
            low,
            high,
            size,
        };
        if fits(size) {
            return;
        }
    }
    let mut size = layout.size;
    while !fits(size) {
        let longest = size.max_position();
        size[longest] = size[longest].div_ceil(2);
    }
    layout.size = size;
}

#[kernel(name = "grid: assign")]
fn assign<P: Position>(
    id: usize,
    points: &[P],
    layout: &[Layout],
    slots: &mut [u32],
    order: &mut [u32],
    counts: &mut [u32],
) {
    let (point, layout) = (points[id].position(), layout[0]);
    let slot = match point.is_finite() {
        true => layout.slot(layout.wrap(cell_of(point, layout.scale))),
        false => counts.len() as u32 - 1,
    };
    (slots[id], order[id]) = (slot, id as u32);
    atomic::add(&mut counts[slot as usize], 1);
}

#[kernel(name = "grid: enter")]
fn enter<P: Position, const IS_SORTED: bool>(
    id: usize,
    points: &[P],
    order: &[u32],
    entries: &mut [Entry],
    quads: &mut [Quad],
) {
    let index = if IS_SORTED { id as u32 } else { order[id] };
    let position = points[index as usize].position();
    entries[id] = Entry { position, index };
    for axis in 0..3 {
        quads[id / 4][axis][id % 4] = detach(position[axis]);
    }
}

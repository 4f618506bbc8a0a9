//! The queries of a neighbour grid.
//!
//! Only about a fifth of the points in the cells around a centre are in reach, and which they are differs from thread
//! to thread. If each were handed to the caller as it was found, threads that run in step would spend most of the
//! caller's work idle. So a query first marks a whole batch of them, and then goes through the marks.

use super::grid::{Entry, Layout, Quad, cell_of};
use super::{NeighbourGrid, Position};
use crate::derivatives::detach;
use crate::prelude::*;

/// The marks of a batch, which are enough for the nine rows of a usual query.
const BATCH: usize = 9;

/// A [`NeighbourGrid`] as a kernel sees it.
#[derive(Clone, Copy, GpuStruct)]
#[on_device(NeighbourGrid)]
pub struct NeighbourGridView<'a> {
    layout: &'a [Layout],
    starts: &'a [u32],
    entries: &'a [Entry],
    quads: &'a [Quad],
}

/// A point that a query has found.
#[derive(Clone, Copy, Debug, PartialEq, GpuStruct)]
#[non_exhaustive]
pub struct Neighbour {
    /// Its place in the buffer that the grid was built from.
    pub index: usize,
    /// Its position less that of the query.
    pub offset: Vec3,
    /// The square of that length.
    pub distance_squared: f32,
}

#[callable]
impl Neighbour {
    /// The length of the offset.
    pub fn distance(&self) -> f32 {
        self.distance_squared.sqrt()
    }
}

#[callable]
impl<'a> NeighbourGridView<'a> {
    /// Every point within `radius` of `centre`, once. If the centre is one of the points, that is among them.
    ///
    /// Any radius will do, and one near the cell size is the fastest.
    pub fn within(self, centre: impl Position, radius: f32) -> impl Iterator<Item = Neighbour> {
        let centre = centre.position();
        let mut search = Search::new(self, detach(centre), detach(radius));
        std::iter::from_fn(move || search.next_batch()).flat_map(move |mut batch| {
            (0..batch.count).map(move |_| {
                let entry = self.entries[batch.take_place() as usize];
                Neighbour {
                    index: entry.index as usize,
                    offset: entry.position - centre,
                    distance_squared: (entry.position - centre).length_squared(),
                }
            })
        })
    }

    /// The index of the point that has this place in the order of the cells.
    ///
    /// Queries are faster if thread `id` takes the point `in_order(id)`, since threads that run together then read the
    /// same cells. After [`NeighbourGrid::sort_and_rebuild`] that is `id` itself.
    pub fn in_order(self, place: usize) -> usize {
        self.entries[place].index as usize
    }
}

/// Which of 32 entries, from `first` on, are in reach.
#[derive(Clone, Copy, GpuStruct)]
struct Marks {
    first: u32,
    bits: u32,
}

const NO_MARKS: Marks = Marks { first: 0, bits: 0 };

/// A stack of marks that have a bit set. It shifts, since an index that varies would keep it out of registers.
#[derive(Clone, Copy, GpuStruct)]
struct Batch {
    marks: [Marks; BATCH],
    /// The bits of all.
    count: u32,
}

#[callable]
impl Batch {
    fn is_full(&self) -> bool {
        self.marks[BATCH - 1].bits != 0
    }

    fn push(&mut self, marks: Marks) {
        if marks.bits != 0 {
            self.marks = std::array::from_fn(|at| if at == 0 { marks } else { self.marks[at - 1] });
            self.count += marks.bits.count_ones();
        }
    }

    /// Clears a bit, and gives the place of its entry.
    fn take_place(&mut self) -> u32 {
        let Marks { first, bits } = self.marks[0];
        self.marks[0].bits &= bits - 1;
        if self.marks[0].bits == 0 {
            self.marks = std::array::from_fn(|at| self.marks.get(at + 1).copied().unwrap_or(NO_MARKS));
        }
        first + bits.trailing_zeros()
    }
}

/// How far a query has got in its box of cells.
#[derive(Clone, Copy, GpuStruct)]
struct Search<'a> {
    grid: NeighbourGridView<'a>,
    layout: Layout,
    centre: Vec3,
    radius_squared: f32,
    /// The box's corner in the table, and its size.
    corner: UVec3,
    size: UVec3,
    /// The next row of the box. Its x is not zero for the part of a row that wraps around the table's edge.
    row: UVec3,
    /// The entries that are left of the row before.
    from: u32,
    to: u32,
}

#[callable]
impl<'a> Search<'a> {
    fn new(grid: NeighbourGridView<'a>, centre: Vec3, radius: f32) -> Self {
        // A point whose distance rounds to the radius may be a little further.
        let (layout, reach) = (grid.layout[0], radius * (1.0 + 1e-6));
        let first = cell_of(centre - reach, layout.scale).max(layout.low);
        let last = cell_of(centre + reach, layout.scale).min(layout.high);
        let size = (last - first + 1).as_uvec3().min(layout.size);
        Self {
            grid,
            layout,
            centre,
            radius_squared: radius * radius.abs(),
            corner: layout.wrap(first),
            size: if first.cmple(last).all() {
                size
            } else {
                UVec3::ZERO
            },
            row: UVec3::ZERO,
            from: 0,
            to: 0,
        }
    }

    fn has_more(&self) -> bool {
        (self.from < self.to) | (self.row.z < self.size.z)
    }

    fn next_batch(&mut self) -> Option<Batch> {
        self.has_more().then(|| {
            let mut batch = Batch {
                marks: [NO_MARKS; BATCH],
                count: 0,
            };
            while !batch.is_full() & self.has_more() {
                if self.from == self.to {
                    self.start_row();
                }
                batch.push(self.mark());
            }
            batch
        })
    }

    fn start_row(&mut self) {
        let Self {
            corner, size, row, ..
        } = *self;
        let (end, width) = (corner.x + size.x, self.layout.size.x);
        let slot = self.layout.slot((corner + row).with_x(0));
        let start = |x: u32| self.grid.starts[(slot + x) as usize];
        let (first, last) = if row.x == 0 {
            (corner.x, end.min(width))
        } else {
            (0, end - width)
        };
        (self.from, self.to) = (start(first), start(last));
        self.row = if (row.x == 0) & (end > width) {
            row.with_x(1)
        } else if row.y + 1 < size.y {
            uvec3(0, row.y + 1, row.z)
        } else {
            uvec3(0, 0, row.z + 1)
        };
    }

    /// Tests the next entries of the row, by whole quads.
    fn mark(&mut self) -> Marks {
        let Self { centre, from, .. } = *self;
        let first = from / 4 * 4;
        let end = self.to.min(first + u32::BITS);
        let mut bits = 0_u32;
        for quad in (first / 4..end.div_ceil(4)).rev() {
            // The `min` changes nothing, but lets the index be proved.
            let [x, y, z] = self.grid.quads[(quad as usize).min(self.grid.quads.len() - 1)];
            let [x, y, z] = [x - centre.x, y - centre.y, z - centre.z];
            bits = bits << 4
                | (x * x + y * y + z * z)
                    .cmple(Vec4::splat(self.radius_squared))
                    .bitmask();
        }
        self.from = end;
        let own = if from < end {
            u32::MAX >> (u32::BITS - (end - from))
        } else {
            0
        };
        Marks {
            first: from,
            bits: bits >> (from - first) & own,
        }
    }
}

//! Builds a hierarchy as in Karras, "Maximizing parallelism in the construction of BVHs, octrees, and k-d trees".
//!
//! The elements are sorted along a Morton curve, and each node finds its own span of them. Its children's boxes then
//! come from a *pyramid*, in which each level has the unions of fours of the one below. So no thread waits for another,
//! and refitting is just that last step.

use super::aabb::Extent;
use super::traversal::{Child, LEAF, Node};
use super::{Aabb, Bounded, check_count, resized};
use crate::algorithms::{Map, Scratch, held, map_reduce_into, sort_pairs};
use crate::derivatives::detach;
use crate::prelude::*;
use crate::{Error, Result, Slot};

/// The boxes of a level of the pyramid for each of the next.
const FAN: u32 = 4;

/// The bits of a Morton code for each axis.
const AXIS_BITS: u32 = 21;

/// A bounding volume hierarchy over anything that is [`Bounded`]. For triangles, [`Mesh`](super::Mesh) has more.
///
/// It holds a copy of the boxes, so refit or rebuild it when they have changed.
#[derive(Debug)]
pub struct Bvh {
    pub(super) nodes: Slot<Buffer<Node>>,
    spans: Buffer<Span>,
    /// The indices of the elements along the curve.
    order: Buffer<u32>,
    scratch: Scratch,
}

/// A node's children have the elements from `start` to `middle`, and from there to `end`.
#[derive(Clone, Copy, GpuStruct)]
struct Span {
    start: u32,
    middle: u32,
    end: u32,
}

impl Bvh {
    /// Builds a hierarchy of `elements`.
    pub fn new(elements: &Buffer<impl Bounded>) -> Result<Self> {
        let device = elements.device();
        let mut bvh = Self {
            nodes: Slot::new(),
            spans: device.buffer_zeroed(0)?,
            order: device.buffer_zeroed(0)?,
            scratch: Scratch::new(),
        };
        bvh.rebuild(elements)?;
        Ok(bvh)
    }

    /// Builds it again. It allocates only if the number of elements has changed.
    pub fn rebuild<E: Bounded>(&mut self, elements: &Buffer<E>) -> Result<()> {
        let (device, count, scratch) = (elements.device(), elements.len(), &mut self.scratch);
        check_count(count, "a hierarchy")?;
        let (elements, extent) = (&held(elements)?, scratch.buffer("extent", device, 1)?);
        map_reduce_into(elements, Centre, Extent, &extent, scratch)?;

        let codes = scratch.buffer("codes", device, count)?;
        self.order = scratch.buffer("curve", device, count)?;
        encode::launch::<E>(device, count, elements, &extent, &codes, &self.order)?;
        sort_pairs(&codes, &self.order, scratch)?;
        // Even one element, or none, has a root.
        self.spans = scratch.buffer("spans", device, count.max(2) - 1)?;
        divide::launch(device, self.spans.len(), &codes, &self.spans)?;
        self.refit(elements)
    }

    /// Takes the new boxes of the same elements, and keeps the tree.
    ///
    /// That is several times as fast as a rebuild. Queries stay right, but slow down as neighbours drift apart.
    pub fn refit<E: Bounded>(&mut self, elements: &Buffer<E>) -> Result<()> {
        let (device, count) = (elements.device(), self.order.len());
        if elements.len() != count {
            return Err(Error::argument(format!(
                "a hierarchy of {count} elements cannot be refitted to {}: `rebuild` takes another number",
                elements.len()
            )));
        }
        let pyramid = self
            .scratch
            .buffer("pyramid", device, count + count / (FAN as usize - 1))?;
        found::launch::<E>(device, count, &held(elements)?, &self.order, &pyramid)?;
        let (mut start, mut length) = (0, count as u32);
        while length >= FAN {
            raise::launch(device, length / FAN, start, start + length, &pyramid)?;
            (start, length) = (start + length, length / FAN);
        }
        let nodes = resized(&self.nodes, device, self.spans.len())?;
        fit::launch(device, nodes.len(), &self.spans, &self.order, &pyramid, &nodes)
    }
}

/// The one form that an empty box has in a hierarchy.
#[callable]
fn bounds_of(element: impl Bounded) -> Aabb {
    let bounds = detach(element.bounds());
    if bounds.is_empty() { Aabb::EMPTY } else { bounds }
}

#[derive(Clone, Copy, GpuStruct)]
struct Centre;

#[callable]
impl<E: Bounded> Map<E, Aabb> for Centre {
    fn apply(self, element: E) -> Aabb {
        let bounds = bounds_of(element);
        if bounds.is_empty() {
            bounds
        } else {
            Extent.apply(bounds.centre())
        }
    }
}

/// Puts two zeros after each of the low 21 bits.
#[callable]
fn spread(bits: u32) -> u64 {
    let bits = bits as u64;
    let bits = (bits | bits << 32) & 0x001f_0000_0000_ffff;
    let bits = (bits | bits << 16) & 0x001f_0000_ff00_00ff;
    let bits = (bits | bits << 8) & 0x100f_00f0_0f00_f00f;
    let bits = (bits | bits << 4) & 0x10c3_0c30_c30c_30c3;
    (bits | bits << 2) & 0x1249_2492_4924_9249
}

#[kernel(name = "bvh: encode")]
fn encode<E: Bounded>(id: usize, elements: &[E], extent: &[Aabb], codes: &mut [u64], order: &mut [u32]) {
    let (bounds, extent) = (bounds_of(elements[id]), extent[0]);
    let side = (extent.max - extent.min).max_element();
    let cell = ((bounds.centre() - extent.min) / side * (1 << AXIS_BITS) as f32).as_uvec3();
    let cell = cell.min(UVec3::splat((1 << AXIS_BITS) - 1));
    // A floor or a wall would swell every box above it, so such elements get a branch of their own.
    let is_large = (bounds.max - bounds.min).max_element() > 0.25 * side;
    codes[id] = (is_large as u64) << 63 | spread(cell.x) << 2 | spread(cell.y) << 1 | spread(cell.z);
    order[id] = id as u32;
}

/// Node `id` has element `id` at one end of its span, which goes as far as codes have more in common with that one than
/// its other neighbour does.
#[kernel(name = "bvh: divide")]
fn divide(id: i32, codes: &[u64], spans: &mut [Span]) {
    let count = codes.len() as u32;
    if count < 2 {
        spans[0] = Span {
            start: 0,
            middle: count,
            end: count,
        };
        return;
    }
    let own = codes[id as usize];
    // Equal codes go on with the bits of their places.
    let common_bits = |other: i32| match codes.get(other.cast_unsigned() as usize) {
        None => 0,
        Some(&code) if code == own => 1 + u64::BITS + (id ^ other).leading_zeros(),
        Some(&code) => 1 + (code ^ own).leading_zeros(),
    };
    let way = if common_bits(id + 1) > common_bits(id - 1) {
        1
    } else {
        -1
    };
    // The most steps after which more than `bits` are in common, which are fewer than `bound`, a power of two.
    let furthest = |bits: u32, bound: i32| {
        let (mut steps, mut stride) = (0, bound / 2);
        while stride > 0 {
            if common_bits(id + (steps + stride) * way) > bits {
                steps += stride;
            }
            stride /= 2;
        }
        steps
    };

    let (outside, mut bound) = (common_bits(id - way), 2);
    while common_bits(id + bound * way) > outside {
        bound *= 2;
    }
    let other_end = id + furthest(outside, bound) * way;
    let middle = id + furthest(common_bits(other_end), bound) * way + way.max(0);
    spans[id as usize] = Span {
        start: id.min(other_end) as u32,
        middle: middle as u32,
        end: id.max(other_end) as u32 + 1,
    };
}

#[kernel(name = "bvh: found pyramid")]
fn found<E: Bounded>(id: usize, elements: &[E], order: &[u32], pyramid: &mut [Aabb]) {
    pyramid[id] = bounds_of(elements[order[id] as usize]);
}

#[kernel(name = "bvh: raise pyramid")]
fn raise(id: u32, below: u32, level: u32, pyramid: &mut [Aabb]) {
    let four = (0..FAN).map(|which| pyramid[(below + FAN * id + which) as usize]);
    pyramid[(level + id) as usize] = four.fold(Aabb::EMPTY, Aabb::union);
}

/// The union of a range of the `count` boxes at the pyramid's foot. Each level gives the ends that the next lacks.
#[callable]
fn union_of(pyramid: &[Aabb], count: u32, mut start: u32, mut end: u32) -> Aabb {
    let (mut union, mut level, mut length) = (Aabb::EMPTY, 0, count);
    while start < end {
        let takes_start = !start.is_multiple_of(FAN);
        if takes_start || !end.is_multiple_of(FAN) {
            let place = if takes_start { start } else { end - 1 };
            union = union.union(pyramid[(level + place) as usize]);
            (start, end) = if takes_start {
                (start + 1, end)
            } else {
                (start, end - 1)
            };
        } else {
            (level, length, start, end) = (level + length, length / FAN, start / FAN, end / FAN);
        }
    }
    union
}

#[kernel(name = "bvh: fit")]
fn fit(id: usize, spans: &[Span], order: &[u32], pyramid: &[Aabb], nodes: &mut [Node]) {
    let child = |start: u32, end: u32, node: u32| Child {
        bounds: union_of(pyramid, order.len() as u32, start, end),
        link: match end - start {
            0 => LEAF,
            1 => LEAF | order[start as usize],
            _ => node,
        },
    };
    let Span { start, middle, end } = spans[id];
    nodes[id] = [
        child(start, middle, middle.wrapping_sub(1)),
        child(middle, end, middle),
    ];
}

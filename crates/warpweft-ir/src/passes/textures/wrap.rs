//! One axis of a filter: from a coordinate to the texels under it.

use super::codec::small_to_float;
use crate::texel::{BELOW_ONE, FARTHEST};
use crate::{BinaryOp, Builder, Filter, Scalar, Value, Wrap};

/// How one coordinate of a lookup is read.
#[derive(Clone, Copy)]
pub(super) struct Coordinate {
    pub value: Value,
    pub wrap: Wrap,
    pub offset: Option<Value>,
    pub counts_texels: bool,
    /// Whether it is on a cube, where a filter crosses the edge.
    pub is_on_face: bool,
}

impl Coordinate {
    /// The first texel under the filter as an `i32` that is yet to be wrapped, and the weight of the next.
    pub fn first_texel(&self, b: &mut Builder, filter: Filter, size: Value) -> (Value, Value) {
        let size = small_to_float(b, size);
        let (value, scale) = match self.wrap {
            _ if self.counts_texels => (self.value, b.constant(1.0f32)),
            Wrap::Repeat => (within_period(b, self.value), size),
            Wrap::Mirror => {
                let halved = b.binary_with(BinaryOp::Mul, self.value, 0.5f32);
                (within_period(b, halved), b.add(size, size))
            }
            _ => (self.value, size),
        };
        let mut position = match filter {
            Filter::Nearest => b.mul(value, scale),
            Filter::Linear => {
                let to_centre = b.constant(-0.5f32);
                b.fma(value, scale, to_centre)
            }
        };
        if !self.is_reduced() {
            position = b.binary_with(
                BinaryOp::Max,
                position,
                if self.stops_at_edge() { -1.0 } else { -FARTHEST },
            );
            position = b.binary_with(BinaryOp::Min, position, FARTHEST);
        }
        let floor = b.floor(position);
        let first = b.convert(floor, Scalar::I32);
        (
            self.offset.map_or(first, |offset| b.add(first, offset)),
            b.sub(position, floor),
        )
    }

    /// The `u32` texel `step` after `first`, and whether it is in range unless it always is.
    pub fn texel(&self, b: &mut Builder, first: Value, step: i32, size: Value) -> (Value, Option<Value>) {
        let index = b.binary_with(BinaryOp::Add, first, step);
        let count = b.bitcast(size, Scalar::I32);
        let last = b.binary_with(BinaryOp::Sub, count, 1);
        // Within one texel of a period, wrapping takes no division.
        let is_near = self.is_reduced() && self.offset.is_none();
        let wrapped = match self.wrap {
            Wrap::Clamp if self.stops_at_edge() && step > 0 => {
                let (index, last) = (b.bitcast(index, Scalar::U32), b.bitcast(last, Scalar::U32));
                b.min(index, last)
            }
            Wrap::Clamp => {
                let positive = b.binary_with(BinaryOp::Max, index, 0);
                b.min(positive, last)
            }
            Wrap::Repeat if is_near && step == 0 => {
                let (index, last) = (b.bitcast(index, Scalar::U32), b.bitcast(last, Scalar::U32));
                b.min(index, last)
            }
            Wrap::Repeat if is_near => {
                let (index, zero) = (b.bitcast(index, Scalar::U32), b.zero(Scalar::U32));
                let inside = b.lt(index, size);
                b.select(inside, index, zero)
            }
            Wrap::Repeat => modulo(b, index, count),
            Wrap::Mirror => {
                let period = b.add(count, count);
                let index = if is_near { index } else { modulo(b, index, period) };
                let end = b.add(count, last);
                let mirrored = b.sub(end, index);
                let nearer = b.min(index, mirrored);
                b.binary_with(BinaryOp::Max, nearer, 0)
            }
            Wrap::MirrorOnce => {
                let mirrored = b.not(index);
                let positive = b.max(index, mirrored);
                b.min(positive, last)
            }
            Wrap::Zero => index,
        };
        let wrapped = b.bitcast(wrapped, Scalar::U32);
        (wrapped, (self.wrap == Wrap::Zero).then(|| b.lt(wrapped, size)))
    }

    /// Whether all positions before the first texel read the same, so that none need be below -1.
    fn stops_at_edge(&self) -> bool {
        self.wrap == Wrap::Clamp && self.offset.is_none() && !self.is_on_face
    }

    /// Whether the coordinate is brought into one period before it is scaled.
    fn is_reduced(&self) -> bool {
        !self.counts_texels && matches!(self.wrap, Wrap::Repeat | Wrap::Mirror)
    }
}

fn within_period(b: &mut Builder, value: Value) -> Value {
    let floor = b.floor(value);
    let fraction = b.sub(value, floor);
    b.binary_with(BinaryOp::Min, fraction, BELOW_ONE)
}

/// The remainder that is never negative.
fn modulo(b: &mut Builder, index: Value, period: Value) -> Value {
    let remainder = b.rem(index, period);
    let sign = b.binary_with(BinaryOp::Shr, remainder, 31);
    let correction = b.and(sign, period);
    b.add(remainder, correction)
}

//! Directions and the faces of a cube.

use crate::{BinaryOp, Builder, Scalar, Value};

/// One of the six faces, as `bool`s. Being along z comes before being along y.
#[derive(Clone, Copy)]
pub(super) struct Face {
    along_y: Value,
    along_z: Value,
    is_negative: Value,
}

impl Face {
    /// The face that a direction points at, and the place on it from 0 to 1.
    pub fn locate(b: &mut Builder, direction: [Value; 3]) -> (Self, [Value; 2]) {
        let (face, along, towards) = Self::project(b, direction);
        let half = b.constant(0.5f32);
        let scale = b.div(half, towards);
        (face, along.map(|along| b.fma(along, scale, half)))
    }

    /// The face's place among the six layers.
    pub fn layer(self, b: &mut Builder) -> Value {
        let firsts = [0u32, 2, 4].map(|layer| b.constant(layer));
        let (first, second) = (self.by_axis(b, firsts), b.convert(self.is_negative, Scalar::U32));
        b.add(first, second)
    }

    /// The face and `i32` coordinates of a texel that may lie one step off this face.
    pub fn cross_edge(self, b: &mut Builder, texel: [Value; 2], size: Value) -> (Self, [Value; 2]) {
        // In half texels from the cube's centre, the faces are at ±size and the texel centres within them.
        let size = b.bitcast(size, Scalar::I32);
        let inner = b.binary_with(BinaryOp::Sub, size, 1);
        let [(s, s_is_off), (t, t_is_off)] = texel.map(|index| {
            let index = clamp_magnitude(b, index, size);
            let doubled = b.add(index, index);
            let centred = b.sub(doubled, inner);
            let magnitude = b.abs(centred);
            (clamp_magnitude(b, centred, size), b.ge(magnitude, size))
        });
        let t_limit = b.select(s_is_off, inner, size);
        let t = clamp_magnitude(b, t, t_limit);
        let is_off = b.or(s_is_off, t_is_off);
        let towards = b.select(is_off, inner, size);

        let [signed_s, signed_t, major] = [s, t, towards].map(|value| self.signed(b, value));
        let (down, back) = (b.neg(t), b.neg(signed_s));
        let direction = [[major, s, signed_s], [down, major, down], [back, signed_t, major]];
        let direction = direction.map(|choices| self.by_axis(b, choices));
        let (face, along, _) = Self::project(b, direction);
        let texel = along.map(|along| {
            let doubled = b.add(along, inner);
            b.binary_with(BinaryOp::Shr, doubled, 1)
        });
        (face, texel)
    }

    /// The face that a direction points at, the direction along that face's two axes, and towards the face.
    fn project(b: &mut Builder, [x, y, z]: [Value; 3]) -> (Self, [Value; 2], Value) {
        let [far_x, far_y, far_z] = [x, y, z].map(|value| b.abs(value));
        let (z_beats_x, z_beats_y) = (b.ge(far_z, far_x), b.ge(far_z, far_y));
        let (along_y, along_z) = (b.ge(far_y, far_x), b.and(z_beats_x, z_beats_y));
        let mut face = Self {
            along_y,
            along_z,
            is_negative: b.constant(false),
        };
        let (major, zero) = (face.by_axis(b, [x, y, z]), b.constant_like(x, 0.0));
        face.is_negative = b.lt(major, zero);

        let (signed_x, signed_z) = (face.signed(b, x), face.signed(b, z));
        let (back, down) = (b.neg(signed_z), b.neg(y));
        let along = [[back, x, signed_x], [down, signed_z, down]].map(|choices| face.by_axis(b, choices));
        (face, along, b.abs(major))
    }

    fn by_axis(self, b: &mut Builder, [x, y, z]: [Value; 3]) -> Value {
        let otherwise = b.select(self.along_y, y, x);
        b.select(self.along_z, z, otherwise)
    }

    /// `value`, negated on a negative face.
    fn signed(self, b: &mut Builder, value: Value) -> Value {
        let negated = b.neg(value);
        b.select(self.is_negative, negated, value)
    }
}

fn clamp_magnitude(b: &mut Builder, value: Value, limit: Value) -> Value {
    let least = b.neg(limit);
    let raised = b.max(value, least);
    b.min(raised, limit)
}

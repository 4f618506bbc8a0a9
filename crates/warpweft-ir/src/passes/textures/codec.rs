//! Between a texel's memory and its four channels.

use super::Texture;
use super::level::Site;
use crate::texel::srgb;
use crate::{
    Access, Address, BinaryOp, Bounds, Builder, Channel, Constant, Format, Op, ResourceId, Scalar, Value,
    Values,
};

/// A code times 3 times this is exactly the code over 255, which no single product is.
const THIRD_OF_A_CODE: f32 = 1.0 / 765.0;

/// Adding this to a small float leaves the nearest integer in its low bits.
const ROUNDING_BIAS: f32 = (1 << 23) as f32;

/// Linear values are split into this many steps, each too narrow to hold two changes of sRGB code.
const SRGB_STEPS: u16 = 4096;

/// The tables of the sRGB curve, once a kernel needs them.
#[derive(Clone, Copy, Default)]
pub(super) struct SrgbTables(Option<[ResourceId; 3]>);

impl SrgbTables {
    pub fn declare(&mut self, b: &mut Builder, format: Format) -> Self {
        if format.channel == Channel::Srgb8 && self.0.is_none() {
            let bytes = |table: &[f32]| {
                table
                    .iter()
                    .flat_map(|entry| entry.to_le_bytes())
                    .collect::<Vec<_>>()
            };
            let codes = (0..=SRGB_STEPS).map(|step| srgb::code_of(f32::from(step) / f32::from(SRGB_STEPS)));
            self.0 = Some([
                b.table("srgb_linear", bytes(&*srgb::LINEAR)),
                b.table("srgb_code", codes.collect::<Vec<_>>()),
                b.table("srgb_next_code_at", bytes(&*srgb::NEXT_CODE_AT)),
            ]);
        }
        *self
    }
}

impl Texture {
    /// A texel's channels in the order stored: a `u32` of bits for a narrow one, else its value.
    pub(super) fn load(&self, b: &mut Builder, site: Site) -> Values {
        let (element, count) = self.words();
        let access = self.access(b, site, element);
        let words = b.load_through(access, count);
        let bits = self.format.channel.size() * 8;
        if bits == 32 {
            return words;
        }
        let channels = (0..u32::from(self.format.channels)).map(|position| {
            let word = b.widen(words[(position * bits / 32) as usize]);
            let shift = position * bits % 32;
            let shifted = b.binary_with(BinaryOp::Shr, word, shift);
            // Unpacking a half ignores the high bits.
            if bits == 16 || shift + bits == element.bits() {
                shifted
            } else {
                b.binary_with(BinaryOp::And, shifted, 0xffu32)
            }
        });
        channels.collect()
    }

    /// The four channels that the kernel sees in what [`load`](Self::load) gave.
    pub(super) fn decode(&self, b: &mut Builder, stored: &[Value]) -> [Value; 4] {
        let texel = self.ty.texel;
        let mut channels = [0, 0, 0, 1].map(|missing| b.constant(Constant::from_i64(texel, missing)));
        for (position, &stored) in stored.iter().enumerate() {
            let value = match (self.format.curve_at(position), self.tables.0) {
                (Channel::Unorm8, _) if texel == Scalar::F32 => {
                    // Tripled as an integer, so that no driver merges the two products.
                    let tripled = b.binary_with(BinaryOp::Mul, stored, 3u32);
                    let tripled = small_to_float(b, tripled);
                    b.binary_with(BinaryOp::Mul, tripled, THIRD_OF_A_CODE)
                }
                (Channel::Srgb8, Some([linear, ..])) if texel == Scalar::F32 => {
                    table_entry(b, linear, stored, Scalar::F32)
                }
                (Channel::Float16, _) => b.unpack_half(stored),
                _ => stored,
            };
            channels[self.format.channel_at(position)] = b.convert(value, texel);
        }
        channels
    }

    /// As [`decode`](Self::decode) for `Unorm8`, with floats from 0 to 255 that [`scale_code`] finishes.
    pub(super) fn decode_codes(&self, b: &mut Builder, stored: &[Value]) -> [Value; 4] {
        let mut channels = [0.0f32, 0.0, 0.0, 255.0].map(|missing| b.constant(missing));
        for (position, &code) in stored.iter().enumerate() {
            channels[self.format.channel_at(position)] = small_to_float(b, code);
        }
        channels
    }

    pub(super) fn store(&self, b: &mut Builder, site: Site, channels: &[Value]) {
        let (element, count) = self.words();
        let stored: Values = (0..usize::from(self.format.channels))
            .map(|position| self.encode(b, position, channels[self.format.channel_at(position)]))
            .collect();
        let words = stored.chunks(stored.len() / count).map(|parts| {
            let mut word = parts[0];
            for (position, &part) in (0u32..).zip(parts).skip(1) {
                let shifted = b.binary_with(BinaryOp::Shl, part, position * self.format.channel.size() * 8);
                word = b.or(word, shifted);
            }
            b.convert(word, element)
        });
        let words = words.collect();
        let access = self.access(b, site, element);
        b.emit(Op::Store(access, words), &[]);
    }

    /// A channel as it is stored. After the first, the top byte of a code is junk that packing shifts out.
    fn encode(&self, b: &mut Builder, position: usize, value: Value) -> Value {
        match (self.format.curve_at(position), self.tables.0) {
            (Channel::Unorm8 | Channel::Srgb8, _) if self.ty.texel != Scalar::F32 => {
                let code = clamp(b, value, 255);
                b.convert(code, Scalar::U32)
            }
            (Channel::Unorm8, _) => {
                let unit = clamp(b, value, 1);
                let (scale, bias) = (b.constant(255.0f32), b.constant(ROUNDING_BIAS));
                let biased = b.fma(unit, scale, bias);
                let code = b.bitcast(biased, Scalar::U32);
                if position == 0 {
                    b.binary_with(BinaryOp::And, code, 0xffu32)
                } else {
                    code
                }
            }
            (Channel::Srgb8, Some([_, codes, next_code_at])) => {
                let unit = clamp(b, value, 1);
                let step = b.binary_with(BinaryOp::Mul, unit, SRGB_STEPS);
                let step = b.convert(step, Scalar::U32);
                let code = table_entry(b, codes, step, Scalar::U8);
                let threshold = table_entry(b, next_code_at, code, Scalar::F32);
                let is_next = b.le(threshold, unit);
                let increment = b.convert(is_next, Scalar::U32);
                b.add(code, increment)
            }
            (Channel::Float16, _) => {
                let float = b.convert(value, Scalar::F32);
                b.pack_half(float)
            }
            (wide, _) => b.convert(value, wide.value_type()),
        }
    }

    /// The scalars in which a texel moves.
    fn words(&self) -> (Scalar, usize) {
        match (self.format.channel.size(), self.format.size()) {
            (4, size) => (self.format.channel.value_type(), size as usize / 4),
            (_, 1) => (Scalar::U8, 1),
            (_, 2) => (Scalar::U16, 1),
            (_, size) => (Scalar::U32, size as usize / 4),
        }
    }
}

/// A blend of codes, over 255.
pub(super) fn scale_code(b: &mut Builder, code: Value) -> Value {
    let tripled = b.binary_with(BinaryOp::Mul, code, 3.0f32);
    b.binary_with(BinaryOp::Mul, tripled, THIRD_OF_A_CODE)
}

/// A `u32` below 2³¹ as a float. Vector units convert signed integers faster.
pub(super) fn small_to_float(b: &mut Builder, value: Value) -> Value {
    let signed = b.bitcast(value, Scalar::I32);
    b.convert(signed, Scalar::F32)
}

/// Clamps to `0..=greatest`. NaN gives 0.
fn clamp(b: &mut Builder, value: Value, greatest: u32) -> Value {
    let positive = b.binary_with(BinaryOp::Max, value, 0u32);
    b.binary_with(BinaryOp::Min, positive, greatest)
}

/// An entry that the table is known to have.
fn table_entry(b: &mut Builder, table: ResourceId, index: Value, ty: Scalar) -> Value {
    let address = b.element(&Address::start_of(table), index, ty.size(), None);
    let entry = b.load_through(
        Access {
            bounds: Bounds::Proved,
            ..Access::new(address, ty)
        },
        1,
    )[0];
    b.widen(entry)
}

//! Between a texel's bytes and its four channels.
//!
//! A kernel with integer channels sees an 8-bit channel as its code. Any other channel whose type is not the
//! kernel's is converted as by [`Op::Convert`](crate::Op::Convert).

use half::f16;

use super::srgb;
use crate::{Channel, Constant, Format, Scalar, eval};

/// The four channels, of type `texel`, that a texel's bytes hold.
pub fn decode(format: Format, texel: Scalar, bytes: &[u8]) -> [u32; 4] {
    let mut channels = [0, 0, 0, Constant::from_i64(texel, 1).bits as u32];
    let stored = bytes[..format.size() as usize].chunks(format.channel.size() as usize);
    for (position, bytes) in stored.enumerate() {
        let bits = bytes.iter().rfold(0, |bits, &byte| bits << 8 | u32::from(byte));
        channels[format.channel_at(position)] = match format.curve_at(position) {
            Channel::Unorm8 | Channel::Srgb8 if texel != Scalar::F32 => bits,
            Channel::Unorm8 => (bits as f32 / 255.0).to_bits(),
            Channel::Srgb8 => srgb::LINEAR[bits as usize].to_bits(),
            Channel::Float16 => convert(Scalar::F32, texel, f16::from_bits(bits as u16).to_f32().to_bits()),
            wide => convert(wide.value_type(), texel, bits),
        };
    }
    channels
}

/// Writes a texel's bytes from four channels of type `texel`. An 8-bit channel saturates, and rounds to the
/// nearest code.
pub fn encode(format: Format, texel: Scalar, channels: [u32; 4], bytes: &mut [u8]) {
    let stored = bytes[..format.size() as usize].chunks_mut(format.channel.size() as usize);
    for (position, bytes) in stored.enumerate() {
        let channel = channels[format.channel_at(position)];
        let float = f32::from_bits(convert(texel, Scalar::F32, channel));
        let bits = match format.curve_at(position) {
            Channel::Unorm8 | Channel::Srgb8 if texel != Scalar::F32 => u32::from(float as u8),
            Channel::Unorm8 => u32::from((f64::from(float) * 255.0).round_ties_even() as u8),
            Channel::Srgb8 => srgb::code_of(float).into(),
            Channel::Float16 => f16::from_f32(float).to_bits().into(),
            wide => convert(texel, wide.value_type(), channel),
        };
        bytes.copy_from_slice(&bits.to_le_bytes()[..bytes.len()]);
    }
}

fn convert(from: Scalar, to: Scalar, bits: u32) -> u32 {
    eval::convert(from, to, bits.into()) as u32
}

//! Between a texel's bytes and its four channels.
//!
//! A kernel with integer channels sees a normalised channel as its code. Any other channel whose type is not
//! the kernel's is converted as by [`Op::Convert`](crate::Op::Convert).

use half::f16;

use super::srgb;
use crate::{Channel, Encoding, Format, Scalar, eval};

/// The four channels, of type `texel`, that a texel's bytes hold.
#[inline]
pub fn decode(format: Format, texel: Scalar, bytes: &[u8]) -> [u32; 4] {
    let (mut stored, size) = ([0; 16], format.size() as usize);
    stored[..size].copy_from_slice(&bytes[..size]);
    let stored = u128::from_le_bytes(stored);
    let mut channels = [0, 0, 0, convert(Scalar::U32, texel, 1)];
    for position in 0..4 {
        if let Some(channel) = format.channel(position) {
            let bits = (stored >> channel.offset) as u32 & channel.mask();
            channels[channel.component] = decode_channel(channel, texel, bits);
        }
    }
    channels
}

#[inline]
fn decode_channel(channel: Channel, texel: Scalar, bits: u32) -> u32 {
    if channel.bits == 32 {
        return convert(channel.encoding.value_type(), texel, bits);
    }
    let (least, greatest) = channel.codes();
    let code = match bits as i32 {
        code if code > greatest => code + 2 * least,
        code => code,
    };
    match (channel.encoding, texel) {
        (Encoding::Float, _) => {
            let half = f16::from_bits((bits << 15u32.saturating_sub(channel.bits)) as u16);
            convert(Scalar::F32, texel, half.to_f32().to_bits())
        }
        (Encoding::Unorm | Encoding::Snorm, Scalar::F32) => {
            (code as f32 / greatest as f32).max(-1.0).to_bits()
        }
        (Encoding::Srgb, Scalar::F32) => srgb::LINEAR[bits as usize].to_bits(),
        _ => convert(Scalar::I32, texel, code as u32),
    }
}

/// Writes a texel's bytes from four channels of type `texel`. A channel of fewer than 32 bits saturates, so a
/// finite number stays finite. It rounds to the nearest code, except that an unsigned float rounds down.
#[inline]
pub fn encode(format: Format, texel: Scalar, channels: [u32; 4], bytes: &mut [u8]) {
    let mut stored = 0;
    for position in 0..4 {
        if let Some(channel) = format.channel(position) {
            let bits = encode_channel(channel, texel, channels[channel.component]) & channel.mask();
            stored |= u128::from(bits) << channel.offset;
        }
    }
    let size = format.size() as usize;
    bytes[..size].copy_from_slice(&stored.to_le_bytes()[..size]);
}

#[inline]
fn encode_channel(channel: Channel, texel: Scalar, value: u32) -> u32 {
    if channel.bits == 32 {
        return convert(texel, channel.encoding.value_type(), value);
    }
    let (least, greatest) = channel.codes();
    let float = f32::from_bits(convert(texel, Scalar::F32, value));
    match (channel.encoding, texel) {
        (Encoding::Float, _) if channel.bits == 16 => nearest_half(float).to_bits().into(),
        (Encoding::Float, _) => unsigned_float(float, channel.bits),
        (Encoding::Unorm | Encoding::Snorm, Scalar::F32) => {
            let code = (f64::from(float) * f64::from(greatest)).round_ties_even() as i32;
            code.clamp(least.max(-greatest), greatest) as u32
        }
        (Encoding::Srgb, Scalar::F32) => srgb::code_of(float).into(),
        _ => (float as i32).clamp(least, greatest) as u32,
    }
}

fn nearest_half(float: f32) -> f16 {
    let limit = if float.is_finite() {
        f16::MAX.to_f32()
    } else {
        f32::INFINITY
    };
    f16::from_f32(float.clamp(-limit, limit))
}

/// The greatest unsigned float of so many bits that is not above `float`.
fn unsigned_float(float: f32, bits: u32) -> u32 {
    if float.is_nan() {
        return u32::MAX;
    }
    if float <= 0.0 {
        return 0;
    }
    let dropped = 15 - bits;
    let code = nearest_half(float).to_bits() >> dropped;
    u32::from(code) - u32::from(f16::from_bits(code << dropped).to_f32() > float)
}

#[inline]
fn convert(from: Scalar, to: Scalar, bits: u32) -> u32 {
    eval::convert(from, to, bits.into()) as u32
}

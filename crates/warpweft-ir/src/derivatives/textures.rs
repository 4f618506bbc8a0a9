//! Textures whose texels are not 32-bit numbers.
//!
//! Their derivatives are `f32`s, of the channels as a kernel sees them. Each such texture gets a *twin* in that format,
//! on which every operation is repeated. The twin has no values, only derivatives: it is the shadow itself.

use super::Request;
use super::prepare::Frame;
use crate::passes::{lower_textures, rewrite};
use crate::{
    Builder, Encoding, Error, Format, Kernel, Op, ResourceId, ResourceKind, Scalar, SlotKey, Target,
    TextureAction, TextureOp, TextureType, Value, Values,
};

/// The format of the derivatives of a texture.
pub fn shadow_format(format: Format) -> Format {
    Format {
        encoding: Encoding::Float,
        bits: match format.channels().count() {
            1 => [32, 0, 0, 0],
            2 => [32, 32, 0, 0],
            _ => [32; 4],
        },
        bgra: false,
    }
}

pub(super) fn needs_twin(request: &Request, slot: u32) -> bool {
    let format = request.specialisation.slots[slot as usize].format;
    format.is_some_and(|format| format.bits[0] != 32 && format.encoding.value_type() == Scalar::F32)
}

/// Turns every texture operation into loads and stores.
pub(super) fn lower(mut kernel: Kernel, frame: &Frame) -> Result<Kernel, Error> {
    let mut specialisation = frame.request.specialisation.clone();
    let count = frame.shadows.len();
    specialisation.slots.resize(2 * count, SlotKey::default());

    // While it is lowered, a twin is a texture.
    let mut twins = Vec::new();
    for id in (0..kernel.resources.len() as u32).map(ResourceId) {
        if let ResourceKind::Texture { slot, ty, .. } = kernel.resource(id).kind
            && frame.twinned.contains(&slot)
        {
            let (twin, key) = (frame.shadows[slot as usize], specialisation.slots[slot as usize]);
            specialisation.slots[count + slot as usize] = SlotKey {
                format: key.format.map(shadow_format),
                ..key
            };
            let as_texture = ResourceKind::Texture {
                slot: count as u32 + slot,
                writable: true,
                ty: TextureType {
                    texel: Scalar::F32,
                    ..ty
                },
            };
            let as_buffer = std::mem::replace(&mut kernel.resources[twin.index()].kind, as_texture);
            twins.push((id, twin, key.format, as_buffer));
        }
    }

    let kernel = rewrite(kernel, |b, instruction| {
        let Op::Texture(op) = &instruction.op else {
            return None;
        };
        let (_, twin, format, _) = twins.iter().find(|it| op.texture == it.0.into())?;
        repeat_on_twin(b, op, &instruction.results, *twin, (*format)?)
    })?;
    let mut kernel = lower_textures(kernel, &specialisation)?;
    kernel.body.walk_mut(&mut |instruction| {
        if let Op::Query(Target::Fixed(id), _) = &mut instruction.op
            && let Some((texture, ..)) = twins.iter().find(|it| it.1 == *id)
        {
            *id = *texture;
        }
    });
    for (_, twin, _, as_buffer) in twins.into_iter().rev() {
        kernel.resources[twin.index()].kind = as_buffer;
    }
    Ok(kernel)
}

fn repeat_on_twin(
    b: &mut Builder,
    op: &TextureOp,
    results: &[Value],
    twin: ResourceId,
    format: Format,
) -> Option<Values> {
    let mut on_twin = op.clone();
    on_twin.texture = twin.into();
    if let TextureAction::Write(channels) = &op.action {
        let mut own = op.clone();
        own.action = TextureAction::Write(channels.iter().map(|&it| b.detach(it)).collect());
        on_twin.action = TextureAction::Write(channels.iter().map(|&it| stored(b, it, format)).collect());
        b.emit(Op::Texture(Box::new(own)), &[]);
        return Some(b.emit(Op::Texture(Box::new(on_twin)), &[]));
    }
    if b.type_of(results[0]) != Scalar::F32 || matches!(op.action, TextureAction::Atomic(..)) {
        return None;
    }

    // The texture gives the derivative with respect to the coordinates, and its twin that with respect to the texels.
    for coordinate in on_twin.coordinates.iter_mut().chain(&mut on_twin.level) {
        if b.type_of(*coordinate).is_float() {
            *coordinate = b.detach(*coordinate);
        }
    }
    let values = b.emit_like(Op::Texture(Box::new(op.clone())), results);
    let others = b.emit_like(Op::Texture(Box::new(on_twin)), results);
    let combine = |position: usize| {
        let component = match op.action {
            TextureAction::Gather(_, channel) => usize::from(channel) % 4,
            _ => position,
        };
        if component >= format.channels().count() {
            return values[position];
        }
        let both = b.add(values[position], others[position]);
        b.with_derivative(values[position], both)
    };
    Some((0..4).map(combine).collect())
}

/// A channel as the format keeps it, but for rounding.
fn stored(b: &mut Builder, channel: Value, format: Format) -> Value {
    let zero = b.zero(Scalar::F32);
    let (least, greatest) = match format.encoding {
        _ if b.type_of(channel) != Scalar::F32 => return zero,
        Encoding::Float if format.bits[0] == 16 => return channel,
        Encoding::Float => (0.0f32, f32::INFINITY),
        Encoding::Snorm => (-1.0, 1.0),
        _ => (0.0, 1.0),
    };
    let (least, greatest) = (b.constant(least), b.constant(greatest));
    let (above, below) = (b.ge(channel, least), b.le(channel, greatest));
    let is_inside = b.and(above, below);
    b.select(is_inside, channel, zero)
}

/// Leaves the operations on the textures themselves.
pub(super) fn drop_twins(kernel: Kernel, frame: &Frame) -> Result<Kernel, Error> {
    rewrite(kernel, |b, instruction| {
        let is_on_twin = frame.is_twin(instruction.op.resource()?);
        is_on_twin.then(|| instruction.results.iter().map(|_| b.zero(Scalar::F32)).collect())
    })
}

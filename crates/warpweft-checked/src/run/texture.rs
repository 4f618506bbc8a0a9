//! Texture operations, as [`texel`] defines them.

use std::ops::Range;

use warpweft_backend::Bytes;
use warpweft_ir::texel::{self, Image, Lookup};
use warpweft_ir::{Error, ResourceId, ResourceKind, Sampling, Span, TextureAction, TextureOp, Value, eval};

use super::control::Subgroup;
use super::lanes::lanes;
use super::{Context, Group, Stop};
use crate::check::{Event, Miss, Touch, Verb};

/// A texture and its memory.
struct Surface<'a> {
    image: Image<'a>,
    bytes: &'a Bytes,
    held: Range<u64>,
    is_writable: bool,
}

impl<'a> Surface<'a> {
    fn of(context: &Context<'a>, id: ResourceId) -> Option<Self> {
        let ResourceKind::Texture { slot, writable, ty } = context.code.kernel.resource(id).kind else {
            return None;
        };
        let format = context.code.specialisation.slots.get(slot as usize)?.format?;
        let bound = &context.bindings[slot as usize];
        Some(Self {
            image: Image {
                ty,
                format,
                extent: bound.extent,
            },
            bytes: context.memories[slot as usize],
            held: bound.extent.held(),
            is_writable: writable,
        })
    }

    fn texel_size(&self) -> usize {
        self.image.format.size() as usize
    }

    /// Where in the memory the texel at this byte of the texture lies, if it is held.
    fn offset_of(&self, byte: u64) -> Option<usize> {
        let is_held = byte >= self.held.start && byte + self.texel_size() as u64 <= self.held.end;
        is_held.then(|| (byte - self.held.start) as usize)
    }

    fn read(&self, offset: usize, texel: &mut [u8]) {
        let size = self.texel_size().min(4);
        for (index, word) in texel[..self.texel_size()].chunks_mut(size).enumerate() {
            word.copy_from_slice(&self.bytes.load(offset + index * size, size).to_le_bytes()[..size]);
        }
    }

    fn write(&self, offset: usize, texel: &[u8]) {
        let size = self.texel_size().min(4);
        for (index, word) in texel[..self.texel_size()].chunks(size).enumerate() {
            let bits = word.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte));
            self.bytes.store(offset + index * size, size, bits);
        }
    }
}

impl<'a> Subgroup<'a> {
    pub(super) fn texture(
        &self,
        group: &mut Group<'a>,
        op: &TextureOp,
        results: &[Value],
        span: Span,
    ) -> Result<(), Stop> {
        let verb = match op.action {
            TextureAction::Write(_) => Verb::Write,
            TextureAction::Atomic(..) => Verb::Update,
            _ => Verb::Read,
        };
        let channel = match &op.action {
            TextureAction::Write(channels) => channels[0],
            _ => results[0],
        };
        let suits = |surface: &Surface<'_>| {
            surface.image.ty.texel == self.code.kernel.type_of(channel)
                && (surface.is_writable || verb == Verb::Read)
        };
        for lane in lanes(self.active) {
            let resource = self.resolve(op.texture, lane);
            let event = Event {
                thread: self.thread(group, lane),
                span,
                verb,
                resource,
            };
            let surface = resource
                .and_then(|id| Surface::of(group.context, id))
                .filter(suits);
            if let (Some(id), Some(surface)) = (resource, &surface)
                && verb == Verb::Update
                && !surface.image.supports_atomics()
            {
                return Err(Stop::Failed(
                    Error::TextureAtomic(self.code.kernel.resource(id).name.clone()).into(),
                ));
            }
            let outcome = surface
                .ok_or(Miss::NoResource)
                .and_then(|surface| match &op.action {
                    TextureAction::Sample(sampling) | TextureAction::Gather(sampling, _) => {
                        self.filter(group, &surface, op, sampling, &event, lane)
                    }
                    _ => self.access_texel(group, &surface, op, &event, lane),
                });
            if let (Err(miss), Some(checker)) = (&outcome, &mut group.checker) {
                checker.out_of_bounds(&event, miss);
            }
            for (&result, bits) in results.iter().zip(outcome.unwrap_or_default()) {
                self.registers.set(result, lane, bits.into());
            }
        }
        Ok(())
    }

    /// Up to `N` values in one lane, and zeros after them.
    fn words<const N: usize>(&self, values: &[Value], lane: usize) -> [u32; N] {
        std::array::from_fn(|index| {
            values
                .get(index)
                .map_or(0, |&value| self.registers.get(value, lane) as u32)
        })
    }

    fn access_texel(
        &self,
        group: &mut Group<'_>,
        surface: &Surface<'_>,
        op: &TextureOp,
        event: &Event,
        lane: usize,
    ) -> Result<[u32; 4], Miss> {
        let coordinates = &self.words::<3>(&op.coordinates, lane)[..op.coordinates.len()];
        let [[layer], [level]] = [op.layer, op.level].map(|value| self.words(value.as_slice(), lane));
        let byte = surface.image.address(coordinates, layer, level);
        let offset = byte
            .and_then(|byte| surface.offset_of(byte))
            .ok_or_else(|| Miss::Texel {
                coordinates: coordinates.to_vec(),
                layer: op.layer.map(|_| layer),
                level,
            })?;

        let (format, ty) = (surface.image.format, surface.image.ty.texel);
        let (mut old, mut new) = ([0; 16], [0; 16]);
        surface.read(offset, &mut old);
        let (channels, changed) = match &op.action {
            TextureAction::Write(channels) => {
                texel::encode(format, ty, self.words(channels, lane), &mut new);
                surface.write(offset, &new);
                ([0; 4], old != new)
            }
            TextureAction::Atomic(atomic, operands) => {
                let [value, expected] = self.words(operands, lane).map(u64::from);
                let change = |old| eval::atomic(*atomic, ty, old, value, expected);
                let old = surface.bytes.update(offset, 4, change);
                ([old as u32; 4], old != change(old))
            }
            _ => (texel::decode(format, ty, &old), false),
        };
        if let Some(checker) = &mut group.checker {
            let is_atomic = event.verb == Verb::Update;
            checker.touched(
                event,
                Touch {
                    offset,
                    size: surface.texel_size(),
                    is_atomic,
                    changed,
                    array: None,
                },
            );
        }
        Ok(channels)
    }

    fn filter(
        &self,
        group: &mut Group<'_>,
        surface: &Surface<'_>,
        op: &TextureOp,
        sampling: &Sampling,
        event: &Event,
        lane: usize,
    ) -> Result<[u32; 4], Miss> {
        let sampler = self.resolve(sampling.sampler, lane).ok_or(Miss::NoResource)?;
        let sampler = self
            .code
            .specialisation
            .sampler(self.code.kernel.resource(sampler));
        let word = |value: Value| self.registers.get(value, lane) as u32;
        let lookup = Lookup {
            sampler: sampler.ok_or(Miss::NoResource)?,
            coordinates: self.words(&op.coordinates, lane).map(f32::from_bits),
            offset: self.words(&sampling.offset, lane).map(u32::cast_signed),
            layer: op.layer.map_or(0, word),
            level: f32::from_bits(op.level.map_or(0, word)),
            reference: sampling.reference.map(word).map(f32::from_bits),
        };
        let read = |byte, texel: &mut [u8]| {
            let Some(offset) = surface.offset_of(byte) else {
                return;
            };
            surface.read(offset, texel);
            if let Some(checker) = &mut group.checker {
                checker.touched(
                    event,
                    Touch {
                        offset,
                        size: surface.texel_size(),
                        is_atomic: false,
                        changed: false,
                        array: None,
                    },
                );
            }
        };
        Ok(match op.action {
            TextureAction::Gather(_, channel) => surface.image.gather(&lookup, channel, read),
            _ => surface.image.sample(&lookup, read),
        })
    }
}

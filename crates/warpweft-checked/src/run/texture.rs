//! Texture operations, as [`texel`] defines them.

use warpweft_backend::Bytes;
use warpweft_ir::texel::{self, Image, Lookup};
use warpweft_ir::{
    Error, ResourceId, ResourceKind, Sampling, Span, TextureAction, TextureOp, Value, Values, eval,
};

use super::control::Subgroup;
use super::lanes::{lanes, lowest};
use super::{Flow, Group, Stop};
use crate::check::{Miss, Sweep, Verb};
use crate::decode::Leaf;
use crate::launch::{Context, Home, Region};

/// The channels that an operation gives, unless it misses.
type Outcome = Result<[u32; 4], Miss>;

/// A texture and its memory.
struct Surface<'a> {
    image: Image<'a>,
    bytes: &'a Bytes,
    region: &'a Region<'a>,
    texel_size: usize,
    is_writable: bool,
}

impl<'a> Surface<'a> {
    fn of(context: &'a Context<'a>, id: ResourceId) -> Option<Self> {
        let ResourceKind::Texture { slot, writable, ty } = context.code.kernel.resource(id).kind else {
            return None;
        };
        let format = context.code.specialisation.slots.get(slot as usize)?.format?;
        let region = &context.regions[id.index()];
        let (Home::Constant(bytes) | Home::Device { bytes, .. }) = region.home else {
            return None;
        };
        Some(Self {
            image: Image {
                ty,
                format,
                extent: &context.bindings[slot as usize].extent,
            },
            bytes,
            region,
            texel_size: format.size() as usize,
            is_writable: writable,
        })
    }

    /// Where in the memory the texel at this byte of the texture lies, if it is held.
    fn offset_of(&self, byte: u64) -> Option<usize> {
        let offset = byte.checked_sub(self.region.start)?;
        (offset + self.texel_size as u64 <= self.region.size).then_some(offset as usize)
    }

    fn read(&self, offset: usize, texel: &mut [u8]) {
        let size = self.texel_size.min(4);
        for (index, word) in texel[..self.texel_size].chunks_mut(size).enumerate() {
            word.copy_from_slice(&self.bytes.load(offset + index * size, size).to_le_bytes()[..size]);
        }
    }

    fn write(&self, offset: usize, texel: &[u8]) {
        let size = self.texel_size.min(4);
        for (index, word) in texel[..self.texel_size].chunks(size).enumerate() {
            let bits = word.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte));
            self.bytes.store(offset + index * size, size, bits);
        }
    }
}

impl<'a> Subgroup<'a> {
    pub(super) fn texture(&self, group: &mut Group<'a>, leaf: &Leaf, op: &TextureOp, span: Span) -> Flow {
        let results = &leaf.results[..];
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
        let context = group.context;
        let surface_of = |resource: Option<ResourceId>| Surface::of(context, resource?).filter(suits);
        let mut resource = self.resolve(op.texture, lowest(self.active));
        let mut surface = surface_of(resource);
        let undefined = self.undefined_lanes(&leaf.op.operands());
        for lane in lanes(self.active) {
            if self.resolve(op.texture, lane) != resource {
                resource = self.resolve(op.texture, lane);
                surface = surface_of(resource);
            }
            let sweep = Sweep {
                first: self.thread(group, lane),
                lanes: 1,
                offsets: &[],
                size: surface.as_ref().map_or(0, |surface| surface.texel_size),
                count: 1,
                verb,
                is_atomic: verb == Verb::Update,
                is_blind: leaf.is_blind,
                resource,
                span,
                site: leaf.site,
                array: None,
            };
            let outcome = match (&surface, &op.action) {
                (None, _) => Err(Miss::NoResource),
                (Some(surface), TextureAction::Sample(sampling) | TextureAction::Gather(sampling, _)) => {
                    self.filter(group, surface, op, sampling, &sweep, lane)?
                }
                (Some(surface), _) => self.access_texel(group, surface, op, &sweep, lane)?,
            };
            for (&result, bits) in results.iter().zip(outcome.unwrap_or_default()) {
                self.registers.set(result, lane, bits.into());
            }
            if let (Err(miss), Some(checker)) = (outcome, &mut group.checker) {
                let origin = checker.missed(sweep.event(0), miss);
                self.add_origin(checker, results, lane, origin);
            }
            if undefined >> lane & 1 == 1 {
                let operands = deciding_operands(leaf, op, surface.as_ref());
                match verb {
                    Verb::Read => self.inherit(group, &operands, results, 1 << lane),
                    _ => self.use_values(group, &operands, 1 << lane, span),
                }
            }
            if let Some((trace, _)) = self.trace(group).filter(|&(_, traced)| traced == lane) {
                let coordinates = self.shown(&op.coordinates, lane);
                match outcome {
                    Ok(_) => trace.texel(&sweep, &coordinates, self.shown_access(leaf, lane)),
                    Err(miss) => trace.missed(&sweep.event(0), &miss),
                }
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
        sweep: &Sweep<'_>,
        lane: usize,
    ) -> Flow<Outcome> {
        if let (Verb::Update, Some(id)) = (sweep.verb, sweep.resource)
            && !surface.image.supports_atomics()
        {
            let name = self.code.kernel.resource(id).name.clone();
            return Err(Stop::Failed(Error::TextureAtomic(name).into()));
        }
        let (coordinates, axes) = (self.words::<3>(&op.coordinates, lane), op.coordinates.len());
        let [[layer], [level]] = [op.layer, op.level].map(|value| self.words(value.as_slice(), lane));
        let byte = surface.image.address(&coordinates[..axes], layer, level);
        let Some(offset) = byte.and_then(|byte| surface.offset_of(byte)) else {
            return Ok(Err(Miss::Texel {
                coordinates,
                axes: axes as u8,
                layer: op.layer.map(|_| layer),
                level,
            }));
        };

        let sweep = &Sweep {
            offsets: &[offset],
            ..*sweep
        };
        let (format, ty) = (surface.image.format, surface.image.ty.texel);
        let (mut old, mut new, mut channels) = ([0; 16], [0; 16], [0; 4]);
        match &op.action {
            TextureAction::Write(written) => texel::encode(format, ty, self.words(written, lane), &mut new),
            TextureAction::Atomic(..) => {}
            _ => {
                if let (Some(checker), 1) = (&mut group.checker, self.needed_lanes() >> lane & 1) {
                    checker.read(surface.region, sweep)?;
                }
                surface.read(offset, &mut old);
                return Ok(Ok(texel::decode(format, ty, &old)));
            }
        }
        let transfer = |_, _, _| {
            if let TextureAction::Atomic(atomic, operands) = &op.action {
                let [value, expected] = self.words(operands, lane).map(u64::from);
                let change = |old| eval::atomic(*atomic, ty, old, value, expected);
                let old = surface.bytes.update(offset, 4, change);
                channels = [old as u32; 4];
                return old != change(old);
            }
            surface.read(offset, &mut old);
            surface.write(offset, &new);
            old != new
        };
        match &mut group.checker {
            Some(checker) => checker.write(surface.region, sweep, transfer)?,
            None => sweep.transfer_all(transfer),
        }
        Ok(Ok(channels))
    }

    fn filter(
        &self,
        group: &mut Group<'_>,
        surface: &Surface<'_>,
        op: &TextureOp,
        sampling: &Sampling,
        sweep: &Sweep<'_>,
        lane: usize,
    ) -> Flow<Outcome> {
        let sampler = self
            .resolve(sampling.sampler, lane)
            .map(|id| self.code.kernel.resource(id));
        let Some(sampler) = sampler.and_then(|sampler| self.code.specialisation.sampler(sampler)) else {
            return Ok(Err(Miss::NoResource));
        };
        let word = |value: Value| self.registers.get(value, lane) as u32;
        let lookup = Lookup {
            sampler,
            coordinates: self.words(&op.coordinates, lane).map(f32::from_bits),
            offset: self.words(&sampling.offset, lane).map(u32::cast_signed),
            layer: op.layer.map_or(0, word),
            level: f32::from_bits(op.level.map_or(0, word)),
            reference: sampling.reference.map(word).map(f32::from_bits),
        };
        let mut flow = Ok(());
        let read = |byte, texel: &mut [u8]| {
            let Some(offset) = surface.offset_of(byte) else {
                return;
            };
            surface.read(offset, texel);
            if let (Some(checker), Ok(())) = (&mut group.checker, &flow) {
                let offsets = &[offset];
                flow = checker.read(surface.region, &Sweep { offsets, ..*sweep });
            }
        };
        let channels = match op.action {
            TextureAction::Gather(_, channel) => surface.image.gather(&lookup, channel, read),
            _ => surface.image.sample(&lookup, read),
        };
        flow.map(|()| Ok(channels))
    }
}

/// The operands, but for the channels of a write that the texture has no room for.
fn deciding_operands(leaf: &Leaf, op: &TextureOp, surface: Option<&Surface<'_>>) -> Values {
    let (TextureAction::Write(written), Some(surface)) = (&op.action, surface) else {
        return leaf.op.operands();
    };
    let kept = (surface.image.format.channels()).filter_map(|channel| written.get(channel.component));
    let place = op.coordinates.iter().chain(&op.layer).chain(&op.level);
    place.chain(kept).copied().collect()
}

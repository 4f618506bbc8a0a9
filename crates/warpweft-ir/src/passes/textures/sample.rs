//! Filtered lookups.

use smallvec::SmallVec;

use super::Texture;
use super::codec::{scale_code, small_to_float};
use super::cube::Face;
use super::level::{Level, Site};
use super::wrap::Coordinate;
use crate::texel::GATHER_ORDER;
use crate::{
    BinaryOp, Builder, CompareOp, Dimension, Encoding, Filter, Query, SamplerState, Sampling, Scalar,
    TextureOp, Value, Values, Wrap,
};

/// The part of a sample or a gather that is the same on every level.
pub(super) struct Lookup<'a> {
    texture: &'a Texture,
    sampler: SamplerState,
    coordinates: SmallVec<[Coordinate; 3]>,
    face: Option<Face>,
    /// For a cube, the layer of its first face.
    layer: Option<Value>,
    /// Clamped to the levels that there are. None is level 0.
    level: Option<Value>,
    is_level_whole: bool,
    reference: Option<Value>,
}

/// The stored texels under a filter with x fastest, and the weight of the upper ones along each axis.
struct Footprint {
    texels: Vec<Values>,
    weights: Values,
}

impl Texture {
    pub(super) fn lookup(
        &self,
        b: &mut Builder,
        op: &TextureOp,
        sampling: &Sampling,
        sampler: SamplerState,
    ) -> Lookup<'_> {
        let zero = b.zero(Scalar::F32);
        let given = [0, 1, 2].map(|axis| op.coordinates.get(axis).copied().unwrap_or(zero));
        let (face, coordinates) = if self.ty.dimension == Dimension::Cube {
            let (face, place) = Face::locate(b, given);
            let on_face = |value| Coordinate {
                value,
                wrap: Wrap::Clamp,
                offset: None,
                counts_texels: false,
                is_on_face: true,
            };
            (Some(face), place.into_iter().map(on_face).collect())
        } else {
            let no_offset = b.zero(Scalar::I32);
            let coordinates = (0..self.ty.dimension.axes()).map(|axis| Coordinate {
                value: given[axis],
                wrap: sampler.wrap[axis],
                offset: sampling
                    .offset
                    .get(axis)
                    .copied()
                    .filter(|&offset| offset != no_offset),
                counts_texels: sampler.pixel_coordinates,
                is_on_face: false,
            });
            (None, coordinates.collect())
        };

        let layer = op.layer.map(|layer| {
            let faces = if face.is_some() { 6u32 } else { 1 };
            let layers = b.query(self.id, Query::Layers);
            let count = b.binary_with(BinaryOp::Div, layers, faces);
            let layer = below(b, layer, count);
            b.binary_with(BinaryOp::Mul, layer, faces)
        });

        let constant_level = op
            .level
            .and_then(|level| b.constant_of(level))
            .map(|level| level.as_f64());
        let leaves_level_zero = self.key.mipmapped && constant_level.is_none_or(|level| level > 0.0);
        let level = op.level.filter(|_| leaves_level_zero).map(|level| {
            let levels = b.query(self.id, Query::Levels);
            let last = b.binary_with(BinaryOp::Sub, levels, 1u32);
            let (last, positive) = (small_to_float(b, last), b.max(level, zero));
            b.min(positive, last)
        });
        let is_level_whole = constant_level.is_some_and(|level| level.fract() == 0.0);
        let is_unit = self.format.encoding == Encoding::Unorm && self.ty.texel == Scalar::F32;
        let reference = match sampling.reference {
            Some(reference) if is_unit => Some(b.saturate(reference)),
            reference => reference,
        };
        Lookup {
            texture: self,
            sampler,
            coordinates,
            face,
            layer,
            level,
            is_level_whole,
            reference,
        }
    }
}

impl Lookup<'_> {
    pub fn sample(&self, b: &mut Builder) -> Values {
        let blends = self.texture.ty.texel == Scalar::F32;
        let filter = if blends {
            self.sampler.filter
        } else {
            Filter::Nearest
        };
        let as_codes = blends && self.texture.format.is_unorm8() && self.reference.is_none();
        let blends_levels = blends && self.sampler.mip_filter == Filter::Linear && !self.is_level_whole;

        let channels = if let Some(level) = self.level.filter(|_| blends_levels) {
            let floor = b.floor(level);
            let (weight, is_between) = (b.sub(level, floor), b.lt(floor, level));
            let lower = self.level_at(b, floor);
            let upper = self.texture.level_after(b, &lower, is_between);
            let footprints = [lower, upper].map(|level| self.footprint(b, filter, &level));
            let [lower, upper] = footprints.map(|footprint| self.blend(b, footprint, as_codes));
            std::array::from_fn(|channel| {
                let blended = lerp(b, lower[channel], upper[channel], weight);
                // Codes are finite and positive, so a weight of zero leaves them as they are.
                if as_codes {
                    blended
                } else {
                    b.select(is_between, blended, lower[channel])
                }
            })
        } else {
            let level = self.nearest_level(b);
            let footprint = self.footprint(b, filter, &level);
            self.blend(b, footprint, as_codes)
        };
        channels
            .map(|channel| if as_codes { scale_code(b, channel) } else { channel })
            .into()
    }

    pub fn gather(&self, b: &mut Builder, channel: u8) -> Values {
        let level = self.nearest_level(b);
        let texels = self.footprint(b, Filter::Linear, &level).texels;
        GATHER_ORDER
            .map(|corner| self.decode(b, &texels[corner % texels.len()])[usize::from(channel) % 4])
            .into()
    }

    fn nearest_level(&self, b: &mut Builder) -> Level {
        let raised = match self.level {
            Some(level) => b.binary_with(BinaryOp::Add, level, 0.5f32),
            None => b.zero(Scalar::F32),
        };
        self.level_at(b, raised)
    }

    fn level_at(&self, b: &mut Builder, level: Value) -> Level {
        let number = b.convert(level, Scalar::I32);
        let number = b.bitcast(number, Scalar::U32);
        self.texture.level(b, number)
    }

    fn footprint(&self, b: &mut Builder, filter: Filter, level: &Level) -> Footprint {
        let axes = self.coordinates.iter().zip(level.size);
        let (first, mut weights): (Values, Values) = axes
            .map(|(coordinate, size)| coordinate.first_texel(b, filter, size))
            .unzip();
        if filter == Filter::Nearest {
            weights.clear();
        }
        let texels = (0..1 << weights.len()).map(|corner| {
            let steps = [0, 1, 2].map(|axis| corner >> axis & 1);
            let site = match self.face {
                Some(face) if filter == Filter::Linear => {
                    let texel = [0, 1].map(|axis| b.binary_with(BinaryOp::Add, first[axis], steps[axis]));
                    let (face, texel) = face.cross_edge(b, texel, level.size[0]);
                    self.site(b, level, Some(face), &texel, [0; 3])
                }
                face => self.site(b, level, face, &first, steps),
            };
            self.texture.load(b, site)
        });
        Footprint {
            texels: texels.collect(),
            weights,
        }
    }

    fn site(
        &self,
        b: &mut Builder,
        level: &Level,
        face: Option<Face>,
        first: &[Value],
        steps: [i32; 3],
    ) -> Site {
        let (mut texel, mut inside) = (Values::new(), None);
        for (axis, coordinate) in self.coordinates.iter().enumerate() {
            let (index, in_range) = coordinate.texel(b, first[axis], steps[axis], level.size[axis]);
            texel.push(index);
            inside = inside
                .into_iter()
                .chain(in_range)
                .reduce(|first, second| b.and(first, second));
        }
        let layer = face.map_or(self.layer, |face| {
            let face = face.layer(b);
            let layer = self.layer.map_or(face, |first| b.add(first, face));
            let layers = b.query(self.texture.id, Query::Layers);
            Some(below(b, layer, layers))
        });
        Site {
            index: level.index(b, &texel, layer),
            inside,
        }
    }

    fn blend(&self, b: &mut Builder, footprint: Footprint, as_codes: bool) -> [Value; 4] {
        let decode = |stored: &Values| {
            if as_codes {
                self.texture.decode_codes(b, stored)
            } else {
                self.decode(b, stored)
            }
        };
        let mut texels: Vec<_> = footprint.texels.iter().map(decode).collect();
        for weight in footprint.weights {
            let blend_pair = |pair: &[[Value; 4]]| {
                std::array::from_fn(|channel| lerp(b, pair[0][channel], pair[1][channel], weight))
            };
            texels = texels.chunks(2).map(blend_pair).collect();
        }
        texels[0]
    }

    /// A texel's channels, after any comparison.
    fn decode(&self, b: &mut Builder, stored: &[Value]) -> [Value; 4] {
        let mut channels = self.texture.decode(b, stored);
        if let Some(reference) = self.reference {
            let mut operands = [reference, b.convert(channels[0], Scalar::F32)];
            if self.sampler.compare_reversed {
                operands.reverse();
            }
            let holds = b.compare(
                self.sampler.compare.unwrap_or(CompareOp::Le),
                operands[0],
                operands[1],
            );
            channels[0] = b.convert(holds, self.texture.ty.texel);
        }
        channels
    }
}

fn lerp(b: &mut Builder, lower: Value, upper: Value, weight: Value) -> Value {
    if lower == upper && b.constant_of(lower).is_some() {
        return lower;
    }
    let difference = b.sub(upper, lower);
    b.fma(weight, difference, lower)
}

/// Clamps a `u32` to `0..count`.
fn below(b: &mut Builder, index: Value, count: Value) -> Value {
    let count = b.binary_with(BinaryOp::Max, count, 1u32);
    let last = b.binary_with(BinaryOp::Sub, count, 1u32);
    b.min(index, last)
}

//! Filtered lookups.
//!
//! Weights have the full precision of `f32`, where hardware has eight bits. Integer channels are never
//! blended. A cube is filtered across its edges, and ignores wrap modes, offsets and pixel coordinates.

use smallvec::SmallVec;

use super::{Image, cube, decode, level_texels};
use crate::{CompareOp, Dimension, Encoding, Filter, Query, SamplerState, Scalar, Wrap, eval};

/// The greatest `f32` below 1.
pub(crate) const BELOW_ONE: f32 = 1.0f32.next_down();

/// Texel coordinates are clamped to this, which leaves an `i32` room for neighbours and offsets.
pub(crate) const FARTHEST: f32 = (1 << 30) as f32;

/// The order of a gather's results among a filter's texels, which count with x fastest.
pub(crate) const GATHER_ORDER: [usize; 4] = [2, 3, 1, 0];

/// The operands of a sample or a gather. What the operation lacks is zero.
#[derive(Clone, Copy, Debug, Default)]
pub struct Lookup {
    pub sampler: SamplerState,
    pub coordinates: [f32; 3],
    pub offset: [i32; 3],
    pub layer: u32,
    pub level: f32,
    pub reference: Option<f32>,
}

/// The texels under a filter with x fastest, and the weight of the upper ones along each axis.
struct Footprint {
    texels: SmallVec<[[u32; 4]; 8]>,
    weights: [f32; 3],
}

impl Image<'_> {
    /// Four filtered channels. `read` fills in zeroed bytes from an offset in the whole texture.
    pub fn sample(&self, lookup: &Lookup, mut read: impl FnMut(u64, &mut [u8])) -> [u32; 4] {
        let level = self.clamp_level(lookup.level);
        let blends = self.ty.texel == Scalar::F32;
        let filter = if blends {
            lookup.sampler.filter
        } else {
            Filter::Nearest
        };
        // Codes are blended first and scaled once, which saves the devices most of the scaling.
        let as_codes = blends && self.format.is_unorm8() && lookup.reference.is_none();
        let mut sample_level = |level: f32| {
            let mut footprint = self.footprint(lookup, filter, level as u32, &mut read);
            for channel in footprint.texels.iter_mut().flatten().filter(|_| as_codes) {
                *channel = (f32::from_bits(*channel) * 255.0).round().to_bits();
            }
            footprint.blend()
        };

        let channels = if !blends || lookup.sampler.mip_filter == Filter::Nearest {
            sample_level(level + 0.5)
        } else if level.fract() == 0.0 {
            sample_level(level)
        } else {
            lerp(
                sample_level(level),
                sample_level(level.floor() + 1.0),
                level.fract(),
            )
        };
        if as_codes {
            channels.map(|code| (f32::from_bits(code) * 3.0 * (1.0 / 765.0)).to_bits())
        } else {
            channels
        }
    }

    /// One channel of the four texels that a linear filter blends. `read` is as for [`sample`](Self::sample).
    pub fn gather(&self, lookup: &Lookup, channel: u8, mut read: impl FnMut(u64, &mut [u8])) -> [u32; 4] {
        let level = (self.clamp_level(lookup.level) + 0.5) as u32;
        let texels = self.footprint(lookup, Filter::Linear, level, &mut read).texels;
        GATHER_ORDER.map(|corner| texels[corner % texels.len()][usize::from(channel) % 4])
    }

    #[inline]
    fn clamp_level(&self, level: f32) -> f32 {
        let last = self.extent.query(Query::Levels).saturating_sub(1);
        level.max(0.0).min(last as f32)
    }

    fn footprint(
        &self,
        lookup: &Lookup,
        filter: Filter,
        level: u32,
        read: &mut impl FnMut(u64, &mut [u8]),
    ) -> Footprint {
        let size =
            level_texels(self.extent.texels, self.extent.first_level + level).map(|count| count as i32);
        let axes = self.ty.dimension.axes();
        let mut lookup = *lookup;
        let face = (self.ty.dimension == Dimension::Cube).then(|| {
            let (face, place) = cube::locate(lookup.coordinates);
            (lookup.coordinates, lookup.offset) = (place, [0; 3]);
            (lookup.sampler.wrap, lookup.sampler.pixel_coordinates) = ([Wrap::Clamp; 3], false);
            face
        });

        let (mut first, mut weights) = ([0; 3], [0.0; 3]);
        for axis in 0..axes {
            let position = texel_position(&lookup, filter, axis, size[axis]);
            first[axis] = (position.floor() as i32).wrapping_add(lookup.offset[axis]);
            weights[axis] = position - position.floor();
        }

        let corners = if filter == Filter::Linear { 1 << axes } else { 1 };
        let texels = (0..corners).map(|corner| {
            let mut texel: [i32; 3] =
                std::array::from_fn(|axis| first[axis].wrapping_add(corner >> axis & 1));
            let layer = match face {
                None => lookup.layer,
                Some(mut face) => {
                    if filter == Filter::Linear {
                        (face, [texel[0], texel[1]]) = cube::cross_edge(face, [texel[0], texel[1]], size[0]);
                    }
                    lookup.layer.min((self.extent.layers / 6).max(1) - 1) * 6 + face
                }
            };
            let texel = [0, 1, 2].map(|axis| wrap(lookup.sampler.wrap[axis], texel[axis], size[axis]));
            let mut bytes = [0; 16];
            if let Some(address) = self.address(&texel, layer.min(self.extent.layers - 1), level) {
                read(address, &mut bytes[..self.format.size() as usize]);
            }
            self.compare(&lookup, decode(self.format, self.ty.texel, &bytes))
        });
        Footprint {
            texels: texels.collect(),
            weights,
        }
    }

    #[inline]
    fn compare(&self, lookup: &Lookup, mut channels: [u32; 4]) -> [u32; 4] {
        if let Some(mut reference) = lookup.reference {
            if self.format.encoding == Encoding::Unorm && self.ty.texel == Scalar::F32 {
                reference = if reference > 0.0 { reference.min(1.0) } else { 0.0 };
            }
            let texel = eval::convert(self.ty.texel, Scalar::F32, channels[0].into());
            let mut operands = [reference.to_bits().into(), texel];
            if lookup.sampler.compare_reversed {
                operands.reverse();
            }
            let op = lookup.sampler.compare.unwrap_or(CompareOp::Le);
            let holds = eval::compare(op, Scalar::F32, operands[0], operands[1]);
            channels[0] = eval::convert(Scalar::Bool, self.ty.texel, holds.into()) as u32;
        }
        channels
    }
}

impl Footprint {
    #[inline]
    fn blend(mut self) -> [u32; 4] {
        for weight in self.weights {
            if self.texels.len() > 1 {
                self.texels = self
                    .texels
                    .chunks(2)
                    .map(|pair| lerp(pair[0], pair[1], weight))
                    .collect();
            }
        }
        self.texels[0]
    }
}

#[inline]
fn lerp(lower: [u32; 4], upper: [u32; 4], weight: f32) -> [u32; 4] {
    std::array::from_fn(|channel| {
        let (lower, upper) = (f32::from_bits(lower[channel]), f32::from_bits(upper[channel]));
        eval::fused(weight, upper - lower, lower).to_bits()
    })
}

/// A coordinate in texels, such that its floor is the first texel under the filter.
#[inline]
fn texel_position(lookup: &Lookup, filter: Filter, axis: usize, size: i32) -> f32 {
    let coordinate = lookup.coordinates[axis];
    let (coordinate, scale) = match lookup.sampler.wrap[axis] {
        _ if lookup.sampler.pixel_coordinates => (coordinate, 1),
        Wrap::Repeat => (within_period(coordinate), size),
        Wrap::Mirror => (within_period(coordinate * 0.5), size * 2),
        _ => (coordinate, size),
    };
    let position = match filter {
        Filter::Nearest => coordinate * scale as f32,
        Filter::Linear => eval::fused(coordinate, scale as f32, -0.5),
    };
    if position.is_nan() {
        -FARTHEST
    } else {
        position.clamp(-FARTHEST, FARTHEST)
    }
}

fn within_period(coordinate: f32) -> f32 {
    (coordinate - coordinate.floor()).min(BELOW_ONE)
}

/// The texel that an index stands for. Only [`Wrap::Zero`] can give one out of range.
#[inline]
fn wrap(mode: Wrap, index: i32, size: i32) -> u32 {
    let wrapped = match mode {
        Wrap::Clamp => index.clamp(0, size - 1),
        Wrap::Repeat => index.rem_euclid(size),
        Wrap::Mirror => {
            let index = index.rem_euclid(2 * size);
            index.min(2 * size - 1 - index)
        }
        Wrap::MirrorOnce => index.max(!index).min(size - 1),
        Wrap::Zero => index,
    };
    wrapped as u32
}

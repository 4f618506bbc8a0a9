//! Filtered lookups and gathers.

use warpweft_ir::{self as ir, BinaryOp, Dimension, MathFn, Sampling, Scalar, Target, TextureAction, Values};

use super::textures::{Texture, from_channels};
use super::wrong_count;
use crate::hlsl::types::{self, Class};
use crate::semantic::maths::exactly;
use crate::semantic::{Call, Lowering, Operand, Result, Type, Value};

/// These take their level from the neighbouring fragments.
const NEED_DERIVATIVES: [&str; 5] = [
    "Sample",
    "SampleBias",
    "SampleCmp",
    "CalculateLevelOfDetail",
    "CalculateLevelOfDetailUnclamped",
];

pub const SAMPLING_METHODS: &[&str] = &[
    "SampleLevel",
    "SampleGrad",
    "SampleCmpLevel",
    "SampleCmpLevelZero",
    "Gather",
    "GatherRed",
    "GatherGreen",
    "GatherBlue",
    "GatherAlpha",
    "GatherCmp",
    "GatherCmpRed",
    NEED_DERIVATIVES[0],
    NEED_DERIVATIVES[1],
    NEED_DERIVATIVES[2],
    NEED_DERIVATIVES[3],
    NEED_DERIVATIVES[4],
];

/// What every lookup has.
struct Lookup {
    sampler: Target,
    /// The coordinates, then any layer as a `u32`.
    position: Values,
    reference: Option<ir::Value>,
}

impl Lookup {
    fn sampling(&self, offset: Values) -> Sampling {
        Sampling {
            sampler: self.sampler,
            offset,
            reference: self.reference,
        }
    }
}

fn floats(cx: &mut Lowering, argument: &Operand, count: u32) -> Result<Values> {
    Ok(cx
        .convert(argument.clone(), &Type::numeric(Scalar::F32, count))?
        .parts)
}

impl Texture {
    /// How many numbers name a point of one layer.
    fn directions(&self) -> u32 {
        if self.class.dimension == Dimension::Cube {
            3
        } else {
            self.class.dimension.axes() as u32
        }
    }

    pub(super) fn sample(&self, cx: &mut Lowering, call: &Call) -> Result<Value> {
        if NEED_DERIVATIVES.contains(&call.name) {
            let error = cx.unsupported(format_args!("`{}` (sampling with derivatives)", call.name));
            return Err(error
                .with_help("name the mip level, as in `SampleLevel(sampler, position, 0)`")
                .into());
        }
        let (lookup, rest) = self.lookup(cx, call)?;
        if call.name.starts_with("Gather") {
            return self.gather(cx, call, &lookup, rest);
        }
        let (level, rest) = match (call.name, rest) {
            ("SampleCmpLevelZero", rest) => (None, rest),
            ("SampleGrad", [across, down, rest @ ..]) => {
                (Some(self.level_of_gradients(cx, &lookup, [across, down])?), rest)
            }
            ("SampleGrad", _) => {
                return Err(wrong_count(cx, call, "a sampler, a position and two gradients"));
            }
            (_, [level, rest @ ..]) => (Some(floats(cx, level, 1)?[0]), rest),
            _ => return Err(wrong_count(cx, call, "a sampler, a position and a mip level")),
        };
        let (offset, level) = match (rest, level) {
            ([], _) => (Values::new(), level),
            ([offset], _) => (self.offset(cx, offset)?, level),
            ([offset, least], Some(level)) if call.name == "SampleGrad" => {
                let least = floats(cx, least, 1)?[0];
                (self.offset(cx, offset)?, Some(cx.builder.max(level, least)))
            }
            _ => return Err(wrong_count(cx, call, "nothing after its offset")),
        };
        if self.channel() != Scalar::F32 {
            return Err(cx.error(format!(
                "a texture of `{}` cannot be filtered: use `Load`",
                self.texel
            )));
        }
        let channels = self.access(
            cx,
            TextureAction::Sample(lookup.sampling(offset)),
            &lookup.position,
            level,
        );
        Ok(from_channels(
            cx,
            if lookup.reference.is_some() {
                &Type::FLOAT
            } else {
                &self.texel
            },
            &channels,
        ))
    }

    /// Reads the first arguments, and gives the rest.
    fn lookup<'c>(&self, cx: &mut Lowering, call: &Call<'c>) -> Result<(Lookup, &'c [Operand])> {
        let [sampler, location, rest @ ..] = call.arguments else {
            return Err(wrong_count(cx, call, "a sampler and a position first"));
        };
        let sampler = cx.load(sampler.clone())?;
        let (Some(Class::Sampler | Class::Combined(_)), Some(&handle)) =
            (types::class_of(&sampler.ty), sampler.parts.last())
        else {
            return Err(cx.error(format!(
                "`{}` needs a sampler first, not a `{}`",
                call.name, sampler.ty
            )));
        };
        let mut position = floats(cx, location, self.directions() + u32::from(self.class.arrayed))?;
        if let Some(layer) = position.last_mut().filter(|_| self.class.arrayed) {
            let nearest = cx.builder.round_even(*layer);
            *layer = cx.builder.convert(nearest, Scalar::U32);
        }
        let (reference, rest) = match rest {
            _ if !call.name.contains("Cmp") => (None, rest),
            [reference, rest @ ..] => (Some(floats(cx, reference, 1)?[0]), rest),
            [] => {
                return Err(wrong_count(
                    cx,
                    call,
                    "a sampler, a position and a value to compare",
                ));
            }
        };
        Ok((
            Lookup {
                sampler: cx.builder.target(handle),
                position,
                reference,
            },
            rest,
        ))
    }

    fn offset(&self, cx: &mut Lowering, offset: &Operand) -> Result<Values> {
        if self.class.dimension == Dimension::Cube {
            return Err(cx.error("a lookup in a cube takes no offset"));
        }
        Ok(cx.convert(offset.clone(), &self.offset_type())?.parts)
    }

    fn gather(&self, cx: &mut Lowering, call: &Call, lookup: &Lookup, offsets: &[Operand]) -> Result<Value> {
        if self.class.dimension.axes() != 2 {
            return Err(cx.error(format!("`{}` needs a 2D or a cube texture", call.name)));
        }
        let channel = ["Green", "Blue", "Alpha"]
            .iter()
            .position(|name| call.name.ends_with(name));
        let channel = channel.map_or(0, |position| position as u8 + 1);
        let gather = |cx: &mut Lowering, offset: Option<&Operand>| -> Result<Values> {
            let offset = offset
                .map(|offset| self.offset(cx, offset))
                .transpose()?
                .unwrap_or_default();
            Ok(self.access(
                cx,
                TextureAction::Gather(lookup.sampling(offset), channel),
                &lookup.position,
                None,
            ))
        };
        let texels = match offsets.len() {
            0 | 1 => gather(cx, offsets.first())?,
            4 => (0..4)
                .map(|corner| Ok(gather(cx, offsets.get(corner))?[corner]))
                .collect::<Result<_>>()?,
            _ => return Err(wrong_count(cx, call, "no offset, one or four")),
        };
        Ok(from_channels(
            cx,
            &Type::Vector(self.texel.scalar().unwrap_or(Scalar::F32), 4),
            &texels,
        ))
    }

    /// The level at which the longer of two steps spans one texel.
    fn level_of_gradients(
        &self,
        cx: &mut Lowering,
        lookup: &Lookup,
        gradients: [&Operand; 2],
    ) -> Result<ir::Value> {
        let sizes = self.sizes(cx, None).into_iter();
        let mut scales: Values = sizes.map(|size| cx.builder.convert(size, Scalar::F32)).collect();
        if self.class.dimension == Dimension::Cube {
            // A face spans twice the direction's longest component.
            let builder = &mut cx.builder;
            let [x, y, z] = [0, 1, 2].map(|axis| builder.abs(lookup.position[axis]));
            let longest = [y, z]
                .into_iter()
                .fold(x, |longest, other| builder.max(longest, other));
            let span = builder.binary_with(BinaryOp::Mul, longest, 2.0);
            scales = Values::from_elem(builder.div(scales[0], span), 3);
        }
        let mut longest = cx.builder.zero(Scalar::F32);
        for gradient in gradients {
            let step = floats(cx, gradient, self.directions())?;
            let in_texels = cx.builder.zip(BinaryOp::Mul, &step, &scales);
            let length = cx.builder.magnitude(&in_texels);
            longest = cx.builder.max(longest, length);
        }
        Ok(cx.builder.math(MathFn::Log2, &[longest]))
    }
}

/// `tex2Dlod` and its kin, whose position has the level in `w`.
pub fn sample_combined(cx: &mut Lowering, call: &Call) -> Result<Value> {
    let [combined, location] = exactly(cx, call.name, call.arguments.to_vec())?;
    let combined = cx.load(combined)?;
    if !matches!(types::class_of(&combined.ty), Some(Class::Combined(_))) {
        return Err(cx.error(format!("`{}` cannot sample a `{}`", call.name, combined.ty)));
    }
    let (texture, location) = (Texture::of(cx, &combined)?, floats(cx, &location, 4)?);
    let sampling = Sampling {
        sampler: cx.builder.target(combined.parts[1]),
        offset: Values::new(),
        reference: None,
    };
    let position = &location[..texture.directions() as usize];
    let channels = texture.access(cx, TextureAction::Sample(sampling), position, Some(location[3]));
    Ok(from_channels(cx, &texture.texel, &channels))
}

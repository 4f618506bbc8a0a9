//! Textures as arrays: which shapes and dtypes go with which sizes and formats.

use pyo3::prelude::*;
use warpweft::{Format, ScalarType, TextureKind, TextureShape};

use crate::dtype::{Item, Shape, describe};
use crate::error::refusal;

pub const KINDS: [(&str, TextureKind); 7] = [
    ("1d", TextureKind::D1),
    ("2d", TextureKind::D2),
    ("3d", TextureKind::D3),
    ("cube", TextureKind::Cube),
    ("1d_array", TextureKind::D1Array),
    ("2d_array", TextureKind::D2Array),
    ("cube_array", TextureKind::CubeArray),
];

/// Which formats an array's dtype may imply.
#[derive(Clone, Copy)]
pub enum Formats {
    /// Codes that stand for fractions if the dtype allows, and otherwise integers.
    Any,
    /// Those that a kernel reads as integers, or else as floats.
    Integers(bool),
    Exactly(Format),
}

/// The axes of an array of this kind, before that of the channels.
fn axes_of(kind: TextureKind) -> &'static [&'static str] {
    match kind {
        TextureKind::D1 => &["width"],
        TextureKind::D1Array => &["layers", "width"],
        TextureKind::D3 => &["depth", "height", "width"],
        TextureKind::D2Array => &["layers", "height", "width"],
        TextureKind::Cube => &["6", "side", "side"],
        TextureKind::CubeArray => &["cubes", "6", "side", "side"],
        _ => &["height", "width"],
    }
}

/// `lengths` are those of an array's axes, the slowest first.
fn shape_of(kind: TextureKind, lengths: &[u32]) -> Option<TextureShape> {
    Some(match (kind, lengths) {
        (TextureKind::D1, &[width]) => TextureShape::d1(width),
        (TextureKind::D1Array, &[layers, width]) => TextureShape::d1_array(width, layers),
        (TextureKind::D2, &[height, width]) => TextureShape::d2(width, height),
        (TextureKind::D2Array, &[layers, height, width]) => TextureShape::d2_array(width, height, layers),
        (TextureKind::D3, &[depth, height, width]) => TextureShape::d3(width, height, depth),
        (TextureKind::Cube, &[6, height, side]) if height == side => TextureShape::cube(side),
        (TextureKind::CubeArray, &[cubes, 6, height, side]) if height == side => {
            TextureShape::cube_array(side, cubes)
        }
        _ => return None,
    })
}

/// `size` starts with the width, and ends with the number of layers or cubes.
pub fn of_size(kind: TextureKind, size: &[u32]) -> PyResult<TextureShape> {
    let mut lengths: Vec<_> = size.iter().rev().copied().collect();
    let mut axes = axes_of(kind).to_vec();
    if let Some(faces) = axes.iter().position(|&axis| axis == "6") {
        lengths.insert(faces.min(lengths.len()), 6);
        axes.remove(faces);
    }
    axes.reverse();
    shape_of(kind, &lengths).ok_or_else(|| {
        refusal(format!(
            "the size of a {kind} texture is ({}), not {size:?}",
            axes.join(", ")
        ))
    })
}

/// The texture that an array can be. `name` is for messages.
pub fn of_array(
    name: &str,
    kind: TextureKind,
    formats: Formats,
    item: &Item,
    shape: &[usize],
) -> PyResult<(TextureShape, Format)> {
    let axes = axes_of(kind);
    let (lengths, rest) = shape.split_at(axes.len().min(shape.len()));
    let lengths: Option<Vec<u32>> = lengths.iter().map(|&length| length.try_into().ok()).collect();
    let channels = match rest {
        [] => Some(1),
        &[channels @ (1 | 2 | 4)] => Some(channels),
        _ => None,
    };
    let size = lengths
        .filter(|lengths| !lengths.contains(&0))
        .and_then(|lengths| shape_of(kind, &lengths));
    let Some((size, channels)) = size.zip(channels) else {
        let (axes, hint) = (
            axes.join(", "),
            if rest == [3] { ": add an alpha channel" } else { "" },
        );
        return Err(refusal(format!(
            "`{name}` is a {kind} texture, so it takes the shape ({axes}) or ({axes}, channels), \
             with 1, 2 or 4 channels and no empty axis, not {}{hint}",
            describe(item, shape)
        )));
    };

    // Of the formats that store the same, the plainest comes first.
    let suits = |format: &&Format| {
        let is_allowed = match formats {
            Formats::Any => true,
            Formats::Integers(are_integers) => {
                format.is_integer() == are_integers && format.channel_type().is_some()
            }
            Formats::Exactly(only) => **format == only,
        };
        is_allowed && item.scalar().map(|scalar| (scalar, channels)) == Some(texel_of(**format))
    };
    let format = Format::ALL.iter().find(suits).ok_or_else(|| {
        let expected = match formats {
            Formats::Any => "is a texture, so it takes floats or integers of at most 32 bits".into(),
            Formats::Integers(true) => "has integer texels, so it takes integers of 8, 16 or 32 bits".into(),
            Formats::Integers(false) => {
                "has float texels, so it takes float32, float16, or integers of 8 or 16 bits as fractions"
                    .into()
            }
            Formats::Exactly(format) => {
                let (scalar, channels) = texel_of(format);
                format!(
                    "is a texture of {format}, so it takes {channels} of {} for each texel",
                    Item::Scalar(scalar)
                )
            }
        };
        refusal(format!("`{name}` {expected}, not {}", describe(item, shape)))
    })?;
    Ok((size, *format))
}

/// The items of a texel. Channels that share a word are one.
fn texel_of(format: Format) -> (ScalarType, usize) {
    let channels = format
        .channel_type()
        .map(|scalar| (scalar, format.channels() as usize));
    channels.unwrap_or((ScalarType::U32, 1))
}

/// The array that a texture's first level is.
pub fn to_array(shape: TextureShape, format: Format) -> (Item, Shape) {
    let [width, height, depth] = shape.extent().map(|length| length as usize);
    let mut lengths = match shape.kind() {
        TextureKind::CubeArray => Shape::from_slice(&[depth / 6, 6, height, width]),
        kind => Shape::from_slice(&[depth, height, width][3 - axes_of(kind).len()..]),
    };
    let (scalar, channels) = texel_of(format);
    lengths.extend((channels > 1).then_some(channels));
    (Item::Scalar(scalar), lengths)
}

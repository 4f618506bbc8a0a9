//! Names the parts of a resource in the source's own terms: elements and texels rather than bytes.

use warpweft_backend::FindingKind;
use warpweft_ir::{ResourceId, ResourceKind, Term};

use super::Event;
use crate::launch::Context;

/// How an access is out of range, or otherwise misses.
#[derive(Clone, Copy)]
pub enum Miss {
    /// A resource was chosen at run time, and there is no such one or it does not suit.
    NoResource,
    /// An index is outside an array whose length the source states.
    Index {
        index: i64,
        length: u32,
    },
    /// An index is outside a vector or matrix that is not indexed in memory.
    Part {
        index: i64,
        length: u32,
    },
    /// The bytes are outside the resource. `stride` is that of the outermost index.
    Byte {
        byte: i128,
        stride: Option<u32>,
    },
    Misaligned {
        byte: i128,
        align: u32,
    },
    Texel {
        coordinates: [u32; 3],
        axes: u8,
        layer: Option<u32>,
        level: u32,
    },
}

fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

impl Miss {
    pub fn kind(&self) -> FindingKind {
        match self {
            Self::Misaligned { .. } => FindingKind::Misaligned,
            _ => FindingKind::OutOfBounds,
        }
    }

    pub fn describe(&self, context: &Context<'_>, event: &Event) -> String {
        let actor = format!("{} {}", context.describe(event.thread), event.verb.text());
        let resource = match (self, event.resource) {
            (Self::Part { index, length }, _) => {
                return format!("{actor} index {index} of a vector or matrix that has {length}");
            }
            (Self::NoResource, _) | (_, None) => {
                return format!("{actor} through a pointer or handle that names nothing it can");
            }
            (_, Some(id)) => context.code.kernel.resource(id),
        };
        let name = &resource.name;
        let extent = resource
            .slot()
            .map(|slot| context.bindings[slot as usize].extent.clone());
        let extent =
            extent.unwrap_or_else(|| warpweft_ir::Extent::buffer(resource.fixed_size().unwrap_or(0).into()));
        let held = extent.window.as_ref();
        match self {
            Self::Index { index, length } => {
                format!(
                    "{actor} index {index} of an array of {} in `{name}`",
                    counted((*length).into(), "element")
                )
            }
            Self::Byte { byte, stride } => {
                let size = match resource.kind {
                    ResourceKind::Buffer { element_size, .. } => element_size,
                    _ => stride.unwrap_or(1),
                };
                let (size, noun) = if size > 1 {
                    (u64::from(size), "element")
                } else {
                    (1, "byte")
                };
                let (index, length) = (byte.div_euclid(size.into()), counted(extent.size / size, noun));
                let window = held.map_or(String::new(), |held| {
                    format!(
                        ", of which this device holds {:?}",
                        held.start / size..held.end / size
                    )
                });
                format!("{actor} {noun} {index} of `{name}`, which has {length}{window}")
            }
            Self::Misaligned { byte, align } => {
                format!("{actor} byte {byte} of `{name}`, which is no multiple of {align}")
            }
            Self::Texel {
                coordinates,
                axes,
                layer,
                level,
            } => {
                let coordinates = &coordinates[..usize::from(*axes)];
                let shift = extent.first_level.saturating_add(*level).min(31);
                let sizes = extent.texels.iter().take(coordinates.len());
                let sizes: Vec<_> = sizes.map(|size| (size >> shift).max(1).to_string()).collect();
                let coordinates: Vec<_> = coordinates
                    .iter()
                    .map(|at| at.cast_signed().to_string())
                    .collect();
                let mut place = format!("texel ({})", coordinates.join(", "));
                let mut size = format!("{} texels", sizes.join(" x "));
                if let Some(layer) = layer {
                    place += &format!(" in layer {}", layer.cast_signed());
                    size += &format!(" and {}", counted(extent.layers.into(), "layer"));
                }
                if *level != 0 {
                    place += &format!(" at level {}", level.cast_signed());
                    size += &format!(" there, and {}", counted(extent.levels.into(), "level"));
                }
                let window = held.map_or(String::new(), |held| {
                    format!(", of which this device holds bytes {held:?}")
                });
                format!("{actor} {place} of `{name}`, which has {size}{window}")
            }
            Self::NoResource | Self::Part { .. } => unreachable!("they have returned above"),
        }
    }
}

/// The part of a resource that lies at `offset` in its memory.
pub fn name_of_byte(
    context: &Context<'_>,
    id: Option<ResourceId>,
    offset: usize,
    array: Option<Term>,
) -> String {
    let Some(id) = id else {
        return format!("byte {offset}");
    };
    let code = context.code;
    let (resource, name) = (code.kernel.resource(id), &code.kernel.resource(id).name);
    let Some(slot) = resource.slot() else {
        let byte = (offset - context.regions[id.index()].base) as u64;
        let is_whole = |array: &Term| {
            array.limit.map(|limit| limit.saturating_mul(array.stride)) == resource.fixed_size()
        };
        return match array.filter(is_whole) {
            Some(array) => format!("element {} of `{name}`", byte / u64::from(array.stride)),
            None => format!("byte {byte} of `{name}`"),
        };
    };
    let extent = &context.bindings[slot as usize].extent;
    let byte = extent.held().start + offset as u64;
    let format = code
        .specialisation
        .slots
        .get(slot as usize)
        .and_then(|key| key.format);
    match (&resource.kind, format) {
        (ResourceKind::Buffer { element_size, .. }, _) if *element_size > 1 => {
            format!("element {} of `{name}`", byte / u64::from(*element_size))
        }
        (ResourceKind::Texture { .. }, Some(format)) if extent.levels <= 1 => {
            let texel = byte / u64::from(format.size());
            let [width, height, _] = extent.texels.map(|size| u64::from(size.max(1)));
            format!(
                "texel ({}, {}, {}) of `{name}`",
                texel % width,
                texel / width % height,
                texel / width / height
            )
        }
        _ => format!("byte {byte} of `{name}`"),
    }
}

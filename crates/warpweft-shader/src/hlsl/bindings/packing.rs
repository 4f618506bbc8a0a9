//! Direct3D's layout of constant buffers, which is made of 16-byte registers.

use std::sync::Arc;

use warpweft_ir::{Field, Layout, Shape};

use crate::diagnostic::Diagnostic;
use crate::semantic::Result;
use crate::syntax::ast::{PackOffset, Variable};

const REGISTER: u32 = 16;

/// The layout of a `cbuffer`, from its members and their tight layouts.
pub fn pack_block(name: &str, members: &[(&Variable, Layout)]) -> Result<Layout> {
    let field = |(variable, tight): &(&Variable, Layout)| Field {
        name: variable.name.name.as_str().into(),
        offset: 0,
        layout: pack(tight),
    };
    let mut fields: Vec<_> = members.iter().map(field).collect();
    let chosen: Vec<_> = members
        .iter()
        .map(|(variable, _)| variable.annotations.pack_offset)
        .collect();

    let mut placed: Vec<(Field, PackOffset)> = Vec::new();
    for (field, &chosen) in fields.iter_mut().zip(&chosen) {
        let Some(chosen) = chosen else { continue };
        field.offset = chosen.bytes;
        check_offset(field, chosen, &placed)?;
        placed.push((field.clone(), chosen));
    }
    // As in DXC, members without an offset follow all those that have one.
    let start = placed.iter().map(|(field, _)| end_of(field)).max().unwrap_or(0);
    let others = fields
        .iter_mut()
        .zip(&chosen)
        .filter(|(_, chosen)| chosen.is_none());
    let end = place_in_order(others.map(|(field, _)| field), start);
    Ok(Layout {
        size: round_up(end, REGISTER),
        align: REGISTER,
        shape: Shape::Struct {
            name: name.into(),
            fields: fields.into(),
        },
    })
}

/// The layout of a `ConstantBuffer<T>`, from the tight layout of `T`.
pub fn pack_whole(tight: &Layout) -> Layout {
    let packed = pack(tight);
    Layout {
        size: round_up(packed.size, REGISTER),
        ..packed
    }
}

/// The layout of a type inside a constant buffer. It has no padding at its end, where the next member may lie.
pub fn pack(tight: &Layout) -> Layout {
    let mut packed = tight.clone();
    match &mut packed.shape {
        Shape::Scalar(_) | Shape::Vector { .. } => {}
        Shape::Matrix {
            columns,
            rows,
            stride,
            row_major,
            ..
        } => {
            let vectors = if *row_major { *rows } else { *columns };
            (packed.size, *stride) = spread(*stride, vectors);
        }
        Shape::Array {
            element,
            count,
            stride,
        } => {
            *element = Arc::new(pack(element));
            (packed.size, *stride) = spread(element.size, *count);
        }
        Shape::Struct { fields, .. } => {
            let mut moved = fields.to_vec();
            moved
                .iter_mut()
                .for_each(|field| field.layout = pack(&field.layout));
            packed.size = place_in_order(&mut moved, 0);
            *fields = moved.into();
        }
    }
    packed
}

/// The size and the stride of `count` things of `size` bytes that each start a register.
fn spread(size: u32, count: u32) -> (u32, u32) {
    let stride = round_up(size, REGISTER);
    (
        stride
            .saturating_mul(count.saturating_sub(1))
            .saturating_add(size),
        stride,
    )
}

/// Gives each field the first offset that suits it, and returns the end of the last.
fn place_in_order<'f>(fields: impl IntoIterator<Item = &'f mut Field>, start: u32) -> u32 {
    fields.into_iter().fold(start, |end, field| {
        field.offset = first_fit(&field.layout, end);
        end_of(field)
    })
}

fn first_fit(layout: &Layout, least: u32) -> u32 {
    let offset = round_up(least, layout.align.max(1));
    let crosses_registers = (offset % REGISTER).saturating_add(layout.size) > REGISTER;
    let is_aggregate = matches!(layout.shape, Shape::Array { .. } | Shape::Struct { .. }) && layout.size > 0;
    if crosses_registers || is_aggregate {
        round_up(offset, REGISTER)
    } else {
        offset
    }
}

fn check_offset(field: &Field, chosen: PackOffset, placed: &[(Field, PackOffset)]) -> Result<()> {
    let Field { name, offset, layout } = field;
    if first_fit(layout, *offset) != *offset {
        let error = Diagnostic::error(
            chosen.span,
            format!("`{name}` cannot start at byte {offset} of its `cbuffer`"),
        );
        let rule = "a scalar is aligned to its size, a vector lies within one 16-byte register, \
                    and anything else starts one";
        return Err(error.with_note(rule).into());
    }
    let overlaps = |other: &Field| other.offset < end_of(field) && *offset < end_of(other);
    match placed.iter().find(|(other, _)| overlaps(other)) {
        Some((other, its)) => {
            let message = format!("`{name}` at byte {offset} overlaps `{}`", other.name);
            let label = format!("which has the bytes {}..{}", other.offset, end_of(other));
            Err(Diagnostic::error(chosen.span, message)
                .with_label(its.span, label)
                .into())
        }
        None => Ok(()),
    }
}

fn end_of(field: &Field) -> u32 {
    field.offset.saturating_add(field.layout.size)
}

fn round_up(bytes: u32, multiple: u32) -> u32 {
    bytes.checked_next_multiple_of(multiple).unwrap_or(u32::MAX)
}

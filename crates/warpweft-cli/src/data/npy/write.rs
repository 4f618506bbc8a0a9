//! Writes `.npy` files.

use std::io::Write;

use anyhow::Result;

use crate::data::element::{Element, Shape};
use crate::data::number::{Class, Storage};

/// Writes elements in the given outer shape. Scalars of one type add an axis; mixed ones become a record.
pub fn write(output: &mut dyn Write, element: &Element, outer_shape: &[usize], bytes: &[u8]) -> Result<()> {
    let mut shape = outer_shape.to_vec();
    let dtype = match element.only_storage() {
        Some(storage) => {
            shape.extend(Some(element.members.len()).filter(|&count| count > 1));
            type_string(storage)
        }
        None => describe(&element.shape),
    };
    let lengths: String = shape.iter().map(|length| format!("{length}, ")).collect();
    let header = format!("{{'descr': {dtype}, 'fortran_order': False, 'shape': ({lengths}), }}");
    write_header(output, header)?;

    if element.is_packed()
        && element
            .members
            .iter()
            .all(|member| member.storage == in_file(member.storage))
    {
        return Ok(output.write_all(bytes)?);
    }
    for (member, offset) in element.scalars(bytes.len() / element.size) {
        let (storage, mut word) = (in_file(member.storage), [0; 8]);
        storage.store(member.storage.load(&bytes[offset..]), &mut word)?;
        output.write_all(&word[..storage.size])?;
    }
    Ok(())
}

fn write_header(output: &mut dyn Write, header: String) -> Result<()> {
    const ALIGNMENT: usize = 64;
    // Version 2 differs only in having four bytes for the header's length.
    let (version, length_size) = if header.len() + ALIGNMENT <= u16::MAX.into() {
        (1, 2)
    } else {
        (2, 4)
    };
    let magic = [&b"\x93NUMPY"[..], &[version, 0]].concat();
    let start = magic.len() + length_size;
    let length = (start + header.len() + 1).next_multiple_of(ALIGNMENT) - start;
    output.write_all(&magic)?;
    output.write_all(&length.to_le_bytes()[..length_size])?;
    Ok(writeln!(
        output,
        "{header}{}",
        " ".repeat(length - header.len() - 1)
    )?)
}

/// NumPy has no bfloat, and its `bool` is one byte.
fn in_file(storage: Storage) -> Storage {
    match storage.class {
        Class::BrainFloat => Storage::F32,
        Class::Bool => Storage::new(Class::Bool, 1),
        _ => storage,
    }
}

fn type_string(storage: Storage) -> String {
    let Storage { class, size } = in_file(storage);
    let order = if size == 1 { '|' } else { '<' };
    let letter = match class {
        Class::Bool => 'b',
        Class::Signed => 'i',
        Class::Unsigned => 'u',
        Class::Float | Class::BrainFloat => 'f',
    };
    format!("'{order}{letter}{size}'")
}

fn describe(shape: &Shape) -> String {
    match shape {
        Shape::Scalar { storage, .. } => type_string(*storage),
        Shape::Struct(fields) => {
            let fields: Vec<_> = fields
                .iter()
                .map(|(name, field)| describe_field(name, field))
                .collect();
            format!("[{}]", fields.join(", "))
        }
        Shape::Vector(_) | Shape::List(_) => format!("[{}]", describe_field("items", shape)),
    }
}

fn describe_field(name: &str, mut shape: &Shape) -> String {
    let mut lengths = String::new();
    while let Shape::Vector(items) | Shape::List(items) = shape {
        lengths += &format!("{}, ", items.len());
        let Some(first) = items.first() else {
            return format!("('{name}', '|u1', ({lengths}))");
        };
        shape = first;
    }
    match lengths.as_str() {
        "" => format!("('{name}', {})", describe(shape)),
        _ => format!("('{name}', {}, ({lengths}))", describe(shape)),
    }
}

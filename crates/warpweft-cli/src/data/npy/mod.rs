//! NumPy's `.npy` and `.npz`, as a buffer or as a texture.

mod archive;
mod array;
mod write;

use anyhow::{Context, Result, bail};

pub use self::archive::Archive;
use self::array::Array;
pub use self::write::{write_header, write_values};
use super::element::{Element, Member, Raw};
use super::pixels::Pixels;
use super::{Notes, names};

/// The elements in a file: its scalars in order, or its records' fields by name.
pub fn read_buffer(file: Vec<u8>, element: &Element, notes: &mut Notes) -> Result<Vec<u8>> {
    let array = Array::parse(file)?;
    if is_raw(&array, element, notes) {
        notes.raw_item = Some(array.item);
        return element.whole_elements(array.bytes);
    }
    if array.item.is_struct() {
        let columns = match_fields(&array.item, element, notes)?;
        if array.has_other_fields {
            notes
                .left_out
                .get_or_insert_with(|| "the fields that are not numbers".to_owned());
        }
        let (item, members) = (&array.item, &array.item.members);
        let of_record = |index| {
            columns
                .iter()
                .map(move |&at| (&members[at], index * item.size + members[at].offset))
        };
        return convert(
            &array,
            (0..array.count()).flat_map(of_record),
            element,
            array.count(),
        );
    }

    let width = element.members.len();
    let count = array.count().checked_div(width).unwrap_or_default();
    // A table of the wrong width is refused even if its size happens to divide.
    let mut row_sizes = array.shape.iter().rev().scan(1, |size: &mut usize, &length| {
        *size = size.saturating_mul(length);
        Some(*size)
    });
    let is_flat = array.shape.iter().filter(|&&length| length != 1).count() <= 1;
    if count * width != array.count() || !(width == 1 || is_flat || row_sizes.any(|size| size == width)) {
        bail!(
            "the shape is {:?}, but each element takes {}",
            array.shape,
            element.describe()
        );
    }
    if element.is_packed() && element.only_storage() == array.item.only_storage() {
        return Ok(array.bytes);
    }
    convert(&array, array.item.scalars(array.count()), element, count)
}

/// Whether the buffer takes the array's bytes.
fn is_raw(array: &Array, element: &Element, notes: &mut Notes) -> bool {
    let item = &array.item;
    let integers = item
        .only_storage()
        .filter(|storage| !storage.is_float() && !item.is_struct());
    let wider = integers.filter(|storage| storage.size != element.size);
    if let (Raw::Chars, Some(storage)) = (element.raw, wider)
        && array
            .bytes
            .chunks_exact(item.size)
            .all(|it| (-128.0..128.0).contains(&storage.load(it).to_f64()))
    {
        notes.warn(format!(
            "a buffer of `char`s gets the {} bytes of each {storage}; save them as int8 for their values, or add `:raw` to the path",
            storage.size
        ));
    }
    match element.raw {
        Raw::Never => false,
        Raw::UnlessIntegers => wider.is_none(),
        Raw::Chars | Raw::Always => true,
    }
}

fn match_fields(record: &Element, element: &Element, notes: &mut Notes) -> Result<Vec<usize>> {
    let given: Vec<_> = record.members.iter().map(|member| member.name.as_str()).collect();
    let named = names::match_columns(element, &given)?;
    if named.iter().all(Option::is_none) && given.len() == named.len() {
        if element.is_struct() {
            let (name, members) = (&element.name, element.member_list());
            notes.warn(format!(
                "the dtype does not name the fields of `{name}`, so it is read in order as {members}"
            ));
        }
        return Ok((0..given.len()).collect());
    }
    let columns = names::require_all(element, &named, &given)?;
    names::warn_of_unused(element, &columns, &given, notes);
    Ok(columns)
}

fn convert<'a>(
    array: &Array,
    sources: impl Iterator<Item = (&'a Member, usize)>,
    element: &Element,
    count: usize,
) -> Result<Vec<u8>> {
    let mut bytes = element.zeroed(count)?;
    for ((source, from), (member, to)) in sources.zip(element.scalars(count)) {
        let stored = member
            .storage
            .store(source.storage.load(&array.bytes[from..]), &mut bytes[to..]);
        stored.with_context(|| format!("element {}{}", to / element.size, member.in_parentheses()))?;
    }
    Ok(bytes)
}

/// The texels in a file, for a texture with this many axes.
pub fn read_texture(file: Vec<u8>, axis_count: usize) -> Result<Pixels> {
    let array = Array::parse(file)?;
    let Some(given) = array.item.only_storage().filter(|_| !array.item.is_struct()) else {
        bail!(
            "a texture needs an array of plain numbers, not of {}",
            array.item.name
        );
    };
    let (axes, channels) = match array.shape.split_at_checked(axis_count) {
        Some((axes, [])) => (axes, 1),
        Some((axes, &[channels @ 1..=4])) => (axes, channels),
        _ => {
            let names = ["D", "H", "W"][3 - axis_count..].join(", ");
            bail!(
                "the shape is {:?}, but this texture needs ({names}) or ({names}, C) with 1 to 4 channels",
                array.shape
            )
        }
    };
    let mut size = [1; 3];
    for (size, &length) in size.iter_mut().zip(axes.iter().rev()) {
        *size = length
            .try_into()
            .with_context(|| format!("the shape {:?} is too large", array.shape))?;
    }
    Ok(Pixels {
        size,
        channels,
        storage: given,
        bytes: array.bytes,
    })
}

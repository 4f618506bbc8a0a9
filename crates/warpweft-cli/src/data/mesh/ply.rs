//! Stanford PLY, as text or in either byte order.

use anyhow::{Context, Result, anyhow, bail};
use ply_rs_bw::parser::Parser;
use ply_rs_bw::ply::{
    ElementDef, Encoding, Header, Property, PropertyAccess, PropertyAccessResult, PropertyType, ScalarType,
};

use super::{COLOUR, Column, Mesh};
use crate::data::names::simplify;
use crate::data::{number, text};

const END_OF_HEADER: &[u8] = b"end_header";
const CORNERS: [&str; 2] = ["vertex_indices", "vertex_index"];

/// One vertex, face or other element.
#[derive(Default)]
struct Row {
    scalars: Vec<f64>,
    corners: Vec<u32>,
}

impl PropertyAccess for Row {
    fn new() -> Self {
        Self::default()
    }

    fn set_property(&mut self, name: &str, property: Property) -> PropertyAccessResult {
        match property {
            Property::Char(value) => self.scalars.push(value.into()),
            Property::UChar(value) => self.scalars.push(value.into()),
            Property::Short(value) => self.scalars.push(value.into()),
            Property::UShort(value) => self.scalars.push(value.into()),
            Property::Int(value) => self.scalars.push(value.into()),
            Property::UInt(value) => self.scalars.push(value.into()),
            Property::Float(value) => self.scalars.push(value.into()),
            Property::Double(value) => self.scalars.push(value),
            list if CORNERS.contains(&name) => match list.to_u32_list() {
                Some(corners) => self.corners = corners,
                None => return PropertyAccessResult::UnsupportedType,
            },
            _ => return PropertyAccessResult::Ignored,
        }
        PropertyAccessResult::Set
    }
}

pub fn read(mut file: Vec<u8>) -> Result<Mesh> {
    if encoding_rs::Encoding::for_bom(&file).is_some_and(|(encoding, _)| encoding != encoding_rs::UTF_8) {
        file = text::decode(file).into_bytes();
    }
    let (header, mut body, header_lines) = split(&file)?;
    let parser = Parser::<Row>::new();
    let mesh = match header.encoding {
        Encoding::BinaryLittleEndian => gather(&header, |element| {
            Ok(parser.read_little_endian_element(&mut body, element)?)
        })?,
        Encoding::BinaryBigEndian => gather(&header, |element| {
            Ok(parser.read_big_endian_element(&mut body, element)?)
        })?,
        Encoding::Ascii => return read_text(&header, &text::decode(body.to_vec()), header_lines),
    };
    if !body.trim_ascii().is_empty() {
        bail!("it has {} bytes more than its header says", body.len());
    }
    Ok(mesh)
}

/// The header, what follows it, and the number of its lines.
fn split(file: &[u8]) -> Result<(Header, &[u8], usize)> {
    let is_end = |at: &usize| file[*at..].starts_with(END_OF_HEADER) && file[at - 1].is_ascii_whitespace();
    let end = (1..file.len())
        .find(is_end)
        .context("not a PLY file: it has no `end_header`")?
        + END_OF_HEADER.len();
    let (header, rest) = (text::decode(file[..end].to_vec()), &file[end..]);
    let spaces = rest
        .iter()
        .take_while(|&&byte| matches!(byte, b' ' | b'\t'))
        .count();
    let line_end = if rest[spaces..].starts_with(b"\r\n") { 2 } else { 1 };
    let lines = lines_of(&header);
    let tidy: String = lines
        .iter()
        .filter(|line| !line.is_empty())
        .flat_map(|line| [line, "\n"])
        .collect();
    let header = Parser::<Row>::new()
        .read_ply_header(&mut tidy.as_bytes())
        .map_err(|error| {
            let mut kept = lines.iter().zip(1..).filter(|(line, _)| !line.is_empty());
            match error.line().and_then(|line| kept.nth(line - 1)) {
                Some((line, number)) => {
                    anyhow!("line {number}: `{line}` does not belong in a PLY header here")
                }
                None => anyhow!("{error}"),
            }
        })?;
    Ok((
        header,
        rest.get(spaces + line_end..).unwrap_or_default(),
        lines.len(),
    ))
}

fn lines_of(text: &str) -> Vec<&str> {
    text::content(text)
        .lines()
        .flat_map(|line| line.split('\r'))
        .map(str::trim)
        .collect()
}

fn gather(header: &Header, mut next: impl FnMut(&ElementDef) -> Result<Row>) -> Result<Mesh> {
    let mut mesh = Mesh::default();
    for element in header
        .elements
        .values()
        .filter(|element| !element.properties.is_empty())
    {
        let is_vertex = element.name == "vertex";
        if is_vertex {
            mesh.columns = columns_of(element);
        }
        for index in 0..element.count {
            let row =
                next(element).with_context(|| format!("{} {index} of {}", element.name, element.count))?;
            if is_vertex {
                mesh.columns
                    .iter_mut()
                    .zip(row.scalars)
                    .for_each(|(column, value)| column.values.push(value));
            } else if element.name == "face" {
                mesh.add_face(&row.corners);
            }
        }
    }
    Ok(mesh)
}

fn columns_of(element: &ElementDef) -> Vec<Column> {
    let columns = element.properties.values().filter_map(|property| {
        let is_colour = COLOUR.columns.concat().contains(&&*simplify(&property.name));
        let full_scale = match property.data_type {
            PropertyType::List(..) => return None,
            PropertyType::Scalar(ScalarType::UChar) if is_colour => Some(u8::MAX.into()),
            PropertyType::Scalar(ScalarType::UShort) if is_colour => Some(u16::MAX.into()),
            PropertyType::Scalar(_) => None,
        };
        Some(Column {
            name: property.name.clone(),
            values: Vec::new(),
            full_scale,
        })
    });
    columns.collect()
}

/// The library's own reader of text refuses the `nan` that scanners write, and passes over numbers that are left over.
fn read_text(header: &Header, body: &str, header_lines: usize) -> Result<Mesh> {
    let mut lines = lines_of(body)
        .into_iter()
        .zip(header_lines + 1..)
        .filter(|(line, _)| !line.is_empty());
    let mesh = gather(header, |element| {
        let (line, number) = lines.next().context("the file ends before it")?;
        row_of(line, element).with_context(|| format!("line {number}"))
    })?;
    match lines.next() {
        Some((_, number)) => bail!("line {number}: there are more lines than the header says"),
        None => Ok(mesh),
    }
}

fn row_of(line: &str, element: &ElementDef) -> Result<Row> {
    let (mut row, mut words) = (Row::default(), line.split_whitespace());
    for property in element.properties.values() {
        let mut next = || {
            let word = words
                .next()
                .with_context(|| format!("there is no `{}`", property.name))?;
            number::parse(word).with_context(|| format!("`{word}` is not a number"))
        };
        let index =
            |number| u32::try_from(number::whole(number)?).map_err(|_| anyhow!("{number} is not an index"));
        if let PropertyType::Scalar(_) = property.data_type {
            row.scalars.push(next()?.to_f64());
            continue;
        }
        let items = (0..index(next()?)?).map(|_| next()).collect::<Result<Vec<_>>>()?;
        if CORNERS.contains(&&*property.name) {
            row.corners = items.into_iter().map(index).collect::<Result<_>>()?;
        }
    }
    match words.next() {
        Some(word) => bail!("`{word}` is more than the header says"),
        None => Ok(row),
    }
}

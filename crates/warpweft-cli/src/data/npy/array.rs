//! A `.npy` file, brought to little-endian bytes in C order.

use anyhow::{Context, Result, bail};
use npyz::{DType, Endianness, NpyHeader, Order, TypeChar, TypeStr};

use crate::data::element::{Element, Shape};
use crate::data::number::{Class, Storage};

/// The header's parser recurses, and backtracks at each level.
const MAX_NESTING: usize = 12;

/// More bytes than this in one item are taken for a damaged header.
const MAX_ITEM_SIZE: usize = 1 << 20;

pub struct Array {
    pub shape: Vec<usize>,
    /// The dtype: a scalar, or a record.
    pub item: Element,
    pub bytes: Vec<u8>,
    /// Whether a record has named fields that `item` lacks, such as text.
    pub has_other_fields: bool,
}

impl Array {
    pub fn parse(mut file: Vec<u8>) -> Result<Self> {
        if nesting(&file) > MAX_NESTING {
            bail!("not a NumPy .npy file: its header nests more than {MAX_NESTING} deep");
        }
        let mut body = &file[..];
        let header = NpyHeader::from_reader(&mut body).context("not a NumPy .npy file")?;
        let dtype = header.dtype();
        let Some(item_size) = dtype
            .num_bytes()
            .filter(|size| (1..=MAX_ITEM_SIZE).contains(size))
        else {
            bail!("the dtype {} does not hold plain numbers", dtype.descr());
        };
        let mut shape: Vec<_> = header.shape().iter().map(|&length| length as usize).collect();
        let size = shape
            .iter()
            .try_fold(item_size, |size, &length| size.checked_mul(length));
        if size != Some(body.len()) {
            bail!(
                "{} bytes of data do not match the shape {shape:?} with items of {item_size} bytes",
                body.len()
            );
        }
        file.drain(..file.len() - body.len());

        let mut swapped = Vec::new();
        let Some(item) = shape_of(&dtype, 0, &mut swapped) else {
            bail!(
                "the dtype {} is not supported: expected booleans, integers or floats",
                dtype.descr()
            );
        };
        for item in file.chunks_exact_mut(item_size).filter(|_| !swapped.is_empty()) {
            swapped.iter().for_each(|range| item[range.clone()].reverse());
        }
        if header.order() == Order::Fortran {
            file = into_c_order(&file, &shape, item_size);
        }
        // The two parts of a complex number are one more axis.
        let (item, item_size) = match item {
            Shape::Vector(mut parts) => {
                shape.push(parts.len());
                (parts.swap_remove(0), item_size / 2)
            }
            item => (item, item_size),
        };
        Ok(Self {
            shape,
            item: Element::new(dtype.descr(), item_size, item),
            bytes: file,
            has_other_fields: has_other_fields(&dtype),
        })
    }

    /// The number of items.
    pub fn count(&self) -> usize {
        self.bytes.len() / self.item.size
    }
}

/// How deep the brackets of a file's header go.
fn nesting(file: &[u8]) -> usize {
    let (length, rest) = match file.get(6..) {
        Some([1, _, a, b, rest @ ..]) => (u32::from_le_bytes([*a, *b, 0, 0]), rest),
        Some([_, _, a, b, c, d, rest @ ..]) => (u32::from_le_bytes([*a, *b, *c, *d]), rest),
        _ => return 0,
    };
    let depths = rest.iter().take(length as usize).scan(0usize, |depth, byte| {
        match byte {
            b'(' | b'[' | b'{' => *depth += 1,
            b')' | b']' | b'}' => *depth = depth.saturating_sub(1),
            _ => {}
        }
        Some(*depth)
    });
    depths.max().unwrap_or(0)
}

/// The numbers of a dtype at `offset`, if it has any. Adds the big-endian ones to `swapped`.
fn shape_of(dtype: &DType, offset: usize, swapped: &mut Vec<std::ops::Range<usize>>) -> Option<Shape> {
    match dtype {
        DType::Plain(ty) => {
            let storage = storage_of(ty)?;
            let mut scalar = |offset| {
                if ty.endianness() == Endianness::Big {
                    swapped.push(offset..offset + storage.size);
                }
                Shape::Scalar { storage, offset }
            };
            Some(match ty.type_char() {
                TypeChar::Complex => Shape::Vector(vec![scalar(offset), scalar(offset + storage.size)]),
                _ => scalar(offset),
            })
        }
        DType::Array(count, inner) => {
            let stride = inner.num_bytes()?;
            let items = (0..*count as usize).map(|index| shape_of(inner, offset + index * stride, swapped));
            items
                .collect::<Option<_>>()
                .filter(|_| stride > 0)
                .map(Shape::List)
        }
        DType::Record(fields) => {
            let (mut named, mut offset) = (Vec::new(), offset);
            for field in fields {
                // Padding and text are passed over. A field that the kernel needs is then reported missing.
                named
                    .extend(shape_of(&field.dtype, offset, swapped).map(|shape| (field.name.clone(), shape)));
                offset += field.dtype.num_bytes()?;
            }
            (!named.is_empty()).then_some(Shape::Struct(named))
        }
    }
}

fn has_other_fields(dtype: &DType) -> bool {
    match dtype {
        DType::Plain(ty) => storage_of(ty).is_none(),
        DType::Array(_, item) => has_other_fields(item),
        DType::Record(fields) => fields
            .iter()
            .any(|field| !field.name.is_empty() && has_other_fields(&field.dtype)),
    }
}

/// For a complex number, that of each part.
fn storage_of(ty: &TypeStr) -> Option<Storage> {
    let class = match ty.type_char() {
        TypeChar::Bool => Class::Bool,
        TypeChar::Int => Class::Signed,
        TypeChar::Uint => Class::Unsigned,
        TypeChar::Float | TypeChar::Complex => Class::Float,
        _ => return None,
    };
    ty.num_bytes()
        .map(|size| {
            if ty.type_char() == TypeChar::Complex {
                size / 2
            } else {
                size
            }
        })
        .filter(|&size| size <= 8)
        .map(|size| Storage::new(class, size))
}

fn into_c_order(bytes: &[u8], shape: &[usize], item_size: usize) -> Vec<u8> {
    let mut ordered = Vec::with_capacity(bytes.len());
    for mut position in 0..bytes.len() / item_size {
        let mut source = 0;
        for &length in shape.iter().rev() {
            source = source * length + position % length;
            position /= length;
        }
        ordered.extend_from_slice(&bytes[source * item_size..][..item_size]);
    }
    ordered
}

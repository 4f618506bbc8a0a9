//! Where a shader keeps the scalars of a type, for hosts that learn the type at run time.

use std::fmt;
use std::str::FromStr;

use warpweft_ir::{Constant, Scalar, Shape, with_default_float_modes};

use crate::error::{Error, Result};

/// A number of no particular type. A `bool` is 0 or 1.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Number {
    /// Any signed or unsigned integer, exactly.
    Integer(i128),
    /// Any float, exactly.
    Float(f64),
}

impl Number {
    pub(super) fn new(constant: Constant) -> Self {
        if constant.ty.is_float() {
            Self::Float(constant.as_f64())
        } else {
            Self::Integer(constant.as_integer())
        }
    }

    /// The number as a float. A large integer is rounded.
    pub fn to_f64(self) -> f64 {
        match self {
            Self::Integer(integer) => integer as f64,
            Self::Float(float) => float,
        }
    }

    /// A float is rounded to a narrower one, but nothing else may be lost.
    pub(super) fn to_constant(self, ty: Scalar) -> Result<Constant> {
        let float = self.to_f64();
        let constant = if ty.is_float() {
            let rounded = Constant::from_f64(ty, float);
            (rounded.as_f64().is_finite() || !float.is_finite()).then_some(rounded)
        } else {
            let (least, greatest) = ty.range();
            let integer = match self {
                Self::Integer(integer) => Some(integer),
                Self::Float(_) => (float.fract() == 0.0).then_some(float as i128),
            };
            integer
                .filter(|it| (least..=greatest).contains(it))
                .map(|it| Constant::from_bits(ty, it as u64))
        };
        constant.ok_or_else(|| Error::InvalidData(format!("{self} does not fit the type {ty}")))
    }
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Integer(integer) => fmt::Display::fmt(integer, f),
            Self::Float(float) => fmt::Debug::fmt(float, f),
        }
    }
}

/// Reads a decimal number, a `0x` integer, `true` or `false`.
impl FromStr for Number {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let text = text.trim();
        let hexadecimal = || i128::from_str_radix(text.strip_prefix("0x")?, 16).ok();
        let boolean = || {
            ["false", "true"]
                .iter()
                .zip(0..)
                .find(|it| it.0.eq_ignore_ascii_case(text))
                .map(|it| it.1)
        };
        // As an integer, negative zero would lose its sign.
        let decimal = text
            .parse()
            .ok()
            .filter(|&integer| integer != 0 || !text.starts_with('-'));
        let float = with_default_float_modes(|| text.parse::<f64>());
        match (decimal.or_else(hexadecimal).or_else(boolean), float) {
            (Some(integer), _) => Ok(Self::Integer(integer)),
            (None, Ok(float)) if float.is_infinite() && text.contains(|it: char| it.is_ascii_digit()) => {
                Err(Error::InvalidData(format!("`{text}` is too large for any type")))
            }
            (None, Ok(float)) => Ok(Self::Float(float)),
            (None, Err(_)) => Err(Error::InvalidData(format!("`{text}` is not a number"))),
        }
    }
}

macro_rules! number_from {
    ($variant:ident: $($ty:ty),*) => {$(
        impl From<$ty> for Number {
            fn from(number: $ty) -> Self {
                Self::$variant(with_default_float_modes(|| number.into()))
            }
        }
    )*};
}

number_from!(Integer: bool, i8, u8, i16, u16, i32, u32, i64, u64);
number_from!(Float: half::f16, half::bf16, f32, f64);

macro_rules! scalar_types {
    ($($variant:ident $doc:literal,)*) => {
        /// The type of a scalar. It shows as its name in Rust.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum ScalarType {
            $(#[doc = concat!("`", $doc, "`")] $variant,)*
        }

        impl ScalarType {
            fn new(scalar: Scalar) -> Self {
                match scalar {
                    $(Scalar::$variant => Self::$variant,)*
                }
            }

            fn to_ir(self) -> Scalar {
                match self {
                    $(Self::$variant => Scalar::$variant,)*
                }
            }
        }
    };
}

scalar_types! {
    Bool "bool", I8 "i8", U8 "u8", I16 "i16", U16 "u16", I32 "i32", U32 "u32", I64 "i64", U64 "u64",
    F16 "f16", BF16 "bf16", F32 "f32", F64 "f64",
}

impl ScalarType {
    /// The size in bytes in Rust. A shader may give a `bool` more: see [`Layout::size`].
    pub fn size(self) -> usize {
        self.to_ir().size() as usize
    }

    /// Whether it is a floating-point type.
    pub fn is_float(self) -> bool {
        self.to_ir().is_float()
    }
}

impl fmt::Display for ScalarType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.to_ir().fmt(f)
    }
}

/// A shader's type in memory, by the rules of its own language.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Layout(pub(super) warpweft_ir::Layout);

impl Layout {
    pub(crate) fn to_ir(&self) -> &warpweft_ir::Layout {
        &self.0
    }

    /// The bytes of a value with its padding, which is the stride of a buffer of them.
    pub fn size(&self) -> usize {
        self.0.size as usize
    }

    /// What sort of type it is.
    pub fn kind(&self) -> LayoutKind {
        match self.0.shape {
            Shape::Scalar(ty) => LayoutKind::Scalar(ScalarType::new(ty)),
            Shape::Vector { .. } => LayoutKind::Vector,
            Shape::Matrix { .. } => LayoutKind::Matrix,
            Shape::Array { .. } => LayoutKind::Array,
            Shape::Struct { .. } => LayoutKind::Struct,
        }
    }

    /// Whether this is a matrix that is stored row by row.
    pub fn is_row_major(&self) -> bool {
        matches!(self.0.shape, Shape::Matrix { row_major: true, .. })
    }

    /// What the type is made of, in order. A matrix is made of its columns, or its rows if it is `row_major`.
    pub fn parts(&self) -> Vec<LayoutPart> {
        let part = |name: &str, offset: u32, layout: &warpweft_ir::Layout| LayoutPart {
            name: name.to_owned(),
            offset: offset as usize,
            layout: Self(layout.clone()),
        };
        let repeated = |layout, count, stride| {
            (0..count)
                .map(|index: u32| part("", index * stride, layout))
                .collect()
        };
        match &self.0.shape {
            Shape::Scalar(_) => Vec::new(),
            Shape::Vector { component, count } => repeated(component, *count, component.size),
            Shape::Array {
                element,
                count,
                stride,
            } => repeated(element, *count, *stride),
            &Shape::Matrix {
                ref component,
                columns,
                rows,
                stride,
                row_major,
            } => {
                let (count, length) = if row_major {
                    (rows, columns)
                } else {
                    (columns, rows)
                };
                let vector = warpweft_ir::Layout::vector((**component).clone(), length);
                (0..count)
                    .map(|index| part("", index * stride, &vector))
                    .collect()
            }
            Shape::Struct { fields, .. } => fields
                .iter()
                .map(|field| part(&field.name, field.offset, &field.layout))
                .collect(),
        }
    }
}

impl fmt::Display for Layout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// The sorts of [`Layout`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum LayoutKind {
    /// One number. A `bool` is an integer of the layout's size.
    Scalar(ScalarType),
    /// Two to four scalars.
    Vector,
    /// Two to four vectors.
    Matrix,
    /// Elements of one type.
    Array,
    /// Named fields.
    Struct,
}

/// A component, column, element or field of a [`Layout`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct LayoutPart {
    /// The name of a field. Other parts have an empty one.
    pub name: String,
    /// Its first byte, counted from the start of the type that holds it.
    pub offset: usize,
    /// Its type.
    pub layout: Layout,
}

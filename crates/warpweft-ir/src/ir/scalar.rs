//! Scalar types and their constants.

use std::fmt;

use half::{bf16, f16};

/// The type of a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Scalar {
    Bool,
    I8,
    U8,
    I16,
    U16,
    I32,
    U32,
    I64,
    U64,
    F16,
    BF16,
    F32,
    F64,
}

impl Scalar {
    /// The size in bytes. How a `bool` is stored is up to a [`Layout`](crate::Layout).
    #[inline]
    pub const fn size(self) -> u32 {
        match self {
            Self::Bool | Self::I8 | Self::U8 => 1,
            Self::I16 | Self::U16 | Self::F16 | Self::BF16 => 2,
            Self::I32 | Self::U32 | Self::F32 => 4,
            Self::I64 | Self::U64 | Self::F64 => 8,
        }
    }

    /// The number of bits that carry the value.
    #[inline]
    pub const fn bits(self) -> u32 {
        match self {
            Self::Bool => 1,
            _ => self.size() * 8,
        }
    }

    /// Ones in all the bits that carry the value.
    #[inline]
    pub const fn mask(self) -> u64 {
        u64::MAX >> (64 - self.bits())
    }

    #[inline]
    pub const fn is_float(self) -> bool {
        matches!(self, Self::F16 | Self::BF16 | Self::F32 | Self::F64)
    }

    /// Whether this is a signed integer.
    #[inline]
    pub const fn is_signed(self) -> bool {
        matches!(self, Self::I8 | Self::I16 | Self::I32 | Self::I64)
    }

    /// Whether this is an unsigned integer.
    #[inline]
    pub const fn is_unsigned(self) -> bool {
        matches!(self, Self::U8 | Self::U16 | Self::U32 | Self::U64)
    }

    pub const fn is_integer(self) -> bool {
        self.is_signed() || self.is_unsigned()
    }

    /// Whether this is an 8- or 16-bit type.
    pub const fn is_narrow(self) -> bool {
        !matches!(self, Self::Bool) && self.size() < 4
    }

    /// Whether it is an integer of 32 bits.
    pub fn is_word(self) -> bool {
        matches!(self, Self::I32 | Self::U32)
    }

    /// The type in which arithmetic on this one is done.
    pub const fn widened(self) -> Self {
        match self {
            Self::I8 | Self::I16 => Self::I32,
            Self::U8 | Self::U16 => Self::U32,
            Self::F16 | Self::BF16 => Self::F32,
            _ => self,
        }
    }

    /// The unsigned integer of the same size.
    pub const fn unsigned(self) -> Self {
        match self.size() {
            1 => Self::U8,
            2 => Self::U16,
            4 => Self::U32,
            _ => Self::U64,
        }
    }

    /// The signed integer of the same size.
    pub const fn signed(self) -> Self {
        match self.size() {
            1 => Self::I8,
            2 => Self::I16,
            4 => Self::I32,
            _ => Self::I64,
        }
    }

    /// The least and greatest values of an integer or `bool`.
    #[inline]
    pub const fn range(self) -> (i128, i128) {
        if self.is_signed() {
            let half = 1 << (self.bits() - 1);
            (-half, half - 1)
        } else {
            (0, self.mask() as i128)
        }
    }
}

impl fmt::Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}

/// A typed bit pattern. The bits above the type's width are zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Constant {
    pub ty: Scalar,
    pub bits: u64,
}

impl Constant {
    /// Keeps as many low bits as `ty` has.
    pub const fn from_bits(ty: Scalar, bits: u64) -> Self {
        Self {
            ty,
            bits: bits & ty.mask(),
        }
    }

    /// From up to eight little-endian bytes.
    pub fn from_bytes(ty: Scalar, bytes: &[u8]) -> Self {
        Self::from_bits(
            ty,
            bytes
                .iter()
                .rev()
                .fold(0, |bits, &byte| bits << 8 | u64::from(byte)),
        )
    }

    /// `value`, converted to any type as by [`Op::Convert`](crate::Op::Convert).
    pub fn from_i64(ty: Scalar, value: i64) -> Self {
        Self::from(value).convert(ty)
    }

    /// `value`, converted to any type as by [`Op::Convert`](crate::Op::Convert).
    pub fn from_f64(ty: Scalar, value: f64) -> Self {
        Self::from(value).convert(ty)
    }

    /// Converts as [`Op::Convert`](crate::Op::Convert) does.
    pub fn convert(self, ty: Scalar) -> Self {
        Self {
            ty,
            bits: crate::eval::convert(self.ty, ty, self.bits),
        }
    }

    /// The exact value of an integer or `bool`. A float is truncated.
    #[inline]
    pub fn as_integer(self) -> i128 {
        if self.ty.is_float() {
            self.as_f64() as i128
        } else if self.ty.is_signed() {
            let unused = 64 - self.ty.bits();
            i128::from((self.bits as i64) << unused >> unused)
        } else {
            i128::from(self.bits)
        }
    }

    /// The exact value of a float. An integer is rounded.
    #[inline]
    pub fn as_f64(self) -> f64 {
        match self.ty {
            Scalar::F16 => f16::from_bits(self.bits as u16).to_f64(),
            Scalar::BF16 => bf16::from_bits(self.bits as u16).to_f64(),
            Scalar::F32 => f64::from(f32::from_bits(self.bits as u32)),
            Scalar::F64 => f64::from_bits(self.bits),
            _ => self.as_integer() as f64,
        }
    }
}

macro_rules! constant_from {
    ($($host:ty => $ty:ident, $bits:expr;)*) => {$(
        impl From<$host> for Constant {
            fn from(value: $host) -> Self {
                Self::from_bits(Scalar::$ty, $bits(value) as u64)
            }
        }
    )*};
}

constant_from! {
    bool => Bool, u8::from;
    i8 => I8, i8::cast_unsigned;
    u8 => U8, u8::from;
    i16 => I16, i16::cast_unsigned;
    u16 => U16, u16::from;
    i32 => I32, i32::cast_unsigned;
    u32 => U32, u32::from;
    i64 => I64, i64::cast_unsigned;
    u64 => U64, u64::from;
    f16 => F16, f16::to_bits;
    bf16 => BF16, bf16::to_bits;
    f32 => F32, f32::to_bits;
    f64 => F64, f64::to_bits;
}

/// The value alone, with enough digits to read it back exactly.
impl fmt::Display for Constant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.ty {
            Scalar::Bool => write!(f, "{}", self.bits != 0),
            Scalar::F64 => write!(f, "{:?}", self.as_f64()),
            ty if ty.is_float() => write!(f, "{:?}", self.as_f64() as f32),
            _ => write!(f, "{}", self.as_integer()),
        }
    }
}

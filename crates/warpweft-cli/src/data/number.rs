//! Numbers as files hold them, and as kernels store them.

use std::fmt;

use anyhow::{Result, bail};
use warpweft::half::{bf16, f16};
use warpweft::{Format, Number, ScalarType};

/// Reads a decimal or hexadecimal number, `nan`, `inf`, `true` or `false`. The minus may be typographic.
pub fn parse(text: &str) -> Option<Number> {
    match text.contains('−') {
        true => text.replace('−', "-").parse().ok(),
        false => text.parse().ok(),
    }
}

/// The number as an integer, if it has no fraction.
pub fn whole(number: Number) -> Result<i128> {
    match (number, number.to_f64()) {
        (Number::Integer(integer), _) => Ok(integer),
        (_, float) if float.fract() == 0.0 => Ok(float as i128),
        _ => bail!("{number} is not a whole number"),
    }
}

/// How the bits of a [`Storage`] are read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Bool,
    Signed,
    Unsigned,
    Float,
    BrainFloat,
}

/// A scalar type in little-endian memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Storage {
    pub class: Class,
    /// 1, 2, 4 or 8 bytes.
    pub size: usize,
}

impl Storage {
    pub const U8: Self = Self::new(Class::Unsigned, 1);
    pub const U16: Self = Self::new(Class::Unsigned, 2);
    pub const U32: Self = Self::new(Class::Unsigned, 4);
    pub const F16: Self = Self::new(Class::Float, 2);
    pub const F32: Self = Self::new(Class::Float, 4);

    pub const fn new(class: Class, size: usize) -> Self {
        Self { class, size }
    }

    /// A shader's scalar, which takes `size` bytes there.
    pub fn of_scalar(ty: ScalarType, size: usize) -> Self {
        let class = match ty {
            ScalarType::Bool => Class::Bool,
            ScalarType::BF16 => Class::BrainFloat,
            ScalarType::I8 | ScalarType::I16 | ScalarType::I32 | ScalarType::I64 => Class::Signed,
            _ if ty.is_float() => Class::Float,
            _ => Class::Unsigned,
        };
        Self::new(class, size)
    }

    /// The type of a format's channels, or of the word that they share.
    pub fn of_channel(format: Format) -> Self {
        let size = (format.size() / format.channels()) as usize;
        format
            .channel_type()
            .map_or(Self::U32, |ty| Self::of_scalar(ty, size))
    }

    pub fn is_float(self) -> bool {
        matches!(self.class, Class::Float | Class::BrainFloat)
    }

    /// The number at the start of `bytes`.
    pub fn load(self, bytes: &[u8]) -> Number {
        let mut word = [0; 8];
        word[..self.size].copy_from_slice(&bytes[..self.size]);
        let (bits, unused) = (u64::from_le_bytes(word), 64 - 8 * self.size);
        match (self.class, self.size) {
            (Class::Bool, _) => Number::Integer((bits != 0).into()),
            (Class::Unsigned, _) => Number::Integer(bits.into()),
            (Class::Signed, _) => Number::Integer(((bits << unused) as i64 >> unused).into()),
            (Class::BrainFloat, _) => Number::Float(bf16::from_bits(bits as u16).into()),
            (Class::Float, 2) => Number::Float(f16::from_bits(bits as u16).into()),
            (Class::Float, 4) => Number::Float(f32::from_bits(bits as u32).into()),
            (Class::Float, _) => Number::Float(f64::from_bits(bits)),
        }
    }

    /// Puts `number` at the start of `bytes`. Floats round; anything else that does not fit is an error.
    pub fn store(self, number: Number, bytes: &mut [u8]) -> Result<()> {
        let float = number.to_f64();
        let bits = match (self.class, self.size) {
            (Class::BrainFloat, _) => bf16::from_f64(float).to_bits().into(),
            (Class::Float, 2) => f16::from_f64(float).to_bits().into(),
            (Class::Float, 4) => (float as f32).to_bits().into(),
            (Class::Float, _) => float.to_bits(),
            _ => self.integer(number)? as u64,
        };
        bytes[..self.size].copy_from_slice(&bits.to_le_bytes()[..self.size]);
        if self.is_float() && float.is_finite() && !self.load(bytes).to_f64().is_finite() {
            bail!("{number} is too large for {self}");
        }
        Ok(())
    }

    fn integer(self, number: Number) -> Result<i128> {
        let Ok(integer) = whole(number) else {
            bail!("{number} is not a whole number, so it does not fit {self}");
        };
        let bits = 8 * self.size;
        let (least, greatest) = match self.class {
            Class::Bool => (0, 1),
            Class::Signed => (-(1 << (bits - 1)), (1 << (bits - 1)) - 1),
            _ => (0, (1 << bits) - 1),
        };
        if !(least..=greatest).contains(&integer) {
            bail!("{number} does not fit {self}, which holds {least} to {greatest}");
        }
        Ok(integer)
    }

    /// The shortest text that reads back as the value at the start of `bytes`.
    pub fn text(self, bytes: &[u8]) -> String {
        let text = match self.load(bytes) {
            Number::Integer(truth) if self.class == Class::Bool => (truth != 0).to_string(),
            Number::Float(float) if float.is_nan() => "nan".to_owned(),
            Number::Float(float) if self.size < 8 => format!("{:?}", float as f32),
            number => number.to_string(),
        };
        match text.strip_suffix(".0") {
            Some(whole) => whole.to_owned(),
            None => text,
        }
    }
}

impl fmt::Display for Storage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let prefix = match self.class {
            Class::Bool => return f.write_str("bool"),
            Class::Signed => "i",
            Class::Unsigned => "u",
            Class::Float => "f",
            Class::BrainFloat => "bf",
        };
        write!(f, "{prefix}{}", 8 * self.size)
    }
}

//! Registers, immediates and type suffixes.

use std::fmt;

use warpweft_ir::{Constant, Kernel, Scalar, Value};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Operand {
    Register(Class, u32),
    Immediate(Constant),
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Class {
    Predicate,
    Half,
    Word,
    Double,
}

impl Class {
    const ALL: [Self; 4] = [Self::Predicate, Self::Half, Self::Word, Self::Double];

    fn of(ty: Scalar) -> Self {
        match ty.bits() {
            1 => Self::Predicate,
            16 => Self::Half,
            64 => Self::Double,
            _ => Self::Word,
        }
    }

    fn prefix(self) -> &'static str {
        ["%p", "%h", "%r", "%d"][self as usize]
    }

    fn suffix(self) -> &'static str {
        ["pred", "b16", "b32", "b64"][self as usize]
    }
}

impl Operand {
    pub fn integer(ty: Scalar, number: i64) -> Self {
        Self::Immediate(Constant::from_i64(ty, number))
    }

    pub fn single(number: f32) -> Self {
        Self::Immediate(number.into())
    }

    pub fn constant(self) -> Option<Constant> {
        match self {
            Self::Immediate(constant) => Some(constant),
            Self::Register(..) => None,
        }
    }
}

impl fmt::Display for Operand {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Register(class, number) => write!(f, "{}{number}", class.prefix()),
            Self::Immediate(constant) => match constant.ty {
                // A predicate has no immediate, so the entry sets two registers.
                Scalar::Bool => write!(f, "%{constant}"),
                Scalar::F32 => write!(f, "0f{:08X}", constant.bits),
                Scalar::F64 => write!(f, "0d{:016X}", constant.bits),
                _ if constant.as_integer().abs() < 1 << 16 => write!(f, "{constant}"),
                _ => write!(f, "0x{:X}", constant.bits),
            },
        }
    }
}

/// Gives each value a register on first use.
pub(super) struct Registers {
    assigned: Vec<Option<Operand>>,
    counts: [u32; 4],
}

impl Registers {
    pub fn new(kernel: &Kernel) -> Self {
        Self {
            assigned: vec![None; kernel.value_count()],
            counts: [0; 4],
        }
    }

    pub fn of(&mut self, kernel: &Kernel, value: Value) -> Operand {
        let known = self.assigned[value.index()].or(kernel.constant_of(value).map(Operand::Immediate));
        let operand = known.unwrap_or_else(|| self.fresh(kernel.type_of(value)));
        *self.assigned[value.index()].insert(operand)
    }

    pub fn fresh(&mut self, ty: Scalar) -> Operand {
        let class = Class::of(ty);
        self.counts[class as usize] += 1;
        Operand::Register(class, self.counts[class as usize] - 1)
    }

    pub fn declarations(&self) -> String {
        let used = Class::ALL
            .into_iter()
            .zip(self.counts)
            .filter(|&(_, count)| count > 0);
        used.map(|(class, count)| format!("    .reg .{} {}<{count}>;\n", class.suffix(), class.prefix()))
            .collect()
    }
}

/// The suffix of an instruction that cares what the bits mean.
pub(super) fn typed(ty: Scalar) -> &'static str {
    match ty {
        Scalar::Bool => "pred",
        Scalar::I8 => "s8",
        Scalar::U8 => "u8",
        Scalar::I16 => "s16",
        Scalar::U16 | Scalar::F16 | Scalar::BF16 => "u16",
        Scalar::I32 => "s32",
        Scalar::U32 => "u32",
        Scalar::I64 => "s64",
        Scalar::U64 => "u64",
        Scalar::F32 => "f32",
        Scalar::F64 => "f64",
    }
}

/// The suffix of an instruction that only moves or combines bits.
pub(super) fn untyped(ty: Scalar) -> &'static str {
    Class::of(ty).suffix()
}

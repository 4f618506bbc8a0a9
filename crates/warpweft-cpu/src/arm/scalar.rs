//! Scalar instructions. An operand that is in no register, and does not fit in the instruction, passes through one.

use dynasmrt::aarch64::{encode_logical_immediate_32bit, encode_logical_immediate_64bit};

use super::address::Address;
use super::{Distance, Emitter, SCRATCH, ZERO, register};
use crate::machine::{Condition, Label, Location, ScalarOp, Width};

/// An instruction on registers of either width, with whatever follows them.
macro_rules! sized {
    ($emitter:expr, $width:expr; $op:ident $($register:expr),+ $(; $($rest:tt)+)?) => {
        match $width {
            Width::W32 => asm!($emitter; $op $(W($register)),+ $(, $($rest)+)?),
            Width::W64 => asm!($emitter; $op $(X($register)),+ $(, $($rest)+)?),
        }
    };
}

/// Expands a macro with the name that instructions have for a condition.
macro_rules! by_condition {
    ($condition:expr, $instruction:ident) => {
        match $condition {
            Condition::Equal => $instruction!(eq),
            Condition::NotEqual => $instruction!(ne),
            Condition::Less { signed: true } => $instruction!(lt),
            Condition::Less { signed: false } => $instruction!(lo),
            Condition::LessOrEqual { signed: true } => $instruction!(le),
            Condition::LessOrEqual { signed: false } => $instruction!(ls),
            Condition::Greater { signed: true } => $instruction!(gt),
            Condition::Greater { signed: false } => $instruction!(hi),
            Condition::GreaterOrEqual { signed: true } => $instruction!(ge),
            Condition::GreaterOrEqual { signed: false } => $instruction!(hs),
        }
    };
}

fn bits(width: Width) -> u32 {
    if width == Width::W32 { 32 } else { 64 }
}

/// The number in a place, as an operation of this width sees it, extended by its sign.
fn number(width: Width, place: Location) -> Option<i64> {
    match (place, width) {
        (Location::Immediate(number), Width::W32) => Some((number as i32).into()),
        (Location::Immediate(number), Width::W64) => Some(number),
        _ => None,
    }
}

/// A number that additions and comparisons can hold: twelve bits and a shift.
#[derive(Clone, Copy)]
struct Addend {
    is_negative: bool,
    field: u32,
    shift: u32,
}

impl Addend {
    fn of(number: i64) -> Option<Self> {
        let size = number.unsigned_abs();
        let shift = [0, 12].into_iter().find(|shift| size & !(0xfff << shift) == 0)?;
        Some(Self {
            is_negative: number < 0,
            field: (size >> shift) as u32,
            shift,
        })
    }
}

/// Whether logical operations can hold a number: a run of ones, rotated and repeated.
fn is_pattern(width: Width, number: i64) -> bool {
    match width {
        Width::W32 => encode_logical_immediate_32bit(number as u32).is_some(),
        Width::W64 => encode_logical_immediate_64bit(number as u64).is_some(),
    }
}

impl Emitter<'_> {
    /// Leaves the flags as they are. The high half of a 32-bit value is whatever comes cheapest.
    pub(super) fn move_scalar(&mut self, width: Width, to: Location, from: Location) {
        let Some(result) = register(to) else {
            let value = self.in_register(width, from, SCRATCH[0]);
            return self.store_scalar(value, Address::of_place(to), 8);
        };
        match (register(from), number(width, from)) {
            _ if to == from => return,
            (Some(value), _) => asm!(self; mov X(result), X(value)),
            (_, Some(number)) => self.load_number(width, result, number),
            _ => self.load_scalar(result, Address::of_place(from), bits(width) as u8 / 8),
        }
        self.note_write(to);
    }

    pub(super) fn load_number(&mut self, width: Width, result: u8, number: i64) {
        if is_pattern(width, number) {
            return self.apply_pattern(ScalarOp::Or, width, result, ZERO, number);
        }
        // The first instruction fills the other pieces with the sign.
        let (bits, filling) = (number as u64, if number < 0 { 0xffff } else { 0 });
        let piece = |shift: u32| (bits >> shift) as u32 & 0xffff;
        let mut shifts = (0..self::bits(width))
            .step_by(16)
            .filter(|&shift| piece(shift) != filling);
        let first = shifts.next().unwrap_or(0);
        match number < 0 {
            true => asm!(self; movn X(result), piece(first) ^ 0xffff, lsl first),
            false => asm!(self; movz X(result), piece(first), lsl first),
        }
        for shift in shifts {
            asm!(self; movk X(result), piece(shift), lsl shift);
        }
    }

    /// The register that holds a value, which is `scratch` unless it is in one already.
    pub(super) fn in_register(&mut self, width: Width, place: Location, scratch: u8) -> u8 {
        register(place).unwrap_or_else(|| {
            self.move_scalar(width, super::scalar_register(scratch), place);
            scratch
        })
    }

    /// The same for two operands of an instruction that reads register 31 as zero.
    fn in_registers(&mut self, width: Width, places: [Location; 2]) -> [u8; 2] {
        [0, 1].map(|position| match number(width, places[position]) {
            Some(0) => ZERO,
            _ => self.in_register(width, places[position], SCRATCH[position]),
        })
    }

    fn compare(&mut self, width: Width, a: Location, b: Location) {
        let Some(Addend {
            is_negative,
            field,
            shift,
        }) = number(width, b).and_then(Addend::of)
        else {
            let [a, b] = self.in_registers(width, [a, b]);
            return sized!(self, width; cmp a, b);
        };
        let a = self.in_register(width, a, SCRATCH[0]);
        match (width, is_negative) {
            (Width::W32, false) => asm!(self; cmp WSP(a), field, lsl shift),
            (Width::W64, false) => asm!(self; cmp XSP(a), field, lsl shift),
            (Width::W32, true) => asm!(self; cmn WSP(a), field, lsl shift),
            (Width::W64, true) => asm!(self; cmn XSP(a), field, lsl shift),
        }
    }

    pub(super) fn branch_nearby(
        &mut self,
        condition: Condition,
        width: Width,
        a: Location,
        b: Location,
        to: Label,
    ) {
        let (to, sign, is_short) = (self.label(to), bits(width) - 1, self.distance == Distance::Short);
        let against_zero = register(a).filter(|_| number(width, b) == Some(0));
        match (condition, against_zero) {
            (Condition::Equal, Some(a)) => sized!(self, width; cbz a; =>to),
            (Condition::NotEqual, Some(a)) => sized!(self, width; cbnz a; =>to),
            (Condition::Less { signed: true }, Some(a)) if is_short => asm!(self; tbnz X(a), sign, =>to),
            (Condition::GreaterOrEqual { signed: true }, Some(a)) if is_short => {
                asm!(self; tbz X(a), sign, =>to)
            }
            _ => {
                macro_rules! branch {
                    ($holds:ident) => { asm!(self; b.$holds =>to) };
                }
                self.compare(width, a, b);
                by_condition!(condition, branch);
            }
        }
    }

    pub(super) fn scalar(&mut self, op: ScalarOp, width: Width, result: u8, [a, b, c]: [Location; 3]) {
        if let (Some(a), Some(number)) = (register(a), number(width, b))
            && self.apply_number(op, width, result, a, number)
        {
            return;
        }
        macro_rules! binary {
            ($instruction:ident) => {{
                let [a, b] = self.in_registers(width, [a, b]);
                sized!(self, width; $instruction result, a, b)
            }};
        }
        match op {
            ScalarOp::Add => binary!(add),
            ScalarOp::Sub => binary!(sub),
            ScalarOp::Mul => binary!(mul),
            ScalarOp::And => binary!(and),
            ScalarOp::Or => binary!(orr),
            ScalarOp::Xor => binary!(eor),
            ScalarOp::Shl => binary!(lsl),
            ScalarOp::Shr { signed: true } => binary!(asr),
            ScalarOp::Shr { signed: false } => binary!(lsr),
            ScalarOp::Pick(condition) => {
                let [a, b] = self.in_registers(width, [a, b]);
                sized!(self, width; cmp a, b);
                self.choose(condition, width, result, [a, b]);
            }
            ScalarOp::Select => {
                self.compare(Width::W32, a, Location::Immediate(0));
                let choices = self.in_registers(width, [b, c]);
                self.choose(Condition::NotEqual, width, result, choices);
            }
            ScalarOp::Compare(condition) => {
                macro_rules! set {
                    ($holds:ident) => { asm!(self; csetm W(result), $holds) };
                }
                self.compare(width, a, b);
                by_condition!(condition, set);
            }
            ScalarOp::Extend { signed } => {
                let a = self.in_register(Width::W32, a, SCRATCH[0]);
                match signed {
                    true => asm!(self; sxtw X(result), W(a)),
                    false => asm!(self; mov W(result), W(a)),
                }
            }
            ScalarOp::TrailingZeros => {
                let a = self.in_register(width, a, SCRATCH[0]);
                sized!(self, width; rbit result, a);
                sized!(self, width; clz result, result);
            }
            ScalarOp::ClearLowest => {
                let (a, below) = (self.in_register(width, a, SCRATCH[0]), SCRATCH[1]);
                asm!(self; sub XSP(below), XSP(a), 1);
                sized!(self, width; and result, a, below);
            }
        }
    }

    /// Encodes an operation with its second operand in the instruction. Returns whether that is possible.
    fn apply_number(&mut self, op: ScalarOp, width: Width, result: u8, a: u8, number: i64) -> bool {
        let count = number as u32 % bits(width);
        match (op, Addend::of(number)) {
            (
                ScalarOp::Add,
                Some(Addend {
                    is_negative,
                    field,
                    shift,
                }),
            ) => match (width, is_negative) {
                (Width::W32, false) => asm!(self; add WSP(result), WSP(a), field, lsl shift),
                (Width::W64, false) => asm!(self; add XSP(result), XSP(a), field, lsl shift),
                (Width::W32, true) => asm!(self; sub WSP(result), WSP(a), field, lsl shift),
                (Width::W64, true) => asm!(self; sub XSP(result), XSP(a), field, lsl shift),
            },
            (ScalarOp::Xor, _) if number == -1 => sized!(self, width; mvn result, a),
            (ScalarOp::And | ScalarOp::Or | ScalarOp::Xor, _) if is_pattern(width, number) => {
                self.apply_pattern(op, width, result, a, number);
            }
            (ScalarOp::Shl, _) => sized!(self, width; lsl result, a; count),
            (ScalarOp::Shr { signed: true }, _) => sized!(self, width; asr result, a; count),
            (ScalarOp::Shr { signed: false }, _) => sized!(self, width; lsr result, a; count),
            _ => return false,
        }
        true
    }

    fn apply_pattern(&mut self, op: ScalarOp, width: Width, result: u8, a: u8, pattern: i64) {
        let (word, long) = (pattern as u32, pattern as u64);
        match (op, width) {
            (ScalarOp::And, Width::W32) => asm!(self; and WSP(result), W(a), word),
            (ScalarOp::And, Width::W64) => asm!(self; and XSP(result), X(a), long),
            (ScalarOp::Or, Width::W32) => asm!(self; orr WSP(result), W(a), word),
            (ScalarOp::Or, Width::W64) => asm!(self; orr XSP(result), X(a), long),
            (_, Width::W32) => asm!(self; eor WSP(result), W(a), word),
            (_, Width::W64) => asm!(self; eor XSP(result), X(a), long),
        }
    }

    /// `condition ? a : b`, by the flags.
    fn choose(&mut self, condition: Condition, width: Width, result: u8, [a, b]: [u8; 2]) {
        macro_rules! select {
            ($holds:ident) => { sized!(self, width; csel result, a, b; $holds) };
        }
        by_condition!(condition, select);
    }
}

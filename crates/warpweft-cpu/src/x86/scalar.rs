//! Scalar instructions. Their operands may be anywhere, and their result is in a register.

use iced_x86::{Code, OpKind, Register};

use super::assembler::{Memory, Operand};
use super::memory::register_of;
use super::{Emitter, RAX, is_register, r32, r64};
use crate::layout;
use crate::machine::{Condition, Location, ScalarOp, Width};

/// The 32- and the 64-bit form of an instruction.
pub(super) type Forms = [Code; 2];

const MOV: Forms = [Code::Mov_r32_rm32, Code::Mov_r64_rm64];
const CMP: [Forms; 2] = [
    [Code::Cmp_r32_rm32, Code::Cmp_r64_rm64],
    [Code::Cmp_rm32_imm32, Code::Cmp_rm64_imm32],
];

/// The forms of a two-operand instruction whose second is a register or memory, and those for an immediate.
fn arithmetic(op: ScalarOp) -> [Forms; 2] {
    use Code::*;
    match op {
        ScalarOp::Add => [[Add_r32_rm32, Add_r64_rm64], [Add_rm32_imm32, Add_rm64_imm32]],
        ScalarOp::Sub => [[Sub_r32_rm32, Sub_r64_rm64], [Sub_rm32_imm32, Sub_rm64_imm32]],
        ScalarOp::And => [[And_r32_rm32, And_r64_rm64], [And_rm32_imm32, And_rm64_imm32]],
        ScalarOp::Or => [[Or_r32_rm32, Or_r64_rm64], [Or_rm32_imm32, Or_rm64_imm32]],
        ScalarOp::Xor => [[Xor_r32_rm32, Xor_r64_rm64], [Xor_rm32_imm32, Xor_rm64_imm32]],
        _ => [
            [Imul_r32_rm32, Imul_r64_rm64],
            [Imul_r32_rm32_imm32, Imul_r64_rm64_imm32],
        ],
    }
}

/// The jump, the set and the conditional moves for a condition.
pub(super) fn conditional(condition: Condition) -> (Code, Code, Forms) {
    use {Code::*, Condition::*};
    match condition {
        Equal => (Je_rel32_64, Sete_rm8, [Cmove_r32_rm32, Cmove_r64_rm64]),
        NotEqual => (Jne_rel32_64, Setne_rm8, [Cmovne_r32_rm32, Cmovne_r64_rm64]),
        Less { signed: true } => (Jl_rel32_64, Setl_rm8, [Cmovl_r32_rm32, Cmovl_r64_rm64]),
        Less { signed: false } => (Jb_rel32_64, Setb_rm8, [Cmovb_r32_rm32, Cmovb_r64_rm64]),
        LessOrEqual { signed: true } => (Jle_rel32_64, Setle_rm8, [Cmovle_r32_rm32, Cmovle_r64_rm64]),
        LessOrEqual { signed: false } => (Jbe_rel32_64, Setbe_rm8, [Cmovbe_r32_rm32, Cmovbe_r64_rm64]),
        Greater { signed: true } => (Jg_rel32_64, Setg_rm8, [Cmovg_r32_rm32, Cmovg_r64_rm64]),
        Greater { signed: false } => (Ja_rel32_64, Seta_rm8, [Cmova_r32_rm32, Cmova_r64_rm64]),
        GreaterOrEqual { signed: true } => (Jge_rel32_64, Setge_rm8, [Cmovge_r32_rm32, Cmovge_r64_rm64]),
        GreaterOrEqual { signed: false } => (Jae_rel32_64, Setae_rm8, [Cmovae_r32_rm32, Cmovae_r64_rm64]),
    }
}

pub(super) fn sized(width: Width, place: Location) -> Operand {
    if width == Width::W32 {
        r32(place)
    } else {
        r64(place)
    }
}

/// The number in a place, if it fits in an instruction.
fn short_immediate(width: Width, place: Location) -> Option<i32> {
    match (place, width) {
        (Location::Immediate(number), Width::W32) => Some(number as i32),
        (Location::Immediate(number), Width::W64) => number.try_into().ok(),
        _ => None,
    }
}

fn immediate(width: Width, number: i32) -> Operand {
    Operand::Immediate(
        [OpKind::Immediate32, OpKind::Immediate32to64][width as usize],
        number.into(),
    )
}

impl Emitter<'_> {
    /// Leaves the flags as they are.
    pub(super) fn move_scalar(&mut self, width: Width, to: Location, from: Location) {
        match from {
            _ if to == from => {}
            _ if !is_register(to) => {
                let from = self.in_register(width, from);
                self.emit(Code::Mov_rm64_r64, &[r64(to), r64(from)]);
            }
            Location::Immediate(number) if width == Width::W32 || u32::try_from(number).is_ok() => {
                self.emit(
                    Code::Mov_r32_imm32,
                    &[r32(to), immediate(Width::W32, number as i32)],
                );
            }
            Location::Immediate(number) => {
                self.emit(
                    Code::Mov_r64_imm64,
                    &[r64(to), Operand::Immediate(OpKind::Immediate64, number)],
                );
            }
            _ => self.emit_sized(MOV, width, to, from),
        }
    }

    fn emit_sized(&mut self, forms: Forms, width: Width, a: Location, b: Location) {
        self.emit(forms[width as usize], &[sized(width, a), sized(width, b)]);
    }

    /// The value in a register, which is `rax` unless it is in one already.
    fn in_register(&mut self, width: Width, place: Location) -> Location {
        if is_register(place) {
            return place;
        }
        self.move_scalar(width, RAX, place);
        RAX
    }

    /// The value in a register or in memory. An immediate goes to `rax`.
    pub(super) fn addressable(&mut self, width: Width, place: Location) -> Location {
        match place {
            Location::Immediate(_) => self.in_register(width, place),
            _ => place,
        }
    }

    /// `register op= b`. The register may be `rax` only if `b` is no long immediate.
    fn apply(&mut self, [forms, immediate_forms]: [Forms; 2], width: Width, register: Location, b: Location) {
        if let Some(number) = short_immediate(width, b) {
            return self.emit(
                immediate_forms[width as usize],
                &[sized(width, register), immediate(width, number)],
            );
        }
        let b = self.addressable(width, b);
        self.emit_sized(forms, width, register, b);
    }

    pub(super) fn compare(&mut self, width: Width, mut a: Location, mut b: Location) {
        let short = short_immediate(width, b);
        if short == Some(0) && self.flags == Some((self.assembler.position(), width, a)) {
            return;
        }
        if short == Some(0) && is_register(a) {
            return self.emit_sized([Code::Test_rm32_r32, Code::Test_rm64_r64], width, a, a);
        }
        if short.is_some() {
            a = self.addressable(width, a);
        } else if !is_register(a) {
            if let Location::Immediate(_) = b {
                self.move_scalar(width, Location::Context(layout::SPARE), b);
                b = Location::Context(layout::SPARE);
            }
            a = self.in_register(width, a);
        }
        self.apply(CMP, width, a, b);
    }

    pub(super) fn scalar(&mut self, op: ScalarOp, width: Width, result: Location, [a, b, c]: [Location; 3]) {
        match op {
            ScalarOp::Shl | ScalarOp::Shr { .. } => self.shift(op, width, result, a, b),
            ScalarOp::Pick(condition) => {
                self.compare(width, a, b);
                self.choose(condition, width, result, a, b);
            }
            ScalarOp::Select => {
                self.compare(Width::W32, a, Location::Immediate(0));
                self.choose(Condition::NotEqual, width, result, b, c);
            }
            ScalarOp::Compare(condition) => {
                self.compare(width, a, b);
                self.move_scalar(Width::W32, RAX, Location::Immediate(0));
                self.emit(conditional(condition).1, &[Operand::Register(Register::AL)]);
                self.emit(Code::Neg_rm32, &[r32(RAX)]);
                self.move_scalar(Width::W32, result, RAX);
            }
            ScalarOp::Extend { signed } => {
                let a = self.addressable(Width::W32, a);
                match signed {
                    true => self.emit(Code::Movsxd_r64_rm32, &[r64(result), r32(a)]),
                    false => self.emit_sized(MOV, Width::W32, result, a),
                }
            }
            ScalarOp::ClearLowest => {
                let a = self.addressable(width, a);
                self.emit_sized(
                    [Code::VEX_Blsr_r32_rm32, Code::VEX_Blsr_r64_rm64],
                    width,
                    result,
                    a,
                );
                self.flags = Some((self.assembler.position(), width, result));
            }
            ScalarOp::TrailingZeros => {
                let a = self.addressable(width, a);
                self.emit_sized([Code::Tzcnt_r32_rm32, Code::Tzcnt_r64_rm64], width, result, a);
            }
            _ => self.arithmetic(op, width, result, a, b),
        }
    }

    fn arithmetic(&mut self, op: ScalarOp, width: Width, result: Location, mut a: Location, mut b: Location) {
        if result == b && op != ScalarOp::Sub {
            std::mem::swap(&mut a, &mut b);
        }
        match (op, short_immediate(width, b)) {
            (ScalarOp::Mul, Some(number)) => {
                let a = self.addressable(width, a);
                let code = arithmetic(op)[1][width as usize];
                self.emit(
                    code,
                    &[sized(width, result), sized(width, a), immediate(width, number)],
                );
            }
            (ScalarOp::Add, short)
                if result != a && is_register(a) && (short.is_some() || is_register(b)) =>
            {
                let sum = Memory {
                    base: register_of(a),
                    index: if short.is_some() {
                        Register::None
                    } else {
                        register_of(b)
                    },
                    scale: 1,
                    displacement: short.unwrap_or(0),
                };
                let code = [Code::Lea_r32_m, Code::Lea_r64_m][width as usize];
                self.emit(code, &[sized(width, result), Operand::Memory(sum)]);
            }
            _ => {
                let work = if result == b && result != a { RAX } else { result };
                self.move_scalar(width, work, a);
                self.apply(arithmetic(op), width, work, b);
                self.move_scalar(width, result, work);
                if matches!(op, ScalarOp::And | ScalarOp::Or | ScalarOp::Xor) {
                    self.flags = Some((self.assembler.position(), width, result));
                }
            }
        }
    }

    fn shift(&mut self, op: ScalarOp, width: Width, result: Location, mut a: Location, mut count: Location) {
        use Code::*;
        let [by_immediate, by_register] = match op {
            ScalarOp::Shr { signed: true } => [
                [Sar_rm32_imm8, Sar_rm64_imm8],
                [VEX_Sarx_r32_rm32_r32, VEX_Sarx_r64_rm64_r64],
            ],
            ScalarOp::Shr { signed: false } => [
                [Shr_rm32_imm8, Shr_rm64_imm8],
                [VEX_Shrx_r32_rm32_r32, VEX_Shrx_r64_rm64_r64],
            ],
            _ => [
                [Shl_rm32_imm8, Shl_rm64_imm8],
                [VEX_Shlx_r32_rm32_r32, VEX_Shlx_r64_rm64_r64],
            ],
        };
        if let Location::Immediate(count) = count {
            self.move_scalar(width, result, a);
            return self.emit(
                by_immediate[width as usize],
                &[sized(width, result), Operand::byte(count as u8)],
            );
        }
        if is_register(count) {
            a = self.addressable(width, a);
        } else {
            count = self.in_register(width, count);
            self.move_scalar(width, result, a);
            a = result;
        }
        self.emit(
            by_register[width as usize],
            &[result, a, count].map(|place| sized(width, place)),
        );
    }

    /// `condition ? a : b`, by the flags.
    fn choose(&mut self, condition: Condition, width: Width, result: Location, a: Location, b: Location) {
        let (condition, taken, kept) = if result == a {
            (condition.negated(), b, a)
        } else {
            (condition, a, b)
        };
        self.move_scalar(width, result, kept);
        let taken = self.addressable(width, taken);
        self.emit_sized(conditional(condition).2, width, result, taken);
    }
}

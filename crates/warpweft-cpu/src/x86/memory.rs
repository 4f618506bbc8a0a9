//! Loads, stores and atomics.

use iced_x86::Code::{self, *};
use iced_x86::Register;

use super::assembler::{Memory, Operand};
use super::avx512::K7;
use super::forms::{self, Size};
use super::scalar::sized;
use super::{Emitter, RAX, operand, r32, r64, xmm, ymm, zmm};
use crate::allocate::Step;
use crate::machine::{Atomic, Class, Load, Location, Reach, Store, Width};

/// The scalar register that a place is, if it is one.
pub(super) fn register_of(place: Location) -> Register {
    match place {
        Location::Register(Class::Scalar, number) => Register::RAX + u32::from(number),
        Location::ContextPointer => Register::RBX,
        Location::FramePointer => Register::RBP,
        _ => Register::None,
    }
}

impl Emitter<'_> {
    fn address(&self, reach: Reach, step: &Step) -> Operand {
        let index = match step.operands[1] {
            Location::Register(Class::Vector, number) => self.size.first_register() + u32::from(number),
            place => register_of(place),
        };
        Operand::Memory(Memory {
            base: register_of(step.operands[0]),
            index,
            scale: reach.scale,
            displacement: reach.displacement,
        })
    }

    /// An instruction on the first quad. Only AVX-512's encoding reaches the upper sixteen registers.
    fn emit_quad(&mut self, forms: [Code; 2], operands: &[Operand]) {
        self.emit(forms[usize::from(self.size == Size::Zmm)], operands);
    }

    pub(super) fn load(&mut self, load: Load, reach: Reach, step: &Step) {
        let (at, result) = (self.address(reach, step), step.result);
        match load {
            Load::Scalar(1) => self.emit(Movzx_r32_rm8, &[r32(result), at]),
            Load::Scalar(2) => self.emit(Movzx_r32_rm16, &[r32(result), at]),
            Load::Scalar(4) => self.emit(Mov_r32_rm32, &[r32(result), at]),
            Load::Scalar(_) => self.emit(Mov_r64_rm64, &[r64(result), at]),
            Load::Vector => self.emit_vector(forms::LOAD, &[self.full(result), at]),
            Load::Splat(Width::W32) => self.emit_vector(forms::BROADCASTSS, &[self.full(result), at]),
            Load::Splat(Width::W64) => self.emit_vector(forms::BROADCASTSD, &[self.full(result), at]),
            Load::Widened(1) => self.emit_vector(forms::PMOVZXBD, &[self.full(result), at]),
            Load::Widened(_) => self.emit_vector(forms::PMOVZXWD, &[self.full(result), at]),
            Load::Quad(0) => {
                self.emit_quad(
                    [VEX_Vmovups_xmm_xmmm128, EVEX_Vmovups_xmm_k1z_xmmm128],
                    &[xmm(result), at],
                );
            }
            Load::Quad(quad) => {
                let forms = [
                    VEX_Vinsertf128_ymm_ymm_xmmm128_imm8,
                    EVEX_Vinsertf32x4_zmm_k1z_zmm_xmmm128_imm8,
                ];
                self.emit_quad(
                    forms,
                    &[
                        self.full(result),
                        self.full(step.operands[2]),
                        at,
                        Operand::byte(quad),
                    ],
                );
            }
            Load::Word(word) => self.load_word(word, result, step.operands[2], at),
            Load::Gather => self.gather(result, at, step.operands[2]),
        }
    }

    fn load_word(&mut self, word: u8, result: Location, others: Location, at: Operand) {
        match self.size {
            Size::Xmm => {
                let operands = [xmm(result), xmm(others), at, Operand::byte(word << 4)];
                self.emit(VEX_Vinsertps_xmm_xmm_xmmm32_imm8, &operands);
            }
            Size::Ymm => {
                self.emit_vector(forms::BROADCASTSS, &[ymm(self.scratch()), at]);
                let operands = [
                    ymm(result),
                    ymm(others),
                    ymm(self.scratch()),
                    Operand::byte(1 << word),
                ];
                self.emit(VEX_Vblendps_ymm_ymm_ymmm256_imm8, &operands);
            }
            Size::Zmm => {
                self.move_vector(result, others);
                self.move_mask(K7, Location::Immediate(1 << word));
                self.emit_masked(EVEX_Vbroadcastss_zmm_k1z_xmmm32, &[zmm(result), at], K7);
            }
        }
    }

    /// The instruction merges into its result, and clears its mask as it goes.
    fn gather(&mut self, result: Location, at: Operand, mask: Location) {
        self.clear(result);
        if self.size == Size::Zmm {
            self.move_mask(K7, mask);
            self.emit_masked(EVEX_Vpgatherdd_zmm_k1_vm32z, &[zmm(result), at], K7);
        } else {
            self.move_vector(self.scratch(), mask);
            self.emit(
                VEX_Vpgatherdd_ymm_vm32y_ymm,
                &[ymm(result), at, ymm(self.scratch())],
            );
        }
    }

    pub(super) fn store(&mut self, store: Store, reach: Reach, step: &Step) {
        let (at, [_, _, value, mask]) = (self.address(reach, step), step.operands);
        match store {
            Store::Scalar(1) => {
                self.move_scalar(Width::W32, RAX, value);
                self.emit(Mov_rm8_r8, &[at, Operand::Register(Register::AL)]);
            }
            Store::Scalar(2) => self.emit(Mov_rm16_r16, &[at, operand(value, Register::AX)]),
            Store::Scalar(4) => self.emit(Mov_rm32_r32, &[at, r32(value)]),
            Store::Scalar(_) => self.emit(Mov_rm64_r64, &[at, r64(value)]),
            Store::Vector => self.emit_vector(forms::STORE, &[at, self.full(value)]),
            Store::Masked if self.size == Size::Zmm => {
                self.emit_masked(EVEX_Vmovups_zmmm512_k1z_zmm, &[at, zmm(value)], mask);
            }
            Store::Masked => self.emit(VEX_Vmaskmovps_m256_ymm_ymm, &[at, ymm(mask), ymm(value)]),
            Store::Scatter => {
                self.move_mask(K7, mask);
                self.emit_masked(EVEX_Vpscatterdd_vm32z_k1_zmm, &[at, zmm(value)], K7);
            }
            Store::Narrowed(bytes) => self.store_narrowed(at, value, bytes),
            Store::Quad(0) => {
                self.emit_quad(
                    [VEX_Vmovups_xmmm128_xmm, EVEX_Vmovups_xmmm128_k1z_xmm],
                    &[at, xmm(value)],
                );
            }
            Store::Quad(quad) => self.extract_quad(at, value, quad),
            Store::Pair => self.emit_quad([VEX_Vmovlps_m64_xmm, EVEX_Vmovlps_m64_xmm], &[at, xmm(value)]),
            Store::Word(0) => self.emit_quad([VEX_Vmovss_m32_xmm, EVEX_Vmovss_m32_k1_xmm], &[at, xmm(value)]),
            Store::Word(word) => self.emit_quad(
                [VEX_Vextractps_rm32_xmm_imm8, EVEX_Vextractps_rm32_xmm_imm8],
                &[at, xmm(value), Operand::byte(word)],
            ),
        }
    }

    pub(super) fn atomic(&mut self, op: Atomic, width: Width, reach: Reach, step: &Step) {
        let [_, _, value, expected] = step.operands;
        let (forms, in_rax, operand) = match op {
            Atomic::Add => ([Xadd_rm32_r32, Xadd_rm64_r64], value, RAX),
            Atomic::Exchange => ([Xchg_rm32_r32, Xchg_rm64_r64], value, RAX),
            Atomic::CompareExchange => ([Cmpxchg_rm32_r32, Cmpxchg_rm64_r64], expected, value),
        };
        self.move_scalar(width, RAX, in_rax);
        self.assembler.emit_locked(
            forms[width as usize],
            &[self.address(reach, step), sized(width, operand)],
        );
        self.move_scalar(width, step.result, RAX);
    }
}

//! Conversions that change the size of an element. The instructions use half of a vector, and not half of each quad.

use iced_x86::Code::*;

use super::assembler::Operand;
use super::forms::{self, Size};
use super::{Emitter, xmm, ymm, zmm};
use crate::machine::Location;

/// The orders of pairs of words that AVX-512 needs in memory: the even pairs, the odd pairs, and the two halves
/// interleaved.
pub(super) const ORDERS: [[u64; 8]; 3] = [
    [0, 2, 4, 6, 0, 0, 0, 0],
    [1, 3, 5, 7, 0, 0, 0, 0],
    [0, 4, 1, 5, 2, 6, 3, 7],
];

impl Emitter<'_> {
    /// By one of the [`ORDERS`], which follow the code's own constants.
    fn permute_pairs(&mut self, result: Location, source: Location, order: usize) {
        let first = self.code.constants.len() + order * self.code.description.words;
        self.emit_vector(
            forms::LOAD,
            &[self.scratch(), Location::Constant(first as u32)].map(zmm),
        );
        let operands = [result, self.scratch(), source].map(zmm);
        self.emit(EVEX_Vpermpd_zmm_k1z_zmm_zmmm512b64, &operands);
    }

    fn permute_pairs_by(&mut self, result: Location, source: Location, order: u8) {
        self.emit(
            VEX_Vpermpd_ymm_ymmm256_imm8,
            &[ymm(result), ymm(source), Operand::byte(order)],
        );
    }

    pub(super) fn widen_floats(
        &mut self,
        from_integers: bool,
        high: bool,
        result: Location,
        words: Location,
    ) {
        let mut source = result;
        match (self.size, high) {
            (Size::Xmm, false) => source = words,
            (Size::Xmm, true) => {
                let operands = [xmm(result), xmm(words), Operand::byte(0b11_10)];
                self.emit(VEX_Vpshufd_xmm_xmmm128_imm8, &operands);
            }
            (Size::Ymm, _) => self.permute_pairs_by(result, words, if high { 0b11_01 } else { 0b10_00 }),
            (Size::Zmm, _) => self.permute_pairs(result, words, high.into()),
        }
        let forms = if from_integers {
            forms::CVTDQ2PD
        } else {
            forms::CVTPS2PD
        };
        self.emit_vector(forms, &[self.full(result), self.half(source)]);
    }

    pub(super) fn narrow_floats(&mut self, to_integers: bool, result: Location, [low, high]: [Location; 2]) {
        let forms = if to_integers {
            forms::CVTTPD2DQ
        } else {
            forms::CVTPD2PS
        };
        let (scratch, upper) = (self.scratch(), Operand::byte(1));
        self.emit_vector(forms, &[self.half(scratch), self.full(high)]);
        self.emit_vector(forms, &[self.half(result), self.full(low)]);
        match self.size {
            Size::Xmm => self.emit_vector(forms::PUNPCKLQDQ, &[result, result, scratch].map(xmm)),
            Size::Ymm => {
                let operands = [ymm(result), ymm(result), xmm(scratch), upper];
                self.emit(VEX_Vinsertf128_ymm_ymm_xmmm128_imm8, &operands);
                self.permute_pairs_by(result, result, 0b11_01_10_00);
            }
            Size::Zmm => {
                let operands = [zmm(result), zmm(result), ymm(scratch), upper];
                self.emit(EVEX_Vinsertf64x4_zmm_k1z_zmm_ymmm256_imm8, &operands);
                self.permute_pairs(result, result, 2);
            }
        }
    }

    /// Words below 2¹⁶, side by side in the low half of `result`.
    pub(super) fn narrow_to_shorts(&mut self, result: Location, words: Location) {
        match self.size {
            Size::Xmm => self.emit(VEX_Vpackusdw_xmm_xmm_xmmm128, &[result, words, words].map(xmm)),
            Size::Ymm => {
                self.emit(VEX_Vpackusdw_ymm_ymm_ymmm256, &[result, words, words].map(ymm));
                self.permute_pairs_by(result, result, 0b10_00);
            }
            Size::Zmm => self.emit(EVEX_Vpmovdw_ymmm256_k1z_zmm, &[ymm(result), zmm(words)]),
        }
    }

    pub(super) fn store_narrowed(&mut self, at: Operand, words: Location, bytes: u8) {
        let scratch = self.scratch();
        if self.size == Size::Zmm {
            let forms = [EVEX_Vpmovdb_xmmm128_k1z_zmm, EVEX_Vpmovdw_ymmm256_k1z_zmm];
            return self.emit(forms[usize::from(bytes == 2)], &[at, zmm(words)]);
        }
        self.narrow_to_shorts(scratch, words);
        if bytes == 1 {
            self.emit(VEX_Vpackuswb_xmm_xmm_xmmm128, &[xmm(scratch); 3]);
        }
        let code = match usize::from(bytes) * self.code.description.words {
            4 => VEX_Vmovss_m32_xmm,
            8 => VEX_Vmovlps_m64_xmm,
            _ => VEX_Vmovups_xmmm128_xmm,
        };
        self.emit(code, &[at, xmm(scratch)]);
    }
}

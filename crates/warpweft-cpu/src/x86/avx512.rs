//! Mask registers, and the vector instructions that AVX-512 alone has.

use iced_x86::Code::*;
use iced_x86::{Code, Register};

use super::assembler::{Masking, Operand};
use super::{Emitter, RAX, forms, is_register, operand, r32, vector, xmm, zmm};
use crate::machine::{Class, Condition, FloatOp, Location, MaskOp, Precision, TRUTH_TABLES, VectorOp, Width};

/// The emitter's own. An instruction cannot be masked by `k0`.
pub(super) const K7: Location = Location::Register(Class::Mask, 7);

const ALL_WORDS: i64 = 0xffff;

fn k(place: Location) -> Operand {
    operand(place, Register::K0)
}

fn comparison(condition: Condition) -> (Code, u8) {
    let (signed, predicate) = match condition {
        Condition::Equal => (true, 0),
        Condition::Less { signed } => (signed, 1),
        Condition::LessOrEqual { signed } => (signed, 2),
        Condition::NotEqual => (true, 4),
        Condition::GreaterOrEqual { signed } => (signed, 5),
        Condition::Greater { signed } => (signed, 6),
    };
    let forms = [
        EVEX_Vpcmpud_kr_k1_zmm_zmmm512b32_imm8,
        EVEX_Vpcmpd_kr_k1_zmm_zmmm512b32_imm8,
    ];
    (forms[usize::from(signed)], predicate)
}

impl Emitter<'_> {
    /// An instruction that leaves the words outside `mask` as they are.
    pub(super) fn emit_masked(&mut self, code: Code, operands: &[Operand], mask: Location) {
        self.assembler
            .emit_masked(code, operands, k(mask), Masking::Merges);
    }

    /// From a mask, or from the bits of a scalar.
    pub(super) fn move_mask(&mut self, to: Location, from: Location) {
        match from {
            _ if to == from => {}
            _ if !is_register(to) => {
                let held = if is_register(from) { from } else { K7 };
                self.move_mask(held, from);
                self.emit(VEX_Kmovw_m16_kr, &[k(to), k(held)]);
            }
            Location::Immediate(0) => self.emit(VEX_Kxorw_kr_kr_kr, &[k(to); 3]),
            Location::Immediate(ALL_WORDS) => self.emit(VEX_Kxnorw_kr_kr_kr, &[k(to); 3]),
            Location::Immediate(_) => {
                self.move_scalar(Width::W32, RAX, from);
                self.move_mask(to, RAX);
            }
            Location::Register(Class::Scalar, _) => self.emit(VEX_Kmovw_kr_r32, &[k(to), r32(from)]),
            _ => self.emit(VEX_Kmovw_kr_km16, &[k(to), k(from)]),
        }
    }

    pub(super) fn mask(&mut self, op: MaskOp, result: Location, [a, b, c]: [Location; 3]) {
        match op {
            MaskOp::And => self.emit(VEX_Kandw_kr_kr_kr, &[result, a, b].map(k)),
            MaskOp::AndNot => self.emit(VEX_Kandnw_kr_kr_kr, &[result, a, b].map(k)),
            MaskOp::Or => self.emit(VEX_Korw_kr_kr_kr, &[result, a, b].map(k)),
            MaskOp::Xor => self.emit(VEX_Kxorw_kr_kr_kr, &[result, a, b].map(k)),
            MaskOp::Not => self.emit(VEX_Knotw_kr_kr, &[result, a].map(k)),
            MaskOp::Blend => {
                self.emit(VEX_Kxorw_kr_kr_kr, &[K7, a, b].map(k));
                self.emit(VEX_Kandw_kr_kr_kr, &[K7, K7, c].map(k));
                self.emit(VEX_Kxorw_kr_kr_kr, &[result, a, K7].map(k));
            }
            MaskOp::FromVector => self.emit(EVEX_Vpmovd2m_kr_zmm, &[k(result), zmm(a)]),
            MaskOp::ToVector => self.emit(EVEX_Vpmovm2d_zmm_kr, &[zmm(result), k(a)]),
            MaskOp::FromBits => self.move_mask(result, a),
            MaskOp::ToBits => self.emit(VEX_Kmovw_r32_kr, &[r32(result), k(a)]),
        }
    }

    /// Emits `op` if it differs from AVX2's in more than size. Returns whether it does.
    pub(super) fn avx512(&mut self, op: VectorOp, result: Location, [a, b, c]: [Location; 3]) -> bool {
        match op {
            VectorOp::Compare(condition) => {
                let (code, predicate) = comparison(condition);
                self.emit(code, &[k(result), zmm(a), zmm(b), Operand::byte(predicate)]);
            }
            VectorOp::Float(op @ FloatOp::Compare(_), precision) => {
                self.compare_floats(op, precision, result, [a, b])
            }
            VectorOp::Float(op @ (FloatOp::MinNumber | FloatOp::MaxNumber), precision) => {
                // The result has the sign of the number that is chosen.
                let control = Operand::byte(0b0100 | u8::from(op == FloatOp::MaxNumber));
                let forms = [
                    EVEX_Vrangeps_zmm_k1z_zmm_zmmm512b32_imm8_sae,
                    EVEX_Vrangepd_zmm_k1z_zmm_zmmm512b64_imm8_sae,
                ];
                self.emit(forms[precision as usize], &[zmm(result), zmm(a), zmm(b), control]);
            }
            VectorOp::Blend => {
                self.emit_masked(EVEX_Vblendmps_zmm_k1z_zmm_zmmm512b32, &[result, a, b].map(zmm), c);
            }
            VectorOp::Keep => {
                let code = forms::LOAD[self.size as usize];
                self.assembler
                    .emit_masked(code, &[result, a].map(zmm), k(b), Masking::Zeroes);
            }
            VectorOp::Logic(table) => self.logic(table, result, [a, b, c]),
            VectorOp::RotateBy(count) => {
                let operands = [zmm(result), zmm(a), Operand::byte(count)];
                self.emit(EVEX_Vprold_zmm_k1z_zmmm512b32_imm8, &operands);
            }
            VectorOp::Permute => self.emit(EVEX_Vpermd_zmm_k1z_zmm_zmmm512b32, &[result, a, b].map(zmm)),
            VectorOp::PermuteTwo => self.permute_two(result, [a, b, c]),
            VectorOp::FirstWord => self.emit(EVEX_Vmovd_rm32_xmm, &[r32(result), xmm(a)]),
            VectorOp::SignBits => {
                self.mask(MaskOp::FromVector, K7, [a; 3]);
                self.mask(MaskOp::ToBits, result, [K7; 3]);
            }
            VectorOp::Quad(quad) => self.extract_quad(xmm(result), a, quad),
            VectorOp::Splat => self.splat(result, a),
            _ => return false,
        }
        true
    }

    /// A mask register has a bit for each word, so the mask of a comparison of `f64` is a vector.
    fn compare_floats(&mut self, op: FloatOp, precision: Precision, result: Location, [a, b]: [Location; 2]) {
        let (forms, predicate) = vector::float(op);
        let mask = if precision == Precision::Double {
            K7
        } else {
            result
        };
        let operands = [k(mask), zmm(a), zmm(b), Operand::byte(predicate.unwrap_or(0))];
        self.emit_vector(forms[precision as usize], &operands);
        if mask != result {
            self.emit(EVEX_Vpmovm2q_zmm_kr, &[zmm(result), k(mask)]);
        }
    }

    /// The instruction overwrites its first operand, and only its last may be in memory.
    fn logic(&mut self, table: u8, result: Location, mut operands: [Location; 3]) {
        if !operands.contains(&result) {
            let copied = operands
                .iter()
                .position(|&place| !is_register(place))
                .unwrap_or(0);
            self.move_vector(result, operands[copied]);
            operands[copied] = result;
        }
        let mut order = [0, 1, 2];
        order.sort_by_key(|&position| (operands[position] != result, !is_register(operands[position])));
        let entry = |number: u8| {
            let is_set = |place: usize| TRUTH_TABLES[place] >> number & 1;
            let original: u8 = (0..3).map(|place| is_set(place) << (2 - order[place])).sum();
            (table >> original & 1) << number
        };
        let [first, second, third] = order.map(|position| zmm(operands[position]));
        let table = Operand::byte((0..8).map(entry).sum());
        self.emit(
            EVEX_Vpternlogd_zmm_k1z_zmm_zmmm512b32_imm8,
            &[first, second, third, table],
        );
    }

    /// One instruction overwrites the names, and another the first vector.
    fn permute_two(&mut self, result: Location, [mut names, first, second]: [Location; 3]) {
        if result != first {
            self.move_vector(result, names);
            return self.emit(
                EVEX_Vpermi2d_zmm_k1z_zmm_zmmm512b32,
                &[result, first, second].map(zmm),
            );
        }
        if !is_register(names) {
            self.move_vector(self.scratch(), names);
            names = self.scratch();
        }
        self.emit(
            EVEX_Vpermt2d_zmm_k1z_zmm_zmmm512b32,
            &[result, names, second].map(zmm),
        );
    }
}

//! Vector instructions. One operand may be in memory, as `needs_registers` allows.

use iced_x86::Code::*;

use super::assembler::Operand;
use super::forms::{self, Forms, Size};
use super::{Emitter, is_register, r32, xmm};
use crate::machine::{FloatOp, Location, Op, Precision, Relation, Rounding, VectorOp, Width};

/// Whether an operation with one operand can take it from memory.
pub(super) fn reads_memory(op: VectorOp) -> bool {
    use VectorOp::{FirstWord, HalfToSingle, Quad, ShlBy, ShrBy, SignBits, SingleToHalf};
    !matches!(
        op,
        ShlBy(_) | ShrBy { .. } | SingleToHalf | HalfToSingle | FirstWord | SignBits | Quad(_)
    )
}

/// The instruction for an operation whose operands and result are all whole vectors, and its immediate.
pub(super) fn whole(op: VectorOp) -> Option<(Forms, Option<u8>)> {
    let forms = match op {
        VectorOp::Add => forms::PADDD,
        VectorOp::Sub => forms::PSUBD,
        VectorOp::Mul => forms::PMULLD,
        VectorOp::MulShort => forms::PMADDWD,
        VectorOp::MulEven { signed: true } => forms::PMULDQ,
        VectorOp::MulEven { signed: false } => forms::PMULUDQ,
        VectorOp::Min { signed: true } => forms::PMINSD,
        VectorOp::Min { signed: false } => forms::PMINUD,
        VectorOp::Max { signed: true } => forms::PMAXSD,
        VectorOp::Max { signed: false } => forms::PMAXUD,
        VectorOp::Abs => forms::PABSD,
        VectorOp::And => forms::ANDPS,
        VectorOp::AndNot => forms::ANDNPS,
        VectorOp::Or => forms::ORPS,
        VectorOp::Xor => forms::XORPS,
        VectorOp::Shl => forms::PSLLVD,
        VectorOp::Shr { signed: true } => forms::PSRAVD,
        VectorOp::Shr { signed: false } => forms::PSRLVD,
        VectorOp::ToFloat => forms::CVTDQ2PS,
        VectorOp::ToInteger => forms::CVTTPS2DQ,
        VectorOp::Interleave { high, element } => match element {
            Width::W32 => [forms::PUNPCKLDQ, forms::PUNPCKHDQ][usize::from(high)],
            Width::W64 => [forms::PUNPCKLQDQ, forms::PUNPCKHQDQ][usize::from(high)],
        },
        VectorOp::PermuteBytes => forms::PSHUFB,
        VectorOp::ShlBy(count) => return Some((forms::PSLLD, Some(count))),
        VectorOp::ShrBy { signed: true, count } => return Some((forms::PSRAD, Some(count))),
        VectorOp::ShrBy { signed: false, count } => return Some((forms::PSRLD, Some(count))),
        VectorOp::Shuffle(order) => return Some((forms::SHUFPS, Some(order))),
        VectorOp::Float(op, precision) => {
            let (forms, immediate) = float(op);
            return Some((forms[precision as usize], immediate));
        }
        _ => return None,
    };
    Some((forms, None))
}

pub(super) fn float(op: FloatOp) -> ([Forms; 2], Option<u8>) {
    match op {
        FloatOp::Add => ([forms::ADDPS, forms::ADDPD], None),
        FloatOp::Sub => ([forms::SUBPS, forms::SUBPD], None),
        FloatOp::Mul => ([forms::MULPS, forms::MULPD], None),
        FloatOp::Div => ([forms::DIVPS, forms::DIVPD], None),
        FloatOp::Min => ([forms::MINPS, forms::MINPD], None),
        FloatOp::Max => ([forms::MAXPS, forms::MAXPD], None),
        FloatOp::MinNumber | FloatOp::MaxNumber => unreachable!("AVX2 lacks {op:?}"),
        FloatOp::Sqrt => ([forms::SQRTPS, forms::SQRTPD], None),
        FloatOp::Round(rounding) => {
            let mode = match rounding {
                Rounding::Nearest => 8,
                Rounding::Down => 9,
                Rounding::Up => 10,
                Rounding::TowardZero => 11,
            };
            ([forms::ROUNDPS, forms::ROUNDPD], Some(mode))
        }
        FloatOp::Compare(relation) => {
            let predicate = match relation {
                Relation::Equal => 0,
                Relation::Less => 1,
                Relation::LessOrEqual => 2,
                Relation::Unordered => 3,
                Relation::NotEqual => 4,
                Relation::GreaterOrEqual => 13,
                Relation::Greater => 14,
            };
            ([forms::CMPPS, forms::CMPPD], Some(predicate))
        }
    }
}

/// The 132, 213 and 231 forms of a fused multiply-add.
fn fused(precision: Precision, negates_product: bool, negates_addend: bool) -> [Forms; 3] {
    use forms::*;
    const ORDERS: [[Forms; 3]; 8] = [
        [FMADD132PS, FMADD213PS, FMADD231PS],
        [FMSUB132PS, FMSUB213PS, FMSUB231PS],
        [FNMADD132PS, FNMADD213PS, FNMADD231PS],
        [FNMSUB132PS, FNMSUB213PS, FNMSUB231PS],
        [FMADD132PD, FMADD213PD, FMADD231PD],
        [FMSUB132PD, FMSUB213PD, FMSUB231PD],
        [FNMADD132PD, FNMADD213PD, FNMADD231PD],
        [FNMSUB132PD, FNMSUB213PD, FNMSUB231PD],
    ];
    ORDERS[4 * precision as usize + 2 * usize::from(negates_product) + usize::from(negates_addend)]
}

impl Emitter<'_> {
    pub(super) fn clear(&mut self, register: Location) {
        match self.size {
            Size::Zmm => self.emit(EVEX_Vxorps_xmm_k1z_xmm_xmmm128b32, &[xmm(register); 3]),
            _ => self.emit(VEX_Vxorps_xmm_xmm_xmmm128, &[xmm(register); 3]),
        }
    }

    pub(super) fn move_vector(&mut self, to: Location, from: Location) {
        let is_zero = |first| self.code.constant(first).iter().all(|&word| word == 0);
        match from {
            _ if to == from => {}
            Location::Constant(first) if is_register(to) && is_zero(first) => self.clear(to),
            _ if is_register(to) => self.emit_vector(forms::LOAD, &[self.full(to), self.full(from)]),
            _ if is_register(from) => self.emit_vector(forms::STORE, &[self.full(to), self.full(from)]),
            _ => {
                self.move_vector(self.scratch(), from);
                self.move_vector(to, self.scratch());
            }
        }
    }

    pub(super) fn vector(&mut self, op: VectorOp, result: Location, [mut a, mut b, c]: [Location; 3]) {
        if Op::Vector(op).is_commutative() && !is_register(a) {
            std::mem::swap(&mut a, &mut b);
        }
        if self.size == Size::Zmm && self.avx512(op, result, [a, b, c]) {
            return;
        }
        if let Some((forms, immediate)) = whole(op) {
            let mut operands =
                smallvec::SmallVec::<[Operand; 4]>::from_slice(&[self.full(result), self.full(a)]);
            operands.extend((b != Location::Nowhere).then(|| self.full(b)));
            operands.extend(immediate.map(Operand::byte));
            return self.emit_vector(forms, &operands);
        }
        match op {
            VectorOp::Fma {
                precision,
                negates_product,
                negates_addend,
            } => self.fma(
                fused(precision, negates_product, negates_addend),
                result,
                [a, b, c],
            ),
            VectorOp::ToDouble { from_integers, high } => self.widen_floats(from_integers, high, result, a),
            VectorOp::FromDoubles { to_integers } => self.narrow_floats(to_integers, result, [a, b]),
            VectorOp::HalfToSingle => {
                self.narrow_to_shorts(result, a);
                self.emit_vector(forms::CVTPH2PS, &[self.full(result), self.half(result)]);
            }
            VectorOp::SingleToHalf => {
                self.emit_vector(
                    forms::CVTPS2PH,
                    &[self.half(result), self.full(a), Operand::byte(0)],
                );
                self.emit_vector(forms::PMOVZXWD, &[self.full(result), self.half(result)]);
            }
            _ => self.avx2(op, result, [a, b, c]),
        }
    }

    /// The operations for which AVX-512 has other instructions.
    fn avx2(&mut self, op: VectorOp, result: Location, [a, b, c]: [Location; 3]) {
        let (forms, places): (_, &[_]) = match op {
            VectorOp::EQUAL => (
                [VEX_Vpcmpeqd_xmm_xmm_xmmm128, VEX_Vpcmpeqd_ymm_ymm_ymmm256],
                &[result, a, b],
            ),
            VectorOp::GREATER => (
                [VEX_Vpcmpgtd_xmm_xmm_xmmm128, VEX_Vpcmpgtd_ymm_ymm_ymmm256],
                &[result, a, b],
            ),
            VectorOp::Blend => (
                [
                    VEX_Vblendvps_xmm_xmm_xmmm128_xmm,
                    VEX_Vblendvps_ymm_ymm_ymmm256_ymm,
                ],
                &[result, a, b, c],
            ),
            VectorOp::Permute => ([VEX_Vpermd_ymm_ymm_ymmm256; 2], &[result, a, b]),
            VectorOp::FirstWord => return self.emit(VEX_Vmovd_rm32_xmm, &[r32(result), xmm(a)]),
            VectorOp::SignBits => {
                let code = [VEX_Vmovmskps_r32_xmm, VEX_Vmovmskps_r32_ymm][self.size as usize];
                return self.emit(code, &[r32(result), self.full(a)]);
            }
            VectorOp::Quad(quad) => return self.extract_quad(xmm(result), a, quad),
            VectorOp::Splat => return self.splat(result, a),
            _ => unreachable!("{op:?} is a feature that AVX2 lacks"),
        };
        let operands: smallvec::SmallVec<[_; 4]> = places.iter().map(|&place| self.full(place)).collect();
        self.emit(forms[self.size as usize], &operands);
    }

    pub(super) fn extract_quad(&mut self, to: Operand, from: Location, quad: u8) {
        let code = match self.size {
            Size::Zmm => EVEX_Vextractf32x4_xmmm128_k1z_zmm_imm8,
            _ => VEX_Vextractf128_xmmm128_ymm_imm8,
        };
        self.emit(code, &[to, self.full(from), Operand::byte(quad)]);
    }

    pub(super) fn splat(&mut self, result: Location, scalar: Location) {
        let mut source = r32(self.addressable(Width::W32, scalar));
        if source.is_register() && self.size == Size::Zmm {
            return self.emit(EVEX_Vpbroadcastd_zmm_k1z_r32, &[self.full(result), source]);
        }
        if source.is_register() {
            self.emit(VEX_Vmovd_xmm_rm32, &[xmm(result), source]);
            source = xmm(result);
        }
        self.emit_vector(forms::PBROADCASTD, &[self.full(result), source]);
    }

    /// The instruction overwrites one of its operands, and only its last may be in memory.
    fn fma(
        &mut self,
        [form_132, form_213, form_231]: [Forms; 3],
        result: Location,
        mut operands: [Location; 3],
    ) {
        if !operands.contains(&result) {
            let copied = operands
                .iter()
                .position(|&place| !is_register(place))
                .unwrap_or(2);
            self.move_vector(result, operands[copied]);
            operands[copied] = result;
        }
        let [a, b, addend] = operands;
        let (forms, second, third) = if addend == result {
            if is_register(a) {
                (form_231, a, b)
            } else {
                (form_231, b, a)
            }
        } else {
            let factor = if a == result { b } else { a };
            if is_register(factor) {
                (form_213, factor, addend)
            } else {
                (form_132, addend, factor)
            }
        };
        self.emit_vector(forms, &[result, second, third].map(|place| self.full(place)));
    }
}

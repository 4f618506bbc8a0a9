//! Vector instructions. One operand may be in memory, as `Avx2::needs_registers` allows.

use iced_x86::Code::{self, *};

use super::assembler::Operand;
use super::{Emitter, YMM15, is_register, r32, xmm, ymm};
use crate::machine::{FloatOp, LANES, Location, Op, Precision, Relation, Rounding, VectorOp, Width};

/// Whether an operation with one operand can take it from memory.
pub(super) fn reads_memory(op: VectorOp) -> bool {
    use VectorOp::{FirstWord, HighHalf, ShlBy, ShrBy, SignBits, SingleToHalf};
    !matches!(
        op,
        ShlBy(_) | ShrBy { .. } | SingleToHalf | FirstWord | SignBits | HighHalf
    )
}

/// The instruction for an operation whose operands and result are all whole vectors, and its immediate.
fn whole(op: VectorOp) -> Option<(Code, Option<u8>)> {
    let code = match op {
        VectorOp::Add => VEX_Vpaddd_ymm_ymm_ymmm256,
        VectorOp::Sub => VEX_Vpsubd_ymm_ymm_ymmm256,
        VectorOp::Mul => VEX_Vpmulld_ymm_ymm_ymmm256,
        VectorOp::MulEven { signed: true } => VEX_Vpmuldq_ymm_ymm_ymmm256,
        VectorOp::MulEven { signed: false } => VEX_Vpmuludq_ymm_ymm_ymmm256,
        VectorOp::Min { signed: true } => VEX_Vpminsd_ymm_ymm_ymmm256,
        VectorOp::Min { signed: false } => VEX_Vpminud_ymm_ymm_ymmm256,
        VectorOp::Max { signed: true } => VEX_Vpmaxsd_ymm_ymm_ymmm256,
        VectorOp::Max { signed: false } => VEX_Vpmaxud_ymm_ymm_ymmm256,
        VectorOp::Abs => VEX_Vpabsd_ymm_ymmm256,
        VectorOp::And => VEX_Vandps_ymm_ymm_ymmm256,
        VectorOp::AndNot => VEX_Vandnps_ymm_ymm_ymmm256,
        VectorOp::Or => VEX_Vorps_ymm_ymm_ymmm256,
        VectorOp::Xor => VEX_Vxorps_ymm_ymm_ymmm256,
        VectorOp::Shl => VEX_Vpsllvd_ymm_ymm_ymmm256,
        VectorOp::Shr { signed: true } => VEX_Vpsravd_ymm_ymm_ymmm256,
        VectorOp::Shr { signed: false } => VEX_Vpsrlvd_ymm_ymm_ymmm256,
        VectorOp::Equal => VEX_Vpcmpeqd_ymm_ymm_ymmm256,
        VectorOp::Greater => VEX_Vpcmpgtd_ymm_ymm_ymmm256,
        VectorOp::ToFloat(Precision::Single) => VEX_Vcvtdq2ps_ymm_ymmm256,
        VectorOp::ToInteger(Precision::Single) => VEX_Vcvttps2dq_ymm_ymmm256,
        VectorOp::Narrow(1) => VEX_Vpackuswb_ymm_ymm_ymmm256,
        VectorOp::Narrow(_) => VEX_Vpackusdw_ymm_ymm_ymmm256,
        VectorOp::Interleave {
            high: false,
            element: Width::W32,
        } => VEX_Vpunpckldq_ymm_ymm_ymmm256,
        VectorOp::Interleave {
            high: true,
            element: Width::W32,
        } => VEX_Vpunpckhdq_ymm_ymm_ymmm256,
        VectorOp::Interleave {
            high: false,
            element: Width::W64,
        } => VEX_Vpunpcklqdq_ymm_ymm_ymmm256,
        VectorOp::Interleave {
            high: true,
            element: Width::W64,
        } => VEX_Vpunpckhqdq_ymm_ymm_ymmm256,
        VectorOp::Permute => VEX_Vpermd_ymm_ymm_ymmm256,
        VectorOp::PermuteBytes => VEX_Vpshufb_ymm_ymm_ymmm256,
        VectorOp::MulShort => VEX_Vpmaddwd_ymm_ymm_ymmm256,
        VectorOp::ShlBy(count) => return Some((VEX_Vpslld_ymm_ymm_imm8, Some(count))),
        VectorOp::ShrBy { signed: true, count } => return Some((VEX_Vpsrad_ymm_ymm_imm8, Some(count))),
        VectorOp::ShrBy { signed: false, count } => return Some((VEX_Vpsrld_ymm_ymm_imm8, Some(count))),
        VectorOp::Merge(words) => return Some((VEX_Vblendps_ymm_ymm_ymmm256_imm8, Some(words))),
        VectorOp::Shuffle(order) => return Some((VEX_Vshufps_ymm_ymm_ymmm256_imm8, Some(order))),
        VectorOp::PermutePairs(order) => return Some((VEX_Vpermpd_ymm_ymmm256_imm8, Some(order))),
        VectorOp::Float(op, precision) => {
            let (forms, immediate) = float(op);
            return Some((forms[precision as usize], immediate));
        }
        _ => return None,
    };
    Some((code, None))
}

fn float(op: FloatOp) -> ([Code; 2], Option<u8>) {
    match op {
        FloatOp::Add => ([VEX_Vaddps_ymm_ymm_ymmm256, VEX_Vaddpd_ymm_ymm_ymmm256], None),
        FloatOp::Sub => ([VEX_Vsubps_ymm_ymm_ymmm256, VEX_Vsubpd_ymm_ymm_ymmm256], None),
        FloatOp::Mul => ([VEX_Vmulps_ymm_ymm_ymmm256, VEX_Vmulpd_ymm_ymm_ymmm256], None),
        FloatOp::Div => ([VEX_Vdivps_ymm_ymm_ymmm256, VEX_Vdivpd_ymm_ymm_ymmm256], None),
        FloatOp::Min => ([VEX_Vminps_ymm_ymm_ymmm256, VEX_Vminpd_ymm_ymm_ymmm256], None),
        FloatOp::Max => ([VEX_Vmaxps_ymm_ymm_ymmm256, VEX_Vmaxpd_ymm_ymm_ymmm256], None),
        FloatOp::Sqrt => ([VEX_Vsqrtps_ymm_ymmm256, VEX_Vsqrtpd_ymm_ymmm256], None),
        FloatOp::Round(rounding) => {
            let mode = match rounding {
                Rounding::Nearest => 8,
                Rounding::Down => 9,
                Rounding::Up => 10,
                Rounding::TowardZero => 11,
            };
            (
                [VEX_Vroundps_ymm_ymmm256_imm8, VEX_Vroundpd_ymm_ymmm256_imm8],
                Some(mode),
            )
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
            (
                [VEX_Vcmpps_ymm_ymm_ymmm256_imm8, VEX_Vcmppd_ymm_ymm_ymmm256_imm8],
                Some(predicate),
            )
        }
    }
}

/// The 132, 213 and 231 forms of a fused multiply-add.
fn fused(precision: Precision, negates_product: bool, negates_addend: bool) -> [Code; 3] {
    const FORMS: [[Code; 3]; 8] = [
        [
            VEX_Vfmadd132ps_ymm_ymm_ymmm256,
            VEX_Vfmadd213ps_ymm_ymm_ymmm256,
            VEX_Vfmadd231ps_ymm_ymm_ymmm256,
        ],
        [
            VEX_Vfmsub132ps_ymm_ymm_ymmm256,
            VEX_Vfmsub213ps_ymm_ymm_ymmm256,
            VEX_Vfmsub231ps_ymm_ymm_ymmm256,
        ],
        [
            VEX_Vfnmadd132ps_ymm_ymm_ymmm256,
            VEX_Vfnmadd213ps_ymm_ymm_ymmm256,
            VEX_Vfnmadd231ps_ymm_ymm_ymmm256,
        ],
        [
            VEX_Vfnmsub132ps_ymm_ymm_ymmm256,
            VEX_Vfnmsub213ps_ymm_ymm_ymmm256,
            VEX_Vfnmsub231ps_ymm_ymm_ymmm256,
        ],
        [
            VEX_Vfmadd132pd_ymm_ymm_ymmm256,
            VEX_Vfmadd213pd_ymm_ymm_ymmm256,
            VEX_Vfmadd231pd_ymm_ymm_ymmm256,
        ],
        [
            VEX_Vfmsub132pd_ymm_ymm_ymmm256,
            VEX_Vfmsub213pd_ymm_ymm_ymmm256,
            VEX_Vfmsub231pd_ymm_ymm_ymmm256,
        ],
        [
            VEX_Vfnmadd132pd_ymm_ymm_ymmm256,
            VEX_Vfnmadd213pd_ymm_ymm_ymmm256,
            VEX_Vfnmadd231pd_ymm_ymm_ymmm256,
        ],
        [
            VEX_Vfnmsub132pd_ymm_ymm_ymmm256,
            VEX_Vfnmsub213pd_ymm_ymm_ymmm256,
            VEX_Vfnmsub231pd_ymm_ymm_ymmm256,
        ],
    ];
    FORMS[4 * precision as usize + 2 * usize::from(negates_product) + usize::from(negates_addend)]
}

impl Emitter<'_> {
    pub(super) fn move_vector(&mut self, to: Location, from: Location) {
        match from {
            _ if to == from => {}
            Location::Constant(index) if is_register(to) && self.constants[index as usize] == [0; LANES] => {
                self.emit(VEX_Vxorps_xmm_xmm_xmmm128, &[xmm(to); 3]);
            }
            _ if is_register(to) => self.emit(VEX_Vmovaps_ymm_ymmm256, &[ymm(to), ymm(from)]),
            _ if is_register(from) => self.emit(VEX_Vmovaps_ymmm256_ymm, &[ymm(to), ymm(from)]),
            _ => {
                self.move_vector(YMM15, from);
                self.move_vector(to, YMM15);
            }
        }
    }

    pub(super) fn vector(&mut self, op: VectorOp, result: Location, [mut a, mut b, c]: [Location; 3]) {
        if Op::Vector(op).is_commutative() && !is_register(a) {
            std::mem::swap(&mut a, &mut b);
        }
        if let Some((code, immediate)) = whole(op) {
            let mut operands = smallvec::SmallVec::<[Operand; 4]>::from_slice(&[ymm(result), ymm(a)]);
            operands.extend((b != Location::Nowhere).then(|| ymm(b)));
            operands.extend(immediate.map(Operand::byte));
            return self.emit(code, &operands);
        }
        match op {
            VectorOp::Blend => self.emit(VEX_Vblendvps_ymm_ymm_ymmm256_ymm, &[result, a, b, c].map(ymm)),
            VectorOp::Fma {
                precision,
                negates_product,
                negates_addend,
            } => {
                self.fma(
                    fused(precision, negates_product, negates_addend),
                    result,
                    [a, b, c],
                );
            }
            VectorOp::ToFloat(_) => self.emit(VEX_Vcvtdq2pd_ymm_xmmm128, &[ymm(result), xmm(a)]),
            VectorOp::ToInteger(_) => self.emit(VEX_Vcvttpd2dq_xmm_ymmm256, &[xmm(result), ymm(a)]),
            VectorOp::SingleToDouble => self.emit(VEX_Vcvtps2pd_ymm_xmmm128, &[ymm(result), xmm(a)]),
            VectorOp::DoubleToSingle => self.emit(VEX_Vcvtpd2ps_xmm_ymmm256, &[xmm(result), ymm(a)]),
            VectorOp::HalfToSingle => self.emit(VEX_Vcvtph2ps_ymm_xmmm128, &[ymm(result), xmm(a)]),
            VectorOp::SingleToHalf => {
                self.emit(
                    VEX_Vcvtps2ph_xmmm128_ymm_imm8,
                    &[xmm(result), ymm(a), Operand::byte(0)],
                );
            }
            VectorOp::Widen(1) => self.emit(VEX_Vpmovzxbd_ymm_xmmm64, &[ymm(result), xmm(a)]),
            VectorOp::Widen(_) => self.emit(VEX_Vpmovzxwd_ymm_xmmm128, &[ymm(result), xmm(a)]),
            VectorOp::FirstWord => self.emit(VEX_Vmovd_rm32_xmm, &[r32(result), xmm(a)]),
            VectorOp::SignBits => self.emit(VEX_Vmovmskps_r32_ymm, &[r32(result), ymm(a)]),
            VectorOp::HighHalf => {
                self.emit(
                    VEX_Vextractf128_xmmm128_ymm_imm8,
                    &[xmm(result), ymm(a), Operand::byte(1)],
                );
            }
            _ => self.splat(result, a),
        }
    }

    fn splat(&mut self, result: Location, scalar: Location) {
        let mut source = r32(self.addressable(Width::W32, scalar));
        if source.is_register() {
            self.emit(VEX_Vmovd_xmm_rm32, &[xmm(result), source]);
            source = xmm(result);
        }
        self.emit(VEX_Vpbroadcastd_ymm_xmmm32, &[ymm(result), source]);
    }

    /// The instruction overwrites one of its operands, and only its last may be in memory.
    fn fma(
        &mut self,
        [form_132, form_213, form_231]: [Code; 3],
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
        let (code, second, third) = if addend == result {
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
        self.emit(code, &[result, second, third].map(ymm));
    }
}

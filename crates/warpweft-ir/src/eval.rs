//! The arithmetic of the IR, computed on the host. Values are bit patterns, zero-extended to 64 bits.
//!
//! These functions expect what [`verify`](crate::verify()) accepts, and give zero for anything else.

use half::{bf16, f16};

use crate::library::math;
use crate::{AtomicOp, BinaryOp, CompareOp, Constant, Kernel, Op, Scalar, SubgroupOp, UnaryOp, Value};

/// The result, of type `ty`, of an operation that [is arithmetic](Op::is_arithmetic); none for any other.
pub fn arithmetic(kernel: &Kernel, op: &Op, ty: Scalar, bits: impl Fn(Value) -> u64) -> Option<u64> {
    Some(match *op {
        Op::Unary(op, a) => unary(op, ty, bits(a)),
        Op::Binary(op, a, b) => binary(op, ty, bits(a), bits(b)),
        Op::Compare(op, a, b) => compare(op, kernel.type_of(a), bits(a), bits(b)).into(),
        Op::Fma(a, b, c) => fma(ty, bits(a), bits(b), bits(c)),
        Op::Select(condition, a, b) => bits(if bits(condition) != 0 { a } else { b }),
        Op::Math(function, ref operands) => {
            math::evaluate(function, ty, bits(*operands.first()?), bits(*operands.last()?))
        }
        Op::Convert(a) => convert(kernel.type_of(a), ty, bits(a)),
        Op::Bitcast(a) => bits(a),
        Op::PackHalf(a) => convert(Scalar::F32, Scalar::F16, bits(a)),
        Op::UnpackHalf(a) => convert(Scalar::F16, Scalar::F32, bits(a) & 0xffff),
        _ => return None,
    })
}

/// The same, if every operand is known.
pub fn if_known(kernel: &Kernel, op: &Op, ty: Scalar, bits: impl Fn(Value) -> Option<u64>) -> Option<u64> {
    op.all_operands(|operand| bits(operand).is_some()).then_some(())?;
    arithmetic(kernel, op, ty, |operand| bits(operand).unwrap_or_default())
}

macro_rules! integer_unary {
    ($op:expr, $a:expr, $signed:ty, $unsigned:ty) => {{
        let a = $a as $unsigned;
        let result = match $op {
            UnaryOp::Neg => a.wrapping_neg(),
            UnaryOp::Not => !a,
            UnaryOp::Abs => (a as $signed).unsigned_abs(),
            UnaryOp::CountOnes => a.count_ones().into(),
            UnaryOp::LeadingZeros => a.leading_zeros().into(),
            UnaryOp::TrailingZeros => a.trailing_zeros().into(),
            UnaryOp::ReverseBits => a.reverse_bits(),
            _ => 0,
        };
        result as u64
    }};
}

macro_rules! float_unary {
    ($op:expr, $a:expr) => {{
        let a = $a;
        let result = match $op {
            UnaryOp::Neg => -a,
            UnaryOp::Abs => a.abs(),
            UnaryOp::Sqrt => a.sqrt(),
            UnaryOp::Floor => a.floor(),
            UnaryOp::Ceil => a.ceil(),
            UnaryOp::Trunc => a.trunc(),
            UnaryOp::RoundEven => a.round_ties_even(),
            _ => 0.0,
        };
        result.to_bits() as u64
    }};
}

#[inline]
pub fn unary(op: UnaryOp, ty: Scalar, a: u64) -> u64 {
    match ty {
        Scalar::Bool => a ^ 1,
        Scalar::I32 | Scalar::U32 => integer_unary!(op, a, i32, u32),
        Scalar::I64 | Scalar::U64 => integer_unary!(op, a, i64, u64),
        Scalar::F32 => float_unary!(op, single(a)),
        Scalar::F64 => float_unary!(op, f64::from_bits(a)),
        _ => 0,
    }
}

macro_rules! integer_binary {
    ($op:expr, $a:expr, $b:expr, $ty:ty) => {{
        let (a, b) = ($a as $ty, $b as $ty);
        let result = match $op {
            BinaryOp::Add => a.wrapping_add(b),
            BinaryOp::Sub => a.wrapping_sub(b),
            BinaryOp::Mul => a.wrapping_mul(b),
            BinaryOp::MulHigh => (i128::from(a).wrapping_mul(b.into()) >> <$ty>::BITS) as $ty,
            BinaryOp::Div | BinaryOp::Rem if b == 0 => !0,
            BinaryOp::Div => a.wrapping_div(b),
            BinaryOp::Rem => a.wrapping_rem(b),
            BinaryOp::And => a & b,
            BinaryOp::Or => a | b,
            BinaryOp::Xor => a ^ b,
            BinaryOp::Shl => a.wrapping_shl(b as u32),
            BinaryOp::Shr => a.wrapping_shr(b as u32),
            BinaryOp::Min => a.min(b),
            BinaryOp::Max => a.max(b),
        };
        result as u64
    }};
}

macro_rules! float_binary {
    ($op:expr, $a:expr, $b:expr) => {{
        let (a, b) = ($a, $b);
        let result = match $op {
            BinaryOp::Add => a + b,
            BinaryOp::Sub => a - b,
            BinaryOp::Mul => a * b,
            BinaryOp::Div => a / b,
            BinaryOp::Min | BinaryOp::Max if a.is_nan() => b,
            BinaryOp::Min | BinaryOp::Max if b.is_nan() => a,
            BinaryOp::Min => std::cmp::min_by(a, b, |a, b| a.total_cmp(b)),
            BinaryOp::Max => std::cmp::max_by(a, b, |a, b| a.total_cmp(b)),
            _ => 0.0,
        };
        result.to_bits() as u64
    }};
}

#[inline]
pub fn binary(op: BinaryOp, ty: Scalar, a: u64, b: u64) -> u64 {
    let bits = match ty {
        Scalar::Bool | Scalar::U32 => integer_binary!(op, a, b, u32),
        Scalar::I32 => integer_binary!(op, a, b, i32),
        Scalar::I64 => integer_binary!(op, a, b, i64),
        Scalar::U64 => integer_binary!(op, a, b, u64),
        Scalar::F32 => float_binary!(op, single(a), single(b)),
        Scalar::F64 => float_binary!(op, f64::from_bits(a), f64::from_bits(b)),
        _ => 0,
    };
    bits & ty.mask()
}

#[inline]
pub fn compare(op: CompareOp, ty: Scalar, a: u64, b: u64) -> bool {
    #[inline]
    fn holds<T: PartialOrd>(op: CompareOp, a: T, b: T) -> bool {
        match op {
            CompareOp::Eq => a == b,
            CompareOp::Ne => a != b,
            CompareOp::Lt => a < b,
            CompareOp::Le => a <= b,
        }
    }
    match ty {
        Scalar::I32 => holds(op, a as i32, b as i32),
        Scalar::I64 => holds(op, a as i64, b as i64),
        Scalar::F32 => holds(op, single(a), single(b)),
        Scalar::F64 => holds(op, f64::from_bits(a), f64::from_bits(b)),
        _ => holds(op, a, b),
    }
}

/// `a * b + c`, rounded once. `mul_add` calls the C library, and MinGW's does not do that.
#[inline]
pub(crate) fn fused(a: f32, b: f32, c: f32) -> f32 {
    cfg_select! {
        all(windows, target_env = "gnu") => libm::fmaf(a, b, c),
        _ => a.mul_add(b, c),
    }
}

#[inline]
fn fused_double(a: f64, b: f64, c: f64) -> f64 {
    cfg_select! {
        all(windows, target_env = "gnu") => libm::fma(a, b, c),
        _ => a.mul_add(b, c),
    }
}

#[inline]
pub fn fma(ty: Scalar, a: u64, b: u64, c: u64) -> u64 {
    match ty {
        Scalar::F32 => fused(single(a), single(b), single(c)).to_bits().into(),
        _ => fused_double(f64::from_bits(a), f64::from_bits(b), f64::from_bits(c)).to_bits(),
    }
}

#[inline]
pub fn convert(from: Scalar, to: Scalar, bits: u64) -> u64 {
    let source = Constant { ty: from, bits };
    // An integer goes straight to `f32`: through `f64` it would be rounded twice.
    let as_single = || {
        if from.is_float() {
            source.as_f64() as f32
        } else {
            source.as_integer() as f32
        }
    };
    match to {
        _ if from == to => bits,
        // The commonest conversions, without the detour through 128 bits.
        Scalar::F32 if from == Scalar::U32 => (bits as u32 as f32).to_bits().into(),
        Scalar::F32 if from == Scalar::I32 => (bits as i32 as f32).to_bits().into(),
        Scalar::U32 if from == Scalar::F32 => (single(bits) as u32).into(),
        Scalar::I32 if from == Scalar::F32 => (single(bits) as i32).cast_unsigned().into(),
        Scalar::U32 | Scalar::I32 if from == Scalar::I32 || from.is_unsigned() => bits & to.mask(),
        Scalar::I64 | Scalar::U64 if from.is_unsigned() || from == Scalar::I64 => bits,
        Scalar::I64 | Scalar::U64 if from == Scalar::I32 => i64::from(bits as i32).cast_unsigned(),
        Scalar::Bool => (source.as_f64() != 0.0).into(),
        Scalar::F16 => f16::from_f32(as_single()).to_bits().into(),
        Scalar::BF16 => bf16::from_f32(as_single()).to_bits().into(),
        Scalar::F32 => as_single().to_bits().into(),
        Scalar::F64 => source.as_f64().to_bits(),
        _ if from.is_float() => source.as_integer().clamp(to.range().0, to.range().1) as u64 & to.mask(),
        _ => source.as_integer() as u64 & to.mask(),
    }
}

/// What an atomic leaves in memory that held `old`. Only a compare-exchange looks at `expected`.
#[inline]
pub fn atomic(op: AtomicOp, ty: Scalar, old: u64, value: u64, expected: u64) -> u64 {
    match op.operator() {
        Some(operator) => binary(operator, ty, old, value),
        None if op == AtomicOp::CompareExchange && old != expected => old,
        None => value,
    }
}

/// What an exclusive scan gives its first lane.
pub fn identity(op: BinaryOp, ty: Scalar) -> Constant {
    match op {
        BinaryOp::Mul => Constant::from_i64(ty, 1),
        BinaryOp::Min => Constant::from_f64(ty, f64::INFINITY),
        BinaryOp::Max => Constant::from_f64(ty, f64::NEG_INFINITY),
        BinaryOp::And => Constant::from_bits(ty, u64::MAX),
        _ => Constant::from_bits(ty, 0),
    }
}

/// Reduces or scans, in place, the `lanes` whose bits are set in `active`. Their number is a power of two.
///
/// With every lane active, a reduction is a butterfly from the widest distance down, and a scan adds the
/// lanes 1, 2, 4, ... below. Otherwise the active lanes are folded from the lowest up. An exclusive scan is
/// the inclusive one, moved up by one active lane.
pub fn subgroup_combine(op: SubgroupOp, ty: Scalar, lanes: &mut [u64], active: u64) {
    let (SubgroupOp::Reduce(operator)
    | SubgroupOp::InclusiveScan(operator)
    | SubgroupOp::ExclusiveScan(operator)) = op
    else {
        return;
    };
    let width = lanes.len();
    let active_lanes = || (0..width).filter(move |lane| active >> lane & 1 == 1);
    let distances = (0..width.ilog2()).map(|step| 1 << step);
    let is_reduction = matches!(op, SubgroupOp::Reduce(_));

    let mut total = None;
    if active_lanes().count() < width {
        for lane in active_lanes() {
            lanes[lane] = total.map_or(lanes[lane], |total| binary(operator, ty, total, lanes[lane]));
            total = Some(lanes[lane]);
        }
    } else if is_reduction {
        for distance in distances.rev() {
            (0..distance)
                .for_each(|lane| lanes[lane] = binary(operator, ty, lanes[lane], lanes[lane + distance]));
        }
        total = Some(lanes[0]);
    } else {
        for distance in distances {
            for lane in (distance..width).rev() {
                lanes[lane] = binary(operator, ty, lanes[lane - distance], lanes[lane]);
            }
        }
    }

    if is_reduction {
        active_lanes().for_each(|lane| lanes[lane] = total.unwrap_or_default());
    } else if matches!(op, SubgroupOp::ExclusiveScan(_)) {
        let mut below = identity(operator, ty).bits;
        active_lanes().for_each(|lane| std::mem::swap(&mut lanes[lane], &mut below));
    }
}

#[inline]
fn single(bits: u64) -> f32 {
    f32::from_bits(bits as u32)
}

//! Arithmetic, with the IR's results where PTX defines others or none.

use warpweft_ir::{BinaryOp, CompareOp, MathMode, Op, Scalar, UnaryOp, Value};

use super::Writer;
use super::operand::{Operand, typed, untyped};

/// Whether an operation can round a positive float to a greater whole number.
pub(super) fn rounds_upward(op: &Op) -> bool {
    matches!(op, Op::Unary(UnaryOp::Ceil | UnaryOp::RoundEven, _))
}

impl Writer<'_> {
    pub(super) fn arithmetic(&mut self, op: &Op, result: Value) {
        let values = op.operands();
        let (ty, from) = (self.kernel.type_of(result), self.kernel.type_of(values[0]));
        let (d, operands) = (self.operand(result), self.operands(&values));
        match (op, &operands[..]) {
            _ if ty.is_narrow() || from.is_narrow() => self.refuse(op),
            (Op::Unary(op, _), &[a]) => self.unary(*op, ty, d, a),
            (Op::Binary(op, ..), &[a, b]) => self.binary(*op, ty, d, a, b),
            (Op::Compare(op, ..), &[a, b]) => self.compare(*op, from, d, a, b),
            (Op::Fma(..), &[a, b, c]) => emit!(self, "fma.rn.{} {d}, {a}, {b}, {c}", typed(ty)),
            (Op::Select(..), &[condition, a, b]) => self.select(ty, d, condition, a, b),
            (Op::Math(function, _), _) if self.approximate(*function, ty, d, &operands) => {}
            (Op::Convert(_), &[a]) => self.convert(from, ty, d, a),
            (Op::Bitcast(_), &[a]) => emit!(self, "mov.{} {d}, {a}", untyped(ty)),
            (Op::PackHalf(_), &[a]) => {
                let half = self.temporary(Scalar::F16);
                emit!(self, "cvt.rn.f16.f32 {half}, {a}");
                emit!(self, "cvt.u32.u16 {d}, {half}");
            }
            (Op::UnpackHalf(_), &[a]) => {
                let half = self.temporary(Scalar::F16);
                emit!(self, "cvt.u16.u32 {half}, {a}");
                emit!(self, "cvt.f32.f16 {d}, {half}");
            }
            _ => self.refuse(op),
        }
    }

    /// How a division or square root is rounded.
    fn rounding(&self, ty: Scalar) -> &'static str {
        match (self.options.math, ty) {
            (MathMode::Fast, Scalar::F32) => "approx.ftz",
            _ => "rn",
        }
    }

    fn unary(&mut self, op: UnaryOp, ty: Scalar, d: Operand, a: Operand) {
        let bits = untyped(ty);
        let ty_name = typed(if ty.is_integer() { ty.signed() } else { ty });
        match op {
            UnaryOp::Neg => emit!(self, "neg.{ty_name} {d}, {a}"),
            UnaryOp::Not => emit!(self, "not.{bits} {d}, {a}"),
            UnaryOp::Abs => emit!(self, "abs.{ty_name} {d}, {a}"),
            UnaryOp::Sqrt => {
                let rounding = self.rounding(ty);
                emit!(self, "sqrt.{rounding}.{ty_name} {d}, {a}");
            }
            UnaryOp::Floor => emit!(self, "cvt.rmi.{ty_name}.{ty_name} {d}, {a}"),
            UnaryOp::Ceil => emit!(self, "cvt.rpi.{ty_name}.{ty_name} {d}, {a}"),
            UnaryOp::Trunc => emit!(self, "cvt.rzi.{ty_name}.{ty_name} {d}, {a}"),
            UnaryOp::RoundEven => emit!(self, "cvt.rni.{ty_name}.{ty_name} {d}, {a}"),
            UnaryOp::ReverseBits => emit!(self, "brev.{bits} {d}, {a}"),
            UnaryOp::CountOnes => self.count_bits("popc", ty, d, a),
            UnaryOp::LeadingZeros => self.count_bits("clz", ty, d, a),
            UnaryOp::TrailingZeros => {
                let reversed = self.temporary(ty);
                emit!(self, "brev.{bits} {reversed}, {a}");
                self.count_bits("clz", ty, d, reversed);
            }
        }
    }

    /// The count is 32 bits wide, whatever is counted.
    fn count_bits(&mut self, name: &str, ty: Scalar, d: Operand, a: Operand) {
        let count = self.temporary(Scalar::U32);
        emit!(self, "{name}.{} {count}, {a}", untyped(ty));
        self.convert(Scalar::U32, ty, d, count);
    }

    /// `d` may be one of the operands, except in an integer division.
    pub(super) fn binary(&mut self, op: BinaryOp, ty: Scalar, d: Operand, a: Operand, b: Operand) {
        let (bits, ty_name) = (untyped(ty), typed(ty));
        let rounding = if ty.is_float() { ".rn" } else { "" };
        match op {
            BinaryOp::Add => emit!(self, "add{rounding}.{ty_name} {d}, {a}, {b}"),
            BinaryOp::Sub => emit!(self, "sub{rounding}.{ty_name} {d}, {a}, {b}"),
            BinaryOp::Mul if ty.is_float() => emit!(self, "mul.rn.{ty_name} {d}, {a}, {b}"),
            BinaryOp::Mul => emit!(self, "mul.lo.{ty_name} {d}, {a}, {b}"),
            BinaryOp::MulHigh => emit!(self, "mul.hi.{ty_name} {d}, {a}, {b}"),
            BinaryOp::Div if ty.is_float() => self.divide_floats(ty, d, a, b),
            BinaryOp::Div => self.divide_integers("div", ty, d, a, b),
            BinaryOp::Rem => self.divide_integers("rem", ty, d, a, b),
            BinaryOp::And => emit!(self, "and.{bits} {d}, {a}, {b}"),
            BinaryOp::Or => emit!(self, "or.{bits} {d}, {a}, {b}"),
            BinaryOp::Xor => emit!(self, "xor.{bits} {d}, {a}, {b}"),
            BinaryOp::Shl => {
                let count = self.shift_count(ty, b);
                emit!(self, "shl.{bits} {d}, {a}, {count}");
            }
            BinaryOp::Shr => {
                let count = self.shift_count(ty, b);
                emit!(self, "shr.{ty_name} {d}, {a}, {count}");
            }
            BinaryOp::Min => emit!(self, "min.{ty_name} {d}, {a}, {b}"),
            BinaryOp::Max => emit!(self, "max.{ty_name} {d}, {a}, {b}"),
        }
    }

    fn divide_floats(&mut self, ty: Scalar, d: Operand, a: Operand, b: Operand) {
        let (rounding, ty_name) = (self.rounding(ty), typed(ty));
        if a.constant().is_some_and(|dividend| dividend.as_f64() == 1.0) {
            emit!(self, "rcp.{rounding}.{ty_name} {d}, {b}");
        } else {
            emit!(self, "div.{rounding}.{ty_name} {d}, {a}, {b}");
        }
    }

    fn divide_integers(&mut self, name: &str, ty: Scalar, d: Operand, a: Operand, b: Operand) {
        if b.constant().is_some_and(|divisor| divisor.bits == 0) {
            return emit!(self, "mov.{} {d}, -1", untyped(ty));
        }
        emit!(self, "{name}.{} {d}, {a}, {b}", typed(ty));
        if b.constant().is_none() {
            let is_zero = self.temporary(Scalar::Bool);
            emit!(self, "setp.eq.{} {is_zero}, {b}, 0", untyped(ty));
            emit!(self, "selp.{} {d}, -1, {d}, {is_zero}", untyped(ty));
        }
    }

    /// PTX clamps a count, where the IR wraps it.
    fn shift_count(&mut self, ty: Scalar, count: Operand) -> Operand {
        let widest = ty.bits() - 1;
        if let Some(constant) = count.constant() {
            return Operand::Immediate((constant.bits as u32 & widest).into());
        }
        let wrapped = self.temporary(Scalar::U32);
        self.convert(ty, Scalar::U32, wrapped, count);
        emit!(self, "and.b32 {wrapped}, {wrapped}, {widest}");
        wrapped
    }

    fn compare(&mut self, op: CompareOp, ty: Scalar, d: Operand, a: Operand, b: Operand) {
        if ty.is_float() && matches!(op, CompareOp::Lt | CompareOp::Le) {
            // The assembler takes `0 <= abs(x)` for true, even of a NaN. It leaves the opposite test alone.
            let opposite = if op == CompareOp::Lt { "geu" } else { "gtu" };
            emit!(self, "setp.{opposite}.{} {d}, {a}, {b}", typed(ty));
            return emit!(self, "not.pred {d}, {d}");
        }
        let test = match op {
            CompareOp::Eq => "eq",
            CompareOp::Ne if ty.is_float() => "neu",
            CompareOp::Ne => "ne",
            CompareOp::Lt => "lt",
            CompareOp::Le => "le",
        };
        emit!(self, "setp.{test}.{} {d}, {a}, {b}", typed(ty));
    }

    /// `d` may be one of the operands.
    pub(super) fn select(&mut self, ty: Scalar, d: Operand, condition: Operand, a: Operand, b: Operand) {
        if ty != Scalar::Bool {
            return emit!(self, "selp.{} {d}, {a}, {b}, {condition}", typed(ty));
        }
        let change = self.temporary(ty);
        emit!(self, "xor.pred {change}, {a}, {b}");
        emit!(self, "and.pred {change}, {change}, {condition}");
        emit!(self, "xor.pred {d}, {change}, {b}");
    }

    pub(super) fn convert(&mut self, from: Scalar, to: Scalar, d: Operand, a: Operand) {
        let types = format_args!("{}.{}", typed(to), typed(from));
        match (from.is_float(), to.is_float()) {
            (true, true) | (false, false) if from.bits() == to.bits() => {
                emit!(self, "mov.{} {d}, {a}", untyped(to));
            }
            _ if from == Scalar::Bool => {
                self.select(to, d, a, Operand::integer(to, 1), Operand::integer(to, 0))
            }
            _ if to == Scalar::Bool => self.compare(CompareOp::Ne, from, d, a, Operand::integer(from, 0)),
            (false, false) => emit!(self, "cvt.{types} {d}, {a}"),
            (true, true) if to.size() > from.size() => emit!(self, "cvt.{types} {d}, {a}"),
            (_, true) => {
                emit!(self, "cvt.rn.{types} {d}, {a}");
                // The assembler takes `uint(float(uint(ceil(x))))` for `uint(x)`, unless something stands between.
                if self.rounds_upward && from == Scalar::U32 {
                    self.unary(UnaryOp::Abs, to, d, d);
                }
            }
            (true, false) => {
                emit!(self, "cvt.rzi.{types} {d}, {a}");
                // Only the conversions within 32 bits turn a NaN into zero.
                if from.size() == 8 || to.size() == 8 {
                    let is_nan = self.temporary(Scalar::Bool);
                    self.compare(CompareOp::Ne, from, is_nan, a, a);
                    self.select(to, d, is_nan, Operand::integer(to, 0), d);
                }
            }
        }
    }
}

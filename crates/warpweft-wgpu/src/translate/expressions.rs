//! Constants, inputs and arithmetic.

use naga::{BinaryOperator, BuiltIn, Expression, Literal, MathFunction, UnaryOperator};
use warpweft_ir::{BinaryOp, CompareOp, Constant, Input, MathFn, Op, Scalar, UnaryOp, Value};

use super::{Expr, Translator, naga_scalar};
use crate::target::Language;

impl Translator<'_> {
    pub(super) fn pure(&mut self, op: &Op, ty: Scalar) -> Expr {
        let mut operands = Vec::new();
        op.for_each_operand(|operand| operands.push(self.value(operand)));
        match (op, &operands[..]) {
            (&Op::Input(input), _) => self.input(input),
            (&Op::Unary(op, _), &[x]) => self.unary(op, ty, x),
            (&Op::Binary(op @ (BinaryOp::Shl | BinaryOp::Shr), _, count), &[x, y]) => {
                self.shift(op, x, y, count)
            }
            // Lowering never lets this run, but naga would refuse it.
            (&Op::Binary(BinaryOp::Div | BinaryOp::Rem, _, divisor), &[x, _])
                if ty.is_integer()
                    && self
                        .kernel
                        .constant_of(divisor)
                        .is_some_and(|known| known.bits == 0) =>
            {
                x
            }
            (&Op::Binary(op, ..), &[x, y]) => self.binary(op, ty, x, y),
            (&Op::Compare(op, first, _), &[x, y]) => self.compare(op, self.kernel.type_of(first), x, y),
            (Op::Fma(..), _) => self.call(MathFunction::Fma, &operands),
            (Op::Select(..), &[condition, accept, reject]) => self.emit(Expression::Select {
                condition,
                accept,
                reject,
            }),
            (&Op::Math(function, _), _) => self.call(native_function(function), &operands),
            (&Op::Convert(source), &[x]) => self.convert(x, self.kernel.type_of(source), ty),
            (&Op::Bitcast(source), &[x]) if self.kernel.type_of(source) == ty => x,
            (Op::Bitcast(_), &[x]) => self.bitcast(x, ty),
            (Op::UnpackHalf(_), _) => {
                let base = self.call(MathFunction::Unpack2x16float, &operands);
                self.emit(Expression::AccessIndex { base, index: 0 })
            }
            _ => unreachable!("lowering leaves no {op:?}"),
        }
    }

    /// A byte of a word times a constant, as one dot product instead of a shift, a mask and a product.
    pub(super) fn scaled_byte(&mut self, op: &Op, result: Value) -> Option<Expr> {
        // Between converged barriers, a value is kept only for the operations that name it.
        let applies = matches!(op, Op::Binary(BinaryOp::Mul, ..)) && !self.jumps.defers_returns;
        let (byte, factor) = self.bytes.as_ref().filter(|_| applies)?.scaled(result)?;
        let word = self.value(byte.word);
        let operands = [
            self.bitcast(word, Scalar::U32),
            self.word(u32::from(factor) << (8 * byte.position)),
        ];
        let product = self.call(MathFunction::Dot4U8Packed, &operands);
        Some(self.bitcast(product, self.kernel.type_of(result)))
    }

    pub(super) fn word(&mut self, word: u32) -> Expr {
        self.append(Expression::Literal(Literal::U32(word)))
    }

    pub(super) fn constant(&mut self, constant: Constant) -> Expr {
        // naga rounds the greatest float up when it prints it, and in WGSL that is out of range.
        let is_misprinted = self.target.language == Language::Wgsl
            && constant.ty == Scalar::F32
            && constant.as_f64().abs() == f32::MAX.into();
        if let Some(literal) = literal(constant).filter(|_| !is_misprinted) {
            return self.append(Expression::Literal(literal));
        }
        // Infinity and NaN have no literals, and WGSL refuses them in any expression that it can fold.
        let bits = self.constant(Constant {
            ty: constant.ty.unsigned(),
            ..constant
        });
        let ty = self.vector_type(constant.ty.unsigned(), 1);
        let variable = self.variable("bits".into(), ty);
        self.write(variable, bits);
        let bits = self.read(variable);
        self.bitcast(bits, constant.ty)
    }

    pub(super) fn input(&mut self, input: Input) -> Expr {
        let (built_in, name, axis) = match input {
            Input::GlobalId(axis) => (BuiltIn::GlobalInvocationId, "global_id", Some(axis)),
            Input::LocalId(axis) => (BuiltIn::LocalInvocationId, "local_id", Some(axis)),
            Input::GroupId(axis) => (BuiltIn::WorkGroupId, "group_id", Some(axis)),
            Input::LocalIndex => (BuiltIn::LocalInvocationIndex, "local_index", None),
            Input::SubgroupSize => (BuiltIn::SubgroupSize, "lanes", None),
            Input::SubgroupLane => (BuiltIn::SubgroupInvocationId, "lane", None),
            Input::SubgroupId => (BuiltIn::SubgroupId, "subgroup", None),
            _ => unreachable!("{input:?} is read from memory"),
        };
        if !self.built_ins.contains_key(&built_in) {
            let argument = naga::FunctionArgument {
                name: Some(name.into()),
                ty: self.vector_type(Scalar::U32, if axis.is_some() { 3 } else { 1 }),
                binding: Some(naga::Binding::BuiltIn(built_in)),
            };
            let expression = self.append(Expression::FunctionArgument(self.function.arguments.len() as u32));
            self.function.arguments.push(argument);
            self.built_ins.insert(built_in, expression);
        }
        let base = self.built_ins[&built_in];
        axis.map_or(base, |axis| {
            self.emit(Expression::AccessIndex {
                base,
                index: axis as u32,
            })
        })
    }

    fn unary(&mut self, op: UnaryOp, ty: Scalar, x: Expr) -> Expr {
        let function = match op {
            UnaryOp::Neg if ty.is_integer() => {
                let zero = self.constant(Constant::from_bits(ty, 0));
                return self.operator(BinaryOperator::Subtract, zero, x);
            }
            UnaryOp::Neg => return self.unary_operator(UnaryOperator::Negate, x),
            UnaryOp::Not if ty == Scalar::Bool => return self.unary_operator(UnaryOperator::LogicalNot, x),
            UnaryOp::Not => return self.unary_operator(UnaryOperator::BitwiseNot, x),
            UnaryOp::Abs => MathFunction::Abs,
            UnaryOp::Sqrt => MathFunction::Sqrt,
            UnaryOp::Floor => MathFunction::Floor,
            UnaryOp::Ceil => MathFunction::Ceil,
            UnaryOp::Trunc => MathFunction::Trunc,
            UnaryOp::RoundEven => MathFunction::Round,
            UnaryOp::CountOnes => MathFunction::CountOneBits,
            UnaryOp::LeadingZeros => MathFunction::CountLeadingZeros,
            UnaryOp::TrailingZeros => MathFunction::CountTrailingZeros,
            UnaryOp::ReverseBits => MathFunction::ReverseBits,
        };
        self.call(function, &[x])
    }

    fn binary(&mut self, op: BinaryOp, ty: Scalar, x: Expr, y: Expr) -> Expr {
        let operator = match (op, ty) {
            (BinaryOp::Min, _) => return self.call(MathFunction::Min, &[x, y]),
            (BinaryOp::Max, _) => return self.call(MathFunction::Max, &[x, y]),
            // Vulkan and GLSL leave the remainder of a negative number undefined.
            (BinaryOp::Rem, _) if ty.is_signed() => {
                let quotient = self.operator(BinaryOperator::Divide, x, y);
                let whole = self.operator(BinaryOperator::Multiply, quotient, y);
                return self.operator(BinaryOperator::Subtract, x, whole);
            }
            (BinaryOp::And, Scalar::Bool) => BinaryOperator::LogicalAnd,
            (BinaryOp::Or, Scalar::Bool) => BinaryOperator::LogicalOr,
            (BinaryOp::Xor, Scalar::Bool) => BinaryOperator::NotEqual,
            (BinaryOp::And, _) => BinaryOperator::And,
            (BinaryOp::Or, _) => BinaryOperator::InclusiveOr,
            (BinaryOp::Xor, _) => BinaryOperator::ExclusiveOr,
            (BinaryOp::Add, _) => BinaryOperator::Add,
            (BinaryOp::Sub, _) => BinaryOperator::Subtract,
            (BinaryOp::Mul, _) => BinaryOperator::Multiply,
            (BinaryOp::Div, _) => BinaryOperator::Divide,
            (BinaryOp::Rem, _) => BinaryOperator::Modulo,
            (BinaryOp::MulHigh | BinaryOp::Shl | BinaryOp::Shr, _) => unreachable!("{op:?} has no operator"),
        };
        self.operator(operator, x, y)
    }

    /// `y` is the translated `count`.
    fn shift(&mut self, op: BinaryOp, x: Expr, y: Expr, count: Value) -> Expr {
        let ty = self.kernel.type_of(count);
        let count = match self.kernel.constant_of(count) {
            Some(count) => self.word(count.bits as u32 % ty.bits()),
            None => {
                let (count, mask) = (self.convert(y, ty, Scalar::U32), self.word(ty.bits() - 1));
                self.operator(BinaryOperator::And, count, mask)
            }
        };
        match op {
            BinaryOp::Shl => self.operator(BinaryOperator::ShiftLeft, x, count),
            _ => self.operator(BinaryOperator::ShiftRight, x, count),
        }
    }

    fn compare(&mut self, op: CompareOp, ty: Scalar, x: Expr, y: Expr) -> Expr {
        let operator = match op {
            // naga's own inequality does not hold for NaN in SPIR-V.
            CompareOp::Ne if ty.is_float() => {
                let are_equal = self.operator(BinaryOperator::Equal, x, y);
                return self.unary_operator(UnaryOperator::LogicalNot, are_equal);
            }
            CompareOp::Ne => BinaryOperator::NotEqual,
            CompareOp::Eq => BinaryOperator::Equal,
            CompareOp::Lt => BinaryOperator::Less,
            CompareOp::Le => BinaryOperator::LessEqual,
        };
        self.operator(operator, x, y)
    }

    /// An integer changes its width first and its signedness second, so that the source's decides how it extends.
    pub(super) fn convert(&mut self, expr: Expr, from: Scalar, to: Scalar) -> Expr {
        if from == to {
            return expr;
        }
        if from.is_integer() && to.is_integer() && from.is_signed() != to.is_signed() {
            let resized = self.convert(
                expr,
                from,
                if from.is_signed() {
                    to.signed()
                } else {
                    to.unsigned()
                },
            );
            return self.bitcast(resized, to);
        }
        self.emit(Expression::As {
            expr,
            target: naga_scalar(to),
        })
    }

    fn bitcast(&mut self, expr: Expr, ty: Scalar) -> Expr {
        let ty = self.vector_type(ty, 1);
        self.emit(Expression::Bitcast { expr, ty })
    }

    pub(super) fn unary_operator(&mut self, op: UnaryOperator, expr: Expr) -> Expr {
        self.emit(Expression::Unary { op, expr })
    }

    pub(super) fn operator(&mut self, op: BinaryOperator, left: Expr, right: Expr) -> Expr {
        self.emit(Expression::Binary { op, left, right })
    }

    pub(super) fn call(&mut self, fun: MathFunction, arguments: &[Expr]) -> Expr {
        self.emit(Expression::Math {
            fun,
            arg: arguments[0],
            arg1: arguments.get(1).copied(),
            arg2: arguments.get(2).copied(),
            arg3: None,
        })
    }
}

fn literal(constant: Constant) -> Option<Literal> {
    let bits = constant.bits;
    Some(match constant.ty {
        ty if ty.is_float() && !constant.as_f64().is_finite() => return None,
        Scalar::Bool => Literal::Bool(bits != 0),
        Scalar::F32 => Literal::F32(f32::from_bits(bits as u32)),
        Scalar::F64 => Literal::F64(f64::from_bits(bits)),
        Scalar::I32 => Literal::I32(bits as i32),
        Scalar::I64 => Literal::I64(bits as i64),
        Scalar::U64 => Literal::U64(bits),
        _ => Literal::U32(bits as u32),
    })
}

fn native_function(function: MathFn) -> MathFunction {
    match function {
        MathFn::Sin => MathFunction::Sin,
        MathFn::Cos => MathFunction::Cos,
        MathFn::Exp => MathFunction::Exp,
        MathFn::Exp2 => MathFunction::Exp2,
        MathFn::Log => MathFunction::Log,
        MathFn::Log2 => MathFunction::Log2,
        MathFn::Rsqrt => MathFunction::InverseSqrt,
        _ => unreachable!("{function:?} comes from the library"),
    }
}

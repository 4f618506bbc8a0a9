//! The derivative of each arithmetic operation. Both modes use this one table.
//!
//! An integer has a derivative while it holds the bits of a float, which is then the float's.

use std::f64::consts::{LN_2, LN_10};

use rustc_hash::FxHashSet;
use smallvec::{SmallVec, smallvec};

use super::marker;
use crate::analysis::{Definitions, Expression};
use crate::{BinaryOp, Builder, Instruction, Kernel, MathFn, Op, Scalar, UnaryOp, Value, Values};

/// The type of the derivative of a value of type `ty`.
pub(super) fn derivative_type(ty: Scalar) -> Scalar {
    if ty.size() == 8 { Scalar::F64 } else { Scalar::F32 }
}

/// How a result changes with one operand, in terms of the kernel's values.
#[derive(Clone, Copy)]
pub(super) enum Slope {
    One,
    MinusOne,
    Value(Value),
    /// Of a square.
    Twice(Value),
    Over(Value),
    /// One if this is the value of the condition, or else zero.
    When(Value, bool),
    /// `-quotient / divisor`.
    Divisor {
        quotient: Value,
        divisor: Value,
    },
    Abs(Value),
    Sqrt {
        root: Value,
    },
    /// Of a minimum or maximum.
    Extreme {
        own: Value,
        other: Value,
        result: Value,
    },
    /// Of operand number `position`.
    Math {
        function: MathFn,
        position: usize,
        operands: [Value; 2],
        result: Value,
    },
    /// One if two floats, given as bits, have the same sign, or else minus one.
    SameSign(Value, Value),
    /// The quotient of two floats, given as bits.
    Ratio(Value, Value),
}

pub(super) type Slopes = SmallVec<[(Value, Slope); 3]>;

pub(super) struct Rules {
    definitions: Definitions,
    markers: FxHashSet<Value>,
}

impl Rules {
    pub fn of(kernel: &Kernel) -> Self {
        Self {
            definitions: Definitions::of(kernel),
            markers: marker::conditions(kernel),
        }
    }

    /// The operand that gives a [marked](marker) select its value.
    pub fn marked_value(&self, op: &Op) -> Option<Value> {
        match *op {
            Op::Select(condition, value, _) if self.markers.contains(&condition) => Some(value),
            _ => None,
        }
    }

    /// The operands of an arithmetic instruction that its result changes with. None if it scrambles their bits.
    pub fn slopes(&self, kernel: &Kernel, instruction: &Instruction) -> Option<Slopes> {
        let result = instruction.results[0];
        let ty = kernel.type_of(result);
        Some(match instruction.op {
            _ if ty == Scalar::Bool => smallvec![],
            Op::Select(condition, _, surrogate) if self.markers.contains(&condition) => {
                smallvec![(surrogate, Slope::One)]
            }
            Op::Select(condition, a, b) => {
                smallvec![
                    (a, Slope::When(condition, true)),
                    (b, Slope::When(condition, false))
                ]
            }
            Op::Bitcast(a) if ty.is_narrow() && kernel.type_of(a) != ty => return None,
            Op::Bitcast(a) => smallvec![(a, Slope::One)],
            Op::Convert(a) => match (kernel.type_of(a), ty) {
                (from, to) if from.is_float() != to.is_float() => smallvec![],
                (from, to) if to.is_float() || from.size() == to.size() => smallvec![(a, Slope::One)],
                _ => return None,
            },
            Op::PackHalf(_) | Op::UnpackHalf(_) => return None,
            Op::Binary(op, a, b) if ty.is_integer() => {
                let rule = |(a, b)| self.bit_slopes(kernel, op, a, b, result);
                return [(a, b), (b, a)].into_iter().find_map(rule);
            }
            _ if ty.is_integer() => return None,
            ref op => float_slopes(op, result),
        })
    }

    /// The ways in which `copy_sign`, `frexp` and their kin take a float apart.
    fn bit_slopes(&self, kernel: &Kernel, op: BinaryOp, a: Value, b: Value, result: Value) -> Option<Slopes> {
        let ty = kernel.type_of(a);
        let sign = 1 << (ty.bits() - 1);
        let fraction = if ty.size() == 8 {
            (1 << 52) - 1
        } else {
            (1 << 23) - 1
        };
        let bits = |value| kernel.constant_of(value).map(|constant| constant.bits);
        let masked = |value, mask: u64| match *self.definitions.get(value)? {
            Expression::Binary(BinaryOp::And, a, b) if bits(b) == Some(mask) => Some(a),
            Expression::Binary(BinaryOp::And, a, b) if bits(a) == Some(mask) => Some(b),
            _ => None,
        };
        let is_sign = bits(b) == Some(sign) || masked(b, sign).is_some();
        Some(match op {
            BinaryOp::And if bits(b) == Some(sign) => smallvec![],
            BinaryOp::And if bits(b) == Some(sign - 1) => smallvec![(a, Slope::SameSign(a, result))],
            BinaryOp::Or | BinaryOp::Xor if is_sign => smallvec![(a, Slope::SameSign(a, result))],
            BinaryOp::Or if bits(b).is_some_and(|exponent| exponent != 0 && exponent & fraction == 0) => {
                let whole = masked(a, fraction)?;
                smallvec![(whole, Slope::Ratio(result, whole))]
            }
            _ => return None,
        })
    }
}

fn float_slopes(op: &Op, result: Value) -> Slopes {
    let extreme = |own, other| (own, Slope::Extreme { own, other, result });
    match *op {
        Op::Unary(UnaryOp::Neg, a) => smallvec![(a, Slope::MinusOne)],
        Op::Unary(UnaryOp::Abs, a) => smallvec![(a, Slope::Abs(a))],
        Op::Unary(UnaryOp::Sqrt, a) => smallvec![(a, Slope::Sqrt { root: result })],
        Op::Binary(BinaryOp::Add, a, b) => smallvec![(a, Slope::One), (b, Slope::One)],
        Op::Binary(BinaryOp::Sub, a, b) => smallvec![(a, Slope::One), (b, Slope::MinusOne)],
        Op::Binary(BinaryOp::Mul, a, b) if a == b => smallvec![(a, Slope::Twice(a))],
        Op::Binary(BinaryOp::Mul, a, b) => smallvec![(a, Slope::Value(b)), (b, Slope::Value(a))],
        Op::Binary(BinaryOp::Div, a, divisor) => smallvec![
            (a, Slope::Over(divisor)),
            (
                divisor,
                Slope::Divisor {
                    quotient: result,
                    divisor
                }
            ),
        ],
        Op::Binary(BinaryOp::Min | BinaryOp::Max, a, b) => smallvec![extreme(a, b), extreme(b, a)],
        Op::Fma(a, b, c) if a == b => smallvec![(a, Slope::Twice(a)), (c, Slope::One)],
        Op::Fma(a, b, c) => smallvec![(a, Slope::Value(b)), (b, Slope::Value(a)), (c, Slope::One)],
        Op::Math(function, ref values) => {
            let operands = [values[0], values[values.len() - 1]];
            let slope = |(position, &operand)| {
                (
                    operand,
                    Slope::Math {
                        function,
                        position,
                        operands,
                        result,
                    },
                )
            };
            values.iter().enumerate().map(slope).collect()
        }
        // What is left rounds to an integer.
        _ => smallvec![],
    }
}

impl Slope {
    /// The values that it is worked out from.
    pub fn reads(self) -> Values {
        match self {
            Self::One | Self::MinusOne => smallvec![],
            Self::Value(a)
            | Self::Twice(a)
            | Self::Over(a)
            | Self::When(a, _)
            | Self::Abs(a)
            | Self::Sqrt { root: a } => {
                smallvec![a]
            }
            Self::Divisor {
                quotient: a,
                divisor: b,
            }
            | Self::SameSign(a, b)
            | Self::Ratio(a, b) => smallvec![a, b],
            Self::Extreme { own, other, result } => smallvec![own, other, result],
            Self::Math {
                operands: [a, b],
                result,
                ..
            } => smallvec![a, b, result],
        }
    }

    /// `values` stand for those that it [reads](Self::reads).
    pub fn evaluate(self, b: &mut Builder, values: &[Value]) -> Factor {
        match self {
            Self::One => Factor::ONE,
            Self::MinusOne => Factor::ONE.negated(),
            Self::Value(_) => Factor::of(values[0]),
            Self::Twice(_) => Factor::of(values[0]).times(2.0),
            Self::Over(_) => Factor::of(b.reciprocal(values[0])),
            Self::When(_, true) => Factor::ONE.only_if(values[0]),
            Self::When(_, false) => Factor::ONE.only_if(b.not(values[0])),
            Self::Divisor { .. } => {
                let reciprocal = b.reciprocal(values[1]);
                Factor::of(b.mul(values[0], reciprocal)).negated()
            }
            Self::Abs(_) => {
                let ([zero, one], size) = (
                    [0.0, 1.0].map(|it| b.constant_like(values[0], it)),
                    b.abs(values[0]),
                );
                Factor::finite(b.copy_sign(one, values[0])).only_if(b.gt(size, zero))
            }
            Self::Sqrt { .. } => Factor::of(b.reciprocal(values[0]))
                .times(0.5)
                .only_if(is_not(b, values[0], 0.0)),
            Self::Extreme { .. } => {
                let [half, one] = [0.5, 1.0].map(|number| b.constant_like(values[0], number));
                let (is_tie, is_chosen) = (b.eq(values[0], values[1]), b.eq(values[0], values[2]));
                Factor::finite(b.select(is_tie, half, one)).only_if(is_chosen)
            }
            Self::Math {
                function, position, ..
            } => match function.arity() {
                1 => unary_factor(b, function, values[0], values[2]),
                _ => binary_factor(b, function, position, [values[0], values[1]], values[2]),
            },
            Self::SameSign(..) => {
                let (ty, differing) = (derivative_type(b.type_of(values[0])), b.xor(values[0], values[1]));
                let (one, sign) = (
                    b.constant(crate::Constant::from_f64(ty, 1.0)),
                    b.bitcast(differing, ty),
                );
                Factor::finite(b.copy_sign(one, sign))
            }
            Self::Ratio(..) => {
                let ty = derivative_type(b.type_of(values[0]));
                let (after, before) = (b.bitcast(values[0], ty), b.bitcast(values[1], ty));
                Factor::of(b.div(after, before))
            }
        }
    }
}

fn is_not(b: &mut Builder, value: Value, number: f64) -> Value {
    let number = b.constant_like(value, number);
    b.ne(value, number)
}

/// The slope of `y = function(x)`. Where it is infinite and `y` is not, it counts as zero.
fn unary_factor(b: &mut Builder, function: MathFn, x: Value, y: Value) -> Factor {
    let one = b.constant_like(x, 1.0);
    // As a product, this keeps its digits near 1.
    let one_less_square = |b: &mut Builder| {
        let (below, above) = (b.sub(one, x), b.add(one, x));
        b.mul(below, above)
    };
    let over_root = |b: &mut Builder, square| {
        Factor::of(b.math(MathFn::Rsqrt, &[square])).only_if(is_not(b, square, 0.0))
    };
    let over = |b: &mut Builder, divisor, scale: f64| {
        let divisor = b.binary_with(BinaryOp::Mul, divisor, scale);
        Factor::of(b.reciprocal(divisor))
    };
    match function {
        MathFn::Sin => Factor::of(b.math(MathFn::Cos, &[x])),
        MathFn::Cos => Factor::of(b.math(MathFn::Sin, &[x])).negated(),
        MathFn::Tan => Factor::of(b.fma(y, y, one)),
        MathFn::Asin | MathFn::Acos => {
            let square = one_less_square(b);
            let factor = over_root(b, square);
            if function == MathFn::Acos {
                factor.negated()
            } else {
                factor
            }
        }
        MathFn::Atan => {
            let divisor = b.fma(x, x, one);
            over(b, divisor, 1.0)
        }
        MathFn::Sinh => Factor::of(b.math(MathFn::Cosh, &[x])),
        MathFn::Cosh => Factor::of(b.math(MathFn::Sinh, &[x])),
        MathFn::Tanh => {
            let negative = b.neg(y);
            Factor::of(b.fma(negative, y, one))
        }
        MathFn::Asinh => {
            let square = b.fma(x, x, one);
            over_root(b, square)
        }
        MathFn::Acosh => {
            let negative = one_less_square(b);
            let square = b.neg(negative);
            over_root(b, square)
        }
        MathFn::Atanh => {
            let divisor = one_less_square(b);
            over(b, divisor, 1.0)
        }
        MathFn::Exp => Factor::of(y),
        MathFn::Exp2 => Factor::of(b.binary_with(BinaryOp::Mul, y, LN_2)),
        MathFn::Expm1 => Factor::of(b.math(MathFn::Exp, &[x])),
        MathFn::Log => over(b, x, 1.0),
        MathFn::Log2 => over(b, x, LN_2),
        MathFn::Log10 => over(b, x, LN_10),
        MathFn::Log1p => {
            let divisor = b.add(x, one);
            over(b, divisor, 1.0)
        }
        MathFn::Cbrt => {
            let square = b.mul(y, y);
            over(b, square, 3.0).only_if(is_not(b, x, 0.0))
        }
        MathFn::Rsqrt => {
            let (square, scaled) = (b.mul(y, y), b.binary_with(BinaryOp::Mul, y, -0.5));
            Factor::of(b.mul(square, scaled))
        }
        MathFn::Atan2 | MathFn::Pow | MathFn::Fmod => unreachable!("these have two operands"),
    }
}

fn binary_factor(
    b: &mut Builder,
    function: MathFn,
    position: usize,
    [x, y]: [Value; 2],
    result: Value,
) -> Factor {
    match (function, position) {
        (MathFn::Atan2, _) => {
            // Scaled, so that the squares neither overflow nor vanish.
            let (width, height) = (b.abs(x), b.abs(y));
            let scale = b.max(width, height);
            let (x, y) = (b.div(x, scale), b.div(y, scale));
            let square = b.dot(&[x, y], &[x, y]);
            let (dividend, divisor) = (if position == 0 { y } else { b.neg(x) }, b.mul(square, scale));
            Factor::of(b.div(dividend, divisor)).only_if(is_not(b, scale, 0.0))
        }
        (MathFn::Pow, 0) => {
            let lower = b.binary_with(BinaryOp::Sub, y, 1.0);
            let power = b.math(MathFn::Pow, &[x, lower]);
            let zero = b.constant_like(x, 0.0);
            let (is_apart, is_gentle) = (b.ne(x, zero), b.ge(lower, zero));
            Factor::of(b.mul(y, power)).only_if(b.or(is_apart, is_gentle))
        }
        (MathFn::Pow, _) => {
            let logarithm = b.math(MathFn::Log, &[x]);
            Factor::of(b.mul(result, logarithm)).only_if(is_not(b, x, 0.0))
        }
        (_, 0) => Factor::ONE,
        _ => {
            let removed = b.sub(x, result);
            let quotient = b.div(removed, y);
            Factor::of(b.round_even(quotient)).negated()
        }
    }
}

/// What a derivative is multiplied by. Zero times anything is zero, so that an unused infinity or NaN does no harm.
#[derive(Clone, Copy)]
pub(super) struct Factor {
    value: Option<Value>,
    /// A constant that goes into the derivative first, where the terms of a dot product share it.
    scale: f32,
    is_finite: bool,
    /// Unless this holds, the factor is zero.
    condition: Option<Value>,
}

impl Factor {
    pub const ONE: Self = Self {
        value: None,
        scale: 1.0,
        is_finite: true,
        condition: None,
    };

    pub fn of(value: Value) -> Self {
        Self {
            is_finite: false,
            ..Self::finite(value)
        }
    }

    fn finite(value: Value) -> Self {
        Self {
            value: Some(value),
            ..Self::ONE
        }
    }

    fn negated(self) -> Self {
        self.times(-1.0)
    }

    fn times(self, scale: f32) -> Self {
        Self { scale, ..self }
    }

    pub fn only_if(self, condition: Value) -> Self {
        Self {
            condition: Some(condition),
            ..self
        }
    }

    /// `sum + factor * derivative`, where a missing sum is zero.
    pub fn add_to(self, b: &mut Builder, sum: Option<Value>, derivative: Value) -> Value {
        let zero = b.zero(b.type_of(derivative));
        let scaled = match self.scale {
            1.0 => derivative,
            -1.0 => b.neg(derivative),
            scale => b.binary_with(BinaryOp::Mul, derivative, scale),
        };
        let total = match (self.value, sum) {
            (Some(value), Some(sum)) => b.fma(scaled, value, sum),
            (Some(value), None) => b.mul(scaled, value),
            (None, Some(sum)) => b.add(sum, scaled),
            (None, None) => scaled,
        };
        let constant = self.value.and_then(|value| b.constant_of(value));
        let is_finite = self.is_finite || constant.is_some_and(|it| it.as_f64().is_finite());
        let counts = (!is_finite).then(|| b.ne(derivative, zero));
        let conditions = counts.into_iter().chain(self.condition);
        match conditions.reduce(|first, second| b.and(first, second)) {
            Some(condition) => b.select(condition, total, sum.unwrap_or(zero)),
            None => total,
        }
    }
}

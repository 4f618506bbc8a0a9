//! A scalar with operators, which computes what is known and appends instructions for what is not.

use std::cell::RefCell;
use std::ops;

use super::format::Format;
use crate::{BinaryOp, Builder, CompareOp, Constant, Op, Scalar, UnaryOp, Value, Values, eval};

#[derive(Clone, Copy)]
pub(super) enum Number<'a> {
    Known(Constant),
    Computed(&'a RefCell<Builder>, Value, Scalar),
}

/// A number, or a literal that takes the type of the other operand.
pub(super) trait Operand<'a>: Copy {
    fn typed(self, ty: Scalar) -> Number<'a>;
}

impl<'a> Operand<'a> for Number<'a> {
    #[inline]
    fn typed(self, _: Scalar) -> Self {
        self
    }
}

impl<'a> Operand<'a> for f64 {
    #[inline]
    fn typed(self, ty: Scalar) -> Number<'a> {
        Number::Known(if ty == Scalar::F32 {
            (self as f32).into()
        } else {
            self.into()
        })
    }
}

impl<'a> Operand<'a> for u32 {
    #[inline]
    fn typed(self, ty: Scalar) -> Number<'a> {
        Number::Known(Constant::from_bits(ty, self.into()))
    }
}

macro_rules! operators {
    ($($name:ident $method:ident $op:ident),*) => {$(
        impl<'a, T: Operand<'a>> ops::$name<T> for Number<'a> {
            type Output = Self;

            #[inline]
            fn $method(self, other: T) -> Self {
                self.binary(BinaryOp::$op, other)
            }
        }
    )*};
}

operators!(
    Add add Add, Sub sub Sub, Mul mul Mul, Div div Div,
    BitAnd bitand And, BitOr bitor Or, BitXor bitxor Xor, Shl shl Shl, Shr shr Shr
);

impl ops::Neg for Number<'_> {
    type Output = Self;

    fn neg(self) -> Self {
        self.unary(UnaryOp::Neg)
    }
}

impl ops::Not for Number<'_> {
    type Output = Self;

    fn not(self) -> Self {
        self.unary(UnaryOp::Not)
    }
}

impl<'a> Number<'a> {
    pub fn of_value(builder: &'a RefCell<Builder>, value: Value) -> Self {
        let (constant, ty) = (
            builder.borrow().constant_of(value),
            builder.borrow().type_of(value),
        );
        constant.map_or(Self::Computed(builder, value, ty), Self::Known)
    }

    pub fn value(self, builder: &RefCell<Builder>) -> Value {
        match self {
            Self::Known(constant) => builder.borrow_mut().constant(constant),
            Self::Computed(_, value, _) => value,
        }
    }

    #[inline]
    pub fn ty(self) -> Scalar {
        match self {
            Self::Known(Constant { ty, .. }) | Self::Computed(_, _, ty) => ty,
        }
    }

    pub fn format(self) -> &'static Format {
        Format::of(self.ty())
    }

    /// `literal` in this number's type.
    #[inline]
    pub fn like(self, literal: impl Operand<'a>) -> Self {
        literal.typed(self.ty())
    }

    fn builder(self) -> Option<&'a RefCell<Builder>> {
        match self {
            Self::Known(_) => None,
            Self::Computed(builder, ..) => Some(builder),
        }
    }

    /// Appends an operation, of whose operands one at least is computed.
    #[cold]
    fn append<const N: usize>(operands: [Self; N], ty: Scalar, op: impl FnOnce([Value; N]) -> Op) -> Self {
        let builder = operands
            .into_iter()
            .find_map(Self::builder)
            .expect("an operand is computed");
        let op = op(operands.map(|operand| operand.value(builder)));
        let result = builder.borrow_mut().pure(op, ty);
        Self::of_value(builder, result)
    }

    #[inline]
    fn known(ty: Scalar, bits: u64) -> Self {
        Self::Known(Constant { ty, bits })
    }

    #[inline]
    pub fn unary(self, op: UnaryOp) -> Self {
        match self {
            Self::Known(a) => Self::known(a.ty, eval::unary(op, a.ty, a.bits)),
            _ => Self::append([self], self.ty(), |[a]| Op::Unary(op, a)),
        }
    }

    #[inline]
    pub fn binary(self, op: BinaryOp, other: impl Operand<'a>) -> Self {
        match (self, self.like(other)) {
            (Self::Known(a), Self::Known(b)) => Self::known(a.ty, eval::binary(op, a.ty, a.bits, b.bits)),
            (a, b) => Self::append([a, b], a.ty(), |[a, b]| Op::Binary(op, a, b)),
        }
    }

    #[inline]
    fn compare(self, op: CompareOp, other: impl Operand<'a>) -> Self {
        match (self, self.like(other)) {
            (Self::Known(a), Self::Known(b)) => Self::Known(eval::compare(op, a.ty, a.bits, b.bits).into()),
            (a, b) => Self::append([a, b], Scalar::Bool, |[a, b]| Op::Compare(op, a, b)),
        }
    }

    /// `self * factor + addend`, rounded once.
    #[inline]
    pub fn fma(self, factor: impl Operand<'a>, addend: impl Operand<'a>) -> Self {
        match (self, self.like(factor), self.like(addend)) {
            (Self::Known(a), Self::Known(b), Self::Known(c)) => {
                Self::known(a.ty, eval::fma(a.ty, a.bits, b.bits, c.bits))
            }
            (a, b, c) => Self::append([a, b, c], a.ty(), |[a, b, c]| Op::Fma(a, b, c)),
        }
    }

    /// This number, unless `condition` holds: then `other`.
    #[inline]
    pub fn unless(self, condition: Self, other: impl Operand<'a>) -> Self {
        let other = self.like(other);
        match condition {
            Self::Known(Constant { bits: 0, .. }) => self,
            Self::Known(_) => other,
            _ => Self::append([condition, other, self], self.ty(), |[c, a, b]| {
                Op::Select(c, a, b)
            }),
        }
    }

    #[inline]
    pub fn convert(self, ty: Scalar) -> Self {
        match self {
            Self::Known(a) => Self::Known(a.convert(ty)),
            _ => Self::append([self], ty, |[a]| Op::Convert(a)),
        }
    }

    #[inline]
    pub fn bitcast(self, ty: Scalar) -> Self {
        match self {
            Self::Known(a) => Self::known(ty, a.bits),
            _ => Self::append([self], ty, |[a]| Op::Bitcast(a)),
        }
    }

    /// The bits, as an unsigned integer.
    pub fn bits(self) -> Self {
        self.bitcast(self.ty().unsigned())
    }

    pub fn abs(self) -> Self {
        self.unary(UnaryOp::Abs)
    }

    pub fn sqrt(self) -> Self {
        self.unary(UnaryOp::Sqrt)
    }

    pub fn trunc(self) -> Self {
        self.unary(UnaryOp::Trunc)
    }

    pub fn eq(self, other: impl Operand<'a>) -> Self {
        self.compare(CompareOp::Eq, other)
    }

    pub fn ne(self, other: impl Operand<'a>) -> Self {
        self.compare(CompareOp::Ne, other)
    }

    pub fn lt(self, other: impl Operand<'a>) -> Self {
        self.compare(CompareOp::Lt, other)
    }

    pub fn gt(self, other: impl Operand<'a>) -> Self {
        self.like(other).lt(self)
    }

    pub fn ge(self, other: impl Operand<'a>) -> Self {
        self.like(other).compare(CompareOp::Le, self)
    }

    /// Whether the sign bit of a float is set.
    pub fn is_sign_negative(self) -> Self {
        self.bitcast(self.ty().signed()).lt(0)
    }

    /// This float, negated if the sign bit of `other` is set.
    pub fn times_sign_of(self, other: Self) -> Self {
        let sign = other.bits() & self.like(-0.0).bits();
        (self.bits() ^ sign).bitcast(self.ty())
    }

    /// A polynomial in this number, whose coefficients start at the lowest power.
    pub fn polynomial(self, coefficients: &[f64]) -> Self {
        let (&highest, rest) = coefficients.split_last().expect("a polynomial has a coefficient");
        rest.iter()
            .rfold(self.like(highest), |sum, &coefficient| sum.fma(self, coefficient))
    }

    /// `x + x^3 p(x^2)`.
    pub fn odd_polynomial(self, coefficients: &[f64]) -> Self {
        let square = self * self;
        // Adding zero makes a zero product positive, so that -0 gives -0.
        self.fma(square.fma(square.polynomial(coefficients), 0.0), self)
    }
}

/// `usual`, unless `condition` holds: then what `rare` gives, which is computed only then.
pub(super) fn rarely<'a, const N: usize>(
    condition: Number<'a>,
    usual: [Number<'a>; N],
    rare: impl FnOnce() -> [Number<'a>; N],
) -> [Number<'a>; N] {
    match condition {
        Number::Known(Constant { bits: 0, .. }) => usual,
        Number::Known(_) => rare(),
        Number::Computed(builder, condition, _) => {
            builder.borrow_mut().begin_if(condition);
            let [rare, usual] = [rare(), usual].map(|numbers| values(builder, numbers));
            builder.borrow_mut().begin_else(&rare);
            let results = builder.borrow_mut().end_if(&usual);
            numbers(builder, &results)
        }
    }
}

/// Applies `step` to `state` for as long as `goes_on` holds of it. A computed number that either of them uses
/// must be matched by one in `state`.
pub(super) fn repeat<'a, const N: usize>(
    mut state: [Number<'a>; N],
    goes_on: impl Fn([Number<'a>; N]) -> Number<'a>,
    step: impl Fn([Number<'a>; N]) -> [Number<'a>; N],
) -> [Number<'a>; N] {
    let Some(builder) = state.into_iter().find_map(Number::builder) else {
        while matches!(goes_on(state), Number::Known(Constant { bits: 1, .. })) {
            state = step(state);
        }
        return state;
    };
    let initial = values(builder, state);
    let (label, parameters) = builder.borrow_mut().begin_loop(&initial);
    let state = numbers(builder, &parameters);
    let condition = goes_on(state).value(builder);
    builder.borrow_mut().break_unless(condition, label, &parameters);
    let next = values(builder, step(state));
    let results = builder.borrow_mut().end_loop(&next);
    numbers(builder, &results)
}

fn values<const N: usize>(builder: &RefCell<Builder>, numbers: [Number<'_>; N]) -> Values {
    numbers.iter().map(|number| number.value(builder)).collect()
}

fn numbers<'a, const N: usize>(builder: &'a RefCell<Builder>, values: &[Value]) -> [Number<'a>; N] {
    std::array::from_fn(|index| Number::of_value(builder, values[index]))
}

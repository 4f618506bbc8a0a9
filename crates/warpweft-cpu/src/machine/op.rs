//! The operations of the machine. Most are one instruction of a vector processor.

use super::{Class, Label};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    Copy(Class),
    Scalar(ScalarOp, Width),
    Vector(VectorOp),
    /// The first two operands of an access are a base and an optional index.
    Load(Load, Reach),
    Store(Store, Reach),
    /// Gives the old value. The operands after the address are the value, and the expected value.
    Atomic(Atomic, Width, Reach),
    Fence,
    /// Ends the call at once if the launch has been interrupted.
    Poll,

    Label(Label),
    Jump(Label),
    /// Jumps if the condition holds between two scalars.
    Branch(Condition, Width, Label),
    /// Gives a loop's parameter its value, at the same time as the others before a `Loop` or a `Repeat`.
    Carry,
    Loop(Label),
    /// Ends a loop's body, and jumps to its start.
    Repeat(Label),
    /// Passes a barrier.
    Arrive,
    /// Waits until every other gang has passed as many barriers, or has ended.
    Wait,
    /// Calls the first operand with the second, the scratch planes and the third.
    Call,
}

impl Op {
    /// Whether this must run even if nothing uses its result.
    pub fn has_effect(self) -> bool {
        !matches!(
            self,
            Self::Copy(_) | Self::Scalar(..) | Self::Vector(_) | Self::Load(..) | Self::Carry
        )
    }

    /// Whether no register keeps its value across this.
    pub fn clobbers_registers(self) -> bool {
        matches!(self, Self::Wait | Self::Call)
    }

    pub fn result_class(self) -> Class {
        match self {
            Self::Copy(class) => class,
            Self::Vector(VectorOp::FirstWord | VectorOp::SignBits) | Self::Load(Load::Scalar(_), _) => {
                Class::Scalar
            }
            Self::Vector(_) | Self::Load(..) => Class::Vector,
            _ => Class::Scalar,
        }
    }

    /// Whether the first two operands may change places.
    pub fn is_commutative(self) -> bool {
        use {ScalarOp as S, VectorOp as V};
        match self {
            Self::Scalar(op, _) => matches!(op, S::Add | S::Mul | S::And | S::Or | S::Xor | S::Pick(_)),
            Self::Vector(V::Float(op, _)) => matches!(op, FloatOp::Add | FloatOp::Mul),
            Self::Vector(op) => {
                matches!(
                    op,
                    V::Add | V::Mul | V::MulShort | V::MulEven { .. } | V::And | V::Or | V::Xor | V::Equal
                ) || matches!(op, V::Min { .. } | V::Max { .. })
            }
            _ => false,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Width {
    W32,
    W64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Condition {
    Equal,
    NotEqual,
    Less { signed: bool },
    LessOrEqual { signed: bool },
    Greater { signed: bool },
    GreaterOrEqual { signed: bool },
}

impl Condition {
    /// Whether it holds between two numbers. Those of 32 bits must be extended by their sign.
    pub fn holds(self, a: i64, b: i64) -> bool {
        let order = |signed| {
            if signed {
                a.cmp(&b)
            } else {
                a.cast_unsigned().cmp(&b.cast_unsigned())
            }
        };
        match self {
            Self::Equal => a == b,
            Self::NotEqual => a != b,
            Self::Less { signed } => order(signed).is_lt(),
            Self::LessOrEqual { signed } => order(signed).is_le(),
            Self::Greater { signed } => order(signed).is_gt(),
            Self::GreaterOrEqual { signed } => order(signed).is_ge(),
        }
    }

    pub fn negated(self) -> Self {
        match self {
            Self::Equal => Self::NotEqual,
            Self::NotEqual => Self::Equal,
            Self::Less { signed } => Self::GreaterOrEqual { signed },
            Self::LessOrEqual { signed } => Self::Greater { signed },
            Self::Greater { signed } => Self::LessOrEqual { signed },
            Self::GreaterOrEqual { signed } => Self::Less { signed },
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ScalarOp {
    Add,
    Sub,
    Mul,
    And,
    Or,
    Xor,
    /// The count of a scalar shift is taken modulo the width.
    Shl,
    Shr {
        signed: bool,
    },
    /// The first operand if the condition, an order, holds between the two. Otherwise the second.
    Pick(Condition),
    /// 32 bits that are all set if the condition holds, and otherwise zero.
    Compare(Condition),
    /// The second operand if the low 32 bits of the first are not zero. Otherwise the third.
    Select,
    /// From 32 bits to 64.
    Extend {
        signed: bool,
    },
    TrailingZeros,
    /// Clears the lowest bit that is set.
    ClearLowest,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Precision {
    Single,
    Double,
}

/// Operations on the words of vectors. A *mask* has all of a word's bits set, or none. A *half* is four
/// words.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum VectorOp {
    Add,
    Sub,
    Mul,
    /// Of words below 2¹⁵.
    MulShort,
    /// The 64-bit products of the even words.
    MulEven {
        signed: bool,
    },
    Min {
        signed: bool,
    },
    Max {
        signed: bool,
    },
    Abs,
    And,
    /// `!a & b`.
    AndNot,
    Or,
    Xor,
    /// By the words of the second operand. A count of 32 or more shifts every bit out.
    Shl,
    Shr {
        signed: bool,
    },
    ShlBy(u8),
    ShrBy {
        signed: bool,
        count: u8,
    },
    Equal,
    /// Of signed words.
    Greater,
    /// The second operand where the third, a mask, is set, and the first elsewhere.
    Blend,
    /// The second operand in the words whose bits are set, and the first elsewhere.
    Merge(u8),

    Float(FloatOp, Precision),
    /// `a * b + c`, rounded once.
    Fma {
        precision: Precision,
        negates_product: bool,
        negates_addend: bool,
    },
    /// From signed words: those of the low half if the precision is double.
    ToFloat(Precision),
    /// Truncates to signed words, and gives the least one for a float that is out of range.
    ToInteger(Precision),
    /// Of the low half.
    SingleToDouble,
    DoubleToSingle,
    /// Of eight `f16` in the low half.
    HalfToSingle,
    SingleToHalf,
    /// Zero-extends the first eight elements of this many bytes to words.
    Widen(u8),
    /// Within each half, narrows the elements of two vectors, which must fit, to this many bytes.
    Narrow(u8),

    /// Repeats the low 32 bits of a scalar.
    Splat,
    /// The first word, as a scalar.
    FirstWord,
    /// The top bit of each word, as a scalar.
    SignBits,
    /// Within each half, interleaves the low or the high elements of two vectors.
    Interleave {
        high: bool,
        element: Width,
    },
    /// Within each half, two words of the first vector and two of the second, each named by two bits.
    Shuffle(u8),
    /// Four pairs of words, each named by two bits.
    PermutePairs(u8),
    /// The words of the second operand that the first's name.
    Permute,
    /// Within each half, the bytes of the first operand that the second's name, or zero for a negative name.
    PermuteBytes,
    /// Moves the high half down.
    HighHalf,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FloatOp {
    Add,
    Sub,
    Mul,
    Div,
    /// `a < b ? a : b`, so the second operand wins a tie and whenever there is a NaN.
    Min,
    /// `a > b ? a : b`.
    Max,
    Sqrt,
    Round(Rounding),
    Compare(Relation),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Rounding {
    Nearest,
    Down,
    Up,
    TowardZero,
}

/// Only `NotEqual` and `Unordered` hold for a NaN.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Relation {
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    Unordered,
}

/// How far an access lies from its base: `index * scale + displacement`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Reach {
    pub scale: u8,
    pub displacement: i32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Load {
    /// This many bytes, zero-extended to 64 bits.
    Scalar(u8),
    Vector,
    /// One element, repeated.
    Splat(Width),
    LowHalf,
    /// Replaces the high half of the operand.
    HighHalf,
    /// One word for each word of the index, which is a vector of signed offsets.
    Gather,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Store {
    /// This many low bytes.
    Scalar(u8),
    Vector,
    /// The words for which the last operand, a mask, is set. The others are not touched.
    Masked,
    LowHalf,
    HighHalf,
    /// The first two words.
    Pair,
    /// One of the first four words.
    Word(u8),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Atomic {
    Add,
    Exchange,
    CompareExchange,
}

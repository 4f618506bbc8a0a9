//! The operations of the machine. Most are one instruction of a vector processor.

use super::{Class, Label};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    Copy(Class),
    Scalar(ScalarOp, Width),
    Vector(VectorOp),
    Mask(MaskOp),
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
            Self::Copy(_) | Self::Scalar(..) | Self::Vector(_) | Self::Mask(_) | Self::Load(..) | Self::Carry
        )
    }

    /// Whether no register keeps its value across this.
    pub fn clobbers_registers(self) -> bool {
        matches!(self, Self::Wait | Self::Call)
    }

    /// Where masks have registers of their own, a comparison's result is in one of those instead.
    pub(super) fn result_class(self) -> Class {
        match self {
            Self::Copy(class) => class,
            Self::Vector(VectorOp::FirstWord | VectorOp::SignBits | VectorOp::Sum)
            | Self::Load(Load::Scalar(_), _) => Class::Scalar,
            Self::Vector(_) | Self::Load(..) | Self::Mask(MaskOp::ToVector) => Class::Vector,
            Self::Mask(MaskOp::ToBits) => Class::Scalar,
            Self::Mask(_) => Class::Mask,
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
                    V::Add | V::Mul | V::MulShort | V::MulEven { .. } | V::And | V::Or | V::Xor
                ) || matches!(op, V::Min { .. } | V::Max { .. } | V::EQUAL)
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

    /// The same, with the operands in the other order.
    pub fn reversed(self) -> Self {
        match self {
            Self::Equal | Self::NotEqual => self,
            Self::Less { signed } => Self::Greater { signed },
            Self::LessOrEqual { signed } => Self::GreaterOrEqual { signed },
            Self::Greater { signed } => Self::Less { signed },
            Self::GreaterOrEqual { signed } => Self::LessOrEqual { signed },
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

/// Operations on the words of vectors. A *mask* has all of a word's bits set, or none. A *quad* is four words.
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
    /// The high words of the 64-bit products.
    MulHigh {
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
    /// The bitwise function of three operands that has this truth table.
    Logic(u8),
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
    /// To the left.
    RotateBy(u8),
    CountOnes,
    LeadingZeros,
    ReverseBits,
    /// Every processor has [`EQUAL`](Self::EQUAL) and [`GREATER`](Self::GREATER).
    Compare(Condition),
    /// The second operand where the third, a mask, is set, and the first elsewhere.
    Blend,
    /// The first operand where the second, which is in a mask register, is set, and zero elsewhere.
    Keep,

    Float(FloatOp, Precision),
    /// `a * b + c`, rounded once.
    Fma {
        precision: Precision,
        negates_product: bool,
        negates_addend: bool,
    },
    /// From signed words to `f32`.
    ToFloat,
    UnsignedToFloat,
    /// Truncates `f32` to signed words, and gives the least one for a float that is out of range.
    ToInteger,
    /// Truncates `f32` to words. A float that is out of range gives the nearest one, and NaN gives zero.
    Saturate {
        signed: bool,
    },
    /// Within each quad, the two low or high words as `f64`. They are signed integers, or else `f32`.
    ToDouble {
        from_integers: bool,
        high: bool,
    },
    /// Within each quad, the two `f64` of one vector and then those of another: rounded to `f32`, or else truncated
    /// to signed words. Then 2³¹ gives the least one, and any other float that is out of range may give any.
    FromDoubles {
        to_integers: bool,
    },
    /// Each word is below 2¹⁶, and holds an `f16`.
    HalfToSingle,
    SingleToHalf,

    /// Repeats the low 32 bits of a scalar.
    Splat,
    /// The first word, as a scalar.
    FirstWord,
    /// The top bit of each word, as a scalar.
    SignBits,
    /// The sum of the words, as a scalar.
    Sum,
    /// Within each quad, interleaves the low or the high elements of two vectors.
    Interleave {
        high: bool,
        element: Width,
    },
    /// Within each quad, two words of the first vector and two of the second, each named by two bits.
    Shuffle(u8),
    /// The words of the second operand that the first's name. Only for vectors of several quads.
    Permute,
    /// The words of the second and third operands, end to end, that the first's name.
    PermuteTwo,
    /// Within each quad, the bytes of the first operand that the second's name: 0 to 15, or negative for zero.
    PermuteBytes,
    /// Moves this quad, which is not the first, to the start.
    Quad(u8),
}

impl VectorOp {
    pub const EQUAL: Self = Self::Compare(Condition::Equal);
    /// Of signed words.
    pub const GREATER: Self = Self::Compare(Condition::Greater { signed: true });
    /// Within each quad, the even or the odd words of two vectors.
    pub const EVEN: Self = Self::Shuffle(0b10_00_10_00);
    pub const ODD: Self = Self::Shuffle(0b11_01_11_01);
}

/// Operations on mask registers. Those that [`VectorOp`] has too mean the same.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum MaskOp {
    And,
    AndNot,
    Or,
    Xor,
    Not,
    Blend,
    FromVector,
    ToVector,
    /// The low bits of a scalar.
    FromBits,
    ToBits,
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
    /// The lesser, where -0 is less than 0. A quiet NaN loses to a number, and a signalling one wins but is made quiet.
    MinNumber,
    MaxNumber,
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
    /// An element of this many bytes, one or two, for each word, zero-extended.
    Widened(u8),
    /// The first quad starts a new vector. Any other replaces that quad of the operand.
    Quad(u8),
    /// Replaces this word of the operand.
    Word(u8),
    /// A word for each word of the index, which is a vector of signed offsets. Where the operand, a mask, is clear,
    /// nothing is read and the word is zero.
    Gather,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Store {
    /// This many low bytes.
    Scalar(u8),
    Vector,
    /// The words for which the last operand, a mask, is set. The others are not touched.
    Masked,
    /// The same, at a vector of signed offsets, from the first word to the last.
    Scatter,
    /// Each word as an element of this many bytes, one or two, in which it must fit.
    Narrowed(u8),
    Quad(u8),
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

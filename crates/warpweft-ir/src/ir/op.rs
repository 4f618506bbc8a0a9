//! The operations, and what each one does.

use super::{Access, Block, Label, MatrixOp, Note, Query, Target, TextureOp, Value, Values};

/// What an instruction does. Operands have one type, and so has the result, unless stated.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// A `u32` that describes the thread or the launch.
    Input(Input),
    /// A property of a resource that is fixed for the launch.
    Query(Target, Query),
    /// The scalar at this byte offset of the argument block. Only [`hoist`](crate::passes) makes these.
    Argument(u32),

    Unary(UnaryOp, Value),
    Binary(BinaryOp, Value, Value),
    /// Gives a `bool`.
    Compare(CompareOp, Value, Value),
    /// `a * b + c` on floats, rounded once.
    Fma(Value, Value, Value),
    /// `condition ? a : b`.
    Select(Value, Value, Value),
    /// A transcendental function of one or two floats.
    Math(MathFn, Values),
    /// Rust's `as`, to the result's type: integers wrap, floats truncate and saturate, NaN gives 0. To `bool`
    /// it is `!= 0`. A conversion to a 16-bit float goes through `f32`.
    Convert(Value),
    /// The same bits as the result's type, which has the same size. Not for `bool`.
    Bitcast(Value),
    /// An `f32` rounded to `f16`, as the low bits of a `u32` whose high bits are zero.
    PackHalf(Value),
    /// The `f16` in the low bits of a `u32`, as an `f32`. The high bits are ignored.
    UnpackHalf(Value),

    /// Reads one consecutive scalar for each of its one to four results.
    Load(Access),
    /// Writes one to four consecutive scalars.
    Store(Access, Values),
    /// Updates one scalar indivisibly and gives its old value, or zero out of range. It orders no other
    /// access. The operands are the value, then for a compare-exchange the expected value.
    Atomic(AtomicOp, Access, Values),
    Texture(Box<TextureOp>),

    /// Waits for the group's other threads, and orders all their accesses around it.
    Barrier,
    /// The same, among the active threads of the subgroup.
    SubgroupBarrier,
    /// Makes this thread's earlier accesses visible to the whole device before its later ones.
    Fence,
    /// An exchange among the threads of the subgroup that are active: those on the same path through the
    /// enclosing regions, in the same iteration of each loop.
    Subgroup(SubgroupOp, Values),
    Matrix(MatrixOp, Values),
    /// PTX's `ldmatrix`: reads one, two or four matrices of 16-bit numbers from shared memory, each as a `u32`. Every
    /// eight lanes give the addresses of one's rows. Only `cuda` makes these.
    LoadMatrices {
        rows: Access,
        transposes: bool,
    },

    /// Fails the thread unless `condition` holds, as [`check`](crate::check) says. `check` is an index into
    /// [`Kernel::checks`](super::Kernel::checks), and `details` are `u64`s for its message.
    Check {
        condition: Value,
        check: u32,
        details: Values,
    },
    /// Changes nothing, and is for `checked`. Only front ends make these.
    Note(Box<Note>),

    /// Runs one of two blocks. The results are what that block yields.
    If {
        condition: Value,
        then: Block,
        otherwise: Block,
    },
    /// Runs `body` until it is left by a break or a return. `parameters` hold `initial`, then what the body
    /// last yielded. The results come from a break to `label`.
    Loop {
        label: Label,
        parameters: Values,
        initial: Values,
        body: Block,
    },
    /// Runs `body` once. The results are what it yields, or come from a break to `label`.
    Scope {
        label: Label,
        body: Block,
    },
}

impl Op {
    /// Whether this holds blocks.
    pub fn is_region(&self) -> bool {
        matches!(self, Self::If { .. } | Self::Loop { .. } | Self::Scope { .. })
    }

    /// The label of a loop or a scope.
    pub fn label(&self) -> Option<Label> {
        match self {
            Self::Loop { label, .. } | Self::Scope { label, .. } => Some(*label),
            _ => None,
        }
    }
}

/// One of the grid's three axes. `axis as usize` indexes a triple.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Axis {
    X,
    Y,
    Z,
}

impl Axis {
    pub const ALL: [Self; 3] = [Self::X, Self::Y, Self::Z];
}

/// What a thread knows about itself and the launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Input {
    /// `GroupId * GroupSize + LocalId`.
    GlobalId(Axis),
    LocalId(Axis),
    GroupId(Axis),
    /// The local id, flattened with x fastest over the whole group size, in a partial group too.
    LocalIndex,
    /// [`Kernel::group_size`](super::Kernel::group_size), for languages that choose it at the launch.
    GroupSize(Axis),
    /// The threads of the whole grid, even if only a part of it is launched.
    ThreadCount(Axis),
    /// `ThreadCount / GroupSize`, rounded up.
    GroupCount(Axis),
    /// The first global id launched. For passes only.
    RangeStart(Axis),
    /// One past the last global id launched. For passes only.
    RangeEnd(Axis),
    SubgroupSize,
    /// The thread's place in its subgroup.
    SubgroupLane,
    /// The subgroup's place in its group.
    SubgroupId,
}

impl Input {
    /// Whether it tells the threads of a launch apart.
    pub fn is_id(self) -> bool {
        use Input::{GlobalId, GroupId, LocalId, LocalIndex, SubgroupId, SubgroupLane};
        matches!(
            self,
            GlobalId(_) | LocalId(_) | GroupId(_) | LocalIndex | SubgroupLane | SubgroupId
        )
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum UnaryOp {
    Neg,
    /// The complement of an integer or a `bool`.
    Not,
    /// Of a float or a signed integer. The least integer stays itself.
    Abs,
    Sqrt,
    Floor,
    Ceil,
    Trunc,
    /// To the nearest integer, ties to even.
    RoundEven,
    CountOnes,
    /// Zero gives the type's width.
    LeadingZeros,
    /// Zero gives the type's width.
    TrailingZeros,
    ReverseBits,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BinaryOp {
    Add,
    Sub,
    Mul,
    /// The high half of the full product of two 32-bit integers.
    MulHigh,
    /// Integers round towards zero. Dividing one by zero sets every bit; `MIN / -1` is `MIN`.
    Div,
    /// Of integers, with the dividend's sign. A zero divisor sets every bit; `MIN % -1` is 0.
    Rem,
    /// Of integers or `bool`s, as are `Or` and `Xor`.
    And,
    Or,
    Xor,
    /// The count is taken modulo the type's width.
    Shl,
    /// Arithmetic on signed types. The count is taken modulo the type's width.
    Shr,
    /// A NaN loses to a number, and -0 is less than +0.
    Min,
    /// A NaN loses to a number, and -0 is less than +0.
    Max,
}

impl BinaryOp {
    pub fn is_commutative(self) -> bool {
        !matches!(self, Self::Sub | Self::Div | Self::Rem | Self::Shl | Self::Shr)
    }
}

/// Only `Ne` holds when an operand is NaN. `bool`s are compared with logic instead.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum CompareOp {
    Eq,
    Ne,
    Lt,
    Le,
}

/// Functions with C's edge cases, defined to the bit by [`library::math`](crate::library::math).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum MathFn {
    Sin,
    Cos,
    Tan,
    Asin,
    Acos,
    Atan,
    /// Of `y` and `x`.
    Atan2,
    Sinh,
    Cosh,
    Tanh,
    Asinh,
    Acosh,
    Atanh,
    Exp,
    Exp2,
    Expm1,
    Log,
    Log2,
    Log10,
    Log1p,
    Pow,
    Cbrt,
    /// `1 / sqrt(x)`, rounded twice.
    Rsqrt,
    /// The exact remainder, with the dividend's sign.
    Fmod,
}

impl MathFn {
    /// The number of operands.
    pub fn arity(self) -> usize {
        if matches!(self, Self::Atan2 | Self::Pow | Self::Fmod) {
            2
        } else {
            1
        }
    }
}

/// All of these apply to 32- and 64-bit integers; `Add` and `Exchange` to `f32` too, and `Add` to `f64`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum AtomicOp {
    Add,
    And,
    Or,
    Xor,
    Min,
    Max,
    Exchange,
    CompareExchange,
}

impl AtomicOp {
    /// How it combines the old value with its operand, unless it exchanges them.
    #[inline]
    pub fn operator(self) -> Option<BinaryOp> {
        Some(match self {
            Self::Add => BinaryOp::Add,
            Self::And => BinaryOp::And,
            Self::Or => BinaryOp::Or,
            Self::Xor => BinaryOp::Xor,
            Self::Min => BinaryOp::Min,
            Self::Max => BinaryOp::Max,
            Self::Exchange | Self::CompareExchange => return None,
        })
    }
}

/// [`eval::subgroup_combine`](crate::eval::subgroup_combine) fixes the order of reductions and scans, whose
/// operator is `Add`, `Mul`, `Min`, `Max`, `And`, `Or` or `Xor` on numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum SubgroupOp {
    /// A `u64` with the bit of each active lane whose `bool` operand holds.
    Ballot,
    /// The first operand, a number, as held by the lane that the second, a `u32`, names. A lane that is
    /// inactive or out of range gives zero.
    Shuffle,
    Reduce(BinaryOp),
    InclusiveScan(BinaryOp),
    ExclusiveScan(BinaryOp),
}

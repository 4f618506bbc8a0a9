//! What the stages before instruction selection know about a processor.

use super::Class;

/// The most 32-bit words in a vector.
pub const MAX_WORDS: usize = 16;

/// The words of a *quad*: the 16 bytes that most rearrangements of a vector stay within.
pub const QUAD: usize = 4;

#[derive(Clone, Copy, Debug)]
pub struct Description {
    /// The 32-bit words in a vector: one quad, two or four.
    pub words: usize,
    /// For each [`Class`], the registers that may be given out, as bits. Without any for masks, a mask is a vector.
    pub registers: [u32; Class::COUNT],
    pub features: &'static [Feature],
}

/// Operations that not every processor has. Code for one that lacks them does the same in another way.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Feature {
    /// [`Load::Gather`](super::Load::Gather).
    Gather,
    /// A gather is quicker than loading its lanes one by one.
    QuickGather,
    /// [`Store::Scatter`](super::Store::Scatter).
    Scatter,
    /// [`Store::Masked`](super::Store::Masked).
    MaskedStore,
    /// [`VectorOp::MulShort`](super::VectorOp::MulShort).
    MulShort,
    /// [`VectorOp::Compare`](super::VectorOp::Compare) for every condition.
    AnyComparison,
    /// [`VectorOp::Logic`](super::VectorOp::Logic).
    Logic,
    /// [`VectorOp::RotateBy`](super::VectorOp::RotateBy).
    Rotate,
    /// [`VectorOp::PermuteTwo`](super::VectorOp::PermuteTwo).
    PermuteTwo,
    /// [`VectorOp::MulHigh`](super::VectorOp::MulHigh), in place of `MulEven`.
    MulHigh,
    /// [`VectorOp::CountOnes`](super::VectorOp::CountOnes), `LeadingZeros` and `ReverseBits`.
    BitOperations,
    /// [`VectorOp::UnsignedToFloat`](super::VectorOp::UnsignedToFloat), and `Saturate` in place of `ToInteger`.
    FullConversions,
    /// [`FloatOp::MinNumber`](super::FloatOp::MinNumber) and `MaxNumber`.
    NumberExtremes,
    /// [`VectorOp::Sum`](super::VectorOp::Sum), which is quicker than `SignBits`.
    Sum,
}

impl Description {
    pub fn has(&self, feature: Feature) -> bool {
        self.features.contains(&feature)
    }

    pub fn mask_class(&self) -> Class {
        match self.registers[Class::Mask as usize] {
            0 => Class::Vector,
            _ => Class::Mask,
        }
    }

    pub fn vector_size(&self) -> usize {
        4 * self.words
    }
}

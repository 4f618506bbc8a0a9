//! Machine code over virtual registers: what the lane stage makes, and what a target encodes.
//!
//! Code is a list with labels. Jumps go forwards, except for the one that closes each loop. A scalar register
//! has 64 bits, of which 32-bit operations read the low half. 32-bit arithmetic clears the high one.
//! A vector has as many 32-bit words as the [`Description`] says.

mod builder;
mod coalesce;
mod description;
mod fold;
mod fuse;
mod masks;
mod op;
mod order;
mod print;
mod prune;

pub use builder::{Builder, Pointer};
pub use description::{Description, Feature, MAX_WORDS, QUAD};
pub use fuse::TRUTH_TABLES;
pub use op::{
    Atomic, Condition, FloatOp, Load, MaskOp, Op, Precision, Reach, Relation, Rounding, ScalarOp, Store,
    VectorOp, Width,
};

/// A virtual register.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Reg(u32);

impl Reg {
    /// No operand, or no result.
    pub const NONE: Self = Self(0);
    /// Points to what all the gangs of a call share.
    pub const CONTEXT: Self = Self(1);
    /// Points to what the running gang has to itself.
    pub const FRAME: Self = Self(2);

    pub fn index(self) -> usize {
        self.0 as usize
    }

    pub fn all(count: usize) -> impl Iterator<Item = Self> {
        (0..count as u32).map(Self)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Label(pub u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Class {
    Scalar,
    Vector,
    /// A bit for each word of a vector. Only some processors have such registers.
    Mask,
}

impl Class {
    pub const COUNT: usize = 3;
    pub const ALL: [Self; Self::COUNT] = [Self::Scalar, Self::Vector, Self::Mask];
}

/// Where a value is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Location {
    Nowhere,
    /// A physical register, by the target's number for it.
    Register(Class, u8),
    /// The spill slot of a virtual register, which allocation turns into a place in the frame.
    Slot(Reg),
    /// A scalar, or the bits of a mask.
    Immediate(i64),
    /// The vector that starts at this word of [`Code::constants`].
    Constant(u32),
    /// In the context, at this offset.
    Context(i32),
    /// In the frame, at this offset.
    Frame(i32),
    /// The address of the context.
    ContextPointer,
    /// The address of the frame.
    FramePointer,
}

#[derive(Clone, Copy, Debug)]
pub struct RegInfo {
    pub class: Class,
    /// Where the value is when it is in no register. Only a value that lives in a slot is ever written.
    pub home: Location,
    /// Whether its one definition may be repeated wherever the value is in scope.
    pub is_pure: bool,
}

impl RegInfo {
    pub fn is_computed(&self) -> bool {
        matches!(self.home, Location::Slot(_))
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Instruction {
    pub op: Op,
    pub result: Reg,
    pub operands: [Reg; 4],
    /// Whether this seldom runs. Control never falls through between cold code and the rest.
    pub is_cold: bool,
}

impl Instruction {
    pub fn inputs(&self) -> impl Iterator<Item = Reg> + use<> {
        self.operands.into_iter().filter(|&reg| reg != Reg::NONE)
    }
}

pub struct Code {
    pub description: Description,
    pub instructions: Vec<Instruction>,
    pub registers: Vec<RegInfo>,
    pub constants: Vec<u32>,
    pub label_count: usize,
}

impl Code {
    /// The words of a [`Location::Constant`].
    pub fn constant(&self, first: u32) -> &[u32] {
        &self.constants[first as usize..][..self.description.words]
    }
}

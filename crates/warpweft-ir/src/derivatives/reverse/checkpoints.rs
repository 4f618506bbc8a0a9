//! The states of a loop that a thread keeps: a few dozen, whatever the number of iterations.
//!
//! An iteration's number is read as digits. The lowest counts within a *block*, and the others are in base 4. A state
//! goes to the slot of its lowest digit that is not zero. So whichever iteration is reached, the slots hold the states
//! of its block up to it, and ever sparser ones before that. To go back past the start of a block, the loop runs again
//! from the nearest of those. Each digit that the count needs costs three quarters of a run.

use crate::{Access, Address, BinaryOp, Builder, ResourceId, Scalar, UnaryOp, Value, Values};

/// A loop that is known to be no longer than this may keep every state.
pub(super) const MAX_KEPT_TRIPS: usize = 128;

/// The most bytes that the states of a block should take.
const BLOCK_BYTES: u32 = 1024;

pub(super) struct Checkpoints {
    /// One for each value of the state.
    arrays: Vec<(ResourceId, Scalar)>,
    /// The bits of the lowest digit, unless every state is kept.
    block_bits: Option<u32>,
}

fn stored(ty: Scalar) -> Scalar {
    if ty == Scalar::Bool { Scalar::U32 } else { ty }
}

impl Checkpoints {
    /// For a state of these types, in a loop of at `most` so many iterations.
    pub fn declare(b: &mut Builder, types: &[Scalar], most: Option<u32>) -> Self {
        let bytes: u32 = types.iter().map(|&ty| stored(ty).size()).sum();
        let bits = (BLOCK_BYTES / bytes.max(1)).clamp(4, 32).ilog2();
        let with_digits = (1 << bits) + 3 * (32 - bits).div_ceil(2);
        let (block_bits, slots) = match most {
            _ if types.is_empty() => (None, 0),
            Some(most) if most <= with_digits.max(2 * BLOCK_BYTES / bytes) => (None, most),
            _ => (Some(bits), with_digits),
        };
        let array = |&ty: &Scalar| (b.private("checkpoints", slots * stored(ty).size()), ty);
        Self {
            arrays: types.iter().map(array).collect(),
            block_bits,
        }
    }

    pub fn keeps_all(&self) -> bool {
        self.block_bits.is_none()
    }

    /// Keeps the state at the start of iteration `number`.
    pub fn store(&self, b: &mut Builder, number: Value, state: &[Value]) {
        for (access, &value) in self.accesses(b, number).into_iter().zip(state) {
            let value = b.convert(value, access.element);
            b.emit(crate::Op::Store(access, Values::from_elem(value, 1)), &[]);
        }
    }

    pub fn load(&self, b: &mut Builder, number: Value) -> Values {
        let accesses = self.accesses(b, number).into_iter().zip(&self.arrays);
        let load = |(access, &(_, ty)): (Access, &(ResourceId, Scalar))| {
            let value = b.load_through(access, 1)[0];
            b.convert(value, ty)
        };
        accesses.map(load).collect()
    }

    /// The first iteration of the block that holds `number`.
    pub fn block_start(&self, b: &mut Builder, number: Value) -> Value {
        b.binary_with(BinaryOp::And, number, u32::MAX << self.block_bits.unwrap_or(0))
    }

    /// The latest iteration before `start`, the first of a block, whose state is still kept.
    pub fn before(&self, b: &mut Builder, start: Value) -> Value {
        let (level, one) = (
            self.level(b, start),
            b.constant(1u32 << self.block_bits.unwrap_or(0)),
        );
        let shift = b.add(level, level);
        let span = b.shl(one, shift);
        b.sub(start, span)
    }

    /// How many digits in base 4 the start of a block ends in that are zero.
    fn level(&self, b: &mut Builder, start: Value) -> Value {
        let block = b.binary_with(BinaryOp::Shr, start, self.block_bits.unwrap_or(0));
        let zeros = b.unary(UnaryOp::TrailingZeros, block);
        b.binary_with(BinaryOp::Shr, zeros, 1u32)
    }

    fn slot(&self, b: &mut Builder, number: Value) -> Value {
        let Some(bits) = self.block_bits else {
            return number;
        };
        let (within, start) = (
            b.binary_with(BinaryOp::And, number, (1u32 << bits) - 1),
            self.block_start(b, number),
        );
        let (is_start, is_later) = (b.eq(start, number), b.convert(number, Scalar::Bool));
        let is_sparse = b.and(is_start, is_later);
        let sparse = |b: &mut Builder| {
            let (level, three) = (self.level(b, number), b.constant(3u32));
            let (two, bits_below, last) =
                (b.constant(2u32), b.constant(bits), b.constant((1u32 << bits) - 1));
            let shift = b.fma(level, two, bits_below);
            let digits = b.shr(number, shift);
            let (digit, before) = (b.and(digits, three), b.fma(level, three, last));
            Values::from_elem(b.add(before, digit), 1)
        };
        b.branch(is_sparse, sparse, |_| Values::from_elem(within, 1))[0]
    }

    fn accesses(&self, b: &mut Builder, number: Value) -> Vec<Access> {
        if self.arrays.is_empty() {
            return Vec::new();
        }
        let slot = self.slot(b, number);
        let access = |&(array, ty): &(ResourceId, Scalar)| {
            let address = b.element(&Address::start_of(array), slot, stored(ty).size(), None);
            Access::proved(address, stored(ty))
        };
        self.arrays.iter().map(access).collect()
    }
}

//! The states of a loop that a thread keeps: about a kilobyte of them, whatever the number of iterations.
//!
//! An iteration's number is read as digits. The lowest counts within a *block*, and the others are in base 4. A state
//! goes to the slot of its lowest digit. That at the start of a block also goes to a *sparse* slot, that of its lowest
//! digit which is not zero. So whichever iteration is reached, the slots hold the states of its block up to it, and
//! ever sparser ones before that. To go back past the start of a block, the loop runs again from the nearest of those.
//! Each digit that the count needs costs three quarters of a run.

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
        let bits = (BLOCK_BYTES / bytes.max(1)).clamp(4, 128).ilog2();
        let with_digits = (1 << bits) + 1 + 3 * (32 - bits).div_ceil(2);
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
        let store_in = |b: &mut Builder, slot: Value| {
            for (access, &value) in self.accesses(b, slot).into_iter().zip(state) {
                let value = b.convert(value, access.element);
                b.emit(crate::Op::Store(access, Values::from_elem(value, 1)), &[]);
            }
        };
        let (slot, zero) = (self.slot(b, number), b.zero(Scalar::U32));
        store_in(b, slot);
        if !self.keeps_all() {
            let starts_block = b.eq(slot, zero);
            b.when(starts_block, |b| {
                let slot = self.sparse_slot(b, number);
                store_in(b, slot);
            });
        }
    }

    /// The state of an iteration in the latest block.
    pub fn load(&self, b: &mut Builder, number: Value) -> Values {
        let slot = self.slot(b, number);
        self.load_from(b, slot)
    }

    /// The state at the start of a block, which [`before`](Self::before) has found.
    pub fn load_sparse(&self, b: &mut Builder, start: Value) -> Values {
        let slot = self.sparse_slot(b, start);
        self.load_from(b, slot)
    }

    fn load_from(&self, b: &mut Builder, slot: Value) -> Values {
        let accesses = self.accesses(b, slot).into_iter().zip(&self.arrays);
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
        let mask = self.block_bits.map_or(u32::MAX, |bits| (1 << bits) - 1);
        b.binary_with(BinaryOp::And, number, mask)
    }

    /// After the slots of a block comes that of the first state, and then three for each digit.
    fn sparse_slot(&self, b: &mut Builder, start: Value) -> Value {
        let bits = self.block_bits.unwrap_or(0);
        let [two, three, bits_below, first] = [2, 3, bits, 1 << bits].map(|number: u32| b.constant(number));
        let (level, is_later) = (self.level(b, start), b.convert(start, Scalar::Bool));
        let shift = b.fma(level, two, bits_below);
        let digits = b.shr(start, shift);
        let (digit, before) = (b.and(digits, three), b.fma(level, three, first));
        let slot = b.add(before, digit);
        b.select(is_later, slot, first)
    }

    fn accesses(&self, b: &mut Builder, slot: Value) -> Vec<Access> {
        let access = |&(array, ty): &(ResourceId, Scalar)| {
            let address = b.element(&Address::start_of(array), slot, stored(ty).size(), None);
            Access::proved(address, stored(ty))
        };
        self.arrays.iter().map(access).collect()
    }
}

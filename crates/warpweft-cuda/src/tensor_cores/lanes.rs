//! Has the hardware's lane `h4 h3 h2 h1 h0` act as the kernel's lane `h4 h1 h3 h2 h0`.
//!
//! Each then holds the elements of a matrix that a tensor core expects of it. A warp keeps its set of threads.

use warpweft_ir::passes::rewrite;
use warpweft_ir::{Axis, BinaryOp, Builder, Error, Input, Kernel, Op, SubgroupOp, Value, Values};

/// Scans follow the order of the hardware's lanes, and a partial warp has no room for the new order.
pub(super) fn can_renumber(kernel: &Kernel) -> bool {
    let is_scan = |op: &Op| {
        matches!(
            op,
            Op::Subgroup(SubgroupOp::InclusiveScan(_) | SubgroupOp::ExclusiveScan(_), _)
        )
    };
    kernel.group_threads().is_multiple_of(32) && !kernel.body.any(&is_scan)
}

pub(super) fn renumber(kernel: Kernel) -> Result<Kernel, Error> {
    rewrite(kernel, |b, instruction| {
        let result = match &instruction.op {
            Op::Input(Input::SubgroupLane) => {
                let lane = b.input(Input::SubgroupLane);
                acted_by(b, lane)
            }
            &Op::Input(Input::LocalId(axis)) => local_id(b, axis),
            Op::Subgroup(SubgroupOp::Shuffle, operands) => {
                let source = acting_as(b, operands[1]);
                b.shuffle(operands[0], source)
            }
            Op::Subgroup(SubgroupOp::Ballot, operands) => {
                let votes = b.ballot(operands[0]);
                // These exchange bits 1 and 2 of each vote's position, and then bits 2 and 3.
                let votes = swap_bits(b, votes, 0x0c0c_0c0c, 2);
                swap_bits(b, votes, 0x00f0_00f0, 4)
            }
            _ => return None,
        };
        Some(Values::from_elem(result, 1))
    })
}

/// The thread that the hardware's thread with this number acts as.
fn acted_by(b: &mut Builder, thread: Value) -> Value {
    let parts = [
        bits(b, thread, 0, !0b1110),
        bits(b, thread, -1, 0b0110),
        bits(b, thread, 2, 0b1000),
    ];
    union(b, parts)
}

/// The reverse of [`acted_by`].
fn acting_as(b: &mut Builder, lane: Value) -> Value {
    let parts = [
        bits(b, lane, 0, !0b1110),
        bits(b, lane, 1, 0b1100),
        bits(b, lane, -2, 0b0010),
    ];
    union(b, parts)
}

/// `(value << shift) & mask`.
fn bits(b: &mut Builder, value: Value, shift: i32, mask: u32) -> Value {
    let op = if shift < 0 { BinaryOp::Shr } else { BinaryOp::Shl };
    let shifted = b.binary_with(op, value, shift.unsigned_abs());
    b.binary_with(BinaryOp::And, shifted, mask)
}

fn union(b: &mut Builder, [first, second, third]: [Value; 3]) -> Value {
    let both = b.add(first, second);
    b.add(both, third)
}

/// Exchanges the bits of `mask` with those that are `distance` higher.
fn swap_bits(b: &mut Builder, word: Value, mask: u64, distance: u32) -> Value {
    let higher = b.binary_with(BinaryOp::Shr, word, distance);
    let differing = b.xor(word, higher);
    let low = b.binary_with(BinaryOp::And, differing, mask);
    let high = b.binary_with(BinaryOp::Shl, low, distance);
    let both = b.or(low, high);
    b.xor(word, both)
}

fn local_id(b: &mut Builder, axis: Axis) -> Value {
    let size = b.kernel().group_size;
    // The new order stays within runs of 16 threads.
    if size[0].is_multiple_of(16) {
        let id = b.input(Input::LocalId(axis));
        return if axis == Axis::X { acted_by(b, id) } else { id };
    }
    let thread = Axis::ALL.into_iter().rfold(b.constant(0u32), |outer, axis| {
        let rows = b.binary_with(BinaryOp::Mul, outer, size[axis as usize]);
        let id = b.input(Input::LocalId(axis));
        b.add(rows, id)
    });
    let thread = acted_by(b, thread);
    let row = b.binary_with(
        BinaryOp::Div,
        thread,
        size[..axis as usize].iter().product::<u32>(),
    );
    b.binary_with(BinaryOp::Rem, row, size[axis as usize])
}

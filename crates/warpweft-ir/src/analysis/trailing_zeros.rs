//! How many low bits of each integer are known to be zero, which is what alignment is proved from.

use super::for_each_flow;
use crate::{BinaryOp, Kernel, Op, Value};

/// Loops nested deeper than real code has would need more rounds, and get no credit instead.
const MAX_ROUNDS: usize = 24;

/// A count for each value, at most 64.
pub fn trailing_zeros(kernel: &Kernel) -> Vec<u32> {
    // Every value starts as all zeros and only loses them, so a loop's pointer keeps what its steps have.
    let of_constant = |value| {
        kernel
            .constant_of(value)
            .map_or(64, |constant| constant.bits.trailing_zeros())
    };
    let mut zeros: Vec<_> = kernel.values().map(of_constant).collect();
    for _ in 0..MAX_ROUNDS {
        let mut changed = false;
        let mut lower = |zeros: &mut [u32], value: Value, count: u32| {
            changed |= count < zeros[value.index()];
            zeros[value.index()] = count.min(zeros[value.index()]);
        };
        kernel.body.walk(&mut |instruction| {
            if !instruction.op.is_region() {
                let count = trailing_zeros_of(kernel, &instruction.op, &zeros);
                for &result in &instruction.results {
                    lower(
                        &mut zeros,
                        result,
                        if kernel.type_of(result).is_integer() {
                            count
                        } else {
                            0
                        },
                    );
                }
            }
        });
        for_each_flow(&kernel.body, &mut |receiver, value| {
            let count = zeros[value.index()];
            lower(&mut zeros, receiver, count);
        });
        if !changed {
            return zeros;
        }
    }
    vec![0; zeros.len()]
}

/// The count for the result of `op`, given those of all `zeros`.
pub(crate) fn trailing_zeros_of(kernel: &Kernel, op: &Op, zeros: &[u32]) -> u32 {
    let of = |value: Value| zeros[value.index()];
    let shift = |count: Value| Some(kernel.constant_of(count)?.bits as u32 % kernel.type_of(count).bits());
    match *op {
        Op::Binary(BinaryOp::Mul, a, b) => (of(a) + of(b)).min(64),
        Op::Binary(BinaryOp::And, a, b) => of(a).max(of(b)),
        Op::Binary(BinaryOp::Shl, a, b) => (of(a) + shift(b).unwrap_or(0)).min(64),
        Op::Binary(BinaryOp::Shr, a, b) => shift(b).map_or(0, |shift| of(a).saturating_sub(shift)),
        Op::Binary(
            BinaryOp::Add | BinaryOp::Sub | BinaryOp::Or | BinaryOp::Xor | BinaryOp::Min | BinaryOp::Max,
            a,
            b,
        )
        | Op::Select(_, a, b) => of(a).min(of(b)),
        Op::Binary(BinaryOp::Rem, a, b) if kernel.constant_of(b).is_some_and(|it| it.bits != 0) => {
            of(a).min(of(b))
        }
        Op::Convert(a) | Op::Unary(crate::UnaryOp::Neg, a) if kernel.type_of(a).is_integer() => of(a),
        _ => 0,
    }
}

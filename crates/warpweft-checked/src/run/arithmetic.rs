//! Applies [`eval`] across the lanes.
//!
//! The common operations are matched before the loop over the lanes, so that each gets a loop of its own with
//! the operation inlined. Inactive lanes may be computed too: nothing reads them.

use std::cell::Cell;

use warpweft_ir::{BinaryOp, CompareOp, Kernel, Op, Scalar, Value, eval};

use super::lanes::{Registers, extent, lanes};

/// Matches `$subject` against `$variants`, and gives `$body` the one that it is as a constant.
macro_rules! as_constant {
    ($name:ident: $ty:ident = $subject:expr, [$($variant:ident),*], $body:expr, $otherwise:expr) => {
        match $subject {
            $($ty::$variant => {
                const $name: $ty = $ty::$variant;
                $body
            })*
            #[allow(unreachable_patterns, reason = "some uses list every variant")]
            _ => $otherwise,
        }
    };
}

#[inline(always)]
fn each<const N: usize>(
    result: &[Cell<u64>],
    operands: [&[Cell<u64>]; N],
    compute: impl Fn([u64; N]) -> u64,
) {
    for (lane, cell) in result.iter().enumerate() {
        let mut bits = [0; N];
        for index in 0..N {
            bits[index] = operands[index][lane].get();
        }
        cell.set(compute(bits));
    }
}

pub fn compute(kernel: &Kernel, registers: &Registers<'_>, active: u64, op: &Op, result: Value) {
    let ty = kernel.type_of(result);
    let row = |value| &registers.row(value)[extent(active)];
    let out = row(result);
    let lane_by_lane = || {
        for lane in lanes(active) {
            let bits = eval::arithmetic(kernel, op, ty, |value| registers.get(value, lane));
            registers.set(result, lane, bits.unwrap_or_default());
        }
    };
    match *op {
        Op::Binary(op, a, b) => {
            let rows = [row(a), row(b)];
            as_constant!(TYPE: Scalar = ty, [Bool, U32, I32, F32],
                as_constant!(OP: BinaryOp = op, [Add, Sub, Mul, Div, And, Or, Xor, Shl, Shr],
                    each(out, rows, |[a, b]| eval::binary(OP, TYPE, a, b)),
                    lane_by_lane()),
                lane_by_lane());
        }
        Op::Compare(op, a, b) => {
            let rows = [row(a), row(b)];
            as_constant!(TYPE: Scalar = kernel.type_of(a), [U32, I32, F32],
                as_constant!(OP: CompareOp = op, [Eq, Ne, Lt, Le],
                    each(out, rows, |[a, b]| eval::compare(OP, TYPE, a, b).into()),
                    lane_by_lane()),
                lane_by_lane());
        }
        Op::Convert(a) => {
            let rows = [row(a)];
            as_constant!(FROM: Scalar = kernel.type_of(a), [Bool, U8, U32, I32, F32],
                as_constant!(TO: Scalar = ty, [Bool, U8, U32, I32, F32],
                    each(out, rows, |[a]| eval::convert(FROM, TO, a)),
                    lane_by_lane()),
                lane_by_lane());
        }
        Op::Unary(op, a) => each(out, [row(a)], |[a]| eval::unary(op, ty, a)),
        Op::Fma(a, b, c) => each(out, [row(a), row(b), row(c)], |[a, b, c]| eval::fma(ty, a, b, c)),
        Op::Select(condition, a, b) => {
            each(out, [row(condition), row(a), row(b)], |[holds, a, b]| {
                if holds != 0 { a } else { b }
            });
        }
        Op::Bitcast(a) => each(out, [row(a)], |[a]| a),
        _ => lane_by_lane(),
    }
}

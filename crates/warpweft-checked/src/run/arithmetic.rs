//! Applies [`eval`] across the lanes.
//!
//! A common operation is matched when the kernel is decoded, and gets a loop of its own with the operation
//! inlined. Inactive lanes may be computed too: nothing reads them.

use std::cell::Cell;

use warpweft_ir::{BinaryOp, CompareOp, Kernel, Op, Scalar, UnaryOp, Value, eval};

use super::lanes::{Facts, Registers, extent, lanes, lowest};
use crate::decode::Computation;

type Row = [Cell<u64>];

/// Computes a row of results from rows of operands, which are as long.
pub type RowFunction = fn(&Row, &Row, &Row, &Row);

/// Matches `$subject` against `$variants`, and gives `$body` the one that it is as a constant.
macro_rules! as_constant {
    ($name:ident: $ty:ident = $subject:expr, [$($variant:ident),*], $body:expr) => {
        match $subject {
            $($ty::$variant => {
                const $name: $ty = $ty::$variant;
                $body
            })*
            #[allow(unreachable_patterns, reason = "some uses list every variant")]
            _ => None,
        }
    };
}

/// The [`RowFunction`] that computes each lane by a closure.
macro_rules! rows {
    ($compute:expr) => {
        Some::<RowFunction>(|out, a, b, c| each(out, a, b, c, $compute))
    };
}

/// Four lanes are read before any is written, so that they can be computed as one vector.
#[inline(always)]
fn each(out: &Row, a: &Row, b: &Row, c: &Row, compute: impl Fn(u64, u64, u64) -> u64) {
    let count = out.len();
    let (a, b, c) = (&a[..count], &b[..count], &c[..count]);
    let [fours, a4, b4, c4] = [
        out.as_chunks::<4>().0,
        a.as_chunks().0,
        b.as_chunks().0,
        c.as_chunks().0,
    ];
    for index in 0..fours.len() {
        let (out, a, b, c) = (&fours[index], &a4[index], &b4[index], &c4[index]);
        let results = [
            compute(a[0].get(), b[0].get(), c[0].get()),
            compute(a[1].get(), b[1].get(), c[1].get()),
            compute(a[2].get(), b[2].get(), c[2].get()),
            compute(a[3].get(), b[3].get(), c[3].get()),
        ];
        out[0].set(results[0]);
        out[1].set(results[1]);
        out[2].set(results[2]);
        out[3].set(results[3]);
    }
    for lane in count & !3..count {
        out[lane].set(compute(a[lane].get(), b[lane].get(), c[lane].get()));
    }
}

#[inline]
pub fn copy(to: &Row, from: &Row) {
    each(to, from, from, from, |a, _, _| a);
}

pub fn row_function(kernel: &Kernel, op: &Op, result: Value) -> Option<RowFunction> {
    let ty = kernel.type_of(result);
    match *op {
        Op::Unary(op, _) => as_constant!(TYPE: Scalar = ty, [Bool, U32, I32, F32],
            as_constant!(OP: UnaryOp = op, [Neg, Not, Abs, Sqrt, Floor, Ceil, Trunc, CountOnes],
                rows!(|a, _, _| eval::unary(OP, TYPE, a)))),
        Op::Binary(op, ..) => as_constant!(TYPE: Scalar = ty, [Bool, U32, I32, U64, I64, F32],
            as_constant!(OP: BinaryOp = op, [Add, Sub, Mul, Div, Rem, And, Or, Xor, Shl, Shr, Min, Max],
                rows!(|a, b, _| eval::binary(OP, TYPE, a, b)))),
        Op::Compare(op, a, _) => as_constant!(TYPE: Scalar = kernel.type_of(a), [U32, I32, U64, I64, F32],
            as_constant!(OP: CompareOp = op, [Eq, Ne, Lt, Le],
                rows!(|a, b, _| eval::compare(OP, TYPE, a, b).into()))),
        Op::Convert(a) => as_constant!(FROM: Scalar = kernel.type_of(a), [Bool, U8, U32, I32, U64, I64, F32],
            as_constant!(TO: Scalar = ty, [Bool, U8, U32, I32, U64, I64, F32],
                rows!(|a, _, _| eval::convert(FROM, TO, a)))),
        Op::Fma(..) if ty == Scalar::F32 => Some(fma),
        Op::Select(..) => rows!(|holds, a, b| std::hint::select_unpredictable(holds != 0, a, b)),
        Op::Bitcast(_) => rows!(|a, _, _| a),
        _ => None,
    }
}

/// Without the processor's own instruction, each lane would call the C library.
fn fma(out: &Row, a: &Row, b: &Row, c: &Row) {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("fma") {
        #[target_feature(enable = "fma")]
        fn native(out: &Row, a: &Row, b: &Row, c: &Row) {
            each(out, a, b, c, |a, b, c| eval::fma(Scalar::F32, a, b, c));
        }
        // SAFETY: the processor has the feature.
        return unsafe { native(out, a, b, c) };
    }
    each(out, a, b, c, |a, b, c| eval::fma(Scalar::F32, a, b, c));
}

/// Returns the active lanes in which an operand is undefined.
#[inline(always)]
pub fn compute(kernel: &Kernel, registers: &Registers<'_>, active: u64, computation: &Computation) -> u64 {
    let (result, [a, b, c]) = (computation.result, computation.operands);
    let facts = [registers.facts(a), registers.facts(b), registers.facts(c)];
    let is_same = active & !(facts[0].same & facts[1].same & facts[2].same) == 0;
    let computed = if is_same { 1 << lowest(active) } else { active };
    match computation.function {
        Some(function) => {
            let range = extent(computed);
            let (start, end) = (range.start, range.end);
            function(
                &registers.row(result)[start..end],
                &registers.row(a)[start..end],
                &registers.row(b)[start..end],
                &registers.row(c)[start..end],
            );
        }
        None => lane_by_lane(kernel, registers, computed, computation),
    }
    if is_same {
        registers.fill(result, registers.get(result, lowest(active)));
    } else {
        registers.set_facts(result, Facts::default());
    }
    (facts[0].undefined | facts[1].undefined | facts[2].undefined) & active
}

fn lane_by_lane(kernel: &Kernel, registers: &Registers<'_>, mask: u64, computation: &Computation) {
    let Computation { op, result, .. } = computation;
    let ty = kernel.type_of(*result);
    for lane in lanes(mask) {
        let bits = eval::arithmetic(kernel, op, ty, |value| registers.get(value, lane));
        registers.set(*result, lane, bits.unwrap_or_default());
    }
}

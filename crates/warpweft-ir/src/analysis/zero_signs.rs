//! Finds the floats of which it can show whether they are 0 or -0. A minimum of others need not tell the two apart.

use super::{Ranges, for_each_flow};
use crate::{BinaryOp, Instruction, Kernel, Op, UnaryOp, Value};

/// For each value, whether the sign of a zero in it may change what the kernel does.
pub fn significant_zero_signs(kernel: &Kernel, ranges: &Ranges) -> Vec<bool> {
    // For each value, those whose sign of zero can change its own, and nothing else about it.
    let mut sources: Vec<Vec<Value>> = vec![Vec::new(); kernel.value_count()];
    let mut reached = Vec::new();
    kernel.body.walk(&mut |Instruction { op, results, .. }| {
        let mut pass_on = |operands: &[Value]| sources[results[0].index()].extend(operands);
        match *op {
            Op::Compare(..) | Op::Unary(UnaryOp::Abs, _) => {}
            Op::Convert(_) if !kernel.type_of(results[0]).is_float() => {}
            Op::Binary(BinaryOp::Add | BinaryOp::Sub, a, b)
                if !ranges[a].may_be_zero() || !ranges[b].may_be_zero() => {}
            Op::Fma(.., addend) if !ranges[addend].may_be_zero() => {}
            Op::Binary(BinaryOp::Div | BinaryOp::Rem, dividend, divisor) => {
                pass_on(&[dividend]);
                reached.push(divisor);
            }
            Op::Unary(_, a) | Op::Convert(a) => pass_on(&[a]),
            Op::Binary(_, a, b) | Op::Select(_, a, b) => pass_on(&[a, b]),
            Op::Fma(a, b, c) => pass_on(&[a, b, c]),
            _ if op.is_region() => {}
            _ => reached.extend(op.operands()),
        }
    });
    for_each_flow(&kernel.body, &mut |receiver, value| {
        sources[receiver.index()].push(value)
    });

    let mut is_significant = vec![false; kernel.value_count()];
    while let Some(value) = reached.pop() {
        if !std::mem::replace(&mut is_significant[value.index()], true) {
            reached.append(&mut sources[value.index()]);
        }
    }
    is_significant
}

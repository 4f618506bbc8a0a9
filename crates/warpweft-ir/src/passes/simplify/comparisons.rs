//! Settles the comparisons that integer ranges decide, which is how most guards on arrays go away, and makes
//! the operations cheaper that those ranges allow to.

use rustc_hash::FxHashMap;

use crate::analysis::{Interval, Intervals, visit_intervals};
use crate::{BinaryOp, Block, Instruction, Kernel, Op, Scalar, Span, Value};

/// What an operation on two integers can be instead.
#[derive(Clone, Copy)]
enum Simpler {
    Outcome(bool),
    Operand(Value),
    /// The same operation on this type.
    Narrowed(Scalar),
}

/// Returns whether anything changed. Leaves copies and dead code for `simplify`.
pub fn settle_comparisons(kernel: &mut Kernel) -> bool {
    let mut changes = FxHashMap::default();
    // The left shifts that lose no bit. Shifting one back, as the wrap to a `short` does, gives its operand.
    let mut raised = FxHashMap::default();
    visit_intervals(kernel, |Instruction { op, results, .. }, intervals| {
        match *op {
            Op::Binary(BinaryOp::Shl, value, count) if loses_no_bit(kernel, value, count, intervals) => {
                raised.insert((results[0], count), value);
            }
            Op::Binary(BinaryOp::Shr, value, count) if let Some(&before) = raised.get(&(value, count)) => {
                changes.insert(results[0], Simpler::Operand(before));
            }
            _ => {}
        }
        changes.extend(simpler(kernel, op, intervals).map(|simpler| (results[0], simpler)));
    });
    if !changes.is_empty() {
        kernel.edit_blocks(&mut |kernel, block| apply(kernel, block, &changes));
    }
    !changes.is_empty()
}

fn loses_no_bit(kernel: &Kernel, value: Value, count: Value, intervals: &Intervals<'_>) -> bool {
    let (ty, Interval { low, high }) = (kernel.type_of(value), intervals.of(value));
    let count = kernel.constant_of(count).filter(|count| count.bits < 32);
    count.is_some_and(|count| Interval::new(low << count.bits, high << count.bits).fits(ty))
}

fn simpler(kernel: &Kernel, op: &Op, intervals: &Intervals<'_>) -> Option<Simpler> {
    let (&Op::Compare(_, a, b) | &Op::Binary(_, a, b)) = op else {
        return None;
    };
    let ty = Some(kernel.type_of(a)).filter(|ty| ty.is_integer())?;
    let (first, second) = (intervals.of(a), intervals.of(b));
    let both = first.union(second);
    match *op {
        Op::Compare(op, ..) => match Interval::compare(op, first, second) {
            Some(outcome) => Some(Simpler::Outcome(outcome)),
            None => (ty.size() == 8 && both.fits(Scalar::U32)).then_some(Simpler::Narrowed(Scalar::U32)),
        },
        Op::Binary(op @ (BinaryOp::Min | BinaryOp::Max), ..) => {
            let (lesser, greater) = if first.high <= second.low {
                (a, b)
            } else {
                (second.high <= first.low).then_some((b, a))?
            };
            Some(Simpler::Operand(if op == BinaryOp::Min {
                lesser
            } else {
                greater
            }))
        }
        Op::Binary(BinaryOp::And, ..) => {
            let is_low_mask =
                second.low == second.high && second.low >= 0 && (second.low as u128 + 1).is_power_of_two();
            (is_low_mask && first.low >= 0 && first.high <= second.low).then_some(Simpler::Operand(a))
        }
        Op::Binary(BinaryOp::Rem, ..) if first.low >= 0 && first.high < second.low => {
            Some(Simpler::Operand(a))
        }
        Op::Binary(BinaryOp::Div | BinaryOp::Rem, ..) if both.low >= 0 => {
            // Dividing by zero sets the bits of the type that it is done in.
            let cheapest = if both.fits(Scalar::U32) && second.low > 0 {
                Scalar::U32
            } else {
                ty.unsigned()
            };
            (cheapest != ty).then_some(Simpler::Narrowed(cheapest))
        }
        _ => None,
    }
}

fn apply(kernel: &mut Kernel, block: &mut Block, changes: &FxHashMap<Value, Simpler>) {
    for mut instruction in block.take_instructions() {
        let Instruction { op, results, .. } = &mut instruction;
        match results.first().and_then(|result| changes.get(result)) {
            Some(&Simpler::Outcome(outcome)) => *op = Op::Bitcast(kernel.constant(outcome.into())),
            Some(&Simpler::Operand(operand)) => *op = Op::Bitcast(operand),
            Some(&Simpler::Narrowed(ty)) => {
                let mut emit = |op| {
                    let result = kernel.new_value(ty);
                    block
                        .instructions
                        .push(Instruction::defining(result, op, Span::NONE));
                    result
                };
                op.map_operands(|operand| emit(Op::Convert(operand)));
                if matches!(op, Op::Binary(..)) {
                    *op = Op::Convert(emit(op.clone()));
                }
            }
            None => {}
        }
        block.instructions.push(instruction);
    }
}

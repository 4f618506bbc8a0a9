//! Strength reduction: a value that takes several steps from a loop's counter, and changes by the same amount in every
//! iteration, becomes a counter of its own. An edge function of a rasteriser then costs one addition.

use rustc_hash::{FxHashMap, FxHashSet};

use super::copier::first_two_values;
use crate::analysis::{Loop, Recurrences};
use crate::{BinaryOp, Builder, Exit, Instruction, Kernel, Op, Value};

/// A GPU multiplies and adds in one instruction, so fewer operations are not worth a register.
const LEAST_COST: u32 = 5;

/// The most counters that a loop gains.
const MAX_COUNTERS: usize = 6;

/// Returns whether anything changed. Leaves dead code for `simplify`.
pub(crate) fn reduce_strength(kernel: &mut Kernel) -> bool {
    let mut changed = false;
    kernel.edit_blocks(&mut |kernel, block| {
        for mut instruction in block.take_instructions() {
            if let Some(repeated) = Loop::of(&instruction.op).filter(|it| !it.body.holds_loop()) {
                for counter in Builder::append(kernel, block, |b| new_counters(b, repeated)) {
                    add_counter(kernel, &mut instruction.op, counter);
                    changed = true;
                }
            }
            block.instructions.push(instruction);
        }
    });
    changed
}

/// A parameter that will stand for `value`.
struct NewCounter {
    value: Value,
    start: Value,
    step: Value,
}

/// Appends, ahead of the loop, the start and the step of each.
fn new_counters(b: &mut Builder, repeated: Loop<'_>) -> Vec<NewCounter> {
    let recurrences = Recurrences::of(b.kernel(), repeated);
    let costly = costly_values(b.kernel(), repeated, &recurrences);
    if !(1..=MAX_COUNTERS).contains(&costly.len()) {
        return Vec::new();
    }
    let [first, second] = first_two_values(b, repeated, &recurrences, &costly);
    let counter = |(place, value): (usize, Value)| NewCounter {
        value,
        start: first[place],
        step: b.sub(second[place], first[place]),
    };
    costly.into_iter().enumerate().map(counter).collect()
}

/// The recurrences that every iteration computes at length, and that something other than a recurrence uses.
fn costly_values(kernel: &Kernel, repeated: Loop<'_>, recurrences: &Recurrences) -> Vec<Value> {
    let recurs = |value: &Value| recurrences.step(*value).is_some() && !recurrences.is_invariant(*value);
    let mut is_wanted = FxHashSet::default();
    repeated.body.walk(&mut |Instruction { op, results, .. }| {
        // An index stays a sum, whose constant part can move into the address.
        if !results.first().is_some_and(recurs) && op.access().is_none() {
            is_wanted.extend(op.operands());
        }
    });
    repeated.body.walk(&mut |instruction| {
        for term in instruction
            .op
            .access()
            .iter()
            .flat_map(|access| &access.address.terms)
        {
            is_wanted.remove(&term.index);
        }
    });

    let (mut costs, mut costly) = (FxHashMap::<Value, u32>::default(), Vec::new());
    for Instruction { op, results, .. } in &repeated.body.instructions {
        let Some(&value) = results.first().filter(|it| recurs(it)) else {
            continue;
        };
        let inherited = op.operands().iter().filter_map(|it| costs.get(it).copied()).max();
        let cost = inherited.unwrap_or(0) + u32::from(matches!(op, Op::Binary(..)));
        costs.insert(value, cost);
        if cost >= LEAST_COST && is_wanted.contains(&value) && kernel.type_of(value).is_word() {
            costly.push(value);
        }
    }
    costly
}

fn add_counter(kernel: &mut Kernel, op: &mut Op, NewCounter { value, start, step }: NewCounter) {
    let Op::Loop {
        parameters,
        initial,
        body,
        ..
    } = op
    else {
        unreachable!("only a loop has recurrences")
    };
    let counter = kernel.new_value(kernel.type_of(value));
    for instruction in body
        .instructions
        .iter_mut()
        .filter(|it| it.results.contains(&value))
    {
        instruction.op = Op::Bitcast(counter);
    }
    let next = Builder::append(kernel, body, |b| b.binary(BinaryOp::Add, counter, step));
    parameters.push(counter);
    initial.push(start);
    if let Exit::Yield(values) = &mut body.exit {
        values.push(next);
    }
}

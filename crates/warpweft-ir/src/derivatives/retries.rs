//! Finds the compare-exchange loops that add to a float, as HLSL has to, and makes each an atomic addition.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::analysis::{Expression, Loop, exit_test};
use crate::{Access, AtomicOp, BinaryOp, CompareOp, Exit, Instruction, Kernel, Op, Scalar, Value, Values};

type Definitions = FxHashMap<Value, Expression>;

pub(super) fn find_additions(kernel: &mut Kernel) {
    let mut definitions = Definitions::default();
    kernel.body.walk(&mut |Instruction { op, results, .. }| {
        definitions.extend(Expression::of(op).map(|expression| (results[0], expression)));
    });
    kernel.edit_blocks(&mut |kernel, block| {
        for instruction in block.take_instructions() {
            match as_addition(kernel, &definitions, &instruction) {
                Some(replacement) => block.instructions.extend(replacement),
                None => block.instructions.push(instruction),
            }
        }
    });
}

/// The code that does what a loop does, if it only retries an addition until it has been made.
fn as_addition(
    kernel: &mut Kernel,
    definitions: &Definitions,
    source: &Instruction,
) -> Option<Vec<Instruction>> {
    let parts = Loop::of(&source.op).filter(|_| source.results.is_empty())?;
    let instructions = &parts.body.instructions;
    let position = instructions
        .iter()
        .position(|it| !it.op.is_pure() && !matches!(it.op, Op::Load(_)))?;
    let Instruction { op, results, span } = &instructions[position];
    let Op::Atomic(AtomicOp::CompareExchange, access, operands) = op else {
        return None;
    };
    let (new, expected) = (operands[0], operands[1]);
    let mut later = instructions[position + 1..].iter().filter(|it| !it.op.is_pure());
    let ends = leaves_on_success(definitions, &parts, &later.next()?.op, [expected, results[0]]);
    if !ends || later.next().is_some() || access.element.size() != 4 {
        return None;
    }

    // What is the same in every try runs once.
    let (mut varying, mut kept) = (FxHashSet::from_iter(parts.parameters.iter().copied()), Vec::new());
    for instruction @ Instruction { op, results, .. } in &instructions[..position] {
        let may_change = op.resource().is_some_and(|id| kernel.resource(id).is_writable());
        match may_change || !op.all_operands(|operand| !varying.contains(&operand)) {
            true => varying.extend(results.iter().copied()),
            false => kept.push(instruction.clone()),
        }
    }
    varying.extend(
        instructions[position..]
            .iter()
            .flat_map(|it| it.results.iter().copied()),
    );
    let term = added(definitions, new, expected)
        .or_else(|| carried_term(kernel, definitions, &parts, new, expected))?;
    let access = Access {
        element: Scalar::F32,
        ..access.clone()
    };
    let addition = Op::Atomic(AtomicOp::Add, access, Values::from_elem(term, 1));
    addition
        .all_operands(|operand| !varying.contains(&operand))
        .then(|| {
            kept.push(Instruction::defining(
                kernel.new_value(Scalar::F32),
                addition,
                *span,
            ));
            kept
        })
}

/// Whether `test` only leaves the loop, and does so just when the two values are equal.
fn leaves_on_success(definitions: &Definitions, parts: &Loop<'_>, test: &Op, pair: [Value; 2]) -> bool {
    let is_plain = test.blocks().all(|side| {
        side.instructions.is_empty()
            && (side.yields() || side.exit == Exit::Break(parts.label, Values::new()))
    });
    let compared = exit_test(test).and_then(|(condition, stays_if)| match *definitions.get(&condition)? {
        Expression::Compare(CompareOp::Eq, a, b) if !stays_if => Some([a, b]),
        Expression::Compare(CompareOp::Ne, a, b) if stays_if => Some([a, b]),
        _ => None,
    });
    is_plain && compared.is_some_and(|[a, b]| [a, b] == pair || [b, a] == pair)
}

/// The float that has been added to the bits `old`, to give the bits `new`.
fn added(definitions: &Definitions, new: Value, old: Value) -> Option<Value> {
    let Expression::Bitcast(sum) = *definitions.get(&new)? else {
        return None;
    };
    let is_old = |value| definitions.get(&value) == Some(&Expression::Bitcast(old));
    match *definitions.get(&sum)? {
        Expression::Binary(BinaryOp::Add, a, term) if is_old(a) => Some(term),
        Expression::Binary(BinaryOp::Add, term, b) if is_old(b) => Some(term),
        _ => None,
    }
}

/// The same for a loop that first tries to replace a zero, and works out each later sum at its end.
fn carried_term(
    kernel: &Kernel,
    definitions: &Definitions,
    parts: &Loop<'_>,
    new: Value,
    old: Value,
) -> Option<Value> {
    let position = |value| parts.parameters.iter().position(|&parameter| parameter == value);
    let (new, old, next) = (position(new)?, position(old)?, parts.body.exit.values());
    let term = added(definitions, next[new], next[old])?;
    let starts_with_term = definitions.get(&parts.initial[new]) == Some(&Expression::Bitcast(term));
    (starts_with_term && kernel.constant_of(parts.initial[old])?.bits == 0).then_some(term)
}

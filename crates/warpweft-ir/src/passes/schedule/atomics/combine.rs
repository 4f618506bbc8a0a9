//! Makes one atomic of those that the copies of a hardware thread apply to the same address, such as a counter.
//!
//! The copies act as if they had come one straight after another.

use crate::analysis::{Uniformity, used_values};
use crate::{
    Access, AtomicOp, Block, Bounds, Builder, Constant, Exit, Instruction, Kernel, Op, SubgroupOp, Value,
    Values, eval,
};

/// An atomic that lies further into its branch stays there, which keeps the pass linear.
const LIFT_LIMIT: usize = 512;

/// An atomic that can be combined.
#[derive(Clone, Copy)]
pub(in crate::passes::schedule) struct Counter {
    pub result: Value,
    /// Whether it is worth combining across the subgroup too. Drivers do so themselves for the other atomics.
    pub joins_lanes: bool,
}

/// `uniformity` is among the copies. A sum of floats rounds differently once it is regrouped, so only fast math
/// has those.
pub(in crate::passes::schedule) fn counters(
    kernel: &Kernel,
    uniformity: &Uniformity,
    has_warps: bool,
) -> Vec<Counter> {
    let mut found = Vec::new();
    if !kernel.body.any(&|op| matches!(op, Op::Atomic(..))) {
        return found;
    }
    let (is_used, within_launch) = (used_values(kernel), Uniformity::within_launch(kernel));
    kernel.body.walk(&mut |Instruction { op, results, .. }| {
        let Op::Atomic(atomic, access, _) = op else { return };
        let is_at_one_place = |among: &Uniformity| {
            access
                .address
                .terms
                .iter()
                .all(|term| among.is_uniform(term.index))
        };
        let (result, is_float) = (results[0], access.element.is_float());
        if (*atomic == AtomicOp::Add || (atomic.operator().is_some() && !is_used[result.index()]))
            && (!is_float || kernel.is_relaxed)
            && op
                .resource()
                .is_some_and(|id| kernel.resource(id).slot().is_some())
            && is_at_one_place(uniformity)
        {
            let joins_lanes =
                has_warps && (is_used[result.index()] || is_float) && is_at_one_place(&within_launch);
            found.push(Counter { result, joins_lanes });
        }
    });
    found
}

/// Appends one atomic for all of `atomics`, which differ only in their operands and guards. Returns their results.
pub(in crate::passes::schedule) fn combine(b: &mut Builder, counter: Counter, atomics: &[Op]) -> Values {
    let Op::Atomic(atomic, access, _) = &atomics[0] else {
        unreachable!("only atomics are combined")
    };
    let operator = atomic.operator().expect("an exchange is not combined");
    let identity = b.constant(eval::identity(operator, access.element));
    let (mut total, mut any, mut shares) = (identity, b.constant(false), Vec::new());
    for op in atomics {
        let Op::Atomic(_, access, operands) = op else {
            continue;
        };
        let guard = b.guard_of(access);
        shares.push((guard, total));
        let operand = b.select(guard, operands[0], identity);
        (total, any) = (b.binary(operator, total, operand), b.or(any, guard));
    }
    let (zero, access) = (
        b.zero(access.element),
        Access {
            bounds: Bounds::Proved,
            ..access.clone()
        },
    );
    let apply = |b: &mut Builder, operand: Value, condition: Value| {
        let op = Op::Atomic(*atomic, access.clone(), Values::from_elem(operand, 1));
        b.branch(
            condition,
            |b| b.emit_like(op, &[zero]),
            |_| Values::from_elem(zero, 1),
        )[0]
    };
    let old = if counter.joins_lanes {
        let before = b.subgroup(SubgroupOp::ExclusiveScan(operator), total);
        let all = b.subgroup(SubgroupOp::Reduce(operator), total);
        let (is_first, is_wanted) = (b.is_first_lane(), b.subgroup_any(any));
        let acts = b.and(is_first, is_wanted);
        let old = apply(b, all, acts);
        let old = b.broadcast_first(old);
        b.binary(operator, old, before)
    } else {
        apply(b, total, any)
    };
    let result = |(guard, earlier)| {
        let seen = b.binary(operator, old, earlier);
        b.select(guard, seen, zero)
    };
    shares.into_iter().map(result).collect()
}

/// Takes the `counters` out of the branches in which copies part ways, so that they reach them in step:
/// `if c { before; atomic; after }` becomes `if c { before }; atomic under the guard c; if c { after }`.
pub(in crate::passes::schedule) fn lift(kernel: &mut Kernel, uniformity: &Uniformity, counters: &[Counter]) {
    let known = kernel.value_count();
    let is_uniform = |value: Value| value.index() < known && uniformity.is_uniform(value);
    kernel.edit_blocks(&mut |kernel, block| {
        for mut instruction in block.take_instructions() {
            if let Op::If {
                condition,
                then,
                otherwise,
            } = &mut instruction.op
                && !is_uniform(*condition)
            {
                for (side, holds) in [(then, true), (otherwise, false)] {
                    let is_counter = |it: &Instruction| {
                        it.results
                            .first()
                            .is_some_and(|it| counters.iter().any(|counter| counter.result == *it))
                    };
                    while let Some(position) = side.instructions.iter().take(LIFT_LIMIT).position(is_counter)
                    {
                        let taken = Builder::append(kernel, block, |b| {
                            if holds { *condition } else { b.not(*condition) }
                        });
                        if !split(kernel, block, side, position, taken, is_uniform) {
                            break;
                        }
                    }
                }
            }
            block.instructions.push(instruction);
        }
    });
}

/// Moves a side of a branch to `block`, up to and with the atomic at `position`, unless its address cannot follow.
fn split(
    kernel: &mut Kernel,
    block: &mut Block,
    side: &mut Block,
    position: usize,
    taken: Value,
    is_uniform: impl Fn(Value) -> bool,
) -> bool {
    // What the copies agree on is computed ahead, so that they still do.
    let mut inner = Values::new();
    let stays: Vec<_> = (side.instructions[..position].iter())
        .map(|Instruction { op, results, .. }| {
            let moves = op.is_pure() && is_uniform(results[0]) && op.all_operands(|it| !inner.contains(&it));
            inner.extend(results.iter().copied().filter(|_| !moves));
            !moves
        })
        .collect();
    let terms = side.instructions[position]
        .op
        .access()
        .map(|access| &access.address.terms);
    if terms
        .into_iter()
        .flatten()
        .any(|term| inner.contains(&term.index))
    {
        return false;
    }
    let mut before = Block::default();
    for (instruction, stays) in side.instructions.drain(..position).zip(stays) {
        if stays { &mut before } else { &mut *block }
            .instructions
            .push(instruction);
    }

    let results = kernel.new_values_like(&inner);
    let rename = |value| {
        inner
            .iter()
            .position(|&it| it == value)
            .map_or(value, |place| results[place])
    };
    rename_in(side, &rename);
    let zeros = inner
        .iter()
        .map(|&it| kernel.constant(Constant::from_bits(kernel.type_of(it), 0)));
    let otherwise = Block::ending(Exit::Yield(zeros.collect()));
    before.exit = Exit::Yield(inner.clone());
    let mut atomic = side.instructions.remove(0);
    block.instructions.push(Instruction {
        op: Op::If {
            condition: taken,
            then: before,
            otherwise,
        },
        results: results.clone(),
        span: atomic.span,
    });
    let access = atomic.op.access_mut().expect("an atomic is an access");
    access.bounds = Bounds::Guarded(Builder::append(kernel, block, |b| {
        let guard = b.guard_of(access);
        b.and(taken, guard)
    }));
    block.instructions.push(atomic);
    true
}

fn rename_in(block: &mut Block, rename: &impl Fn(Value) -> Value) {
    for Instruction { op, .. } in &mut block.instructions {
        op.map_operands(rename);
        op.blocks_mut().for_each(|inner| rename_in(inner, rename));
    }
    block.exit.map_values(rename);
}

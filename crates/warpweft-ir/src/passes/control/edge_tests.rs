//! Turns the tests that keep a loop within the edges of a grid, as in `if (x + dx < width)`, into selects.
//!
//! Nearly every thread passes them, so little runs in vain. The loop is then straight: it can be unrolled, and
//! interleaved threads stay in step. Where a branch has to stay, its first loads still move ahead of it. So do those
//! after `if (other == self) continue`. This runs before accesses get their guards, while any load may run anywhere.

use crate::analysis::{Cooperation, Loop, Resources};
use crate::{
    Block, Bounds, Builder, CompareOp, Exit, Instruction, Kernel, Op, ResourceKind, Target, TextureAction,
    Value,
};

/// The most instructions of a branch.
const BRANCH_SIZE: usize = 48;

/// Returns whether anything changed.
pub(crate) fn flatten_edge_tests(kernel: &mut Kernel) -> bool {
    // Among threads that cooperate, a test of the id mostly picks a few.
    if !kernel.body.holds_loop() || Cooperation::of(kernel).keeps_groups {
        return false;
    }
    let (origins, resources, mut changed) = (origins(kernel), Resources::of(kernel), false);
    kernel.edit_blocks(&mut |kernel, block| {
        for instruction in &mut block.instructions {
            if let Op::Loop { body, .. } = &mut instruction.op {
                changed |= flatten(kernel, &resources, &origins, body);
            }
        }
    });
    changed
}

/// What a value follows from, each case allowing more than the one before.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Origin {
    /// Constants, uniforms and loop counters.
    Launch,
    /// The thread's position too, by arithmetic and by orderings.
    Position,
    /// Whether the position equals something, which it seldom does.
    Coincidence,
    Data,
}

fn origins(kernel: &Kernel) -> Vec<Origin> {
    fn visit(kernel: &Kernel, block: &Block, origins: &mut [Origin]) {
        for Instruction { op, results, .. } in &block.instructions {
            for induction in Loop::of(op).iter().flat_map(Loop::inductions) {
                origins[induction.parameter.index()] =
                    origins[induction.start.index()].max(origins[induction.step.index()]);
            }
            op.blocks().for_each(|inner| visit(kernel, inner, origins));
            let mut origin = Origin::Launch;
            let mut join = |value: Value| origin = origin.max(origins[value.index()]);
            op.for_each_operand(&mut join);
            op.blocks()
                .flat_map(|inner| inner.exit.values())
                .for_each(|&value| join(value));
            let is_uniform = |id| matches!(kernel.resource(id).kind, ResourceKind::Uniform { .. });
            origin = match op {
                Op::Input(input) if input.is_id() => Origin::Position,
                Op::Compare(CompareOp::Eq, ..) if origin == Origin::Position => Origin::Coincidence,
                _ if origin == Origin::Coincidence => Origin::Data,
                _ if op.is_pure() || matches!(op, Op::If { .. }) || op.resource().is_some_and(is_uniform) => {
                    origin
                }
                _ => Origin::Data,
            };
            results.iter().for_each(|result| origins[result.index()] = origin);
        }
    }
    let initial = |value| kernel.constant_of(value).map_or(Origin::Data, |_| Origin::Launch);
    let mut origins: Vec<_> = kernel.values().map(initial).collect();
    visit(kernel, &kernel.body, &mut origins);
    origins
}

fn flatten(kernel: &mut Kernel, resources: &Resources, origins: &[Origin], block: &mut Block) -> bool {
    let mut changed = false;
    for mut instruction in block.take_instructions() {
        if matches!(instruction.op, Op::If { .. } | Op::Scope { .. }) {
            instruction
                .op
                .blocks_mut()
                .for_each(|inner| changed |= flatten(kernel, resources, origins, inner));
        }
        let Op::If {
            condition,
            then,
            otherwise,
        } = &mut instruction.op
        else {
            block.instructions.push(instruction);
            continue;
        };
        let is_edge_test = match origins.get(condition.index()) {
            Some(Origin::Position) => true,
            Some(Origin::Coincidence) => then.instructions.is_empty(),
            _ => false,
        };
        if is_edge_test && then.yields() && otherwise.yields() {
            changed |= speculate(kernel, resources, *condition, [then, otherwise], block);
            if then.instructions.is_empty() && otherwise.instructions.is_empty() {
                let choices = then.exit.values().iter().zip(otherwise.exit.values());
                for (&result, (&a, &b)) in instruction.results.iter().zip(choices) {
                    let select = Op::Select(*condition, a, b);
                    block
                        .instructions
                        .push(Instruction::defining(result, select, instruction.span));
                }
                continue;
            }
        }
        block.instructions.push(instruction);
    }
    changed
}

/// Moves what may run in vain from the sides of a branch to `output`. Returns whether anything moved.
fn speculate(
    kernel: &mut Kernel,
    resources: &Resources,
    condition: Value,
    [then, otherwise]: [&mut Block; 2],
    output: &mut Block,
) -> bool {
    let harmless = |side: &Block| {
        side.ops()
            .take(BRANCH_SIZE)
            .take_while(|op| may_run_in_vain(resources, op))
            .count()
    };
    if [&*then, &*otherwise]
        .iter()
        .all(|side| harmless(side) == side.instructions.len())
    {
        output.instructions.append(&mut then.instructions);
        output.instructions.append(&mut otherwise.instructions);
        return true;
    }
    let (side, skipping, truth) = match (then.instructions.is_empty(), otherwise.instructions.is_empty()) {
        (false, true) => (then, otherwise, true),
        (true, false) => (otherwise, then, false),
        _ => return false,
    };
    let count = harmless(side);
    if side.ops().take(count).all(Op::is_pure) {
        return false;
    }
    output.instructions.extend(side.instructions.drain(..count));

    join_inner_branch(kernel, (condition, truth), side, skipping, output);
    true
}

/// If all that is left of `side` is a branch with one empty side, has that make the outer test too, in `output`.
fn join_inner_branch(
    kernel: &mut Kernel,
    (condition, truth): (Value, bool),
    side: &mut Block,
    skipping: &mut Block,
    output: &mut Block,
) {
    let [
        Instruction {
            op:
                Op::If {
                    condition: inner,
                    then,
                    otherwise,
                },
            results,
            ..
        },
    ] = &mut side.instructions[..]
    else {
        return;
    };
    let sides = [(&*then, true), (&*otherwise, false)];
    let Some((idle, is_idle_if)) = sides
        .into_iter()
        .find(|(it, _)| it.instructions.is_empty() && it.yields())
    else {
        return;
    };
    *inner = Builder::append(kernel, output, |b| {
        let is_skipping = if truth { b.not(condition) } else { condition };
        let is_idle_if = b.constant(is_idle_if);
        b.select(is_skipping, is_idle_if, *inner)
    });
    // Mostly the empty side yields what skipping does, and nothing is left to choose.
    let choices = side.exit.values().iter().zip(skipping.exit.values());
    let skipped = choices.map(|(taken, skipped)| {
        let is_same = results
            .iter()
            .zip(idle.exit.values())
            .any(|pair| pair == (taken, skipped));
        if is_same { *taken } else { *skipped }
    });
    skipping.exit = Exit::Yield(skipped.collect());
    output.instructions.append(&mut side.instructions);
}

fn may_run_in_vain(resources: &Resources, op: &Op) -> bool {
    let is_constant = op
        .effects()
        .reads
        .and_then(Target::fixed)
        .is_some_and(|id| !resources[id].is_written);
    match op {
        Op::Load(access) => is_constant && access.bounds == Bounds::Checked && !access.coherent,
        Op::Texture(texture) => is_constant && texture.action == TextureAction::Read,
        _ => op.is_pure() && !matches!(op, Op::Math(..)),
    }
}

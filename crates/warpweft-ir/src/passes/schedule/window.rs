//! Orders an interleaved stencil as a sliding window.
//!
//! Copies that advance in step load a row for the last of them long before the first needs it, and keep it in
//! registers until then. Here loads come in the order that the first result needs them, then the second, and
//! all arithmetic on a loaded value follows as soon as it can, so the value is soon dead.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;

use crate::{Block, Instruction, Op};

pub(super) fn slide_window(block: &mut Block) {
    let mut run = Vec::new();
    for mut instruction in std::mem::take(&mut block.instructions) {
        if instruction.op.is_pure() || matches!(&instruction.op, Op::Load(access) if !access.coherent) {
            run.push(instruction);
            continue;
        }
        reorder(std::mem::take(&mut run), &mut block.instructions);
        instruction.op.blocks_mut().for_each(slide_window);
        block.instructions.push(instruction);
    }
    reorder(run, &mut block.instructions);
}

/// An instruction of a run, with the others as their places in it.
#[derive(Default)]
struct Node {
    operands: Vec<usize>,
    users: Vec<usize>,
    /// Whether this is arithmetic on something loaded.
    consumes: bool,
    is_wanted: bool,
}

/// Appends instructions that depend on one another only through their values.
fn reorder(run: Vec<Instruction>, output: &mut Vec<Instruction>) {
    let mut nodes = link(&run);
    let mut waiting: Vec<_> = run.into_iter().map(Some).collect();
    for sink in 0..nodes.len() {
        if !nodes[sink].users.is_empty() {
            continue;
        }
        for next in newly_wanted(&mut nodes, sink) {
            let mut ready = VecDeque::from([next]);
            while let Some(place) = ready.pop_front() {
                let Some(instruction) = waiting[place].take() else {
                    continue;
                };
                output.push(instruction);
                let can_follow = |user: &Node| {
                    user.consumes && user.operands.iter().all(|&operand| waiting[operand].is_none())
                };
                ready.extend(
                    nodes[place]
                        .users
                        .iter()
                        .filter(|&&user| can_follow(&nodes[user])),
                );
            }
        }
    }
}

fn link(run: &[Instruction]) -> Vec<Node> {
    let (mut nodes, mut places) = (Vec::<Node>::new(), FxHashMap::default());
    for (place, Instruction { op, results, .. }) in run.iter().enumerate() {
        let mut node = Node::default();
        op.for_each_operand(|operand| node.operands.extend(places.get(&operand)));
        for &operand in &node.operands {
            nodes[operand].users.push(place);
            node.consumes |= op.is_pure() && (nodes[operand].consumes || !run[operand].op.is_pure());
        }
        nodes.push(node);
        places.extend(results.iter().map(|&result| (result, place)));
    }
    nodes
}

/// What `sink` needs and no earlier one did, in the original order.
fn newly_wanted(nodes: &mut [Node], sink: usize) -> Vec<usize> {
    let (mut wanted, mut stack) = (Vec::new(), vec![sink]);
    while let Some(place) = stack.pop() {
        if !std::mem::replace(&mut nodes[place].is_wanted, true) {
            wanted.push(place);
            stack.extend(&nodes[place].operands);
        }
    }
    wanted.sort_unstable();
    wanted
}

//! Lets values share a register when their lives do not overlap, so that large kernels fit in the cache.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use rustc_hash::{FxHashMap, FxHashSet};
use warpweft_ir::{Kernel, Value};

use super::steps::{Action, Step, drop_steps};

#[derive(Default)]
pub struct Allocation {
    /// The register of each value.
    pub registers: Vec<u32>,
    pub count: usize,
    /// The constants, with their bits.
    pub constants: Vec<(Value, u64)>,
    /// The cells that each thread has to find zero.
    pub zeroed: Vec<Value>,
}

/// The first and the last step at which a value is needed.
#[derive(Clone, Copy)]
struct Life {
    first: usize,
    last: usize,
}

impl Allocation {
    fn add_register(&mut self) -> u32 {
        self.count += 1;
        self.count as u32 - 1
    }
}

pub fn allocate(kernel: &Kernel, steps: &mut Vec<Step>, lasting_cells: &FxHashSet<Value>) -> Allocation {
    let mut lives = lives(kernel, steps);
    let aliases = read_cells_in_place(steps, &mut lives);
    let mut allocation = Allocation {
        registers: vec![0; kernel.value_count()],
        ..Allocation::default()
    };
    let mut computed = Vec::new();
    for (value, life) in kernel.values().zip(lives) {
        let Some(life) = life else { continue };
        if let Some(constant) = kernel.constant_of(value) {
            allocation.constants.push((value, constant.bits));
        } else if lasting_cells.contains(&value) {
            allocation.zeroed.push(value);
        } else {
            computed.push((life, value));
            continue;
        }
        allocation.registers[value.index()] = allocation.add_register();
    }

    computed.sort_by_key(|(life, _)| life.first);
    let mut in_use: BinaryHeap<Reverse<(usize, u32)>> = BinaryHeap::new();
    for (life, value) in computed {
        let register = match in_use.peek() {
            Some(&Reverse((last, register))) if last < life.first => {
                in_use.pop();
                register
            }
            _ => allocation.add_register(),
        };
        in_use.push(Reverse((life.last, register)));
        allocation.registers[value.index()] = register;
    }
    for (result, cell) in aliases {
        allocation.registers[result.index()] = allocation.registers[cell.index()];
    }
    allocation
}

/// Drops each read of a cell that keeps its value for as long as that is needed. Gives the results with their cells.
fn read_cells_in_place(steps: &mut Vec<Step>, lives: &mut [Option<Life>]) -> Vec<(Value, Value)> {
    let (mut aliases, mut is_dropped) = (Vec::new(), vec![false; steps.len()]);
    let mut next_writes: FxHashMap<Value, usize> = FxHashMap::default();
    for (position, step) in steps.iter().enumerate().rev() {
        match step.action {
            Action::Set { cell, .. } => _ = next_writes.insert(cell, position),
            Action::Get {
                result,
                cell,
                may_be_unset: false,
            } => {
                let next_write = next_writes.get(&cell).copied().unwrap_or(usize::MAX);
                if let Some(read) = lives[result.index()].take_if(|read| read.last < next_write)
                    && let Some(life) = &mut lives[cell.index()]
                {
                    life.last = life.last.max(read.last);
                    aliases.push((result, cell));
                    is_dropped[position] = true;
                }
            }
            _ => {}
        }
    }
    drop_steps(steps, &is_dropped);
    aliases
}

fn lives(kernel: &Kernel, steps: &[Step]) -> Vec<Option<Life>> {
    let mut lives: Vec<Option<Life>> = vec![None; kernel.value_count()];
    // Around the current step, outermost first: where each region opens, and each loop's whole extent.
    let mut openings: Vec<usize> = Vec::new();
    let mut loops: Vec<Life> = Vec::new();
    for (position, step) in steps.iter().enumerate() {
        match step.action {
            Action::If { .. } => openings.push(position),
            Action::Enter { end, .. } => {
                openings.push(position);
                if matches!(steps[end - 1].action, Action::Repeat { .. }) {
                    loops.push(Life {
                        first: position,
                        last: end,
                    });
                }
            }
            Action::End => {
                openings.pop();
                loops.pop_if(|innermost| innermost.last == position);
            }
            _ => {}
        }
        // A value that comes from outside a loop is needed again in the next iteration.
        let mut touch = |value: Value, first: usize| {
            let life = lives[value.index()].get_or_insert(Life {
                first,
                last: position,
            });
            let outside = loops.partition_point(|around| around.first <= life.first);
            life.last = life
                .last
                .max(loops.get(outside).map_or(position, |around| around.last));
        };
        match &step.action {
            Action::Compute(computation) => {
                computation
                    .operands
                    .iter()
                    .for_each(|&operand| touch(operand, position));
                touch(computation.result, position);
            }
            Action::Leaf(leaf) => {
                leaf.op.for_each_operand(|operand| touch(operand, position));
                leaf.results.iter().for_each(|&result| touch(result, position));
            }
            &Action::Get {
                result: value, cell, ..
            }
            | &Action::Set { cell, value } => {
                touch(cell, position);
                touch(value, position);
            }
            Action::Unset { cells, .. } => cells.iter().for_each(|&cell| touch(cell, position)),
            Action::If { condition, .. } => touch(*condition, position),
            Action::Enter { moves, .. } | Action::Repeat { moves, .. } | Action::Leave { moves, .. } => {
                // Lanes that leave early write a region's results, which then outlast all of it.
                let first = match step.action {
                    Action::Leave { depth, .. } => openings[depth],
                    _ => position,
                };
                for &(to, from) in moves {
                    touch(to, first);
                    touch(from, position);
                }
            }
            Action::Barrier(_) | Action::SubgroupBarrier(_) | Action::Fence(_) => {}
            Action::Else { .. } | Action::End | Action::Return | Action::Finish => {}
        }
    }
    lives
}

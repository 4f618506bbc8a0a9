//! Lets values share a register when their lives do not overlap, so that large kernels fit in the cache.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use warpweft_ir::{Kernel, Value};

use super::{Action, Step};

pub struct Allocation {
    pub registers: Vec<u32>,
    pub count: usize,
    pub constants: Vec<(u32, u64)>,
}

/// The first and the last step at which a value is needed.
#[derive(Clone, Copy)]
struct Life {
    first: usize,
    last: usize,
}

pub fn allocate(kernel: &Kernel, steps: &[Step]) -> Allocation {
    let mut allocation = Allocation {
        registers: vec![0; kernel.value_count()],
        count: 0,
        constants: Vec::new(),
    };
    let mut computed = Vec::new();
    for (value, life) in kernel.values().zip(lives(kernel, steps)) {
        match (life, kernel.constant_of(value)) {
            (None, _) => {}
            (Some(life), None) => computed.push((life, value)),
            (Some(_), Some(constant)) => {
                allocation.registers[value.index()] = allocation.count as u32;
                allocation
                    .constants
                    .push((allocation.count as u32, constant.bits));
                allocation.count += 1;
            }
        }
    }

    computed.sort_by_key(|(life, _)| life.first);
    let mut in_use: BinaryHeap<Reverse<(usize, u32)>> = BinaryHeap::new();
    for (life, value) in computed {
        let register = match in_use.peek() {
            Some(&Reverse((last, register))) if last < life.first => {
                in_use.pop();
                register
            }
            _ => {
                allocation.count += 1;
                allocation.count as u32 - 1
            }
        };
        in_use.push(Reverse((life.last, register)));
        allocation.registers[value.index()] = register;
    }
    allocation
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
            Action::Leaf(op, results) => {
                op.for_each_operand(|operand| touch(operand, position));
                results.iter().for_each(|&result| touch(result, position));
            }
            Action::Variable { values, .. } => values.iter().for_each(|&value| touch(value, position)),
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
            Action::Else { .. } | Action::End | Action::Return | Action::Finish => {}
        }
    }
    lives
}

//! Gives each spilled value a place in the frame, which values with disjoint lifetimes share.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::Allocated;
use super::lifetimes::Lifetimes;
use crate::machine::{Class, Code, Place, Reg};

/// Replaces every [`Place::Slot`], using the frame from `start` on.
pub(super) fn assign(code: &Code, lifetimes: &Lifetimes, allocated: &mut Allocated, start: u32) {
    let mut is_spilled = vec![false; code.registers.len()];
    for_each_slot(allocated, |reg| {
        is_spilled[reg.index()] = true;
        Place::Slot(reg)
    });
    let mut spilled: Vec<_> = Reg::all(is_spilled.len())
        .filter(|reg| is_spilled[reg.index()])
        .collect();
    spilled.sort_by_key(|&reg| lifetimes.get(reg).start);

    let mut offsets = vec![0; code.registers.len()];
    let mut end = start;
    // Scalars come first, where they have short displacements and share cache lines.
    for (class, size) in [(Class::Scalar, 8), (Class::Vector, 32)] {
        end = end.next_multiple_of(size);
        let mut in_use = BinaryHeap::new();
        for &reg in spilled
            .iter()
            .filter(|reg| code.registers[reg.index()].class == class)
        {
            let lifetime = lifetimes.get(reg);
            offsets[reg.index()] = match in_use.peek() {
                Some(&Reverse((last_use, offset))) if last_use < lifetime.start => {
                    in_use.pop();
                    offset
                }
                _ => {
                    end += size;
                    end - size
                }
            };
            in_use.push(Reverse((
                lifetime.end.max(lifetime.rewritten_at),
                offsets[reg.index()],
            )));
        }
    }
    for_each_slot(allocated, |reg| Place::Frame(offsets[reg.index()] as i32));
    allocated.frame_size = end;
}

fn for_each_slot(allocated: &mut Allocated, mut replace: impl FnMut(Reg) -> Place) {
    let mut visit = |place: &mut Place| {
        if let Place::Slot(reg) = *place {
            *place = replace(reg);
        }
    };
    for step in &mut allocated.steps {
        visit(&mut step.result);
        step.operands.iter_mut().for_each(&mut visit);
        for edge in &mut step.moves {
            visit(&mut edge.to);
            visit(&mut edge.from);
        }
    }
}

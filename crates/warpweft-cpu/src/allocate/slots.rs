//! Gives each spilled value a place in the frame, which values with disjoint lifetimes share.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::Allocated;
use super::lifetimes::Lifetimes;
use crate::machine::{Class, Code, Location, Op, Reg};

/// Replaces every [`Location::Slot`], using the frame from `start` on.
pub(super) fn assign(code: &Code, lifetimes: &Lifetimes, allocated: &mut Allocated, start: u32) {
    let mut is_spilled = vec![false; code.registers.len()];
    for_each_slot(allocated, |reg| {
        is_spilled[reg.index()] = true;
        Location::Slot(reg)
    });
    let owners = find_owners(code, lifetimes, &is_spilled);
    let mut spilled: Vec<_> = Reg::all(is_spilled.len())
        .filter(|reg| is_spilled[reg.index()])
        .collect();
    spilled.sort_by_key(|&reg| lifetimes.get(reg).start);

    let mut offsets = vec![None; code.registers.len()];
    let mut end = start;
    // Scalars come first, where they have short displacements and share cache lines.
    let vector_size = code.description.vector_size() as u32;
    for (class, size) in [(Class::Scalar, 8), (Class::Mask, 8), (Class::Vector, vector_size)] {
        end = end.next_multiple_of(size);
        let mut in_use = BinaryHeap::new();
        for &reg in spilled
            .iter()
            .filter(|reg| code.registers[reg.index()].class == class)
        {
            let owner = owners[reg.index()];
            if offsets[owner.index()].is_some() {
                continue;
            }
            let offset = match in_use.peek() {
                Some(&Reverse((last_use, offset))) if last_use < lifetimes.get(reg).start => {
                    in_use.pop();
                    offset
                }
                _ => {
                    end += size;
                    end - size
                }
            };
            let lifetime = lifetimes.get(owner);
            in_use.push(Reverse((lifetime.end.max(lifetime.rewritten_at), offset)));
            offsets[owner.index()] = Some(offset);
        }
    }
    for_each_slot(allocated, |reg| {
        let offset = offsets[owners[reg.index()].index()];
        Location::Frame(offset.expect("every spilled value has a slot") as i32)
    });
    allocated.frame_size = end;
}

/// Whose slot each value has. One that becomes a loop's parameter takes that one's, if they are never live
/// together, and so needs no move.
fn find_owners(code: &Code, lifetimes: &Lifetimes, is_spilled: &[bool]) -> Vec<Reg> {
    let mut owners: Vec<_> = Reg::all(code.registers.len()).collect();
    for carry in code.instructions.iter().filter(|carry| carry.op == Op::Carry) {
        let (value, parameter) = (lifetimes.get(carry.operands[0]), lifetimes.get(carry.result));
        let comes_before = value.end == parameter.start;
        let comes_after = value.start >= parameter.end && value.end <= parameter.rewritten_at;
        if is_spilled[carry.result.index()] && value.rewritten_at == 0 && (comes_before || comes_after) {
            owners[carry.operands[0].index()] = carry.result;
        }
    }
    owners
}

fn for_each_slot(allocated: &mut Allocated, mut replace: impl FnMut(Reg) -> Location) {
    let mut visit = |place: &mut Location| {
        if let Location::Slot(reg) = *place {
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

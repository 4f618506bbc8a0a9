//! Where in the list of instructions each register is live, and where it is used.
//!
//! Control is structured, so a lifetime is one interval: from the first mention to the last, and on to the
//! end of any loop that was entered in between.

use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::machine::{Class, Code, Op, Reg};

#[derive(Clone, Copy)]
pub(super) struct Lifetime {
    pub start: usize,
    pub end: usize,
    /// Where it would end if cold code did not use it.
    hot_end: usize,
    /// For a loop's parameter, the end of that loop, where it is written again.
    pub rewritten_at: usize,
    pub is_reassigned: bool,
}

pub(super) struct Lifetimes {
    lifetimes: Vec<Lifetime>,
    /// The uses that matter for speed, sorted by register and then by position.
    uses: Vec<u32>,
    first_use: Vec<u32>,
    /// The position of each loop's `Repeat`, by that of its `Loop`.
    loop_ends: FxHashMap<usize, usize>,
    /// How many computed values of each class are live after each instruction.
    live: Vec<[i32; Class::COUNT]>,
}

impl Lifetimes {
    pub fn of(code: &Code) -> Self {
        let loop_ends = find_loops(code);
        let mut lifetimes: Vec<_> = (code.registers.iter())
            .map(|info| Lifetime {
                start: if info.is_computed() { usize::MAX } else { 0 },
                end: 0,
                hot_end: 0,
                rewritten_at: 0,
                is_reassigned: false,
            })
            .collect();
        let mut uses = Vec::new();
        let mut open: Vec<Range<usize>> = Vec::new();
        let mut carries = Vec::new();
        for (position, instruction) in code.instructions.iter().enumerate() {
            if instruction.op == Op::Carry {
                carries.push(instruction);
                continue;
            }
            let mut mention = |reg: Reg, is_use: bool| {
                let lifetime = &mut lifetimes[reg.index()];
                lifetime.is_reassigned |= !is_use && lifetime.start < position;
                lifetime.start = lifetime.start.min(position);
                let entered = open.partition_point(|span| span.start <= lifetime.start);
                let end = open.get(entered).map_or(position, |span| span.end);
                lifetime.end = lifetime.end.max(end);
                if !instruction.is_cold || code.instructions[lifetime.start].is_cold {
                    lifetime.hot_end = lifetime.hot_end.max(end);
                    uses.extend(is_use.then_some((reg, position as u32)));
                }
            };
            let carried = carries.iter().map(|carry| carry.operands[0]);
            instruction
                .inputs()
                .chain(carried)
                .for_each(|reg| mention(reg, true));
            mention(instruction.result, false);
            match instruction.op {
                Op::Loop(_) => {
                    carries.iter().for_each(|carry| mention(carry.result, false));
                    for carry in &carries {
                        lifetimes[carry.result.index()].rewritten_at = loop_ends[&position];
                    }
                    open.push(position..loop_ends[&position]);
                }
                Op::Repeat(_) => drop(open.pop()),
                _ => {}
            }
            carries.clear();
        }
        let (first_use, uses) = group_by_register(&uses, lifetimes.len());
        Self {
            live: count_live(code, &lifetimes),
            lifetimes,
            uses,
            first_use,
            loop_ends,
        }
    }

    pub fn get(&self, reg: Reg) -> &Lifetime {
        &self.lifetimes[reg.index()]
    }

    /// The first use after `position` that matters for speed.
    pub fn next_use(&self, reg: Reg, position: usize) -> Option<usize> {
        let uses = &self.uses[self.first_use[reg.index()] as usize..self.first_use[reg.index() + 1] as usize];
        let next = uses.partition_point(|&used| used as usize <= position);
        uses.get(next).map(|&used| used as usize)
    }

    pub fn loop_end(&self, start: usize) -> usize {
        self.loop_ends[&start]
    }

    pub fn live_after(&self, position: usize) -> [i32; Class::COUNT] {
        self.live[position]
    }
}

fn find_loops(code: &Code) -> FxHashMap<usize, usize> {
    let (mut ends, mut open) = (FxHashMap::default(), Vec::new());
    for (position, instruction) in code.instructions.iter().enumerate() {
        match instruction.op {
            Op::Loop(_) => open.push(position),
            Op::Repeat(_) => ends.extend(open.pop().map(|start| (start, position))),
            _ => {}
        }
    }
    ends
}

/// A counting sort: where each register's positions start, and the positions.
fn group_by_register(uses: &[(Reg, u32)], register_count: usize) -> (Vec<u32>, Vec<u32>) {
    let mut starts = vec![0; register_count + 1];
    uses.iter().for_each(|(reg, _)| starts[reg.index()] += 1);
    for index in 1..starts.len() {
        starts[index] += starts[index - 1];
    }
    let mut positions = vec![0; uses.len()];
    for &(reg, position) in uses.iter().rev() {
        starts[reg.index()] -= 1;
        positions[starts[reg.index()] as usize] = position;
    }
    (starts, positions)
}

fn count_live(code: &Code, lifetimes: &[Lifetime]) -> Vec<[i32; Class::COUNT]> {
    let mut live = vec![[0; Class::COUNT]; code.instructions.len()];
    for (info, lifetime) in code.registers.iter().zip(lifetimes) {
        if info.is_computed() && lifetime.start < lifetime.hot_end {
            live[lifetime.start][info.class as usize] += 1;
            live[lifetime.hot_end][info.class as usize] -= 1;
        }
    }
    for position in 1..live.len() {
        live[position] = std::array::from_fn(|class| live[position][class] + live[position - 1][class]);
    }
    live
}

//! Chooses what stays in registers for the length of a loop.

use rustc_hash::FxHashMap;

use super::Allocator;
use super::state::{State, members};
use crate::machine::{Class, Location, Op, Reg};

/// The registers of each class that a loop's parameters leave for working.
const WORKING_REGISTERS: [usize; Class::COUNT] = [4, 4, 2];

/// What a walk over a loop's body finds.
struct Body {
    /// The most values of each class that are live at once, beyond those that are live at the start.
    growth: [i32; Class::COUNT],
    /// The values from outside that it uses, the most used first.
    outsiders: Vec<Reg>,
    clobbers_registers: bool,
}

impl Allocator<'_> {
    /// The state at the start of each iteration of the loop here.
    pub(super) fn plan_loop(&self) -> State {
        let body = self.survey_body();
        let mut head = State::EMPTY;
        for class in Class::ALL {
            let registers = self.code.description.registers[class as usize];
            let is_of_class = |reg: Reg| self.code.registers[reg.index()].class == class;
            let parameters: Vec<_> = self.carries.iter().filter(|carry| is_of_class(carry.0)).collect();
            let capacity = registers.count_ones() as usize;

            // Outsiders get the registers that the body's own values never need: first those that it uses.
            let mut kept: Vec<_> = body
                .outsiders
                .iter()
                .copied()
                .filter(|&reg| is_of_class(reg))
                .collect();
            let mut room = capacity.saturating_sub(body.growth[class as usize] as usize + parameters.len());
            if kept.len() > room {
                room = room.saturating_sub(1);
            }
            let held = members(self.state.occupied(class)).map(|number| self.state.holder(class, number));
            let bystanders: Vec<_> = held
                .filter(|&reg| self.lifetimes.get(reg).end > self.position && !kept.contains(&reg))
                .collect();
            kept.extend(bystanders);
            kept.truncate(if body.clobbers_registers { 0 } else { room });

            let parameters = parameters
                .iter()
                .take(capacity.saturating_sub(WORKING_REGISTERS[class as usize].max(kept.len())));
            let wanted: Vec<_> = kept
                .iter()
                .map(|&reg| (reg, reg))
                .chain(parameters.map(|&&carry| carry))
                .collect();
            let mut homeless = Vec::new();
            for (reg, source) in wanted {
                let lifetime = self.lifetimes.get(reg);
                let is_written = reg != source || lifetime.is_reassigned;
                match self.state.find(class, source) {
                    Some(number) if head.holder(class, number) == Reg::NONE => {
                        head.set(
                            class,
                            number,
                            reg,
                            is_written || self.state.is_dirty(class, number),
                        );
                    }
                    _ => homeless.push((reg, is_written)),
                }
            }
            for ((reg, is_written), number) in homeless
                .into_iter()
                .zip(members(registers & !head.occupied(class)))
            {
                head.set(class, number, reg, is_written);
            }
        }
        head
    }

    fn survey_body(&self) -> Body {
        let start = self.position;
        let is_cold = self.code.instructions[start].is_cold;
        let at_start = self.lifetimes.live_after(start);
        let mut weights: FxHashMap<Reg, u64> = FxHashMap::default();
        let (mut growth, mut depth, mut clobbers_registers) = ([0; Class::COUNT], 0, false);
        for position in start + 1..self.lifetimes.loop_end(start) {
            let instruction = &self.code.instructions[position];
            if instruction.is_cold != is_cold {
                continue;
            }
            match instruction.op {
                Op::Loop(_) => depth += 1,
                Op::Repeat(_) => depth -= 1,
                op => clobbers_registers |= op.clobbers_registers(),
            }
            let live = self.lifetimes.live_after(position);
            growth = std::array::from_fn(|class| growth[class].max(live[class] - at_start[class]));
            for reg in instruction.inputs().filter(|&reg| self.is_outsider(reg)) {
                *weights.entry(reg).or_default() += 1 << (3 * depth.min(8));
            }
        }
        let mut outsiders: Vec<_> = weights.keys().copied().collect();
        // One that the loop assigns costs a store as well as a load.
        outsiders.sort_by_key(|&reg| {
            let weight = weights[&reg] << u32::from(self.lifetimes.get(reg).is_reassigned);
            (std::cmp::Reverse(weight), reg)
        });
        Body {
            growth,
            outsiders,
            clobbers_registers,
        }
    }

    fn is_outsider(&self, reg: Reg) -> bool {
        match self.code.registers[reg.index()].home {
            Location::Slot(_) => self.lifetimes.get(reg).start < self.position,
            Location::Constant(_) | Location::Context(_) | Location::Frame(_) => true,
            _ => false,
        }
    }
}

//! Removes what nothing uses, and moves what only cold code uses into that code.
//!
//! The lane stage offers each value in every form that it has. This is what keeps the unused ones free.

use rustc_hash::FxHashMap;

use super::{Code, Instruction, Location, Op, Reg, RegInfo};

/// The most instructions that are repeated for one operand of cold code. One that is used twice counts twice.
const SINKING_LIMIT: u32 = 120;

pub(super) fn prune(code: &mut Code) {
    remove_unused(code);
    if code.instructions.iter().any(|instruction| instruction.is_cold) {
        sink_into_cold_code(code);
        remove_unused(code);
    }
}

/// Which registers the instructions that pass `is_root` depend on.
fn needed_by(
    code: &Code,
    is_root: impl Fn(&Instruction) -> bool,
    follows: impl Fn(Reg) -> bool,
) -> Vec<bool> {
    // The definitions of each register, as a linked list.
    let mut last_definition = vec![None; code.registers.len()];
    let mut earlier_definition = Vec::with_capacity(code.instructions.len());
    let mut pending = Vec::new();
    for (position, instruction) in code.instructions.iter().enumerate() {
        earlier_definition.push(last_definition[instruction.result.index()].replace(position as u32));
        if is_root(instruction) {
            pending.extend(instruction.inputs());
        }
    }
    let mut needed = vec![false; code.registers.len()];
    while let Some(reg) = pending.pop() {
        if std::mem::replace(&mut needed[reg.index()], true) || !follows(reg) {
            continue;
        }
        let mut definition = last_definition[reg.index()];
        while let Some(position) = definition {
            pending.extend(code.instructions[position as usize].inputs());
            definition = earlier_definition[position as usize];
        }
    }
    needed
}

pub(super) fn remove_unused(code: &mut Code) {
    let needed = needed_by(code, |instruction| instruction.op.has_effect(), |_| true);
    code.instructions
        .retain(|instruction| instruction.op.has_effect() || needed[instruction.result.index()]);
}

fn sink_into_cold_code(code: &mut Code) {
    let is_pure = |reg: Reg| code.registers[reg.index()].is_pure;
    let is_hot = needed_by(
        code,
        |instruction| !instruction.is_cold && !is_pure(instruction.result),
        is_pure,
    );
    let instructions = std::mem::take(&mut code.instructions);
    let mut costs = vec![0; code.registers.len()];
    let mut sinker = Sinker {
        definitions: vec![None; code.registers.len()],
        copies: FxHashMap::default(),
        code,
    };
    for mut instruction in instructions {
        let result = instruction.result.index();
        if instruction.is_cold {
            if matches!(instruction.op, Op::Label(_)) {
                sinker.copies.clear();
            }
            // Nothing may come between the carries of one loop.
            if instruction.op != Op::Carry {
                instruction.operands = instruction.operands.map(|reg| sinker.local_copy(reg));
            }
        } else if sinker.code.registers[result].is_pure && !is_hot[result] {
            let cost = 1 + instruction.inputs().map(|reg| costs[reg.index()]).sum::<u32>();
            costs[result] = cost.min(SINKING_LIMIT);
            sinker.definitions[result] = (cost < SINKING_LIMIT).then_some(instruction);
        }
        sinker.code.instructions.push(instruction);
    }
}

struct Sinker<'a> {
    code: &'a mut Code,
    /// Of the registers that may be sunk.
    definitions: Vec<Option<Instruction>>,
    /// What has been repeated since the last label.
    copies: FxHashMap<Reg, Reg>,
}

impl Sinker<'_> {
    fn local_copy(&mut self, reg: Reg) -> Reg {
        let Some(definition) = self.definitions[reg.index()] else {
            return reg;
        };
        if let Some(&copy) = self.copies.get(&reg) {
            return copy;
        }
        let operands = definition.operands.map(|operand| self.local_copy(operand));
        let result = Reg(self.code.registers.len() as u32);
        self.code.registers.push(RegInfo {
            home: Location::Slot(result),
            ..self.code.registers[reg.index()]
        });
        self.code.instructions.push(Instruction {
            result,
            operands,
            is_cold: true,
            ..definition
        });
        self.copies.insert(reg, result);
        result
    }
}

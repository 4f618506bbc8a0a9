//! Orders straight-line code to need fewer registers.
//!
//! An operation on a single computed value can wait until its result is wanted, at no cost in registers. So
//! four texels are not unpacked into sixteen channels before the first of those is used.

use super::{Code, Instruction, Op, Reg};

/// The longest chain that waits. A longer one is better interleaved with the same chain of the other parts.
const CHAIN_LIMIT: u8 = 5;

struct Order {
    output: Vec<Instruction>,
    /// For each register, its definition if that is waiting, and the length of the chain that it ends.
    waiting: Vec<Option<(Instruction, u8)>>,
}

impl Order {
    fn release(&mut self, reg: Reg) {
        if let Some((definition, _)) = self.waiting[reg.index()].take() {
            self.emit(definition);
        }
    }

    fn emit(&mut self, instruction: Instruction) {
        instruction.inputs().for_each(|reg| self.release(reg));
        self.output.push(instruction);
    }
}

pub(super) fn defer_unary_operations(code: &mut Code) {
    let mut order = Order {
        output: Vec::with_capacity(code.instructions.len()),
        waiting: vec![None; code.registers.len()],
    };
    let mut deferred = Vec::new();
    for &instruction in &code.instructions {
        let mut computed = instruction
            .inputs()
            .filter(|reg| code.registers[reg.index()].is_computed());
        let (source, is_unary) = (computed.next().unwrap_or(Reg::NONE), computed.next().is_none());
        let length = order.waiting[source.index()].map_or(0, |(_, length)| length) + 1;
        let is_vector = matches!(instruction.op, Op::Vector(_));
        if is_vector
            && is_unary
            && length <= CHAIN_LIMIT
            && code.registers[instruction.result.index()].is_pure
        {
            order.waiting[instruction.result.index()] = Some((instruction, length));
            deferred.push(instruction.result);
            continue;
        }
        if !matches!(
            instruction.op,
            Op::Copy(_) | Op::Scalar(..) | Op::Vector(_) | Op::Mask(_) | Op::Load(..) | Op::Store(..)
        ) {
            deferred.drain(..).for_each(|reg| order.release(reg));
        }
        order.emit(instruction);
    }
    code.instructions = order.output;
}

//! Makes one operation of two bitwise ones, where a processor has any function of three vectors.

use super::{Code, Instruction, Op, Reg, VectorOp};

/// For each of three operands, the entries of a truth table in which it is set.
pub const TRUTH_TABLES: [u8; 3] = [0xf0, 0xcc, 0xaa];

fn apply(op: Op, a: u8, b: u8) -> Option<u8> {
    match op {
        Op::Vector(VectorOp::And) => Some(a & b),
        Op::Vector(VectorOp::AndNot) => Some(!a & b),
        Op::Vector(VectorOp::Or) => Some(a | b),
        Op::Vector(VectorOp::Xor) => Some(a ^ b),
        _ => None,
    }
}

/// `outer` as a function of its other operand and of those of `inner`, which gives the operand at `position`.
fn fused(outer: &Instruction, position: usize, inner: &Instruction) -> Option<Instruction> {
    let mut tables = [TRUTH_TABLES[2]; 2];
    tables[position] = apply(inner.op, TRUTH_TABLES[0], TRUTH_TABLES[1])?;
    Some(Instruction {
        op: Op::Vector(VectorOp::Logic(apply(outer.op, tables[0], tables[1])?)),
        operands: [
            inner.operands[0],
            inner.operands[1],
            outer.operands[1 - position],
            Reg::NONE,
        ],
        ..*outer
    })
}

/// Leaves the operations that it has replaced, unused.
pub(super) fn fuse_logic(code: &mut Code) {
    let mut uses = vec![0u32; code.registers.len()];
    let inputs = code.instructions.iter().flat_map(Instruction::inputs);
    inputs.for_each(|reg| uses[reg.index()] += 1);
    // Where each pure value is defined. Only one of the same straight run is moved.
    let (mut definitions, mut run_start) = (vec![None; code.registers.len()], 0);
    for place in 0..code.instructions.len() {
        let outer = code.instructions[place];
        if matches!(outer.op, Op::Label(_) | Op::Loop(_)) {
            run_start = place;
        }
        if !code.registers[outer.result.index()].is_pure {
            continue;
        }
        let fusing = |position: usize| {
            let operand = outer.operands[position].index();
            let inner = definitions[operand].filter(|&inner| inner >= run_start && uses[operand] == 1)?;
            fused(&outer, position, &code.instructions[inner])
        };
        if let Some(instruction) = fusing(0).or_else(|| fusing(1)) {
            code.instructions[place] = instruction;
        }
        definitions[outer.result.index()] = Some(place);
    }
}

//! Puts allocated code in the order in which every target encodes it: the hot code, then the cold.

use crate::allocate::{Allocated, Move, Step};
use crate::layout::Ring;
use crate::machine::{Class, Condition, Label, Location, Op, Width};

/// The instructions of one processor.
pub trait Encoder {
    fn new_label(&mut self) -> Label;

    fn place(&mut self, label: Label);

    /// Pads the code, ahead of a hot loop.
    fn align(&mut self);

    fn jump(&mut self, to: Label);

    fn branch(&mut self, condition: Condition, width: Width, a: Location, b: Location, to: Label);

    fn copy(&mut self, class: Class, to: Location, from: Location);

    /// Encodes a step that is none of the above. Returns how many of those that follow it has encoded with it.
    fn compute(&mut self, step: &Step, following: &[&Step]) -> usize;

    /// Zeroes shared memory, and goes on as the first gang of a group.
    fn start_group(&mut self, ring: &Ring);

    /// Goes on to the next group of the row, at `start`, once every gang has ended.
    fn end_group(&mut self, ring: &Ring, start: Label);

    /// Returns from the call.
    fn exit(&mut self);
}

/// Encodes all that follows the entry of a call.
pub fn encode(encoder: &mut impl Encoder, allocated: &Allocated, ring: &Ring) {
    let (cold, hot): (Vec<_>, Vec<_>) = allocated.steps.iter().partition(|step| step.is_cold);
    let start = encoder.new_label();
    if ring.runs_groups {
        encoder.place(start);
        encoder.start_group(ring);
    }
    let mut detours = encode_steps(encoder, &hot);
    if ring.runs_groups {
        encoder.end_group(ring, start);
    }
    encoder.exit();
    detours.extend(encode_steps(encoder, &cold));
    for Detour { start, moves, to } in detours {
        encoder.place(start);
        encode_moves(encoder, moves);
        encoder.jump(to);
    }
}

/// The moves that a branch makes on its way.
struct Detour<'a> {
    start: Label,
    moves: &'a [Move],
    to: Label,
}

fn encode_steps<'a>(encoder: &mut impl Encoder, mut steps: &[&'a Step]) -> Vec<Detour<'a>> {
    let mut detours = Vec::new();
    while let Some((&step, following)) = steps.split_first() {
        steps = following;
        let ([a, b, ..], moves) = (step.operands, &step.moves[..]);
        match step.op {
            Op::Carry => {}
            Op::Copy(class) => encoder.copy(class, step.result, a),
            Op::Label(label) => encoder.place(label),
            Op::Loop(label) => {
                encode_moves(encoder, moves);
                if !step.is_cold {
                    encoder.align();
                }
                encoder.place(label);
            }
            Op::Jump(to) | Op::Repeat(to) => {
                encode_moves(encoder, moves);
                if !comes_next(to, following) {
                    encoder.jump(to);
                }
            }
            Op::Branch(condition, width, to) if !moves.is_empty() => {
                let start = encoder.new_label();
                detours.push(Detour { start, moves, to });
                encoder.branch(condition, width, a, b, start);
            }
            Op::Branch(condition, width, to) => match jump_that_is_skipped(to, following) {
                Some(elsewhere) => {
                    encoder.branch(condition.negated(), width, a, b, elsewhere);
                    steps = &following[1..];
                }
                None => encoder.branch(condition, width, a, b, to),
            },
            _ => steps = &following[encoder.compute(step, following)..],
        }
    }
    detours
}

fn encode_moves(encoder: &mut impl Encoder, moves: &[Move]) {
    for step in moves {
        encoder.copy(step.class, step.to, step.from);
    }
}

fn comes_next(label: Label, steps: &[&Step]) -> bool {
    steps
        .iter()
        .take_while(|step| matches!(step.op, Op::Label(_)))
        .any(|step| step.op == Op::Label(label))
}

/// Where the first step leads, if it is a plain jump and all that lies before `label`.
fn jump_that_is_skipped(label: Label, steps: &[&Step]) -> Option<Label> {
    let (jump, rest) = steps.split_first()?;
    let (Op::Jump(to) | Op::Repeat(to)) = jump.op else {
        return None;
    };
    (jump.moves.is_empty() && comes_next(label, rest)).then_some(to)
}

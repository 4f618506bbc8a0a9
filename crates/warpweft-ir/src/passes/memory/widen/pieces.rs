//! Writes the access that moves several neighbouring scalars at once.

use super::runs::Action;
use crate::{
    Access, Address, AtomicOp, BinaryOp, Bounds, Builder, Instruction, Op, Scalar, Span, Value, Values,
};

/// One scalar of an access.
#[derive(Clone, Copy)]
pub(super) struct Part {
    /// Where its access is in the block.
    pub position: usize,
    pub offset: i64,
    pub element: Scalar,
    pub bounds: Bounds,
    /// What is loaded, stored or added.
    pub value: Value,
}

/// Parts that fill an aligned range of 1 to 16 bytes, in order.
pub(super) struct Piece {
    pub action: Action,
    /// The address of offset 0.
    pub base: Address,
    pub parts: Vec<Part>,
    pub span: Span,
}

impl Piece {
    /// Where in the block it is moved.
    pub fn position(&self) -> usize {
        let positions = self.parts.iter().map(|part| part.position);
        let position = if self.action == Action::Load {
            positions.min()
        } else {
            positions.max()
        };
        position.expect("a piece has parts")
    }

    pub fn guards(&self) -> impl Iterator<Item = Value> {
        self.parts.iter().filter_map(|part| match part.bounds {
            Bounds::Guarded(guard) => Some(guard),
            _ => None,
        })
    }

    pub fn has_one_guard(&self) -> bool {
        self.parts.iter().all(|part| part.bounds == self.parts[0].bounds)
    }

    /// A piece that may reach past the end of its resource then moves part by part.
    pub fn build(&self, b: &mut Builder) {
        b.set_span(self.span);
        let is_plain = self.parts.len() == 1 || (self.has_one_guard() && self.action != Action::Add);
        let loaded = if is_plain {
            self.transfer(b, &self.parts, self.parts[0].bounds)
        } else {
            let all_hold = self
                .guards()
                .fold(b.constant(true), |all, guard| b.and(all, guard));
            let one_by_one = |b: &mut Builder| {
                let parts = self.parts.chunks(1);
                parts
                    .flat_map(|part| self.transfer(b, part, part[0].bounds))
                    .collect()
            };
            b.branch(
                all_hold,
                |b| self.transfer(b, &self.parts, Bounds::Proved),
                one_by_one,
            )
        };
        for (part, value) in self.parts.iter().zip(loaded) {
            b.push(Instruction::copy(part.value, value));
        }
    }

    /// Returns what is loaded for each part.
    fn transfer(&self, b: &mut Builder, parts: &[Part], bounds: Bounds) -> Values {
        let (start, size) = (
            parts[0].offset,
            parts.iter().map(|part| part.element.size()).sum::<u32>(),
        );
        let is_alike = parts.iter().all(|part| part.element == parts[0].element);
        let element = match size {
            _ if parts.len() == 1 || (is_alike && parts[0].element.size() == 4) => parts[0].element,
            2 => Scalar::U16,
            _ => Scalar::U32,
        };
        let access = Access {
            align: size,
            bounds,
            ..Access::new(self.base.offset_by(start), element)
        };
        let count = (size / element.size()) as usize;
        match self.action {
            Action::Load if parts.len() == 1 => b.emit_like(Op::Load(access), &[parts[0].value]),
            Action::Store if parts.len() == 1 => b.emit(Op::Store(access, [parts[0].value][..].into()), &[]),
            Action::Load => {
                let ty = if element.size() == 4 { element } else { Scalar::U32 };
                let words = b.emit(Op::Load(access), &[ty; 4][..count]);
                parts.iter().map(|part| extract(b, &words, part, start)).collect()
            }
            Action::Store => {
                let words = parts.chunk_by(|a, b| (a.offset - start) / 4 == (b.offset - start) / 4);
                let words = words.map(|parts| pack(b, parts, element)).collect();
                b.emit(Op::Store(access, words), &[])
            }
            // These only come to stand side by side, for an emitter that has an instruction for four.
            Action::Add => {
                for part in parts {
                    let access = Access {
                        address: self.base.offset_by(part.offset),
                        align: if part.offset == start { size } else { 4 },
                        ..access
                    };
                    b.emit(
                        Op::Atomic(AtomicOp::Add, access, [part.value][..].into()),
                        &[element],
                    );
                }
                Values::new()
            }
        }
    }
}

/// `words` hold the bytes from `start` on.
fn extract(b: &mut Builder, words: &[Value], part: &Part, start: i64) -> Value {
    let (place, bits) = ((part.offset - start) as u32, part.element.bits());
    let (word, shift) = (words[place as usize / 4], place % 4 * 8);
    let value = if bits == 32 {
        word
    } else if part.element.is_signed() {
        let word = b.convert(word, Scalar::I32);
        let topmost = b.binary_with(BinaryOp::Shl, word, 32 - bits - shift);
        b.binary_with(BinaryOp::Shr, topmost, 32 - bits)
    } else {
        let lowest = b.binary_with(BinaryOp::Shr, word, shift);
        b.binary_with(BinaryOp::And, lowest, part.element.mask())
    };
    b.bitcast(value, b.type_of(part.value))
}

/// The word, or half of one, that these parts fill.
fn pack(b: &mut Builder, parts: &[Part], element: Scalar) -> Value {
    if let [part] = parts {
        return b.bitcast(part.value, element);
    }
    parts.iter().fold(b.constant(0u32), |word, part| {
        let bits = b.bitcast(part.value, Scalar::U32);
        let bits = b.binary_with(BinaryOp::And, bits, part.element.mask());
        let placed = b.binary_with(BinaryOp::Shl, bits, 8 * (part.offset - parts[0].offset));
        b.or(word, placed)
    })
}

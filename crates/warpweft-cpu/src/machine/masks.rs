//! Keeps masks in registers of their own, where a processor has those.
//!
//! The lane stage treats a mask as any other vector. Here a comparison gives a mask register, logic among masks
//! stays in them, and an operand that is of the wrong class is converted.

use super::{Builder, Class, FloatOp, Load, MaskOp, Op, Precision, Reg, Store, VectorOp};

/// The class of what an operation gives.
pub(super) fn result_class(m: &Builder, op: Op) -> Class {
    match op {
        Op::Vector(VectorOp::Compare(_) | VectorOp::Float(FloatOp::Compare(_), Precision::Single)) => {
            m.mask_class()
        }
        _ => op.result_class(),
    }
}

/// The operation that does the same on mask registers, if that suits the operands.
pub(super) fn specialise(m: &Builder, op: Op, operands: [Reg; 4]) -> (Op, [Reg; 4]) {
    let (Op::Vector(vector_op), [a, b, c, _]) = (op, operands) else {
        return (op, operands);
    };
    let is_held = |reg| m.class_of(reg) == Class::Mask;
    if !is_held(a) && !is_held(b) {
        return (op, operands);
    }
    let is_mask = |reg| is_held(reg) || constant_bits(m, reg).is_some();
    let (mask, other) = if is_held(a) { (a, b) } else { (b, a) };
    let (op, [a, b, c]) = match (vector_op, among_masks(vector_op)) {
        (VectorOp::SignBits, _) => (Op::Mask(MaskOp::ToBits), [a, b, c]),
        (VectorOp::Xor, _) if m.word_of(b) == Some(u32::MAX) => (Op::Mask(MaskOp::Not), [a, Reg::NONE, c]),
        (_, Some(op)) if is_mask(a) && is_mask(b) => (Op::Mask(op), [a, b, c]),
        (VectorOp::And, _) => (Op::Vector(VectorOp::Keep), [other, mask, c]),
        (VectorOp::AndNot, _) if is_held(a) => (Op::Vector(VectorOp::Blend), [b, m.words(0), a]),
        (VectorOp::Or, _) => (Op::Vector(VectorOp::Blend), [other, m.words(u32::MAX), mask]),
        _ => (op, [a, b, c]),
    };
    (op, [a, b, c, Reg::NONE])
}

pub(super) fn among_masks(op: VectorOp) -> Option<MaskOp> {
    match op {
        VectorOp::And => Some(MaskOp::And),
        VectorOp::AndNot => Some(MaskOp::AndNot),
        VectorOp::Or => Some(MaskOp::Or),
        VectorOp::Xor => Some(MaskOp::Xor),
        VectorOp::Blend => Some(MaskOp::Blend),
        _ => None,
    }
}

/// The operands, each in the class that `op` takes it in.
pub(super) fn converted(m: &Builder, op: Op, operands: [Reg; 4]) -> [Reg; 4] {
    if m.mask_class() != Class::Mask {
        return operands;
    }
    std::array::from_fn(|position| match takes_mask(op, position) {
        true => m.as_mask(operands[position]),
        false => m.as_vector(operands[position]),
    })
}

fn takes_mask(op: Op, position: usize) -> bool {
    match op {
        Op::Mask(op) => op != MaskOp::FromVector,
        Op::Copy(class) => class == Class::Mask,
        Op::Vector(VectorOp::Keep) => position == 1,
        Op::Vector(VectorOp::Blend) | Op::Load(Load::Gather, _) => position == 2,
        Op::Store(Store::Masked | Store::Scatter, _) => position == 3,
        _ => false,
    }
}

/// A bit for each word of a constant that is a mask.
fn constant_bits(m: &Builder, reg: Reg) -> Option<i64> {
    let words = m.constant_of(reg)?;
    let add_bit =
        |bits: i64, &word: &u32| matches!(word, 0 | u32::MAX).then_some(bits << 1 | i64::from(word & 1));
    words.iter().rev().try_fold(0, add_bit)
}

impl Builder {
    /// A mask, in the class that masks have. A scalar stays as it is.
    pub fn as_mask(&self, reg: Reg) -> Reg {
        if self.class_of(reg) != Class::Vector || self.mask_class() != Class::Mask {
            return reg;
        }
        match (constant_bits(self, reg), self.definition_of(reg)) {
            (Some(bits), _) => self.mask_immediate(bits),
            (_, Some((Op::Mask(MaskOp::ToVector), [mask, ..]))) => mask,
            _ => self.pure(Op::Mask(MaskOp::FromVector), &[reg]),
        }
    }

    /// A mask as a vector. Anything else stays as it is.
    pub fn as_vector(&self, reg: Reg) -> Reg {
        match self.class_of(reg) {
            Class::Mask => self.pure(Op::Mask(MaskOp::ToVector), &[reg]),
            _ => reg,
        }
    }

    pub fn in_class(&self, class: Class, reg: Reg) -> Reg {
        match class {
            Class::Mask => self.as_mask(reg),
            _ => self.as_vector(reg),
        }
    }
}

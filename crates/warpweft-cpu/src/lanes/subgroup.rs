//! Exchanges among lanes. A kernel that has any gets gangs of exactly one subgroup.

use warpweft_ir::{BinaryOp, Scalar, SubgroupOp, Value, eval};

use super::arithmetic::{self, Pair};
use super::routine::Routine;
use super::{Lowering, Parts};
use crate::machine::{QUAD, Reg, ScalarOp, VectorOp};

impl Lowering<'_> {
    pub(super) fn subgroup(&mut self, op: SubgroupOp, operands: &[Value], result: Value) {
        let (m, ty) = (self.m, self.type_of(result));
        let call = || self.call(Routine::Combine(op, ty), operands, result);
        let vectors = match op {
            SubgroupOp::Ballot => {
                let bits = m.int(ScalarOp::And, self.bits_of(operands[0]), self.lanes.bits);
                return self.define_linear(result, m.extend(bits, false));
            }
            SubgroupOp::Shuffle => self.shuffle(operands[0], operands[1]),
            _ if ty.size() == 8 => call(),
            SubgroupOp::Reduce(operator)
            | SubgroupOp::InclusiveScan(operator)
            | SubgroupOp::ExclusiveScan(operator) => {
                let combiner = Combiner {
                    lowering: self,
                    operator,
                    ty,
                };
                // Integers give the same in any order. Floats have another order when some lanes are missing.
                let slack = if ty.is_float() {
                    self.slack_of_all(self.lanes.bits)
                } else {
                    m.immediate(0)
                };
                let words = m.either(
                    slack,
                    || combiner.combine(op, operands[0]),
                    || call().iter().map(|pair| pair[0]).collect(),
                );
                words.into_iter().map(|word| [word, Reg::NONE]).collect()
            }
        };
        self.define_vectors(result, vectors);
    }

    /// An operator over the active lanes of a 32-bit integer, in every word.
    pub(super) fn reduce_active_lanes(&self, operator: BinaryOp, value: Value) -> Reg {
        let combiner = Combiner {
            lowering: self,
            operator,
            ty: self.type_of(value),
        };
        combiner.combine(SubgroupOp::Reduce(operator), value)[0]
    }

    fn shuffle(&self, value: Value, source: Value) -> Parts<Pair> {
        let (m, ty) = (self.m, self.type_of(value));
        self.write_planes(0, value);
        self.read_planes(0, ty, |plane, part| {
            let (source, active) = (
                self.vector(source, part),
                m.unary(VectorOp::Splat, self.lanes.bits),
            );
            let shifted = m.vector(VectorOp::Shr { signed: false }, active, source);
            let is_active = m.vector(VectorOp::EQUAL, m.vector(VectorOp::And, shifted, 1), 1);
            self.gather_word(plane, m.unary(VectorOp::ShlBy(2), source), is_active)
        })
    }
}

/// Reductions and scans of 32-bit numbers, in the order that the IR gives for a full subgroup.
struct Combiner<'a> {
    lowering: &'a Lowering<'a>,
    operator: BinaryOp,
    ty: Scalar,
}

impl Combiner<'_> {
    fn apply(&self, a: Reg, b: Reg) -> Reg {
        arithmetic::combine_words(self.lowering.m, self.operator, self.ty, a, b)
    }

    fn identity(&self) -> Reg {
        self.lowering
            .m
            .words(eval::identity(self.operator, self.ty).bits as u32)
    }

    /// In each lane, the word of the lane that `source` names, modulo the lanes of a vector.
    fn permuted(&self, vector: Reg, source: impl Fn(usize) -> usize) -> Reg {
        let (m, words) = (self.lowering.m, self.lowering.plan.words());
        let name = |lane| (source(lane) % words) as u32;
        if words == QUAD {
            let bytes = m.constant(|lane| 0x0302_0100 + 0x0404_0404 * name(lane));
            return m.vector(VectorOp::PermuteBytes, vector, bytes);
        }
        m.vector(VectorOp::Permute, m.constant(name), vector)
    }

    fn combine(&self, op: SubgroupOp, value: Value) -> Vec<Reg> {
        let (lowering, m) = (self.lowering, self.lowering.m);
        let present = |part| match self.ty.is_float() {
            true => lowering.vector(value, part),
            false => m.select(
                lowering.mask_of(lowering.lanes.bits, part),
                lowering.vector(value, part),
                self.identity(),
            ),
        };
        let mut parts = lowering.each_part(present).to_vec();
        if let SubgroupOp::Reduce(_) = op {
            return vec![self.reduce(&parts); parts.len()];
        }
        for distance in [1, 2, 4, 8, 16] {
            let below = self.raised(&parts, distance);
            for (part, (own, below)) in parts.iter_mut().zip(below).enumerate() {
                *own = m.select(self.lanes_below(part, distance), *own, self.apply(below, *own));
            }
        }
        if let SubgroupOp::ExclusiveScan(_) = op {
            self.raised(&parts, 1)
        } else {
            parts
        }
    }

    /// Combines the upper half of the lanes with the lower, again and again.
    fn reduce(&self, parts: &[Reg]) -> Reg {
        if let &[total] = parts {
            let distances = (0..self.lowering.plan.words().ilog2())
                .rev()
                .map(|level| 1 << level);
            return distances.fold(total, |total, distance: usize| {
                self.apply(total, self.permuted(total, |lane| lane ^ distance))
            });
        }
        let (lower, upper) = parts.split_at(parts.len() / 2);
        let combined: Vec<_> = lower.iter().zip(upper).map(|(&a, &b)| self.apply(a, b)).collect();
        self.reduce(&combined)
    }

    fn lanes_below(&self, part: usize, count: usize) -> Reg {
        self.lowering
            .by_lane(part, |lane| if lane < count { u32::MAX } else { 0 })
    }

    /// Every word, `distance` lanes higher. The identity comes in at the bottom.
    fn raised(&self, parts: &[Reg], distance: usize) -> Vec<Reg> {
        let words = self.lowering.plan.words();
        let (whole, rest) = (distance / words, distance % words);
        let rotated = |part: Option<usize>| match part {
            Some(part) if rest == 0 => parts[part],
            Some(part) => self.permuted(parts[part], |lane| lane + words - rest),
            None => self.identity(),
        };
        let raise = |part: usize| {
            let [own, lower] = [whole, whole + 1].map(|back| rotated(part.checked_sub(back)));
            self.lowering.m.select(self.lanes_below(0, rest), lower, own)
        };
        (0..parts.len()).map(raise).collect()
    }
}

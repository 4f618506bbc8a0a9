//! Finds the branches that only the first gangs of a group enter, as `if index < stride` in a reduction.

use smallvec::SmallVec;
use warpweft_ir::{BinaryOp, Block, CompareOp, Input, Instruction, Op, Value, eval};

use super::split::{Origin, Splitter};

/// The threads for which a condition is `truth`. After a gang that has none, no gang has any.
#[derive(Clone, Copy)]
pub(in crate::lanes) struct Prefix {
    pub condition: Value,
    pub truth: bool,
    /// How many gangs it reaches into, if the ids alone decide that.
    pub gangs: Option<usize>,
    /// Whether it has every lane of those gangs.
    pub is_whole: bool,
}

impl Splitter<'_, '_> {
    /// A prefix outside of which an instruction does nothing.
    pub(super) fn prefix_of(&self, instruction: &Instruction) -> Option<Prefix> {
        let Op::If {
            condition,
            then,
            otherwise,
        } = &instruction.op
        else {
            return None;
        };
        let idle = [otherwise, then].map(|side| *side == Block::default());
        idle.contains(&true).then_some(())?;
        self.prefix_where(*condition, idle[0])
    }

    fn definition(&self, value: Value) -> Option<&Op> {
        match self.origins[value.index()] {
            Origin::Recomputed(instruction, _) => Some(&instruction.op),
            _ => None,
        }
    }

    /// A prefix that has all the threads for which `condition` is `truth`.
    fn prefix_where(&self, condition: Value, truth: bool) -> Option<Prefix> {
        let is_prefix = match *self.definition(condition)? {
            Op::Binary(op @ (BinaryOp::And | BinaryOp::Or), a, b) if truth == (op == BinaryOp::And) => {
                return self.prefix_where(a, truth).or(self.prefix_where(b, truth));
            }
            Op::Compare(CompareOp::Lt | CompareOp::Le, a, b) => {
                let (index, edge) = if truth { (a, b) } else { (b, a) };
                self.never_falls(index) && self.uniformity.is_uniform(edge)
            }
            Op::Compare(op, index, edge) => {
                let is_zero = self.kernel.constant_of(edge).is_some_and(|edge| edge.bits == 0);
                truth == (op == CompareOp::Eq) && is_zero && self.never_falls(index)
            }
            _ => false,
        };
        is_prefix.then(|| self.measure(condition, truth))
    }

    fn measure(&self, condition: Value, truth: bool) -> Prefix {
        let has = |gang, lane| {
            self.evaluate(condition, gang, lane)
                .map(|bits| (bits != 0) == truth)
        };
        let later_gangs = (1..self.plan.gangs(self.kernel)).take_while(|&gang| has(gang, 0) == Some(true));
        let last = later_gangs.count();
        let has_last_lane = has(last, self.plan.width() - 1);
        Prefix {
            condition,
            truth,
            gangs: has_last_lane.map(|_| last + 1),
            is_whole: has_last_lane == Some(true),
        }
    }

    /// The bits of a value in one thread, if it depends on nothing else.
    fn evaluate(&self, value: Value, gang: usize, lane: usize) -> Option<u64> {
        match self.definition(value) {
            None => self.kernel.constant_of(value).map(|constant| constant.bits),
            Some(Op::Input(Input::SubgroupId)) => Some(gang as u64),
            Some(Op::Input(Input::SubgroupLane)) => Some(lane as u64),
            Some(op) => {
                let mut operands = SmallVec::<[_; 3]>::new();
                op.for_each_operand(|operand| operands.push((operand, self.evaluate(operand, gang, lane))));
                let bits = |value| operands.iter().find(|known| known.0 == value)?.1;
                operands.iter().all(|known| known.1.is_some()).then_some(())?;
                eval::arithmetic(self.kernel, op, self.kernel.type_of(value), |operand| {
                    bits(operand).unwrap_or(0)
                })
            }
        }
    }

    /// Whether an integer is never negative, and never falls as the number of the lane or of the gang rises.
    fn never_falls(&self, value: Value) -> bool {
        let range = self.ranges[value];
        // A result that may wrap has the range of its whole type.
        if !(range.low >= 0.0 && range.fits_signed_word() && self.kernel.type_of(value).is_integer()) {
            return false;
        }
        match self.definition(value) {
            Some(Op::Input(Input::SubgroupId | Input::SubgroupLane)) => true,
            Some(&Op::Convert(a)) => self.never_falls(a),
            Some(&Op::Binary(BinaryOp::Add | BinaryOp::Mul, a, b)) => {
                self.never_falls(a) && self.never_falls(b)
            }
            Some(&Op::Binary(BinaryOp::Shr, a, count)) => {
                self.never_falls(a) && self.uniformity.is_uniform(count)
            }
            _ => self.uniformity.is_uniform(value),
        }
    }
}

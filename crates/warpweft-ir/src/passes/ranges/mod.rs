//! Works out what range each integer lies in, and settles the comparisons that this decides.
//!
//! That is how most guards on shared and private arrays go away. Ranges come from the group size, from
//! arithmetic, from the conditions of enclosing branches, and from how a loop steps its counter.

mod interval;

use rustc_hash::FxHashMap;

use self::interval::Interval;
use super::analysis::{Definitions, Expression, exit_test};
use crate::{
    BinaryOp, Block, CompareOp, Input, Instruction, Kernel, Op, Query, Scalar, Span, UnaryOp, Value,
};

/// How far a condition is taken apart.
const CONDITION_DEPTH: u32 = 6;

/// Returns whether anything changed. Leaves copies and dead code for `simplify`.
pub fn settle_comparisons(kernel: &mut Kernel) -> bool {
    let mut body = std::mem::take(&mut kernel.body);
    let mut definitions = Definitions::new(kernel.value_count());
    body.walk(&mut |instruction| {
        if let Some(expression) = Expression::of(&instruction.op)
            && !kernel.type_of(instruction.results[0]).is_float()
        {
            definitions.insert(instruction.results[0], expression);
        }
    });
    let mut ranges = Ranges {
        kernel,
        definitions,
        known: FxHashMap::default(),
        trail: Vec::new(),
        changed: false,
    };
    ranges.block(&mut body, None);
    ranges.kernel.body = body;
    ranges.changed
}

struct Ranges<'a> {
    kernel: &'a mut Kernel,
    definitions: Definitions,
    known: FxHashMap<Value, Interval>,
    /// What values were known to be before a condition narrowed them.
    trail: Vec<(Value, Interval)>,
    changed: bool,
}

impl Ranges<'_> {
    fn of(&self, value: Value) -> Interval {
        match self
            .kernel
            .constant_of(value)
            .filter(|constant| !constant.ty.is_float())
        {
            Some(constant) => Interval::new(constant.as_integer(), constant.as_integer()),
            None => self
                .known
                .get(&value)
                .copied()
                .unwrap_or(Interval::of_type(self.kernel.type_of(value))),
        }
    }

    fn is_integer(&self, value: Value) -> bool {
        self.kernel.type_of(value).is_integer()
    }

    /// Records a range, unless the value may have wrapped.
    fn learn(&mut self, value: Value, interval: Option<Interval>) {
        let ty = self.kernel.type_of(value);
        self.known.extend(
            interval
                .filter(|interval| ty.is_integer() && interval.fits(ty))
                .map(|interval| (value, interval)),
        );
    }

    /// Returns the ranges of what the block yields.
    fn block(&mut self, block: &mut Block, known: Option<(Value, bool)>) -> Option<Vec<Interval>> {
        let mark = self.trail.len();
        if let Some((condition, truth)) = known {
            self.assume(condition, truth, CONDITION_DEPTH);
        }
        for mut instruction in block.take_instructions() {
            if instruction.op.is_region() {
                self.region(&mut instruction);
            } else if let Some(&result) = instruction.results.first() {
                let interval = self.of_operation(&instruction.op, self.kernel.type_of(result));
                instruction
                    .results
                    .iter()
                    .for_each(|&result| self.learn(result, interval));
                if let Some(simpler) = self.simpler(&instruction.op, &mut block.instructions) {
                    (instruction.op, self.changed) = (simpler, true);
                }
            }
            block.instructions.push(instruction);
        }
        let yielded = block
            .yields()
            .then(|| block.exit.values().iter().map(|&value| self.of(value)).collect());
        self.known.extend(self.trail.drain(mark..).rev());
        yielded
    }

    fn region(&mut self, Instruction { op, results, .. }: &mut Instruction) {
        match op {
            Op::If {
                condition,
                then,
                otherwise,
            } => {
                let sides = [
                    self.block(then, Some((*condition, true))),
                    self.block(otherwise, Some((*condition, false))),
                ];
                for (position, &result) in results.iter().enumerate() {
                    self.learn(
                        result,
                        sides
                            .iter()
                            .flatten()
                            .map(|side| side[position])
                            .reduce(Interval::union),
                    );
                }
            }
            Op::Loop {
                parameters,
                initial,
                body,
                ..
            } => {
                for ((&parameter, &start), &next) in parameters.iter().zip(&*initial).zip(body.exit.values())
                {
                    let interval = self.of_counter(parameter, self.of(start), next, body);
                    self.learn(parameter, interval.filter(|_| body.yields()));
                }
                self.block(body, None);
            }
            Op::Scope { body, .. } => drop(self.block(body, None)),
            _ => {}
        }
        if let Some((condition, truth)) = exit_test(op) {
            self.assume(condition, truth, CONDITION_DEPTH);
        }
    }

    /// The range of a loop's parameter that moves one way, and is tested in every iteration.
    fn of_counter(&mut self, counter: Value, start: Interval, next: Value, body: &Block) -> Option<Interval> {
        let &Expression::Binary(op, a, b) =
            self.definitions.get(next).filter(|_| self.is_integer(counter))?
        else {
            return None;
        };
        let step = self.of(if a == counter { b } else { a });
        if a != counter && (b != counter || !op.is_commutative()) {
            return None;
        }
        let mark = self.trail.len();
        for (condition, truth) in body
            .instructions
            .iter()
            .filter_map(|instruction| exit_test(&instruction.op))
        {
            self.assume(condition, truth, CONDITION_DEPTH);
        }
        let tested = self.of(counter);
        self.known.extend(self.trail.drain(mark..).rev());

        // Guess that the counter never passes its start, and keep the guess if one step bears it out.
        let ty = self.kernel.type_of(counter);
        let guesses = [
            Interval::new(start.low, tested.high),
            Interval::new(tested.low.max(0), start.high),
            Interval::new(tested.low, start.high),
        ];
        guesses
            .into_iter()
            .filter(|guess| guess.low <= guess.high)
            .find_map(|guess| {
                let reached = Interval::apply(op, ty, guess, step)?.union(start);
                let passing = Interval::new(reached.low.max(tested.low), reached.high.min(tested.high));
                (reached.fits(ty) && guess.union(passing) == guess).then_some(reached)
            })
    }

    fn assume(&mut self, condition: Value, truth: bool, depth: u32) {
        match self.definitions.get(condition).filter(|_| depth > 0) {
            Some(&Expression::Unary(UnaryOp::Not, inner)) => self.assume(inner, !truth, depth - 1),
            Some(&Expression::Binary(op @ (BinaryOp::And | BinaryOp::Or), a, b))
                if truth == (op == BinaryOp::And) =>
            {
                self.assume(a, truth, depth - 1);
                self.assume(b, truth, depth - 1);
            }
            Some(&Expression::Compare(op, a, b)) if self.is_integer(a) => match (op, truth) {
                (CompareOp::Lt, true) => self.assume_gap(a, b, 1),
                (CompareOp::Le, true) => self.assume_gap(a, b, 0),
                (CompareOp::Lt, false) => self.assume_gap(b, a, 0),
                (CompareOp::Le, false) => self.assume_gap(b, a, 1),
                (CompareOp::Eq, true) | (CompareOp::Ne, false) => {
                    self.assume_gap(a, b, 0);
                    self.assume_gap(b, a, 0);
                }
                _ => {}
            },
            _ => {}
        }
    }

    /// Notes that `lesser + gap <= greater`.
    fn assume_gap(&mut self, lesser: Value, greater: Value, gap: i128) {
        let (below, above) = (self.of(lesser), self.of(greater));
        let narrowed = [
            (
                lesser,
                below,
                Interval::new(below.low, below.high.min(above.high - gap)),
            ),
            (
                greater,
                above,
                Interval::new(above.low.max(below.low + gap), above.high),
            ),
        ];
        for (value, before, after) in narrowed {
            if after.low <= after.high && after != before {
                self.trail.push((value, before));
                self.known.insert(value, after);
            }
        }
    }

    fn of_operation(&self, op: &Op, ty: Scalar) -> Option<Interval> {
        let below = |count: u32| Interval::new(0, i128::from(count) - 1);
        match *op {
            _ if !ty.is_integer() => None,
            Op::Input(Input::LocalId(axis)) => Some(below(self.kernel.group_size[axis as usize])),
            Op::Input(Input::LocalIndex | Input::SubgroupId) => Some(below(self.kernel.group_threads())),
            Op::Input(Input::GlobalId(_)) => Some(below(u32::MAX)),
            Op::Query(_, Query::Size | Query::WindowStart | Query::WindowSize) => {
                Some(Interval::new(0, 1 << 56))
            }
            Op::Load(ref access) => Some(Interval::of_type(access.element)),
            Op::Binary(op, a, b) => Interval::apply(op, ty, self.of(a), self.of(b)),
            Op::Select(_, a, b) => Some(self.of(a).union(self.of(b))),
            Op::Convert(a) if !self.kernel.type_of(a).is_float() => Some(self.of(a)),
            Op::Unary(UnaryOp::Neg, a) => Some(Interval::new(-self.of(a).high, -self.of(a).low)),
            Op::Unary(UnaryOp::CountOnes | UnaryOp::LeadingZeros | UnaryOp::TrailingZeros, _) => {
                Some(below(ty.bits() + 1))
            }
            Op::PackHalf(_) => Some(below(1 << 16)),
            _ => None,
        }
    }

    /// A cheaper operation that the operands' ranges allow. What it needs first goes to `output`.
    fn simpler(&mut self, op: &Op, output: &mut Vec<Instruction>) -> Option<Op> {
        let (&Op::Compare(_, a, b) | &Op::Binary(_, a, b)) = op else {
            return None;
        };
        let (ty, first, second) = (self.kernel.type_of(a), self.of(a), self.of(b));
        let both = first.union(second);
        let mut emit = |kernel: &mut Kernel, op, ty| {
            let result = kernel.new_value(ty);
            output.push(Instruction::defining(result, op, Span::NONE));
            result
        };
        match *op {
            _ if !ty.is_integer() => None,
            Op::Compare(op, ..) => match Interval::compare(op, first, second) {
                Some(outcome) => Some(Op::Bitcast(self.kernel.constant(outcome.into()))),
                None if ty.size() == 8 && both.fits(Scalar::U32) => {
                    let [a, b] = [a, b].map(|value| emit(self.kernel, Op::Convert(value), Scalar::U32));
                    Some(Op::Compare(op, a, b))
                }
                None => None,
            },
            Op::Binary(op @ (BinaryOp::Min | BinaryOp::Max), ..) => {
                let (lesser, greater) = if first.high <= second.low {
                    (a, b)
                } else {
                    (second.high <= first.low).then_some((b, a))?
                };
                Some(Op::Bitcast(if op == BinaryOp::Min { lesser } else { greater }))
            }
            Op::Binary(BinaryOp::And, ..) => {
                let is_low_mask = second.low == second.high
                    && second.low >= 0
                    && (second.low as u128 + 1).is_power_of_two();
                (is_low_mask && first.low >= 0 && first.high <= second.low).then_some(Op::Bitcast(a))
            }
            Op::Binary(op @ (BinaryOp::Div | BinaryOp::Rem), ..) if both.low >= 0 => {
                // Dividing by zero sets the bits of the type that it is done in.
                let cheapest = if both.fits(Scalar::U32) && second.low > 0 {
                    Scalar::U32
                } else {
                    ty.unsigned()
                };
                (cheapest != ty).then(|| {
                    let [a, b] = [a, b].map(|value| emit(self.kernel, Op::Convert(value), cheapest));
                    Op::Convert(emit(self.kernel, Op::Binary(op, a, b), cheapest))
                })
            }
            _ => None,
        }
    }
}

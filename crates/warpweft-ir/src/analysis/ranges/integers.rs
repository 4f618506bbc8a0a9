//! Bounds on integers, from the group size, from arithmetic, from the conditions of enclosing branches, and
//! from how a loop steps its counter.

use rustc_hash::FxHashMap;

use super::Interval;
use crate::analysis::{Definitions, Expression, Induction, Loop, exit_test};
use crate::{
    Access, BinaryOp, Block, CompareOp, Input, InputBounds, Instruction, Kernel, Op, Query, ResourceKind,
    Scalar, UnaryOp, Value,
};

/// How far a condition is taken apart.
const CONDITION_DEPTH: u32 = 6;

/// Visits each instruction that is no region, with what is known of its operands and results there.
pub fn visit_intervals(kernel: &Kernel, mut visit: impl FnMut(&Instruction, &Intervals<'_>)) {
    Intervals::new(kernel).block(&kernel.body, None, &mut visit);
}

/// The interval of each value where it is defined, which holds wherever it is in scope.
pub fn defined_intervals(kernel: &Kernel) -> Vec<Interval> {
    let mut intervals = Intervals::new(kernel);
    intervals.block(&kernel.body, None, &mut |_, _| {});
    kernel.values().map(|value| intervals.of(value)).collect()
}

type Visitor<'a> = dyn FnMut(&Instruction, &Intervals<'_>) + 'a;

/// The interval of each integer, at one point of a kernel.
pub struct Intervals<'a> {
    kernel: &'a Kernel,
    definitions: Definitions,
    known: FxHashMap<Value, Interval>,
    /// What values were known to be before a condition narrowed them.
    trail: Vec<(Value, Interval)>,
}

impl<'a> Intervals<'a> {
    pub(super) fn new(kernel: &'a Kernel) -> Self {
        Self {
            kernel,
            definitions: Definitions::of(kernel),
            known: FxHashMap::default(),
            trail: Vec::new(),
        }
    }

    pub fn of(&self, value: Value) -> Interval {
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

    /// Records a range, unless the value may or may not have wrapped.
    pub(super) fn learn(&mut self, value: Value, interval: Option<Interval>) {
        let ty = self.kernel.type_of(value);
        self.known.extend(
            interval
                .filter(|_| ty.is_integer())
                .and_then(|interval| interval.wrapped(ty))
                .map(|interval| (value, interval)),
        );
    }

    /// Returns the ranges of what the block yields.
    fn block(
        &mut self,
        block: &Block,
        known: Option<(Value, bool)>,
        visit: &mut Visitor<'_>,
    ) -> Option<Vec<Interval>> {
        let mark = self.trail.len();
        if let Some((condition, truth)) = known {
            self.assume(condition, truth, CONDITION_DEPTH);
        }
        for instruction in &block.instructions {
            if instruction.op.is_region() {
                self.region(instruction, visit);
                continue;
            }
            for &result in &instruction.results {
                self.learn(
                    result,
                    self.of_operation(&instruction.op, self.kernel.type_of(result)),
                );
            }
            visit(instruction, self);
        }
        let yielded = block
            .yields()
            .then(|| block.exit.values().iter().map(|&value| self.of(value)).collect());
        self.known.extend(self.trail.drain(mark..).rev());
        yielded
    }

    fn region(&mut self, Instruction { op, results, .. }: &Instruction, visit: &mut Visitor<'_>) {
        if let Some(repeated) = Loop::of(op) {
            for induction in repeated.inductions() {
                let interval = self.of_counter(induction, repeated.body);
                self.learn(induction.parameter, interval);
            }
        }
        match op {
            Op::If {
                condition,
                then,
                otherwise,
            } => {
                let sides = [(then, true), (otherwise, false)]
                    .map(|(side, truth)| self.block(side, Some((*condition, truth)), visit));
                for (position, &result) in results.iter().enumerate() {
                    let yielded = sides.iter().flatten().map(|side| side[position]);
                    self.learn(result, yielded.reduce(Interval::union));
                }
            }
            _ => op.blocks().for_each(|body| drop(self.block(body, None, visit))),
        }
        if let Some((condition, truth)) = exit_test(op) {
            self.assume(condition, truth, CONDITION_DEPTH);
        }
    }

    /// The range of a loop's parameter that moves one way, and is tested in every iteration.
    fn of_counter(&mut self, induction: Induction, body: &Block) -> Option<Interval> {
        let Induction {
            parameter: counter,
            op,
            ..
        } = induction;
        if !self.is_integer(counter) {
            return None;
        }
        let (start, step) = (self.of(induction.start), self.of(induction.step));
        let mark = self.trail.len();
        for (condition, truth) in body.ops().filter_map(exit_test) {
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

    fn of_size_argument(&self, Access { address, element, .. }: &Access) -> Option<Interval> {
        let bound = i128::from(self.kernel.input_bounds.arguments?);
        let ResourceKind::Uniform { offset, .. } = self.kernel.resource(address.target.fixed()?).kind else {
            return None;
        };
        let mut arguments = self.kernel.size_arguments.iter();
        let argument = arguments.find(|each| i64::from(each.offset) == i64::from(offset) + address.offset)?;
        (address.terms.is_empty() && element.size() == 8)
            .then(|| Interval::new(if argument.is_signed { -bound } else { 0 }, bound))
    }

    /// The range of `y - x` where `condition` says that `x <= y`, as in the length of a Rust range.
    fn of_distance(&self, condition: Value, difference: Value) -> Option<Interval> {
        let ty = self.kernel.type_of(difference);
        let (
            &Expression::Compare(CompareOp::Lt | CompareOp::Le, x, y),
            &Expression::Binary(BinaryOp::Sub, to, from),
        ) = (
            self.definitions.get(condition)?,
            self.definitions.get(difference)?,
        )
        else {
            return None;
        };
        let is = |value, end| value == end || self.definitions.get(value) == Some(&Expression::Convert(end));
        let distance = Interval::new(0, (self.of(y).high - self.of(x).low).max(0));
        (self.is_integer(x) && is(from, x) && is(to, y) && distance.fits(ty)).then_some(distance)
    }

    /// What `op` gives before it wraps, if anything is known.
    pub(super) fn of_operation(&self, op: &Op, ty: Scalar) -> Option<Interval> {
        let below = |count: u32| Interval::new(0, i128::from(count) - 1);
        let InputBounds {
            threads,
            exact_threads,
            ..
        } = self.kernel.input_bounds;
        let threads = |axis| exact_threads.map(|exact| exact[axis as usize]).or(threads);
        let groups = |axis| Some(threads(axis)?.div_ceil(self.kernel.group_size[axis as usize].max(1)));
        match *op {
            _ if !ty.is_integer() => None,
            Op::Input(Input::LocalId(axis)) => Some(below(self.kernel.group_size[axis as usize])),
            Op::Input(Input::SubgroupLane) if self.kernel.needs_32_lanes => Some(below(32)),
            Op::Input(Input::SubgroupId) if self.kernel.needs_32_lanes => {
                Some(below(self.kernel.group_threads().div_ceil(32)))
            }
            Op::Input(Input::LocalIndex | Input::SubgroupId) => Some(below(self.kernel.group_threads())),
            Op::Input(Input::GlobalId(axis)) => Some(below(threads(axis).unwrap_or(u32::MAX))),
            Op::Input(Input::ThreadCount(axis)) => Some(Interval::new(0, threads(axis)?.into())),
            Op::Input(Input::GroupId(axis)) => Some(below(groups(axis)?)),
            Op::Input(Input::GroupCount(axis)) => Some(Interval::new(0, groups(axis)?.into())),
            Op::Query(_, Query::Size | Query::WindowStart | Query::WindowSize | Query::Shift) => {
                Some(Interval::new(0, 1 << 56))
            }
            Op::Load(ref access) => self
                .of_size_argument(access)
                .or(Some(Interval::of_type(access.element))),
            Op::Binary(op, a, b) => Interval::apply(op, ty, self.of(a), self.of(b)),
            Op::Select(condition, a, b) => Some(
                self.of_distance(condition, a)
                    .unwrap_or(self.of(a))
                    .union(self.of(b)),
            ),
            Op::Convert(a) if !self.kernel.type_of(a).is_float() => Some(self.of(a)),
            Op::Unary(UnaryOp::Neg, a) => Some(Interval::new(-self.of(a).high, -self.of(a).low)),
            Op::Unary(UnaryOp::CountOnes | UnaryOp::LeadingZeros | UnaryOp::TrailingZeros, _) => {
                Some(below(ty.bits() + 1))
            }
            Op::PackHalf(_) => Some(below(1 << 16)),
            _ => None,
        }
    }
}

//! Makes one unsigned comparison of `0 <= x && x < n`, and of its opposite.
//!
//! Integer comparisons run at half speed on a GPU, and bound loops that walk a grid. This comes late, since the analysis
//! of ranges reads the source's form.

use smallvec::SmallVec;

use crate::analysis::{Definitions, Expression, launch_invariants};
use crate::{BinaryOp, Builder, CompareOp, Kernel, Op, Scalar, Value};

/// The most parts of one condition that are looked at.
const MAX_PARTS: usize = 12;

/// Leaves dead code for `simplify`.
pub(crate) fn join_range_tests(kernel: &mut Kernel) {
    let (definitions, invariant) = (Definitions::of(kernel), launch_invariants(kernel, true));
    kernel.edit_blocks(&mut |kernel, block| {
        for mut instruction in block.take_instructions() {
            if let Op::Binary(op @ (BinaryOp::And | BinaryOp::Or), a, b) = instruction.op
                && kernel.type_of(a) == Scalar::Bool
            {
                let mut condition = Condition {
                    definitions: &definitions,
                    op,
                    parts: SmallVec::new(),
                };
                [a, b].into_iter().for_each(|part| condition.add(part));
                let ranges = condition.take_ranges(kernel, &invariant);
                if !ranges.is_empty() {
                    instruction.op =
                        Op::Bitcast(Builder::append(kernel, block, |b| condition.build(b, &ranges)));
                }
            }
            block.instructions.push(instruction);
        }
    });
}

/// Parts that are joined by `op`. Under `Or`, each is read as its opposite, which makes the whole a conjunction too.
struct Condition<'a> {
    definitions: &'a Definitions,
    op: BinaryOp,
    parts: SmallVec<[Value; MAX_PARTS]>,
}

/// `0 <= number`, an `i32`, and `number < end` or `number <= end` in the type of `end`.
struct Range {
    number: Value,
    end: Value,
    includes_end: bool,
}

impl Condition<'_> {
    fn add(&mut self, whole: Value) {
        let mut open = vec![whole];
        while let Some(part) = open.pop() {
            match self.definitions.get(part) {
                Some(&Expression::Binary(op, a, b))
                    if op == self.op && self.parts.len() + open.len() < MAX_PARTS =>
                {
                    open.extend([b, a]);
                }
                _ => self.parts.push(part),
            }
        }
    }

    /// A part as `lesser < greater`, or with true as `lesser <= greater`.
    fn ordering(&self, part: Value) -> Option<(Value, Value, bool)> {
        match (*self.definitions.get(part)?, self.op) {
            (Expression::Compare(op @ (CompareOp::Lt | CompareOp::Le), a, b), BinaryOp::And) => {
                Some((a, b, op == CompareOp::Le))
            }
            (Expression::Compare(op @ (CompareOp::Lt | CompareOp::Le), a, b), _) => {
                Some((b, a, op == CompareOp::Lt))
            }
            _ => None,
        }
    }

    /// Only ranges whose end the host knows, so that adjusting it costs nothing.
    fn take_ranges(&mut self, kernel: &mut Kernel, invariant: &[bool]) -> Vec<Range> {
        let (mut ranges, mut endless) = (Vec::new(), Vec::new());
        for sign_test in self.parts.clone() {
            let Some((zero, number, true)) = self.ordering(sign_test) else {
                continue;
            };
            if kernel.constant_of(zero) != Some(0i32.into()) {
                continue;
            }
            let found = self.parts.iter().find_map(|&part| {
                let (lesser, end, includes_end) = self.ordering(part)?;
                let is_number =
                    lesser == number || self.definitions.get(lesser) == Some(&Expression::Convert(number));
                let is_fixed = kernel.constant_of(end).is_some() || invariant.get(end.index()) == Some(&true);
                (is_number && is_fixed && kernel.type_of(end).is_word() && part != sign_test).then_some((
                    part,
                    Range {
                        number,
                        end,
                        includes_end,
                    },
                ))
            });
            if let Some((end_test, range)) = found {
                self.parts.retain(|part| ![sign_test, end_test].contains(part));
                ranges.push(range);
            } else {
                endless.push((sign_test, number));
            }
        }
        // Several tests of a sign become one.
        if endless.len() > 1 {
            let end = kernel.constant(i32::MAX.into());
            self.parts
                .retain(|part| endless.iter().all(|(test, _)| test != part));
            ranges.extend(endless.into_iter().map(|(_, number)| Range {
                number,
                end,
                includes_end: true,
            }));
        }
        ranges
    }

    fn build(&self, b: &mut Builder, ranges: &[Range]) -> Value {
        let mut tests: Vec<(Value, Value)> = Vec::new();
        for range in ranges {
            let (number, count) = (b.convert(range.number, Scalar::U32), range.count(b));
            // Numbers are all below a power of two if their bits together are.
            let is_power = b.constant_of(count).is_some_and(|it| it.bits.is_power_of_two());
            match tests.iter_mut().find(|(_, other)| is_power && *other == count) {
                Some((bits, _)) => *bits = b.or(*bits, number),
                None => tests.push((number, count)),
            }
        }
        let mut parts = self.parts.clone();
        parts.extend(tests.into_iter().map(|(number, count)| match self.op {
            BinaryOp::And => b.lt(number, count),
            _ => b.le(count, number),
        }));
        let whole = parts
            .into_iter()
            .reduce(|whole, part| b.binary(self.op, whole, part));
        whole.expect("there is a range")
    }
}

impl Range {
    /// How many numbers are in it, as a `u32`.
    fn count(&self, b: &mut Builder) -> Value {
        let end = b.convert(self.end, Scalar::I64);
        let count = b.binary_with(BinaryOp::Add, end, self.includes_end);
        let count = b.binary_with(BinaryOp::Max, count, 0);
        let count = b.binary_with(BinaryOp::Min, count, 1u32 << 31);
        b.convert(count, Scalar::U32)
    }
}

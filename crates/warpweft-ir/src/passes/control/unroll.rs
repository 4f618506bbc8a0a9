//! Unrolls loops that end after a known, small number of iterations.

use super::copier::Copier;
use super::worth::Worth;
use crate::analysis::{ExitTest, Interval, Loop, defined_intervals};
use crate::{Block, Constant, Exit, Kernel, Op, TextureAction, Value, Values};

const MAX_ITERATIONS: usize = 64;

/// The most instructions that an ordinary loop is unrolled to, on any device.
pub(crate) const LOOP_LIMIT: usize = 2560;

/// How much unrolling may add to a whole kernel.
const KERNEL_LIMIT: usize = 8 * LOOP_LIMIT;

/// Unrolls each loop that comes to at most `budget` instructions, inner ones first. One whose [`Worth`] is
/// great may come to thrice that, or to [`LOOP_LIMIT`]. Returns whether any was unrolled.
pub(crate) fn unroll_loops(kernel: &mut Kernel, budget: usize) -> bool {
    if !kernel.body.holds_loop() {
        return false;
    }
    let worth = Worth::of(kernel);
    let allowance = KERNEL_LIMIT.saturating_sub(kernel.body.size() / 2);
    let is_strided = |op: &Op| Loop::of(op).is_some_and(|repeated| Strided::of(kernel, repeated).is_some());
    let mut unroller = Unroller {
        intervals: if kernel.body.any(&is_strided) {
            defined_intervals(kernel)
        } else {
            Vec::new()
        },
        worth,
        budget,
        allowance,
    };
    kernel.edit_blocks(&mut |kernel, block| unroller.block(kernel, block));
    unroller.allowance < allowance
}

struct Unroller {
    worth: Worth,
    /// Empty unless a loop is [`Strided`].
    intervals: Vec<Interval>,
    budget: usize,
    allowance: usize,
}

impl Unroller {
    fn block(&mut self, kernel: &mut Kernel, block: &mut Block) {
        for instruction in &mut block.instructions {
            let Some(repeated) = Loop::of(&instruction.op) else {
                continue;
            };
            let Loop {
                label,
                parameters,
                initial,
                body,
            } = repeated;
            let cost = cost(body);
            let budget = if self.worth.is_great(kernel, body) {
                LOOP_LIMIT.max(3 * self.budget)
            } else {
                self.budget
            };
            let most = (budget.min(self.allowance) / cost).min(MAX_ITERATIONS);
            // Copies of a loop that stays a loop gain next to nothing.
            let keeps_loop = !self.worth.bounds_inner_loops(kernel, body);
            let most = if keeps_loop { most.min(2) } else { most };
            let strided = || Strided::of(kernel, repeated)?.trip_count(&self.intervals, most);
            let Some((iterations, test)) = repeated.trip_count(kernel, most).or_else(strided) else {
                continue;
            };
            self.allowance = self.allowance.saturating_sub(cost * iterations.max(1));

            let mut instructions = Vec::new();
            let mut carried = Values::from(initial);
            for iteration in 0..=iterations {
                let mut copier = Copier::new(kernel, parameters, &carried);
                let length = if iteration < iterations {
                    body.instructions.len()
                } else {
                    test + 1
                };
                instructions.extend(
                    body.instructions[..length]
                        .iter()
                        .map(|inner| copier.instruction(inner.clone())),
                );
                carried = copier.values(body.exit.values());
            }
            // The last copy of the test always leaves, so these are never yielded.
            let zero = |&result: &Value| kernel.constant(Constant::from_bits(kernel.type_of(result), 0));
            let exit = Exit::Yield(instruction.results.iter().map(zero).collect());
            instruction.op = Op::Scope {
                label,
                body: Block { instructions, exit },
            };
        }
    }
}

/// A loop such as `for (i = id; i < 1024; i += 256)`, which threads run about equally often.
struct Strided {
    start: Value,
    step: i128,
    /// One past the last count.
    end: i128,
    /// The position of its test in the body.
    test: usize,
}

impl Strided {
    fn of(kernel: &Kernel, repeated: Loop<'_>) -> Option<Self> {
        let test = ExitTest::opening(&repeated.body.instructions, usize::MAX)?;
        let counter = repeated.counter(kernel, &test)?;
        let position = repeated
            .parameters
            .iter()
            .position(|&it| it == counter.parameter)?;
        let (start, step) = (repeated.initial[position], i128::from(counter.step));
        let end = kernel.constant_of(counter.end)?.as_integer() + i128::from(counter.includes_end);
        let never_wraps = end + step <= kernel.type_of(start).range().1;
        (step > 1 && never_wraps && kernel.constant_of(start).is_none()).then_some(Self {
            start,
            step,
            end,
            test: test.before.len(),
        })
    }

    /// As [`Loop::trip_count`]. Some threads may leave one iteration sooner.
    fn trip_count(&self, intervals: &[Interval], most: usize) -> Option<(usize, usize)> {
        let start = intervals
            .get(self.start.index())
            .filter(|it| it.high - it.low < self.step)?;
        let iterations = ((self.end - start.low).max(0) + self.step - 1) / self.step;
        (iterations <= most as i128).then_some((iterations as usize, self.test))
    }
}

/// Roughly the instructions that a block will be once it is lowered.
fn cost(block: &Block) -> usize {
    let mut cost = 1;
    block.walk(&mut |instruction| {
        cost += match &instruction.op {
            Op::Math(..) => 24,
            Op::Texture(op) if matches!(op.action, TextureAction::Sample(_) | TextureAction::Gather(..)) => {
                64
            }
            Op::Texture(_) => 12,
            Op::Bitcast(_) | Op::Convert(_) => 0,
            _ => 1,
        }
    });
    cost
}
